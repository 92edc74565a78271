"""Gradient ascent on the log-likelihood with a fixed learning rate, on the columns as they are.

`theta` is (features + 1, outputs): the weights `W`, then a row of intercepts.
"""

import numpy as np

from scratchlab.models.linear.engine.objective import Objective, Solution
from scratchlab.runtime.arrays import FloatArray, Matrix

# A shorter fit is not rejected for a rising objective, so that any step can be checked by hand.
MIN_DIVERGENCE_STEP_COUNT = 10


def compute_likelihood_gradient(
    X: Matrix, errors: FloatArray, theta: FloatArray, alpha: float
) -> FloatArray:
    """Return X' (y - p) - alpha * W for the weights, above sum(y - p) for the intercepts.

    `errors` is y - p (rows, outputs), times each row's sample weight.
    """
    return np.vstack([X.T @ errors - alpha * theta[:-1], errors.sum(axis=0)])


def take_ascent_step(theta: FloatArray, gradient: FloatArray, learning_rate: float) -> FloatArray:
    """Return theta + learning_rate * gradient: W + learning_rate * (X' (y - p) - alpha * W)."""
    return theta + learning_rate * gradient


@np.errstate(over="ignore", invalid="ignore")  # overflow is reported as divergence
def run_gradient_ascent(
    objective: Objective,
    theta: FloatArray,
    learning_rate: float,
    tol: float,
    max_iter: int,
    max_history_length: int,
) -> Solution:
    """Step from `theta` until no component of the mean gradient exceeds `tol`."""
    design, class_indices, sample_weights, *_ = objective.training_set
    X, alpha = design.X.astype(np.float64, copy=False), 1 / objective.C
    loss_history: list[float] = []
    theta_history: list[FloatArray] = []
    while True:
        scores = X @ theta[:-1] + theta[-1]
        losses, slopes, _ = objective.compute_loss(scores.T, class_indices)
        errors = -(slopes * sample_weights).T  # the log loss's slope is p - y
        gradient = compute_likelihood_gradient(X, errors, theta, alpha)
        gradient[-1] *= design.fit_intercept

        loss = losses @ sample_weights + alpha * np.sum(theta[:-1] ** 2) / 2
        loss_history.append(float(loss / objective.total_weight))
        if len(theta_history) < max_history_length:
            theta_history.append(theta)
        converged = np.abs(gradient).max() <= tol * objective.total_weight
        if converged or len(loss_history) > max_iter or not np.isfinite(loss):
            break
        theta = take_ascent_step(theta, gradient, learning_rate)
    _raise_if_diverged(objective, loss_history, learning_rate)
    return Solution(theta, len(loss_history) - 1, converged, loss_history, theta_history)


def compute_safe_learning_rate(objective: Objective) -> float:
    """Return 1 / L, for a bound L on the curvature. With this rate, every step is an improvement.

    The curvature of a row's loss in its scores is at most 1/4 for the sigmoid and 1/2 for softmax.
    """
    design, _, sample_weights, output_count, *_ = objective.training_set
    total_squared_norm = sample_weights @ (design.squared_norms + design.fit_intercept)
    return 1 / (float(total_squared_norm) / (4 if output_count == 1 else 2) + 1 / objective.C)


def _raise_if_diverged(
    objective: Objective, loss_history: list[float], learning_rate: float
) -> None:
    """Reject weights that overflow, or end worse than both the initial weights and zero weights."""
    step_count, first_loss, last_loss = len(loss_history) - 1, loss_history[0], loss_history[-1]
    uniform_loss = np.log(max(objective.training_set.output_count, 2))
    has_risen = last_loss > max(first_loss, uniform_loss) * (1 + 1e-9)
    if not np.isfinite(last_loss) or (has_risen and step_count >= MIN_DIVERGENCE_STEP_COUNT):
        raise ValueError(
            f"Gradient ascent diverged with learning_rate={learning_rate}: the objective rose from "
            f"{first_loss:.3g} to {last_loss:.3g} in {step_count} steps. On this data, "
            f"learning_rate={compute_safe_learning_rate(objective):.1g} is stable. Alternatively, "
            "standardize the columns or set learning_rate='auto'."
        )
