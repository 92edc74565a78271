"""Which kind each column is."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scratchlab.datasets.options import ColumnKind, DateOrder, FileOptions, format_kind_option
from scratchlab.datasets.raw_table import RawTable, format_values, is_scalar, match_names
from scratchlab.datasets.schema.cell_parsing import (
    compute_match_fraction,
    is_number,
    sample_values,
    to_strings,
)
from scratchlab.datasets.schema.dates import interpret_dates, resembles_date, to_dates
from scratchlab.errors import InputError

MAX_INFERRED_CATEGORY_COUNT = 1_000

_ID_NAME = re.compile(
    r"(?i:(^|[\s_.-])(id|uuid|guid)$|^id[\s_.-]"
    r"|^(index|idx|no\.?|nr\.?|#|row[\s_]?(no|num|number|id|names)?|unnamed[:_] ?0)$)"
    r"|[a-z]I[dD]$|编号|序号"
)
_CODE_NAME = re.compile(r"(?i)zip|post|plz|code|fips|phone|account|sku|(\b|_)(no|nr|number)\b")
_UNNAMED = re.compile(r"(?i)unnamed[:_] ?\d+")
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]")
_NUMBER_WITH_UNIT = re.compile(r"[-+]?[\d.,]+(?: [^\d\s]{1,6}|[a-zµ°][a-zCF]{0,3})")
# In Chinese, Japanese and Thai, which have no spaces, two characters count as a word.
_WORD = re.compile(r"[ぁ-ヿ㐀-鿿ก-๛]{1,2}|[^\sぁ-ヿ㐀-鿿]+")


@dataclass
class ColumnType:
    kind: ColumnKind
    reason: str = ""  # shown to the user
    is_id: bool = False
    date_order: DateOrder | None = None


def resolve_column_types(
    table: RawTable, names: Sequence[str], options: FileOptions
) -> dict[str, ColumnType]:
    """Return each column's type, as declared or else inferred, and add notes to `table`."""
    declared = match_declared_kinds(options, names, table.source)
    types, names_by_reason = {}, defaultdict(list)
    for name in names:
        match declared.get(name) or table.declared_kinds.get(name):
            case None:
                column_type = _infer_type(table, name, options.date_order)
            case "ignored" if name in declared:
                column_type = ColumnType("ignored", is_id=_infer_type(table, name, None).is_id)
            case "ignored":
                column_type = ColumnType("ignored", "it holds lists")
            case "date":
                date_order, _ = to_dates(table, name, options.date_order)
                column_type = ColumnType("date", date_order=date_order)
            case kind:
                column_type = ColumnType(kind)
        types[name] = column_type
        if column_type.reason:
            names_by_reason[f"{column_type.kind}: {column_type.reason}"].append(name)
    notes = [
        f"{'Column' if len(group) == 1 else 'Each of'} {format_values(group)} is {reason}."
        for reason, group in names_by_reason.items()
    ]
    if all(column_type.kind == "ignored" for column_type in types.values()):
        raise InputError(
            f"{table.source} has no column to learn from. {' '.join(notes[:3])} To use a column, "
            f"give it a kind with {format_kind_option('NAME', 'text')}."
        )
    table.notes += notes
    return types


def match_declared_kinds(
    options: FileOptions, names: Sequence[str], source: str
) -> dict[str, ColumnKind]:
    matches = match_names(options.columns, names)
    if unknown := [name for name in options.columns if name not in matches]:
        raise InputError(
            f"`columns` names {format_values(unknown)}, but besides the target {source} has "
            f"{format_values(names)}: correct the name or remove it."
        )
    return {matches[name]: kind for name, kind in options.columns.items()}


