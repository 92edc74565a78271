"""Bootstrap samples of the training rows, and predictions for the rows that they leave out."""

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from scratchlab.models.tree.engine.compact_traversal import CompactTrees
from scratchlab.models.tree.engine.compact_trees import map_leaves, sum_class_fractions
from scratchlab.models.tree.inputs import as_canonical_format
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.generator = np.random.RandomState()  # reseeding one is much faster than creating one


_thread_state = _ThreadState()


@dataclass
class RowSampler:
    """Draws rows with replacement. The field names are keys of the saved-model format."""

    row_count: int
    size: int | None  # the number of draws; None takes every row once
    weights: FloatArray | None  # proportional to each row's probability; None if all are equal

    def draw_rows(self, seed: int) -> IndexArray:
        """Return the indices of one sample: the rows that scikit-learn draws for `seed`."""
        if self.size is None:
            return np.arange(self.row_count)
        generator = _thread_state.generator
        generator.seed(seed)
        if self.weights is None:
            return generator.randint(0, self.row_count, self.size)
        distribution = self.weights.cumsum()
        draws = np.sort(generator.random_sample(self.size))  # sorted draws are faster to look up
        return (distribution / distribution[-1]).searchsorted(draws, side="right")

    def count_draws(self, seed: int) -> FloatArray:
        """Return how often each row is in the sample for `seed`."""
        return np.bincount(self.draw_rows(seed), minlength=self.row_count).astype(np.float64)


def compute_sample_size(max_samples: float | None, row_count: int, total_weight: float) -> int:
    """Return the number of draws: `row_count`, a given count, or a fraction of `total_weight`."""
    if max_samples is None:
        return row_count
    is_count = isinstance(max_samples, Integral)
    return max(1, int(max_samples if is_count else max_samples * total_weight))


def predict_out_of_bag(
    trees: CompactTrees,
    seeds: list[int],
    sampler: RowSampler,
    X: Matrix,
    class_count: int,
    n_jobs: int | None,
) -> FloatArray:
    """Return each training row's mean class fractions over the trees that did not draw it."""
    drawn_bits = np.array([np.packbits(sampler.count_draws(seed) > 0) for seed in seeds])

    def predict_block(leaves: IndexArray, rows: slice) -> FloatArray:
        is_drawn = np.unpackbits(drawn_bits[:, rows.start // 8 :], 1, leaves.shape[1])
        sums = sum_class_fractions(trees, np.where(is_drawn, -1, leaves), class_count)
        return sums / (is_drawn == 0).sum(axis=0).clip(1)[:, None]

    return map_leaves(predict_block, trees, as_canonical_format(X, "csr"), n_jobs)


def score_out_of_bag(
    probabilities: FloatArray,
    labels: IndexArray,
    metric: Callable[[IndexArray, IndexArray], float] | bool,
) -> float:
    """Return `metric`, or else the accuracy, over the rows that have an out-of-bag prediction."""
    is_predicted = probabilities.any(axis=1)
    if not is_predicted.all():
        warnings.warn(
            f"Every tree drew {np.count_nonzero(~is_predicted)} of the rows, which oob_score_ "
            "therefore omits. Increase n_estimators.",
            stacklevel=3,
        )
    if not is_predicted.any():
        return np.nan
    y_true, y_predicted = labels[is_predicted], probabilities[is_predicted].argmax(axis=1)
    return (
        metric(y_true, y_predicted) if callable(metric) else float(np.mean(y_true == y_predicted))
    )
