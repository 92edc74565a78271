"""A user's own class through DVC, the report and a served MLflow model."""

import json
import sys

import pytest

from tests.pipeline.harness import Study, parse_stages
from tests.study.custom.homework_files import write_homework_files

pytestmark = pytest.mark.slow

PARAMS = """\
seed: 2020
datasets: {iris: {source: iris, repeats: 1, folds: 3}}
jobs:
  own:
    dataset: iris
    models:
      centroid: {class: "homework:Centroid", twin: "sklearn.neighbors:NearestCentroid"}
      hanging: {class: "hanging:Model"}
    time_limit: 8
  other: {dataset: iris, models: {gaussian_nb: {twin: false}}}
sweeps: {}
"""
SERVING_SCRIPT = """\
import os, sys
import mlflow
model_directory = mlflow.artifacts.download_artifacts(sys.argv[1], tracking_uri="sqlite:///mlflow.db")
os.chdir("..")
print(mlflow.pyfunc.load_model(model_directory).predict([[5.0, 3.5, 1.4, 0.2]]).prediction[0])
"""


def test_a_class_is_reported_served_and_rerun_after_an_edit(tmp_path):
    study = Study(tmp_path / "study").create(PARAMS)
    write_homework_files(study.directory)
    (study / "hanging.py").write_text("while True: pass\n")
    assert "hanging/custom FAILED: stopped at the time limit" in study.run(
        "dvc", "repro", succeeds=False
    )
    metrics = json.loads(study.metrics_text)["iris"]["centroid"]
    assert metrics["custom"]["accuracy"] == metrics["sklearn"]["accuracy"] > 0.8
    run = study.get_run("iris/centroid/custom")
    assert run.data.tags["implementation"] == "custom"
    assert run.data.params["class"] == "homework:Centroid"

    with study.edit_params() as params:
        del params["jobs"]["own"]["models"]["hanging"]
    study.commit()
    (study / "geometry/norms.py").write_text("def square(values):\n    return 0 * values\n")
    output = study.run("dvc", "exp", "run", "--temp", "train")
    assert parse_stages(output) == {"check", "train@own"}
    assert "iris/centroid/custom: accuracy 0.3333" in output

    # The logged model runs its own copy of the files, not the edited ones.
    uri = f"runs:/{run.info.run_id}/model"
    study.environment["MLFLOW_DISABLE_TELEMETRY"] = "true"
    assert study.run(sys.executable, "-c", SERVING_SCRIPT, uri) == "setosa\n"
