"""Properties of both linear classifiers, for every solver."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, load_wine, make_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from scratchlab import LinearSVC, LogisticRegression

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

MODELS = [LogisticRegression(), LinearSVC(), LinearSVC(loss="hinge")]
SMALL, LARGE = (200, 6), (6000, 60)  # the squared hinge uses Newton's method, and L-BFGS


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param)


def make_table(rows=200, columns=6, classes=3):
    return make_classification(
        rows, columns, n_informative=4, n_classes=classes, flip_y=0.1, random_state=0
    )


def make_sparse_table(rows=100, columns=6000):
    X = sparse.random_array((rows, columns), density=0.002, format="csr", rng=0)
    return X, np.random.default_rng(0).integers(3, size=rows)


def make_nearly_collinear_table():
    """Return float32 rows whose label depends on the difference of two large columns."""
    X, _ = make_table(66000, 32, 2)
    noise = np.random.default_rng(3).normal(size=(2, len(X)))
    X[:, 0] *= 1e4
    X[:, 1] = X[:, 0] + noise[0]
    return X.astype(np.float32), noise.sum(axis=0) > 0


@parametrize_with_checks([LogisticRegression(tol=1e-9), LinearSVC(), LinearSVC(loss="hinge")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("load", [load_iris, load_digits, load_wine])
def test_defaults_converge_on_unscaled_data(model, load):
    X, y = load(return_X_y=True)
    assert model.fit(X, y).converged_ is True
    assert model.score(X, y) > 0.95


def test_unconverged_fit_warns(model):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.set_params(max_iter=2).fit(*load_iris(return_X_y=True))
    assert model.converged_ is False


@pytest.mark.parametrize("make_data", [make_table, make_sparse_table])
def test_sample_weights_equal_repeated_rows(model, make_data):
    X, y = make_data()
    weights = np.random.default_rng(1).integers(3, size=len(y))
    repeated = np.repeat(np.arange(len(y)), weights)
    model.set_params(tol=1e-7)
    expected = clone(model).fit(X[repeated], y[repeated])
    assert_allclose(model.fit(X, y, weights).coef_, expected.coef_, atol=1e-5)


def test_class_weights_equal_sample_weights(model):
    X, y = make_table()
    expected = clone(model).fit(X, y, np.array([3, 1, 0.5])[y])
    model.set_params(class_weight={0: 3, 2: 0.5}).fit(X, y)
    assert_allclose(model.coef_, expected.coef_)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("offset", "shape"),
    [(30.0, SMALL), (2020.0, SMALL), (-1.7e9, SMALL), (30, LARGE), (-1.7e9, LARGE)],
)
@pytest.mark.usefixtures("low_newton_limit")
def test_shifting_columns_changes_no_weight(model, container, offset, shape):
    X, y = make_table(*shape)
    shifted = X + offset * (np.arange(X.shape[1]) % 2)
    expected = clone(model).fit(X, y)
    model.fit(container(shifted), y)
    assert_allclose(model.coef_, expected.coef_, atol=2e-3)
    assert (model.predict(container(shifted)) == expected.predict(X)).mean() > 0.999


@pytest.mark.parametrize(
    ("scale", "shape"), [(1e4, SMALL), (1e9, SMALL), (1e30, SMALL), (1e30, LARGE)]
)
@pytest.mark.usefixtures("low_newton_limit")
def test_scale_of_a_noise_column_does_not_affect_other_weights(model, scale, shape):
    X, y = make_table(*shape)
    noise = np.random.default_rng(2).normal(size=(len(y), 1))
    expected = clone(model).fit(np.hstack([X, 1e3 * noise]), y)
    model.fit(np.hstack([X, scale * noise]), y)
    assert_allclose(model.coef_[:, :-1], expected.coef_[:, :-1], atol=2e-3)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("value", [0.0, 7.0, 1.7e9])
def test_constant_columns_predict_the_majority_class(model, container, value):
    X = container(np.full((5, 2), value))
    assert_array_equal(model.fit(X, [0, 0, 1, 1, 1]).predict(X), 1)


def as_readonly(X):
    X = X.astype(float)
    X.flags.writeable = False
    return X


def add_duplicate_entries(X):
    X = sparse.csr_array(X / 2)
    return sparse.csr_array((X.data.repeat(2), X.indices.repeat(2), 2 * X.indptr), X.shape)


@pytest.mark.parametrize(
    "convert",
    [
        np.uint8,
        np.float32,
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        as_readonly,
        sparse.csc_matrix,
        sparse.coo_array,
        add_duplicate_entries,
    ],
)
def test_every_input_type_gives_the_same_model(model, convert):
    X, y = load_iris(return_X_y=True)
    X, y = (10 * X).astype(int), np.array(["c", "a", "b"])[y]
    expected, converted = clone(model).fit(X.astype(float), y), convert(X)
    before = pickle.dumps(converted.data if sparse.issparse(converted) else np.asarray(converted))
    assert_allclose(model.fit(converted, y).coef_, expected.coef_, atol=1e-4)
    assert_array_equal(model.predict(converted), expected.predict(X))
    after = pickle.dumps(converted.data if sparse.issparse(converted) else np.asarray(converted))
    assert after == before


def test_merging_singleton_columns_keeps_the_optimum(model):
    X, y = make_sparse_table(60, 5000)
    expected = clone(model).fit(X.toarray(), y)
    assert_allclose(model.fit(X, y).coef_, expected.coef_, atol=1e-3)


@pytest.mark.parametrize(
    ("convert", "row_count"), [(np.float32, 55000), (np.float64, 20000), (sparse.csr_array, 14000)]
)
@pytest.mark.parametrize("model", MODELS[:2], ids=repr)
@pytest.mark.usefixtures("low_newton_limit")
def test_result_is_independent_of_n_jobs(model, convert, row_count):
    X, y = make_table(row_count, 40, classes=2 + (convert != np.float32))
    X = convert(X)
    with ThreadPoolExecutor(2) as pool:
        one, three = pool.map(lambda n: clone(model).set_params(n_jobs=n).fit(X, y), [1, 3])
    assert_array_equal(one.decision_function(X), three.decision_function(X))


class ScoringLogisticRegression(LogisticRegression):
    """Predicts its scores, so that `predict_along` exposes any difference in the weights."""

    predict = LogisticRegression.decision_function


class ScoringLinearSVC(LinearSVC):
    predict = LinearSVC.decision_function


ALONG_MODELS = [
    (ScoringLogisticRegression(), "alpha"),
    (ScoringLogisticRegression(warm_start=True), "C"),
    (ScoringLogisticRegression(solver="gradient_ascent"), "alpha"),
    (
        ScoringLogisticRegression(
            solver="stochastic_gradient_ascent", random_state=np.random.RandomState(0)
        ),
        "C",
    ),
    (ScoringLogisticRegression(solver="gradient_ascent", learning_rate=1e-4), "alpha"),
    (ScoringLinearSVC(), "C"),
    (ScoringLinearSVC(dual=True), "C"),
    (ScoringLinearSVC(loss="hinge"), "C"),
]


def assert_equals_separate_fits(model, parameter, values, X, y):
    """Return the values that do not converge."""
    with warnings.catch_warnings(record=True, action="always") as records:
        all_scores = model.predict_along(parameter, values, X, y, X[:50])
    assert not hasattr(model, "classes_")
    unconverged_values = []
    for value, scores in zip(values, all_scores, strict=True):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            expected = clone(model).set_params(**{parameter: value}).fit(X, y)
        assert_array_equal(scores, expected.predict(X[:50]))
        unconverged_values += [] if expected.converged_ else [value]
    assert [record.message.parameter_value for record in records] == unconverged_values
    assert all(record.category is ConvergenceWarning for record in records)
    return unconverged_values


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("template", "parameter"), ALONG_MODELS)
def test_predict_along_equals_separate_fits(template, parameter, seed):
    rng = np.random.default_rng(seed)
    X, y = [make_table(200, 6, 2 + seed // 3), make_table(30, 130), make_sparse_table(30)][seed % 3]
    values = rng.choice(np.logspace(-3, 3, 7), size=4).tolist()  # unsorted, with repeats
    model = clone(template).set_params(max_iter=[2, 12][seed % 2])
    assert_equals_separate_fits(model, parameter, values, X, y)


@pytest.mark.parametrize(("parameter", "values"), [("max_iter", [100, 2]), ("alpha", [1e9, 1e-3])])
def test_predict_along_warns_for_each_unconverged_value(parameter, values):
    model = ScoringLogisticRegression(max_iter=2)
    unconverged = assert_equals_separate_fits(model, parameter, values, *load_iris(return_X_y=True))
    assert unconverged == values[1:]


def test_predict_along_rebuilds_the_training_set_for_other_parameters():
    values = [None, {0: 5}]
    assert_equals_separate_fits(ScoringLinearSVC(), "class_weight", values, *make_table())


def test_predict_along_starts_each_value_in_single_precision():
    X, y = make_nearly_collinear_table()  # on which L-BFGS switches to float64
    assert_equals_separate_fits(ScoringLogisticRegression(), "alpha", [1, 1], X, y)


def test_exported_state_restores_the_model(model):
    X, y = load_iris(return_X_y=True, as_frame=True)
    state = model.fit(X, y).export_state()
    expected_keys = {"classes_", "coef_", "intercept_", "n_iter_", "converged_"}
    expected_keys |= {"n_features_in_", "feature_names_in_"}
    if isinstance(model, LogisticRegression):
        expected_keys |= {"loss_history_", "solver_"}
    else:
        expected_keys |= {"support_", "dual_coef_", "n_support_"}
    assert state.keys() == expected_keys
    restored = clone(model).import_state(state)
    assert_array_equal(restored.decision_function(X), model.decision_function(X))


def test_works_with_grid_search_and_skops(model):
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), model)
    search = GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__C": [0.1, 1]}).fit(X, y)
    assert search.best_score_ > 0.95
    saved = skops.io.dumps(model.fit(X, y))
    trusted = [f"{type(model).__module__}.{type(model).__name__}"]
    assert_array_equal(skops.io.loads(saved, trusted=trusted).predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        (np.empty((0, 2)), [], None, "0 sample"),
        ([[1], [2]], [0, 1, 1], None, "inconsistent numbers"),
        ([[1], [np.inf]], [0, 1], None, "infinity"),
        (sparse.csr_array([[1], [np.nan]]), [0, 1], None, "NaN"),
        ([[1], [2], [np.nan]], [0, 1, 1], [1, 1, 0], "NaN"),
        ([[1], [1e200]], [0, 1], None, "limit is 1e100"),
        (np.array([[1], [None]]), [0, 1], None, "NaN"),
        ([[1], [2]], [1, 1], None, "one class"),
        ([[1], [2]], [0, 1], [0, 1], "one class"),
        ([[1], [2]], [0, 1], [-1, 1], "Negative"),
    ],
)
def test_invalid_training_data_raises(model, X, y, weights, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, weights)


def test_invalid_queries_raise(model):
    with pytest.raises(NotFittedError):
        model.predict([[1]])
    with pytest.raises(ValueError, match="2 features"):
        model.fit([[1], [2]], [0, 1]).predict([[1, 2]])


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_non_finite_query_raises_even_at_a_zero_weight(model, container, value, message):
    model.fit([[1, 0], [2, 0]], [0, 1])
    with pytest.raises(ValueError, match=message), warnings.catch_warnings(action="error"):
        model.predict(container([[1, value]]))


@pytest.mark.parametrize("classes", [2, 3])
def test_explanation_lists_each_weight_times_its_value(model, classes):
    X, y = make_table(classes=classes)
    explanation = model.fit(X, y).explain(X[0], feature_names=list("abcdef"))
    assert explanation.contributions.index.tolist() == ["(intercept)", *"abcdef"]
    expected = np.vstack([model.intercept_, (model.coef_ * X[0]).T])
    assert_allclose(explanation.contributions, expected)
    assert_allclose(explanation.scores, model.decision_function(X[:1]).ravel())


@pytest.mark.parametrize(
    ("model_class", "parameters"),
    [
        (LogisticRegression, {"l1_ratio": 0.5}),
        (LogisticRegression, {"penalty": "l1"}),
        (LogisticRegression, {"alpha": 2, "C": 3}),
        (LogisticRegression, {"alpha": 2, "penalty": None}),
        (LogisticRegression, {"solver": "saga"}),
        (LogisticRegression, {"learning_rate": 0.1}),
        (LogisticRegression, {"learning_rate": 0, "solver": "gradient_ascent"}),
        (LogisticRegression, {"dual": True}),
        (LogisticRegression, {"verbose": 1}),
        (LogisticRegression, {"n_jobs": 0}),
        (LinearSVC, {"penalty": "l1"}),
        (LinearSVC, {"multi_class": "crammer_singer"}),
        (LinearSVC, {"intercept_scaling": 10}),
        (LinearSVC, {"C": np.inf}),
        (LinearSVC, {"dual": False, "loss": "hinge"}),
    ],
)
def test_unsupported_parameter_is_named_in_the_error(model_class, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        model_class(**parameters)._validate_params()


def test_a_class_with_no_weight_is_never_predicted(model):
    X, y = load_iris(return_X_y=True)
    model.fit(X, y, sample_weight=y != 1)
    assert_array_equal(model.classes_, [0, 1, 2])
    assert set(model.predict(X)) == {0, 2}


@pytest.mark.usefixtures("low_newton_limit")
def test_single_precision_resolves_nearly_equal_columns(model):
    X, y = make_nearly_collinear_table()
    expected = clone(model).fit(X.astype(float), y)
    assert_allclose(model.fit(X, y).coef_[:, :2], expected.coef_[:, :2], rtol=0.01)
    assert model.score(X, y) > 0.74
