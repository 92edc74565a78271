"""The prepare, train and select stages for one in-memory dataset, with no worker process."""

import pandas as pd

from scratchlab.datasets.dataset import Dataset, Rows, to_labels
from scratchlab.study.config.schema import DatasetConfig
from scratchlab.study.evaluation import job_evaluation
from scratchlab.study.evaluation.model_selection import select_model
from scratchlab.study.stages.prepare import prepare_dataset
from scratchlab.study.storage.results import Result
from scratchlab.study.storage.selection import CandidateSummary, Selection

COLUMN_KINDS = {"f": "numeric", "M": "date"}


def make_table(labels, **columns):
    table = pd.DataFrame(columns)
    kinds = {name: COLUMN_KINDS.get(table[name].dtype.kind, "categorical") for name in table}
    return Dataset(Rows(table, to_labels(labels)), columns=kinds)


def prepare_in_memory(dataset, seed=0, **options):
    return prepare_dataset("data", dataset, DatasetConfig(**options), seed)


def save_dataset(dataset, **options):
    data = prepare_in_memory(dataset, **options)
    data.save()
    job_evaluation._load_dataset.cache_clear()
    return data


def train_model(model, settings=None, implementation="scratch", seeds=(0,), **options):
    result = Result(
        job="job",
        dataset="data",
        model=model,
        implementation=implementation,
        fingerprint=model,
        data_hash="",
        settings=settings or {},
        seeds=list(seeds),
    )
    return job_evaluation.evaluate_model(result, DatasetConfig(**options))


def run_selection(dataset, job_models=(), sweep_points=(), **options):
    """Select among trained `job_models` and untrained `sweep_points`: (model, settings) pairs."""
    metadata = save_dataset(dataset, **options).metadata
    sources = [
        (
            CandidateSummary(model=model, settings=settings, fingerprint=""),
            train_model(model, settings, **options).directory,
        )
        for model, settings in job_models
    ] + [
        (CandidateSummary(model=model, settings=settings, sweep="sweep", fingerprint=""), None)
        for model, settings in sweep_points
    ]
    planned = Selection(
        dataset="data",
        fingerprint="",
        data_hash="",
        settings_hash="",
        file_hashes={},
        metric=metadata.metric,
    )
    return select_model(planned, sources, DatasetConfig(**options), 0)
