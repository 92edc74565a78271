import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning

from scratchlab import LinearSVC

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

LOSSES = ["hinge", "squared_hinge"]
SLOW_SEEDS = [pytest.param(seed, marks=pytest.mark.slow) for seed in (5, 8, 11)]


def compute_objective(model, X, y):
    scores = X @ model.coef_.T + model.intercept_
    signs = np.where(y[:, None] == model.classes_[-scores.shape[1] :], 1, -1)
    losses = np.maximum(0, 1 - signs * scores) ** (1 if model.loss == "hinge" else 2)
    return ((model.coef_**2).sum() / 2 + model.C * losses.sum()) / len(y)


def make_problem(rows, columns, classes, seed=0):
    X, y = make_classification(
        rows, columns, n_informative=5, n_classes=classes, flip_y=0.1, random_state=seed
    )
    return X * (np.abs(X) > 0.5) / np.sqrt(columns), y


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("shape", [(200, 8, 2), (50, 400, 3), (1200, 150, 3)])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"dual": True},
        {"dual": False, "C": 0.05},
        {"loss": "hinge"},
        {"loss": "hinge", "dual": True, "C": 0.05},
    ],
    ids=str,
)
@pytest.mark.usefixtures("low_newton_limit")
def test_weights_match_twin_without_intercept(parameters, shape, container):
    X, y = make_problem(*shape)
    X, weights = container(X), np.random.default_rng(0).uniform(0.5, 2, len(y))
    twin = svm.LinearSVC(
        fit_intercept=False, tol=1e-8, max_iter=10**6, random_state=0, **parameters
    )
    actual = LinearSVC(fit_intercept=False, **parameters).fit(X, y, weights)
    assert_allclose(actual.coef_, twin.fit(X, y, weights).coef_, atol=2e-3)
    assert_array_equal(actual.intercept_, 0)


@pytest.mark.parametrize("dual", ["auto", True])
@pytest.mark.parametrize("seed", range(4))
def test_hinge_matches_svc_with_an_unpenalized_intercept(seed, dual):
    X, y = make_problem(150, 8, 2, seed)
    exact = svm.SVC(kernel="linear", tol=1e-8).fit(X + 0.5, y)
    actual = LinearSVC(loss="hinge", dual=dual).fit(X + 0.5, y)
    assert_allclose(actual.coef_, exact.coef_, atol=2e-3)
    assert_allclose(actual.intercept_, exact.intercept_, atol=5e-3)


@pytest.mark.parametrize("shape", [(200, 8, 2), (1200, 150, 3)])
@pytest.mark.usefixtures("low_newton_limit")
def test_primal_and_dual_agree_on_the_intercept(shape):
    X, y = make_problem(*shape)
    primal, dual = (LinearSVC(dual=dual).fit(X, y) for dual in (False, True))
    assert_allclose(primal.decision_function(X), dual.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 6, 7, 9, 10, *SLOW_SEEDS])
@pytest.mark.usefixtures("low_newton_limit")
def test_objective_is_no_worse_than_the_twins(seed, loss):
    random = np.random.default_rng(seed)
    rows, columns = [(40, 100), (500, 10), (1000, 150)][seed % 3]
    X, y = make_problem(rows, columns, 2 + seed % 4, seed)
    X = (X + random.normal(size=columns)) * 10 ** (seed % 2 * random.uniform(-2, 2, columns))
    parameters = {"loss": loss, "C": 10 ** random.uniform(-2, 1), "random_state": 0}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        twin = svm.LinearSVC(**parameters).fit(X, y)
    actual = LinearSVC(**parameters).fit(X, y)
    assert compute_objective(actual, X, y) <= compute_objective(twin, X, y) * (1 + 1e-7)


@pytest.mark.parametrize(
    ("loss", "columns", "container"),
    [
        ("hinge", 400, sparse.csr_array),
        ("hinge", 6000, sparse.csr_array),
        ("squared_hinge", 400, sparse.csr_array),
        ("squared_hinge", 2000, sparse.csr_array),
        ("squared_hinge", 2000, sparse.coo_array.toarray),
    ],
)
def test_converges_with_one_unscaled_column_among_sparse_columns(loss, columns, container):
    random = np.random.default_rng(0)
    words = sparse.random_array((200, columns), density=0.02, rng=0)
    income, y = random.lognormal(10, 1, (200, 1)), random.integers(2, size=200)
    model = LinearSVC(loss=loss).fit(container(sparse.hstack([words, income])), y)
    expected = LinearSVC(loss=loss).fit(sparse.hstack([words, income / 1000]), y)
    assert_allclose(model.coef_[:, :-1], expected.coef_[:, :-1], atol=2e-3)


