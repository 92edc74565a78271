from fractions import Fraction
from math import comb, sqrt
from statistics import variance

import numpy as np
import pytest

from scratchlab.study.statistics import (
    FoldAssignment,
    compute_accuracy_interval,
    compute_accuracy_p_value,
    holm,
    mcnemar,
    wilson,
)

T_975_WITH_4_DEGREES = 2.7764451


def make_holdout(row_count):
    return FoldAssignment(np.arange(row_count) + 1000, np.zeros(row_count, dtype=int))


def make_five_folds(row_count, repeats=1):
    return FoldAssignment(
        np.tile(np.arange(row_count), repeats), np.arange(5 * repeats).repeat(row_count // 5)
    )


def mark_first_in_each_fold(correct_count, fold_size):
    return np.concatenate([np.arange(fold_size) < count for count in correct_count])


@pytest.mark.parametrize(
    ("correct_count", "row_count"), [(81, 263), (15, 148), (0, 20), (1, 29), (30, 30)]
)
def test_the_interval_is_wilsons(correct_count, row_count):
    z, fraction = 1.959963985, correct_count / row_count
    centre = (fraction + z**2 / (2 * row_count)) / (1 + z**2 / row_count)
    half_width = (
        z
        * sqrt(fraction * (1 - fraction) / row_count + z**2 / (4 * row_count**2))
        / (1 + z**2 / row_count)
    )
    interval = compute_accuracy_interval(
        np.arange(row_count) < correct_count, make_holdout(row_count)
    )
    assert interval == pytest.approx((centre - half_width, centre + half_width), abs=1e-9)


@pytest.mark.parametrize(
    ("first", "second"), [(0, 0), (0, 6), (1, 9), (5, 5), (25, 15), (400, 480)]
)
def test_mcnemar_is_the_exact_binomial_tail(first, second):
    discordant_count = first + second
    tail = Fraction(
        sum(comb(discordant_count, k) for k in range(min(first, second) + 1)), 2**discordant_count
    )
    assert mcnemar(first, second) == pytest.approx(float(min(1, 2 * tail)), rel=1e-10)


def test_only_the_rows_on_which_models_differ_count():
    first = np.repeat([True, True, False, False], [500, 9, 1, 40])
    second = np.repeat([True, False, True, False], [500, 9, 1, 40])
    assert compute_accuracy_p_value(first, second, make_holdout(550)) == pytest.approx(22 / 1024)
    assert compute_accuracy_p_value(second, first, make_holdout(550)) == pytest.approx(22 / 1024)


def test_holm_steps_down_and_keeps_the_order():
    # Sorted and multiplied by 5, 4, 3, 2, 1: 0.025, 0.04, 0.09, 0.08 (raised to 0.09), 0.7.
    assert holm([0.01, 0.04, 0.03, 0.005, 0.7]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.7])
    assert holm([0.6, 0.9]) == [1, 1]
    assert holm([]) == []


def test_the_cross_validated_interval_allows_for_overlap():
    half_width = T_975_WITH_4_DEGREES * sqrt(
        (1 / 5 + 100 / 400) * variance([0.7, 0.75, 0.8, 0.85, 0.9])
    )
    correct = mark_first_in_each_fold([70, 75, 80, 85, 90], 100)
    assert compute_accuracy_interval(correct, make_five_folds(500)) == pytest.approx(
        (0.8 - half_width, 0.8 + half_width)
    )


def test_the_cross_validated_test_allows_for_overlap():
    first = mark_first_in_each_fold([82, 84, 86, 88, 100], 100)
    second = mark_first_in_each_fold([80] * 5, 100)
    t = 0.08 / sqrt((1 / 5 + 100 / 400) * variance([0.02, 0.04, 0.06, 0.08, 0.2]))
    # Student's distribution with four degrees of freedom has a closed form.
    x = t / sqrt(t**2 + 4)
    assert compute_accuracy_p_value(first, second, make_five_folds(500)) == pytest.approx(
        1 - x * (3 - x**2) / 2
    )


@pytest.mark.parametrize("repeats", [1, 3, 50])
def test_folds_that_agree_and_more_repeats_do_not_make_few_rows_certain(repeats):
    folds, perfect = make_five_folds(10, repeats), np.ones(10 * repeats, dtype=bool)
    assert compute_accuracy_interval(perfect, folds) == wilson(10, 10)
    half = mark_first_in_each_fold([1] * 5 * repeats, 2)
    assert compute_accuracy_p_value(perfect, half, folds) == pytest.approx(2 / 32)
    assert compute_accuracy_p_value(half, half, folds) == 1


def test_intervals_cover_and_equal_models_are_rarely_told_apart():
    outcomes = np.random.default_rng(0).random((400, 2, 200)) < 0.85
    folds = make_holdout(200)
    intervals = [compute_accuracy_interval(first, folds) for first, _ in outcomes]
    assert 0.92 < np.mean([low <= 0.85 <= high for low, high in intervals]) < 0.98
    assert np.mean([compute_accuracy_p_value(*pair, folds) < 0.05 for pair in outcomes]) <= 0.05
