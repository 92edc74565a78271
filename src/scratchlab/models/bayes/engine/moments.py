"""The moments of each feature in each class, for dense and sparse rows. NaN is omitted."""

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite

from scratchlab.models import validation
from scratchlab.models.bayes.engine.compilation import jit_loop
from scratchlab.models.bayes.normal import Moments, compute_moments
from scratchlab.models.bayes.validation import Batch
from scratchlab.models.validation import as_dense_rows, as_readonly_array, split_rows
from scratchlab.runtime.arrays import FloatArray
from scratchlab.runtime.threads import parallel_map


def compute_class_moments(batch: Batch, n_jobs: int | None) -> Moments:
    """Sum the deviations from an estimate of the means, and repeat if the estimate was poor."""
    X, codes, weights, classes, _ = batch
    if sparse.issparse(X) or len(X) < 1024 * len(classes):
        center = np.zeros((len(classes), X.shape[1]))
    else:
        sample = X[::16], as_readonly_array(codes[::16]), as_readonly_array(weights[::16])
        center = compute_class_moments(Batch(*sample, classes, True), n_jobs).mean
    for _ in range(3):
        sums = _sum_deviations(batch, center, n_jobs)
        if not np.isfinite(sums[2]).all():
            assert_all_finite(X, allow_nan=True, input_name="X")
            raise ValueError("The values of X are so large that their squares overflow.")
        moments = compute_moments(center, sums)
        if (sums[2] <= 101 * moments.squared_deviation_sum).all():  # at most two digits cancelled
            break
        center = moments.mean
    return moments


def _sum_deviations(batch: Batch, center: FloatArray, n_jobs: int | None) -> FloatArray:
    """Return Σ w, Σ w · (x − center) and Σ w · (x − center)², with shape (3, classes, features)."""
    X, codes, weights = batch[:3]
    if sparse.issparse(X):
        sums, stored_weight = np.zeros((3, *center.shape)), np.zeros(center.shape)
        for rows in split_rows(X, 1 << 20):
            block = *validation.as_sparse_rows(X, rows), codes[rows], weights[rows]
            _add_sparse_rows(block, center, (stored_weight, sums))
        # Both are summed in row order, so this is exactly 0 for a column that every row stores.
        zero_terms = np.bincount(codes, weights, len(center))[:, None] - stored_weight
        for total in sums:  # an implicit zero deviates by −center
            total += zero_terms
            zero_terms *= np.negative(center, out=stored_weight)
        return sums

    def sum_block(rows: slice) -> FloatArray:
        sums, class_weight = np.zeros((3, *center.shape)), np.zeros(len(center))
        block = as_dense_rows(X[rows]), codes[rows], weights[rows]
        _add_dense_rows(block, center, (class_weight, sums))
        sums[0] += class_weight[:, None]
        return sums

    return np.sum(parallel_map(sum_block, split_rows(X, 1 << 21, 256 * len(center)), n_jobs), 0)


@jit_loop
def _add_dense_rows(block: tuple, center: FloatArray, outputs: tuple) -> None:
    (X, codes, weights), (class_weight, sums) = block, outputs
    for row in range(X.shape[0]):
        code, weight, is_complete = np.uintp(codes[row]), weights[row], True
        for feature in range(X.shape[1]):
            value = X[row, feature]
            deviation = value - center[code, feature] if value == value else 0.0
            sums[1, code, feature] += weight * deviation
            sums[2, code, feature] += weight * deviation * deviation
            is_complete &= value == value
        if is_complete:
            class_weight[code] += weight
        else:
            for feature in range(X.shape[1]):
                sums[0, code, feature] += weight if X[row, feature] == X[row, feature] else 0.0


@jit_loop
def _add_sparse_rows(block: tuple, center: FloatArray, outputs: tuple) -> None:
    (starts, columns, values, codes, weights), (stored_weight, sums) = block, outputs
    for row in range(len(starts) - 1):
        code, weight = codes[row], weights[row]
        for entry in range(starts[row], starts[row + 1]):
            feature = columns[entry]
            stored_weight[code, feature] += weight
            deviation = values[entry] - center[code, feature]
            if deviation == deviation:
                sums[0, code, feature] += weight
                sums[1, code, feature] += weight * deviation
                sums[2, code, feature] += weight * deviation * deviation
