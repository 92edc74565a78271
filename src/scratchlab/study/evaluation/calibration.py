"""From a model's own class scores to calibrated probabilities, and from those to a decision.

With margins m = scores - max(scores), which are at most 0, the calibrated probabilities are

    softmax(linear_weight * m - log_weight * log(1 - m) + biases).

The first term is temperature scaling, and with the biases it is Platt scaling for two classes. The
second term compresses the extreme scores of naive Bayes. Neither weight is negative, so a higher
score never gets a lower probability.
"""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel
from scipy import special
lazy from scipy import ndimage, optimize

from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.study.evaluation.metrics import Metric, compute_log_odds
from scratchlab.study.storage.scores import Scores

MIN_LOG_WEIGHT = 1e-3  # above zero, so that rows keep their ranking
BIAS_PRIOR_VARIANCE = 4.0
ZERO_PROBABILITY_GAP = 2.0  # a score of -inf counts as this much below the lowest finite margin
LOG_ODDS_OFFSETS = np.linspace(-8, 8, 161)
PRIOR_EXPONENTS = np.linspace(0, 1.5, 16)


class Calibration(BaseModel):
    min_margin: float
    linear_weight: float
    log_weight: float
    biases: list[float]
    class_weights: list[float]  # the decision is the class with the highest weight x probability

    def compute_log_probabilities(self, values: FloatArray) -> FloatArray:
        """Map a model's class scores (rows, classes) to calibrated log-probabilities."""
        margins = np.maximum(_compute_margins(values), self.min_margin)
        logits = self.linear_weight * margins - self.log_weight * np.log1p(-margins) + self.biases
        return special.log_softmax(logits, axis=1)

    def decide(self, log_probabilities: FloatArray) -> IndexArray:
        return np.argmax(log_probabilities + np.log(self.class_weights), axis=1)

    def apply(self, scores: Scores) -> Scores:
        values = self.compute_log_probabilities(scores.values)
        return replace(
            scores, y_pred=self.decide(values), values=values, are_log_probabilities=True
        )

    def get_threshold(self, positive_class: int) -> float:
        """Return the probability above which, of two classes, `positive_class` is predicted."""
        return self.class_weights[1 - positive_class] / sum(self.class_weights)


def fit_calibration(scores: Scores, metric: Metric) -> Calibration:
    """Fit the probabilities, then tune the decision for `metric`, on out-of-fold `scores`."""
    margins = _compute_margins(scores.values)
    is_finite = np.isfinite(margins)
    min_margin = float(margins.min(where=is_finite, initial=0)) - ZERO_PROBABILITY_GAP
    parameters = _maximize_likelihood(np.maximum(margins, min_margin), scores.y_true)
    calibration = Calibration(
        min_margin=min_margin,
        linear_weight=parameters[0],
        log_weight=parameters[1],
        biases=parameters[2:].tolist(),
        class_weights=[1.0] * margins.shape[1],
    )
    # For accuracy, the most probable class is already the best decision.
    if metric.name != "accuracy":
        calibration.class_weights = _tune_class_weights(calibration.apply(scores), metric).tolist()
    return calibration


def cross_fit_calibration(scores: Scores, metric: Metric, parts: IndexArray) -> Scores:
    """Calibrate the entries of each of `parts` with a calibration fitted on the other parts."""
    values, y_pred = np.empty_like(scores.values), np.empty_like(scores.y_pred)
    for part in np.unique(parts):
        is_in_part = parts == part
        calibration = fit_calibration(scores.take(~is_in_part), metric)
        calibrated = calibration.apply(scores.take(is_in_part))
        values[is_in_part], y_pred[is_in_part] = calibrated.values, calibrated.y_pred
    return replace(scores, y_pred=y_pred, values=values, are_log_probabilities=True)


def _compute_margins(values: FloatArray) -> FloatArray:
    # NumPy reduces a short contiguous axis many times more slowly than a long one.
    values = np.asfortranarray(values)
    largest = values.max(axis=1, keepdims=True)
    return np.subtract(values, largest, out=np.zeros_like(values), where=values < largest)


