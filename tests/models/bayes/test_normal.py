"""The formulas of the normal distribution compared with SciPy's."""

import numpy as np
import pytest
from scipy.stats import norm

from scratchlab.models.bayes import normal


@pytest.mark.parametrize(("x", "mean", "variance"), [(1.5, -0.25, 4.0), (-3.0, 7.0, 0.01)])
def test_dense_and_sparse_terms_give_the_log_density(x, mean, variance):
    (log_normalizer,) = normal.compute_log_normalizer(np.array([variance]))
    dense_term = normal.compute_squared_z_score(x, mean, 1 / variance)
    assert -(log_normalizer + dense_term) / 2 == pytest.approx(norm.logpdf(x, mean, variance**0.5))
    zero_term = normal.compute_squared_z_score(0.0, mean, 1 / variance)
    change = normal.compute_squared_z_score_change(x, mean, 1 / variance)
    assert zero_term + change == pytest.approx(dense_term)
