import pytest

from scratchlab.models.svm.engine import solvers


@pytest.fixture
def low_newton_limit(monkeypatch):
    """Make the squared hinge use L-BFGS on tables of a few thousand rows."""
    monkeypatch.setattr(solvers, "MAX_NEWTON_STEP_COST", 1e6)
