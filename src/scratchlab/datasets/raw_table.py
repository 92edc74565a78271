"""A user's table between the file and the `Dataset`, and how its columns are found by name."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scratchlab.datasets.options import ColumnKind
from scratchlab.errors import InputError

MAX_COLUMN_COUNT = 100_000
MAX_CELL_COUNT = 100_000_000


@dataclass
class RawTable:
    source: str  # how messages name it
    columns: dict[str, pa.Array]  # trimmed strings, unless the file has types of its own
    row_numbers: NDArray[Any]  # from 1, as a spreadsheet shows them
    notes: list[str] = field(default_factory=list)
    has_header: bool = True
    separator: str | None = None
    encoding: str | None = None
    declared_kinds: dict[str, ColumnKind] = field(default_factory=dict)  # by the file itself

    def __len__(self) -> int:
        return len(self.row_numbers)

    def format_location(self, row_index: int, name: str | None = None) -> str:
        location = f"{self.source}, row {self.row_numbers[row_index]}"
        return location if name is None else f"{location}, column {name!r}"


@dataclass
class TableHints:
    """What is known of a table before it is read: the target's name, or the training layout."""

    names: Collection[str] = ()
    column_counts: Collection[int] = ()
    has_header: bool = True  # assumed if the rows give no evidence
    encoding: str | None = None


def build_table(source: str, names: Sequence[str], arrays: Iterable[pa.Array]) -> RawTable:
    """Return a table of typed `arrays`, with their dates and other scalars as strings."""
    unique_names, notes = make_names_unique(names)
    columns = dict(zip(unique_names, arrays, strict=True))
    for name, array in columns.items():
        if is_scalar(array) and not (is_numeric(array) or pa.types.is_boolean(array.type)):
            columns[name] = pc.utf8_trim_whitespace(array.cast(pa.string()))
    row_count = max(map(len, columns.values()), default=0)
    return RawTable(source, columns, np.arange(row_count) + 1, notes)


def is_numeric(array: pa.Array) -> bool:
    return pa.types.is_integer(array.type) or pa.types.is_floating(array.type)


def is_scalar(array: pa.Array) -> bool:
    is_string = pa.types.is_string(array.type)  # the common case, tested first for wide tables
    return is_string or not (
        array.type.num_fields or re.search("binary|extension", str(array.type))
    )


def check_shape(source: object, row_count: int, column_count: int) -> None:
    if column_count > MAX_COLUMN_COUNT:
        raise InputError(
            f"{source} has {column_count:,} columns and the limit is {MAX_COLUMN_COUNT:,}."
        )
    if row_count * column_count > MAX_CELL_COUNT:
        raise InputError(f"{source} has more than {MAX_CELL_COUNT:,} cells: use a sample of it.")


def make_names_unique(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return a distinct name for each column, and notes on the duplicates."""
    unique_names: dict[str, None] = {}
    notes = []
    for index, name in enumerate(names):
        name = " ".join(unicodedata.normalize("NFC", name).split()) or f"unnamed_{index}"
        unique_name = name
        while unique_name in unique_names:
            unique_name += f"_{index}"
        if unique_name != name:
            notes.append(f"Two columns are named {name!r}; the later one is now {unique_name!r}.")
        unique_names[unique_name] = None
    return list(unique_names), notes[:3]


def match_names(expected: Collection[str], names: Collection[str]) -> dict[str, str]:
    """Map each expected name to itself if present, or else to the only name with its key."""
    available = set(names)
    matches = {name: name for name in expected if name in available}
    if len(matches) < len(expected):
        names_by_key: dict[str, list[str]] = {}
        for name in available.difference(expected):
            names_by_key.setdefault(_compute_name_key(name), []).append(name)
        for name in expected:
            if (
                name not in matches
                and len(names_by_key.get(key := _compute_name_key(name), ())) == 1
            ):
                matches[name] = names_by_key[key][0]
    return matches


def _compute_name_key(name: str) -> str:
    return re.sub(r"[\s_-]+|^#(?=.)", "", unicodedata.normalize("NFKC", name)).casefold()


def format_values(values: Iterable[object], max_count: int = 8) -> str:
    quoted = [repr(str(value)[:40]) for value in islice(values, max_count + 1)]
    return ", ".join(quoted[:max_count]) + (", ..." if len(quoted) > max_count else "")
