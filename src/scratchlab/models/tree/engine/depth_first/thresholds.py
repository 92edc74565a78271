"""The scores of all thresholds of one feature at one node.

Each function moves the item of every key but the last from the left side to the right, sets the
score after each move, and returns the highest. A score is |S| * (1 + gain), or 0 between two keys
with one code. The running sums have a loop of their own, so that the formula's loop is vectorised.
"""

import numpy as np

from scratchlab.models.tree import criteria
from scratchlab.models.tree.criteria import SplitRules
from scratchlab.models.tree.engine import scoring
from scratchlab.models.tree.engine.depth_first.records import CODE_SHIFT, INDEX_MASK
from scratchlab.models.tree.engine.dtypes import Array, engine_inline
from scratchlab.runtime.intrinsics import select_maximum


@engine_inline
def score_two_class_gini(
    keys: Array, items: Array, summary: np.record, second_total: float, scores: Array
) -> float:
    weight, min_weight = summary.weight, summary.min_case_weight
    right_weight = second_weight = best_score = 0.0
    for index in range(len(keys) - 1):
        item = items[keys[index] & INDEX_MASK]
        right_weight += item.weight
        second_weight += item.weight * item.label
        scores[0, index], scores[1, index] = right_weight, second_weight
    for index in range(len(keys) - 1):
        right_weight, right_second = scores[0, index], scores[1, index]
        left_weight = select_maximum(weight - right_weight, min_weight)
        # The limits keep rounding from giving a light left side more than its weight.
        left_second = -select_maximum(
            -select_maximum(second_total - right_second, 0.0), -left_weight
        )
        gain = criteria.compute_two_class_gini_gain(
            left_second, left_weight, right_second, right_weight
        )
        scores[0, index] = score = weight * (1 + gain) * _is_threshold(keys, index)
        best_score = select_maximum(best_score, score)
    return best_score


@engine_inline
def score_gini(
    keys: Array, items: Array, summary: np.record, class_weights: Array, scores: Array
) -> float:
    weight, min_weight, totals, right = (
        summary.weight,
        summary.min_case_weight,
        class_weights[0],
        class_weights[1],
    )
    left_squares = right_squares = right_weight = best_score = 0.0
    for label in range(summary.class_count):
        left_squares, right[label] = left_squares + totals[label] * totals[label], 0.0
    for index in range(len(keys) - 1):
        item = items[keys[index] & INDEX_MASK]
        moved, class_weight = item.weight, right[np.uint32(item.label)]
        left_class_weight = totals[np.uint32(item.label)] - class_weight
        right[np.uint32(item.label)] = class_weight + moved
        left_squares += criteria.compute_square_change(left_class_weight, -moved)
        right_squares += criteria.compute_square_change(class_weight, moved)
        right_weight += moved
        scores[0, index], scores[1, index] = right_weight, right_squares
        scores[2, index] = left_squares
    max_score = weight * (1 + summary.impurity)
    for index in range(len(keys) - 1):
        right_weight, right_squares = scores[0, index], scores[1, index]
        left_weight = select_maximum(weight - right_weight, min_weight)
        # A sum of squares is at most the square of the sum, which bounds its rounding error.
        left_squares = -select_maximum(-scores[2, index], -left_weight * left_weight)
        impurity = criteria.compute_split_gini(
            left_squares, left_weight, right_squares, right_weight
        )
        scores[0, index] = score = (max_score - impurity) * _is_threshold(keys, index)
        best_score = select_maximum(best_score, score)
    return best_score


@engine_inline
def score_entropy(
    keys: Array, items: Array, summary: np.record, class_weights: Array, scores: Array
) -> float:
    totals, right, terms = class_weights[0], class_weights[1], class_weights[2]
    weight, min_weight = summary.weight, summary.min_case_weight
    max_score = weight * (1 + summary.impurity)
    x_log_x_sum = right_weight = best_score = 0.0
    for index in range(summary.class_count):
        terms[index], right[index] = criteria.compute_x_log_x(totals[index]), 0.0
        x_log_x_sum += terms[index]
    for index in range(len(keys) - 1):
        item = items[keys[index] & INDEX_MASK]
        label, right_weight = np.uint32(item.label), right_weight + item.weight
        right[label] = class_weight = right[label] + item.weight
        term = criteria.compute_x_log_x(class_weight)
        term += criteria.compute_x_log_x(totals[label] - class_weight)
        x_log_x_sum, terms[label] = x_log_x_sum + (term - terms[label]), term
        left_weight = max(weight - right_weight, min_weight)
        impurity = criteria.compute_split_entropy(x_log_x_sum, left_weight, right_weight)
        scores[index] = score = (max_score - impurity) * _is_threshold(keys, index)
        best_score = select_maximum(best_score, score)
    return best_score


@engine_inline
def exclude_small_leaves(
    keys: Array, items: Array, summary: np.record, rules: SplitRules, scores: Array
) -> float:
    """Set the score of each threshold that violates a leaf limit to 0."""
    count, weight, best_score = 0, 0.0, 0.0
    for index in range(len(keys) - 1):
        item = items[keys[index] & INDEX_MASK]
        count, weight = count + item.count, weight + item.weight
        smaller_count = min(count, summary.stop - summary.start - count)
        smaller_weight = min(weight, max(summary.weight - weight, summary.min_case_weight))
        scores[index] *= scoring.is_valid_leaf(smaller_count, smaller_weight, rules)
        best_score = select_maximum(best_score, scores[index])
    return best_score


@engine_inline
def _is_threshold(keys: Array, index: int) -> bool:
    return keys[index] >> CODE_SHIFT != keys[index + 1] >> CODE_SHIFT
