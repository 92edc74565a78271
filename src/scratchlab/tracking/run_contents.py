"""What the MLflow run of a result, a sweep, a selection or the report holds."""

from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, stdev
from textwrap import indent
from typing import Any

import numpy as np
import pandas as pd

from scratchlab.study.config.registry import is_custom_model
from scratchlab.study.config.schema import Config
from scratchlab.study.evaluation.metrics import compute_confusion_matrix
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.results import Result
from scratchlab.study.storage.score_table import build_score_table
from scratchlab.study.storage.scores import SCORES_FILE, Scores
from scratchlab.study.storage.selection import Selection
from scratchlab.study.storage.sweep_results import Point, SweepResult, format_params

type StudyRecord = Result | SweepResult | Selection
RESULT_MEASUREMENTS = {
    "train_accuracy",
    "validation_accuracy",
    "fit_seconds",
    "predict_seconds",
    "compile_seconds",
}


@dataclass
class RunContent:
    name: str
    tags: dict[str, Any]
    params: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, dict[int, float]] = field(default_factory=dict)  # a value for each step
    seconds: float = 0
    is_failed: bool = False
    dataset: DatasetMetadata | None = None
    record: StudyRecord | None = None  # logged as result.json
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # by file name
    artifact_directory: Path | None = None
    model_directory: Path | None = None
    children: list[RunContent] = field(default_factory=list)

    def mark_failed(self, reason: str) -> None:
        self.is_failed = True
        # The UI renders a note as Markdown, except for an indented block.
        note = indent("\n".join(reason.splitlines()), "    ")
        self.tags |= {"reason": reason, "mlflow.note.content": note}


def get_duration(item: StudyRecord | Path) -> float:
    """Return the measured seconds that the item's run spans."""
    if isinstance(item, Result):
        return item.fit_seconds + item.predict_seconds
    return item.seconds if isinstance(item, SweepResult) else 0


def build_run_content(item: StudyRecord | Path, config: Config) -> RunContent:
    if isinstance(item, Path):
        return RunContent("report", {"kind": "report"}, artifact_directory=item)
    metadata = DatasetMetadata.load(item.dataset)
    tags = {"dataset": item.dataset, "data_hash": item.data_hash, "metric": metadata.metric}
    content = RunContent(item.name, tags, seconds=get_duration(item), dataset=metadata, record=item)
    match item:
        case Result():
            _add_result(content, item, metadata.metric)
        case SweepResult():
            _add_sweep(content, item)
        case Selection():
            _add_selection(content, item, config)
    if item.status != "finished":
        content.mark_failed(item.reason)
    elif (item.directory / SCORES_FILE).exists():  # a sweep of format 1 has none
        content.tables |= _build_score_tables(Scores.load(item.directory), metadata)
    return content


def _add_result(content: RunContent, result: Result, metric: str) -> None:
    content.tags |= {
        "kind": "result",
        "model": result.model,
        "implementation": result.implementation,
        "job": result.job,
    }
    content.params = result.params | _build_study_params(result.seeds, result.dataset_options)
    if result.status != "finished":
        return
    content.tags |= {"features": result.features, "converged": result.converged}
    measurements = result.model_dump(include=RESULT_MEASUREMENTS, exclude_none=True)
    content.metrics = _add_score(result.metrics, metric) | measurements
    content.curves["loss"] = dict(enumerate(result.loss_history))
    if result.seed_metrics and metric in result.metrics:
        scores = [metrics[metric] for metrics in result.seed_metrics]
        content.curves["score_by_seed"] = dict(zip(result.seeds, scores, strict=True))
        content.metrics |= {"score_mean": fmean(scores), "score_std": stdev(scores)}
        content.tables["seed_metrics.csv"] = pd.DataFrame(
            result.seed_metrics, index=pd.Index(result.seeds, name="seed")
        ).reset_index()
    if not result.is_twin:
        content.model_directory = result.directory


def _add_selection(content: RunContent, selection: Selection, config: Config) -> None:
    content.tags |= {"kind": "selection"}
    options = config.datasets[selection.dataset].model_dump()
    content.params = _build_study_params([config.seed], options)
    if selection.status != "finished":
        return
    best, (low, high) = selection.best, selection.confidence_interval
    content.tags |= {
        "model": best.model,
        "selected_from": f"sweep {best.sweep}" if best.sweep else "job",
        "estimation_method": selection.method,
        "beats_baseline": selection.beats_baseline,
    }
    content.params |= {name: value for name, value in best.settings.items() if name != "twin"}
    content.metrics = {
        "score": selection.expected_score,
        "expected_score": selection.expected_score,
        "expected_score_low": low,
        "expected_score_high": high,
        "baseline_score": selection.baseline_score,
    }
    if selection.threshold is not None:
        content.metrics["threshold"] = selection.threshold
    content.model_directory = selection.directory


