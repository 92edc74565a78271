"""The classifiers: one package per family."""
