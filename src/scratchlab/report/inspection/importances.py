"""The features that a model's splits rely on, by the user's columns, words or pixels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from scratchlab.report import figures
from scratchlab.report.comparison import Comparison
from scratchlab.report.document import Figure, Paragraph, Section
from scratchlab.report.fitted_models import FittedModels
from scratchlab.report.inspection.images import build_image_figure
from scratchlab.report.inspection.top_terms import find_sender_features
from scratchlab.study.explanation.feature_sources import FeatureSources

MAX_BAR_COUNT = 12
IMAGE_WIDTH = 1.9  # inches


def inspect_importances(comparison: Comparison, models: FittedModels) -> Iterator[Section]:
    for entry in comparison.get_entries_with_view("importances")[:1]:
        data, predictor = comparison.data, models.load(entry)
        importances = predictor.estimator.feature_importances_
        if not importances.any():
            return
        text = (
            "An importance is the fraction of the decrease in impurity, over all the splits, that "
            "is due to one feature. It is measured on the training rows, and favours features "
            "with many distinct values."
        )
        has_text = bool(data.metadata.get_column_names("text"))
        if data.metadata.image_shape:
            text += " The stronger a pixel's shade, the more important it is."
            titles = [f"at most {importances.max():.2%}"]
            figure = build_image_figure(
                data, [importances], titles, "importances", "Pixel importances", 1, IMAGE_WIDTH
            )
        else:
            is_named = importances > 0
            if has_text:
                is_named &= ~find_sender_features(data, predictor)
            features, sources = np.flatnonzero(is_named), FeatureSources(predictor)
            groups = [sources.get_group(feature) for feature in features.tolist()]
            totals = pd.Series(importances[features]).groupby(groups, sort=False).sum()
            figure = _plot_bars(totals.nlargest(MAX_BAR_COUNT), f"{comparison.name}.importances")
            if len(totals) > MAX_BAR_COUNT:
                text += f" These are the {MAX_BAR_COUNT} largest of {len(totals):,}."
        is_private = comparison.is_private and has_text  # words are cell values
        yield Section(
            f"Importances: {entry.title}", [Paragraph(text), figure], is_private=is_private
        )


def _plot_bars(importances: pd.Series, name: str) -> Figure:
    axes = figures.create_row_axes("Importance", importances.index.tolist(), 1.5)
    figures.draw_bars(axes, np.zeros(len(importances)), importances, figures.ACCENT)
    for row, importance in enumerate(importances):
        figures.write_in_row(axes, row, 1.33, f"{importance:.1%}", ha="right")
    axes.set(xlim=(0, importances.max()), xticks=[])
    axes.spines["bottom"].set_visible(False)
    return figures.export_figure(axes, name, "The most important features")
