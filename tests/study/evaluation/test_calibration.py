import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from scratchlab.study.evaluation.calibration import cross_fit_calibration, fit_calibration
from scratchlab.study.evaluation.metrics import Metric
from scratchlab.study.storage.scores import Scores


def draw_scores(priors, distort, row_count=6000, seed=0):
    """Return a model's distorted scores, and the true log-probabilities."""
    random = np.random.default_rng(seed)
    y = random.choice(len(priors), row_count, p=priors)
    evidence = 1.2 * (random.normal(size=(row_count, len(priors))) + 1.2 * np.eye(len(priors))[y])
    values, rows = distort(evidence), np.arange(row_count)
    return Scores(rows, 0 * rows, y, values.argmax(axis=1), values, False), log_softmax(
        evidence + np.log(priors), axis=1
    )


@pytest.mark.parametrize("priors", [[0.5, 0.5], [0.95, 0.05], [0.7, 0.2, 0.1]])
@pytest.mark.parametrize("scale", [0.05, 1, 300])
def test_true_probabilities_are_recovered_at_any_scale(priors, scale):
    scores, expected = draw_scores(priors, lambda evidence: scale * evidence)
    actual = fit_calibration(scores, Metric()).compute_log_probabilities(scores.values)
    assert np.abs(np.exp(actual) - np.exp(expected)).mean() < 0.015


def test_two_classes_fit_at_least_as_well_as_platt_scaling():
    scores, _ = draw_scores([0.8, 0.2], lambda evidence: np.exp(2 * evidence))
    margins = np.diff(scores.values)
    platt = LogisticRegression().fit(margins, scores.y_true).predict_log_proba(margins)
    platt_loss = Metric("log_loss").compute(Scores(**vars(scores) | {"values": platt}))
    assert Metric("log_loss").compute(fit_calibration(scores, Metric()).apply(scores)) < platt_loss


def test_zero_probabilities_become_finite_and_never_certain():
    scores, _ = draw_scores(
        [0.5, 0.5], lambda e: np.where(e == e.max(axis=1, keepdims=True), 0, -np.inf)
    )
    calibration = fit_calibration(scores, Metric())
    probabilities = np.exp(
        calibration.compute_log_probabilities(np.array([[0, -np.inf], [-np.inf] * 2]))
    )
    assert probabilities[:, 0] == pytest.approx([scores.is_correct.mean(), 0.5], abs=0.03)


@pytest.mark.parametrize(
    ("priors", "metric"),
    [
        ([0.95, 0.05], Metric("balanced_accuracy", 1)),
        ([0.95, 0.05], Metric("f1", 1)),
        ([0.05, 0.95], Metric("f1", 0)),
        ([0.85, 0.1, 0.05], Metric("balanced_accuracy")),
        ([0.85, 0.1, 0.05], Metric("macro_f1")),
    ],
)
def test_tuned_decision_beats_the_most_probable_class_on_fresh_rows(priors, metric):
    scores, fresh = (draw_scores(priors, lambda e: e, 20_000, seed)[0] for seed in (0, 1))
    tuned, untuned = (fit_calibration(scores, m).apply(fresh) for m in (metric, Metric()))
    assert metric.compute(tuned) > metric.compute(untuned) + 0.02
    assert np.allclose(tuned.values, untuned.values)


def test_threshold_for_balanced_accuracy_is_near_the_prevalence():
    scores, _ = draw_scores([0.95, 0.05], lambda evidence: evidence, 20_000)
    assert fit_calibration(scores, Metric("balanced_accuracy", 1)).get_threshold(
        1
    ) == pytest.approx(0.05, abs=0.02)


def test_cross_fitting_uses_no_label_of_the_part_that_it_calibrates():
    scores, _ = draw_scores([0.7, 0.3], lambda evidence: evidence, 300)
    parts, metric = scores.row % 3, Metric("f1", 1)
    before = cross_fit_calibration(scores, metric, parts)
    scores.y_true = np.where(parts == 0, 1 - scores.y_true, scores.y_true)
    after = cross_fit_calibration(scores, metric, parts)
    assert np.array_equal(before.values[parts == 0], after.values[parts == 0])
    assert not np.allclose(before.values[parts == 1], after.values[parts == 1])
