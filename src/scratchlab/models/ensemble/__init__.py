"""Ensembles of decision trees: random forest, AdaBoost and gradient boosting."""
