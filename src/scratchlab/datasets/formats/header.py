"""Finding the table among a grid's rows: titles, perhaps a header, data, and perhaps a footer."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scratchlab.datasets.formats.cell_grid import CellGrid, get_top_row_count
from scratchlab.datasets.options import format_option
from scratchlab.datasets.raw_table import (
    RawTable,
    TableHints,
    format_values,
    make_names_unique,
    match_names,
)
from scratchlab.datasets.schema.cell_parsing import compute_match_fraction, drop_missing, is_number
from scratchlab.errors import InputError

type Indices = NDArray[Any]

MAX_FOOTER_ROW_COUNT = 20
_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|gesamt|average|合计|总计|итого):?")
_ORANGE_FLAGS = {"", "class", "meta", "ignore", "weight"}


def find_table(grid: CellGrid, header: bool | None, hints: TableHints) -> RawTable:
    """Return the data rows. With no header, the columns are named column_0, column_1, ..."""
    if not len(grid.cells) or not grid.is_filled.any():
        raise InputError(f"{grid.source} has no rows: check that it was saved with its data.")
    rows, width = np.flatnonzero(grid.is_filled.any(axis=1)), grid.is_filled.shape[1]
    if width == 1:  # between the values of a single column, a blank line is a missing value
        rows = np.arange(rows[0], rows[-1] + 1)
    # A row is sparse if it fills at most half of the columns that are in regular use.
    is_sparse = grid.is_filled.sum(axis=1) <= (grid.is_filled[rows].mean(axis=0) > 0.1).sum() / 2
    start, has_header, notes = _find_first_row(grid, rows, is_sparse, header, hints)
    end = start + _find_footer(grid, rows[start:], is_sparse)
    for position, skipped_rows in ("above", rows[:start]), ("below", rows[end:]):
        if lines := [" ".join(filter(None, grid.get_row(row))) for row in skipped_rows]:
            notes.append(f"Skipped the rows {position} the table: {format_values(lines)}.")
    rows = rows[start:end]

    used = np.flatnonzero(grid.is_filled[rows].any(axis=0))
    is_complete = width in hints.column_counts and grid.cell_counts[rows].min() >= width
    columns = range(width) if is_complete else range(used[0], used[-1] + 1)
    names = list(grid.comment_names) if has_header is None else None
    if has_header:
        names = grid.get_row(rows[0])
        if _has_row_names(grid, rows, columns.stop):
            names = ["", *names]
        else:
            _check_cell_counts(grid, rows[:1], columns.stop)
        rows = _drop_extra_headers(grid, rows, notes)
    _check_cell_counts(grid, rows, columns.stop)
    unique_names = [f"column_{index}" for index in range(len(columns))]
    if names:
        unique_names, renaming_notes = make_names_unique([names[index] for index in columns])
        notes += renaming_notes
    cells = dict(zip(unique_names, grid.select_cells(rows, columns), strict=True))
    return RawTable(grid.source, cells, rows + grid.first_row_number, notes, bool(names))


def _find_first_row(
    grid: CellGrid, rows: Indices, is_sparse: Indices, header: bool | None, hints: TableHints
) -> tuple[int, bool | None, list[str]]:
    """Return its index in `rows`, whether it is the header (None: a comment is), and notes."""
    width = grid.is_filled.shape[1]
    top = rows[: get_top_row_count(width)]
    if header is not False and hints.names:
        match_counts = [len(match_names(hints.names, grid.get_row(row))) for row in top]
        filled_counts = grid.is_filled[top].sum(axis=1)
        best = max(range(len(top)), key=lambda index: (match_counts[index], filled_counts[index]))
        # Below a full row, a match is more probably a value that is spelled like a name.
        is_first = (filled_counts[:best] < filled_counts[best]).all()
        if match_counts[best] and (is_first or _count_votes(grid, rows[best:])["name"]):
            return best, True, []
    has_hash = np.array(pc.starts_with(grid.get_column(0).take(top), "#"), dtype=bool)
    is_remark = (np.append(np.diff(top) > 1, False) | has_hash) & (grid.cell_counts[top] != width)
    start = int((is_sparse[top] | is_remark).argmin())
    votes, notes = _count_votes(grid, rows[start:]), []
    if header is not False and len(grid.comment_names) == width:
        is_data = votes["name"] <= votes["number"] + votes["repeated value"]
        if match_names(hints.names, grid.comment_names) if hints.names else is_data:
            return 0, None, []
    if header is None:
        header = _is_header(grid, rows[start], votes, hints.has_header)
        notes.append(
            f"{_format_location(grid, rows[start])} is read as "
            f"{'the header' if header else 'data, not a header'}. If that is wrong, use "
            f"{format_option('header', not header)}."
        )
    while not header and start and _is_sparse_data(grid, rows[start - 1 :]):
        start -= 1
    return start, header, notes


def _count_votes(grid: CellGrid, rows: Indices) -> Counter[str]:
    """Count the cells of `rows[0]` that resemble names or values, given the cells below them."""
    votes: Counter[str] = Counter()
    if not len(columns := np.flatnonzero(grid.is_filled[rows[0]])):
        return votes
    columns = np.concatenate([columns[:30], columns[30:][-10:]])
    first, *others = zip(
        *(grid.get_column(index).take(rows[:2000]).to_pylist() for index in columns.tolist()),
        strict=True,
    )
    if len(columns) > 1 and others.count(first) < len(others) / 10:
        others = [row for row in others if row != first]  # concatenated files repeat the header
    for index, cell in enumerate(first):
        below = drop_missing(row[index] for row in others)
        counts = Counter(below)
        if is_number(cell):
            votes["number"] += 1
        elif not drop_missing([cell]):
            continue
        elif compute_match_fraction(is_number, below) > 0.9:
            votes.update(["name", "name above numbers"])
        elif cell in counts:
            votes["repeated value"] += 1
        elif list(counts.values()).count(1) < len(below) / 10:
            votes["name"] += 1  # a new value, in a column where nearly every value repeats
    return votes


def _is_header(grid: CellGrid, row: int, votes: Counter[str], default: bool) -> bool:
    if votes["repeated value"] > votes["name"]:
        return False
    cells = grid.get_row(row)
    is_range = len(cells) > 2 and cells == [str(index) for index in range(len(cells))]
    if is_range or votes["name above numbers"] > votes["number"]:
        return True
    if votes["name"] and votes["number"] and default:
        raise InputError(
            f"{_format_location(grid, row)} ({format_values(cells)}) could be a header or data: "
            f"choose with {format_option('header', True)} or {format_option('header', False)}."
        )
    return default and not votes["number"]


def _is_sparse_data(grid: CellGrid, rows: Indices) -> bool:
    votes = _count_votes(grid, rows)
    is_complete = grid.cell_counts[rows[0]] == grid.cell_counts[rows[1]]
    return is_complete and not votes["name"] and bool(votes or not grid.is_filled[rows[0], 0])


def _find_footer(grid: CellGrid, rows: Indices, is_sparse: Indices) -> int:
    """Return the index in `rows` at which only totals and remarks remain."""
    width = grid.is_filled.shape[1]
    if width == 1:
        return len(rows)
    end, is_contiguous = len(rows), True
    for index in range(end - 1, max(end - 1 - MAX_FOOTER_ROW_COUNT, end // 2, 1), -1):
        row = rows[index]
        first, *others = filter(None, grid.get_row(row)) if grid.is_filled[row].any() else [""]
        column = grid.get_column(int(grid.is_filled[row].argmax()))
        above = drop_missing(column.take(rows[1:index][-200:]).to_pylist())
        is_total = _TOTAL.fullmatch(first) and all(map(is_number, others))
        is_uneven = grid.cell_counts[row] != grid.cell_counts[rows[end // 2]]
        is_text = drop_missing([first]) and not is_number(first) and first not in above
        is_source = not others and re.match(r"(?i)(source|note)s?:", first)
        is_irregular = is_uneven or is_source or compute_match_fraction(is_number, above) > 0.9
        if not (is_text and (is_total or is_sparse[row] or is_irregular)):
            break
        # A sparse or irregular row can be data: it must be both, or have a blank line above it.
        is_contiguous &= bool(is_total or (is_sparse[row] and is_irregular))
        if is_contiguous or row - rows[index - 1] > 1 == rows[index - 1] - rows[index - 2]:
            end, is_contiguous = index, True
    return end


def _has_row_names(grid: CellGrid, rows: Indices, width: int) -> bool:
    """Return whether the header is one cell short because, as in R, row names have no name."""
    if len(rows) < 2 or grid.cell_counts[rows[0]] != width - 1:
        return False
    row_names = grid.get_column(0).take(rows[1:])
    # Two cells below one name are more often a text with an unquoted separator.
    return len(row_names.unique()) == len(row_names) and (width > 2 or row_names[0].as_py() == "1")


def _drop_extra_headers(grid: CellGrid, rows: Indices, notes: list[str]) -> Indices:
    """Return the rows below the header `rows[0]` that do not repeat or annotate it."""
    names = [name.lower() for name in grid.get_row(rows[0])]
    columns, rows = np.flatnonzero(grid.is_filled[rows[0]]), rows[1:]
    if len(rows) > 2 and {"", "class"} <= set(grid.get_row(rows[1])) <= _ORANGE_FLAGS:
        notes.append("Skipped two extra header rows, which hold Orange's column types and flags.")
        rows = rows[2:]
    if len(columns) < 2 or all(is_number(names[index]) for index in columns):
        return rows
    candidates, name_array = rows, pa.array(names)
    for index in (*columns[:5], columns[-1]):
        cells = pc.utf8_lower(grid.get_column(index).take(candidates))
        candidates = candidates[np.array(pc.is_in(cells, name_array), dtype=bool)]
    repeats = []
    for row in candidates:
        cells = [cell.lower() for cell in grid.get_row(row)]
        if cells == names:
            repeats.append(row)
        elif sorted(cells) == sorted(names):
            raise InputError(
                f"{_format_location(grid, row)} repeats the header in another order: give the "
                "concatenated files the same column order."
            )
    if repeats:
        notes.append(f"Skipped {len(repeats):,} repeated header row{'s' * (len(repeats) > 1)}.")
    return rows[~np.isin(rows, repeats)]


def _check_cell_counts(grid: CellGrid, rows: Indices, width: int) -> None:
    counts = grid.cell_counts[rows]
    is_uneven = (counts > grid.is_filled.shape[1]) | (counts < width) & (width > 1)
    if is_uneven.any():
        row, count = rows[is_uneven.argmax()], counts[is_uneven.argmax()]
        raise InputError(
            f"{_format_location(grid, row)} has {count} cell{'s' * int(count != 1)} where other "
            f"rows have {width}. Correct the row (a text that contains the separator needs quotes),"
            f" or use {format_option('separator', 'X')}, or {format_option('skip_rows', 'N')}."
        )


def _format_location(grid: CellGrid, row: int) -> str:
    return f"{grid.source}, row {row + grid.first_row_number}"
