import re

import pytest

from scratchlab.datasets.bundled import iris
from scratchlab.report import fitted_models
from scratchlab.report.redaction import redact_text
from scratchlab.report.sections.explanations import generate_explanations
from tests.report.test_sections import to_markdown

TITLE = "<details><summary>Two predictions, explained"


def read_explanations(study, dataset):
    return study.read_section(f"Dataset: {dataset}").split(TITLE)[1].split("</details>")[0]


@pytest.mark.parametrize("dataset", ["flowers", "numerals", "mail"])
def test_one_right_and_one_wrong_prediction_are_explained(public_study, dataset):
    text = read_explanations(public_study, dataset)
    labels, decisions = (re.findall(f"{start} “(.*?)”", text) for start in ("label", "decision is"))
    assert labels[0] == decisions[0] and labels[1] != decisions[1]
    assert text.count("| sum |") == text.count("| calibrated probability |") == 2
    assert ("fitted again without the split" in text) == (dataset == "flowers")
    assert ("![The image]" in text) == (dataset == "numerals")
    assert ("(header, quotes and addresses)" in text) == (dataset == "mail")


def test_a_row_is_explained_by_a_model_that_did_not_learn_from_it(
    make_study, tmp_path, monkeypatch
):
    models = {"data": {"knn": {"n_neighbors": 1, "twin": False}}}
    study = make_study(tmp_path, {"data": {"source": "iris", "repeats": 1}}, models)
    monkeypatch.chdir(tmp_path)

    def explain():
        comparison = study.compare("data")
        return to_markdown(
            generate_explanations(comparison, fitted_models.FittedModels(comparison), [])
        )

    text, labels = explain(), iris().train.labels
    rows = re.findall(r"Row (\d+) has the label “(\w+)”", text)
    neighbors = re.findall(r"\| row (\d+) \| (\w+) ", text)
    assert len(rows) == len(neighbors) == 2 and not set(rows) & set(neighbors)
    assert all(labels[int(number) - 1] == label for number, label in rows + neighbors)

    monkeypatch.setattr(fitted_models, "MAX_REFIT_ROW_COUNT", 10)
    text = explain()
    assert "has learned from their rows" in text and "There is none" in text


def test_a_users_rows_are_explained_only_in_the_page(own_study):
    assert "only in `report.html`" in read_explanations(own_study, "notes")
    assert re.search(r"<tr><th>“canary\d”</th>", own_study.read("report.html"))


def test_a_sender_is_masked_in_the_signature_too():
    mail = "From: al@example.org (Al Smith)\nSubject: hi\n\n> quoted\nCall 555 123 4567.\nAl Smith"
    assert redact_text(mail) == "Call …. … …"
