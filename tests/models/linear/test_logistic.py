import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import log_softmax
from sklearn import linear_model
from sklearn.datasets import load_digits, load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning

from scratchlab import LogisticRegression
from scratchlab.runtime.threads import serial_blas

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

SOLVERS = ["lbfgs", "gradient_ascent", "stochastic_gradient_ascent"]


def get_C(model):
    return 1 / model.alpha if model.C == "deprecated" else model.C


def compute_objective(model, X, y):
    scores = X @ model.coef_.T.astype(float) + model.intercept_
    if scores.shape[1] == 1:
        scores = np.hstack([0 * scores, scores])
    losses = -log_softmax(scores, axis=1)[y[:, None] == model.classes_]
    return (losses.sum() + (model.coef_**2).sum() / (2 * get_C(model))) / len(y)


def make_problem(seed, classes, rows=300):
    X, y = make_classification(
        rows, 8, n_informative=5, n_redundant=0, n_classes=classes, flip_y=0.2, random_state=seed
    )
    return X * (np.abs(X) > 0.5), y


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"alpha": 100}, {"alpha": 0}, {"fit_intercept": False}, {"class_weight": "balanced"}],
    ids=str,
)
@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_finds_the_twins_optimum(solver, parameters, classes, container):
    X, y = make_problem(classes, classes)
    X, weights = container(X), np.random.default_rng(0).uniform(0.5, 2, len(y))
    twin = linear_model.LogisticRegression(tol=1e-10, max_iter=1000, **parameters).fit(
        X, y, weights
    )
    actual = LogisticRegression(solver=solver, max_iter=1000, random_state=0, **parameters)
    actual.fit(X, y, weights)
    assert_allclose(actual.coef_, twin.coef_, atol=1e-3)
    assert_allclose(actual.intercept_, twin.intercept_, atol=1e-3)
    assert_allclose(actual.decision_function(X), twin.decision_function(X), atol=5e-3)
    assert_allclose(actual.predict_proba(X), twin.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("seed", range(24))
def test_objective_is_no_worse_than_the_twins(seed):
    random = np.random.default_rng(seed)
    rows, columns = [(40, 100), (500, 10), (6000, 30)][seed % 3]
    X, y = make_classification(
        rows, columns, n_informative=6, n_classes=2 + seed % 4, random_state=0
    )
    X = (X + random.normal(size=columns)) * 10 ** (seed % 2 * random.uniform(-2, 3, columns))
    C = 10 ** random.uniform(-2, 2)
    with serial_blas(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        twin = linear_model.LogisticRegression(alpha=1 / C).fit(X, y)
    actual = LogisticRegression(C=C).fit(X, y)
    assert compute_objective(actual, X, y) <= compute_objective(twin, X, y) * (1 + 1e-7)


def assert_optimal(model, X, y, weights=1.0):
    """At the optimum, the weights are C times the rows, each weighted by its error."""
    errors = (y[:, None] == model.classes_) - model.predict_proba(X)
    errors = errors[:, -len(model.coef_) :] * np.reshape(weights, (-1, 1))
    if model.fit_intercept:
        assert_allclose(errors.sum(axis=0), 0, atol=1e-3 * np.abs(errors).sum())
        X = X - X.mean(axis=0)
    assert np.linalg.norm(get_C(model) * errors.T @ X - model.coef_) < 0.01 * np.linalg.norm(
        model.coef_
    )


WIDE_TRANSFORMS = {
    "unchanged": lambda X: X,
    "centred": lambda X: X - X.mean(axis=0),
    "repeated rows": lambda X: X[np.arange(len(X)) % 100],
    "a row of zeros": lambda X: X * (np.arange(len(X)) > 0)[:, None],
    "timestamps": lambda X: X + 1.7e9,
    "float32": lambda X: X.astype(np.float32),
    "bytes": lambda X: (X > 8).astype(np.uint8),
}


def make_wide_problem(classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 20)) @ random.normal(0, 0.3, (20, 3000))
    X = (X + random.normal(size=X.shape)) * random.lognormal(0, 0.5, 3000) + 7
    return X, np.arange(150) % 100 % classes


@pytest.mark.parametrize("variant", WIDE_TRANSFORMS)
@pytest.mark.parametrize("classes", [2, 3])
def test_wide_correlated_columns_converge_in_few_iterations(variant, classes):
    X, y = make_wide_problem(classes)
    X, weights = WIDE_TRANSFORMS[variant](X), np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = LogisticRegression(max_iter=50, fit_intercept=variant != "bytes").fit(X, y, weights)
    assert_optimal(model, X, y, weights)
    assert len(model.loss_history_) == model.n_iter_[0] + 1
    assert model.set_params(warm_start=True).fit(X, y, weights).n_iter_[0] < 10


def test_one_large_column_causes_no_rounding_error_in_the_others():
    X, y = make_wide_problem(2)
    without = LogisticRegression().fit(X[:, 1:], y)
    X[:, 0] *= 1e9
    model = LogisticRegression(max_iter=1000).fit(X, y)
    assert compute_objective(model, X, y) <= compute_objective(without, X[:, 1:], y)


@pytest.mark.parametrize("solver", SOLVERS)
def test_timestamps(solver):
    X, y = 1.7e9 + np.array([[-3], [-1], [1], [3]]), [0, 0, 1, 1]
    model = LogisticRegression(solver=solver, max_iter=10000, random_state=0).fit(X, y)
    assert model.coef_[0, 0] == pytest.approx(0.9229, abs=2e-4)
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("scale", [1e-30, 1e-8, 1e8])
def test_unpenalized_probabilities_are_invariant_to_column_scale(scale):
    X, y = make_problem(0, 3)
    scaled = X * scale ** (np.arange(8) % 2)
    expected = LogisticRegression(C=np.inf).fit(X, y).predict_proba(X)
    model = LogisticRegression(penalty=None).fit(scaled, y)
    assert_allclose(model.predict_proba(scaled), expected, atol=1e-4)


@pytest.mark.parametrize("load", [load_iris, load_digits])
def test_unpenalized_weights_are_finite_on_separable_classes(load):
    X, y = load(return_X_y=True)
    model = LogisticRegression(C=np.inf).fit(X, y)
    assert model.score(X, y) > 0.98
    assert np.isfinite(model.coef_).all()


@pytest.mark.slow
def test_damping_handles_rare_pixels_under_a_weak_penalty(mnist):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(max_iter=30).fit(*mnist[:2])
    assert model.loss_history_[-1] < 0.2447  # scikit-learn's, after 100 iterations


def test_float32_reaches_the_float64_objective():
    X, y = make_classification(60000, 40, n_informative=10, n_classes=3, random_state=0)
    X = X.astype(np.float32)
    single, double = LogisticRegression().fit(X, y), LogisticRegression().fit(X.astype(float), y)
    assert compute_objective(single, X, y) == pytest.approx(
        compute_objective(double, X, y), rel=1e-7
    )


@pytest.mark.parametrize("solver", SOLVERS)
def test_loss_history_is_the_objective(solver):
    X, y = load_iris(return_X_y=True)
    with pytest.warns(ConvergenceWarning):
        model = LogisticRegression(solver=solver, max_iter=5, random_state=0).fit(X, y)
    assert model.loss_history_.shape == (6,)
    assert_array_equal(model.n_iter_, [5])
    assert model.loss_history_[0] == pytest.approx(np.log(3))
    assert model.loss_history_[-1] == pytest.approx(compute_objective(model, X, y))
    assert (np.diff(model.loss_history_) < 0).all()


def test_gradient_decides_convergence_at_max_iter():
    X, y = load_digits(return_X_y=True)
    X, convergence_flags = X / 16, set()
    for max_iter in range(LogisticRegression().fit(X, y).n_iter_[0]):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(max_iter=max_iter).fit(X, y)
        errors = model.predict_proba(X) - (y[:, None] == model.classes_)
        slopes = np.vstack([X.T @ errors + model.coef_.T, errors.sum(axis=0)]) / len(y)
        assert not model.converged_ or np.abs(slopes).max() <= model.tol
        convergence_flags.add(model.converged_)
    assert convergence_flags == {False, True}


def test_random_state_determines_the_stochastic_solution():
    first, again, other = (
        LogisticRegression(solver=SOLVERS[2], tol=0.03, random_state=seed)
        .fit(*make_problem(0, 2))
        .coef_
        for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).any()


@pytest.mark.parametrize("classes", [2, 3])
def test_extreme_queries_have_finite_log_probabilities(classes):
    X, y = make_problem(0, classes)
    model = LogisticRegression().fit(X, y)
    assert np.isfinite(model.predict_log_proba(1e12 * X)).all()
    assert_allclose(model.predict_proba(1e12 * X).sum(axis=1), 1)


@pytest.mark.parametrize(("alpha", "C"), [(4, 0.25), (1, 1), (0, np.inf)])
def test_alpha_is_the_inverse_of_C(alpha, C):
    X, y = make_problem(0, 3)
    with warnings.catch_warnings(action="error"):
        model, expected = (
            LogisticRegression(alpha=alpha).fit(X, y),
            LogisticRegression(C=C).fit(X, y),
        )
    assert_array_equal(model.coef_, expected.coef_)
    assert model.solver_ == "lbfgs"


def test_warm_start_resumes():
    X, y = make_problem(0, 3)
    model = LogisticRegression(warm_start=True).fit(X + 2020, y)
    final_loss = model.loss_history_[-1]
    assert model.fit(X + 2020, y).loss_history_[0] == pytest.approx(final_loss)
    with pytest.raises(ValueError, match="warm_start"):
        model.fit(X[:, :3], y)


@pytest.mark.slow
def test_mnist(mnist):
    X, y, X_test, y_test = mnist
    model = LogisticRegression().fit(X / np.float32(255), y)
    assert model.score(X_test / np.float32(255), y_test) == pytest.approx(0.926, abs=0.001)
    assert model.loss_history_[-1] == pytest.approx(0.2321177, abs=1e-6)


@pytest.mark.slow
def test_newsgroups(newsgroups_tfidf):
    X, y, X_test, y_test = newsgroups_tfidf
    model = LogisticRegression().fit(X, y)
    assert model.score(X_test, y_test) == pytest.approx(0.828, abs=0.001)
    assert compute_objective(model, X, y) <= 1.2767358  # scikit-learn's