def _infer_type(table: RawTable, name: str, date_order: DateOrder | None) -> ColumnType:
    if not is_scalar(table.columns[name]):
        return ColumnType("ignored", "it holds neither numbers nor text")
    values = sample_values(table, name)
    if not values:
        return ColumnType("ignored", "it has no values")
    # An unnamed column of this kind holds the ends of texts that lacked their quotes.
    is_rare = len(values) < min(len(table), 2000) / 10
    if is_rare and (len(values) == 1 or _UNNAMED.fullmatch(name)):
        return ColumnType("ignored", "it is nearly empty")
    if _is_id(table, name, values):
        return ColumnType("ignored", "it looks like an id", is_id=True)
    if (
        any(map(resembles_date, values[:3]))
        and compute_match_fraction(resembles_date, values) > 0.9
    ):
        try:
            return ColumnType("date", date_order=to_dates(table, name, date_order)[0])
        except InputError as error:
            _, is_invalid = interpret_dates(to_strings(table, name))
            if is_invalid.mean() < 0.1 and not is_number(values[0]):
                return ColumnType("ignored", str(error).removesuffix("."))
    distinct = set(values)
    if len(distinct) == len(values) and _is_row_number(table, name, values):
        return ColumnType("ignored", "it looks like a row number", is_id=True)
    is_padded = "".join(distinct).isdecimal() and any(v[0] == "0" and v != "0" for v in distinct)
    if is_padded and _is_padded_measurement(name, distinct):
        return ColumnType("numeric", "its leading zeros look like padding, not like codes")
    if not is_padded and all(map(is_number, distinct)):
        return ColumnType("numeric")
    # A typo among measurements must not turn them into categories: parsing will name its row.
    non_numbers = [value for value in values if not is_number(value)]
    non_measurements = [value for value in non_numbers if not _NUMBER_WITH_UNIT.fullmatch(value)]
    if not is_padded and len(non_measurements) <= len(values) / 10 and len(distinct) > 10:
        return ColumnType("numeric")
    if _is_text(values, len(distinct)):
        is_nearly_empty = is_rare and len(values) < 10
        return (
            ColumnType("ignored", "it is nearly empty") if is_nearly_empty else ColumnType("text")
        )
    if len(values) >= 20 and len(distinct) > 0.9 * len(values):
        reason = "it looks like an id, since its values hardly repeat and are too short for text"
        return ColumnType("ignored", reason, is_id=True)
    if len(table.columns[name].unique()) > MAX_INFERRED_CATEGORY_COUNT:
        return ColumnType("ignored", f"it has over {MAX_INFERRED_CATEGORY_COUNT:,} categories")
    if 0 < len(non_numbers) <= len(values) / 2:
        examples = format_values(dict.fromkeys(non_numbers), 3)
        return ColumnType("categorical", f"among its numbers is {examples}")
    return ColumnType("categorical")


def _is_id(table: RawTable, name: str, values: list[str]) -> bool:
    if name == "column_0" and not table.has_header and len(values) >= 20:
        # With no name to judge by: long integers that hardly repeat and are not rounded.
        is_long = re.compile(r"\d{5,}[1-9]").fullmatch
        is_distinct = len(set(values)) > 0.9 * len(values)
        return is_distinct and compute_match_fraction(is_long, values) > 0.7
    if _ID_NAME.search(name):
        is_distinct = len(set(values)) > min(len(values) / 2, 100)
    else:  # "customerid" needs more evidence than "customer_id", since "lipid" ends the same way
        is_distinct = (
            bool(re.search("(?i)(?<!pa)id$", name)) and len(set(values)) == len(values) >= 20
        )
    return is_distinct and compute_match_fraction(_FRACTION.fullmatch, values) < 0.5


def _is_row_number(table: RawTable, name: str, values: list[str]) -> bool:
    """Return whether the column holds integers that each occur once and nearly fill their range."""
    if len(values) < 10 or not all(value.removesuffix(".0").isdecimal() for value in values):
        return False
    if np.ptp([float(value) for value in values]) >= 1.25 * len(table):
        return False
    numbers = pd.to_numeric(to_strings(table, name).to_pandas(), errors="coerce").dropna()
    return numbers.is_unique and numbers.max() - numbers.min() < 1.25 * len(numbers)


def _is_padded_measurement(name: str, distinct: set[str]) -> bool:
    """Return whether values such as 00043 span magnitudes, which codes seldom do."""
    digit_counts = {len(value.lstrip("0")) or 1 for value in distinct}
    is_varied = len(digit_counts) >= 3 or max(map(len, distinct)) <= 3
    return is_varied and len(distinct) > 31 and not _CODE_NAME.search(name)


def _is_text(values: list[str], distinct_count: int) -> bool:
    word_count = sum(len(_WORD.findall(value[:200])) for value in values) / len(values)
    is_varied = distinct_count > len(values) / 2
    return (
        word_count >= 6
        or (word_count >= 3 and (is_varied or distinct_count > 100))
        or (word_count >= 1.5 and is_varied and distinct_count > 20)
    )
