"""Locating, creating and relocating the MLflow store. MLflow is imported only when needed."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

from filelock import FileLock
lazy from alembic.script import ScriptDirectory
lazy from mlflow.store import db_migrations
lazy from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from scratchlab.errors import InputError
from scratchlab.study.config.paths import get_cache_directory, get_study_root

# MLflow's own defaults keep retrying an unreachable server for minutes.
CLIENT_SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
DATABASE_FILE, ARTIFACT_DIRECTORY = "mlflow.db", "mlartifacts"
# MLflow's default, which an experiment has if it was created by other code in the study.
DEFAULT_ARTIFACT_DIRECTORY = "mlruns"
LOCATION_COLUMNS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]


def get_study_database() -> Path | None:
    """Return the study's SQLite file, unless `MLFLOW_TRACKING_URI` names another store."""
    database, uri = get_study_root() / DATABASE_FILE, os.environ.get("MLFLOW_TRACKING_URI")
    if not uri or (get_study_root() / uri.removeprefix("sqlite:///")).resolve() == database:
        return database
    return None


def get_artifact_location() -> str | None:
    return (get_study_root() / ARTIFACT_DIRECTORY).as_uri() if get_study_database() else None


def get_database_uri(database: Path) -> str:
    # Relative, because `%` or `?` in a directory's name would be parsed as URI syntax.
    return f"sqlite:///{os.path.relpath(database)}"


def lock_store() -> FileLock:
    """Serialise queued experiments. The operating system releases a killed process's lock."""
    return FileLock(get_cache_directory() / "mlflow.lock")


def configure_client() -> None:
    """Call this before importing MLflow, which reads some of these variables on import."""
    os.environ.update(CLIENT_SETTINGS | os.environ)


def prepare_store() -> str:
    """Create or relocate the store as needed, and return its URI. Call this under `lock_store`."""
    configure_client()
    database = get_study_database()
    if database is None:
        uri = os.environ["MLFLOW_TRACKING_URI"]
        if urlsplit(uri).scheme == "file" or not re.search(":|^databricks", uri):
            _require_file_store_opt_in(uri)
        return _move_credentials_to_environment(uri)
    if not database.exists():
        _create_database(database)
    elif is_schema_outdated(database):
        raise InputError(
            f"{DATABASE_FILE} has the schema of an older MLflow: run `scratchlab upgrade`, which "
            "backs it up and migrates it."
        )
    relocate_artifacts(database)
    return get_database_uri(database)


def convert_store_error(error: Exception, action: str, advice: str) -> InputError:
    """Describe any error of the store. `advice` is given only if a retry can succeed."""
    if isinstance(error, InputError):
        return error
    uri = os.environ.get("MLFLOW_TRACKING_URI") or DATABASE_FILE
    cause = str(error).strip().partition("\n")[0].replace(str(get_study_root()), ".")
    if "out-of-date database schema" in cause:
        cause = "its schema is that of another MLflow version"
        advice = "Back it up and run `mlflow db upgrade` on it, or install that version."
    return InputError(remove_credentials(f"Could not {action} at {uri} ({cause}). {advice}"))


def remove_credentials(text: str) -> str:
    return re.sub(r"(?<=://)\S*@", "", text)


def connect_database(database: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(database, timeout=60))


def is_schema_outdated(database: Path) -> bool:
    """Return whether `database` needs MLflow's migrations. Refuse one that they cannot repair."""
    scripts = ScriptDirectory(db_migrations.__path__[0])
    with connect_database(database) as connection:
        try:
            [(revision,)] = connection.execute("SELECT version_num FROM alembic_version")
        except (sqlite3.DatabaseError, ValueError) as error:
            if "locked" in str(error):
                raise
            raise InputError(
                f"{DATABASE_FILE} is damaged ({error}): restore it, or delete it so that the next "
                "`dvc repro` logs the current results again."
            ) from None
    if revision not in {script.revision for script in scripts.walk_revisions()}:
        raise InputError(f"{DATABASE_FILE} has the schema of a newer MLflow: upgrade mlflow.")
    return revision != scripts.get_current_head()


def relocate_artifacts(database: Path) -> None:
    """Rewrite MLflow's absolute artifact paths after the study has moved. It has no API for it."""
    root = get_study_root()
    with connect_database(database) as connection, connection:
        for old_root in set(_find_earlier_roots(connection)) - {root}:
            for name in (ARTIFACT_DIRECTORY, DEFAULT_ARTIFACT_DIRECTORY):
                for to_location in (Path.as_uri, str):
                    _replace_prefix(
                        connection, to_location(old_root / name), to_location(root / name)
                    )


def _find_earlier_roots(connection: sqlite3.Connection) -> Iterator[Path]:
    query = (
        "SELECT artifact_location FROM experiments "
        "UNION SELECT storage_location FROM model_versions WHERE storage_location NOT NULL"
    )
    for (location,) in connection.execute(query):
        if match := re.fullmatch(f"(file:.*)/({ARTIFACT_DIRECTORY}(/0|(/models/.*))?)", location):
            old_root = Path.from_uri(match[1])
            if match[4]:  # a registered model, which may be another study's
                is_ours = (get_study_root() / match[2]).exists()
            else:  # artifacts with no database beside them are where their owner put them
                has_artifacts = (old_root / ARTIFACT_DIRECTORY).exists()
                is_ours = not has_artifacts or (old_root / DATABASE_FILE).exists()
            if is_ours:
                yield old_root


def _replace_prefix(connection: sqlite3.Connection, old_prefix: str, new_prefix: str) -> None:
    for table, column in LOCATION_COLUMNS:
        connection.execute(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
            f"WHERE instr({column} || '/', :old || '/') = 1",
            {"old": old_prefix, "new": new_prefix},
        )


def _create_database(database: Path) -> None:
    """Build it under another name: a store whose creation was killed can never be opened."""
    temporary_path = get_cache_directory() / "new-mlflow.db"
    stale_paths = [*temporary_path.parent.glob("new-mlflow.db*")]
    for path in (*stale_paths, *database.parent.glob(f"{DATABASE_FILE}-*")):
        path.unlink()
    SqlAlchemyStore(get_database_uri(temporary_path), str(get_artifact_location())).engine.dispose()
    temporary_path.rename(database)


def _require_file_store_opt_in(uri: str) -> None:
    if os.environ.get("MLFLOW_ALLOW_FILE_STORE", "").lower() not in ("true", "1"):
        raise InputError(
            f"MLFLOW_TRACKING_URI={uri} names a file store, which MLflow no longer opens: unset "
            "it, or convert the store with `mlflow migrate-filestore` and use its sqlite:/// URI."
        )


def _move_credentials_to_environment(uri: str) -> str:
    """MLflow quotes a server's URI in its errors, but never these two variables."""
    parts = urlsplit(uri)
    if parts.scheme in ("http", "https") and parts.username:
        os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(parts.username)
        os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(parts.password or "")
        uri = os.environ["MLFLOW_TRACKING_URI"] = remove_credentials(uri)
    return uri
