"""Naive Bayes: five ways to model P(features | class) as a product over the features."""
