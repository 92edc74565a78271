import os

import pytest
from filelock import FileLock

from tests.pipeline.harness import SMALL_RUNS, Study, forbid_outbound_requests


@pytest.fixture(scope="session")
def reference_study(tmp_path_factory):
    """A small study, run once for all test processes. Tests change only copies of it."""
    shared_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared_directory = shared_directory.parent
    study, marker = Study(shared_directory / "reference"), shared_directory / "reference.done"
    with FileLock(shared_directory / "reference.lock"):
        if not study.directory.exists():
            study.create().commit()
            with forbid_outbound_requests(study):
                study.repro()
            study.commit()
            marker.touch()
    assert marker.exists(), "the reference study failed in an earlier test"
    return study


@pytest.fixture
def study(reference_study, tmp_path):
    return reference_study.copy_to(tmp_path / "study")


@pytest.fixture
def new_study(tmp_path):
    """A study with the parameters of the reference study, which has not run."""
    return Study(tmp_path / "study").create()


@pytest.fixture
def assert_recovery(reference_study):
    """Assert that one `dvc repro` gives the reference results, and return the stages that ran."""

    def assert_recovery(study):
        stages = study.repro()
        assert study.metrics_text == reference_study.metrics_text
        assert study.count_runs() == SMALL_RUNS
        assert study.get_run("iris/knn/scratch").info.run_id in study.report
        assert "report" in [run.info.run_name for run in study.get_runs()]
        return stages

    return assert_recovery
