"""One small study, run in this process, and one real SQLite store with an experiment per test."""

import subprocess
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
lazy from mlflow import MlflowClient

from scratchlab.runner.publish import load_records
from scratchlab.study.config.schema import parse_config
from scratchlab.study.evaluation import job_evaluation
from scratchlab.study.execution.stage_inputs import write_fingerprints
from scratchlab.study.execution.worker import Worker
from scratchlab.study.stages.prepare import run_prepare
from scratchlab.study.stages.select import run_select
from scratchlab.study.stages.sweep import run_sweep
from scratchlab.study.stages.train import run_train
from scratchlab.tracking import store
from scratchlab.tracking.publishing import publish
from tests.study.sweeps.in_process_worker import InProcessWorker

PARAMS = {
    "seed": [3, 4],
    "datasets": {
        "iris": {"source": "iris"},
        "digits": {"source": "digits", "evaluation": "holdout", "train_rows": 300},
        "orders": {
            "path": "orders.csv",
            "target": "kind",
            "metric": "f1",
            "columns": {"note": "text", "zip": "categorical"},
            "text": {"min_df": 2},
            "repeats": 1,
        },
    },
    "jobs": {
        "iris": {"dataset": "iris", "models": {"gaussian_nb": {}}},
        "digits": {"dataset": "digits", "models": {"gaussian_nb": {"twin": False}}},
        "orders": {"dataset": "orders", "models": {"multinomial_nb": {"sublinear_tf": True}}},
    },
    "sweeps": {
        "df": {"dataset": "orders", "model": "bernoulli_nb", "grid": {"min_df": [1, 999, 5]}},
    },
}


def write_orders():
    random = np.random.default_rng(0)
    codes = random.choice(["04567", "12345", "00210"], 90)
    words = random.choice(["late", "cold", "good", "fresh"], (90, 5))
    orders = pd.DataFrame(
        {
            "order_id": [f"A{number:04d}" for number in random.permutation(90)],
            "zip": codes,
            "note": [f"{' '.join(row)} w{index}" for index, row in enumerate(words)],
            "kind": np.where(codes == "04567", "=1+1", "<b>keep</b>"),
        }
    )
    orders.loc[[2, 40], "kind"] = None  # rows without a label shift the prepared rows
    orders.to_csv("orders.csv", index=False)


class TrackedStudy:
    def __init__(self, directory):
        self.directory, self.config = directory, parse_config(PARAMS)
        # As in a queued experiment. MLflow caches stores by relative URI, and this one is unique.
        self.root = directory / uuid.uuid4().hex
        self.root.mkdir()
        (directory / "checkout").mkdir()

    def enter(self, monkeypatch, experiment_name):
        monkeypatch.chdir(self.directory / "checkout")
        monkeypatch.setenv("DVC_ROOT", str(self.root))
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", experiment_name)
        for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_ID", "DVC_EXP_NAME"):
            monkeypatch.delenv(name, raising=False)

    def run_git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def publish(self, *names, **changes):
        records = [self.records[name].model_copy(update=changes) for name in names]
        return publish(records, self.config)

    def get_run(self, name):
        return self.client.get_run(self.run_ids.ids[name])

    def read_table(self, name, file_name, **options):
        return pd.read_csv(
            self.client.download_artifacts(self.run_ids.ids[name], file_name), **options
        )


@pytest.fixture(scope="package")
def published_study(tmp_path_factory):
    study = TrackedStudy(tmp_path_factory.mktemp("tracking"))
    config = study.config
    with pytest.MonkeyPatch.context() as monkeypatch:
        study.enter(monkeypatch, "scratchlab")
        monkeypatch.setattr(Worker, "call", InProcessWorker.call)
        job_evaluation._load_dataset.cache_clear()
        write_orders()
        Path("reports").mkdir()
        for name in ("dvc.lock", "params.yaml", "reports/report.html"):
            Path(name).write_text("committed")
        study.run_git("init")
        study.run_git("add", ".")
        study.run_git("commit", "-m", "Start")
        write_fingerprints(config)
        for name in config.datasets:
            run_prepare(name, config)
            run_train(name, config)
        run_sweep("df", config)
        run_select(config)
        study.records = {record.name: record for record in load_records(config)}
        study.run_ids = study.publish(*study.records)
        study.uri = store.get_database_uri(store.get_study_database())
        study.client = MlflowClient(study.uri)
    return study


@pytest.fixture
def study(published_study, monkeypatch):
    """The study, with its runs in `run_ids`. `publish` logs to a new experiment."""
    published_study.enter(monkeypatch, uuid.uuid4().hex)
    return published_study
