"""The schema of params.yaml, and the checks that need no estimator."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError

from scratchlab.datasets.options import FileOptions
from scratchlab.errors import InputError
from scratchlab.study.config.class_settings import (
    CLASS_KEYS,
    Problems,
    Settings,
    find_model_problems,
    list_classes,
    select_class_keys,
)
from scratchlab.study.config.fields import (
    Parameters,
    Seconds,
    Section,
    make_config_error,
    suggest_choice,
)
from scratchlab.study.config.paths import PARAMS_PATH
from scratchlab.study.config.sweep_schema import SweepConfig

DownloadedSource = Literal["mnist", "fashion-mnist", "newsgroups"]
BundledSource = Literal["iris", "digits", "loan", "tennis", "posts"]
MetricName = Literal[
    "accuracy", "balanced_accuracy", "macro_f1", "f1", "roc_auc", "average_precision", "log_loss"
]
Seed = Annotated[int, Field(ge=0, lt=2**32, strict=True)]
# YAML reads `1` and `true` as a number and a Boolean, but labels and column names are strings.
Name = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, int | float) else v)]


class FeatureOptions(Section):
    """How rows become features. A dataset sets these, and a model or a sweep overrides them."""

    scaling: Literal["auto", "standard", "minmax", "robust", "none"] = "auto"
    bins: int = Field(default=5, ge=2, le=1000, strict=True)
    vectorizer: Literal["tfidf", "counts"] = "tfidf"
    text: Parameters = {}
    binarize: float | None = Field(default=None, strict=True, allow_inf_nan=False)


class EvaluationOptions(Section):
    """What a model is judged by, and the structure that every split must respect."""

    metric: MetricName | None = Field(
        None, description="The score to maximise. By default it follows the class sizes."
    )
    positive_label: Name | None = Field(
        None, description="Of two classes, the one to find. By default, the minority class."
    )
    group_column: Name | None = Field(
        None, description="Rows that share this column's value stay on one side of every split."
    )
    time_column: Name | None = Field(
        None, description="Train on rows that are earlier in this column, and score later ones."
    )


class DatasetConfig(FileOptions, FeatureOptions, EvaluationOptions):
    source: Literal[DownloadedSource, BundledSource, "file"] = "file"
    train_rows: int | None = Field(None, ge=2)
    test_rows: int | None = Field(None, ge=2)
    remove: list[Literal["headers", "footers", "quotes"]] = []
    categories: list[str] | None = Field(None, min_length=2)
    test_size: float = Field(0.25, gt=0, lt=1)
    evaluation: Literal["auto", "holdout", "cross-validation"] = "auto"
    folds: int = Field(5, ge=2)
    repeats: int = Field(3, ge=1, strict=True)
    ranking_rows: int = Field(20_000, ge=100)


class JobConfig(Section):
    dataset: str
    models: dict[str, Parameters] = Field(min_length=1)
    time_limit: Seconds | None = None


class Config(Section):
    seeds: Annotated[
        list[Seed], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
    ] = Field(alias="seed", min_length=1, max_length=100)
    time_limit: Seconds = 600
    cluster: str | None = None
    datasets: dict[str, DatasetConfig]
    jobs: dict[str, JobConfig]
    sweeps: dict[str, SweepConfig]

    @property
    def seed(self) -> int:
        """The first seed. The others repeat the jobs, to measure the spread of their scores."""
        return self.seeds[0]

    def get_sweep_settings(self, name: str, model: str) -> Settings:
        """Return the sweep's `params` and, for a user's class, the keys that name it in a job."""
        sweep = self.sweeps[name]
        jobs = sorted(self.jobs.values(), key=lambda job: job.dataset != sweep.dataset)
        settings = next((job.models[model] for job in jobs if model in job.models), {})
        return select_class_keys(settings) | sweep.params

    def list_sweep_classes(self, name: str) -> list[str]:
        return list_classes(self.get_sweep_settings(name, m) for m in self.sweeps[name].models)

    def list_dataset_classes(self, dataset: str) -> list[str]:
        """Return the users' classes that can become the dataset's saved models."""
        jobs = [job for job in self.jobs.values() if job.dataset == dataset]
        locations = list_classes((s for job in jobs for s in job.models.values()), False)
        for name, sweep in self.sweeps.items():
            if sweep.dataset == dataset:
                locations += self.list_sweep_classes(name)
        return locations


def get_keys(section: type[Section]) -> list[str]:
    """Return the keys of `section` as params.yaml spells them."""
    return [field.alias or name for name, field in section.model_fields.items()]


def load_config(path: Path = PARAMS_PATH) -> Config:
    """Read params.yaml. The values of model parameters are left to the slower `validation.py`."""
    try:
        return parse_config(YAML(typ="safe").load(path))
    except MarkedYAMLError as error:
        raise make_config_error(f"line {error.problem_mark.line + 1}", error.problem) from None


def parse_config(document: Any) -> Config:
    try:
        config = Config.model_validate(document)
    except ValidationError as error:
        raise _convert_error(error) from None
    for key, problem in _find_inconsistencies(config):
        raise make_config_error(key, problem)
    return config


def _convert_error(error: ValidationError) -> InputError:
    # A misspelt key is also a missing one, and the misspelling is the cause.
    detail = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    location = detail["loc"][:1] if detail["loc"][:1] == ("seed",) else detail["loc"]
    key = ".".join(map(str, location)) or "the whole file"
    if detail["type"] == "extra_forbidden":
        sections = {"datasets": DatasetConfig, "jobs": JobConfig, "sweeps": SweepConfig}
        keys = get_keys(sections.get(str(location[0]), Config))  # type: ignore[arg-type]
        return make_config_error(key, f"unknown key; {suggest_choice(location[-1], keys)}")
    if detail["type"] == "missing":
        return make_config_error(key, "this key is required; add it.")
    message = detail["msg"].removeprefix("Value error, ")
    return make_config_error(key, f"{message}, not {detail['input']!r}.")


def _find_inconsistencies(config: Config) -> Problems:
    if len(set(config.seeds)) < len(config.seeds):
        yield "seed", "lists a value twice; remove one."
    for section in ("datasets", "jobs", "sweeps"):
        yield from _find_invalid_names(section, getattr(config, section))
    for name, dataset in config.datasets.items():
        yield from _find_inapplicable_options(f"datasets.{name}", dataset)

    job_of: dict[tuple[str, str], str] = {}
    for name, job in config.jobs.items():
        yield from _find_unknown_dataset(f"jobs.{name}.dataset", job.dataset, config)
        yield from _find_invalid_names(f"jobs.{name}.models", job.models)
        for model, settings in job.models.items():
            key = f"jobs.{name}.models.{model}"
            yield from find_model_problems(key, model, settings)
            if (other := job_of.setdefault((job.dataset, model), name)) != name:
                yield key, f"{other} already runs it on {job.dataset}; call this one {model}-2."
    for name, sweep in config.sweeps.items():
        yield from _find_unknown_dataset(f"sweeps.{name}.dataset", sweep.dataset, config)
        for grid_key, grid in sweep.grids.items():
            key = f"sweeps.{name}.{grid_key}.model" if "model" in grid else f"sweeps.{name}.model"
            if not sweep.get_models(grid):
                yield key, "this key is required, unless every grid has its own; add it."
            for class_key in grid.keys() & CLASS_KEYS:
                yield f"sweeps.{name}.{grid_key}.{class_key}", "set it in a job, or under `params`."
            for model in sweep.get_models(grid):
                yield from find_model_problems(key, model, config.get_sweep_settings(name, model))


def _find_invalid_names(section: str, names: Iterable[str]) -> Problems:
    # Names become stages, directories and words in a shell command.
    folded_names = set()
    for name in names:
        if not re.fullmatch(r"[^\W\d_][\w-]{0,79}", name):
            yield f"{section}.{name}", "start the name with a letter; use letters, digits, - and _."
        if name.casefold() in folded_names:
            yield f"{section}.{name}", "another name differs only in letter case; rename one."
        folded_names.add(name.casefold())


def _find_inapplicable_options(key: str, dataset: DatasetConfig) -> Problems:
    if dataset.source == "file" and dataset.path is None:
        yield key, "give a `source`, such as iris, or the `path` of a file."
    for option in dataset.model_dump(exclude_defaults=True):
        if option in FileOptions.model_fields and dataset.source != "file":
            yield f"{key}.{option}", f"is for your own files, not {dataset.source}; remove it."
        if option in ("remove", "categories") and dataset.source != "newsgroups":
            yield f"{key}.{option}", "is only for `source: newsgroups`; remove it."


def _find_unknown_dataset(key: str, dataset: str, config: Config) -> Problems:
    if dataset not in config.datasets:
        yield key, f"no dataset is called {dataset}; {suggest_choice(dataset, config.datasets)}"
