"""The estimator, against scikit-learn's and against its own guarantees."""

import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import accuracy_score, log_loss
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from scratchlab import HistGradientBoostingClassifier, export_graphviz, export_text
from scratchlab.models.ensemble.boosting.engine import builder


def make_table(row_count=1001, class_count=2, missing_fraction=0.0, seed=0):
    """Return rows, labels, and random weights, with which no two splits have equal gains."""
    X, y = make_classification(
        row_count, 7, n_informative=5, n_classes=class_count, flip_y=0.1, random_state=seed
    )
    random = np.random.default_rng(seed)
    X[random.random(X.shape) < missing_fraction] = np.nan
    weights = random.uniform(0.5, 1.5, row_count)
    return X, y, weights / weights.mean()


def make_sparse_table(row_count=901, column_count=60):
    random = np.random.default_rng(0)
    densities = np.append([0.9, 0.5], random.uniform(0.01, 0.25, column_count - 2))
    X = random.normal(size=(row_count, column_count)).round(1)
    X *= random.random(X.shape) < densities
    y = (X[:, :12].sum(axis=1) + random.normal(size=row_count) > 0).astype(int)
    X[random.random(X.shape) < 0.005] = np.nan
    return X, y, random.uniform(0.5, 1.5, row_count)


def make_categorical_table(row_count=1501):
    random = np.random.default_rng(0)
    X, y, weights = make_table(row_count, missing_fraction=0.05)
    table = pd.DataFrame(X[:, :3], columns=["a", "b", "c"])
    for name, level_count in [("city", 40), ("colour", 5), ("flag", 2)]:
        codes = (random.zipf(1.3, row_count) + y * random.integers(3, size=row_count)) % level_count
        table[name] = pd.Categorical([f"{name} {code:02}" for code in codes])
    table.loc[random.random(row_count) < 0.1, "city"] = np.nan
    return table, y, weights


def fit_both(X, y, weights, fit_params=None, **params):
    with threadpool_limits(1):
        return [
            cls(**({"max_iter": 8} | params)).fit(X, y, weights, **(fit_params or {}))
            for cls in (HistGradientBoostingClassifier, ensemble.HistGradientBoostingClassifier)
        ]


def assert_same_scores(actual, expected, X):
    # scikit-learn stores gradients as float32.
    assert_allclose(actual.decision_function(X), expected.decision_function(X), atol=1e-5)


def test_passes_the_estimator_checks():
    check_estimator(HistGradientBoostingClassifier(), on_skip=None)


@pytest.mark.parametrize(
    ("table", "params"),
    [
        ({}, {}),
        ({"class_count": 4, "missing_fraction": 0.1}, {}),
        ({"missing_fraction": 0.1}, {"max_leaf_nodes": None, "min_samples_leaf": 7}),
        ({}, {"max_depth": 3, "learning_rate": 0.5, "max_bins": 16}),
        ({"class_count": 3}, {"l2_regularization": 5.0, "max_leaf_nodes": 4}),
        ({"missing_fraction": 0.1}, {"monotonic_cst": [1, -1, 0, 0, 1, 0, -1]}),
        ({}, {"interaction_cst": [{0, 1}, {1, 2, 3}]}),
        ({}, {"interaction_cst": "pairwise"}),
        ({}, {"interaction_cst": "no_interactions"}),
        ({}, {"class_weight": {0: 1, 1: 3}}),
        ({"row_count": 20_001}, {"early_stopping": False, "max_iter": 3}),
    ],
)
def test_grows_the_same_trees_as_the_twin(table, params):
    X, y, weights = make_table(**table)
    actual, expected = fit_both(X, y, weights, **params)
    assert_same_scores(actual, expected, X)
    assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-5)
    assert_array_equal(actual.predict(X), expected.predict(X))
    assert (actual.n_iter_, actual.n_trees_per_iteration_, actual.is_categorical_) == (
        expected.n_iter_,
        expected.n_trees_per_iteration_,
        None,
    )


@pytest.mark.parametrize("missing_fraction", [0.0, 0.1])
def test_unweighted_model_routes_new_rows_as_the_twin_does(missing_fraction):
    X, y, _ = make_table(2003, missing_fraction=missing_fraction)
    actual, expected = fit_both(X, y, None, max_leaf_nodes=5)
    assert_same_scores(actual, expected, make_table(missing_fraction=0.2, seed=1)[0])


def test_mostly_zero_columns_give_the_trees_of_the_twin():
    X, y, weights = make_sparse_table()
    assert_same_scores(*fit_both(X, y, weights), X)


