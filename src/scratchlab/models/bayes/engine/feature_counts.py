"""Sums by class and products with a table, for the multinomial, complement and Bernoulli models.

Tables are (classes, features). For sparse rows they are in Fortran order, so that all the classes
of one feature are adjacent in memory.
"""

from typing import NamedTuple, NoReturn

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite

from scratchlab.models import validation
from scratchlab.models.bayes.engine.compilation import jit_loop
from scratchlab.models.bayes.validation import Batch
from scratchlab.models.sparse_products import add_product
from scratchlab.models.validation import as_dense_rows, as_readonly_array, split_rows
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix
from scratchlab.runtime.threads import parallel_map, serial_blas, split_range

MAX_FLOAT = float(np.finfo(np.float64).max)

type Limits = tuple[float, float, float]  # min_value, max_value, threshold


class InputRule(NamedTuple):
    """The range of values that a model accepts, and the threshold at which it binarizes them."""

    min_value: float = -MAX_FLOAT
    max_value: float = MAX_FLOAT
    error_message: str = ""
    threshold: float = np.nan  # NaN: no binarization

    def get_limits(self, X: Matrix) -> Limits:
        # A float32 0.1 must not exceed a threshold of 0.1.
        threshold = np.float32(self.threshold) if X.dtype == np.float32 else self.threshold
        return self.min_value, self.max_value, float(threshold)

    def raise_error(self, X: Matrix) -> NoReturn:
        assert_all_finite(X, input_name="X")
        values = validation.get_stored_values(X).astype(np.float64)
        mask = (values < self.min_value) | (values > self.max_value)
        raise ValueError(f"{self.error_message}: X has {validation.describe_first_entry(X, mask)}.")


def sum_by_class(batch: Batch, rule: InputRule, n_jobs: int | None) -> tuple[FloatArray, ...]:
    """Return n_cj = Σ weight · x_j over the rows of class c, and Σ_j n_cj."""
    X, codes, weights, classes, _ = batch
    limits = rule.get_limits(X)
    if sparse.issparse(X):
        by_feature, totals = np.empty((X.shape[1], len(classes))), np.zeros(len(classes))
        # The page faults of a new table take as long as the counting, so threads share them.
        parallel_map(lambda rows: by_feature[rows].fill(0), split_rows(by_feature, 1 << 18), n_jobs)
        for rows in split_rows(X, 1 << 19):
            block = *validation.as_sparse_rows(X, rows), codes[rows], weights[rows]
            if not _add_sparse_rows(block, limits, by_feature, totals):
                rule.raise_error(X)
        return by_feature.T, totals

    def sum_block(rows: slice) -> FloatArray:
        sums = np.zeros((len(classes), X.shape[1]))
        if not _add_dense_rows((as_dense_rows(X[rows]), codes[rows], weights[rows]), limits, sums):
            rule.raise_error(X)
        return sums

    sums = np.sum(parallel_map(sum_block, split_rows(X, 1 << 20, 64 * len(classes)), n_jobs), 0)
    return sums, sums.sum(axis=1)


def multiply_by_table(X: Matrix, table: FloatArray, rule: InputRule, n_jobs: int | None) -> Matrix:
    """Return X @ table.T, with 0 · ∞ = 0 so that an absent feature contributes nothing."""
    scores = _multiply(X, table, rule, n_jobs)
    if np.isnan(scores).any() and (is_infinite := np.isinf(table)).any():
        scores = _multiply(X, np.where(is_infinite, 0.0, table), rule, n_jobs)
        has_infinite_term = _multiply(X, is_infinite.astype(np.float64), rule, n_jobs) > 0
        scores[has_infinite_term] = table[is_infinite][0]
    return scores


