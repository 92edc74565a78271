"""JSON Lines, or a JSON array, of one object per row."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from scratchlab.datasets.raw_table import RawTable, build_table, check_shape
from scratchlab.errors import InputError

JSON_SIGNATURE = re.compile(r'\s*(?:(?://|```).*\s*)?(?:\[\s*)?\{\s*"')
# Numbers stay as they are written, so that a column's type does not depend on its first rows.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def read_json_lines(text: str, source: str) -> RawTable:
    columns: dict[str, dict[int, bytes | None]] = defaultdict(dict)  # cells by row number
    list_columns, row_count = set(), 0
    try:
        for row_count, record in enumerate(_decode_records(text), 1):
            if not isinstance(record, dict):
                raise InputError(f"{source}, row {row_count}, is not a JSON object.")
            for name, value in _flatten_record(record):
                if isinstance(value, list):
                    list_columns.add(name)
                if value is not None:  # JSON can hold half of a surrogate pair, which UTF-8 cannot
                    value = str(value).encode(errors="replace")
                columns[name][row_count] = value
            check_shape(source, row_count, len(columns))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON Lines ({error}).") from None
    row_numbers = range(1, row_count + 1)
    arrays = (pa.array(map(cells.get, row_numbers), pa.string()) for cells in columns.values())
    table = build_table(source, list(columns), arrays)
    table.declared_kinds = dict.fromkeys(list_columns, "ignored")
    return table


def _decode_records(text: str) -> Iterator[Any]:
    offset, next_character = 0, re.compile(r"\S")
    while start := next_character.search(text, offset):
        value, offset = _DECODER.raw_decode(text, start.start())
        yield from value if isinstance(value, list) else [value]


def _flatten_record(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
