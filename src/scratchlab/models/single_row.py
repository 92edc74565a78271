"""The conversion of one row, in any container, to a matrix that `predict` accepts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
lazy import pandas as pd

from scratchlab.runtime.arrays import IndexArray, Matrix

# `get_row_entries` omits the zeros of a dense row with more features than this.
MAX_DENSE_FEATURE_COUNT = 1000


class FeatureNames:
    """A model's feature names: `names`, else `feature_names_in_`, else "x0", "x1" and so on."""

    def __init__(self, model: Any, names: Sequence[str] | None = None) -> None:
        if isinstance(names, str):
            raise TypeError(f"feature_names must be a sequence of names, got {names!r}.")
        if names is not None and len(names) != model.n_features_in_:
            raise ValueError(f"Got {len(names)} feature_names for {model.n_features_in_} features.")
        self.names = getattr(model, "feature_names_in_", None) if names is None else names
        if not isinstance(self.names, np.ndarray | list | None):
            self.names = list(self.names)  # a Series would be indexed by label

    def __getitem__(self, feature: int) -> str:
        return f"x{feature}" if self.names is None else str(self.names[feature])


def validate_row(
    model: Any, row: Any, feature_names: Sequence[str] | None
) -> tuple[Matrix, FeatureNames]:
    """Return `row` as a (1, features) array, CSR array or DataFrame, and the feature names."""
    names = FeatureNames(model, feature_names)
    fitted_names = getattr(model, "feature_names_in_", None)
    expected_keys = names.names if fitted_names is None else fitted_names
    is_mapping = isinstance(row, Mapping)
    if is_mapping:
        row = pd.Series(dict(row), dtype=object).infer_objects()
    X = row.to_frame().T if isinstance(row, pd.Series) else _as_matrix(row)
    if X.shape[0] != 1:
        raise ValueError(
            f"explain takes one row, but row has shape {X.shape}. Pass one value per feature, such "
            "as X[i] or X.iloc[i]."
        )
    if isinstance(X, pd.DataFrame):
        has_names = X.columns.inferred_type == "string"
        if has_names and (fitted_names is not None or (is_mapping and expected_keys is not None)):
            X = _select_columns(X, expected_keys)
        elif is_mapping:
            X = _select_columns(X, range(model.n_features_in_))
        elif has_names and names.names is None:
            names.names = X.columns.tolist()
    if X.shape[1] != model.n_features_in_:
        raise ValueError(
            f"row has {X.shape[1]} values, but {type(model).__name__} was fitted on "
            f"{model.n_features_in_} features."
        )
    if isinstance(X, pd.DataFrame):
        X = X.set_axis(range(X.shape[1]) if fitted_names is None else fitted_names, axis=1)
    elif fitted_names is not None or X.dtype == object:
        X = pd.DataFrame(X.toarray() if sparse.issparse(X) else X, columns=fitted_names)
    return (X.infer_objects() if isinstance(X, pd.DataFrame) else X), names


def get_row_values(X: Matrix) -> NDArray[Any]:
    """Return the one row of `X` as a dense (features,) array."""
    if isinstance(X, pd.DataFrame):
        return X.to_numpy(None if X.dtypes.nunique() == 1 else object)[0]
    return (X.toarray() if sparse.issparse(X) else np.asarray(X))[0]


def get_row_entries(X: Matrix) -> tuple[IndexArray, NDArray[np.float64]]:
    """Return the feature indices and values of a numeric row. A sparse or wide row omits zeros."""
    values = get_row_values(X).astype(np.float64)
    omits_zeros = sparse.issparse(X) or len(values) > MAX_DENSE_FEATURE_COUNT
    features = np.flatnonzero(values) if omits_zeros else np.arange(len(values))
    return features, values[features]


def _as_matrix(row: Any) -> Matrix:
    if isinstance(row, pd.DataFrame):
        return row
    if sparse.issparse(row):
        return sparse.csr_array(row.reshape(1, -1) if row.ndim == 1 else row)
    array = np.asarray(row)
    if array.ndim not in (1, 2):
        hint = " Transform a text with the fitted vectorizer first." * isinstance(row, str)
        raise ValueError(
            "row must be a list, array, Series, dict, DataFrame or sparse matrix with one value "
            f"per feature, got {type(row).__name__} of shape {array.shape}.{hint}"
        )
    # Without `dtype=object`, the numbers in a list that also has strings become strings.
    return np.atleast_2d(array if array.dtype.kind in "biuf" else np.asarray(row, dtype=object))


def _select_columns(table: pd.DataFrame, expected_keys: Any) -> pd.DataFrame:
    keys, expected_keys = table.columns.tolist(), list(expected_keys)
    if keys == expected_keys:
        return table
    if set(keys) != set(expected_keys):
        missing_keys = sorted(set(expected_keys) - set(keys), key=str)[:5]
        unknown_keys = sorted(set(keys) - set(expected_keys), key=str)[:5]
        raise ValueError(
            f"The keys of row must be the model's features. Missing: {missing_keys}. "
            f"Unknown: {unknown_keys}."
        )
    return table[expected_keys]
