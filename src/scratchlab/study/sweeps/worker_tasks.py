"""The functions that a sweep calls in a worker process, on this machine or on a cluster's."""

import pickle
import warnings
from collections.abc import Callable
from typing import Any

lazy from threadpoolctl import threadpool_limits

from scratchlab.study.config.fields import make_config_error
from scratchlab.study.config.schema import Config
from scratchlab.study.execution.worker import (
    Worker,
    WorkerError,
    WorkerTimeoutError,
    enforce_time_limit,
)
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.sweep_results import SweepResult
from scratchlab.study.sweeps.search_space import list_points
from scratchlab.study.sweeps.tasks import FoldScore, Task
lazy from scratchlab.runtime.arrays import IndexArray
lazy from scratchlab.study.evaluation.fitting import build_candidate, fit_estimator, score_fold
lazy from scratchlab.study.evaluation.metrics import Metric, compute_metrics
lazy from scratchlab.study.evaluation.splits import make_folds, sample_rows, take_rows
lazy from scratchlab.study.storage.prepared_dataset import PreparedDataset
lazy from scratchlab.study.sweeps.scoring import Scorer, SweepCandidate
lazy from scratchlab.study.sweeps.validation import get_section_key

_scorers: list[Scorer] = []  # at most one: a process serves one sweep


def run_task(
    worker: Worker, initialize_worker: Callable[[], object], task: Task, retry_count: int = 0
) -> list[FoldScore]:
    """Score `task` in `worker`. If a shared fit fails, its points are fitted separately."""
    try:
        while (fold_scores := worker.call(_score_task, task)) is None:  # the process is new
            initialize_worker()
    except WorkerError as error:
        if len(task.point_indices) > 1:
            return [
                run_task(worker, initialize_worker, Task(task.fold, [index]), retry_count)[0]
                for index in task.point_indices
            ]
        if retry_count and not isinstance(error, WorkerTimeoutError):
            return run_task(worker, initialize_worker, task, retry_count - 1)
        return [FoldScore(failure=str(error))]
    return fold_scores


def load_scorer(name: str, config: Config) -> list[Task]:
    """Prepare this process to score the sweep on the training rows, and return all its tasks."""
    warnings.simplefilter("ignore")  # the scorer records the warning that matters
    sweep = config.sweeps[name]
    data = PreparedDataset.load(sweep.dataset)
    rows = _sample_training_rows(data, name, config)
    structure = data.structure.take(rows)
    splits = make_folds(structure, sweep.folds, config.seed)
    row_count, candidates = min(len(train) for train, _ in splits), []
    for point in list_points(sweep, config.seed):
        candidates.append(_build_candidate(name, config, point.model, point.params, data.metadata))
        if (train_size := candidates[-1].train_size) > row_count:
            raise make_config_error(
                f"{get_section_key(name, point, 'train_size')}.train_size",
                f"a fold trains on {row_count} rows, fewer than {train_size}; 1.0 means all rows.",
            )
    X, metric = take_rows(data.inputs, rows), Metric.from_metadata(data.metadata)
    class_count = len(data.metadata.classes)
    _scorers[:] = [
        Scorer(X, structure.labels, candidates, splits, metric, class_count, config.seed)
    ]
    return _scorers[0].plan_tasks()


def serialize_scorer() -> bytes:
    return pickle.dumps(_scorers[0])


def deserialize_scorer(serialized_scorer: bytes) -> None:
    warnings.simplefilter("ignore")
    _scorers[:] = [pickle.loads(serialized_scorer)]
    threadpool_limits(1)  # Dask already runs a task per core


def evaluate_best_point(result: SweepResult, config: Config) -> SweepResult:
    """Refit the best point on the training rows, and save its scores on the test rows."""
    _scorers.clear()  # frees the last fold's features
    data, point = PreparedDataset.load(result.dataset), result.best_point
    candidate = _build_candidate(result.sweep, config, point.model, point.params, data.metadata)
    split = _sample_training_rows(data, result.sweep, config), data.test
    fold = candidate.featurize(data.inputs, data.labels, split, config.seed)
    with enforce_time_limit():
        fit = fit_estimator(candidate.estimator, fold.X_train, fold.y_train)
        y_pred = fit.estimator.predict(fold.X_test)
        scores = score_fold(fit.estimator, fold, len(data.metadata.classes), y_pred)
    scores.save(result.directory)
    result.converged = fit.converged
    result.test_metrics = compute_metrics(scores, Metric.from_metadata(data.metadata))
    return result


def _sample_training_rows(data: PreparedDataset, name: str, config: Config) -> IndexArray:
    row_count = config.sweeps[name].train_rows
    return data.train[sample_rows(data.labels[data.train], row_count, config.seed)]


def _score_task(task: Task) -> list[FoldScore] | None:
    return _scorers[0].score_task(task) if _scorers else None


def _build_candidate(
    name: str, config: Config, model: str, params: dict[str, Any], metadata: DatasetMetadata
) -> SweepCandidate:
    sweep = config.sweeps[name]
    settings = config.get_sweep_settings(name, model) | params
    train_size = settings.pop("train_size", 1.0)
    options = config.datasets[sweep.dataset]
    candidate = build_candidate(model, "scratch", settings, metadata, options, config.seed)
    return SweepCandidate(candidate.estimator, candidate.featurizer, train_size)
