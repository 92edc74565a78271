import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels

from scratchlab.models.svm.kernels import KERNEL_KINDS, RBF, Kernel, apply_kernel


@pytest.mark.parametrize("name", KERNEL_KINDS)
@pytest.mark.parametrize("degree", [0, 2, 3, 4])
def test_kernels_equal_scikit_learns(name, degree):
    Z = np.random.default_rng(0).normal(size=(50, 4))
    values, norms = Z @ Z.T, (Z * Z).sum(axis=1)
    apply_kernel(Kernel(KERNEL_KINDS[name], 0.7, -0.2, degree), values, norms, norms)
    if name == "poly" and degree == 0:  # `pairwise_kernels` refuses this degree
        expected = np.ones_like(values)
    else:
        params = {"gamma": 0.7, "coef0": -0.2, "degree": degree}
        expected = pairwise_kernels(Z, Z, name, filter_params=True, **params)
    assert values == pytest.approx(expected, rel=1e-12, abs=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vectorised_exp_is_accurate_over_its_whole_range(dtype):
    distances = np.concatenate([[0], np.geomspace(1e-9, 1e30, 20_000)]).astype(dtype)
    values = np.zeros_like(distances)
    apply_kernel(Kernel(RBF), values[None], np.zeros(1, dtype), distances)
    assert np.abs(values - np.exp(-distances.astype(float))).max() < 2 * np.finfo(dtype).eps
    assert (values[0], values[-1]) == (1, 0)
