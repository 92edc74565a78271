"""Confidence intervals of an accuracy, and tests of whether two accuracies differ.

Under repeated cross-validation the folds share training rows, so their scores are not independent.
Nadeau and Bengio's corrected variance allows for that. On a few rows it can still be zero, so no
result here is more certain than one test set of all the rows would make it.

These assume independent rows. `evaluation/bootstrap.py` covers groups, time and other metrics.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from scratchlab.runtime.arrays import BoolArray, IndexArray

CONFIDENCE = 0.95
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class FoldAssignment:
    """The row and the fold of each scored entry, as in `Scores`."""

    row: IndexArray
    fold: IndexArray

    @property
    def fold_count(self) -> int:
        return int(self.fold.max()) + 1

    @property
    def row_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.row)))

    def count_per_repeat(self, mask: BoolArray) -> int:
        """Return the number of true entries of `mask` in an average pass over the rows."""
        return round(float(mask.mean()) * self.row_count)

    def compute_standard_error(self, values: NDArray[Any]) -> float:
        """Return sqrt((1 / folds + test rows / training rows) * variance of the folds' means)."""
        fold_sizes = np.bincount(self.fold)
        variance = np.var(np.bincount(self.fold, values) / fold_sizes, ddof=1)
        overlap = fold_sizes.mean() / (self.row_count - fold_sizes.mean())
        return float(np.sqrt((1 / self.fold_count + overlap) * variance))


def compute_accuracy_interval(is_correct: BoolArray, folds: FoldAssignment) -> tuple[float, float]:
    """Return Wilson's interval, widened under cross-validation to the corrected t interval."""
    low, high = wilson(folds.count_per_repeat(is_correct), folds.row_count)
    if folds.fold_count > 1:
        quantile = stats.t.ppf((1 + CONFIDENCE) / 2, folds.fold_count - 1)
        half_width = quantile * folds.compute_standard_error(is_correct)
        low = min(low, is_correct.mean() - half_width)
        high = max(high, is_correct.mean() + half_width)
    return max(float(low), 0.0), min(float(high), 1.0)


def compute_accuracy_p_value(first: BoolArray, second: BoolArray, folds: FoldAssignment) -> float:
    """Return the two-sided p-value of equal accuracy, given each model's correct entries."""
    p_value = mcnemar(
        folds.count_per_repeat(first & ~second), folds.count_per_repeat(second & ~first)
    )
    if folds.fold_count > 1:
        differences = first.astype(float) - second
        if standard_error := folds.compute_standard_error(differences):
            statistic = abs(differences.mean()) / standard_error
            p_value = max(p_value, float(2 * stats.t.sf(statistic, folds.fold_count - 1)))
    return p_value


def wilson(right: int, rows: int) -> tuple[float, float]:
    """Return Wilson's interval for `right` correct predictions out of `rows`.

    Parameters
    ----------
    right : int
        The number of correct predictions.
    rows : int
        The number of predictions.

    Returns
    -------
    tuple of float
        The bounds of the 95% confidence interval of the accuracy.

    Examples
    --------
    >>> from scratchlab.study.statistics import wilson
    >>> [round(bound, 3) for bound in wilson(90, 100)]
    [0.826, 0.945]
    """
    low, high = stats.binomtest(right, rows).proportion_ci(CONFIDENCE, method="wilson")
    return float(low), float(high)


def mcnemar(only_first: int, only_second: int) -> float:
    """Return the exact two-sided p-value, from the counts of rows that only one model got right.

    Parameters
    ----------
    only_first : int
        The number of rows that only the first model predicts correctly.
    only_second : int
        The same for the second model.

    Examples
    --------
    >>> from scratchlab.study.statistics import mcnemar
    >>> round(mcnemar(9, 1), 4)
    0.0215
    """
    discordant_count = only_first + only_second
    tail = stats.binom.cdf(min(only_first, only_second), discordant_count, 0.5)
    return min(1.0, 2 * float(tail))


def holm(p_values: Sequence[float]) -> list[float]:
    """Return `p_values` adjusted by Holm's method, which bounds the family-wise error rate.

    Parameters
    ----------
    p_values : sequence of float
        The p-value of each test in the family.

    Examples
    --------
    >>> from scratchlab.study.statistics import holm
    >>> holm([0.04, 0.01])
    [0.04, 0.02]
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0).tolist()
