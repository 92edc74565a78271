"""The select stage: for each dataset, the one model to use, and the score to expect from it."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scratchlab.errors import InputError
from scratchlab.study.config.paths import SELECTED_DIRECTORY
from scratchlab.study.config.schema import Config, DatasetConfig
from scratchlab.study.execution.dataset_inputs import (
    hash_class_files,
    hash_dataset_files,
    hash_dataset_settings,
)
from scratchlab.study.execution.fingerprints import (
    hash_selection_code,
    hash_values,
    read_retry_token,
)
from scratchlab.study.execution.progress import open_worker, print_line, track_worker
from scratchlab.study.execution.worker import Worker, WorkerError
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.results import load_results
from scratchlab.study.storage.selection import CandidateSummary, Selection
from scratchlab.study.storage.sweep_results import load_sweeps
lazy from scratchlab.study.evaluation.model_selection import select_model

# A sweep ranks its points before any threshold is tuned, so under a metric that a threshold
# changes, its best point need not be the best candidate.
THRESHOLD_METRICS = ("balanced_accuracy", "macro_f1", "f1")
MAX_RETUNED_POINT_COUNT = 10


def run_select(config: Config) -> None:
    SELECTED_DIRECTORY.mkdir(parents=True, exist_ok=True)
    for directory in SELECTED_DIRECTORY.iterdir():
        if directory.name not in config.datasets:
            shutil.rmtree(directory)
    time_limits = [section.time_limit or 0 for section in config.sweeps.values()]
    with open_worker("select", max([config.time_limit, *time_limits])) as worker:
        for dataset in track_worker(worker, list(config.datasets), "select", "dataset"):
            selection = _select(dataset, config, worker)
            selection.retry_token = read_retry_token("select")
            selection.save()
            print_line(summarize_selection(selection))


def summarize_selection(selection: Selection) -> str:
    if selection.status != "finished":
        return f"{selection.name}: {selection.status.upper()}: {selection.reason}"
    return f"{selection.name}: {selection.describe()}"


def plan_selection(
    dataset: str, config: Config
) -> tuple[Selection, list[tuple[CandidateSummary, Path | None]]]:
    """Return a `Selection` with no measurements, and the candidates to choose among."""
    metadata = DatasetMetadata.load(dataset)
    sources = list(_find_candidate_sources(metadata, config))
    summaries = [summary.model_dump() for summary, _ in sources]
    selection = Selection(
        dataset=dataset,
        fingerprint=hash_values(metadata.model_dump(), summaries, hash_selection_code()),
        data_hash=metadata.data_hash,
        settings_hash=hash_dataset_settings(config, dataset),
        file_hashes=hash_dataset_files(config.datasets[dataset])
        | hash_class_files(config, dataset),
        metric=metadata.metric,
        positive_label=metadata.positive_label,
    )
    return selection, sources


def _select(dataset: str, config: Config, worker: Worker) -> Selection:
    planned, sources = plan_selection(dataset, config)
    with suppress(InputError):
        previous = Selection.load(dataset)
        if previous.fingerprint == planned.fingerprint and previous.status == "finished":
            return previous.model_copy(
                update=planned.model_dump(include={"settings_hash", "file_hashes"})
            )
    # Marked first, so that a kill cannot leave an old record beside a new model.
    planned.model_copy(update={"status": "failed", "reason": "it was interrupted"}).save()
    if not sources:
        return planned.model_copy(update={"status": "skipped", "reason": "no model has finished"})
    try:
        return worker.call(
            _select_in_worker,
            planned,
            sources,
            config.datasets[dataset],
            config.seed,
        )
    except WorkerError as error:
        return planned.model_copy(update={"status": "failed", "reason": str(error)})


def _select_in_worker(
    planned: Selection,
    sources: list[tuple[CandidateSummary, Path | None]],
    options: DatasetConfig,
    seed: int,
) -> Selection:
    # Naming `select_model` in the stage's own process would import scikit-learn there too.
    return select_model(planned, sources, options, seed)


def _find_candidate_sources(
    metadata: DatasetMetadata, config: Config
) -> Iterator[tuple[CandidateSummary, Path | None]]:
    seen = []
    for result in load_results(config, metadata.name):
        if not result.is_twin and result.status == "finished":
            seen.append((result.model, result.settings))
            summary = CandidateSummary(
                model=result.model, settings=result.settings, fingerprint=result.fingerprint
            )
            yield summary, result.directory
    # Where no rows are held out, the bias correction must see every point that was tried.
    point_count = (
        None
        if metadata.cross_validated
        else MAX_RETUNED_POINT_COUNT
        if metadata.metric in THRESHOLD_METRICS
        else 1
    )
    for sweep in load_sweeps(config):
        if sweep.dataset == metadata.name and sweep.status == "finished":
            for model, settings in sweep.rank_settings()[:point_count]:
                if (model, settings) not in seen:
                    seen.append((model, settings))
                    yield (
                        CandidateSummary(
                            model=model,
                            settings=settings,
                            sweep=sweep.sweep,
                            fingerprint=sweep.fingerprint,
                        ),
                        None,
                    )
