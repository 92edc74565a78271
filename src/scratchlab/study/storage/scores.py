"""A model's predictions and class scores for the scored rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from scratchlab.runtime.arrays import BoolArray, FloatArray, IndexArray, Matrix
from scratchlab.study.config.class_scores import select_per_class_scores
from scratchlab.study.storage.array_archive import write_array_archive
from scratchlab.study.storage.migrations.records import rename_keys

SCORES_FILE = "scores.npz"
# Out-of-fold scores of the training rows. A cross-validated dataset has only SCORES_FILE.
VALIDATION_SCORES_FILE = "validation_scores.npz"


@dataclass
class Scores:
    """One entry per scored row. Under repeated cross-validation, one per row and repeat."""

    row: IndexArray  # index in the prepared dataset
    fold: IndexArray  # 0 for a held-out test set
    y_true: IndexArray
    y_pred: IndexArray
    values: FloatArray  # (entries, classes)
    are_log_probabilities: bool  # or else decision scores

    @property
    def is_correct(self) -> BoolArray:
        return self.y_true == self.y_pred

    def take(self, entries: IndexArray | BoolArray) -> Scores:
        arrays = (self.row, self.fold, self.y_true, self.y_pred, self.values)
        return Scores(*(array[entries] for array in arrays), self.are_log_probabilities)  # type: ignore[call-arg, arg-type]

    def save(self, directory: Path, file_name: str = SCORES_FILE) -> None:
        write_array_archive(directory / file_name, vars(self))

    @classmethod
    def load(cls, directory: Path, file_name: str = SCORES_FILE) -> Self:
        with np.load(directory / file_name) as arrays:
            fields = rename_keys(dict(arrays))
        fields["are_log_probabilities"] = bool(fields["are_log_probabilities"])
        return cls(**fields)


def concatenate_folds(folds: Sequence[Scores]) -> Scores:
    """Join the scores of single folds, and number the folds in order."""
    arrays = {
        name: np.concatenate([getattr(scores, name) for scores in folds])
        for name in ("row", "y_true", "y_pred", "values")
    }
    fold = np.repeat(np.arange(len(folds)), [len(scores.row) for scores in folds])
    return Scores(fold=fold, are_log_probabilities=folds[0].are_log_probabilities, **arrays)


def has_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") or hasattr(estimator, "predict_log_proba")


def compute_class_scores(estimator: Any, X: Matrix, class_count: int) -> FloatArray:
    """Return log-probabilities, or else decision scores, of shape (rows, `class_count`).

    A class that the estimator was not trained on scores -inf.
    """
    with np.errstate(divide="ignore"):
        if hasattr(estimator, "predict_log_proba"):
            trained_scores = estimator.predict_log_proba(X)
        elif has_probabilities(estimator):
            trained_scores = np.log(estimator.predict_proba(X))
        else:
            trained_scores = select_per_class_scores(estimator).decision_function(X)
    if trained_scores.ndim == 1:
        trained_scores = np.column_stack([-trained_scores, trained_scores])
    if np.isnan(trained_scores).any():
        raise ValueError(f"{type(estimator).__name__} returned NaN as a class score")
    scores = np.full((len(trained_scores), class_count), -np.inf)
    scores[:, estimator.classes_] = trained_scores
    return scores
