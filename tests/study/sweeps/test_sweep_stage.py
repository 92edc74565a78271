"""The stage with its real worker process."""

import multiprocessing
import shutil
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest

from scratchlab.study.execution.fingerprints import read_retry_token
from scratchlab.study.execution.stage_inputs import write_fingerprints
from scratchlab.study.execution.worker import Worker
from scratchlab.study.stages.sweep import run_sweep
from scratchlab.study.storage.sweep_results import load_sweeps
from scratchlab.study.sweeps.tasks import Task
from scratchlab.study.sweeps.worker_tasks import load_scorer, run_task
from tests.pipeline.harness import wait_until

pytestmark = pytest.mark.slow


def test_a_killed_sweep_resumes_and_ends_as_an_uninterrupted_one(make_study, search, capsys):
    grid = {"binarize": list(range(12)), "train_size": [0.2, 0.4, 0.6, 0.8, 1.0]}
    config = make_study("digits", "bernoulli_nb", grid)
    stage = multiprocessing.get_context("spawn").Process(target=run_sweep, args=("trial", config))
    stage.start()
    wait_until(lambda: len(list(Path(".scratchlab/sweeps").rglob("*.json"))) >= 2)
    children = psutil.Process(stage.pid).children()
    stage.kill()
    stage.join()
    psutil.wait_procs(children, timeout=3)

    resumed = search(config)
    assert 0 < int(capsys.readouterr().out.split()[2]) < 300
    shutil.rmtree(".scratchlab")
    assert resumed == search(config)


def test_the_time_limit_fails_one_point_and_a_new_process_scores_the_next(make_endless_study):
    config = make_endless_study(r"\w+")
    with closing(Worker(0.5)) as worker:
        initialize_worker = partial(worker.call, load_scorer, "trial", config)
        (endless,) = run_task(worker, initialize_worker, Task(0, [0]))
        worker.time_limit = config.time_limit
        (finite,) = run_task(worker, initialize_worker, Task(0, [1]))
    assert endless.failure == "stopped at the time limit of 0.5 s"
    assert (finite.failure, finite.score) == ("", 0.5)


def test_a_failed_sweep_keeps_its_points_and_is_retried(make_study, capsys):
    config = make_study("iris", "knn", {"n_neighbors": [500]})
    run_sweep("trial", config)
    assert capsys.readouterr().out.startswith("sweep trial: FAILED: every point failed")
    (result,) = load_sweeps(config)
    assert (result.status, result.points[0].status) == ("failed", "failed")
    assert result.retry_token == read_retry_token("sweep", "trial")
    write_fingerprints(config)
    assert result.retry_token != read_retry_token("sweep", "trial")
