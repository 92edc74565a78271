"""Tables: the decision boundaries of models that are refitted on two numeric columns."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif
from sklearn.pipeline import make_pipeline

from scratchlab.plotting.decision_regions import CLASS_COLORS, plot_decision_regions
from scratchlab.plotting.labels import shorten, truncate_to_width
from scratchlab.plotting.tiles import draw_tile_titles
from scratchlab.report import figures
from scratchlab.report.comparison import Comparison, Entry
from scratchlab.report.document import Block, Figure, Paragraph, Section
from scratchlab.report.inspection.classes import get_class_names
from scratchlab.runtime.arrays import IndexArray
from scratchlab.study.config.registry import get_registry_key
from scratchlab.study.evaluation.fitting import build_candidate
from scratchlab.study.evaluation.splits import sample_rows

FITTED_ROW_COUNT, PLOTTED_ROW_COUNT = 600, 120
RESOLUTION = 100
MAX_MODEL_COUNT = 6


def inspect_boundaries(comparison: Comparison) -> Iterator[Section]:
    best_entries: dict[str, Entry] = {}  # of each registry key
    for entry in comparison.get_entries_with_view("boundary"):
        best_entries.setdefault(get_registry_key(entry.model), entry)
    data = comparison.data
    names, classes = data.metadata.get_column_names("numeric"), data.metadata.classes
    if not best_entries or data.metadata.is_sparse or len(classes) > len(CLASS_COLORS):
        return
    rows = sample_rows(data.labels[data.train], FITTED_ROW_COUNT, comparison.seed)
    X, y = pd.DataFrame(data.inputs).iloc[rows][names], data.labels[rows]
    X = X.loc[:, X.max() > X.min()]
    if X.shape[1] < 2:
        return
    with warnings.catch_warnings(action="ignore"):  # a column can be constant within each class
        f_values = f_classif((X - X.mean()).fillna(0), y)[0]
        X = X.iloc[:, np.sort(np.argsort(-f_values, kind="stable")[:2])]
        models = {}
        for entry in list(best_entries.values())[:MAX_MODEL_COUNT]:
            with suppress(ValueError):  # its parameters can need more rows or other columns
                model = _build_model(entry, comparison, list(X)).fit(X, y)
                model.predict(X[:1])  # kNN checks `n_neighbors` only now
                models[entry.title] = model
    if models:
        # The rows with the extreme values give the plot its range.
        extremes = [*np.nanargmin(X, axis=0), *np.nanargmax(X, axis=0)]
        plotted = np.union1d(sample_rows(y, PLOTTED_ROW_COUNT, comparison.seed), extremes)
        x_axis, y_axis = (f"{shorten(c)} ({X[c].min():.4g} to {X[c].max():.4g})" for c in X)
        text = (
            f"These models were fitted again on {len(rows):,} training rows and only two columns: "
            f"{x_axis} across, and {y_axis} up."
        )
        blocks: list[Block] = [
            Paragraph(text),
            _plot_regions(models, X.iloc[plotted], y[plotted], comparison),
        ]
        yield Section("Decision boundaries", blocks, is_private=comparison.is_private)


def _build_model(entry: Entry, comparison: Comparison, columns: list[str]) -> Any:
    metadata = comparison.metadata.model_copy(update={"columns": dict.fromkeys(columns, "numeric")})
    result, options, seed = entry.result, comparison.options, comparison.seed
    candidate = build_candidate(
        result.model, result.implementation, result.settings, metadata, options, seed
    )
    return make_pipeline(candidate.featurizer, candidate.estimator)


def _plot_regions(
    models: dict[str, Any], X: pd.DataFrame, y: IndexArray, comparison: Comparison
) -> Figure:
    axes = figures.create_tile_axes("The class that each model predicts")
    corners = draw_tile_titles(axes, list(models), 2).corners
    width, height = axes.get_xlim()[1], axes.get_ylim()[0]
    for model, (left, top) in zip(models.values(), corners, strict=True):
        bounds = left / width, 1 - (top + 1) / height, 1 / width, 1 / height
        tile = axes.inset_axes(bounds)
        tile.set_axis_off()
        names = [truncate_to_width(name, 12) for name in get_class_names(comparison.data, model)]
        with matplotlib.rc_context({"lines.markersize": 3.5}):
            plot_decision_regions(
                model, X, y, class_names=names, resolution=RESOLUTION, legend=False, ax=tile
            )
    figures.add_legend(axes, tile.lines, column_count=3, offset=0)
    name = f"{comparison.name}.boundaries"
    return figures.export_figure(axes, name, "Decision boundaries in two columns")
