"""What the runs of a published study hold."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

RESULT = "orders/multinomial_nb/scratch"
MANUAL = Path(__file__).parents[2] / "docs" / "mlflow.md"


def get_history(study, name, metric):
    history = study.client.get_metric_history(study.run_ids.ids[name], metric)
    return {entry.step: entry.value for entry in history}


def test_a_result_records_all_that_determines_it(study):
    run, result = study.get_run(RESULT), study.records[RESULT]
    expected_params = {
        "alpha": "1.0",
        "seed": "3",
        "seeds": "[3, 4]",
        "dataset.folds": "5",
        "dataset.vectorizer": "tfidf",
        "dataset.text.min_df": "2",
        "dataset.text.sublinear_tf": "True",
    }
    assert expected_params.items() <= run.data.params.items()
    assert result.metrics.items() <= run.data.metrics.items()
    assert (run.data.tags["metric"], run.data.metrics["score"]) == ("f1", result.metrics["f1"])
    (dataset_input,) = run.inputs.dataset_inputs
    assert dataset_input.dataset.name == "orders"
    assert result.data_hash.startswith(dataset_input.dataset.digest)
    path = study.client.download_artifacts(run.info.run_id, "result.json")
    assert json.loads(Path(path).read_text()) == result.model_dump(mode="json")


def test_each_seed_has_its_score(study):
    name = "iris/gaussian_nb/sklearn"
    scores = [metrics["accuracy"] for metrics in study.records[name].seed_metrics]
    metrics = study.get_run(name).data.metrics
    assert get_history(study, name, "score_by_seed") == {3: scores[0], 4: scores[1]}
    assert metrics["score_mean"] == pytest.approx(np.mean(scores))
    assert metrics["score_std"] == pytest.approx(np.std(scores, ddof=1))
    assert study.read_table(name, "seed_metrics.csv")["seed"].tolist() == [3, 4]


def test_a_run_spans_the_measured_time(study):
    name = "iris/gaussian_nb/sklearn"
    info = study.client.get_run(
        study.publish(name, fit_seconds=71, predict_seconds=0.5).ids[name]
    ).info
    assert info.end_time - info.start_time == 71_500


@pytest.mark.parametrize("name", [RESULT, "orders/multinomial_nb/sklearn", "sweep df"])
def test_log_probabilities_join_to_the_users_file(study, name):
    table, orders = study.read_table(name, "log_proba.csv"), pd.read_csv("orders.csv")
    source_rows = orders.iloc[table["source_row"]]
    assert (table["row"] != table["source_row"]).any()
    assert table["order_id"].tolist() == source_rows["order_id"].tolist()
    assert table["true_label"].tolist() == source_rows["kind"].replace("=1+1", "'=1+1").tolist()
    np.testing.assert_allclose(np.exp(table[["<b>keep</b>", "'=1+1"]]).sum(axis=1), 1)


def test_the_confusion_matrix_counts_each_row_once(study):
    name = "iris/gaussian_nb/scratch"
    table = study.read_table(name, "log_proba.csv")
    first_repeat = table[table["fold"] < 5]
    assert (len(table), len(first_repeat)) == (450, 150)
    expected = pd.crosstab(first_repeat["true_label"], first_repeat["prediction"])
    assert np.array_equal(study.read_table(name, "confusion_matrix.csv", index_col=0), expected)


def test_a_sweep_has_a_curve_and_a_child_per_point(study):
    parent, sweep = study.get_run("sweep df"), study.records["sweep df"]
    runs = study.client.search_runs([parent.info.experiment_id], "tags.kind = 'point'")
    children = [{run.info.run_name: run for run in runs}[f"min_df={n}"] for n in (1, 999, 5)]
    assert {run.data.tags["mlflow.parentRunId"] for run in children} == {parent.info.run_id}
    assert [run.info.status for run in children] == ["FINISHED", "FAILED", "FINISHED"]
    assert [run.data.metrics.get("cv_f1") for run in children] == [p.score for p in sweep.points]
    assert {"min_df": "5", "folds": "5", "seed": "3"}.items() <= children[2].data.params.items()
    assert children[1].data.tags["reason"] == sweep.points[1].reason
    assert parent.data.metrics["cv_f1"] == sweep.best_point.score
    curve = {1: sweep.points[0].score, 5: sweep.points[2].score}
    assert get_history(study, "sweep df", "cv_curve") == curve
    assert study.read_table("sweep df", "points.csv")["min_df"].tolist() == [1, 999, 5]
    result_start = min(study.get_run(name).info.start_time for name in study.records if "/" in name)
    assert max(run.info.start_time for run in children) < result_start


def test_a_selection_has_its_expected_score_threshold_and_model(study):
    run, selection = study.get_run("orders/selected"), study.records["orders/selected"]
    metrics = run.data.metrics
    assert metrics["score"] == metrics["expected_score"] == selection.expected_score
    interval = metrics["expected_score_low"], metrics["expected_score_high"]
    assert (interval, metrics["threshold"]) == (selection.confidence_interval, selection.threshold)
    assert run.data.tags["model"] == selection.best.model
    (output,) = run.outputs.model_outputs
    assert study.client.get_logged_model(output.model_id).name == "orders-selected"


def test_a_failure_reason_stays_text(study):
    reason = "<img src=x>\r\r[link](http://127.0.0.1)\n\n# heading " + "x" * 9000
    run_ids = study.publish(RESULT, status="failed", reason=reason)
    run = study.client.get_run(run_ids.ids[RESULT])
    assert run.info.status == "FAILED"
    tokens = MarkdownIt().parse(run.data.tags["mlflow.note.content"])
    assert [token.type for token in tokens] == ["code_block"]


def test_the_manual_defines_every_logged_metric(study):
    runs = study.client.search_runs([study.run_ids.experiment_id])
    names = {re.sub("^cv_f1", "cv_METRIC", name) for run in runs for name in run.data.metrics}
    assert len(names) > 20
    assert [name for name in names | {"loss"} if f"`{name}`" not in MANUAL.read_text()] == []
