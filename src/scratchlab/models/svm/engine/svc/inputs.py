"""Validation of the training set of an SVC."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from scratchlab.models.base import compute_sample_weights, encode_labels
from scratchlab.models.svm.engine.kernel.row_encoding import check_finite
from scratchlab.models.validation import as_numeric_matrix, validate_training_data
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix


class WeightedRows(NamedTuple):
    X: Matrix
    classes: NDArray[Any]
    codes: IndexArray
    class_weights: FloatArray
    weights: FloatArray  # each row's sample weight times its class weight


def validate_training_set(
    model: Any, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None
) -> WeightedRows:
    """Return the validated rows, labels and weights."""
    X, labels = validate_training_data(model, X, y)
    X = as_numeric_matrix(X, model.n_jobs)
    if model.kernel == "precomputed" or callable(model.kernel):
        check_finite(X)  # the other kernels do that while they measure the rows
    if model.kernel == "precomputed" and sparse.issparse(X):
        raise TypeError("kernel='precomputed' does not support a sparse X.")
    if model.kernel == "precomputed" and X.shape[0] != X.shape[1]:
        raise ValueError(f"kernel='precomputed' requires a square X, got the shape {X.shape}.")
    classes, codes = encode_labels(labels)
    class_weights = np.empty(len(classes))
    class_weights[codes] = compute_sample_weights(None, classes, codes, model.class_weight)
    weights = compute_sample_weights(sample_weight, classes, codes) * class_weights[codes]
    class_count = np.count_nonzero(np.bincount(codes, weights))
    if class_count < 2:
        raise ValueError(
            f"SVC requires rows of positive weight in at least 2 classes, got {class_count} class."
        )
    return WeightedRows(X, classes, codes, class_weights, weights)
