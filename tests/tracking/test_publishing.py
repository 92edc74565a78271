"""Which runs publishing creates, reuses, tags and deletes."""

import shutil
import socket
from pathlib import Path

import pytest

from scratchlab.errors import InputError
from scratchlab.tracking.publishing import publish
from scratchlab.tracking.run_tags import IDENTITY_TAG

TWIN, SWEEP = "iris/gaussian_nb/sklearn", "sweep df"


def search_names(study, run_ids, condition=""):
    runs = study.client.search_runs([run_ids.experiment_id], condition)
    return sorted(run.info.run_name for run in runs)


def test_a_record_is_logged_once_with_or_without_the_receipt(study, capsys):
    first = study.publish(TWIN, SWEEP)
    capsys.readouterr()
    assert study.publish(TWIN, SWEEP) == first
    assert capsys.readouterr().out == ""  # the store was not opened
    report = publish([Path("reports")], study.config)
    assert study.publish(TWIN, SWEEP) == first
    assert len(search_names(study, first)) == 6
    assert study.client.list_artifacts(report.ids["report"])[0].path == "report.html"


def test_a_dvc_experiment_selects_all_its_runs_shared_ones_too(study, monkeypatch):
    study.publish(SWEEP)
    for experiment, names in [("one", [SWEEP, TWIN]), ("two+2", [SWEEP]), ("two+2", [TWIN])]:
        monkeypatch.setenv("DVC_EXP_NAME", experiment)
        study.publish(*names)
    monkeypatch.setenv("DVC_EXP_NAME", "three")
    run_ids = study.publish(TWIN)
    all_names = search_names(study, run_ids)
    assert len(all_names) == 5
    for key, expected in [("one", all_names), ("two_2", all_names), ("three", [TWIN])]:
        assert search_names(study, run_ids, f"tags.`dvc_experiment.{key}` = 'true'") == expected
    assert search_names(study, run_ids, "tags.dvc_experiment = 'one'") == all_names


def test_only_a_run_without_uncommitted_edits_names_its_commit(study):
    def publish_after_editing(*paths):
        for path in paths:
            Path(path).write_text("edited")
        run_ids = study.publish(TWIN, fingerprint=str(paths))
        study.run_git("checkout", ".")
        return study.client.get_run(run_ids.ids[TWIN]).data.tags

    commit = study.run_git("rev-parse", "HEAD")
    tags = publish_after_editing("dvc.lock", "reports/report.html")
    assert (tags["mlflow.source.git.commit"], tags.get("git_base_commit")) == (commit, None)
    tags = publish_after_editing("dvc.lock", "params.yaml")
    assert (tags.get("mlflow.source.git.commit"), tags["git_base_commit"]) == (None, commit)
    assert tags["git_edited_files"] == "params.yaml"


@pytest.mark.parametrize("name", ["Default", "created elsewhere"])
def test_an_experiment_of_others_gets_every_run_and_keeps_its_own(
    study, monkeypatch, name, tmp_path
):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", name)
    client = study.client
    experiment_id = "0" if name == "Default" else client.create_experiment(name, str(tmp_path))
    other_run = client.create_run(experiment_id, run_name="other")
    first = study.publish(TWIN)
    second = study.publish(TWIN, SWEEP)
    assert first.ids[TWIN] == second.ids[TWIN]
    assert len(search_names(study, second)) == 6
    assert client.get_run(other_run.info.run_id).info == other_run.info
    assert client.get_experiment(experiment_id).tags == {}


@pytest.mark.parametrize(
    "damage", ["interrupted", "no artifacts", "run deleted", "experiment deleted"]
)
def test_a_damaged_run_is_replaced_with_its_children(study, damage):
    before = study.publish(SWEEP)
    run_id, client = before.ids[SWEEP], study.client
    match damage:
        case "interrupted":
            client.delete_tag(run_id, IDENTITY_TAG)
        case "no artifacts":
            shutil.rmtree(Path.from_uri(client.get_run(run_id).info.artifact_uri).parent)
        case "run deleted":
            client.delete_run(run_id)
        case "experiment deleted":
            client.delete_experiment(before.experiment_id)
    after = study.publish(SWEEP)
    assert after.ids[SWEEP] != run_id
    assert search_names(study, after) == ["min_df=1", "min_df=5", "min_df=999", SWEEP]


def test_an_unreachable_server_is_named_without_its_password(study, monkeypatch):
    for name in ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD"):
        monkeypatch.setenv(name, "")  # so that they are restored
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed_port.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://reader:s3cr3t@{address}")
        with pytest.raises(InputError, match=f"at http://{address} .* catches up") as error:
            study.publish(TWIN)
    assert "s3cr3t" not in str(error.value)