def test_sparse_matrix_gives_the_dense_model_if_no_bins_merge():
    X, y, weights = make_sparse_table()
    model = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3, max_bins=20)
    expected = clone(model).fit(X, y, weights).decision_function(X)
    model.fit(sparse.csc_array(X), y, weights)
    assert_array_equal(model.decision_function(sparse.csr_matrix(X)), expected)
    assert_array_equal(model.decision_function(X), expected)


def test_merged_bins_keep_the_boundary_between_zero_and_other_values():
    values = np.append(np.zeros(203), np.linspace(0.01, 1, 44))
    model = HistGradientBoostingClassifier(max_iter=1).fit(
        sparse.csr_array(values[:, None]), values > 0
    )
    assert model.get_tree(0).nodes()[0].threshold == 0.005


def test_categories_give_the_trees_of_the_twin():
    table, y, weights = make_categorical_table()
    actual, expected = fit_both(table, y, weights)
    assert_array_equal(actual.is_categorical_, expected.is_categorical_)
    queries = table.astype({"city": object, "colour": object})
    queries.loc[::7, ["city", "colour"]] = "unseen"
    assert_same_scores(actual, expected, queries)

    strings = table.astype({"city": "str", "colour": object, "flag": "str"})
    from_strings = clone(actual).fit(strings, y, weights)
    assert_array_equal(from_strings.decision_function(queries), actual.decision_function(queries))
    restored = clone(actual).import_state(actual.export_state())
    assert_array_equal(restored.decision_function(queries), actual.decision_function(queries))


def test_categories_beyond_max_bins_are_missing_values():
    names = ["a", "b", "c"] * 40 + [f"rare {index}" for index in range(300)]
    table = pd.DataFrame({"name": names})
    y = table["name"].isin(["a", "c"])
    model = HistGradientBoostingClassifier(max_bins=3, max_iter=30).fit(table, y)
    assert model.categories_[0].tolist() == ["a", "b", "c"]
    assert model.score(table, y) == 1
    assert len(set(model.decision_function(pd.DataFrame({"name": ["rare 0", "new", None]})))) == 1
    assert len(HistGradientBoostingClassifier(max_iter=1).fit(table, y).categories_[0]) == 255


def test_ordered_category_splits_at_a_threshold():
    sizes = pd.Categorical(["S", "M", "L"] * 30, ["S", "M", "L"], ordered=True)
    model = HistGradientBoostingClassifier(max_iter=1).fit(
        pd.DataFrame({"size": sizes}), sizes == "L"
    )
    assert [node.condition for node in model.get_tree(0).nodes()] == ["", "<= M or missing", "> M"]


@pytest.mark.parametrize("scoring", ["loss", "neg_brier_score", None])
def test_early_stopping_records_the_scores_of_the_twin(scoring):
    X, y, weights = make_table(1301, missing_fraction=0.05)
    validation = {"X_val": X[1001:], "y_val": y[1001:], "sample_weight_val": weights[1001:]}
    params = {"max_iter": 50, "learning_rate": 0.3, "n_iter_no_change": 3, "scoring": scoring}
    actual, expected = fit_both(X[:1001], y[:1001], weights[:1001], validation, **params)
    assert actual.do_early_stopping_
    assert actual.n_iter_ == expected.n_iter_ < 50
    assert_allclose(actual.train_score_, expected.train_score_, atol=1e-6)
    assert_allclose(actual.validation_score_, expected.validation_score_, atol=1e-6)


def test_callable_scorer_gets_the_model_so_far_and_the_original_rows():
    table, y, _ = make_categorical_table()
    model = HistGradientBoostingClassifier(max_iter=4, early_stopping=True, random_state=0)
    expected = clone(model).set_params(scoring="accuracy").fit(table, y)
    model.set_params(scoring=lambda model, X, y: accuracy_score(y, model.predict(X[table.columns])))
    model.fit(table, y)
    assert_array_equal(model.validation_score_, expected.validation_score_)
    assert_array_equal(model.decision_function(table), expected.decision_function(table))


def test_training_loss_decides_without_validation_rows(capsys):
    X, y, _ = make_table(class_count=3)
    model = HistGradientBoostingClassifier(
        early_stopping=True, validation_fraction=None, tol=0.1, n_iter_no_change=1, verbose=2
    ).fit(X, y)
    expected = [-log_loss(y, stage) for stage in model.staged_predict_proba(X)]
    assert_allclose(model.train_score_[1:], expected, rtol=1e-12)
    assert (np.diff(model.train_score_) > 0.1).tolist() == [True] * (model.n_iter_ - 1) + [False]
    assert len(model.validation_score_) == 0
    assert f"[1/100] training score {expected[0]:.5f}" in capsys.readouterr().out


