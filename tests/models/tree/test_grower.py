"""Every node of a grown tree is checked against an exhaustive search written from the textbook."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from scratchlab import C45Classifier, DecisionTreeClassifier, ID3Classifier


def make_random_table(seed, is_categorical=False):
    """Ties, zeros, negative and missing values, in proportions that vary by column."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(8, 60), rng.integers(1, 5)
    X = rng.integers(-3, 4, (rows, columns)) + rng.choice([0.0, 0.0, 3, -3, 0.5], columns)
    X[rng.random(X.shape) < rng.choice([0, 0.5], columns)] = 0
    X[rng.random(X.shape) < rng.choice([0, 0.25], columns)] = np.nan
    y = rng.integers(rng.integers(2, 5), size=rows)
    weights = rng.uniform(1, 3, rows) if seed % 2 else np.ones(rows)
    return X, y, weights, (rng.random(columns) < 0.6) & is_categorical


def as_input(X, is_categorical, seed):
    if is_categorical.any():
        return pd.DataFrame(X).astype(dict.fromkeys(np.flatnonzero(is_categorical), "category"))
    return sparse.csr_array(X) if seed % 3 == 0 else X


def compute_impurity(y, weights, criterion="entropy"):
    fractions = np.bincount(y, weights) / weights.sum()
    fractions = fractions[fractions > 0]
    return (
        1 - (fractions**2).sum() if criterion == "gini" else -(fractions * np.log2(fractions)).sum()
    )


def compute_gain(y, weights, parts, criterion="entropy"):
    known = np.any(parts, axis=0)
    after = sum(weights[p].sum() * compute_impurity(y[p], weights[p], criterion) for p in parts)
    before = weights[known].sum() * compute_impurity(y[known], weights[known], criterion)
    return (before - after) / weights.sum()


def build_value_masks(column, with_missing):
    masks = [column == value for value in np.unique(column[~np.isnan(column)])]
    return [*masks, np.isnan(column)] if with_missing and np.isnan(column).any() else masks


def list_binary_partitions(column, is_categorical):
    if is_categorical:
        masks = build_value_masks(column, with_missing=True)
        lefts = [np.any(c, axis=0) for n in range(1, len(masks)) for c in combinations(masks, n)]
    else:
        lefts = [column <= value for value in np.unique(column)]
        lefts += [left | np.isnan(column) for left in lefts]
    return [[left, ~left] for left in lefts]


def compute_node_weights(model, table, weights):
    """Each row's weight at each node, computed by traversal and not by the grower."""
    tree, rows = model.tree_, model._validate_queries(table)
    fractions = np.zeros((tree.node_count, len(weights)))
    for row, node, fraction in tree.find_terminal_nodes(rows):
        fractions[node, row] = fraction
    for node in reversed(range(1, tree.node_count)):
        fractions[tree.parent[node]] += fractions[node]
    return fractions * weights


def check_every_node(model, seed, has_categories, list_candidates):
    X, y, weights, is_categorical = make_random_table(seed, has_categories)
    table = as_input(X, is_categorical, seed)
    tree = model.fit(table, y, weights).tree_
    for node, node_weights in enumerate(compute_node_weights(model, table, weights)):
        is_at_node = node_weights > 0
        expected = np.bincount(y, node_weights)[model.classes_]
        np.testing.assert_allclose(tree.class_weights[node], expected)
        options = list_candidates(
            X[is_at_node], y[is_at_node], node_weights[is_at_node], is_categorical
        )
        if not options or len(set(y[is_at_node])) == 1:
            assert tree.feature[node] < 0
            continue
        max_score = max(score for score, _, _ in options)
        _, column, best_gain = next(option for option in options if option[0] > max_score - 1e-9)
        assert tree.feature[node] == column
        assert tree.gain[node] == pytest.approx(best_gain, abs=1e-9)
        if isinstance(model, DecisionTreeClassifier):  # the split made is the split scored
            children = slice(tree.child_offsets[node], tree.child_offsets[node + 1])
            after = np.average(tree.impurity[children], weights=tree.class_weights[children].sum(1))
            assert tree.impurity[node] - after == pytest.approx(best_gain, abs=1e-9)


