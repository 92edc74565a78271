"""The study's MLflow experiment: its description, and the view on which the UI opens."""

import json
import os

from mlflow import MlflowClient
from mlflow.entities import Experiment

from scratchlab.tracking.run_tags import PARENT_TAG
from scratchlab.tracking.store import get_artifact_location

DEFAULT_EXPERIMENT_NAME = "scratchlab"
VIEW_KEY = "scratchlab"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW_KEY}"
COLUMN_WIDTHS = {  # in pixels, by the UI's own column ids
    "attributes.`Run Name`": 330,
    "runDateAndNestInfo": 140,
    "metrics.`score`": 85,
    "tags.`metric`": 140,
    "duration": 85,
    "attributes.`Dataset`": 280,
    "attributes.`Models`": 280,
}
VIEW_STATE = {
    "searchFilter": f"tags.`{PARENT_TAG}` IS NULL",  # sweep points would fill the first page
    "selectedColumns": list(COLUMN_WIDTHS),
    "columnOrder": list(COLUMN_WIDTHS),
    "columnWidths": COLUMN_WIDTHS,
}
DESCRIPTION = """\
`score` is each dataset's own metric, and a duration is measured time. Example filters:

| Filter | Runs |
|---|---|
| `tags.kind = 'selection'` | The selected model of each dataset, with its expected score |
| `tags.kind = 'result' and tags.dataset = 'iris'` | The models on one dataset |
| `tags.model = 'knn' and tags.implementation = 'scratch'` | One model, without its twin |
| `tags.kind = 'point' and tags.sweep = 'mnist-k'` | The points of one sweep |
| ``tags.`dvc_experiment.NAME` = 'true'`` | All runs of the DVC experiment NAME |
"""
EXPERIMENT_TAGS = {
    "mlflow.experimentKind": "custom_model_development",  # or the UI assumes a language model
    "mlflow.note.content": DESCRIPTION,
    VIEW_TAG: json.dumps(VIEW_STATE),
}


def open_experiment(client: MlflowClient) -> Experiment:
    """Return the experiment, created if missing. One that someone else created is not changed."""
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or DEFAULT_EXPERIMENT_NAME
    experiment = client.get_experiment_by_name(name)
    if experiment and experiment.lifecycle_stage == "deleted":
        # It blocks its name, and only an active experiment can be renamed.
        client.restore_experiment(experiment.experiment_id)
        client.rename_experiment(experiment.experiment_id, f"{name} {experiment.experiment_id}")
        client.delete_experiment(experiment.experiment_id)
        experiment = None
    if experiment is None:
        return client.get_experiment(
            client.create_experiment(name, get_artifact_location(), EXPERIMENT_TAGS)
        )
    if name == DEFAULT_EXPERIMENT_NAME:  # a study of format 1 created it without these tags
        for key in EXPERIMENT_TAGS.keys() - experiment.tags.keys():
            client.set_experiment_tag(experiment.experiment_id, key, EXPERIMENT_TAGS[key])
    return client.get_experiment(experiment.experiment_id)


def get_runs_page(experiment: Experiment) -> str:
    """Return the path of the experiment's table of runs in the UI."""
    view = f"&viewStateShareKey={VIEW_KEY}" if VIEW_TAG in experiment.tags else ""
    return f"/#/experiments/{experiment.experiment_id}/runs?workflowType=machine_learning{view}"
