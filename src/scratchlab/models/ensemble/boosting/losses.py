"""The log loss, and the derivatives to which each tree is fitted.

Scores `z` have the shape (outputs, rows). Two classes have one output, the score of the second
class against a score of 0 for the first. More classes have one output each.
"""

import numpy as np
from scipy import special

from scratchlab.models.ensemble.boosting.engine.elementary import compute_exp, compute_log
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.jit import jit, jit_inline

MIN_PRIOR = 10 * np.finfo(np.float64).eps


def compute_initial_scores(class_weights: FloatArray) -> FloatArray:
    """Return the constant scores with the lowest loss: the log-odds, or the centred log priors."""
    log_priors = np.log(np.maximum(class_weights / class_weights.sum(), MIN_PRIOR))
    if len(log_priors) == 2:
        return log_priors[1:] - log_priors[0]
    return log_priors - log_priors.mean()


@jit_inline
def compute_probability(score: float, log_normalizer: float) -> float:
    """Return p_k = exp(z_k) / sum_j exp(z_j), where `log_normalizer` is log sum_j exp(z_j)."""
    return compute_exp(score - log_normalizer)


@jit_inline
def compute_derivatives(probability: float, is_class: bool, weight: float) -> tuple[float, float]:
    """Return the loss's gradient g = w (p - y) and hessian h = w p (1 - p) in one score."""
    return weight * (probability - is_class), weight * probability * (1 - probability)


@jit(_nrt=False, no_cfunc_wrapper=True)
def compute_log_loss(
    scores: FloatArray,
    start: int,
    outputs: IndexArray,
    weights: FloatArray,
    log_normalizers: FloatArray,
    totals: FloatArray,
) -> float:
    """Return sum_i w_i (log sum_j exp(z_ij) - z_iy) over the rows from `start`.

    The other arrays have one element for each of those rows. `outputs` is the output of each row's
    class, or -1 for the first of two classes. `log_normalizers` and `totals` are overwritten.
    """
    row_count, first_scores = len(outputs), scores[0, start:]
    if len(scores) == 1:
        for row in range(row_count):
            score = first_scores[row]
            log_normalizers[row] = max(score, 0.0) + compute_log(1 + compute_exp(-abs(score)))
    else:
        max_scores = log_normalizers  # subtracting them prevents overflow
        for row in range(row_count):
            max_scores[row], totals[row] = first_scores[row], 0.0
        for output in range(1, len(scores)):
            output_scores = scores[output, start:]
            for row in range(row_count):
                max_scores[row] = max(max_scores[row], output_scores[row])
        for output in range(len(scores)):
            output_scores = scores[output, start:]
            for row in range(row_count):
                totals[row] += compute_exp(output_scores[row] - max_scores[row])
        for row in range(row_count):
            log_normalizers[row] = max_scores[row] + compute_log(totals[row])
    loss = 0.0
    for row in range(row_count):
        true_score = scores[outputs[row], start + row] if outputs[row] >= 0 else 0.0
        loss += weights[row] * (log_normalizers[row] - true_score)
    return loss


def compute_class_probabilities(scores: FloatArray) -> FloatArray:
    """Return the sigmoid or the softmax of `scores`, with the shape (rows, classes)."""
    if len(scores) == 1:
        return special.expit(scores.T * [-1.0, 1.0])
    return special.softmax(scores, axis=0).T


def select_classes(scores: FloatArray) -> IndexArray:
    """Return the index of each row's most probable class. A tie goes to the first."""
    return (scores[0] > 0).astype(np.intp) if len(scores) == 1 else scores.argmax(axis=0)
