"""Relocating and migrating the MLflow store, on a study of format 1."""

import os
from contextlib import chdir

import pandas as pd
import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory
from mlflow.store import db_migrations
from sqlalchemy import create_engine, text

from scratchlab.errors import InputError
from scratchlab.tracking import store
from scratchlab.tracking.migration import migrate_store
from tests.study.format_1 import (
    assert_same_predictions,
    query_store,
    read_active_runs,
    run_process,
    unpack_study,
)

LOAD_MODELS = """
import sys, warnings, mlflow, pandas as pd
from sklearn.exceptions import InconsistentVersionWarning
warnings.simplefilter("error", InconsistentVersionWarning)
for name, uri in zip(["visits", "reviews"], sys.argv[1:]):
    rows = pd.read_csv(f"new/{name}.csv")
    mlflow.pyfunc.load_model(uri).predict(rows).to_csv(f"{name}.csv", index=False)
assert "mlartifacts" in sys.modules["scratchlab"].__file__
"""


@pytest.fixture(autouse=True)
def isolate_environment(monkeypatch):
    environment = {name: value for name, value in os.environ.items() if "TRACKING" not in name}
    monkeypatch.setattr(os, "environ", environment)


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack_study(tmp_path / "my study"))
    return tmp_path / "my study"


@pytest.mark.slow
def test_models_load_with_their_new_code_after_the_study_has_moved(study):
    assert list(migrate_store()) == ["Gave 2 MLflow models the current code and requirements."]
    assert list(migrate_store()) == []
    study = study.rename(study.with_name("moved"))
    with chdir(study):
        store.prepare_store()
    [run_id] = [k for k, name in read_active_runs(study).items() if name == "reviews/svm/scratch"]
    process = run_process(
        study, "python", "-c", LOAD_MODELS, "models:/visits/1", f"runs:/{run_id}/model"
    )
    assert "WARNING" not in process.stderr
    for name in ("visits", "reviews"):
        expected_path = study / f"expected/mlflow-{name}.csv"
        assert_same_predictions(pd.read_csv(study / f"{name}.csv"), expected_path)


def test_only_this_studys_locations_are_rewritten(study, tmp_path):
    (foreign_directory := tmp_path / "team/mlartifacts").mkdir(parents=True)
    locations = {2: foreign_directory.as_uri(), 3: "/study/mlruns/3", 4: "/study/mlruns2/4"}
    for key, location in locations.items():
        columns = "experiments (experiment_id, name, artifact_location)"
        query_store(study, f"INSERT INTO {columns} VALUES ({key}, 'e{key}', '{location}')")
    store.prepare_store()
    root = (study / "mlartifacts").as_uri()
    expected = {0: f"{root}/0", 1: root} | locations | {3: f"{study}/mlruns/3"}
    query = "SELECT experiment_id, artifact_location FROM experiments"
    assert dict(query_store(study, query)) == expected
    model_locations = query_store(study, "SELECT storage_location FROM model_versions")
    assert [row[0].startswith(f"{root}/models/") for row in model_locations] == [True, True]


def test_outdated_schema_is_named_backed_up_and_migrated(study):
    [(revision,)] = query_store(study, "SELECT * FROM alembic_version")
    script = ScriptDirectory(db_migrations.__path__[0]).get_revision(revision)
    engine = create_engine("sqlite:///mlflow.db")
    with engine.begin() as connection, Operations.context(MigrationContext.configure(connection)):
        script.module.downgrade()
        connection.execute(text(f"UPDATE alembic_version SET version_num='{script.down_revision}'"))
    engine.dispose()
    runs = read_active_runs(study)
    with pytest.raises(InputError, match="older MLflow: run `scratchlab upgrade`"):
        store.prepare_store()
    assert "The original is upgrade-backup/mlflow.db" in next(migrate_store())
    store.prepare_store()
    backup = study / "upgrade-backup"
    assert query_store(backup, "SELECT * FROM alembic_version") == [(script.down_revision,)]
    assert read_active_runs(study) == read_active_runs(backup) == runs


def test_errors_that_no_retry_repairs_name_their_cause(study):
    query_store(study, "UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(InputError, match="newer MLflow"):
        store.prepare_store()
    (study / "mlflow.db").write_text("This is not a database.")
    with pytest.raises(InputError, match=r"mlflow\.db is damaged"):
        store.prepare_store()
    for uri in ("file:./mlruns", "mlruns"):
        os.environ["MLFLOW_TRACKING_URI"] = uri
        with pytest.raises(InputError, match="names a file store"):
            store.prepare_store()
