from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from scratchlab import load_study
from scratchlab.errors import InputError
from scratchlab.study.config.schema import load_config
from scratchlab.study.evaluation.job_evaluation import evaluate_model
from scratchlab.study.stages.prepare import run_prepare
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.results import Result
from tests.study.format_1 import unpack_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return load_study(unpack_study(tmp_path_factory.mktemp("study")))


def test_tables_have_a_row_per_result_and_per_point(study):
    results = study.results.set_index(["dataset", "model", "implementation"])
    assert len(results) == 2 * 38 and results.index.is_unique
    table = study.load_log_probabilities("visits", "logistic")
    accuracy = (table["prediction"] == table["true_label"]).mean()
    assert results.loc[("visits", "logistic", "scratch"), "accuracy"] == pytest.approx(accuracy)
    np.testing.assert_allclose(np.exp(table[["ill", "well"]]).sum(axis=1), 1)
    points = study.sweep_results
    assert sorted(points["n_neighbors"]) == [1, 1, 5, 5]
    assert points.loc[points["is_best"], "score"].tolist() == [points["score"].max()]


def test_pipeline_predicts_labels_and_shows_its_coefficients(study):
    working_directory = Path.cwd()
    pipeline = study.load_model("reviews", "logistic")
    assert Path.cwd() == working_directory
    rows = pd.read_csv(study.directory / "new/reviews.csv")
    expected = pd.read_csv(study.directory / "expected/reviews.logistic.csv")
    assert pipeline.predict(rows).tolist() == expected["prediction"].tolist()
    np.testing.assert_allclose(pipeline.predict_proba(rows), expected.iloc[:, 1:], atol=1e-6)
    names = pipeline[:-1].get_feature_names_out()
    coefficients = pd.DataFrame(pipeline[-1].coef_, pipeline.classes_, names)
    assert coefficients.loc["good", "tasty"].sum() > 0 > coefficients.loc["bad", "tasty"].sum()
    assert "tasty" in pipeline["features"].vectorizers_["body"].vocabulary_


@pytest.mark.parametrize("model", ["knn", "cart", "categorical_nb", "logistic", "svm"])
def test_each_family_predicts_labels_and_can_be_fitted_again(study, model):
    pipeline = study.load_model("visits", model)
    rows = pd.read_csv(study.directory / "new/visits.csv")
    expected = pd.read_csv(study.directory / f"expected/visits.{model}.csv")
    assert pipeline.predict(rows).tolist() == expected["prediction"].tolist()
    table = pd.read_csv(study.directory / "data/own/visits/visits.csv")
    assert clone(pipeline).fit(table, table["outcome"]).score(table, table["outcome"]) > 0.7


def test_errors_name_the_choices(study, tmp_path):
    with pytest.raises(InputError, match="did you mean logistic"):
        study.load_log_probabilities("visits", "logistc")
    with pytest.raises(InputError, match="use load_decision_scores"):
        study.load_log_probabilities("visits", "svm")
    assert len(study.load_decision_scores("visits", "svm")) == 30
    with pytest.raises(InputError, match="is not a study"):
        load_study(tmp_path)


def test_log_probabilities_join_to_the_users_file(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": [f"r{i}" for i in range(60)], "x": rng.normal(size=60)})
    rows["kind"] = pd.Series(rng.choice(["a", "b"], 60)).mask(rows.index % 7 == 0)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "params.yaml").write_text(
        "seed: 1\ndatasets: {rows: {path: rows.csv, target: kind, evaluation: holdout}}\n"
        "jobs: {rows: {dataset: rows, models: {gaussian_nb: {}, knn: {}}}}\nsweeps: {}\n"
    )
    monkeypatch.chdir(tmp_path)
    study, config = load_study(), load_config()
    assert study.results.empty and study.sweep_results.empty
    run_prepare("rows", config)
    planned = Result(
        **dict.fromkeys(["job", "dataset", "fingerprint"], "rows"),
        model="gaussian_nb",
        implementation="scratch",
        data_hash=DatasetMetadata.load("rows").data_hash,
        seeds=[1],
    )
    evaluate_model(planned, config.datasets["rows"]).save()
    assert study.results["model"].tolist() == ["gaussian_nb"]
    table = study.load_log_probabilities("rows", "gaussian_nb")
    source_rows = rows.iloc[table["source_row"]]
    assert table["id"].tolist() == source_rows["id"].tolist()
    assert table["true_label"].tolist() == source_rows["kind"].tolist()
