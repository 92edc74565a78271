"""Evaluating one model of a job. This runs in the train stage's worker process."""

import platform
import warnings
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from statistics import median
from typing import Any

import psutil
from numba.core.event import install_timer
from scipy import sparse
from sklearn.utils import get_tags

from scratchlab.runtime.arrays import IndexArray
from scratchlab.runtime.threads import get_thread_count
from scratchlab.study.config.class_settings import list_classes
from scratchlab.study.config.data_validation import check_settings_against_data
from scratchlab.study.config.estimators import (
    find_unmatched_parameters,
    get_feature_kind,
    split_settings,
)
from scratchlab.study.config.featurizers import override_feature_options
from scratchlab.study.config.registry import get_model_entry
from scratchlab.study.config.schema import DatasetConfig
from scratchlab.study.custom.sources import find_sources
from scratchlab.study.evaluation.calibration import fit_calibration
from scratchlab.study.evaluation.fitting import (
    Candidate,
    Fit,
    Fold,
    build_candidate,
    cross_validate,
    featurize_splits,
    fit_estimator,
    fit_on_all_rows,
    make_scoring_splits,
    make_validation_splits,
    measure_seconds,
    score_fold,
)
from scratchlab.study.evaluation.metrics import Metric, compute_metrics
from scratchlab.study.evaluation.splits import Split, make_holdout, sample_rows, take_rows
from scratchlab.study.execution.fingerprints import get_library_versions
from scratchlab.study.execution.twin_threads import set_fastest_n_jobs
from scratchlab.study.execution.worker import enforce_time_limit
from scratchlab.study.storage.predictor import Predictor
from scratchlab.study.storage.prepared_dataset import PreparedDataset
from scratchlab.study.storage.results import Result
from scratchlab.study.storage.scores import VALIDATION_SCORES_FILE, Scores, concatenate_folds

TRAINING_SAMPLE_SIZE = 2000  # rows on which the training accuracy is measured
# A faster fit is timed three times, because first-call costs and noise would dominate it.
MIN_SINGLE_TIMING_SECONDS = 0.1

type Trial = tuple[Fit, IndexArray, float]  # a fit, its predictions, and their duration

_load_dataset = lru_cache(maxsize=1)(PreparedDataset.load)


def evaluate_model(result: Result, options: DatasetConfig) -> Result:
    """Complete `result`, and write its scores and, except for a twin, its saved model."""
    warnings.simplefilter("ignore")  # `fit_estimator` records the warning that matters
    data, seed = _load_dataset(result.dataset), result.seeds[0]
    candidate, folds = _prepare_folds(
        result, data, options, seed, make_scoring_splits(data, options, seed)
    )
    if result.implementation == "custom":  # earlier checks do not import the class
        key = f"jobs.{result.job}.models.{result.model}"
        check_settings_against_data(key, result.model, result.settings, data.metadata)
    _record_configuration(result, candidate.estimator, options)
    if sparse.issparse(folds[0].X_train) and not get_tags(candidate.estimator).input_tags.sparse:
        row_count, column_count = folds[0].X_train.shape
        result.status = "skipped"
        result.reason = (
            f"{result.estimator} takes only dense input here, and these {row_count:,} x "
            f"{column_count:,} sparse features are never made dense"
        )
        return result

    compile_seconds: list[float] = []
    with install_timer("numba:compiler_lock", compile_seconds.append):
        trials, scores = _score_folds(candidate, folds, data)
        scores.save(result.directory)
        result.metrics = compute_metrics(scores, Metric.from_metadata(data.metadata))
        _record_trials(result, trials, folds[0], seed)
        if not result.is_twin:
            holdout_model = folds[0].featurizer, trials[0][0].estimator
            _calibrate_and_save(result, candidate, holdout_model, scores, data, options)
        if len(result.seeds) > 1:
            repeats = [_evaluate_seed(result, data, options, seed) for seed in result.seeds[1:]]
            result.seed_metrics = [result.metrics, *repeats]
    result.compile_seconds = sum(compile_seconds)
    return result


def fit_on_sample(result: Result, options: DatasetConfig) -> None:
    """Fit and score the model on a few training rows, which compiles the code that it runs."""
    warnings.simplefilter("ignore")
    data, seed = _load_dataset(result.dataset), result.seeds[0]
    rows = sample_rows(data.labels[data.train], TRAINING_SAMPLE_SIZE, seed)
    _score_folds(*_prepare_folds(result, data, options, seed, [(rows, rows)]), data)


