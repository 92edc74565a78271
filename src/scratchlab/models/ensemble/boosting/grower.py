"""The best-first growth of one regression tree on the derivatives of the loss.

    compute each row's gradient and hessian                   DERIVATIVES
    find the root's best split                                SEARCH
    while a leaf has a split, and there are too few leaves:
        split the leaf with the highest gain                  PARTITION
        find the best split of each child                     SEARCH
    add each leaf's value to the scores of its rows           UPDATE

Each phase consists of tasks that any thread can run. The thread that finishes the last of them
calls `plan_next_phase`, which holds this loop.
"""

import numpy as np

from scratchlab.models.ensemble.boosting.constraints import select_allowed_columns
from scratchlab.models.ensemble.boosting.engine import leaves, row_passes, task_queue
from scratchlab.models.ensemble.boosting.engine.compilation import (
    jit_entry_point,
    jit_expanded,
)
from scratchlab.models.ensemble.boosting.engine.fixed_point import Scale
from scratchlab.models.ensemble.boosting.engine.histograms import build_histogram
from scratchlab.models.ensemble.boosting.engine.panels import Panels
from scratchlab.models.ensemble.boosting.engine.split_search import find_best_split
from scratchlab.models.ensemble.boosting.engine.task_queue import IDLE, NO_TASK, PHASE, UNFINISHED
from scratchlab.models.ensemble.boosting.engine.workspace import (
    NONE,
    ColumnRules,
    Rows,
    Rules,
    Scratch,
    Workspace,
)
from scratchlab.runtime.intrinsics import add_atomically, load_atomically

DERIVATIVES, SEARCH, PARTITION, UPDATE = range(IDLE + 1, IDLE + 5)
MAX_WAIT_COUNT = 1000


@jit_entry_point
def grow_tree(
    tree: Workspace,
    scratch: Scratch,
    panels: Panels,
    rows: Rows,
    rules: Rules,
    scale: Scale,
    column_rules: ColumnRules | None,
    max_task_count: int,
) -> bool:
    """Run up to `max_task_count` tasks of `tree`, and return whether it is complete."""
    task_count, wait_count = 0, 0
    while task_count < max_task_count and wait_count < MAX_WAIT_COUNT:
        task = task_queue.claim_task(tree.queue)
        phase = load_atomically(tree.queue, PHASE)
        if task == NO_TASK:
            if phase == IDLE:
                return True
            wait_count += 1
            continue
        if phase == DERIVATIVES:
            row_passes.compute_pairs(tree, rows, scale, task)
        elif phase == SEARCH:
            search_panel(tree, scratch, panels, rules, scale, task)
        elif phase == PARTITION:
            row_passes.partition_rows(tree, panels, task)
        else:
            row_passes.add_leaf_values(tree, rows, rules.learning_rate, task)
        task_count += 1
        if add_atomically(tree.queue, UNFINISHED, -1) == 1:
            next_phase, next_task_count = plan_next_phase(tree, panels, rows, rules, scale, phase)
            if column_rules is not None and next_phase == SEARCH:  # None omits it from compilation
                select_allowed_columns(tree, panels.features, column_rules)
            task_queue.publish_tasks(tree.queue, next_phase, next_task_count)
    return False


@jit_expanded
def plan_next_phase(
    tree: Workspace, panels: Panels, rows: Rows, rules: Rules, scale: Scale, finished_phase: int
) -> tuple[int, int]:
    """Return the next phase, and its number of tasks."""
    state = tree.state[0]
    if finished_phase == UPDATE:
        return IDLE, 0
    if finished_phase == DERIVATIVES:
        leaves.create_root(tree, rows.training_count)
    if finished_phase == SEARCH:
        leaves.store_best_splits(tree)
    elif leaves.prepare_search(tree, rules, scale):
        return SEARCH, len(panels.column_offsets) - 1
    if state.open_count and state.node_count < 2 * rules.max_leaf_count - 1:
        state.parent = pop_best_leaf(tree, rules.is_best_first)
        left_count = row_passes.prepare_partition(tree, panels, scale.count_bits)
        leaves.create_children(tree, rules, scale, left_count)
        return PARTITION, row_passes.count_partition_tasks(tree.nodes[state.parent])
    return UPDATE, row_passes.count_row_tasks(len(rows.weights))


@jit_expanded
def pop_best_leaf(tree: Workspace, is_best_first: bool) -> int:
    """Remove and return the open leaf with the highest gain, or any if the order is irrelevant."""
    state, open_leaves = tree.state[0], tree.open_leaves
    best = state.open_count = state.open_count - 1
    for index in range(state.open_count if is_best_first else 0):
        if tree.splits[open_leaves[index]].gain > tree.splits[open_leaves[best]].gain:
            best = index
    leaf, open_leaves[best] = open_leaves[best], open_leaves[state.open_count]
    return leaf


@jit_expanded
def search_panel(
    tree: Workspace, scratch: Scratch, panels: Panels, rules: Rules, scale: Scale, panel: int
) -> None:
    """Find the best split of each new leaf among the columns of `panel`.

    Only the smaller leaf's rows are read if the parent's histogram was stored: the larger leaf's
    histogram is then the difference of the two.
    """
    start = 2 * panels.cell_offsets[panels.column_offsets[panel]]
    stop = 2 * panels.cell_offsets[panels.column_offsets[panel + 1]]
    subtracts, histogram = tree.state[0].subtracts, scratch.histogram
    for side in range(2):
        tree.candidates[side, panel].score = -np.inf
        if not (tree.is_searched[side] or subtracts):
            continue
        node, sibling_histogram = tree.nodes[tree.children[side]], histogram
        histogram = scratch.histogram if node.slot == NONE else tree.histograms[node.slot, start:]
        if side == 1 and subtracts:
            for index in range(stop - start):
                histogram[index] -= sibling_histogram[index]
        else:
            node_rows = tree.rows[node.depth % 2, node.start : node.start + node.row_count]
            build_histogram(panels, panel, node, node_rows, tree.pairs, scratch, histogram)
        if tree.is_searched[side]:
            split, categories = tree.candidates[side, panel], tree.candidate_categories[side, panel]
            is_allowed = tree.is_allowed[side]
            find_best_split(
                panels, panel, histogram, node, is_allowed, rules, scale, scratch, split, categories
            )
