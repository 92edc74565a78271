"""A classifier added as the manual describes, and variants of it that fail or block in `fit`."""

import re

import psutil
import pytest

from tests.pipeline.harness import REPOSITORY, TIMEOUT_SECONDS, Study, append_text, wait_until

pytestmark = pytest.mark.slow

FAULTY_MODULE = """
import os, signal, time
from pathlib import Path
from scratchlab.models.centroid import NearestCentroid

class FaultyCentroid(NearestCentroid):
    def __init__(self, fault="none", version=0):
        self.fault, self.version = fault, version

    def fit(self, X, y):
        if not Path("fixed").exists():
            if self.fault == "timeout":
                sum(range(10**18))  # compiled code, which holds the GIL and handles no signal
            if self.fault == "allocation":
                bytearray(2**60)
            if self.fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fault == "exception":
                raise RuntimeError("injected fault")
            Path("pid").write_text(str(os.getpid()))
            while not Path("fixed").exists():
                time.sleep(0.02)
        return super().fit(X, y)
"""
REASONS = {
    "timeout": "time limit of 2 s",
    "allocation": "ran out of memory",
    "kill": "probable cause: out of memory",
    "exception": "RuntimeError: injected fault",
}
BLOCKING_PARAMS = """\
seed: 2020
datasets: {iris: {source: iris, repeats: 1}}
jobs: {blocked: {dataset: iris, models: {faulty: {version: 1, twin: false}}}}
sweeps: {}
"""


def add_classifiers(study):
    """Add the manual's classifier as `centroid`, and its faulty subclass as `faulty`."""
    manual = (REPOSITORY / "docs/architecture.md").read_text()
    module, entry = re.findall(r"```py\n(.*?)```", manual, re.DOTALL)
    source = study.copy_source()
    (source / "models/centroid.py").write_text(module)
    (source / "models/faulty.py").write_text(FAULTY_MODULE)
    faulty_entry = entry.replace('"centroid"', '"faulty"').replace(
        "centroid:NearestCentroid", "faulty:FaultyCentroid"
    )
    path, opening = source / "study/config/registry.py", "MODEL_REGISTRY = {\n"
    path.write_text(path.read_text().replace(opening, opening + entry + faulty_entry))
    return source


def get_foreach_stages(stages):
    return {stage for stage in stages if "@" in stage}


def test_a_new_classifier_runs_and_failed_fits_are_shown_and_retried(study):
    source = add_classifiers(study)
    with study.edit_params() as params:
        models = {f"faulty-{fault}": {"fault": fault, "twin": False} for fault in REASONS}
        del models["faulty-exception"]["twin"]
        models["centroid"] = {}
        params["jobs"]["added"] = {"dataset": "iris", "models": models, "time_limit": 2}

    output = study.run("dvc", "repro", succeeds=False)
    assert re.findall(r"Running stage '(\w+@\w+)'", output) == ["train@added"]
    metrics = study.metrics["iris"]
    assert metrics["centroid"]["scratch"]["accuracy"] == metrics["centroid"]["sklearn"]["accuracy"]
    assert metrics["faulty-exception"]["sklearn"]["accuracy"] > 0.8
    assert "Nearest centroid" in study.report
    assert study.get_run("iris/centroid/scratch").info.status == "FINISHED"
    for fault, reason in REASONS.items():
        run = study.get_run(f"iris/faulty-{fault}/scratch")
        assert run.info.status == "FAILED"
        for text in (output, study.report, run.data.tags["reason"]):
            assert reason in text
    twin_path = study / "results/jobs/added/faulty-exception.sklearn/scores.npz"
    modification_time = twin_path.stat().st_mtime_ns

    (study / "fixed").touch()
    assert get_foreach_stages(study.repro()) == {"train@added"}
    assert study.metrics["iris"]["faulty-timeout"]["scratch"]["accuracy"] > 0.8
    assert twin_path.stat().st_mtime_ns == modification_time

    append_text(source / "models/bayes/gaussian.py", "# edited\n")
    append_text(source / "cli/main.py", "# edited\n")
    assert study.repro("train") == {"check", "train@bayes"}


def test_a_stage_ends_with_dvc_and_is_not_recorded_after_an_edit(tmp_path):
    study = Study(tmp_path / "study").create(BLOCKING_PARAMS)
    source, pid_path = add_classifiers(study), study / "pid"

    def wait_for_fit(dvc):
        wait_until(lambda: pid_path.exists() and pid_path.read_text(), dvc)
        worker = psutil.Process(int(pid_path.read_text()))
        pid_path.unlink()
        return worker

    def edit_parameters():
        with study.edit_params() as params:
            params["jobs"]["blocked"]["models"]["faulty"]["version"] = 2

    with study.start_repro("train") as (dvc, _):
        worker = wait_for_fit(dvc)
        processes = [worker, worker.parent()]
        dvc.kill()
        wait_until(lambda: not any(map(is_running, processes)))

    for edit, name in [
        (edit_parameters, "params.yaml"),
        (lambda: append_text(source / "models/centroid.py", "# edited\n"), "centroid.py"),
    ]:
        with study.start_repro("train") as (dvc, read_output):
            wait_for_fit(dvc)
            edit()
            (study / "fixed").touch()
            assert dvc.wait(TIMEOUT_SECONDS) != 0
        assert f"{name} changed after `dvc repro` started" in read_output()
        assert "train@blocked" not in (study / "dvc.lock").read_text()
        (study / "fixed").unlink()


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
