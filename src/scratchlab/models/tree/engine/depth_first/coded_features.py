"""The features of a training set as integer codes, computed once for any number of trees.

Codes have the order of their values, with NaN last, so they give the same splits as the values. A
categorical feature keeps its category codes, which start at 1, and a uint8 matrix is its own code.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse

from scratchlab.models.tree.engine.depth_first.ranks import rank_columns, rank_sparse_columns
from scratchlab.models.tree.engine.depth_first.records import CODE_SHIFT, FEATURE, DenseCodes
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.inputs import TrainingSet, as_canonical_format
from scratchlab.models.validation import as_dense_rows, as_readonly_array
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.threads import parallel_map, split_range

CODE_DTYPES = (np.uint8, np.uint16, np.uint32)
BLOCK_SIZE = 2**18  # cells per task
CACHE_LINE_BYTES = 64


class CodedFeatures:
    """The codes of a training set. `is_deep` adds a layout that makes small nodes faster."""

    def __init__(self, data: TrainingSet, is_deep: bool, n_jobs: int | None) -> None:
        self.X, self.n_jobs = data.X, n_jobs
        row_count, feature_count = data.X.shape
        self.features = features = np.zeros(feature_count, FEATURE)
        features["is_categorical"], features["missing_code"] = data.category_counts > 0, -1
        features["stop"] = row_count
        by_column = by_row = np.empty(0, np.uint8)
        cells, row_offsets, row_features = np.empty(0, np.int64), [], []
        if sparse.issparse(data.X):
            cells = self._code_sparse_matrix(as_canonical_format(data.X, "csc"))
            rows = data.X.tocsr()
            row_offsets, row_features = rows.indptr, rows.indices
        elif data.X.dtype in (np.uint8, np.bool_):
            by_row, self.minimums = as_dense_rows(data.X), np.zeros(feature_count)
            by_column = _transpose(by_row, n_jobs)
            features["code_count"] = by_column.max(axis=1).astype(np.int32) + 1
        else:
            by_column = self._code_dense_matrix(data.category_counts)
            by_row = _transpose(by_column, n_jobs) if is_deep else by_row
        features["code_bits"] = np.frexp(features["code_count"] - 1.0)[1].clip(1)
        max_by_row_count = row_count * by_row.itemsize // CACHE_LINE_BYTES if by_row.size else 0
        layouts = _as_dtype_tuple(by_column), _as_dtype_tuple(by_row)
        self.dense_codes = DenseCodes(*layouts, row_count, feature_count, max_by_row_count)
        self.sparse_codes = (
            cells,
            as_readonly_array(np.asarray(row_offsets), np.int64),
            as_readonly_array(np.asarray(row_features), np.int32),
        )

    def get_values(self, features: Array, codes: Array, rows: Array) -> FloatArray:
        """Return the value of each code. Each of `rows` has that code, or is -1 for the code 0."""
        if sparse.issparse(self.X):
            return self.values[self.value_offsets[features] + codes]
        return np.where(rows < 0, self.minimums[features], self.X[rows, features])

    def _code_dense_matrix(self, category_counts: Array) -> Array:
        X, features = self.X, self.features
        self.minimums = np.empty(X.shape[1])

        def code_block(block: slice) -> Array:
            # Copying in the order of X reads each of its cache lines once.
            columns = X[:, block].copy("K").T.astype(np.float64, "C", copy=False)
            codes = rank_columns(columns)
            for index in np.flatnonzero(features["is_categorical"][block]):
                codes[index] = np.nan_to_num(columns[index], nan=category_counts[block][index] + 1)
            max_codes, has_missing = codes.max(axis=1), np.isnan(columns.max(axis=1))
            features["code_count"][block] = max_codes + 1
            features["missing_code"][block] = np.where(has_missing, max_codes, -1)
            self.minimums[block] = np.fmin.reduce(columns, axis=1)
            return codes.astype(np.min_scalar_type(max_codes.max()))

        blocks = split_range(X.shape[1], max(1, BLOCK_SIZE // len(X)))
        return np.concatenate(parallel_map(code_block, blocks, self.n_jobs))

    def _code_sparse_matrix(self, X: Matrix) -> Array:
        if not X.data.all():
            X = X.copy()
            X.eliminate_zeros()
        features, offsets, cells = self.features, X.indptr, np.empty(X.nnz, np.int64)
        features["start"], features["stop"] = offsets[:-1], offsets[1:]

        def code_block(block: slice) -> FloatArray:
            stored = slice(offsets[block.start], offsets[block.stop])
            sizes = np.diff(offsets[block.start : block.stop + 1])
            codes, values = rank_sparse_columns(X.data[stored], sizes, features[block])
            cells[stored] = X.indices[stored].astype(np.int64) << CODE_SHIFT | codes
            return values

        edges = {*offsets.searchsorted(range(0, X.nnz, BLOCK_SIZE)).tolist(), X.shape[1]}
        edges.update(range(0, X.shape[1], 2**16))  # a block's column indices are uint16
        blocks = [slice(*span) for span in pairwise(sorted(edges))]
        self.values = np.concatenate(parallel_map(code_block, blocks, self.n_jobs))
        self.value_offsets = features["code_count"].cumsum() - features["code_count"]
        return cells


def _transpose(matrix: Array, n_jobs: int | None) -> Array:
    """Return a C-ordered `matrix.T`, copied in tiles that fit the cache."""
    result, side = np.empty(matrix.shape[::-1], matrix.dtype), 4 * CACHE_LINE_BYTES
    tile_width = max(side, BLOCK_SIZE // 4 // len(matrix))
    tile_height = max(side, BLOCK_SIZE // 4 // matrix.shape[1])
    tiles = [
        (rows, columns)
        for rows in split_range(len(matrix), tile_height)
        for columns in split_range(matrix.shape[1], tile_width)
    ]
    parallel_map(lambda tile: np.copyto(result[tile[::-1]], matrix[tile].T), tiles, n_jobs)
    return result


def _as_dtype_tuple(matrix: Array) -> tuple[Array, Array, Array]:
    """Return one flat array per code type, so that one compiled signature serves all types."""
    narrow, medium, wide = (
        as_readonly_array(matrix.ravel() if matrix.dtype == dtype else np.empty(0, dtype))
        for dtype in CODE_DTYPES
    )
    return narrow, medium, wide
