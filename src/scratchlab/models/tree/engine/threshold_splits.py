"""The search for the best threshold of each segment."""

import math

import numpy as np

from scratchlab.models.tree import criteria
from scratchlab.models.tree.criteria import ALL_BRANCHES, GAIN_TOLERANCE, NO_BRANCH, SplitRules
from scratchlab.models.tree.engine import dtypes, scoring
from scratchlab.models.tree.engine.dtypes import MISSING, NEGATIVE, Array, Level, Pair


@dtypes.engine_jit
def find_threshold_splits(
    segments: Array, level: Level, rules: SplitRules, scratch: Array, splits: Array
) -> int:
    """Write the best split of each segment to `splits` if it can be selected. Return their count.

    The four rows of `scratch` receive the class weights of the left side, of the right side and of
    the missing values, and then those three totals for the best split.
    """
    entries, split_count = level.entries, 0
    for index in range(len(segments)):
        segment = segments[index]
        node, start, stop = level.nodes[segment.node], segment.start, segment.stop
        if not node.is_splittable:
            continue
        min_gain = 0.0 if rules.keep_all_candidates else node.best_gain
        # Moving a case of weight w across a threshold raises the gain by at most w * slope / |S|.
        slope = math.log2(math.e * node.weight / node.min_case_weight) if rules.use_entropy else 2.0
        max_weighted_gain = slope * node.max_case_weight * (stop - start)
        is_positive = not (entries[start] & NEGATIVE or entries[stop - 1] & MISSING)
        if is_positive and max_weighted_gain < (min_gain - 2 * GAIN_TOLERANCE) * node.weight:
            continue

        split, has_missing = splits[split_count], entries[stop - 1] & MISSING != 0
        first_branch = last_branch = ALL_BRANCHES if has_missing else NO_BRANCH
        if has_missing and rules.missing_policy != ALL_BRANCHES:
            first_branch, last_branch = 0, 1
        split.gain = -1.0
        for missing_branch in range(first_branch, last_branch + 1):
            bounds = max(min_gain, split.gain), node.weight / slope
            _scan_thresholds(segment, missing_branch, bounds, level, rules, scratch, split)
        if split.gain >= 0:
            scoring.record_split(split, segment, split.gain)
            split.kind, split.branch_count, split.value_count = criteria.THRESHOLD, 2, 2
            if rules.keep_all_candidates:
                split.split_information = criteria.compute_entropy(scratch[3, :3], node.weight)
            else:
                node.best_gain = max(split.gain, node.best_gain)
            split_count += 1
    return split_count


@dtypes.engine_step
def _scan_thresholds(
    segment: np.record,
    missing_branch: int,
    bounds: Pair[float],
    level: Level,
    rules: SplitRules,
    scratch: Array,
    split: np.record,
) -> None:
    """Lower a threshold through `segment`, and store in `split` the last one with the highest gain.

    `bounds` are the minimum gain, and the minimum weight that must move per unit of gain. After a
    threshold with a low gain, none is scored until enough weight has moved to reach the minimum.
    """
    entries, cases, node = level.entries, level.cases, level.nodes[segment.node]
    (min_gain, weight_per_gain), start, totals = bounds, segment.start, level.class_weights
    sides = left, right = scratch[0, : node.class_count], scratch[1, : node.class_count]
    count, weight, impurity = node.stop - node.start, node.weight, node.impurity
    scan_stop, boundary = _find_positive_range(entries, start, segment.stop)
    missing_count, zero_count = segment.stop - boundary, count - (segment.stop - start)
    # Missing values are on the left (0), on the right (1), or excluded from the score.
    is_left, is_right, missing = missing_branch == 0, missing_branch == 1, scratch[2, : len(left)]
    missing_weight = scoring.sum_class_weights(entries[boundary : segment.stop], cases, missing)
    for label in range(len(left)):
        left[label] = totals[segment.node, label] - (not is_left) * missing[label]
        right[label] = is_right * missing[label]
    if missing_branch == ALL_BRANCHES:
        count, weight = count - missing_count, weight - missing_weight
        impurity = scoring.compute_impurity(left, weight, rules.use_entropy)

    right_weight, target_weight, zeros_go_right = is_right * missing_weight, 0.0, False
    while boundary > start or (zero_count and not zeros_go_right):
        left_count = boundary - start + zero_count * (not zeros_go_right) + is_left * missing_count
        weights = weight - right_weight, right_weight
        if not scoring.is_valid_leaf(left_count, weights[0], rules):
            break
        if scoring.is_valid_leaf(count - left_count, right_weight, rules):
            gain = scoring.compute_binary_gain(impurity, sides, weights, node.weight, rules)
            if gain >= min_gain - GAIN_TOLERANCE:
                split.gain = min_gain = max(gain, min_gain)
                split.boundary, split.zeros_go_right = boundary, zeros_go_right
                split.missing_branch = missing_branch
                scratch[3, 0], scratch[3, 1] = weights
                scratch[3, 2] = node.weight - weight
            target_weight = right_weight + (min_gain - 2 * GAIN_TOLERANCE - gain) * weight_per_gain
        if boundary > scan_stop:
            boundary, right_weight = _move_entries_right(
                level, boundary, scan_stop, sides, right_weight, target_weight
            )
        elif boundary > start:  # all zeros move at once, which leaves only the negative values
            scan_stop, zeros_go_right = start, True
            negative_weight = scoring.sum_class_weights(entries[start:boundary], cases, left)
            right_weight = weight - (negative_weight + is_left * missing_weight)
            for label in range(len(left)):
                right[label] = totals[segment.node, label] - left[label]
                right[label] -= (not is_right) * missing[label]
                left[label] += is_left * missing[label]
        else:
            break


@dtypes.engine_inline
def _find_positive_range(entries: Array, start: int, stop: int) -> Pair[int]:
    positive_start, positive_stop = start, stop
    while positive_stop > start and entries[positive_stop - 1] & MISSING:
        positive_stop -= 1
    while positive_start < positive_stop and entries[positive_start] & NEGATIVE:
        positive_start += 1
    return positive_start, positive_stop


@dtypes.engine_inline
def _move_entries_right(
    level: Level, boundary: int, stop: int, sides: Pair[Array], weight: float, target_weight: float
) -> tuple[int, float]:
    """Lower `boundary` a value at a time, to `stop` or until the right has `target_weight`."""
    while True:
        boundary -= 1
        entry = level.entries[np.uint64(boundary)]
        case = level.cases[entry >> dtypes.FLAG_BITS]
        sides[0][np.uint32(case.label)] -= case.weight
        sides[1][np.uint32(case.label)] += case.weight
        weight += case.weight
        if (boundary == stop) | ((weight >= target_weight) & (entry & dtypes.FIRST != 0)):
            return boundary, weight
