"""Seeded splits that respect classes, groups and time. Every split in a study is made here."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold

from scratchlab.datasets.dataset import Inputs
from scratchlab.errors import InputError
from scratchlab.runtime.arrays import BoolArray, IndexArray

type Split = tuple[IndexArray, IndexArray]  # training rows, test rows
# Forward folds score the later rows only, so that the first one trains on this fraction.
INITIAL_TRAINING_FRACTION = 0.4
# A group with rows on both sides of a cut in time goes to the test side with this probability.
TEST_GROUP_FRACTION = 0.4


class TimeSplitError(InputError):
    """The earlier rows do not have two classes, or there are no later rows."""


@dataclass
class RowStructure:
    """What splits must respect. Each array has one item per row."""

    labels: IndexArray  # class indices
    groups: IndexArray  # rows of one entity, or duplicates, which no split separates
    times: IndexArray | None = None  # ranks in time, equal for simultaneous rows

    def take(self, rows: IndexArray) -> RowStructure:
        times = None if self.times is None else self.times[rows]
        return RowStructure(self.labels[rows], self.groups[rows], times)


def take_rows(inputs: Inputs, rows: IndexArray) -> Inputs:
    return inputs.iloc[rows] if isinstance(inputs, pd.DataFrame) else inputs[rows]


def make_holdout(structure: RowStructure, test_size: float, seed: int) -> Split:
    """Hold out the latest `test_size` of the rows or, without times, that much of each class."""
    if structure.times is not None:
        return _make_forward_splits(structure, [1 - test_size, 1], seed)[0]
    group_labels, group_of_row = _label_groups(structure)
    is_test_group = np.zeros(len(group_labels), dtype=bool)
    for members in _shuffle_each_class(group_labels, seed):
        test_count = min(max(round(test_size * len(members)), 1), len(members) - 1)
        is_test_group[members[:test_count]] = True
    return _split_by_mask(is_test_group[group_of_row])


def make_folds(
    structure: RowStructure, fold_count: int, seed: int, repeats: int = 1
) -> list[Split]:
    """Return `fold_count` stratified splits per repeat, or fewer if a class has fewer groups.

    With times, each fold trains on all rows before its test period, and there are no repeats.
    """
    if structure.times is not None:
        fractions = np.linspace(INITIAL_TRAINING_FRACTION, 1, fold_count + 1)
        return _make_forward_splits(structure, fractions.tolist(), seed)
    # scikit-learn's StratifiedGroupKFold loops over the groups in Python: minutes for a corpus.
    group_labels, group_of_row = _label_groups(structure)
    min_class_size = int(np.unique(group_labels, return_counts=True)[1].min())
    splitter = RepeatedStratifiedKFold(
        n_splits=max(2, min(fold_count, min_class_size)), n_repeats=repeats, random_state=seed
    )
    return [
        _split_by_mask(np.isin(group_of_row, test_groups))
        for _, test_groups in splitter.split(group_labels, group_labels)
    ]


def sample_rows(labels: IndexArray, row_count: int | None, seed: int) -> IndexArray:
    """Return a stratified sample of `row_count` rows. A larger sample contains a smaller one."""
    if row_count is None or row_count >= len(labels):
        return np.arange(len(labels))
    quantile_in_class = np.empty(len(labels))
    for members in _shuffle_each_class(labels, seed):
        quantile_in_class[members] = np.arange(len(members)) / len(members)
    rows = np.flatnonzero(quantile_in_class <= row_count / len(labels))  # at least `row_count`
    return np.sort(rows[np.argsort(quantile_in_class[rows], kind="stable")[:row_count]])


def _make_forward_splits(structure: RowStructure, fractions: list[float], seed: int) -> list[Split]:
    """Cut time at these `fractions` of the rows, and test each period after the first cut."""
    times, groups = np.asarray(structure.times), structure.groups
    first_cut = times.min() + 1  # so that the earliest rows always train
    cuts = np.maximum(np.quantile(times, fractions[:-1], method="higher"), first_cut)
    cuts = np.unique([*cuts, times.max() + 1])
    draws = np.random.RandomState(seed).random_sample(groups.max() + 1)
    splits = []
    for start, stop in pairwise(cuts):
        is_train, is_test = times < start, (start <= times) & (times < stop)
        is_shared = np.isin(groups, np.intersect1d(groups[is_train], groups[is_test]))
        is_test_group = draws[groups] < TEST_GROUP_FRACTION
        train = np.flatnonzero(is_train & ~(is_shared & is_test_group))
        test = np.flatnonzero(is_test & ~(is_shared & ~is_test_group))
        if len(test) and len(np.unique(structure.labels[train])) > 1:
            splits.append((train, test))
    if not splits:
        raise TimeSplitError(
            "time_column: the rows cannot be split into earlier rows of at least 2 classes and "
            "later rows. Name another column, or set it to null."
        )
    return splits


def _label_groups(structure: RowStructure) -> tuple[IndexArray, IndexArray]:
    """Return each group's rarest class, by which groups are stratified, and each row's group."""
    distinct_groups, group_of_row = np.unique(structure.groups, return_inverse=True)
    classes_by_size = np.argsort(np.bincount(structure.labels), kind="stable")
    ranks = np.full(len(distinct_groups), len(classes_by_size))
    np.minimum.at(ranks, group_of_row, np.argsort(classes_by_size)[structure.labels])
    return classes_by_size[ranks], group_of_row


def _split_by_mask(is_test: BoolArray) -> Split:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _shuffle_each_class(labels: IndexArray, seed: int) -> list[IndexArray]:
    # RandomState, unlike Generator, guarantees the same stream in every NumPy release.
    order = np.random.RandomState(seed).permutation(len(labels))
    labels = labels.astype(np.min_scalar_type(labels.max()))  # narrow types get a radix sort
    order = order[np.argsort(labels[order], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
