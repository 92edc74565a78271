import pytest

from scratchlab.study.config.schema import load_config
from tests.study.format_1 import (
    assert_predict_is_unchanged,
    commit_study,
    query_store,
    read_active_runs,
    read_files,
    run_command,
    run_process,
    unpack_study,
)


@pytest.fixture
def study(tmp_path):
    return commit_study(unpack_study(tmp_path))


def test_everything_of_the_dataset_is_deleted_and_nothing_else(study):
    # A colleague's run with the same dataset tag, and the results of a job that no longer exists.
    runs = read_active_runs(study)
    [foreign_id] = [key for key, name in runs.items() if name == "visits/cart/sklearn"]
    query_store(study, f"DELETE FROM tags WHERE run_uuid = '{foreign_id}' AND key LIKE 'scratch%'")
    (study / "results/jobs/visits").copy(study / "results/jobs/earlier")
    files = read_files(study)

    output = run_process(study, "scratchlab", "remove", "visits", "--yes").stdout
    for item in ("sweeps.visits-k", "data/own/visits.dvc", "23 MLflow runs", "models:/visits/1"):
        assert item in output
    config = load_config(study / "params.yaml")
    assert "visits" not in {*config.datasets, *config.jobs} and not config.sweeps
    assert "# Tuned last week." in (study / "params.yaml").read_text()
    prefixes = ("visits/", "sweep visits", "n_neighbors=")
    expected_ids = {key for key, name in runs.items() if not name.startswith(prefixes)}
    assert read_active_runs(study).keys() == expected_ids | {foreign_id}
    versions = "SELECT name FROM model_versions WHERE current_stage != 'Deleted_Internal'"
    assert query_store(study, versions) == [("reviews",)]

    remaining_files = read_files(study)
    assert not [name for name in remaining_files if "data/" in name and "visits" in name]
    assert not list(study.glob("results/*/[ve]*"))
    deleted_artifacts = {name.split("/")[1] for name in files.keys() - remaining_files.keys()}
    assert deleted_artifacts.isdisjoint(expected_ids | {foreign_id})
    assert not any(
        (study / "mlartifacts" / key).exists() for key in runs.keys() - expected_ids - {foreign_id}
    )
    assert len(list(study.glob("mlartifacts/models/*"))) == 1
    assert b"@visits" not in remaining_files["dvc.lock"]
    assert "visits" not in run_process(study, "git", "ls-files", "data").stdout
    assert_predict_is_unchanged(study, "points")


def test_confirmation_unknown_name_and_shared_copy(study):
    (study / "mlflow.db").unlink()
    params_path = study / "params.yaml"
    second_dataset = "datasets:\n  again: {path: data/own/parts/parts.csv, target: grade}\n"
    params_path.write_text(params_path.read_text().replace("datasets:\n", second_dataset))
    files = read_files(study)
    assert "did you mean parts?" in run_command(study, "remove", "part", exit_code=1).output
    output = run_command(study, "remove", "parts", stdin="n\n", exit_code=1).output
    assert "results/jobs/parts" in output and "Remove parts? [y/N]" in output
    assert read_files(study) == files
    run_command(study, "remove", "parts", stdin="y\n")
    assert (study / "data/own/parts/parts.csv").exists()
    run_command(study, "remove", "again", "--yes")
    assert not (study / "data/own/parts").exists()
