"""Which stages an edit reruns, and the refusal to finish a stage whose inputs changed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scratchlab.errors import InputError
from scratchlab.runtime.import_graph import PACKAGE_DIRECTORY
from scratchlab.study.config.schema import load_config
from scratchlab.study.execution.fingerprints import read_retry_token
from scratchlab.study.execution.stage_inputs import (
    get_stage_inputs,
    list_stages,
    require_stable_inputs,
    write_fingerprints,
)

PARAMS = """\
seed: 2020
datasets:
  iris: {source: iris}
  own: {path: rows.csv, target: label}
jobs:
  bayes: {dataset: iris, models: {gaussian_nb: {}}}
  tree: {dataset: iris, models: {cart-shallow: {max_depth: 1}}}
  own: {dataset: own, models: {logistic: {}}}
sweeps:
  k: {dataset: iris, model: knn, grid: {n_neighbors: [1, 5], p: [1, 2]}}
"""
WRITE_FINGERPRINTS = """
from scratchlab.study.execution.stage_inputs import load_config, write_fingerprints
write_fingerprints(load_config())
"""
FITTING_STAGES = {"train/bayes", "train/tree", "train/own", "sweep/k"}


@pytest.fixture(autouse=True)
def checked_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_text(PARAMS)
    Path("rows.csv").write_text("size,label\n1,a\n2,b\n")
    write_fingerprints(load_config())


def replace_text(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))


def read_fingerprints():
    directory = Path("build/fingerprints")
    return {
        path.relative_to(directory).with_suffix("").as_posix(): path.read_text()
        for path in directory.rglob("*.json")
    }


def find_changed_stages(run_check=lambda: write_fingerprints(load_config())):
    old_fingerprints = read_fingerprints()
    run_check()
    return {stage for stage, text in read_fingerprints().items() if text != old_fingerprints[stage]}


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("models.bayes.gaussian", {"train/bayes", "examples", "report"}),
        ("models.tree.criteria", {"train/tree", "examples", "report"}),
        ("models.neighbors.classifier", {"sweep/k", "report"}),
        ("models.svm.linear_svc", {"report"}),
        ("features.text.tfidf", {"train/own", "report"}),
        ("study.evaluation.fitting", FITTING_STAGES | {"select", "report"}),
        ("study.evaluation.model_selection", {"select"}),
        ("study.sweeps.search", {"sweep/k"}),
        ("datasets.own", {"prepare/iris", "prepare/own"}),
        ("report.render", {"report"}),
        ("study.stages.check", set()),
        ("tracking.publishing", set()),
        ("cli.main", set()),
    ],
)
def test_a_module_belongs_to_the_stages_that_use_it(module, expected):
    config = load_config()
    actual = {
        "/".join(address)
        for address in list_stages(config)
        if f"scratchlab.{module}" in get_stage_inputs(config, *address).code.module_names
    }
    assert actual == expected


def test_editing_the_source_changes_only_the_stages_that_use_it():
    source = Path("src/scratchlab")
    shutil.copytree(PACKAGE_DIRECTORY, source, ignore=shutil.ignore_patterns("__pycache__"))

    def run_check():
        environment = os.environ | {"PYTHONPATH": "src"}
        subprocess.run([sys.executable, "-c", WRITE_FINGERPRINTS], env=environment, check=True)

    replace_text(source / "report/templates/page.html", "\n", "\n\n")
    assert find_changed_stages(run_check) == {"report"}

    replace_text(source / "models/bayes/gaussian.py", "\n", "\nCONSTANT = 1\n")
    replace_text(source / "study/config/registry.py", '"CART"', '"Tree"')
    assert find_changed_stages(run_check) == {"train/bayes", "train/tree", "examples", "report"}


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("params.yaml", "seed: 2020", "seed: 2020 # a comment", set()),
        ("params.yaml", "max_depth: 1", "max_depth: 5", {"train/tree", "select", "report"}),
        (
            "params.yaml",
            "n_neighbors: [1, 5], p: [1, 2]",
            "p: [1, 2], n_neighbors: [1, 5]",
            {"sweep/k", "report"},
        ),
        ("rows.csv", "2,b", "2.5,b", {"prepare/own", "select"}),
    ],
)
def test_editing_the_study_changes_only_the_stages_that_read_it(path, old, new, expected):
    replace_text(path, old, new)
    assert find_changed_stages() == expected


def test_a_missing_file_is_named_by_its_key():
    Path("rows.csv").unlink()
    with pytest.raises(InputError, match=r"datasets\.own\.path: rows\.csv is missing"):
        write_fingerprints(load_config())


@pytest.mark.parametrize(
    ("stage", "record_path"),
    [
        ("train/bayes", "results/jobs/bayes/gaussian_nb.scratch/result.json"),
        ("sweep/k", "results/sweeps/k/result.json"),
        ("select", "build/selected/iris/selection.json"),
    ],
)
def test_a_failed_stage_reruns_until_it_finishes(stage, record_path):
    Path(record_path).parent.mkdir(parents=True)
    for status, expected in [("failed", {stage}), ("failed", {stage}), ("finished", set())]:
        record = {"status": status, "retry_token": read_retry_token(*stage.split("/"))}
        Path(record_path).write_text(json.dumps(record))
        assert find_changed_stages() == expected


def test_a_stage_does_not_start_if_its_parameters_changed_after_the_check():
    replace_text("params.yaml", "max_depth: 1", "max_depth: 5")
    with (
        pytest.raises(InputError, match="parameters changed"),
        require_stable_inputs(load_config(), "train", "tree"),
    ):
        pytest.fail("the stage started")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("max_depth: 1", "max_depth: 5", "params.yaml changed"), ("tree:", "cart:", "no longer has")],
)
def test_a_stage_fails_if_its_parameters_change_while_it_runs(old, new, message):
    with (
        pytest.raises(InputError, match=message),
        require_stable_inputs(load_config(), "train", "tree"),
    ):
        replace_text("params.yaml", old, new)


def test_another_stages_parameters_may_change_while_a_stage_runs():
    with require_stable_inputs(load_config(), "train", "bayes"):
        replace_text("params.yaml", "max_depth: 1", "max_depth: 5")
    assert "train/bayes" not in find_changed_stages()


def test_a_stage_fails_if_its_data_is_edited_and_restored_while_it_runs():
    os.utime("rows.csv", (0, 0))  # older than the resolution of the file system's clock
    with (
        pytest.raises(InputError, match=r"rows\.csv changed"),
        require_stable_inputs(load_config(), "prepare", "own"),
    ):
        replace_text("rows.csv", "2,b", "3,b")
        replace_text("rows.csv", "3,b", "2,b")
