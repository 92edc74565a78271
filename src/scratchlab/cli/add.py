"""`scratchlab add`."""

from pathlib import Path
from typing import Any

import click

from scratchlab.cli.flags import EXISTING_PATH, add_flags, parse_flags
from scratchlab.datasets.options import FileOptions
from scratchlab.study.config.paths import enter_study
from scratchlab.study.config.schema import DatasetConfig, EvaluationOptions
lazy from scratchlab.study.workspace.add_dataset import add_dataset


@click.command()
@click.argument("file", type=EXISTING_PATH)
@click.option("--name", help="The dataset's name in the study. By default, the file's name.")
@add_flags(EvaluationOptions)
@add_flags(FileOptions)
def add(file: Path, name: str | None, **flags: Any) -> None:
    """Add FILE to the study, with the models and sweeps that suit its columns.

    A group column and a time column are detected unless you name them; give "" for none.
    """
    options = parse_flags(DatasetConfig, file, flags)
    enter_study()
    metadata, models = add_dataset(options, name)
    row_count = metadata.train_rows + metadata.test_rows
    lines = [
        f"Added {metadata.name}: {row_count:,} rows, {len(metadata.classes)} classes.",
        *metadata.notes,
    ]
    if metadata.group_column:
        lines.append(
            f"group_column is {metadata.group_column!r}: each value's rows stay in one split."
        )
    if metadata.time_column:
        lines.append(
            f"time_column is {metadata.time_column!r}: earlier rows train, later ones score."
        )
    if metadata.metric != "accuracy" and not options.metric:
        lines.append(f"metric is {metadata.metric}, because the classes are imbalanced.")
    for column in metadata.leaking_columns:
        lines.append(f"Column {column!r} alone predicts the target. Mark it `ignored` if it leaks.")
    if slow_twins := [model for model, settings in models.items() if "twin" in settings]:
        lines.append(
            f"twin is false for {', '.join(slow_twins)}: scikit-learn is slow at this size. "
            "Remove the key to compare with it."
        )
    lines.append(f"Models: {', '.join(models)}. Check params.yaml, then run `dvc repro`.")
    click.echo("\n".join(lines))
