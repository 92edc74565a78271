"""The stage server under real DVC: its lifetime, and the code that its stages run."""

import os
import sys
from contextlib import suppress

import psutil
import pytest

from tests.pipeline.harness import TIMEOUT_SECONDS, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]

BLOCKING_CLASSIFIER = """
import os, pathlib, time

class Blocking:
    def fit(self, X, y):
        pathlib.Path("pid.partial").write_text(str(os.getpid()))
        pathlib.Path("pid.partial").rename("pid")
        time.sleep(3600)

    def predict(self, X):
        raise NotImplementedError
"""
EDITING_PIPELINE = """
vars: [{format_version: 2}]
stages:
  edit:
    cmd:
      - python -m stages.check
      - cat edit.txt >> src/scratchlab/runner/stage_execution.py
      - python -m stages.check
"""


def list_group(group_id):
    processes = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, ProcessLookupError):
            if os.getpgid(process.pid) == group_id and process.status() != psutil.STATUS_ZOMBIE:
                processes.append(process)
    return processes


@pytest.mark.parametrize("victim", ["dvc", "server"])
def test_a_fit_runs_in_a_fork_of_the_server_and_no_process_outlives_a_kill(study, victim):
    (study / "homework.py").write_text(BLOCKING_CLASSIFIER)
    with study.edit_params() as params:
        params["jobs"]["bayes"]["models"] = {"blocking": {"class": "homework:Blocking"}}
    with study.start_repro("train@bayes") as (dvc, read_output):
        wait_until((study / "pid").exists, dvc)
        server = psutil.Process(int((study / "pid").read_text())).parent().parent()
        assert "scratchlab.runner.stage_server" in server.cmdline()
        (dvc if victim == "dvc" else server).kill()
        assert dvc.wait(TIMEOUT_SECONDS) != 0
        wait_until(lambda: not list_group(dvc.pid))
    assert victim == "dvc" or "received SIGKILL" in read_output()


def test_a_module_that_is_edited_between_stages_is_imported_again(new_study):
    new_study.copy_source()
    (new_study / "dvc.yaml").write_text(EDITING_PIPELINE)
    (new_study / "edit.txt").write_text("def execute_stage(stage):\n    print('edited', stage)\n")
    assert "edited check" in new_study.run("dvc", "repro")
