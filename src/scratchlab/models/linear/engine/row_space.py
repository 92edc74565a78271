"""Logistic regression on fewer rows than columns, reduced to one column per row.

A weight vector orthogonal to every row changes no score and only adds to the penalty, so the
optimal weights are a linear combination of the rows. If X X' = Z Z', the rows of Z have the norms
and angles of the rows of X, and Z is square: small enough for a Cholesky preconditioner.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.blas import dsyrk

from scratchlab.models.linear.engine.design_matrix import DesignMatrix
from scratchlab.models.linear.engine.lbfgs import run_lbfgs
from scratchlab.models.linear.engine.objective import Objective, Solution
from scratchlab.models.linear.engine.products import BLOCK_SIZE
from scratchlab.runtime.arrays import FloatArray
from scratchlab.runtime.threads import split_range

MAX_ROW_COUNT = 2048
MIN_CORRELATED_ITERATION_COUNT = 16  # L-BFGS rarely converges sooner on correlated columns


def run_lbfgs_with_row_space(
    objective: Objective, theta: FloatArray, tol: float, max_iter: int
) -> Solution:
    """Run L-BFGS on the log loss, and continue in the row space if that is faster."""
    design, is_multinomial = objective.design, theta.shape[1] > 1
    initial_max_iter = design.row_count // 32  # about the cost of the reduction
    if initial_max_iter >= max_iter or not _is_reducible(objective, tol):
        return run_lbfgs(objective, theta, tol, max_iter, is_multinomial)
    initial = Solution(theta, 0, False)
    if initial_max_iter > MIN_CORRELATED_ITERATION_COUNT or design.is_uncorrelated:
        initial = run_lbfgs(objective, theta, tol, initial_max_iter, is_multinomial, is_final=False)
    if initial.converged:
        return initial

    X, blocks = design.X, split_range(design.column_count, BLOCK_SIZE // design.row_count)
    gram = np.zeros((design.row_count, design.row_count), order="F")
    for block in blocks:  # converted to float64 one at a time
        gram = dsyrk(1.0, X[:, block].astype(np.float64).T, 1.0, gram, trans=True, overwrite_c=True)
    gram[np.diag_indices(design.row_count)] += _compute_jitter(gram.diagonal())
    Z = cholesky(gram, overwrite_a=True).T
    reduced_design = DesignMatrix(Z, design.fit_intercept, design.n_jobs, design.output_count)
    training_set = objective.training_set._replace(design=reduced_design)
    objective = Objective(training_set, objective.compute_loss, objective.C)

    scores = sum(X[:, block] @ initial.theta[block] for block in blocks)
    weights = solve_triangular(Z, scores, lower=True)
    theta = reduced_design.convert_to_theta(weights.T, initial.theta[-1])
    final = run_lbfgs(objective, theta, tol, max_iter - initial.iteration_count, is_multinomial)
    weights, intercepts = reduced_design.convert_to_coefficients(final.theta)
    row_coefficients = solve_triangular(Z, weights.T, lower=True, trans="T")
    theta = np.vstack([*(X[:, block].T @ row_coefficients for block in blocks), intercepts])
    history = [*initial.loss_history[:-1], *final.loss_history]
    return Solution(theta, len(history) - 1, final.converged, history)


def _is_reducible(objective: Objective, tol: float) -> bool:
    """Return whether the data is dense and wide, and rounding in X X' cannot affect a score.

    A row's coefficient is at most C times its sample weight, which bounds that effect.
    """
    design = objective.design
    if design.is_sparse or design.row_count > min(MAX_ROW_COUNT, design.column_count // 2):
        return False
    max_coefficient = objective.C * objective.training_set.sample_weights.max()
    return bool(_compute_jitter(design.squared_norms) * max_coefficient < tol / 10)


def _compute_jitter(squared_norms: FloatArray) -> float:
    """Return a bound on the rounding error of X X'. Adding it makes X X' positive definite."""
    return float((len(squared_norms) + 100) * 4e-15 * squared_norms.max() + 1e-100)
