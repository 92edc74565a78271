"""Time the cases whose description matches a pattern, and print Markdown tables."""

import re
import sys
import warnings
from itertools import groupby

import click

from benchmarks.case import load_cases
from benchmarks.contenders import PEERS, build_samplers
from benchmarks.data import DataUnavailableError
from benchmarks.table import format_heading, format_headlines, format_row
from benchmarks.timing import MAX_ROUND_COUNT, measure_interleaved


@click.command()
@click.argument("pattern", default="")
@click.option(
    "--peer",
    "peers",
    type=click.Choice(PEERS),
    multiple=True,
    default=PEERS,
    help="Time only this peer. May be repeated. By default, every installed peer is timed.",
)
@click.option("--no-peers", is_flag=True, help="Time only our estimators.")
@click.option(
    "--rounds",
    type=click.IntRange(min=1),
    default=MAX_ROUND_COUNT,
    help="The maximum number of samples per contender.",
)
def main(pattern: str, peers: tuple[str, ...], no_peers: bool, rounds: int) -> None:
    """PATTERN is a regular expression over "MODEL PARAMS, DATA, WORKLOAD", such as 'cart.*iris'."""
    warnings.simplefilter("ignore")
    cases = [case for case in load_cases() if re.search(pattern, case.description)]
    if not cases:
        raise click.BadParameter(f"No case matches {pattern!r}.", param_hint="PATTERN")
    peers = () if no_peers else peers
    headlines = []
    for workload, workload_cases in groupby(cases, key=lambda case: case.workload):
        print(f"\n### {workload.capitalize()}\n\n{format_heading(workload, bool(peers))}")
        for case in workload_cases:
            try:
                measurements = measure_interleaved(build_samplers(case, peers), rounds)
            except DataUnavailableError as error:
                print(f"Skipped {case.name} on {case.data}: {error}", file=sys.stderr)
                continue
            print(format_row(case, measurements), flush=True)
            if case.is_headline and len(measurements) > 1:
                seconds = {name: measurement.seconds for name, measurement in measurements.items()}
                headlines.append((case, seconds))
    if headlines:
        print(f"\n### Headline\n\n{format_headlines(headlines)}")


if __name__ == "__main__":
    main()
