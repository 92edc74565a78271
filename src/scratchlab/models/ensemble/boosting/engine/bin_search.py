"""The search for the bin of each value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchlab.models.ensemble.boosting.binning import BIN_COUNT, MISSING_BIN
from scratchlab.models.ensemble.boosting.engine.compilation import jit_entry_point
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.intrinsics import select_without_branch, view_as_integer
from scratchlab.runtime.jit import jit_inline


def assign_bins(
    values: FloatArray, rows: IndexArray, thresholds: FloatArray
) -> tuple[NDArray[np.uint8], IndexArray]:
    """Return the bin of each of `values[rows]`, and the number of those in each bin."""
    table = np.full(BIN_COUNT, np.inf)
    table[: len(thresholds)] = thresholds
    bins, counts = np.empty(len(rows), np.uint8), np.zeros(len(thresholds) + 2, np.intp)
    _search_thresholds(values, rows, table, table.view(np.int64), bins, counts)
    return bins, counts


@jit_entry_point
def _search_thresholds(
    values: FloatArray,
    rows: IndexArray,
    table: FloatArray,
    keys: IndexArray,
    bins: NDArray[Any],
    counts: IndexArray,
) -> None:
    for index in range(len(keys)):
        keys[index] = _compute_key(table[index])
    for row in range(len(rows)):
        value, index = values[np.uintp(rows[row])], 0
        key = _compute_key(value)
        for level in range(7, -1, -1):  # a binary search
            is_above = keys[np.uintp(index + (1 << level) - 1)] < key
            index = select_without_branch(is_above, index + (1 << level), index)
        bins[row] = select_without_branch(value == value, index + 1, MISSING_BIN)
    for row in range(len(rows)):
        counts[bins[row]] += 1


@jit_inline
def _compute_key(value: float) -> int:
    """Return an integer with the order of `value`, because integers compare with less latency."""
    bits = view_as_integer(value + 0.0)  # the addition turns -0.0 into 0.0
    return bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF)
