"""The score of the split with one branch per value, for each segment."""

import numpy as np

from scratchlab.models.tree import criteria
from scratchlab.models.tree.criteria import ALL_BRANCHES, GAIN_TOLERANCE, NO_BRANCH, SplitRules
from scratchlab.models.tree.engine import scoring
from scratchlab.models.tree.engine.dtypes import MISSING, Array, Level, engine_jit, engine_step


@engine_jit
def find_multiway_splits(
    segments: Array, level: Level, rules: SplitRules, scratch: Array, splits: Array
) -> int:
    """Write each split that can be selected to `splits`, and return their count.

    `scratch` has shape (5, max(classes, cases + 1)). Its first two rows receive the weight and the
    impurity of each branch, and the third the class weights of the cases that have a branch.
    """
    weights, impurities, split_count = scratch[0], scratch[1], 0
    for index in range(len(segments)):
        segment = segments[index]
        node = level.nodes[segment.node]
        if not node.is_splittable:
            continue
        split = splits[split_count]
        count, valid_count, excluded_weight = _score_branches(segment, level, rules, scratch, split)
        if valid_count < 2 or (valid_count < count and not rules.allow_small_branches):
            continue
        impurity = node.impurity
        if excluded_weight:
            parent, parent_weight = scratch[2, : node.class_count], node.weight - excluded_weight
            impurity = scoring.compute_impurity(parent, parent_weight, rules.use_entropy)
        gain = criteria.compute_gain(impurity, weights[:count], impurities[:count], node.weight)
        if rules.keep_all_candidates:
            weights[count] = excluded_weight
            split.split_information = criteria.compute_entropy(weights[: count + 1], node.weight)
        elif gain < node.best_gain - 2 * GAIN_TOLERANCE:
            continue
        else:
            node.best_gain = max(gain, node.best_gain)
        scoring.record_split(split, segment, gain)
        split.kind, split.branch_count, split.value_count = criteria.MULTIWAY, count, count
        split_count += 1
    return split_count


@engine_step
def _score_branches(
    segment: np.record, level: Level, rules: SplitRules, scratch: Array, split: np.record
) -> tuple[int, int, float]:
    """Fill `scratch`. Return the counts of branches and of valid leaves, and the weight in none."""
    entries, node, start = level.entries, level.nodes[segment.node], segment.start
    parent, zeros = scratch[2, : node.class_count], scratch[3, : node.class_count]
    for label in range(node.class_count):
        zeros[label] = level.class_weights[segment.node, label]
    zero_count, zero_weight = node.stop - node.start - (segment.stop - start), node.weight
    branch_count, valid_count, excluded_weight, split.missing_branch = 0, 0, 0.0, NO_BRANCH
    while start < segment.stop or zero_count:
        if start < segment.stop:
            stop = scoring.find_next_value(entries, start, segment.stop)
            branch = scratch[4, : node.class_count]
            weight = scoring.sum_class_weights(entries[start:stop], level.cases, branch)
            count, is_missing, start = stop - start, entries[start] & MISSING != 0, stop
            zero_weight -= weight
            for label in range(node.class_count):
                zeros[label] -= branch[label]
        else:  # the cases that have no entry
            branch, count, weight, is_missing, zero_count = zeros, zero_count, zero_weight, False, 0
        if is_missing and rules.missing_policy == ALL_BRANCHES:
            split.missing_branch, excluded_weight = ALL_BRANCHES, weight
            for label in range(node.class_count):
                parent[label] = level.class_weights[segment.node, label] - branch[label]
            continue
        if is_missing:
            split.missing_branch = branch_count + (zero_count > 0)
        scratch[0, branch_count] = weight
        scratch[1, branch_count] = scoring.compute_impurity(branch, weight, rules.use_entropy)
        branch_count += 1
        valid_count += scoring.is_valid_leaf(count, weight, rules)
    return branch_count, valid_count, excluded_weight
