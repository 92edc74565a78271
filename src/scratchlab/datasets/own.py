"""A user's own data: a table, a LIBSVM file, a directory per class of texts, or IDX images."""

from pathlib import Path

import pandas as pd

from scratchlab.datasets.dataset import Dataset, Rows, to_labels
from scratchlab.datasets.formats.decoding import UNICODE_ENCODINGS
from scratchlab.datasets.formats.detection import read_contents
from scratchlab.datasets.formats.idx import check_image_shape, is_idx_file, read_idx_pair
from scratchlab.datasets.formats.text_directory import read_classes
from scratchlab.datasets.inference_input import (
    parse_inputs,
    read_like_training,
    select_sparse_columns,
)
from scratchlab.datasets.options import ColumnKind, FileOptions, format_option, get_path
from scratchlab.datasets.raw_table import RawTable, TableHints, format_values
from scratchlab.datasets.schema.category_normalization import (
    get_known_categories,
    match_spellings,
    merge_spellings,
    normalize_categories,
)
from scratchlab.datasets.schema.cell_parsing import detect_decimal_mark
from scratchlab.datasets.schema.labels import (
    check_classes,
    find_target,
    is_column_index,
    select_labelled_rows,
)
from scratchlab.datasets.schema.type_inference import match_declared_kinds, resolve_column_types
from scratchlab.datasets.schema.typed_frame import (
    build_frame,
    build_string_frame,
    describe_categories,
    select_names,
)
from scratchlab.errors import InputError


def read_own(options: FileOptions) -> Dataset:
    """Read labelled rows from a file or a directory, as `scratchlab add` does.

    Parameters
    ----------
    options : FileOptions
        The path, the target column, and any setting that overrides what is detected.

    Returns
    -------
    Dataset
        The rows in `train` and `test`, the kind of each of `columns`, and `notes` on the guesses.

    Examples
    --------
    >>> import pandas as pd
    >>> from scratchlab.datasets.options import FileOptions
    >>> from scratchlab.datasets.own import read_own
    >>> table = pd.DataFrame({"weight": [1.5, 0.2, 1.8, 0.1], "fruit": ["melon", "apple"] * 2})
    >>> table.to_csv("fruit.csv", index=False)
    >>> read_own(FileOptions(path="fruit.csv", target="fruit")).columns
    {'weight': 'numeric'}
    """
    path, target = get_path(options), options.target
    if not path.is_dir() and is_idx_file(path):
        labels_path = find_labels_file(path, options.labels_path)
        train, shape = read_idx_pair(path, labels_path)
        dataset = Dataset(train, image_shape=shape, file_layout={"image_shape": list(shape)})
        check_classes(train.labels, str(labels_path))
    else:
        hints = TableHints([] if target is None or is_column_index(target) else [str(target)])
        match contents := read_contents(path, options, hints):
            case RawTable():
                dataset = _build_table_dataset(contents, options)
            case Rows():
                dataset = _build_sparse_dataset(contents, str(path), options)
            case _:
                train, notes = read_classes(contents, str(path), options.encoding)
                dataset = Dataset(train, columns={"text": "text"}, notes=notes)
                dataset.file_layout = {"target": "label", "names": ["text"]}
                _resolve_classes(dataset, str(path), options)
    if options.test_path:
        _add_test_rows(dataset, Path(options.test_path).expanduser(), options)
    dataset.notes = list(dict.fromkeys(dataset.notes))
    return dataset


def find_labels_file(images_path: Path, labels_path: str | None, key: str = "labels_path") -> Path:
    """Return `labels_path`, or else the file that has the conventional name beside the images."""
    if labels_path:
        return Path(labels_path).expanduser()
    stem = images_path.name.replace("images", "labels").removesuffix(".gz")
    for name in (stem.replace("idx3", "idx1"), stem):
        for candidate in (images_path.with_name(name), images_path.with_name(f"{name}.gz")):
            if "images" in images_path.name and candidate.is_file():
                return candidate
    raise InputError(f"Found no labels for {images_path}: set {format_option(key, 'FILE')}.")


