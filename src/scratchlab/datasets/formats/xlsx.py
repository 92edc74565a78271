"""A sheet of an xlsx workbook, as the text that its CSV export would hold."""

import io
import re
import zipfile
from itertools import chain
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from scratchlab.datasets.formats.cell_grid import build_grid
from scratchlab.datasets.formats.decompression import MEGABYTE, check_size
from scratchlab.datasets.formats.header import find_table
from scratchlab.datasets.options import FileOptions, format_option
from scratchlab.datasets.raw_table import RawTable, TableHints, format_values, match_names
from scratchlab.errors import InputError

MAX_WORKBOOK_BYTES = 500 * MEGABYTE  # decompressed
MAX_SPARSE_SHEET_AREA = 5_000_000  # calamine allocates every cell between a sheet's corners


def read_xlsx(
    parts: dict[str, bytes], source: str, options: FileOptions, hints: TableHints
) -> RawTable:
    """Read a workbook, given the members of its zip archive."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, xml in parts.items():
            if b"sheetData" in xml:
                _check_sheet_size(xml, parts.get("xl/sharedStrings.xml", b""), source)
                xml = _apply_zero_padding(xml, parts.get("xl/styles.xml", b""))
            archive.writestr(name, xml)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(buffer.getvalue()))
        sheet = _select_sheet(workbook, source, options.sheet, hints)
    except CalamineError as error:
        raise InputError(f"{source} is not a valid xlsx workbook ({str(error)!r}).") from None
    rows, skipped_count = sheet.to_python(skip_empty_area=False), options.skip_rows or 0
    cells = (list(map(_format_cell, row)) for row in rows[skipped_count:])
    grid = build_grid(source, cells, len(rows[0]) if rows else 1, skipped_count)
    table = find_table(grid, options.header, hints)
    if len(workbook.sheet_names) > 1:
        table.notes.insert(0, f"Read the sheet {sheet.name!r}.")
    return table


def _select_sheet(
    workbook: CalamineWorkbook, source: str, name: str | None, hints: TableHints
) -> CalamineSheet:
    if name is None:
        metadata = workbook.sheets_metadata
        names = [sheet.name for sheet in metadata if sheet.visible == SheetVisibleEnum.Visible]
    else:
        names = list(match_names([name], workbook.sheet_names).values())
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    sheets = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    sheets = [
        sheet
        for sheet in sheets
        if match_names(hints.names, list(map(str, chain(*sheet.to_python(nrows=50)))))
    ] or sheets
    if len(sheets) != 1:
        raise InputError(
            f"{source} has the sheets {format_values(workbook.sheet_names)}: choose one with "
            f"{format_option('sheet', 'NAME')}."
        )
    return sheets[0]


def _format_cell(value: Any) -> str:
    return repr(value).removesuffix(".0") if type(value) is float else str(value)


def _check_sheet_size(xml: bytes, shared_strings: bytes, source: str) -> None:
    """Refuse a sheet that is small on disk but would fill memory once loaded."""
    columns = set(re.findall(rb' r="([A-Z]{1,3})\d+"[^>]*+(?<!/)>', xml)) or {b"A"}
    last_column = max(columns, key=lambda letters: (len(letters), letters))
    width = sum(26**power * (letter - 64) for power, letter in enumerate(reversed(last_column)))
    last_cell = re.match(rb'(?s).* r="[A-Z]+(\d{1,9})"[^>]*+(?<!/)>', xml)
    if last_cell and width * int(last_cell[1]) > max(MAX_SPARSE_SHEET_AREA, len(xml) // 10):
        raise InputError(
            f"{source} has a nearly empty sheet that extends to column {last_column.decode()} and "
            f"row {int(last_cell[1]):,}: delete the cells outside the table."
        )
    if lengths := [len(item) for item in re.split(rb"<(?:\w+:)?si\b", shared_strings)[1:]]:
        indices = map(int, re.findall(rb' t="s"[^>]*>\s*<[\w:]+>(\d{1,9})<', xml))
        size = sum(lengths[index] for index in indices if index < len(lengths))
        check_size(source, (len(xml) + len(shared_strings)) // 10, size, MAX_WORKBOOK_BYTES)


def _apply_zero_padding(xml: bytes, styles: bytes) -> bytes:
    """Turn a 7 that has the number format 000 into the text 007. calamine ignores formats."""
    digit_counts = {
        re.findall(rb'numFmtId="(\d*)"|$', element)[0]: len(zeros)
        for element, zeros in re.findall(rb'(<numFmt [^>]*formatCode="(00+)"[^>]*>)', styles)
    }
    format_ids = re.findall(rb'<xf [^>]*?numFmtId="(\d+)"', styles.partition(b"<cellXfs")[2])
    for style, format_id in enumerate(format_ids):
        if count := digit_counts.get(format_id):
            cell = rb' s="%d"(?: t="n")?><v>(\d+)(?=<)' % style
            xml = re.sub(cell, lambda match, n=count: b' t="str"><v>' + match[1].zfill(n), xml)  # type: ignore[misc]
    return xml
