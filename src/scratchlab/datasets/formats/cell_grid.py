"""The cells of a text file or sheet, before titles, header and footer are told from the data."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scratchlab.datasets.raw_table import check_shape


@dataclass
class CellGrid:
    source: str
    cells: pa.Array  # trimmed strings, column after column, so that one call covers a wide table
    cell_counts: NDArray[Any]  # of each row, before it was padded or truncated to the grid's width
    first_row_number: int
    comment_names: Sequence[str] = ()  # the cells of a `#` line that may be the header

    @cached_property
    def is_filled(self) -> NDArray[np.bool_]:
        """A mask of the non-empty cells, of shape (rows, columns)."""
        lengths = np.asarray(pc.binary_length(self.cells))
        return lengths.reshape(-1, len(self.cell_counts)).T > 0

    def get_row(self, index: int) -> list[str]:
        return self.cells.take(np.arange(index, len(self.cells), len(self.cell_counts))).to_pylist()

    def get_column(self, index: int) -> pa.Array:
        return self.cells.slice(index * len(self.cell_counts), len(self.cell_counts))

    def select_cells(self, rows: NDArray[Any], columns: Iterable[int]) -> Iterator[pa.Array]:
        """Yield the given `rows` of each column, with no copy if they are consecutive."""
        is_consecutive = len(rows) and rows[-1] - rows[0] == len(rows) - 1
        indices = pa.array(rows)
        for column in map(self.get_column, columns):
            yield column.slice(rows[0], len(rows)) if is_consecutive else column.take(indices)


def build_grid(source: str, rows: Iterable[list[str]], width: int, skipped_count: int) -> CellGrid:
    chunks = [pa.array([], pa.string())]
    cell_counts: list[int] = []
    for batch in batched(rows, 1 + 100_000 // width, strict=False):
        check_shape(source, len(cell_counts) + len(batch), width)
        for row in batch:
            cell_counts.append(len(row) if "".join(row[width:]).strip() else min(len(row), width))
            row[width:] = [""] * (width - len(row))
        chunks.append(pa.array(list(chain.from_iterable(batch)), pa.string()))
    cells = pc.utf8_trim_whitespace(pa.concat_arrays(chunks))
    column_major_order = np.arange(len(cells), dtype=np.int32).reshape(-1, width).T.ravel()
    return CellGrid(
        source, cells.take(column_major_order), np.array(cell_counts), skipped_count + 1
    )


def get_top_row_count(width: int) -> int:
    """Return the number of leading rows that are searched for the header."""
    return min(50, 500_000 // width)
