"""The objective that the smooth solvers minimise, with their line search and convergence test."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from scratchlab.models.linear.engine.products import multiply, multiply_transposed
from scratchlab.models.linear.engine.training_set import TrainingSet
from scratchlab.models.linear.losses import LossTerms, compute_l2_penalty, take_gradient_step
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix

type Loss = Callable[[FloatArray, IndexArray], LossTerms]  # it may overwrite the scores


class Solution(NamedTuple):
    theta: FloatArray
    iteration_count: int
    converged: bool
    loss_history: Sequence[float] = ()
    theta_history: Sequence[FloatArray] = ()  # of gradient ascent
    multipliers: FloatArray | None = None  # (outputs, rows), of an SVM's dual


class Iterate(NamedTuple):
    theta: FloatArray
    value: float
    gradient: FloatArray

    def has_converged(self, newton_step: FloatArray, tol: float) -> bool:
        """Return whether the predicted decrease, g' H^-1 g / 2, is within `tol ** 2` of the value.

        This test is invariant to shifting and scaling the columns.
        """
        decrease, precision = np.vdot(self.gradient, newton_step) / 2, max(tol**2, 1e-20)
        # With no penalty, separable classes have no optimum, and the value tends to 0.
        return bool(decrease <= precision * self.value or self.value <= precision)


class Objective:
    """The weighted mean of the rows' losses, plus the L2 penalty. It holds one fit's state."""

    def __init__(self, training_set: TrainingSet, compute_loss: Loss, C: float) -> None:
        self.training_set, self.compute_loss, self.C = training_set, compute_loss, C
        self.design = training_set.design
        self.total_weight = float(training_set.sample_weights.sum())
        self.penalty_strength = 1 / (C * self.total_weight)
        self.dtype = self.design.product_dtype  # a solver may increase the precision
        # The weighted second derivatives at the last `theta` that was evaluated.
        self.curvatures = np.empty((training_set.output_count, self.design.row_count), np.float32)

    def evaluate(self, theta: FloatArray) -> Iterate:
        """Return the value and the gradient at `theta`, from one pass over the rows."""
        order: Any = "C" if self.design.is_sparse else "F"  # in which the products read them
        weights: Matrix = theta[:-1].astype(self.dtype, order, copy=False)

        def compute_terms(rows: slice, X: Matrix) -> list[Any]:
            scores = np.add(multiply(X, weights).T, theta[-1, :, None], order="C")
            class_indices = self.training_set.class_indices[rows]
            losses, slopes, curvatures = self.compute_loss(scores, class_indices)
            fractions = self.training_set.sample_weights[rows] / self.total_weight
            slopes *= fractions
            np.multiply(curvatures, fractions, out=self.curvatures[:, rows])
            return [losses @ fractions, multiply_transposed(X, slopes.T), slopes.sum(axis=1)]

        loss, weight_slopes, intercept_slopes = self.design.sum_blocks(compute_terms, self.dtype)
        penalty, gradient = compute_l2_penalty(theta, self.penalty_strength)
        gradient[:-1] += weight_slopes
        gradient[-1] += intercept_slopes * self.design.fit_intercept
        return Iterate(theta, float(loss + penalty), gradient)

    def search_line(self, start: Iterate, direction: FloatArray) -> tuple[Iterate, float]:
        """Backtrack along `-direction`. Return the iterate and the step length, 0 on failure."""
        slope, length = float(np.vdot(start.gradient, direction)), 1.0
        noise = 10 * np.finfo(self.dtype).eps * max(start.value, 0.1)
        for _ in range(40):
            trial = self.evaluate(take_gradient_step(start.theta, direction, length))
            decrease = start.value - trial.value
            if decrease >= 1e-4 * length * slope and decrease > 0:
                return trial, length
            # Near the optimum, values differ only by rounding, but slopes are still accurate.
            if abs(decrease) <= noise and abs(np.vdot(trial.gradient, direction)) < 0.9 * slope:
                return trial, length
            factor = slope * length / (2 * (slope * length - decrease))  # quadratic interpolation
            length *= min(factor, 0.5) if factor > 0.05 else 0.05
        return start, 0.0
