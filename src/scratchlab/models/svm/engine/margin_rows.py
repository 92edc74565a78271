"""Newton's method on the rows near the margin, from an approximate solution.

Most multipliers are then at a bound and stay there. Each round fixes those, solves exactly for the
others, and checks all rows. That minimises the dual over a block, so the rounds reach the optimum.
"""

import numpy as np

from scratchlab.models.linear.engine.products import BLOCK_SIZE, multiply_in_blocks
from scratchlab.models.svm.engine.binary_problem import BinaryProblem
from scratchlab.models.svm.engine.newton import run_newton
from scratchlab.models.svm.engine.newton_systems import (
    MAX_CURVATURE_RATIO,
    ColumnSystem,
    RowSystem,
    append_intercept_column,
)
from scratchlab.models.svm.losses import compute_dual_terms, compute_hinge_loss
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.threads import raise_if_cancelled, split_range

MAX_SYSTEM_SIZE = 2500  # its Cholesky factorisation takes about 0.2 s, and cannot be interrupted
WARM_RHO = 2.0
# Approximate times in nanoseconds. Only their ratios matter.
FLOP_TIME, DENSE_READ_TIME, SPARSE_READ_TIME, STEP_TIME = 0.04, 0.6, 2.0, 50_000


def solve_near_margin(problem: BinaryProblem, max_iter: int) -> tuple[int, bool]:
    """Continue from `problem.theta`. Return the step count and whether it converged."""
    design, signs, costs, is_hinge, _, theta, alpha = problem
    upper_bound, step_count = compute_dual_terms(costs, is_hinge)[1], 0
    rows: IndexArray | None = None
    while True:
        slack = 1 - signs * (multiply_in_blocks(design.X, theta[:-1], design.n_jobs) + theta[-1])
        losses = costs * compute_hinge_loss(slack) ** (1 if is_hinge else 2)
        if rows is not None:
            gap = np.delete(losses - alpha * slack, rows).sum()  # of the rows that were fixed
            if gap <= problem.precision * (theta[:-1] @ theta[:-1] / 2 + losses.sum()):
                return step_count, True

        # The distance from leaving a bound, which is negative if the multiplier must move.
        distances = np.where(alpha == 0, -slack, np.where(alpha == upper_bound, slack, -np.inf))
        free_count = int(np.count_nonzero(distances == -np.inf))
        system_class = _select_system(problem, free_count)[1]
        row_count = min(design.row_count, _add_candidates(int(np.count_nonzero(distances < 0))))
        if system_class is RowSystem:
            row_count = min(row_count, max(MAX_SYSTEM_SIZE, free_count + 256))
        rows = np.sort(np.argpartition(distances, row_count - 1)[:row_count])
        if is_hinge and design.fit_intercept and not _can_balance(problem, rows):
            rows = np.union1d(rows, np.flatnonzero(alpha))

        X = append_intercept_column(design.X[rows], design.fit_intercept)
        subproblem = problem._replace(signs=signs[rows], costs=costs[rows], alpha=alpha[rows])
        alpha[rows] = losses[rows] = 0.0
        round_step_count, converged = run_newton(
            subproblem,
            system_class(X, subproblem.costs),
            max_iter - step_count,
            WARM_RHO,
            fixed_theta=_sum_signed_rows(problem),
            fixed_loss=losses.sum(),
        )
        alpha[rows], step_count = subproblem.alpha, step_count + round_step_count
        if not converged:
            return step_count, False


def estimate_newton_work(problem: BinaryProblem) -> float:
    """Return the time of `solve_near_margin` from the current multipliers, in values read."""
    upper_bound = compute_dual_terms(problem.costs, problem.is_hinge)[1]
    free_count = int(np.count_nonzero((problem.alpha > 0) & (problem.alpha < upper_bound)))
    return _select_system(problem, free_count)[0] / _get_read_time(problem)


def _select_system(
    problem: BinaryProblem, free_count: int
) -> tuple[float, type[ColumnSystem | RowSystem]]:
    """Return the faster system's time and class. The time is infinite if both are too large."""
    design, step_count = problem.design, 30 if problem.is_hinge else 6
    column_count = design.column_count
    row_count = min(design.row_count, _add_candidates(free_count))
    entry_count = row_count * design.entry_count / design.row_count
    common_time = step_count * (STEP_TIME + 2 * entry_count * _get_read_time(problem))
    column_time = step_count * (free_count + column_count / 3) * column_count**2 * FLOP_TIME
    gram_time = row_count * entry_count * (0.5 if design.is_sparse else FLOP_TIME)
    row_time = gram_time + step_count * (free_count / 3 + 100) * free_count**2 * FLOP_TIME
    # The hinge can limit its curvature through rho, but its square cannot.
    if not problem.is_hinge and 2 * problem.costs @ design.squared_norms > MAX_CURVATURE_RATIO:
        row_time = np.inf
    if column_count <= MAX_SYSTEM_SIZE and (column_time < row_time or free_count > MAX_SYSTEM_SIZE):
        return common_time + column_time, ColumnSystem
    return common_time + row_time if free_count <= MAX_SYSTEM_SIZE else np.inf, RowSystem


def _get_read_time(problem: BinaryProblem) -> float:
    return SPARSE_READ_TIME if problem.design.is_sparse else DENSE_READ_TIME


def _add_candidates(row_count: int) -> int:
    """Return the size of a round that also has the rows most likely to reach the margin."""
    return int(1.5 * row_count) + 64


def _can_balance(problem: BinaryProblem, rows: IndexArray) -> bool:
    """Return whether the multipliers of `rows` alone can make sum(alpha * signs) zero."""
    residual = np.delete(problem.alpha * problem.signs, rows).sum()
    return bool(abs(residual) < problem.costs[rows] @ (problem.signs[rows] * residual <= 0))


def _sum_signed_rows(problem: BinaryProblem) -> FloatArray:
    """Return sum(alpha * sign * x), where x ends with the intercept's 1."""
    design, coefficients = problem.design, problem.alpha * problem.signs
    rows, weights = np.flatnonzero(coefficients), np.zeros(design.column_count)
    for block in split_range(
        len(rows), 1 + BLOCK_SIZE * design.row_count // (design.entry_count + 1)
    ):
        raise_if_cancelled()
        weights += coefficients[rows[block]] @ design.X[rows[block]]
    return np.append(weights, coefficients.sum() * design.fit_intercept)
