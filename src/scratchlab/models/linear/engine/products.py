"""Matrix products, each computed by the fastest method for its operands' shapes."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scratchlab.models.linear.engine.dense_products import add_weighted_rows, set_scores
from scratchlab.models.sparse_products import add_product, add_transposed_product
from scratchlab.models.validation import as_readonly_array, as_sparse_rows
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.threads import parallel_map, raise_if_cancelled, serial_blas, split_range

BLOCK_SIZE = 1 << 18  # entries: about the capacity of one core's cache
MIN_COMPILED_ENTRY_COUNT = 1 << 17
MIN_COMPILED_COLUMN_COUNT = 128  # of dense rows; on shorter ones, BLAS is as fast


def multiply(X: Matrix, weights: NDArray[Any]) -> NDArray[Any]:
    """Return `X @ weights` for a block of rows and a few outputs."""
    output_count = weights.shape[1]
    if not _should_compile(X, output_count):
        return X @ weights
    if sparse.issparse(X):
        scores = np.zeros((X.shape[0], output_count))
        add_product(*as_sparse_rows(X), as_readonly_array(weights), scores)
        return scores
    scores = np.empty((output_count, len(X)))
    set_scores(as_readonly_array(X), as_readonly_array(weights.T, X.dtype), scores)
    return scores.T


def multiply_transposed(X: Matrix, factors: NDArray[Any], is_squared: bool = False) -> NDArray[Any]:
    """Return `X.T @ factors`, or with `is_squared` `(X**2).T @ factors`, for a few outputs."""
    row_count, output_count = factors.shape
    is_compiled = _should_compile(X, max(output_count, 2 * is_squared))  # BLAS would need a copy
    if is_squared and (sparse.issparse(X) or not is_compiled):
        X = square_values(X)
    if not is_compiled:
        factors = factors.astype(X.dtype, copy=False)
        return X.T @ factors if sparse.issparse(X) else (factors.T @ X).T
    if sparse.issparse(X):
        sums = np.zeros((X.shape[1], output_count))
        add_transposed_product(*as_sparse_rows(X), as_readonly_array(factors, np.float64), sums)
        return sums
    padded_factors = np.zeros((output_count + output_count % 2, row_count + 3), X.dtype)
    padded_factors[:output_count, :row_count] = factors.T
    sums = np.zeros((len(padded_factors), X.shape[1]), X.dtype)
    add_weighted_rows(as_readonly_array(X), padded_factors, sums, is_squared)
    return sums[:output_count].T


def multiply_in_blocks(X: Matrix, weights: FloatArray, n_jobs: int | None) -> FloatArray:
    """Return `X @ weights` without converting all of a large `X` to float64 at once."""

    @np.errstate(invalid="ignore")  # the caller reports infinite values
    def multiply_block(block: Matrix, out: FloatArray | None = None) -> FloatArray:
        return np.matmul(block.astype(np.float64, copy=False), weights, out=out)

    if sparse.issparse(X):
        return X @ weights
    if X.size <= BLOCK_SIZE:
        return multiply_block(X)
    scores = np.empty((len(X), *weights.shape[1:]))
    blocks = split_range(len(X), 1 + BLOCK_SIZE // X.shape[1])
    with serial_blas():
        parallel_map(lambda rows: multiply_block(X[rows], scores[rows]), blocks, n_jobs)
    return scores


def compute_gram(X: Matrix) -> FloatArray:
    """Return `X @ X.T` in float64, from blocks that are each quick to compute."""
    row_count = X.shape[0]
    gram = np.zeros((row_count, row_count))
    if sparse.issparse(X):
        X, transposed = X.tocsr(), X.T.tocsr()
        for rows in split_range(row_count, 256):
            raise_if_cancelled()
            gram[rows] = (X[rows] @ transposed).toarray()
        return gram
    for columns in split_range(X.shape[1], 1024):
        raise_if_cancelled()
        block = X[:, columns].astype(np.float64, copy=False)
        gram += block @ block.T
    return gram


def replace_values(X: sparse.csr_array, values: NDArray[Any]) -> sparse.csr_array:
    """Return `values` in X's sparsity pattern. SciPy's functions would sort X's indices."""
    result = copy(X)
    result.data = values
    return result


def square_values(X: Matrix) -> Matrix:
    return replace_values(X, X.data**2) if sparse.issparse(X) else X * X


def as_dense(X: Matrix) -> NDArray[Any]:
    return X if isinstance(X, np.ndarray) else X.toarray()


def _should_compile(X: Matrix, output_count: int) -> bool:
    """A small fit is shorter than the compilation. The other limits are where BLAS or SciPy win."""
    if not isinstance(X, np.ndarray):
        return X.nnz > MIN_COMPILED_ENTRY_COUNT and output_count >= 8
    is_large = X.size >= BLOCK_SIZE and X.shape[1] >= MIN_COMPILED_COLUMN_COUNT
    return is_large and 2 <= output_count <= 16
