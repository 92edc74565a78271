"""The metrics by which models are judged.

Each takes a matrix of row weights, of shape (resamples, entries), and returns a score per resample.
scikit-learn's functions take one weight vector per call, which is too slow for the bootstrap.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from scratchlab.runtime.arrays import BoolArray, FloatArray, IndexArray
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.scores import Scores

# A true class given less counts as this, so that one confident error costs 34.5 and not infinity.
PROBABILITY_FLOOR = 1e-15
CALIBRATION_BIN_COUNT = 10
# Classes are imbalanced if the largest is at least this many times the smallest.
IMBALANCE_RATIO = 2
RANKING_METRICS = ("roc_auc", "average_precision")
TWO_CLASS_METRICS = ("f1", "precision", "recall", *RANKING_METRICS)


@dataclass(frozen=True)
class Metric:
    name: str = "accuracy"
    positive_class: int | None = None  # set if there are two classes

    @classmethod
    def from_metadata(cls, metadata: DatasetMetadata) -> Self:
        label = metadata.positive_label
        return cls(metadata.metric, None if label is None else metadata.classes.index(label))

    @property
    def sign(self) -> int:
        """1 if a higher score is better, and -1 if a lower one is."""
        return -1 if self.name == "log_loss" else 1

    @property
    def needs_class_scores(self) -> bool:
        """Whether the metric reads `Scores.values`, and not only the predicted classes."""
        return self.name in (*RANKING_METRICS, "log_loss")

    def compute(self, scores: Scores) -> float:
        return float(self.compute_weighted(scores, np.ones((1, len(scores.row))))[0])

    def compute_from_labels(self, y_true: IndexArray, y_pred: IndexArray) -> float:
        """As `compute`, for a metric that does not need class scores."""
        return float(self._score_labels(y_true, y_pred, np.ones((1, len(y_true))))[0])

    def compute_from_confusions(self, counts: NDArray[Any]) -> FloatArray:
        """As `compute_from_labels`, for each of the matrices (true class, predicted class)."""
        y_true, y_pred = np.indices(counts.shape[1:]).reshape(2, -1)
        return self._score_labels(y_true, y_pred, counts.reshape(len(counts), -1).astype(float))

    def compute_weighted(self, scores: Scores, weights: FloatArray) -> FloatArray:
        if self.name == "log_loss":
            return weights @ compute_losses(scores) / weights.sum(axis=1)
        if self.name not in RANKING_METRICS:
            return self._score_labels(scores.y_true, scores.y_pred, weights)
        if self.positive_class is not None:
            log_odds = compute_log_odds(scores, self.positive_class)
            return self._score_ranking(scores.y_true == self.positive_class, log_odds, weights)
        per_class = [
            self._score_ranking(scores.y_true == index, scores.values[:, index], weights)
            for index in np.unique(scores.y_true)
        ]
        return np.mean(per_class, axis=0)

    def compute_baseline(self, y_true: IndexArray) -> float:
        """Return the score of the best guess that ignores the features."""
        fractions = np.unique(y_true, return_counts=True)[1] / len(y_true)
        prevalence = float(np.mean(y_true == self.positive_class))
        match self.name:
            case "accuracy":
                return float(fractions.max())
            case "f1":
                return 2 * prevalence / (1 + prevalence)
            case "roc_auc":
                return 0.5
            case "average_precision" if self.positive_class is not None:
                return prevalence
            case "log_loss":
                return float(special.entr(fractions).sum())
        return 1 / len(fractions)

    def _score_labels(
        self, y_true: IndexArray, y_pred: IndexArray, weights: FloatArray
    ) -> FloatArray:
        is_correct = y_true == y_pred
        if self.name == "accuracy":
            return weights @ is_correct / weights.sum(axis=1)
        class_count = max(int(y_true.max()), int(y_pred.max()), self.positive_class or 0) + 1
        actual = _sum_by_class(weights, y_true, class_count)
        predicted = _sum_by_class(weights, y_pred, class_count)
        correct = _sum_by_class(weights * is_correct, y_true, class_count)
        totals = {"precision": predicted, "recall": actual, "balanced_accuracy": actual}.get(
            self.name, (actual + predicted) / 2
        )
        per_class = _divide(correct, totals)
        if self.name in TWO_CLASS_METRICS:
            return per_class[:, self.positive_class]
        return per_class.sum(axis=1) / np.count_nonzero(totals, axis=1)

    def _score_ranking(
        self, is_positive: BoolArray, values: FloatArray, weights: FloatArray
    ) -> FloatArray:
        # The weights of the positive and the negative rows at each distinct value, descending.
        ranks = np.unique(-values, return_inverse=True)[1]
        positives = _sum_by_class(weights * is_positive, ranks, int(ranks.max()) + 1)
        negatives = _sum_by_class(weights * ~is_positive, ranks, int(ranks.max()) + 1)
        true_positives, false_positives = positives.cumsum(axis=1), negatives.cumsum(axis=1)
        if self.name == "average_precision":
            precisions = _divide(true_positives, true_positives + false_positives)
            return _divide((positives * precisions).sum(axis=1), true_positives[:, -1])
        ordered_pairs = (negatives * (true_positives - positives / 2)).sum(axis=1)
        return _divide(ordered_pairs, true_positives[:, -1] * false_positives[:, -1], default=0.5)


def choose_default_metric(class_counts: list[int]) -> Any:
    """Return "balanced_accuracy" for imbalanced classes, where accuracy rewards ignoring one."""
    is_imbalanced = max(class_counts) >= IMBALANCE_RATIO * min(class_counts)
    return "balanced_accuracy" if is_imbalanced else "accuracy"


def compute_metrics(scores: Scores, metric: Metric) -> dict[str, float]:
    """Return the dataset's `metric`, and every other one that is cheap and applies to `scores`."""
    names = ["accuracy", "balanced_accuracy", "macro_f1"]
    if metric.positive_class is not None:
        names += TWO_CLASS_METRICS
    elif metric.name in RANKING_METRICS:
        names += RANKING_METRICS
    metrics = {name: Metric(name, metric.positive_class).compute(scores) for name in names}
    if scores.are_log_probabilities:
        true_values = scores.values[np.arange(len(scores.row)), scores.y_true]
        squared_errors = np.exp(2 * scores.values).sum(axis=1) - 2 * np.exp(true_values) + 1
        confidences, accuracies, counts = compute_reliability(scores)
        metrics |= {
            "log_loss": compute_losses(scores).mean(),
            "brier": squared_errors.mean(),
            "calibration_error": np.average(abs(confidences - accuracies), weights=counts),
        }
    return {name: float(value) + 0.0 for name, value in metrics.items()}  # -0.0 becomes 0.0


