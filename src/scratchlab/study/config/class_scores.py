"""Making `decision_function` return one score per class."""

from copy import copy
from typing import Any


def select_per_class_scores(estimator: Any) -> Any:
    """Return the fitted `estimator`, or a shallow copy that does not score pairs of classes.

    Three classes have three pairs, so the shape alone would not tell the two apart.
    """
    if getattr(estimator, "decision_function_shape", None) == "ovo":
        estimator = copy(estimator)
        estimator.decision_function_shape = "ovr"
    return estimator
