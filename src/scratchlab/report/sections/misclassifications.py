"""Where the selected model fails: confused pairs, scores by class, and suspect labels."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from scratchlab.plotting.labels import shorten
from scratchlab.report.comparison import Comparison
from scratchlab.report.confusions import MAX_CLASS_COUNT, count_confusions, select_first_repeat
from scratchlab.report.document import Block, Cell, Paragraph, Section, Table, Text
from scratchlab.report.fitted_models import FittedModels
from scratchlab.report.formatting import format_count, format_percent
from scratchlab.report.inspection.images import build_image_figure, format_misclassification
from scratchlab.report.inspection.top_terms import find_main_text_column
from scratchlab.report.redaction import extract_excerpt
from scratchlab.runtime.arrays import IndexArray
from scratchlab.study.evaluation.splits import take_rows
from scratchlab.study.explanation.row_names import format_row_names
from scratchlab.study.storage.prepared_dataset import PreparedDataset
from scratchlab.study.storage.scores import Scores

MAX_PAIR_COUNT, MAX_SUSPECT_COUNT, MAX_COLUMN_COUNT = 10, 10, 4
PREFIX_LENGTH = 80  # characters
MAX_CELL_LENGTH, MAX_MATRIX_LABEL_LENGTH = 80, 26


def find_featureless_rows(comparison: Comparison, models: FittedModels) -> IndexArray:
    """Return the scored rows that give the selected model no feature, such as empty documents."""
    data, rows = comparison.data, np.unique(comparison.folds.row)
    if not comparison.has_selection or data.metadata.image_shape:
        return rows[:0]
    inputs = take_rows(data.inputs, rows)
    if isinstance(inputs, pd.DataFrame) and (names := data.metadata.get_column_names("text")):
        # Nearly every text has a known term among its first whole words, so try those first.
        predictor, starts = models.load_selected(), inputs.copy(deep=False)
        for name in names:
            starts[name] = inputs[name].str[:PREFIX_LENGTH].str.replace(r"\S*$", "", regex=True)
        is_undecided = (predictor.transform(starts) != 0).sum(axis=1) == 0
        if not is_undecided.any():
            return rows[:0]
        rows, inputs = rows[is_undecided], predictor.transform(inputs[is_undecided])
    if isinstance(inputs, pd.DataFrame):
        return rows[inputs.isna().all(axis=1).to_numpy()]
    return rows[(inputs != 0).sum(axis=1) == 0]


def generate_misclassifications(
    comparison: Comparison, featureless_rows: IndexArray
) -> Iterator[Block]:
    if not comparison.has_selection:
        return
    data = comparison.data
    all_scores, classes = Scores.load(comparison.selection.directory), data.metadata.classes
    scores = all_scores.take(select_first_repeat(all_scores.row))
    summary = (
        f"The selected model misclassifies {np.count_nonzero(~scores.is_correct):,} of "
        f"{format_count(len(scores.row), 'scored row')}"
    )
    is_repeated = len(scores.row) < len(all_scores.row)
    summary += " in the first repeat of cross-validation." if is_repeated else "."
    is_featureless = np.isin(scores.row, featureless_rows)
    if is_featureless.any():
        summary += (
            f" Of these errors, {np.count_nonzero(is_featureless & ~scores.is_correct):,} are "
            f"among the {format_count(len(featureless_rows), 'row')} with no features. Those rows "
            "are left out of the pairs, the matrices and the suspect labels."
        )
    yield Paragraph(summary)
    scores = scores.take(~is_featureless)
    if not scores.is_correct.all():
        yield Section("Most confused pairs", [_tabulate_pairs(scores, classes)])
    yield Section("Scores by class", list(_tabulate_classes(all_scores, classes)))
    yield from _list_suspect_labels(comparison, data, scores)
    yield _build_matrix("Confusion matrix", scores.y_true, scores.y_pred, classes)
    for entry in [e for e in comparison.leaderboard if e.p_value is not None][-1:]:
        if not entry.is_tied_with_leader:
            indices = select_first_repeat(comparison.folds.row)
            indices = indices[~np.isin(comparison.folds.row[indices], featureless_rows)]
            title = f"Confusion matrix of the weakest model, {entry.title}"
            yield _build_matrix(title, comparison.y_true[indices], entry.y_pred[indices], classes)


def _tabulate_pairs(scores: Scores, classes: list[str]) -> Table:
    errors, class_sizes = scores.take(~scores.is_correct), np.bincount(scores.y_true)
    counts = Counter(sorted(zip(errors.y_true.tolist(), errors.y_pred.tolist(), strict=True)))
    rows = [
        [
            f"{shorten(classes[actual])} → {shorten(classes[predicted])}",
            f"{count:,}",
            format_percent(count / class_sizes[actual]),
        ]
        for (actual, predicted), count in counts.most_common(MAX_PAIR_COUNT)
    ]
    return Table(["True → predicted class", "Rows", "Of the true class"], rows)


def _tabulate_classes(scores: Scores, classes: list[str]) -> Iterator[Block]:
    precisions, recalls, f1_scores, _ = precision_recall_fscore_support(
        scores.y_true, scores.y_pred, labels=np.arange(len(classes)), average=None, zero_division=0
    )
    row_counts = np.bincount(scores.y_true[select_first_repeat(scores.row)])
    indices = np.flatnonzero(row_counts)
    if len(indices) > MAX_CLASS_COUNT:
        yield Paragraph(f"These are the {MAX_CLASS_COUNT} classes with the lowest F1.")
        indices = indices[np.argsort(f1_scores[indices], kind="stable")[:MAX_CLASS_COUNT]]
    rows = [
        [
            shorten(classes[index]),
            f"{row_counts[index]:,}",
            *(f"{values[index]:.3f}" for values in (precisions, recalls, f1_scores)),
        ]
        for index in indices
    ]
    yield Table(["Class", "Rows", "Precision", "Recall", "F1"], rows)


def _build_matrix(
    title: str, y_true: IndexArray, y_pred: IndexArray, classes: list[str]
) -> Section:
    names, counts = count_confusions(y_true, y_pred, classes)
    names = [shorten(name, MAX_MATRIX_LABEL_LENGTH) for name in names]
    # The square root keeps a few percent of errors visible.
    shades = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    rows: list[list[Text | Cell]] = [
        [name, *(Cell(f"{n:,}" if n else "", s) for n, s in zip(row, row_shades, strict=True))]
        for name, row, row_shades in zip(names, counts.tolist(), shades.tolist(), strict=True)
    ]
    is_wide = sum(map(len, names)) > 30
    table = Table(["True class", *names], rows, style="matrix" if is_wide else "heatmap")
    note = Paragraph("Each cell counts the rows of a true class by their predicted class.", "note")
    return Section(title, [table, note], is_collapsed=True)


def _list_suspect_labels(
    comparison: Comparison, data: PreparedDataset, scores: Scores
) -> Iterator[Section]:
    # A tuned threshold also rejects labels that the model finds most probable. Skip those.
    errors = scores.take(~scores.is_correct & (scores.values.argmax(axis=1) != scores.y_true))
    if not len(errors.row):
        return
    probabilities = np.exp(errors.values[np.arange(len(errors.row)), errors.y_true])
    # Votes and leaves give many equal probabilities. The other models' errors break those ties.
    error_counts = np.zeros(len(data.labels))
    for entry in comparison.leaderboard:
        np.add.at(error_counts, comparison.folds.row, entry.y_pred != comparison.y_true)
    order = np.lexsort((-error_counts[errors.row], probabilities))[:MAX_SUSPECT_COUNT]
    errors, classes = errors.take(order), data.metadata.classes
    labels = [(classes[a], classes[b]) for a, b in zip(errors.y_true, errors.y_pred, strict=True)]
    row_names = [
        shorten(name, MAX_CELL_LENGTH) for name in format_row_names(data.metadata, errors.row)
    ]
    values = _get_cell_values(data, errors.row)
    rows: list[list[Text]] = [
        [name, *map(shorten, pair), f"{probability:.2g}", *map(_format_value, cells)]
        for name, pair, probability, cells in zip(
            row_names, labels, probabilities[order], values.to_numpy(), strict=True
        )
    ]
    header = ["Row", "Label", "Predicted", "Probability of the label", *map(shorten, values)]
    blocks: list[Block] = [
        Paragraph(
            "The selected model finds these labels least probable, so check them first. A row "
            "number counts the file's data rows from 1, without the header."
        ),
        Table(header, rows, text_columns=[1, 2, *range(4, len(header))]),
    ]
    if data.metadata.image_shape:
        titles = [
            f"{name.split()[0]}\n{format_misclassification(*pair)}"
            for name, pair in zip(row_names, labels, strict=True)
        ]
        title = "Suspect images, with row and label"
        blocks.append(build_image_figure(data, data.inputs[errors.row], titles, "suspects", title))
    yield Section("Suspect labels", blocks, is_private=comparison.is_private)


def _get_cell_values(data: PreparedDataset, rows: IndexArray) -> pd.DataFrame:
    if not isinstance(data.inputs, pd.DataFrame):
        return pd.DataFrame(index=rows)
    if data.metadata.get_column_names("text"):
        texts = data.inputs.iloc[rows][[find_main_text_column(data)]]
        return texts.fillna("").map(extract_excerpt)
    return data.inputs.iloc[rows, :MAX_COLUMN_COUNT].astype(object)


def _format_value(value: object) -> Text:
    if pd.isna(value):
        return t"*missing*"
    return f"{value:.10g}" if isinstance(value, float) else shorten(value, MAX_CELL_LENGTH)
