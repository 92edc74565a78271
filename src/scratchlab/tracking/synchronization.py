"""Bringing the experiment up to date: log missing runs, and delete the study's incomplete ones."""

import time
from collections import defaultdict
from contextlib import closing
from itertools import chain
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run, RunTag
from mlflow.store.entities import PagedList
from mlflow.tracking.context.default_context import DefaultRunContext
from mlflow.utils import get_results_from_paginated_fn

from scratchlab.study.config.schema import Config
from scratchlab.study.execution.progress import show_progress
from scratchlab.study.storage.run_ids import RunIds
from scratchlab.study.storage.sweep_results import SweepResult
from scratchlab.tracking.artifacts import get_local_path
from scratchlab.tracking.experiment import open_experiment
from scratchlab.tracking.model_staging import ModelStaging
from scratchlab.tracking.run_contents import StudyRecord, build_run_content, get_duration
from scratchlab.tracking.run_logging import RunLogger
from scratchlab.tracking.run_tags import (
    IDENTITY_TAG,
    PARENT_TAG,
    PUBLISHER_TAG,
    get_commit_tags,
    get_dvc_experiment_tags,
    get_publisher_id,
)
from scratchlab.tracking.store import get_study_database


def synchronize_runs(uri: str, items: dict[str, StudyRecord | Path], config: Config) -> RunIds:
    """Give each of `items` a run. Return, by identity, all runs that need no further update."""
    client, dvc_tags = MlflowClient(uri), get_dvc_experiment_tags()
    experiment_id = open_experiment(client).experiment_id
    run_ids = {}
    for identity, runs in _find_complete_runs(client, experiment_id).items():
        if identity in items:
            for run in reversed(runs):  # the parent last, as its tags stand for all of them
                tags = [RunTag(*tag) for tag in dvc_tags.items() if tag[0] not in run.data.tags]
                client.log_batch(run.info.run_id, tags=tags, synchronous=True)
        if identity in items or dvc_tags.keys() <= runs[0].data.tags.keys():
            run_ids[identity] = runs[0].info.run_id

    missing = {identity: item for identity, item in items.items() if identity not in run_ids}
    common_tags = DefaultRunContext().tags() | get_commit_tags() | dvc_tags
    common_tags[PUBLISHER_TAG] = get_publisher_id()
    # The runs are laid end to end, up to now. The UI lists the newest first, so sweeps come first.
    start_time = time.time() - sum(map(get_duration, missing.values()))
    identities = sorted(missing, key=lambda key: not isinstance(missing[key], SweepResult))
    with closing(ModelStaging()) as staging:
        logger = RunLogger(client, experiment_id, common_tags, staging)
        for identity in show_progress(identities, "publish", "run"):
            content = build_run_content(missing[identity], config)
            run_ids[identity] = logger.log_run(content, round(1000 * start_time))
            client.set_tag(run_ids[identity], IDENTITY_TAG, identity, synchronous=True)
            start_time += content.seconds + 0.001
    print(f"Logged {len(missing)} new of {len(items)} to MLflow.")
    tracking_url = uri.rstrip("/") if uri.startswith(("http://", "https://")) else ""
    return RunIds(ids=run_ids, experiment_id=experiment_id, tracking_url=tracking_url)


def search_runs(client: MlflowClient, experiment_id: str, condition: str) -> list[Run]:
    def get_page(size: int, token: str | None) -> PagedList[Run]:
        return client.search_runs([experiment_id], condition, max_results=size, page_token=token)

    return get_results_from_paginated_fn(get_page, max_results_per_page=1000)


def _find_complete_runs(client: MlflowClient, experiment_id: str) -> dict[str, list[Run]]:
    """Return each identity's run, then its children. Delete the study's incomplete runs."""
    runs_by_parent: dict[str | None, list[Run]] = defaultdict(list)
    for run in search_runs(client, experiment_id, f"tags.`{PUBLISHER_TAG}` LIKE '%'"):
        runs_by_parent[run.data.tags.get(PARENT_TAG)].append(run)
    complete_runs, incomplete_runs = {}, []
    for run in runs_by_parent.pop(None, []):
        if IDENTITY_TAG in run.data.tags and run.info.status != "RUNNING" and _has_artifacts(run):
            children = runs_by_parent.pop(run.info.run_id, [])
            complete_runs[run.data.tags[IDENTITY_TAG]] = [run, *children]
        else:
            incomplete_runs.append(run)
    # The children that remain have an incomplete or a deleted parent.
    for run in chain(incomplete_runs, *runs_by_parent.values()):
        if run.data.tags[PUBLISHER_TAG] == get_publisher_id():
            _delete_run(client, run)
    return complete_runs


def _has_artifacts(run: Run) -> bool:
    """Return False if someone deleted the study's artifact directory but not its database."""
    directory = get_local_path(run.info.artifact_uri)
    return not get_study_database() or directory is None or directory.is_dir()


def _delete_run(client: MlflowClient, run: Run) -> None:
    run_id = run.info.run_id
    for model in client.search_logged_models([run.info.experiment_id], f"source_run_id='{run_id}'"):
        client.delete_logged_model(model.model_id)
    client.set_terminated(run_id, "KILLED")
    client.delete_run(run_id)
