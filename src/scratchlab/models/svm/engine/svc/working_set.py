"""The order in which rows enter the decomposition, and the choice of each working set."""

from math import log, sqrt

import numpy as np

from scratchlab.runtime.arrays import FloatArray, IndexArray

FIRST_BATCH_SIZE = 384
MIN_CLASS_ROW_COUNT = 64  # in the first batch
BATCH_GROWTH_FACTOR = 3
NEW_ROW_COUNT = 640  # the least number of rows at a bound that join the free rows
NOISE_RATIO = 1.5  # of the typical violation


def split_into_batches(signs: FloatArray, random: np.random.Generator) -> list[IndexArray]:
    """Return the rows in random batches of growing size. The first batch has both classes."""
    if len(signs) < 2 * FIRST_BATCH_SIZE:
        return [np.arange(len(signs))]
    order, is_first = random.permutation(len(signs)), np.zeros(len(signs), bool)
    for sign in (-1, 1):
        is_first[np.flatnonzero(signs[order] == sign)[:MIN_CLASS_ROW_COUNT]] = True
    order = np.concatenate([order[is_first], order[~is_first]])
    count = round(log(len(order) / FIRST_BATCH_SIZE, BATCH_GROWTH_FACTOR))
    limits = np.geomspace(FIRST_BATCH_SIZE, len(order), count, endpoint=False).astype(np.intp)
    return [np.sort(batch) for batch in np.split(order, limits)]


def compute_violations(
    beta: FloatArray, residuals: FloatArray, lower: FloatArray, upper: FloatArray, intercept: float
) -> tuple[FloatArray, float]:
    """Return the violations (2, rows), and the root mean square of the positive ones.

    They are r_i - b where beta_i can increase and b - r_i where it can decrease, and else -inf.
    """
    errors = residuals - intercept
    violations = np.where([beta < upper, beta > lower], [errors, -errors], -np.inf)
    positive = violations[violations > 0]
    return violations, sqrt(positive @ positive / max(len(positive), 1))


def select_working_set(
    violations: FloatArray, typical_violation: float, capacity: int, random: np.random.Generator
) -> IndexArray:
    """Return the positions of the free rows, and of violators in both directions.

    The worst violators tend to be neighbours, and a few steps satisfy all of them. Noise in the
    ranking spreads the working set over the data, so that each round makes far more progress.
    """
    is_selected = violations.min(axis=0) > -np.inf
    row_count, free_count = len(is_selected), int(np.count_nonzero(is_selected))
    new_count = max(NEW_ROW_COUNT, free_count)
    if row_count <= min(free_count + 1.25 * new_count, capacity):
        return np.arange(row_count)
    priorities = violations + random.exponential(NOISE_RATIO * typical_violation, row_count)
    if free_count + NEW_ROW_COUNT <= capacity:
        new_count = min(new_count, capacity - free_count)
        priorities[:, is_selected] = -np.inf
    else:
        is_selected[:], new_count = False, capacity
    count = new_count // 2 - 1
    for priority in priorities:
        candidates = np.flatnonzero(priority > -np.inf)
        if len(candidates) > count:
            candidates = candidates[np.argpartition(priority[candidates], -count)[-count:]]
        is_selected[candidates] = True
    is_selected[violations.argmax(axis=1)] = True  # the worst pair guarantees progress
    return np.flatnonzero(is_selected)
