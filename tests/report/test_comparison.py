import contextlib

import numpy as np
import pytest
from scipy.stats import binomtest

from scratchlab.study.evaluation import bootstrap
from scratchlab.study.storage.prepared_dataset import PreparedDataset
from scratchlab.study.storage.scores import Scores


def test_each_model_is_tested_against_the_leader_with_holms_correction(public_study):
    comparison = public_study.compare("numerals")
    performances = [*comparison.leaderboard, comparison.baseline]
    leader, *others = [performance.y_pred == comparison.y_true for performance in performances]
    p_values = [binomtest(sum(leader & ~other), sum(leader != other)).pvalue for other in others]
    assert p_values == sorted(p_values, reverse=True)
    expected = [p_values[0], 2 * p_values[1], 3 * p_values[2]]
    assert [other.p_value for other in performances[1:]] == pytest.approx(expected, rel=1e-9, abs=0)


def test_the_majority_class_comes_from_the_earlier_rows_only(own_study):
    comparison = own_study.compare("visits")
    ill = comparison.metadata.classes.index("ill")
    is_first_period = comparison.folds.fold == 0
    ill_count = comparison.metadata.class_counts[ill] - sum(
        comparison.y_true[is_first_period] == ill
    )
    assert ill_count > (comparison.row_count - is_first_period.sum()) / 2  # of all the other rows
    assert (comparison.baseline.y_pred[is_first_period] != ill).all()


def test_log_loss_ranks_the_lowest_first_and_a_model_without_probabilities_last(own_study):
    first, second, last = own_study.compare("visits").leaderboard
    assert first.score == first.metrics["log_loss"] < second.score
    assert (last.model, last.score, last.p_value) == ("svm", None, None)


def test_rows_in_time_order_get_bootstrap_intervals(own_study, monkeypatch):
    comparison = own_study.compare("visits")
    monkeypatch.chdir(own_study.directory)
    leader, metric = comparison.leaderboard[0], comparison.metric
    scores = Scores.load(leader.result.directory)
    units = bootstrap.assign_units(PreparedDataset.load("visits").structure, scores.row)
    resampled = bootstrap.resample_metric(metric, scores, units, 0)
    expected = bootstrap.compute_interval(metric, scores, leader.score, resampled, units)
    assert leader.estimate.interval == expected
    assert comparison.pairs["gaussian_nb"].p_value == 1  # they differ only by rounding


def test_the_baseline_is_scored_on_the_same_entries_as_the_models(public_study):
    comparison = public_study.compare("flowers")
    with contextlib.chdir(public_study.directory):
        scores = Scores.load(comparison.leaderboard[0].result.directory)
    np.testing.assert_array_equal(comparison.folds.row, scores.row)
    np.testing.assert_array_equal(comparison.folds.fold, scores.fold)
