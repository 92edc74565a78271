import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from scratchlab.models.linear.engine.products import multiply, multiply_transposed


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("rows", [3, 1001])
@pytest.mark.parametrize("outputs", [1, 4, 11])
def test_every_method_equals_the_matrix_product(container, rows, outputs):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 401)) * (random.random((rows, 401)) < random.random((rows, 1)))
    weights, slopes = random.normal(size=(401, outputs)), random.normal(size=(outputs, rows)).T
    assert_allclose(multiply(container(X), weights), X @ weights, atol=1e-12)
    assert_allclose(multiply_transposed(container(X), slopes), X.T @ slopes, atol=1e-12)
    actual = multiply_transposed(container(X), slopes, is_squared=True)
    assert_allclose(actual, (X * X).T @ slopes, atol=1e-11)
