"""The calculation behind one prediction: terms whose sums are the model's own scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from scratchlab.models.text_table import format_cell, format_html_table, format_text_table
from scratchlab.runtime.arrays import FloatArray, IndexArray

MAX_PRINTED_TERM_COUNT = 10
MAX_PRINTED_SCORE_COUNT = 3


@dataclass(kw_only=True, eq=False, repr=False)
class Terms:
    """What a classifier's `_compute_terms` returns. It needs `features`, `rows` or `labels`."""

    method: str  # the method whose output the terms sum to, such as "decision_function"
    formula: str  # one line, such as "score = intercept + Σ weight × value"
    # (terms, scores). There is a score per class, per pair of classes if `is_pairwise`, or a
    # single score that is positive for `classes_[1]`.
    contributions: FloatArray
    features: IndexArray | None = None  # (terms,): the feature of each term
    rows: IndexArray | None = None  # (terms,): the training row of each term
    labels: Sequence[str] | None = None  # (terms,): by default, the feature's name or "row 17"
    # Terms of shape (scores,) that come first and are always printed, such as "(intercept)".
    constants: Mapping[str, Any] = field(default_factory=dict)
    # Arrays of shape (terms,) or (terms, scores). With `features`, "value" defaults to the row's.
    details: Mapping[str, Any] = field(default_factory=dict)
    plural_noun: str = "features"  # as in "12 other features"
    is_ordered: bool = False  # whether to print the terms in their order, instead of by size
    is_pairwise: bool = False  # pairs (0, 1), (0, 2), ..., each positive for its first class
    predicted_index: int | None = None  # an index into `classes_`, which saves a call to `predict`


