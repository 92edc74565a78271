"""Many classes from two-class SVMs: one for each pair of classes, and a vote among them."""

from functools import lru_cache
from typing import Any

import numpy as np
from numba.extending import register_jitable

from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.jit import jit


@lru_cache(maxsize=8)
def list_class_pairs(class_count: int) -> IndexArray:
    """Return the pairs (0, 1), (0, 2), ..., (1, 2), ...; the first class has the sign +1."""
    return np.column_stack(np.triu_indices(class_count, 1))


@register_jitable
def get_pair_index(first: int, second: int, class_count: int) -> int:
    """Return the index of the pair `first < second` in `list_class_pairs`."""
    return first * (2 * class_count - first - 1) // 2 + second - first - 1


@register_jitable
def get_coefficient_row(own_class: Any, other_class: Any) -> Any:
    """Return the row of `dual_coef_` that holds a support vector's beta against `other_class`."""
    return other_class - (other_class > own_class)


@jit(_nrt=False)
def count_votes(
    decisions: FloatArray, pairs: IndexArray, votes: FloatArray, margins: FloatArray
) -> None:
    """Add each class's wins to `votes`, and its signed decision values to `margins`."""
    for row in range(len(decisions)):
        for pair in range(len(pairs)):
            first, second, decision = pairs[pair, 0], pairs[pair, 1], decisions[row, pair]
            votes[row, first if decision >= 0 else second] += 1
            margins[row, first] += decision
            margins[row, second] -= decision


def compute_class_scores(decisions: FloatArray, class_count: int, break_ties: bool) -> FloatArray:
    """Return the votes (rows, classes), plus a term in (-1/3, 1/3) if `break_ties`."""
    votes, margins = np.zeros((2, len(decisions), class_count))
    count_votes(decisions, list_class_pairs(class_count), votes, margins)
    return votes + margins / (3 * (np.abs(margins) + 1)) if break_ties else votes
