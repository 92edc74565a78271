"""The selected model: its expected score, how that was estimated, and how the model decides."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from scratchlab.plotting.decision_regions import CLASS_COLORS, CLASS_MARKERS
from scratchlab.plotting.labels import shorten, truncate_to_width
from scratchlab.report import figures
from scratchlab.report.comparison import Comparison
from scratchlab.report.confusions import MAX_CLASS_COUNT
from scratchlab.report.document import Block, Figure, Paragraph, Table, Text
from scratchlab.report.exports import export_selection
from scratchlab.report.figures import ACCENT, MUTED
from scratchlab.report.formatting import (
    capitalize,
    format_count,
    format_interval,
    format_list,
    format_metric,
    format_model,
    format_percent,
    format_score,
    format_settings,
    join_texts,
    quote_name,
)
from scratchlab.study.evaluation.metrics import (
    CALIBRATION_BIN_COUNT,
    RANKING_METRICS,
    compute_log_odds,
    compute_reliability,
)
from scratchlab.study.storage.scores import Scores
from scratchlab.study.storage.selection import Selection

MAX_CURVE_COUNT, MAX_CURVE_POINT_COUNT = 5, 200
MIN_ROWS_PER_BIN = 10
_METHODS = {
    "held-out rows": "The model was selected by cross-validation on the training rows. Its score "
    "was then measured on the test rows, which had no part in the choice.",
    "later rows": "The model was selected by forward validation on the earlier rows. Its score was "
    "then measured on the later rows, and the interval allows for drift between periods.",
    "bootstrap bias correction": "The model was selected on these folds, so the score is corrected "
    "for the choice: each bootstrap resample selects again, and is scored on the rows it left out.",
}


def format_expected_score(selection: Selection) -> tuple[str, str]:
    """Return the score and its interval, from the numbers in selected_models.json."""
    record = export_selection(selection)
    return (
        format_score(record["expected_score"], selection.metric),
        format_interval(record["confidence_interval"], selection.metric),
    )


def describe_metric(comparison: Comparison) -> str:
    metric, label = comparison.metadata.metric, comparison.metadata.positive_label
    if metric == "log_loss":
        return "log loss (lower is better)"
    if metric in ("f1", "average_precision") and label is not None:
        return f"{format_metric(metric)} for the class {quote_name(label)}"
    return format_metric(metric)


def compare_with_guessing(selection: Selection) -> Text:
    baseline = format_score(selection.baseline_score, selection.metric)
    if selection.beats_baseline:
        return f"Guessing scores {baseline}."
    return t"**It does not beat guessing,** which scores {baseline}."


def explain_missing_selection(comparison: Comparison) -> Text:
    if comparison.selection.status == "failed":
        return t"Model selection failed: {comparison.quote_message(comparison.selection.reason)}"
    if comparison.results or comparison.sweeps:
        return "None of our models finished."
    return "No job uses this dataset."


def generate_verdict(comparison: Comparison) -> Iterator[Block]:
    selection = comparison.selection
    if not comparison.has_selection:
        yield Paragraph(explain_missing_selection(comparison), "warning")
        yield Paragraph(join_texts(_describe_splits(comparison)))
        return
    best, (score, interval) = selection.best, format_expected_score(selection)
    origin = f", from the sweep {best.sweep}" if best.sweep else ""
    yield Paragraph(
        t"The selected model is **{format_model(best.model)}** ({format_settings(best.settings)}"
        t"{origin}). On new rows, its expected {describe_metric(comparison)} is **{score}** (95% "
        t"interval: {interval}). {compare_with_guessing(selection)}",
        "verdict" if selection.beats_baseline else "warning",
    )
    yield Paragraph(join_texts([*_describe_splits(comparison), _METHODS[selection.method]]))
    sentences = [*_describe_decision(comparison)]
    sentences.append(t"`scratchlab predict` uses this model, with calibrated probabilities.")
    if comparison.metadata.refits_selected_model:
        sentences.append(t"After it was scored, it was fitted again on all the rows.")
    if selection.name in comparison.runs.ids:
        sentences.append(t"It has its own {comparison.link_to_run(selection.name, 'MLflow run')}.")
    yield Paragraph(join_texts(sentences))


def generate_candidates(comparison: Comparison) -> Iterator[Block]:
    if not comparison.has_selection:
        return
    metric, candidates = comparison.selection.metric, comparison.selection.candidates
    yield Paragraph(
        f"Each candidate was cross-validated, calibrated and given a decision rule, and the first "
        f"one below has the best validation {format_metric(metric)}. The best of several "
        "validation scores is optimistic, so it is not the score to expect."
    )
    rows = [
        [
            format_model(candidate.model),
            format_score(candidate.validation_score, metric),
            format_settings(candidate.settings),
            f"sweep {candidate.sweep}" if candidate.sweep else "job",
        ]
        for candidate in candidates
    ]
    yield Table(["Candidate", "Validation score", "Settings", "From"], rows, text_columns=(2, 3))


def generate_decision_details(comparison: Comparison) -> Iterator[Block]:
    if not comparison.has_selection:
        return
    selection, classes = comparison.selection, comparison.metadata.classes
    scores, positive_class = Scores.load(selection.directory), comparison.metric.positive_class
    subject = format_model(selection.best.model)
    if positive_class is not None:
        subject += f", with {quote_name(classes[positive_class])} as the positive class"
    yield Paragraph(f"These figures are for {subject}, after calibration, on the scored rows.")
    # Without the dataset's metric, whose only value to quote is the expected score.
    names = [name for name in selection.metrics if name != selection.metric]
    rows = [[capitalize(format_metric(n)), format_score(selection.metrics[n], n)] for n in names]
    yield Table(["Metric", "Value"], rows)
    if _has_class_weights(selection):
        weights = np.array(selection.class_weights) / min(selection.class_weights)
        heaviest = np.argsort(-weights, kind="stable")[:MAX_CLASS_COUNT]
        items = [f"{shorten(classes[index])} ({weights[index]:.3g})" for index in heaviest]
        yield Paragraph(t"The largest class weights are {format_list(items, MAX_CLASS_COUNT)}.")

    curve_classes = _select_curve_classes(scores, positive_class)
    note = "Each marker on a curve shows the decisions that the model makes."
    if len(curve_classes) < len(classes) and positive_class is None:
        note += f" The curves are of the {len(curve_classes)} classes with the lowest recall."
    if curve_classes:
        yield from (_plot_curves(comparison, scores, curve_classes, m) for m in RANKING_METRICS)
    yield _plot_calibration(comparison, scores)
    yield Paragraph(f"{note} Calibrated probabilities lie on the diagonal.", "note")


def _describe_splits(comparison: Comparison) -> Iterator[str]:
    metadata, folds = comparison.metadata, comparison.folds
    class_count = format_count(len(metadata.classes), "class")
    yield f"The dataset has {format_count(comparison.row_count, 'row')} in {class_count}."
    time_column = metadata.time_column and quote_name(metadata.time_column)
    sizes = f"Models learn from {metadata.train_rows:,} and are scored on {metadata.test_rows:,}"
    if metadata.cross_validated and time_column:
        yield (
            f"Models are scored on {format_count(folds.fold_count, 'period')} of {time_column}, "
            "and learn only from the rows before each."
        )
    elif metadata.cross_validated:
        repeat_count = len(folds.row) // folds.row_count
        repeats = f", repeated {repeat_count} times" if repeat_count > 1 else ""
        fold_count = folds.fold_count // repeat_count
        yield f"Models are scored by stratified {fold_count}-fold cross-validation{repeats}."
    elif metadata.official_split:
        yield f"{sizes}, as the source splits them."
    elif time_column:
        yield f"{sizes} that are later by the column {time_column}."
    else:
        yield f"{sizes}, in a seeded, stratified split."
    if metadata.group_column:
        splits = "validation split" if metadata.official_split else "split"
        column = quote_name(metadata.group_column)
        yield f"Rows with the same value of {column} are on one side of every {splits}."


def _has_class_weights(selection: Selection) -> bool:
    return selection.threshold is None and len(set(selection.class_weights)) > 1


def _describe_decision(comparison: Comparison) -> Iterator[Text]:
    selection = comparison.selection
    if selection.threshold is not None:
        label = quote_name(selection.positive_label)
        recall, precision = (format_percent(selection.metrics[n]) for n in ("recall", "precision"))
        yield (
            f"The model predicts {label} above a probability threshold of "
            f"{selection.threshold:.3g}. On the scored rows it found {recall} of that class "
            f"(recall), and {precision} of those predictions were right (precision)."
        )
    elif _has_class_weights(selection):
        yield "The model predicts the class with the largest probability × tuned class weight."


def _select_curve_classes(scores: Scores, positive_class: int | None) -> list[int]:
    """Return the classes to draw. A curve needs rows both in and outside its class."""
    classes, inverse, counts = np.unique(scores.y_true, return_inverse=True, return_counts=True)
    if len(classes) < 2:
        return []
    if positive_class is not None:
        return [positive_class]
    recalls = np.bincount(inverse, scores.is_correct) / counts
    return sorted(classes[np.argsort(recalls, kind="stable")[:MAX_CURVE_COUNT]].tolist())


def _create_unit_axes(title: str, x_label: str, y_label: str) -> Axes:
    axes = figures.create_axes(title, 2, 2.3)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid()
    return axes


def _plot_curves(comparison: Comparison, scores: Scores, classes: list[int], metric: str) -> Figure:
    """Plot, for each of `classes` against the rest, the curve whose area is `metric`."""
    is_roc = metric == "roc_auc"
    title = "ROC curve" if is_roc else "Precision-recall curve"
    axis_labels = ("False positive rate", "Recall") if is_roc else ("Recall", "Precision")
    axes, legend_lines = _create_unit_axes(title, *axis_labels), []
    for index, color, marker in zip(classes, CLASS_COLORS, CLASS_MARKERS, strict=False):
        is_positive, is_predicted = scores.y_true == index, scores.y_pred == index
        values = compute_log_odds(scores, index) if len(classes) == 1 else scores.values[:, index]
        recall = is_predicted[is_positive].mean()
        if is_roc:
            x, y, _ = roc_curve(is_positive, values)
            point = is_predicted[~is_positive].mean(), recall
        else:
            y, x, _ = precision_recall_curve(is_positive, values)
            point = recall, is_positive[is_predicted].mean() if is_predicted.any() else np.nan
        indices = np.unique(np.linspace(0, len(x) - 1, MAX_CURVE_POINT_COUNT).astype(int))
        style: dict[str, Any] = {"color": ACCENT if len(classes) == 1 else color}
        axes.plot(x[indices], y[indices], drawstyle="default" if is_roc else "steps-post", **style)
        label = truncate_to_width(comparison.metadata.classes[index], 17)
        legend_lines += axes.plot(*point, marker, markersize=7, label=label, **style)
    if is_roc or len(classes) == 1:
        guessing = [0, 1] if is_roc else [is_positive.mean()] * 2
        legend_lines += axes.plot([0, 1], guessing, ":", color=MUTED, label="guessing", zorder=1)
    figures.add_legend(axes, legend_lines)
    return figures.export_figure(axes, f"{comparison.name}.{'roc' if is_roc else 'pr'}", title)


def _plot_calibration(comparison: Comparison, scores: Scores) -> Figure:
    positive_class = comparison.metric.positive_class
    if positive_class is None:
        x, y, counts = compute_reliability(scores)
        axes = _create_unit_axes("Calibration", "Probability of the predicted class", "Accuracy")
        sizes = 8 + 60 * counts / counts.sum()
    else:  # bins of equal size, because the probabilities of a rare class are all small
        row_count = len(np.unique(scores.row))
        bin_count = int(np.clip(row_count // MIN_ROWS_PER_BIN, 2, CALIBRATION_BIN_COUNT))
        is_positive, values = scores.y_true == positive_class, scores.values[:, positive_class]
        y, x = calibration_curve(is_positive, np.exp(values), n_bins=bin_count, strategy="quantile")
        axes = _create_unit_axes("Calibration", "Predicted probability", "Observed frequency")
        sizes = np.full(len(x), 16)
    axes.plot([0, 1], [0, 1], ":", color=MUTED)
    axes.scatter(x, y, sizes, color=ACCENT, linewidths=0, zorder=3)
    description = "Calibration of the selected model"
    return figures.export_figure(axes, f"{comparison.name}.calibration", description)
