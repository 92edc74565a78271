import contextlib
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pandas as pd
import pytest
from ruamel.yaml import YAML

from scratchlab.study.config.paths import RUN_IDS_PATH
from scratchlab.study.config.registry import MODEL_REGISTRY
from scratchlab.study.storage.results import load_results
from scratchlab.study.storage.run_ids import RunIds

PIPELINE = YAML(typ="safe").load(Path(__file__).parents[2] / "dvc.yaml")
CANARY = re.compile(r"canary|7\.?7777", re.IGNORECASE)


def read_plot(study, name):
    return pd.read_csv(study.directory / f"reports/plots/{name}.csv")


def test_metrics_hold_each_finished_result_and_sweep_and_no_timing(public_study):
    metrics = public_study.read_json("metrics.json")
    assert list(metrics) == ["bare", "flowers", "loans", "mail", "numerals"]
    assert list(metrics["loans"]) == ["id3"]
    assert list(metrics["flowers"]["svm"]["sklearn"]) == [
        "accuracy",
        "balanced_accuracy",
        "macro_f1",
    ]
    assert metrics["flowers"]["sweeps"]["grid"] == {"accuracy": 0.9, "cv_accuracy": 0.93}
    with contextlib.chdir(public_study.directory):
        result = next(load_results(public_study.config))
    assert metrics["flowers"]["knn"]["scratch"] == pytest.approx(result.metrics, abs=1e-6)


def test_the_plots_hold_scores_confusions_and_sweep_points(public_study):
    scores = read_plot(public_study, "accuracy").set_index("model")["score"]
    assert scores["flowers/cart-stump/scratch"] == pytest.approx(2 / 3, abs=0.01)
    totals = read_plot(public_study, "confusion").groupby("dataset")["rows"].sum()
    assert totals[["flowers", "loans", "numerals"]].tolist() == [150, 15, 300]
    point = read_plot(public_study, "sweeps").iloc[2].tolist()
    assert point == ["k", "n_neighbors=5", "accuracy", 0.9]


def test_only_the_page_that_git_ignores_holds_cell_values(own_study):
    page, reports = own_study.read("report.html"), own_study.directory / "reports"
    # A tree's rule, a top term, a suspect row, a boundary's range, a note and a failure message.
    for value in (
        "= canary",
        ">canary2<",
        "canaryrow",
        "7.778e+05",
        "canary note",
        "CANARY failed",
    ):
        assert value in page
    leaks = [
        path.name
        for path in reports.rglob("*.*")
        if CANARY.search(text := path.read_text()) or "<image" in text or "7.778e" in text
    ]
    assert leaks == ["report.html"]
    assert "reports/report.html" in PIPELINE["stages"]["report"]["outs"]  # cached, and so ignored


def test_labels_stay_text_in_every_file(own_study, markup_labels):
    for name in ("report.html", "plots/confusion.csv"):
        assert not re.search("</script|<b>|<i>", own_study.read(name))
        assert "&lt;/script&gt;&lt;b&gt;" in own_study.read(name)
    svg = ElementTree.fromstring(own_study.read("figures/notes.roc.svg"))
    assert set(markup_labels[:4]) <= set(svg.itertext())
    labels = set(read_plot(own_study, "confusion")["actual"])
    assert "'=1+1" in labels and "=1+1" not in labels


