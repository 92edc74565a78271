import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from scratchlab.datasets.bundled import iris
from scratchlab.report.document import Figure, Section, Table
from scratchlab.report.figures import use_report_style
from scratchlab.report.markdown import render_markdown
from scratchlab.report.sections import diagnostics, leaderboard, sweeps, twins
from scratchlab.study.storage.prepared_dataset import PreparedDataset
from scratchlab.study.storage.scores import Scores
from scratchlab.study.storage.selection import Selection


def to_markdown(blocks):
    return render_markdown(Section("", list(blocks)))[0]


def parse_tables(markdown, heading):
    """Return the rows, as dicts, of all the tables that have a column called `heading`."""
    rows = []
    for table in re.findall(r"(?m)(?:^\|.*\n)+", markdown + "\n"):
        header, _, *lines = (line[2:-2].split(" | ") for line in table.splitlines())
        if heading in header:
            rows += [dict(zip(header, line, strict=True)) for line in lines]
    return rows


@pytest.mark.parametrize("study_name", ["public_study", "own_study"])
def test_the_headlines_quote_selected_models_json(study_name, request):
    study = request.getfixturevalue(study_name)
    selected_models = study.read_json("selected_models.json")
    assert set(selected_models) == set(study.config.jobs)
    for dataset, record in selected_models.items():
        keys = ["model", "params", "metric", "expected_score", "confidence_interval", "threshold"]
        assert list(record) == keys
        pattern = "{:.4f}" if record["metric"] == "log_loss" else "{:.2%}"
        numbers = [record["expected_score"], *record["confidence_interval"]]
        score, low, high = ("100%" if x == 1 else pattern.format(x) for x in numbers)
        [card] = re.findall(rf"\[{dataset}\].*", study.read_section("Summary"))
        [verdict] = re.findall("> The selected model.*", study.read_section(f"Dataset: {dataset}"))
        for headline in (card, verdict):
            assert f"{score}**" in headline and f"interval: {low} to {high})" in headline
            assert record["metric"].replace("_", " ") in headline
        title = next(
            e.title for e in study.compare(dataset).leaderboard if e.model == record["model"]
        )
        assert f"**{title}**" in card and f"**{title}**" in verdict


def test_the_summary_agrees_with_the_tables(public_study):
    report = public_study.read("report.md")
    percentages = [row["Same predictions"] for row in parse_tables(report, "Same predictions")]
    agreements = [float(text[:-1]) for text in percentages if text != "–"]
    assert f"the same in {agreements.count(100)} of {len(agreements)} comparisons" in report
    assert f"The lowest agreement is {min(agreements):.2f}%, for ID3 on loans, whose twin" in report
    speeds = [row["Ours is"] for row in parse_tables(report, "Ours is")]
    faster_count = sum(speed.endswith("faster") for speed in speeds)
    summary_count = int(re.search(r"in less time in (\d+)", report)[1])
    assert summary_count == faster_count


def test_a_lead_is_called_clear_only_if_it_is_significant(public_study):
    comparison = public_study.compare("numerals")
    comparison.leaderboard[1].p_value = 0.049
    assert "clearly ahead of Multinomial" in to_markdown(
        leaderboard.generate_leaderboard(comparison)
    )
    comparison.leaderboard[1].p_value = comparison.baseline.p_value = 0.051
    text = to_markdown(leaderboard.generate_leaderboard(comparison))
    assert "cannot be told apart from Multinomial naive Bayes." in text
    assert "not clearly better than always predicting the majority class" in text


def test_losses_against_twins_are_stated_as_plainly_as_wins(public_study):
    comparison = public_study.compare("numerals")
    for pair in comparison.pairs.values():
        pair.entry.result.fit_seconds, pair.entry.result.predict_seconds = 0.5, 0.5
        pair.twin.result.fit_seconds, pair.twin.result.predict_seconds = 1, 1
    weakest, pair = comparison.leaderboard[-1], comparison.pairs["knn"]
    pair.entry.result.fit_seconds, pair.entry.estimate, pair.p_value = 5.5, weakest.estimate, 0.001
    with use_report_style():
        text = to_markdown(twins.build_overview([comparison]))
    assert "clearly worse for k-nearest neighbours on numerals" in text
    assert "less time in 2, and the median is 2.0× faster" in text
    assert "longer for k-nearest neighbours on numerals (3.0× slower)" in text
    comparison.leaderboard = [weakest]
    assert "beats all of ours" in to_markdown(leaderboard.generate_leaderboard(comparison))


