"""Copies of rectangular parts of matrices."""

from typing import Any

import numpy as np

from scratchlab.runtime.arrays import IndexArray
from scratchlab.runtime.jit import jit


@jit(no_cfunc_wrapper=True, _nrt=False)
def gather_block(matrix: Any, rows: IndexArray, columns: IndexArray, block: Any) -> None:
    """Copy `matrix[np.ix_(rows, columns)]` to the upper left corner of `block`."""
    for i in range(len(rows)):
        source, target = matrix[rows[i]], block[i]
        for j in range(len(columns)):
            target[j] = source[np.uintp(columns[j])]


@jit(no_cfunc_wrapper=True, _nrt=False)
def copy_block(
    source: Any, row: int, column: int, height: int, width: int, target: Any, top: int, left: int
) -> None:
    """Copy `height` by `width` entries from `source[row:, column:]` to `target[top:, left:]`."""
    for i in range(height):
        for j in range(width):
            target[top + i, np.uintp(left + j)] = source[row + i, np.uintp(column + j)]


@jit(no_cfunc_wrapper=True, _nrt=False)
def copy_transposed(
    source: Any, row: int, column: int, height: int, width: int, target: Any, top: int, left: int
) -> None:
    """Copy the transpose of the entries that `copy_block` reads to `target[top:, left:]`."""
    for start in range(0, height - 7, 8):  # 8 rows stay in L1 even if their stride is 2^k
        for j in range(width):
            for i in range(start, start + 8):
                value = source[np.uintp(row + i), np.uintp(column + j)]
                target[np.uintp(top + j), np.uintp(left + i)] = value
    for i in range(height - height % 8, height):
        for j in range(width):
            target[top + j, left + i] = source[row + i, column + j]
