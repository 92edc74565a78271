"""Histograms: for each bin of each column, the sums over a node's rows up to that bin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchlab.models.ensemble.boosting.engine.compilation import (
    jit_expanded,
    jit_internal,
)
from scratchlab.models.ensemble.boosting.engine.panels import (
    COLUMNS_PER_WORD,
    MAX_WORDS_PER_PANEL,
    Panels,
)
from scratchlab.models.ensemble.boosting.engine.workspace import Record, Scratch
from scratchlab.runtime.arrays import IndexArray
from scratchlab.runtime.intrinsics import add_pair, copy_eight_words, prefetch

# Rows are copied to a tile, over which each word's four histograms pass while in the L1 cache.
ROWS_PER_TILE = 1024
ROWS_PER_PREFETCH = 4


@jit_internal
def build_histogram(
    panels: Panels,
    panel: int,
    node: Record,
    rows: NDArray[Any],
    pairs: IndexArray,
    scratch: Scratch,
    histogram: IndexArray,
) -> None:
    """Fill one panel's `histogram` from `rows`: all its gradients, and then all its hessians."""
    first_column, stop_column = panels.column_offsets[panel], panels.column_offsets[panel + 1]
    cell_offsets = panels.cell_offsets[first_column : stop_column + 1]
    cell_count, bin_pairs = cell_offsets[-1] - cell_offsets[0], scratch.bin_pairs
    for index in range(2 * cell_count):
        bin_pairs[index] = 0
    sparse_panel = panel + 1 - len(panels.column_offsets) + len(panels.row_offsets)
    if sparse_panel < 0:
        words = panels.dense_words[first_column // COLUMNS_PER_WORD * panels.dense_bins.shape[1] :]
        _add_dense_rows(words, cell_offsets, rows, pairs, scratch)
    else:
        _add_sparse_rows(panels.row_offsets[sparse_panel], panels.row_cells, rows, pairs, bin_pairs)

    # The sums run towards the default bin from both ends, because a sparse panel omits that bin.
    gradients, hessians = histogram, histogram[cell_count:]
    for column in range(stop_column - first_column):
        start = cell_offsets[column] - cell_offsets[0]
        default_cell = start + panels.default_bins[first_column + column]
        gradient, hessian = 0, 0
        for cell in range(start, default_cell):
            gradient += bin_pairs[np.uintp(2 * cell)]
            hessian += bin_pairs[np.uintp(2 * cell + 1)]
            gradients[np.uintp(cell)], hessians[np.uintp(cell)] = gradient, hessian
        gradient, hessian = node.gradient, node.hessian
        for cell in range(cell_offsets[column + 1] - cell_offsets[0] - 1, default_cell - 1, -1):
            gradients[np.uintp(cell)], hessians[np.uintp(cell)] = gradient, hessian
            gradient -= bin_pairs[np.uintp(2 * cell)]
            hessian -= bin_pairs[np.uintp(2 * cell + 1)]


@jit_expanded
def _add_dense_rows(
    words: NDArray[Any],
    cell_offsets: IndexArray,
    rows: NDArray[Any],
    pairs: IndexArray,
    scratch: Scratch,
) -> None:
    word_count, bin_pairs = (len(cell_offsets) - 1) // COLUMNS_PER_WORD, scratch.bin_pairs
    tile_words, tile_pairs = scratch.tile_words, scratch.tile_pairs
    for start in range(0, len(rows), ROWS_PER_TILE):
        row_count = min(ROWS_PER_TILE, len(rows) - start)
        group_count = (row_count + ROWS_PER_PREFETCH - 1) // ROWS_PER_PREFETCH
        for index in range(row_count):
            row = np.int64(rows[np.uintp(start + index)])
            copy_eight_words(tile_words, MAX_WORDS_PER_PANEL * index, words, row * word_count)
            gradient, hessian = pairs[np.uintp(2 * row)], pairs[np.uintp(2 * row + 1)]
            tile_pairs[np.uintp(2 * index)], tile_pairs[np.uintp(2 * index + 1)] = gradient, hessian
        for index in range(row_count, ROWS_PER_PREFETCH * group_count):  # rows that add nothing
            copy_eight_words(tile_words, MAX_WORDS_PER_PANEL * index, tile_words, 0)
            tile_pairs[np.uintp(2 * index)], tile_pairs[np.uintp(2 * index + 1)] = 0, 0
        next_index, next_stop = start + row_count, min(start + 2 * ROWS_PER_TILE, len(rows))
        for word_index in range(word_count):
            offsets = cell_offsets[COLUMNS_PER_WORD * word_index :]
            first = bin_pairs[2 * (offsets[0] - cell_offsets[0]) :]
            second = bin_pairs[2 * (offsets[1] - cell_offsets[0]) :]
            third = bin_pairs[2 * (offsets[2] - cell_offsets[0]) :]
            fourth = bin_pairs[2 * (offsets[3] - cell_offsets[0]) :]
            for group in range(group_count):
                if next_index < next_stop:  # the next tile loads while this one is added
                    row = np.int64(rows[np.uintp(next_index)])
                    prefetch(words, row * word_count)
                    prefetch(words, row * word_count + MAX_WORDS_PER_PANEL - 1)
                    prefetch(pairs, 2 * row)
                    next_index += 1
                for offset in range(ROWS_PER_PREFETCH):
                    index = ROWS_PER_PREFETCH * group + offset
                    word = np.int64(tile_words[np.uintp(MAX_WORDS_PER_PANEL * index + word_index)])
                    gradient = tile_pairs[np.uintp(2 * index)]
                    hessian = tile_pairs[np.uintp(2 * index + 1)]
                    add_pair(first, 2 * (word & 255), gradient, hessian)
                    add_pair(second, 2 * (word >> 8 & 255), gradient, hessian)
                    add_pair(third, 2 * (word >> 16 & 255), gradient, hessian)
                    add_pair(fourth, 2 * (word >> 24), gradient, hessian)


@jit_expanded
def _add_sparse_rows(
    row_offsets: IndexArray,
    row_cells: NDArray[Any],
    rows: NDArray[Any],
    pairs: IndexArray,
    bin_pairs: IndexArray,
) -> None:
    for index in range(len(rows)):
        if index + 16 < len(rows):
            prefetch(row_offsets, rows[np.uintp(index + 16)])
            next_row = np.int64(rows[np.uintp(index + 8)])
            prefetch(row_cells, row_offsets[np.uintp(next_row)])
            prefetch(row_cells, row_offsets[np.uintp(next_row + 1)])
            prefetch(pairs, 2 * next_row)
        row = np.int64(rows[index])
        gradient, hessian = pairs[np.uintp(2 * row)], pairs[np.uintp(2 * row + 1)]
        for entry in range(row_offsets[np.uintp(row)], row_offsets[np.uintp(row + 1)]):
            add_pair(bin_pairs, row_cells[np.uintp(entry)], gradient, hessian)
