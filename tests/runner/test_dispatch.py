"""`run_stage`, called as a study's scripts call it."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from scratchlab import run_stage
from scratchlab.study.workspace.create_study import create_study

PARAMS = """\
seed: 2020
datasets: {iris: {source: iris}}
jobs:
  first: {dataset: iris, models: {gaussian_nb: {}}}
  second: {dataset: iris, models: {cart: {class_weight: {setosa: 2}}}}
sweeps: {}
"""
LIST_IMPORTED_LIBRARIES = """
import sys
from scratchlab import run_stage
import scratchlab.study.stages.select, scratchlab.study.stages.sweep, scratchlab.study.stages.train
import scratchlab.runner.finish
run_stage("check")
run_stage("download")
print(*sys.modules)
"""


@pytest.fixture(autouse=True)
def study_directory(tmp_path, monkeypatch):
    create_study(tmp_path, offline=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["stage"])
    Path("params.yaml").write_text(PARAMS)


def test_each_script_imports_one_public_name():
    for path in Path("stages").glob("[a-z]*.py"):
        nodes = ast.walk(ast.parse(path.read_text()))
        imports = [ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)]
        assert imports == ["from scratchlab import run_stage"]


@pytest.mark.parametrize(
    ("declaration", "message"),
    [("other: 2", "Run `scratchlab upgrade`"), ("format_version: 3", "Upgrade scratchlab")],
)
def test_another_format_is_refused_before_any_change(declaration, message):
    path = Path("dvc.yaml")
    path.write_text(path.read_text().replace("format_version: 2", declaration))
    paths = sorted(Path().iterdir())
    with pytest.raises(SystemExit, match=message):
        run_stage("check")
    assert sorted(Path().iterdir()) == paths


def test_an_unknown_class_label_is_refused_before_any_fit_on_the_dataset():
    Path("params.yaml").write_text(PARAMS.replace("setosa", "setossa"))
    run_stage("check")
    run_stage("prepare", "iris")
    with pytest.raises(SystemExit, match=r"jobs\.second\.models\.cart\.class_weight: .*'setossa'"):
        run_stage("train", "first")
    assert not Path("results").exists()


def test_an_unchanged_study_and_the_parents_of_workers_import_no_large_library():
    run_stage("check")
    output = subprocess.check_output([sys.executable, "-c", LIST_IMPORTED_LIBRARIES], text=True)
    assert not {"sklearn", "numba", "pandas", "mlflow", "matplotlib"} & set(output.split())
