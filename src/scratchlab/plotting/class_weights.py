"""What a fitted model holds for each class: its name, and a weight per feature."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from scratchlab.plotting.labels import shorten
from scratchlab.runtime.arrays import FloatArray


def get_final_estimator(model: Any) -> Any:
    """Return `model`, or the last step of a pipeline. Raise `NotFittedError` if it is unfitted."""
    check_is_fitted(model)
    return model[-1] if isinstance(model, Pipeline) else model


def select_classes(
    model: Any, classes: ArrayLike | None, class_names: Sequence[str] | None
) -> tuple[list[int], list[str]]:
    """Return the index in `model.classes_` and the name of each of `classes`, or of all classes."""
    labels = np.asarray(model.classes_).tolist()
    if class_names is not None and len(class_names) != len(labels):
        raise ValueError(f"Got {len(class_names)} class_names for {len(labels)} classes.")
    selected_labels = labels if classes is None else np.ravel(classes).tolist()
    if not selected_labels or not set(selected_labels) <= set(labels):
        raise ValueError(f"classes must be one or more of {labels}, got {selected_labels}.")
    indices = [labels.index(label) for label in selected_labels]
    names = labels if class_names is None else list(class_names)
    return indices, [shorten(names[index]) for index in indices]


def compute_class_weights(estimator: Any) -> FloatArray:
    """Return (classes, features): each weight minus that feature's mean weight over the classes."""
    weights = getattr(estimator, "coef_", getattr(estimator, "feature_log_prob_", None))
    class_count = len(estimator.classes_)
    # The `coef_` of a one-against-one SVM has a row per pair of classes.
    is_pairwise = hasattr(estimator, "decision_function_shape") and class_count > 2
    if not isinstance(weights, np.ndarray) or is_pairwise:
        raise TypeError(
            f"{type(estimator).__name__} has no dense coef_ or feature_log_prob_ with one row per "
            "class. Use logistic regression, LinearSVC, or multinomial, Bernoulli or complement "
            "naive Bayes."
        )
    if len(weights) < class_count:  # two classes share one row
        weights = np.vstack([-weights, weights])
    if not (is_finite := np.isfinite(weights)).all():  # naive Bayes without smoothing
        weights = np.maximum(weights, weights[is_finite].min() - 1)
    return weights - weights.mean(axis=0)
