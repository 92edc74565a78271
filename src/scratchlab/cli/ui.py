"""`scratchlab ui`."""

import click

from scratchlab.study.config.paths import enter_study
lazy from scratchlab.tracking.ui import serve_ui


@click.command()
@click.option("--port", default=5000, show_default=True, type=click.IntRange(1, 65535))
def ui(port: int) -> None:
    """Open the study's runs in MLflow, on this machine only."""
    enter_study()
    serve_ui(port)
