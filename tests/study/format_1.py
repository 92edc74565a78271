"""Studies that were stored in format 1. Every later release must open them, so never remake them.

format-1.tar.xz has bundled datasets. format-1-all-types.tar.xz has made-up files that were added
with `scratchlab add`, every class that format 1 could save, and two registered MLflow models (the
files of the other logged models are left out). Its `expected/` holds the predictions that format
1's code made for the rows in `new/`.
"""

import io
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from scratchlab.cli.main import main


def unpack_study(directory, name="format-1-all-types"):
    archive = Path(__file__).with_name("storage") / f"{name}.tar.xz"
    shutil.unpack_archive(archive, directory, filter="data")
    return directory


def commit_study(directory):
    (directory / "reports/report.html").write_text("<p>A report</p>")
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "-m", "Format 1"]):
        run_process(directory, "git", *identity, *command)
    return directory


def run_command(directory, *arguments, exit_code=0, stdin=None):
    with chdir(directory):
        result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def run_process(directory, *command, check=True):
    """MLflow caches a store by its relative URI, so each study needs a process of its own."""
    environment = {name: value for name, value in os.environ.items() if "MLFLOW_" not in name}
    environment["MLFLOW_DISABLE_TELEMETRY"] = "true"
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    process = subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, text=True
    )
    assert not (check and process.returncode), process.stdout + process.stderr
    return process


def query_store(directory, query):
    with closing(sqlite3.connect(directory / "mlflow.db")) as connection, connection:
        return connection.execute(query).fetchall()


def read_active_runs(directory):
    """Return the name of each run that is not deleted, by its id."""
    query = "SELECT run_uuid, name FROM runs WHERE lifecycle_stage = 'active'"
    return dict(query_store(directory, query))


def read_files(directory):
    paths = [path for path in directory.rglob("*") if path.is_file()]
    files = {path.relative_to(directory).as_posix(): path for path in paths}
    return {
        name: path.read_bytes()
        for name, path in files.items()
        if not name.startswith((".git/", ".scratchlab/", ".dvc/tmp/")) and "__pycache__" not in name
    }


def assert_same_predictions(actual, expected_path):
    pd.testing.assert_frame_equal(actual, pd.read_csv(expected_path), rtol=0, atol=1e-6)


def assert_predict_is_unchanged(directory, dataset, model="default"):
    options = [] if model == "default" else ["--model", model]
    [path] = (directory / "new").glob(f"{dataset}.*")
    output = run_command(directory, "predict", dataset, str(path), *options).stdout
    expected_path = directory / "expected" / f"{dataset}.{model}.csv"
    assert_same_predictions(pd.read_csv(io.StringIO(output)), expected_path)
