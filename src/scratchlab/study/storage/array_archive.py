"""Zip archives of NumPy arrays. Zstandard compresses them several times as fast as Deflate."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from scratchlab.runtime.files import replace_atomically


def write_array_archive(
    path: Path, arrays: Mapping[str, ArrayLike], texts: Mapping[str, str] | None = None
) -> None:
    """Write a file that `np.load` reads, with `texts` as further entries.

    Equal content gives equal bytes: `open` dates an entry 1980-01-01, not at the present time.
    """
    with (
        replace_atomically(path) as temporary_path,
        zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_ZSTANDARD) as archive,
    ):
        for name, text in (texts or {}).items():
            with archive.open(name, "w") as entry:
                entry.write(text.encode())
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
