"""The models and sweeps that `scratchlab add` writes for a dataset."""

import math
from typing import Any

from sklearn.utils import get_tags

from scratchlab.study.config.class_settings import Settings
from scratchlab.study.config.estimators import build_estimator
from scratchlab.study.config.model_entry import FeatureKind
from scratchlab.study.config.registry import MODEL_REGISTRY
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.scores import has_probabilities

SWEEP_FOLD_COUNT = 3
MIN_SWEEP_CLASS_SIZE = 4  # of at least two classes, so that every fold trains on both
MAX_SWEEP_ROW_COUNT = 20_000  # larger data is sampled, so that a default sweep stays short
# For `_count_cells`: what a row costs whatever its width, and the non-zero values of a sparse row.
MIN_COLUMN_COUNT, SPARSE_COLUMN_COUNT = 20, 100


def choose_models(metadata: DatasetMetadata) -> dict[str, Settings]:
    column_kinds = {"categorical" if kind == "date" else kind for kind in metadata.columns.values()}
    column_kinds = column_kinds - {"ignored"} or {"numeric"}
    row_count, class_count = metadata.train_rows + metadata.test_rows, len(metadata.classes)
    models: dict[str, Settings] = {}
    for key, entry in MODEL_REGISTRY.items():
        is_too_large = row_count > entry.max_row_count or class_count > entry.max_class_count
        if is_too_large or not column_kinds <= entry.column_kinds:
            continue
        if metadata.is_sparse and not _takes_sparse_input(key):
            continue
        models[key] = dict(entry.one_hot_params) if "categorical" in column_kinds else {}
        if name := entry.row_count_parameter:
            default = build_estimator(key, "scratch", {}, 0).get_params()[name]
            if default > _get_max_row_count(metadata):
                models[key][name] = _get_max_row_count(metadata)
        fit_count = class_count if entry.twin_fits_each_class and class_count > 2 else 1
        if fit_count * _count_cells(metadata) > entry.max_twin_cell_count:
            models[key]["twin"] = False
    return models


def choose_sweeps(metadata: DatasetMetadata, models: list[str]) -> dict[str, dict[str, Any]]:
    """Return a sweep, by its name, for each of `models` that depends on one parameter."""
    sweeps: dict[str, dict[str, Any]] = {}
    if sorted(metadata.class_counts)[-2] < MIN_SWEEP_CLASS_SIZE:
        return sweeps
    for model in models:
        estimator = build_estimator(model, "scratch", {}, 0)
        if metadata.metric == "log_loss" and not has_probabilities(estimator):
            continue
        entry = MODEL_REGISTRY[model]
        grid = {
            name: [
                v
                for v in values
                if name != entry.row_count_parameter or v <= _get_max_row_count(metadata)
            ]
            for name, values in entry.default_grid.items()
        }
        if grid and all(len(values) > 1 for values in grid.values()):
            sweep = {
                "dataset": metadata.name,
                "model": model,
                "grid": grid,
                "folds": SWEEP_FOLD_COUNT,
            }
            if metadata.train_rows > 2 * MAX_SWEEP_ROW_COUNT:
                sweep["train_rows"] = MAX_SWEEP_ROW_COUNT
            sweeps[f"{metadata.name[:60]}-{model}"] = sweep
    return sweeps


def _takes_sparse_input(model: str) -> bool:
    if MODEL_REGISTRY[model].features == FeatureKind.CATEGORIES:
        return False
    return get_tags(build_estimator(model, "scratch", {}, 0)).input_tags.sparse


def _count_cells(metadata: DatasetMetadata) -> int:
    """Return rows x columns, as a measure of the time of a fit."""
    column_count = sum(kind != "ignored" for kind in metadata.columns.values())
    if metadata.image_shape:
        column_count = math.prod(metadata.image_shape)
    elif metadata.is_sparse or metadata.get_column_names("text"):
        column_count = SPARSE_COLUMN_COUNT
    return (metadata.train_rows + metadata.test_rows) * max(column_count, MIN_COLUMN_COUNT)


def _get_max_row_count(metadata: DatasetMetadata) -> int:
    """Return a number of rows that the training part of every fold has."""
    return max(1, metadata.train_rows // (6 if metadata.time_column else 3))
