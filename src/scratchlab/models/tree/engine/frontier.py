"""The deepest level of a growing tree: its nodes, their cases, and the step to the next level."""

from typing import NamedTuple

import numpy as np

from scratchlab.models.tree import criteria
from scratchlab.models.tree.criteria import ALL_BRANCHES, SplitRules
from scratchlab.models.tree.engine import dtypes
from scratchlab.models.tree.engine.dtypes import (
    FIRST,
    FLAG_BITS,
    NEGATIVE,
    RIGHT,
    Array,
    engine_jit,
)
from scratchlab.models.tree.engine.scoring import compute_impurity


class Partition(NamedTuple):
    """The mapping from the cases of one level to those of the next."""

    child_offsets: Array  # (nodes + 1,)
    children: Array  # the nodes of the next level
    branches: Array  # (cases,)
    new_indices: Array  # (cases,): for a fractional case, relative to the start of each child
    max_branch_count: int


class Frontier:
    """The nodes of one level. The first level is the root, with one case per row."""

    def __init__(self, labels: Array, weights: Array, class_count: int, rules: SplitRules) -> None:
        self.labels, self.class_count, self.rules = labels, class_count, rules
        cases, root = _allocate_cases(len(labels)), np.zeros(1, dtypes.NODE)
        cases["row"], cases["weight"], root["stop"] = np.arange(len(labels)), weights, len(labels)
        self._set_level(root, cases)

    def select_splits(self, candidates: Array, scores: Array) -> Array:
        """Return one SPLIT per node, which has no branches if no score is at least 0."""
        splits = np.zeros(len(self.nodes), dtypes.SPLIT)
        _select_splits(candidates, scores, np.zeros(len(splits)), splits)
        return splits

    def advance(self, splits: Array, entries: Array) -> tuple[Partition, Array]:
        """Move to the next level. Return the partition, and the splits' VALUE_REFERENCE records."""
        nodes, cases, offsets = self.nodes, self.cases, np.empty(len(splits) + 1, np.int64)
        child_count, value_count, max_branch_count = _compute_child_offsets(splits, offsets)
        children = np.zeros(child_count, dtypes.NODE)
        references = np.empty(value_count, dtypes.VALUE_REFERENCE)
        branches, new_indices = np.empty(len(cases), np.int32), np.empty(len(cases), np.uint32)
        _assign_branches(splits, entries, nodes, cases, branches, references)
        new_cases = _allocate_cases(_size_children(nodes, cases, branches, offsets, children))
        _move_cases(nodes, cases, branches, offsets, children, new_indices, new_cases)
        self._set_level(children, new_cases)
        return Partition(offsets, children, branches, new_indices, max_branch_count), references

    def _set_level(self, nodes: Array, cases: Array) -> None:
        self.nodes, self.cases = nodes, cases
        self.class_weights = np.zeros((len(nodes), self.class_count))
        self.local_weights = np.empty_like(self.class_weights)  # without the absent classes
        outputs = self.class_weights, self.local_weights, np.empty(self.class_count, np.int32)
        self.has_splittable_node = _summarize_nodes(nodes, cases, self.labels, self.rules, *outputs)


def _allocate_cases(case_count: int) -> Array:
    dtypes.check_case_count(case_count)
    return np.empty(case_count, dtypes.CASE)


@engine_jit
def _summarize_nodes(
    nodes: Array,
    cases: Array,
    labels: Array,
    rules: SplitRules,
    class_weights: Array,
    local_weights: Array,
    local_labels: Array,
) -> bool:
    """Sum each node's class weights and relabel its cases. Return whether any is splittable."""
    has_splittable_node = False
    for index in range(len(nodes)):
        node = nodes[index]
        min_weight, max_weight = np.inf, 0.0
        for position in range(node.start, node.stop):
            case = cases[position]
            case.label = labels[case.row]
            class_weights[index, case.label] += case.weight
            min_weight = case.weight if case.weight < min_weight else min_weight
            max_weight = case.weight if case.weight > max_weight else max_weight
        node.min_case_weight, node.max_case_weight = min_weight, max_weight
        for label in range(len(local_labels)):
            local_labels[label] = 0
            if class_weights[index, label] > 0:
                local_labels[label] = node.class_count
                local_weights[index, node.class_count] = class_weights[index, label]
                node.weight += class_weights[index, label]
                node.class_count += 1
        for position in range(node.start, node.stop):
            cases[position].label = local_labels[cases[position].label]
        weights, count = local_weights[index, : node.class_count], node.stop - node.start
        node.impurity = compute_impurity(weights, node.weight, rules.use_entropy)
        is_large = count >= rules.min_split_count and node.weight >= rules.min_split_weight
        node.is_splittable = node.class_count > 1 and is_large
        has_splittable_node |= node.is_splittable
    return has_splittable_node


