"""The encoding of categorical columns (strings, pandas categories) as numbers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator

from scratchlab.models.validation import check_columns, validate_queries
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix

# The sorted categories of each column, or None for a numeric column.
type Categories = list[NDArray[Any] | None]

MIN_ROW_COUNT_TO_FACTORIZE = 200  # fewer values are faster to look up one by one


def as_dataframe_if_categorical(X: Matrix) -> Matrix:
    """Return a DataFrame if `X` is a table of strings or objects, and otherwise its matrix."""
    if isinstance(X, pd.DataFrame) or sparse.issparse(X):
        return X
    array = np.asarray(X)
    if array.ndim != 2 or array.dtype.kind not in "OSUT":
        return X if hasattr(X, "shape") else array
    # Without `dtype=object`, numbers and NaN in a list that also has strings become strings.
    return pd.DataFrame(np.asarray(X, dtype=object)).infer_objects()


def learn_categories(table: pd.DataFrame, known: Categories | None = None) -> Categories:
    """Return the categories of each column of `table`, merged with the `known` ones."""
    categories: Categories = []
    for index, (_, column) in enumerate(table.items()):
        known_values = known[index] if known else None
        dtype = column.infer_objects().dtype if column.dtype == object else column.dtype
        is_numeric = known_values is None and dtype.kind in "fiubc"
        categories.append(None if is_numeric else find_categories(column, known_values))
    return categories


def find_categories(column: pd.Series, known: NDArray[Any] | None = None) -> NDArray[Any]:
    """Return the distinct values of `column` and `known`, sorted, with numbers before strings."""
    try:
        values = {*_list_values(column)[1], *(() if known is None else known)}
    except TypeError as error:
        raise TypeError(
            f"Column {column.name!r}: each argument must be a string or a number ({error})."
        ) from error
    categories = [value.item() if isinstance(value, np.generic) else value for value in values]
    categories.sort(key=lambda value: (isinstance(value, str), value))
    return np.fromiter(categories, dtype=object, count=len(categories))


def _list_values(column: pd.Series) -> tuple[IndexArray, list[Any]]:
    """Return each row's index in a list of values, or -1 if it is missing, and that list."""
    if len(column) >= MIN_ROW_COUNT_TO_FACTORIZE:
        indices, values = column.array.factorize()
        return indices, values.tolist()
    values = np.asarray(column.array, dtype=object)
    is_present = ~pd.isna(values)
    return np.where(is_present, is_present.cumsum() - 1, -1), values[is_present].tolist()


def encode_column(
    column: pd.Series, categories: NDArray[Any] | None, first_code: int, unknown_code: float
) -> FloatArray:
    """Return `first_code` + each value's index in `categories`, or NaN for a missing value.

    Any other value gets `unknown_code`. Without `categories`, the column is converted to floats.
    """
    if categories is None:
        try:
            return column.to_numpy(dtype=np.float64, na_value=np.nan)
        except ValueError as error:
            raise ValueError(f"Column {column.name!r} was numeric in training: {error}") from error
    indices, values = _list_values(column)
    code_by_value = {value: code for code, value in enumerate(categories, first_code)}
    codes = [code_by_value.get(value, unknown_code) for value in values]
    return np.array([*codes, np.nan])[indices]  # a missing value has the index -1


def encode_table(X: Matrix, categories: Categories) -> FloatArray:
    """Return `X` as numbers: codes from 0, and the next free code for an unknown category."""
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(X.toarray() if sparse.issparse(X) else X)
    encoded = np.empty(X.shape, order="F")
    for index, ((_, column), values) in enumerate(zip(X.items(), categories, strict=True)):
        encoded[:, index] = encode_column(column, values, 0, 0 if values is None else len(values))
    return encoded


def needs_encoding(X: Matrix, categories: Categories) -> bool:
    """Return whether `X` is a non-empty table that has `categories` or columns of objects."""
    if any(values is not None for values in categories):
        return np.ndim(X) == 2 and all(np.shape(X))
    return isinstance(X, pd.DataFrame) and len(X) > 0 and any(t.kind == "O" for t in X.dtypes)


def encode_queries(estimator: BaseEstimator, X: Matrix, categories: Categories) -> Matrix:
    """Return `validate_queries` of X, with codes in place of the `categories`."""
    X = as_dataframe_if_categorical(X)
    if not needs_encoding(X, categories):
        return validate_queries(estimator, X)
    check_columns(estimator, X, reset=False)
    return encode_table(X, categories)
