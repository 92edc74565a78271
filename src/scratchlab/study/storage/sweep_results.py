"""Result files of a sweep.

results/sweeps/NAME/
    result.json   a `SweepResult`
    scores.npz    a finished sweep's `Scores`: those of its best point on the test rows
"""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from scratchlab.study.config.paths import SWEEPS_DIRECTORY
from scratchlab.study.config.schema import Config, MetricName
from scratchlab.study.storage.records import Record
from scratchlab.study.storage.results import RESULT_FILE


class Point(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    model: str
    params: dict[str, Any]  # a value for each parameter of the grid that the point is from
    status: Literal["finished", "failed"] = "finished"
    reason: str = ""
    fold_scores: list[float] = []  # by the sweep's metric; empty if the point failed
    converged: bool = True  # in every fold
    seconds: float = 0  # over all folds; a shared fit is divided equally among its points

    @property
    def score(self) -> float | None:
        return fmean(self.fold_scores) if self.fold_scores else None

    @property
    def score_std(self) -> float | None:
        return stdev(self.fold_scores) if len(self.fold_scores) > 1 else None


class SweepResult(Record):
    sweep: str
    dataset: str
    models: list[str]
    fingerprint: str  # a hash of all that determines the scores: data, settings and code
    data_hash: str
    retry_token: str = ""  # see `execution/fingerprints.py`
    status: Literal["finished", "failed"] = "finished"  # finished if the best point was tested
    reason: str = ""
    metric: MetricName = "accuracy"
    settings: dict[str, Any] = {}  # the sweep's entry in params.yaml
    params: dict[str, Any] = {}  # the same at every point
    class_settings: dict[str, dict[str, Any]] = {}  # by model: the keys that name a user's class
    seed: int | None = None
    dataset_options: dict[str, Any] = {}
    points: list[Point] = []
    best: int = 0  # index in `points`
    test_metrics: dict[str, float] = {}  # of the best point, refitted on the training rows
    converged: bool = True  # of that refit
    seconds: float = 0
    versions: dict[str, str] = {}

    @property
    def name(self) -> str:
        return f"sweep {self.sweep}"

    @property
    def directory(self) -> Path:
        return SWEEPS_DIRECTORY / self.sweep

    @property
    def best_point(self) -> Point:
        return self.points[self.best]

    def get_coordinates(self, point: Point) -> dict[str, Any]:
        """Return what tells `point` from the others: its model, of several, and its parameters."""
        return ({"model": point.model} if len(self.models) > 1 else {}) | point.params

    def get_axes(self) -> dict[str, list[Any]]:
        """Return each coordinate's distinct values, in order of appearance."""
        axes: dict[str, dict[str, Any]] = {}
        for point in self.points:
            for name, value in self.get_coordinates(point).items():
                axes.setdefault(name, {})[repr(value)] = value  # 1 and 1.0 can differ in meaning
        return {name: list(values.values()) for name, values in axes.items()}

    def rank_points(self) -> list[int]:
        """Return the indices of the finished points, best first. Ties keep their order."""
        sign = -1 if self.metric == "log_loss" else 1
        # Rounded, so that the order in which the folds are summed cannot break a tie.
        losses = {
            index: round(-sign * point.score, 12)
            for index, point in enumerate(self.points)
            if point.score is not None
        }
        return sorted(losses, key=losses.__getitem__)

    def rank_settings(self) -> list[tuple[str, dict[str, Any]]]:
        """Return each finished point's model and job settings, best first, without `train_size`."""
        ranked = {}
        for point in (self.points[index] for index in self.rank_points()):
            settings = self.class_settings.get(point.model, {}) | self.params | point.params
            settings.pop("train_size", None)
            ranked[repr((point.model, settings))] = (point.model, settings)
        return list(ranked.values())

    def save(self) -> None:
        self.write(self.directory / RESULT_FILE)


def format_params(params: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in params.items())


def load_sweeps(config: Config) -> Iterator[SweepResult]:
    for name in config.sweeps:
        yield SweepResult.read(SWEEPS_DIRECTORY / name / RESULT_FILE)
