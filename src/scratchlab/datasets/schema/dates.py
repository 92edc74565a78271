"""Dates and times in any unambiguous spelling, as local wall-clock times."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scratchlab.datasets.options import DateOrder, format_option
from scratchlab.datasets.raw_table import RawTable
from scratchlab.datasets.schema.cell_parsing import MISSING_AMONG_NUMBERS, to_strings
from scratchlab.errors import InputError

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_TIME = (
    r"(?:t|\b)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?:z|[a-z]{2,4}t|utc|msk)?(?:[-+]\d\d?(?::?\d\d)?)?)(?: ?\(\w+\)|\[\S+\])?"
)
# Applied in order to the lower-case text without its time, they leave fields joined by hyphens.
_REWRITES = {
    r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(?:of|at)\b": "",
    r"(\d)(?:st|nd|rd|th)\b": r"\1",
    rf"({_MONTH})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?": r"-\1-",
    r"^((?:19|20)\d\d)(\d\d)(\d\d)$": r"\1-\2-\3",
    r"^(\d{4})[-/](\d\d)$": r"\1-\2-01",
    r"[-/., 年月日년월일]+": "-",
    r"^-|-$": "",
}
_UNAMBIGUOUS_FORMATS = ("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%b-%Y", "%d-%b-%y")
_FORMATS_BY_ORDER: dict[DateOrder, tuple[str, ...]] = {
    "dmy": ("%d-%m-%Y", "%d-%m-%y"),
    "mdy": ("%m-%d-%Y", "%m-%d-%y"),
    "ymd": ("%y-%m-%d",),
}
# A fast test, which spares most columns the parsing.
resembles_date = re.compile(
    rf"(?i)(?=.{{6,60}}$)(?:(?:19|20)\d\d(?:\d{{4}}(?:$|t)|[-/]\d\d$)"
    rf"|.*(?:\d[-/.年년] ?\d\d?[-/.月월] ?\d|{_MONTH}.*\d))"
).match


def parse_dates(cells: pd.Series, date_order: DateOrder | None = None) -> pd.Series | None:
    """Return `cells` as `datetime64[us]`, or None unless they are dates with one interpretation.

    A missing value becomes NaT, and a time zone is dropped. `date_order` settles 01/02/2024.
    """
    strings = pa.array(cells.astype("str"), pa.string(), from_pandas=True)
    interpretations, is_invalid = interpret_dates(strings, date_order)
    if len(interpretations) != 1 or is_invalid.any():
        return None
    (dates,) = interpretations.values()
    return None if np.isnat(dates).all() else pd.Series(dates, cells.index, name=cells.name)


def to_dates(
    table: RawTable, name: str, date_order: DateOrder | None
) -> tuple[DateOrder | None, np.ndarray]:
    """Return the field order of a column and its dates."""
    strings = to_strings(table, name)
    interpretations, is_invalid = interpret_dates(strings, date_order)
    if is_invalid.any():
        index = int(is_invalid.argmax())
        order = f" in the order {date_order}" if date_order else ""
        raise InputError(
            f"{table.format_location(index, name)}: {strings[index].as_py()[:40]!r} is not a "
            f"date{order}. Correct it, or leave the cell empty."
        )
    if len(interpretations) > 1:
        raise InputError(
            f"{table.source}, column {name!r}: the order of day, month and year is ambiguous. Set "
            f"it with {format_option('date_order', ' or '.join(map(str, interpretations)))}."
        )
    return interpretations.popitem()


def interpret_dates(
    strings: pa.Array, date_order: DateOrder | None = None
) -> tuple[dict[DateOrder | None, np.ndarray], np.ndarray]:
    """Return the dates under each field order that fits best, and a mask of the non-dates.

    The only key is None if no value depends on the order.
    """
    strings = pc.utf8_trim_whitespace(strings).fill_null("")
    is_missing = pc.or_(
        pc.is_in(strings, pa.array(list(MISSING_AMONG_NUMBERS))),
        pc.starts_with(strings, "0000-00-00"),
    )
    strings = pc.utf8_lower(strings)
    # Days repeat, so each distinct one is parsed once.
    codes, days = pd.factorize(pd.array(pc.replace_substring_regex(strings, _TIME, " "), "str"))
    days = pd.Series(days).str.strip()
    for pattern, replacement in _REWRITES.items():
        days = days.str.replace(pattern, replacement, regex=True)
    unambiguous = _parse_days(days, _UNAMBIGUOUS_FORMATS)
    orders = [date_order] if date_order else list(_FORMATS_BY_ORDER)
    by_order = {order: _parse_days(days, _FORMATS_BY_ORDER[order]) for order in orders}
    best_count = max(dates.count() for dates in by_order.values())
    by_order = {order: dates for order, dates in by_order.items() if dates.count() == best_count}
    # 31/01/24 could be in 2031. That is plausible only if it brings the dates closer together.
    spans = {order: dates.max() - dates.min() for order, dates in by_order.items()}
    if "ymd" in spans and any(spans["ymd"] >= spans[order] for order in spans if order != "ymd"):
        del by_order["ymd"]
    times = _parse_times(strings)
    interpretations: dict[DateOrder | None, np.ndarray] = {
        order if best_count else None: unambiguous.fillna(dates).to_numpy()[codes] + times
        for order, dates in by_order.items()
    }
    first, *others = interpretations.values()
    if others and all(np.array_equal(first, other, equal_nan=True) for other in others):
        interpretations = {None: first}
    return interpretations, np.isnat(first) & ~np.array(is_missing, dtype=bool)


def _parse_days(days: pd.Series, formats: tuple[str, ...]) -> pd.Series:
    dates = pd.Series(pd.NaT, days.index, dtype="datetime64[us]")
    for date_format in formats:
        parsed = pd.to_datetime(days[dates.isna()], format=date_format, errors="coerce")
        dates = dates.fillna(parsed.astype("datetime64[us]"))
    return dates


def _parse_times(strings: pa.Array) -> np.ndarray:
    """Return each value's time since midnight, which is zero where it has no time."""
    fields = pc.extract_regex(strings, _TIME)
    hour, minute, second = (
        np.array(pc.utf8_lpad(pc.struct_field(fields, name).fill_null(""), 1, "0").cast("float64"))
        for name in ("hour", "minute", "second")
    )
    half = np.array(pc.struct_field(fields, "half").fill_null(""))
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    return np.round((hour * 3600 + minute * 60 + second) * 1e6).astype("timedelta64[us]")
