"""The MLflow UI, on the loopback address and without the workers that make it take gigabytes."""

import os
import sys
from typing import NoReturn

lazy from mlflow import MlflowClient

from scratchlab.errors import InputError
from scratchlab.tracking import store
lazy from scratchlab.tracking.experiment import get_runs_page, open_experiment


def serve_ui(port: int) -> NoReturn:
    if not store.get_study_database():
        uri = store.remove_credentials(os.environ["MLFLOW_TRACKING_URI"])
        raise InputError(f"MLFLOW_TRACKING_URI sends the runs to {uri}: look there, or unset it.")
    with store.lock_store():
        uri = store.prepare_store()
        page = get_runs_page(open_experiment(MlflowClient(uri)))
    print(f"MLflow is starting at http://127.0.0.1:{port}{page} (Ctrl-C stops it).", flush=True)
    options = ["--backend-store-uri", uri, "--host", "127.0.0.1", "--port", str(port)]
    os.execve(
        sys.executable,
        [sys.executable, "-m", "mlflow", "ui", *options, "--workers", "1"],
        os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
    )
