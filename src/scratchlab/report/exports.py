"""What programs read: metrics.json, selected_models.json, and the data of DVC's plots."""

import html
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np
import pandas as pd

from scratchlab.report.comparison import Comparison
from scratchlab.report.confusions import count_confusions, select_first_repeat
from scratchlab.study.storage.csv_export import write_csv
from scratchlab.study.storage.results import Result
from scratchlab.study.storage.scores import Scores
from scratchlab.study.storage.selection import Selection
from scratchlab.study.storage.sweep_results import SweepResult, format_params

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
PLOT_COLUMNS = {
    "accuracy": ["model", "metric", "score", "accuracy"],
    "sweeps": ["sweep", "point", "metric", "score"],
    "confusion": ["dataset", "actual", "predicted", "rows"],
}


def export_selection(selection: Selection) -> dict[str, Any]:
    """Return a dataset's entry in selected_models.json. The report's headline quotes it."""
    return {
        "model": selection.best.model,
        "params": selection.best.settings,
        "metric": selection.metric,
        "expected_score": _round(selection.expected_score),
        "confidence_interval": [_round(end) for end in selection.confidence_interval],
        "threshold": selection.threshold,
    }


def write_selected_models(comparisons: list[Comparison], path: Path) -> None:
    _write_json(
        {c.name: export_selection(c.selection) for c in comparisons if c.has_selection}, path
    )


def write_metrics(comparisons: list[Comparison], path: Path) -> None:
    """Write dataset > model > implementation > metric, and dataset > "sweeps" > sweep > metric."""
    tree: dict[str, Any] = {}
    for comparison in comparisons:
        leaves = [
            *((r.model, r.implementation, _get_result_metrics(r)) for r in comparison.results),
            *(("sweeps", sweep.sweep, _get_sweep_metrics(sweep)) for sweep in comparison.sweeps),
        ]
        for group, name, metrics in leaves:
            if metrics:
                rounded = {metric: _round(value) for metric, value in sorted(metrics.items())}
                tree.setdefault(comparison.name, {}).setdefault(group, {})[name] = rounded
    _write_json(tree, path, sort_keys=True)


def write_plots(comparisons: list[Comparison], directory: Path) -> None:
    rows = [row for comparison in comparisons for row in _generate_plot_rows(comparison)]
    for name, columns in PLOT_COLUMNS.items():
        table = pd.DataFrame([row[1:] for row in rows if row[0] == name], columns=columns)
        write_csv(table, directory / f"{name}.csv")
    for template in TEMPLATE_DIRECTORY.glob("*.vl.json"):
        shutil.copyfile(template, directory / template.name)


def _get_result_metrics(result: Result) -> dict[str, float]:
    if result.status != "finished":
        return {}
    metrics = dict(result.metrics)
    for name in result.metrics if result.seed_metrics else ():
        values = [seed_metrics[name] for seed_metrics in result.seed_metrics]
        metrics |= {f"{name}_mean": fmean(values), f"{name}_std": stdev(values)}
    return metrics


def _get_sweep_metrics(sweep: SweepResult) -> dict[str, float]:
    if sweep.status != "finished":
        return {}
    return sweep.test_metrics | {f"cv_{sweep.metric}": fmean(sweep.best_point.fold_scores)}


def _generate_plot_rows(comparison: Comparison) -> Iterator[tuple[Any, ...]]:
    """Yield the name of a plot, followed by one of its rows."""
    for entry in [*comparison.leaderboard, *comparison.twins.values()]:
        if entry.score is not None:
            values = _round(entry.score), _round(entry.metrics["accuracy"])
            yield "accuracy", entry.result.name, comparison.metadata.metric, *values
    for sweep in comparison.sweeps:
        for point in sweep.points:
            if point.score is not None:
                label = _escape_label(format_params(sweep.get_coordinates(point)))
                yield "sweeps", sweep.sweep, label, sweep.metric, _round(point.score)
    if comparison.has_selection:
        scores = Scores.load(comparison.selection.directory)
        scores = scores.take(select_first_repeat(scores.row))
        names, counts = count_confusions(scores.y_true, scores.y_pred, comparison.metadata.classes)
        for actual, predicted in np.argwhere(counts):
            labels = _escape_label(names[actual]), _escape_label(names[predicted])
            yield "confusion", comparison.name, *labels, int(counts[actual, predicted])


def _escape_label(label: str) -> str:
    """DVC copies the data into a <script> element as it is. The plot templates undo this escape."""
    return html.escape(label, quote=False)


def _round(value: float) -> float:
    return round(value, 6) + 0.0  # -0.0 becomes 0.0


def _write_json(value: dict[str, Any], path: Path, sort_keys: bool = False) -> None:
    text = json.dumps(value, indent=2, sort_keys=sort_keys, default=str)
    path.write_text(text + "\n", encoding="utf-8", newline="\n")
