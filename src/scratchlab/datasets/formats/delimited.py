"""CSV, TSV and space-separated text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from scratchlab.datasets.formats.cell_grid import CellGrid, build_grid, get_top_row_count
from scratchlab.datasets.formats.decompression import MAX_FILE_BYTES, MEGABYTE
from scratchlab.datasets.formats.header import find_table
from scratchlab.datasets.options import FileOptions
from scratchlab.datasets.raw_table import RawTable, TableHints, check_shape, match_names
from scratchlab.errors import InputError

# Earlier ones win a tie: where both semicolons and commas line up, the commas are decimal.
SEPARATORS = "\t;|,"
NO_SEPARATOR = "\x1f"  # a control character, so that every line is one cell
MAX_ARROW_WIDTH = 5_000  # beyond it, Arrow's cost per column outweighs its speed
_LINE = r"[^\r\n]*(?:\r\n|\r|\n|\Z)"
_COMMENT = r"#(?:[ #](?!of\b)|(?=[\r\n]))"  # but not #N/A, #hashtag or "# of rooms"


def read_delimited(text: str, source: str, options: FileOptions, hints: TableHints) -> RawTable:
    csv.field_size_limit(MAX_FILE_BYTES)
    separator, skipped_count = options.separator, options.skip_rows or 0
    if excel_hint := re.match(r'"?sep=([;,|\t])"?\r?\n', text):
        separator, skipped_count = separator or excel_hint[1], max(skipped_count, 1)
    text = _skip_lines(text, skipped_count)
    # In a file of one text per line, a line that starts with # is a text.
    block = re.match(rf"(?:{_COMMENT}{_LINE})+", text) if 1 not in hints.column_counts else None
    comments = re.findall(rf"(?!\Z){_LINE}", block[0]) if block else []
    text, skipped_count = text[sum(map(len, comments)) :], skipped_count + len(comments)

    separator = separator or _detect_separator(text[: 3 * MEGABYTE], hints)
    if separator != " " and '"' not in text:  # every separator ends a cell
        check_shape(source, text.count(separator), 1)
    text = _normalize_spacing(text, separator)
    quote = _detect_quote(text, separator)
    if _find_unclosed_quote(text, separator, quote) is not None:
        doubled = text.replace('\\"', '""')  # R escapes a quote with a backslash
        if (offset := _find_unclosed_quote(doubled, separator, quote)) is None:
            text = doubled
        elif separator in ("\t", NO_SEPARATOR):  # these two are often written with no quoting
            quote = ""
        else:
            raise InputError(
                f"{source}, line {skipped_count + text.count('\n', 0, offset) + 1}: a cell opens "
                "with a quote but does not end with one. Close it, and double any quote inside it."
            )
    grid = _parse_grid(text, source, separator, quote, skipped_count)
    if comments:
        line = _normalize_spacing(comments[-1].lstrip("# "), separator)
        grid.comment_names = next(_parse_rows(line, separator, quote), [])
    return replace(find_table(grid, options.header, hints), separator=separator)


def _skip_lines(text: str, count: int) -> str:
    return text[sum(len(line[0]) for line in islice(re.finditer(_LINE, text), count)) :]


def _parse_rows(text: str, separator: str, quote: str) -> Iterator[list[str]]:
    # `io.StringIO` would copy the text, at four bytes per character.
    return csv.reader(
        (line[0] for line in re.finditer(rf"(?!\Z){_LINE}", text)),
        delimiter=separator,
        skipinitialspace=True,
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
    )


def _parse_grid(text: str, source: str, separator: str, quote: str, skipped_count: int) -> CellGrid:
    width, _ = _measure_width(text, separator, quote)
    check_shape(source, 1, width)
    reader = _parse_rows(text, separator, quote)
    rows = ([] if _is_comment(row, separator, width) else row for row in reader)
    # Titles make the first rows uneven, so only the others are given to the faster parser.
    top_rows = list(islice(rows, get_top_row_count(width)))
    remainder = _skip_lines(text, reader.line_num)  # type: ignore[attr-defined]
    table = _parse_even_rows(remainder, separator, quote, width)
    if table is None:
        return build_grid(source, chain(top_rows, rows), width, skipped_count)
    check_shape(source, len(top_rows) + len(table), width)
    top = build_grid(source, top_rows, width, skipped_count)
    chunks = ([top.get_column(index), *column.chunks] for index, column in enumerate(table.columns))
    cells = pc.utf8_trim_whitespace(pa.concat_arrays(chain.from_iterable(chunks)))
    cell_counts = np.append(top.cell_counts, np.full(len(table), width))
    return replace(top, cells=cells, cell_counts=cell_counts)


def _parse_even_rows(text: str, separator: str, quote: str, width: int) -> pa.Table | None:
    """Parse with Arrow, which is ten times as fast but accepts no uneven row or padded quote."""
    has_padded_quote = quote and re.search(f"{re.escape(separator)} +{quote}", text)
    if separator == " " or has_padded_quote or "\n#" in text or width > MAX_ARROW_WIDTH:
        return None
    schema = pa.schema((str(index), pa.string()) for index in range(width))
    try:
        return arrow_csv.read_csv(
            io.BytesIO(text.encode()),
            arrow_csv.ReadOptions(column_names=schema.names, block_size=64 * MEGABYTE),
            arrow_csv.ParseOptions(
                delimiter=separator,
                quote_char=quote or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            arrow_csv.ConvertOptions(column_types=schema),
        )
    except pa.ArrowInvalid:
        return None


def _is_comment(row: list[str], separator: str, width: int) -> bool:
    if width == 1 or not row or not row[0].startswith("#"):
        return False
    has_marker = bool(re.match(_COMMENT, f"{separator.join(row[:2])}\n"))
    return len(row) == 1 or (has_marker and (len(row) != width or separator == " "))


def _measure_width(text: str, separator: str, quote: str) -> tuple[int, float]:
    """Return the commonest cell count above 1 in the first rows, and the fraction that have it."""
    widths, character_count = [], 0
    for row in islice(_parse_rows(text, separator, quote), 200):
        if line := "".join(row).strip():
            widths.append(len(row))
        character_count += len(line) + len(row)
        if character_count > MEGABYTE and len(widths) > 2:
            break
    if separator == " " and len(widths) == 2 and widths[1] == widths[0] + 1:
        del widths[0]  # one row, below a header that has no cell for the row names
    width, count = (Counter(width for width in widths if width > 1).most_common(1) or [(1, 0)])[0]
    return width, count / max(len(widths), 1)


def _detect_separator(sample: str, hints: TableHints) -> str:
    if re.match(r'("[^"]*" )*"[^"]*"\r?\n"\d+" \S', sample):  # R's `write.table`
        return " "
    widths, fractions, scores = {}, {}, {}
    for separator in SEPARATORS + " ":
        text = _normalize_spacing(sample, separator)
        quote = _detect_quote(text, separator)
        widths[separator], fractions[separator] = _measure_width(text, separator, quote)
        # A separator that cuts through quoted cells is probably part of their text.
        offset = _find_unclosed_quote(text.replace('\\"', '""'), separator, quote)
        cuts_cells = separator != "\t" and offset is not None and offset < MEGABYTE
        scores[separator] = fractions[separator] / (3 if cuts_cells else 1)
    best = max(SEPARATORS, key=scores.__getitem__)
    if 1 in hints.column_counts:  # in a file of one text per line, a comma is only punctuation
        rows = (row for row in islice(_parse_rows(sample, best, '"'), 50) if len(row) > 1)
        if any(match_names(hints.names, row) for row in rows):
            return best
        if len(match_names(hints.names, re.split(r"[\r\n]", sample, maxsplit=1)[0].split())) > 1:
            return " "
        return best if fractions[best] > (0.5 if best == "\t" else 0.99) else NO_SEPARATOR
    # Numbers that are aligned with spaces may have a tab between some columns.
    is_aligned = best == "\t" and widths[" "] > widths[best] and re.search(r"\d  +-?\d", sample)
    if (scores[best] < 0.5 and fractions[" "] > 0.6) or (is_aligned and fractions[" "] > 0.9):
        return " "
    return best


def _normalize_spacing(text: str, separator: str) -> str:
    """Return `text` without the extra tabs and spaces that only align its columns."""
    if separator == " ":
        return re.sub(r"(?<! ) ++(?=[\r\n]|\Z)", "", text.replace("\t", " "))
    if separator == "\t" and "\t\t" in text:
        lines = re.split(r"\r\n?|\n", text)
        if len({line.count("\t") for line in lines if line.strip()}) > 1:
            lines = ["\t".join(filter(str.strip, line.split("\t"))) for line in lines]
            if len({line.count("\t") for line in lines if line}) == 1:
                return "\n".join(lines)
    return text


def _detect_quote(text: str, separator: str) -> str:
    """Return the single quote if cells are enclosed in it, and never in double quotes."""
    edge, sample = re.escape(separator) + r"\r\n", text[: MEGABYTE // 10]
    quotes = re.findall(rf"""(?<![^{edge}]) ?(["'])""", sample)
    is_single = set(quotes) == {"'"} and _find_unclosed_quote(text, separator, "'") is None
    return "'" if is_single else '"'


def _find_unclosed_quote(text: str, separator: str, quote: str) -> int | None:
    """Return the offset of a quote that opens a cell but does not end it, and so merges rows."""
    edge = re.escape(separator) + r"\r\n"
    # An apostrophe can start a text, so a cell in single quotes must end on its line.
    content = '[^"]' if quote == '"' else r"[^'\r\n]"
    closed_cell = rf"{quote}(?:{content}++|{quote}{quote})*+{quote}(?= *(?:[{edge}]|\Z))"
    at_start = rf"(?:(?<![^{edge}])|(?<=[{edge}] ))"
    valid = re.match(rf"(?:[^{quote}]++|{at_start}{closed_cell}|(?!{at_start}){quote})*+", text)
    return valid.end() if valid and valid.end() < len(text) else None