def _add_sweep(content: RunContent, sweep: SweepResult) -> None:
    content.tags |= {"implementation": _get_implementation(sweep.models), "sweep": sweep.sweep}
    seeds = [] if sweep.seed is None else [sweep.seed]
    content.params = sweep.params | _build_study_params(seeds, sweep.dataset_options)
    content.params |= {key: sweep.settings[key] for key in {"folds", "budget"} & {*sweep.settings}}
    content.children = [_build_point_content(point, sweep, content) for point in sweep.points]
    content.tags |= {"kind": "sweep", "model": ", ".join(sweep.models)}
    content.params |= {"grid": sweep.settings.get("grid")}
    if sweep.status != "finished":
        return
    best_coordinates = sweep.get_coordinates(sweep.best_point)
    content.tags["converged"] = sweep.converged
    content.params |= {f"best_{name}": value for name, value in best_coordinates.items()}
    content.metrics = content.children[sweep.best].metrics | _add_score(
        sweep.test_metrics, sweep.metric
    )
    content.curves["cv_curve"] = {
        step: point.score
        for step, point in zip(_get_curve_steps(sweep), sweep.points, strict=True)
        if point.score is not None
    }
    content.tables["points.csv"] = _build_point_table(sweep)


def _build_point_content(point: Point, sweep: SweepResult, parent: RunContent) -> RunContent:
    content = RunContent(
        format_params(sweep.get_coordinates(point)) or point.model,
        parent.tags | {"kind": "point", "model": point.model},
        parent.params | sweep.class_settings.get(point.model, {}) | point.params,
        seconds=point.seconds,
        dataset=parent.dataset,
    )
    content.tags["implementation"] = _get_implementation([point.model])
    if point.score is None:
        content.mark_failed(point.reason)
        return content
    content.tags["converged"] = point.converged
    content.metrics = {"score": point.score, f"cv_{sweep.metric}": point.score}
    if point.score_std is not None:
        content.metrics[f"cv_{sweep.metric}_std"] = point.score_std
    return content


def _get_implementation(models: list[str]) -> str:
    return "custom" if all(map(is_custom_model, models)) else "scratch"


def _get_curve_steps(sweep: SweepResult) -> list[int]:
    """Return the values of the only axis if they are integers, and else the points' indices."""
    values = [value for axis in sweep.get_axes().values() for value in axis]
    is_integer_axis = all(type(value) is int and abs(value) < 2**53 for value in values)
    if len(sweep.get_axes()) == 1 and is_integer_axis and len(values) == len(sweep.points):
        return values
    return list(range(len(sweep.points)))


def _build_point_table(sweep: SweepResult) -> pd.DataFrame:
    axes = list(sweep.get_axes())
    rows = [
        {"model": point.model}
        | {name: str(sweep.get_coordinates(point).get(name, "")) for name in axes}
        | {f"cv_{sweep.metric}": point.score, f"cv_{sweep.metric}_std": point.score_std}
        | point.model_dump(include={"status", "reason", "converged", "seconds"})
        for point in sweep.points
    ]
    return pd.DataFrame(rows)


def _build_study_params(seeds: list[int], dataset_options: dict[str, Any]) -> dict[str, Any]:
    params: dict[str, Any] = {"seed": seeds[0]} if seeds else {}
    if len(seeds) > 1:
        params["seeds"] = seeds
    for name, value in dataset_options.items():
        if name == "text":
            params |= {f"dataset.text.{option}": setting for option, setting in value.items()}
        elif value not in (None, [], {}):
            params[f"dataset.{name}"] = value
    return params


def _add_score(metrics: dict[str, float], metric: str) -> dict[str, float]:
    """Repeat the dataset's metric as `score`, so that one column serves all datasets."""
    return metrics | ({"score": metrics[metric]} if metric in metrics else {})


def _build_score_tables(scores: Scores, metadata: DatasetMetadata) -> dict[str, pd.DataFrame]:
    # Repeated cross-validation scores a row once per repeat. The matrix counts the first repeat.
    first_entries = np.unique(scores.row, return_index=True)[1]
    counts = compute_confusion_matrix(scores.take(first_entries))
    confusion = pd.DataFrame(counts, columns=metadata.classes)
    confusion.insert(0, "true \\ predicted", metadata.classes, allow_duplicates=True)
    file_name = "log_proba.csv" if scores.are_log_probabilities else "decision_scores.csv"
    return {"confusion_matrix.csv": confusion, file_name: build_score_table(scores, metadata.name)}
