"""Intervals and tests for any metric, by resampling the units that are independent.

A unit is a period of time if the rows are ordered, and otherwise a group: an entity, a set of
duplicates, or one row. All the entries of a unit are drawn together.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import stats

from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.study.evaluation.metrics import Metric
from scratchlab.study.evaluation.splits import RowStructure
from scratchlab.study.statistics import CONFIDENCE, wilson
from scratchlab.study.storage.scores import Scores

RESAMPLE_COUNT = 500
PERIOD_COUNT = 10
MAX_UNIT_COUNT = 2000  # more units are merged, which leaves the variance of a mean as it is
MAX_BATCH_SIZE = 2_000_000  # weights in memory at once
# A resample that misses a small class then gives that class its score on all rows.
ABSENT_WEIGHT = 1e-9


def assign_units(structure: RowStructure, rows: IndexArray) -> IndexArray:
    """Number the unit of each of `rows`, from 0."""
    keys = structure.groups[rows]
    if structure.times is not None:
        times = structure.times[rows]
        periods = np.searchsorted(np.sort(times), times) * PERIOD_COUNT // len(times)
        # Within a few distinct times, as in a yearly panel, only the groups can be resampled.
        if len(np.unique(periods)) > PERIOD_COUNT // 2:
            keys = periods
    return _number_units(keys)


def resample_metric(metric: Metric, scores: Scores, units: IndexArray, seed: int) -> FloatArray:
    """Return `metric` on each resample. Equal `units` and `seed` give paired resamples."""
    sizes: Any = 1
    if not metric.needs_class_scores:  # a unit's entries with equal labels then count as one
        keys = (units * scores.values.shape[1] + scores.y_true) * scores.values.shape[1]
        _, entries, sizes = np.unique(keys + scores.y_pred, return_index=True, return_counts=True)
        scores, units = scores.take(entries), units[entries]
    return np.concatenate(
        [
            metric.compute_weighted(scores, (counts + ABSENT_WEIGHT) * sizes)
            for counts in _draw_counts(units, seed)
        ]
    )


def compute_interval(
    metric: Metric, scores: Scores, estimate: float, resampled: FloatArray, units: IndexArray
) -> tuple[float, float]:
    """Return the percentile interval of `resampled` about `estimate`, widened for few units.

    It is never narrower than Wilson's for as many rows, since a perfect score has no spread.
    """
    tail = (1 - CONFIDENCE) / 2
    degrees = max(int(units.max()), 1)
    expansion = np.sqrt(1 + 1 / degrees) * stats.t.ppf(tail, degrees) / stats.norm.ppf(tail)
    low, high = estimate + expansion * (np.quantile(resampled, [tail, 1 - tail]) - estimate)
    if metric.name != "log_loss":
        row_count = _count_effective_rows(metric, scores)
        wilson_low, wilson_high = wilson(round(estimate * row_count), row_count)
        low, high = min(low, wilson_low), max(high, wilson_high)
    return clip_interval(metric, min(low, estimate), max(high, estimate))


def compute_forecast_half_width(
    metric: Metric, periods: Sequence[Scores], groups: IndexArray, seed: int
) -> float:
    """Return the half-width of an interval about the last period's score, for the next period's.

    The next score differs by the sampling error of both periods, and by drift. Drift is the part
    of the changes between successive `periods` that their sampling error does not explain.
    """
    variances = np.array(
        [
            resample_metric(metric, period, _number_units(groups[period.row]), seed).var()
            for period in periods
        ]
    )
    changes = np.diff([metric.compute(period) for period in periods])
    degrees = max(len(changes), 1)
    drift_variance = max(0, np.sum(changes**2 - variances[1:] - variances[:-1]) / degrees)
    quantile = stats.t.ppf((1 + CONFIDENCE) / 2, degrees)
    return float(quantile * np.sqrt(2 * variances[-1] + drift_variance))


def clip_interval(metric: Metric, low: float, high: float) -> tuple[float, float]:
    return max(float(low), 0.0), float(high if metric.name == "log_loss" else min(high, 1.0))


def compute_p_value(first: FloatArray, second: FloatArray, units: IndexArray) -> float:
    """Return the two-sided p-value of equal scores, from two models' paired resamples."""
    differences = first - second
    if not (standard_error := differences.std(ddof=1)):
        return float(not differences.mean())
    return float(2 * stats.t.sf(abs(differences.mean()) / standard_error, max(units.max(), 1)))


def resample_selection(
    metric: Metric, candidates: Sequence[Scores], units: IndexArray, seed: int
) -> FloatArray:
    """Select the best candidate on each resample, and return its score on the units left out.

    This is the bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018). The
    scores estimate the whole procedure, selection included, with no further fit.
    """
    results = []
    for counts in _draw_counts(units, seed):
        counts = counts[(counts == 0).any(axis=1)]
        in_bag = [metric.compute_weighted(scores, counts + ABSENT_WEIGHT) for scores in candidates]
        selected = np.argmax(np.round(metric.sign * np.array(in_bag), 7), axis=0)
        for index in np.unique(selected):
            out_of_bag = (counts[selected == index] == 0) + ABSENT_WEIGHT
            results.append(metric.compute_weighted(candidates[index], out_of_bag))
    return np.concatenate(results)


def _number_units(keys: IndexArray) -> IndexArray:
    return np.unique(keys, return_inverse=True)[1] % MAX_UNIT_COUNT


def _draw_counts(units: IndexArray, seed: int) -> Iterator[Any]:
    """Yield batches (resamples, entries) of the number of times that each entry is drawn."""
    counts = _draw_unit_counts(int(units.max()) + 1, seed)
    batch_size = max(1, MAX_BATCH_SIZE // len(units))
    for start in range(0, RESAMPLE_COUNT, batch_size):
        yield counts[start : start + batch_size, units]


@lru_cache(maxsize=2)  # every model of a dataset gets the same resamples
def _draw_unit_counts(unit_count: int, seed: int) -> IndexArray:
    probabilities = np.full(unit_count, 1 / unit_count)
    return np.random.RandomState(seed).multinomial(unit_count, probabilities, RESAMPLE_COUNT)


def _count_effective_rows(metric: Metric, scores: Scores) -> int:
    """Return the number of rows, discounted for a metric that weighs small classes fully."""
    labels = scores.y_true[np.unique(scores.row, return_index=True)[1]]
    if metric.name == "accuracy":
        return len(labels)
    class_sizes = np.unique(labels, return_counts=True)[1]
    return round(len(class_sizes) ** 2 / np.sum(1 / class_sizes))
