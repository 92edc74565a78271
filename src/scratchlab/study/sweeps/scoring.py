"""Cross-validating points in memory, with as much work as possible shared between them."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import FunctionTransformer

from scratchlab.errors import InputError
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.study.evaluation.fitting import (
    Candidate,
    Fold,
    featurize_split,
    fit_estimator,
    measure_seconds,
    score_fold,
)
from scratchlab.study.evaluation.metrics import Metric
from scratchlab.study.evaluation.splits import Split, sample_rows
from scratchlab.study.execution.worker import enforce_time_limit
from scratchlab.study.storage.scores import has_probabilities
from scratchlab.study.storage.sweep_results import format_params
from scratchlab.study.sweeps.search_space import expand_grid
from scratchlab.study.sweeps.tasks import FoldScore, Task


def score_grid(
    X: Any, y: NDArray[Any], estimator: Any, grid: dict[str, list[Any]], splits: Iterable[Split]
) -> FloatArray:
    """Return accuracies of shape (points, folds), for a grid over the estimator's parameters.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (rows, features)
        The rows.
    y : ndarray of shape (rows,)
        Their labels.
    estimator : classifier
        It is cloned for each point. Values of its `shared_parameters` share one fit.
    grid : dict of list
        The values of each parameter. The points are all of their combinations.
    splits : iterable of (ndarray, ndarray)
        The indices of the training and test rows of each fold.

    Examples
    --------
    >>> import numpy as np
    >>> from scratchlab import KNeighborsClassifier
    >>> from scratchlab.study.sweeps.scoring import score_grid
    >>> X, y = np.array([[0], [5], [6], [1]]), np.array([0, 1, 1, 0])
    >>> splits = [(np.arange(3), np.array([3]))]
    >>> score_grid(X, y, KNeighborsClassifier(), {"n_neighbors": [1, 3]}, splits).tolist()
    [[1.0], [0.0]]
    """
    points = expand_grid(grid)
    candidates = [
        SweepCandidate(clone(estimator).set_params(**point), FunctionTransformer())
        for point in points
    ]
    scorer = Scorer(X, np.asarray(y), candidates, list(splits), Metric("accuracy"))
    scores = np.empty((len(points), len(scorer.splits)))
    for task in scorer.plan_tasks():
        try:
            fold_scores = scorer.score_task(task)
        except ValueError as error:
            labels = "; ".join(format_params(points[index]) for index in task.point_indices)
            raise InputError(f"fold {task.fold + 1} at {labels}: {error}") from error
        scores[task.point_indices, task.fold] = [fold_score.score for fold_score in fold_scores]
        if not all(fold_score.converged for fold_score in fold_scores):
            warnings.warn(f"A fit in fold {task.fold + 1} did not converge.", ConvergenceWarning, 2)
    return scores


@dataclass
class SweepCandidate(Candidate):
    train_size: float = 1.0  # a fraction of the training rows or, as an int, their count

    def featurize(self, X: Any, y: IndexArray, split: Split, seed: int) -> Fold:
        """Featurize `split`, with its training rows sampled down to `train_size`."""
        train, test = split
        row_count = self.train_size
        if not isinstance(row_count, int):
            row_count = max(2, round(row_count * len(train)))
        with enforce_time_limit():
            train = np.asarray(train)[sample_rows(y[train], row_count, seed)]
            return featurize_split(self.featurizer, X, y, (train, test))


@dataclass
class Scorer:
    """Divides a sweep into tasks and scores them, here or, as a copy, on a cluster's worker."""

    X: Any
    y: IndexArray
    candidates: list[SweepCandidate]
    splits: list[Split]
    metric: Metric
    class_count: int = 0  # for a metric that needs class scores
    seed: int = 0

    def __post_init__(self) -> None:
        estimators_by_type = defaultdict(list)
        for candidate in self.candidates:
            estimators_by_type[type(candidate.estimator)].append(candidate.estimator)
        self._shared_parameter_by_type = {
            # `predict_along` returns labels only.
            estimator_type: ""
            if self.metric.needs_class_scores
            else _choose_shared_parameter(group)
            for estimator_type, group in estimators_by_type.items()
        }
        self._feature_keys = [
            joblib.hash((candidate.featurizer, candidate.train_size))
            for candidate in self.candidates
        ]
        self._cached_fold: dict[tuple[int, str], Fold] = {}

    def plan_tasks(self) -> list[Task]:
        """Return a task per shared fit and fold. Tasks on the same features are adjacent."""
        fits_by_features: dict[str, dict[str, list[int]]] = defaultdict(dict)
        for index, candidate in enumerate(self.candidates):
            estimator_type = type(candidate.estimator)
            params = candidate.estimator.get_params()
            params.pop(self._shared_parameter_by_type[estimator_type], None)
            fit_key = joblib.hash((estimator_type.__module__, estimator_type.__name__, params))
            fits_by_features[self._feature_keys[index]].setdefault(fit_key, []).append(index)
        return [
            Task(fold, point_indices)
            for fold in range(len(self.splits))
            for fits in fits_by_features.values()
            for point_indices in fits.values()
        ]

    def score_task(self, task: Task) -> list[FoldScore]:
        first_index = task.point_indices[0]
        fold_key = (task.fold, self._feature_keys[first_index])
        if fold_key not in self._cached_fold:
            self._cached_fold.clear()  # first, so that only one fold's features are in memory
            self._cached_fold[fold_key] = self.candidates[first_index].featurize(
                self.X, self.y, self.splits[task.fold], self.seed
            )
        fold = self._cached_fold[fold_key]
        estimators = [self.candidates[index].estimator for index in task.point_indices]
        with enforce_time_limit():
            outcomes, seconds = measure_seconds(lambda: self._score_estimators(estimators, fold))
        return [FoldScore(*outcome, seconds / len(outcomes)) for outcome in outcomes]

    def _score_estimators(self, estimators: list[Any], fold: Fold) -> list[tuple[float, bool]]:
        """Return each estimator's score, and whether its fit converged."""
        parameter = self._shared_parameter_by_type[type(estimators[0])]
        if parameter and len(estimators) > 1:
            values = [getattr(estimator, parameter) for estimator in estimators]
            return self._score_along(estimators[0], parameter, values, fold)
        fit = fit_estimator(estimators[0], fold.X_train, fold.y_train)
        if self.metric.needs_class_scores:
            if self.metric.name == "log_loss" and not has_probabilities(fit.estimator):
                raise InputError("the model gives no probabilities, which log_loss needs.")
            score = self.metric.compute(score_fold(fit.estimator, fold, self.class_count))
        else:
            score = self.metric.compute_from_labels(fold.y_test, fit.estimator.predict(fold.X_test))
        return [(score, fit.converged)] * len(estimators)

    def _score_along(
        self, estimator: Any, parameter: str, values: list[Any], fold: Fold
    ) -> list[tuple[float, bool]]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            predictions = estimator.predict_along(
                parameter, values, fold.X_train, fold.y_train, fold.X_test
            )
        failures = [
            item.message for item in caught if issubclass(item.category, ConvergenceWarning)
        ]
        return [
            (
                self.metric.compute_from_labels(fold.y_test, y_pred),
                # A warning that names no value applies to all of them.
                all(getattr(failure, "parameter_value", value) != value for failure in failures),
            )
            for value, y_pred in zip(values, predictions, strict=True)
        ]


def _choose_shared_parameter(estimators: list[Any]) -> str:
    """Return the shared parameter with the most distinct values, or "" if none has two."""
    value_counts = {"": 1} | {
        name: len({repr(getattr(estimator, name)) for estimator in estimators})
        for name in getattr(estimators[0], "shared_parameters", ())
    }
    return max(value_counts, key=value_counts.__getitem__)