def _maximize_likelihood(margins: FloatArray, y_true: IndexArray) -> FloatArray:
    """Return `linear_weight`, `log_weight` and the biases."""
    entry_count, class_count = margins.shape
    class_sizes = np.bincount(y_true, minlength=class_count)
    # Platt's soft targets keep the weights finite where the model makes no error.
    error_rates = 1 / (class_sizes[y_true] + 2)
    targets = np.tile(error_rates / (class_count - 1), (class_count, 1))
    targets[y_true, np.arange(entry_count)] = 1 - error_rates
    # (2, classes, entries). Each term is scaled to a mean of -1, for the optimiser's conditioning.
    terms = np.stack([margins.T, -np.log1p(-margins.T)])
    scales = np.maximum(-terms.mean(axis=(1, 2)), 1e-12)
    terms /= scales[:, None, None]
    prior_means = np.log((class_sizes + 1) / (entry_count + class_count))

    def compute_loss_and_gradient(parameters: FloatArray) -> tuple[float, FloatArray]:
        logits = parameters[0] * terms[0] + parameters[1] * terms[1] + parameters[2:, None]
        logits -= logits.max(axis=0)
        probabilities = np.exp(logits)
        totals = probabilities.sum(axis=0)
        residuals = probabilities / totals - targets
        deviations = parameters[2:] - prior_means
        loss = np.log(totals).sum() - (targets * logits).sum()
        loss += (deviations**2).sum() / (2 * BIAS_PRIOR_VARIANCE)
        weight_gradient = np.einsum("tce,ce->t", terms, residuals)
        bias_gradient = residuals.sum(axis=1) + deviations / BIAS_PRIOR_VARIANCE
        return loss / entry_count, np.concatenate([weight_gradient, bias_gradient]) / entry_count

    bounds = [(0, None), (MIN_LOG_WEIGHT * scales[1], None), *[(None, None)] * class_count]
    start = np.concatenate([[0, 2], prior_means])
    parameters = optimize.minimize(
        compute_loss_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"ftol": 1e-7},
    ).x
    parameters[:2] /= scales
    return parameters


def _tune_class_weights(calibrated: Scores, metric: Metric) -> FloatArray:
    """Search a threshold for two classes, and weights of prior^-exponent for more."""
    if metric.needs_class_scores:  # no decision changes it, so aim to find each class equally
        metric = Metric("balanced_accuracy")
    class_count = calibrated.values.shape[1]
    log_priors = np.log(np.bincount(calibrated.y_true, minlength=class_count) + 1.0)
    if class_count == 2:
        log_weights = LOG_ODDS_OFFSETS[:, None] * [0, 1] - log_priors
        confusions = _count_confusions(calibrated, log_weights[:, 0] - log_weights[:, 1])
        metric_values = metric.compute_from_confusions(confusions)
    else:
        log_weights = -PRIOR_EXPONENTS[:, None] * log_priors
        decisions = (np.argmax(calibrated.values + row, axis=1) for row in log_weights)
        metric_values = np.array(
            [metric.compute_from_labels(calibrated.y_true, d) for d in decisions]
        )
    # The curve's highest point is mostly noise, so take the middle of the smoothed curve's maximum.
    smoothed = ndimage.gaussian_filter1d(metric_values, sigma=2, mode="nearest")
    best_indices = np.flatnonzero(smoothed >= smoothed.max() - 1e-9)
    return special.softmax(log_weights[best_indices[len(best_indices) // 2]])


def _count_confusions(scores: Scores, thresholds: FloatArray) -> IndexArray:
    """Return (thresholds, 2, 2), for predicting class 1 where its log-odds exceed the threshold."""
    log_odds, counts = compute_log_odds(scores, 1), np.empty((len(thresholds), 2, 2), np.intp)
    for true_class in (0, 1):
        sorted_log_odds = np.sort(log_odds[scores.y_true == true_class])
        counts[:, true_class, 0] = np.searchsorted(sorted_log_odds, thresholds, side="right")
        counts[:, true_class, 1] = len(sorted_log_odds) - counts[:, true_class, 0]
    return counts
