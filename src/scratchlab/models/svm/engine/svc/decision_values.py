"""The decision values f(x) = sum_j beta_j K(x, z_j) + b, for each kind of kernel."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from scratchlab.models.svm.engine.kernel.kernel_matrix import KernelMatrix, WeightedColumns
from scratchlab.models.svm.engine.kernel.precision import is_in_float32_range
from scratchlab.models.svm.engine.kernel.row_encoding import (
    RowEncoding,
    RowSizes,
    check_finite,
    select_encoding,
)
from scratchlab.models.svm.kernels import KERNEL_KINDS, Kernel
from scratchlab.models.svm.one_vs_one import get_coefficient_row, list_class_pairs
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix
from scratchlab.runtime.threads import parallel_map, serial_blas, split_range

MIN_BLOCK_ROW_COUNT = 16


class Expansion:
    """Support vectors z_j, ordered by class, with their beta in the layout of `dual_coef_`."""

    def __init__(self, vectors: Matrix, coefficients: FloatArray, class_sizes: IndexArray) -> None:
        self.vectors, self.coefficients = vectors, coefficients
        pairs = list_class_pairs(len(class_sizes))
        own_classes, other_classes = pairs.ravel(), pairs[:, ::-1].ravel()
        # For both classes of each pair: start, stop, row of `coefficients` and pair index.
        self.segments = np.empty((len(own_classes), 4), np.intp)
        self.segments[:, 1] = class_sizes.cumsum()[own_classes]
        self.segments[:, 0] = self.segments[:, 1] - class_sizes[own_classes]
        self.segments[:, 2] = get_coefficient_row(own_classes, other_classes)
        self.segments[:, 3] = np.arange(len(own_classes)) // 2
        width = max(coefficients.shape[1], len(pairs))
        self.block_size = max(min(512, (1 << 22) // len(pairs)), (1 << 20) // width, 1)

    def prepare(self) -> None:
        """Build what `compute_sums` caches, so that threads do not each build it."""

    @cached_property
    def beta(self) -> sparse.csr_array:
        """The coefficients as a matrix (pairs, support vectors)."""
        starts, stops, rows, _ = self.segments.T
        lengths = stops - starts
        ends = lengths.cumsum()
        columns = np.arange(ends[-1]) + (stops - ends).repeat(lengths)
        arrays = self.coefficients[rows.repeat(lengths), columns], columns, np.append(0, ends[1::2])
        return sparse.csr_array(arrays, (len(starts) // 2, self.coefficients.shape[1]))

    def compute_kernel_values(self, X: Matrix) -> FloatArray:
        """Return K(x, z_j) of shape (rows, support vectors)."""
        raise NotImplementedError

    def compute_sums(self, X: Matrix) -> FloatArray:
        """Return sum_j beta_j K(x, z_j) of shape (rows, pairs)."""
        return np.ascontiguousarray((self.beta @ self.compute_kernel_values(X).T).T)


class PrecomputedExpansion(Expansion):
    """`vectors` are the indices of the support vectors, and a query is a row of kernel values."""

    def compute_kernel_values(self, X: Matrix) -> FloatArray:
        check_finite(X)
        return _as_array(X[:, self.vectors])


class CallableExpansion(Expansion):
    """The kernel is the user's function of two sets of rows."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.function = function

    def compute_kernel_values(self, X: Matrix) -> FloatArray:
        return call_kernel(self.function, X, self.vectors)


