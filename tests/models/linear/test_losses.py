import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from scratchlab.models.linear import losses
from scratchlab.models.svm.losses import compute_squared_hinge_loss

SCORES = np.random.default_rng(0).normal(size=(3, 8)) * [0, 0.1, 1, 1, 3, 10, 100, 1000]


def test_sigmoid_and_softmax_match_scipy():
    odds = losses.compute_odds(SCORES)
    assert_allclose(losses.compute_sigmoid(SCORES, odds), special.expit(SCORES), atol=1e-300)
    assert_allclose(losses.compute_log_sigmoid(SCORES, odds), special.log_expit(SCORES))
    probabilities, log_probabilities = losses.compute_softmax(SCORES.copy())
    assert_allclose(probabilities, special.softmax(SCORES, axis=0))
    assert_allclose(log_probabilities, special.log_softmax(SCORES, axis=0))


def test_row_softmax_equals_the_vectorized_formulas():
    for scores in SCORES.T:
        multinomial, binary = scores.copy(), scores[:1].copy()
        losses.apply_row_softmax(multinomial)
        losses.apply_row_softmax(binary)
        assert_allclose(multinomial, losses.compute_softmax(scores.copy())[0])
        assert_allclose(binary, losses.compute_sigmoid(scores, losses.compute_odds(scores))[:1])


@pytest.mark.parametrize(
    ("compute_loss", "output_count"),
    [
        (losses.compute_binary_log_loss, 1),
        (losses.compute_multinomial_log_loss, 3),
        (compute_squared_hinge_loss, 1),
        (compute_squared_hinge_loss, 3),
    ],
)
def test_derivatives_match_finite_differences(compute_loss, output_count):
    scores, class_indices = SCORES[:output_count], np.arange(8) % max(output_count, 2)
    _, slopes, curvatures = compute_loss(scores.copy(), class_indices)
    for output, step in enumerate(1e-4 * np.eye(output_count)[:, :, None]):
        upper, lower = (compute_loss(scores + sign * step, class_indices) for sign in (1, -1))
        assert_allclose((upper[0] - lower[0]) / 2e-4, slopes[output], atol=1e-5)
        assert_allclose((upper[1] - lower[1])[output] / 2e-4, curvatures[output], atol=1e-5)