def _build_table_dataset(table: RawTable, options: FileOptions) -> Dataset:
    target = find_target(table, options.target)
    table, labels, source_rows = select_labelled_rows(table, target)
    train = Rows(pd.DataFrame(), labels, source_rows=source_rows)
    dataset = Dataset(train, notes=table.notes, file_layout={"target": target})
    _resolve_classes(dataset, f"{table.source}, column {target!r},", options, table)
    types = resolve_column_types(table, [name for name in table.columns if name != target], options)
    dataset.columns = columns = {name: types[name].kind for name in types}
    dataset.id_columns = [name for name in types if types[name].is_id]
    dataset.file_layout |= {
        "names": list(table.columns),
        "header": table.has_header,
        "separator": table.separator,
        "encoding": table.encoding,
        "is_encoding_guessed": table.encoding not in (None, options.encoding, *UNICODE_ENCODINGS),
        "decimal": options.decimal or detect_decimal_mark(table, select_names(columns, "numeric")),
        "date_orders": {name: types[name].date_order for name in select_names(columns, "date")},
        **describe_categories(table, select_names(columns, "categorical")),
    }
    train.inputs = frame = build_frame(table, columns, dataset.file_layout)
    train.ignored_cells = build_string_frame(table, select_names(columns, "ignored"))
    for name in select_names(columns, "categorical"):
        frame[name], notes = merge_spellings(frame[name], name, options.case_sensitive)
        dataset.notes += notes
    return dataset


def _build_sparse_dataset(rows: Rows, source: str, options: FileOptions) -> Dataset:
    first_index = 0 if rows.inputs[:, :1].nnz else 1  # type: ignore[union-attr]
    names = [f"feature_{index}" for index in range(first_index, rows.inputs.shape[1])]
    columns: dict[str, ColumnKind] = dict.fromkeys(names, "numeric")
    columns |= match_declared_kinds(options, names, source)
    if set(columns.values()) - {"ignored"} != {"numeric"}:
        raise InputError(
            f"{source} is a LIBSVM file, which needs numeric columns and no other kind."
        )
    dataset = Dataset(select_sparse_columns(rows, columns, first_index), columns=columns)
    dataset.file_layout = {
        "target": "label",
        "names": ["label", *names],
        "first_index": first_index,
    }
    _check_labelled(rows, source)
    _resolve_classes(dataset, source, options)
    return dataset


def _check_labelled(rows: Rows, source: object) -> None:
    if (is_unlabelled := rows.labels == "").any():
        raise InputError(f"{source}, row {is_unlabelled.argmax() + 1}, has no label.")


def _resolve_classes(
    dataset: Dataset, source: str, options: FileOptions, table: RawTable | None = None
) -> None:
    labels, target = pd.Series(dataset.train.labels), dataset.file_layout["target"]
    labels, notes = merge_spellings(labels, target, options.case_sensitive)
    dataset.train.labels = to_labels(labels)
    dataset.notes += notes + check_classes(dataset.train.labels, source, table)
    dataset.file_layout["classes"] = sorted(set(dataset.train.labels))


def _add_test_rows(dataset: Dataset, path: Path, options: FileOptions) -> None:
    dataset.test = test = _read_test_rows(dataset, path, options)
    classes = sorted(set(dataset.train.labels))
    test.labels = to_labels(match_spellings(pd.Series(test.labels), classes))
    test.inputs = normalize_categories(test.inputs, get_known_categories(dataset))
    unseen = sorted(set(test.labels).difference(classes))
    if len(unseen) == len(set(test.labels)):
        raise InputError(
            f"{path} has the labels {format_values(unseen)}, but {options.path} has "
            f"{format_values(classes)}: spell the classes identically in both."
        )
    if unseen:
        dataset.notes.append(
            f"No model can predict {format_values(unseen)}: only test rows have it."
        )


def _read_test_rows(dataset: Dataset, path: Path, options: FileOptions) -> Rows:
    columns, file_layout = dataset.columns, dataset.file_layout
    if dataset.image_shape:
        labels_path = find_labels_file(path, options.test_labels_path, "test_labels_path")
        rows, shape = read_idx_pair(path, labels_path)
        check_image_shape(path, shape, dataset.image_shape)
        return rows
    required = [*select_names(columns), file_layout["target"]]
    is_directory_dataset = "header" not in file_layout and "first_index" not in file_layout
    if is_directory_dataset:
        file_layout = file_layout | {"names": required}
    match contents := read_like_training(path, options, columns, file_layout, required):
        case RawTable():
            table, labels, source_rows = select_labelled_rows(contents, file_layout["target"])
            dataset.notes += table.notes
            if table.encoding not in (None, "ascii", file_layout.get("encoding")):
                file_layout["is_encoding_guessed"] = False  # no single `encoding` fits both files
            ignored_cells = build_string_frame(table, select_names(columns, "ignored"))
            return Rows(
                parse_inputs(table, options, columns, file_layout),
                labels,
                ignored_cells,
                source_rows,
            )
        case Rows():
            _check_labelled(contents, path)
            return contents
    if not is_directory_dataset:
        raise InputError(f"{path} holds several files, but {options.path} is one table.")
    rows, notes = read_classes(contents, str(path), options.encoding)
    dataset.notes += notes
    return rows
