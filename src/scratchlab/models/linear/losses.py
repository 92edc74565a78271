"""The formulas of logistic regression: probabilities, log loss, penalty and gradient steps.

Scores `z` are (outputs, rows), with one output for two classes and otherwise one per class.
`theta` is (features + 1, outputs): the weights `W`, then a row of intercepts. A function marked
`register_jitable` is plain Python, which Numba compiles into the loops that call it.
"""

import numpy as np
from numba.extending import register_jitable

from scratchlab.runtime.arrays import FloatArray, IndexArray

# Each row's loss (rows,), and its first and second derivatives in each score (outputs, rows).
type LossTerms = tuple[FloatArray, FloatArray, FloatArray]


def compute_odds(scores: FloatArray) -> FloatArray:
    """Return exp(-|z|), the odds of the less probable of two classes. It cannot overflow."""
    return np.exp(-np.abs(scores))


def compute_sigmoid(scores: FloatArray, odds: FloatArray) -> FloatArray:
    """Return 1 / (1 + exp(-z)), as 1 / (1 + odds) where z > 0 and odds / (1 + odds) elsewhere."""
    return np.maximum(odds, scores > 0) * (1 / (1 + odds))


def compute_log_sigmoid(scores: FloatArray, odds: FloatArray) -> FloatArray:
    """Return log sigmoid(z) = min(z, 0) - log(1 + odds), which is finite for every finite z."""
    return np.minimum(scores, 0) - np.log1p(odds)


def compute_softmax(scores: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return p_k = exp(z_k) / sum_j exp(z_j), and log p_k, which overwrites `scores`."""
    scores -= scores.max(axis=0)  # changes no probability, and prevents overflow
    probabilities = np.exp(scores)
    totals = probabilities.sum(axis=0)
    probabilities /= totals
    scores -= np.log(totals)
    return probabilities, scores


@register_jitable
def apply_row_softmax(scores: FloatArray) -> None:
    """Replace one row's scores (outputs,) by their softmax, or a single score by its sigmoid."""
    is_binary = len(scores) == 1  # sigmoid(z) is the softmax of z against a score of 0
    max_score = 0.0 if is_binary else scores[0]
    for k in range(len(scores)):
        max_score = max(max_score, scores[k])
    total = np.exp(-max_score) if is_binary else 0.0
    for k in range(len(scores)):
        scores[k] = np.exp(scores[k] - max_score)
        total += scores[k]
    for k in range(len(scores)):
        scores[k] /= total


def compute_binary_log_loss(scores: FloatArray, class_indices: IndexArray) -> LossTerms:
    """Return -log sigmoid(t z) for t = 2 y - 1, and its derivatives p - y and p (1 - p)."""
    signs = 2.0 * class_indices - 1.0
    margins = np.multiply(scores, signs, out=scores)
    odds = compute_odds(margins)
    losses = -compute_log_sigmoid(margins, odds)[0]
    max_probabilities = 1 / (1 + odds)
    curvatures = odds * max_probabilities * max_probabilities
    return losses, -signs * compute_sigmoid(-margins, odds), curvatures


def compute_multinomial_log_loss(scores: FloatArray, class_indices: IndexArray) -> LossTerms:
    """Return -log p_y for p = softmax(z), and its derivatives p_k - [k = y] and p_k (1 - p_k)."""
    true_class = class_indices, np.arange(len(class_indices))
    probabilities, log_probabilities = compute_softmax(scores)
    losses = -log_probabilities[true_class]
    curvatures = np.multiply(probabilities, 1 - probabilities, out=scores)
    probabilities[true_class] -= 1
    return losses, probabilities, curvatures


def compute_l2_penalty(theta: FloatArray, strength: float) -> tuple[float, FloatArray]:
    """Return strength * |W|^2 / 2 and its gradient, strength * W. Intercepts are not penalised."""
    gradient = strength * theta
    gradient[-1] = 0.0
    return np.vdot(gradient[:-1], theta[:-1]) / 2, gradient


def take_gradient_step(theta: FloatArray, gradient: FloatArray, learning_rate: float) -> FloatArray:
    """Return theta - learning_rate * gradient: down the loss, which is up the log-likelihood."""
    return theta - learning_rate * gradient


@register_jitable
def take_stochastic_step(weight: float, scaled_error: float, x: float, shrinkage: float) -> float:
    """Return one weight after one row: shrinkage * (w + learning_rate * (y - p) * x).

    `scaled_error` is learning_rate * (y - p). The penalty acts through `shrinkage`, which is
    1 / (1 + learning_rate * strength).
    """
    return shrinkage * (weight + scaled_error * x)
