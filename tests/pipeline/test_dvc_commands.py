"""DVC's own commands on a study: experiments, remotes, plots and the run cache."""

from collections import Counter

import pytest

from tests.pipeline.harness import ALWAYS_RUN, REPOSITORY, SMALL_RUNS, Study, parse_stages

pytestmark = pytest.mark.slow
NEIGHBOUR_COUNT_KEY = "jobs.neighbours.models.knn.n_neighbors"


def test_experiments_publish_to_the_one_store(study):
    """Two queued experiments race to create the store. A third runs in the workspace."""
    (study / "mlflow.db").unlink()
    run = ("dvc", "exp", "run", "publish")
    study.run(*run, "--queue", "--name", "queued", "-S", f"{NEIGHBOUR_COUNT_KEY}=7,9")
    study.run("dvc", "exp", "run", "--run-all", "--jobs", "2")
    second_runs = Counter(["iris/knn/scratch", "iris/knn/sklearn", "iris/selected"])
    assert study.count_runs() == SMALL_RUNS + second_runs

    study.run(*run, "-S", f"{NEIGHBOUR_COUNT_KEY}=11")
    runs = [run for run in study.get_runs() if run.info.run_name == "iris/knn/scratch"]
    run_of = {run.data.params["n_neighbors"]: run for run in runs}
    assert run_of.keys() == {"7", "9", "11"}
    assert run_of["7"].data.tags["dvc_experiment"] == "queued-1"
    assert study.get_client().list_artifacts(run_of["7"].info.run_id)


def test_push_then_pull_in_a_new_clone(study, tmp_path, assert_recovery):
    study.run("dvc", "remote", "add", "--default", "backup", tmp_path / "remote")
    study.run("dvc", "push")
    study.commit()
    study.run("git", "clone", ".", tmp_path / "clone")
    clone = Study(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert assert_recovery(clone) == ALWAYS_RUN | {"report"}
    clone.run("dvc", "plots", "show")
    assert "iris" in (clone / "dvc_plots/index.html").read_text()


def test_results_from_the_run_cache_or_a_forced_rerun_are_logged_once(study, reference_study):
    """`make study` sets aside a dvc.lock that a kill emptied, and DVC restores from its cache."""
    (study / "dvc.lock").write_text("")
    (study / "mlflow.db").unlink()
    output = study.run("make", "--file", REPOSITORY / "Makefile", "--old-file", "setup", "study")
    assert not {"train@neighbours", "train@bayes", "sweep@k"} & parse_stages(output)
    assert study.metrics_text == reference_study.metrics_text
    assert study.count_runs() == SMALL_RUNS

    stages = {"train@bayes", "publish"}
    assert study.repro("--force", "--single-item", *sorted(stages, reverse=True)) == stages
    assert study.count_runs() == SMALL_RUNS


def test_bad_params_stop_the_pipeline_before_any_work(study):
    with study.edit_params() as params:
        params["seed"] = 1
        params["jobs"]["neighbours"]["models"]["knn"] = {"n_neighbours": 3}
    output = study.run("dvc", "repro", succeeds=False)
    assert "jobs.neighbours.models.knn.n_neighbours: unknown parameter; did you mean" in output
    assert "Traceback" not in output
    assert parse_stages(output) == {"check"}
