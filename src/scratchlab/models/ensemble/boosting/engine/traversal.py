"""The descent of rows to their leaves, and the sum of those leaves' values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchlab.models.ensemble.boosting.engine.compilation import jit_entry_point
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.jit import jit_inline

TRAVERSAL_NODE = np.dtype(
    (
        np.record,
        [
            ("threshold", "f8"),
            ("value", "f8"),
            ("left_child", "i4"),  # an index into all trees' nodes, or -1
            ("column", "i4"),  # an index into the features that any tree uses
            ("category_set", "i4"),  # a row of `left_categories`, or -1
            ("missing_goes_left", "i4"),
        ],
    )
)


@jit_inline
def is_sent_left(
    value: float,
    threshold: float,
    missing_goes_left: int,
    category_set: int,
    left_categories: NDArray[Any],
) -> int:
    """Return 1 if a split sends `value` to its left child, and otherwise 0."""
    if category_set >= 0:
        code = int(value if value > 0 else 0.0)
        return int(left_categories[category_set, np.uintp(code >> 3)]) >> (code & 7) & 1
    return int(not value > threshold) if missing_goes_left else int(value <= threshold)


@jit_entry_point
def find_leaves(
    columns: FloatArray,
    nodes: NDArray[Any],
    left_categories: NDArray[Any],
    roots: IndexArray,
    leaves: NDArray[Any],
    buffer: NDArray[Any],
) -> None:
    """Store the leaf of each row in `leaves`, which is (len(roots), rows). `columns` is X.T.

    Each node divides its rows without a branch, from one of the first two rows of the (6, rows)
    `buffer` into the other. The rest of `buffer` is a stack of the nodes that have rows to divide.
    """
    row_count = columns.shape[1]
    if row_count == 1:
        for tree in range(len(roots)):
            leaf = roots[tree]
            while nodes[np.uintp(leaf)].left_child >= 0:
                node = nodes[np.uintp(leaf)]
                split = node.threshold, node.missing_goes_left, node.category_set
                value = columns[np.uintp(node.column), 0]
                is_left = is_sent_left(value, split[0], split[1], split[2], left_categories)
                leaf = node.left_child + 1 - is_left
            leaves[tree, 0] = leaf
        return
    for tree in range(len(roots)):
        for row in range(row_count):
            buffer[0, row] = row
        index, start, stop, side, top = roots[tree], 0, row_count, 0, 0
        while True:
            node, source, target = nodes[index], buffer[side, start:stop], buffer[1 - side]
            if node.left_child < 0:
                for position in range(len(source)):
                    leaves[tree, source[position]] = index
                if not top:
                    break
                top -= 1
                index, start = buffer[2, top], buffer[3, top]
                stop, side = buffer[4, top], buffer[5, top]
                continue
            values, left, right = columns[node.column], start, stop - 1
            split = node.threshold, node.missing_goes_left, node.category_set
            for position in range(len(source)):
                row = source[position]
                is_left = is_sent_left(values[row], split[0], split[1], split[2], left_categories)
                target[np.uintp(left)], target[np.uintp(right)] = row, row
                left, right = left + is_left, right - 1 + is_left
            index, side = np.int64(node.left_child) + int(left == start), 1 - side
            if start < left < stop:
                buffer[2, top], buffer[3, top] = index + 1, left
                buffer[4, top], buffer[5, top] = stop, side
                stop, top = left, top + 1


@jit_entry_point
def add_leaf_values(
    leaves: NDArray[Any], nodes: NDArray[Any], scores: FloatArray, start: int
) -> None:
    """Add the values of `leaves` to the (outputs, rows) `scores`, for the rows from `start`."""
    for tree in range(len(leaves)):
        output_scores = scores[tree % len(scores), start:]
        for row in range(leaves.shape[1]):
            output_scores[row] += nodes[leaves[tree, row]].value