def test_early_stopping_is_automatic_above_10000_rows():
    X, y, _ = make_table(10_001)
    model = HistGradientBoostingClassifier(max_iter=1)
    assert len(model.fit(X[1:], y[1:]).train_score_) == 0
    assert len(model.fit(X, y).validation_score_) == 2
    assert model.get_tree(0).nodes()[0].row_count == 9000


@pytest.mark.parametrize("class_count", [2, 3])
def test_model_is_the_same_on_any_thread_count(class_count):
    X, y, _ = make_table(18_000, class_count, missing_fraction=0.02)
    X = np.hstack(
        [
            X,
            X[:, ::-1],
            X > 2,
            X < -2,
            X > 1.5,
            X < -1.5,
            abs(X) < 0.5,
            abs(X - 1) < 0.5,
            abs(X + 1) < 0.5,
        ]
    )  # equal columns tie, and some are sparse
    model = HistGradientBoostingClassifier(max_iter=3, max_features=0.7, random_state=0)
    states = [model.set_params(n_jobs=count).fit(X, y).export_state() for count in (1, 2, 5)]
    np.testing.assert_equal(states[1], states[0])
    np.testing.assert_equal(states[2], states[0])
    assert (
        model.set_params(random_state=1).fit(X, y).train_score_[-1] != states[0]["train_score_"][-1]
    )


def test_model_is_the_same_if_histograms_are_evicted(monkeypatch):
    X, y, weights = make_table()
    model = HistGradientBoostingClassifier(max_iter=3)
    expected = model.fit(X, y, weights).decision_function(X)
    monkeypatch.setattr(builder, "MAX_SLOT_COUNT", 2)
    assert_array_equal(model.fit(X, y, weights).decision_function(X), expected)


def test_max_features_draws_each_feature_equally_often():
    X, y, _ = make_table(201)
    model = HistGradientBoostingClassifier(
        max_iter=700, learning_rate=1e-6, max_depth=1, max_features=0.1, random_state=0
    ).fit(X, y)
    roots = pd.Series([model.get_tree(index).nodes()[0].column for index in range(700)])
    assert roots.nunique() == 7
    assert roots.value_counts().between(65, 135).all()


@pytest.mark.parametrize("class_count", [2, 3])
def test_stages_warm_starts_and_sweeps_equal_separate_fits(class_count):
    X, y, _ = make_table(class_count=class_count)
    model = HistGradientBoostingClassifier(max_features=0.5, early_stopping=True, random_state=0)
    short, long = (clone(model).set_params(max_iter=count).fit(X, y) for count in (2, 5))
    for method in ("decision_function", "predict_proba", "predict"):
        stages = list(getattr(long, f"staged_{method}")(X))
        assert len(stages) == 5
        assert_array_equal(stages[1], getattr(short, method)(X))
        assert_array_equal(stages[4], getattr(long, method)(X))
    full = clone(model).fit(X, y)
    assert full.n_iter_ < 100
    predictions = model.predict_along("max_iter", [5, 100, 2], X, y, X)
    assert_array_equal(predictions, [fitted.predict(X) for fitted in (long, full, short)])
    short.set_params(warm_start=True, max_iter=5).fit(X, y)
    np.testing.assert_equal(short.export_state(), long.export_state())


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_scale_of_the_weights_and_rows_without_weight_change_nothing(factor):
    X, y, weights = make_table()
    model = HistGradientBoostingClassifier(max_iter=5)
    expected = model.fit(X[100:], y[100:], weights[100:]).decision_function(X)
    weights[:100] = 0
    assert_allclose(model.fit(X, y, weights * factor).decision_function(X), expected, atol=1e-9)


@pytest.mark.parametrize(
    "values",
    [
        1.7e9 + np.arange(4.0),
        np.arange(1, 5) * 1e-300,
        np.array([-1.7e308, 1e308, 1.6e308, 1.7e308]),
        1 + np.arange(4) * np.finfo(float).eps,
        np.array([-1.0, -0.0, 5e-324, 1.0]),
        np.array([0, 254, 255, 255], np.uint8),
        np.array([1, 1, np.nan, np.nan], np.float32),
    ],
)
def test_separates_values_at_any_scale(values):
    model = HistGradientBoostingClassifier(max_iter=1, min_samples_leaf=1)
    assert model.fit(values[:, None], [0, 0, 1, 1]).score(values[:, None], [0, 0, 1, 1]) == 1


