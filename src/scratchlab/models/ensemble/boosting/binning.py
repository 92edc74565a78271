"""The replacement of each feature's values by at most 255 bins, whose boundaries are the splits.

Bin 0 holds the missing values. A category's bin is its code.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scratchlab.runtime.arrays import BoolArray, FloatArray, IndexArray

MISSING_BIN = 0
BIN_COUNT = 256


@dataclass
class BinnedColumn:
    """One feature's bins. With `rows`, `bins` is for those, and the rest have `default_bin`."""

    feature: int
    thresholds: FloatArray  # a value up to thresholds[b - 1] is in bin b or below
    is_categorical: bool
    has_missing: bool
    default_bin: int  # the most frequent bin
    bins: NDArray[np.uint8]
    rows: IndexArray | None = None


def compute_thresholds(
    sorted_values: FloatArray, cumulative_weights: FloatArray, max_bins: int
) -> FloatArray:
    """Return the midpoints between distinct values or, if they are too many, weighted quantiles."""
    is_step = sorted_values[1:] != sorted_values[:-1]
    if np.count_nonzero(is_step) < max_bins:
        lower, upper = sorted_values[:-1][is_step], sorted_values[1:][is_step]
    else:
        levels = np.arange(1, max_bins) * cumulative_weights[-1] / max_bins
        lower = sorted_values[cumulative_weights.searchsorted(levels, "left")]
        upper = sorted_values[cumulative_weights.searchsorted(levels, "right")]
    midpoints = lower / 2 + upper / 2
    thresholds = np.where(midpoints < upper, midpoints, lower)  # adjacent floats have no midpoint
    return np.unique(thresholds)


def select_thresholds(bin_counts: IndexArray, min_samples_leaf: int, bin_size: int) -> BoolArray:
    """Return whether to keep each threshold.

    One that cannot have `min_samples_leaf` rows on each side is useless. Others are dropped so
    that bins of fewer than `bin_size` rows merge into bins of about that size.
    """
    left_counts = bin_counts[1:].cumsum()
    left_counts, row_count = left_counts[:-1], left_counts[-1]
    min_count = max(1, min_samples_leaf - bin_counts[MISSING_BIN])  # missing values go either way
    is_kept = (left_counts >= min_count) & (left_counts <= row_count - min_count)
    if bin_size > 1:
        is_kept &= (left_counts % bin_size < bin_counts[1:-1]) | (bin_counts[2:] >= bin_size)
    return is_kept
