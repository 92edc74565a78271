"""The typed DataFrame that follows from a table's cells and its columns' kinds."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from scratchlab.datasets.options import ColumnKind, format_kind_option
from scratchlab.datasets.raw_table import RawTable, is_scalar
from scratchlab.datasets.schema import cell_parsing
from scratchlab.datasets.schema.dates import to_dates
from scratchlab.errors import InputError

type Kinds = Mapping[str, ColumnKind]
type FileLayout = Mapping[str, Any]

MAX_ONE_HOT_WIDTH = 10_000


def select_names(columns: Kinds, *kinds: ColumnKind) -> list[str]:
    """Return the columns of the given `kinds`, or by default all that are not ignored."""
    return [
        name for name, kind in columns.items() if (kind in kinds if kinds else kind != "ignored")
    ]


def build_frame(table: RawTable, columns: Kinds, file_layout: FileLayout) -> pd.DataFrame:
    numeric_names = select_names(columns, "numeric")
    arrays: dict[str, Any] = dict(
        cell_parsing.to_numbers(table, numeric_names, file_layout["decimal"])
    )
    for name in select_names(columns, "date"):
        _, arrays[name] = to_dates(table, name, file_layout.get("date_orders", {}).get(name))
    for name in select_names(columns, "text"):
        arrays[name] = pd.array(cell_parsing.to_texts(table, name), dtype="str")
    for name in select_names(columns, "categorical"):
        na_categories = file_layout.get("na_categories", {}).get(name, ())
        values = cell_parsing.to_categories(table, name, na_categories)
        if default := file_layout.get("default_categories", {}).get(name):
            values = values.fill_null(default)
        arrays[name] = pd.array(values, dtype="str")
    return pd.DataFrame({name: arrays[name] for name in select_names(columns)})


def build_string_frame(table: RawTable, names: Iterable[str]) -> pd.DataFrame:
    """Return those of `names` that `table` has, as strings, with NaN for an empty cell."""
    arrays = {
        name: pd.array(cell_parsing.to_strings(table, name), dtype="str")
        for name in names
        if name in table.columns and is_scalar(table.columns[name])
    }
    frame = pd.DataFrame(arrays, index=pd.RangeIndex(len(table)))
    return frame.mask(frame == "")


def describe_categories(table: RawTable, names: Iterable[str]) -> dict[str, Any]:
    """Return the `file_layout` entries that say where NA or None is a category."""
    na_categories, default_categories, category_counts, total_count = {}, {}, {}, 0
    for name in names:
        values = {
            value or "" for value in cell_parsing.to_strings(table, name).unique().to_pylist()
        }
        missing = values & cell_parsing.MISSING
        category_counts[name] = len(values - missing)
        if (total_count := total_count + category_counts[name]) > MAX_ONE_HOT_WIDTH:
            widest = max(category_counts, key=category_counts.__getitem__)
            raise InputError(
                f"The categorical columns have at least {total_count:,} categories and the limit "
                "is "
                f"{MAX_ONE_HOT_WIDTH:,}: exclude the widest with "
                f"{format_kind_option(widest, 'ignored')}."
            )
        na_words = sorted(missing & cell_parsing.NA_WORDS)
        if na_words and not all(map(cell_parsing.is_number, cell_parsing.drop_missing(values))):
            na_categories[name] = na_words
            # `pd.read_csv` turns the word into NaN before a served model sees it. If no training
            # value was missing, that can be undone.
            if len(missing) == 1:
                default_categories[name] = na_words[0]
    return {"na_categories": na_categories, "default_categories": default_categories}
