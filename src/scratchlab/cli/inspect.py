"""`scratchlab inspect`."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import click

from scratchlab.cli.flags import EXISTING_PATH, add_flags, parse_flags
from scratchlab.datasets.options import FileOptions
lazy from scratchlab.datasets.own import read_own


@click.command()
@click.argument("file", type=EXISTING_PATH)
@click.option("--json", "as_json", is_flag=True, help="Print rows, classes and columns as JSON.")
@add_flags(FileOptions)
def inspect(file: Path, as_json: bool, **flags: Any) -> None:
    """Show how FILE is read: its rows, classes and kinds of column."""
    dataset = read_own(parse_flags(FileOptions, file, flags))
    class_counts = Counter(dataset.train.labels)
    if as_json:
        summary = {
            "rows": class_counts.total(),
            "classes": class_counts,
            "columns": dataset.columns,
        }
        click.echo(json.dumps(summary, ensure_ascii=False))
    else:
        lines = [f"{class_counts.total():,} rows", "Classes:"]
        lines += [f"  {label}: {count}" for label, count in class_counts.most_common()]
        lines += ["Columns:", *(f"  {name}: {kind}" for name, kind in dataset.columns.items())]
        click.echo("\n".join(lines))
    for note in dataset.notes:
        click.echo(note, err=True)
