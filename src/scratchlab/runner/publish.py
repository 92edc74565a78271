"""The publish stage: log to MLflow each result that has no run yet."""

from scratchlab.errors import InputError
from scratchlab.study.config.paths import RUN_IDS_PATH
from scratchlab.study.config.schema import Config
from scratchlab.study.storage.results import Result, load_results
from scratchlab.study.storage.run_ids import RunIds
from scratchlab.study.storage.selection import Selection, load_selections
from scratchlab.study.storage.sweep_results import SweepResult, load_sweeps
from scratchlab.tracking.publishing import publish


def run_publish(config: Config) -> None:
    """Record a failure and do not raise it, so that the report is still made."""
    records = [record for record in load_records(config) if record.status != "skipped"]
    try:
        run_ids = publish(records, config)
    except InputError as error:
        print(error)
        run_ids = RunIds(error=str(error))
    run_ids.write(RUN_IDS_PATH)


def load_records(config: Config) -> list[Result | SweepResult | Selection]:
    return [*load_results(config), *load_sweeps(config), *load_selections(config)]
