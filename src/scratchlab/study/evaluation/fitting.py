"""Fitting and scoring a candidate on a dataset's splits. Jobs, sweeps and selection share this."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from numba.core.event import install_timer
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from scratchlab.runtime.arrays import IndexArray, Matrix
from scratchlab.study.config.class_settings import Settings, get_twin_settings
from scratchlab.study.config.estimators import build_estimator, get_feature_kind, split_settings
from scratchlab.study.config.featurizers import build_featurizer, override_feature_options
from scratchlab.study.config.model_entry import Implementation
from scratchlab.study.config.schema import DatasetConfig
from scratchlab.study.custom.loading import load_class
from scratchlab.study.evaluation.splits import Split, make_folds, sample_rows, take_rows
from scratchlab.study.execution.twin_threads import limit_scipy_blas_threads
from scratchlab.study.execution.worker import enforce_time_limit
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.prepared_dataset import PreparedDataset
from scratchlab.study.storage.scores import (
    Scores,
    compute_class_scores,
    concatenate_folds,
    has_probabilities,
)

VALIDATION_FOLD_COUNT = 3
# More for rows in time order, where the differences between periods measure the drift.
FORWARD_FOLD_COUNT = 5


@dataclass
class Candidate:
    """An unfitted estimator, and the unfitted featurizer that makes its input."""

    estimator: Any
    featurizer: Any


@dataclass
class Fold:
    """A split's rows, transformed by a featurizer that was fitted on its training rows."""

    featurizer: Any
    X_train: Matrix
    y_train: IndexArray
    X_test: Matrix
    y_test: IndexArray
    test_rows: IndexArray


@dataclass
class Fit:
    estimator: Any
    seconds: float
    converged: bool


def build_candidate(
    model: str,
    implementation: Implementation,
    settings: Settings,
    metadata: DatasetMetadata,
    options: DatasetConfig,
    seed: int,
) -> Candidate:
    if "class" in settings:
        # Imported here, so that the first fit's time excludes it. A module can also hang.
        with enforce_time_limit():
            is_twin = implementation == "sklearn"
            load_class((get_twin_settings(settings) if is_twin else settings)["class"])
    feature_options = override_feature_options(options, split_settings(model, settings)[1])
    feature_kind = get_feature_kind(model, implementation, settings)
    return Candidate(
        build_estimator(model, implementation, settings, seed, metadata.classes),
        build_featurizer(feature_kind, metadata, feature_options),
    )


def make_scoring_splits(data: PreparedDataset, options: DatasetConfig, seed: int) -> list[Split]:
    """Return the splits on which a job's models are scored and compared with their twins."""
    if data.metadata.cross_validated:
        return make_folds(data.structure, options.folds, seed, options.repeats)
    return [(data.train, data.test)]


def make_validation_splits(data: PreparedDataset, options: DatasetConfig, seed: int) -> list[Split]:
    """Return the splits on which models are calibrated and selected. They hold no test row."""
    if data.metadata.cross_validated:
        return make_scoring_splits(data, options, seed)
    rows = sample_rows(data.labels[data.train], options.ranking_rows, seed)
    fold_count = VALIDATION_FOLD_COUNT if data.structure.times is None else FORWARD_FOLD_COUNT
    splits = make_folds(data.structure.take(rows), fold_count, seed)
    return [(rows[train], rows[test]) for train, test in splits]


def featurize_split(featurizer: Any, inputs: Matrix, labels: IndexArray, split: Split) -> Fold:
    train, test = split
    featurizer = clone(featurizer)
    X_train = featurizer.fit_transform(take_rows(inputs, train))
    X_test = featurizer.transform(take_rows(inputs, test))
    return Fold(featurizer, X_train, labels[train], X_test, labels[test], test)


_recent_folds: dict[str, list[Fold]] = {}


def featurize_splits(featurizer: Any, data: PreparedDataset, splits: list[Split]) -> list[Fold]:
    """Return a `Fold` per split. The last two results are cached for the next model or twin."""
    key = joblib.hash((data.metadata.data_hash, featurizer, splits))
    folds = _recent_folds.pop(key, None)
    for stale_key in list(_recent_folds)[:-1]:
        del _recent_folds[stale_key]
    _recent_folds[key] = folds or [
        featurize_split(featurizer, data.inputs, data.labels, split) for split in splits
    ]
    return _recent_folds[key]


def fit_estimator(unfitted_estimator: Any, X: Matrix, y: IndexArray) -> Fit:
    """Fit a clone, and record its time and whether it converged."""
    estimator = clone(unfitted_estimator)
    with warnings.catch_warnings(record=True) as caught, limit_scipy_blas_threads(estimator):
        warnings.simplefilter("always", ConvergenceWarning)
        _, seconds = measure_seconds(lambda: estimator.fit(X, y))
    converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    return Fit(estimator, seconds, converged)


def score_fold(
    estimator: Any, fold: Fold, class_count: int, y_pred: IndexArray | None = None
) -> Scores:
    """Score the fold's test rows. Without `y_pred`, predict the class with the highest score."""
    values = compute_class_scores(estimator, fold.X_test, class_count)
    y_pred = values.argmax(axis=1) if y_pred is None else y_pred
    fold_indices = np.zeros_like(fold.test_rows)
    return Scores(
        fold.test_rows, fold_indices, fold.y_test, y_pred, values, has_probabilities(estimator)
    )


def cross_validate(candidate: Candidate, data: PreparedDataset, splits: list[Split]) -> Scores:
    """Return the candidate's out-of-fold scores."""
    fold_scores = []
    for fold in featurize_splits(candidate.featurizer, data, splits):
        with enforce_time_limit():
            fit = fit_estimator(candidate.estimator, fold.X_train, fold.y_train)
            fold_scores.append(score_fold(fit.estimator, fold, len(data.metadata.classes)))
    return concatenate_folds(fold_scores)


def fit_on_all_rows(candidate: Candidate, data: PreparedDataset) -> tuple[Any, Any]:
    """Return the featurizer and the estimator, fitted on the training and the test rows."""
    featurizer = clone(candidate.featurizer)
    with enforce_time_limit():
        X = featurizer.fit_transform(data.inputs)
        return featurizer, fit_estimator(candidate.estimator, X, data.labels).estimator


def measure_seconds[Value](function: Callable[[], Value]) -> tuple[Value, float]:
    """Return the function's value, and its duration without compiling or loading machine code."""
    compile_seconds: list[float] = []
    start = time.perf_counter()
    with install_timer("numba:compiler_lock", compile_seconds.append):
        value = function()
    return value, time.perf_counter() - start - sum(compile_seconds)
