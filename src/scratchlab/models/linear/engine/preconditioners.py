"""Approximate inverses of the Hessian. They affect a solver's speed, and not its optimum.

For one output, with h_i the second derivative of row i's loss, the Hessian in the weights is

    sum_i h_i (x_i - mean) (x_i - mean)' + ridge * I

once the columns are centred on their h-weighted mean, which decouples them from the intercept.
`h` is (outputs, rows), or (1, rows) for a Hessian that all outputs share. `ridge` is a number,
or (columns, 1).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import get_lapack_funcs

from scratchlab.models.linear.engine.design_matrix import DesignMatrix
from scratchlab.models.linear.engine.objective import Objective
from scratchlab.models.linear.engine.products import BLOCK_SIZE, as_dense, multiply_transposed
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix
from scratchlab.runtime.threads import parallel_map, raise_if_cancelled, split_range


class DiagonalPreconditioner:
    """The Hessian's diagonal for each output: dividing by it centres and scales the columns."""

    def __init__(self, objective: Objective, h: NDArray[Any], ridge: float | FloatArray) -> None:
        self.design, self.dtype, self.ridge = objective.design, objective.dtype, np.ravel(ridge)

        def compute_moments(rows: slice, X: Matrix) -> list[Any]:
            moments = (multiply_transposed(X, h[:, rows].T, squared) for squared in (False, True))
            return [h[:, rows].sum(axis=1), *moments]

        total_curvatures, sums, squares = self.design.sum_blocks(compute_moments, self.dtype)
        self.total_curvatures = np.maximum(total_curvatures, 1e-30)
        self.means = sums * (self.design.fit_intercept / self.total_curvatures)
        # The lower bound replaces a variance that the subtraction loses to rounding.
        lower_bound = 100 * np.finfo(self.dtype).eps * squares
        self.diagonal = np.maximum(squares - sums * self.means, lower_bound)
        self.diagonal *= self._get_rank_correction()
        self.diagonal += ridge
        self.diagonal[self.diagonal == 0] = 1.0

    def _get_rank_correction(self) -> float:
        """With fewer rows than columns, all curvature and every gradient lie in the rows' span."""
        design = self.design
        return 1.0 if design.is_sparse else max(1.0, design.column_count / design.row_count)

    def solve(self, gradient: FloatArray) -> FloatArray:
        """Return the inverse Hessian times `gradient`."""
        step = np.empty_like(gradient)
        weights = np.multiply(self.means, -gradient[-1], out=step[:-1])
        weights += gradient[:-1]
        self._solve_centered(weights)
        step[-1] = gradient[-1] / self.total_curvatures - np.einsum("jk,jk->k", self.means, weights)
        return step

    def _solve_centered(self, weights: FloatArray) -> None:
        weights /= self.diagonal


class CholeskyPreconditioner(DiagonalPreconditioner):
    """Also decorrelates the columns, with a Cholesky factor for each row of `h`."""

    def __init__(self, objective: Objective, h: NDArray[Any], ridge: float | FloatArray) -> None:
        super().__init__(objective, h, ridge)
        self.scales = self.diagonal**-0.5
        n_jobs = self.design.n_jobs if self.design.entry_count > BLOCK_SIZE else 1
        self.factors = parallel_map(lambda k: self._factorize(h[k], k), range(len(h)), n_jobs)
        self.solve_packed = get_lapack_funcs("pptrs", dtype=self.dtype)

    def _get_rank_correction(self) -> float:
        return 1.0

    def _factorize(self, h: NDArray[Any], output: int) -> NDArray[Any]:
        design, dtype, scales = self.design, self.dtype, self.scales[:, output]
        rows, weights = _sample_rows(h, _get_sample_size(design))
        hessian = np.zeros((design.column_count, design.column_count), dtype)
        for block in split_range(len(rows), max(512, BLOCK_SIZE // design.column_count)):
            raise_if_cancelled()
            X: NDArray[Any] = as_dense(design.X[rows[block]]).astype(dtype, copy=False)
            X -= self.means[:, output].astype(dtype)
            X *= np.sqrt(weights[block, None], dtype=dtype)
            X *= scales.astype(dtype)
            hessian += X.T @ X
        # After scaling, the exact diagonal is 1. It is used for columns that the sample missed.
        diagonal = hessian.diagonal() + self.ridge * scales**2
        diagonal[diagonal < 0.5] = 1.0
        cholesky, pack = get_lapack_funcs(("potrf", "trttp"), dtype=dtype)
        jitter = 30 * np.finfo(dtype).eps
        while True:  # with collinear columns, only the jitter makes the matrix positive definite
            np.fill_diagonal(hessian, diagonal * (1 + jitter))
            factor, error_code = cholesky(hessian.T, lower=True)
            if not error_code:
                return pack(factor, uplo="L")[0]
            jitter *= 100

    def _solve_centered(self, weights: FloatArray) -> None:
        weights *= self.scales
        for k, factor in enumerate(self.factors):
            outputs = slice(None) if len(self.factors) == 1 else slice(k, k + 1)
            right_side = weights[:, outputs]
            weights[:, outputs] = self.solve_packed(len(weights), factor, right_side, lower=True)[0]
        weights *= self.scales


def estimate_cholesky_cost(objective: Objective, h: NDArray[Any]) -> float:
    """Return the time to build a `CholeskyPreconditioner`, in evaluations of the gradient."""
    design, output_count = objective.design, objective.training_set.output_count
    if max(len(h), 8) * design.column_count**2 > max(design.entry_count, 1 << 25):
        return np.inf  # too large to store or to factorise
    effective_row_count = float(h.sum()) ** 2 / (float(np.vdot(h, h)) + 1e-40)
    row_count = min(effective_row_count, len(h) * _get_sample_size(design))
    cost = design.column_count**2 * (row_count + len(h) * (design.column_count / 3 + 300))
    return cost / ((18 if design.is_sparse else 6) * design.entry_count * (output_count + 6) + 1e7)


def _get_sample_size(design: DesignMatrix) -> int:
    column_count = design.column_count
    return max(4 * column_count, min(design.row_count // 32, 200 * column_count), 1000)


def _sample_rows(h: NDArray[Any], sample_size: int) -> tuple[IndexArray, NDArray[Any]]:
    """Return a systematic sample of rows, with probabilities proportional to `h`, and weights."""
    if len(h) <= sample_size:
        return np.arange(len(h)), h
    interval = h.sum() / sample_size + 1e-30
    cumulative = np.minimum(h, interval, dtype=np.float64)
    np.cumsum(cumulative, out=cumulative)
    rows = np.searchsorted(cumulative, np.arange(interval / 2, cumulative[-1], interval))
    return rows, np.maximum(h[rows], interval)
