import contextlib
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special

from scratchlab.datasets.dataset import Dataset, Rows, to_labels
from scratchlab.study.explanation.explainer import REDACTED_GROUP, Explainer
from scratchlab.study.storage.predictor import Predictor
from scratchlab.study.storage.prepared_dataset import load_row_sources
from tests.study.in_process import make_table, save_dataset, train_model

OPTIONS = {"evaluation": "holdout", "metric": "balanced_accuracy"}
RANDOM = np.random.default_rng(0)
COLUMNS = {
    "salary": RANDOM.normal(50_000, 9000, 240).round(),
    "city": RANDOM.choice(["Oslo", "Rome", "Lima"], 240),
    "day": pd.date_range("2024-01-01", periods=240, unit="us"),
}
LABELS = np.where((COLUMNS["salary"] > 52_000) & (COLUMNS["city"] != "Oslo"), "yes", "no")
ROW = pd.DataFrame({"salary": [61_000.0], "city": ["ROME"], "day": [pd.Timestamp("2025-03-03")]})


@pytest.fixture(autouse=True)
def study_directory(tmp_path):
    with contextlib.chdir(tmp_path):
        yield


def build_explainer(model, settings=None, dataset=None):
    data = save_dataset(dataset or make_table(LABELS, **COLUMNS), **OPTIONS)
    return Explainer(Predictor.load(train_model(model, settings, **OPTIONS).directory)), data


def check_against_predictor(explainer, row):
    """Return the explanation, whose terms sum to the scores and whose decision is `predict`'s."""
    explanation, predictor = explainer.explain(row), explainer.predictor
    scores = getattr(predictor.estimator, explanation.calculation.terms.method)
    assert np.allclose(
        explanation.calculation.contributions.sum(), scores(predictor.transform(row))
    )
    expected = predictor.predict(row).iloc[0]
    header, *rows = explanation.decision.table
    steps = pd.DataFrame(rows, columns=header).set_index("class").astype(float)
    assert explanation.decision.prediction == expected["prediction"] == steps.index[0]
    probabilities = expected["probability_" + steps.index].tolist()
    assert steps["calibrated probability"].tolist() == pytest.approx(probabilities, rel=1e-3)
    # The printed formula and numbers suffice to recompute the probabilities.
    linear, logarithmic = map(float, re.findall(r"([\d.e-]+) ×", explanation.decision.notes[0]))
    logits = linear * steps["margin"] - logarithmic * np.log1p(-steps["margin"]) + steps["bias"]
    assert special.softmax(logits) == pytest.approx(probabilities, abs=1e-3)
    return explanation


@pytest.mark.parametrize("model", ["logistic", "gaussian_nb", "categorical_nb"])
def test_terms_are_the_users_columns_with_their_raw_values(model):
    explainer, _ = build_explainer(model)
    details = check_against_predictor(explainer, ROW).calculation.details
    expected = {"salary": 61_000, "city": "Rome", "day": "Mon 2025-03-03"}
    assert details["value"].iloc[1:].to_dict() == expected


def test_a_linear_term_can_be_recomputed_in_the_users_units():
    explainer, data = build_explainer("logistic")
    calculation = explainer.explain(ROW).calculation
    salary = calculation.details.loc["salary"]
    assert salary["reference"] == pytest.approx(data.inputs["salary"].iloc[data.train].mean())
    expected = salary["weight"] * (salary["value"] - salary["reference"])
    assert calculation.contributions.loc["salary", "yes"] == pytest.approx(expected)


def test_imputed_and_unseen_values_are_marked():
    explainer, data = build_explainer("gaussian_nb")
    row = ROW.assign(salary=np.nan, city="Bern", day=pd.to_datetime([None]))
    values = check_against_predictor(explainer, row).calculation.details["value"]
    assert (
        values["salary"] == f"missing (median {data.inputs['salary'].iloc[data.train].median():g})"
    )
    assert values["city"] == "Bern (unseen)" and pd.isna(values["day"])


def test_a_threshold_can_overrule_the_more_probable_class():
    explainer, _ = build_explainer("cart")
    explainer.predictor.calibration.class_weights = [1 - 1e-9, 1e-9]
    explanation = check_against_predictor(explainer, ROW)
    assert (
        explanation.decision.prediction == "no" and float(explanation.decision.table[2][-1]) > 0.5
    )
    assert "is not above the tuned threshold" in explanation.decision.rule


def test_a_tree_over_scaled_and_one_hot_features_tests_raw_values():
    dataset = make_table(LABELS, **COLUMNS, note=[f"words {row}" for row in range(240)])
    dataset.columns["note"] = "text"
    explainer, _ = build_explainer("cart", {"scaling": "standard"}, dataset)
    explanation = check_against_predictor(explainer, ROW.assign(note="words"))
    _, salary_test, city_test = explanation.calculation.contributions.index
    assert float(salary_test.removeprefix("salary > ")) == pytest.approx(52_000, abs=300)
    assert city_test == "city ≠ Oslo"


def test_a_bin_is_shown_as_its_range():
    explainer, _ = build_explainer("id3")
    edge = explainer.predictor.featurizer.bin_edges_[0][-1]
    labels = check_against_predictor(explainer, ROW).calculation.contributions.index
    assert f"salary in [{edge:g}, inf)" in labels


def test_neighbours_have_their_row_numbers_in_the_file():
    explainer, data = build_explainer("knn", {"n_neighbors": 1})
    details = check_against_predictor(explainer, data.inputs[7:8]).calculation.details
    source_row = load_row_sources("data")["source_row"].iloc[7]
    assert source_row != 7 and COLUMNS["salary"][source_row] == data.inputs["salary"].iloc[7]
    assert details.loc[f"row {source_row + 1}", "class"] == LABELS[source_row]


def test_words_are_told_apart_from_columns_and_can_be_redacted():
    notes = np.where(LABELS == "yes", "city secret ", "other ") + np.arange(240).astype(str)
    dataset = make_table(LABELS, city=COLUMNS["city"], note=notes)
    dataset.columns["note"] = "text"
    explainer, _ = build_explainer("multinomial_nb", dataset=dataset)
    row = pd.DataFrame({"city": ["Oslo"], "note": ["secret city unknown"]})
    labels = check_against_predictor(explainer, row).calculation.contributions.index
    assert list(labels[1:]) == ["city", "“city” in note", "“secret” in note"]
    secret = explainer.sources.names.tolist().index("secret")
    redacted = explainer.explain(row, [secret]).calculation.contributions.index
    assert list(redacted[1:]) == ["city", "“city” in note", REDACTED_GROUP]


def test_pixels_and_sparse_columns_have_names_and_raw_values():
    labels, values = to_labels(np.arange(60) % 3), np.zeros((60, 6))
    values[:, 5] = 100 * (np.arange(60) % 3)
    images = Dataset(Rows(values.astype(np.uint8), labels), image_shape=(2, 3))
    explainer, _ = build_explainer("id3", dataset=images)
    explanation = check_against_predictor(explainer, values[2:3])
    assert explanation.calculation.details["value"].to_dict()["pixel (2, 3) > 100"] == 200

    columns = dict.fromkeys("abcdef", "numeric")
    table = Dataset(Rows(sparse.csr_array(values), labels), columns=columns)
    explainer, _ = build_explainer("cart", {"scaling": "standard"}, table)
    explanation = check_against_predictor(explainer, sparse.csr_array(values[2:3]))
    assert explanation.calculation.details["value"].to_dict()["f > 150"] == 200
