"""What every reader returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from scratchlab.datasets.options import ColumnKind

# Images are an array (rows, pixels), and LIBSVM data is a `csr_array`. Everything else is a
# DataFrame: numeric columns are float64, dates are datetime64[us], and the rest are pandas' `str`,
# with NaN or NaT for a missing value. A corpus is a table with one text column, named "text".
type Inputs = pd.DataFrame | NDArray[Any] | csr_array


@dataclass
class Rows:
    inputs: Inputs
    labels: NDArray[Any]  # Python strings
    # The ignored columns, as strings, with NaN for an empty cell.
    ignored_cells: pd.DataFrame | None = None
    # Each row's index among its file's data rows, or its file name. None means 0, 1, 2, ...
    source_rows: NDArray[Any] | None = None


@dataclass
class Dataset:
    train: Rows
    test: Rows | None = None  # only where the source has a split of its own
    columns: dict[str, ColumnKind] = field(default_factory=dict)  # ignored ones are not in `inputs`
    image_shape: tuple[int, ...] | None = None
    attribution: str = ""
    notes: list[str] = field(default_factory=list)  # sentences on what was skipped or guessed
    # JSON values that `read_new_rows` needs to read another file in the same way.
    file_layout: dict[str, Any] = field(default_factory=dict)
    id_columns: list[str] = field(default_factory=list)  # ignored identifiers and row numbers


def to_labels(values: ArrayLike) -> NDArray[Any]:
    """Return an object array of Python strings, in which the rows of a class share one string."""
    codes, classes = pd.factorize(pd.Series(values))
    return classes.astype("str").to_numpy(dtype=object)[codes]


def build_corpus(texts: list[str], labels: list[str], file_names: list[str] | None = None) -> Rows:
    source_rows = None if file_names is None else np.array(file_names, dtype=object)
    return Rows(pd.DataFrame({"text": texts}, dtype="str"), to_labels(labels), None, source_rows)
