"""The choice of a layout, an origin and a precision for rows, and their conversion."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scratchlab.models.svm.engine.kernel.row_layouts import (
    DenseRows,
    DifferenceRows,
    PanelRows,
    PostingRows,
    Rows,
)
from scratchlab.models.svm.engine.kernel.sparse_rows import compress_rows
from scratchlab.models.svm.kernels import LINEAR, RBF, Kernel
from scratchlab.models.validation import as_dense_rows, describe_first_entry, get_stored_values
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix
from scratchlab.runtime.jit import jit
from scratchlab.runtime.threads import parallel_map, split_range

SAMPLE_ROW_COUNT = 256
BLOCK_ENTRY_COUNT = 1 << 20
MAX_PANEL_FEATURE_COUNT = 4096
MIN_PANEL_ENTRY_COUNT = 1 << 18  # smaller inputs do not repay the compilation
# The measured time per multiplication, relative to that of BLAS.
PANEL_COST, POSTING_COST = 1.8, 35.0


class RowSizes(NamedTuple):
    """Each row's squared distance from the origin, and its count of non-zero differences."""

    squared_norms: FloatArray
    entry_counts: IndexArray


@dataclass(frozen=True)
class RowEncoding:
    """Rows can be multiplied with each other if they have the same encoding and dtype."""

    layout: type[Rows]
    origin: FloatArray  # subtracted from every row
    n_jobs: int | None
    chunk_starts: tuple[int, ...] = ()  # for panels, the first column of each later chunk

    def measure_rows(self, X: Matrix) -> RowSizes:
        """Return the sizes of the rows of `X - origin`. Raise ValueError for NaN or infinity."""
        if self.layout is PostingRows:
            X = sparse.csr_array(X, dtype=np.float64)
            squares = sparse.csr_array((np.square(X.data), X.indices, X.indptr), X.shape)
            sizes = RowSizes(squares.sum(axis=1), np.diff(X.indptr))
        else:
            sizes = RowSizes(np.empty(X.shape[0]), np.empty(X.shape[0], np.intp))

            def measure_block(rows: slice) -> None:
                outputs = sizes.squared_norms[rows], sizes.entry_counts[rows]
                _measure_rows(_get_dense_block(X, rows), self.origin, *outputs)

            parallel_map(measure_block, _split_rows(X), self.n_jobs)
        if not sizes.squared_norms.max() < 1e300:
            check_finite(X)
            raise ValueError("The squared norm of a row of X overflows float64. Rescale X.")
        return sizes

    def encode_rows(self, X: Matrix, sizes: RowSizes, dtype: Any) -> Rows:
        """Return `X - origin` in this layout."""
        if self.layout is PostingRows:
            return PostingRows(sparse.csr_array(X, dtype=dtype), sizes.squared_norms)
        if self.layout is DifferenceRows:
            return DifferenceRows(_get_dense_block(X, slice(None)).astype(np.float64))
        if self.layout is DenseRows:
            values = np.empty(X.shape, dtype)

            def convert_block(rows: slice) -> None:
                np.subtract(_get_dense_block(X, rows), self.origin, out=values[rows])

            parallel_map(convert_block, _split_rows(X), self.n_jobs)
            return DenseRows(values, sizes.squared_norms)

        limits, ends = np.array([0, *self.chunk_starts, X.shape[1]]), sizes.entry_counts.cumsum()
        starts = np.empty((len(ends), len(limits)), np.intp)
        starts[:, 0], starts[:, -1] = ends - sizes.entry_counts, ends
        columns, values = np.empty(ends[-1], np.uint16), np.empty(ends[-1], dtype)

        def compress_block(rows: slice) -> None:
            block = _get_dense_block(X, rows)
            compress_rows(block, self.origin, limits, starts[rows], columns, values)

        parallel_map(compress_block, _split_rows(X), self.n_jobs)
        return PanelRows((starts, columns, values), X.shape[1], sizes.squared_norms)


def select_encoding(X: Matrix, kernel: Kernel, n_jobs: int | None) -> tuple[RowEncoding, RowSizes]:
    """Return the fastest encoding that is accurate for rows like those of `X`, and their sizes."""
    encoding = _select_fastest_encoding(X, kernel, n_jobs)
    sizes = encoding.measure_rows(X)
    is_inaccurate = kernel.kind == RBF and kernel.gamma * float(sizes.squared_norms.max()) > 1e9
    if is_inaccurate and not (sparse.issparse(X) and X.shape[1] > MAX_PANEL_FEATURE_COUNT):
        return RowEncoding(DifferenceRows, encoding.origin, n_jobs), sizes
    return encoding, sizes


