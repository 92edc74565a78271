"""The figures of the ensembles and the kernel SVM, and users' own classes."""

import contextlib
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import log_loss

from scratchlab.errors import InputError
from scratchlab.report.fitted_models import FittedModels
from scratchlab.report.inspection import staged_scores, support_vectors
from scratchlab.study.explanation.explainer import Explainer
from tests.report.conftest import NO_TWIN, build_table
from tests.report.test_sections import parse_tables

CENTROID = "sklearn.neighbors:NearestCentroid"
MODELS = {
    "random_forest": NO_TWIN | {"n_estimators": 5, "max_depth": 3},
    "gradient_boosting": NO_TWIN | {"max_iter": 7},
    "adaboost": NO_TWIN | {"n_estimators": 6},
    "kernel_svm": NO_TWIN,
    "my-centroid": {"class": CENTROID, "twin": "sklearn.naive_bayes:GaussianNB"},
    "my-bayes": {"class": "scratchlab:GaussianNB"},
    "broken": {"class": CENTROID, "shrink_threshold": -1},
}


@pytest.fixture(scope="module")
def study(make_study, tmp_path_factory):
    random = np.random.default_rng(0)
    size, colour = random.normal(size=240), random.choice(["canary", "red", "blue"], 240)
    labels = np.digitize(size + (colour == "red") + 0.3 * random.normal(size=240), [0, 1])
    table = build_table(labels, size=size, noise=random.normal(size=240), colour=colour)
    options = {"path": "table.csv", "target": "label", "evaluation": "holdout"}
    datasets = {"data": options, "solo": options}
    models = {"data": MODELS, "solo": {"centroid": {"class": CENTROID}}}
    rows = dict.fromkeys(datasets, table)
    return make_study(tmp_path_factory.mktemp("models"), datasets, models, rows).render()


@pytest.fixture
def load_model(study):
    comparison = study.compare("data")
    entries = {entry.model: entry for entry in comparison.leaderboard}
    with contextlib.chdir(study.directory):
        yield lambda model: (FittedModels(comparison).load(entries[model]), comparison.data)


def read_texts(study, name):
    svg = ElementTree.fromstring(study.read(f"figures/data.{name}.svg"))
    return [text.text for text in svg.findall(".//{*}text")]


def test_importances_are_listed_by_column_and_hold_no_cell_value(study, load_model):
    importances = load_model("random_forest")[0].estimator.feature_importances_
    texts = read_texts(study, "importances")
    percentages = [f"{value:.1%}" for value in importances]
    assert texts[0] == "size"
    assert dict(zip(texts[:3], texts[3:6], strict=True)) == dict(
        zip(["size", "noise", "colour"], percentages, strict=True)
    )
    assert not any("canary" in path.read_text() for path in study.list_figures())


def test_each_curve_of_rounds_ends_at_the_whole_model(study, load_model):
    predictor, data = load_model("adaboost")
    X, y = predictor.transform(data.inputs), data.labels
    errors = staged_scores.compute_staged_errors(predictor.estimator, X, y)
    assert len(errors) == 6 and errors[-1] == pytest.approx(1 - predictor.estimator.score(X, y))
    predictor, _ = load_model("gradient_boosting")
    X = predictor.transform(data.inputs)
    losses = staged_scores.compute_staged_losses(predictor.estimator, X, y)
    assert len(losses) == 7
    assert losses[-1] == pytest.approx(log_loss(y, predictor.estimator.predict_proba(X)))
    for model, title in [("adaboost", "Error rate"), ("gradient_boosting", "Log loss")]:
        assert {title, "training rows", "held-out rows"} <= set(
            read_texts(study, f"rounds.{model}")
        )


def test_each_misclassified_training_row_counts_as_inside_the_margin(study, load_model):
    predictor, data = load_model("kernel_svm")
    estimator, y = predictor.estimator, data.labels[data.train]
    is_error = estimator.predict(predictor.transform(data.inputs[: len(y)])) != y
    counts = np.bincount(support_vectors.list_bounded_labels(estimator))
    assert is_error.any() and (np.bincount(y[is_error], minlength=3) <= counts).all()
    assert (counts < estimator.n_support_).all()
    assert f"{len(estimator.support_)} of {len(y)} training rows" in study.read("report.md")
    assert "inside the margin" in read_texts(study, "support")


def test_a_users_class_is_ranked_and_compared_with_its_twin(study):
    section, pair = study.read_section("Dataset: data"), study.compare("data").pairs["my-centroid"]
    assert "my-centroid" in [row["Model"] for row in parse_tables(section, "Against the leader")]
    assert list(study.read_json("metrics.json")["data"]["my-centroid"]) == ["custom", "sklearn"]
    working, _, broken = parse_tables(section, "Agreement with the twin")
    is_equal = pair.entry.y_pred == pair.twin.y_pred
    assert working["Agreement with the twin"].startswith(f"{is_equal.sum()} of {len(is_equal)} (")
    assert "GaussianNB" in working["Twin"]
    assert re.search(
        rf">\d+, \d+, \d+ and {(~is_equal).sum() - 3} more<", study.read("report.html")
    )
    assert broken["Agreement with the twin"] == "**failed**"
    assert re.search(
        "Failed:</strong> your model broken: .*shrink_threshold", study.read("report.html")
    )
    assert "Ours beside scikit-learn" not in study.read("report.md")


def test_a_users_class_is_explained_only_if_it_has_the_method(study, load_model):
    assert f"No explanation: {CENTROID} has no method explain" in study.read("report.html")
    predictor, data = load_model("my-centroid")
    with pytest.raises(InputError, match="has no method explain"):
        Explainer(predictor).explain(data.inputs[:1])
    explanation = Explainer(load_model("my-bayes")[0]).explain(data.inputs[:1])
    assert list(explanation.calculation.contributions.index[1:]) == ["size", "noise", "colour"]
