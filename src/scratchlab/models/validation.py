"""Validation of input matrices, and conversion to the layouts that compiled functions accept."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_X_y, validate_data

from scratchlab.runtime.arrays import BoolArray, FloatArray, IndexArray, Matrix
from scratchlab.runtime.jit import jit
from scratchlab.runtime.threads import parallel_map, split_range

# The caller checks for NaN and infinity, because it reads every value anyway.
VALIDATION_OPTIONS: dict[str, Any] = {"accept_sparse": "csr", "ensure_all_finite": False}
COMPILED_DTYPES = (np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.uint8))
# Widening this many values takes 50 µs, and compiling a loop for bytes takes half a second.
MAX_WIDENED_VALUE_COUNT = 1 << 17


def validate_training_data(
    estimator: BaseEstimator,
    X: Matrix,
    y: Any,
    reset: bool = True,
    encoded: FloatArray | None = None,
    **options: Any,
) -> tuple[Matrix, Any]:
    """Return `validate_data` of X and y, with `VALIDATION_OPTIONS` and `options`.

    That call takes longer than fitting a small table, so it is skipped where it would neither
    convert nor reject anything. `encoded` replaces the values of X, if X has categorical columns.
    """
    options |= VALIDATION_OPTIONS
    if (matrix := _get_numeric_matrix(X) if encoded is None else encoded) is None:
        return validate_data(estimator, X, y, reset=reset, **options)
    check_columns(estimator, X, reset)
    labels = np.asarray(y) if type(y) in (np.ndarray, pd.Series) else np.empty(0)
    is_plain = labels.shape == matrix.shape[:1] and labels.dtype.kind in "fiubOU"
    if not (is_plain and all(matrix.shape)):
        return check_X_y(matrix, y, estimator=estimator, **options)
    if labels.dtype.kind in "fO":
        assert_all_finite(labels, input_name="y")
    return matrix, labels


def validate_queries(estimator: BaseEstimator, X: Matrix) -> Matrix:
    """Return X as a numeric matrix with the columns that `estimator` was fitted on.

    `validate_data` takes longer than predicting one row, so it is skipped for a numeric matrix of
    the expected shape.
    """
    if (matrix := _get_numeric_matrix(X)) is None:
        matrix = validate_data(estimator, X, reset=False, **VALIDATION_OPTIONS)
    else:
        check_columns(estimator, X, reset=False)
    return as_numeric_matrix(matrix, estimator.n_jobs)


def _get_numeric_matrix(X: Matrix) -> Matrix:
    """Return X as an array or CSR matrix if it is a non-empty table of numbers, or else None."""
    if isinstance(X, pd.DataFrame):
        dtypes = set(X.dtypes.tolist())
        if dtypes and all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
            X = X.to_numpy(np.result_type(*dtypes))
    is_matrix = type(X) in (np.ndarray, sparse.csr_array, sparse.csr_matrix) and X.ndim == 2
    return X if is_matrix and X.dtype.kind in "fiub" and all(X.shape) else None


def check_columns(estimator: BaseEstimator, X: Matrix, reset: bool) -> None:
    """Record the number and names of X's columns if `reset`, or else compare with the record."""
    labels = X.columns.tolist() if isinstance(X, pd.DataFrame) else None
    is_unnamed = not (hasattr(X, "columns") or hasattr(estimator, "feature_names_in_"))
    if reset and is_unnamed:
        estimator.n_features_in_ = X.shape[1]
    elif reset and labels and len({name for name in labels if type(name) is str}) == len(labels):
        estimator.n_features_in_ = len(labels)
        estimator.feature_names_in_ = np.array(labels, dtype=object)
    elif reset or not (
        X.shape[1] == estimator.n_features_in_ if is_unnamed else has_training_columns(estimator, X)
    ):
        validate_data(estimator, X, reset=reset, skip_check_array=True)


