"""Publishing: exactly one complete run for each result, sweep, selection and report."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from scratchlab.errors import InputError
from scratchlab.study.config.paths import get_cache_directory
from scratchlab.study.config.schema import Config
from scratchlab.study.execution.fingerprints import hash_path, hash_values
from scratchlab.study.storage.run_ids import RunIds
from scratchlab.study.storage.sweep_results import SweepResult
from scratchlab.tracking import store
lazy from scratchlab.tracking.run_contents import StudyRecord
lazy from scratchlab.tracking.synchronization import synchronize_runs


class Receipt(RunIds):
    """A store's runs by identity, which spare importing MLflow while the store is unchanged."""

    store_hash: str | None = None


def publish(items: Sequence[StudyRecord | Path], config: Config) -> RunIds:
    """Log the items that have no run, and return all their runs. A path is that of the report."""
    item_by_identity = {_compute_identity(item): item for item in items}
    with store.lock_store():
        runs = _read_receipt()
        if runs is None or not item_by_identity.keys() <= runs.ids.keys():
            try:
                uri = store.prepare_store()  # first: it sets what MLflow reads on import
                runs = synchronize_runs(uri, item_by_identity, config)
            except Exception as error:  # MLflow passes on what its database or HTTP library raises
                advice = "The next `dvc repro` catches up."
                raise store.convert_store_error(error, "log to MLflow", advice) from None
            Receipt(**runs.model_dump(), store_hash=_hash_store()).write(_get_receipt_path())
    ids = {
        "report" if isinstance(item, Path) else item.name: runs.ids[identity]
        for identity, item in item_by_identity.items()
    }
    return RunIds(ids=ids, experiment_id=runs.experiment_id, tracking_url=runs.tracking_url)


def _compute_identity(item: StudyRecord | Path) -> str:
    if isinstance(item, Path):
        return hash_path(item / "report.html")
    points = item.points if isinstance(item, SweepResult) else []
    failures = [(index, point.reason) for index, point in enumerate(points) if point.reason]
    return hash_values(item.fingerprint, item.status, item.reason, *failures)


def _get_receipt_path() -> Path:
    return get_cache_directory() / "mlflow_receipt.json"


def _read_receipt() -> RunIds | None:
    with suppress(InputError):
        receipt = Receipt.read(_get_receipt_path())
        if receipt.store_hash and receipt.store_hash == _hash_store():
            return receipt
    return None


def _hash_store() -> str | None:
    database = store.get_study_database()
    if not database or not database.exists():
        return None
    files = sorted((path, path.stat().st_mtime_ns) for path in database.parent.glob("mlflow.db*"))
    artifacts = sorted((database.parent / store.ARTIFACT_DIRECTORY).glob("*"))
    experiments = [os.environ.get(name) for name in ("MLFLOW_EXPERIMENT_NAME", "DVC_EXP_NAME")]
    return hash_values(files, artifacts, experiments)
