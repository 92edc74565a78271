"""The normal distribution: its mean and variance, and the terms of its log-density.

    −2 log N(x; μ, σ²)  =  log(2π σ²) + (x − μ)² / σ²

Only deviations from a mean are squared: for timestamps, E[x²] − E[x]² has no correct digit.
"""

from typing import NamedTuple

import numpy as np

from scratchlab.runtime.arrays import FloatArray
from scratchlab.runtime.jit import jit_inline


class Moments(NamedTuple):
    """Σ w, μ = Σ w·x / Σ w and Σ w·(x − μ)² over the observed values, each (classes, features)."""

    weight: FloatArray
    mean: FloatArray
    squared_deviation_sum: FloatArray


def compute_moments(center: FloatArray, deviation_sums: FloatArray) -> Moments:
    """Return the moments from Σ w, Σ w·d and Σ w·d², where d = x − `center`."""
    weight, linear_sum, square_sum = deviation_sums
    shift = _divide_or_zero(linear_sum, weight)
    return Moments(weight, center + shift, np.maximum(square_sum - linear_sum * shift, 0.0))


def compute_variance(moments: Moments) -> FloatArray:
    """Return σ² = Σ w·(x − μ)² / Σ w."""
    return _divide_or_zero(moments.squared_deviation_sum, moments.weight)


def merge_moments(a: Moments, b: Moments) -> Moments:
    """Return the moments of two batches together (Chan, Golub and LeVeque, 1979)."""
    weight = a.weight + b.weight
    fraction, delta = _divide_or_zero(b.weight, weight), b.mean - a.mean
    within = a.squared_deviation_sum + b.squared_deviation_sum
    return Moments(weight, a.mean + fraction * delta, within + a.weight * fraction * delta * delta)


def pool_moments(moments: Moments) -> Moments:
    """Return the moments of each feature over all classes, with shape (features,)."""
    weight = moments.weight.sum(axis=0)
    # Relative to one class's mean, so that a constant feature has a variance of exactly 0.
    origin = np.take_along_axis(moments.mean, moments.weight.argmax(axis=0)[None], axis=0)[0]
    deltas = moments.mean - origin
    shift = _divide_or_zero(np.einsum("cj,cj->j", moments.weight, deltas), weight)
    deltas -= shift
    between = np.einsum("cj,cj,cj->j", moments.weight, deltas, deltas)
    return Moments(weight, origin + shift, moments.squared_deviation_sum.sum(axis=0) + between)


def compute_log_normalizer(variance: FloatArray) -> FloatArray:
    """Return log(2π σ²), or 0 for an infinite variance, which omits the feature."""
    log_normalizer = np.log(2 * np.pi * variance)
    log_normalizer[variance == np.inf] = 0.0
    return log_normalizer


@jit_inline(fastmath={"reassoc", "contract"})
def compute_squared_z_score(x: float, mean: float, precision: float) -> float:
    """Return (x − μ)² / σ², where `precision` is 1 / σ²."""
    deviation = x - mean
    return deviation * deviation * precision


def compute_log_density(x: FloatArray, mean: FloatArray, variance: FloatArray) -> FloatArray:
    """Return log N(x; μ, σ²) = −½ [log(2π σ²) + (x − μ)² / σ²] for each class and feature."""
    z_score = getattr(compute_squared_z_score, "py_func", compute_squared_z_score)  # on arrays
    with np.errstate(over="ignore", invalid="ignore"):
        return -0.5 * (compute_log_normalizer(variance) + z_score(x, mean, 1 / variance))


@jit_inline(fastmath=False)
def compute_squared_z_score_change(x: float, mean: float, precision: float) -> float:
    """Return the squared z-score of x minus that of 0, x · (x − 2μ) / σ², for sparse rows."""
    return x * (x - 2 * mean) * precision


def _divide_or_zero(total: FloatArray, weight: FloatArray) -> FloatArray:
    return total / np.where(weight > 0, weight, np.inf)
