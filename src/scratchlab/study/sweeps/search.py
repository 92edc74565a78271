"""One sweep from start to end: score the uncached points, choose the best, and test it once."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from scratchlab.errors import InputError
from scratchlab.study.config.class_settings import list_classes
from scratchlab.study.config.paths import get_cache_directory
from scratchlab.study.config.schema import Config
from scratchlab.study.custom.sources import find_sources
from scratchlab.study.execution.fingerprints import hash_sweep_code, hash_values
from scratchlab.study.execution.progress import show_progress
from scratchlab.study.execution.worker import Worker
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.sweep_results import Point, SweepResult
from scratchlab.study.sweeps.score_cache import ScoreKey, cache_scores, read_cached_scores
from scratchlab.study.sweeps.search_space import list_points
from scratchlab.study.sweeps.tasks import FoldScore, Task
from scratchlab.study.sweeps.worker_tasks import (
    evaluate_best_point,
    load_scorer,
    run_task,
    serialize_scorer,
)
lazy from scratchlab.study.sweeps.cluster import run_tasks_on_cluster


def search_points(result: SweepResult, config: Config, worker: Worker) -> SweepResult:
    """Set `result.points`, and return the completed result. All fitting is done by `worker`."""
    sweep = config.sweeps[result.sweep]
    points = list_points(sweep, config.seed)
    source = config.datasets[sweep.dataset].source
    settings = {model: config.get_sweep_settings(result.sweep, model) for model in sweep.models}
    code_hashes = {
        model: hash_sweep_code([model], source, list_classes([settings[model]]))
        for model in sweep.models
    }
    point_hashes = [
        hash_values(point.model, code_hashes[point.model], settings[point.model] | point.params)
        for point in points
    ]
    tasks = worker.call(load_scorer, result.sweep, config)
    scores = _collect_scores(result, config, worker, tasks, point_hashes)
    folds = range(tasks[-1].fold + 1)
    result.points = [
        _summarize_point(point.model, point.params, (scores[point_hash, fold] for fold in folds))
        for point, point_hash in zip(points, point_hashes, strict=True)
    ]
    if not (ranking := result.rank_points()):
        raise InputError(f"every point failed, the first in {result.points[0].reason}")
    result.best = ranking[0]
    return worker.call(evaluate_best_point, result, config)


def _collect_scores(
    result: SweepResult, config: Config, worker: Worker, tasks: list[Task], point_hashes: list[str]
) -> dict[ScoreKey, FoldScore]:
    directory = _get_cache_path(result, config)
    scores = read_cached_scores(directory)
    failed_indices: set[int] = set()

    def iterate_pending_tasks() -> Iterator[Task]:
        """Evaluated lazily, so that a failed point is dropped from its later folds."""
        for fold, indices in tasks:
            pending = [i for i in indices if (point_hashes[i], fold) not in scores]
            if pending := [index for index in pending if index not in failed_indices]:
                yield Task(fold, pending)

    total_count = sum(len(task.point_indices) for task in tasks)
    cached_count = total_count - sum(len(task.point_indices) for task in iterate_pending_tasks())
    if cached_count:
        print(f"{result.name}: {cached_count} of {total_count} scores are cached", flush=True)
    if cached_count == total_count:
        return scores
    options = {"total": total_count, "initial": cached_count, "delay": 0, "leave": True}
    with show_progress(None, result.name, "score", **options) as progress:
        for task, fold_scores in _run_tasks(result.sweep, config, worker, iterate_pending_tasks()):
            new_scores = {}
            for index, fold_score in zip(task.point_indices, fold_scores, strict=True):
                new_scores[point_hashes[index], task.fold] = fold_score
                if fold_score.failure:
                    failed_indices.add(index)
            cache_scores(directory, new_scores)
            scores |= new_scores
            progress.update(len(new_scores))
    return scores


def _run_tasks(
    name: str, config: Config, worker: Worker, tasks: Iterable[Task]
) -> Iterator[tuple[Task, list[FoldScore]]]:
    if config.cluster is None:
        # One at a time: each fit already uses every core, and only one fold is in memory.
        initialize_worker = partial(worker.call, load_scorer, name, config)
        return ((task, run_task(worker, initialize_worker, task)) for task in tasks)
    sweep, scorer = config.sweeps[name], worker.call(serialize_scorer)
    source, classes = config.datasets[sweep.dataset].source, config.list_sweep_classes(name)
    hash_code = partial(hash_sweep_code, sweep.models, source, classes)
    files = {path: path.read_bytes() for path in find_sources(classes).study_files.values()}
    return run_tasks_on_cluster(
        config.cluster, scorer, list(tasks), hash_code, worker.time_limit, files
    )


def _get_cache_path(result: SweepResult, config: Config) -> Path:
    metadata, sweep = DatasetMetadata.load(result.dataset), config.sweeps[result.sweep]
    splitting = sweep.folds, sweep.train_rows, config.seed
    key = hash_values(metadata.model_dump(), result.dataset_options, *splitting)
    return get_cache_directory() / "sweeps" / key[:32]


def _summarize_point(model: str, params: dict[str, object], scores: Iterable[FoldScore]) -> Point:
    point = Point(model=model, params=params)
    for fold, fold_score in enumerate(scores):
        if fold_score.failure:
            reason = f"fold {fold + 1}: {fold_score.failure}"
            return Point(model=model, params=params, status="failed", reason=reason)
        point.fold_scores.append(fold_score.score)
        point.converged &= fold_score.converged
        point.seconds += fold_score.seconds
    return point
