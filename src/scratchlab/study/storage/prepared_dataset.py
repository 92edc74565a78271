"""A decoded and split dataset on disk. The same data always gives the same bytes."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from scratchlab.datasets.dataset import Inputs
from scratchlab.errors import InputError
from scratchlab.runtime.arrays import IndexArray
from scratchlab.study.config.paths import PREPARED_DIRECTORY
from scratchlab.study.evaluation.splits import RowStructure
from scratchlab.study.storage.array_archive import write_array_archive
from scratchlab.study.storage.dataset_metadata import METADATA_FILE, DatasetMetadata

STRUCTURE_FILE, SOURCES_FILE = "rows.npz", "sources.parquet"


@dataclass
class PreparedDataset:
    """All rows, the training rows first."""

    metadata: DatasetMetadata
    inputs: Inputs
    structure: RowStructure
    sources: pd.DataFrame | None = None  # written by `save`, and read by `load_row_sources` only

    @property
    def labels(self) -> IndexArray:
        return self.structure.labels

    @property
    def train(self) -> IndexArray:
        return np.arange(self.metadata.train_rows)

    @property
    def test(self) -> IndexArray:
        return np.arange(self.metadata.train_rows, len(self.labels))

    def save(self) -> None:
        path = _get_inputs_path(self.metadata)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(self.inputs, pd.DataFrame):
            self.inputs.to_parquet(path, index=False, compression="zstd")
        elif self.metadata.is_sparse:
            sparse.save_npz(path, self.inputs, compressed=False)
        else:
            write_array_archive(path, {"pixels": self.inputs})
        arrays = {name: array for name, array in vars(self.structure).items() if array is not None}
        write_array_archive(path.with_name(STRUCTURE_FILE), arrays)
        if self.sources is not None:
            self.sources.to_parquet(path.with_name(SOURCES_FILE), index=False)
        self.metadata.data_hash = _hash_files(self.metadata)
        self.metadata.write(path.with_name(METADATA_FILE))

    @classmethod
    def load(cls, dataset: str) -> Self:
        metadata = DatasetMetadata.load(dataset)
        path = _get_inputs_path(metadata)
        if _hash_files(metadata) != metadata.data_hash:
            raise InputError(f"{path.parent} is damaged: delete it and run `dvc repro`.")
        with np.load(path.with_name(STRUCTURE_FILE)) as arrays:
            return cls(metadata, _read_inputs(path, metadata), RowStructure(**arrays))


def load_row_sources(dataset: str) -> pd.DataFrame:
    """Return, for each prepared row, its `source_row` in the user's file and the id columns."""
    return pd.read_parquet(PREPARED_DIRECTORY / dataset / SOURCES_FILE)


def _get_inputs_path(metadata: DatasetMetadata) -> Path:
    suffix = "npz" if metadata.image_shape or metadata.is_sparse else "parquet"
    if metadata.image_shape and metadata.format_version == 1:
        suffix = "npy"
    return PREPARED_DIRECTORY / metadata.name / f"inputs.{suffix}"


def _read_inputs(path: Path, metadata: DatasetMetadata) -> Inputs:
    if not metadata.image_shape:
        return sparse.load_npz(path) if metadata.is_sparse else pd.read_parquet(path)
    if path.suffix == ".npy":
        return np.load(path)
    with np.load(path) as arrays:
        return arrays["pixels"]


def _hash_files(metadata: DatasetMetadata) -> str:
    data_hash, inputs_path = (
        hashlib.sha256(repr(metadata.classes).encode()),
        _get_inputs_path(metadata),
    )
    for path in (
        inputs_path,
        inputs_path.with_name(STRUCTURE_FILE),
        inputs_path.with_name(SOURCES_FILE),
    ):
        if path.exists():
            with path.open("rb") as file:
                data_hash.update(hashlib.file_digest(file, "sha256").digest())
    return data_hash.hexdigest()
