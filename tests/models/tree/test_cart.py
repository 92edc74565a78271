"""CART against scikit-learn's, on data without the ties that it breaks by its seed."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import tree as twin

from scratchlab import DecisionTreeClassifier


def make_data(seed, rows=400):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2 * rows, 5)).astype(np.float32)
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=len(X)), [-0.7, 0.7])
    return X[:rows], y[:rows], rng.uniform(0.5, 2, rows), X[rows:]


def assert_same_tree(actual, expected, X_test):
    pairs = [(0, 0)]
    for node, twin_node in pairs:
        if expected.tree_.children_left[twin_node] >= 0:
            pairs.append(
                (actual.tree_.children_left[node], expected.tree_.children_left[twin_node])
            )
            pairs.append(
                (actual.tree_.children_right[node], expected.tree_.children_right[twin_node])
            )
    actual_nodes, expected_nodes = np.array(pairs).T
    for name in ["feature", "impurity", "value", "n_node_samples", "weighted_n_node_samples"]:
        values = getattr(expected.tree_, name)[expected_nodes]
        np.testing.assert_allclose(getattr(actual.tree_, name)[actual_nodes], values, atol=1e-9)
    splits = actual.tree_.feature[actual_nodes] >= 0
    np.testing.assert_allclose(
        actual.tree_.threshold[actual_nodes[splits]],
        expected.tree_.threshold[expected_nodes[splits]],
    )
    assert (actual.get_depth(), actual.get_n_leaves()) == (
        expected.get_depth(),
        expected.get_n_leaves(),
    )
    np.testing.assert_allclose(
        actual.feature_importances_, expected.feature_importances_, atol=1e-9
    )
    np.testing.assert_allclose(
        actual.predict_proba(X_test), expected.predict_proba(X_test), atol=1e-9
    )
    paths = actual.decision_path(X_test).toarray()[:, actual_nodes]
    np.testing.assert_array_equal(
        paths, expected.decision_path(X_test).toarray()[:, expected_nodes]
    )


@pytest.mark.parametrize("criterion", ["gini", "entropy", "log_loss"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 15},
        {"min_samples_leaf": 0.05},
        {"min_samples_split": 70},
        {"min_samples_split": 0.3},
        {"min_weight_fraction_leaf": 0.06},
        {"min_impurity_decrease": 0.015, "min_samples_leaf": 5},
        {"max_leaf_nodes": 9},
        {"max_leaf_nodes": 9, "max_depth": 4},
        {"ccp_alpha": 0.02},
        {"max_depth": 3, "class_weight": {0: 3, 2: 0.5}},
    ],
    ids=str,
)
def test_tree_matches_scikit_learn(criterion, layout, options):
    X, y, weights, X_test = make_data(0)
    X[np.abs(X) < 0.3] = 0
    actual, expected = (
        model(criterion=criterion, random_state=0, **options).fit(layout(X), y, weights)
        for model in (DecisionTreeClassifier, twin.DecisionTreeClassifier)
    )
    assert_same_tree(actual, expected, layout(X_test))


@pytest.mark.parametrize("seed", range(4))
def test_tree_matches_with_missing_values_and_balanced_classes(seed):
    X, y, _, X_test = make_data(seed, rows=1000)
    rng = np.random.default_rng(seed)
    X[:, :2][rng.random((len(X), 2)) < 0.2] = np.nan
    X_test[:, :2][rng.random((len(X), 2)) < 0.2] = np.nan
    actual, expected = (
        model(max_depth=3, class_weight="balanced", random_state=0).fit(X, y)
        for model in (DecisionTreeClassifier, twin.DecisionTreeClassifier)
    )
    assert_same_tree(actual, expected, X_test)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_pruning_path_matches_scikit_learn(criterion):
    X, y, weights, _ = make_data(1)
    actual, expected = (
        model(criterion=criterion, min_samples_leaf=8, random_state=0)
        for model in (DecisionTreeClassifier, twin.DecisionTreeClassifier)
    )
    path, twin_path = (
        model.cost_complexity_pruning_path(X, y, weights) for model in (actual, expected)
    )
    np.testing.assert_allclose(path.ccp_alphas, twin_path.ccp_alphas, atol=1e-12)
    np.testing.assert_allclose(path.impurities, twin_path.impurities)
    for alpha in twin_path.ccp_alphas:
        fits = [
            model.set_params(ccp_alpha=alpha).fit(X, y, weights) for model in (actual, expected)
        ]
        assert fits[0].get_n_leaves() == fits[1].get_n_leaves()


@pytest.mark.parametrize("max_features", ["sqrt", "log2", 0.4, 1, None])
def test_max_features_resolves_as_in_scikit_learn_and_fits_the_training_rows(max_features):
    X, y, _, _ = make_data(2)
    X = np.hstack([X, np.ones((len(X), 15))])
    actual, repeated, expected = (
        model(max_features=max_features, random_state=0).fit(X, y)
        for model in (DecisionTreeClassifier, DecisionTreeClassifier, twin.DecisionTreeClassifier)
    )
    assert actual.max_features_ == expected.max_features_
    assert actual.score(X, y) == 1
    assert actual.rules() == repeated.rules()


def test_max_features_draws_every_column_at_the_root():
    X, y, _, _ = make_data(3)
    stumps = (
        DecisionTreeClassifier(max_features=1, max_depth=1, random_state=s) for s in range(40)
    )
    assert {stump.fit(X, y).tree_.feature[0] for stump in stumps} == set(range(5))


def test_parameters_and_defaults_match_scikit_learn():
    actual = DecisionTreeClassifier().get_params()
    assert actual == {**twin.DecisionTreeClassifier().get_params(), "n_jobs": None}


@pytest.mark.parametrize("option", [{"splitter": "random"}, {"monotonic_cst": [1]}])
def test_unsupported_value_raises_with_the_parameter_name(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        DecisionTreeClassifier(**option).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("selection", [[True, False], [0], ["code"], "from_dtype"], ids=str)
def test_categorical_features_match_scikit_learn(selection):
    rng = np.random.default_rng(0)
    code, x = rng.integers(9, size=900).astype(float), rng.normal(size=900).astype(np.float32)
    y = (code % 3 == 0) + x / 3 + rng.normal(size=900) / 3 > 0.5
    code[np.flatnonzero(y)[::10]] = np.nan
    X = pd.DataFrame({"code": pd.Categorical(code) if selection == "from_dtype" else code, "x": x})
    actual, expected = (
        model(max_depth=2, categorical_features=selection, random_state=0).fit(X, y)
        for model in (DecisionTreeClassifier, twin.DecisionTreeClassifier)
    )
    np.testing.assert_array_equal(actual.is_categorical_, expected.is_categorical_)
    assert actual.nodes()[0].column == "code"
    for queries in (X, X.assign(code=77.0)):  # an unknown category is a missing value
        np.testing.assert_allclose(actual.predict_proba(queries), expected.predict_proba(queries))
