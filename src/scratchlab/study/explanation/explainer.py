"""`model.explain`, with its terms regrouped and relabelled in the user's columns and units."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from scratchlab.datasets.dataset import Inputs
from scratchlab.datasets.schema.category_normalization import normalize_categories
from scratchlab.errors import InputError
from scratchlab.models.explanation import MAX_PRINTED_SCORE_COUNT, Explanation, Terms
from scratchlab.models.text_table import escape_control_characters, format_text_table
from scratchlab.runtime.arrays import IndexArray, Matrix
from scratchlab.study.custom.classifier import CustomClassifier
from scratchlab.study.custom.loading import report_errors
from scratchlab.study.explanation.decision import Decision, explain_decision
from scratchlab.study.explanation.feature_sources import FeatureSource, FeatureSources
from scratchlab.study.explanation.row_names import format_row_names
from scratchlab.study.storage.predictor import Predictor

REDACTED_GROUP = "(header, quotes and addresses)"


@dataclass
class RowExplanation:
    calculation: Explanation  # its terms sum to the model's own scores
    notes: list[str]  # the formula, then sentences on how to read the terms
    decision: Decision

    def format_text(self, max_term_count: int | None) -> str:
        terms_table = self.calculation.format_table(max_term_count)
        parts = [
            format_text_table(["1. The model's calculation", *self.notes], terms_table),
            format_text_table(
                ["2. Calibration and decision", *self.decision.notes], self.decision.table
            ),
            escape_control_characters(self.decision.rule),
        ]
        return "\n\n".join(parts)


class Explainer:
    """Explains the predictions of `predictor`.

    `training_rows` holds the prepared rows that it was fitted on, if they are not the first ones.
    """

    def __init__(self, predictor: Predictor, training_rows: IndexArray | None = None) -> None:
        self.predictor, self.training_rows = predictor, training_rows
        self.sources = FeatureSources(predictor)

    def explain(self, row: Inputs, redacted_features: Collection[int] = ()) -> RowExplanation:
        """Explain the one row of `row`. `redacted_features` are not named, and form one term."""
        estimator, metadata = self.predictor.estimator, self.predictor.metadata
        row = normalize_categories(row, metadata.categories)
        encoded_row = self.predictor.transform(row)
        calculation, labels = _call_explain(estimator, encoded_row, metadata.classes)
        decision, classes = explain_decision(self.predictor, row), labels[calculation.classes]
        # A table of many scores shows those of its prediction, which should be the decision.
        is_known = decision.prediction in classes
        prediction = decision.prediction if is_known else labels[calculation.prediction]
        calculation = replace(calculation, classes=classes, prediction=prediction)
        if (terms := calculation.terms).features is None:
            calculation.terms = self._name_training_rows(terms, labels)
        else:
            features = terms.features.tolist()
            sources = self.sources.trace(features, row, encoded_row)
            for index, feature in enumerate(features):
                if feature in redacted_features:
                    sources[index] = FeatureSource(REDACTED_GROUP, REDACTED_GROUP, "", condition="")
            if terms.is_ordered:
                calculation.terms = _relabel_tests(terms, sources)
            else:
                calculation = _group_by_source(calculation, sources, encoded_row.shape[1])
        notes = [calculation.terms.formula, *self._generate_notes(calculation, terms)]
        return RowExplanation(calculation, notes, decision)

    def _name_training_rows(self, terms: Terms, labels: Any) -> Terms:
        metadata, details = self.predictor.metadata, dict(terms.details)
        if "class" in details:
            details["class"] = labels[np.asarray(details["class"])]
        # The prepared rows that a model of format 1 was fitted on may be gone.
        if terms.rows is None or metadata.format_version == 1:
            return replace(terms, details=details)
        rows = terms.rows
        rows = rows if self.training_rows is None else self.training_rows[rows]
        names = [f"row {name}" for name in format_row_names(metadata, rows)]
        return replace(terms, labels=names, details=details)

    def _generate_notes(self, calculation: Explanation, model_terms: Terms) -> Iterator[str]:
        metadata, terms = self.predictor.metadata, calculation.terms
        score_count = terms.contributions.shape[1]
        if score_count == 1:
            yield f"A positive term favours “{calculation.classes[-1]}”."
        elif terms.is_pairwise:
            yield "A positive sum is a vote for the first class of the pair."
            yield "A class's score is its number of votes, plus a fraction that breaks ties."
        if score_count > MAX_PRINTED_SCORE_COUNT:
            yield f"{MAX_PRINTED_SCORE_COUNT} of the {score_count} scores are shown."
        if model_terms.features is None:
            yield "Each term is a training row. Rows are compared after any scaling and encoding."
        elif metadata.get_column_names("text"):
            yield "The value of a word is its feature: its TF-IDF weight or count, or 0 if absent."


def _call_explain(estimator: Any, X: Matrix, classes: list[str]) -> tuple[Explanation, Any]:
    """Return the estimator's explanation, and the labels that its classes are indices into."""
    labels = np.array(classes, dtype=object)
    names = [""] * X.shape[1]  # the label of a tree's test is then its condition alone
    if not isinstance(estimator, CustomClassifier):
        return estimator.explain(X, names), labels
    method = getattr(estimator.estimator_, "explain", None)
    if method is None:
        raise InputError(
            f"{estimator.location} has no method explain, so its predictions cannot be explained."
        )
    with report_errors(estimator.location, "explain", method):
        calculation = method(
            X.toarray() if sparse.issparse(X) and estimator.takes_dense_ else X, names
        )
    if not isinstance(calculation, Explanation):
        raise InputError(
            f"explain of {estimator.location} returned {type(calculation).__name__}, not a "
            "scratchlab.models.explanation.Explanation."
        )
    return calculation, labels[estimator.classes_]


def _relabel_tests(terms: Terms, sources: list[FeatureSource]) -> Terms:
    assert terms.labels is not None
    labels = [source.format_test(test) for source, test in zip(sources, terms.labels, strict=True)]
    values = [source.value for source in sources]
    return replace(terms, labels=labels, details={**terms.details, "value": values})


def _group_by_source(
    calculation: Explanation, sources: list[FeatureSource], feature_count: int
) -> Explanation:
    """Sum the terms of each column, word or pixel."""
    terms = calculation.terms
    groups: Any = np.empty(feature_count, dtype=object)
    groups[terms.features] = [source.group for source in sources]
    grouped = calculation.group_terms(groups, {source.group: source.value for source in sources})
    if "weight" not in terms.details:
        return grouped

    # A linear model: give the weights per unit of the user's columns.
    labels: Any = grouped.terms.labels
    details, formula = dict(grouped.terms.details), terms.formula
    if references := {source.group: source.offset for source in sources if source.offset}:
        details["reference"] = [references.get(label, "") for label in labels]
        formula = formula.replace("× value", "× (value − reference)")
    if terms.contributions.shape[1] == 1:
        weights = {
            source.group: weight / source.scale
            for source, weight in zip(sources, np.ravel(terms.details["weight"]), strict=True)
            if source.condition is None
        }
        details["weight"] = [weights.get(label, "") for label in labels]
    if any(source.condition for source in sources):
        formula += " + Σ each category's weight"
    grouped.terms = replace(grouped.terms, details=details, formula=formula)
    return grouped
