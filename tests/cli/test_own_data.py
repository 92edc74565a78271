"""From a user's file to predictions: `add`, the stages in this process, and `predict`."""

import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from ruamel.yaml import YAML

from scratchlab.cli.main import main
from scratchlab.study.config.schema import load_config
from scratchlab.study.evaluation import job_evaluation
from scratchlab.study.execution.stage_inputs import write_fingerprints
from scratchlab.study.execution.worker import Worker
from scratchlab.study.stages.prepare import run_prepare
from scratchlab.study.stages.select import run_select
from scratchlab.study.stages.sweep import run_sweep
from scratchlab.study.stages.train import run_train
from scratchlab.study.storage.results import load_results
from scratchlab.study.storage.selection import Selection
from scratchlab.study.storage.sweep_results import load_sweeps

EMPTY_PARAMS = "seed: 2020\ndatasets: {}\njobs: {}\nsweeps: {}\n"


def run_command(*arguments, succeeds=True):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert (result.exit_code == 0) == succeeds, result.output
    return result


def run_study(directory, monkeypatch, file, *flags, run_twins=False, **dataset_options):
    """Return the output of `add`. The worker's calls run here, to save ten process start-ups."""
    run_command("init", directory, "--offline")
    monkeypatch.chdir(directory)
    monkeypatch.setattr(Worker, "call", lambda _, function, *arguments: function(*arguments))
    Path("params.yaml").write_text(EMPTY_PARAMS)
    output = run_command("add", file, "--name", "data", *flags).stdout
    params = YAML().load(Path("params.yaml"))
    params["datasets"]["data"].update(dataset_options)
    if not run_twins:
        for settings in params["jobs"]["data"]["models"].values():
            settings["twin"] = False
    YAML().dump(params, Path("params.yaml"))
    config = load_config()
    write_fingerprints(config)
    job_evaluation._load_dataset.cache_clear()
    run_prepare("data", config)
    run_train("data", config)
    for name in config.sweeps:
        run_sweep(name, config)
    run_select(config)
    return output


def read_predictions(*arguments):
    output = run_command("predict", "data", *arguments).stdout
    return pd.read_csv(io.StringIO(output), dtype={"prediction": str, "visit_id": str})


@pytest.fixture(scope="module")
def trained_directory(tmp_path_factory):
    random, directory = np.random.default_rng(0), tmp_path_factory.mktemp("visits")
    patients = np.arange(2400) // 4
    is_ill = (random.random(600) < 0.15)[patients]
    table = {
        "visit_id": [f"{index:05}" for index in random.permutation(2400)],
        "patient": [f"P{patient}" for patient in patients],
        # Both tails are ill, which no linear model finds, and a full tree overfits.
        "dose": random.normal(0, np.where(is_ill, 3, 1)).round(3),
        "outcome": np.where(is_ill, "ill", "well"),
    }
    pd.DataFrame(table).to_csv(directory / "visits.csv", index=False)
    with pytest.MonkeyPatch.context() as monkeypatch:
        output = run_study(
            directory / "study",
            monkeypatch,
            directory / "visits.csv",
            "--target",
            "outcome",
            run_twins=True,
        )
    (directory / "add.txt").write_text(output)
    return directory


@pytest.fixture
def visits(trained_directory, tmp_path, monkeypatch):
    shutil.copytree(trained_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path / "study")
    return tmp_path / "visits.csv"


def test_add_records_the_group_the_metric_and_a_sweep_per_model(visits):
    config, output = load_config(), Path("../add.txt").read_text()
    options = config.datasets["data"]
    assert (options.group_column, options.time_column, options.metric) == (
        "patient",
        None,
        "balanced_accuracy",
    )
    assert "group_column is 'patient'" in output
    assert "metric is balanced_accuracy" in output
    swept_models = {model for sweep in config.sweeps.values() for model in sweep.models}
    assert swept_models == config.jobs["data"].models.keys() - {"c45"}


def test_every_model_that_add_chooses_finishes_beside_its_twin(visits):
    results = list(load_results(load_config()))
    assert {result.status for result in results} == {"finished"}
    ensembles = {"random_forest", "adaboost", "gradient_boosting"}
    assert {result.model for result in results if result.is_twin} >= {"kernel_svm", *ensembles}


def test_predict_uses_the_selected_model_and_returns_the_ids_in_order(visits):
    selection, table = Selection.load("data"), pd.read_csv(visits, dtype=str)
    assert f"{selection.expected_score:.4f}" in run_command("predict", "data", visits).stderr
    predictions = read_predictions(visits)
    assert list(predictions) == [
        "prediction",
        "probability_ill",
        "probability_well",
        "visit_id",
        "patient",
    ]
    assert predictions["visit_id"].equals(table["visit_id"])
    assert np.array_equal(
        predictions["prediction"] == "ill", predictions["probability_ill"] > selection.threshold
    )
    assert (predictions["prediction"][table["outcome"] == "ill"] == "ill").mean() > 0.5

    tree_scores = {
        bool(c.sweep): c.validation_score for c in selection.candidates[::-1] if c.model == "cart"
    }
    assert tree_scores[True] > tree_scores[False] + 0.03


