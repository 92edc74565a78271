"""Classifiers whose scores are linear in the features."""

from scratchlab.models.linear.logistic import LogisticRegression
from scratchlab.models.linear.svm import LinearSVC

__all__ = ["LinearSVC", "LogisticRegression"]
