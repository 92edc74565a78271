"""Worked examples, hard inputs and published figures."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import ShuffleSplit, cross_val_score

from scratchlab import C45Classifier, DecisionTreeClassifier, ID3Classifier
from scratchlab.datasets import bundled

MODELS = [DecisionTreeClassifier, ID3Classifier, C45Classifier]


def test_loan_table():
    loan = bundled.loan().train
    model = ID3Classifier().fit(loan.inputs, loan.labels)
    assert model.tree_.impurity[0] == pytest.approx(0.971, abs=5e-4)
    assert model.candidate_gains(loan.inputs, loan.labels)["gain"].to_dict() == pytest.approx(
        {"age": 0.083, "job": 0.324, "house": 0.420, "credit": 0.363}, abs=5e-4
    )
    assert [node.column for node in model.nodes() if node.children] == ["house", "job"]


def test_id3_stops_below_the_minimum_gain():
    tennis = bundled.tennis().train  # the root's gain is 0.2467, and its children's is 0.971
    models = [ID3Classifier(min_gain=min_gain) for min_gain in (0.246, 0.247)]
    assert [model.fit(tennis.inputs, tennis.labels).get_n_leaves() for model in models] == [5, 1]
    assert ID3Classifier(min_gain=1).fit([[0], [1]], [0, 1]).get_n_leaves() == 2  # gain == min_gain


@pytest.mark.parametrize("model", [ID3Classifier, C45Classifier])
def test_play_tennis(model):
    tennis = bundled.tennis().train
    fitted = model().fit(tennis.inputs, tennis.labels)
    assert fitted.tree_.impurity[0] == pytest.approx(0.9403, abs=2e-4)
    gains = fitted.candidate_gains(tennis.inputs, tennis.labels)
    np.testing.assert_allclose(
        gains.loc[["outlook", "humidity", "wind", "temperature"]],
        [[0.2467, 0.1564], [0.1518, 0.1518], [0.0481, 0.0488], [0.0292, 0.0188]],
        atol=2e-4,
    )
    assert fitted.rules().splitlines() == [
        "if outlook = overcast then yes (4 of 4)",
        "if outlook = rain and wind = strong then no (2 of 2)",
        "if outlook = rain and wind = weak then yes (3 of 3)",
        "if outlook = sunny and humidity = high then no (3 of 3)",
        "if outlook = sunny and humidity = normal then yes (2 of 2)",
    ]


def test_c45_divides_a_missing_value_among_the_branches():
    tennis = bundled.tennis().train
    model = C45Classifier().fit(tennis.inputs, tennis.labels)
    day = tennis.inputs[:1].assign(outlook=None, humidity="high", wind="weak")
    np.testing.assert_allclose(model.predict_proba(day), [[5 / 14, 9 / 14]])
    assert model.nodes()[model.apply(day)[0]].condition in ("= high", "= weak")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "values",
    [
        1.7e9 + np.array([0, 10, 20, 30]),
        np.array([1, 2, 3, 4]) * 1e-8,
        1 + np.arange(4) * np.finfo(float).eps,
        np.array([1, 2, 3, 4]) * 5e-324,
        np.array([1.4, 1.5, 1.6, 1.7]) * 1e308,
    ],
)
def test_splits_at_any_offset_or_scale(model, values):
    X = values[:, None]
    assert model().fit(X, [0, 0, 1, 1]).predict(X).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("model", MODELS)
def test_constant_feature_predicts_the_class_fractions(model):
    fitted = model().fit([[3], [3], [3]], [0, 1, 1])
    np.testing.assert_allclose(fitted.predict_proba([[3]]), [[1 / 3, 2 / 3]])
    np.testing.assert_allclose(fitted.predict_log_proba([[3]]), np.log([[1 / 3, 2 / 3]]))


@pytest.mark.parametrize(
    ("model", "expected"),
    [(ID3Classifier, [0.4, 0.6]), (C45Classifier, [0.4, 0.6]), (DecisionTreeClassifier, [0, 1])],
)
def test_an_unseen_category(model, expected):
    fitted = model().fit(pd.DataFrame({"x": list("aabbb")}), [0, 0, 1, 1, 1])
    np.testing.assert_allclose(fitted.predict_proba(pd.DataFrame({"x": ["z"]})), [expected])


def test_a_subset_of_categories():
    X = pd.DataFrame({"colour": ["blue", "green", "red"]})
    assert DecisionTreeClassifier(max_depth=1).fit(X, [0, 1, 0]).predict(X).tolist() == [0, 1, 0]


def test_the_threshold_itself_goes_left():
    model = DecisionTreeClassifier().fit([[0.1], [0.2]], [0, 1])
    threshold = model.tree_.threshold[0]
    assert model.predict([[threshold], [np.nextafter(threshold, 1)]]).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(5))
def test_ties_go_to_the_earliest_column_then_the_lowest_threshold(seed):
    X = np.array([[1, 2, 3, 4]] * 3).T
    tree = DecisionTreeClassifier(random_state=seed).fit(X, [0, 1, 1, 0], np.full(4, 0.1)).tree_
    assert (tree.feature[0], tree.threshold[0]) == (0, 1.5)


@pytest.mark.parametrize("model", MODELS)
def test_mushrooms(samples, model):
    X = pd.read_csv(samples / "mushrooms.csv", na_values="?")
    y = X.pop("type")
    assert cross_val_score(model(), X, y, cv=ShuffleSplit(2, random_state=0)).min() > 0.995


@pytest.mark.parametrize("model", [DecisionTreeClassifier, C45Classifier])
def test_penguins(samples, model):
    X = pd.read_csv(samples / "penguins.csv")
    y = X.pop("species")
    assert cross_val_score(model(), X, y).mean() > 0.94


# Shuffling the columns, which affects only ties, changes these figures by up to 0.006.
@pytest.mark.slow
@pytest.mark.parametrize(("criterion", "accuracy"), [("gini", 0.878), ("entropy", 0.886)])
def test_cart_on_mnist(mnist, criterion, accuracy):
    model = DecisionTreeClassifier(criterion=criterion).fit(*mnist[:2])
    assert model.score(*mnist[2:]) == pytest.approx(accuracy, abs=0.007)


@pytest.mark.slow
def test_cart_on_newsgroups(newsgroups_tfidf):
    model = DecisionTreeClassifier().fit(*newsgroups_tfidf[:2])
    assert model.score(*newsgroups_tfidf[2:]) == pytest.approx(0.556, abs=0.007)


@pytest.mark.slow
def test_id3_and_c45_accuracy_on_mnist(mnist):
    X, y, X_test, y_test = mnist
    assert ID3Classifier().fit(X > 127, y).score(X_test > 127, y_test) > 0.86
    assert C45Classifier().fit(X, y).score(X_test, y_test) > 0.87
