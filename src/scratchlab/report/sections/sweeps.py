"""Sweeps and learning curves: the best points, each parameter's effect, and all the points."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from scratchlab.plotting.labels import shorten, truncate_to_width
from scratchlab.report import figures
from scratchlab.report.comparison import Comparison
from scratchlab.report.document import Block, Cell, Figure, Paragraph, Section, Table, Text
from scratchlab.report.figures import ACCENT, BACKGROUND, INK, MUTED, WARNING
from scratchlab.report.formatting import (
    MISSING,
    capitalize,
    format_interval,
    format_list,
    format_metric,
    format_model,
    format_score,
    format_settings,
    format_spread,
)
from scratchlab.report.uncertainty import Uncertainty
from scratchlab.study.evaluation.metrics import Metric
from scratchlab.study.storage.scores import SCORES_FILE, Scores
from scratchlab.study.storage.sweep_results import Point, SweepResult

TRAIN_SIZE = "train_size"
MAX_LEVEL_COUNT, BIN_COUNT = 12, 6  # more distinct numbers than the first are binned
MAX_HEATMAP_PARAMETER_COUNT = 3
MIN_LOG_SCALE_RATIO = 30


@dataclass
class Parameter:
    """A coordinate that a sweep varies. A level is one of its values, or a range of numbers."""

    name: str
    level_names: list[str]
    levels: list[int]  # of each point
    numbers: list[float] | None  # each point's value, if all are finite numbers


def find_edge_parameters(sweep: SweepResult) -> dict[str, Any]:
    """Return the best point's values that end their range, where no other value ties with them."""
    if sweep.status != "finished":
        return {}
    best, edges = sweep.best_point, {}
    for name, value in best.params.items():
        points = [p for p in sweep.points if p.model == best.model and name in p.params]
        values = [point.params[name] for point in points]
        if name == TRAIN_SIZE or not _are_numbers(values) or min(values) == max(values):
            continue
        # Nothing is below a strength of 0, or below a count of 1.
        is_minimum = value == 0 or (value == 1 and all(type(v) is int for v in values))
        is_at_edge = value == max(values) or (value == min(values) and not is_minimum)
        tied_points = [
            p for p in points if p.score is not None and math.isclose(p.score, best.score or 0)
        ]
        if is_at_edge and all(point.params[name] == value for point in tied_points):
            edges[name] = value
    return edges


def generate_sweeps(comparison: Comparison) -> Iterator[Block]:
    if sweeps := [sweep for sweep in comparison.sweeps if sweep.status == "finished"]:
        yield Paragraph(
            "Each point is cross-validated on the training rows, and only the best is scored on "
            "the test rows. Both scores are of the model's own decisions, before calibration."
        )
        header = ["Sweep", "Points", "Best point", "Cross-validated", "On the test rows"]
        rows = [_summarize_sweep(sweep, comparison) for sweep in sweeps]
        yield Table([*header, "95% interval", "MLflow"], rows, text_columns=[2])
    for sweep in comparison.sweeps:
        if sweep.points:
            blocks = list(_generate_sweep_details(sweep, comparison))
            yield Section(f"Sweep: {sweep.sweep}", blocks, is_collapsed=len(comparison.sweeps) > 1)


def _summarize_sweep(sweep: SweepResult, comparison: Comparison) -> list[Text]:
    best, interval = sweep.best_point, MISSING
    if (sweep.directory / SCORES_FILE).exists():  # a sweep of format 1 has none
        scores = Scores.load(sweep.directory)
        if estimate := Uncertainty(comparison.data, scores, comparison.seed).estimate_score(scores):
            interval = format_interval(estimate.interval, sweep.metric)
    return [
        sweep.sweep,
        f"{len(sweep.points):,}",
        f"{format_model(best.model)}: {format_settings(best.params)}",
        format_score(best.score, sweep.metric),
        format_score(sweep.test_metrics.get(sweep.metric), sweep.metric),
        interval,
        comparison.link_to_run(sweep.name),
    ]


