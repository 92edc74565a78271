"""Saved models as `mlflow.pyfunc` models, which read raw rows as `scratchlab predict` does."""

import re
from contextlib import chdir
from functools import cache
from importlib.metadata import requires, version
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types.schema import ColSpec, Schema

from scratchlab.errors import InputError
from scratchlab.runtime.import_graph import PACKAGE_DIRECTORY
from scratchlab.study.custom.sources import find_sources
from scratchlab.study.storage.dataset_metadata import METADATA_FILE, DatasetMetadata
lazy from scratchlab.study.storage.model_file import MODEL_FILE, read_class_location
lazy from scratchlab.study.storage.predictor import ConfiguredClasses, Predictor
lazy from scratchlab.study.storage.sklearn_pipeline import InputConformer, build_pipeline

STUDY_ONLY_PACKAGES = {"dvc", "jinja2", "markdown-it-py", "matplotlib", "tenacity", "tqdm"}


def get_model_arguments(directory: Path) -> dict[str, Any]:
    """Return the arguments of `mlflow.pyfunc.save_model` for the `Predictor` in `directory`."""
    metadata = DatasetMetadata.read(directory / METADATA_FILE)
    location = read_class_location(directory / MODEL_FILE) if metadata.format_version > 1 else None
    if location and location not in ConfiguredClasses(metadata.name):
        raise InputError(f"{directory} names the class {location!r}, which params.yaml does not.")
    sources = find_sources([location] if location else [])
    study_paths = sorted({path.parts[0] for path in sources.study_files.values()})
    requirements = {f"{name}=={number}" for name, number in sources.find_versions().items()}
    return {
        "loader_module": __name__,
        "data_path": str(directory),
        "code_paths": [str(PACKAGE_DIRECTORY), *study_paths],
        # A served model has no params.yaml, so its MLmodel file records the class to trust.
        "model_config": {"class": location} if location else None,
        # With an input schema, MLflow would cast, drop or refuse columns before we see them.
        "signature": ModelSignature(outputs=Schema([ColSpec("string", "prediction")])),
        "metadata": {"input_columns": _get_input_columns(metadata)},
        "pip_requirements": sorted(requirements.union(_list_requirements())),
    }


class ServedModel:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def predict(self, rows: Any, params: Any = None) -> pd.DataFrame:
        return self.predictor.predict(InputConformer(self.predictor.metadata).transform(rows))

    def get_raw_model(self) -> Any:
        return build_pipeline(self.predictor)


def _load_pyfunc(data_path: str, model_config: dict[str, str] | None = None) -> ServedModel:
    """MLflow calls this by name."""
    directory = Path(data_path).absolute()
    if not model_config:
        return ServedModel(Predictor.load(directory, ()))
    with chdir(directory.parents[1] / "code"):  # MLflow copied the class's study files there
        return ServedModel(Predictor.load(directory, [model_config["class"]]))


def _get_input_columns(metadata: DatasetMetadata) -> dict[str, str]:
    return {name: kind for name, kind in metadata.columns.items() if kind != "ignored"}


@cache
def _list_requirements() -> list[str]:
    """scratchlab itself is inside the model, so no installer looks up its name in a registry."""
    requirements = [line for line in requires("scratchlab") or () if "extra ==" not in line]
    names = {re.split(r"[^\w.-]", line)[0] for line in requirements} - STUDY_ONLY_PACKAGES
    return [f"{name}=={version(name)}" for name in sorted(names)]
