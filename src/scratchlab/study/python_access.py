"""`scratchlab.load_study`: a study's results and models, for a script or a notebook."""

from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
lazy from sklearn.pipeline import Pipeline

from scratchlab.errors import InputError
from scratchlab.study.config.fields import suggest_choice
from scratchlab.study.config.model_entry import Implementation
from scratchlab.study.config.paths import PARAMS_PATH, SWEEPS_DIRECTORY
from scratchlab.study.config.schema import load_config
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.results import (
    RESULT_FILE,
    Result,
    get_implementations,
    get_result_directory,
)
from scratchlab.study.storage.scores import SCORES_FILE, Scores
from scratchlab.study.storage.sweep_results import SweepResult
lazy from scratchlab.study.storage.predictor import Predictor
lazy from scratchlab.study.storage.score_table import build_score_table
lazy from scratchlab.study.storage.sklearn_pipeline import build_pipeline
lazy from scratchlab.study.workspace.find_model import find_model

RESULT_COLUMNS = ["dataset", "job", "model", "implementation", "status", "reason"]
DETAIL_COLUMNS = ["train_accuracy", "validation_accuracy", "fit_seconds", "predict_seconds"]
DETAIL_COLUMNS += ["converged", "features", "params", "fingerprint"]
SWEEP_COLUMNS = ["dataset", "sweep", "model", "status", "reason", "scoring", "score", "score_std"]
SWEEP_COLUMNS += ["fold_scores", "is_best", "converged", "seconds"]


