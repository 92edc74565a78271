import numpy as np
import pytest

from scratchlab.study.evaluation.bootstrap import (
    assign_units,
    compute_interval,
    compute_p_value,
    resample_metric,
    resample_selection,
)
from scratchlab.study.evaluation.metrics import Metric
from scratchlab.study.evaluation.splits import RowStructure
from scratchlab.study.statistics import wilson
from scratchlab.study.storage.scores import Scores


def make_scores(is_correct):
    rows = np.arange(len(is_correct))
    y_true = rows % 2
    return Scores(
        rows,
        0 * rows,
        y_true,
        np.where(is_correct, y_true, 1 - y_true),
        np.zeros((len(rows), 2)),
        False,
    )


def get_interval(is_correct, groups, times=None):
    scores = make_scores(is_correct)
    units = assign_units(RowStructure(scores.y_true, groups, times), scores.row)
    resampled = resample_metric(Metric(), scores, units, 0)
    return compute_interval(Metric(), scores, is_correct.mean(), resampled, units)


@pytest.mark.parametrize(("correct_count", "row_count"), [(300, 400), (30, 30), (7000, 10_000)])
def test_independent_rows_get_about_wilsons_interval(correct_count, row_count):
    is_correct = np.random.default_rng(0).permutation(row_count) < correct_count
    expected = np.array(wilson(correct_count, row_count))
    assert get_interval(is_correct, np.arange(row_count)) == pytest.approx(
        expected, abs=0.1 * np.ptp(expected)
    )


def test_repeated_rows_of_a_group_count_as_one():
    is_correct, groups = (np.arange(100) < 70).repeat(9), np.arange(100).repeat(9)
    assert get_interval(is_correct, groups) == pytest.approx(wilson(70, 100), abs=0.02)


def test_errors_that_cluster_in_time_widen_the_interval():
    is_correct, rows = np.arange(1000) >= 300, np.arange(1000)
    assert np.ptp(get_interval(is_correct, rows, rows)) > 5 * np.ptp(get_interval(is_correct, rows))


def test_paired_test_holds_its_level_and_finds_a_difference():
    random, units = np.random.default_rng(0), np.arange(200)

    def get_p_value(first_accuracy):
        models = [make_scores(random.random(200) < accuracy) for accuracy in (first_accuracy, 0.7)]
        return compute_p_value(
            *(resample_metric(Metric(), scores, units, 0) for scores in models), units
        )

    assert np.mean([get_p_value(0.7) < 0.05 for _ in range(40)]) <= 0.125
    assert get_p_value(0.95) < 0.001


def test_selection_bias_is_removed():
    random, best_scores, corrected_scores = np.random.default_rng(0), [], []
    for _ in range(10):
        candidates = [make_scores(random.random(120) < 0.5) for _ in range(30)]
        best_scores.append(max(map(Metric().compute, candidates)))
        corrected_scores.append(resample_selection(Metric(), candidates, np.arange(120), 0).mean())
    assert np.mean(best_scores) > 0.57
    assert np.mean(corrected_scores) == pytest.approx(0.5, abs=0.02)
