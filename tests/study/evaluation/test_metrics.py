from dataclasses import replace
from functools import partial
from math import log

import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from scratchlab.study.evaluation.metrics import (
    Metric,
    choose_default_metric,
    compute_confusion_matrix,
    compute_metrics,
    compute_reliability,
)
from scratchlab.study.storage.scores import Scores, compute_class_scores


def make_scores(y_true, probabilities):
    with np.errstate(divide="ignore"):
        values = np.log(probabilities)
    rows = np.arange(len(y_true))
    return Scores(rows, 0 * rows, np.array(y_true), values.argmax(axis=1), values, True)


FOUR_ROWS = make_scores(
    [0, 1, 1, 2], [[0.72, 0.18, 0.1], [0.78, 0.12, 0.1], [0.05, 0.95, 0], [0.25, 0.3, 0.45]]
)
LABEL_METRICS = {
    "accuracy": reference.accuracy_score,
    "balanced_accuracy": reference.balanced_accuracy_score,
    "macro_f1": partial(reference.f1_score, average="macro"),
}
TWO_CLASS_METRICS = {
    "f1": reference.f1_score,
    "precision": reference.precision_score,
    "recall": reference.recall_score,
}
RANKING_METRICS = {
    "roc_auc": reference.roc_auc_score,
    "average_precision": reference.average_precision_score,
}


def test_metrics_of_a_case_computed_by_hand():
    squared_errors = [0.0784 + 0.0324 + 0.01, 0.6084 + 0.7744 + 0.01, 0.005, 0.0625 + 0.09 + 0.3025]
    assert compute_metrics(FOUR_ROWS, Metric()) == pytest.approx(
        {
            "accuracy": 3 / 4,
            "balanced_accuracy": (1 + 1 / 2 + 1) / 3,
            "macro_f1": (2 / 3 + 2 / 3 + 1) / 3,
            "log_loss": -log(0.72 * 0.12 * 0.95 * 0.45) / 4,
            "brier": sum(squared_errors) / 4,
            # The first two rows share a bin: confidence 0.75, accuracy 0.5.
            "calibration_error": (2 * 0.25 + 0.05 + 0.55) / 4,
        }
    )
    confidences, accuracies, counts = compute_reliability(FOUR_ROWS)
    assert confidences == pytest.approx([0.45, 0.75, 0.95])
    assert (accuracies.tolist(), counts.tolist()) == ([1, 0.5, 1], [1, 2, 1])
    assert compute_confusion_matrix(FOUR_ROWS).tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize(("class_count", "positive_class"), [(2, 0), (2, 1), (7, None)])
def test_weighted_metrics_match_scikit_learn(class_count, positive_class):
    random = np.random.default_rng(class_count)
    y_true = random.integers(class_count, size=300)
    probabilities = random.dirichlet([1] * class_count, 40)[random.integers(40, size=300)]  # ties
    scores, weights = make_scores(y_true, probabilities), random.poisson(1, (3, 300)).astype(float)
    ranked_classes = range(class_count) if positive_class is None else [positive_class]

    def compute_expected(w):
        expected = {
            name: f(y_true, scores.y_pred, sample_weight=w) for name, f in LABEL_METRICS.items()
        }
        for name, f in TWO_CLASS_METRICS.items() if class_count == 2 else ():
            expected[name] = f(y_true, scores.y_pred, pos_label=positive_class, sample_weight=w)
        for name, f in RANKING_METRICS.items():
            expected[name] = np.mean(
                [f(y_true == k, probabilities[:, k], sample_weight=w) for k in ranked_classes]
            )
        return expected | {"log_loss": reference.log_loss(y_true, probabilities, sample_weight=w)}

    expected = [compute_expected(row) for row in weights]
    for name in expected[0]:
        actual = Metric(name, positive_class).compute_weighted(scores, weights)
        assert actual == pytest.approx([values[name] for values in expected]), name
    brier = reference.brier_score_loss(y_true, probabilities, scale_by_half=False)
    actual = compute_metrics(scores, Metric("roc_auc", positive_class))
    assert actual == pytest.approx(actual | compute_expected(None) | {"brier": brier})


@pytest.mark.parametrize(
    "name", ["accuracy", "balanced_accuracy", "f1", *RANKING_METRICS, "log_loss"]
)
def test_baseline_is_the_score_of_the_best_constant_guess(name):
    y_true, metric = np.repeat([0, 1], [80, 20]), Metric(name, 1)
    guesses = [make_scores(y_true, [[1 - p, p]] * 100) for p in (0.01, 0.2, 0.99)]
    best = max(map(metric.compute, guesses), key=lambda score: metric.sign * score)
    assert metric.compute_baseline(y_true) == pytest.approx(best)


def test_default_metric_follows_the_class_sizes():
    assert choose_default_metric([9, 6]) == "accuracy"
    assert choose_default_metric([5174, 1869]) == "balanced_accuracy"


def test_zero_probability_of_the_true_class_costs_the_floor():
    metrics = compute_metrics(make_scores([0, 1], [[1.0, 0.0], [1.0, 0.0]]), Metric("accuracy", 1))
    assert metrics["log_loss"] == pytest.approx(15 * log(10) / 2)
    assert (metrics["brier"], metrics["calibration_error"], metrics["roc_auc"]) == (1, 0.5, 0.5)


def test_saved_decision_scores_have_no_probability_metrics(tmp_path):
    replace(FOUR_ROWS, are_log_probabilities=False).save(tmp_path)
    loaded = Scores.load(tmp_path)
    assert list(compute_metrics(loaded, Metric())) == list(LABEL_METRICS)
    np.testing.assert_equal(loaded.values, FOUR_ROWS.values)


@pytest.mark.parametrize("estimator", [GaussianNB(), LinearSVC()])
def test_class_absent_from_training_scores_minus_infinity(estimator):
    X = [[-2], [-1], [1], [2]]
    values = compute_class_scores(estimator.fit(X, [0, 0, 2, 2]), X, 3)
    assert values.argmax(axis=1).tolist() == [0, 0, 2, 2]
    assert (values[:, 1] == -np.inf).all()
