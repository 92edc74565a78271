"""Limited-memory BFGS, restarted at growing intervals with a new preconditioner."""

from collections import deque
from typing import Any

import numpy as np
from scipy.linalg.blas import daxpy

from scratchlab.models.linear.engine.objective import Iterate, Objective, Solution
from scratchlab.models.linear.engine.preconditioners import (
    CholeskyPreconditioner,
    DiagonalPreconditioner,
    estimate_cholesky_cost,
)
from scratchlab.runtime.arrays import FloatArray

MIN_MEMORY_SIZE, MAX_MEMORY_SIZE = 3, 10  # in steps
MAX_MEMORY_BYTES = 64_000_000
ILL_CONDITIONED_ITERATION_COUNT = 30  # from here on, a Cholesky factor is built at any cost

# A step, the change of the gradient over it, and their dot product.
type Memory = deque[tuple[FloatArray, FloatArray, float]]


def run_lbfgs(
    objective: Objective,
    theta: FloatArray,
    tol: float,
    max_iter: int,
    center_steps: bool = False,
    is_final: bool = True,
) -> Solution:
    """Minimise `objective` from `theta`.

    With `center_steps`, steps sum to zero over the outputs, since softmax ignores their mean.
    Without `is_final`, another solver follows, and only the strict convergence test applies.
    """
    if tol < 1e-5:
        objective.dtype = np.float64
    current = objective.evaluate(theta)
    history = [current.value]
    memory_size = MAX_MEMORY_BYTES // (2 * theta.nbytes)
    memory: Memory = deque(maxlen=min(max(memory_size, MIN_MEMORY_SIZE), MAX_MEMORY_SIZE))
    needs_restart, last_restart, restart_interval = True, 0, 2
    is_damped, damping = False, 4.0
    centering = np.eye(theta.shape[1]) - 1 / theta.shape[1]

    while True:
        iteration = len(history) - 1
        if needs_restart or _is_stale(history[last_restart:], restart_interval):
            if needs_restart or history[last_restart] > 1.5 * current.value:
                memory.clear()  # the curvature has changed too much since those steps
            preconditioner: Any = None  # freed before the next is built
            preconditioner = _build_preconditioner(
                objective, current, iteration, damping * is_damped
            )
            needs_restart, last_restart, restart_interval = False, iteration, restart_interval + 1
            damping /= 8 if is_damped else 1
        direction = _compute_direction(current.gradient, memory, preconditioner)
        if center_steps:
            direction = direction @ centering
        converged = current.has_converged(direction, tol)
        if converged and is_damped:  # damping understates the decrease, so test again without it
            is_damped, needs_restart = False, True
            continue
        if converged or iteration >= max_iter:
            # At max_iter, scikit-learn's gradient test suffices if the decrease is small too.
            if not converged and is_final and np.abs(current.gradient).max() <= tol:
                converged = current.has_converged(direction, tol**0.5)
            return Solution(current.theta, iteration, converged, history)

        trial, length = objective.search_line(current, direction)
        if length < 0.1 and not is_damped:  # the full step overshot by a factor of 10
            is_damped = needs_restart = True
        elif length < 0.1:
            damping = min(3 * damping, 4.0)
        is_stalled = not length or iteration == 2 * ILL_CONDITIONED_ITERATION_COUNT
        if is_stalled and objective.dtype == np.float32:  # rounding may be the cause
            objective.dtype, needs_restart = np.float64, True
            trial = objective.evaluate(trial.theta)
        elif not length:
            return Solution(current.theta, iteration, False, history)
        step, change = trial.theta - current.theta, trial.gradient - current.gradient
        if (curvature := float(np.vdot(step, change))) > 0:
            memory.append((step, change, curvature))
        current = trial
        history.append(current.value)


def _is_stale(history: list[float], interval: int) -> bool:
    """Return whether to replace the preconditioner that was built at the objective `history[0]`."""
    if history[0] < 1.05 * history[-1]:  # the curvature has hardly changed
        interval *= 2
    if len(history) <= interval:
        return False
    return history[-2] - history[-1] >= 0.02 * (history[-3] - history[-2])  # convergence is slow


def _build_preconditioner(
    objective: Objective, current: Iterate, iteration: int, damping: float
) -> DiagonalPreconditioner:
    """Return the best preconditioner that costs little more than the iterations so far.

    Under a weak penalty, a column that only confident rows use has almost no curvature, and Newton
    steps overshoot along it. Damping adds curvature in proportion to each column's squared range.
    """
    design, damping = objective.design, damping * current.value
    curvatures = objective.curvatures if current.theta.any() else objective.curvatures[:1]
    ridge = objective.penalty_strength + (
        damping * design.column_ranges[:, None] ** 2 / design.row_count if damping else 0.0
    )
    budget: float = iteration + (-10 if design.is_uncorrelated else 4)
    if iteration >= ILL_CONDITIONED_ITERATION_COUNT:
        budget = np.inf
    if estimate_cholesky_cost(objective, curvatures) < budget:
        return CholeskyPreconditioner(objective, curvatures, ridge)
    mean_curvatures = curvatures.mean(axis=0, keepdims=True)
    if estimate_cholesky_cost(objective, mean_curvatures) < budget:
        return CholeskyPreconditioner(objective, mean_curvatures, ridge)
    return DiagonalPreconditioner(objective, curvatures, ridge)


def _compute_direction(
    gradient: FloatArray, memory: Memory, preconditioner: DiagonalPreconditioner
) -> FloatArray:
    """Return the approximate inverse Hessian times `gradient`, by the two-loop recursion."""
    if not memory:
        return preconditioner.solve(gradient)
    direction, coefficients = gradient.copy(), []
    for step, change, curvature in reversed(memory):
        coefficients.append(np.vdot(step, direction) / curvature)
        daxpy(change.ravel(), direction.ravel(), a=-coefficients[-1])
    _, change, curvature = memory[-1]
    direction = preconditioner.solve(direction)
    direction *= curvature / np.vdot(change, preconditioner.solve(change))
    for step, change, curvature in memory:
        correction = coefficients.pop() - np.vdot(change, direction) / curvature
        daxpy(step.ravel(), direction.ravel(), a=correction)
    return direction
