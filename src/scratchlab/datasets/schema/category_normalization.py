"""Deciding which spellings are one class or category: MALE and Male, or 1.000000 and 1."""

import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from decimal import Decimal

import pandas as pd

from scratchlab.datasets.dataset import Dataset, Inputs
from scratchlab.datasets.options import format_option
from scratchlab.datasets.raw_table import format_values


def get_known_categories(dataset: Dataset) -> dict[str, list[str]]:
    """Return the sorted training categories of each categorical column."""
    inputs = dataset.train.inputs
    names = [name for name, kind in dataset.columns.items() if kind == "categorical"]
    return {name: sorted(pd.Series(inputs[name]).dropna().unique()) for name in names}


def normalize_categories(inputs: Inputs, categories: Mapping[str, Sequence[str]]) -> Inputs:
    """Return `inputs` with the values of each categorical column spelled as in `categories`."""
    if not isinstance(inputs, pd.DataFrame):
        return inputs
    normalized = inputs.copy(deep=False)
    for name, known in categories.items():
        normalized[name] = match_spellings(inputs[name], known)
    return normalized


def match_spellings(values: pd.Series, known: Collection[str]) -> pd.Series:
    """Replace each unknown value that resembles exactly one `known` value by that value."""
    mapping, unknown = {}, set(values.dropna().unique()).difference(known)
    for compute_key in (_compute_loose_key, str.casefold) if unknown else ():
        groups = _group_by_key(known, compute_key)
        for value in unknown:
            if len(group := groups.get(compute_key(value), [])) == 1:
                mapping[value] = group[0]
    return _apply_mapping(values, mapping)


def merge_spellings(
    values: pd.Series, name: str, case_sensitive: bool
) -> tuple[pd.Series, list[str]]:
    """Give values that differ only in letter case their commonest spelling, and return notes."""
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    groups = _group_by_key(counts.index, str if case_sensitive else str.casefold).values()
    notes = [
        f"Column {name!r} has {format_values(group)}, which are all read as {group[0]!r}. To keep "
        f"them apart, use {format_option('case_sensitive', True)}."
        for group in groups
        if len(group) > 1
    ] + [
        f"Column {name!r} has {format_values(group)}, which count as different values. If they "
        "are the same, spell them identically."
        for group in _group_by_key((group[0] for group in groups), _compute_loose_key).values()
        if len(group) > 1
    ]
    mapping = {value: group[0] for group in groups for value in group[1:]}
    return _apply_mapping(values, mapping), notes[:3]


def _compute_loose_key(value: str) -> Hashable:
    """Ignore case, invisible characters, a final full stop, and how a number is formatted."""
    key = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", value))).casefold()
    key = key.removesuffix(".")
    return Decimal(key) if re.fullmatch(r"[-+]?(\d++(\.\d+)?|\.\d+)(e[-+]?\d{1,3})?", key) else key


def _group_by_key(
    values: Iterable[str], compute_key: Callable[[str], Hashable]
) -> dict[Hashable, list[str]]:
    groups: dict[Hashable, list[str]] = {}
    for value in values:
        groups.setdefault(compute_key(value), []).append(value)
    return groups


def _apply_mapping(values: pd.Series, mapping: dict[str, str]) -> pd.Series:
    return values.map(mapping).fillna(values).astype(values.dtype) if mapping else values
