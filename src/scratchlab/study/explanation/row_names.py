"""Prepared rows by their numbers in the user's file."""

from scratchlab.runtime.arrays import IndexArray
from scratchlab.study.storage.dataset_metadata import DatasetMetadata
from scratchlab.study.storage.prepared_dataset import load_row_sources


def format_row_names(metadata: DatasetMetadata, rows: IndexArray) -> list[str]:
    """Return each row's number among its file's data rows, from 1, or the name of its file."""
    sources = load_row_sources(metadata.name)["source_row"].iloc[rows]
    names = []
    for row, source in zip(rows, sources, strict=True):
        is_in_test_file = bool(metadata.official_split and row >= metadata.train_rows)
        suffix = " (test file)" * is_in_test_file
        names.append(source if isinstance(source, str) else f"{source + 1}{suffix}")
    return names
