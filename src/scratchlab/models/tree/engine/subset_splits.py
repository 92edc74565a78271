"""The search for the best division of each segment's categories into two subsets.

With two classes, the best subset is a prefix of the categories sorted by their fraction of one
class (Breiman et al., 1984). With more, the search tries every subset, or, if there are too many,
the prefixes for each class. "Missing" is one more category. Codes start at 1, so X has no zeros.
"""

import numpy as np

from scratchlab.models.tree import criteria
from scratchlab.models.tree.criteria import GAIN_TOLERANCE, NO_BRANCH, SplitRules
from scratchlab.models.tree.engine import dtypes, scoring
from scratchlab.models.tree.engine.dtypes import MISSING, RIGHT, Array, Level

MAX_EXHAUSTIVE_CATEGORY_COUNT = 12


@dtypes.engine_jit
def find_subset_splits(
    segments: Array, level: Level, rules: SplitRules, scratch: Array, buffer: Array, splits: Array
) -> int:
    """Write the best split of each segment to `splits`, and return their count.

    `buffer` has a CATEGORY per category. `scratch` has a row of class weights for each, then three.
    """
    entries, split_count = level.entries, 0
    for index in range(len(segments)):
        segment = segments[index]
        node = level.nodes[segment.node]
        if not node.is_splittable:
            continue
        count, start = 0, segment.start
        while start < segment.stop:
            stop = scoring.find_next_value(entries, start, segment.stop)
            row = scratch[count, : node.class_count]
            buffer[count].weight = scoring.sum_class_weights(entries[start:stop], level.cases, row)
            buffer[count].count, count, start = stop - start, count + 1, stop
        categories, split = buffer[:count], splits[split_count]
        class_weights = level.class_weights[segment.node, : node.class_count]
        gain = find_best_subset(categories, node, class_weights, rules, scratch)
        if gain > -1:
            scoring.record_split(split, segment, gain)
            split.kind, split.branch_count, split.value_count = criteria.SUBSET, 2, count
            split.split_information = criteria.compute_entropy(scratch[-1, :2], node.weight)
            _flag_right_categories(categories, entries, split)
            split_count += 1
    return split_count


@dtypes.engine_jit(no_cpython_wrapper=True)
def find_best_subset(
    categories: Array, node: np.record, class_weights: Array, rules: SplitRules, scratch: Array
) -> float:
    """Set each category's `side`, and return the gain, or -1 if no subset is allowed.

    The first rows of `scratch` are the class weights of `categories`, and it has three more.
    """
    # A leaf limit can exclude the best prefix, and make another subset the best.
    is_unlimited = rules.min_leaf_count == 1 and node.min_case_weight >= rules.min_leaf_weight
    is_binary, is_small = node.class_count == 2, len(categories) <= MAX_EXHAUSTIVE_CATEGORY_COUNT
    is_exhaustive, gain = is_small and not (is_binary and is_unlimited), -1.0
    for label in range(1 if is_exhaustive or is_binary else node.class_count):
        if not is_exhaustive:
            _sort_by_class_fraction(categories, scratch, label)
        gain = _scan_subsets(categories, is_exhaustive, node, class_weights, rules, scratch, gain)
    return gain


@dtypes.engine_step
def _sort_by_class_fraction(categories: Array, class_weights: Array, label: int) -> None:
    """Set `by_rank` with a Shell sort, which compiles faster than NumPy's sort."""
    for index in range(len(categories)):
        category = categories[index]
        category.by_rank = index
        category.sort_key = round(class_weights[index, label] / category.weight / GAIN_TOLERANCE)
    gap = len(categories)
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for start in range(gap, len(categories)):
            index, rank = categories[start].by_rank, start
            while rank >= gap:
                other = categories[rank - gap].by_rank
                if (categories[other].sort_key, other) < (categories[index].sort_key, index):
                    break
                categories[rank].by_rank, rank = other, rank - gap
            categories[rank].by_rank = index


@dtypes.engine_step
def _scan_subsets(
    categories: Array,
    is_exhaustive: bool,
    node: np.record,
    parent: Array,
    rules: SplitRules,
    scratch: Array,
    best_gain: float,
) -> float:
    """Move one category at a time. If a subset exceeds `best_gain`, set each category's `side`."""
    complement, subset = scratch[-2, : node.class_count], scratch[-3, : node.class_count]
    count, weight, best_step = 0, 0.0, 0
    for label in range(node.class_count):
        subset[label], complement[label] = 0.0, parent[label]
    for step in range(1, 1 << (len(categories) - 1) if is_exhaustive else len(categories)):
        index, sign = 0 if is_exhaustive else categories[step - 1].by_rank, 1
        if is_exhaustive:  # in a Gray code, consecutive subsets differ by one category
            while not step >> index & 1:
                index += 1
            sign = -1 if step >> index & 2 else 1
        for label in range(node.class_count):
            subset[label] += sign * scratch[index, label]
            complement[label] = parent[label] - subset[label]
        count += sign * categories[index].count
        weight += sign * categories[index].weight
        other_count, other_weight = node.stop - node.start - count, node.weight - weight
        is_valid = scoring.is_valid_leaf(count, weight, rules)
        if is_valid and scoring.is_valid_leaf(other_count, other_weight, rules):
            sides, weights = (complement, subset), (other_weight, weight)
            gain = scoring.compute_binary_gain(node.impurity, sides, weights, node.weight, rules)
            if gain > best_gain + GAIN_TOLERANCE:
                best_gain, best_step = gain, step
                scratch[-1, 0], scratch[-1, 1] = weight, other_weight
    for rank in range(len(categories) if best_step else 0):
        if is_exhaustive:
            categories[rank].side = (best_step ^ best_step >> 1) >> rank & 1 == 1
        else:
            categories[categories[rank].by_rank].side = rank < best_step
    return best_gain


@dtypes.engine_step
def _flag_right_categories(categories: Array, entries: Array, split: np.record) -> None:
    """Set the RIGHT flag of each category that is not on the side of the first one."""
    start, split.missing_branch = split.start, NO_BRANCH
    for index in range(len(categories)):
        goes_right = categories[index].side != categories[0].side
        entries[start] = (entries[start] | RIGHT) - (0 if goes_right else RIGHT)
        if entries[start] & MISSING:
            split.missing_branch = goes_right
        start += categories[index].count
