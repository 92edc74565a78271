"""The keys of one feature at one node: reading them, and ordering them by descending code.

A case whose code is 0 gets no key, and neither does an absent cell of a sparse matrix. The search
starts with all cases on the left, so these never have to move.
"""

from typing import Any

import numpy as np

from scratchlab.models.tree.engine.depth_first.records import (
    CODE_SHIFT,
    INDEX_MASK,
    DenseCodes,
    OptionalArrays,
    optional_inline,
)
from scratchlab.models.tree.engine.dtypes import Array, engine_inline, engine_step
from scratchlab.models.tree.engine.traversal import find_last_at_most
from scratchlab.runtime.intrinsics import RANK_LANE_COUNT, count_greater

MAX_DIGIT_BITS = 11
COUNTER_COUNT = 1 << MAX_DIGIT_BITS
# The rank sort packs a code and a key's index into an int32.
RANK_INDEX_BITS, MAX_RANK_CODE_BITS = 8, 23
# Up to this many keys per byte of a code, the quadratic rank sort is faster than the radix sort.
RANK_KEYS_PER_BYTE = 56
# A binary search for one row costs about as much as testing this many cells of a sparse column.
CELLS_PER_SEARCH = 24


@optional_inline
def read_keys(
    codes: DenseCodes,
    optional: OptionalArrays | None,
    feature: int,
    column: np.record,
    cases: Array,
    start: int,
    keys: Array,
) -> int:
    """Write the keys of `cases`, a node's range from `start`, to `keys`. Return their count."""
    if optional is not None and len(optional.positions):
        cells = optional.sparse_cells[column.start : column.stop]
        return _read_sparse_keys(cells, cases, start, optional.positions, keys)
    # The rows of a small node stay in the cache for its whole subtree. A column's cells do not.
    if len(cases) <= codes.max_by_row_count:
        matrices, offset, stride = codes.by_row, feature, codes.feature_count
    else:
        matrices, offset, stride = codes.by_column, feature * codes.row_count, 1
    narrow, medium, wide = matrices
    if len(narrow):
        return _read_dense_keys(narrow, offset, stride, cases, keys)
    if len(medium):
        return _read_dense_keys(medium, offset, stride, cases, keys)
    return _read_dense_keys(wide, offset, stride, cases, keys)


@engine_inline
def _read_dense_keys(matrix: Array, offset: int, stride: int, cases: Array, keys: Array) -> int:
    count = 0
    for index in range(len(cases)):
        code = np.int64(matrix[np.uint64(offset + np.int64(cases[index].row) * stride)])
        keys[np.uint64(count)] = code << CODE_SHIFT | index
        count += code != 0
    return count


@engine_step
def _read_sparse_keys(cells: Array, cases: Array, start: int, positions: Array, keys: Array) -> int:
    count = 0
    if len(cells) <= CELLS_PER_SEARCH * len(cases):
        for cell in range(len(cells)):
            offset: Any = np.int64(positions[np.uint64(cells[cell] >> CODE_SHIFT)]) - start
            keys[np.uint64(count)] = (cells[cell] & INDEX_MASK) << CODE_SHIFT | offset
            count += (offset >= 0) & (offset < len(cases))
        return count
    for index in range(len(cases)):
        row = np.int64(cases[index].row)
        first = find_last_at_most(cells, row << CODE_SHIFT | INDEX_MASK)
        keys[np.uint64(count)] = (cells[first] & INDEX_MASK) << CODE_SHIFT | index
        count += cells[first] >> CODE_SHIFT == row
    return count


@optional_inline
def append_zero_keys(
    keys: Array,
    count: int,
    zero_code: int,
    items: Array,
    case_count: int,
    class_weights: Array,
    optional: OptionalArrays | None,
) -> int:
    """Add one key per class for the absent cells of a sparse column. Return the new key count."""
    if optional is None:
        return count
    for label in range(len(class_weights)):
        items[case_count + label].weight = class_weights[label]
    for index in range(count):
        item = items[keys[index] & INDEX_MASK]
        items[case_count + item.label].weight -= item.weight
    zero_count = case_count - count
    for label in range(len(class_weights)):
        zeros = items[case_count + label]
        if zeros.weight > 0:
            zeros.label, zeros.count, zero_count = label, zero_count, 0
            keys[count] = np.int64(zero_code) << CODE_SHIFT | case_count + label
            count += 1
    return count


@engine_inline
def merge_keys(
    keys: Array, count: int, items: Array, offset: int, code_count: int, class_count: int
) -> int:
    """Replace the keys by one per code and class, in order, and return their count.

    The merged items are a histogram, which starts at `items[offset]`.
    """
    for index in range(offset, offset + code_count * class_count):
        items[np.uint64(index)].weight, items[np.uint64(index)].count = 0.0, 0
    for index in range(count):
        item = items[keys[index] & INDEX_MASK]
        cell = items[np.uint64(offset + (keys[index] >> CODE_SHIFT) * class_count + item.label)]
        cell.weight += item.weight
        cell.count += item.count
    count = 0
    for code in range(code_count - 1, -1, -1):
        for label in range(class_count):
            index = offset + code * class_count + label
            items[np.uint64(index)].label = label
            keys[np.uint64(count)] = code << CODE_SHIFT | index
            count += items[np.uint64(index)].weight > 0
    return count


@engine_inline
def sort_keys(keys: Array, count: int, code_bits: int, buffer: Array, counters: Array) -> int:
    """Sort `keys[:count]` by descending code. Return 1 if the result is in `buffer`, else 0."""
    if count <= RANK_KEYS_PER_BYTE * ((code_bits + 7) >> 3) and code_bits <= MAX_RANK_CODE_BITS:
        # A key's rank is the number of greater keys, which needs no conditional jump.
        for index in range(count):
            counters[index] = keys[index] >> CODE_SHIFT << RANK_INDEX_BITS | index
        for index in range(0, count, RANK_LANE_COUNT):
            count_greater(counters, 0, count, index, (1 << RANK_INDEX_BITS) + index)
        for index in range(count):
            buffer[np.uint32(counters[(1 << RANK_INDEX_BITS) + index])] = keys[index]
        return 1

    # A radix sort. It uses short digits on few keys, where the counters are most of the cost.
    max_digit_bits = MAX_DIGIT_BITS if count >= 700 else 8
    pass_count = (code_bits + max_digit_bits - 1) // max_digit_bits
    digit_bits = (code_bits + pass_count - 1) // pass_count
    mask = (1 << digit_bits) - 1
    for pass_index in range(pass_count):
        shift, total = CODE_SHIFT + pass_index * digit_bits, count
        for digit in range(mask + 1):
            counters[digit] = 0
        for index in range(count):
            counters[np.uint64(keys[index] >> shift & mask)] += 1
        for digit in range(mask + 1):
            total -= counters[digit]
            counters[digit] = total
        for index in range(count):
            key = keys[index]
            target = counters[np.uint64(key >> shift & mask)]
            counters[np.uint64(key >> shift & mask)] = target + 1
            buffer[np.uint32(target)] = key
        keys, buffer = buffer, keys
    return pass_count & 1
