import numpy as np
import pytest

from scratchlab.errors import InputError
from scratchlab.study.evaluation.splits import RowStructure, make_folds, make_holdout, sample_rows


@pytest.mark.parametrize("has_times", [False, True])
@pytest.mark.parametrize("group_count", [40, 100_000])
@pytest.mark.parametrize("seed", range(4))
def test_no_split_separates_a_group_or_trains_on_a_later_row(seed, group_count, has_times):
    random = np.random.default_rng(seed)
    labels, groups = (
        random.choice(3, 400, p=[0.8, 0.15, 0.05]),
        random.integers(group_count, size=400),
    )
    times = random.integers(30, size=400) if has_times else None
    structure = RowStructure(labels, groups, times)
    folds = make_folds(structure, 4, seed, repeats=2)
    assert len(folds) == 4 if has_times else len(folds) >= 4
    for train, test in [make_holdout(structure, 0.25, seed), *folds]:
        assert len(test) and not set(groups[train]) & set(groups[test])
        assert set(labels[train]) == {0, 1, 2}
        if has_times:
            assert times[train].max() < times[test].min()
        else:
            assert len(train) + len(test) == 400


def test_time_holdout_is_the_latest_rows_whatever_the_file_order():
    times = np.random.default_rng(0).permutation(100)
    train, test = make_holdout(RowStructure(times % 2, np.arange(100), times), 0.25, 0)
    assert (sorted(times[train]), sorted(times[test])) == (list(range(75)), list(range(75, 100)))


@pytest.mark.parametrize("times", [np.zeros(20, int), np.arange(20)])
def test_rows_that_cannot_be_split_in_time_are_refused(times):
    structure = RowStructure((np.arange(20) >= 17).astype(int), np.arange(20), times)
    with pytest.raises(InputError, match="time_column: the rows cannot be split"):
        make_holdout(structure, 0.25, 0)


def test_larger_sample_contains_a_smaller_one():
    labels = np.random.default_rng(0).integers(3, size=300)
    assert set(sample_rows(labels, 30, 1)) < set(sample_rows(labels, 90, 1))
