"""The model selected for a dataset, and the score to expect from it on new rows.

build/selected/DATASET/
    selection.json   a `Selection`, written last
    scores.npz       the calibrated `Scores` from which the expected score was estimated
    and the files of the saved `Predictor`
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

from scratchlab.study.config.paths import SELECTED_DIRECTORY
from scratchlab.study.config.schema import Config, MetricName
from scratchlab.study.storage.records import Record

SELECTION_FILE = "selection.json"


class CandidateSummary(BaseModel):
    model: str
    settings: dict[str, Any]  # as they would be written under a job's model
    sweep: str | None = None  # the sweep that it is a point of, or None for a job's model
    fingerprint: str  # of the job's or the sweep's result
    validation_score: float = 0  # cross-validated, after calibration and threshold tuning


class Selection(Record):
    dataset: str
    fingerprint: str
    data_hash: str
    retry_token: str = ""  # see `execution/stage_inputs.py`
    # What `scratchlab predict` compares with the study's present state.
    settings_hash: str
    file_hashes: dict[str, str]
    # "skipped" means that no model finished on this dataset.
    status: Literal["finished", "failed", "skipped"] = "finished"
    reason: str = ""
    metric: MetricName
    positive_label: str | None = None
    candidates: list[CandidateSummary] = []  # the selected one first, then by validation score
    method: Literal["held-out rows", "later rows", "bootstrap bias correction"] = "held-out rows"
    expected_score: float = 0
    confidence_interval: tuple[float, float] = (0, 0)
    baseline_score: float = 0  # of the best guess that ignores the features
    beats_baseline: bool = False  # whether the whole interval is better than `baseline_score`
    threshold: float | None = None  # two classes: predict `positive_label` above this probability
    class_weights: list[float] = []  # predict the class with the highest weight x probability
    metrics: dict[str, float] = {}  # of `scores.npz`, with no correction for the selection

    @property
    def best(self) -> CandidateSummary:
        return self.candidates[0]

    @property
    def directory(self) -> Path:
        return SELECTED_DIRECTORY / self.dataset

    @property
    def name(self) -> str:
        return f"{self.dataset}/selected"

    def describe(self) -> str:
        """Return the selected model and its expected score, as the command line prints them."""
        best, (low, high) = self.best, self.confidence_interval
        settings = ", ".join(f"{name}={value}" for name, value in best.settings.items())
        return (
            f"{best.model}{f' with {settings}' if best.sweep else ''}, expected {self.metric} "
            f"{self.expected_score:.4f} (95% interval {low:.4f} to {high:.4f})"
            + ("" if self.beats_baseline else ", which does not clearly beat guessing")
        )

    def save(self) -> None:
        self.write(self.directory / SELECTION_FILE)

    @classmethod
    def load(cls, dataset: str) -> Self:
        return cls.read(SELECTED_DIRECTORY / dataset / SELECTION_FILE)


def load_selections(config: Config) -> Iterator[Selection]:
    return map(Selection.load, config.datasets)
