"""The target column, and whether its classes can be learnt."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from scratchlab.datasets.options import format_option
from scratchlab.datasets.raw_table import RawTable, format_values, match_names
from scratchlab.datasets.schema.cell_parsing import (
    MISSING,
    compute_match_fraction,
    is_number,
    sample_values,
    to_strings,
)
from scratchlab.errors import InputError

MAX_CLASS_COUNT = 1_000


def is_column_index(target: int | str) -> bool:
    return bool(re.fullmatch(r"-?\d+", str(target)))


def find_target(table: RawTable, target: int | str | None) -> str:
    names = list(table.columns)
    if len(names) < 2:
        raise InputError(
            f"{table.source} reads as one column, but a table needs labels and features. If it "
            f"has more columns, use {format_option('separator', 'X')}."
        )
    if str(target) in names:  # tested first, so that "-1" does not match a column named "1"
        return str(target)
    if target is not None and is_column_index(target):
        # Columns into which a few unquoted texts overflowed do not count as the last.
        while int(target) < 0 and _is_overflow(table, names[-1]) and len(names) > 2:
            names.pop()
        if -len(names) <= int(target) < len(names):
            return names[int(target)]
    elif target is not None and (matches := match_names([str(target)], names)):
        return matches[str(target)]
    problem = "needs a target" if target is None else f"has no column {target!r}"
    raise InputError(
        f"{table.source} {problem}. Its columns are {format_values(names, 30)}: give the name or "
        f"index (-1 is the last) of the labels with {format_option('target', 'COLUMN')}."
    )


def _is_overflow(table: RawTable, name: str) -> bool:
    is_unnamed = name.startswith("unnamed_")
    return is_unnamed and len(sample_values(table, name)) < min(len(table), 2000) / 10


def select_labelled_rows(
    table: RawTable, target: str
) -> tuple[RawTable, NDArray[Any], NDArray[Any]]:
    """Return the rows that have a label, their labels, and their indices in `table`."""
    codes, classes = pd.factorize(pd.array(to_strings(table, target).fill_null(""), dtype="str"))
    labels = np.array([unicodedata.normalize("NFC", label) for label in classes], dtype=object)[
        codes
    ]
    is_labelled = labels != ""
    indices = np.flatnonzero(is_labelled)
    if not len(indices):
        raise InputError(f"{table.source} has no rows with a label in {target!r}: fill it in.")
    if skipped_count := len(table) - len(indices):
        table.notes.append(
            f"Left out {skipped_count:,} row{'s' * (skipped_count > 1)} with no label (first: "
            f"{table.format_location(int(is_labelled.argmin()))})."
        )
        arrow_indices = pa.array(indices)
        columns = {name: column.take(arrow_indices) for name, column in table.columns.items()}
        table = replace(table, columns=columns, row_numbers=table.row_numbers[indices])
    return table, labels[indices], indices


def check_classes(labels: NDArray[Any], source: str, table: RawTable | None = None) -> list[str]:
    """Refuse labels that no classifier can learn, and return notes. `table` locates a row."""
    counts = Counter(labels)
    singletons = [label for label, count in counts.items() if count == 1]
    alternative = f", or choose another column with {format_option('target', 'COLUMN')}" * bool(
        table
    )
    if len(counts) == 1:
        raise InputError(
            f"{source} has the single class {format_values(counts)}: add rows of another "
            f"class{alternative}."
        )
    if compute_match_fraction(is_number, list(counts)[:2000]) > 0.9:
        has_fractions = any(re.search(r"[.,]\d*[1-9]", label) for label in counts)
        is_varied = len(counts) > 20 and (has_fractions or len(singletons) > len(counts) / 10)
        if is_varied or (len(counts) > 3 and len(singletons) > len(counts) / 2):
            raise InputError(
                f"{source} has {len(counts):,} different numbers as labels, so the target is "
                f"continuous, not classes: group them into a few ranges{alternative}."
            )
    if len(counts) > MAX_CLASS_COUNT:
        raise InputError(
            f"{source} has {len(counts):,} classes and the limit is {MAX_CLASS_COUNT:,}: merge "
            f"rare classes{alternative}."
        )
    if singletons:
        location = table.format_location(list(labels).index(singletons[0])) if table else source
        raise InputError(
            f"{location}: a class of one row cannot be both learnt and tested "
            f"({format_values(singletons)}). Correct the label, add rows of that class, or remove "
            "the row."
        )
    if table and (missing_words := sorted(MISSING & counts.keys())):
        return [
            f"The label {format_values(missing_words)} is kept as a class. If it means no label, "
            "leave those cells empty."
        ]
    return []
