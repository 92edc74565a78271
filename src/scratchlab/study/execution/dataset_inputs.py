"""Hashes of what the user controls about a dataset's models: its settings and its files."""

from pathlib import Path

from scratchlab.study.config.schema import Config, DatasetConfig
from scratchlab.study.custom.sources import find_sources
from scratchlab.study.execution.fingerprints import hash_path, hash_values


def hash_dataset_settings(config: Config, dataset: str) -> str:
    """Hash the seed, the dataset's options, and the models and sweeps that run on it.

    Defaults are left out, so that a release which adds an option keeps the hash.
    """
    models = {
        model: settings
        for job in config.jobs.values()
        if job.dataset == dataset
        for model, settings in job.models.items()
    }
    sweeps = {
        name: sweep.model_dump(exclude_defaults=True, exclude={"time_limit"})
        for name, sweep in config.sweeps.items()
        if sweep.dataset == dataset
    }
    options = config.datasets[dataset].model_dump(exclude_defaults=True)
    return hash_values(config.seed, options, models, sweeps)


def get_dataset_paths(options: DatasetConfig) -> dict[str, str]:
    """Return the paths of the dataset's own files, by the option that gives each."""
    return {name: path for name, path in options if name.endswith("path") and path}


def hash_dataset_files(options: DatasetConfig) -> dict[str, str]:
    """Return the hash of each of the dataset's files that exists, by path."""
    paths = get_dataset_paths(options).values()
    return {path: hash_path(Path(path)) for path in paths if Path(path).exists()}


def hash_class_files(config: Config, dataset: str) -> dict[str, str]:
    """Return the hash of each study file that the dataset's `class:` models run, by path."""
    paths = find_sources(config.list_dataset_classes(dataset)).study_files.values()
    return {path.as_posix(): hash_path(path) for path in paths}
