"""Blocks of the kernel matrix and its products with vectors, computed in tiles on demand."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scratchlab.models.svm.engine.kernel.block_copies import (
    copy_block,
    copy_transposed,
    gather_block,
)
from scratchlab.models.svm.engine.kernel.row_layouts import DenseRows, GramRows, PostingRows, Rows
from scratchlab.models.svm.engine.kernel.vector_math import VECTOR_FLAGS
from scratchlab.models.svm.kernels import LINEAR, Kernel, apply_kernel
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.jit import jit
from scratchlab.runtime.threads import parallel_map, raise_if_cancelled, split_range

TILE_ROW_COUNT = 512
LINEAR_BLOCK_ENTRY_COUNT = 1 << 17


class WeightedColumns(NamedTuple):
    """Packed rows z_j, with the weights of the sums sum_j weight_j K(x, z_j) that they enter."""

    operand: Any
    squared_norms: NDArray[Any]
    weights: FloatArray  # (weight rows, columns)
    segments: IndexArray  # (sums, 4): first column, end column, weight row and output column


class KernelMatrix:
    """The matrix K(x_i, x_j) of `rows`, which is never stored whole."""

    def __init__(self, rows: Rows, kernel: Kernel, n_jobs: int | None) -> None:
        self.rows, self.kernel, self.n_jobs = rows, kernel, n_jobs
        self.dtype = rows.squared_norms.dtype

    def compute_values(self, indices: IndexArray, operand: Any, norms: Any) -> NDArray[Any]:
        """Return K of the rows `indices` with the packed `operand`, and perhaps extra columns."""
        raise_if_cancelled()
        values = self.rows.multiply(indices, operand)
        apply_kernel(self.kernel, values, self.rows.squared_norms[indices], norms)
        return values

    def compute_block(self, rows: IndexArray, columns: IndexArray) -> NDArray[Any]:
        """Return K[rows, columns], and perhaps extra columns."""
        return self.compute_values(rows, self.rows.pack(columns), self.rows.squared_norms[columns])

    def fill_block(self, block: NDArray[Any], indices: IndexArray, known_count: int = 0) -> None:
        """Store K[indices, indices] in `block`, whose first `known_count` square is complete."""
        if isinstance(self.rows, GramRows):
            gather_block(self.rows.matrix, indices, indices, block)
            return

        def fill_strip(columns: slice) -> None:
            start, stop = known_count + columns.start, known_count + columns.stop
            operand = self.rows.pack(indices[start:stop])
            norms = self.rows.squared_norms[indices[start:stop]]
            for rows in split_range(stop, 2 * TILE_ROW_COUNT):
                values = self.compute_values(indices[rows], operand, norms)
                copy_block(values, 0, 0, len(values), len(norms), block, rows.start, start)
                if (row_count := min(rows.stop, start) - rows.start) > 0:
                    copy_transposed(values, 0, 0, row_count, len(norms), block, start, rows.start)

        strips = split_range(len(indices) - known_count, self.rows.operand_size // 2)
        parallel_map(fill_strip, strips[::-1], self.n_jobs)

    def multiply(self, rows: IndexArray, columns: IndexArray, weights: FloatArray) -> FloatArray:
        """Return K[rows, columns] @ weights."""
        if self.kernel.kind == LINEAR and isinstance(self.rows, DenseRows | PostingRows):
            values = self.rows.values  # K beta = X w, with w = sum_j beta_j x_j
            step = max(64, LINEAR_BLOCK_ENTRY_COUNT * values.shape[0] // max(values.size, 1))
            w = sum(
                weights[part] @ values[columns[part]] for part in split_range(len(columns), step)
            )
            return np.concatenate([values[rows[part]] @ w for part in split_range(len(rows), step)])
        sums = np.zeros((len(rows), 1))
        for part in split_range(len(columns), 4 * self.rows.operand_size):
            tiles = [
                WeightedColumns(
                    self.rows.pack(indices := columns[part][tile]),
                    self.rows.squared_norms[indices],
                    weights[None, part][:, tile],
                    np.array([[0, len(indices), 0, 0]]),
                )
                for tile in split_range(part.stop - part.start, self.rows.operand_size)
            ]
            self.add_weighted_sums(rows, tiles, sums)
        return sums[:, 0]

    def add_weighted_sums(
        self, indices: IndexArray, tiles: Sequence[WeightedColumns], sums: FloatArray
    ) -> None:
        """Add to `sums` (rows, outputs) the weighted sums of `tiles` for the rows `indices`."""

        def add_block(block: slice) -> None:
            for operand, norms, weights, segments in tiles:
                values = self.compute_values(indices[block], operand, norms)
                _add_weighted_sums(values, weights, segments, sums[block])

        # Narrow tiles get more rows, so that the time in Python stays small.
        step = TILE_ROW_COUNT * max(1, 512 // max(len(tiles[0].squared_norms), 32))
        parallel_map(add_block, split_range(len(indices), step), self.n_jobs)


class KernelCache:
    """The block of the latest working set. Rows that stay in the set are not computed again."""

    def __init__(self, matrix: KernelMatrix, indices: IndexArray) -> None:
        self._matrix, self._indices = matrix, indices
        self._rows = np.empty(0, np.intp)
        self._block = np.empty((0, 0), matrix.dtype)

    def load_block(self, is_selected: NDArray[np.bool_]) -> tuple[IndexArray, NDArray[Any]]:
        """Return the selected rows, in some order, and their kernel matrix in that order."""
        positions = np.flatnonzero(is_selected[self._rows])
        is_new = is_selected.copy()
        is_new[self._rows] = False
        rows = np.concatenate([self._rows[positions], np.flatnonzero(is_new)])
        if not len(rows) == len(positions) == len(self._rows):
            block = np.empty((len(rows), len(rows)), self._block.dtype)
            gather_block(self._block, positions, positions, block)
            self._rows, self._block = rows, block
            if len(positions) < len(rows):
                self._matrix.fill_block(block, self._indices[rows], len(positions))
        return self._rows, self._block


@jit(fastmath=VECTOR_FLAGS, _nrt=False)
def _add_weighted_sums(
    values: Any, weights: FloatArray, segments: IndexArray, sums: FloatArray
) -> None:
    for i in range(len(values)):
        for s in range(len(segments)):
            weight_row, total = segments[s, 2], 0.0
            for j in range(np.uintp(segments[s, 0]), np.uintp(segments[s, 1])):
                total += weights[weight_row, j] * values[i, j]
            sums[i, segments[s, 3]] += total
