"""The forest against scikit-learn's, and against single trees on the same samples."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble as twin
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.estimator_checks import check_estimator

from scratchlab import DecisionTreeClassifier, RandomForestClassifier, export_text, read_idx


def make_data(row_count=500):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count + 200, 9)).astype(np.float32)
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=len(X)), [-0.7, 1.2])
    return X[:row_count], y[:row_count], rng.uniform(0.7, 1.3, row_count), X[row_count:]


def make_table():
    X, y, _, _ = make_data()
    table = pd.DataFrame(X[:, :3], columns=["a", "b", "c"]).mask(X[:, 3:6] > 1)
    table["town"] = pd.Series([f"t{code}" for code in (X[:, 2] * 3).astype(int)]).mask(X[:, 6] > 1)
    table["grade"] = pd.cut(X[:, 0], 4, labels=["low", "fair", "good", "best"])
    return table, np.array(["x", "y", "z"])[y]


def test_scikit_learn_estimator_checks():
    check_estimator(RandomForestClassifier(3, bootstrap=False), on_skip=None)
    reason = "The size of a bootstrap sample is the row count, as in scikit-learn."
    names = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    model = RandomForestClassifier(5)
    check_estimator(model, expected_failed_checks=dict.fromkeys(names, reason), on_skip=None)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"oob_score": True},
        {"oob_score": balanced_accuracy_score, "criterion": "entropy", "max_samples": 0.5},
        {"class_weight": "balanced", "max_samples": 450},
        {"class_weight": "balanced_subsample", "min_weight_fraction_leaf": 0.12},
        {"class_weight": {0: 2, 1: 1, 2: 3}, "bootstrap": False, "ccp_alpha": 0.02},
    ],
    ids=lambda options: "-".join(options),
)
def test_forest_without_feature_sampling_matches_scikit_learn(options, is_weighted):
    X, y, weights, X_test = make_data()
    settings = {"max_features": None, "max_depth": 1, "random_state": 0, **options}
    actual, expected = (
        model(30, **settings).fit(X, y, weights if is_weighted else None)
        for model in (RandomForestClassifier, twin.RandomForestClassifier)
    )
    assert_array_equal(np.sort(actual.estimators_samples_), np.sort(expected.estimators_samples_))
    assert_allclose(actual.predict_proba(X_test), expected.predict_proba(X_test), atol=1e-12)
    assert_allclose(actual.feature_importances_, expected.feature_importances_, atol=1e-12)
    if "oob_score" in options:
        assert_allclose(actual.oob_decision_function_, expected.oob_decision_function_, atol=1e-12)
        assert actual.oob_score_ == pytest.approx(expected.oob_score_)


def test_accuracy_on_digits_matches_scikit_learn():
    X, y = load_digits(return_X_y=True)
    actual, expected = (
        model(oob_score=True, random_state=0).fit(X, y)
        for model in (RandomForestClassifier, twin.RandomForestClassifier)
    )
    assert actual.oob_score_ >= expected.oob_score_ - 0.005
    assert np.corrcoef(actual.feature_importances_, expected.feature_importances_)[0, 1] > 0.95


@pytest.mark.parametrize("options", [{}, {"ccp_alpha": 0.005}, {"max_leaf_nodes": 12}], ids=str)
def test_forest_is_the_mean_of_trees_fitted_on_its_samples(options):
    table, y = make_table()
    forest = RandomForestClassifier(6, max_features=1, random_state=0, **options).fit(table, y)
    for tree, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        assert type(tree) is DecisionTreeClassifier
        assert tree.rules() == clone(tree).fit(table, y, np.bincount(rows, None, len(y))).rules()
    queries = pd.concat([table, table.assign(town="unknown"), table.assign(a=np.nan)])
    expected = np.mean([tree.predict_proba(queries) for tree in forest], axis=0)
    assert_allclose(forest.predict_proba(queries), expected, atol=1e-12)
    assert_array_equal(forest.apply(queries).T, [tree.apply(queries) for tree in forest])
    paths, offsets = forest.decision_path(table)
    assert (paths[:, offsets[2] : offsets[3]] != forest[2].decision_path(table)).nnz == 0
    assert "town" in export_text(forest[0], max_depth=30)


def test_column_of_many_categories_is_split_by_thresholds_unless_it_is_selected():
    table = pd.DataFrame({"id": [f"n{index:02}" for index in range(40)]})
    y = np.arange(len(table)) >= 25
    forest = RandomForestClassifier(1, bootstrap=False)
    assert forest.fit(table, y)[0].rules().startswith("if id <= n24 then False")
    assert forest.predict(pd.DataFrame({"id": ["n30", "unknown"]})).tolist() == [True, False]
    assert (
        forest.set_params(categorical_features=["id"])
        .fit(table, y)[0]
        .rules()
        .startswith("if id in")
    )


def test_wide_sparse_matrix_gives_the_forest_of_its_dense_copy():
    rng = np.random.default_rng(0)
    X = sparse.random_array((400, 3000), density=0.004, rng=rng, format="csr")
    y = X[:, :600].sum(axis=1) > 1
    actual, expected = (
        RandomForestClassifier(5, random_state=0).fit(rows, y).apply(rows)
        for rows in (X, X.toarray())
    )
    assert_array_equal(actual, expected)


def test_model_is_independent_of_thread_count_and_sparsity():
    X, y, _, X_test = make_data(1500)
    for values in (X, X_test):
        values[np.abs(values) < 0.8], values[values > 2] = 0, np.nan
    model = RandomForestClassifier(12, random_state=1, n_jobs=1)
    expected = model.fit(X, y).predict_proba(X_test)
    assert_array_equal(model.set_params(n_jobs=3).fit(X, y).predict_proba(X_test), expected)
    model.fit(sparse.csr_array(X), y)
    assert_array_equal(model.predict_proba(sparse.csc_matrix(X_test)), expected)
    assert not np.allclose(
        model.set_params(random_state=2).fit(X, y).predict_proba(X_test), expected
    )


def test_roots_draw_all_features_equally_often():
    X, y, _, _ = make_data(50)
    forest = RandomForestClassifier(900, max_features=1, max_depth=1, random_state=0).fit(X, y)
    counts = np.bincount([tree.tree_.feature[0] for tree in forest])
    assert len(counts) == 9 and counts.min() > 65 and counts.max() < 135


def test_warm_start_and_predict_along_equal_separate_fits():
    X, y, _, X_test = make_data()
    model, sizes = RandomForestClassifier(random_state=0), [8, 2, 5, 2]
    fits = [clone(model).set_params(n_estimators=size).fit(X, y) for size in sizes]
    actual = model.predict_along("n_estimators", sizes, X, y, X_test)
    assert_array_equal(actual, [fit.predict(X_test) for fit in fits])
    grown = fits[1].set_params(warm_start=True, n_estimators=8).fit(X, y)
    assert_array_equal(grown.predict_proba(X_test), fits[0].predict_proba(X_test))
    with pytest.warns(UserWarning, match="higher n_estimators"):
        grown.fit(X, y)
    with pytest.raises(ValueError, match=r"must have the classes \[0, 1, 2\]"):
        grown.set_params(n_estimators=9).fit(X, y % 2)
    with pytest.raises(ValueError, match="at least the number of existing trees, 8"):
        grown.set_params(n_estimators=3).fit(X, y)


def test_predictions_follow_changes_to_estimators():
    table, y = make_table()
    forest = RandomForestClassifier(5, random_state=0).fit(table[:300], y[:300])
    forest.estimators_ = forest.estimators_[3:]
    forest.estimators_[0].prune(table[300:], y[300:])
    expected = np.mean([tree.predict_proba(table) for tree in forest], axis=0)
    assert_allclose(forest.predict_proba(table), expected)


def test_state_restores_predictions_trees_and_samples():
    table, y = make_table()
    forest = RandomForestClassifier(4, class_weight="balanced", random_state=0).fit(table, y)
    restored = clone(forest).import_state(forest.export_state())
    assert_array_equal(restored.predict_proba(table), forest.predict_proba(table))
    assert_array_equal(restored.estimators_samples_, forest.estimators_samples_)
    assert restored[3].rules() == forest[3].rules()


def test_explanation_is_the_mean_of_the_trees_explanations():
    table, y = make_table()
    forest, row = RandomForestClassifier(5, random_state=0).fit(table, y), table.iloc[[7]]
    explanation, expected = forest.explain(row), np.zeros((table.shape[1], 3))
    for tree in forest:
        terms = tree.explain(row).terms
        np.add.at(expected, terms.features, terms.contributions / len(forest))
    assert_allclose(
        explanation.terms.contributions, expected[explanation.terms.features], atol=1e-12
    )
    assert_allclose(explanation.contributions.sum(), forest.predict_proba(row)[0], atol=1e-12)


def test_out_of_bag_score_omits_rows_that_every_tree_drew():
    X, y = np.repeat([[0], [1]], 20, axis=0), np.repeat([0, 1], 20)
    with pytest.warns(UserWarning, match=r"Every tree drew \d+ of the rows"):
        assert RandomForestClassifier(2, oob_score=True, random_state=0).fit(X, y).oob_score_ == 1


@pytest.mark.parametrize(
    "X", [1.7e9 + np.arange(4.0), 1e-8 * np.arange(4.0)], ids=["large", "tiny"]
)
def test_scale_does_not_hide_a_split(X):
    forest = RandomForestClassifier(2, bootstrap=False).fit(X[:, None], [0, 0, 1, 1])
    assert forest.predict_proba(X[:, None])[:, 1].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "options",
    [
        {"monotonic_cst": [1]},
        {"class_weight": [{0: 1}]},
        {"oob_score": True, "bootstrap": False},
        {"max_samples": 2, "bootstrap": False},
    ],
    ids=str,
)
def test_unsupported_value_raises_with_the_parameter_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        RandomForestClassifier(**options).fit([[0], [1]], [0, 1])


@pytest.mark.slow
@pytest.mark.parametrize(("dataset", "expected"), [("fashion-mnist", 0.873), ("mnist", 0.970)])
def test_table_3_of_the_fashion_mnist_paper(mirror, dataset, expected):
    """Xiao, Rasul and Vollgraf (2017): 100 trees, entropy, depth 100, standardised pixels."""

    def read_part(part):
        images = read_idx(mirror / dataset / f"{part}-images-idx3-ubyte.gz").astype(np.float32)
        labels = read_idx(mirror / dataset / f"{part}-labels-idx1-ubyte.gz")
        return images.reshape(len(images), -1), labels

    (X, y), (X_test, y_test) = read_part("train"), read_part("t10k")
    mean, deviation = X.mean(axis=0), X.std(axis=0).clip(1e-6)
    forest = RandomForestClassifier(criterion="entropy", max_depth=100, random_state=0)
    accuracy = forest.fit((X - mean) / deviation, y).score((X_test - mean) / deviation, y_test)
    assert expected - 0.005 <= accuracy <= expected + 0.01
