"""The dual problem of the two-class SVM, and sequential minimal optimisation (SMO).

Row i has a sign y_i = +1 or -1 and a multiplier 0 <= alpha_i <= C_i. In terms of the signed
coefficients beta_i = y_i alpha_i, the decision function is f(x) = sum_i beta_i K(x_i, x) + b, and
the dual problem is to maximise

    D = sum_i y_i beta_i  -  1/2 sum_ij beta_i beta_j K(x_i, x_j)

subject to sum_i beta_i = 0 and lower_i <= beta_i <= upper_i. The gradient of D is the residual

    r_i = y_i - sum_j beta_j K(x_i, x_j).

Moving weight from beta_j to beta_i keeps the sum at 0, and raises D if r_i > r_j. SMO repeats that
step until no pair that can move has r_i - r_j > tol.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from scratchlab.models.svm.engine.kernel.vector_math import VECTOR_FLAGS, pack_index, unpack_index
from scratchlab.runtime.arrays import FloatArray
from scratchlab.runtime.intrinsics import select_maximum
from scratchlab.runtime.jit import jit

# Duplicate rows have curvature 0, and the sigmoid kernel can have a negative one.
MIN_CURVATURE = 1e-12

# A step is plain Python, which Numba compiles into the loop that calls it.
jit_step = register_jitable(forceinline=True, fastmath=VECTOR_FLAGS, _nrt=False)


@register_jitable
def compute_bounds(sign: Any, cost: Any) -> tuple[Any, Any]:
    """Return the bounds of beta_i, elementwise: [0, C_i] if y_i = +1, else [-C_i, 0]."""
    return np.minimum(sign * cost, 0.0), np.maximum(sign * cost, 0.0)


@jit(no_cfunc_wrapper=True, _nrt=False)
def compute_dual_objective(beta: FloatArray, signs: FloatArray, residuals: FloatArray) -> float:
    """Return D = y . beta - beta' K beta / 2, where K beta = y - r."""
    objective = 0.0
    for i in range(len(beta)):
        objective += signs[i] * beta[i] - beta[i] * (signs[i] - residuals[i]) / 2
    return objective


@jit_step
def compute_curvature(k_ii: float, k_jj: float, k_ij: float) -> float:
    """Return K_ii + K_jj - 2 K_ij: the squared distance of rows i and j in the feature space."""
    return max(k_ii + k_jj - 2.0 * k_ij, MIN_CURVATURE)


@jit_step
def select_first_row(beta: FloatArray, residuals: FloatArray, upper: FloatArray) -> int:
    """Return the row i with the largest residual among those whose beta can increase."""
    best = -np.inf  # `pack_index` turns an argmax into a maximum, which the compiler vectorises
    for i in range(len(beta)):
        residual = residuals[i]
        best = select_maximum(best, pack_index(residual if beta[i] < upper[i] else -1e300, i))
    return unpack_index(best)


@jit_step
def select_second_row(
    i: int, K: Any, diagonal: Any, beta: FloatArray, residuals: FloatArray, lower: FloatArray
) -> tuple[int, float]:
    """Return the row j whose step with row i raises D most, and the largest r_i - r_j.

    A full step raises D by (r_i - r_j)^2 / (2 curvature), and needs a beta_j that can decrease.
    """
    best = largest_violation = 0.0
    for j in range(len(beta)):
        difference = max(residuals[i] - residuals[j], 0.0)
        violation = difference if beta[j] > lower[j] else 0.0
        gain = violation * violation / compute_curvature(diagonal[i], diagonal[j], K[i, j])
        best = select_maximum(best, pack_index(gain, j))
        largest_violation = select_maximum(largest_violation, violation)
    return unpack_index(best), largest_violation


@register_jitable(forceinline=True, fastmath={"contract"}, _nrt=False)
def update_pair(
    i: int,
    j: int,
    K: Any,
    beta: FloatArray,
    residuals: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
) -> None:
    """Maximise D over beta_i and beta_j: take Newton's step, clipped to their bounds."""
    newton_step = (residuals[i] - residuals[j]) / compute_curvature(K[i, i], K[j, j], K[i, j])
    max_increase, max_decrease = upper[i] - beta[i], beta[j] - lower[j]
    step = min(newton_step, max_increase, max_decrease)
    # Assigning the bound avoids a rounding error that would leave beta just inside it.
    beta[i] = upper[i] if step == max_increase else beta[i] + step
    beta[j] = lower[j] if step == max_decrease else beta[j] - step
    for k in range(len(residuals)):
        residuals[k] -= step * (np.float64(K[i, k]) - np.float64(K[j, k]))


@jit(fastmath={"nnan", "nsz"}, no_cfunc_wrapper=True, _nrt=True)
def run_smo(
    K: Any,
    beta: FloatArray,
    residuals: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
    tol: float,
    max_iter: int,
) -> int:
    """Update `beta` and `residuals` for the kernel matrix K, and return the number of steps."""
    diagonal = np.empty(len(beta))
    for i in range(len(beta)):
        diagonal[i] = K[i, i]
    for iteration in range(max_iter):
        i = select_first_row(beta, residuals, upper)
        j, largest_violation = select_second_row(i, K, diagonal, beta, residuals, lower)
        if largest_violation <= tol:
            return iteration
        update_pair(i, j, K, beta, residuals, lower, upper)
    return max_iter


@jit(no_cfunc_wrapper=True, _nrt=False)
def compute_intercept(
    beta: FloatArray, residuals: FloatArray, lower: FloatArray, upper: FloatArray
) -> tuple[float, float, float]:
    """Return the intercept b, and the lower and upper limits that optimality sets on it.

    It requires b >= r_i where beta_i can increase, and b <= r_i where it can decrease. A free
    row, whose beta can do both, is on the margin and has b = r_i. The limits cross until the
    optimum is reached.
    """
    lower_limit, upper_limit, free_total, free_count = -np.inf, np.inf, 0.0, 0
    for i in range(len(beta)):
        can_increase, can_decrease = beta[i] < upper[i], beta[i] > lower[i]
        lower_limit = max(lower_limit, residuals[i] if can_increase else -np.inf)
        upper_limit = min(upper_limit, residuals[i] if can_decrease else np.inf)
        if can_increase & can_decrease:
            free_total += residuals[i]
            free_count += 1
    intercept = free_total / free_count if free_count else (lower_limit + upper_limit) / 2
    return intercept, lower_limit, upper_limit
