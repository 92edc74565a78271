"""The jobs' models side by side, each with its own uncalibrated decisions."""

import textwrap
from collections.abc import Iterator
from itertools import batched
from statistics import fmean, stdev
from typing import Any

import numpy as np

from scratchlab.plotting.tiles import draw_tile_titles
from scratchlab.report import figures
from scratchlab.report.comparison import Comparison, Entry, Performance
from scratchlab.report.document import Block, Cell, Figure, Paragraph, Table, Text
from scratchlab.report.figures import ACCENT, RULE
from scratchlab.report.formatting import (
    MISSING,
    capitalize,
    describe_result,
    format_interval,
    format_list,
    format_metric,
    format_p_value,
    format_score,
    format_settings,
    format_spread,
    join_texts,
)
from scratchlab.study.evaluation.job_evaluation import TRAINING_SAMPLE_SIZE

BASELINE_TITLE = t"*Majority class*"
OTHER_METRICS = (
    *("accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "average_precision"),
    *("log_loss", "brier", "calibration_error"),
)
MIN_CONNECTED_BIN_SIZE = 10  # a reliability bin with fewer entries is mostly noise
TILES_PER_FIGURE = 12


def generate_leaderboard(comparison: Comparison) -> Iterator[Block]:
    if not comparison.leaderboard:
        return
    introduction = "Here each job's model makes its own decisions, with no calibration or tuning."
    yield Paragraph(join_texts([introduction, *_describe_ranking(comparison)]))
    metric, entries = comparison.metadata.metric, comparison.leaderboard
    header = ["Model", capitalize(format_metric(metric)), "95% interval", "Against the leader"]
    rows = [[entry.title, *_format_standing(entry, comparison)] for entry in entries]
    rows.append([BASELINE_TITLE, *_format_standing(comparison.baseline, comparison)])
    columns: dict[str, list[Text]] = {}
    if seed_count := len(entries[0].result.seed_metrics):
        columns[f"Mean ± SD over {seed_count} seeds"] = [_format_seeds(e, metric) for e in entries]
    if comparison.runs.ids:
        columns["MLflow"] = [comparison.link_to_run(entry.result.name) for entry in entries]
    for cells in columns.values():
        for row, cell in zip(rows, [*cells, MISSING], strict=True):
            row.append(cell)
    yield Table([*header, *columns], rows)
    note = "This table compares the algorithms, and holds no score to expect on new rows."
    if comparison.has_selection and comparison.selection.best.model != entries[0].model:
        note += (
            " The selected model is not its leader, because the selection ranks calibrated and "
            "tuned candidates by their validation scores."
        )
    yield Paragraph(note, "note")


def _describe_ranking(comparison: Comparison) -> Iterator[Text]:
    """Say which model leads, and whether its lead is significant."""
    leader, *others = comparison.leaderboard
    metric, sign = comparison.metadata.metric, comparison.metric.sign
    if leader.estimate is None:
        yield "No model gives probabilities of its own, so none has a log loss."
        return
    if tied_titles := [entry.title for entry in others if entry.is_tied_with_leader]:
        rivals = format_list(tied_titles, 4)
        yield t"The leader, {leader.title}, cannot be told apart from {rivals}."
    elif others and others[0].estimate:
        yield f"The leader, {leader.title}, is clearly ahead of {others[0].title}."
    else:
        yield f"Only {leader.title} has a score."
    baseline = comparison.baseline
    if baseline.is_tied_with_leader or _is_better(baseline, leader, sign):
        yield "It is not clearly better than always predicting the majority class."
    for twin in comparison.twins.values():
        score = twin.score
        if score is not None and all(sign * (score - end) > 0 for end in leader.estimate.interval):
            yield (
                f"{capitalize(describe_result(twin.result))} beats all of ours, with "
                f"{format_score(score, metric)}."
            )


def generate_other_metrics(comparison: Comparison) -> Iterator[Block]:
    if not comparison.leaderboard:
        return
    baseline, metric = comparison.baseline, comparison.metadata.metric
    names = [name for name in OTHER_METRICS if name in baseline.metrics and name != metric]

    def format_metrics(performance: Performance) -> list[str]:
        return [format_score(performance.metrics.get(name), name) for name in names]

    rows: list[list[Text]] = [
        [entry.title, *format_metrics(entry), format_score(entry.result.train_accuracy, "accuracy")]
        for entry in comparison.leaderboard
    ]
    rows.append([BASELINE_TITLE, *format_metrics(baseline), MISSING])
    header = [capitalize(format_metric(name)) for name in names]
    yield Table(["Model", *header, "Accuracy on a training sample"], rows)
    note = (
        f"The training sample has at most {TRAINING_SAMPLE_SIZE:,} rows, from the first split. "
        "The probabilities are the models' own, before calibration."
    )
    if entries := [entry for entry in comparison.leaderboard if entry.reliability]:
        for index, batch in enumerate(batched(entries, TILES_PER_FIGURE, strict=False), 1):
            yield _plot_reliability(batch, f"{comparison.name}.reliability.{index}")
        note += (
            " Reliable probabilities lie on the diagonal, and a model below it is overconfident. "
            "A larger dot holds more rows."
        )
    yield Paragraph(note, "note")


def generate_hyperparameters(comparison: Comparison) -> Iterator[Block]:
    rows = []
    for entry in comparison.leaderboard:
        settings, params = entry.result.settings, entry.result.params
        defaults = {
            name: value
            for name, value in params.items()
            if name not in settings and value != "deprecated"
        }
        rows.append([entry.title, format_settings(settings), format_settings(defaults)])
    if rows:
        yield Table(["Model", t"Set in `params.yaml`", "Other parameters"], rows, (1, 2))


def _is_better(first: Performance, second: Performance, sign: int) -> bool:
    if first.score is None or second.score is None:
        return False
    return sign * (first.score - second.score) > 0


def _format_standing(performance: Performance, comparison: Comparison) -> list[Text | Cell]:
    """Return the score, its interval, and the test against the leader."""
    metric, leader = comparison.metadata.metric, comparison.leaderboard[0]
    if not (estimate := performance.estimate):
        return [MISSING, MISSING, "no probabilities"]
    standing: Text = t"**leader**" if performance is leader else MISSING
    if performance.p_value is not None:
        order = "better" if _is_better(performance, leader, comparison.metric.sign) else "worse"
        order = "tied" if performance.is_tied_with_leader else order
        standing = f"{order}, {format_p_value(performance.p_value)}"
    performances = [*comparison.leaderboard, comparison.baseline]
    ends = [end for other in performances if other.estimate for end in other.estimate.interval]
    low, high = estimate.interval
    bar = np.interp([low, estimate.score, high], [min(ends), max(ends)], [0, 1]).tolist()
    interval = Cell(format_interval(estimate.interval, metric), interval=tuple(bar))
    return [format_score(estimate.score, metric), interval, standing]


def _format_seeds(entry: Entry, metric: str) -> str:
    scores = [metrics[metric] for metrics in entry.result.seed_metrics if metric in metrics]
    return format_spread(fmean(scores), stdev(scores), metric) if scores else MISSING


def _plot_reliability(entries: tuple[Entry, ...], name: str) -> Figure:
    titles = []
    for entry in entries:
        model_title, parenthesis, variant = entry.title.partition(" (")
        lines = [*textwrap.wrap(model_title, 14, break_long_words=False), parenthesis + variant]
        titles.append("\n".join(filter(None, lines)))
    axes = figures.create_tile_axes("Accuracy (up) by confidence (across), 0 to 1")
    corners = draw_tile_titles(axes, titles, 3).corners
    for entry, (left, top) in zip(entries, corners, strict=True):
        assert entry.reliability
        confidences, accuracies, counts = entry.reliability
        figures.draw_frame(axes, left, top, RULE)
        axes.plot([left, left + 1], [top + 1, top], color=RULE, linewidth=1)
        style: dict[str, Any] = {"color": ACCENT, "clip_on": False, "zorder": 3}
        x, y = left + confidences, top + 1 - accuracies
        is_connected = counts >= MIN_CONNECTED_BIN_SIZE
        axes.plot(x[is_connected], y[is_connected], linewidth=0.8, **style)
        axes.scatter(x, y, s=5 + 40 * counts / counts.sum(), linewidths=0, **style)
    return figures.export_figure(axes, name, "Reliability diagrams of the models' probabilities")
