"""The layout of the binned training data.

A panel is a range of columns whose histogram fits in the L2 cache, and is one thread's task. Its
bins are stored by row, for building histograms, and again by column, for partitioning rows. A
dense panel packs four bins into a word. A sparse panel omits each column's most frequent bin.
"""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scratchlab.models.ensemble.boosting.binning import BinnedColumn
from scratchlab.runtime.arrays import BoolArray, IndexArray

COLUMNS_PER_WORD = 4
MAX_WORDS_PER_PANEL = 8
CELLS_PER_SPARSE_PANEL = 1 << 14
# A sparse panel costs a mispredicted branch per row, which these two minimums amortise.
MIN_SPARSE_COLUMN_COUNT = 12
MIN_SPARSE_ENTRIES_PER_ROW = 8
PADDING_FEATURE = -1


class Panels(NamedTuple):
    """Dense columns come first, and so do dense panels."""

    column_offsets: IndexArray  # (panels + 1,): each panel's range of columns
    cell_offsets: IndexArray  # (columns + 1,): each column's range of histogram cells, one per bin
    features: IndexArray  # (columns,)
    default_bins: IndexArray  # (columns,)
    is_categorical: BoolArray  # (columns,)
    has_missing: BoolArray  # (columns,)
    dense_words: NDArray[np.uint32]  # a (rows, words) matrix per dense panel, flattened
    dense_bins: NDArray[np.uint8]  # (dense columns, rows)
    row_offsets: IndexArray  # (sparse panels, rows + 1): each row's range in `row_cells`
    row_cells: NDArray[np.uint32]  # twice the index of a cell within its panel
    entry_offsets: IndexArray  # (sparse columns + 1,): each one's range in the next two arrays
    entry_rows: NDArray[np.int32]
    entry_bins: NDArray[np.uint8]


def order_columns(columns: list[BinnedColumn], row_count: int) -> list[BinnedColumn]:
    """Return the dense columns, padded to whole words, and then the sparse ones."""
    if sum(column.rows is not None for column in columns) < MIN_SPARSE_COLUMN_COUNT:
        columns = [_densify_column(column, row_count) for column in columns]
    dense_columns = [column for column in columns if column.rows is None]
    # Consecutive additions to one cell wait for each other, so the padding cycles through eight.
    bins = np.arange(row_count).astype(np.uint8) % 8
    padding = BinnedColumn(PADDING_FEATURE, np.zeros(6), False, False, 0, bins)
    dense_columns += [padding] * (-len(dense_columns) % COLUMNS_PER_WORD if columns else 4)
    return dense_columns + [column for column in columns if column.rows is not None]


def build_panels(columns: list[BinnedColumn], row_count: int, thread_count: int) -> Panels:
    """Lay out the result of `order_columns`, in a multiple of `thread_count` panels if possible."""
    cell_offsets = np.cumsum([0, *(len(column.thresholds) + 2 for column in columns)])
    dense_count = sum(column.rows is None for column in columns)
    dense_bins = np.array([column.bins for column in columns[:dense_count]], np.uint8)
    dense_offsets = _divide_dense_columns(dense_count, thread_count)
    # Eight words are read at a time, whatever a panel's width.
    dense_words = np.zeros(
        dense_count // COLUMNS_PER_WORD * row_count + MAX_WORDS_PER_PANEL, np.uint32
    )
    for start, stop in pairwise(dense_offsets // COLUMNS_PER_WORD):
        panel = dense_words[start * row_count : stop * row_count].reshape(row_count, -1)
        for word_index in range(start, stop):
            words = np.zeros(row_count, np.uint32)
            for bins in dense_bins[COLUMNS_PER_WORD * word_index :][COLUMNS_PER_WORD - 1 :: -1]:
                words <<= 8
                words |= bins
            panel[:, word_index - start] = words

    sparse_columns = columns[dense_count:]
    entry_offsets = np.cumsum([0, *(len(column.bins) for column in sparse_columns)])
    entry_rows = _concatenate([column.rows for column in sparse_columns], np.int32)
    entry_bins = _concatenate([column.bins for column in sparse_columns], np.uint8)
    sparse_cell_offsets = cell_offsets[dense_count:] - cell_offsets[dense_count]
    sparse_offsets = _divide_sparse_columns(
        sparse_cell_offsets, len(entry_rows) / row_count, thread_count
    )
    row_offsets = np.empty((len(sparse_offsets) - 1, row_count + 1), np.intp)
    row_cells = np.empty(len(entry_rows), np.uint32)
    for panel_index, (start, stop) in enumerate(pairwise(sparse_offsets)):
        offsets = entry_offsets[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        first_cells = sparse_cell_offsets[start:stop] - sparse_cell_offsets[start]
        cells = first_cells.astype(np.uint32).repeat(np.diff(offsets)) + entry_bins[entries]
        by_column = 2 * cells, entry_rows[entries], offsets - offsets[0]
        by_row = sparse.csc_array(by_column, (row_count, stop - start)).tocsr()
        row_offsets[panel_index], row_cells[entries] = by_row.indptr + offsets[0], by_row.data

    return Panels(
        column_offsets=np.append(dense_offsets, dense_count + sparse_offsets[1:]),
        cell_offsets=cell_offsets,
        features=np.array([column.feature for column in columns]),
        default_bins=np.array([column.default_bin for column in columns]),
        is_categorical=np.array([column.is_categorical for column in columns]),
        has_missing=np.array([column.has_missing for column in columns]),
        dense_words=dense_words,
        dense_bins=dense_bins.reshape(dense_count, row_count),
        row_offsets=row_offsets,
        row_cells=row_cells,
        entry_offsets=entry_offsets,
        entry_rows=entry_rows,
        entry_bins=entry_bins,
    )


def _divide_dense_columns(column_count: int, thread_count: int) -> IndexArray:
    word_count = column_count // COLUMNS_PER_WORD
    panel_count = thread_count * math.ceil(word_count / MAX_WORDS_PER_PANEL / thread_count)
    panel_count = min(panel_count, word_count)
    return np.arange(panel_count + 1) * word_count // max(panel_count, 1) * COLUMNS_PER_WORD


def _divide_sparse_columns(
    cell_offsets: IndexArray, entries_per_row: float, thread_count: int
) -> IndexArray:
    max_count = entries_per_row / MIN_SPARSE_ENTRIES_PER_ROW
    preferred_count = max(cell_offsets[-1] / CELLS_PER_SPARSE_PANEL, thread_count)
    panel_count = math.ceil(min(preferred_count, max_count))
    return np.unique(cell_offsets.searchsorted(np.linspace(0, cell_offsets[-1], panel_count + 1)))


def _densify_column(column: BinnedColumn, row_count: int) -> BinnedColumn:
    if column.rows is None:
        return column
    bins = np.full(row_count, column.default_bin, np.uint8)
    bins[column.rows] = column.bins
    return replace(column, bins=bins, rows=None)


def _concatenate(arrays: list[Any], dtype: type) -> NDArray[Any]:
    return np.concatenate([np.empty(0, dtype), *arrays])
