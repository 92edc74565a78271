from pathlib import Path

import numpy as np
import pytest
from sklearn import ensemble, linear_model
from threadpoolctl import threadpool_info, threadpool_limits

from scratchlab import LogisticRegression
from scratchlab.study.execution.twin_threads import limit_scipy_blas_threads, set_fastest_n_jobs


def get_thread_counts():
    return {Path(pool["filepath"]).parent.name: pool["num_threads"] for pool in threadpool_info()}


def test_only_the_twins_lbfgs_limits_scipys_blas():
    with threadpool_limits(2):
        unlimited = get_thread_counts()
        if "scipy.libs" not in unlimited:
            pytest.skip("SciPy has no BLAS of its own here")
        for twin in (
            linear_model.LogisticRegression(),
            linear_model.LogisticRegression(solver="lbfgs"),
        ):
            assert twin.fit([[0], [1]], [0, 1]).solver_ == "lbfgs"
            with limit_scipy_blas_threads(twin):
                assert get_thread_counts() == unlimited | {"scipy.libs": 1}
        for other in (LogisticRegression(), linear_model.LogisticRegression(solver="newton-cg")):
            with limit_scipy_blas_threads(other):
                assert get_thread_counts() == unlimited


@pytest.mark.parametrize(
    ("row_count", "n_jobs", "expected"), [(100, None, None), (5000, None, -1), (5000, 1, 1)]
)
def test_a_large_twin_forest_gets_every_core_unless_n_jobs_is_set(row_count, n_jobs, expected):
    twin, X = ensemble.RandomForestClassifier(n_jobs=n_jobs), np.zeros((row_count, 2))
    set_fastest_n_jobs(twin, X, X)
    assert twin.n_jobs == expected
