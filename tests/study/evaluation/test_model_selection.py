"""The selected model gets, on fresh rows, the score that the study expects of it."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from scratchlab.datasets.bundled import iris
from scratchlab.datasets.dataset import Rows, to_labels
from scratchlab.study.evaluation.splits import take_rows
from scratchlab.study.storage.predictor import Predictor
from scratchlab.study.storage.prepared_dataset import PreparedDataset
from scratchlab.study.storage.scores import Scores
from tests.study.evaluation.simulations import (
    build_dataset,
    run_simulation,
    simulate_drift,
    simulate_noise,
    simulate_rare_class,
    simulate_visits,
)
from tests.study.in_process import run_selection

SIMULATIONS = [simulate_visits, simulate_drift, simulate_noise, simulate_rare_class]


@pytest.fixture(autouse=True)
def study_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("simulate", SIMULATIONS)
def test_interval_covers_the_score_on_fresh_rows(simulate):
    runs = [run_simulation(simulate, seed) for seed in range(50)]
    expected = np.array([selection.expected_score for selection, _ in runs])
    low, high = np.array([selection.confidence_interval for selection, _ in runs]).T
    actual = np.array([score for _, score in runs])
    # A true rate of 95% covers fewer than 44 of 50 with a probability of 1%.
    assert np.count_nonzero((low <= actual) & (actual <= high)) >= 44
    assert abs(np.mean(expected - actual)) < 0.025
    # An interval of the right width reaches 1.96 standard deviations of the error.
    assert np.mean(high - low) / 2 < 3.5 * np.std(expected - actual)


@pytest.mark.parametrize(
    ("simulate", "method", "metric"),
    [
        (simulate_visits, "bootstrap bias correction", "accuracy"),
        (simulate_drift, "later rows", "accuracy"),
        (simulate_noise, "bootstrap bias correction", "accuracy"),
        (simulate_rare_class, "held-out rows", "balanced_accuracy"),
    ],
)
def test_defaults_follow_the_data(simulate, method, metric):
    selection, actual = run_simulation(simulate, 0)
    low, high = selection.confidence_interval
    assert (selection.method, selection.metric) == (method, metric)
    assert low <= actual <= high


@pytest.mark.parametrize(
    ("simulate", "expected"),
    [(simulate_visits, False), (simulate_noise, False), (simulate_rare_class, True)],
)
def test_only_a_clear_signal_beats_the_baseline(simulate, expected):
    assert run_simulation(simulate, 0)[0].beats_baseline == expected


def test_expected_score_is_below_the_winners_on_noise():
    selection, _ = run_simulation(simulate_noise, 1)
    assert selection.expected_score < selection.best.validation_score
    assert "does not clearly beat guessing" in selection.describe()


def test_interval_of_a_single_model_on_few_noise_rows_includes_guessing():
    for seed in range(8):
        X = np.random.default_rng(seed).normal(size=(60, 2))
        dataset = build_dataset(X, np.arange(60) % 2)
        _, high = run_selection(dataset, sweep_points=[("gaussian_nb", {})]).confidence_interval
        assert high >= 0.5


@pytest.mark.parametrize("origin", ["job_models", "sweep_points"])
def test_saved_model_gets_the_expected_score_on_the_test_file(origin):
    dataset, test = simulate_rare_class(np.random.default_rng(0))
    dataset.test = test.train
    selection = run_selection(dataset, **{origin: [("cart", {}), ("svm", {"C": 0.1})]})
    data = PreparedDataset.load("data")
    predictions = Predictor.load(selection.directory).predict(take_rows(data.inputs, data.test))
    y_pred = predictions["prediction"].astype(int)
    assert selection.best.model == "svm"
    assert balanced_accuracy_score(data.labels[data.test], y_pred) == pytest.approx(
        selection.expected_score
    )
    assert np.array_equal(predictions["probability_1"] > selection.threshold, y_pred)
    assert np.allclose(predictions.iloc[:, 1:], np.exp(Scores.load(selection.directory).values))
    assert selection.metrics["recall"] > 0.6


@pytest.mark.parametrize("origin", ["job_models", "sweep_points"])
def test_held_out_rows_are_scored_first_and_then_learned_from(origin):
    selection = run_selection(iris(), evaluation="holdout", **{origin: [("gaussian_nb", {})]})
    data, scores = PreparedDataset.load("data"), Scores.load(selection.directory)
    assert Predictor.load(selection.directory).estimator.class_count_.sum() == len(data.labels)

    dataset = iris()
    dataset.train, dataset.test = (
        Rows(take_rows(data.inputs, rows), to_labels(data.labels[rows]))
        for rows in (data.train, data.test)
    )
    separate = run_selection(dataset, **{origin: [("gaussian_nb", {})]})
    assert np.allclose(scores.values, Scores.load(separate.directory).values)


def test_test_labels_affect_no_choice():
    dataset, test = simulate_rare_class(np.random.default_rng(0))
    dataset.test, selections = test.train, []
    for _ in range(2):
        selections.append(run_selection(dataset, [("gaussian_nb", {})], [("logistic", {})]))
        dataset.test.labels = dataset.test.labels[::-1]
    first, second = selections
    assert (first.candidates, first.threshold) == (second.candidates, second.threshold)
    assert (first.beats_baseline, second.beats_baseline) == (True, False)


@pytest.mark.parametrize("metric", ["log_loss", "roc_auc", "average_precision", "macro_f1"])
def test_each_metric_prefers_the_better_model(metric):
    points = [("cart", {"max_depth": 1}), ("knn", {"n_neighbors": 500}), ("gaussian_nb", {})]
    selection = run_selection(iris(), sweep_points=points, metric=metric, repeats=1)
    assert [candidate.model for candidate in selection.candidates] == ["gaussian_nb", "cart"]
    assert selection.beats_baseline
