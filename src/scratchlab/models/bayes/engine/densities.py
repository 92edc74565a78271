"""Sums of the terms of normal log-densities, for dense and sparse rows. NaN is omitted."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite

from scratchlab.models import validation
from scratchlab.models.bayes.engine.compilation import jit_loop
from scratchlab.models.bayes.engine.feature_counts import select_used_features
from scratchlab.models.bayes.normal import (
    compute_log_normalizer,
    compute_squared_z_score,
    compute_squared_z_score_change,
)
from scratchlab.models.validation import as_dense_rows, as_readonly_array, split_rows
from scratchlab.runtime.arrays import BoolArray, FloatArray, Matrix
from scratchlab.runtime.threads import parallel_map, split_range

type Tables = tuple[FloatArray, ...]


class ZeroRow(NamedTuple):
    """The sum of the terms for a row of zeros, which a sparse row's stored values then correct."""

    sums: FloatArray  # (classes,), without the dense features
    is_dense: BoolArray  # (features,): whether the feature's terms are computed directly


def sum_zero_row_terms(mean: FloatArray, variance: FloatArray) -> ZeroRow:
    with np.errstate(over="ignore", invalid="ignore"):
        terms = mean * mean / variance
    # Subtracting a large term again would cancel digits, so such features take the dense path.
    # They are few: a mean ten deviations from zero implies that nearly every row stores a value.
    is_dense = ~(terms <= 100).all(axis=0)
    terms += compute_log_normalizer(variance)
    terms[:, is_dense] = 0
    return ZeroRow(terms.sum(axis=1), is_dense)


def sum_density_terms(
    X: Matrix, mean: FloatArray, variance: FloatArray, zero_row: ZeroRow, n_jobs: int | None
) -> FloatArray:
    """Return Σ_j [log(2π σ²) + (x_j − μ)² / σ²] for each row and class."""
    if sparse.issparse(X):
        sums = _sum_sparse_terms(X, mean, variance, zero_row, n_jobs)
    else:
        sums = _sum_dense_terms(X, mean, variance, n_jobs)
    if not np.isfinite(sums).all():
        assert_all_finite(X, allow_nan=True, input_name="X")
    return sums


def _sum_dense_terms(
    X: Matrix, mean: FloatArray, variance: FloatArray, n_jobs: int | None
) -> FloatArray:
    sums, log_normalizer = np.empty((X.shape[0], len(mean))), compute_log_normalizer(variance)
    tables = *map(as_readonly_array, (mean, 1 / variance, log_normalizer)), log_normalizer.sum(1)

    def sum_block(rows: slice) -> None:
        block = X[rows].toarray() if sparse.issparse(X) else X[rows]
        _sum_dense_rows(as_dense_rows(block), tables, np.empty(X.shape[1]), sums[rows])

    parallel_map(sum_block, split_range(X.shape[0], max(16, (1 << 18) // X.shape[1])), n_jobs)
    return sums


def _sum_sparse_terms(
    X: Matrix, mean: FloatArray, variance: FloatArray, zero_row: ZeroRow, n_jobs: int | None
) -> FloatArray:
    features, X_used = select_used_features(X)
    used_mean, used_variance = mean.T[features], variance.T[features]
    precision, is_dense = 1 / used_variance, zero_row.is_dense[features]
    zero_terms = used_mean * used_mean * precision + compute_log_normalizer(used_variance)
    tables = tuple(map(as_readonly_array, (used_mean, precision, zero_terms)))
    sums = np.tile(zero_row.sums, (X.shape[0], 1))

    def correct_block(rows: slice) -> None:
        _correct_sparse_rows(validation.as_sparse_rows(X_used, rows), is_dense, tables, sums[rows])

    parallel_map(correct_block, split_rows(X, 1 << 17), n_jobs)
    if (columns := np.flatnonzero(zero_row.is_dense)).size:
        sums += _sum_dense_terms(X[:, columns], mean[:, columns], variance[:, columns], n_jobs)
    return sums


@jit_loop(fastmath={"reassoc", "contract"})
def _sum_dense_rows(X: FloatArray, tables: Tables, x: FloatArray, sums: FloatArray) -> None:
    mean, precision, log_normalizer, log_normalizer_sum = tables
    for row in range(X.shape[0]):
        is_complete = True
        for j in range(X.shape[1]):
            x[j] = X[row, j]
            is_complete &= X[row, j] == X[row, j]
        for c in range(mean.shape[0]):
            total = 0.0
            if is_complete:
                for j in range(X.shape[1]):
                    total += compute_squared_z_score(x[j], mean[c, j], precision[c, j])
                total += log_normalizer_sum[c]
            else:
                for j in range(X.shape[1]):
                    term = compute_squared_z_score(x[j], mean[c, j], precision[c, j])
                    total += term + log_normalizer[c, j] if x[j] == x[j] else 0.0
            sums[row, c] = total


@jit_loop
def _correct_sparse_rows(csr: tuple, is_dense: BoolArray, tables: Tables, sums: FloatArray) -> None:
    (starts, columns, values), (mean, precision, zero_terms) = csr, tables
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            j, x = np.uintp(columns[entry]), values[entry]
            if is_dense[j]:
                continue
            for c in range(mean.shape[1]):
                change = compute_squared_z_score_change(x, mean[j, c], precision[j, c])
                sums[row, c] += change if x == x else -zero_terms[j, c]