def _generate_sweep_details(sweep: SweepResult, comparison: Comparison) -> Iterator[Block]:
    axes = sweep.get_axes()
    parameters = [_build_parameter(sweep, name) for name in axes]
    parameters = [parameter for parameter in parameters if len(parameter.level_names) > 1]
    fixed_params = f", with {format_settings(sweep.params)}" if sweep.params else ""
    yield Paragraph(
        t"This sweep fits {format_list(map(format_model, sweep.models))}{fixed_params}."
    )
    if parameters and sweep.status == "finished":
        for index, parameter in enumerate(parameters, 1):
            name = f"{comparison.name}.sweep.{sweep.sweep}.{index}"
            yield _plot_effect(sweep, parameter, name, is_only_parameter=len(parameters) == 1)
        key = "Each dot is a point, and the best is ringed. "
        if len(parameters) == 1:
            key += "The bars run from the lowest fold to the highest."
        else:
            key += "Lines show the marginal effect, which is the mean over the other parameters."
        if not all(point.converged for point in sweep.points):
            key += " A hollow dot did not converge."
        if any(point.status == "failed" for point in sweep.points):
            key += " A cross marks a value at which a point failed."
        yield Paragraph(key, "note")
        yield from _generate_heatmaps(sweep, parameters)

    ranked = sweep.rank_points()
    failed = [index for index, point in enumerate(sweep.points) if point.score is None]
    rows = []
    for rank, point in enumerate((sweep.points[index] for index in ranked + failed), 1):
        coordinates = sweep.get_coordinates(point)
        values = [_format_value(coordinates[n]) if n in coordinates else MISSING for n in axes]
        score = format_score(point.score, sweep.metric)
        if point.score is not None and point.score_std is not None:
            score = format_spread(point.score, point.score_std, sweep.metric)
        rank_text = MISSING if point.score is None else str(rank)
        rows.append([rank_text, *values, score, _describe_status(point, comparison)])
    header = ["Rank", *axes, f"{capitalize(format_metric(sweep.metric))} ± SD over folds", "Status"]
    yield Table(header, rows, text_columns=[len(header) - 1])


def _describe_status(point: Point, comparison: Comparison) -> Text:
    if point.status == "failed":
        return t"**failed:** {comparison.quote_message(point.reason)}"
    return "finished" if point.converged else t"**did not converge**"


def _are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) and math.isfinite(value) for value in values)


def _format_value(value: Any) -> str:
    return shorten(float(f"{value:.6g}") if isinstance(value, float) else value)


def _build_parameter(sweep: SweepResult, name: str) -> Parameter:
    # In a list of grids, a point can lack the parameter.
    values = [sweep.get_coordinates(point).get(name, "(not set)") for point in sweep.points]
    numbers = [value for value in values if _are_numbers([value])]
    distinct = sorted(set(numbers))
    names = {value: _format_value(value) for value in distinct}
    if len(distinct) > MAX_LEVEL_COUNT:
        for indices in np.array_split(np.arange(len(distinct)), BIN_COUNT):
            members = [distinct[index] for index in indices]
            names |= dict.fromkeys(members, f"{members[0]:.3g} to {members[-1]:.3g}")
    keys = [names[value] if _are_numbers([value]) else str(value) for value in values]
    level_of = {key: i for i, key in enumerate(dict.fromkeys([*names.values(), *keys]))}
    levels = [level_of[key] for key in keys]
    return Parameter(name, list(level_of), levels, numbers if len(numbers) == len(values) else None)


def _get_scores(sweep: SweepResult) -> pd.Series:
    """Return each point's score, with NaN for a failed point."""
    return pd.Series([point.score for point in sweep.points], dtype=float)


