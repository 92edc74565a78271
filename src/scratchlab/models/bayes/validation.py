"""Validation of the training batches and the parameters of the naive Bayes models."""

import warnings
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils._param_validation import Interval

from scratchlab.models.base import compute_sample_weights, encode_labels
from scratchlab.models.validation import (
    as_numeric_matrix,
    as_readonly_array,
    validate_training_data,
    widen_if_small,
)
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix

NON_NEGATIVE = Interval(Real, 0, None, closed="left")


class Batch(NamedTuple):
    X: Matrix
    codes: IndexArray  # each row's index in `classes`
    weights: FloatArray
    classes: NDArray[Any]
    is_first: bool


def validate_batch(
    model: Any, X: Matrix, y: Any, classes: Any, sample_weight: Any, encoded: Any = None
) -> Batch:
    """Return the arguments of `fit` or `partial_fit` as a `Batch`. `classes` defaults to y's."""
    is_first = not model.__sklearn_is_fitted__()
    X, y = validate_training_data(model, X, y, is_first, encoded)
    labels, codes = encode_labels(y)
    if classes is None:
        classes = labels
    elif (unknown_labels := labels[~np.isin(labels, classes)]).size:
        raise ValueError(f"The labels {unknown_labels} in y are not among the classes {classes}.")
    else:
        codes = np.searchsorted(classes, labels)[codes]
    weights = as_readonly_array(compute_sample_weights(sample_weight, classes, codes))
    X = widen_if_small(as_numeric_matrix(X, model.n_jobs))
    return Batch(X, as_readonly_array(codes), weights, classes, is_first)


def validate_classes(classes: Any, fitted_classes: Any) -> NDArray[Any]:
    """Return the sorted classes for a call to `partial_fit`."""
    if fitted_classes is None:
        if classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return np.unique(classes)
    if classes is not None and not np.array_equal(np.unique(classes), fitted_classes):
        raise ValueError(f"classes={classes} is not the same as classes_={fitted_classes}.")
    return fitted_classes


def validate_priors(priors: Any, class_count: int | None = None) -> FloatArray:
    """Return `priors` as an array. `class_count` is None before there is data."""
    array = np.array(priors, dtype=np.float64)
    if array.ndim != 1 or class_count not in (None, len(array)):
        raise ValueError(f"Number of priors must match number of classes, got {priors}.")
    if not (np.isfinite(array).all() and (array >= 0).all() and array.any()):
        raise ValueError(f"Priors must be non-negative, finite and not all zero, got {priors}.")
    return array


def validate_alpha(model: Any) -> FloatArray:
    """Return `model.alpha` with shape () or (features,), and at least 1e-10 unless it is forced."""
    alpha = np.asarray(model.alpha, dtype=np.float64)
    if alpha.shape not in ((), (feature_count := model.n_features_in_,)):
        raise ValueError(f"alpha has shape {alpha.shape}, but X has {feature_count} features.")
    if not model.force_alpha and alpha.min() < 1e-10:
        warnings.warn("alpha too small: force_alpha=False raises it to 1e-10.", stacklevel=2)
        return np.maximum(alpha, 1e-10)
    return alpha
