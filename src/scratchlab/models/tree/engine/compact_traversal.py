"""The descent of rows through many binary trees, and the votes of their leaves."""

from typing import NamedTuple

import numpy as np

from scratchlab.models.tree.engine.dtypes import Array, engine_inline, engine_jit, engine_step
from scratchlab.models.tree.engine.traversal import find_last_at_most, search_sorted
from scratchlab.runtime.intrinsics import count_trailing_zeros

# This many descents are interleaved, so that the processor overlaps their memory accesses.
BATCH_SIZE = 256
MASK_BITS = 62  # the rows of a sparse matrix in one int64


class CompactTrees(NamedTuple):
    """CART trees, each in breadth-first order. The field names are keys of the saved-model format.

    A leaf has an entry (class, weight) for each class that it contains, so the size does not grow
    with the number of classes. A subset split has an entry (code, branch) for each category.
    """

    roots: Array  # (trees + 1,): each tree's range of nodes
    child_distance: Array  # (nodes,): from a node to its left child, or 0; the right one is next
    feature: Array  # (nodes,)
    threshold: Array  # (nodes,): NaN for a leaf and for a subset split
    missing_branch: Array  # (nodes,): negative if a missing value takes the heavier branch
    gain: Array  # (nodes,)
    weight: Array  # (nodes,)
    row_count: Array  # (nodes,)
    entry_offsets: Array  # (nodes + 1,): each node's range in the next two arrays
    entry_keys: Array
    entry_values: Array


@engine_jit
def find_dense_leaves(X: Array, trees: CompactTrees, scratch: Array, leaves: Array) -> None:
    """Set the flat (trees, rows) `leaves`. `scratch` has the shape (2, BATCH_SIZE)."""
    row_count, tree, row = X.shape[0], 0, 0
    for start in range(0, len(leaves), BATCH_SIZE):
        nodes = leaves[start : start + BATCH_SIZE]
        for index in range(len(nodes)):
            nodes[index], scratch[0, index] = trees.roots[tree], row
            tree, row = (tree, row + 1) if row + 1 < row_count else (tree + 1, 0)
        _descend(X, scratch[0], trees, nodes, scratch[1])


@engine_jit
def find_sparse_leaves(
    matrix: tuple[Array, Array, Array],
    trees: CompactTrees,
    masks: Array,
    stack: Array,
    leaves: Array,
) -> None:
    """Set the (trees, rows) `leaves` of a canonical CSR. `stack` has the shape (MASK_BITS, 2).

    Most rows lack the feature of a node and take the same branch, so they descend as a set of bits.
    `masks` has a zero per feature, and temporarily holds the set of rows that store the feature.
    """
    offsets, columns, _ = matrix
    for first_row in range(0, len(offsets) - 1, MASK_BITS):
        row_count = min(MASK_BITS, len(offsets) - 1 - first_row)
        for bit in range(row_count):
            for cell in range(offsets[first_row + bit], offsets[first_row + bit + 1]):
                masks[np.uint64(columns[np.uint64(cell)])] |= 1 << bit
        for tree in range(len(leaves)):
            stack[0, 0], stack[0, 1] = trees.roots[tree], (1 << row_count) - 1
            _descend_sets(matrix, first_row, masks, trees, stack, leaves[tree])
        for cell in range(offsets[first_row], offsets[first_row + row_count]):
            masks[np.uint64(columns[np.uint64(cell)])] = 0


@engine_inline
def _descend_sets(
    matrix: tuple[Array, Array, Array],
    first_row: int,
    masks: Array,
    trees: CompactTrees,
    stack: Array,
    leaves: Array,
) -> None:
    """Move the set of rows in `stack[0]` from its node to their leaves."""
    size = 1
    while size:
        node, rows = stack[size - 1, 0], stack[size - 1, 1]
        distance = trees.child_distance[np.uint64(node)]
        if not distance:
            size -= 1
            while rows:
                leaves[first_row + count_trailing_zeros(rows)] = node
                rows &= rows - 1
            continue
        right_rows = _select_right_rows(matrix, first_row, rows, masks, trees, node)
        stack[size - 1, 0] = node + distance + (right_rows == rows)
        if right_rows and right_rows != rows:
            stack[size - 1, 1] = rows ^ right_rows
            stack[size, 0], stack[size, 1] = node + distance + 1, right_rows
            size += 1