@pytest.mark.slow
def test_labels_stay_text_in_the_page_of_dvc_plots_show(own_study, tmp_path):
    shutil.copytree(own_study.directory / "reports/plots", tmp_path / "reports/plots")
    YAML().dump({"plots": PIPELINE["plots"]}, tmp_path / "dvc.yaml")
    (tmp_path / ".dvc").mkdir()
    (tmp_path / ".dvc/config").write_text("[core]\nno_scm = true\ncheck_update = false\n")
    environment = os.environ | {
        "DVC_NO_ANALYTICS": "1",
        "DVC_SITE_CACHE_DIR": str(tmp_path / "site"),
    }
    command = [sys.executable, "-m", "dvc", "plots", "show"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    page = (tmp_path / "dvc_plots/index.html").read_text()
    assert "&lt;/script&gt;&lt;b&gt;" in page and "<b>" not in page
    assert page.count("</script>") == page.count("<script")


@pytest.mark.parametrize("study_name", ["public_study", "own_study"])
def test_every_figure_is_shown_and_every_link_has_a_target(study_name, request):
    study = request.getfixturevalue(study_name)
    names = re.findall(r"\]\(figures/(.*)\)", study.read("report.md"))
    assert sorted(map(unquote, names)) == [figure.name for figure in study.list_figures()]
    page = study.read("report.html")
    ids = re.findall(r' id="([^"]*)"', page)
    assert len(ids) == len(set(ids)) and set(re.findall('href="#([^"]*)"', page)) <= set(ids)
    assert study.directory.name not in page


def test_figures_follow_the_kind_of_data(public_study):
    def get_extra_kinds(dataset):
        kinds = {figure.name.split(".")[1] for figure in public_study.list_figures(f"{dataset}.*")}
        return kinds ^ {"time", "reliability", "roc", "pr", "calibration"}

    assert get_extra_kinds("flowers") == {"boundaries", "loss", "sweep"}
    assert get_extra_kinds("numerals") == {"means", "weights", "neighbors", "suspects", "explained"}
    assert get_extra_kinds("loans") == set()


def test_a_removed_dataset_leaves_the_report_and_the_rest_is_reproducible(public_study, tmp_path):
    config = public_study.config
    loans = {
        "datasets": {"loans": config.datasets["loans"]},
        "jobs": {"loans": config.jobs["loans"]},
    }
    study = replace(
        public_study,
        directory=shutil.copytree(public_study.directory, tmp_path / "copy"),
        config=config.model_copy(update=loans | {"sweeps": {}}),
    ).render()
    assert list(study.read_json("metrics.json")) == ["loans"]
    assert not study.list_figures("flowers.*")
    assert study.read_section("Dataset: loans") == public_study.read_section("Dataset: loans")
    for path in study.list_figures("loans.*"):
        assert path.read_text() == public_study.read(f"figures/{path.name}")


def test_every_run_can_fail_and_publishing_too(make_study, make_sweep, tmp_path):
    sweep = make_sweep("k", [({"n_neighbors": 1}, 0.5)], "failing")
    sweep = sweep.model_copy(update={"status": "failed", "reason": "timeout", "points": []})
    models = {"failing": {"knn": {"n_neighbors": 50}}}
    study = make_study(tmp_path, {"failing": {"source": "loan"}}, models, sweeps=[sweep])
    RunIds(error="http://user:secret@localhost is down").write(tmp_path / RUN_IDS_PATH)
    report = study.render().read("report.md")
    assert "**3 of 3 runs failed:**" in report and "None of our models finished." in report
    assert "the sweep k: timeout" in report
    assert "Publishing to MLflow stopped" in report and "secret" not in study.read("report.html")
    assert study.read("metrics.json") == study.read("selected_models.json") == "{}\n"


def test_a_study_can_be_empty(make_study, tmp_path):
    study = make_study(tmp_path, {}, {}).render()
    assert "no datasets yet" in study.read("report.html")
    assert read_plot(study, "accuracy").empty


def test_a_new_registry_entry_is_reported_with_its_views(make_study, tmp_path, monkeypatch):
    entry = replace(MODEL_REGISTRY["cart"], title="Toy tree", views=("tree",))
    monkeypatch.setitem(MODEL_REGISTRY, "toy", entry)
    study = make_study(
        tmp_path, {"toys": {"source": "iris", "evaluation": "holdout"}}, {"toys": {"toy": {}}}
    )
    report = study.render().read("report.md")
    assert "The selected model is **Toy tree**" in report and "Tree: Toy tree" in report
    assert "Decision boundaries" not in report
    assert ">Toy tree<" in study.read("figures/overview.svg")
