"""`scratchlab upgrade`."""

from itertools import chain

import click

from scratchlab.study.config.paths import enter_study
from scratchlab.study.config.schema import load_config
lazy from scratchlab.study.storage.records import FORMAT_VERSION
lazy from scratchlab.study.workspace.lock import lock_study, require_idle_pipeline
lazy from scratchlab.study.workspace.pipeline_files import read_study_format
lazy from scratchlab.study.workspace.upgrade_study import upgrade_study_files
lazy from scratchlab.tracking.migration import migrate_store


@click.command()
def upgrade() -> None:
    """Bring the study and its MLflow store to the current format."""
    enter_study()
    with lock_study():
        require_idle_pipeline()
        version = read_study_format()
        file_changes = upgrade_study_files(load_config()) if version < FORMAT_VERSION else ()
        for message in chain(migrate_store(), file_changes):
            click.echo(message)
    if version == FORMAT_VERSION:
        click.echo(f"The study is up to date (format version {FORMAT_VERSION}).")
        return
    click.echo(
        f"Upgraded the study from format version {version} to {FORMAT_VERSION}; commit the "
        "changes. `scratchlab predict` uses the saved models until the next `dvc repro`, which "
        "trains all models again, and selects and calibrates one for each dataset."
    )
