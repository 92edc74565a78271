"""`scratchlab init`."""

from pathlib import Path

import click

lazy from scratchlab.study.workspace.create_study import create_study


@click.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.option("--offline", is_flag=True, help="Start from small bundled data: download nothing.")
def init(directory: Path, offline: bool) -> None:
    """Create a study directory, ready for `dvc repro`."""
    create_study(directory, offline)
    click.echo(f"Created a study in {directory}. Change to it, and run `dvc repro`.")
