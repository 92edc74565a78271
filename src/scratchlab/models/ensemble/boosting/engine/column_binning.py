"""The binning of every column of a dense or sparse matrix."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scratchlab.models.ensemble.boosting import binning
from scratchlab.models.ensemble.boosting.binning import MISSING_BIN, BinnedColumn
from scratchlab.models.ensemble.boosting.engine.bin_search import assign_bins
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix
from scratchlab.runtime.threads import parallel_map, raise_if_cancelled, split_range

# Quantiles are estimated from about this many training rows.
MAX_SAMPLE_SIZE = 200_000
# A column is stored as sparse if at most this fraction of rows is outside its most frequent bin.
MAX_SPARSE_DENSITY = 0.3
MAX_BLOCK_BYTES = 1 << 24
ROWS_PER_TRANSPOSITION = 2048
# With fewer values per column, the threads would only wait for the GIL.
MIN_PARALLEL_ROW_COUNT = 10_000


@dataclass
class ColumnBinner:
    """Bins `X[rows]`. The first `len(weights)` of `rows` are the training rows."""

    rows: IndexArray
    weights: FloatArray
    category_counts: IndexArray  # (features,): -1 for a numeric feature
    max_bins: int
    min_samples_leaf: int
    seed: int

    def __post_init__(self) -> None:
        self.bin_size = 1
        self.sample_rows = np.arange(len(self.weights))
        if len(self.weights) > MAX_SAMPLE_SIZE:
            draws = np.random.default_rng(self.seed).random(len(self.weights))
            self.sample_rows = np.flatnonzero(draws < MAX_SAMPLE_SIZE / len(self.weights))
        self.sample_source_rows = self.rows[self.sample_rows]
        self.sample_weights = np.zeros(len(self.rows))  # 0 outside the sample
        self.sample_weights[self.sample_rows] = self.weights[self.sample_rows]
        self.total_weight = self.sample_weights.sum()
        self.has_equal_weights = self.weights.min() == self.weights.max()
        self.ranks = np.arange(1.0, len(self.sample_rows) + 1)

    def bin_columns(self, X: Matrix, n_jobs: int | None) -> list[BinnedColumn]:
        """Return the columns of `X` that can be split."""
        if sparse.issparse(X):
            # A word has few rows, each with its own value: a bin for each would dominate the time.
            self.bin_size = self.min_samples_leaf // 2
            X = X[self.rows].tocsc()
            features = np.flatnonzero(np.diff(X.indptr) >= self.min_samples_leaf).tolist()
            columns = [self._bin_sparse_column(X, feature) for feature in features]
        else:

            def bin_block(features: slice) -> list[BinnedColumn | None]:
                block = np.empty((features.stop - features.start, len(X)), X.dtype)
                for rows in split_range(len(X), ROWS_PER_TRANSPOSITION):
                    block[:, rows] = X[rows, features].T
                return [
                    self._bin_dense_column(values, self.rows, feature)
                    for feature, values in enumerate(block, features.start)
                ]

            width = max(1, min(64, MAX_BLOCK_BYTES // len(X)) // X.itemsize)
            n_jobs = n_jobs if len(self.rows) >= MIN_PARALLEL_ROW_COUNT else 1
            blocks = parallel_map(bin_block, split_range(X.shape[1], width), n_jobs)
            columns = [column for block in blocks for column in block]
        return [column for column in columns if column is not None]

    def _bin_dense_column(
        self, values: FloatArray, rows: IndexArray, feature: int
    ) -> BinnedColumn | None:
        values = values.astype(np.float64, copy=False)
        if self.category_counts[feature] >= 0:
            thresholds = np.arange(1.5, self.category_counts[feature])
        elif self.has_equal_weights:
            sample = values.take(self.sample_source_rows if rows is self.rows else self.sample_rows)
            sample.sort()
            count = sample.searchsorted(np.nan)
            thresholds = binning.compute_thresholds(
                sample[:count], self.ranks[:count], self.max_bins
            )
        else:
            thresholds = self._compute_weighted_thresholds(values[rows], self.sample_weights)
        bins, counts = assign_bins(values, rows, thresholds)
        return self._build_column(feature, thresholds, bins, counts, None)

    def _bin_sparse_column(self, X: Matrix, feature: int) -> BinnedColumn | None:
        entries = slice(X.indptr[feature], X.indptr[feature + 1])
        rows = X.indices[entries]
        if len(rows) > MAX_SPARSE_DENSITY * len(self.rows):
            values = np.zeros(len(self.rows))
            values[rows] = X.data[entries]
            return self._bin_dense_column(values, np.arange(len(values)), feature)
        # One more element represents all the implicit zeros.
        values, weights = np.zeros((2, len(rows) + 1))
        values[:-1], weights[:-1] = X.data[entries], self.sample_weights[rows]
        if np.count_nonzero(weights) < len(self.sample_rows):
            weights[-1] = self.total_weight - weights.sum()
        thresholds = self._compute_weighted_thresholds(values, weights)
        bins, counts = assign_bins(values, np.arange(len(values)), thresholds)
        counts[bins[-1]] += len(self.rows) - len(values)
        return self._build_column(feature, thresholds, bins[:-1], counts, rows)

    def _compute_weighted_thresholds(self, values: FloatArray, weights: FloatArray) -> FloatArray:
        indices = np.flatnonzero((weights > 0) & ~np.isnan(values))
        indices = indices[values[indices].argsort()]
        return binning.compute_thresholds(values[indices], weights[indices].cumsum(), self.max_bins)

    def _build_column(
        self,
        feature: int,
        thresholds: FloatArray,
        bins: NDArray[np.uint8],
        counts: IndexArray,
        rows: IndexArray | None,
    ) -> BinnedColumn | None:
        raise_if_cancelled()
        training_bins = (
            bins[: len(self.weights)] if rows is None else bins[rows < len(self.weights)]
        )
        has_missing = bool(counts[MISSING_BIN] and (training_bins == MISSING_BIN).any())
        is_categorical = bool(self.category_counts[feature] >= 0)
        if not is_categorical:
            is_kept = binning.select_thresholds(counts, self.min_samples_leaf, self.bin_size)
            if not is_kept.all():
                thresholds, merged_bins = thresholds[is_kept], np.ones(len(counts), np.intp)
                merged_bins[2:] += is_kept.cumsum()
                merged_bins[MISSING_BIN] = MISSING_BIN
                bins = merged_bins.astype(np.uint8).take(bins)
                counts = np.bincount(merged_bins, counts).astype(np.intp)
        if not (len(thresholds) or has_missing):
            return None
        default_bin = int(counts.argmax())
        if len(self.rows) - counts[default_bin] <= MAX_SPARSE_DENSITY * len(self.rows):
            indices = np.flatnonzero(bins != default_bin)
            bins = bins[indices]
            rows = (indices if rows is None else rows[indices]).astype(np.int32)
        return BinnedColumn(
            feature, thresholds, is_categorical, has_missing, default_bin, bins, rows
        )
