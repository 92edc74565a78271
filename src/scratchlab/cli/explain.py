"""`scratchlab explain`."""

from pathlib import Path
from typing import Any

import click

from scratchlab.cli.flags import EXISTING_PATH, add_flags, parse_flags
from scratchlab.cli.predict import TRAINING_OPTIONS
from scratchlab.datasets.options import FileOptions
from scratchlab.errors import InputError
from scratchlab.study.config.paths import enter_study
from scratchlab.study.config.schema import load_config
lazy from scratchlab.datasets.inference_input import read_new_rows
lazy from scratchlab.models.text_table import escape_control_characters
lazy from scratchlab.study.explanation.explainer import Explainer
lazy from scratchlab.study.storage.predictor import Predictor
lazy from scratchlab.study.workspace.find_model import find_model


@click.command()
@click.argument("dataset")
@click.argument("file", type=EXISTING_PATH)
@click.option(
    "--row", "row_number", type=int, required=True, help="The data row of FILE, counted from 1."
)
@click.option("--model", help="The key of a job's model. By default, the selected model.")
@click.option(
    "--terms",
    "term_count",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    help="The number of terms to list. The others are summed.",
)
@add_flags(FileOptions, exclude=TRAINING_OPTIONS)
def explain(
    dataset: str, file: Path, row_number: int, model: str | None, term_count: int, **flags: Any
) -> None:
    """Show how a model trained on DATASET reaches its prediction for one row of FILE."""
    options = parse_flags(FileOptions, file, flags)
    enter_study()
    directory, description = find_model(load_config(), dataset, model)
    predictor = Predictor.load(directory)
    explainer, metadata = Explainer(predictor), predictor.metadata
    inputs, _ = read_new_rows(options, metadata.columns, metadata.file_layout)
    row_count = inputs.shape[0]
    if not 1 <= row_number <= row_count:
        raise InputError(
            f"--row {row_number} is out of range: {file} has {row_count:,} data "
            f"row{'s' * (row_count != 1)}, counted from 1 without the header."
        )
    explanation = explainer.explain(inputs[row_number - 1 : row_number])
    click.echo(f"Using {description}.", err=True)
    click.echo(
        escape_control_characters(
            f"Prediction for row {row_number}: {explanation.decision.prediction}"
        )
    )
    click.echo(f"\n{explanation.format_text(term_count)}")
