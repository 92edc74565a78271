"""The part of `scratchlab remove` that concerns MLflow: only runs that this study logged."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy import mlflow

from scratchlab.study.config.paths import get_study_root
from scratchlab.tracking import store
from scratchlab.tracking.artifacts import get_local_path
from scratchlab.tracking.run_tags import PARENT_TAG, PUBLISHER_TAG, get_publisher_id


@dataclass
class DatasetRuns:
    runs: list[Any] = field(default_factory=list)  # each sweep's points before the sweep
    logged_models: list[Any] = field(default_factory=list)
    model_versions: list[Any] = field(default_factory=list)

    def describe(self) -> Iterator[str]:
        if self.runs:
            yield f"{len(self.runs)} MLflow runs, and the {len(self.logged_models)} models in them"
        for version in self.model_versions:
            yield f"the registered model models:/{version.name}/{version.version}"

    def delete(self) -> None:
        """Each record goes after all that it leads to, so that a second attempt finds the rest."""
        if not self.runs:
            return
        with _open_client() as client:
            for version in self.model_versions:
                client.delete_model_version(version.name, version.version)
            for model in self.logged_models:
                _delete_local_artifacts(model.artifact_location)
                client.delete_logged_model(model.model_id)
            for run in self.runs:
                _delete_local_artifacts(run.info.artifact_uri)
                client.delete_run(run.info.run_id)


def find_dataset_runs(dataset: str) -> DatasetRuns:
    """Search every experiment, since `MLFLOW_EXPERIMENT_NAME` may have changed between runs."""
    database = store.get_study_database()
    if database and not database.exists():
        return DatasetRuns()
    with _open_client() as client:
        candidates = mlflow.search_runs(
            filter_string=f"tags.dataset = '{dataset}'",
            search_all_experiments=True,
            run_view_type=mlflow.entities.ViewType.ALL,
            output_format="list",
        )
        publisher_id = get_publisher_id()
        parents = [run for run in candidates if run.data.tags.get(PUBLISHER_TAG) == publisher_id]
        run_ids = {run.info.run_id for run in parents}
        points = [run for run in candidates if run.data.tags.get(PARENT_TAG) in run_ids]
        runs = list({run.info.run_id: run for run in (*points, *parents)}.values())
        experiment_ids = list({run.info.experiment_id for run in runs})
        models = mlflow.search_logged_models(experiment_ids, output_format="list") if runs else []
        return DatasetRuns(
            runs,
            [model for model in models if model.source_run_id in run_ids],
            [version for version in client.search_model_versions() if version.run_id in run_ids],
        )


@contextmanager
def _open_client() -> Iterator[Any]:
    with store.lock_store():
        try:
            uri = store.prepare_store()  # first, because MLflow reads its settings on import
            mlflow.set_tracking_uri(uri)
            yield mlflow.MlflowClient()
        except Exception as error:  # MLflow passes on whatever its database or HTTP library raises
            advice = "Run the command again when the store is available."
            raise store.convert_store_error(error, "reach MLflow", advice) from None


def _delete_local_artifacts(uri: str) -> None:
    """MLflow only marks a record as deleted. On a server, its own `mlflow gc` frees the files."""
    path = get_local_path(uri) or Path()
    names = store.ARTIFACT_DIRECTORY, store.DEFAULT_ARTIFACT_DIRECTORY
    if path.name == "artifacts" and any(get_study_root() / n in path.parent.parents for n in names):
        shutil.rmtree(path.parent, ignore_errors=True)
