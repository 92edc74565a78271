"""Writing one `RunContent` to MLflow, in as few requests as possible."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities import (
    Dataset,
    DatasetInput,
    InputTag,
    LoggedModelOutput,
    Metric,
    Param,
    RunInfo,
)
from mlflow.utils.validation import MAX_PARAM_VAL_LENGTH, MAX_TAG_VAL_LENGTH

from scratchlab.study.storage.csv_export import write_csv
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.results import RESULT_FILE
from scratchlab.tracking.artifacts import store_directory
from scratchlab.tracking.model_staging import ModelStaging
from scratchlab.tracking.run_contents import RunContent
from scratchlab.tracking.run_tags import PARENT_TAG


@dataclass
class RunLogger:
    client: MlflowClient
    experiment_id: str
    common_tags: dict[str, str]
    staging: ModelStaging

    def log_run(self, content: RunContent, start_time: int, parent_id: str = "") -> str:
        """Log a run that starts at `start_time`, in milliseconds, and return its id."""
        end_time = start_time + round(1000 * content.seconds)
        tags = self.common_tags | content.tags | ({PARENT_TAG: parent_id} if parent_id else {})
        run = self.client.create_run(
            self.experiment_id,
            start_time,
            {key: str(value)[:MAX_TAG_VAL_LENGTH] for key, value in tags.items()},
            content.name[:250],
        ).info
        run_id, model_id = run.run_id, None
        if content.model_directory:
            model_id = self._log_model(content.name, content.model_directory, run)
        params = [Param(k, str(v)[:MAX_PARAM_VAL_LENGTH]) for k, v in content.params.items()]
        metrics = [
            Metric(name, value, end_time, 0, model_id=model_id)
            for name, value in content.metrics.items()
        ]
        for name, curve in content.curves.items():
            metrics += [Metric(name, value, end_time, step) for step, value in curve.items()]
        self.client.log_batch(run_id, metrics, params, synchronous=True)
        if content.dataset:
            self.client.log_inputs(run_id, [_describe_dataset(content.dataset)])
        self._log_artifacts(content, run_id)
        for child in content.children:
            self.log_run(child, start_time, run_id)
        self.client.set_terminated(run_id, "FAILED" if content.is_failed else "FINISHED", end_time)
        return run_id

    def _log_artifacts(self, content: RunContent, run_id: str) -> None:
        if content.artifact_directory:
            self.client.log_artifacts(run_id, str(content.artifact_directory))
        if content.record:
            with TemporaryDirectory() as directory:
                content.record.write(Path(directory, RESULT_FILE))
                for file_name, table in content.tables.items():
                    write_csv(table, Path(directory, file_name))
                self.client.log_artifacts(run_id, directory)

    def _log_model(self, run_name: str, source_directory: Path, run: RunInfo) -> str:
        name = run_name.removesuffix("/scratch").removesuffix("/custom").replace("/", "-")
        model = self.client.create_logged_model(self.experiment_id, name, run.run_id)
        self.client.log_outputs(run.run_id, [LoggedModelOutput(model.model_id, step=0)])
        with self.staging.stage_model(source_directory, run.run_id, model.model_id) as directory:
            upload = partial(self.client.log_model_artifacts, model.model_id)
            store_directory(directory, model.artifact_location, upload)
            # MLflow resolves runs:/RUN_ID/model by name, and the logged model has another name.
            upload = partial(self.client.log_artifacts, run.run_id, artifact_path="model")
            store_directory(directory, f"{run.artifact_uri}/model", upload)
        self.client.finalize_logged_model(model.model_id, "READY")
        return model.model_id


def _describe_dataset(metadata: DatasetMetadata) -> DatasetInput:
    profile = metadata.model_dump(include={"train_rows", "test_rows", "cross_validated"})
    profile["num_rows"] = metadata.train_rows + metadata.test_rows
    source = json.dumps({"uri": f"data/prepared/{metadata.name}"})
    dataset = Dataset(
        metadata.name, metadata.data_hash[:8], "local", source, profile=json.dumps(profile)
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