@engine_jit
def _select_splits(candidates: Array, scores: Array, max_scores: Array, splits: Array) -> None:
    for index in range(len(candidates)):
        if scores[index] > max_scores[candidates[index].node]:
            max_scores[candidates[index].node] = scores[index]
    for index in range(len(candidates)):
        candidate = candidates[index]
        selected = splits[candidate.node]
        is_earlier = not selected.branch_count or candidate.feature < selected.feature
        if is_earlier and scores[index] >= max_scores[candidate.node] - criteria.GAIN_TOLERANCE:
            splits[candidate.node] = candidate


@engine_jit
def _compute_child_offsets(splits: Array, offsets: Array) -> tuple[int, int, int]:
    offsets[0] = value_count = max_branch_count = 0
    for index in range(len(splits)):
        branch_count = splits[index].branch_count
        offsets[index + 1] = offsets[index] + branch_count
        value_count += splits[index].value_count
        max_branch_count = branch_count if branch_count > max_branch_count else max_branch_count
    return offsets[len(splits)], value_count, max_branch_count


@engine_jit
def _assign_branches(
    splits: Array, entries: Array, nodes: Array, cases: Array, branches: Array, references: Array
) -> None:
    """Set each case's branch and each split's value references, from the split's segment."""
    offset = 0
    for index in range(len(splits)):
        split, node = splits[index], nodes[index]
        if not split.branch_count:
            continue
        has_zeros = split.stop - split.start < node.stop - node.start
        zero_branch = int(split.zeros_go_right)
        if split.kind == criteria.MULTIWAY:
            zero_branch = 0
            for position in range(split.start, split.stop):
                zero_branch += entries[position] & (FIRST | NEGATIVE) == FIRST | NEGATIVE
        for position in range(node.start, node.stop):
            branches[position] = zero_branch

        values = references[offset : offset + split.value_count]
        offset += split.value_count
        for value in range(split.value_count):  # a value for which no entry is found is 0
            values[value].row, values[value].branch = dtypes.ZERO_ROW, value
        value, branch = -1, 0
        for position in range(split.start, split.stop):
            entry = entries[position]
            case = entry >> FLAG_BITS
            if split.kind == criteria.THRESHOLD:
                branch = int(position >= split.boundary)
                is_zero_nearer = (branch == zero_branch) & (branch == (entry & NEGATIVE == 0))
                if position == split.boundary - 1 + branch and not (has_zeros and is_zero_nearer):
                    values[branch].row = cases[case].row
            elif entry & FIRST:
                value += 1 + (has_zeros and value + 1 == zero_branch)
                branch = value if split.kind == criteria.MULTIWAY else int(entry & RIGHT != 0)
                if value < split.value_count:
                    values[value].row, values[value].branch = cases[case].row, branch
            branches[case] = split.missing_branch if entry & dtypes.MISSING else branch


@engine_jit
def _size_children(
    nodes: Array, cases: Array, branches: Array, offsets: Array, children: Array
) -> int:
    """Set each child's `start`, with `stop` after its fractional cases. Return the case count."""
    case_count = 0
    for index in range(len(nodes)):
        siblings = children[offsets[index] : offsets[index + 1]]
        if not len(siblings):
            continue
        missing_count, known_weight = 0, 0.0
        for position in range(nodes[index].start, nodes[index].stop):
            if branches[position] == ALL_BRANCHES:
                missing_count += 1
            else:
                siblings[branches[position]].stop += 1
                siblings[branches[position]].fraction += cases[position].weight
                known_weight += cases[position].weight
        copy_count = missing_count if len(siblings) <= criteria.MAX_FRACTIONAL_BRANCH_COUNT else 0
        for branch in range(len(siblings)):
            child = siblings[branch]
            known_count, child.has_fractional_cases = child.stop, copy_count > 0
            child.fraction = criteria.compute_branch_fraction(child.fraction, known_weight)
            child.start, child.stop = case_count, case_count + copy_count
            case_count = child.stop + known_count
    return case_count


@engine_jit
def _move_cases(
    nodes: Array,
    cases: Array,
    branches: Array,
    offsets: Array,
    children: Array,
    new_indices: Array,
    new_cases: Array,
) -> None:
    """Copy each case to its child, or a fraction of it to each child if its value is missing."""
    for index in range(len(nodes)):
        siblings = children[offsets[index] : offsets[index + 1]]
        if not len(siblings):
            continue
        missing_count = 0
        for position in range(nodes[index].start, nodes[index].stop):
            case = cases[position]
            if branches[position] != ALL_BRANCHES:
                child = siblings[branches[position]]
                new_indices[position], new_cases[child.stop] = child.stop, case
                child.stop += 1
                continue
            for branch in range(len(siblings) * siblings[0].has_fractional_cases):
                copy = new_cases[siblings[branch].start + missing_count]
                copy.row, copy.weight = case.row, case.weight * siblings[branch].fraction
            new_indices[position] = missing_count
            missing_count += 1