def _multiply(X: Matrix, table: FloatArray, rule: InputRule, n_jobs: int | None) -> FloatArray:
    limits, scores = rule.get_limits(X), np.zeros((X.shape[0], len(table)))

    def convert_values(block: Matrix) -> FloatArray:
        values = np.empty(block.shape)
        if not _convert_rows(block, limits, values):
            rule.raise_error(X)
        return values

    def multiply_sparse_block(rows: slice) -> None:
        starts, columns, values = validation.as_sparse_rows(X, rows)
        values = as_readonly_array(convert_values(values.reshape(1, -1))[0])
        add_product(starts, columns, values, by_feature, scores[rows])

    def multiply_dense_block(rows: slice) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            np.matmul(convert_values(as_dense_rows(X[rows])), table.T, out=scores[rows])

    if sparse.issparse(X):
        by_feature = as_readonly_array(table.T)
        parallel_map(multiply_sparse_block, split_rows(X, 1 << 17), n_jobs)
    else:
        with serial_blas():
            parallel_map(multiply_dense_block, split_rows(X, 1 << 17, 64), n_jobs)
    return scores


def split_features(table: FloatArray) -> list[slice]:
    """Split the features of `table` into blocks that fit the cache."""
    return split_range(table.shape[1], max(1, (1 << 16) // len(table)))


def select_used_features(X: Matrix) -> tuple[IndexArray, Matrix]:
    """Return the indices of the columns in which sparse X stores a value, and those columns."""
    is_used = np.zeros(X.shape[1], dtype=np.bool_)
    is_used[X.indices] = is_used[0] = True  # a matrix needs at least one column
    used_features = np.flatnonzero(is_used)
    new_indices = np.empty(X.shape[1], dtype=X.indices.dtype)
    new_indices[used_features] = np.arange(len(used_features))
    csr = X.data, new_indices.take(X.indices), X.indptr
    return used_features, sparse.csr_array(csr, shape=(X.shape[0], len(used_features)))


def sum_logarithms(probabilities: FloatArray) -> FloatArray:
    """Return each column's Σ log p over its nonzero values, and its number of zeros."""
    sums = np.zeros((2, probabilities.shape[1]))
    _add_logarithms(probabilities, np.ones(probabilities.shape[1]), sums)
    return sums


@jit_loop
def _add_logarithms(p: FloatArray, products: FloatArray, sums: FloatArray) -> None:
    # Logarithms are slow, so one is taken of a running product, long before it could underflow.
    for j in range(p.shape[0]):
        needs_logarithm = j == p.shape[0] - 1
        for c in range(p.shape[1]):
            products[c] *= p[j, c] if p[j, c] > 0 else 1.0
            sums[1, c] += p[j, c] == 0
            needs_logarithm |= products[c] < 1e-8
        for c in range(p.shape[1] if needs_logarithm else 0):
            sums[0, c] += np.log(products[c])
            products[c] = 1.0


@jit_loop
def _convert_value(value: float, limits: Limits) -> tuple[float, bool]:
    """Return the value, binarized if there is a threshold, and whether it is valid. NaN is not."""
    min_value, max_value, threshold = limits
    converted = value if threshold != threshold else (1.0 if value > threshold else 0.0)
    return converted, (value >= min_value) & (value <= max_value)


@jit_loop
def _convert_rows(X: FloatArray, limits: Limits, out: FloatArray) -> bool:
    are_all_valid = True
    for row in range(X.shape[0]):
        for feature in range(X.shape[1]):
            out[row, feature], is_valid = _convert_value(np.float64(X[row, feature]), limits)
            are_all_valid &= is_valid
    return are_all_valid


@jit_loop
def _add_dense_rows(block: tuple, limits: Limits, sums: FloatArray) -> bool:
    X, codes, weights = block
    are_all_valid = True
    for row in range(X.shape[0]):
        code, weight = np.uintp(codes[row]), weights[row]
        for feature in range(X.shape[1]):
            value, is_valid = _convert_value(np.float64(X[row, feature]), limits)
            sums[code, feature] += weight * value
            are_all_valid &= is_valid
    return are_all_valid


@jit_loop
def _add_sparse_rows(block: tuple, limits: Limits, sums: FloatArray, totals: FloatArray) -> bool:
    starts, columns, values, codes, weights = block
    are_all_valid = True
    for row in range(len(starts) - 1):
        code, weight, row_sum = np.uintp(codes[row]), weights[row], 0.0
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            value, is_valid = _convert_value(values[entry], limits)
            sums[np.uintp(columns[entry]), code] += weight * value
            row_sum += value
            are_all_valid &= is_valid
        totals[code] += weight * row_sum
    return are_all_valid