def _prepare_folds(
    result: Result, data: PreparedDataset, options: DatasetConfig, seed: int, splits: list[Split]
) -> tuple[Candidate, list[Fold]]:
    candidate = build_candidate(
        result.model, result.implementation, result.settings, data.metadata, options, seed
    )
    folds = featurize_splits(candidate.featurizer, data, splits)
    set_fastest_n_jobs(candidate.estimator, folds[0].X_train, folds[0].X_test)
    if result.is_twin and data.metadata.image_shape and "class" not in result.settings:
        dtype = get_model_entry(result.model).twin_pixel_dtype
        folds = [
            replace(
                fold,
                X_train=fold.X_train.astype(dtype, copy=False),
                X_test=fold.X_test.astype(dtype, copy=False),
            )
            for fold in folds
        ]
    return candidate, folds


def _score_folds(
    candidate: Candidate, folds: list[Fold], data: PreparedDataset
) -> tuple[list[Trial], Scores]:
    trials, fold_scores = [_run_trial(candidate.estimator, fold) for fold in folds], []
    for fold, (fit, y_pred, _) in zip(folds, trials, strict=True):
        with enforce_time_limit():
            fold_scores.append(score_fold(fit.estimator, fold, len(data.metadata.classes), y_pred))
    return trials, concatenate_folds(fold_scores)


def _run_trial(estimator: Any, fold: Fold) -> Trial:
    with enforce_time_limit():
        fit = fit_estimator(estimator, fold.X_train, fold.y_train)
        return fit, *measure_seconds(lambda: fit.estimator.predict(fold.X_test))


def _evaluate_seed(
    result: Result, data: PreparedDataset, options: DatasetConfig, seed: int
) -> dict[str, float]:
    """Return the metrics under another seed, which redraws every split that is not official."""
    splits = make_scoring_splits(data, options, seed)
    if not (data.metadata.cross_validated or data.metadata.official_split):
        splits = [make_holdout(data.structure, len(data.test) / len(data.labels), seed)]
    _, scores = _score_folds(*_prepare_folds(result, data, options, seed, splits), data)
    return compute_metrics(scores, Metric.from_metadata(data.metadata))


def _record_configuration(result: Result, estimator: Any, options: DatasetConfig) -> None:
    result.estimator, params = type(estimator).__name__, estimator.get_params()
    if "class" in result.settings:
        result.estimator = estimator.location.partition(":")[2]
        with enforce_time_limit():
            params = {"class": estimator.location} | estimator.get_estimator_params()
    result.features = get_feature_kind(result.model, result.implementation, result.settings)
    result.params = {
        name: value if isinstance(value, bool | int | float | str | list | None) else str(value)
        for name, value in params.items()
    }
    overrides = split_settings(result.model, result.settings)[1]
    result.dataset_options |= override_feature_options(options, overrides).model_dump()
    if result.is_twin:
        result.unmatched_params = find_unmatched_parameters(result.model, result.settings)
    result.versions = {"scratchlab": version("scratchlab"), **get_library_versions()}
    result.versions |= find_sources(list_classes([result.settings])).find_versions()
    result.versions["python"] = platform.python_version()
    thread_count, memory_size = get_thread_count(), psutil.virtual_memory().total / 2**30
    threads = f"{thread_count} threads" if thread_count > 1 else "1 thread"
    result.hardware = f"{platform.system()} {platform.machine()}, {threads}, {memory_size:.0f} GiB"


def _record_trials(result: Result, trials: list[Trial], first_fold: Fold, seed: int) -> None:
    first_fit, _, predict_seconds = trials[0]
    estimator, y_train = first_fit.estimator, first_fold.y_train
    rows = sample_rows(y_train, TRAINING_SAMPLE_SIZE, seed)
    with enforce_time_limit():
        result.train_accuracy = estimator.score(take_rows(first_fold.X_train, rows), y_train[rows])
    result.loss_history = [float(loss) for loss in getattr(estimator, "loss_history_", [])]
    result.converged = all(fit.converged for fit, _, _ in trials)
    if len(trials) == 1 and first_fit.seconds + predict_seconds < MIN_SINGLE_TIMING_SECONDS:
        trials = [*trials, _run_trial(estimator, first_fold), _run_trial(estimator, first_fold)]
    result.fit_seconds = median(fit.seconds for fit, _, _ in trials)
    result.predict_seconds = median(seconds for _, _, seconds in trials)


def _calibrate_and_save(
    result: Result,
    candidate: Candidate,
    holdout_model: tuple[Any, Any],
    scores: Scores,
    data: PreparedDataset,
    options: DatasetConfig,
) -> None:
    if not data.metadata.cross_validated:
        scores = cross_validate(
            candidate, data, make_validation_splits(data, options, result.seeds[0])
        )
        scores.save(result.directory, VALIDATION_SCORES_FILE)
    result.validation_accuracy = float(scores.is_correct.mean())
    calibration = fit_calibration(scores, Metric.from_metadata(data.metadata))
    model = fit_on_all_rows(candidate, data) if data.metadata.trains_on_all_rows else holdout_model
    Predictor(data.metadata, *model, calibration).save(result.directory)
