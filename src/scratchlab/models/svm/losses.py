"""The formulas of the linear SVM: the hinge losses, and the coordinate update on the dual.

The dual has a multiplier alpha_i for each row. With w = sum_i alpha_i t_i x_i, it minimises

    |w|^2 / 2  +  sum_i ridge_i * alpha_i^2 / 2  -  sum_i alpha_i

subject to 0 <= alpha_i <= upper_bound_i and, for the intercept, sum_i alpha_i t_i = 0. A function
marked `register_jitable` is plain Python, which Numba compiles into the loops that call it.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from scratchlab.models.linear.losses import LossTerms
from scratchlab.runtime.arrays import BoolArray, FloatArray, IndexArray


def encode_signs(class_indices: IndexArray | BoolArray, output_count: int) -> FloatArray:
    """Return t (outputs, rows): +1 on the output's class, else -1. A single output is class 1."""
    positive_classes = np.arange(output_count)[:, None] + (output_count == 1)
    return 2.0 * (class_indices == positive_classes) - 1.0


@register_jitable
def compute_hinge_loss(slack: Any) -> Any:
    """Return max(0, slack), elementwise, where slack = 1 - t z for the score z."""
    return np.maximum(slack, 0.0)


def compute_squared_hinge_loss(scores: FloatArray, class_indices: IndexArray) -> LossTerms:
    """Return sum_k max(0, 1 - t_k z_k)^2 and its derivatives, for scores z (outputs, rows)."""
    signs = encode_signs(class_indices, len(scores))
    hinge = compute_hinge_loss(1 - signs * scores)
    # The 1e-9 keeps a Newton step finite when no row is inside the margin.
    return (hinge * hinge).sum(axis=0), -2 * signs * hinge, 2.0 * (hinge > 0) + 1e-9


def compute_squared_hinge_multipliers(slack: FloatArray, costs: FloatArray) -> FloatArray:
    """Return the squared hinge's optimal multipliers: 2 * costs_i * max(0, slack_i)."""
    return 2 * costs * compute_hinge_loss(slack)


def compute_dual_terms(costs: FloatArray, is_hinge: bool) -> tuple[FloatArray, FloatArray]:
    """Return the dual's `ridge` and `upper_bound` (rows,), for costs_i = C * s_i.

    They are 0 and costs_i for the hinge, and 1 / (2 costs_i) and infinity for its square.
    """
    return (0 * costs, costs) if is_hinge else (0.5 / costs, np.inf * costs)


@register_jitable
def compute_dual_gradient(sign: float, score: float, ridge: float, alpha: float) -> float:
    """Return the dual's derivative in one multiplier: t_i z_i - 1 + ridge_i * alpha_i."""
    return sign * score - 1 + ridge * alpha


@register_jitable
def update_multiplier(alpha: float, gradient: float, curvature: float, upper_bound: float) -> float:
    """Return clip(alpha_i - gradient / curvature, 0, upper_bound_i), the minimum along alpha_i.

    The curvature is |x_i|^2 + ridge_i. The weights then move by t_i x_i times the change.
    """
    return min(max(alpha - gradient / curvature, 0.0), upper_bound)
