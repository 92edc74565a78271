"""Selecting one model for a dataset, and estimating the score that it will get on new rows.

Candidates are compared on out-of-fold scores, after calibration and threshold tuning. The winner's
score there is biased upwards, so the estimate comes from test rows that had no part in the choice
or, where no rows are held out, from bootstrap bias correction.
"""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np

from scratchlab.errors import InputError
from scratchlab.study.config.schema import DatasetConfig
from scratchlab.study.evaluation.bootstrap import (
    assign_units,
    clip_interval,
    compute_forecast_half_width,
    compute_interval,
    resample_metric,
    resample_selection,
)
from scratchlab.study.evaluation.calibration import (
    Calibration,
    cross_fit_calibration,
    fit_calibration,
)
from scratchlab.study.evaluation.fitting import (
    Candidate,
    build_candidate,
    cross_validate,
    featurize_split,
    fit_estimator,
    fit_on_all_rows,
    make_validation_splits,
    score_fold,
)
from scratchlab.study.evaluation.metrics import Metric, compute_metrics
from scratchlab.study.execution.worker import enforce_time_limit
from scratchlab.study.storage.predictor import Predictor
from scratchlab.study.storage.prepared_dataset import PreparedDataset
from scratchlab.study.storage.scores import SCORES_FILE, VALIDATION_SCORES_FILE, Scores
from scratchlab.study.storage.selection import CandidateSummary, Selection

CROSS_FITTING_PART_COUNT = 3
# A candidate, and the directory of its result if a job has already trained it.
type CandidateSource = tuple[CandidateSummary, Path | None]


@dataclass
class ValidatedCandidate:
    summary: CandidateSummary
    directory: Path | None
    calibration: Calibration
    scores: Scores  # out of fold, and calibrated


def select_model(
    selection: Selection, sources: list[CandidateSource], options: DatasetConfig, seed: int
) -> Selection:
    """Complete `selection`, and write its scores and its model. This runs in a worker process."""
    warnings.simplefilter("ignore")
    data = PreparedDataset.load(selection.dataset)
    metric = Metric.from_metadata(data.metadata)
    candidates = list(_validate_sources(sources, data, options, seed))
    if not candidates:
        raise InputError("no candidate could be fitted on the validation folds.")
    # Stable, so that of equal candidates the first in params.yaml wins.
    candidates.sort(key=lambda c: -metric.sign * round(c.summary.validation_score, 12))
    best = candidates[0]
    predictor, test_scores = _finalize(best, data, options, seed)
    scores = best.scores if test_scores is None else best.calibration.apply(test_scores)

    units = assign_units(data.structure, scores.row)
    if test_scores is None:
        selection.method = "bootstrap bias correction"
        resampled = resample_selection(metric, [c.scores for c in candidates], units, seed)
        expected_score = float(resampled.mean())
    else:
        selection.method = "held-out rows" if data.structure.times is None else "later rows"
        resampled, expected_score = (
            resample_metric(metric, scores, units, seed),
            metric.compute(scores),
        )
    low, high = compute_interval(metric, scores, expected_score, resampled, units)
    if data.structure.times is not None:
        periods = [
            best.scores.take(best.scores.fold == fold) for fold in np.unique(best.scores.fold)
        ]
        periods += [] if test_scores is None else [scores]
        half_width = compute_forecast_half_width(metric, periods, data.structure.groups, seed)
        low, high = clip_interval(
            metric, min(low, expected_score - half_width), max(high, expected_score + half_width)
        )

    baseline = metric.compute_baseline(scores.y_true)
    if test_scores is None and metric.sign * (expected_score - baseline) < 0:
        # Without a signal, folds learn the opposite of their test rows. New rows have no such link.
        low, high = min(low, baseline), max(high, baseline)

    selection.candidates = [candidate.summary for candidate in candidates]
    selection.expected_score, selection.confidence_interval = expected_score, (low, high)
    selection.baseline_score = baseline
    selection.beats_baseline = all(metric.sign * (end - baseline) > 0 for end in (low, high))
    selection.class_weights = best.calibration.class_weights
    if metric.positive_class is not None:
        selection.threshold = best.calibration.get_threshold(metric.positive_class)
    selection.metrics = compute_metrics(scores, metric)
    scores.save(selection.directory)
    predictor.save(selection.directory)
    return selection


def _build(
    summary: CandidateSummary, data: PreparedDataset, options: DatasetConfig, seed: int
) -> Candidate:
    return build_candidate(summary.model, "scratch", summary.settings, data.metadata, options, seed)


def _validate_sources(
    sources: list[CandidateSource], data: PreparedDataset, options: DatasetConfig, seed: int
) -> Iterator[ValidatedCandidate]:
    """Yield each distinct candidate. A sweep's point may only spell out a job's defaults."""
    splits, seen_hashes = make_validation_splits(data, options, seed), set()
    file_name = SCORES_FILE if data.metadata.cross_validated else VALIDATION_SCORES_FILE
    for summary, directory in sources:
        candidate = _build(summary, data, options, seed)
        candidate_hash = joblib.hash(candidate)
        if directory:
            yield _calibrate(summary, directory, Scores.load(directory, file_name), data)
        elif candidate_hash not in seen_hashes:
            with suppress(ValueError):  # these folds cannot fit it, as with k above their size
                yield _calibrate(summary, None, cross_validate(candidate, data, splits), data)
        seen_hashes.add(candidate_hash)


def _calibrate(
    summary: CandidateSummary, directory: Path | None, scores: Scores, data: PreparedDataset
) -> ValidatedCandidate:
    metric = Metric.from_metadata(data.metadata)
    calibration = fit_calibration(scores, metric)
    if data.metadata.cross_validated:
        # These rows also give the expected score, so none may tune its own calibration.
        # Not stratified, or a class that is the commonest by chance would count as a finding.
        parts = assign_units(data.structure, scores.row) % CROSS_FITTING_PART_COUNT
        scores = cross_fit_calibration(scores, metric, parts)
    else:
        scores = calibration.apply(scores)
    summary = summary.model_copy(update={"validation_score": metric.compute(scores)})
    return ValidatedCandidate(summary, directory, calibration, scores)


def _finalize(
    best: ValidatedCandidate, data: PreparedDataset, options: DatasetConfig, seed: int
) -> tuple[Predictor, Scores | None]:
    """Return the model to save, and its uncalibrated scores of the test rows if there are any."""
    metadata, test_scores = data.metadata, None
    candidate = _build(best.summary, data, options, seed)
    if best.directory:
        test_scores = None if metadata.cross_validated else Scores.load(best.directory)
        if not metadata.refits_selected_model:
            return Predictor.load(best.directory), test_scores
    elif not metadata.cross_validated:
        with enforce_time_limit():
            split = data.train, data.test
            fold = featurize_split(candidate.featurizer, data.inputs, data.labels, split)
            estimator = fit_estimator(candidate.estimator, fold.X_train, fold.y_train).estimator
            test_scores = score_fold(estimator, fold, len(metadata.classes))
        model = fold.featurizer, estimator
    if metadata.refits_selected_model:
        metadata = metadata.model_copy(update={"is_refit_on_all_rows": True})
    if metadata.trains_on_all_rows:
        model = fit_on_all_rows(candidate, data)
    return Predictor(metadata, *model, best.calibration), test_scores
