"""Depth-first growth against breadth-first growth, which `test_grower.py` checks node by node."""

from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from scratchlab import DecisionTreeClassifier
from scratchlab.models.tree.structure import Tree


class BreadthFirstTree(DecisionTreeClassifier):
    def _prefers_depth_first(self, training_set):
        return False


class DepthFirstTree(DecisionTreeClassifier):
    def _prefers_depth_first(self, training_set):
        return True


def assert_same_tree(X, y, weights=None, **options):
    actual, expected = (
        model(**options).fit(X, y, weights) for model in (DepthFirstTree, BreadthFirstTree)
    )
    assert expected.tree_.node_count > 1
    for field in fields(Tree):
        values = [getattr(model.tree_, field.name) for model in (actual, expected)]
        if isinstance(values[0], str):
            assert values[0] == values[1]
        else:
            assert_allclose(*values, atol=1e-9, err_msg=field.name)
    assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-12)


def make_random_table(seed, row_count):
    """Ties, zeros, negative and missing values, in proportions that vary by column."""
    rng = np.random.default_rng(seed)
    X = rng.normal(rng.choice([0, 5, -5], 6), size=(row_count, 6))
    y = np.digitize(
        X[:, 0] + X[:, 1] + rng.normal(size=row_count),
        np.linspace(-1, 2, seed % 5 + 1) + X[:, :2].mean() * 2,
    )
    X = (X * rng.choice([0.7, 4, 1000], 6)).round()
    X[rng.random(X.shape) < rng.choice([0, 0.5, 0.97], 6)] = 0
    X[rng.random(X.shape) < rng.choice([0, 0.2], 6)] = np.nan
    return X, y, rng.uniform(0.5, 3, row_count) if seed % 2 else rng.integers(3, size=row_count)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("seed", range(10))
def test_numeric_features_give_the_same_tree(seed, layout, criterion):
    X, y, weights = make_random_table(seed, [60, 500, 3500][seed % 3])
    assert_same_tree(layout(X), y, weights, criterion=criterion)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 15},
        {"min_samples_split": 70},
        {"min_weight_fraction_leaf": 0.03},
        {"min_impurity_decrease": 0.004},
        {"max_leaf_nodes": 11},
        {"ccp_alpha": 0.005},
    ],
    ids=str,
)
def test_limits_give_the_same_tree(options, layout):
    X, y, weights = make_random_table(7, 600)
    assert_same_tree(layout(X), y, weights, **options)


@pytest.mark.parametrize("dtype", [np.uint8, bool, np.int16, np.float32])
def test_narrow_types_give_the_same_tree(dtype):
    rng = np.random.default_rng(0)
    X = rng.integers(256, size=(3000, 12)) * (rng.random((3000, 12)) < 0.5)
    assert_same_tree(X.astype(dtype), (X[:, 0] + X[:, 1] + rng.integers(99, size=len(X))) // 150)


def test_more_than_65536_distinct_values_give_the_same_tree():
    X = np.random.default_rng(0).normal(size=(70_000, 2))
    assert_same_tree(X, X[:, 0] > X[:, 1])


@pytest.mark.parametrize("class_count", [2, 3])
def test_categorical_features_give_the_same_tree(class_count):
    rng = np.random.default_rng(0)
    codes = rng.integers(11, size=(3000, 3))
    y = (codes[:, 0] % 3 + (rng.random(len(codes)) < 0.3)) % class_count
    X = pd.DataFrame(codes).mask(rng.random(codes.shape) < 0.1).astype("category")
    X[3] = rng.normal(size=len(X))
    assert_same_tree(X, y, rng.uniform(1, 2, len(y)), min_samples_leaf=8)


def test_growth_continues_across_compiled_calls():
    X, y = np.arange(3000.0)[:, None], np.arange(3000) % 2  # 4.5 million cells, at depth 2999
    assert DepthFirstTree().fit(X, y).score(X, y) == 1


def test_many_classes_need_no_array_of_nodes_by_classes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = (X[:, 0] * 60 + rng.normal(size=len(X))).astype(int)
    model = DecisionTreeClassifier().fit(X, y)
    assert model.score(X, y) == 1
    assert "class_weights" not in vars(model.tree_)
    assert_same_tree(X, y)
