"""The report stage."""

from scratchlab.report.render import write_report
from scratchlab.study.config.paths import REPORT_DIRECTORY
from scratchlab.study.config.schema import Config


def run_report(config: Config) -> None:
    write_report(config)
    print(f"Wrote {REPORT_DIRECTORY / 'report.md'} and {REPORT_DIRECTORY / 'report.html'}")
