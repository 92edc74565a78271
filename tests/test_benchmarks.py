import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.__main__ import main
from benchmarks.case import Case, load_cases
from benchmarks.data import LOADERS, load_data
from benchmarks.intelex import build_remote_sampler, is_intelex_installed
from benchmarks.peers import LightGBMClassifier, XGBoostClassifier
from benchmarks.table import format_headlines, format_row
from benchmarks.timing import SCRATCH, TWIN, Measurement, Sample
from scratchlab.study.config.registry import MODEL_REGISTRY


def run_benchmark(*arguments):
    """Return the single table row that `arguments` select, keyed by column."""
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    heading, _, row = (line.strip("|").split("|") for line in result.stdout.splitlines()[-3:])
    return dict(zip(map(str.strip, heading), map(str.strip, row), strict=True))


def test_every_model_has_cases_on_known_data():
    assert {case.model for case in load_cases()} >= set(MODEL_REGISTRY)
    assert {case.data for case in load_cases()} <= set(LOADERS)


def test_case_runs_both_implementations_and_compares_their_outputs():
    assert run_benchmark("--rounds=1", "--peer=scikit-learn", "logistic, iris, fit")[
        "Outputs"
    ].startswith("same; objective -")


def test_no_peers_times_only_our_estimator():
    row = run_benchmark("--rounds=1", "--no-peers", "logistic, iris, one row")
    assert list(row) == ["Model", "Data", "Ours", "Peak MB"]


def test_missed_time_memory_and_accuracy_targets_are_marked():
    y_true = load_data("iris")[3]
    measurements = {
        SCRATCH: Measurement((np.zeros_like(y_true), None), [Sample(1.0, 50)]),
        TWIN: Measurement((y_true, None), [Sample(1.5, 10)]),
    }
    assert format_row(Case("cart", "iris"), measurements).count("missed") == 3


def test_ensemble_is_held_to_its_own_targets_and_shows_a_peer_accuracy():
    y_true = load_data("iris")[3]
    measurements = {
        SCRATCH: Measurement((y_true, None), [Sample(1.0, 170)]),
        TWIN: Measurement((y_true, None), [Sample(4.0, 10)]),
        "intelex": Measurement((np.zeros_like(y_true), None), [Sample(2.5, 120)]),
    }
    assert format_row(Case("random_forest", "iris"), measurements).split(" | ")[4:8] == [
        *("**4x (missed)**", "5x", "intelex 2.5x (accuracy 0.333, ours 1.000)", "170 / 120")
    ]


def test_headline_names_the_fastest_peer():
    table = format_headlines([(Case("knn", "MNIST"), {SCRATCH: 2.0, TWIN: 20.0, "faiss": 5.0})])
    assert table.endswith("| knn | MNIST | 2 s | 10.0x | 2.5x (faiss) |")


@pytest.mark.slow
@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize(
    ("library", "adapter"), [("lightgbm", LightGBMClassifier), ("xgboost", XGBoostClassifier)]
)
def test_boosting_peer_fits_with_the_parameters_of_the_twin(library, adapter, early_stopping):
    pytest.importorskip(library, reason="run `make peers`")
    X, y = load_data("iris")[:2]
    twin = HistGradientBoostingClassifier(max_iter=5, early_stopping=early_stopping)
    for labels in (y, np.minimum(y, 1)):
        assert np.mean(adapter(twin).fit(X, labels).predict(X) == labels) > 0.9


@pytest.mark.slow
@pytest.mark.skipif(not is_intelex_installed(), reason="run `make peers`")
def test_intelex_process_serves_consecutive_cases():
    X, y = load_data("iris")[:2]
    for labels in (y, 2 - y):
        class_name = "sklearnex.neighbors:KNeighborsClassifier"
        (predictions, _), _ = build_remote_sampler(class_name, {"n_neighbors": 1}, (X, labels, X))(
            2
        )
        assert predictions.tolist() == labels.tolist()
