"""The passes over rows: derivatives before a tree, a partition per split, and the score update."""

import numpy as np

from scratchlab.models.ensemble.boosting import losses
from scratchlab.models.ensemble.boosting.binning import MISSING_BIN
from scratchlab.models.ensemble.boosting.engine.compilation import (
    jit_expanded,
    jit_internal,
)
from scratchlab.models.ensemble.boosting.engine.fixed_point import Scale, encode_pair
from scratchlab.models.ensemble.boosting.engine.panels import Panels
from scratchlab.models.ensemble.boosting.engine.workspace import NONE, Record, Rows, Workspace
from scratchlab.runtime.intrinsics import add_atomically, select_without_branch
from scratchlab.runtime.jit import jit_inline

ROWS_PER_TASK = 1 << 13
MIN_SHARED_PARTITION_SIZE = 2048


@jit_inline
def count_row_tasks(row_count: int) -> int:
    return (row_count + ROWS_PER_TASK - 1) // ROWS_PER_TASK


@jit_expanded
def count_partition_tasks(node: Record) -> int:
    return 2 if node.stop - node.start >= MIN_SHARED_PARTITION_SIZE else 1


@jit_internal
def compute_pairs(tree: Workspace, rows: Rows, scale: Scale, task: int) -> None:
    """Put one block of rows in the root, and encode their gradients and hessians."""
    output, start = tree.state[0].output, task * ROWS_PER_TASK
    row_indices = tree.rows[0, start : start + ROWS_PER_TASK]
    for index in range(len(row_indices)):
        row_indices[index] = start + index
    scores, log_normalizers = rows.scores[output, start:], rows.log_normalizers[start:]
    outputs, weights, pairs = rows.outputs[start:], rows.weights[start:], tree.pairs[2 * start :]
    gradient_sum, hessian_sum = 0, 0
    for index in range(min(ROWS_PER_TASK, rows.training_count - start)):
        probability = losses.compute_probability(scores[index], log_normalizers[index])
        is_class = outputs[index] == output
        gradient, hessian = losses.compute_derivatives(probability, is_class, weights[index])
        encoded_gradient, encoded_hessian = encode_pair(gradient, hessian, scale)
        pairs[np.uintp(2 * index)] = encoded_gradient
        pairs[np.uintp(2 * index + 1)] = encoded_hessian
        gradient_sum += encoded_gradient
        hessian_sum += encoded_hessian
    add_atomically(tree.totals, 0, gradient_sum)
    add_atomically(tree.totals, 1, hessian_sum)


@jit_internal
def prepare_partition(tree: Workspace, panels: Panels, count_bits: int) -> int:
    """Set `tree.goes_left` for the split of `state.parent`. Return how many rows go left."""
    parent = tree.state[0].parent
    node, split, goes_left = tree.nodes[parent], tree.splits[parent], tree.goes_left
    column, left_count = split.column, split.hessian & ((1 << count_bits) - 1)
    if not panels.has_missing[column]:
        split.missing_goes_left = 2 * left_count > node.row_count
    bin_count = panels.cell_offsets[column + 1] - panels.cell_offsets[column]
    if panels.is_categorical[column]:
        tree.left_categories[parent, 0] |= int(split.missing_goes_left)
        for index in range(bin_count):
            goes_left[index] = tree.left_categories[parent, index >> 3] >> (index & 7) & 1
    else:
        last_left_bin = split.last_left_bin
        for index in range(bin_count):
            goes_left[index] = index <= last_left_bin
    goes_left[MISSING_BIN] = split.missing_goes_left

    sparse_column = column - len(panels.dense_bins)
    bins = panels.dense_bins[column] if sparse_column < 0 else tree.sparse_bins
    if sparse_column >= 0:
        default_bin, offsets = panels.default_bins[column], panels.entry_offsets
        for row in range(len(bins)):
            bins[row] = default_bin
        for entry in range(offsets[sparse_column], offsets[sparse_column + 1]):
            bins[panels.entry_rows[entry]] = panels.entry_bins[entry]
    validation_rows = tree.rows[node.depth % 2, node.start + node.row_count : node.stop]
    for index in range(len(validation_rows)):
        left_count += np.int64(goes_left[bins[validation_rows[index]]])
    return left_count


@jit_internal
def partition_rows(tree: Workspace, panels: Panels, task: int) -> None:
    """Copy the rows of `state.parent` to its children, in their order.

    Of two tasks, one works forwards from the first row and the other backwards from the last.
    """
    parent = tree.state[0].parent
    node, goes_left = tree.nodes[parent], tree.goes_left
    column = tree.splits[parent].column
    bins = panels.dense_bins[column] if column < len(panels.dense_bins) else tree.sparse_bins
    source, target = tree.rows[node.depth % 2], tree.rows[1 - node.depth % 2]
    boundary, size = tree.nodes[node.left_child].stop, node.stop - node.start
    if task == 0:
        left, right = node.start, boundary
        for index in range(node.start, node.start + size // count_partition_tasks(node)):
            row = source[np.uintp(index)]
            is_left = np.int64(goes_left[bins[row]])
            target[np.uintp(select_without_branch(is_left == 0, right, left))] = row
            left, right = left + is_left, right + 1 - is_left
    else:
        left, right = boundary - 1, node.stop - 1
        for index in range(node.stop - 1, node.start + size // 2 - 1, -1):
            row = source[np.uintp(index)]
            is_left = np.int64(goes_left[bins[row]])
            target[np.uintp(select_without_branch(is_left == 0, right, left))] = row
            left, right = left - is_left, right - 1 + is_left


@jit_internal
def add_leaf_values(tree: Workspace, rows: Rows, learning_rate: float, task: int) -> None:
    """Add `learning_rate` times its leaf's value to the score of each row of one block."""
    state, first_row = tree.state[0], task * ROWS_PER_TASK
    scores = rows.scores[state.output]
    for node_index in range(state.node_count):
        node = tree.nodes[node_index]
        if node.left_child != NONE:
            continue
        leaf_rows = tree.rows[node.depth % 2, node.start : node.stop]
        index, size = 0, len(leaf_rows) if task else 0
        while size:  # a binary search for `first_row`
            is_before = leaf_rows[index + (size >> 1)] < first_row
            index = select_without_branch(is_before, index + size - (size >> 1), index)
            size >>= 1
        value = learning_rate * node.value
        while index < len(leaf_rows) and leaf_rows[np.uintp(index)] < first_row + ROWS_PER_TASK:
            scores[leaf_rows[np.uintp(index)]] += value
            index += 1
