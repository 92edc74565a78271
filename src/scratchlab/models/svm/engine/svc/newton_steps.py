"""Newton's method on the free coefficients, for problems on which SMO zigzags.

With a large C, or a linear kernel on unscaled columns, the free rows' kernel matrix is nearly
singular, and steps in two coefficients need millions of iterations to cross the flat directions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchlab.runtime.arrays import FloatArray

MAX_FREE_ROW_COUNT = 64
MAX_STEP_COUNT = 32


def take_newton_steps(
    K: NDArray[Any], beta: FloatArray, residuals: FloatArray, lower: FloatArray, upper: FloatArray
) -> None:
    """Raise the dual objective over the free `beta`, until a step ends inside the bounds."""
    for _ in range(MAX_STEP_COUNT):
        free = np.flatnonzero((beta > lower) & (beta < upper))
        if not 2 < len(free) <= MAX_FREE_ROW_COUNT:
            return
        free_rows = K[free, : len(beta)]
        hessian, gradient = free_rows[:, free].astype(np.float64), residuals[free]
        direction = _compute_direction(hessian, gradient - gradient.mean(), np.finfo(K.dtype).eps)
        slope, curvature = direction @ gradient, direction @ hessian @ direction
        if not slope > 0:
            return
        bounds = np.where(direction > 0, upper[free], lower[free])
        with np.errstate(divide="ignore"):
            distances = np.abs((bounds - beta[free]) / direction)
        step = min(distances.min(), slope / curvature if curvature > 0 else np.inf)
        if step == np.inf:
            return
        is_blocked = distances <= step
        new_beta = np.clip(beta[free] + step * direction, lower[free], upper[free])
        new_beta[is_blocked] = bounds[is_blocked]
        residuals -= (new_beta - beta[free]) @ free_rows
        beta[free] = new_beta
        if not is_blocked.any():
            return


def _compute_direction(hessian: FloatArray, gradient: FloatArray, epsilon: Any) -> FloatArray:
    """Return the d that maximises gradient . d - d' hessian d / 2 subject to sum(d) = 0."""
    size = len(gradient)
    system = np.ones((size + 1, size + 1))
    system[size, size] = 0
    # The ridge turns a flat direction into a long step, which a bound then stops.
    system[:size, :size] = hessian + np.eye(size) * (10 * epsilon * np.abs(hessian.trace()))
    try:
        direction = np.linalg.solve(system, np.append(gradient, 0))[:size]
    except np.linalg.LinAlgError:
        return np.zeros(size)
    return direction - direction.mean()
