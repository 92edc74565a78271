"""The growth loop. It returns to Python after a bounded amount of work, so that Ctrl-C is seen."""

import numpy as np

from scratchlab.models.tree.criteria import GAIN_TOLERANCE, SplitRules
from scratchlab.models.tree.engine.depth_first.cases import partition_cases, summarize_node
from scratchlab.models.tree.engine.depth_first.feature_sampling import draw_feature, start_sample
from scratchlab.models.tree.engine.depth_first.keys import read_keys
from scratchlab.models.tree.engine.depth_first.records import (
    DenseCodes,
    GrowthLimits,
    OptionalArrays,
    SearchArrays,
    TreeArrays,
)
from scratchlab.models.tree.engine.depth_first.splitter import search_feature
from scratchlab.models.tree.engine.dtypes import Array, engine_inline, engine_jit, engine_step
from scratchlab.models.tree.engine.traversal import LEAF

MAX_CELLS_PER_CALL = 2**21


@engine_jit
def start_tree(
    labels: Array, weights: Array, cases: Array, positions: Array, nodes: Array, progress: Array
) -> None:
    """Put the rows with a positive weight into the root."""
    count = 0
    for row in range(len(labels)):
        case = cases[np.uint64(count)]
        case.row, case.label, case.weight = row, labels[row], weights[row]
        if len(positions):
            positions[row] = count if weights[row] > 0 else -1
        count += weights[row] > 0
    root, state = nodes[0], progress[0]
    root.start, root.stop, root.depth, root.first_child = 0, count, 0, 0
    state.node_count, state.stack_size, state.current_node = 1, 1, -1
    state.candidate_count = state.subset_count = 0


@engine_jit
def grow_nodes(
    features: Array,
    codes: DenseCodes,
    rules: SplitRules,
    limits: GrowthLimits,
    tree: TreeArrays,
    search: SearchArrays,
    optional: OptionalArrays | None,
) -> bool:
    """Continue to grow `tree`. Return whether it is complete."""
    progress, nodes, pending, all_cases, subsets, order, constant_ranges = tree
    summaries, local_labels, class_weights, items, key_arrays, _, _ = search
    state, summary, keys, stack, candidates = (
        progress[0],
        summaries[0],
        key_arrays[0],
        pending[0],
        pending[1],
    )
    cell_count = 0
    while cell_count < MAX_CELLS_PER_CALL:
        if state.current_node >= 0:  # search one more feature of the current node
            node = nodes[state.current_node]
            feature = draw_feature(state, order, limits.max_features, features, optional)
            cell_count += 1
            # A feature that is constant at an ancestor is constant here too.
            if node.start < constant_ranges[feature, 0] or node.stop > constant_ranges[feature, 1]:
                column, cases = features[feature], all_cases[node.start : node.stop]
                count = read_keys(codes, optional, feature, column, cases, node.start, keys)
                if count and search_feature(
                    feature, column, count, node, rules, search, subsets, optional
                ):
                    state.has_varying_feature = True
                else:
                    constant_ranges[feature, 0], constant_ranges[feature, 1] = node.start, node.stop
                cell_count += _estimate_work(column, len(cases), summary.class_count)
            if _is_search_complete(state, node, summary.impurity, limits.max_features, len(order)):
                decrease = max(node.gain, 0.0) * node.weight / nodes[0].weight
                min_decrease = limits.min_impurity_decrease * (1 - GAIN_TOLERANCE)
                if node.feature != LEAF and decrease >= min_decrease:
                    candidates[state.candidate_count] = state.current_node
                    state.candidate_count += 1
                    state.subset_count = node.subset_stop
                state.current_node = -1
        # Start the next node. Best-first growth compares all leaves, so it first empties the stack.
        elif state.stack_size and (limits.max_node_count or not state.candidate_count):
            if 2 * state.subset_count > len(subsets):  # the caller enlarges the array
                return False
            state.stack_size -= 1
            node = nodes[stack[state.stack_size]]
            cases = all_cases[node.start : node.stop]
            if node.depth != limits.max_depth and summarize_node(
                cases, rules, summary, items, class_weights[0], local_labels, keys
            ):
                node.feature, node.gain, node.weight = LEAF, -1.0, summary.weight
                node.subset_start = node.subset_stop = state.subset_count
                state.current_node = stack[state.stack_size]
                cell_count += start_sample(state, cases, limits.max_features, len(order), optional)
        elif state.candidate_count and state.node_count != limits.max_node_count:  # apply a split
            cell_count += state.candidate_count
            node = nodes[_pop_best_candidate(state, candidates, nodes)]
            feature, cases = np.int64(node.feature), all_cases[node.start : node.stop]
            count = read_keys(codes, optional, feature, features[feature], cases, node.start, keys)
            left_count = partition_cases(
                node, features[feature], keys[:count], cases, items, subsets, optional
            )
            _push_children(state, node, node.start + left_count, nodes, stack)
        else:
            return True
    return False


@engine_step
def _estimate_work(column: np.record, case_count: int, class_count: int) -> int | np.int64:
    """Return the cost of searching one feature, in cells."""
    if column.is_categorical:  # the subset search is the larger part
        return case_count + 512 * np.int64(class_count)
    return 8 + min(case_count, column.stop - column.start)


@engine_step
def _is_search_complete(
    state: np.record, node: np.record, impurity: float, max_features: int, feature_count: int
) -> bool:
    """Constant features count towards `max_features`, but one feature must vary."""
    has_pure_children = node.gain >= impurity - GAIN_TOLERANCE
    is_sample_complete = (state.drawn_count >= max_features) & state.has_varying_feature
    return has_pure_children | is_sample_complete | (state.drawn_count == feature_count)


@engine_inline
def _pop_best_candidate(state: np.record, candidates: Array, nodes: Array) -> int:
    """Remove and return the node whose split has the highest impurity decrease."""
    best_index, best_decrease = 0, -1.0
    for index in range(state.candidate_count):
        node = nodes[candidates[index]]
        decrease = node.gain * node.weight / nodes[0].weight
        if decrease > best_decrease + GAIN_TOLERANCE:
            best_index, best_decrease = index, decrease
    state.candidate_count -= 1
    best_node, candidates[best_index] = candidates[best_index], candidates[state.candidate_count]
    return best_node


@engine_inline
def _push_children(
    state: np.record, node: np.record, middle: int, nodes: Array, stack: Array
) -> None:
    node.first_child = first_child = state.node_count
    left, right = nodes[first_child], nodes[first_child + 1]
    left.start, left.stop, right.start, right.stop = node.start, middle, middle, node.stop
    left.depth = right.depth = node.depth + 1
    left.first_child = right.first_child = 0
    stack[state.stack_size], stack[state.stack_size + 1] = first_child, first_child + 1
    state.node_count += 2
    state.stack_size += 2
