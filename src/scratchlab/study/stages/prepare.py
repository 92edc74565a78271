"""The prepare stage: decode a dataset, split it, and look for leaks."""

from collections.abc import Iterable
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from scratchlab.datasets.bundled import BUNDLED
from scratchlab.datasets.dataset import Dataset, Inputs, Rows
from scratchlab.datasets.own import read_own
from scratchlab.datasets.public.catalog import read_public_dataset
from scratchlab.datasets.schema.category_normalization import (
    get_known_categories,
    normalize_categories,
)
from scratchlab.errors import InputError
from scratchlab.runtime.arrays import IndexArray
from scratchlab.study.config.fields import make_config_error
from scratchlab.study.config.paths import RAW_DIRECTORY
from scratchlab.study.config.schema import Config, DatasetConfig, MetricName
from scratchlab.study.evaluation.metrics import choose_default_metric
from scratchlab.study.evaluation.row_structure import assign_groups, find_duplicates, rank_times
from scratchlab.study.evaluation.splits import (
    RowStructure,
    Split,
    make_holdout,
    sample_rows,
    take_rows,
)
from scratchlab.study.evaluation.target_leakage import find_leaking_columns
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.prepared_dataset import PreparedDataset

# With fewer rows, the score of one test split varies too much.
MIN_HOLDOUT_ROW_COUNT = 2000
MAX_LISTED_CHOICE_COUNT = 30


def run_prepare(name: str, config: Config) -> None:
    options = config.datasets[name]
    data = prepare_dataset(name, read_dataset(options), options, config.seed)
    data.save()
    print(f"{name}: {len(data.labels):,} rows, {len(data.metadata.classes)} classes")
    for note in data.metadata.notes:
        print(f"{name}: {note}")


def read_dataset(options: DatasetConfig) -> Dataset:
    if options.source == "file":
        return read_own(options)
    if options.source in BUNDLED:
        return BUNDLED[options.source]()
    return read_public_dataset(options.source, RAW_DIRECTORY, options.remove, options.categories)


def prepare_dataset(
    name: str, dataset: Dataset, options: DatasetConfig, seed: int
) -> PreparedDataset:
    parts = [dataset.train, dataset.test] if dataset.test else [dataset.train]
    categories = get_known_categories(dataset)
    inputs = _concatenate([normalize_categories(part.inputs, categories) for part in parts])
    classes, labels = encode_classes(np.concatenate([part.labels for part in parts]))
    cells = _concatenate([get_all_columns(part) for part in parts])
    entities = _get_column(name, "group_column", options.group_column, cells)
    times = _get_times(name, options, cells)

    columns, id_columns = dict(dataset.columns), list(dataset.id_columns)
    if entities is not None:  # a new entity has a value that no training row has
        if columns[entities.name] != "ignored":
            inputs = inputs.drop(columns=entities.name)
        columns[entities.name] = "ignored"
        categories.pop(entities.name, None)
        id_columns = list(dict.fromkeys([*id_columns, entities.name]))
        if set(columns.values()) == {"ignored"}:
            raise make_config_error(
                f"datasets.{name}.group_column", "is the only feature; set it to null."
            )
    text_columns = [column for column, kind in columns.items() if kind == "text"]
    duplicates = find_duplicates(inputs, text_columns)
    structure = RowStructure(labels, assign_groups(duplicates, bool(text_columns), entities), times)

    train, test = _split_rows(name, dataset, structure, classes, options, seed)
    is_small = len(labels) < MIN_HOLDOUT_ROW_COUNT and not (options.train_rows or options.test_rows)
    cross_validated = options.evaluation == "cross-validation" or (
        options.evaluation == "auto" and is_small and not dataset.test and times is None
    )
    notes = list(dataset.notes)
    if unused_row_count := len(labels) - len(train) - len(test):
        notes.append(
            f"{unused_row_count:,} rows are left out, so that no group is on both sides of "
            "the split in time."
        )
    train = train[sample_rows(labels[train], options.train_rows, seed)]
    test = test[sample_rows(labels[test], options.test_rows, seed)]
    rows = np.concatenate([train, test])
    class_counts = np.bincount(labels[rows], minlength=len(classes)).tolist()
    metric, positive_label = _choose_metric(name, options, classes, class_counts)
    metadata = DatasetMetadata(
        name=name,
        source=options.source,
        attribution=dataset.attribution,
        classes=classes,
        class_counts=class_counts,
        train_rows=len(train),
        test_rows=len(test),
        official_split=dataset.test is not None,
        cross_validated=cross_validated,
        metric=metric,
        positive_label=positive_label,
        group_column=options.group_column,
        time_column=options.time_column,
        columns=columns,
        id_columns=id_columns,
        categories=categories,
        image_shape=dataset.image_shape,
        is_sparse=sparse.issparse(inputs),
        file_layout=dataset.file_layout,
        notes=notes,
        leaking_columns=find_leaking_columns(inputs, labels, train, seed),
        duplicate_test_row_count=int(np.isin(duplicates[test], duplicates[train]).sum()),
    )
    sources = cells[[column for column in id_columns if column in cells and column != "source_row"]]
    sources.insert(0, "source_row", np.concatenate([_get_source_rows(part) for part in parts]))
    return PreparedDataset(
        metadata, take_rows(inputs, rows), structure.take(rows), sources.iloc[rows]
    )