def compute_losses(scores: Scores) -> FloatArray:
    """Return -log P(true class) for each entry."""
    true_values = scores.values[np.arange(len(scores.row)), scores.y_true]
    return -np.maximum(true_values, np.log(PROBABILITY_FLOOR))


def compute_log_odds(scores: Scores, positive_class: int) -> FloatArray:
    """Return what ranks the entries of two classes, also where a probability rounds to 1."""
    return scores.values[:, positive_class] - scores.values[:, 1 - positive_class]


def compute_confusion_matrix(scores: Scores) -> NDArray[np.int64]:
    """Return counts of entries, with a row per true class and a column per predicted class."""
    class_count = scores.values.shape[1]
    cells = scores.y_true * class_count + scores.y_pred
    return np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)


def compute_reliability(scores: Scores) -> tuple[FloatArray, FloatArray, IndexArray]:
    """Return the mean confidence, accuracy and entry count of each occupied bin of confidence."""
    confidences = np.exp(scores.values[np.arange(len(scores.row)), scores.y_pred])
    bins = np.minimum((confidences * CALIBRATION_BIN_COUNT).astype(int), CALIBRATION_BIN_COUNT - 1)
    _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    return (
        np.bincount(bins, confidences) / counts,
        np.bincount(bins, scores.is_correct) / counts,
        counts,
    )


def _sum_by_class(weights: FloatArray, classes: IndexArray, class_count: int) -> FloatArray:
    """Return (resamples, `class_count`): the total weight of the entries of each class."""
    if len(weights) == 1:
        return np.bincount(classes, weights[0], class_count)[None]
    entry_count = len(classes)
    one_hot = sparse.csr_array(
        (np.ones(entry_count), classes, np.arange(entry_count + 1)), (entry_count, class_count)
    )
    return weights @ one_hot


def _divide(numerators: FloatArray, denominators: FloatArray, default: float = 0.0) -> FloatArray:
    quotients = np.full_like(numerators, default)
    return np.divide(numerators, denominators, out=quotients, where=denominators > 0)
