"""The part of `scratchlab upgrade` that concerns the study's MLflow store."""

import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML
lazy import mlflow.db
lazy import mlflow.pyfunc
lazy from mlflow.models import Model
lazy from mlflow.pyfunc import FLAVOR_NAME

from scratchlab.errors import InputError
from scratchlab.runtime.files import replace_atomically
from scratchlab.study.storage.migrations.model import FORMAT_1_MODEL_FILE
from scratchlab.study.workspace.backup import write_backup
from scratchlab.tracking import store
from scratchlab.tracking.artifacts import DATA_PATH
lazy from scratchlab.tracking.serving import get_model_arguments

DATABASE_PATH = Path(store.DATABASE_FILE)


def migrate_store() -> Iterator[str]:
    """Migrate the store in the working directory, and yield a message after each change."""
    if not DATABASE_PATH.exists():
        return
    with store.lock_store():
        if store.is_schema_outdated(DATABASE_PATH):
            backup_path = _migrate_schema()
            yield f"Migrated the schema of {DATABASE_PATH}. The original is {backup_path}."
        store.relocate_artifacts(DATABASE_PATH)
        if directories := list(_find_format_1_models()):
            for directory in directories:
                _replace_model_code(directory)
            yield f"Gave {len(directories)} MLflow models the current code and requirements."


def _migrate_schema() -> Path:
    """MLflow's migrations are not transactional, so they run on a copy. Return the backup."""
    with TemporaryDirectory() as directory:
        copy_path = Path(directory, DATABASE_PATH)
        _copy_database(DATABASE_PATH, copy_path)
        backup_path = write_backup(DATABASE_PATH, copy_path.read_bytes())
        try:
            mlflow.db.upgrade([store.get_database_uri(copy_path)], standalone_mode=False)
        except Exception as error:  # whatever a migration script or SQLAlchemy raises
            message = f"MLflow could not migrate {DATABASE_PATH}, which is unchanged: {error}"
            raise InputError(message) from error
        _copy_database(copy_path, DATABASE_PATH)
    return backup_path


def _copy_database(source_path: Path, target_path: Path) -> None:
    """Copy in one SQLite transaction."""
    with store.connect_database(source_path) as source, store.connect_database(target_path) as copy:
        source.backup(copy)


def _find_format_1_models() -> Iterator[Path]:
    for path in Path(store.ARTIFACT_DIRECTORY).glob("models/*/artifacts/MLmodel"):
        has_format_1_data = (path.parent / DATA_PATH / FORMAT_1_MODEL_FILE).exists()
        if has_format_1_data and not YAML(typ="safe").load(path).get("metadata"):
            yield path.parent


def _replace_model_code(directory: Path) -> None:
    """A model runs its own copy of this package, and format 1's needs the libraries of its time."""
    with TemporaryDirectory() as temporary_directory:
        template = Path(temporary_directory, "model")
        arguments = get_model_arguments(directory / DATA_PATH) | {"data_path": None}
        with warnings.catch_warnings(action="ignore"):  # that no input example is given
            mlflow.pyfunc.save_model(template, **arguments)
        shutil.rmtree(directory / "code", ignore_errors=True)
        shutil.copytree(template, directory, ignore=lambda *_: ["MLmodel"], dirs_exist_ok=True)
        model, new_model = Model.load(directory), Model.load(template)
    model.flavors[FLAVOR_NAME] |= new_model.flavors[FLAVOR_NAME]
    model.signature, model.metadata = new_model.signature, new_model.metadata
    # Last, because `metadata`, which format 1 lacked, marks the model as done.
    with replace_atomically(directory / "MLmodel") as temporary_path:
        model.save(temporary_path)