def test_predicts_the_priors_without_a_usable_feature():
    model = HistGradientBoostingClassifier(max_iter=3).fit(np.ones((100, 2)), [0] * 25 + [1] * 75)
    assert_allclose(model.predict_proba([[1, 5]]), [[0.25, 0.75]])
    assert model.explain([1, 5]).contributions.index.tolist() == ["(initial score)"]
    assert_allclose(model.fit(np.eye(3), ["a"] * 3).predict_proba(np.eye(3)), np.ones((3, 1)))


def test_explanation_and_drawn_trees_reproduce_the_scores():
    table, y, _ = make_categorical_table()
    model = HistGradientBoostingClassifier(max_iter=6, max_depth=1).fit(table, y)
    row = table.dropna().iloc[:1]
    expected = {"(initial score)": model.initial_scores_[0]}
    for iteration in range(6):
        root, left, right = model.get_tree(iteration).nodes()
        value = row[root.column].item()
        goes_left = value in left.condition if root.threshold is None else value <= root.threshold
        score = (left if goes_left else right).score
        expected[root.column] = expected.get(root.column, 0) + score
        assert root.column in export_text(model.get_tree(iteration))
    assert model.explain(row).contributions[1].to_dict() == pytest.approx(expected)
    assert sum(expected.values()) == pytest.approx(model.decision_function(row)[0])
    assert "samples = 1501" in export_graphviz(model.get_tree(0))
    with pytest.raises(ValueError, match="class_index must be an integer from 0 to 0, got 1"):
        model.get_tree(0, 1)


@pytest.mark.parametrize(
    ("params", "fit_params", "message"),
    [
        ({"loss": "exponential"}, {}, "'loss' parameter"),
        ({"interaction_cst": [{0, 9}]}, {}, "feature indices from 0 to 5, got {0, 9}"),
        ({"interaction_cst": [0, 1]}, {}, "feature indices from 0 to 5, got 0"),
        ({"monotonic_cst": {"city": 1}}, {}, r"0 for the categorical features \[3\]"),
        ({"monotonic_cst": {"a": 1}}, {"y": np.arange(100) % 3}, "needs two classes, got 3"),
        ({"early_stopping": True, "validation_fraction": 99}, {}, "at most 98"),
        ({"learning_rate": 1e308}, {}, "overflowed at learning_rate"),
        ({}, {"y_val": [0]}, "both X_val and y_val"),
        ({}, {"sample_weight": np.zeros(100)}, "zero"),
    ],
)
def test_invalid_arguments_are_named(params, fit_params, message):
    table, y, _ = make_categorical_table(100)
    with pytest.raises(ValueError, match=message):
        HistGradientBoostingClassifier(**params).fit(table, **({"y": y} | fit_params))


def test_inconsistent_validation_rows_and_warm_starts_are_refused():
    X, y, _ = make_table(100)
    model = HistGradientBoostingClassifier(max_iter=2, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match=r"y_val has labels that y does not: \[2\]"):
        model.fit(X, y, X_val=X, y_val=y + 1)
    with pytest.raises(ValueError, match=r"needs the classes \[0, 1\], got \[1, 2\]"):
        model.fit(X, y + 1)
    with pytest.raises(ValueError, match="need early_stopping"):
        model.set_params(early_stopping=False).fit(X, y, X_val=X, y_val=y)
    with pytest.raises(ValueError, match="max_iter >= n_iter_=2, got 1"):
        model.set_params(max_iter=1).fit(X, y)
    assert model.n_iter_ == 2


ENDLESS_FIT = """
import signal, numpy as np, scratchlab
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
random = np.random.default_rng(0)
model = scratchlab.HistGradientBoostingClassifier(max_iter=10**9, verbose=2, n_jobs=2)
model.fit(random.random((10_000, 20)), random.integers(3, size=10_000))
"""


@pytest.mark.slow
def test_interrupt_ends_a_fit_on_two_threads():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-uc", ENDLESS_FIT], **pipes) as process:
        try:
            next(line for line in process.stdout if line.startswith("[2/"))
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.mark.slow
def test_accuracy_on_diamonds_is_within_half_a_point_of_the_twin(samples):
    table = pd.read_csv(samples / "tables" / "diamonds.csv.gz").sample(frac=1, random_state=0)
    X, y = (
        table.drop(columns="cut").astype({"color": "category", "clarity": "category"}),
        table["cut"],
    )
    models = fit_both(X[:30_000], y[:30_000], None, max_iter=40, random_state=0)
    actual, expected = (model.score(X[30_000:], y[30_000:]) for model in models)
    assert actual >= expected - 0.005
