"""The creation of leaves, and the assignment of the stored histograms to them."""

import numpy as np

from scratchlab.models.ensemble.boosting import splits
from scratchlab.models.ensemble.boosting.constraints import bound_children
from scratchlab.models.ensemble.boosting.engine.compilation import (
    jit_expanded,
    jit_internal,
)
from scratchlab.models.ensemble.boosting.engine.fixed_point import Scale, decode_pair
from scratchlab.models.ensemble.boosting.engine.workspace import NONE, Rules, Workspace


@jit_internal
def create_root(tree: Workspace, training_count: int) -> None:
    """Start a tree. The root's value is 0, so a tree without a split changes no score."""
    state, root = tree.state[0], tree.nodes[0]
    state.node_count, state.open_count, state.parent = 1, 0, NONE
    root.gradient, root.hessian, root.row_count = tree.totals[0], tree.totals[1], training_count
    root.value, root.lower_bound, root.upper_bound = 0.0, -np.inf, np.inf
    root.start, root.stop, root.depth = 0, tree.rows.shape[1], 0
    root.parent, root.left_child, root.slot = NONE, NONE, NONE
    tree.totals[0], tree.totals[1], tree.children[0], tree.children[1] = 0, 0, 0, NONE
    for slot in range(len(tree.slot_owners)):
        tree.slot_owners[slot] = NONE


@jit_internal
def create_children(tree: Workspace, rules: Rules, scale: Scale, left_count: int) -> None:
    """Apply the split of `state.parent`. `left_count` includes the validation rows."""
    state = tree.state[0]
    parent, split, first = tree.nodes[state.parent], tree.splits[state.parent], state.node_count
    for index in range(first, first + 2):
        tree.nodes[index] = parent
        child = tree.nodes[index]
        if index == first:
            child.gradient, child.hessian = split.gradient, split.hessian
            child.stop = parent.start + left_count
        else:
            child.gradient -= split.gradient
            child.hessian -= split.hessian
            child.start += left_count
        child.row_count = child.hessian & ((1 << scale.count_bits) - 1)
        child.parent, child.depth, child.slot = state.parent, parent.depth + 1, NONE
        gradient, hessian = decode_pair(child.gradient, child.hessian, scale)
        child.value = splits.compute_leaf_value(
            gradient, hessian, rules.l2_regularization, parent.lower_bound, parent.upper_bound
        )
    left, right = tree.nodes[first], tree.nodes[first + 1]
    bound_children(left, right, rules.monotonic_signs[split.column])
    parent.left_child, state.node_count = first, first + 2
    is_left_larger = int(left.row_count > right.row_count)
    tree.children[0], tree.children[1] = first + is_left_larger, first + 1 - is_left_larger


@jit_internal
def prepare_search(tree: Workspace, rules: Rules, scale: Scale) -> bool:
    """Decide which new leaves to search, give them slots, and return whether there are any."""
    state = tree.state[0]
    parent_slot = NONE if state.parent == NONE else tree.nodes[state.parent].slot
    if parent_slot != NONE:
        tree.slot_owners[parent_slot] = NONE
    state.subtracts = False
    for side in range(1, -1, -1):
        index = tree.children[side]
        node = tree.nodes[max(index, 0)]
        tree.is_searched[side] = (
            index != NONE
            and state.node_count < 2 * rules.max_leaf_count - 1
            and node.depth < rules.max_depth
            and node.row_count >= 2 * rules.min_samples_leaf
            and decode_pair(0, node.hessian, scale)[1] >= 2 * splits.MIN_LEAF_HESSIAN
        )
        if not tree.is_searched[side]:
            continue
        if side == 1 and parent_slot != NONE:
            state.subtracts, node.slot, tree.slot_owners[parent_slot] = True, parent_slot, index
        elif node.row_count >= rules.min_stored_row_count:
            _acquire_slot(tree, index)
    return tree.is_searched[0] or tree.is_searched[1]


@jit_expanded
def _acquire_slot(tree: Workspace, index: int) -> None:
    """Take the first free slot, or else that of the smallest leaf if it is smaller than this."""
    best_slot, min_row_count = NONE, tree.nodes[index].row_count
    for slot in range(len(tree.slot_owners)):
        owner = tree.slot_owners[slot]
        row_count = 0 if owner == NONE else tree.nodes[owner].row_count
        if row_count < min_row_count:
            best_slot, min_row_count = slot, row_count
    if best_slot != NONE:
        if min_row_count:
            tree.nodes[tree.slot_owners[best_slot]].slot = NONE
        tree.nodes[index].slot, tree.slot_owners[best_slot] = best_slot, index


@jit_internal
def store_best_splits(tree: Workspace) -> None:
    """Give each searched leaf the best split of any panel, and open it if there is one."""
    state = tree.state[0]
    for side in range(2):
        index, candidates, best = tree.children[side], tree.candidates[side], 0
        for panel in range(len(candidates)):
            if candidates[panel].score > candidates[best].score:
                best = panel
        if candidates[best].score > -np.inf:
            tree.splits[index] = candidates[best]
            for byte in range(tree.left_categories.shape[1]):
                tree.left_categories[index, byte] = tree.candidate_categories[side, best, byte]
            tree.open_leaves[state.open_count] = index
            state.open_count += 1
        elif index != NONE and tree.nodes[index].slot != NONE:
            tree.slot_owners[tree.nodes[index].slot] = NONE
            tree.nodes[index].slot = NONE