@pytest.mark.parametrize("has_categories", [False, True])
@pytest.mark.parametrize("seed", range(36))
def test_cart_selects_the_best_binary_split(seed, has_categories):
    criterion, min_leaf_count = ["gini", "entropy"][seed // 2 % 2], [1, 1, 3][seed // 4 % 3]

    def list_candidates(X, y, weights, is_categorical):
        return [
            (score := compute_gain(y, weights, parts, criterion), column, score)
            for column in range(X.shape[1])
            for parts in list_binary_partitions(X[:, column], is_categorical[column])
            if min(part.sum() for part in parts) >= min_leaf_count
        ]

    model = DecisionTreeClassifier(criterion=criterion, min_samples_leaf=min_leaf_count)
    check_every_node(model, seed, has_categories, list_candidates)


@pytest.mark.parametrize("has_categories", [False, True])
@pytest.mark.parametrize("seed", range(36))
def test_id3_selects_the_highest_information_gain(seed, has_categories):
    min_leaf_count = [1, 1, 2][seed // 4 % 3]

    def list_candidates(X, y, weights, is_categorical):
        return [
            (score := compute_gain(y, weights, parts), column, score)
            for column in range(X.shape[1])
            if len(parts := build_value_masks(X[:, column], with_missing=True)) > 1
            and min(part.sum() for part in parts) >= min_leaf_count
        ]

    check_every_node(
        ID3Classifier(min_samples_leaf=min_leaf_count), seed, has_categories, list_candidates
    )


@pytest.mark.parametrize("has_categories", [False, True])
@pytest.mark.parametrize("seed", range(36))
def test_c45_selects_the_highest_gain_ratio_among_gains_above_the_mean(seed, has_categories):
    def list_candidates(X, y, weights, is_categorical):
        candidates = []
        for column, values in enumerate(X.T):
            if is_categorical[column]:
                partitions = [build_value_masks(values, with_missing=False)]
            else:
                partitions = [[values <= value, values > value] for value in np.unique(values)]
            allowed = [p for p in partitions if sum(weights[m].sum() > 2 - 1e-9 for m in p) >= 2]
            if allowed:
                parts = max(allowed, key=lambda parts: round(compute_gain(y, weights, parts), 10))
                branch = np.select(parts, range(len(parts)), len(parts))
                candidates.append(
                    (compute_gain(y, weights, parts), column, compute_impurity(branch, weights))
                )
        min_gain = max(np.mean([score for score, _, _ in candidates] or 0) - 1e-9, 1e-9)
        return [
            (score / bits, column, score) for score, column, bits in candidates if score >= min_gain
        ]

    check_every_node(C45Classifier(confidence=None), seed, has_categories, list_candidates)


@pytest.mark.parametrize("model", [DecisionTreeClassifier, ID3Classifier, C45Classifier])
def test_tree_is_independent_of_thread_count_and_sparsity(model):
    rng = np.random.default_rng(0)
    X = rng.integers(-4, 9, (6000, 60)) * (rng.random((6000, 60)) < 0.7).astype(float)
    y = (X[:, ::20].sum(axis=1) + rng.normal(size=len(X))).astype(int) % 3
    X[rng.random(X.shape) < 0.01] = np.nan
    weights = rng.uniform(1, 2, len(y))
    serial_model = model(n_jobs=1).fit(X, y, weights)
    assert model(n_jobs=3).fit(X, y, weights).rules() == serial_model.rules()
    assert model(n_jobs=2).fit(sparse.coo_array(X), y, weights).rules() == serial_model.rules()


@pytest.mark.parametrize("model", [DecisionTreeClassifier, ID3Classifier, C45Classifier])
@pytest.mark.parametrize("seed", range(12))
def test_candidate_gains_match_the_fitted_gains(model, seed):
    X, y, weights, is_categorical = make_random_table(seed, is_categorical=seed % 4 > 1)
    table = as_input(X, is_categorical, seed)
    fitted = model().fit(table, y, weights)
    for node in fitted.nodes()[:8]:
        if node.children:
            candidates = fitted.candidate_gains(table, y, node.index, weights)
            gains = candidates["gain"]
            if node.threshold is not None:
                assert candidates.loc[node.column, "threshold"] == node.threshold
            assert gains[node.column] == pytest.approx(node.gain)
            assert model is C45Classifier or gains.max() == pytest.approx(node.gain)


def test_many_categories_and_two_classes_find_the_best_subset():
    rng = np.random.default_rng(0)
    codes = rng.integers(3000, size=20_000)
    y = (rng.random(3000) < 0.5)[codes]
    X = pd.DataFrame({"town": [f"t{code}" for code in codes]})
    model = DecisionTreeClassifier().fit(X, y)
    assert (model.get_depth(), model.score(X, y)) == (1, 1)


def test_many_categories_and_classes_separate_one_class_per_split():
    codes = np.arange(6000) % 2000
    X, y = pd.DataFrame({"town": pd.Categorical(codes)}), codes % 4
    model = DecisionTreeClassifier().fit(X, y)
    assert (model.get_n_leaves(), model.score(X, y)) == (4, 1)


def test_missing_values_are_not_copied_to_thousands_of_branches():
    codes = np.arange(30_000) % 3000
    town = pd.Categorical(np.where(np.arange(30_000) < 24_000, codes, np.nan))
    X, y = pd.DataFrame({"town": town}), codes % 2
    model = C45Classifier().fit(X, y)
    assert model.tree_.n_node_samples.sum() <= 2 * len(y)
    assert model.score(X[:24_000], y[:24_000]) == 1
    np.testing.assert_allclose(model.predict_proba(X[-50:]), 0.5)


def test_depth_may_exceed_the_recursion_limit():
    X, y = np.arange(1500.0)[:, None], np.arange(1500) % 2
    model = DecisionTreeClassifier(ccp_alpha=1e-12).fit(X, y).prune(X, y)
    assert (model.get_depth(), model.score(X, y)) == (1499, 1)
    assert len(model.rules().splitlines()) == 1500
    assert model.decision_path(X).sum(axis=1).max() == 1500


def test_fractional_cases_above_the_entry_limit_raise():
    town = np.append(np.arange(1000) % 100, np.full(60_000, np.nan))
    X = pd.DataFrame(np.ones((len(town), 100))).rename(columns=str)
    X["town"] = pd.Categorical(town)
    with pytest.raises(ValueError, match="Fractional cases have increased X"):
        C45Classifier().fit(X, np.arange(len(town)) % 2)


def test_missing_values_stop_at_a_wide_split_and_divide_at_its_sibling():
    rng = np.random.default_rng(0)
    subtree = np.arange(12_000) % 2
    town, x = rng.integers(150, size=len(subtree)), rng.normal(size=(2, len(subtree)))
    y = np.where(subtree, 2 + (x[0] > 0), town % 2) ^ (x[1] > 1.5)
    is_missing = rng.random(len(subtree)) < 0.1
    X = pd.DataFrame({"subtree": subtree, "town": pd.Categorical(town), "a": x[0], "b": x[1]})
    X.loc[is_missing, ["town", "a"]] = np.nan
    model = C45Classifier(confidence=None).fit(X, y)
    assert max(len(node.children) for node in model.nodes()) > 100
    reached = compute_node_weights(model, X, np.ones(len(y))).sum(axis=1)
    np.testing.assert_allclose(model.tree_.weighted_n_node_samples, reached)
