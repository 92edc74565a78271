"""Intervals and paired tests of the models that were scored on the same rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchlab.study.evaluation import bootstrap
from scratchlab.study.evaluation.metrics import Metric
from scratchlab.study.statistics import (
    FoldAssignment,
    compute_accuracy_interval,
    compute_accuracy_p_value,
)
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.prepared_dataset import PreparedDataset
from scratchlab.study.storage.scores import Scores

ROUNDING_TOLERANCE = 1e-9


@dataclass
class Estimate:
    score: float
    interval: tuple[float, float]
    samples: NDArray[Any]  # what a paired test compares: resampled scores, or correct entries


def needs_bootstrap(metadata: DatasetMetadata) -> bool:
    """Return False if the exact methods apply, which are for the accuracy of independent rows."""
    return metadata.metric != "accuracy" or bool(metadata.group_column or metadata.time_column)


class Uncertainty:
    """Estimates the dataset's metric from any scores with the rows and folds of `scores`."""

    def __init__(self, data: PreparedDataset, scores: Scores, seed: int) -> None:
        self.metric = Metric.from_metadata(data.metadata)
        self.folds = FoldAssignment(scores.row, scores.fold)
        self.seed = seed
        self.units = None
        if needs_bootstrap(data.metadata):
            self.units = bootstrap.assign_units(data.structure, scores.row)
        self._estimates: dict[bytes, Estimate] = {}  # a twin usually repeats our predictions

    def estimate_score(self, scores: Scores) -> Estimate | None:
        """Return None for the log loss of a model that has no probabilities."""
        if self.metric.name == "log_loss" and not scores.are_log_probabilities:
            return None
        if self.metric.needs_class_scores:
            return self._compute_estimate(scores)
        key = scores.y_pred.tobytes()
        if key not in self._estimates:
            self._estimates[key] = self._compute_estimate(scores)
        return self._estimates[key]

    def compute_p_value(self, first: Estimate, second: Estimate) -> float:
        if self.units is None:
            return compute_accuracy_p_value(first.samples, second.samples, self.folds)
        # A twin's log loss can differ by rounding alone, and with the same sign in every resample.
        if np.allclose(first.samples, second.samples, rtol=0, atol=ROUNDING_TOLERANCE):
            return 1.0
        return bootstrap.compute_p_value(first.samples, second.samples, self.units)

    def _compute_estimate(self, scores: Scores) -> Estimate:
        score, is_correct = self.metric.compute(scores), scores.is_correct
        if self.units is None:
            return Estimate(score, compute_accuracy_interval(is_correct, self.folds), is_correct)
        resampled = bootstrap.resample_metric(self.metric, scores, self.units, self.seed)
        interval = bootstrap.compute_interval(self.metric, scores, score, resampled, self.units)
        return Estimate(score, interval, resampled)