@engine_inline
def _select_right_rows(
    matrix: tuple[Array, Array, Array],
    first_row: int,
    rows: int,
    masks: Array,
    trees: CompactTrees,
    node: int,
) -> int:
    """Return the subset of `rows` that takes the right branch of `node`."""
    offsets, columns, values = matrix
    feature, threshold = trees.feature[np.uint64(node)], trees.threshold[np.uint64(node)]
    stored_rows = masks[np.uint32(feature)] & rows
    right_rows = (rows ^ stored_rows) * (threshold < 0)
    while stored_rows:
        bit = count_trailing_zeros(stored_rows)
        stored_rows &= stored_rows - 1
        start, stop = offsets[first_row + bit], offsets[first_row + bit + 1]
        value = values[start + find_last_at_most(columns[start:stop], feature)]
        branch = (
            np.int64(value > threshold) if value == value else _select_branch(trees, node, value)
        )
        right_rows |= branch << bit
    return right_rows


@engine_step
def _descend(X: Array, rows: Array, trees: CompactTrees, nodes: Array, active: Array) -> None:
    """Move each of `nodes` down to the leaf of its row, one level of all of them at a time."""
    count = 0
    for position in range(len(nodes)):
        active[np.uint64(count)] = position
        count += trees.child_distance[np.uint64(nodes[position])] != 0
    while count:
        active_count, count = count, 0
        for position in range(active_count):
            index = np.uint64(active[position])
            node = np.uint64(nodes[index])
            value = np.float64(X[np.uint64(rows[index]), np.uint32(trees.feature[node])])
            threshold, child = trees.threshold[node], nodes[index] + trees.child_distance[node]
            if value == value and threshold == threshold:
                child += value > threshold
            else:
                child += _select_branch(trees, nodes[index], value)
            nodes[index], active[np.uint64(count)] = child, index
            count += trees.child_distance[np.uint64(child)] != 0


@engine_inline
def _select_branch(trees: CompactTrees, node: int, value: float) -> np.int64:
    """Return the branch of a missing value or of a category."""
    if value != value:
        branch = np.int64(trees.missing_branch[node])
    else:
        start, stop = trees.entry_offsets[node], trees.entry_offsets[node + 1]
        entry = search_sorted(trees.entry_keys, start, stop, value)
        branch = np.int64(trees.entry_values[entry]) if entry >= 0 else np.int64(-1)
    left = node + trees.child_distance[node]
    return branch if branch >= 0 else np.int64(trees.weight[left + 1] >= trees.weight[left])


@engine_jit
def add_class_fractions(trees: CompactTrees, leaves: Array, sums: Array) -> None:
    """Add the class fractions of the (trees, rows) `leaves` to `sums`. A leaf of -1 adds none."""
    for tree in range(leaves.shape[0]):
        for row in range(leaves.shape[1]):
            leaf = leaves[tree, row]
            if leaf >= 0:
                for entry in range(trees.entry_offsets[leaf], trees.entry_offsets[leaf + 1]):
                    fraction = trees.entry_values[entry] / trees.weight[leaf]
                    sums[row, trees.entry_keys[entry]] += fraction


@engine_jit
def replace_by_majority_classes(trees: CompactTrees, leaves: Array) -> None:
    """Replace each of the flat `leaves` by the first of its classes with the most weight."""
    for index in range(len(leaves)):
        leaf, best_label, best_weight = np.uint64(leaves[index]), 0, 0.0
        for entry in range(trees.entry_offsets[leaf], trees.entry_offsets[leaves[index] + 1]):
            label, weight = trees.entry_keys[entry], trees.entry_values[entry]
            if weight > best_weight or (weight == best_weight and label < best_label):
                best_label, best_weight = label, weight
        leaves[index] = best_label


@engine_jit
def trace_paths(trees: CompactTrees, leaves: Array, paths: Array) -> int:
    """List the nodes from each tree's leaf up to its root in `paths`, as far as it has room.

    Return the total length of the paths.
    """
    length = 0
    for tree in range(len(leaves)):
        child = leaves[tree]
        for node in range(child, trees.roots[tree] - 1, -1):
            distance = trees.child_distance[node]
            if node == child or (distance and 0 <= child - node - distance <= 1):
                if length < len(paths):
                    paths[length] = node
                child, length = node, length + 1
    return length


@engine_jit
def sum_path_weights(trees: CompactTrees, paths: Array, owners: Array, weights: Array) -> None:
    """Add the class weights at each node of `paths` to `weights`, of shape (len(paths), classes).

    `owners` has a -1 per node, which becomes the index in `paths` of its nearest ancestor there.
    """
    for index in range(len(paths)):
        owners[paths[index]] = index
    for node in range(len(owners)):
        owner, distance = owners[node], trees.child_distance[node]
        if distance:
            for child in range(node + distance, node + distance + 2):
                owners[child] = owner if owners[child] < 0 else owners[child]
        else:
            for entry in range(trees.entry_offsets[node], trees.entry_offsets[node + 1]):
                weights[owner, trees.entry_keys[entry]] += trees.entry_values[entry]
    for index in range(1, len(paths)):
        if trees.child_distance[paths[index]]:  # the node before it is its child
            for label in range(weights.shape[1]):
                weights[index, label] += weights[index - 1, label]
