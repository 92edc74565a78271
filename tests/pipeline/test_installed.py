"""The package as a user installs it, and the walk-through in docs/own-data.md."""

import io
import re
import shutil
import subprocess
import sys
import venv

import numpy as np
import pandas as pd
import pytest
import requests

from tests.pipeline.harness import (
    PACKAGE_DIRECTORY,
    REPOSITORY,
    SMALL_PARAMS,
    TIMEOUT_SECONDS,
    Study,
    append_text,
)

pytestmark = pytest.mark.slow

PREDICT_WITH_MLFLOW = """
import sys, mlflow, pandas as pd
model = mlflow.pyfunc.load_model(sys.argv[1])
print(model.predict(pd.read_csv(sys.argv[2])).to_csv(index=False))
"""


def run_pip(python, command, *arguments):
    options = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")
    subprocess.run([python, "-m", "pip", command, *options, *arguments], check=True)


def install_package(requirement, directory):
    """Install into a new environment that borrows this one's libraries, but not its scratchlab."""
    venv.create(directory, symlinks=True)
    (site_directory,) = directory.glob("lib/*/site-packages")
    library_paths = [path for path in sys.path if path.endswith("site-packages")]
    (site_directory / "libraries.pth").write_text("\n".join(library_paths))
    run_pip(directory / "bin/python", "install", "--ignore-installed", requirement)
    package_directory = site_directory / "scratchlab"
    for path in PACKAGE_DIRECTORY.rglob("*.nbc"):  # the compile cache is keyed by content
        destination = package_directory / path.relative_to(PACKAGE_DIRECTORY)
        if destination.parent.is_dir():
            shutil.copyfile(path, destination)
    return package_directory


def open_study(directory, environment_directory):
    study = Study(directory)
    study.prepend_to_path(environment_directory / "bin")
    return study


def write_reviews(directory):
    generator = np.random.default_rng(0)
    words = {"=good": "lovely fast tasty 好吃", "007": "cold late awful 太慢"}
    labels = generator.choice(list(words), 120)
    reviews = {
        "id": range(1, 121),
        "Order.Items": generator.integers(1, 30, 120),
        "city": generator.choice(["Oslo", "Lima", None], 120),
        "review": [
            f"order {index} was " + " and ".join(generator.choice(words[label].split(), 4))
            for index, label in enumerate(labels)
        ],
        "label": labels,
    }
    pd.DataFrame(reviews).to_csv(directory / "reviews.csv", index=False)
    new = {"review": ["cold and late", "好吃 lovely"], "extra": 1, "city": "Kyiv", "Order.Items": 3}
    pd.DataFrame(new).to_csv(directory / "new.csv", index=False)


def read_predictions(text):
    return pd.read_csv(io.StringIO(text), dtype={"prediction": str})


def test_the_walk_through_from_a_wheel_and_the_models_that_it_leaves(tmp_path):
    run_pip(sys.executable, "wheel", "--wheel-dir", tmp_path, REPOSITORY)
    install_package(*tmp_path.glob("*.whl"), tmp_path / "venv")
    write_reviews(tmp_path)
    home = open_study(tmp_path, tmp_path / "venv")
    home.environment["HOME"] = str(tmp_path)
    manual = (REPOSITORY / "docs/own-data.md").read_text()
    session = "".join(re.findall(r"```console\n(.*?)```", manual, re.DOTALL))
    home.run("bash", "-e", "-c", "\n".join(re.findall(r"^\$ (.*)", session, re.MULTILINE)))

    study = open_study(tmp_path / "my-study", tmp_path / "venv")
    study.environment["MLFLOW_DISABLE_TELEMETRY"] = "true"
    expected = read_predictions((study / "predictions.csv").read_text())
    assert expected["prediction"].tolist() == ["007", "'=good"]
    assert np.allclose(expected[["probability_007", "probability_=good"]].sum(axis=1), 1)

    predict = ("scratchlab", "predict", "reviews", "../new.csv", "--model")
    assert "did you mean logistic?" in study.run(*predict, "logistik", succeeds=False)
    run_id = study.get_run("reviews/logistic/scratch").info.run_id
    assert len(study.get_client().get_metric_history(run_id, "loss")) > 1
    assert not list((study / "mlartifacts").rglob("*.pkl"))
    output = study.run("python", "-c", PREDICT_WITH_MLFLOW, f"runs:/{run_id}/model", "../new.csv")
    assert np.allclose(
        read_predictions(output)["probability_007"],
        read_predictions(study.run(*predict, "logistic"))["probability_007"],
    )

    new_rows = pd.read_csv(tmp_path / "new.csv")
    uri = f"runs:/{study.get_run('reviews/selected').info.run_id}/model"
    serve = ("mlflow", "models", "serve", "--model-uri", uri, "--env-manager", "local")
    with study.start_server(*serve) as (url, _):
        request = {"dataframe_records": new_rows.to_dict("records")}
        response = requests.post(f"{url}/invocations", json=request, timeout=TIMEOUT_SECONDS)
    served = pd.DataFrame(response.json()["predictions"])
    assert served["prediction"].tolist() == ["007", "=good"]
    assert np.allclose(served["probability_007"], expected["probability_007"])

    new_rows.drop(columns="city").to_csv(tmp_path / "new.csv", index=False)
    assert "city" in study.run(*predict, "logistic", succeeds=False)

    append_text(study / "data/own/reviews/reviews.csv", "121,3,Oslo,cold and awful too,007\n")
    assert study.repro("prepare", "train") == {"check", "prepare@reviews", "train@reviews"}


def test_upgrading_a_git_installation_retrains_the_changed_models(tmp_path):
    package_directory = install_package(f"git+{REPOSITORY.as_uri()}", tmp_path / "venv")
    open_study(tmp_path, tmp_path / "venv").run("scratchlab", "init", "study", "--offline")
    study = open_study(tmp_path / "study", tmp_path / "venv")
    (study / "params.yaml").write_text(SMALL_PARAMS)
    assert {"train@neighbours", "train@bayes"} < study.repro("train")

    append_text(package_directory / "models/bayes/gaussian.py", "# a later release\n")
    assert study.repro("train") == {"check", "train@bayes"}
