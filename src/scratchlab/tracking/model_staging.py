"""Assembling the directory of an MLflow model from hard links, so that no file is copied twice."""

import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import Model

from scratchlab.runtime.import_graph import PACKAGE_DIRECTORY
from scratchlab.study.config.paths import get_cache_directory
from scratchlab.study.storage.results import RESULT_FILE
from scratchlab.study.storage.selection import SELECTION_FILE
from scratchlab.tracking.artifacts import DATA_PATH, link_directory
from scratchlab.tracking.serving import get_model_arguments


class ModelStaging:
    """A temporary directory on the study's file system. Use it under `lock_store`."""

    def __init__(self) -> None:
        self.directory = get_cache_directory() / "staging"
        self.close()  # a killed process leaves its files

    def close(self) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)

    @contextmanager
    def stage_model(self, source_directory: Path, run_id: str, model_id: str) -> Iterator[Path]:
        """Yield an MLflow model of the `Predictor` that is saved in `source_directory`."""
        directory, arguments = self.directory / "model", get_model_arguments(source_directory)
        # MLflow copies what it is given, so it gets empty directories, which are then filled.
        arguments["data_path"] = self._create_empty_directory(DATA_PATH.name)
        arguments["code_paths"][0] = self._create_empty_directory(PACKAGE_DIRECTORY.name)
        with warnings.catch_warnings():
            # An example would put a user's row in the model, and make MLflow load and run it.
            warnings.filterwarnings("ignore", ".*input example was not provided")
            mlflow.pyfunc.save_model(
                directory, mlflow_model=Model(run_id=run_id, model_id=model_id), **arguments
            )
        result_files = RESULT_FILE, SELECTION_FILE, "*scores.npz"
        link_directory(source_directory, directory / DATA_PATH, *result_files)
        link_directory(self._package_copy, directory / "code" / PACKAGE_DIRECTORY.name)
        yield directory
        shutil.rmtree(directory)

    @cached_property
    def _package_copy(self) -> Path:
        """Models link to a copy, because an editor can write into the package's own files."""
        ignore = shutil.ignore_patterns("__pycache__")
        return shutil.copytree(PACKAGE_DIRECTORY, self.directory / "package", ignore=ignore)

    def _create_empty_directory(self, name: str) -> str:
        (self.directory / name).mkdir(parents=True, exist_ok=True)
        return str(self.directory / name)
