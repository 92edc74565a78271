import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from scratchlab.models.svm.engine.newton_systems import (
    ColumnSystem,
    RowSystem,
    append_intercept_column,
)


@pytest.mark.parametrize("system_class", [ColumnSystem, RowSystem])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("scale", [1, 1e9])
@pytest.mark.parametrize("curved_count", [0, 5, 70])
def test_step_solves_the_newton_equation(system_class, container, scale, curved_count):
    rng = np.random.default_rng(0)
    X = sparse.random_array((80, 100), density=0.03, rng=0).toarray()
    X[:, 0] = scale * rng.normal(size=80)
    costs, rows = rng.uniform(0.5, 2, 80), np.arange(curved_count)
    extended = np.column_stack([X, np.ones(80)])
    hessian = 3 * (extended[rows].T * costs[rows]) @ extended[rows]
    hessian += np.diag([1] * 100 + [0 if curved_count else 3 * costs[0]])
    expected = rng.normal(size=101) / np.sqrt(hessian.diagonal())

    system = system_class(append_intercept_column(container(X), True), costs)
    assert_allclose(system.solve(rows, 3.0, hessian @ expected), expected, rtol=1e-8)
