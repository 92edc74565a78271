"""The validation rows, the score of each iteration, and the rule that ends a fit early."""

import math
from collections.abc import Sequence
from numbers import Integral

import numpy as np

from scratchlab.runtime.arrays import BoolArray, IndexArray

# `early_stopping="auto"` applies to more rows than this.
AUTO_ROW_COUNT = 10_000


def has_stopped_improving(scores: Sequence[float], n_iter_no_change: int, tol: float) -> bool:
    """Return whether no score of the last `n_iter_no_change` is `tol` above the one before."""
    if len(scores) <= n_iter_no_change:
        return False
    reference, *recent_scores = scores[-n_iter_no_change - 1 :]
    return not any(score > reference + tol for score in recent_scores)


def sort_by_class(labels: IndexArray) -> IndexArray:
    """Return the stable order of `labels`. NumPy sorts narrow integers in linear time."""
    return labels.astype(np.min_scalar_type(labels.max())).argsort(kind="stable")


def select_validation_rows(labels: IndexArray, validation_fraction: float, seed: int) -> BoolArray:
    """Return a stratified random mask of rows. Each class keeps a training row."""
    is_count = isinstance(validation_fraction, Integral)
    count = int(validation_fraction) if is_count else math.ceil(validation_fraction * len(labels))
    rows = np.random.default_rng(seed).permutation(len(labels))
    rows = rows[sort_by_class(labels[rows])]
    rows = rows[1:][np.diff(labels[rows]) == 0]
    if count > len(rows):
        raise ValueError(
            f"validation_fraction={validation_fraction} selects {count} of {len(labels)} rows, "
            f"but at most {len(rows)} leave a training row for each class."
        )
    is_validation = np.zeros(len(labels), bool)
    is_validation[rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)]] = True
    return is_validation
