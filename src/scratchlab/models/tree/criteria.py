"""Which splits a tree may make, and the formulas that score them. The engine calls these functions.

S is the set of cases (weighted training rows) at a node, and |S| is their total weight. w_k is the
weight of class k in S, and p_k = w_k / |S|. A split sends the subset S_b down branch b.
"""

import math
from typing import NamedTuple

import numpy as np

from scratchlab.runtime.arrays import FloatArray
from scratchlab.runtime.jit import jit_inline

# Gains that differ by less than this are equal, so that rounding never selects a split.
GAIN_TOLERANCE = 1e-11

# Split kinds: `value <= threshold`; one branch per value; `value in subset`.
THRESHOLD, MULTIWAY, SUBSET = 0, 1, 2
# Policies for a value that has no branch. ALL_BRANCHES sends a fraction of the case down each.
ALL_BRANCHES, NO_BRANCH, HEAVIER_BRANCH = -1, -2, -3
# At a split with more branches than this, ALL_BRANCHES acts as NO_BRANCH.
MAX_FRACTIONAL_BRANCH_COUNT = 100


class SplitRules(NamedTuple):
    """The splits that an algorithm considers."""

    use_entropy: bool  # otherwise Gini impurity
    numeric_split: int
    categorical_split: int
    missing_policy: int
    min_split_count: int = 2
    min_split_weight: float = 0.0
    min_leaf_count: int = 1
    min_leaf_weight: float = 0.0
    allow_small_branches: bool = False  # the leaf limits then apply to two branches, not to all
    keep_all_candidates: bool = False  # otherwise the engine may omit all but the highest gain


@jit_inline
def compute_gini_impurity(class_weights: FloatArray, total_weight: float) -> float:
    """Return Gini(S) = 1 - sum_k p_k^2, from `class_weights` w of shape (classes,) and |S|."""
    sum_of_squares = 0.0
    for label in range(len(class_weights)):
        sum_of_squares += class_weights[label] ** 2
    return 1.0 - sum_of_squares / total_weight**2 if total_weight**2 > 0 else 0.0


@jit_inline
def compute_entropy(class_weights: FloatArray, total_weight: float) -> float:
    """Return H(S) = -sum_k p_k log2 p_k, from `class_weights` w of shape (classes,) and |S|.

    It is evaluated as (|S| log2 |S| - sum_k w_k log2 w_k) / |S|, whose terms are usually tabulated.
    """
    total_bits = compute_x_log_x(total_weight)
    for label in range(len(class_weights)):
        total_bits -= compute_x_log_x(class_weights[label])
    return total_bits / total_weight if total_weight > 0 else 0.0


@jit_inline(fastmath={"arcp"})
def compute_gain(
    impurity: float, branch_weights: FloatArray, branch_impurities: FloatArray, total_weight: float
) -> float:
    """Return gain = sum_b |S_b| / |S| * (I(S) - I(S_b)), from arrays of shape (branches,).

    When every case has a branch, this equals I(S) - sum_b |S_b| / |S| * I(S_b). In C4.5 a case with
    a missing value has none: `impurity` is that of the known cases, and their fraction scales it.
    """
    gain = 0.0
    for branch in range(len(branch_weights)):
        gain += branch_weights[branch] / total_weight * (impurity - branch_impurities[branch])
    return gain


@jit_inline
def compute_split_gini(
    left_squares: float, left_weight: float, right_squares: float, right_weight: float
) -> float:
    """Return |L| Gini(L) + |R| Gini(R), from sum_k w_k^2 and the weight of each side.

    |L| Gini(L) = |L| - sum_k w_k^2 / |L|, and the two fractions share one division.
    """
    squares = left_squares * right_weight + right_squares * left_weight
    return left_weight + right_weight - squares / (left_weight * right_weight)


@jit_inline
def compute_two_class_gini_gain(
    left_second: float, left_weight: float, right_second: float, right_weight: float
) -> float:
    """Return the Gini gain for two classes, 2 |L| |R| / |S|^2 * (p_L - p_R)^2.

    p_L = `left_second` / |L| is the second class's fraction of the left side, and likewise p_R.
    """
    difference = left_second * right_weight - right_second * left_weight
    total_weight = left_weight + right_weight
    return 2 * difference * difference / (left_weight * right_weight * total_weight * total_weight)


@jit_inline
def compute_square_change(class_weight: float, change: float) -> float:
    """Return (w_k + change)^2 - w_k^2, which updates sum_k w_k^2 when a case changes sides."""
    return change * (2 * class_weight + change)


@jit_inline
def compute_split_entropy(x_log_x_sum: float, left_weight: float, right_weight: float) -> float:
    """Return |L| H(L) + |R| H(R), from the sum of w_k log2 w_k over both sides, |L| and |R|."""
    return compute_x_log_x(left_weight) + compute_x_log_x(right_weight) - x_log_x_sum


def compute_gain_ratio(gain: FloatArray, split_information: FloatArray) -> FloatArray:
    """Return gain / split information, the entropy of the |S_b|. Shapes are (candidates,)."""
    return gain / np.maximum(split_information, GAIN_TOLERANCE)


@jit_inline
def compute_branch_fraction(branch_weight: float, known_weight: float) -> float:
    """Return |S_b| / sum_b |S_b|, the fraction of a missing value's case that takes branch b."""
    return branch_weight / known_weight


def compute_thresholds(lower: FloatArray, upper: FloatArray) -> FloatArray:
    """Return (lower + upper) / 2 for consecutive values of a feature. Shapes are (splits,)."""
    midpoint = lower / 2 + upper / 2
    # Adjacent floats have no midpoint. Infinity separates all numbers from NaN.
    return np.where(midpoint < upper, midpoint, np.where(np.isnan(upper), np.inf, lower))


@jit_inline
def compute_x_log_x(x: float) -> float:
    """Return x log2 x, with 0 log2 0 = 0."""
    if 0 <= x < len(_X_LOG_X_TABLE) and x == np.int32(x):
        return _X_LOG_X_TABLE[np.uint32(x)]
    return x * math.log2(x) if x > 0 else 0.0


_X_LOG_X_TABLE = np.array([0.0] + [x * math.log2(x) for x in range(1, 2**14)])
