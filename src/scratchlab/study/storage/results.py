"""Result files: all that the later stages know about a job's training.

results/jobs/JOB/MODEL.IMPLEMENTATION/
    result.json             a `Result`
    scores.npz              a finished result's `Scores`
    validation_scores.npz   not for a twin: the out-of-fold `Scores` of the training rows
    and, except for a twin, the files of the saved `Predictor`
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from scratchlab.study.config.class_settings import has_twin
from scratchlab.study.config.model_entry import Implementation
from scratchlab.study.config.paths import JOBS_DIRECTORY
from scratchlab.study.config.schema import Config
from scratchlab.study.storage.records import Record

RESULT_FILE = "result.json"


class Result(Record):
    job: str
    dataset: str
    model: str
    implementation: Implementation
    fingerprint: str  # a hash of all that determines the predictions: data, settings and code
    data_hash: str
    retry_token: str = ""  # see `execution/stage_inputs.py`
    status: Literal["finished", "failed", "skipped"] = "finished"
    reason: str = ""
    settings: dict[str, Any] = {}  # the model's entry in params.yaml
    seeds: list[int] = []
    dataset_options: dict[str, Any] = {}  # with the model's own feature options applied
    estimator: str = ""
    params: dict[str, Any] = {}  # all the estimator's parameters, defaults included
    unmatched_params: list[str] = []  # the twin only: our parameters that it was not given
    features: str = ""
    metrics: dict[str, float] = {}
    seed_metrics: list[dict[str, float]] = []  # for each of `seeds`, if there are several
    train_accuracy: float | None = None  # on a sample of the training rows
    validation_accuracy: float | None = None  # cross-validated, without the test rows
    fit_seconds: float = 0
    predict_seconds: float = 0
    compile_seconds: float = 0  # compiling or loading machine code; not part of the two above
    converged: bool = True
    loss_history: list[float] = []
    versions: dict[str, str] = {}
    hardware: str = ""

    @property
    def directory(self) -> Path:
        return get_result_directory(self.job, self.model, self.implementation)

    @property
    def name(self) -> str:
        return f"{self.dataset}/{self.model}/{self.implementation}"

    @property
    def is_twin(self) -> bool:
        return self.implementation == "sklearn"

    def save(self) -> None:
        self.write(self.directory / RESULT_FILE)


def get_result_directory(job: str, model: str, implementation: Implementation) -> Path:
    return JOBS_DIRECTORY / job / f"{model}.{implementation}"


def get_implementations(settings: dict[str, Any]) -> list[Implementation]:
    implementation: Implementation = "custom" if "class" in settings else "scratch"
    return [implementation, "sklearn"] if has_twin(settings) else [implementation]


def load_results(config: Config, dataset: str | None = None) -> Iterator[Result]:
    """Yield the results of the jobs now in params.yaml. A removed job's files may still exist."""
    for name, job in config.jobs.items():
        if dataset in (None, job.dataset):
            for model, settings in job.models.items():
                for implementation in get_implementations(settings):
                    yield Result.read(
                        get_result_directory(name, model, implementation) / RESULT_FILE
                    )
