import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from scratchlab import LogisticRegression
from scratchlab.models.linear import logistic

X_IRIS, Y_IRIS = load_iris(return_X_y=True)


def fit_model(X, y, sample_weight=None, **parameters):
    model = LogisticRegression(solver="gradient_ascent", **parameters)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X, y, sample_weight)


def test_two_steps_equal_the_hand_calculation():
    # Step 1: y - p = (0.5, 0.5, -0.5), so w = 0.1 * (3, 2.5) and b = 0.1 * 0.5.
    # Step 2: z = (1.7, 2, 0.6), so y - p = (0.154465, 0.119203, -0.645656).
    model = fit_model([[3, 3], [4, 3], [1, 1]], [1, 1, 0], alpha=0, learning_rate=0.1, max_iter=2)
    assert_allclose(model.coef_history_[:, 0], [[0, 0], [0.3, 0.25], [0.329455, 0.267535]], 1e-5)
    assert_allclose(model.intercept_history_[:, 0], [0, 0.05, 0.012801], atol=1e-6)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_weighted_softmax_steps_use_the_raw_columns(container, fit_intercept):
    X, weights = X_IRIS + np.array([2020, 0, 0, 0]), np.arange(150) % 4
    parameters = {"alpha": 3, "learning_rate": 1e-9, "fit_intercept": fit_intercept}
    model = fit_model(container(X), Y_IRIS, weights, max_iter=3, **parameters)
    coef, intercept = np.zeros((3, 4)), np.zeros(3)
    for step in (1, 2, 3):
        errors = (np.eye(3)[Y_IRIS] - softmax(X @ coef.T + intercept, axis=1)).T * weights
        coef = coef + 1e-9 * (errors @ X - 3 * coef)
        intercept = intercept + 1e-9 * errors.sum(axis=1) * fit_intercept
        assert_allclose(model.coef_history_[step], coef, rtol=1e-9)
        assert_allclose(model.intercept_history_[step], intercept, rtol=1e-9)


def test_warm_start_takes_the_initial_weights():
    model = LogisticRegression(solver="gradient_ascent", learning_rate=1, max_iter=1, alpha=0)
    model.coef_, model.intercept_ = np.ones((1, 1)), np.ones(1)
    with pytest.warns(ConvergenceWarning, match="Increase max_iter, tol or learning_rate=1"):
        model.set_params(warm_start=True).fit([[-1], [0]], [0, 1])
    assert_allclose([*model.coef_[0], *model.intercept_], [1.5, 1.5 - 0.731059], atol=1e-6)


def test_converges_to_the_optimum_of_lbfgs():
    X, y = [[1], [2], [4], [5]], [0, 0, 1, 1]
    model = fit_model(X, y, learning_rate=0.1, max_iter=1000)
    expected = LogisticRegression().fit(X, y)
    assert model.converged_ is True
    assert_allclose(model.coef_, expected.coef_, atol=1e-3)
    assert model.loss_history_[-1] == pytest.approx(expected.loss_history_[-1])


@pytest.mark.parametrize(("learning_rate", "offset"), [("auto", 2020), (1e-4, 0)])
def test_history_equals_shorter_fits(learning_rate, offset):
    X = X_IRIS + offset
    model = fit_model(X, Y_IRIS, learning_rate=learning_rate, max_iter=3)
    assert len(model.coef_history_) == len(model.loss_history_) == 4
    for step in range(4):
        expected = fit_model(X, Y_IRIS, learning_rate=learning_rate, max_iter=step)
        assert_array_equal(model.coef_history_[step], expected.coef_)
        assert_array_equal(model.intercept_history_[step], expected.intercept_)
    model.set_params(solver="lbfgs", learning_rate="auto", max_iter=100).fit(X, Y_IRIS)
    assert not hasattr(model, "coef_history_")


@pytest.mark.parametrize("learning_rate", ["auto", 1e-4])
def test_history_stops_at_its_size_limit(monkeypatch, learning_rate):
    expected = fit_model(X_IRIS, Y_IRIS, learning_rate=learning_rate, max_iter=6)
    monkeypatch.setattr(logistic, "MAX_HISTORY_BYTES", 3 * 8 * 15)
    model = fit_model(X_IRIS, Y_IRIS, learning_rate=learning_rate, max_iter=6)
    assert_array_equal(model.coef_history_, expected.coef_history_[:3])
    assert_array_equal(model.coef_, expected.coef_)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("learning_rate", "alpha"), [(10, 1), (1e300, 1), (1, 0)])
def test_divergence_raises_and_suggests_a_stable_rate(learning_rate, alpha):
    with pytest.raises(ValueError, match="diverged with learning_rate") as error:
        fit_model(X_IRIS, Y_IRIS, learning_rate=learning_rate, alpha=alpha, max_iter=20)
    stable_rate = float(re.search(r"learning_rate=(\S+) is stable", str(error.value))[1])
    model = fit_model(X_IRIS, Y_IRIS, learning_rate=stable_rate, alpha=alpha)
    assert (np.diff(model.loss_history_) < 0).all()


def test_one_overshooting_step_only_warns():
    model = LogisticRegression(solver="gradient_ascent", learning_rate=1, max_iter=1)
    with pytest.warns(ConvergenceWarning, match="reduce learning_rate=1"):
        model.fit(X_IRIS, Y_IRIS)
    assert model.loss_history_[1] > model.loss_history_[0]
