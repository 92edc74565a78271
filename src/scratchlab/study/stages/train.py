"""The train stage: each model of a job beside its twin. One that fails does not lose the others."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from scratchlab.study.config.class_settings import list_classes
from scratchlab.study.config.paths import get_cache_directory
from scratchlab.study.config.schema import Config, DatasetConfig
from scratchlab.study.execution.fingerprints import (
    hash_job_code,
    hash_values,
    read_retry_token,
)
from scratchlab.study.execution.progress import open_worker, print_line, track_worker
from scratchlab.study.execution.worker import Worker, WorkerError, call_in_parallel
from scratchlab.study.stages.check import check_against_data
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.results import RESULT_FILE, Result, get_implementations
lazy from scratchlab.study.evaluation.job_evaluation import evaluate_model, fit_on_sample

COLD_COMPILE_SECONDS = 0.8  # loading cached machine code takes less


def run_train(name: str, config: Config) -> None:
    job, results = config.jobs[name], []
    metadata = DatasetMetadata.load(job.dataset)
    with open_worker(f"train {name}", job.time_limit or config.time_limit) as worker:
        check_against_data(worker, config, job.dataset)
        planned_results, is_compiled = list(plan_results(name, config, metadata)), False
        for planned in track_worker(worker, planned_results, f"train {name}", "model"):
            result = _restore_result(planned) or _evaluate(
                planned, config.datasets[job.dataset], worker
            )
            result.save()
            print_line(summarize_result(result, metadata.metric))
            results.append(result)
            if result.compile_seconds > COLD_COMPILE_SECONDS and not is_compiled:
                _compile_models(planned_results[len(results) :], config, worker.time_limit)
                is_compiled = True
    if any(result.status == "failed" for result in results):
        for result in results:
            if result.status == "finished":
                _cache_result(result)


def plan_results(name: str, config: Config, metadata: DatasetMetadata) -> Iterator[Result]:
    """Yield a `Result` with no measurements for each model and implementation of the job."""
    job = config.jobs[name]
    options = config.datasets[job.dataset].model_dump()
    for model, settings in job.models.items():
        inputs = (metadata.model_dump(), options, model, settings, config.seeds)
        code_hash = hash_job_code([model], metadata.source, list_classes([settings]))
        for implementation in get_implementations(settings):
            yield Result(
                job=name,
                dataset=job.dataset,
                model=model,
                implementation=implementation,
                fingerprint=hash_values(inputs, implementation, code_hash),
                data_hash=metadata.data_hash,
                retry_token=read_retry_token("train", name),
                settings=settings,
                seeds=config.seeds,
                dataset_options=options,
                params=settings,
            )


def summarize_result(result: Result, metric: str) -> str:
    if result.status != "finished":
        return f"{result.name}: {result.status.upper()}: {result.reason}"
    names = [name for name in dict.fromkeys([metric, "accuracy"]) if name in result.metrics]
    parts = [f"{name} {result.metrics[name]:.4f}" for name in names]
    parts += [f"fit {result.fit_seconds:.3g} s", f"predict {result.predict_seconds:.3g} s"]
    if not result.converged:
        parts.append("did not converge")
    if result.unmatched_params:
        parts.append(f"ran without {', '.join(result.unmatched_params)}, which it does not take")
    return f"{result.name}: {', '.join(parts)}"


def _evaluate(planned: Result, options: DatasetConfig, worker: Worker) -> Result:
    try:
        return worker.call(_evaluate_in_worker, planned, options)
    except WorkerError as error:
        shutil.rmtree(planned.directory, ignore_errors=True)
        return planned.model_copy(update={"status": "failed", "reason": str(error)})


def _evaluate_in_worker(planned: Result, options: DatasetConfig) -> Result:
    # Naming `evaluate_model` in the stage's own process would import scikit-learn there too.
    return evaluate_model(planned, options)


def _compile_models(planned_results: list[Result], config: Config, timeout: float) -> None:
    """Numba compiles on one core, so fill its cache on all of them, between two timed fits."""
    calls = [
        partial(_fit_in_worker, planned, config.datasets[planned.dataset])
        for planned in reversed(planned_results)  # `add` lists the slowest to compile last
        if planned.implementation == "scratch"
    ]
    if len(calls) > 1:
        call_in_parallel(calls, timeout)


def _fit_in_worker(planned: Result, options: DatasetConfig) -> None:
    fit_on_sample(planned, options)


def _get_cache_path(result: Result) -> Path:
    return get_cache_directory() / "results" / result.fingerprint


def _cache_result(result: Result) -> None:
    """DVC empties a job's directory before a retry, so finished results are copied out of it."""
    path = _get_cache_path(result)
    if not path.exists():
        shutil.copytree(result.directory, path.with_suffix(".partial"), dirs_exist_ok=True).rename(
            path
        )


def _restore_result(planned: Result) -> Result | None:
    planned.directory.parent.mkdir(parents=True, exist_ok=True)
    try:
        _get_cache_path(planned).rename(planned.directory)
    except OSError:
        return None
    result = Result.read(planned.directory / RESULT_FILE)
    return result.model_copy(update={"job": planned.job, "retry_token": planned.retry_token})
