"""Validation and encoding of a tree's input: NaN for a missing value, and category codes from 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import _check_categorical_features, check_array, validate_data

from scratchlab.models import categorical_encoding as encoding
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.validation import get_stored_values, has_training_columns
from scratchlab.runtime.arrays import FloatArray, Matrix

# The constraint on an estimator's `categorical_features`.
CATEGORICAL_FEATURES = ["array-like", StrOptions({"from_dtype"}), None]
_SPARSE_FORMATS = ("csr", "csc")


@dataclass
class TrainingSet:
    """Encoded training rows. Those with a weight of 0 are dropped."""

    X: Matrix  # (rows, features): an array or a sparse matrix
    labels: Array  # (rows,): class indices
    weights: FloatArray  # (rows,)
    class_count: int
    category_counts: Array  # (features,): 0 for a numeric or ordered feature

    def __post_init__(self) -> None:
        if not self.weights.all():
            rows = np.flatnonzero(self.weights)
            if not len(rows):
                raise ValueError("Every row has a weight of zero.")
            self.X, self.labels, self.weights = self.X[rows], self.labels[rows], self.weights[rows]
        max_weight = self.weights.max()
        if not 1e-50 < max_weight < 1e50:  # their squares must neither underflow nor overflow
            self.weights = self.weights / max_weight * max_weight.clip(1e-50, 1e50)


def validate_features(model: Any, X: Matrix, *, reset: bool) -> Matrix:
    """Return `X` as numbers. With `reset`, first store its features and categories in `model`."""
    table: Any = X if hasattr(X, "shape") else np.asarray(encoding.as_dataframe_if_categorical(X))
    if len(table.shape) != 2:
        raise ValueError(
            f"Expected a 2D array, but X has shape {table.shape}. "
            "Reshape your data to (rows, columns)."
        )
    _check_feature_names(model, X, table.shape[1], reset)
    is_frame = isinstance(table, pd.DataFrame)
    dtypes = set(table.dtypes.tolist()) if is_frame else {getattr(table, "dtype", None)}
    is_numeric = all(getattr(dtype, "kind", "O") in "biufc" for dtype in dtypes)
    if reset:
        _learn_categories(model, table, is_numeric)
    if model.is_categorical_ is not None or not is_numeric:
        table = _encode_table(model, table)
    elif is_frame and all(isinstance(dtype, np.dtype) for dtype in dtypes):
        table = table.to_numpy(np.result_type(bool, *dtypes))

    # `check_array` costs more than predicting a row, so it runs only if it could have an effect.
    is_supported = type(table) is np.ndarray or getattr(table, "format", None) in _SPARSE_FORMATS
    if not (is_supported and min(table.shape) > 0 and table.dtype.kind in "biuf"):
        table = check_array(
            table, _SPARSE_FORMATS, ensure_all_finite=False, estimator=model, input_name="X"
        )
    values = get_stored_values(table)
    if values.dtype.kind == "f" and values.size:
        minimum, maximum = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if minimum == -np.inf or maximum == np.inf:
            raise ValueError("Input X contains infinity. Mark a missing value with NaN.")
    return table


def validate_labels(model: Any, X: Matrix, y: ArrayLike | None) -> Array:
    """Return `y` as an array with one finite label per row of `X`."""
    if y is None:
        name = type(model).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    labels = y if type(y) is np.ndarray and y.ndim == 1 else column_or_1d(y, warn=True)
    if labels.dtype.kind not in "biuU":
        assert_all_finite(labels, input_name="y")
    if len(labels) != X.shape[0]:
        check_consistent_length(X, labels)
    return labels


def as_canonical_format(X: Matrix, sparse_format: str) -> Matrix:
    """Return a sparse `X` in `sparse_format`, with sorted indices and no duplicate entries."""
    if sparse.issparse(X) and not (X := X.asformat(sparse_format)).has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _check_feature_names(model: Any, X: Matrix, feature_count: int, reset: bool) -> None:
    is_unnamed = not (hasattr(X, "columns") or hasattr(model, "feature_names_in_"))
    if is_unnamed and reset:
        model.n_features_in_ = feature_count
    elif reset or not (
        feature_count == model.n_features_in_ if is_unnamed else has_training_columns(model, X)
    ):
        validate_data(model, X, reset=reset, skip_check_array=True)


def _learn_categories(model: Any, table: Matrix, is_numeric: bool) -> None:
    selection = getattr(model, "categorical_features", None)
    is_selected = None if selection is None else _check_categorical_features(table, selection)
    categories: dict[int, Array] = {}
    model.ordered_features_ = []
    if is_selected is not None or not is_numeric:
        for index, (_, column) in enumerate(_as_dataframe(table).items()):
            is_listed = is_selected is not None and is_selected[index]
            if not (is_listed or _is_categorical(column, by_dtype=selection is None)):
                continue
            # ID3 has no `categorical_features`, and no thresholds for which order would matter.
            if getattr(column.dtype, "ordered", False) and hasattr(model, "categorical_features"):
                categories[index] = column.dtype.categories.to_numpy(object, copy=True)
                model.ordered_features_.append(index)
            else:
                categories[index] = encoding.find_categories(column)
    model._set_categories(categories)


def _is_categorical(column: pd.Series, by_dtype: bool) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype) and not by_dtype:
        return column.dtype.categories.dtype.kind not in "biuf"
    if column.dtype == object:
        return any(isinstance(value, str) for value in column.to_numpy())
    return column.dtype.kind not in "biufcmM"


def _encode_table(model: Any, table: Matrix) -> FloatArray:
    encoded = np.empty(table.shape, order="F")
    for index, (name, column) in enumerate(_as_dataframe(table).items()):
        if column.dtype.kind in "cmM":
            raise ValueError(f"Column {name!r} has dtype {column.dtype}. Convert it to numbers.")
        # No branch has the code 0, but a threshold would treat it as the lowest category.
        is_missing = model._treats_unknown_as_missing() or index in model.ordered_features_
        unknown = np.nan if is_missing else 0
        encoded[:, index] = encoding.encode_column(column, model.categories_[index], 1, unknown)
    return encoded


def _as_dataframe(table: Matrix) -> pd.DataFrame:
    if sparse.issparse(table):
        raise ValueError("X is sparse, but categorical features need an array or a DataFrame.")
    return table if isinstance(table, pd.DataFrame) else pd.DataFrame(np.asarray(table))
