"""After each fault, one more `dvc repro` gives the results of the reference study."""

import os
import shutil
import signal
import subprocess
from collections import Counter

import pytest
import requests

from tests.pipeline.harness import (
    ALWAYS_RUN,
    SMALL_RUNS,
    Study,
    find_free_port,
    forbid_outbound_requests,
    wait_until,
)

pytestmark = pytest.mark.slow

# Mounts in a private namespace need no root, and end with it even if the test is killed.
UNSHARE = ("unshare", "--user", "--map-root-user", "--mount")
# The shell stays in the real directory, while its path leads to a small disk mounted over it.
REPRO_ON_A_SMALL_DISK = """
mount -t tmpfs tmpfs "$PWD" && cp -a . "$PWD" || exit
mount -o remount,size=$(($(du -sk "$PWD" | cut -f1) + $1))k "$PWD" || exit
(cd "$PWD" && dvc repro)
status=$?
cp -a "$PWD/." . && exit $status
"""


def test_a_full_disk(new_study, assert_recovery):
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("a small disk needs Linux user namespaces")
    for free_kilobytes in ("200", "2500"):
        command = (*UNSHARE, "sh", "-c", REPRO_ON_A_SMALL_DISK, "sh", free_kilobytes)
        output = new_study.run(*command, succeeds=False)
        assert "No space left" in output or "disk is full" in output
        assert list((new_study / "data").iterdir())
    assert_recovery(new_study)


def test_a_damaged_prepared_file_and_lost_runs(study, assert_recovery):
    shutil.rmtree(study / "mlartifacts")
    assert study.repro("--single-item", "publish") == {"publish"}
    assert study.get_client().list_artifacts(study.get_run("iris/knn/scratch").info.run_id)

    study.get_client().delete_experiment("1")
    (study / "data/prepared/iris/inputs.parquet").write_bytes(b"damaged")
    assert "data/prepared/iris is damaged" in study.run("python", "-m", "stages.train", "bayes")
    assert not {"train@neighbours", "sweep@k"} & assert_recovery(study)
    assert study.get_client().list_artifacts(study.get_run("iris/knn/scratch").info.run_id)


def test_the_ui_creates_the_store_and_stays_open_while_runs_are_logged(study):
    (study / "mlflow.db").unlink()
    with forbid_outbound_requests(study), study.start_server("scratchlab", "ui") as (url, _):

        def search_runs_and_poll():
            query = {"experiment_ids": ["0", "1"]}
            assert requests.post(f"{url}/api/2.0/mlflow/runs/search", json=query, timeout=60).ok
            return dvc.poll() is not None

        with study.start_repro("publish") as (dvc, read_output):
            wait_until(search_runs_and_poll, interval=0.3)
        assert dvc.returncode == 0, read_output()
        run_id = study.get_run("iris/knn/scratch").info.run_id
        preview = requests.get(f"{url}/get-artifact?path=log_proba.csv&run_id={run_id}", timeout=60)
        assert preview.text.startswith("row,source_row,fold,true_label,prediction,setosa")
    assert study.count_runs() == SMALL_RUNS


def test_a_moved_study_keeps_its_artifacts(study, tmp_path, assert_recovery):
    study.repro("--single-item", "publish")  # the copy's runs now point at the copy's artifacts
    moved = Study(study.directory.rename(tmp_path / "我的 study"))
    assert assert_recovery(moved) == ALWAYS_RUN
    client, run = moved.get_client(), moved.get_run("iris/knn/scratch")
    assert "log_proba.csv" in [file.path for file in client.list_artifacts(run.info.run_id)]
    (model,) = run.outputs.model_outputs
    assert "MLmodel" in [file.path for file in client.list_logged_model_artifacts(model.model_id)]

    client.delete_run(run.info.run_id)
    moved.repro("--single-item", "publish")
    assert moved.count_runs() == SMALL_RUNS
    assert not study.directory.exists()


def test_a_server_that_refuses_then_stalls_then_answers(study, tmp_path):
    port, host = find_free_port(), Study(tmp_path)
    host.environment["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    host.environment["MLFLOW_DISABLE_TELEMETRY"] = "true"
    study.environment["MLFLOW_TRACKING_URI"] = f"http://reader:s3cr3t@127.0.0.1:{port}"
    with study.edit_params() as params:
        del params["jobs"]["bayes"]
    expected_runs = SMALL_RUNS - Counter(["iris/gaussian_nb/scratch", "iris/gaussian_nb/sklearn"])

    refusal_output = study.run("dvc", "repro", succeeds=False)
    assert "knn" in study.metrics["iris"]
    assert "gaussian_nb" not in study.metrics["iris"]  # so the report was written, without the job

    command = ("mlflow", "server", "--backend-store-uri", "sqlite:///server.db", "--workers", "1")
    with host.start_server(*command, port=port) as (url, server):
        os.killpg(server.pid, signal.SIGSTOP)  # its socket accepts, and nothing answers
        stall_output = study.run("dvc", "repro", "--single-item", "publish")
        for output in (refusal_output, stall_output):
            assert f"Could not log to MLflow at {url}" in output
            assert "s3cr3t" not in output
        paths = [path for path in study.directory.rglob("*") if path.is_file()]
        assert not [path for path in paths if b"s3cr3t" in path.read_bytes()]

        os.killpg(server.pid, signal.SIGCONT)
        assert study.repro() == ALWAYS_RUN | {"report"}
        assert study.count_runs(url) == expected_runs
        study.repro("--single-item", "publish")
        assert study.count_runs(url) == expected_runs
