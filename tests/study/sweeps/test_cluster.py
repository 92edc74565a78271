"""Against a real scheduler and worker processes, all bound to the loopback address."""

import multiprocessing
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from scratchlab.errors import InputError
from scratchlab.runtime.import_graph import PACKAGE_DIRECTORY
from scratchlab.study.stages.sweep import run_sweep
from scratchlab.study.storage.sweep_results import load_sweeps
from tests.pipeline.harness import wait_until
from tests.study.custom.homework_files import write_homework_files

distributed = pytest.importorskip("distributed")

from scratchlab.study.sweeps import cluster as cluster_module  # noqa: E402

pytestmark = pytest.mark.slow

# Even without a dashboard, Dask serves HTTP on every interface unless it is given an address.
LOOPBACK_OPTIONS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SCHEDULER_LINE = re.compile(r"Scheduler at: +(\S+)\n")
SMALL_SWEEP = ("iris", "gaussian_nb", {"var_smoothing": [1e-9, 0.1], "train_size": [0.5, 1.0]})
LONG_SWEEP = (
    "digits",
    "bernoulli_nb",
    {"binarize": list(range(12)), "train_size": [0.3, 0.6, 1.0]},
)


class Cluster:
    def __init__(self, directory):
        self.directory, self.processes = directory, {}

    def start(self, name, *arguments, **environment):
        with (self.directory / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *LOOPBACK_OPTIONS],
                env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.directory)} | environment,
                cwd=self.directory,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def start_scheduler(self):
        self.start("scheduler", "scheduler", "--port", "0")
        wait_until(lambda: SCHEDULER_LINE.search(self.read_log("scheduler")))
        self.address = SCHEDULER_LINE.search(self.read_log("scheduler"))[1]
        self.client = distributed.Client(self.address, set_as_default=False, timeout=5)

    def start_workers(self, *names, nanny="--no-nanny", **environment):
        for name in names:
            options = ["--name", name, "--nthreads", "1", nanny]
            self.start(name, "worker", self.address, *options, **environment)
        wait_until(lambda: all("Registered to" in self.read_log(name) for name in names))
        for name in ("scheduler", *names):
            sockets = [
                item for process in self.list_processes(name) for item in process.net_connections()
            ]
            assert {item.laddr.ip for item in sockets} == {"127.0.0.1"}

    def read_log(self, name):
        return (self.directory / f"{name}.log").read_text()

    def list_processes(self, name):
        process = psutil.Process(self.processes[name].pid)
        return [process, *process.children(recursive=True)]

    def count_children(self):
        """Return the number of running child processes of all workers."""
        return sum(self.client.run(lambda: len(multiprocessing.active_children())).values())

    def has_data(self):
        names = self.client.run_on_scheduler(
            lambda dask_scheduler: [*dask_scheduler.worker_plugins]
        )
        return any(name.startswith("scratchlab") for name in names)

    def close(self):
        self.client.close()
        for process in self.processes.values():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    try:
        cluster.start_scheduler()
        yield cluster
    finally:
        cluster.close()


@pytest.fixture
def start_search(search):
    pool = ThreadPoolExecutor(1)
    yield lambda config: pool.submit(search, config)
    pool.shutdown(wait=False)


def count_cached_tasks():
    return len(list(Path(".scratchlab/sweeps").rglob("*.json")))


def search_locally(search, config):
    shutil.rmtree(".scratchlab")
    return search(config.model_copy(update={"cluster": None}))