class LinearExpansion(Expansion):
    """The sum is x . w, with w = sum_j beta_j z_j."""

    @cached_property
    def weights(self) -> Matrix:
        """w, of shape (features, pairs)."""
        if sparse.issparse(self.vectors):
            return sparse.csr_array((self.beta @ self.vectors).T)
        # Since beta sums to 0, subtracting a vector changes nothing but removes large offsets.
        vectors = self.vectors - self.vectors[:1]
        weights = np.zeros((len(self.segments) // 2, vectors.shape[1]))
        for start, stop, row, pair in self.segments.tolist():
            weights[pair] += self.coefficients[row, start:stop] @ vectors[start:stop]
        return weights.T

    def prepare(self) -> None:
        _ = self.weights

    def compute_kernel_values(self, X: Matrix) -> FloatArray:
        check_finite(X)
        return _as_array(self.vectors @ X.T).T

    def compute_sums(self, X: Matrix) -> FloatArray:
        check_finite(X)
        return _as_array(X @ self.weights)


class PackedExpansion(Expansion):
    """The support vectors are packed on first use, and each kernel value serves all its pairs."""

    def __init__(self, kernel: Kernel, dtype: str, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.kernel, self.dtype = kernel, dtype
        self._tiles_by_dtype: dict[str, list[WeightedColumns]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_tiles_by_dtype": {}}

    @cached_property
    def _encoding(self) -> tuple[RowEncoding, RowSizes]:
        return select_encoding(self.vectors, self.kernel, 1)

    def prepare(self) -> None:
        self._load_tiles(self.dtype)

    def compute_kernel_values(self, X: Matrix) -> FloatArray:
        matrix, tiles = self._encode_queries(X)
        rows = np.arange(X.shape[0])
        blocks = [
            matrix.compute_values(rows, operand, norms)[:, : len(norms)]
            for operand, norms, *_ in tiles
        ]
        return np.hstack(blocks, dtype=np.float64)

    def compute_sums(self, X: Matrix) -> FloatArray:
        matrix, tiles = self._encode_queries(X)
        sums = np.zeros((X.shape[0], len(self.segments) // 2))
        matrix.add_weighted_sums(np.arange(X.shape[0]), tiles, sums)
        return sums

    def _encode_queries(self, X: Matrix) -> tuple[KernelMatrix, list[WeightedColumns]]:
        encoding = self._encoding[0]
        sizes = encoding.measure_rows(X)
        dtype = self.dtype if is_in_float32_range(self.kernel, sizes.squared_norms) else "float64"
        queries = encoding.encode_rows(X, sizes, dtype)
        return KernelMatrix(queries, self.kernel, 1), self._load_tiles(dtype)

    def _load_tiles(self, dtype: str) -> list[WeightedColumns]:
        if dtype in self._tiles_by_dtype:
            return self._tiles_by_dtype[dtype]
        (encoding, sizes), tiles = self._encoding, []
        rows = encoding.encode_rows(self.vectors, sizes, dtype)
        for tile in split_range(self.vectors.shape[0], rows.operand_size):
            segments = self.segments.copy()
            limits = np.minimum(np.maximum(segments[:, :2], tile.start), tile.stop)
            segments[:, :2] = limits - tile.start
            operand = rows.pack(np.arange(tile.start, tile.stop))
            weights = np.ascontiguousarray(self.coefficients[:, tile])
            segments = segments[segments[:, 0] < segments[:, 1]]
            tiles.append(WeightedColumns(operand, rows.squared_norms[tile], weights, segments))
        self._tiles_by_dtype[dtype] = tiles
        return tiles


def build_expansion(model: Any) -> Expansion:
    """Return the expansion of a fitted SVC."""
    arguments = _as_array(model.dual_coef_), model.n_support_
    if model.kernel == "precomputed":
        return PrecomputedExpansion(model.support_, *arguments)
    if model.kernel == "linear" or not len(model.support_):  # an empty sum is w = 0
        return LinearExpansion(model.support_vectors_, *arguments)
    if callable(model.kernel):
        return CallableExpansion(model.kernel, model.support_vectors_, *arguments)
    kernel = Kernel(KERNEL_KINDS[model.kernel], model.gamma_, model.coef0, int(model.degree))
    return PackedExpansion(kernel, model.kernel_dtype_, model.support_vectors_, *arguments)


def map_decision_values(
    expansion: Expansion,
    intercepts: FloatArray,
    X: Matrix,
    function: Callable[[FloatArray], Any],
    n_jobs: int | None,
) -> Any:
    """Return `function(decision values)`, evaluated on blocks of rows to bound the memory."""
    if X.shape[0] <= MIN_BLOCK_ROW_COUNT:
        return function(expansion.compute_sums(X) + intercepts)
    check_finite(X)  # reports the row's index in X, not in its block
    expansion.prepare()
    blocks = split_range(X.shape[0], expansion.block_size)
    with serial_blas():
        outputs = parallel_map(
            lambda rows: function(expansion.compute_sums(X[rows]) + intercepts), blocks, n_jobs
        )
    return np.concatenate(outputs)


def call_kernel(function: Callable[..., Any], X: Matrix, Z: Matrix) -> FloatArray:
    """Return `function(X, Z)`, which must be a finite matrix with a row per row of `X`."""
    values, shape = _as_array(function(X, Z)), (X.shape[0], Z.shape[0])
    if values.shape != shape:
        raise ValueError(f"kernel returned the shape {values.shape}, but {shape} is required.")
    if not np.isfinite(values).all():
        raise ValueError("kernel returned NaN or infinity.")
    return values


def _as_array(values: Matrix) -> FloatArray:
    return np.ascontiguousarray(values.toarray() if sparse.issparse(values) else values, np.float64)