def _plot_effect(
    sweep: SweepResult, parameter: Parameter, name: str, is_only_parameter: bool
) -> Figure:
    """Plot all points against one parameter: numbers along x, and other values as rows."""
    is_numeric, scores = parameter.numbers is not None, _get_scores(sweep)
    positions = pd.Series(parameter.numbers or parameter.levels, dtype=float)
    label = truncate_to_width(parameter.name, 26)
    title = "Learning curve" if parameter.name == TRAIN_SIZE else f"Effect of {label}"
    if is_numeric:
        axes = figures.create_axes(title, 1.7)
        if 0 < MIN_LOG_SCALE_RATIO * positions.min() < positions.max():
            figures.use_log_x_axis(axes, 6)
        else:
            is_integer = bool((positions % 1 == 0).all())
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=is_integer))
        axes.set_xlabel("Fraction of the training rows" if parameter.name == TRAIN_SIZE else label)
    else:
        axes = figures.create_row_axes(title, parameter.level_names)
    score_axis = axes.yaxis if is_numeric else axes.xaxis
    score_axis.set_label_text(capitalize(format_metric(sweep.metric)))
    figures.set_score_ticks(score_axis, sweep.metric, 4 if is_numeric else 3)

    def plot(positions: Any, scores: Any, *format_string: str, **style: Any) -> None:
        x, y = (positions, scores) if is_numeric else (scores, positions)
        axes.plot(x, y, *format_string, **style)

    if is_only_parameter:
        folds = [point.fold_scores or [np.nan] for point in sweep.points]
        ends = np.ravel([(min(fold), max(fold), np.nan) for fold in folds])  # NaN ends a segment
        plot(np.repeat(positions, 3), ends, color=MUTED, linewidth=0.7)
    if is_numeric or not is_only_parameter:
        means = pd.DataFrame({"x": positions, "y": scores}).groupby(parameter.levels).mean()
        style: dict[str, Any] = {"color": ACCENT if is_only_parameter else INK, "markersize": 12}
        plot(means["x"], means["y"], "-" if is_numeric else "|", **style)
    is_converged = np.array([point.converged for point in sweep.points])
    for mask, face_color in ((is_converged, ACCENT), (~is_converged, BACKGROUND)):
        plot(positions[mask], scores[mask], "o", color=ACCENT, mfc=face_color, markersize=4)
    plot(positions[sweep.best], scores[sweep.best], "o", color=INK, mfc="none", markersize=11)
    failed_positions = positions[scores.isna()].unique()
    transform = axes.get_xaxis_transform() if is_numeric else axes.get_yaxis_transform()
    on_axis = np.zeros(len(failed_positions))
    plot(failed_positions, on_axis, "x", color=WARNING, transform=transform, clip_on=False)
    return figures.export_figure(axes, name, f"{title} in the sweep {sweep.sweep}")


def _generate_heatmaps(sweep: SweepResult, parameters: list[Parameter]) -> Iterator[Block]:
    """Yield a heatmap for each pair among the parameters with the largest marginal effects."""
    sign = Metric(sweep.metric).sign
    gains = sign * _get_scores(sweep)  # higher is better
    by_effect = sorted(parameters, key=lambda p: -np.ptp(gains.groupby(p.levels).mean().dropna()))
    gain_range = (gains.max() - gains.min()) or 1
    for rows, columns in combinations(by_effect[:MAX_HEATMAP_PARAMETER_COUNT], 2):
        if len(columns.level_names) > len(rows.level_names):  # a tall table suits a phone
            rows, columns = columns, rows
        cells = [[Cell(MISSING)] * len(columns.level_names) for _ in rows.level_names]
        for (row, column), cell_gains in gains.groupby([rows.levels, columns.levels]):
            if cell_gains.isna().all():
                cells[row][column] = Cell("failed")
                continue
            index = cell_gains.idxmax()
            point = sweep.points[index]
            text: Text = format_score(point.score, sweep.metric) + " †" * (not point.converged)
            text = t"**{text}**" if index == sweep.best else text
            cells[row][column] = Cell(text, (gains[index] - gains.min()) / gain_range)
        header = [f"{rows.name} ↓ {columns.name} →", *map(shorten, columns.level_names)]
        table: list[list[Text | Cell]] = [
            [shorten(n), *row] for n, row in zip(rows.level_names, cells, strict=True)
        ]
        yield Table(header, table, style="heatmap")
    if len(parameters) > 1:
        note = "Each cell of a heatmap holds the best score among its points."
        is_converged = all(point.converged for point in sweep.points)
        yield Paragraph(note + " † Did not converge." * (not is_converged), "note")
