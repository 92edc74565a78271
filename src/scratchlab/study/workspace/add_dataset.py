"""`scratchlab add`: a user's file becomes a dataset, a job and sweeps in params.yaml."""

import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from scratchlab.datasets.dataset import Dataset
from scratchlab.datasets.own import find_labels_file, read_own
from scratchlab.errors import InputError
from scratchlab.runtime.files import write_text_atomically
from scratchlab.study.config.class_settings import Settings
from scratchlab.study.config.paths import OWN_DIRECTORY, PARAMS_PATH
from scratchlab.study.config.schema import DatasetConfig, load_config
from scratchlab.study.evaluation.splits import TimeSplitError
from scratchlab.study.evaluation.structure_detection import detect_group_column, detect_time_column
from scratchlab.study.stages.prepare import encode_classes, get_all_columns, prepare_dataset
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.workspace.default_models import choose_models, choose_sweeps
from scratchlab.study.workspace.lock import lock_study
from scratchlab.study.workspace.params_file import insert_entries

# Of a wider table, only the columns that are not numeric are listed, to keep params.yaml short.
MAX_LISTED_COLUMN_COUNT = 200


@lock_study()
def add_dataset(
    options: DatasetConfig, name: str | None
) -> tuple[DatasetMetadata, dict[str, Settings]]:
    """Return the dataset's metadata and its models. Nothing changes unless all of it succeeds."""
    config = load_config()
    name = name or _derive_name(Path(str(options.path)))
    directory = OWN_DIRECTORY / name
    if name in config.datasets or name in config.jobs or directory.exists():
        raise InputError(
            f"The study already has {name}: choose another --name, or, to update its data, "
            f"replace the file in {directory}."
        )
    dataset = read_own(options)
    metadata = prepare_with_detected_columns(name, dataset, options, config.seed)
    entry = _build_entry(options, dataset, metadata)
    sources = {key: Path(path) for key, path in entry.items() if key.endswith("path")}
    copies = {
        key: directory / ("test" if key.startswith("test") else "") / source.name
        for key, source in sources.items()
    }
    models = choose_models(metadata)
    sweeps = choose_sweeps(metadata, list(models))
    params_text = insert_entries(
        PARAMS_PATH.read_text(encoding="utf-8"),
        {
            ("datasets",): {name: entry | {key: copy.as_posix() for key, copy in copies.items()}},
            ("jobs",): {name: {"dataset": name, "models": models}},
            ("sweeps",): {key: sweep for key, sweep in sweeps.items() if key not in config.sweeps},
        },
    )
    try:
        for key, copy in copies.items():
            _copy(sources[key], copy)
        _track(directory)
        write_text_atomically(PARAMS_PATH, params_text)
    except BaseException:
        shutil.rmtree(directory, ignore_errors=True)
        (OWN_DIRECTORY / f"{name}.dvc").unlink(missing_ok=True)
        raise
    return metadata, models


def prepare_with_detected_columns(
    name: str, dataset: Dataset, options: DatasetConfig, seed: int
) -> DatasetMetadata:
    """Detect `group_column` and `time_column` where `options` has None. "" means no column."""
    table = get_all_columns(dataset.train)
    time_column = options.time_column
    if time_column is None:
        time_column = detect_time_column(table)
    other_columns = {name: kind for name, kind in dataset.columns.items() if name != time_column}
    features = [
        name
        for name, kind in other_columns.items()
        if kind in ("numeric", "categorical") and name in table
    ]
    group_column = options.group_column
    if group_column is None:
        candidates = table[
            [name for name, kind in other_columns.items() if kind != "text" and name in table]
        ]
        group_column = detect_group_column(
            candidates, features, encode_classes(dataset.train.labels)[1]
        )
    columns = {"group_column": group_column or None, "time_column": time_column or None}
    options_with_columns = options.model_copy(update=columns)
    if time_column and not options.time_column:
        # Rows sorted by class, with dates that only number them, cannot be split in time.
        with suppress(TimeSplitError):
            return prepare_dataset(name, dataset, options_with_columns, seed).metadata
        options_with_columns.time_column = None
        if dataset.columns[time_column] != "ignored" and features:
            dataset.columns[time_column] = "ignored"
            for rows in filter(None, (dataset.train, dataset.test)):
                rows.inputs = pd.DataFrame(rows.inputs).drop(columns=time_column)
            dataset.notes.append(f"Column {time_column!r} is ignored: its order gives the class.")
    return prepare_dataset(name, dataset, options_with_columns, seed).metadata


def _derive_name(path: Path) -> str:
    name = re.sub(r"[^\w-]+", "-", path.name.partition(".")[0]).strip("-_")[:60]
    return name if name[:1].isalpha() else f"data-{name}".rstrip("-")


def _build_entry(
    options: DatasetConfig, dataset: Dataset, metadata: DatasetMetadata
) -> dict[str, Any]:
    """Return the dataset's keys, with all that was inferred, so that later runs read it alike."""
    entry = options.model_dump(
        exclude_defaults=True, exclude={"columns", "group_column", "time_column"}
    )
    for prefix in ("", "test_") if metadata.image_shape else ():
        if images_path := entry.get(
            f"{prefix}path"
        ):  # labels that were found by name are copied too
            key = f"{prefix}labels_path"
            entry[key] = find_labels_file(Path(images_path), entry.get(key))
    if dataset.file_layout.get("is_encoding_guessed"):
        entry["encoding"] = dataset.file_layout["encoding"]
    if metadata.metric != "accuracy":
        entry["metric"] = metadata.metric
    entry |= metadata.model_dump(include={"group_column", "time_column"}, exclude_none=True)
    is_wide = len(dataset.columns) > MAX_LISTED_COLUMN_COUNT
    columns = {
        name: kind
        for name, kind in dataset.columns.items()
        if not is_wide or kind != "numeric" or name in options.columns
    }
    return entry | ({"columns": columns} if columns and not metadata.is_sparse else {})


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if not source.is_dir():
        shutil.copyfile(source, target)
    elif target.resolve().is_relative_to(source.resolve()):
        raise InputError(
            f"{source} contains the study: keep the texts in a directory of their own."
        )
    else:
        hidden_files = shutil.ignore_patterns(".*")
        shutil.copytree(source, target, ignore=hidden_files, copy_function=shutil.copyfile)


def _track(directory: Path) -> None:
    # Staged in git too, or `dvc exp run --temp` would not find it.
    for command in (
        [sys.executable, "-m", "dvc", "add", str(directory)],
        ["git", "add", f"{directory}.dvc", str(OWN_DIRECTORY / ".gitignore")],
    ):
        process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode:
            raise InputError(f"Could not put {directory} under DVC: {process.stderr.strip()}")
