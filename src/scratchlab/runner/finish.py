"""The finish stage: log the report to MLflow, and fail if anything before it did."""

import sys

from scratchlab.runner.publish import load_records
from scratchlab.study.config.paths import REPORT_DIRECTORY, RUN_IDS_PATH
from scratchlab.study.config.schema import Config
from scratchlab.study.storage.run_ids import RunIds
from scratchlab.tracking.publishing import publish


def run_finish(config: Config) -> None:
    print(f"The report is {(REPORT_DIRECTORY / 'report.html').resolve()}", flush=True)
    messages = [
        f"{record.name} FAILED: {record.reason}"
        for record in load_records(config)
        if record.status == "failed"
    ]
    if messages:
        messages.append("The other results are kept. The next `dvc repro` tries these again.")
    if error := RunIds.read(RUN_IDS_PATH).error:
        messages.append(error)
    else:
        publish([REPORT_DIRECTORY], config)
    if messages:
        sys.exit("\n".join(messages))