def _select_fastest_encoding(X: Matrix, kernel: Kernel, n_jobs: int | None) -> RowEncoding:
    """Return the encoding in which the products of rows like those of `X` are fastest.

    The RBF and linear kernels give the same model for any origin. One within the data keeps large
    offsets out of the products, and a column's minimum restores the zeros of standardised data.
    """
    row_count, width = X.shape
    sample, zeros = X[:: max(1, row_count // SAMPLE_ROW_COUNT)], np.zeros(width)
    can_use_panels = 32 <= width <= MAX_PANEL_FEATURE_COUNT and kernel.kind != LINEAR
    if sparse.issparse(X):
        densities = np.bincount(sample.indices) / sample.shape[0]
        cost = PANEL_COST * densities.sum() if can_use_panels else np.inf
        if POSTING_COST * (densities @ densities) < min(cost, width):
            return RowEncoding(PostingRows, zeros, n_jobs)
        sample = sample.toarray()
    can_shift = kernel.kind in (LINEAR, RBF)
    with np.errstate(invalid="ignore", over="ignore"):  # `measure_rows` reports these
        mean = np.add.reduce(sample, dtype=np.float64) / len(sample) if can_shift else zeros
    if can_use_panels and row_count * width >= MIN_PANEL_ENTRY_COUNT:
        minimum = sample.min(axis=0).astype(np.float64) if can_shift else zeros
        densities = (sample != minimum).mean(axis=0)
        if PANEL_COST * densities.sum() < width:
            origin = np.where(densities > 0.9, mean, minimum)
            return RowEncoding(PanelRows, origin, n_jobs, _select_chunk_starts(densities))
    return RowEncoding(DenseRows, mean, n_jobs)


def _select_chunk_starts(densities: FloatArray) -> tuple[int, ...]:
    """Split the columns into chunks of about 110 common ones, with 25 or more entries per row."""
    common_columns = np.flatnonzero(densities > 0.02)
    count = int(min(round(len(common_columns) / 110), densities.sum() / 25))
    return tuple(common_columns[len(common_columns) * k // count] for k in range(1, count))


def compute_variance(X: Matrix, n_jobs: int | None) -> float:
    """Return the variance of all entries of `X`, in float64 and without a copy of `X`."""
    values, size = get_stored_values(X), X.shape[0] * X.shape[1]
    with np.errstate(invalid="ignore", over="ignore"):  # `measure_rows` reports these
        mean = float(np.add.reduce(values, None, np.float64)) / size
    if sparse.issparse(X):
        check_finite(X)
        deviations = np.subtract(values, mean, dtype=np.float64)
        return float(np.square(deviations).sum() + (size - len(values)) * mean * mean) / size
    encoding = RowEncoding(DenseRows, np.full(X.shape[1], mean), n_jobs)
    return float(encoding.measure_rows(X).squared_norms.sum()) / size


def check_finite(X: Matrix) -> None:
    """Raise ValueError if `X` contains NaN or infinity."""
    is_finite = np.isfinite(get_stored_values(X))
    if not is_finite.all():
        raise ValueError(f"X contains NaN or infinity: {describe_first_entry(X, ~is_finite)}.")


def _split_rows(X: Matrix) -> list[slice]:
    return split_range(X.shape[0], max(1, BLOCK_ENTRY_COUNT // X.shape[1]))


def _get_dense_block(X: Matrix, rows: slice) -> NDArray[Any]:
    return as_dense_rows(X[rows].toarray() if sparse.issparse(X) else X[rows])


@jit(fastmath={"reassoc", "contract"}, _nrt=False)
def _measure_rows(
    X: Any, origin: FloatArray, squared_norms: FloatArray, counts: IndexArray
) -> None:
    for row in range(X.shape[0]):
        total, count = 0.0, 0
        for column in range(X.shape[1]):
            difference = X[row, column] - origin[column]
            total += difference * difference
            count += difference != 0
        squared_norms[row], counts[row] = total, count