@pytest.mark.parametrize(("loss", "slope"), [("hinge", 0.5), ("squared_hinge", 8 / 17)])
@pytest.mark.parametrize("dual", ["auto", True])
def test_intercept_absorbs_a_large_offset(loss, slope, dual):
    X, y = [[2018], [2019], [2023], [2024]], [0, 0, 1, 1]
    model = LinearSVC(loss=loss, dual=dual).fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert model.coef_[0, 0] == pytest.approx(slope, abs=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_dual_iteration_count_is_insensitive_to_column_means(loss):
    X, y = make_problem(100, 400, 3)
    centred, shifted = (LinearSVC(loss=loss, dual=True).fit(X + shift, y) for shift in (0, 1))
    assert shifted.n_iter_ <= 2 * centred.n_iter_
    assert_allclose(shifted.decision_function(X + 1), centred.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("dual", ["auto", True])
def test_maximum_margin_example(dual):
    """Li Hang, Statistical Learning Methods, example 7.1."""
    model = LinearSVC(loss="hinge", dual=dual, tol=1e-8).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    assert_allclose([*model.coef_[0], *model.intercept_], [0.5, 0.5, -2], atol=1e-6)
    assert_array_equal(model.support_, [0, 2])
    assert_allclose(model.dual_coef_, [[0.25, -0.25]], atol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("shape", "dual"),
    [
        ((200, 8, 3), "auto"),
        ((200, 8, 2), True),
        ((50, 400, 3), "auto"),
        ((1200, 150, 3), "auto"),
        ((3000, 30, 2), "auto"),
    ],
)
@pytest.mark.usefixtures("low_newton_limit")
def test_support_vectors_satisfy_the_optimality_conditions(shape, dual, loss):
    X, y = make_problem(*shape)
    weights = np.random.default_rng(0).integers(3, size=len(y))
    model = LinearSVC(loss=loss, dual=dual, tol=1e-6).fit(X, y, weights)
    assert_allclose(model.dual_coef_ @ X[model.support_], model.coef_, atol=1e-3)
    assert_allclose(model.dual_coef_.sum(axis=1), 0, atol=1e-2)
    assert_array_equal(model.n_support_, np.bincount(y[model.support_]))

    signs = np.where(y == model.classes_[-len(model.coef_) :, None], 1, -1)
    slack, alpha = 1 - signs * model.decision_function(X).T, np.zeros(signs.shape)
    alpha[:, model.support_] = model.dual_coef_ * signs[:, model.support_]
    assert alpha[:, model.support_].max(axis=0).min() > 0
    expected = weights * (slack > 0 if loss == "hinge" else 2 * np.maximum(slack, 0))
    is_off_margin = np.abs(slack) > 1e-4
    assert_allclose(alpha[is_off_margin], expected[is_off_margin], atol=1e-4)


def test_support_vectors_match_svc():
    X, y = make_problem(150, 8, 2)
    actual = LinearSVC(loss="hinge").fit(X, y)
    expected = svm.SVC(kernel="linear", tol=1e-8).fit(X, y)
    order = np.argsort(expected.support_)
    assert_array_equal(actual.support_, expected.support_[order])
    assert_array_equal(actual.n_support_, expected.n_support_)
    assert_allclose(actual.dual_coef_, expected.dual_coef_[:, order], atol=1e-3)


def test_dual_terminates_when_every_multiplier_is_at_a_bound():
    X, y = np.random.default_rng(0).normal(size=(40, 200)), np.arange(40) < 22
    model = LinearSVC(loss="hinge", C=1e-5).fit(X, y)
    exact = svm.SVC(kernel="linear", C=1e-5, tol=1e-9).fit(X, y)
    assert_allclose(model.decision_function(X), exact.decision_function(X), atol=2e-4)


def test_has_no_predict_proba():
    assert not hasattr(LinearSVC(), "predict_proba")


@pytest.mark.slow
def test_mnist(mnist):
    X, y, X_test, y_test = mnist
    model = LinearSVC().fit(X / np.float32(255), y)
    assert model.score(X_test / np.float32(255), y_test) == pytest.approx(0.918, abs=0.001)


@pytest.mark.slow
def test_newsgroups(newsgroups_tfidf):
    X, y, X_test, y_test = newsgroups_tfidf
    model = LinearSVC().fit(X, y)
    assert model.score(X_test, y_test) == pytest.approx(0.853, abs=0.001)
    assert compute_objective(model, X, y) <= 0.5077774  # scikit-learn's
