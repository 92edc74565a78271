"""`scratchlab predict`."""

import sys
from pathlib import Path
from typing import Any

import click

from scratchlab.cli.flags import EXISTING_PATH, add_flags, parse_flags
from scratchlab.datasets.options import FileOptions
from scratchlab.runtime.lazy_imports import import_lazily
from scratchlab.study.config.paths import enter_study
from scratchlab.study.config.schema import load_config
lazy from scratchlab.datasets.inference_input import read_new_rows
lazy from scratchlab.study.storage.csv_export import write_csv
lazy from scratchlab.study.storage.predictor import Predictor
lazy from scratchlab.study.workspace.find_model import find_model

TRAINING_OPTIONS = {
    "target",
    "test_path",
    "labels_path",
    "test_labels_path",
    "columns",
    "case_sensitive",
}


@click.command()
@click.argument("dataset")
@click.argument("file", type=EXISTING_PATH)
@click.option("--model", help="The key of a job's model. By default, the selected model.")
@add_flags(FileOptions, exclude=TRAINING_OPTIONS)
@import_lazily()
def predict(dataset: str, file: Path, model: str | None, **flags: Any) -> None:
    """Classify the rows of FILE with a model trained on DATASET, as CSV on standard output."""
    options = parse_flags(FileOptions, file, flags)
    enter_study()
    directory, description = find_model(load_config(), dataset, model)
    predictor = Predictor.load(directory)
    metadata = predictor.metadata
    inputs, identifiers = read_new_rows(
        options, metadata.columns, metadata.file_layout, metadata.id_columns
    )
    predictions = predictor.predict(inputs)
    click.echo(f"Using {description}.", err=True)
    write_csv(
        predictions.join(identifiers.reset_index(drop=True), suffixes=("", "_input")),
        sys.stdout.buffer,
    )
