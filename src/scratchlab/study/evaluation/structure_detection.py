"""Finding the column that identifies repeated entities, and the one that orders rows in time."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from scratchlab.runtime.arrays import IndexArray
from scratchlab.study.evaluation.row_structure import rank_times


def _split_words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))


ENTITY_WORDS = _split_words(
    """patient person subject participant individual respondent user username customer client
    student pupil employee worker member account household family speaker writer author
    donor animal player driver visitor session device machine email name mrn"""
)
ID_WORDS = _split_words("id uuid guid pid uid no nr num number code key")
# New rows bring the same values of these again, so they are features however many values they have.
CATEGORY_WORDS = _split_words(
    """city town state country county region district province zip zipcode postcode postal area
    location neighborhood neighbourhood category type class grade brand origin dest
    destination department store shop product language"""
)
TIME_WORDS = _split_words(
    "time timestamp ts t date datetime epoch day week month quarter year period step"
)
# Dates and periods that describe a row, and do not say when it was recorded.
ATTRIBUTE_WORDS = _split_words(
    "birth birthday birthdate born dob expiry expires expiration built of"
)
MIN_GROUP_COUNT, MIN_UNNAMED_GROUP_COUNT = 5, 20
MIN_REPEATED_FRACTION = 0.05
MIN_TIME_COUNT = 10
MIN_SORTED_FRACTION = 0.95
MAX_COMPARED_COLUMN_COUNT, MAX_COMPARED_ROW_COUNT = 50, 20_000


def detect_time_column(table: pd.DataFrame) -> str | None:
    """Return a date column, or a sorted numeric column that is named like a time."""
    candidates: list[tuple[bool, bool, int, str]] = []
    for name, dtype in table.dtypes.items():
        words, is_date = _split_words(name), dtype.kind == "M"
        if words & ATTRIBUTE_WORDS or not (is_date or words & TIME_WORDS):
            continue
        times = rank_times(table[name])
        if times is None or times.max() < MIN_TIME_COUNT or np.mean(times == 0) > 0.1:
            continue
        steps = np.sign(np.diff(times[times > 0]))
        is_sorted = abs(steps.sum()) >= (2 * MIN_SORTED_FRACTION - 1) * np.count_nonzero(steps)
        if is_sorted or is_date or words & {"timestamp", "date", "datetime"}:
            candidates.append((is_sorted, is_date, -len(candidates), name))
    return max(candidates)[-1] if candidates else None


def detect_group_column(
    table: pd.DataFrame, feature_names: list[str], labels: IndexArray
) -> str | None:
    """Return the column of entities that have several rows each; of several, the coarsest."""
    candidates = list(_find_entity_columns(table, feature_names, labels))
    return max(candidates)[-1] if candidates else None


def _find_entity_columns(
    table: pd.DataFrame, feature_names: list[str], labels: IndexArray
) -> Iterator[tuple[bool, int, str]]:
    for index, (name, dtype) in enumerate(table.dtypes.items()):
        words = _split_words(name)
        is_named = bool(words & (ENTITY_WORDS | {"id"})) and words <= ENTITY_WORDS | ID_WORDS
        is_named |= "id" in words or any(
            word.removesuffix("id") in ENTITY_WORDS and len(words) == 1 for word in words
        )
        if words & CATEGORY_WORDS or dtype.kind == "M":
            continue
        if dtype.kind == "f" and not is_named and index >= MAX_COMPARED_COLUMN_COUNT:
            continue
        values = table[name].dropna()
        distinct_values = pd.Series(values.unique())
        min_count = (
            MIN_GROUP_COUNT if is_named and words & ENTITY_WORDS else MIN_UNNAMED_GROUP_COUNT
        )
        if not min_count <= len(distinct_values) <= (1 - MIN_REPEATED_FRACTION) * len(values):
            continue
        if dtype.kind == "f" and (distinct_values % 1).any():
            continue
        other_names = [
            other for other in feature_names[:MAX_COMPARED_COLUMN_COUNT] if other != name
        ]
        if is_named or _behaves_like_entity(table[name], table[other_names], labels):
            yield is_named, -len(distinct_values), name


def _behaves_like_entity(column: pd.Series, features: pd.DataFrame, labels: IndexArray) -> bool:
    """Whether rows with one value resemble each other far more than rows with the next value.

    That separates an identifier from a measurement, whose neighbouring values are alike too.
    """
    codes = pd.factorize(column, sort=True)[0]
    shuffled = np.random.RandomState(0).permutation(np.flatnonzero(codes >= 0))
    order = shuffled[np.argsort(codes[shuffled], kind="stable")][:MAX_COMPARED_ROW_COUNT]
    is_same = np.diff(codes[order]) == 0
    if min(is_same.sum(), (~is_same).sum()) < MIN_UNNAMED_GROUP_COUNT - 1:
        return False

    def compute_distance_ratio(values: pd.Series) -> float:
        values = values.iloc[order]
        if values.dtype.kind in "fM":
            distances = np.abs(np.diff(values.rank(na_option="top")))
        else:
            distances = np.diff(pd.factorize(values)[0]) != 0
        return float((distances[is_same].mean() + 1e-9) / (distances[~is_same].mean() + 1e-9))

    if compute_distance_ratio(pd.Series(labels)) > 0.7:  # then no label leaks through the entity
        return False
    prefixes = column.dropna().astype("str").str.extract(r"^(\D+)\d+$")[0]
    if prefixes.notna().all() and prefixes.nunique() == 1:  # serial codes, such as P001
        return True
    ratios = [compute_distance_ratio(values) for _, values in features.items()]
    return bool(ratios) and float(np.median(ratios)) < 0.6
