"""One small study through DVC and MLflow: what it leaves, and what a change reruns."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.pipeline.harness import ALWAYS_RUN, PACKAGE_DIRECTORY


def download_artifact(study, run, name):
    return Path(study.get_client().download_artifacts(run.info.run_id, name))


@pytest.mark.parametrize("implementation", ["scratch", "sklearn"])
def test_a_run_holds_the_whole_result(reference_study, implementation):
    run = reference_study.get_run(f"iris/knn/{implementation}")
    tags, metrics = run.data.tags, run.data.metrics
    assert (tags["dataset"], tags["model"]) == ("iris", "knn")
    assert tags["implementation"] == implementation
    assert len(tags["data_hash"]) == 64
    assert run.data.params["n_neighbors"] == "3"
    for name in ("accuracy", "macro_f1", "log_loss"):
        expected = reference_study.metrics["iris"]["knn"][implementation][name]
        assert metrics[name] == pytest.approx(expected, abs=1e-6)
    assert metrics["fit_seconds"] > 0
    assert metrics["predict_seconds"] > 0

    scores = pd.read_csv(download_artifact(reference_study, run, "log_proba.csv"))
    assert sorted(scores["row"]) == list(range(150))
    assert np.allclose(np.exp(scores[["setosa", "versicolor", "virginica"]]).sum(axis=1), 1)
    assert (scores["true_label"] == scores["prediction"]).mean() == metrics["accuracy"]
    path = download_artifact(reference_study, run, "confusion_matrix.csv")
    expected = pd.crosstab(scores["true_label"], scores["prediction"])
    assert np.array_equal(pd.read_csv(path, index_col=0), expected)


def test_a_run_names_its_git_commit(reference_study):
    first_commit = reference_study.run("git", "rev-parse", "HEAD~").strip()
    tags = reference_study.get_run("iris/knn/scratch").data.tags
    assert tags["mlflow.source.git.commit"] == first_commit


def test_a_sweep_is_a_parent_run_with_a_child_per_point(reference_study):
    parent = reference_study.get_run("sweep k")
    children = [reference_study.get_run(f"n_neighbors={k}") for k in (1, 5)]
    assert {child.data.tags["mlflow.parentRunId"] for child in children} == {parent.info.run_id}
    assert {run.data.tags["sweep"] for run in (parent, *children)} == {"k"}
    best_accuracy = max(child.data.metrics["cv_accuracy"] for child in children)
    assert parent.data.metrics["cv_accuracy"] == best_accuracy


def test_the_report_is_logged_and_names_the_runs(reference_study):
    path = download_artifact(reference_study, reference_study.get_run("report"), "report.md")
    assert path.read_text() == reference_study.report
    assert reference_study.get_run("iris/knn/scratch").info.run_id in reference_study.report
    assert reference_study.metrics.keys() == {"iris"}


def test_git_gets_the_selected_model_but_not_the_full_report(reference_study):
    tracked_paths = reference_study.run("git", "ls-files", "reports").split()
    assert "reports/selected_models.json" in tracked_paths
    assert "reports/report.html" not in tracked_paths
    selection = json.loads((reference_study / "reports/selected_models.json").read_text())["iris"]
    low, high = selection["confidence_interval"]
    assert 0.8 < low < selection["expected_score"] < high <= 1


def test_changing_one_job_retrains_that_job_once(study):
    with study.edit_params() as params:
        params["jobs"]["neighbours"]["models"]["knn"]["n_neighbors"] = 40
    assert study.repro() == ALWAYS_RUN | {"train@neighbours", "select", "report"}
    run_count = len(study.get_runs())
    assert study.repro() == ALWAYS_RUN
    assert len(study.get_runs()) == run_count
    run_counts = study.count_runs()
    assert (run_counts["iris/knn/scratch"], run_counts["iris/gaussian_nb/scratch"]) == (2, 1)

    changes = json.loads(study.run("dvc", "metrics", "diff", "--json"))
    assert changes["reports/metrics.json"]["iris.knn.scratch.log_loss"]["diff"] != 0


def test_a_model_file_and_the_package_are_stored_once(reference_study):
    result_path = reference_study / "results/jobs/neighbours/knn.scratch/model.zip"
    artifacts = reference_study / "mlartifacts"
    copies = [p for p in artifacts.rglob("model.zip") if p.read_bytes() == result_path.read_bytes()]
    assert len(copies) >= 2  # the logged model, and runs:/RUN_ID/model
    assert sum(path.samefile(result_path) for path in copies) == 2
    package_copies = list(artifacts.rglob("code/scratchlab/errors.py"))
    assert len(package_copies) == 6
    assert len({path.stat().st_ino for path in package_copies}) == 1
    assert not package_copies[0].samefile(PACKAGE_DIRECTORY / "errors.py")
