"""One right and one wrong prediction of the selected model, as `scratchlab explain` shows them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from scratchlab.errors import InputError
from scratchlab.plotting.labels import shorten
from scratchlab.report.comparison import Comparison
from scratchlab.report.document import Block, Paragraph, Section, Table
from scratchlab.report.fitted_models import FittedModels, SplitModel
from scratchlab.report.formatting import format_model, quote_name
from scratchlab.report.inspection.images import build_image_figure
from scratchlab.report.inspection.top_terms import find_main_text_column
from scratchlab.report.redaction import extract_excerpt, redact_text
from scratchlab.runtime.arrays import IndexArray
from scratchlab.study.evaluation.splits import take_rows
from scratchlab.study.explanation.explainer import Explainer
from scratchlab.study.explanation.row_names import format_row_names
from scratchlab.study.storage.predictor import Predictor
from scratchlab.study.storage.scores import Scores

CANDIDATE_COUNT = 15  # the right rows, and the wrong rows, that are predicted again
MAX_TERM_COUNT, MAX_FILE_NAME_LENGTH = 8, 80
IMAGE_WIDTH = 1.1  # inches


def generate_explanations(
    comparison: Comparison, models: FittedModels, featureless_rows: IndexArray
) -> Iterator[Block]:
    if not comparison.has_selection:
        return
    try:
        blocks = list(_explain_rows(comparison, models, featureless_rows))
    except InputError as error:  # a `class:` model need not have `explain`
        blocks = [Paragraph(t"No explanation: {comparison.quote_message(str(error))}")]
    yield from blocks


def _explain_rows(
    comparison: Comparison, models: FittedModels, featureless_rows: IndexArray
) -> Iterator[Block]:
    scores = Scores.load(comparison.selection.directory)
    model = models.hold_out_split(models.load_selected(), ~scores.is_correct)
    scores = scores.take((scores.fold == model.fold) & ~np.isin(scores.row, featureless_rows))
    text = f"These are typical predictions of {format_model(comparison.selection.best.model)}"
    if comparison.metadata.refits_selected_model and not model.has_seen_test_rows:
        text += ", as it was scored. The saved model has since learned from their rows too."
    elif model.is_refit:
        text += (
            ". The saved model has learned from every row, so it was fitted again without the "
            "split that holds them."
        )
    else:
        text += ", which has learned from their rows." if model.has_seen_test_rows else "."
    yield Paragraph(t"{text} For any other row, run `scratchlab explain DATASET FILE --row N`.")
    explainer = Explainer(model.predictor, model.train)
    for is_right, row in _select_rows(comparison, model, scores).items():
        title = f"A {'right' if is_right else 'wrong'} prediction"
        if row is None:
            blocks: list[Block] = [Paragraph("There is none among these rows.")]
        else:
            blocks = list(_explain_row(comparison, explainer, row, is_right))
        yield Section(title, blocks, is_private=comparison.is_private and row is not None)


def _select_rows(
    comparison: Comparison, model: SplitModel, scores: Scores
) -> dict[bool, int | None]:
    """Return a right and a wrong row, each of about the median confidence of its kind."""
    data, confidences, rows = comparison.data, scores.values.max(axis=1), {}
    for is_right in (True, False):
        is_candidate = scores.is_correct == is_right
        # Of two classes, the positive one is the more informative.
        if is_right and (is_candidate & (scores.y_true == comparison.metric.positive_class)).any():
            is_candidate &= scores.y_true == comparison.metric.positive_class
        candidates = scores.row[is_candidate][np.argsort(confidences[is_candidate], kind="stable")]
        distances = np.abs(np.arange(len(candidates)) - len(candidates) // 2)
        candidates = candidates[np.argsort(distances, kind="stable")[:CANDIDATE_COUNT]]
        if len(candidates):  # the stored decisions can come from another fit or calibration
            predictions = model.predictor.predict(take_rows(data.inputs, candidates))["prediction"]
            labels = np.array(data.metadata.classes, dtype=object)[data.labels[candidates]]
            candidates = candidates[(predictions.to_numpy() == labels) == is_right]
        rows[is_right] = int(candidates[0]) if len(candidates) else None
    return rows


def _explain_row(
    comparison: Comparison, explainer: Explainer, row: int, is_right: bool
) -> Iterator[Block]:
    data, metadata, rows = comparison.data, comparison.metadata, np.array([row])
    inputs, label = take_rows(data.inputs, rows), metadata.classes[data.labels[row]]
    [row_name] = format_row_names(metadata, rows)
    introduction = (
        f"Row {shorten(row_name, MAX_FILE_NAME_LENGTH)} has the label {quote_name(label)}."
    )
    redacted_features: set[int] = set()
    if isinstance(inputs, pd.DataFrame) and metadata.get_column_names("text"):
        redacted_features = _find_redacted_features(explainer.predictor, inputs)
        if excerpt := extract_excerpt(inputs[find_main_text_column(data)].fillna("").iloc[0]):
            introduction += f" Its text begins “{excerpt}”"
    explanation = explainer.explain(inputs, redacted_features)
    yield Paragraph(introduction)
    if metadata.image_shape:
        name = f"explained.{'right' if is_right else 'wrong'}"
        figure = build_image_figure(data, inputs, [shorten(label)], name, "", 1, IMAGE_WIDTH)
        yield replace(figure, description="The image")
    header, *term_rows = explanation.calculation.format_table(MAX_TERM_COUNT)
    yield Table(header, term_rows)
    yield _build_note(explanation.notes)
    header, *class_rows = explanation.decision.table
    yield Table(header, class_rows)
    yield _build_note(explanation.decision.notes)
    yield Paragraph(explanation.decision.rule)


def _build_note(notes: list[str]) -> Paragraph:
    """`notes` holds a formula and then sentences."""
    return Paragraph(" ".join([*(f"Here {formula}." for formula in notes[:1]), *notes[1:]]), "note")


def _find_redacted_features(predictor: Predictor, row: pd.DataFrame) -> set[int]:
    """Return the terms of `row` that occur only in a header, a quotation or an address."""
    redacted_row = row.copy()
    for column in predictor.metadata.get_column_names("text"):
        redacted_row[column] = row[column].map(redact_text, na_action="ignore")
    features, visible_features = (
        set(predictor.transform(r).nonzero()[1]) for r in (row, redacted_row)
    )
    return features - visible_features
