"""AdaBoost for K classes: SAMME (Zhu, Zou, Rosset and Hastie, 2009).

With two classes it is AdaBoost.M1 (Freund and Schapire, 1997). Each round m fits a classifier G_m
to the weighted rows, gives it a vote alpha_m, and raises the weights of the rows that it got wrong.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import softmax

from scratchlab.runtime.arrays import BoolArray, FloatArray, IndexArray

MIN_ROW_WEIGHT = np.finfo(np.float64).eps  # a weight that underflowed to 0 could never rise again


def run_rounds[Member](
    fit_member: Callable[[FloatArray, int], tuple[Member, IndexArray]],
    labels: IndexArray,
    weights: FloatArray,
    class_count: int,
    learning_rate: float,
    seeds: list[int],
) -> Iterator[tuple[Member, float, float]]:
    """Yield G_m, its error and its vote alpha_m, for at most one round per seed.

    `fit_member(weights, seed)` returns a classifier and its predictions for the training rows.
    """
    min_weights, weights = MIN_ROW_WEIGHT * (weights > 0), weights / weights.sum()
    for seed in seeds:
        weights = np.maximum(weights, min_weights)
        member, predictions = fit_member(weights, seed)
        is_wrong = predictions != labels
        error = compute_weighted_error(weights, is_wrong)
        if error == 0:  # the weights would not change
            yield member, error, 1.0
            return
        if error >= 1 - 1 / class_count:  # no better than guessing
            return
        vote = learning_rate * compute_vote(error, class_count)
        yield member, error, vote
        weights = update_weights(weights, is_wrong, vote)


def compute_weighted_error(weights: FloatArray, is_wrong: BoolArray) -> float:
    """Return e = sum_i w_i [G(x_i) != y_i] / sum_i w_i. Shapes are (rows,)."""
    return float((weights * is_wrong).sum() / weights.sum())


def compute_vote(error: float, class_count: int) -> float:
    """Return alpha = ln((1 - e) / e) + ln(K - 1)."""
    return math.log((1 - error) / error) + math.log(class_count - 1)


def update_weights(weights: FloatArray, is_wrong: BoolArray, vote: float) -> FloatArray:
    """Return w_i exp(alpha [G(x_i) != y_i]) / Z, where Z makes the sum 1.

    Dividing the other rows by exp(alpha) gives the same result, and cannot overflow.
    """
    weights = weights * np.maximum(is_wrong, math.exp(-vote))
    return weights / weights.sum()


def compute_decision(vote_fractions: FloatArray) -> FloatArray:
    """Return f_k = v_k - (sum of the other v) / (K - 1), from (rows, classes) vote fractions v.

    With two classes, return the single column f_1 - f_0.
    """
    other_fractions = vote_fractions.sum(axis=1, keepdims=True) - vote_fractions
    class_count = vote_fractions.shape[1]
    if class_count == 1:
        return other_fractions
    decision = vote_fractions - other_fractions / (class_count - 1)
    return decision[:, 1] - decision[:, 0] if class_count == 2 else decision


def compute_probabilities(decision: FloatArray) -> FloatArray:
    """Return softmax(f / (K - 1)) for the output of `compute_decision`."""
    if decision.ndim == 1:
        decision = np.column_stack([-decision, decision]) / 2
    return softmax(decision / max(decision.shape[1] - 1, 1), axis=1)
