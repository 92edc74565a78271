"""One dataset's results, ranked and tested. Every sentence, table and figure is made from this."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchlab.plotting.labels import shorten
from scratchlab.report.document import Link, PrivateText, Text
from scratchlab.report.formatting import MAX_MESSAGE_LENGTH, MISSING, format_model
from scratchlab.report.uncertainty import Estimate, Uncertainty
from scratchlab.runtime.arrays import IndexArray
from scratchlab.study.config.model_entry import View
from scratchlab.study.config.registry import get_model_entry
from scratchlab.study.config.schema import Config, DatasetConfig
from scratchlab.study.evaluation.fitting import make_scoring_splits
from scratchlab.study.evaluation.metrics import (
    PROBABILITY_FLOOR,
    Metric,
    compute_metrics,
    compute_reliability,
)
from scratchlab.study.statistics import SIGNIFICANCE, FoldAssignment, holm
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.prepared_dataset import PreparedDataset
from scratchlab.study.storage.results import Result, load_results
from scratchlab.study.storage.run_ids import RunIds
from scratchlab.study.storage.scores import Scores, concatenate_folds
from scratchlab.study.storage.selection import Selection
from scratchlab.study.storage.sweep_results import SweepResult, load_sweeps

LOCAL_UI_URL = "http://127.0.0.1:5000"
BLOCK_ROW_COUNT = 10_000


@dataclass(eq=False)
class Performance:
    """What the report keeps of a `Scores`, whose class scores can fill much of the memory."""

    y_pred: IndexArray
    metrics: dict[str, float]
    estimate: Estimate | None  # of the dataset's metric
    reliability: tuple[NDArray[Any], ...] | None  # None without probabilities
    p_value: float | None = field(default=None, init=False)  # against the leader, after Holm

    @property
    def score(self) -> float | None:
        return self.estimate.score if self.estimate else None

    @property
    def is_tied_with_leader(self) -> bool:
        return self.p_value is not None and self.p_value >= SIGNIFICANCE


@dataclass(eq=False)
class Entry(Performance):
    """One implementation of a job's model that finished."""

    result: Result

    @property
    def model(self) -> str:
        return self.result.model

    @property
    def title(self) -> str:
        return format_model(self.model)

    @property
    def is_custom(self) -> bool:
        return self.result.implementation == "custom"

    @property
    def seconds(self) -> float:
        return max(self.result.fit_seconds + self.result.predict_seconds, 1e-6)


@dataclass
class Pair:
    """A model and its twin, where both finished."""

    entry: Entry
    twin: Entry
    max_score_difference: float | None  # in a log-probability or a decision score
    p_value: float | None = None

    @property
    def agreement(self) -> float:
        return float(np.mean(self.entry.y_pred == self.twin.y_pred))

    @property
    def speedup(self) -> float:
        return self.twin.seconds / self.entry.seconds

    @property
    def is_approximate(self) -> bool:
        return get_model_entry(self.entry.model).twin_is_approximate


@dataclass
class Comparison:
    data: PreparedDataset
    options: DatasetConfig
    seed: int
    runs: RunIds
    selection: Selection
    results: list[Result]  # of any status, in the order of params.yaml
    sweeps: list[SweepResult]
    # The scored entries, which all the jobs' models share, and the majority class's performance.
    folds: FoldAssignment
    y_true: IndexArray
    baseline: Performance
    leaderboard: list[Entry] = field(default_factory=list)  # all but the twins, best first
    twins: dict[str, Entry] = field(default_factory=dict)
    pairs: dict[str, Pair] = field(default_factory=dict)
    original: Comparison | None = None  # the same dataset without `options.remove`

    @property
    def metadata(self) -> DatasetMetadata:
        return self.data.metadata

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def metric(self) -> Metric:
        return Metric.from_metadata(self.metadata)

    @property
    def is_private(self) -> bool:
        """Whether this is a user's own dataset, whose cell values must stay out of git."""
        return self.metadata.source == "file"

    @property
    def has_selection(self) -> bool:
        return self.selection.status == "finished"

    @property
    def row_count(self) -> int:
        return self.metadata.train_rows + self.metadata.test_rows

    def get_entries_with_view(self, view: View) -> list[Entry]:
        return [entry for entry in self.leaderboard if view in get_model_entry(entry.model).views]

    def quote_message(self, message: str, max_length: int = MAX_MESSAGE_LENGTH) -> Text:
        """Return a note or an error message, either of which can quote a cell value."""
        line = shorten(message, max_length)
        return PrivateText(line) if self.is_private else line

    def link_to_run(self, name: str, text: str = "run") -> Text:
        """Return a link to the MLflow run of the result, sweep or selection called `name`."""
        runs = self.runs
        if name not in runs.ids:
            return MISSING
        server_url = runs.tracking_url.rstrip("/") or LOCAL_UI_URL
        path = f"experiments/{runs.experiment_id}/runs/{runs.ids[name]}"
        return Link(text, f"{server_url}/#/{path}?workflowType=machine_learning")


