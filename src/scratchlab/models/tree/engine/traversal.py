"""The descent of rows through a fitted tree."""

import numpy as np

from scratchlab.models.tree import criteria
from scratchlab.models.tree.criteria import ALL_BRANCHES, HEAVIER_BRANCH, NO_BRANCH
from scratchlab.models.tree.engine.dtypes import Array, engine_inline, engine_jit

LEAF = -2  # the `feature` of a leaf, as in scikit-learn


@engine_jit
def traverse_rows(
    matrix: tuple[Array, Array, Array, int, int],
    tree: tuple[Array, Array, Array, Array],
    branch_tables: tuple[Array, Array, Array, Array],
    policy: int,
    row: int,
    output: tuple[Array, Array, Array, int],
) -> tuple[int, int]:
    """Process rows from `row` until `output` is full. Return the next row and the output's length.

    `matrix` is a CSR, or a flat dense array with empty indices. `output` also serves as the queue.
    """
    cells, columns, row_offsets, row_count, feature_count = matrix
    child_offsets, feature, threshold, weights = tree
    missing_branch, value_offsets, values, value_branch = branch_tables
    rows, nodes, fractions, capacity = output
    head = 0
    while row < row_count and head < capacity:
        nodes[head], fractions[head], tail = 0, 1.0, head + 1
        while head < tail:
            node = nodes[head]
            while feature[node] != LEAF:
                if len(row_offsets):
                    index = search_sorted(
                        columns, row_offsets[row], row_offsets[row + 1], feature[node]
                    )
                    value = np.float64(cells[index]) if index >= 0 else 0.0
                else:
                    value = np.float64(cells[row * feature_count + feature[node]])
                if value != value:
                    branch = missing_branch[node] if missing_branch[node] >= 0 else policy
                elif threshold[node] == threshold[node]:
                    branch = np.int64(value > threshold[node])
                else:
                    index = search_sorted(
                        values, value_offsets[node], value_offsets[node + 1], value
                    )
                    unknown_branch = HEAVIER_BRANCH if policy == HEAVIER_BRANCH else NO_BRANCH
                    branch = value_branch[index] if index >= 0 else unknown_branch

                first, stop = child_offsets[node], child_offsets[node + 1]
                is_divisible = stop - first <= criteria.MAX_FRACTIONAL_BRANCH_COUNT
                if branch == HEAVIER_BRANCH:
                    branch = np.int64(weights[first + 1] >= weights[first])
                elif branch == ALL_BRANCHES and is_divisible:
                    total = 0.0
                    for child in range(first, stop):
                        total += weights[child]
                    for child in range(first + 1, stop):
                        fractions[tail] = fractions[head] * weights[child] / total
                        nodes[tail], tail = child, tail + 1
                    fractions[head] *= weights[first] / total
                    branch = 0
                elif branch < 0:
                    break
                node = first + branch
            rows[head], nodes[head] = row, node
            head += 1
        row += 1
    return row, head


@engine_inline
def search_sorted(items: Array, start: int, stop: int, item: float) -> int:
    """Return the index of `item` in the sorted `items[start:stop]`, or -1."""
    while start < stop:
        middle = (start + stop) >> 1
        if items[middle] == item:
            return middle
        if items[middle] < item:
            start = middle + 1
        else:
            stop = middle
    return -1


@engine_inline
def find_last_at_most(items: Array, bound: int) -> int:
    """Return the last index in the sorted `items` whose item is at most `bound`, or else 0.

    It has no conditional jump to mispredict.
    """
    first, size = 0, len(items)
    while size > 1:
        first += (size >> 1) * (items[np.uint64(first + (size >> 1))] <= bound)
        size -= size >> 1
    return first
