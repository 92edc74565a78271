"""Two ways to solve for the linear SVM's Newton step.

`X` is float64, and its last column belongs to the intercept. The Hessian is

    I + sum_i curvature_i * x_i x_i',

without the identity's term for the intercept. The sum runs over the curved rows: those whose
multiplier is strictly between its bounds.
"""

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dposv, dpotrs

from scratchlab.models.linear.engine.products import (
    BLOCK_SIZE,
    as_dense,
    compute_gram,
    square_values,
)
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix
from scratchlab.runtime.threads import raise_if_cancelled

MAX_RHO = 1e6
# Beyond this ratio of the rows' curvature to the penalty's, `RowSystem` loses a step to rounding.
MAX_CURVATURE_RATIO = 1e13
MAX_DOMINANT_COLUMN_COUNT = 32


class ColumnSystem:
    """Factorises the Hessian itself, which is exact whatever the columns' scales."""

    def __init__(self, X: Matrix, costs: FloatArray) -> None:
        self.X, self.costs, self.max_rho = X, costs, MAX_RHO
        self.scales = np.sqrt(costs)[:, None] if costs.min() < costs.max() else None
        self.block_size = max(256, BLOCK_SIZE // 4 // X.shape[1])
        self.penalty_hessian = np.eye(X.shape[1])
        self.penalty_hessian[-1, -1] = 0.0

    def solve(self, curved_rows: IndexArray, rho: float, gradient: FloatArray) -> FloatArray:
        """Return the inverse Hessian times `gradient`, for the curvatures rho * costs."""
        hessian = self._sum_outer_products(curved_rows[: self.block_size])
        for start in range(self.block_size, len(curved_rows), self.block_size):
            hessian += self._sum_outer_products(curved_rows[start : start + self.block_size])
        hessian *= rho * self.costs[0] if self.scales is None else rho
        hessian += self.penalty_hessian
        if not hessian[-1, -1]:  # no row gives the intercept any curvature
            hessian[-1, -1] = rho * self.costs[0]
        return _solve_positive_definite(hessian, gradient)

    def _sum_outer_products(self, rows: IndexArray) -> FloatArray:
        raise_if_cancelled()
        X = self.X
        block = X.take(rows, axis=0) if isinstance(X, np.ndarray) else X[rows].toarray()
        if self.scales is not None:
            block *= self.scales[rows]
        return block.T.dot(block)


class RowSystem:
    """Factorises a matrix with one row and column per curved row, by the Woodbury identity.

    That identity subtracts nearly equal terms along a column of large scale. Such columns and the
    intercept's are therefore a border, which is solved through its Schur complement.
    """

    def __init__(self, X: Matrix, costs: FloatArray) -> None:
        self.X, self.costs = X, costs
        column_norms = costs @ square_values(X)
        column_norms[-1] = 0.0
        largest_norms = np.sort(column_norms)[::-1]
        threshold = largest_norms[MAX_DOMINANT_COLUMN_COUNT:].sum()
        is_border = column_norms > threshold
        is_border[-1] = True
        self.border_columns, self.is_interior = np.flatnonzero(is_border), ~is_border
        self.border = as_dense(X[:, self.border_columns])
        self.gram = compute_gram(X * self.is_interior)
        total_curvature = float(costs @ self.gram.diagonal())
        self.max_rho = min(MAX_RHO, MAX_CURVATURE_RATIO / (total_curvature + 1))

    def solve(self, curved_rows: IndexArray, rho: float, gradient: FloatArray) -> FloatArray:
        """Return the inverse Hessian times `gradient`, for the curvatures rho * costs."""
        raise_if_cancelled()
        step, border = gradient * self.is_interior, self.border[curved_rows]
        solutions = np.column_stack([border, (self.X @ step)[curved_rows]])
        if len(curved_rows):
            matrix = self.gram.take(curved_rows, axis=0).take(curved_rows, axis=1)
            matrix.flat[:: len(matrix) + 1] += 1 / (rho * self.costs[curved_rows])
            solutions = _solve_positive_definite(matrix, solutions)
        products = border.T @ solutions
        complement = products[:, :-1] + np.diag([1.0] * (len(products) - 1) + [0.0])
        if not complement[-1, -1]:  # no row gives the intercept any curvature
            complement[-1, -1] = rho * self.costs[0]
        residual = gradient[self.border_columns] - products[:, -1]
        border_step = _solve_positive_definite(complement, residual)

        row_coefficients = np.zeros(len(self.costs))
        row_coefficients[curved_rows] = solutions[:, -1] + solutions[:, :-1] @ border_step
        step -= row_coefficients @ self.X
        step[self.border_columns] = border_step
        return step


def append_intercept_column(X: Matrix, fit_intercept: bool) -> Matrix:
    """Return `X` in float64, with a last column of ones, or of zeros if there is no intercept."""
    column = np.full((X.shape[0], 1), float(fit_intercept))
    if sparse.issparse(X) and 16 * X.nnz < X.shape[0] * X.shape[1]:
        X = sparse.hstack([X, sparse.csr_array(column)], format="csr")
        X.sum_duplicates()
        return X
    return np.concatenate([as_dense(X), column], axis=1, dtype=np.float64)


def _solve_positive_definite(matrix: FloatArray, right_side: FloatArray) -> FloatArray:
    """Return the inverse of `matrix` times `right_side`. The diagonal may be overwritten."""
    if len(matrix) <= 64:  # SciPy's call is the shortest, but it holds the GIL
        _, solution, error_code = dposv(matrix, right_side)
        if not error_code:
            return solution
    jitter = 1e-14
    while True:
        try:
            return dpotrs(np.linalg.cholesky(matrix).T, right_side)[0]
        except np.linalg.LinAlgError:  # collinear columns leave only rounding error in a pivot
            if jitter > 1:
                raise
            matrix.flat[:: len(matrix) + 1] *= 1 + jitter
            jitter *= 10
