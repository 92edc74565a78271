import json
import os
import re
import signal
import subprocess
import sys

import pytest

from scratchlab.study.config.schema import load_config
from scratchlab.study.workspace.pipeline_files import TEMPLATE_DIRECTORY, get_pipeline_paths
from tests.study.format_1 import (
    assert_predict_is_unchanged,
    commit_study,
    read_active_runs,
    read_files,
    run_command,
    run_process,
    unpack_study,
)


def create_edited_study(directory):
    commit_study(unpack_study(directory))
    with (directory / "stages/train.py").open("a") as file:
        file.write("print('my own line')\n")
    return directory


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The study, its files before the upgrade, and the command's output."""
    study = create_edited_study(tmp_path_factory.mktemp("study"))
    original_files = read_files(study)
    return study, original_files, run_command(study, "upgrade").output


def test_pipeline_is_replaced_and_only_edited_files_are_backed_up(upgraded):
    study, original_files, output = upgraded
    for path in get_pipeline_paths():
        assert (study / path).read_bytes() == (TEMPLATE_DIRECTORY / path).read_bytes()
        assert f" {path}." in output
    assert "your version is upgrade-backup/stages/train.py" in output
    backups = {k: v for k, v in read_files(study / "upgrade-backup").items() if k[0] != "."}
    assert backups == {name: original_files[name] for name in ("params.yaml", "stages/train.py")}
    assert run_process(study, "git", "ls-files", "reports/report.html").stdout == ""
    untracked = run_process(study, "git", "ls-files", "--others", "--exclude-standard").stdout
    assert untracked.split() == ["stages/select.py"]


def test_data_results_and_run_artifacts_are_untouched(upgraded):
    study, original_files, _ = upgraded
    files = read_files(study)
    pattern = "data/|results/|build/|reports/|dvc.lock|mlartifacts/(?!models)|.*/data/predictor/"
    names = [name for name in original_files if re.match(pattern, name)]
    assert len(names) > 400
    assert [name for name in names if files[name] != original_files[name]] == []


def test_settings_and_comments_are_kept_and_new_defaults_are_named(upgraded):
    study, original_files, output = upgraded
    old_lines = original_files["params.yaml"].decode().splitlines()
    new_lines = (study / "params.yaml").read_text().splitlines()
    added_lines = ["    case_sensitive: true", "    metric: accuracy"]
    assert [line for line in new_lines if line not in added_lines] == old_lines
    datasets = load_config(study / "params.yaml").datasets
    assert [name for name in datasets if datasets[name].metric] == ["visits"]
    assert [name for name in datasets if datasets[name].case_sensitive] == ["parts"]
    assert "visits: wrote `metric: accuracy`" in output
    assert "`group_column: patient`" in output and "`time_column: day`" in output
    assert "visits: NA in column 'zone' is now a category" in output
    assert "points: gaussian_nb now gets standardised columns" in output


@pytest.mark.parametrize("dataset", ["visits", "parts", "stripes"])
def test_predict_still_gives_the_output_of_format_1(upgraded, dataset):
    assert_predict_is_unchanged(upgraded[0], dataset)


def test_second_upgrade_changes_nothing(upgraded):
    files = read_files(upgraded[0])
    assert run_command(upgraded[0], "upgrade").output.startswith("The study is up to date")
    assert read_files(upgraded[0]) == files


def test_handwritten_study_with_missing_data_and_no_git_or_store(upgraded, tmp_path):
    (upgraded[0] / "data/own/visits/visits.csv").copy_into(tmp_path)
    (tmp_path / "dvc.yaml").write_text("stages: {}\n")
    entries = "datasets:\n  own: {path: absent.csv} # pulled later\n"
    entries += "  visits: {path: visits.csv, target: outcome}\njobs: {}\nsweeps: {}\n"
    (tmp_path / "params.yaml").write_text(f"seed: 1\n{entries}")
    assert "dates in column 'day' now give features" in run_command(tmp_path, "upgrade").output
    options = load_config(tmp_path / "params.yaml").datasets["own"]
    assert (options.metric, options.case_sensitive) == ("accuracy", True)
    assert "# pulled later" in (tmp_path / "params.yaml").read_text()


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("dvc.yaml", "vars: [{format_version: 3}]", "from a newer scratchlab"),
        ("params.yaml", "seed: -1", "params.yaml: seed"),
        (".dvc/tmp/rwlock", json.dumps({"write": {"x": {"pid": os.getppid()}}}), "DVC is running"),
    ],
    ids=["newer format", "invalid parameters", "running stage"],
)
def test_refusal_changes_nothing(tmp_path, path, text, message):
    (unpack_study(tmp_path, "format-1") / ".dvc/tmp").mkdir(parents=True)
    (tmp_path / path).write_text(text)
    files = read_files(tmp_path)
    assert message in run_command(tmp_path, "upgrade", exit_code=1).output
    assert read_files(tmp_path) == files


@pytest.mark.slow
def test_killed_upgrades_end_as_an_uninterrupted_one(upgraded, tmp_path):
    study = create_edited_study(tmp_path)
    for trigger in ("Edited params.yaml", "Replaced stages/check.py"):
        command = [sys.executable, "-c", "from scratchlab.cli.main import main; main(['upgrade'])"]
        with subprocess.Popen(command, cwd=study, stdout=subprocess.PIPE, text=True) as process:
            assert any(line.startswith(trigger) for line in process.stdout)
            process.send_signal(signal.SIGKILL)
    run_command(study, "upgrade")
    actual, expected = (
        {k: v for k, v in read_files(path).items() if not re.search("mlflow.db|partial$", k)}
        for path in (study, upgraded[0])
    )
    assert actual == expected


@pytest.mark.slow
def test_dvc_repro_stops_until_the_upgrade_and_then_keeps_the_old_runs(tmp_path):
    study = commit_study(unpack_study(tmp_path))
    run_process(study, "dvc", "commit", "--force", *map(str, study.glob("data/own/*.dvc")))
    files = read_files(study)
    process = run_process(study, "dvc", "repro", check=False)
    assert process.returncode and "Run `scratchlab upgrade`" in process.stderr
    assert "Traceback" not in process.stderr
    assert read_files(study) == files

    old_run_ids = json.loads(files["build/runs.json"])["ids"].values()
    run_command(study, "upgrade")
    # One small job is enough to run the other stages.
    text = "seed: 7\ndatasets: {visits: {path: data/own/visits/visits.csv, target: outcome}}\n"
    text += "jobs: {visits: {dataset: visits, models: {gaussian_nb: {}}}}\nsweeps: {}\n"
    (study / "params.yaml").write_text(text)
    run_process(study, "dvc", "repro")
    rows = str(study / "new/visits.csv")
    assert "probability_ill" in run_command(study, "predict", "visits", rows).stdout
    assert read_active_runs(study).keys() > set(old_run_ids)
