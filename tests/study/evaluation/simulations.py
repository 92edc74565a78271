"""Seeded data whose fresh rows are known. Each generator returns a dataset and its fresh rows."""

import numpy as np
import pandas as pd
from scipy.special import expit

from scratchlab.study.config.schema import DatasetConfig
from scratchlab.study.evaluation.metrics import Metric
from scratchlab.study.storage.predictor import Predictor
from scratchlab.study.workspace.add_dataset import prepare_with_detected_columns
from tests.study.in_process import make_table, run_selection

CANDIDATES = [
    ("knn", {"n_neighbors": 1}),
    ("knn", {"n_neighbors": 15}),
    ("cart", {"max_depth": 3}),
    ("gaussian_nb", {}),
    ("logistic", {}),
]


def build_dataset(X, y, **columns):
    return make_table(
        y.astype(int), **{f"x{index}": column for index, column in enumerate(X.T)}, **columns
    )


def simulate_visits(random):
    """Eight similar visits per patient, who has one diagnosis. Fresh rows are new patients."""

    def draw(patient_count):
        patients = random.normal(size=(patient_count, 4))
        y = random.random(patient_count) < expit(patients[:, 0])
        X = patients.repeat(8, axis=0) + random.normal(0, 0.1, (8 * patient_count, 4))
        return build_dataset(X, y.repeat(8), patient=[f"P{row // 8}" for row in range(len(X))])

    return draw(60), draw(1000)


def simulate_drift(random):
    """The coefficients follow a random walk. Fresh rows are the next period."""
    row_count, fresh_row_count = 1200, 300
    shape = (row_count + fresh_row_count, 3)
    coefficients = np.array([2.0, 0, 0]) + random.normal(0, 0.06, shape).cumsum(axis=0)
    X = random.normal(size=shape)
    y = random.random(len(X)) < expit((X * coefficients).sum(axis=1))
    times = pd.date_range("2020-01-01", periods=len(X), freq="7D", unit="us")
    parts = slice(row_count), slice(row_count, None)
    return tuple(build_dataset(X[rows], y[rows], recorded=times[rows]) for rows in parts)


def simulate_noise(random):
    """120 rows in which the features say nothing about the class."""
    return tuple(
        build_dataset(random.normal(size=(count, 10)), random.random(count) < 0.5)
        for count in (120, 5000)
    )


def simulate_rare_class(random):
    """A class of 5%, whose mean is one standard deviation away in two features."""

    def draw(row_count):
        y = random.random(row_count) < 0.05
        return build_dataset(random.normal(size=(row_count, 4)) + np.outer(y, [1, 1, 0, 0]), y)

    return draw(2400), draw(20_000)


def run_simulation(simulate, seed):
    """Return the selection under default settings, and its model's score on the fresh rows."""
    dataset, fresh = simulate(np.random.default_rng(seed))
    metadata = prepare_with_detected_columns("data", dataset, DatasetConfig(), 0)
    options = {"group_column": metadata.group_column, "time_column": metadata.time_column}
    selection = run_selection(dataset, sweep_points=CANDIDATES, repeats=1, **options)
    y_pred = Predictor.load(selection.directory).predict(fresh.train.inputs)["prediction"]
    y_true, y_pred = (np.asarray(labels, dtype=int) for labels in (fresh.train.labels, y_pred))
    return selection, Metric(selection.metric).compute_from_labels(y_true, y_pred)
