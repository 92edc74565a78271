"""`scratchlab remove`."""

import click

from scratchlab.errors import InputError
from scratchlab.study.config.fields import suggest_choice
from scratchlab.study.config.paths import PARAMS_PATH, enter_study
from scratchlab.study.config.schema import load_config
lazy from scratchlab.study.workspace.lock import lock_study, require_idle_pipeline
lazy from scratchlab.study.workspace.remove_dataset import plan_removal
lazy from scratchlab.tracking.removal import find_dataset_runs


@click.command()
@click.argument("dataset")
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
def remove(dataset: str, yes: bool) -> None:
    """Remove DATASET with its jobs, sweeps, copied files, results and MLflow runs."""
    enter_study()
    with lock_study():
        config = load_config()
        if dataset not in config.datasets:
            raise InputError(
                f"No dataset is called {dataset}; {suggest_choice(dataset, config.datasets)}"
            )
        removal, runs = plan_removal(config, dataset), find_dataset_runs(dataset)
        entries = [f"{section}.{name} in {PARAMS_PATH}" for section, name in removal.entries]
        click.echo("This deletes:")
        for item in (*entries, *removal.paths, *runs.describe()):
            click.echo(f"  {item}")
        if not yes:
            click.confirm(f"Remove {dataset}?", abort=True)
        require_idle_pipeline()
        runs.delete()
        removal.apply()
    click.echo(
        f"Removed {dataset}. Run `dvc repro` to update the report. DVC's cache keeps the files of "
        "earlier commits until you run `dvc gc --workspace`."
    )
