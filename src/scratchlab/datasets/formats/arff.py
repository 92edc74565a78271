"""Weka's ARFF, dense or sparse."""

import re

import pyarrow as pa
lazy from sklearn.externals import _arff  # unlike SciPy's reader, it takes strings and sparse rows

from scratchlab.datasets.formats.cell_grid import build_grid
from scratchlab.datasets.raw_table import RawTable, build_table, check_shape
from scratchlab.errors import InputError

ARFF_SIGNATURE = re.compile(r"(?i)(?:\s|%[^\r\n]*+)*+@relation\s")
_NUMBER_OR_DATE_TYPE = (
    r"""(?im)^(@attribute (?:'.*?'|".*?"|\S+))\s+(?:numeric|real|integer|date)\b.*"""
)


def read_arff(text: str, source: str) -> RawTable:
    text = re.sub(r"(?m)^[ \t]*(@\w+)[ \t]+", r"\1 ", re.sub(r"\r\n?", "\n", text))
    # Read as strings, numbers and dates are parsed by the same rules as in every other format.
    text = re.sub(_NUMBER_OR_DATE_TYPE, r"\1 string", text)
    try:
        document = _arff.loads(text, return_type=_arff.DENSE_GEN)
        names, types = zip(*document["attributes"], strict=True)
        check_shape(source, text.count("\n") - len(names), len(names))
        rows = ([cell or "" for cell in row] for row in document["data"])
        grid = build_grid(source, rows, len(names), 0)
    except (_arff.ArffException, ValueError, IndexError, TypeError, pa.ArrowException) as error:
        if isinstance(error, InputError):
            raise
        # The reader's messages have a placeholder for a line number, which it does not always set.
        reason = re.sub(r",? (at|in) line %d", "", getattr(error, "message", None) or str(error))
        raise InputError(f"{source} is not valid ARFF: {reason[:120]!r}") from None
    table = build_table(source, names, map(grid.get_column, range(len(names))))
    for name, attribute_type in zip(table.columns, types, strict=True):
        if isinstance(attribute_type, list):
            table.declared_kinds[name] = "categorical"
    return table
