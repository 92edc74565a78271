"""The steps that the three split searches share: from entries to the arguments of the formulas."""

import numpy as np

from scratchlab.models.tree import criteria
from scratchlab.models.tree.criteria import SplitRules
from scratchlab.models.tree.engine.dtypes import FIRST, FLAG_BITS, Array, Pair, engine_inline


@engine_inline
def sum_class_weights(entries: Array, cases: Array, class_weights: Array) -> float:
    """Set `class_weights` to the weight of each class among `entries`, and return their sum."""
    for label in range(len(class_weights)):
        class_weights[label] = 0.0
    total_weight = 0.0
    for index in range(len(entries)):
        case = cases[entries[index] >> FLAG_BITS]
        class_weights[np.uint32(case.label)] += case.weight
        total_weight += case.weight
    return total_weight


@engine_inline
def find_next_value(entries: Array, start: int, stop: int) -> int:
    """Return the index of the first entry whose value differs from that at `start`, or `stop`."""
    index = start + 1
    while index < stop and not entries[index] & FIRST:
        index += 1
    return index


@engine_inline
def is_valid_leaf(case_count: int, weight: float, rules: SplitRules) -> bool:
    return case_count >= rules.min_leaf_count and weight >= rules.min_leaf_weight


@engine_inline
def compute_impurity(class_weights: Array, weight: float, use_entropy: bool) -> float:
    if use_entropy:
        return criteria.compute_entropy(class_weights, weight)
    return criteria.compute_gini_impurity(class_weights, weight)


@engine_inline
def compute_binary_gain(
    impurity: float, sides: Pair[Array], weights: Pair[float], total: float, rules: SplitRules
) -> float:
    """Return the gain of a binary split, from the class weights and the weight of both `sides`."""
    left_impurity = compute_impurity(sides[0], weights[0], rules.use_entropy)
    right_impurity = compute_impurity(sides[1], weights[1], rules.use_entropy)
    return criteria.compute_gain(impurity, weights, (left_impurity, right_impurity), total)


@engine_inline
def record_split(split: np.record, segment: np.record, gain: float) -> None:
    split.start, split.stop, split.node = segment.start, segment.stop, segment.node
    split.feature, split.gain = segment.feature, gain if gain > 0 else 0.0