def test_alerts_and_own_datasets_come_first(public_study, own_study):
    assert "the column `“<i>leak</i>”` predicts" in own_study.read_section("Summary").split("\n")[1]
    assert "runs failed:** loans/knn/scratch" in public_study.read_section("Summary").split("\n")[1]
    assert re.findall("## Dataset: (.*)", own_study.read("report.md"))[::5] == ["表格", "tennis"]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Summary", "first run `scratchlab ui`"),
        ("Dataset: flowers", "3-fold cross-validation, repeated 2 times"),
        ("Dataset: flowers", "the score is corrected for the choice"),
        ("Dataset: flowers", "of 150 scored rows in the first repeat"),
        ("Dataset: flowers", "**Did not converge:** our Logistic regression"),
        ("Dataset: flowers", "1 point of the sweep grid"),
        ("Dataset: flowers", "**Failed:** 3 of the 12 points of the sweep grid."),
        ("Dataset: flowers", "edge of a sweep:** n_neighbors=5 in k."),
        ("Dataset: flowers", "| CART (stump) | max_depth=1 | "),
        ("Dataset: flowers", "For Linear SVM, the difference is in decision scores"),
        ("Dataset: flowers", "The twin of Logistic regression ran without n_jobs"),
        ("Dataset: flowers", "Accuracy on a training sample"),
        *(
            ("Dataset: flowers", f"(http://127.0.0.1:5000/#/experiments/7/runs/{run_id}?")
            for run_id in ("a1", "b2", "c3", "d4")
        ),
        ("Dataset: numerals", "test rows, which had no part in the choice"),
        ("Dataset: loans", "**Failed:** our k-nearest neighbours: "),
        ("Dataset: loans", "**Wide interval.** With 15 scored rows"),
        ("Dataset: loans", "scikit-learn has no ID3"),
        ("Dataset: loans", "so the features can differ"),
        ("Dataset: loans", "| *Majority class* | 60.00% |"),
        ("Dataset: loans", "\n  - house = yes → **yes** (6 of 6)"),
        ("Dataset: unused", "No job uses this dataset."),
        ("Dataset: mail", "**Imbalance.**"),
        ("Dataset: mail", "**Skipped:** the scikit-learn twin of Gaussian"),
        ("Dataset: bare", "**Overfitting.**"),
        ("Worked examples", "| 4 | young | yes | yes | fair | yes |"),
        ("Worked examples", "- Gain of house (no, yes): "),
    ],
)
def test_a_public_section_states(public_study, title, expected):
    assert expected in public_study.read_section(title)


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Dataset: visits", "3 periods of “day”, and learn only from the rows before each"),
        ("Dataset: visits", "the same value of “patient” are on one side of every split"),
        ("Dataset: visits", "above a probability threshold of 0."),
        ("Dataset: visits", "| Linear SVM | – | – | no probabilities |"),
        ("Dataset: visits", "![Precision-recall curve]"),
        ("Dataset: notes", "The largest class weights are "),
        ("Dataset: noise", "**It does not beat guessing,**"),
        ("Summary", "**It does not beat guessing,**"),
        ("Dataset: crowd", "(81 others)"),
    ],
)
def test_a_section_of_own_data_states(own_study, title, expected):
    assert expected in own_study.read_section(title)


def test_diagnostics_appear_only_where_they_apply(public_study):
    for name in (
        "Imbalance",
        "Overfitting",
        "Wide interval",
        "Duplicates",
        "no features",
        "guessing,",
    ):
        assert name not in public_study.read_section("Dataset: flowers")
    comparison = public_study.compare("numerals")
    comparison.metadata.duplicate_test_row_count = 30
    text = to_markdown(diagnostics.generate_diagnostics(comparison, 0))
    assert "30 of 300 test rows (10.00%)" in text


def test_datasets_that_differ_only_in_removed_parts_are_compared(public_study):
    pattern = r"Effect of the headers.* mail, Multinomial naive Bayes goes from (.*)% to (.*)%\."
    before, after = re.search(pattern, public_study.read_section("Dataset: bare")).groups()
    assert float(before) > float(after)
    assert "Effect of the" not in public_study.read_section("Dataset: mail")


def test_the_top_term_of_a_class_is_its_topic(public_study):
    texts = re.findall(">([^<]+)</text>", public_study.read("figures/mail.terms.1.svg"))
    assert texts[:4] == ["news", "sport", "tech", "topic0"]


def test_senders_and_addresses_stay_out_of_the_report(public_study):
    assert not re.search(r"sender\d|example\.org", public_study.read("report.html"))


def test_rows_with_no_features_are_counted_apart_from_the_confused_pairs(public_study, monkeypatch):
    monkeypatch.chdir(public_study.directory)
    data, scores = PreparedDataset.load("bare"), Scores.load(Selection.load("bare").directory)
    is_empty = (data.inputs["text"].iloc[scores.row] == "").to_numpy()
    section = public_study.read_section("Dataset: bare")
    assert f"no features.** {is_empty.sum()} of the {len(is_empty)} scored rows" in section
    assert (is_empty & ~scores.is_correct).any()
    errors, classes = scores.take(~is_empty & ~scores.is_correct), data.metadata.classes
    pairs = zip(errors.y_true, errors.y_pred, strict=True)
    expected = Counter(f"{classes[actual]} → {classes[predicted]}" for actual, predicted in pairs)
    heading = "True → predicted class"
    actual = {row[heading]: int(row["Rows"]) for row in parse_tables(section, heading)}
    assert actual == expected
    assert list(actual.values()) == sorted(actual.values(), reverse=True)


