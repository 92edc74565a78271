"""The training matrix, in coordinates that change neither the loss nor the penalty."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite

from scratchlab.models.linear.engine.products import (
    BLOCK_SIZE,
    MIN_COMPILED_COLUMN_COUNT,
    square_values,
)
from scratchlab.models.validation import as_readonly_array, as_sparse_rows, get_stored_values
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.threads import parallel_map, raise_if_cancelled, split_range

MAX_TASK_COUNT = 16


class DesignMatrix:
    """`X`, with large column offsets subtracted and each row's singleton columns merged.

    With `is_raw`, the columns stay as they are.
    """

    def __init__(
        self,
        X: Matrix,
        fit_intercept: bool,
        n_jobs: int | None,
        output_count: int,
        is_raw: bool = False,
    ) -> None:
        self.fit_intercept, self.n_jobs = fit_intercept, n_jobs
        self.output_count = output_count
        self.is_sparse = sparse.issparse(X)
        fits_float32 = _check_magnitude(get_stored_values(X))
        merges_columns = self.is_sparse and not is_raw and X.shape[1] > max(4096, X.nnz / 32)
        if self.is_sparse:
            X = sparse.csr_array(X, dtype=np.float64)
            if not merges_columns and not X.has_canonical_format:
                X = X.copy()
                X.sum_duplicates()
        removes_offsets = fit_intercept and not is_raw
        self.offsets = _find_large_offsets(X) if removes_offsets else np.zeros(X.shape[1])
        if self.offsets.any() and self.is_sparse:
            X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array([self.offsets])
        elif self.offsets.any():
            X = X - self.offsets.astype(np.result_type(X.dtype, np.float32))
        self.basis = _build_merged_basis(X) if merges_columns else None
        self.X = X if self.basis is None else X @ self.basis
        self.row_count, self.column_count = self.X.shape
        self.entry_count = self.X.size  # of a sparse matrix, the stored entries
        self.product_dtype: type = np.float64  # sums of blocks are always float64
        if fits_float32 and not self.is_sparse and self.entry_count > 8 * BLOCK_SIZE:
            self.product_dtype = np.float32

    @cached_property
    def _tasks(self) -> list[list[tuple[slice, Matrix]]]:
        """Blocks of rows, assigned round-robin to tasks that each run on one thread."""
        # Each block yields sums as large as `theta`, so wide data gets few blocks.
        block_count = max(1, self.entry_count // max(BLOCK_SIZE, 8 * self.column_count))
        if self.is_sparse:
            block_count = min(MAX_TASK_COUNT, 1 << (block_count.bit_length() - 1))
        elif block_count > 1 and self.column_count >= MIN_COMPILED_COLUMN_COUNT:
            # A block of long rows needs more entries, or the calls cost more than the arithmetic.
            block_count = 2 * -(-block_count // 8)
        # With few columns and many classes, the scores are what has to fit in the cache.
        block_row_count = max(BLOCK_SIZE // (4 * self.output_count), 16 * self.column_count)
        block_count = max(block_count, self.row_count // block_row_count)
        if block_count == 1:
            return [[(slice(None), self.X.astype(np.float64, copy=False))]]
        slices = split_range(self.row_count, -(-self.row_count // block_count))
        blocks = [(rows, _get_row_view(self.X, rows)) for rows in slices]
        return [blocks[task::MAX_TASK_COUNT] for task in range(min(MAX_TASK_COUNT, len(blocks)))]

    def sum_blocks(self, get_terms: Callable[[slice, Matrix], list[Any]], dtype: type) -> list[Any]:
        """Sum `get_terms(rows, X[rows].astype(dtype))` over all blocks, in a fixed order."""

        def run_task(blocks: list[tuple[slice, Matrix]]) -> list[Any]:
            return _sum_terms(get_terms(rows, X.astype(dtype, copy=False)) for rows, X in blocks)

        return _sum_terms(iter(parallel_map(run_task, self._tasks, self.n_jobs)))

    @cached_property
    def column_ranges(self) -> FloatArray:
        """Each column's maximum minus its minimum; for sparse data, its largest magnitude."""
        if self.is_sparse:
            ranges = np.zeros(self.column_count)
            np.maximum.at(ranges, self.X.indices, np.abs(self.X.data))
            return ranges
        return self.X.max(axis=0).astype(np.float64) - self.X.min(axis=0)

    def center_columns(self) -> tuple[DesignMatrix, NDArray[Any]]:
        """Return a copy minus its column means, and those means. Sparse data is not centred."""
        if self.is_sparse or not self.fit_intercept:
            return self, np.zeros(self.column_count)
        means = self.X.mean(axis=0, dtype=np.float64).astype(np.result_type(self.X, np.float32))
        return DesignMatrix(self.X - means, True, self.n_jobs, self.output_count, True), means

    @cached_property
    def squared_norms(self) -> FloatArray:
        if self.is_sparse:
            return square_values(self.X) @ np.ones(self.column_count)
        return np.einsum("ij,ij->i", self.X, self.X, dtype=np.float64)

    def has_dominant_columns(self) -> bool:
        """Return whether 32 columns hold 90% of the variance, as an income does beside words."""
        X = self.X if self.is_sparse else self.X[:: 1 + self.row_count // 64]
        variances = np.bincount(X.indices, X.data**2) if self.is_sparse else X.var(axis=0)
        return bool(np.sort(variances)[-32:].sum() > 0.9 * variances.sum())

    @cached_property
    def is_uncorrelated(self) -> bool:
        """Whether a sample of rows shows no correlations between many dense columns.

        For standardised rows a and b, the mean of (a · b)^2 is the sum of all squared correlations.
        """
        if self.is_sparse or min(self.X.shape) < 128:
            return False
        sample = self.X[:: self.row_count // 128, :1024].astype(np.float64)
        sample -= sample.mean(axis=0)
        deviations = sample.std(axis=0)
        sample = sample[:, deviations > 0] / deviations[deviations > 0]
        products = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
        return bool(products.var() < 1.2 * sample.shape[1])

    @cached_property
    def compressed_rows(self) -> tuple[NDArray[Any], NDArray[Any] | None, NDArray[np.uint64]]:
        """The values, their columns (None if dense), and each row's offset in both.

        Indices are unsigned, so that compiled code omits its test for negative ones.
        """
        if self.is_sparse:
            columns = self.X.indices.astype(np.int32, copy=False).view(np.uint32)
            return self.X.data, columns, self.X.indptr.astype(np.uint64)
        values = as_readonly_array(self.X.reshape(-1), np.result_type(self.X.dtype, np.float32))
        return values, None, np.arange(0, self.entry_count + 1, self.column_count, dtype=np.uint64)

    def convert_to_coefficients(self, theta: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return `coef_` and `intercept_` for the original columns."""
        weights = theta[:-1] if self.basis is None else self.basis @ theta[:-1]
        weights = np.ascontiguousarray(weights)  # the order in which sparse products read them
        return weights.T, theta[-1] - self.offsets @ weights

    def convert_to_theta(self, coef: FloatArray, intercept: FloatArray) -> FloatArray:
        weights = coef.T if self.basis is None else self.basis.T @ coef.T
        return np.vstack([weights, (intercept + coef @ self.offsets) * self.fit_intercept])


def _sum_terms(term_lists: Iterator[list[Any]]) -> list[Any]:
    totals = [np.asarray(term, dtype=np.float64) for term in next(term_lists)]
    for terms in term_lists:
        raise_if_cancelled()
        for total, term in zip(totals, terms, strict=True):
            total += term
    return totals


def _get_row_view(X: Matrix, rows: slice) -> Matrix:
    """Return `X[rows]`, sharing X's memory even if it is sparse."""
    if not sparse.issparse(X):
        return X[rows]
    view = sparse.csr_array((rows.stop - rows.start, X.shape[1]))
    view.indptr, view.indices, view.data = as_sparse_rows(X, rows)
    return view


def _check_magnitude(values: NDArray[Any]) -> bool:
    """Reject values whose squares may overflow. Return whether float32 products are accurate."""
    if values.dtype.kind != "f":
        return values.itemsize <= 2
    sum_of_squares = float(np.vdot(values, values))
    if not sum_of_squares < 1e200:
        assert_all_finite(values, input_name="X")
        if (magnitude := float(np.abs(values).max())) > 1e100:
            raise ValueError(f"X has a value of magnitude {magnitude:.3g}; the limit is 1e100.")
    return values.itemsize <= 4 and 1e-10 < sum_of_squares < 1e30


def _find_large_offsets(X: Matrix) -> FloatArray:
    """Return the median of each column that is far from zero, as timestamps are; 0 for the rest.

    Products with such a column would lose its variation to rounding. The intercept absorbs any
    offset exactly, so a sample of rows suffices.
    """
    rows, offsets = range(0, X.shape[0], 1 + X.shape[0] // 32), np.zeros(X.shape[1])
    sample_size, columns = len(rows), np.arange(X.shape[1])
    if sparse.issparse(X):
        indices = np.concatenate([X.indices[X.indptr[row] : X.indptr[row + 1]] for row in rows])
        columns = np.flatnonzero(np.bincount(indices) > sample_size // 2)
        if not len(columns):
            return offsets
        sample = X[rows][:, columns].toarray()
    else:
        sample = X[:: rows.step]
    quartile_ranks = [sample_size // 4, sample_size // 2, 3 * sample_size // 4]
    low, median, high = np.sort(sample, axis=0)[quartile_ranks].astype(np.float64)
    offsets[columns] = median * (np.abs(median) > 32 * np.where(high > low, high - low, 8))
    return offsets


def _build_merged_basis(X: sparse.csr_array) -> sparse.csr_array:
    """Return an orthonormal basis (columns, fewer columns) that spans the rows of `X`.

    A singleton column has one entry, as half of a vocabulary does. The optimal weights of a row's
    singleton columns are proportional to its values, so they need only one parameter together.
    """
    entry_counts = np.bincount(X.indices, minlength=X.shape[1])
    shared_columns = np.flatnonzero(entry_counts > 1)
    singletons = np.flatnonzero((entry_counts == 1)[X.indices])
    singletons = singletons[X.data[singletons] ** 2 > 0]
    rows, groups = np.unique(np.searchsorted(X.indptr, singletons, "right"), return_inverse=True)
    norms, shared_count = np.sqrt(np.bincount(groups, X.data[singletons] ** 2)), len(shared_columns)
    values = np.concatenate([np.ones(shared_count), X.data[singletons] / norms[groups]])
    old = np.concatenate([shared_columns, X.indices[singletons]]).astype(X.indices.dtype)
    new = np.concatenate([np.arange(shared_count), shared_count + groups]).astype(X.indices.dtype)
    return sparse.csr_array((values, (old, new)), (X.shape[1], max(1, shared_count + len(rows))))
