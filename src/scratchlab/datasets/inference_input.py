"""Reading a test file or new rows in the same way as a dataset's training rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from scratchlab.datasets.dataset import Inputs, Rows
from scratchlab.datasets.formats.detection import Contents, read_contents
from scratchlab.datasets.formats.idx import check_image_shape, is_idx_file, read_images
from scratchlab.datasets.formats.text_directory import decode_files
from scratchlab.datasets.options import FileOptions, format_option, get_path
from scratchlab.datasets.raw_table import (
    RawTable,
    TableHints,
    build_table,
    format_values,
    match_names,
)
from scratchlab.datasets.schema.category_normalization import match_spellings, normalize_categories
from scratchlab.datasets.schema.cell_parsing import detect_decimal_mark, sample_values
from scratchlab.datasets.schema.typed_frame import (
    FileLayout,
    Kinds,
    build_frame,
    build_string_frame,
    select_names,
)
from scratchlab.errors import InputError


def read_new_rows(
    options: FileOptions, columns: Kinds, file_layout: FileLayout, id_columns: Sequence[str] = ()
) -> tuple[Inputs, pd.DataFrame]:
    """Return one row of inputs per data row of `options.path`, and the `id_columns` that it has."""
    path, names = get_path(options), select_names(columns)
    inputs: Inputs
    if not columns:
        if not is_idx_file(path):
            raise InputError(f"{path} is not an IDX file, which this dataset of images needs.")
        inputs, shape = read_images(path)
        check_image_shape(path, shape, file_layout.get("image_shape", shape))
    else:
        match contents := read_like_training(path, options, columns, file_layout, names):
            case RawTable():
                inputs = parse_inputs(contents, options, columns, file_layout)
                return inputs, build_string_frame(contents, id_columns)
            case Rows():
                inputs = contents.inputs
            case _ if contents and [columns[name] for name in names] == ["text"]:
                rows, _ = decode_files(contents, str(path), options.encoding)
                inputs = pd.DataFrame(rows.inputs).set_axis(names, axis=1)
            case _:
                raise InputError(
                    f"{path} holds {len(contents):,} files: give one table with the columns "
                    f"{format_values(names)}."
                )
    return inputs, pd.DataFrame(index=pd.RangeIndex(inputs.shape[0]))


def conform_inputs(
    frame: pd.DataFrame,
    columns: Kinds,
    file_layout: FileLayout,
    categories: Mapping[str, Sequence[str]],
) -> Inputs:
    """Return the inputs that `read_new_rows` and `normalize_categories` would give for `frame`."""
    if not columns:
        pixel_count = math.prod(file_layout.get("image_shape", frame.shape[1:]))
        pixels = frame.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        if frame.shape[1] != pixel_count or not np.isfinite(pixels).all():
            raise InputError(
                f"The input has {frame.shape[1]:,} columns. An image needs exactly "
                f"{pixel_count:,}, each with a finite number in every row."
            )
        return pixels
    arrays = (_to_arrow(column) for _, column in frame.items())
    table = build_table("The input", [str(name) for name in frame.columns], arrays)
    table.separator = file_layout.get("separator")
    table.has_header = not pd.api.types.is_integer_dtype(frame.columns)
    table = _align_columns(table, columns, file_layout, select_names(columns))
    inputs = parse_inputs(table, FileOptions(), columns, file_layout)
    if isinstance(inputs, pd.DataFrame):
        inputs.index = frame.index
    return normalize_categories(inputs, categories)


def read_like_training(
    path: Path, options: FileOptions, columns: Kinds, file_layout: FileLayout, required: list[str]
) -> Contents:
    """Read a file that has the `required` columns, and give its columns their training names."""
    orders = _list_column_orders(columns, file_layout, required)
    names, has_header = file_layout.get("names", list(columns)), file_layout.get("header", True)
    hints = TableHints(names, [*map(len, orders)], has_header, file_layout.get("encoding"))
    match contents := read_contents(path, options, hints):
        case RawTable():
            return _align_columns(contents, columns, file_layout, required)
        case Rows() if "first_index" in file_layout:
            return select_sparse_columns(contents, columns, file_layout["first_index"])
        case Rows():
            raise InputError(f"{path} is a LIBSVM file, but the training data is not.")
    return contents


def select_sparse_columns(rows: Rows, columns: Kinds, first_index: int) -> Rows:
    """Keep the columns in use. An index that training never had carries no information."""
    matrix = csr_array(rows.inputs)
    matrix.resize(matrix.shape[0], first_index + len(columns))
    is_used = [kind != "ignored" for kind in columns.values()]
    return replace(rows, inputs=matrix[:, first_index + np.flatnonzero(is_used)])


def parse_inputs(
    table: RawTable, options: FileOptions, columns: Kinds, file_layout: FileLayout
) -> Inputs:
    is_same_dialect = table.separator == file_layout.get("separator")
    default_mark = file_layout.get("decimal") if is_same_dialect else None
    numeric_names = select_names(columns, "numeric")
    overrides: dict[str, Any] = {
        "decimal": options.decimal or detect_decimal_mark(table, numeric_names, default_mark)
    }
    if options.date_order:
        overrides["date_orders"] = dict.fromkeys(columns, options.date_order)
    frame = build_frame(table, columns, {**file_layout, **overrides})
    return csr_array(frame.fillna(0).to_numpy()) if "first_index" in file_layout else frame


def _list_column_orders(
    columns: Kinds, file_layout: FileLayout, required: list[str]
) -> list[list[str]]:
    """Return what a file with no header may hold: all columns, or no target, or no ignored ones."""
    names = file_layout.get("names", list(columns))
    not_ignored = [name for name in names if columns.get(name) != "ignored"]
    orders = names, list(columns), not_ignored, required
    return [order for order in orders if set(order) >= set(required)]


def _align_columns(
    table: RawTable, columns: Kinds, file_layout: FileLayout, required: list[str]
) -> RawTable:
    names, target = file_layout.get("names", list(columns)), file_layout.get("target")
    matches = match_names(names, table.columns)
    if table.has_header and (file_layout.get("header", True) or matches.keys() & required):
        if absent := [name for name in required if name not in matches]:
            raise InputError(
                f"{table.source} lacks the column{'s' * (len(absent) > 1)} "
                f"{format_values(absent)}. "
                f"It has {format_values(table.columns)}; for a file with no header, use "
                f"{format_option('header', False)}."
            )
    else:
        orders = _list_column_orders(columns, file_layout, required)
        order = next((order for order in orders if len(order) == len(table.columns)), None)
        if order is None:
            raise InputError(
                f"{table.source} has {len(table.columns)} columns and no header: give it "
                f"{format_values(required, 30)} in this order, or add a header."
            )
        matches = dict(zip(order, table.columns, strict=True))
        if target in matches and target not in required:
            labels = pd.Series(sample_values(table, matches[target]), dtype="str")
            classes = file_layout["classes"]
            if len(labels) and not match_spellings(labels, classes).isin(classes).any():
                raise InputError(
                    f"{table.source} has {format_values(labels.unique(), 3)} where training had "
                    "its "
                    "labels: add a header, or if each line is one text, use "
                    f"{format_option('separator', 'tab')}."
                )
    return replace(table, columns={name: table.columns[match] for name, match in matches.items()})


def _to_arrow(column: pd.Series) -> pa.Array:
    try:
        array = pa.array(column, from_pandas=True)
    except pa.ArrowException, OverflowError:  # values of mixed types
        array = pa.array(column.astype("str"), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