def test_suspect_labels_have_their_row_numbers_in_the_source(public_study):
    section = public_study.read_section("Dataset: flowers")
    suspects = parse_tables(section, "Probability of the label")
    source = iris().train
    assert suspects
    for suspect in suspects:
        index = int(suspect["Row"]) - 1
        assert suspect["Label"] == source.labels[index] != suspect["Predicted"]
        assert float(suspect["petal_length"]) == source.inputs["petal_length"][index]


def test_several_seeds_give_a_mean_and_a_spread(own_study):
    entry = own_study.compare("notes").leaderboard[0]
    scores = pd.DataFrame(entry.result.seed_metrics)["balanced_accuracy"]
    assert len(scores) == 2 and scores.std() > 0
    assert f"| {scores.mean():.2%} ± {scores.std():.2%} |" in own_study.read_section(
        "Dataset: notes"
    )
    metrics = own_study.read_json("metrics.json")["notes"]["multinomial_nb"]["scratch"]
    assert metrics["balanced_accuracy_std"] == pytest.approx(scores.std(), abs=1e-6)


def test_each_of_twenty_models_is_named_in_the_figures(own_study):
    reliability = "".join(
        path.read_text() for path in own_study.list_figures("noise.reliability.*")
    )
    for svg in (own_study.read("figures/noise.time.svg"), reliability):
        assert all(f"({index})<" in svg for index in range(19)) and ">CART<" in svg


def test_a_hundred_classes_make_a_short_section(own_study):
    assert len(own_study.read_section("Dataset: crowd")) < 12_000


def test_a_sweep_of_two_parameters_shows_every_point(public_study):
    section = public_study.read_section("Dataset: flowers").split("Sweep: grid")[1]
    points = parse_tables(section, "Rank")
    assert len(points) == 12
    best = ["1", "1", "euclidean", "93.00% ± 1.41%", "finished"]
    assert list(points[0].values()) == best
    statuses = Counter(point["Status"] for point in points)
    assert statuses == {"finished": 8, "**did not converge**": 1, "**failed:** CANARY failed": 3}
    assert "| 1 | 89.00% † | 91.00% | **93.00%** |" in section
    assert "| 500 | failed | failed | failed |" in section
    assert len(public_study.list_figures("flowers.sweep.grid.*")) == 2


def test_sampled_values_are_binned_and_models_can_lack_a_parameter(public_study, make_sweep):
    alphas = np.geomspace(1e-4, 10, 30).tolist()
    points = [({"alpha": alpha}, 0.2 + alpha / 20) for alpha in alphas] + [({"p": 1}, 0.9)]
    sweep = make_sweep("mixed", points, metric="log_loss")
    sweep.models, sweep.points[-1].model = ["knn", "cart"], "cart"
    comparison = public_study.compare("loans")
    comparison.sweeps = [sweep]
    with use_report_style():
        *_, section = sweeps.generate_sweeps(comparison)
    assert sum(isinstance(block, Figure) for block in section.blocks) == 3
    *heatmaps, table = (block for block in section.blocks if isinstance(block, Table))
    assert len(table.rows) == 31 and table.rows[0][2] == "0.0001"
    assert max(len(heatmap.rows) for heatmap in heatmaps) == sweeps.BIN_COUNT + 1
    assert "| 0.0001 to 0.000489 | **0.2000** | – |" in to_markdown(heatmaps)


@pytest.mark.parametrize(
    ("parameter", "scores", "is_edge"),
    [
        ("alpha", {0.1: 0.9, 1.0: 0.8, 10.0: 0.7}, True),
        ("C", {1: 0.7, 100: 0.9, 10: 0.8}, True),
        ("alpha", {0.1: 0.8, 1.0: 0.9, 10.0: 0.7}, False),
        ("alpha", {0.1: 0.9, 1.0: 0.9, 10.0: 0.7}, False),  # a plateau
        ("n_neighbors", {1: 0.9, 3: 0.8, 5: 0.7}, False),  # the minimum
        ("n_neighbors", {1: 0.8, 3: 0.9, 500: None}, False),  # a larger value failed
        ("train_size", {0.1: 0.7, 0.5: 0.8, 1.0: 0.9}, False),
        ("metric", {"cosine": 0.9, "manhattan": 0.8}, False),
    ],
)
def test_a_best_value_at_the_edge_of_its_range_is_found(make_sweep, parameter, scores, is_edge):
    sweep = make_sweep("any", [({parameter: value}, score) for value, score in scores.items()])
    assert list(sweeps.find_edge_parameters(sweep)) == [parameter] * is_edge