@dataclass(eq=False, repr=False)
class Explanation:
    """The calculation behind one prediction, which `explain` returns.

    It prints as a table of the largest terms, with the others summed, and renders in a notebook.

    Parameters
    ----------
    terms : Terms
        The terms as arrays, with their labels.
    classes : ndarray of shape (classes,)
        The model's `classes_`.
    prediction : object
        The predicted class.
    probabilities : ndarray of shape (classes,), optional
        The output of `predict_proba`, if the model derives it from the scores.

    Examples
    --------
    >>> from scratchlab import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["no", "yes", "yes", "yes"])
    >>> explanation = model.explain([1], feature_names=["size"])
    >>> explanation.prediction
    'no'
    >>> explanation.contributions
                   no   yes
    term
    (root)       0.25  0.75
    size <= 1.5  0.75 -0.75
    """

    terms: Terms
    classes: NDArray[Any]
    prediction: Any
    probabilities: FloatArray | None = None

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """A row per term and a column per score. The column sums are the model's scores."""
        values = np.vstack([*self.terms.constants.values(), self.terms.contributions])
        return pd.DataFrame(values, self._build_index(), self._list_score_labels(), copy=False)

    @cached_property
    def details(self) -> pd.DataFrame:
        """The value, weight or distance behind each row of `contributions`."""
        table = pd.DataFrame(self._select_details(range(self.terms.contributions.shape[1])))
        indices = range(-len(self.terms.constants), len(self.terms.contributions))
        return table.reindex(indices).set_axis(self._build_index())

    @property
    def scores(self) -> pd.Series:
        """The column sums of `contributions`."""
        return pd.Series(self._sum_terms(), self._list_score_labels(), name=self.terms.method)

    def group_terms(
        self, group_names: Sequence[str], values: Mapping[str, Any] | None = None
    ) -> Explanation:
        """Return an explanation with one term per group of features, such as a one-hot column.

        Terms that belong to no feature, such as neighbours, are unchanged.

        Parameters
        ----------
        group_names : sequence of str
            The name of each feature's group.
        values : mapping, optional
            The value to print for each group.

        Returns
        -------
        Explanation
            The same prediction and scores.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[0, 0], [0, 1], [1, 0]], ["a", "b", "c"])
        >>> model.explain([0, 1]).group_terms(["colour", "colour"]).contributions.index.tolist()
        ['(root)', 'colour']
        """
        if self.terms.features is None:
            return self
        names = np.asarray(group_names, dtype=object)[self.terms.features]
        groups, labels = pd.factorize(names)
        contributions = np.zeros((len(labels), self.terms.contributions.shape[1]))
        np.add.at(contributions, groups, self.terms.contributions)
        details = {"value": [values.get(label, "") for label in labels]} if values else {}
        terms = replace(
            self.terms,
            contributions=contributions,
            features=None,
            labels=labels,
            details=details,
            plural_noun="features",
            is_ordered=False,
        )
        return replace(self, terms=terms)

    def format_table(self, max_term_count: int | None = MAX_PRINTED_TERM_COUNT) -> list[list[str]]:
        """Return the cells of the printed table, with the header first.

        Of more than three scores, it has the prediction's and those of its closest alternatives.

        Parameters
        ----------
        max_term_count : int or None, default=10
            The number of terms to list before the others are summed. None lists all.

        Returns
        -------
        list of list of str
            The rows, which are not escaped.

        Examples
        --------
        >>> from scratchlab import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
        >>> model.explain([1]).format_table()[-1]
        ['sum', '', '', '', '1', '0']
        """
        terms, columns = self.terms, self._select_score_columns()
        contributions = terms.contributions[:, columns]
        listed_terms = self._select_largest_terms(contributions, max_term_count)
        score_labels = self._list_score_labels()
        # To limit the width, a table that omits scores has the weights of its first score only.
        details = self._select_details(columns[:1] if len(columns) < len(score_labels) else columns)
        labels: Any = terms.labels
        blanks = [""] * len(details)
        titles = [label if isinstance(label, str) else f"class {label}" for label in score_labels]
        rows: list[list[Any]] = [["term", *details, *(titles[column] for column in columns)]]
        for label, constant in terms.constants.items():
            rows.append([label, *blanks, *np.atleast_1d(constant)[columns]])
        for term in listed_terms:
            cells = (detail[term] for detail in details.values())
            rows.append([labels[term], *cells, *contributions[term]])
        if len(other_terms := np.delete(contributions, listed_terms, axis=0)):
            label = f"({len(other_terms):,} other {terms.plural_noun})"
            rows.append([label, *blanks, *other_terms.sum(axis=0)])
        rows.append(["sum", *blanks, *self._sum_terms()[columns]])
        if terms.method == "predict_proba":  # fractions that cancel can leave 1e-17 instead of 0
            for row in rows[1:]:
                row[-len(columns) :] = np.round(row[-len(columns) :], 12)
        if self.probabilities is not None and not terms.is_pairwise:
            rows.append(
                ["probability", *blanks, *self.probabilities[-len(score_labels) :][columns]]
            )
        return [[format_cell(cell) for cell in row] for row in rows]

    def __repr__(self) -> str:
        return format_text_table(self._format_caption(), self.format_table())

    def _repr_html_(self) -> str:
        return format_html_table(self._format_caption(), self.format_table())

    def _format_caption(self) -> list[str]:
        lines = [f"Prediction: {self.prediction}", self.terms.formula]
        score_count = self.terms.contributions.shape[1]
        if score_count == 1 and len(self.classes) == 2:
            lines.append(f"A positive sum predicts {self.classes[1]}, otherwise {self.classes[0]}.")
        elif self.terms.is_pairwise:
            lines.append("A positive sum is a vote for the first class of the pair.")
        if score_count > MAX_PRINTED_SCORE_COUNT:
            lines.append(f"{MAX_PRINTED_SCORE_COUNT} of {score_count} scores are shown.")
        return lines

    def _sum_terms(self) -> FloatArray:
        return sum(self.terms.constants.values(), self.terms.contributions.sum(axis=0))

    def _build_index(self) -> pd.Index:
        labels: Any = self.terms.labels
        return pd.Index([*self.terms.constants, *labels], name="term")

    def _list_score_labels(self) -> list[Any]:
        classes, score_count = self.classes.tolist(), self.terms.contributions.shape[1]
        if self.terms.is_pairwise and score_count > 1:
            return [f"{first} vs {second}" for first, second in combinations(classes, 2)]
        return classes[-score_count:]

    def _select_score_columns(self) -> list[int]:
        totals, predicted_index = self._sum_terms(), self.classes.tolist().index(self.prediction)
        if len(totals) <= MAX_PRINTED_SCORE_COUNT:
            return list(range(len(totals)))
        if self.terms.is_pairwise:
            pairs = np.array(list(combinations(range(len(self.classes)), 2)))
            margins = np.where(pairs[:, 0] == predicted_index, totals, -totals)
            ranks = np.where((pairs == predicted_index).any(axis=1), margins, np.inf)
        else:
            ranks = np.where(np.arange(len(totals)) == predicted_index, -np.inf, -totals)
        return np.argsort(ranks, kind="stable")[:MAX_PRINTED_SCORE_COUNT].tolist()

    def _select_largest_terms(self, contributions: FloatArray, count: int | None) -> IndexArray:
        if count is None or len(contributions) <= count + 1:  # never sum a single term
            count = len(contributions)
        if contributions.shape[1] == 1 or self.terms.is_pairwise:
            sizes = np.abs(contributions).max(axis=1)
        else:  # an amount that every class receives does not affect the prediction
            with np.errstate(invalid="ignore"):
                sizes = np.ptp(contributions, axis=1)
        indices = np.argsort(-sizes, kind="stable")[:count]
        return np.sort(indices) if self.terms.is_ordered else indices

    def _select_details(self, columns: Sequence[int]) -> dict[str, Any]:
        details, score_labels = {}, self._list_score_labels()
        for name, values in self.terms.details.items():
            if getattr(values, "ndim", 1) == 1:
                details[name] = values
            elif len(score_labels) == 1:
                details[name] = values[:, 0]
            else:
                details |= {f"{name} ({score_labels[c]})": values[:, c] for c in columns}
        return details
