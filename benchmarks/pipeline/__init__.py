"""The commands that users wait for, each beside a plain scikit-learn script."""
