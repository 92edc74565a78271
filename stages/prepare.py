"""Decode and split one dataset."""

import sys

from scratchlab.study.config.schema import load_config
from scratchlab.study.stages.prepare import prepare, read_dataset

if __name__ == "__main__":
    name, config = sys.argv[1], load_config()
    options = config.datasets[name]
    prepared = prepare(name, read_dataset(options), options, config.seed)
    prepared.save()
    print(f"{name}: {len(prepared.labels):,} rows, {len(prepared.metadata.classes)} classes")
    for note in prepared.metadata.notes:
        print(f"{name}: {note}")
