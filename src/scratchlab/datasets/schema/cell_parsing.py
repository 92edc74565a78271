"""What a cell means: a missing value, a number, a category or a text."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import batched
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scratchlab.datasets.options import format_kind_option, format_option
from scratchlab.datasets.raw_table import RawTable, is_numeric, is_scalar
from scratchlab.errors import InputError

NA_WORDS = frozenset({"NA", "na", "None"})  # categories, unless the other values are numbers
MISSING = NA_WORDS | {
    *("", "?", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN"),
    *("NaT", "NULL", "null", "Null", "\\N", "missing", "Missing", "MISSING"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
}
# Among words these can be real categories, such as a sign or "no symptoms".
MISSING_AMONG_NUMBERS = MISSING | {"-", "--", "–", "—", ".", "none", "NONE", "unknown", "Unknown"}

# Both Python's `re` and Arrow's RE2 compile these patterns.
_SPACES, _CURRENCIES = " \xa0\u2009\u202f", "$¢£¤¥֏৳฿₠-₿﷼＄￠￡￥"
_THOUSANDS = {".": f"[,{_SPACES}'’]", ",": f"[.{_SPACES}'’]"}


def _build_number_pattern(mark: str) -> str:
    prefix, suffix = f"(?:[{_CURRENCIES}][{_SPACES}]*)?", f"(?:[{_SPACES}]?[%{_CURRENCIES}])?"
    integer = rf"(?:[1-9]\d{{0,2}}(?:{_THOUSANDS[mark]}\d{{3}})+|\d+)"
    number = rf"{prefix}(?:{integer}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?{suffix}"
    signed = rf"[-+−]?{number}|{integer}[{mark}]\d+-|\({number}\){suffix}"  # 4.20- and (4.2) too
    return rf"^(?:-?\d+(?:[{mark}]\d+)?|{prefix}(?:{signed}))$"


_NUMBER = {mark: re.compile(_build_number_pattern(mark), re.ASCII) for mark in _THOUSANDS}
_ISO_DATE = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?$"
is_number = re.compile(
    "|".join([*map(_build_number_pattern, _THOUSANDS), "(?i:[-+]?inf(?:inity)?$)"]), re.ASCII
).match


def drop_missing(values: Iterable[str | None]) -> list[str]:
    return [value for value in values if value and value not in MISSING_AMONG_NUMBERS]


def compute_match_fraction(predicate: Callable[[str], Any], values: Collection[str]) -> float:
    return len(list(filter(predicate, values))) / max(len(values), 1)


def sample_values(table: RawTable, name: str) -> list[str]:
    """Return up to 2,000 non-missing values of a column, and fewer if the table is wide."""
    size, column = min(max(3_000_000 // len(table.columns), 50), 2000), table.columns[name]
    if len(column) > size:
        values = drop_missing(
            _cast_to_strings(column.take(_get_indices(len(column), size))).to_pylist()
        )
        if len(values) > size / 2:
            return values
        column = _replace_with_null(_cast_to_strings(column), MISSING_AMONG_NUMBERS).drop_null()
        column = column.take(_get_indices(len(column), size))
    return drop_missing(_cast_to_strings(column).to_pylist())


@lru_cache
def _get_indices(count: int, size: int) -> pa.Array:
    indices = np.random.default_rng(0).choice(count, min(size, count), replace=False)
    return pa.array(np.sort(indices))


def to_strings(table: RawTable, name: str) -> pa.Array:
    column = table.columns[name]
    if not is_scalar(column):
        raise InputError(
            f"{table.source}: column {name!r} holds {column.type}, not numbers or text. Flatten "
            f"it, or exclude it with {format_kind_option(name, 'ignored')}."
        )
    return _cast_to_strings(column)


def _cast_to_strings(column: pa.Array) -> pa.Array:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_string(column.type):
        return column
    strings = column.cast(pa.string())
    return _replace_with_null(strings, ["nan"]) if pa.types.is_floating(column.type) else strings


def to_texts(table: RawTable, name: str) -> pa.Array:
    texts = _replace_with_null(to_strings(table, name), MISSING)
    if pc.any(pc.match_substring(texts, "\r")).as_py():
        texts = pc.replace_substring_regex(texts, "\r\n?", "\n")
    # An accent can be part of its letter or a separate character.
    if _match_pattern(texts, r"[\p{M}\x{1100}-\x{11FF}]").any():
        composed = [text and unicodedata.normalize("NFC", text) for text in texts.to_pylist()]
        texts = pa.array(composed, pa.string())
    return texts


def to_categories(table: RawTable, name: str, na_categories: Collection[str]) -> pa.Array:
    """Return the values, spelled so that 3 and 3.0, or True and TRUE, are equal in any format."""
    missing = {value for value in MISSING if value.lower() not in map(str.lower, na_categories)}
    encoded = _replace_with_null(to_strings(table, name), missing).dictionary_encode()
    categories = [
        value.lower()
        if value.lower() in ("true", "false")
        else re.sub(r"^(-?\d+)\.0$", r"\1", unicodedata.normalize("NFC", value))
        for value in encoded.dictionary.to_pylist()
    ]
    return pa.array(categories, pa.string()).take(encoded.indices)


def to_numbers(
    table: RawTable, names: Sequence[str], decimal: str
) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield each column as float64. Short columns are parsed together, for wide tables."""
    for batch in batched(names, 1 + 500_000 // (len(table) + 1), strict=False):
        typed = {name for name in batch if _is_numeric_or_boolean(table.columns[name])}
        strings = [to_strings(table, name) for name in batch if name not in typed]
        numbers, is_invalid = _parse_numbers(pa.chunked_array(strings, pa.string()), decimal)
        shape = len(strings), len(table)
        parsed = zip(numbers.reshape(shape), is_invalid.reshape(shape), strict=True)
        for name in batch:
            if name in typed:
                values = table.columns[name].to_numpy(zero_copy_only=False).astype(np.float64)
            else:
                values, is_row_invalid = next(parsed)
                if is_row_invalid.any():
                    values = _parse_days_since_epoch(table, name, int(is_row_invalid.argmax()))
            if (is_infinite := np.isinf(values)).any():
                raise InputError(
                    f"{table.format_location(int(is_infinite.argmax()), name)} is infinite: "
                    "replace it with a number, or leave the cell empty."
                )
            yield name, values


def _is_numeric_or_boolean(column: pa.Array) -> bool:
    return is_numeric(column) or pa.types.is_boolean(column.type)


def _parse_numbers(strings: pa.ChunkedArray, decimal: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the numbers, with NaN for a missing value, and a mask of the other non-numbers."""
    strings = _replace_with_null(strings.combine_chunks(), MISSING_AMONG_NUMBERS)
    if decimal == "." or not pc.any(pc.match_substring(strings, ".")).as_py():
        try:  # plain numbers first, because patterns take ten times as long
            plain = strings if decimal == "." else pc.replace_substring(strings, ",", ".")
            return np.asarray(plain.cast(pa.float64())), np.zeros(len(strings), dtype=bool)
        except pa.ArrowInvalid:
            pass
    is_valid = _match_pattern(strings, _NUMBER[decimal].pattern)
    digits = pc.if_else(is_valid, strings, None)
    digits = pc.replace_substring_regex(digits, rf"^[^\d.,]+|{_THOUSANDS[decimal]}|[^\d.,]+$", "")
    numbers = np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
    signs = np.where(_match_pattern(strings, r"^\D*[-−(]|-$"), -1, 1)
    divisors = np.where(_match_pattern(strings, "%"), 100, 1)
    return signs * numbers / divisors, ~is_valid & np.array(strings.is_valid(), dtype=bool)


def _parse_days_since_epoch(table: RawTable, name: str, invalid_index: int) -> NDArray[Any]:
    """Read a numeric column of ISO dates. Any other non-number is an error."""
    strings = _replace_with_null(to_strings(table, name), MISSING_AMONG_NUMBERS)
    try:
        if _match_pattern(strings.drop_null(), _ISO_DATE).all():
            dates = np.asarray(strings.cast(pa.timestamp("us")))
            return (dates - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    except pa.ArrowInvalid:
        pass
    value, remedy = strings[invalid_index].as_py(), "Write a plain number, leave the cell empty"
    if is_number(value):
        remedy = f"Use one decimal mark throughout, set it with {format_option('decimal', 'MARK')}"
    raise InputError(
        f"{table.format_location(invalid_index, name)}: {value[:40]!r} is not a number. {remedy}, "
        f"or change the column's kind with {format_kind_option(name, 'categorical')}."
    )


def detect_decimal_mark(table: RawTable, names: Iterable[str], default: str | None = None) -> str:
    """Return the mark that the columns show, as in 1,5. A number like 1,234 shows neither."""
    counts, ambiguity = dict.fromkeys(_NUMBER, 0), None
    for name in names:
        if is_numeric(table.columns[name]) or not is_scalar(table.columns[name]):
            continue
        for value in sample_values(table, name):
            if "." in value or "," in value:
                marks = [mark for mark, pattern in _NUMBER.items() if pattern.match(value)]
                if len(marks) == 1:
                    counts[marks[0]] += 1
                # Unless semicolons separate the cells, a lone point is a decimal point.
                elif marks and ("," in value or table.separator == ";"):
                    ambiguity = ambiguity or f"column {name!r} has {value!r}"
        if max(counts.values()) > 10_000:
            break
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    if ambiguity and not default:
        raise InputError(
            f"{table.source}: {ambiguity}, where the mark may separate decimals or thousands. Set "
            f"the decimal mark with {format_option('decimal', '. or --decimal ,')}."
        )
    return default or "."


def _match_pattern(strings: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.array(pc.match_substring_regex(strings, pattern).fill_null(False), dtype=bool)


def _replace_with_null(strings: pa.Array, values: Collection[str]) -> pa.Array:
    is_missing = pc.is_in(strings, pa.array(list(values)))
    return pc.if_else(is_missing, None, strings) if is_missing.true_count else strings
