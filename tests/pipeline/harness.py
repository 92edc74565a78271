"""Running a real study through its commands."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import requests
from ruamel.yaml import YAML
lazy from mlflow import MlflowClient

import scratchlab.tracking  # turns MLflow's telemetry off
from scratchlab.study.workspace.create_study import create_study

REPOSITORY = Path(__file__).parents[2]
PACKAGE_DIRECTORY = Path(scratchlab.__file__).parent
TIMEOUT_SECONDS = 900

SMALL_PARAMS = """\
seed: 2020
datasets:
  iris: {source: iris, repeats: 1}
jobs:
  neighbours: {dataset: iris, models: {knn: {n_neighbors: 3}}}
  bayes: {dataset: iris, models: {gaussian_nb: {}}}
sweeps:
  k: {dataset: iris, model: knn, grid: {n_neighbors: [1, 5]}, folds: 3}
"""
# One per result, the sweep with its two points, and the selection. Reports are not counted.
SMALL_RUNS = Counter(
    [f"iris/{model}/{name}" for model in ("knn", "gaussian_nb") for name in ("scratch", "sklearn")]
    + ["sweep k", "n_neighbors=1", "n_neighbors=5", "iris/selected"]
)
ALWAYS_RUN = {"check", "publish", "finish"}


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, process=None, interval=0.02):
    """Poll `condition`. Fail at the timeout, or if `process` exits first."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert process is None or process.poll() is None, f"{process.args} exited"
        assert time.monotonic() < deadline, f"not true after {TIMEOUT_SECONDS} s"
        time.sleep(interval)


def append_text(path, text):
    path.write_text(path.read_text() + text)


def parse_stages(output):
    return set(re.findall(r"Running stage '(.+?)'", output))


class Study:
    def __init__(self, directory):
        self.directory = Path(directory)
        # DVC and MLflow send no telemetry where they detect a test run, whatever their settings.
        excluded = ("MLFLOW_", "DVC_", "CI", "GITHUB_ACTIONS", "PYTEST_")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(excluded)}
        self.environment |= {
            "no_proxy": "127.0.0.1,localhost",
            "PYTHONUNBUFFERED": "1",
            **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "test@localhost" for role in ("AUTHOR", "COMMITTER")},
        }
        self.prepend_to_path(Path(sys.executable).parent)
        self.set_proxy(find_free_port())  # a closed port, so that no request reaches the network

    def __truediv__(self, name):
        return self.directory / name

    def prepend_to_path(self, directory):
        self.environment["PATH"] = f"{directory}{os.pathsep}{self.environment['PATH']}"

    def set_proxy(self, port):
        names = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
        self.environment |= dict.fromkeys(names, f"http://127.0.0.1:{port}")

    def create(self, params=SMALL_PARAMS):
        create_study(self.directory, offline=True)
        (self / "params.yaml").write_text(params)
        return self

    def copy_to(self, directory):
        return Study(shutil.copytree(self.directory, directory, symlinks=True))

    def copy_source(self):
        """Make the study a checkout, with a copy of the package and of its compile cache."""
        return shutil.copytree(PACKAGE_DIRECTORY, self / "src/scratchlab")

    def run(self, *command, succeeds=True):
        """Return the command's standard output if it must succeed, or else all its output."""
        with self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        assert (process.returncode == 0) == succeeds, stdout + stderr
        return stdout if succeeds else stdout + stderr

    def repro(self, *arguments):
        """Return the stages that ran."""
        return parse_stages(self.run("dvc", "repro", *arguments))

    @contextmanager
    def start(self, *command, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT):
        """Start `command` in a new process group, and kill that group after the block."""
        with subprocess.Popen(
            command,
            cwd=self.directory,
            env=self.environment,
            stdout=stdout,
            stderr=stderr,
            text=True,
            start_new_session=True,
            # A test runner in the background ignores Ctrl-C, and its children would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    @contextmanager
    def start_repro(self, *arguments):
        """Start `dvc repro`, and yield it with a function that returns its output so far."""
        log_path = self.directory.with_name("repro.log")
        with log_path.open("w") as log, self.start("dvc", "repro", *arguments, stdout=log) as dvc:
            yield dvc, log_path.read_text

    @contextmanager
    def start_server(self, *command, port=None):
        """Start a loopback server whose command takes `--port`, and yield its URL and process."""
        port = port or find_free_port()
        url = f"http://127.0.0.1:{port}"

        def is_healthy():
            with suppress(requests.ConnectionError):
                return requests.get(f"{url}/health", timeout=TIMEOUT_SECONDS).ok

        with self.start(*command, "--port", str(port)) as process:
            wait_until(is_healthy, process, interval=0.25)
            yield url, process

    @contextmanager
    def edit_params(self):
        yaml = YAML()
        params = yaml.load(self / "params.yaml")
        yield params
        yaml.dump(params, self / "params.yaml")

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--allow-empty", "--message", "Results")

    @property
    def metrics_text(self):
        return (self / "reports/metrics.json").read_text()

    @property
    def metrics(self):
        return json.loads(self.metrics_text)

    @property
    def report(self):
        return (self / "reports/report.md").read_text()

    def get_client(self, uri=None):
        return MlflowClient(uri or f"sqlite:///{self / 'mlflow.db'}")

    def get_runs(self, uri=None):
        client = self.get_client(uri)
        return client.search_runs([client.get_experiment_by_name("scratchlab").experiment_id])

    def get_run(self, name):
        (run,) = [run for run in self.get_runs() if run.info.run_name == name]
        return run

    def count_runs(self, uri=None):
        """Count the runs of each name other than "report". Every run must be finished."""
        runs = self.get_runs(uri)
        assert {run.info.status for run in runs} == {"FINISHED"}
        return Counter(run.info.run_name for run in runs if run.info.run_name != "report")


@contextmanager
def forbid_outbound_requests(study):
    """Send the study's requests to a loopback proxy, and fail after the block if it got any."""
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        study.set_proxy(proxy.getsockname()[1])
        yield
        proxy.settimeout(2)  # DVC would send its analytics from a detached process
        with suppress(TimeoutError), proxy.accept()[0] as connection:
            raise AssertionError(f"outbound request: {connection.recv(200)}")
    study.set_proxy(find_free_port())