def get_all_columns(rows: Rows) -> pd.DataFrame:
    """Return the feature columns and the ignored ones. Images and sparse rows have none."""
    if not isinstance(rows.inputs, pd.DataFrame):
        return pd.DataFrame(index=range(len(rows.labels)))
    tables = [rows.inputs] if rows.ignored_cells is None else [rows.inputs, rows.ignored_cells]
    return pd.concat([table.reset_index(drop=True) for table in tables], axis=1)


def encode_classes(labels: np.ndarray) -> tuple[list[str], IndexArray]:
    """Return the sorted classes, with 9 before 10, and each row's class index."""
    codes, classes = pd.factorize(labels, sort=True)
    numbers = pd.to_numeric(classes, errors="coerce")
    order = np.arange(len(classes)) if pd.isna(numbers).any() else numbers.argsort(kind="stable")
    return classes[order].tolist(), np.argsort(order)[codes]


def _concatenate(parts: list[Inputs]) -> Any:
    if isinstance(parts[0], pd.DataFrame):
        return pd.concat(parts, ignore_index=True)
    return (
        sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
    )


def _get_source_rows(rows: Rows) -> np.ndarray:
    return np.arange(len(rows.labels)) if rows.source_rows is None else rows.source_rows


def _make_choice_error(name: str, key: str, problem: str, choices: Iterable[str]) -> InputError:
    names = list(choices)
    listed = ", ".join(names[:MAX_LISTED_CHOICE_COUNT]) + ", ..." * (
        len(names) > MAX_LISTED_CHOICE_COUNT
    )
    advice = f"use one of {listed}, or null" if names else "set it to null"
    return make_config_error(f"datasets.{name}.{key}", f"{problem}; {advice}.")


def _get_column(name: str, key: str, column: str | None, cells: pd.DataFrame) -> pd.Series | None:
    if column is not None and column not in cells:
        raise _make_choice_error(name, key, f"{column!r} is no column, or is the target", cells)
    return None if column is None else cells[column]


def _get_times(name: str, options: DatasetConfig, cells: pd.DataFrame) -> IndexArray | None:
    column = _get_column(name, "time_column", options.time_column, cells)
    if column is None:
        return None
    times = rank_times(column, options.date_order)
    if times is None:
        choices = [other for other, dtype in cells.dtypes.items() if dtype.kind in "fM"]
        problem = f"{column.name!r} holds neither numbers nor unambiguous dates (see `date_order`)"
        raise _make_choice_error(name, "time_column", problem, choices)
    return times


def _split_rows(
    name: str,
    dataset: Dataset,
    structure: RowStructure,
    classes: list[str],
    options: DatasetConfig,
    seed: int,
) -> Split:
    labels = structure.labels
    if dataset.test:
        return tuple(np.split(np.arange(len(labels)), [len(dataset.train.labels)]))  # type: ignore[return-value]
    pairs = np.unique(structure.groups * len(classes) + labels)
    group_counts = np.bincount(pairs % len(classes), minlength=len(classes))
    if group_counts.min() < 2:
        unit = (
            f"values of group_column {options.group_column!r}"
            if options.group_column
            else "distinct rows"
        )
        raise InputError(
            f"{name}: class {classes[group_counts.argmin()]!r} has fewer than 2 {unit}, too few "
            "to both train and test on. Add rows, merge it with another class, or remove it."
        )
    return make_holdout(structure, options.test_size, seed)


def _choose_metric(
    name: str, options: DatasetConfig, classes: list[str], class_counts: list[int]
) -> tuple[MetricName, str | None]:
    """Return the metric and, of two classes, the positive label."""
    metric, label = options.metric or choose_default_metric(class_counts), options.positive_label
    if len(classes) != 2:
        problem = f"is for 2 classes, and there are {len(classes)}"
        if metric == "f1":
            choices = [choice for choice in get_args(MetricName) if choice != "f1"]
            raise _make_choice_error(name, "metric", f"f1 {problem}", choices)
        if label is not None:
            raise _make_choice_error(name, "positive_label", problem, [])
        return metric, None
    if label is None:
        return metric, classes[int(class_counts[1] <= class_counts[0])]
    matches = (
        [label] if label in classes else [c for c in classes if c.casefold() == label.casefold()]
    )
    if not matches:
        raise _make_choice_error(name, "positive_label", f"{label!r} is no class", classes)
    return metric, matches[0]