def compare_datasets(config: Config, runs: RunIds) -> list[Comparison]:
    """Return a `Comparison` per dataset: the user's own first, then in the order of params.yaml."""
    sweeps = list(load_sweeps(config))
    comparisons = [_compare_models(name, config, sweeps, runs) for name in config.datasets]
    for comparison in comparisons:
        if comparison.options.remove:
            options = comparison.options.model_copy(update={"remove": []})
            originals = (other for other in comparisons if other.options == options)
            comparison.original = next(originals, None)
    return sorted(comparisons, key=lambda comparison: not comparison.is_private)


def _compare_models(
    name: str, config: Config, sweeps: list[SweepResult], runs: RunIds
) -> Comparison:
    data, options = PreparedDataset.load(name), config.datasets[name]
    scores = _score_majority_class(data, options, config.seed)
    uncertainty = Uncertainty(data, scores, config.seed)
    metrics = compute_metrics(scores, uncertainty.metric)
    comparison = Comparison(
        data=data,
        options=options,
        seed=config.seed,
        runs=runs,
        selection=Selection.load(name),
        results=list(load_results(config, name)),
        sweeps=[sweep for sweep in sweeps if sweep.dataset == name],
        folds=uncertainty.folds,
        y_true=scores.y_true,
        baseline=Performance(scores.y_pred, metrics, uncertainty.estimate_score(scores), None),
    )
    finished_results = [result for result in comparison.results if result.status == "finished"]
    for _, results in groupby(finished_results, key=lambda result: result.model):
        _add_model(comparison, list(results), uncertainty)

    sign, leaderboard = uncertainty.metric.sign, comparison.leaderboard
    leaderboard.sort(key=lambda entry: np.inf if entry.score is None else -sign * entry.score)
    if leaderboard:
        others = [*leaderboard[1:], comparison.baseline]
        p_values = _test_pairs([(leaderboard[0], other) for other in others], uncertainty)
        for other, p_value in zip(others, p_values, strict=True):
            other.p_value = p_value
    pairs = comparison.pairs.values()
    p_values = _test_pairs([(pair.entry, pair.twin) for pair in pairs], uncertainty)
    for pair, p_value in zip(pairs, p_values, strict=True):
        pair.p_value = p_value
    return comparison


def _add_model(comparison: Comparison, results: list[Result], uncertainty: Uncertainty) -> None:
    """Add the finished implementations of one model, of which the twin is the last."""
    all_scores = [Scores.load(result.directory) for result in results]
    for result, scores in zip(results, all_scores, strict=True):
        reliability = compute_reliability(scores) if scores.are_log_probabilities else None
        estimate = uncertainty.estimate_score(scores)
        entry = Entry(scores.y_pred, result.metrics, estimate, reliability, result)
        if result.is_twin:
            comparison.twins[result.model] = entry
        else:
            comparison.leaderboard.append(entry)
    if len(results) == 2:
        difference = _compute_max_score_difference(*all_scores)
        comparison.pairs[entry.model] = Pair(comparison.leaderboard[-1], entry, difference)


def _test_pairs(
    pairs: list[tuple[Performance, Performance]], uncertainty: Uncertainty
) -> list[float | None]:
    """Return each pair's p-value after Holm's correction, or None if one side has no score."""
    p_values = {
        index: uncertainty.compute_p_value(first.estimate, second.estimate)
        for index, (first, second) in enumerate(pairs)
        if first.estimate and second.estimate
    }
    adjusted = dict(zip(p_values, holm(list(p_values.values())), strict=True))
    return [adjusted.get(index) for index in range(len(pairs))]


def _compute_max_score_difference(first: Scores, second: Scores) -> float | None:
    if first.are_log_probabilities != second.are_log_probabilities:
        return None
    floor = np.log(PROBABILITY_FLOOR) if first.are_log_probabilities else np.finfo(float).min
    difference = 0.0
    for start in range(0, len(first.values), BLOCK_ROW_COUNT):
        block = slice(start, start + BLOCK_ROW_COUNT)
        gaps = np.maximum(first.values[block], floor) - np.maximum(second.values[block], floor)
        difference = max(difference, float(np.abs(gaps).max()))
    return difference


def _score_majority_class(data: PreparedDataset, options: DatasetConfig, seed: int) -> Scores:
    """Return the scores of predicting, in each split, the class fractions of its training rows."""
    fold_scores = []
    for train, test in make_scoring_splits(data, options, seed):
        counts = np.bincount(data.labels[train], minlength=len(data.metadata.classes))
        with np.errstate(divide="ignore"):
            values = np.tile(np.log(counts / counts.sum()), (len(test), 1))
        y_pred = np.full(len(test), counts.argmax())
        fold_scores.append(
            Scores(test, np.zeros_like(test), data.labels[test], y_pred, values, True)
        )
    return concatenate_folds(fold_scores)
