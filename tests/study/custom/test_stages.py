"""A user's class from params.yaml to `predict`, with the stages run in this process."""

import io
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML
from sklearn.datasets import load_iris

from scratchlab.errors import InputError
from scratchlab.study.config.paths import FINGERPRINT_DIRECTORY
from scratchlab.study.config.schema import load_config, parse_config
from scratchlab.study.evaluation import job_evaluation
from scratchlab.study.execution.worker import Worker
from scratchlab.study.python_access import load_study
from scratchlab.study.stages.check import run_check
from scratchlab.study.stages.prepare import run_prepare
from scratchlab.study.stages.select import run_select
from scratchlab.study.stages.sweep import run_sweep
from scratchlab.study.stages.train import run_train
from scratchlab.study.storage.predictor import Predictor
from scratchlab.study.storage.selection import Selection
from tests.cli.test_own_data import run_command
from tests.pipeline.harness import append_text
from tests.study.sweeps.in_process_worker import InProcessWorker

PARAMS = """\
seed: 0
datasets: {data: {path: data.csv, target: target, repeats: 1, folds: 3}}
jobs:
  own:
    dataset: data
    models:
      centroid: {class: "homework:Centroid", shrink: 2}
      exact: {class: "homework:Centroid", twin: "sklearn.neighbors:NearestCentroid", scaling: none}
      absent: {class: "absent:Model"}
  other: {dataset: data, models: {gaussian_nb: {twin: false}}}
sweeps:
  shrink: {dataset: data, model: centroid, grid: {shrink: [9, 0], scaling: [minmax, none]}}
"""


@pytest.fixture
def config():
    Path("params.yaml").write_text(PARAMS)
    Path("dvc.yaml").touch()
    load_iris(as_frame=True).frame.to_csv("data.csv", index=False)
    return load_config()


def test_a_class_is_scored_swept_selected_and_used_to_predict(config, monkeypatch):
    monkeypatch.setattr(Worker, "call", InProcessWorker.call)
    job_evaluation._load_dataset.cache_clear()
    del config.jobs["other"]
    Path("params.yaml").write_text(re.sub("  other:.*\n", "", PARAMS))
    run_check(config)
    run_prepare("data", config)
    run_train("own", config)
    run_sweep("shrink", config)
    run_select(config)

    study = load_study()
    results = study.results.set_index(["model", "implementation"])
    assert results.status.to_dict() == {
        ("centroid", "custom"): "finished",
        ("exact", "custom"): "finished",
        ("exact", "sklearn"): "finished",
        ("absent", "custom"): "failed",
    }
    assert results.reason["absent", "custom"].startswith("params.yaml:9: absent:Model")
    assert results.params["centroid", "custom"] == {"class": "homework:Centroid", "shrink": 2}
    twin_predictions = study.load_log_probabilities("data", "exact", "sklearn").prediction
    assert study.load_decision_scores("data", "exact").prediction.equals(twin_predictions)
    assert study.sweep_results.query("is_best").shrink.item() == 0

    selection = Selection.load("data")
    assert len(selection.candidates) == 6 and selection.best.settings.get("shrink", 0) == 0
    table = pd.read_csv("data.csv")
    predictions = pd.read_csv(io.StringIO(run_command("predict", "data", "data.csv").stdout))
    assert (predictions.prediction == table.target).mean() > 0.9
    assert study.load_model("data", "exact").score(table, table.target.astype(str)) > 0.9

    append_text(Path("geometry/norms.py"), "# edited\n")
    assert (
        "norms.py has changed" in run_command("predict", "data", "data.csv", succeeds=False).output
    )
    Path("params.yaml").write_text(PARAMS.replace("homework:Centroid", "homework:Other"))
    with pytest.raises(InputError, match=r"which params\.yaml does not"):
        Predictor.load(selection.directory)


def test_an_edit_changes_the_fingerprints_of_the_class_only(config):
    def read_fingerprints():
        run_check(load_config())
        paths = FINGERPRINT_DIRECTORY.rglob("*.json")
        return {(path.stem, *json.loads(path.read_text()).values()) for path in paths}

    append_text(Path("homework.py"), "raise RuntimeError('the check stage imports no class')\n")
    for file_name, expected_stages in [
        ("homework.py", {"own", "shrink"}),
        ("geometry/norms.py", {"own", "shrink"}),
        ("absent.py", {"own"}),
        ("unrelated.py", set()),
    ]:
        previous = read_fingerprints()
        with Path(file_name).open("a") as file:
            file.write("# edited\n")
        assert {stage for stage, *_ in read_fingerprints() - previous} == expected_stages


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("absent:Model", "absent.py:Model", r"absent\.class: name a class"),
        ("absent: {", "knn-custom: {", "knn is a built-in model; .* my_knn"),
        ('class: "absent:Model"', "k: 1", "unknown model absent"),
        ("shrink: 2", "feature_kind: code", "feature_kind: .* did you mean codes"),
        ("shrink: 2", "twin: {shrink: 1}", r"centroid\.twin: name a class"),
        ("model: centroid", "model: centroids", "sweeps.shrink.model: unknown model"),
        ("shrink: [9, 0]", "class: [a]", r"grid\.class: set it in a job"),
    ],
)
def test_invalid_class_keys_are_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_config(YAML(typ="safe").load(PARAMS.replace(old, new)))