def has_training_columns(estimator: BaseEstimator, X: Matrix) -> bool:
    """Return whether X is a DataFrame whose columns equal `estimator.feature_names_in_`."""
    names = getattr(estimator, "feature_names_in_", None)
    return (
        names is not None and isinstance(X, pd.DataFrame) and X.columns.tolist() == names.tolist()
    )


def as_numeric_matrix(X: Matrix, n_jobs: int | None) -> Matrix:
    """Convert the output of `validate_data` to a numeric array, or CSR without duplicates."""
    if not sparse.issparse(X):
        return X if X.dtype.kind in "fiub" else X.astype(np.float64)

    def has_invalid_entry(rows: slice) -> bool:
        starts = as_readonly_array(X.indptr[rows.start : rows.stop + 1])
        return _has_duplicate_or_invalid_column(
            starts, as_readonly_array(X.indices), np.full(X.shape[1], -1, np.int32)
        )

    if any(parallel_map(has_invalid_entry, split_rows(X, max(1 << 18, X.shape[1])), n_jobs)):
        X = X.astype(np.float64)
        X.check_format()
        X.sum_duplicates()
    return X


@jit(_nrt=False, no_cfunc_wrapper=True)
def _has_duplicate_or_invalid_column(
    starts: IndexArray, columns: IndexArray, last_row_in_column: IndexArray
) -> bool:
    # SciPy's `has_canonical_format` also rejects unsorted columns, which are common and harmless.
    for row in range(len(starts) - 1):
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            column = np.uintp(columns[entry])
            if column >= len(last_row_in_column) or last_row_in_column[column] == row:
                return True
            last_row_in_column[column] = row
    return False


def as_readonly_array(array: NDArray[Any], dtype: Any = None) -> NDArray[Any]:
    """Return a read-only, C-ordered array, so that all callers share one compiled signature."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def as_dense_rows(X: NDArray[Any]) -> NDArray[Any]:
    """Return X as a read-only array of one of `COMPILED_DTYPES`, copying only if necessary."""
    if X.dtype == np.bool_:
        X = X.view(np.uint8)
    return as_readonly_array(X, None if X.dtype in COMPILED_DTYPES else np.float64)


def widen_if_small(X: Matrix) -> Matrix:
    """Return a small dense X of bytes or booleans as float64, so that it needs no own loops."""
    is_small = isinstance(X, np.ndarray) and X.size <= MAX_WIDENED_VALUE_COUNT
    return X.astype(np.float64) if is_small and X.itemsize == 1 else X


def as_sparse_rows(
    X: Matrix, rows: slice = slice(None)
) -> tuple[IndexArray, IndexArray, FloatArray]:
    """Return the row offsets, column indices and float64 values of `X[rows]`, for CSR X."""
    start, stop, _ = rows.indices(X.shape[0])
    starts = X.indptr[start : stop + 1]
    entries = slice(starts[0], starts[-1])
    return (
        as_readonly_array(starts - starts[0]),
        as_readonly_array(X.indices[entries]),
        as_readonly_array(X.data[entries], np.float64),
    )


def split_rows(X: Matrix, entries_per_block: int, min_row_count: int = 1) -> list[slice]:
    """Split the rows of X into blocks of about `entries_per_block` stored values."""
    rows_per_block = entries_per_block * X.shape[0] // max(X.size, 1)
    return split_range(X.shape[0], max(min_row_count, rows_per_block))


def get_stored_values(X: Matrix) -> NDArray[Any]:
    """Return the stored values of sparse X, or dense X itself."""
    return X.data if sparse.issparse(X) else X


def describe_first_entry(X: Matrix, mask: BoolArray) -> str:
    """Return the value, row and column of the first stored value for which `mask` is true."""
    index = int(np.argmax(mask))
    if sparse.issparse(X):
        row, column = np.searchsorted(X.indptr, index, side="right") - 1, X.indices[index]
    else:
        row, column = divmod(index, X.shape[1])
    return f"{X[row, column]} at row {row}, column {column}"
