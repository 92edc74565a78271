"""Storage layouts for rows, each with the fastest way to compute blocks of inner products.

`pack(indices)` prepares a few hundred rows as the right operand of a product.
`multiply(indices, operand)` returns their inner products with other rows of the same layout, in a
new array that can have extra columns.
"""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
lazy from scipy.spatial.distance import cdist

from scratchlab.models.svm.engine.kernel.block_copies import gather_block
from scratchlab.models.svm.engine.kernel.sparse_rows import (
    PANEL_BYTES,
    multiply_by_panels,
    multiply_by_postings,
    pack_panels,
)
from scratchlab.runtime.arrays import FloatArray, IndexArray
from scratchlab.runtime.threads import raise_if_cancelled, split_range

MAX_MULTIPLICATION_COUNT = 1 << 31  # in one call, which Ctrl-C cannot interrupt
MIN_COMMON_DENSITY = 0.15  # from here, a dense column is faster than its postings
MAX_COMMON_COLUMN_COUNT = 2048


class Rows(Protocol):
    """Rows in any layout."""

    squared_norms: NDArray[Any]  # in the dtype of the products
    operand_size: int  # the number of rows to pack at a time

    def pack(self, indices: IndexArray) -> Any: ...

    def multiply(self, indices: IndexArray, operand: Any) -> NDArray[Any]: ...


class DenseRows:
    """An array, multiplied by BLAS."""

    operand_size = 512

    def __init__(self, values: NDArray[Any], squared_norms: FloatArray) -> None:
        self.values = values
        self.squared_norms = squared_norms.astype(values.dtype, copy=False)

    def pack(self, indices: IndexArray) -> NDArray[Any]:
        return self.values.take(indices, axis=0)

    def multiply(self, indices: IndexArray, operand: NDArray[Any]) -> NDArray[Any]:
        step = max(512, (1 << 18) // operand.shape[1])
        step = min(step, MAX_MULTIPLICATION_COUNT // operand.size + 1)
        products = np.empty((len(indices), len(operand)), operand.dtype)
        for rows in split_range(len(indices), step):
            raise_if_cancelled()
            self._multiply_block(self.pack(indices[rows]), operand, products[rows])
        return products

    def _multiply_block(self, block: Any, operand: Any, products: Any) -> None:
        np.dot(block, operand.T, out=products)


class DifferenceRows(DenseRows):
    """Rows so far apart that |x|^2 + |z|^2 - 2 x . z loses the small distances, even in float64.

    Norms of 0 and "products" of -|x - z|^2 / 2 make that formula return the exact distance.
    """

    def __init__(self, values: FloatArray) -> None:
        super().__init__(values, np.zeros(len(values)))

    def _multiply_block(self, block: Any, operand: Any, products: Any) -> None:
        for rows in split_range(len(block), len(block) // 8 + 1):  # `cdist` is slower than BLAS
            products[rows] = -0.5 * cdist(block[rows], operand, "sqeuclidean")


class PanelRows:
    """Rows that are mostly zero, such as images. The operand is dense, in panels that fit in L2."""

    operand_size = 512

    def __init__(self, arrays: tuple[Any, Any, Any], width: int, squared_norms: FloatArray) -> None:
        self.arrays, self.width = arrays, width  # the output of `compress_rows`
        self.squared_norms = squared_norms.astype(arrays[2].dtype, copy=False)

    def pack(self, indices: IndexArray) -> NDArray[Any]:
        dtype = self.squared_norms.dtype
        panel_width = PANEL_BYTES // dtype.itemsize
        shape = (-(-len(indices) // panel_width), self.width, panel_width)
        panels = _allocate_aligned(shape, dtype)
        pack_panels(*self.arrays, indices, panels)
        return panels

    def multiply(self, indices: IndexArray, operand: NDArray[Any]) -> NDArray[Any]:
        # The 16 extra columns keep the rows of `products` in different cache sets.
        products = _allocate_aligned(
            (len(indices), len(operand) * operand.shape[2] + 16), operand.dtype
        )
        multiply_by_panels(*self.arrays, indices, operand, products)
        return products


class Postings(NamedTuple):
    """An inverted index. Its common columns, such as stop words, are multiplied by BLAS."""

    matrix: sparse.csc_array
    slots: NDArray[np.uint16]  # for each column, 1 + its index in `common_columns`, or else 0
    common_columns: NDArray[Any]


class PostingRows:
    """Very sparse rows, such as text. The operand is an inverted index: the rows of each column."""

    operand_size = 2048

    def __init__(self, values: sparse.csr_array, squared_norms: FloatArray) -> None:
        self.values = values
        self.squared_norms = squared_norms.astype(values.dtype, copy=False)

    def pack(self, indices: IndexArray) -> Postings:
        matrix = self.values[indices].tocsc()
        common = np.flatnonzero(np.diff(matrix.indptr) > MIN_COMMON_DENSITY * len(indices))
        if not 16 <= len(common) <= MAX_COMMON_COLUMN_COUNT:
            common = common[:0]
        slots = np.zeros(matrix.shape[1], np.uint16)
        slots[common] = np.arange(1, len(common) + 1)
        return Postings(matrix, slots, matrix[:, common].toarray().T)

    def multiply(self, indices: IndexArray, operand: Postings) -> NDArray[Any]:
        matrix, slots, common_columns = operand
        entries = self.values.indptr, self.values.indices, self.values.data
        postings = matrix.indptr, matrix.indices, matrix.data, slots
        products = np.zeros((len(indices), matrix.shape[0]), matrix.dtype)
        common_values = np.zeros((len(indices), len(common_columns)), matrix.dtype)
        for rows in split_range(len(indices), MAX_MULTIPLICATION_COUNT // (4 * matrix.nnz + 1) + 1):
            raise_if_cancelled()
            outputs = common_values[rows], products[rows]
            multiply_by_postings(*entries, indices[rows], *postings, *outputs)
        if len(common_columns):
            products += common_values @ common_columns
        return products


class GramRows:
    """Rows whose inner products are already known. Under the linear kernel, they give `matrix`."""

    operand_size = 4096

    def __init__(self, matrix: NDArray[Any]) -> None:
        self.matrix = matrix
        self.squared_norms = np.zeros(max(matrix.shape), matrix.dtype)  # the kernel ignores them

    def pack(self, indices: IndexArray) -> IndexArray:
        return indices

    def multiply(self, indices: IndexArray, operand: IndexArray) -> NDArray[Any]:
        products = np.empty((len(indices), len(operand)), self.matrix.dtype)
        gather_block(self.matrix, indices, operand, products)
        return products


def _allocate_aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return zeros that start on a cache line. A vector load across two takes twice as long."""
    buffer = np.zeros(math.prod(shape) * dtype.itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, buffer, offset=-buffer.ctypes.data % 64)
