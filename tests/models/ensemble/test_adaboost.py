"""AdaBoost against the textbook's example and against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble as twin
from sklearn import tree as twin_tree
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import check_estimator

from scratchlab import (
    AdaBoostClassifier,
    DecisionTreeClassifier,
    ID3Classifier,
    KNeighborsClassifier,
)
from scratchlab.datasets import bundled
from scratchlab.models.ensemble.engine.round_trees import MIN_PRESORTED_SIZE


class GenericTree(DecisionTreeClassifier):
    """A subclass is fitted through its public methods, like any other estimator."""


def make_data(class_count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 5)).astype(np.float32)
    scores = X[:, 0] ** 2 + X[:, 1] + X[:, 2] + rng.normal(size=len(X))
    y = np.array(list("abcd"))[np.digitize(scores, [1, 2.5, 4][: class_count - 1])]
    X[np.abs(X) < 0.3] = 0
    return X[:400], y[:400], rng.uniform(0.5, 2, 400), X[400:]


def test_example_8_1_of_li_hang():
    X, y = np.arange(10)[:, None], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    model = AdaBoostClassifier(n_estimators=3).fit(X, y)
    assert [stump.tree_.threshold[0] for stump in model.estimators_] == [2.5, 8.5, 5.5]
    assert_allclose(model.estimator_errors_, [0.3, 0.2143, 0.1818], atol=5e-5)
    assert_allclose(model.estimator_weights_ / 2, [0.4236, 0.6496, 0.7520], atol=5e-5)
    assert list(model.staged_score(X, y)) == [0.7, 0.7, 1]


@pytest.mark.parametrize("estimator", [None, ID3Classifier(max_depth=1)], ids=["cart", "id3"])
def test_scikit_learn_estimator_checks(estimator):
    check_estimator(AdaBoostClassifier(estimator, n_estimators=5), on_skip=None)


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize(
    ("estimator", "twin_estimator", "layout"),
    [
        (None, None, np.asarray),
        (None, None, sparse.csr_matrix),
        (
            DecisionTreeClassifier(max_depth=2, min_samples_leaf=25, class_weight={"a": 1.3}),
            twin_tree.DecisionTreeClassifier(
                max_depth=2, min_samples_leaf=25, class_weight={"a": 1.3}
            ),
            np.asarray,
        ),
        (GaussianNB(), GaussianNB(), np.float64),
    ],
    ids=["stumps", "sparse", "trees", "bayes"],
)
def test_model_matches_scikit_learn(estimator, twin_estimator, layout, class_count):
    X, y, weights, X_test = make_data(class_count)
    X, X_test, options = layout(X), layout(X_test), {"n_estimators": 12, "learning_rate": 0.7}
    actual = AdaBoostClassifier(estimator, **options).fit(X, y, weights)
    expected = twin.AdaBoostClassifier(twin_estimator, **options, random_state=0).fit(X, y, weights)
    for name in ("estimator_errors_", "estimator_weights_", "feature_importances_"):
        assert_allclose(getattr(actual, name, 0), getattr(expected, name, 0), atol=1e-9)
    for name in ("decision_function", "predict_log_proba"):
        assert_allclose(getattr(actual, name)(X_test), getattr(expected, name)(X_test), atol=1e-9)
    for name in ("staged_decision_function", "staged_predict_proba"):
        stages = (list(getattr(model, name)(X_test)) for model in (actual, expected))
        assert_allclose(*stages, atol=1e-9)
    assert_array_equal(actual.predict(X_test), expected.predict(X_test))
    assert list(actual.staged_score(X, y)) == list(expected.staged_score(X, y))


@pytest.mark.parametrize(
    "options", [{"max_depth": 1}, {"max_depth": 3, "max_features": 1}], ids=str
)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_shared_training_set_gives_the_trees_of_separate_fits(options, layout):
    X, y, weights, _ = make_data(4)
    X[X > 1.5], weights[::7] = np.nan, 0
    actual, expected = (
        AdaBoostClassifier(tree(**options), n_estimators=8, random_state=0, n_jobs=n_jobs)
        for tree, n_jobs in [(DecisionTreeClassifier, 3), (GenericTree, 1)]
    )
    for model in (actual, expected):
        model.fit(layout(X), y, weights)
    assert [tree.rules() for tree in actual] == [tree.rules() for tree in expected]
    assert_allclose(actual.decision_function(X), expected.decision_function(X), atol=1e-12)


def test_presorted_stumps_equal_separate_fits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(MIN_PRESORTED_SIZE // 50, 50)).round(1)
    y = (X[:, ::9] ** 2).sum(axis=1) > 5
    X[X > 2] = np.nan
    actual, expected = (
        AdaBoostClassifier(estimator, n_estimators=6, n_jobs=2).fit(X, y)
        for estimator in (None, GenericTree(max_depth=1))
    )
    assert [tree.rules() for tree in actual] == [tree.rules() for tree in expected]


@pytest.mark.parametrize(
    "estimator", [None, DecisionTreeClassifier(max_depth=2), ID3Classifier(max_depth=1)], ids=str
)
def test_categorical_model_is_explained_and_restored(estimator):
    days = bundled.tennis().train
    model = AdaBoostClassifier(estimator, n_estimators=30).fit(days.inputs, days.labels)
    assert model.score(days.inputs, days.labels) > 0.9
    restored = clone(model).import_state(model.export_state())
    expected = model.decision_function(days.inputs)
    assert_array_equal(restored.decision_function(days.inputs), expected)
    assert restored.explain(days.inputs.iloc[3]).scores.item() == pytest.approx(expected[3])


def test_explanation_gives_each_stumps_vote_to_its_feature():
    X, y, _, X_test = make_data(2)
    model = AdaBoostClassifier(n_estimators=9).fit(X, y)
    expected = np.zeros(5)
    for stump, vote in zip(model, model.estimator_weights_, strict=True):
        expected[stump.tree_.feature[0]] += (
            2 * vote * (1 if stump.predict(X_test[:1]) == "b" else -1)
        )
    terms = model.explain(X_test[0]).terms
    assert_allclose(
        terms.contributions[:, 0] * model.estimator_weights_.sum(), expected[terms.features]
    )


@pytest.mark.parametrize("estimator", [None, DecisionTreeClassifier()], ids=["all rounds", "one"])
def test_predict_along_equals_separate_fits(estimator):
    X, y, _, X_test = make_data(4)
    model, sizes = AdaBoostClassifier(estimator), [9, 1, 4]
    expected = [clone(model).set_params(n_estimators=n).fit(X, y).predict(X_test) for n in sizes]
    assert_array_equal(model.predict_along("n_estimators", sizes, X, y, X_test), expected)


def test_rounds_stop_after_a_perfect_classifier():
    model = AdaBoostClassifier(n_estimators=3).fit([[0], [1]], [0, 1])
    assert len(model) == 1
    assert model.estimator_weights_.tolist() == [1, 0, 0]
    assert model.estimator_errors_.tolist() == [0, 1, 1]


def test_large_learning_rate_does_not_overflow():
    X, y, _, X_test = make_data(2)
    model = AdaBoostClassifier(n_estimators=10, learning_rate=1e3).fit(X, y)
    assert np.isfinite(model.predict_proba(X_test)).all()


def test_unusable_estimator_raises():
    with pytest.raises(ValueError, match="no better than random guessing"):
        AdaBoostClassifier().fit([[0], [0]], [0, 1])
    with pytest.raises(ValueError, match=r"KNeighborsClassifier\.fit does not take sample_weight"):
        AdaBoostClassifier(KNeighborsClassifier()).fit([[0], [1]], [0, 1])
