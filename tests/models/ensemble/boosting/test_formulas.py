"""The formulas and number formats of boosting, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from scratchlab.models.ensemble.boosting import binning, early_stopping, losses, splits
from scratchlab.models.ensemble.boosting.engine import elementary, fixed_point


def test_polynomial_exp_and_log_are_accurate():
    exponents, values = np.linspace(-700, 0, 2001), np.geomspace(1, 1e6, 2001)
    assert_allclose([*map(elementary.compute_exp, exponents)], np.exp(exponents), rtol=1e-13)
    assert_allclose([*map(elementary.compute_log, values)], np.log(values), rtol=1e-15)


@pytest.mark.parametrize("output_count", [1, 4])
def test_derivatives_are_those_of_the_loss(output_count):
    def compute_loss(scores):
        outputs, weights, log_normalizers = np.array([0]), np.array([2.0]), np.empty(1)
        loss = losses.compute_log_loss(scores, 0, outputs, weights, log_normalizers, np.empty(1))
        return loss, log_normalizers[0]

    scores = np.random.default_rng(0).normal(size=(output_count, 1))
    loss, log_normalizer = compute_loss(scores)
    all_scores = np.append(scores, [0.0] * (output_count == 1))
    assert loss == pytest.approx(-2 * special.log_softmax(all_scores)[0])
    for output, step in enumerate(np.eye(output_count)[:, :, None] * 1e-4):
        above, below = compute_loss(scores + step)[0], compute_loss(scores - step)[0]
        probability = losses.compute_probability(scores[output, 0], log_normalizer)
        assert losses.compute_derivatives(probability, output == 0, 2.0) == pytest.approx(
            ((above - below) / 2e-4, (above - 2 * loss + below) / 1e-8), rel=1e-5
        )


def test_split_score_is_the_sum_of_its_leaves_scores():
    scores = [
        splits.compute_leaf_score(g, splits.compute_leaf_value(g, h, 1.0, -np.inf, np.inf))
        for g, h in [(-3.0, 2.0), (4.0, 7.0)]
    ]
    assert scores == [3, 2]
    assert splits.compute_split_score(-3.0, 2.0, 4.0, 7.0, 1.0) == 5


@pytest.mark.parametrize("row_count", [1, 1023, 1024, 10**8])
def test_fixed_point_sum_holds_the_largest_total_and_the_count(row_count):
    scale = fixed_point.select_scale(1.001 * row_count, row_count)
    gradient, hessian = (value * row_count for value in fixed_point.encode_pair(-1.0, 0.25, scale))
    assert fixed_point.decode_pair(gradient, hessian, scale) == (-row_count, row_count / 4)
    assert hessian % 2**scale.count_bits == row_count


def test_thresholds_are_midpoints_or_quantiles_with_weights_as_repeats():
    random = np.random.default_rng(0)
    values, repeats = np.sort(random.normal(size=200)), random.integers(1, 4, 200)
    expected = np.quantile(
        values.repeat(repeats), np.arange(1, 16) / 16, method="averaged_inverted_cdf"
    )
    assert_allclose(binning.compute_thresholds(values, repeats.cumsum(), 16), expected)
    assert_array_equal(
        binning.compute_thresholds(np.array([1, 1, 2, 6]), np.arange(1, 5), 3), [1.5, 4]
    )


def test_validation_rows_are_stratified_and_leave_each_class_a_training_row():
    labels = np.random.default_rng(0).permutation(np.arange(4).repeat([700, 200, 99, 1]))
    masks = [early_stopping.select_validation_rows(labels, 0.1, seed) for seed in range(2)]
    assert np.bincount(labels[masks[0]], minlength=4).tolist() == [70, 20, 10, 0]
    assert (masks[0] != masks[1]).any()
