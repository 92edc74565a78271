"""CSV output in which a spreadsheet evaluates no cell as a formula."""

import re
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# A sign starts a formula too, unless all that follows is a number: the label -1 stays -1.
FORMULA_PATTERN = re.compile(r"\s*(?:[=@]|[+-](?!(?:\d+[.,]?\d*(?:[eE][+-]?\d+)?)?$))")
QUOTING_PATTERN = re.compile('[",\r\n]')
BLOCK_ROW_COUNT = 50_000


def write_csv(table: pd.DataFrame, destination: Path | BinaryIO) -> None:
    """Write UTF-8, with an apostrophe before each cell or column name that starts a formula.

    Arrow formats numbers ten times as fast as pandas, but its own CSV writer quotes every string.
    """
    if isinstance(destination, Path):
        with destination.open("wb") as file:
            return write_csv(table, file)
    header = _format_strings(pd.Series(table.columns)).to_pylist()
    destination.write(f"{','.join(header)}\n".encode())
    for start in range(0, len(table), BLOCK_ROW_COUNT):
        block = table.iloc[start : start + BLOCK_ROW_COUNT]
        columns = [_format_column(column) for _, column in block.items()]
        lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
        destination.write("\n".join([*lines.to_pylist(), ""]).encode())


def _format_column(column: pd.Series) -> pa.Array:
    if column.dtype.kind not in "iuf":
        return _format_strings(column)
    cells = pa.array(column).cast(pa.string())
    if column.dtype.kind != "f":
        return cells
    is_integral = pc.ascii_is_decimal(pc.ascii_ltrim(cells, "-"))  # so that it is read as a float
    return pc.if_else(is_integral, pc.binary_join_element_wise(cells, ".0", ""), cells)


def _format_strings(cells: pd.Series) -> pa.Array:
    codes, distinct_values = pd.factorize(cells)
    strings = pa.array(
        [_escape_cell(str(value)) for value in distinct_values.tolist()], pa.string()
    )
    return strings.take(pa.array(codes, mask=codes < 0))


def _escape_cell(text: str) -> str:
    text = f"'{text}" if FORMULA_PATTERN.match(text) else text
    return '"' + text.replace('"', '""') + '"' if QUOTING_PATTERN.search(text) else text