@dataclass(frozen=True)
class Study:
    """A study's results and models, which `load_study` returns.

    Each access reads the files anew, and only those of the entries now in params.yaml.
    The examples use the study of docs/tutorial.md.

    Parameters
    ----------
    directory : Path
        The absolute path of the study.

    Examples
    --------
    >>> from scratchlab import load_study
    >>> load_study().results["dataset"].unique().tolist()
    ['loan']
    """

    directory: Path

    @property
    def results(self) -> pd.DataFrame:
        """A row for each model and implementation that a job has run, and a column per metric."""
        results = list(self._read_results())
        fields = pd.DataFrame(list(map(vars, results)), columns=RESULT_COLUMNS + DETAIL_COLUMNS)
        metrics = pd.DataFrame([result.metrics for result in results])
        return pd.concat([fields[RESULT_COLUMNS], metrics, fields[DETAIL_COLUMNS]], axis=1)

    @property
    def sweep_results(self) -> pd.DataFrame:
        """A row for each point of each sweep that has run, and a column per parameter."""
        rows: list[dict[str, Any]] = [
            sweep.params
            | point.params
            | point.model_dump(exclude={"params"})
            | {"dataset": sweep.dataset, "sweep": sweep.sweep, "scoring": sweep.metric}
            | {"score": point.score, "score_std": point.score_std}
            | {"is_best": sweep.status == "finished" and index == sweep.best}
            for sweep in self._read_sweeps()
            for index, point in enumerate(sweep.points)
        ]
        columns = dict.fromkeys([*SWEEP_COLUMNS, *(name for row in rows for name in row)])
        return pd.DataFrame(rows, columns=list(columns))

    def load_log_probabilities(
        self, dataset: str, model: str, implementation: Implementation | None = None
    ) -> pd.DataFrame:
        """Return the table of log_proba.csv for a job's `model`, or for a sweep of that name.

        Parameters
        ----------
        dataset : str
            The name of a dataset in params.yaml.
        model : str
            The key of a job's model, or the name of a sweep.
        implementation : str, default="scratch"
            "sklearn" selects the twin, and "custom" a model that `class:` names.

        Examples
        --------
        >>> from scratchlab import load_study
        >>> load_study().load_log_probabilities("loan", "logistic").columns[-4:].tolist()
        ['true_label', 'prediction', 'no', 'yes']
        """
        return self._load_score_table(dataset, model, implementation, are_log_probabilities=True)

    def load_decision_scores(
        self, dataset: str, model: str, implementation: Implementation | None = None
    ) -> pd.DataFrame:
        """Return the same table for a model that has no probabilities, such as an SVM.

        Parameters
        ----------
        dataset : str
            The name of a dataset in params.yaml.
        model : str
            The key of a job's model, or the name of a sweep.
        implementation : str, default="scratch"
            "sklearn" selects the twin, and "custom" a model that `class:` names.

        Examples
        --------
        >>> from scratchlab import load_study
        >>> sorted(set(load_study().load_decision_scores("loan", "svm")["prediction"]))
        ['no', 'yes']
        """
        return self._load_score_table(dataset, model, implementation, are_log_probabilities=False)

    def load_model(self, dataset: str, model: str | None = None) -> Pipeline:
        """Return a job's `model`, or else the selected model, with its features.

        Parameters
        ----------
        dataset : str
            The name of a dataset in params.yaml.
        model : str, optional
            The key of a job's model.

        Examples
        --------
        >>> from scratchlab import load_study
        >>> load_study().load_model("loan", "id3")[-1].get_n_leaves()
        3
        """
        with chdir(self.directory):
            return build_pipeline(Predictor.load(find_model(load_config(), dataset, model)[0]))

    def _load_score_table(
        self,
        dataset: str,
        model: str,
        implementation: Implementation | None,
        are_log_probabilities: bool,
    ) -> pd.DataFrame:
        record = self._find_record(dataset, model, implementation)
        if record.status != "finished":
            raise InputError(f"{record.name} has no scores: {record.reason}")
        with chdir(self.directory):
            is_current = DatasetMetadata.load(dataset).data_hash == record.data_hash
            if not is_current or not (record.directory / SCORES_FILE).exists():
                raise InputError(f"{record.name} has no scores of this data: run `dvc repro`.")
            scores = Scores.load(record.directory)
            if scores.are_log_probabilities != are_log_probabilities:
                kind = "log_probabilities" if scores.are_log_probabilities else "decision_scores"
                raise InputError(f"{record.name} has {kind.replace('_', ' ')}: use load_{kind}.")
            return build_score_table(scores, dataset)

    def _find_record(
        self, dataset: str, model: str, implementation: Implementation | None
    ) -> Result | SweepResult:
        records: dict[tuple[str, str, str], Result | SweepResult] = {
            (sweep.dataset, sweep.sweep, "scratch"): sweep for sweep in self._read_sweeps()
        }
        records |= {(r.dataset, r.model, r.implementation): r for r in self._read_results()}
        default = "custom" if (dataset, model, "custom") in records else "scratch"
        key = dataset, model, implementation or default
        for index, noun in enumerate(("dataset", "model", "implementation")):
            choices = {other[index] for other in records if other[:index] == key[:index]}
            if key[index] not in choices:
                advice = suggest_choice(key[index], choices)
                raise InputError(f"No result has the {noun} {key[index]}; {advice}")
        return records[key]

    def _read_results(self) -> Iterator[Result]:
        for name, job in load_config(self.directory / PARAMS_PATH).jobs.items():
            for model, settings in job.models.items():
                for implementation in get_implementations(settings):
                    directory = self.directory / get_result_directory(name, model, implementation)
                    if (directory / RESULT_FILE).exists():
                        yield Result.read(directory / RESULT_FILE)

    def _read_sweeps(self) -> Iterator[SweepResult]:
        for name in load_config(self.directory / PARAMS_PATH).sweeps:
            if (path := self.directory / SWEEPS_DIRECTORY / name / RESULT_FILE).exists():
                yield SweepResult.read(path)


def load_study(path: str | PathLike[str] = ".") -> Study:
    """Open the study in the directory `path`.

    Parameters
    ----------
    path : str or path, default="."
        A directory with a params.yaml, in which `dvc repro` has run.

    Returns
    -------
    Study
        Its results, scores and models.

    Examples
    --------
    In the study of docs/tutorial.md:

    >>> from scratchlab import load_study
    >>> sorted(set(load_study().results["model"]))
    ['centroid', 'id3', 'logistic', 'svm']
    """
    directory = Path(path).expanduser().resolve()
    if not (directory / PARAMS_PATH).is_file():
        raise InputError(f"{directory} is not a study: it has no {PARAMS_PATH}.")
    return Study(directory)
