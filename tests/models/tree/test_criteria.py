"""The formulas, against SciPy and against their definitions."""

import numpy as np
import pytest
from scipy.stats import binom, entropy

from scratchlab.models.tree import criteria
from scratchlab.models.tree.pruning import estimate_error_rates


@pytest.mark.parametrize("weights", [[9, 5], [4, 0, 0], [0.3, 2.5, 1], [16383, 16384, 1e9]])
def test_impurities_match_their_definitions(weights):
    weights = np.array(weights, float)
    total = weights.sum()
    gini = 1 - ((weights / total) ** 2).sum()
    assert criteria.compute_gini_impurity(weights, total) == pytest.approx(gini)
    assert criteria.compute_entropy(weights, total) == pytest.approx(entropy(weights, base=2))


def test_gain_is_scaled_by_the_fraction_of_known_cases():
    weights, impurities = np.array([6.0, 2.0]), np.array([0.5, 0.25])
    gain = 1 - np.average(impurities, weights=weights)
    assert criteria.compute_gain(1.0, weights, impurities, 8.0) == pytest.approx(gain)
    assert criteria.compute_gain(1.0, weights, impurities, 10.0) == pytest.approx(0.8 * gain)


def test_estimated_error_rate_is_the_binomial_upper_limit():
    counts, errors = np.array([6, 16, 100]), np.array([0, 1, 30])
    rates = estimate_error_rates(counts, counts - errors, 0.25)
    np.testing.assert_allclose(binom.cdf(errors, counts, rates), 0.25)


def test_running_sums_give_the_impurities_of_a_split():
    sides = np.array([[3.0, 0.5], [1.0, 6.0]])  # the class weights on the left and on the right
    weights, squares = sides.sum(axis=1), (sides**2).sum(axis=1)
    gini = weights @ list(map(criteria.compute_gini_impurity, sides, weights, strict=True))
    bits = weights @ list(map(criteria.compute_entropy, sides, weights, strict=True))
    gain = criteria.compute_gini_impurity(sides.sum(axis=0), weights.sum()) - gini / weights.sum()
    actual = [
        criteria.compute_split_gini(squares[0], weights[0], squares[1], weights[1]),
        criteria.compute_split_entropy((sides * np.log2(sides)).sum(), *weights),
        criteria.compute_two_class_gini_gain(sides[0, 1], weights[0], sides[1, 1], weights[1]),
        criteria.compute_square_change(3.0, -0.5),
    ]
    np.testing.assert_allclose(actual, [gini, bits, gain, 2.5**2 - 3**2])
