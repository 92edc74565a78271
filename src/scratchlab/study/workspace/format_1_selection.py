"""The model that `scratchlab predict` uses while a dataset's results are of format 1."""

import json
from typing import Any

from scratchlab.errors import InputError
from scratchlab.study.config.fields import suggest_choice
from scratchlab.study.config.schema import Config, DatasetConfig, JobConfig
from scratchlab.study.execution.dataset_inputs import hash_dataset_files
from scratchlab.study.storage.migrations.dvc_lock import (
    STAMP_DIRECTORY,
    get_cache_path,
    get_locked_hashes,
    read_locked_stages,
)
from scratchlab.study.storage.results import Result, load_results

# The dataset options that `scratchlab upgrade` may write. Format 1 always behaved like this.
FORMAT_1_OPTIONS = {"metric": "accuracy", "case_sensitive": True}


def select_format_1_model(config: Config, dataset: str, model: str | None) -> Result | None:
    """Return the result of `model`, or else the best by cross-validated accuracy.

    Return None unless all the dataset's results are of format 1.
    """
    try:
        all_results = list(load_results(config, dataset))
    except InputError:  # a model has not been trained yet
        return None
    results = {r.model: r for r in all_results if r.implementation == "scratch"}
    if {result.format_version for result in results.values()} != {1}:
        return None
    _require_current(config, dataset, {result.job for result in results.values()})
    model = model or max(results, key=lambda key: _get_rank(results[key]))
    if model not in results:
        raise InputError(f"No job trains {model} on {dataset}; {suggest_choice(model, results)}")
    if results[model].status != "finished":
        raise InputError(f"{model} was not trained on {dataset}: {results[model].reason}")
    return results[model]


def _get_rank(result: Result) -> tuple[float, bool]:
    """Of equally accurate models, prefer one with probabilities, then the first in params.yaml."""
    return result.validation_accuracy or 0, "log_loss" in result.metrics


def _require_current(config: Config, dataset: str, jobs: set[str]) -> None:
    stages, options = read_locked_stages(), config.datasets[dataset]
    for job in jobs:
        if locked := stages.get(f"train@{job}", {}).get("params", {}).get("params.yaml"):
            locked_options = DatasetConfig(**locked.get(f"datasets.{dataset}", {}))
            if (
                locked["seed"] != config.seed
                or _get_effective_options(locked_options) != _get_effective_options(options)
                or JobConfig(**locked[f"jobs.{job}"]).models != config.jobs[job].models
            ):
                raise InputError(
                    f"The parameters of {dataset} have changed since training: run `dvc repro`."
                )
    # The prepare stage depended on a stamp that lists the SHA-256 of each of the user's files.
    stamp_path = STAMP_DIRECTORY / "datasets" / f"{dataset}.json"
    md5 = get_locked_hashes(stages.get(f"prepare@{dataset}", {})).get(stamp_path.as_posix())
    if md5 and get_cache_path(md5).exists():
        stamp_path = get_cache_path(md5)
    if stamp_path.exists():
        locked_hashes = json.loads(stamp_path.read_bytes())["files"].values()
        for path, file_hash in hash_dataset_files(options).items():
            if file_hash not in locked_hashes:
                raise InputError(f"{path} has changed since training: run `dvc repro`.")


def _get_effective_options(options: DatasetConfig) -> dict[str, Any]:
    return FORMAT_1_OPTIONS | options.model_dump(exclude_defaults=True)