def test_workers_get_the_files_of_a_users_class(cluster, make_study, search, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_homework_files()
    cluster.start_workers("first")
    params = {"class": "homework:Centroid"}
    config = make_study("iris", "centroid", {"shrink": [0, 9]}, cluster.address, params=params)
    result = search(config)
    assert result.points[0].score > 0.8
    assert result == search_locally(search, config)


def test_results_are_identical_though_workers_are_killed(cluster, make_study, search, start_search):
    cluster.start_workers("first", "second")
    config = make_study(*LONG_SWEEP, cluster=cluster.address)
    future = start_search(config)

    wait_until(lambda: count_cached_tasks() >= 5)
    cluster.processes["first"].kill()
    wait_until(lambda: count_cached_tasks() >= 20)
    cluster.processes["second"].kill()  # no worker that has the data is left
    assert count_cached_tasks() < 180
    cluster.start_workers("third")
    wait_until(cluster.count_children)
    cluster.client.run(lambda: multiprocessing.active_children()[0].terminate())  # only its child

    assert future.result(120) == search_locally(search, config)
    for name in ("first", "second", "third"):
        assert cluster.read_log(name).count("Starting Worker plugin scratchlab") == 1
    wait_until(lambda: not cluster.has_data() and not cluster.count_children())


def test_a_worker_may_die_while_it_receives_the_data_and_a_point_may_fail(
    cluster, make_study, search, start_search
):
    cluster.start_workers("first", "second")
    cluster.processes["first"].send_signal(signal.SIGSTOP)
    grids = [{"n_neighbors": [1, 500, 5]}, {"model": "logistic", "max_iter": [2], "C": [0.1, 1]}]
    config = make_study("iris", "knn", grids, cluster=cluster.address)
    future = start_search(config)
    wait_until(cluster.has_data)
    cluster.processes["first"].kill()
    result = future.result(120)
    assert result == search_locally(search, config)
    assert [point.status for point in result.points[:3]] == ["finished", "failed", "finished"]
    assert not result.points[-1].converged

    (worker_address,) = cluster.client.nthreads()
    with pytest.raises(InputError, match="that is a Worker"):
        search(make_study(*SMALL_SWEEP, cluster=worker_address))


def test_fits_stop_at_the_time_limit_and_when_the_sweep_is_killed(
    cluster, make_endless_study, search
):
    cluster.start_workers("first", nanny="--nanny")
    workers = cluster.client.run(os.getpid)
    with pytest.raises(InputError, match=r"first in fold 1: stopped at the time limit of 0\.5 s"):
        search(make_endless_study(cluster=cluster.address, time_limit=0.5))
    wait_until(lambda: not cluster.has_data() and not cluster.count_children())

    arguments = ("trial", make_endless_study(cluster=cluster.address))
    stage = multiprocessing.get_context("spawn").Process(target=run_sweep, args=arguments)
    stage.start()
    try:
        wait_until(cluster.count_children)
    finally:
        stage.kill()
        stage.join()
    wait_until(lambda: not cluster.has_data() and not cluster.count_children())
    assert cluster.client.run(os.getpid) == workers


def test_a_worker_with_other_code_is_refused(cluster, make_study, search, tmp_path):
    other = shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "other" / "scratchlab")
    with (other / "models" / "base.py").open("a") as source:
        source.write("# edited\n")
    cluster.start_workers("first", PYTHONPATH=str(other.parent))
    with pytest.raises(InputError, match=r"worker tcp://127\S+ has other code"):
        search(make_study(*SMALL_SWEEP, cluster=cluster.address))
    assert not count_cached_tasks()


def test_a_worker_without_scratchlab_is_refused(cluster, make_study, search, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "scratchlab.py").touch()  # hides the installed one
    cluster.start_workers("first", PYTHONPATH=str(tmp_path / "other"))
    with pytest.raises(InputError, match=r"No module named .* install the same scratchlab"):
        search(make_study(*SMALL_SWEEP, cluster=cluster.address))


def test_more_data_than_dask_can_carry_is_refused(make_study, search, monkeypatch):
    monkeypatch.setattr(cluster_module, "MAX_DATA_BYTES", 1000)
    with (
        pytest.raises(InputError, match="a cluster can be sent 1,000"),
        socket.create_server(("127.0.0.1", 0)) as server,
    ):
        search(make_study(*SMALL_SWEEP, cluster=f"127.0.0.1:{server.getsockname()[1]}"))


def test_a_cluster_without_workers_is_an_error(cluster, make_study, search, monkeypatch):
    monkeypatch.setattr(cluster_module, "IDLE_TIMEOUT_SECONDS", 1)
    with pytest.raises(InputError, match="no worker for 1 s: start one with `dask worker tcp"):
        search(make_study(*SMALL_SWEEP, cluster=cluster.address))


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP])
def test_losing_the_scheduler_is_an_error(
    cluster, make_study, start_search, monkeypatch, signal_number
):
    monkeypatch.setattr(cluster_module, "IDLE_TIMEOUT_SECONDS", 4)
    monkeypatch.setattr(cluster_module, "CONNECT_TIMEOUT_SECONDS", 2)
    future = start_search(make_study(*SMALL_SWEEP, cluster=cluster.address))
    wait_until(
        lambda: cluster.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
    )
    cluster.client.close()
    cluster.processes["scheduler"].send_signal(signal_number)
    with pytest.raises(InputError, match="lost the connection"):
        future.result(120)


def test_a_port_that_accepts_but_never_responds_is_an_error(make_study, search, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_TIMEOUT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as server:
        config = make_study(*SMALL_SWEEP, cluster=f"127.0.0.1:{server.getsockname()[1]}")
        with pytest.raises(InputError, match=r"cannot reach a Dask scheduler .* \(no response\)"):
            search(config)


def test_an_unreachable_cluster_fails_the_sweep_but_is_no_part_of_its_fingerprint(
    make_study, search
):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        config = make_study(*SMALL_SWEEP, cluster=f"tcp://127.0.0.1:{server.getsockname()[1]}")
        run_sweep("trial", config)
    (failed,) = load_sweeps(config)
    assert failed.status == "failed"
    assert failed.reason.startswith(f"cannot reach a Dask scheduler at {config.cluster}")

    local = search(make_study(*SMALL_SWEEP, time_limit=99))
    assert (local.status, local.fingerprint) == ("finished", failed.fingerprint)
