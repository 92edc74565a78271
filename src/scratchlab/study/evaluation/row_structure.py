"""From a dataset's columns to the groups and times that its splits respect."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from scratchlab.datasets.dataset import Inputs
from scratchlab.datasets.schema.dates import parse_dates
from scratchlab.runtime.arrays import IndexArray

# Duplicates link entities into one group only while no group exceeds this fraction of the rows.
MAX_LINKED_GROUP_FRACTION = 0.1


def find_duplicates(inputs: Inputs, text_columns: list[str]) -> IndexArray:
    """Return a number per row, equal for rows with the same document, or else the same values."""
    if sparse.issparse(inputs):
        bounds = inputs.indptr[1:-1]  # type: ignore[union-attr]
        rows = zip(np.split(inputs.indices, bounds), np.split(inputs.data, bounds), strict=True)  # type: ignore
        return _number_keys([columns.tobytes() + values.tobytes() for columns, values in rows])
    if not isinstance(inputs, pd.DataFrame):
        return _number_keys([row.tobytes() for row in inputs])
    if not text_columns:
        return pd.factorize(pd.util.hash_pandas_object(inputs, index=False))[0]
    longest_column = max(text_columns, key=lambda name: inputs[name].str.len().sum())
    documents = inputs[longest_column].str.lower().str.replace(r"\s+", " ", regex=True).str.strip()
    return number_values(documents.mask(documents == ""))


def number_values(column: pd.Series) -> IndexArray:
    """Return a number per row, equal for equal values. Each missing value gets its own."""
    codes = pd.factorize(column)[0]
    return np.where(codes >= 0, codes, len(column) + np.arange(len(column)))


def assign_groups(duplicates: IndexArray, has_text: bool, entities: pd.Series | None) -> IndexArray:
    """Return each row's group: its entity, joined with the entities that share a duplicate."""
    row_count = len(duplicates)
    # If most rows repeat, as with a few Boolean columns, that is the distribution and no copying.
    if not has_text and 2 * len(np.unique(duplicates)) <= row_count:
        duplicates = np.arange(row_count)
    if entities is None:
        return duplicates
    groups = number_values(entities.astype("str").str.strip().str.casefold())
    offset = 2 * row_count  # the graph's nodes are the entities, then the sets of duplicates
    links = sparse.coo_array((np.ones(row_count), (groups, offset + duplicates)), (2 * offset,) * 2)
    linked_groups = connected_components(links, directed=False)[1][groups].astype(np.intp)
    max_size = max(MAX_LINKED_GROUP_FRACTION * row_count, int(np.bincount(groups).max()))
    return linked_groups if np.bincount(linked_groups).max() <= max_size else groups


def rank_times(column: pd.Series, date_order: str | None = None) -> IndexArray | None:
    """Return each row's rank in time, or None unless `column` holds numbers or dates.

    A row with no time counts as the earliest, so it is trained on and never scored.
    """
    times = column
    if column.dtype.kind not in "fM":
        times = pd.to_numeric(column, errors="coerce")
        if times.count() < column.count():
            times = parse_dates(column, date_order)  # type: ignore[arg-type]
    return None if times is None else pd.factorize(times, sort=True)[0] + 1


def _number_keys(keys: list[bytes]) -> IndexArray:
    return pd.factorize(np.array(keys, dtype=object))[0]
