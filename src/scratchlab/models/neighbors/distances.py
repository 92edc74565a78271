"""The distances between two rows `a` and `b`, each of shape (features,).

Searches compare *reduced* distances, which omit the last step (the p-th root, or Hamming's
division) and so order rows identically. `zero` sets the type of a sum: int32 between rows of
bytes, which is exact and faster, and otherwise float64.
"""

from typing import Any, NamedTuple

import numpy as np

from scratchlab.models.neighbors.engine.compilation import Array, jit_formula, jit_sum

MINKOWSKI, COSINE, HAMMING = range(3)


class Metric(NamedTuple):
    kind: int  # MINKOWSKI, COSINE or HAMMING
    p: float  # the power to which each feature's term is raised


METRICS = {
    **dict.fromkeys(("euclidean", "l2"), Metric(MINKOWSKI, 2.0)),
    **dict.fromkeys(("manhattan", "cityblock", "l1"), Metric(MINKOWSKI, 1.0)),
    "chebyshev": Metric(MINKOWSKI, np.inf),
    "cosine": Metric(COSINE, 2.0),
    "hamming": Metric(HAMMING, 1.0),
}


def get_metric(name: str, p: float = 2) -> Metric:
    """Return the metric called `name`. Only "minkowski" uses `p`."""
    return Metric(MINKOWSKI, float(p)) if name == "minkowski" else METRICS[name]


@jit_sum
def compute_squared_euclidean_distance(a: Array, b: Array, zero: Any) -> float:
    """Return Σ_j (a_j − b_j)²."""
    cast, total = type(zero), zero
    for j in range(len(a)):
        difference = cast(cast(a[j]) - cast(b[j]))
        total = cast(total + difference * difference)
    return np.float64(total)


@jit_sum
def compute_manhattan_distance(a: Array, b: Array, zero: Any) -> float:
    """Return Σ_j |a_j − b_j|."""
    cast, total = type(zero), zero
    for j in range(len(a)):
        total = cast(total + abs(cast(cast(a[j]) - cast(b[j]))))
    return np.float64(total)


@jit_sum
def compute_reduced_minkowski_distance(a: Array, b: Array, metric: Metric) -> float:
    """Return Σ_j |a_j − b_j|^p, or for p = ∞ the Chebyshev distance max_j |a_j − b_j|."""
    total = 0.0
    for j in range(len(a)):
        total = add_term(total, np.float64(a[j]) - np.float64(b[j]), metric)
    return total


@jit_sum
def count_mismatches(a: Array, b: Array, zero: Any) -> float:
    """Return Σ_j [a_j ≠ b_j], the reduced Hamming distance."""
    cast, total = type(zero), zero
    for j in range(len(a)):
        total = cast(total + (a[j] != b[j]))
    return np.float64(total)


@jit_sum
def compute_dot_products(a: Array, b: Array, zero: Any) -> tuple[float, float, float]:
    """Return a·b, a·a and b·b."""
    cast, ab, aa, bb = type(zero), zero, zero, zero
    for j in range(len(a)):
        a_j, b_j = cast(a[j]), cast(b[j])
        ab, aa, bb = cast(ab + a_j * b_j), cast(aa + a_j * a_j), cast(bb + b_j * b_j)
    return np.float64(ab), np.float64(aa), np.float64(bb)


@jit_formula
def compute_cosine_distance(ab: float, aa: float, bb: float) -> float:
    """Return 1 − a·b / (|a| |b|) from the three dot products, or 1 if a row is all zeros."""
    if ab == 0:
        return 1.0
    # One division, unless it overflows, so that equal angles between integer rows tie exactly.
    squared_cosine = ab * ab / (aa * bb) if 1e-290 < aa * bb < 1e290 else ab / aa * (ab / bb)
    return 1 - np.copysign(np.sqrt(min(squared_cosine, 1.0)), ab)


@jit_formula
def compute_term(difference: float, metric: Metric) -> float:
    """Return one feature's term: |a_j − b_j|^p, or [a_j ≠ b_j] for Hamming."""
    if metric.p == 2:
        return difference * difference
    if metric.p == 1:
        return np.float64(difference != 0) if metric.kind == HAMMING else abs(difference)
    if metric.p == 3:  # much faster than `**`
        return difference * difference * abs(difference)
    return abs(difference) ** metric.p


@jit_formula
def add_term(total: float, difference: float, metric: Metric) -> float:
    """Return the reduced distance `total` extended by one feature."""
    if metric.p == np.inf:
        return max(total, abs(difference))
    return total + compute_term(difference, metric)


@jit_sum(inline="never")
def compute_reduced_distance(a: Array, b: Array, metric: Metric, zero: Any) -> float:
    """Return the reduced distance between `a` and `b` under `metric`."""
    if metric.kind == COSINE:
        return compute_cosine_distance(*compute_dot_products(a, b, zero))
    if metric.kind == HAMMING:
        return count_mismatches(a, b, zero)
    if metric.p == 2:
        return compute_squared_euclidean_distance(a, b, zero)
    if metric.p == 1:
        return compute_manhattan_distance(a, b, zero)
    return compute_reduced_minkowski_distance(a, b, metric)


def convert_reduced_distances(distances: Array, metric: Metric, feature_count: int) -> None:
    """Apply the last step in place: divide by `feature_count`, or take the p-th root."""
    if metric.kind == HAMMING:
        distances /= feature_count
    elif metric.kind == MINKOWSKI and metric.p not in (1, np.inf):
        distances **= 1 / metric.p
