"""Bounds on kernel values, and the choice between float32 and float64 that follows from them."""

from typing import Any

import numpy as np

from scratchlab.models.svm.kernels import LINEAR, POLYNOMIAL, RBF, Kernel
from scratchlab.runtime.arrays import FloatArray

MIN_FLOAT32_ROW_COUNT = 1000


def select_dtype(
    kernel: Kernel, squared_norms: FloatArray, costs: FloatArray, class_count: int, tol: float
) -> str:
    """Return "float32" for a large problem in which its rounding errors stay below `tol`."""
    is_in_range = is_in_float32_range(kernel, squared_norms)
    if not is_in_range or len(costs) < MIN_FLOAT32_ROW_COUNT or kernel.kind == LINEAR:
        return "float64"
    # A residual sums the independent errors of a pair's rows, each times at most C_i.
    with np.errstate(over="ignore", invalid="ignore"):
        errors = 2.0**-24 * costs * _compute_magnitudes(kernel, squared_norms)
        error = np.linalg.norm(errors) * np.sqrt(2 / class_count)
    return "float32" if error <= min(tol, 1e-3) else "float64"


def is_in_float32_range(kernel: Kernel, squared_norms: FloatArray) -> bool:
    """Return whether float32 holds these rows' kernel values. Raise if float64 does not."""
    largest_norm = squared_norms.max()
    magnitude = _compute_magnitudes(kernel, largest_norm)
    if not magnitude < 1e300:
        raise ValueError(
            "The kernel values overflow float64. Rescale X, or reduce gamma or degree."
        )
    return max(kernel.gamma, float(largest_norm), float(magnitude)) < 1e30


def compute_max_feature_norm(kernel: Kernel, squared_norms: FloatArray) -> float:
    """Return a bound on sqrt(K(x, x)), or infinity unless the kernel is positive semidefinite."""
    if kernel.kind == RBF:
        return 1.0
    if kernel.kind == LINEAR or (kernel.kind == POLYNOMIAL and kernel.coef0 >= 0):
        return float(np.sqrt(_compute_magnitudes(kernel, squared_norms.max())))
    return np.inf


def _compute_magnitudes(kernel: Kernel, squared_norms: Any) -> Any:
    """Return, for each row, a bound on its kernel values and on their error in rounding units."""
    if kernel.kind == LINEAR:
        return squared_norms
    with np.errstate(over="ignore", invalid="ignore"):
        argument = kernel.gamma * squared_norms + (0 if kernel.kind == RBF else abs(kernel.coef0))
        if kernel.kind == POLYNOMIAL:
            return max(kernel.degree, 1) * argument**kernel.degree
        return 1 + 2 * argument
