import numpy as np
import pytest

from scratchlab.models.svm import smo


def test_one_step_solves_the_three_point_example():
    X, signs = np.array([[3.0, 3], [4, 3], [1, 1]]), np.array([1.0, 1, -1])
    K, beta, residuals = X @ X.T, np.zeros(3), signs.copy()
    lower, upper = smo.compute_bounds(signs, np.ones(3))
    smo.update_pair(0, 2, K, beta, residuals, lower, upper)
    assert beta.tolist() == [0.25, 0, -0.25]
    assert residuals == pytest.approx(signs - K @ beta)
    assert smo.compute_dual_objective(beta, signs, residuals) == 0.25
    assert smo.compute_intercept(beta, residuals, lower, upper) == (-2, -2, -2)


def test_selection_skips_bounded_rows_and_prefers_low_curvature():
    X = np.array([[0.0], [0], [10], [1], [0.5]])
    K, residuals = X @ X.T, np.array([9.0, 2, -3, 1, -9])
    lower, upper = smo.compute_bounds(np.array([1.0, 1, -1, -1, -1]), np.ones(5))
    beta = np.array([1.0, 0, 0, 0, -1])  # row 0 cannot increase, and row 4 cannot decrease
    assert smo.select_first_row(beta, residuals, upper) == 1
    assert smo.select_second_row(1, K, K.diagonal(), beta, residuals, lower) == (3, 5)
