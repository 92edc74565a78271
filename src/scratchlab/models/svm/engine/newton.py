"""Newton's method for one SVM, with an exact line search.

With slack = 1 - sign * score, a row's multiplier is

    alpha = clip(previous_alpha + rho * cost * slack, 0, max_fraction * cost).

The squared hinge has previous_alpha = 0, rho = 2 and no upper bound. Its objective is piecewise
quadratic, so Newton's method ends in a few steps (Keerthi and DeCoste). The hinge has
max_fraction = 1, and is the limit of an infinite rho. The method of multipliers reaches it through
smooth problems: solve, set previous_alpha to alpha, increase rho, and solve again.
"""

import numpy as np

from scratchlab.models.linear.engine.dense_products import jit_simd
from scratchlab.models.svm.engine.binary_problem import BinaryProblem
from scratchlab.models.svm.engine.newton_systems import ColumnSystem, RowSystem
from scratchlab.models.svm.losses import compute_hinge_loss
from scratchlab.runtime.arrays import FloatArray, IndexArray

MAX_LINE_SEARCH_PASS_COUNT = 300
RHO_GROWTH = 4.0
# A smooth problem counts as solved when its error is below this fraction of the duality gap.
MAX_ERROR_PER_GAP = 0.01


def run_newton(
    problem: BinaryProblem,
    system: ColumnSystem | RowSystem,
    max_iter: int,
    rho: float = 1.0,
    fixed_theta: FloatArray | float = 0.0,
    fixed_loss: float = 0.0,
) -> tuple[int, bool]:
    """Solve `problem` on the rows of `system`. Return the step count and whether it converged.

    `rho` is the hinge's initial value. `fixed_theta` is sum(alpha * sign * x) over the rows that
    are not in `system`, and `fixed_loss` is their loss.
    """
    _, signs, costs, is_hinge, _, theta, alpha = problem
    X, precision = system.X, problem.precision
    rho, max_fraction = (min(rho, system.max_rho), 1.0) if is_hinge else (2.0, np.inf)
    slack, previous_alpha = 1 - signs * X.dot(theta), alpha * is_hinge
    signed_alpha, curved_rows = np.empty(len(signs)), np.empty(len(signs), np.intp)
    penalty_gradient = theta.copy()
    penalty_gradient[-1] = 0.0  # the intercept is not penalised
    penalty_gradient -= fixed_theta
    row_terms = signs, slack, previous_alpha, costs, max_fraction

    curved_count, *_ = _update_multipliers(*row_terms, rho, signed_alpha, curved_rows)
    step_count, converged, X_transposed = 0, False, X.T
    while step_count < max_iter and not converged:
        step_count += 1
        gradient = penalty_gradient - X_transposed.dot(signed_alpha)
        step = system.solve(curved_rows[:curved_count], rho, gradient)
        penalty = _take_step(*row_terms, rho, X.dot(step), step, theta, penalty_gradient)
        curved_count, loss, gap, max_change = _update_multipliers(
            *row_terms, rho, signed_alpha, curved_rows
        )

        tolerance = precision * (penalty + loss + fixed_loss) + 1e-26
        error = abs(float(gradient.dot(step)))  # twice the decrease that the step predicted
        is_gap_closed = not is_hinge or gap <= tolerance or max_change <= 1e-13 * rho
        converged = error <= tolerance and is_gap_closed
        if is_hinge and not converged and error <= max(tolerance, MAX_ERROR_PER_GAP * gap):
            np.abs(signed_alpha, out=previous_alpha)
            rho = min(RHO_GROWTH * rho, system.max_rho)
            curved_count, *_ = _update_multipliers(*row_terms, rho, signed_alpha, curved_rows)
    np.abs(signed_alpha, out=alpha)
    return step_count, converged


@jit_simd(_nrt=False)
def _update_multipliers(
    signs: FloatArray,
    slack: FloatArray,
    previous_alpha: FloatArray,
    costs: FloatArray,
    max_fraction: float,
    rho: float,
    signed_alpha: FloatArray,
    curved_rows: IndexArray,
) -> tuple[int, float, float, float]:
    """Set `signed_alpha`, and list the rows with a multiplier between its bounds in `curved_rows`.

    Return their count, a lower bound on the loss, the hinge's duality gap, and the largest change
    of a multiplier in units of its cost.
    """
    curved_count, loss, gap, max_change = 0, 0.0, 0.0, 0.0
    for row in range(len(slack)):
        upper_bound = max_fraction * costs[row]
        unclipped = previous_alpha[row] + rho * costs[row] * slack[row]
        alpha = min(max(unclipped, 0.0), upper_bound)
        signed_alpha[row] = signs[row] * alpha
        curved_rows[curved_count] = row
        curved_count += (unclipped > 0) & (unclipped < upper_bound)
        loss += alpha * abs(slack[row]) / 2
        gap += costs[row] * compute_hinge_loss(slack[row]) - alpha * slack[row]
        max_change = max(max_change, abs(alpha - previous_alpha[row]) / costs[row])
    return curved_count, loss, gap, max_change


@jit_simd(_nrt=False)
def _take_step(
    signs: FloatArray,
    slack: FloatArray,
    previous_alpha: FloatArray,
    costs: FloatArray,
    max_fraction: float,
    rho: float,
    score_step: FloatArray,
    step: FloatArray,
    theta: FloatArray,
    penalty_gradient: FloatArray,
) -> float:
    """Move `theta` to the minimum along `-step`, with `slack` and `penalty_gradient`.

    The length is the root of the objective's slope, found by safeguarded Newton iteration.
    `score_step` is X @ step. Return the new penalty, |w|^2 / 2.
    """
    weight_count = len(theta) - 1
    penalty_slope, penalty_curvature = 0.0, 0.0
    for j in range(len(theta)):
        penalty_slope -= penalty_gradient[j] * step[j]
        penalty_curvature += step[j] * step[j] * (j < weight_count)
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(MAX_LINE_SEARCH_PASS_COUNT):
        slope, curvature = penalty_slope + length * penalty_curvature, penalty_curvature
        for row in range(len(slack)):
            change, upper_bound = signs[row] * score_step[row], max_fraction * costs[row]
            unclipped = previous_alpha[row] + rho * costs[row] * (slack[row] + length * change)
            slope += change * min(max(unclipped, 0.0), upper_bound)
            is_curved = (unclipped > 0) & (unclipped < upper_bound)
            curvature += rho * costs[row] * change * change * is_curved
        if abs(slope) <= 1e-6 * length * curvature or high - low <= 1e-9 * length:
            break
        low, high = (length, high) if slope < 0 else (low, length)
        length -= slope / curvature
        if not low < length < high:
            length = min((low + high) / 2, 2 * low + 1) if low > 0 else high / 8

    for row in range(len(slack)):
        slack[row] += length * signs[row] * score_step[row]
    penalty = 0.0
    for j in range(len(theta)):
        theta[j] -= length * step[j]
        penalty_gradient[j] -= length * step[j] * (j < weight_count)
        penalty += theta[j] * theta[j] * (j < weight_count) / 2
    return penalty
