"""The figures of the default study, after `make study`."""

import json
from pathlib import Path

import numpy as np
import pytest

from scratchlab.study.storage.results import get_result_directory
from scratchlab.study.storage.scores import Scores

ROOT = Path(__file__).parents[1]
# Computed with scikit-learn 1.9.1. Trees depend on tied splits, and linear models on the solver.
EXACT, APPROXIMATE = 0.00005, 0.01
ACCURACIES = [
    ("mnist", "knn", 0.9705, EXACT),
    ("mnist", "cart", 0.878, APPROXIMATE),
    ("mnist", "random_forest", 0.970, 0.005),  # Xiao, Rasul and Vollgraf (2017), Table 3
    ("mnist", "gaussian_nb", 0.5558, EXACT),
    ("mnist", "multinomial_nb", 0.8365, EXACT),
    ("mnist", "bernoulli_nb", 0.8427, EXACT),
    ("mnist", "logistic", 0.926, 0.002),
    ("mnist", "svm", 0.918, 0.002),
    ("newsgroups", "knn", 0.6579, EXACT),
    ("newsgroups", "cart", 0.556, APPROXIMATE),
    ("newsgroups", "multinomial_nb", 0.7739, EXACT),
    ("newsgroups", "bernoulli_nb", 0.6308, EXACT),
    ("newsgroups", "complement_nb", 0.8364, EXACT),
    ("newsgroups", "logistic", 0.828, 0.002),
    ("newsgroups", "svm", 0.853, 0.002),
    ("newsgroups-bare", "multinomial_nb", 0.6062, EXACT),
]


@pytest.mark.parametrize("implementation", ["scratch", "sklearn"])
@pytest.mark.parametrize(("dataset", "model", "expected", "tolerance"), ACCURACIES)
def test_accuracy(dataset, model, implementation, expected, tolerance):
    metrics = json.loads((ROOT / "reports/metrics.json").read_text())
    accuracy = metrics[dataset][model][implementation]["accuracy"]
    assert accuracy == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    ("job", "row_count", "model"),
    [("mnist-bayes", 10_000, f"{name}_nb") for name in ("gaussian", "multinomial", "bernoulli")]
    + [("newsgroups-bayes", 7532, f"{name}_nb") for name in ("multinomial", "bernoulli")],
)
def test_naive_bayes_gives_its_twins_log_probabilities(job, row_count, model):
    actual, expected = (
        Scores.load(ROOT / get_result_directory(job, model, implementation)).values
        for implementation in ("scratch", "sklearn")
    )
    assert len(actual) == row_count
    assert np.max(np.abs(actual - expected) / np.maximum(1, np.abs(expected))) <= 1e-9
