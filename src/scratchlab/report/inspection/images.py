"""Images: class means, weights, and misclassified images beside their nearest neighbours."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from scratchlab.plotting.images import plot_class_images, plot_images
from scratchlab.plotting.labels import shorten, truncate_to_width
from scratchlab.report import figures
from scratchlab.report.comparison import Comparison
from scratchlab.report.document import Block, Figure, Paragraph, Section
from scratchlab.report.fitted_models import FittedModels
from scratchlab.report.inspection.classes import get_class_names, select_largest_classes
from scratchlab.study.storage.prepared_dataset import PreparedDataset

COLUMN_COUNT, MAX_ERROR_COUNT = 5, 4


def inspect_classes(comparison: Comparison, models: FittedModels) -> Iterator[Section]:
    data = comparison.data
    classes, phrase = select_largest_classes(data)
    names = [shorten(data.metadata.classes[index]) for index in classes]
    means = [data.inputs[data.train[data.labels[data.train] == c]].mean(axis=0) for c in classes]
    text = f"The first figure shows the mean training image of {phrase}."
    blocks: list[Block] = [build_image_figure(data, means, names, "means", "Class means")]
    for entry in comparison.get_entries_with_view("weights")[:1]:
        estimator = models.load(entry).estimator
        title = f"Weights: {truncate_to_width(entry.title, 32)}"
        axes = plot_class_images(
            estimator,
            data.metadata.image_shape,
            classes=classes,
            class_names=get_class_names(data, estimator),
            ax=figures.create_tile_axes(title),
        )
        blocks.append(figures.export_figure(axes, f"{comparison.name}.weights", title))
        text += f" In the weights of {entry.title}, red favours the class and blue opposes it."
    blocks.insert(0, Paragraph(text))
    yield Section("The classes as images", blocks, is_private=comparison.is_private)


def inspect_neighbors(comparison: Comparison, models: FittedModels) -> Iterator[Section]:
    for entry in comparison.get_entries_with_view("neighbors")[:1]:
        data, folds, classes = comparison.data, comparison.folds, comparison.metadata.classes
        errors = np.flatnonzero(entry.y_pred != comparison.y_true)
        if not len(errors) or (model := models.load_with_split(entry)).has_seen_test_rows:
            return
        errors = errors[folds.fold[errors] == model.fold][:MAX_ERROR_COUNT]
        search, X = (
            model.predictor.estimator,
            model.predictor.transform(data.inputs[folds.row[errors]]),
        )
        count = min(max(search.n_neighbors, 3), COLUMN_COUNT - 1, len(model.train))
        neighbors = model.train[search.kneighbors(X, count, return_distance=False)]

        rows, titles = [], []
        for error, neighbor_rows in zip(errors, neighbors, strict=True):
            rows += [folds.row[error], *neighbor_rows]
            labels = classes[comparison.y_true[error]], classes[entry.y_pred[error]]
            titles.append(format_misclassification(*labels))
            titles += [shorten(classes[index]) for index in data.labels[neighbor_rows]]
        title = "Errors and their nearest neighbours"
        text = (
            f"The first image of each row is one that {entry.title} misclassified. To its right "
            "are the nearest training images, with their classes."
        )
        figure = build_image_figure(data, data.inputs[rows], titles, "neighbors", title, count + 1)
        yield Section(title, [Paragraph(text), figure], is_private=comparison.is_private)


def format_misclassification(label: str, prediction: str) -> str:
    separator = " " if len(label + prediction) <= 2 else "\n"
    return f"{truncate_to_width(label, 9)},{separator}not {truncate_to_width(prediction, 6)}"


def build_image_figure(
    data: PreparedDataset,
    images: Any,
    tile_titles: Sequence[str],
    name: str,
    title: str,
    column_count: int = COLUMN_COUNT,
    width: float = figures.TILE_GRID_WIDTH,
) -> Figure:
    axes = figures.create_tile_axes(title, width)
    plot_images(images, tile_titles, data.metadata.image_shape, column_count=column_count, ax=axes)
    return figures.export_figure(axes, f"{data.metadata.name}.{name}", title)
