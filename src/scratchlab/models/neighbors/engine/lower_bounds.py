"""Sketches: short float32 vectors that give lower bounds on the distances between rows.

Split a centered row a into its coordinates Pa along a few orthonormal directions, and a residual
of norm r_a. By Cauchy-Schwarz, a·b ≤ Pa·Pb + r_a·r_b. So with the sketch s_a = (Pa, r_a),

    |a − b|² / 2  =  |a|²/2 + |b|²/2 − a·b  ≥  |a|²/2 + |b|²/2 − s_a·s_b

That holds for any directions; the principal components make it tight. If no few directions hold
most of the variance, the sketch is the whole row. Cosine is the same on unit vectors, and most
Minkowski distances are at least a known multiple of the Euclidean one.

Manhattan, Hamming and Chebyshev (p = 1 or ∞) are instead bounded by the same distance between the
sketches. These are the whole rows, or for Manhattan the sums over groups of columns, since within
each group |Σ (a_j − b_j)| ≤ Σ |a_j − b_j|.

A row's *offset* is its |a|²/2, or 0 for those three, minus more than float32's rounding error, so
that a true neighbor is never excluded.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from scratchlab.models.neighbors.distances import COSINE, HAMMING, Metric
from scratchlab.models.neighbors.engine.compilation import (
    REORDER_SUMS,
    Array,
    jit_formula,
    jit_loop,
)
from scratchlab.models.neighbors.engine.dense_rows import compute_coordinates, convert_queries
from scratchlab.models.neighbors.engine.projections import select_directions
from scratchlab.models.validation import as_readonly_array
from scratchlab.runtime.arrays import Matrix

FLOAT32_ROUNDOFF = 2.0**-24


@dataclass
class Sketcher:
    metric: Metric
    center: Array
    scale: float  # brings typical values near 1, far from float32's limits
    directions: Array | None = None  # (features, width); with components, the last column is for r

    @classmethod
    def select(cls, X: Array, queries: Matrix, metric: Metric, k: int) -> Self:
        """Return the sketcher with the least estimated work on a sample of X and `queries`."""
        if metric.kind == HAMMING:  # only equality matters
            return cls(metric, np.zeros(X.shape[1]), 1.0)
        query_count = queries.shape[0]
        # A larger sample finds better directions, which pays only for many pairs of rows.
        sample = X[:: -(-len(X) // (2048 if query_count * len(X) > 1e8 else 1024))]
        points = compute_coordinates(sample[:: -(-len(sample) // 32)].astype(np.float64), metric)
        center = points.mean(axis=0)
        spread = np.abs(points - center).max()
        sketcher = cls(metric, center, 1 / spread if 1e-100 < spread < 1e140 else 1.0)
        # Selecting directions takes as long as estimating a few million pairs without them.
        if metric.p != np.inf and query_count >= 128 and query_count * len(X) > 1e7:
            trials = convert_queries(X, queries[:: query_count // (16 if metric.p == 1 else 64)])
            sample, trials = (sketcher.compute_sketches(rows)[0] for rows in (sample, trials))
            sketcher.directions = select_directions(sample, trials, metric.p, k, X, query_count)
        return sketcher

    @property
    def width(self) -> int:
        return len(self.center) if self.directions is None else self.directions.shape[1]

    def compute_threshold_coefficients(self) -> tuple[float, float]:
        """Return `factor` and `exponent` such that bound ≤ factor · distance ** exponent."""
        margin, p = 1 + 8 * FLOAT32_ROUNDOFF, self.metric.p
        if p in (1, np.inf):
            return self.scale * margin, 1.0
        if self.metric.kind == COSINE:
            return self.scale**2 * margin, 1.0
        norm_ratio = max(1.0, len(self.center) ** (1 - 2 / p))
        return self.scale**2 / 2 * norm_ratio * margin, 2 / p

    def compute_sketches(self, X: Array) -> tuple[Array, Array]:
        """Return the sketches (rows, width) and the offsets (rows,)."""
        kind, p = self.metric
        if kind == HAMMING:
            return np.clip(X, -1e30, 1e30, dtype=np.float64).astype(np.float32), np.zeros(len(X))
        centered, squared_norms = np.empty(X.shape, np.float32), np.empty(len(X))
        origin = self.center, self.scale, kind == COSINE
        _center_rows(as_readonly_array(X), origin, centered, squared_norms)
        is_overflow = ~(squared_norms < 1e30)  # of float32: such a row is always a candidate
        centered[is_overflow] = squared_norms[is_overflow] = 0
        error = (X.shape[1] + 16) * FLOAT32_ROUNDOFF  # of one sum, relative to the rows' norms
        sketches: Array = centered if self.directions is None else centered @ self.directions
        if self.directions is not None and p == 1:
            error *= 2
        elif self.directions is not None:
            error *= 2 * np.sqrt(sketches.shape[1]) + 2
            residuals = squared_norms * (1 + error) - np.einsum("ij,ij->i", sketches, sketches)
            sketches[:, -1] = np.sqrt(np.maximum(residuals, 0))
        if p in (1, np.inf):
            offsets = -error * np.sqrt(squared_norms * (X.shape[1] if p == 1 else 1))
        else:
            offsets = squared_norms / 2 * (1 - 2 * error)
        # Absolute margins cover underflow, and the rounding of a cosine.
        offsets -= 1e-30 + (1e-12 * self.scale**2 if kind == COSINE else 0)
        return sketches, np.where(is_overflow, -np.inf, offsets)


@jit_loop(fastmath=REORDER_SUMS)
def _center_rows(X: Array, origin: tuple, out: Array, squared_norms: Array) -> None:
    """Write (x − center) · scale to `out`. For cosine, x is the row's unit vector."""
    center, scale, is_cosine = origin
    for row in range(len(X)):
        total = 0.0
        if is_cosine:
            for j in range(X.shape[1]):
                total += np.float64(X[row, j]) * np.float64(X[row, j])
        inverse_norm, total = 1 / np.sqrt(total) if total > 0 else 1.0, 0.0
        for j in range(X.shape[1]):
            out[row, j] = value = _center_value(X[row, j], inverse_norm, center[j], scale)
            total += value * value
        squared_norms[row] = total


@jit_formula  # not reordered, because scaling first would cancel digits
def _center_value(value: float, inverse_norm: float, center: float, scale: float) -> float:
    return (value * inverse_norm - center) * scale
