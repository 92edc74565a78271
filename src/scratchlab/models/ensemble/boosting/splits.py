"""The formulas that score a split and give a leaf its value.

G and H are the sums of the gradients and hessians of a node's rows, and λ is `l2_regularization`.
Adding v to those rows' scores changes the penalised loss by about G v + (H + λ) v² / 2. A score
is twice the decrease of that approximation at its minimum.
"""

from scratchlab.runtime.jit import jit_inline

# A leaf needs this much hessian, at a mean row weight of 1, or its Newton step is unreliable.
MIN_LEAF_HESSIAN = 1e-3
# A gain below this fraction of the node's score is a rounding error.
GAIN_TOLERANCE = 1e-13
# A category needs the hessian of this many average rows to be sorted; the others go right.
MIN_CATEGORY_SUPPORT = 10.0
CATEGORY_SMOOTHING = 10.0


@jit_inline
def compute_leaf_value(
    gradient: float, hessian: float, l2: float, lower_bound: float, upper_bound: float
) -> float:
    """Return the Newton step v = -G / (H + λ), within the bounds of the monotonic constraints."""
    return min(max(-gradient / (hessian + l2), lower_bound), upper_bound)


@jit_inline
def compute_leaf_score(gradient: float, value: float) -> float:
    """Return -G v, which is G² / (H + λ) for a value within the bounds."""
    return -gradient * value


@jit_inline
def compute_split_score(
    left_gradient: float,
    left_hessian: float,
    right_gradient: float,
    right_hessian: float,
    l2: float,
) -> float:
    """Return G_L² / (H_L + λ) + G_R² / (H_R + λ). The gain is this minus the node's own score."""
    left, right = left_hessian + l2, right_hessian + l2
    # A common denominator saves one of two divisions.
    return (left_gradient**2 * right + right_gradient**2 * left) / (left * right)


@jit_inline
def compute_category_key(gradient: float, hessian: float) -> float:
    """Return a smoothed G / H. In the order of G / H, the best subset of categories is a prefix."""
    return gradient / (hessian + CATEGORY_SMOOTHING)