@pytest.mark.parametrize("flags", [(), ("--model", "svm")])
def test_explain_reaches_the_prediction_of_predict(visits, flags):
    predictions, doses = read_predictions(visits, *flags), pd.read_csv(visits)["dose"]
    for index in predictions.drop_duplicates("prediction").index:
        output = run_command("explain", "data", visits, "--row", index + 1, *flags).stdout
        assert output.startswith(
            f"Prediction for row {index + 1}: {predictions['prediction'][index]}"
        )
        [probability] = re.findall(r"probability of “ill”, (.*?), is", output)
        assert float(probability) == pytest.approx(predictions["probability_ill"][index], rel=1e-3)
        if flags:
            assert re.search(rf"\ndose +{doses[index]:g} ", output)


@pytest.mark.parametrize("row", [0, -1, 2401])
def test_explain_refuses_a_row_that_the_file_lacks(visits, row):
    error = run_command("explain", "data", visits, "--row", row, succeeds=False).stderr
    assert f"--row {row} is out of range" in error and "2,400 data rows" in error


def test_an_svm_gives_calibrated_probabilities(visits):
    predictions = read_predictions(visits, "--model", "svm")
    assert np.allclose(predictions["probability_ill"] + predictions["probability_well"], 1)
    assert predictions["probability_ill"].mean() == pytest.approx(0.15, abs=0.03)
    assert (
        "did you mean svm?"
        in run_command("predict", "data", visits, "--model", "svn", succeeds=False).stderr
    )


@pytest.mark.parametrize(
    ("path", "old", "new", "is_refused"),
    [
        ("params.yaml", "seed: 2020", "seed: 1", True),
        ("params.yaml", "metric: balanced_accuracy", "metric: f1", True),
        ("params.yaml", "cart: {}", "cart: {max_depth: 2}", True),
        ("params.yaml", "[1, 5, 20, 80]", "[1, 5]", True),
        ("data/own/data/visits.csv", ",well", ",ill", True),
        ("params.yaml", "seed: 2020", "seed: 2020  # a comment\ntime_limit: 60", False),
    ],
)
def test_predict_refuses_a_model_that_is_out_of_date(visits, path, old, new, is_refused):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))
    for flags in ((), ("--model", "svm")):
        result = run_command("predict", "data", visits, *flags, succeeds=not is_refused)
        assert ("changed since training: run `dvc repro`" in result.stderr) == is_refused


@pytest.mark.parametrize(
    "flag", ["--metric", "--positive-label", "--group-column", "--time-column"]
)
def test_add_refuses_a_bad_flag_with_the_allowed_values(visits, flag):
    params = Path("params.yaml").read_text()
    error = run_command(
        "add", visits, "--target", "outcome", flag, "unknown", succeeds=False
    ).stderr
    assert flag[2:].replace("-", "_") in error
    assert {"--metric": "roc_auc", "--positive-label": "ill, well"}.get(flag, "dose") in error
    assert Path("params.yaml").read_text() == params


@pytest.mark.parametrize(
    ("labels", "flags"),
    [("aabb", ()), ("aa" + "b" * 18, ("--metric", "f1")), ("ab" * 6, ("--metric", "log_loss"))],
)
def test_add_writes_only_sweeps_that_can_run(labels, flags, tmp_path, monkeypatch):
    rows = "".join(f"{index}.5,{label}\n" for index, label in enumerate(labels))
    (tmp_path / "table.csv").write_text(f"x,y\n{rows}")
    run_study(
        tmp_path / "study", monkeypatch, tmp_path / "table.csv", "--target", "y", *flags, repeats=1
    )
    assert all(sweep.status == "finished" for sweep in load_sweeps(load_config()))
    assert len(read_predictions(tmp_path / "table.csv")) == len(labels)


SAMPLES = {  # the target, the class sizes, and the lowest acceptable accuracy of the best job model
    "penguins.csv": ("species", [68, 124, 152], 0.97),
    "mushrooms.csv": ("type", [3916, 4208], 0.999),
    "sms_spam.csv": ("type", [747, 4827], 0.97),
    "waimai_10k.csv": ("label", [4000, 7987], 0.88),
    "lenses.txt": ("-1", [4, 5, 15], 15 / 24),
    "datingTestSet.txt": ("-1", [327, 331, 342], 0.93),
    "tables/lending_club.csv.gz": ("Class", [517, 9340], 0.94),
    "tables/telco_churn.csv.gz": ("churn", [1869, 5174], 0.78),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_a_real_file_needs_no_manual_edit(name, samples, tmp_path, monkeypatch):
    target, class_sizes, min_accuracy = SAMPLES[name]
    summary = json.loads(
        run_command("inspect", samples / name, "--target", target, "--json").stdout
    )
    assert sorted(summary["classes"].values()) == class_sizes
    run_study(tmp_path, monkeypatch, samples / name, "--target", target)
    results = [
        json.loads(path.read_text())
        for path in Path("results/jobs").glob("*/*.scratch/result.json")
    ]
    assert max(result["metrics"].get("accuracy", 0) for result in results) >= min_accuracy
    assert Selection.load("data").metrics.get("recall", 1) > 0.55  # of the smaller of two classes
    predictions = read_predictions(samples / name)["prediction"]
    assert len(predictions) == summary["rows"] == sum(class_sizes)
    assert set(predictions) == set(summary["classes"])
