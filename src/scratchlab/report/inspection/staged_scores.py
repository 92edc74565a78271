"""Boosting: the error or the loss after each round, on training rows and on held-out rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from scratchlab.report import figures
from scratchlab.report.comparison import Comparison, Entry
from scratchlab.report.document import Paragraph, Section
from scratchlab.report.figures import ACCENT, MUTED
from scratchlab.report.fitted_models import FittedModels
from scratchlab.runtime.arrays import IndexArray, Matrix
from scratchlab.study.evaluation.metrics import PROBABILITY_FLOOR
from scratchlab.study.evaluation.splits import take_rows

SAMPLE_SIZE = 1000


def inspect_staged_scores(comparison: Comparison, models: FittedModels) -> Iterator[Section]:
    for entry in comparison.get_entries_with_view("staged_scores")[:1]:
        yield _build_section(comparison, models, entry, "error rate")
    for entry in comparison.get_entries_with_view("staged_loss")[:1]:
        yield _build_section(comparison, models, entry, "log loss")


def compute_staged_errors(estimator: Any, X: Matrix, y: IndexArray) -> list[float]:
    return [float(np.mean(y_pred != y)) for y_pred in estimator.staged_predict(X)]


def compute_staged_losses(estimator: Any, X: Matrix, y: IndexArray) -> list[float]:
    is_true_class = y[:, None] == estimator.classes_
    return [
        -np.log(np.maximum((probabilities * is_true_class).sum(axis=1), PROBABILITY_FLOOR)).mean()
        for probabilities in estimator.staged_predict_proba(X)
    ]


def _build_section(
    comparison: Comparison, models: FittedModels, entry: Entry, quantity: str
) -> Section:
    data, model, is_loss = comparison.data, models.load_with_split(entry), quantity == "log loss"
    compute_curve = compute_staged_losses if is_loss else compute_staged_errors
    row_sets: list[Any] = [("training rows", model.train, {"color": MUTED, "linestyle": "--"})]
    text = f"This is the {quantity} after each round, on at most {SAMPLE_SIZE:,} rows of each kind."
    if not model.has_seen_test_rows:
        row_sets.append(("held-out rows", model.test, {"color": ACCENT}))
        text += " Where the held-out curve rises while the other falls, more rounds overfit."
    axes, lines = figures.create_axes(f"{quantity.capitalize()} by round", 1.6), []
    for label, rows, style in row_sets:
        rows = np.random.default_rng(comparison.seed).permutation(rows)[:SAMPLE_SIZE]
        X = model.predictor.transform(take_rows(data.inputs, rows))
        curve = compute_curve(model.predictor.estimator, X, data.labels[rows])
        rounds = np.arange(1, len(curve) + 1)
        lines += axes.plot(rounds, curve, marker="o", markevery=[-1], label=label, **style)
    axes.set(xlabel="Round", ylabel=quantity.capitalize())
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    figures.set_score_ticks(axes.yaxis, "log_loss" if is_loss else "accuracy")
    figures.add_legend(axes, lines)
    name = f"{comparison.name}.rounds.{entry.model}"
    figure = figures.export_figure(axes, name, f"The {quantity} of {entry.title} after each round")
    return Section(f"Rounds: {entry.title}", [Paragraph(text), figure])
