"""Selection of a solver for the linear SVM, and the one-against-the-rest loop."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from scratchlab.models.linear.engine.design_matrix import DesignMatrix
from scratchlab.models.linear.engine.lbfgs import run_lbfgs
from scratchlab.models.linear.engine.objective import Objective, Solution
from scratchlab.models.linear.engine.products import BLOCK_SIZE, multiply_in_blocks
from scratchlab.models.linear.engine.training_set import TrainingSet
from scratchlab.models.svm.engine.binary_problem import BinaryProblem
from scratchlab.models.svm.engine.dual_coordinate_descent import DualCoordinateDescent
from scratchlab.models.svm.engine.margin_rows import estimate_newton_work, solve_near_margin
from scratchlab.models.svm.engine.newton import run_newton
from scratchlab.models.svm.engine.newton_systems import ColumnSystem, append_intercept_column
from scratchlab.models.svm.losses import (
    compute_squared_hinge_loss,
    compute_squared_hinge_multipliers,
    encode_signs,
)
from scratchlab.runtime.arrays import FloatArray
from scratchlab.runtime.threads import parallel_map

MAX_NEWTON_STEP_COST = 3e8  # multiplications for all classes, above which L-BFGS is faster
COARSE_TOL = 0.1  # from a solution this accurate, the rows near the margin can be identified

type BinarySolver = Callable[[BinaryProblem], tuple[int, bool]]


class Problem(NamedTuple):
    training_set: TrainingSet
    C: float
    is_hinge: bool
    tol: float


def solve_problem(problem: Problem, dual: bool | str, max_iter: int) -> Solution:
    """Minimise with the solver that `dual`, the loss and the shape of the data select."""
    design = problem.training_set.design
    if dual != "auto" and dual:
        return _solve_centered(problem, partial(_run_coordinate_descent, max_iter=max_iter))
    is_wide = design.column_count > design.row_count
    step_cost = (design.row_count + design.column_count / 3) * design.column_count**2  # Newton's
    if _is_small_for_newton(problem, step_cost):
        X = append_intercept_column(design.X, design.fit_intercept)
        return _solve_each_class(problem, design, partial(_run_newton, X=X, max_iter=max_iter))
    if not problem.is_hinge and not (is_wide and dual):
        return _solve_with_lbfgs(problem, np.zeros(problem.training_set.theta_shape), max_iter)
    if problem.is_hinge or step_cost <= 2e9 or not design.has_dominant_columns():
        return _solve_centered(problem, partial(_run_descent_then_newton, max_iter=max_iter))

    # Coordinate descent converges slowly if a few columns dominate, and L-BFGS does not.
    initial = _solve_centered(problem, partial(_run_coordinate_descent, max_iter=max_iter // 3))
    if initial.converged:
        return initial
    final = _solve_with_lbfgs(problem, initial.theta, max_iter - initial.iteration_count)
    return final._replace(iteration_count=initial.iteration_count + final.iteration_count)


def _is_small_for_newton(problem: Problem, step_cost: float) -> bool:
    """Return whether to use Newton's method from the start, which takes a float64 copy of X."""
    design, output_count = problem.training_set.design, problem.training_set.output_count
    if problem.is_hinge:
        return design.column_count <= 128
    if design.column_count > design.row_count:
        return step_cost <= 1e5
    is_copy_small = design.row_count * design.column_count <= 16 * BLOCK_SIZE
    return is_copy_small and step_cost * min(output_count, 15) <= MAX_NEWTON_STEP_COST


def _solve_with_lbfgs(problem: Problem, theta: FloatArray, max_iter: int) -> Solution:
    design, _, sample_weights, output_count, *_ = problem.training_set
    objective = Objective(problem.training_set, compute_squared_hinge_loss, problem.C)
    solution = run_lbfgs(objective, theta, problem.tol, max_iter)
    del objective  # frees its curvatures
    scores = multiply_in_blocks(design.X, solution.theta[:-1], design.n_jobs).T
    costs = problem.C * sample_weights
    for k in range(output_count):
        slack = 1 - _get_signs(problem, k) * (scores[k] + solution.theta[-1, k])
        scores[k] = compute_squared_hinge_multipliers(slack, costs)
    return solution._replace(multipliers=scores)


def _run_newton(problem: BinaryProblem, X: FloatArray, max_iter: int) -> tuple[int, bool]:
    system = ColumnSystem(X, problem.costs)
    if not problem.is_hinge or X.size <= BLOCK_SIZE // 4 or problem.tol >= COARSE_TOL:
        return run_newton(problem, system, max_iter)
    initial_count, _ = run_newton(problem._replace(tol=COARSE_TOL), system, max_iter)
    final_count, converged = solve_near_margin(problem, max_iter - initial_count)
    return initial_count + final_count, converged


def _run_coordinate_descent(problem: BinaryProblem, max_iter: int) -> tuple[int, bool]:
    solver = DualCoordinateDescent(problem)
    while solver.advance(max_iter):
        pass
    return solver.iteration_count, solver.converged


def _run_descent_then_newton(problem: BinaryProblem, max_iter: int) -> tuple[int, bool]:
    """Coordinate descent finds the support vectors quickly, but their multipliers slowly.

    Newton's method takes over once coordinate descent has cost as much as it is expected to.
    """
    solver = DualCoordinateDescent(problem)
    while solver.advance(max_iter):
        newton_work = estimate_newton_work(problem)
        is_slow = solver.iteration_count > max_iter // 3 and newton_work < np.inf
        if is_slow or solver.work > newton_work:
            step_count, converged = solve_near_margin(problem, max_iter - solver.iteration_count)
            return solver.iteration_count + step_count, converged
    return solver.iteration_count, solver.converged


def _solve_centered(problem: Problem, solve: BinarySolver) -> Solution:
    """Solve on centred columns, on which coordinate descent needs far fewer passes."""
    design, means = problem.training_set.design.center_columns()
    _ = design.squared_norms, design.compressed_rows  # cached once, instead of by each thread
    solution = _solve_each_class(problem, design, solve)
    solution.theta[-1] -= means @ solution.theta[:-1]
    return solution


def _solve_each_class(problem: Problem, design: DesignMatrix, solve: BinarySolver) -> Solution:
    _, _, sample_weights, output_count, *_ = problem.training_set
    theta = np.zeros((output_count, design.column_count + 1))
    alpha, costs = np.zeros((output_count, design.row_count)), problem.C * sample_weights

    def solve_output(k: int) -> tuple[int, bool]:
        settings = costs, problem.is_hinge, problem.tol
        return solve(BinaryProblem(design, _get_signs(problem, k), *settings, theta[k], alpha[k]))

    # On small data, threads would mostly wait for the GIL.
    n_jobs = design.n_jobs if design.entry_count > BLOCK_SIZE // 8 else 1
    results = parallel_map(solve_output, range(output_count), n_jobs)
    iteration_counts, converged = zip(*results, strict=True)
    return Solution(theta.T, max(iteration_counts), all(converged), multipliers=alpha)


def _get_signs(problem: Problem, output: int) -> FloatArray:
    """Return one row of `encode_signs`. With many classes, all rows would be larger than X."""
    _, class_indices, _, output_count, *_ = problem.training_set
    return encode_signs(class_indices == output + (output_count == 1), 1)[0]
