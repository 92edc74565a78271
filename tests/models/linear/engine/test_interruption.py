"""Ctrl-C takes effect between compiled calls, so each call is short and no result depends on it."""

from concurrent.futures import CancelledError
from contextlib import suppress
from threading import Barrier

import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification

from scratchlab import LinearSVC, LogisticRegression
from scratchlab.models.linear.engine import gradient_solvers
from scratchlab.models.svm.engine import dual_coordinate_descent
from scratchlab.runtime.threads import parallel_map, raise_if_cancelled

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize(
    ("module", "model"),
    [
        (dual_coordinate_descent, LinearSVC(loss="hinge", dual=True, max_iter=5)),
        (
            gradient_solvers,
            LogisticRegression(solver="stochastic_gradient_ascent", random_state=0, max_iter=5),
        ),
    ],
)
def test_compiled_calls_have_bounded_work(monkeypatch, module, model):
    X, y = make_classification(200, 50, random_state=0)
    expected = model.fit(X, y).coef_
    visit_rows, calls = module._visit_rows, []
    monkeypatch.setattr(module, "MAX_WORK_PER_CALL", 1000)
    monkeypatch.setattr(module, "_visit_rows", lambda *args: calls.append(1) or visit_rows(*args))
    assert_array_equal(model.fit(X, y).coef_, expected)
    assert len(calls) >= 5 * X.size / 1000


@pytest.mark.parametrize(
    "model", [LinearSVC(dual=True), LinearSVC(loss="hinge"), LogisticRegression()], ids=repr
)
def test_solver_stops_when_another_thread_is_interrupted(model):
    X, y = make_classification(200, 5, random_state=0)
    barrier, fitted_models = Barrier(2, timeout=30), []

    def run_task(is_interrupted):
        barrier.wait()
        if is_interrupted:
            raise KeyboardInterrupt
        with suppress(CancelledError):
            while True:
                raise_if_cancelled()
        fitted_models.append(model.fit(X, y))

    with pytest.raises(KeyboardInterrupt):
        parallel_map(run_task, [True, False], n_jobs=2)
    assert not fitted_models
