"""The features of a node, drawn without replacement by a partial Fisher-Yates shuffle.

In a small node of a sparse matrix, nearly every feature is zero. Such a node first marks the
features that its rows store, and then passes over the others without reading their columns.
"""

import numpy as np

from scratchlab.models.tree.engine.depth_first.records import (
    INDEX_MASK,
    OptionalArrays,
    optional_inline,
)
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.runtime.intrinsics import prefetch

# For Marsaglia's multiply-with-carry generator, whose state fits an int64.
RANDOM_MULTIPLIER = 2083801278
SHUFFLE_BATCH_SIZE = 64
# Reading a sparse column costs about as much as marking this many cells.
CELLS_PER_COLUMN = 48


@optional_inline
def start_sample(
    state: np.record,
    cases: Array,
    max_features: int,
    feature_count: int,
    optional: OptionalArrays | None,
) -> int:
    """Prepare to draw the features of the node that has `cases`. Return an estimate of the work."""
    state.drawn_count, state.has_varying_feature, state.has_marks = 0, False, False
    state.shuffled_count = 0 if max_features < feature_count else feature_count
    if optional is None:
        return len(cases)
    marks, offsets, features = optional.feature_marks, optional.row_offsets, optional.row_features
    cell_count = len(cases) * len(features) // max(len(optional.positions), 1)
    if not 0 < cell_count <= CELLS_PER_COLUMN * max_features:
        return len(cases)
    state.has_marks = True
    for index in range(len(marks)):
        marks[index] = 0
    for index in range(len(cases)):
        for cell in range(offsets[cases[index].row], offsets[cases[index].row + 1]):
            feature = np.int64(np.uint32(features[np.uint64(cell)]))
            marks[feature >> 5] |= 1 << (feature & 31)
    return len(cases) + cell_count


@optional_inline
def draw_feature(
    state: np.record,
    order: Array,
    max_features: int,
    features: Array,
    optional: OptionalArrays | None,
) -> int | np.int64:
    """Return the next feature. Draws of unmarked features are counted, and mostly not returned."""
    position, stop = state.drawn_count, state.shuffled_count
    if position == stop:  # the shuffle continues in batches, in which the cache misses overlap
        random, stop = (
            state.random_state,
            min(stop + min(max_features, SHUFFLE_BATCH_SIZE), len(order)),
        )
        for index in range(position, stop):
            random = RANDOM_MULTIPLIER * (random & INDEX_MASK) + (random >> 32)
            other = np.uint64(index + ((random & INDEX_MASK) * (len(order) - index) >> 32))
            order[other], order[np.uint64(index)] = order[np.uint64(index)], order[other]
        state.shuffled_count, state.random_state = stop, random
        if optional is not None and not state.has_marks:
            for index in range(position, stop):
                prefetch(optional.sparse_cells, features[order[index]].start)
    if optional is not None and state.has_marks:
        marks, last = (
            optional.feature_marks,
            (min(stop, max_features) if state.has_varying_feature else stop) - 1,
        )
        while position < last:
            feature = np.int64(np.uint32(order[np.uint64(position)]))
            if np.int64(marks[feature >> 5]) >> (feature & 31) & 1:
                break
            position += 1
    state.drawn_count = position + 1
    return np.int64(order[position])
