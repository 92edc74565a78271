"""Worked examples and published figures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import naive_bayes
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import train_test_split

import scratchlab
from scratchlab import (
    BernoulliNB,
    CategoricalNB,
    CountVectorizer,
    GaussianNB,
    MultinomialNB,
    TfidfVectorizer,
)
from scratchlab.datasets import bundled


def test_abusive_posts():
    posts = bundled.posts().train
    vectorizer = CountVectorizer(binary=True, token_pattern=r"\S+")
    X = vectorizer.fit_transform(posts.inputs["text"])
    model = MultinomialNB().fit(
        X, posts.labels == posts.labels[posts.inputs["text"].str.contains("stupid")][0]
    )
    abusive = model.predict_proba(vectorizer.transform(["love my dalmation", "stupid garbage"]))[
        :, 1
    ]
    assert X.shape[1] == 32
    assert_allclose(abusive, [0.07642, 0.90606], atol=5e-6)


def test_bayes_rule():
    pupils = ["boy"] * 6 + ["girl"] * 4
    model = CategoricalNB(alpha=0).fit([["trousers"]] * 8 + [["skirt"]] * 2, pupils)
    assert_allclose(model.predict_proba([["trousers"], ["skirt"]]), [[0.75, 0.25], [0, 1]])
    model = BernoulliNB(alpha=0).fit([[1]] * 8 + [[0]] * 2, pupils)
    assert_allclose(model.predict_proba([[1], [0]]), [[0.75, 0.25], [0, 1]])


def test_smoothing_example():
    X, y, query = [[50, 56, 15, 0], [9, 8, 20, 63]], ["entertainment", "technology"], [[0, 1, 1, 1]]
    unsmoothed, smoothed = (
        MultinomialNB(alpha=a, class_prior=[2 / 3, 1 / 3]).fit(X, y) for a in (0, 1)
    )
    assert_allclose(np.exp(unsmoothed.predict_joint_log_proba(query)), [[0, 0.00336]], atol=0)
    assert_allclose(
        np.exp(smoothed.predict_joint_log_proba(query)), [[0.0003113, 0.0035844]], atol=5e-8
    )
    assert smoothed.predict_proba(query)[0, 1] == pytest.approx(0.92009, abs=5e-6)


def test_play_tennis_on_a_cool_sunny_day():
    days = bundled.tennis().train
    day = days.inputs.iloc[[8]].copy()  # sunny and cool
    day[["humidity", "wind"]] = days.inputs[["humidity", "wind"]].iloc[[1]].to_numpy()
    joint = np.exp(
        CategoricalNB(alpha=0).fit(days.inputs, days.labels).predict_joint_log_proba(day)
    )
    no, yes = 5 / 14 * (3 * 1 * 4 * 3) / 5**4, 9 / 14 * (2 * 3 * 3 * 3) / 9**4
    assert_allclose(joint, [[no, yes]])


def run_tutorial(model, X, y, test_size):
    X, X_test, y, y_test = train_test_split(X, y, test_size=test_size, random_state=2020)
    predicted = model.fit(X, y).predict(X_test)
    return (predicted == y_test).sum(), predicted, model.predict_log_proba(X_test)


def test_gaussian_tutorials():
    correct_count, _, log_proba = run_tutorial(GaussianNB(), *load_iris(return_X_y=True), 0.2)
    assert correct_count == 25
    assert_allclose(log_proba[0], [-548.341926, -19.4859188, -3.44645801e-09])
    correct_count, predicted, log_proba = run_tutorial(
        GaussianNB(), *load_digits(return_X_y=True), 0.1
    )
    assert correct_count == 150
    assert_array_equal(predicted[:10], [4, 3, 6, 4, 8, 7, 2, 8, 1, 1])
    assert_allclose(
        log_proba[3, :5], [-1429.75581, -23.3112575, -221.201344, -500.236423, -1.54472863e-05]
    )
    assert_allclose(
        log_proba[3, 5:], [-62.0715298, -574.683561, -11.0780898, -72.9616360, -86.9033822]
    )


def test_multinomial_tutorials():
    assert run_tutorial(MultinomialNB(), *load_iris(return_X_y=True), 0.01)[0] == 2
    assert run_tutorial(MultinomialNB(), *load_digits(return_X_y=True), 0.01)[0] == 15


@pytest.mark.slow
def test_newsgroups_tutorials(newsgroups, newsgroups_tfidf):
    X, y, _, y_test = newsgroups_tfidf
    order = np.arange(len(y))
    for seed in (0, 42):
        np.random.RandomState(seed).shuffle(order)
    assert run_tutorial(MultinomialNB(), X[order], y[order], 0.01)[0] == 99

    X, y = TfidfVectorizer().fit_transform(newsgroups[0] + newsgroups[2]), np.r_[y, y_test]
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=0)
    assert 0.665 < BernoulliNB().fit(X, y).score(X_test, y_test) < 0.715


def assert_accuracy_and_twin_agreement(name, options, data, accuracy):
    X, y, X_test, y_test = data
    model = getattr(scratchlab, name)(**options).fit(X, y)
    assert model.score(X_test, y_test) == pytest.approx(accuracy, abs=5e-5)
    twin = getattr(naive_bayes, name)(**options).fit(X.astype(np.float64), y)
    expected = twin.predict_log_proba(X_test[:1000].astype(np.float64))
    difference = np.abs(model.predict_log_proba(X_test[:1000]) - expected)
    assert (difference <= 1e-9 * np.maximum(1, np.abs(expected))).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "accuracy"),
    [
        ("GaussianNB", {}, 0.5558),
        ("GaussianNB", {"var_smoothing": 0.1}, 0.8140),
        ("MultinomialNB", {}, 0.8365),
        ("BernoulliNB", {"binarize": 127}, 0.8427),
    ],
)
def test_mnist(mnist, name, options, accuracy):
    assert_accuracy_and_twin_agreement(name, options, mnist, accuracy)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "accuracy"),
    [
        ("MultinomialNB", {}, 0.7739),
        ("MultinomialNB", {"alpha": 0.01}, 0.8352),
        ("BernoulliNB", {}, 0.6308),
        ("ComplementNB", {}, 0.8364),
    ],
)
def test_newsgroups(newsgroups_tfidf, name, options, accuracy):
    assert_accuracy_and_twin_agreement(name, options, newsgroups_tfidf, accuracy)
