"""Run the scenarios whose name matches a pattern, and print a Markdown table."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd

from benchmarks.pipeline.fit_plan import write_fit_plan, write_selected_twin
from benchmarks.pipeline.measurement import CommandRun, measure_disk_use, run_command
from scratchlab.study.workspace.create_study import create_study

PLAIN_SCRIPT = sys.executable, Path(__file__).with_name("plain_script.py")
EMPTY_PARAMS = "seed: 2020\ndatasets: {}\njobs: {}\nsweeps: {}\n"
RESULT_DIRECTORIES = "results", "build", "mlartifacts", ".dvc/cache"
SHORT_COMMAND_REPEAT_COUNT = 5
# The plain script is stopped after this many times our time, but not within these seconds.
PEER_TIMEOUT_FACTOR, MIN_PEER_TIMEOUT_SECONDS = 1.25, 120

type Row = tuple[str, float, float, str, str]  # name, value, target, unit, the peer's value


def measure_demo(with_peer: bool) -> Iterator[Row]:
    create_study(Path(), offline=True)
    with TemporaryDirectory() as cache_directory:
        run = run_command("dvc", "repro", NUMBA_CACHE_DIR=cache_directory)
    yield "The demo, with all compilation", run.seconds, 50, "s", _time_fits(run, with_peer)


def measure_small_table(with_peer: bool) -> Iterator[Row]:
    with TemporaryDirectory() as directory, chdir(directory):  # compiles what the study needs
        _create_table_study(5_000)
        run_command("dvc", "repro")
    _create_table_study(5_000)
    run = run_command("dvc", "repro")
    yield "`dvc repro`, 5,000 x 20", run.seconds, 25, "s", _time_fits(run, with_peer)
    pd.read_csv("table.csv", nrows=5).to_csv("rows.csv", index=False)
    peer = ""
    if with_peer:
        write_selected_twin("table", Path("twin.joblib"))
        peer = f"{_time_repeatedly(*PLAIN_SCRIPT, 'predict', 'twin.joblib', 'rows.csv'):.3g} s"
    seconds = _time_repeatedly("scratchlab", "predict", "table", "rows.csv")
    yield "`scratchlab predict`, 5 rows", seconds, 1.5, "s", peer


def measure_large_table(with_peer: bool) -> Iterator[Row]:
    _create_table_study(1_000_000)
    run = run_command("dvc", "repro", measures_memory=True)
    yield "`dvc repro`, 1,000,000 x 20", run.seconds, 120, "s", _time_fits(run, with_peer)
    yield "Its peak memory", run.peak_bytes / 1e9, 2, "GB", ""


def measure_default_study(with_peer: bool) -> Iterator[Row]:
    create_study(Path(), offline=False)
    run = run_command("dvc", "repro")
    yield "The default study", run.seconds, 360, "s", _time_fits(run, with_peer)
    fit_seconds = sum(map(float, re.findall(r"([\d.]+) s in fits and predictions", run.output)))
    yield "Its time outside fits and predictions", run.seconds - fit_seconds, 60, "s", ""
    disk_megabytes = measure_disk_use(*RESULT_DIRECTORIES) / 1e6
    yield "Its results, artifacts and DVC cache", disk_megabytes, 500, "MB", ""
    yield "`dvc repro` with nothing to do", _time_repeatedly("dvc", "repro"), 3, "s", ""


SCENARIOS: dict[str, Callable[[bool], Iterator[Row]]] = {
    "pipeline, demo": measure_demo,
    "pipeline, small table": measure_small_table,
    "pipeline, large table": measure_large_table,
    "pipeline, default study": measure_default_study,
}


def _create_table_study(row_count: int) -> None:
    """The label depends on a column, a product of two columns, a category and noise."""
    generator = np.random.default_rng(0)
    numbers = generator.normal(size=(row_count, 16)).round(4)
    table = pd.DataFrame(numbers).add_prefix("x")
    for index in range(4):
        table[f"c{index}"] = generator.choice(list("abcdef"), row_count)
    signal = numbers[:, 0] + numbers[:, 1] * numbers[:, 2] + (table["c0"] == "a")
    table["label"] = np.where(signal + generator.normal(size=row_count) > 1.5, "yes", "no")
    table.to_csv("table.csv", index=False)
    create_study(Path(), offline=True)
    Path("params.yaml").write_text(EMPTY_PARAMS)
    run_command("scratchlab", "add", "table.csv", "--target", "label")


def _time_fits(run: CommandRun, with_peer: bool) -> str:
    if not with_peer:
        return ""
    write_fit_plan(Path("plan.joblib"))
    timeout = max(PEER_TIMEOUT_FACTOR * run.seconds, MIN_PEER_TIMEOUT_SECONDS)
    peer_run = run_command(*PLAIN_SCRIPT, "fit", "plan.joblib", timeout=timeout)
    return f"{'' if peer_run.is_finished else 'unfinished after '}{peer_run.seconds:.3g} s"


def _time_repeatedly(*command: str | Path) -> float:
    return median(run_command(*command).seconds for _ in range(SHORT_COMMAND_REPEAT_COUNT))


@click.command()
@click.argument("pattern", default="")
@click.option("--no-peers", is_flag=True, help="Do not run the plain script.")
def main(pattern: str, no_peers: bool) -> None:
    """PATTERN is a regular expression over the scenarios, such as 'pipeline, demo'."""
    scenarios = [measure for name, measure in SCENARIOS.items() if re.search(pattern, name)]
    if scenarios:
        print("\n### Pipeline\n\n| What | Ours | Target | Plain script |\n|---|---|---|---|")
    for measure in scenarios:
        with TemporaryDirectory() as directory, chdir(directory):
            for name, value, target, unit, peer in measure(not no_peers):
                text = f"{value:.3g} {unit}"
                text = text if value <= target else f"**{text} (missed)**"
                print(f"| {name} | {text} | {target} {unit} | {peer} |", flush=True)


if __name__ == "__main__":
    main()
