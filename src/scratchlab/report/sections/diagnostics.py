"""What to check before relying on one dataset's results."""

from collections.abc import Iterator

import numpy as np

from scratchlab.report.comparison import Comparison
from scratchlab.report.document import Block, BulletList, Paragraph, Text
from scratchlab.report.formatting import (
    describe_result,
    format_count,
    format_list,
    format_percent,
    format_score,
    quote_name,
)
from scratchlab.report.sections.sweeps import find_edge_parameters
from scratchlab.study.statistics import compute_accuracy_interval
from scratchlab.study.storage.sweep_results import format_params

MAX_OVERFITTING_GAP = 0.10  # in accuracy, between training rows and scored rows
MAX_CLASS_SIZE_RATIO = 3
MAX_CALIBRATION_ERROR = 0.10
MAX_INTERVAL_WIDTH = 0.20


def generate_diagnostics(comparison: Comparison, featureless_row_count: int) -> Iterator[Block]:
    findings = [
        *_check_statuses(comparison),
        *_check_removed_parts(comparison),
        *_check_duplicates(comparison),
        *_check_features(comparison, featureless_row_count),
        *_check_interval_width(comparison),
        *_check_imbalance(comparison),
        *_check_overfitting(comparison),
        *_check_calibration(comparison),
        *_check_convergence(comparison),
        *_check_grid_edges(comparison),
    ]
    if notes := comparison.metadata.notes:
        notes_text = comparison.quote_message(" ".join(notes), max_length=5000)
        findings.append(t"**Notes on the data:** {notes_text}")
    if findings:
        yield BulletList(findings)
    elif comparison.leaderboard:
        yield Paragraph("The automatic checks found nothing.")


def _check_statuses(comparison: Comparison) -> Iterator[Text]:
    for result in comparison.results:
        if result.status != "finished":
            reason = comparison.quote_message(result.reason)
            yield t"**{result.status.title()}:** {describe_result(result)}: {reason}"
    for sweep in comparison.sweeps:
        if sweep.status == "failed":
            yield t"**Failed:** the {sweep.name}: {comparison.quote_message(sweep.reason)}"
        elif count := sum(point.status == "failed" for point in sweep.points):
            yield t"**Failed:** {count} of the {len(sweep.points)} points of the {sweep.name}."


def _check_removed_parts(comparison: Comparison) -> Iterator[Text]:
    if not (original := comparison.original):
        return
    metric = comparison.metadata.metric
    changes = [
        f"{entry.title} goes from {format_score(other.score, metric)} to "
        f"{format_score(entry.score, metric)}"
        for entry in comparison.leaderboard
        for other in original.leaderboard
        if (other.model, other.result.settings) == (entry.model, entry.result.settings)
    ]
    if changes:
        yield (
            t"**Effect of the {format_list(comparison.options.remove)}.** With them removed from "
            t"{original.name}, {format_list(changes)}. A loss is the part of the score that "
            t"depends on them."
        )


def _check_duplicates(comparison: Comparison) -> Iterator[Text]:
    metadata = comparison.metadata
    if (count := metadata.duplicate_test_row_count) and not metadata.cross_validated:
        yield (
            t"**Duplicates.** {count:,} of {metadata.test_rows:,} test rows "
            t"({format_percent(count / metadata.test_rows)}) have a copy among the training rows, "
            t"which favours a model that memorises."
        )


def _check_features(comparison: Comparison, featureless_row_count: int) -> Iterator[Text]:
    if featureless_row_count:
        yield (
            t"**Rows with no features.** {featureless_row_count:,} of the "
            t"{comparison.folds.row_count:,} scored rows are empty or have no known term, so a "
            t"model can only guess their class. They count in every score."
        )


def _check_interval_width(comparison: Comparison) -> Iterator[Text]:
    low, high = comparison.selection.confidence_interval
    if high - low > MAX_INTERVAL_WIDTH and comparison.metadata.metric != "log_loss":
        yield (
            t"**Wide interval.** With {format_count(comparison.folds.row_count, 'scored row')}, "
            t"the interval of the expected score is {100 * (high - low):.0f} points wide."
        )


def _check_imbalance(comparison: Comparison) -> Iterator[Text]:
    classes, counts = comparison.metadata.classes, comparison.metadata.class_counts
    largest, smallest = np.argmax(counts), np.argmin(counts)
    is_imbalanced = counts[largest] >= MAX_CLASS_SIZE_RATIO * counts[smallest]
    if is_imbalanced and comparison.metadata.metric == "accuracy":
        yield (
            t"**Imbalance.** The class {quote_name(classes[largest])} has {counts[largest]:,} rows "
            t"and {quote_name(classes[smallest])} has {counts[smallest]:,}. Accuracy can hide a "
            t"small class: read the recall of each class, or set `metric: balanced_accuracy`."
        )


def _check_overfitting(comparison: Comparison) -> Iterator[Text]:
    gaps = {}
    for entry in comparison.leaderboard:
        training, scored = entry.result.train_accuracy or 0, entry.metrics["accuracy"]
        if training - scored > MAX_OVERFITTING_GAP:
            is_correct = entry.y_pred == comparison.y_true
            if training > compute_accuracy_interval(is_correct, comparison.folds)[1]:
                gaps[f"{entry.title} ({training:.0%} against {scored:.0%})"] = training - scored
    if gaps:
        yield (
            t"**Overfitting.** Accuracy is far higher on a sample of the training rows than on the "
            t"scored rows for {_list_largest_first(gaps)}."
        )


def _check_calibration(comparison: Comparison) -> Iterator[Text]:
    if (error := comparison.selection.metrics.get("calibration_error", 0)) > MAX_CALIBRATION_ERROR:
        yield (
            t"**Unreliable probabilities.** Even after calibration, the selected model's "
            t"confidence differs from its accuracy by {100 * error:.0f} points on average."
        )
    if errors := {
        f"{entry.title} ({100 * error:.0f})": error
        for entry in comparison.leaderboard
        if (error := entry.metrics.get("calibration_error", 0)) > MAX_CALIBRATION_ERROR
    }:
        yield (
            t"**Uncalibrated probabilities.** Before calibration, confidence differs from accuracy "
            t"by this many points on average: {_list_largest_first(errors)}."
        )


def _list_largest_first(values: dict[str, float]) -> Text:
    return format_list(sorted(values, key=lambda text: -values[text]), 4)


def _check_convergence(comparison: Comparison) -> Iterator[Text]:
    subjects = [describe_result(result) for result in comparison.results if not result.converged]
    for sweep in comparison.sweeps:
        if count := sum(not point.converged for point in sweep.points):
            subjects.append(f"{format_count(count, 'point')} of the {sweep.name}")
        elif not sweep.converged:
            subjects.append(f"the final fit of the {sweep.name}")
    if subjects:
        yield (
            t"**Did not converge:** {format_list(subjects)}. These scores are of unfinished fits, "
            t"so raise `max_iter`."
        )


def _check_grid_edges(comparison: Comparison) -> Iterator[Text]:
    if edges := [
        f"{format_params(params)} in {sweep.sweep}"
        for sweep in comparison.sweeps
        if (params := find_edge_parameters(sweep))
    ]:
        yield (
            t"**Best value at the edge of a sweep:** {format_list(edges)}. A better value can lie "
            t"beyond it, so extend the range."
        )
