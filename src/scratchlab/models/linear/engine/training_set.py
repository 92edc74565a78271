"""Validation of the arguments of `fit`. No solver modifies the result, so fits can share it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite

from scratchlab.models.base import compute_sample_weights, encode_labels
from scratchlab.models.linear.engine.design_matrix import DesignMatrix
from scratchlab.models.validation import validate_training_data
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix


class TrainingSet(NamedTuple):
    design: DesignMatrix
    class_indices: IndexArray
    sample_weights: FloatArray
    output_count: int
    original_rows: IndexArray | None = None  # each row's index in `X`, if any row was removed

    @property
    def theta_shape(self) -> tuple[int, int]:
        return self.design.column_count + 1, self.output_count


def build_training_set(
    model: Any, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None, is_raw: bool
) -> TrainingSet:
    """Return the rows of positive weight, and set `model.classes_` and `model.n_features_in_`."""
    X, labels = validate_training_data(model, X, y)
    if isinstance(X, np.ndarray):
        X = np.ascontiguousarray(X)
    classes, class_indices = encode_labels(labels)
    weights = compute_sample_weights(sample_weight, classes, class_indices, model.class_weight)
    rows = None
    if not weights.all():
        assert_all_finite(X, input_name="X")  # DesignMatrix checks only the rows that it gets
        rows = np.flatnonzero(weights)
        X, class_indices, weights = X[rows], class_indices[rows], weights[rows]
    if not len(weights) or class_indices.min() == class_indices.max():
        raise ValueError(
            f"{type(model).__name__} needs rows of at least 2 classes with a weight above "
            f"zero, but got {'one class' if len(weights) else 'none'}."
        )
    output_count = 1 if len(classes) == 2 else len(classes)
    design = DesignMatrix(X, model.fit_intercept, model.n_jobs, output_count, is_raw)
    model.classes_ = classes
    return TrainingSet(design, class_indices, weights, output_count, rows)
