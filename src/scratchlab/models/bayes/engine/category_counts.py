"""Counting and lookup for the categorical model. X holds codes, and NaN for a missing value.

A table is (categories, classes). Column j of X has `sizes[j]` of its rows, from `offsets[j]` on.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import assert_all_finite

from scratchlab.models import validation
from scratchlab.models.bayes.engine.compilation import jit_loop
from scratchlab.models.bayes.validation import Batch
from scratchlab.models.categorical_encoding import Categories
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix
from scratchlab.runtime.threads import parallel_map, split_range

MAX_TABLE_SIZE = 100_000_000


def compute_offsets(sizes: IndexArray) -> IndexArray:
    return np.concatenate(([0], sizes.cumsum()))


def split_by_column(table: FloatArray, sizes: IndexArray) -> list[FloatArray]:
    """Return one view of shape (classes, categories) per column of X."""
    return np.split(table.T, compute_offsets(sizes)[1:-1], axis=1)


def count_categories(
    batch: Batch, earlier_counts: list[FloatArray], min_categories: Any, n_jobs: int | None
) -> tuple[IndexArray, FloatArray]:
    """Return `sizes`, and the table of `earlier_counts` plus the weights of the batch's rows."""
    X, codes, weights, classes, _ = batch

    def find_max_codes(rows: slice) -> FloatArray:
        block = _validate_block(X, rows)
        block = block if weights[rows].all() else block[weights[rows] > 0]
        return np.fmax.reduce(block, axis=0) if len(block) else np.full(X.shape[1], -1.0)

    max_codes = np.array(parallel_map(find_max_codes, _split_rows(X), n_jobs), dtype=np.float64)
    sizes = np.fmax.reduce(max_codes, axis=0, initial=-1.0) + 1
    if min_categories is not None:
        if np.shape(min_categories) not in ((), sizes.shape):
            raise ValueError(f"min_categories should be one number or have shape {sizes.shape}.")
        sizes = np.maximum(sizes, min_categories)
    if earlier_counts:
        sizes = np.maximum(sizes, [counts.shape[1] for counts in earlier_counts])
    if sizes.sum() * len(classes) > MAX_TABLE_SIZE:
        raise ValueError(
            f"Column {sizes.argmax()} has codes up to {sizes.max() - 1:.0f}, so the table would"
            f" exceed {MAX_TABLE_SIZE:,} counts. Convert that column to strings or categories."
        )
    sizes = sizes.astype(np.intp)
    offsets, table = compute_offsets(sizes), np.zeros((sizes.sum(), len(classes)))
    for offset, counts in zip(offsets, earlier_counts, strict=False):
        table[offset : offset + counts.shape[1]] = counts.T

    def count_columns(columns: slice) -> None:  # by column, so that no two threads share a count
        X_columns, column_offsets = X[:, columns], offsets[columns.start : columns.stop + 1]
        for rows in _split_rows(X_columns):
            block = _get_block(X_columns, rows), codes[rows], weights[rows]
            _count_rows(block, column_offsets, table)

    block_size = max(32, X.shape[1] // 32) if X.shape[0] > 10_000 else X.shape[1]
    parallel_map(count_columns, split_range(X.shape[1], block_size), n_jobs)
    return sizes, table


def reindex_counts(
    column_counts: list[FloatArray], earlier_categories: Categories, categories: Categories
) -> tuple[IndexArray, FloatArray]:
    """Return `sizes` and the table, with each count moved to its index in the new `categories`."""
    for column, (earlier, current) in enumerate(zip(earlier_categories, categories, strict=True)):
        if current is None:
            continue
        counts = column_counts[column]
        column_counts[column] = np.zeros((len(counts), len(current)))
        if earlier is not None:
            indices = pd.Index(current, dtype=object).get_indexer(earlier)
            column_counts[column][:, indices] = counts[:, : len(earlier)]
        elif counts.any():
            raise ValueError(f"Column {column} held codes in earlier batches, but now categories.")
    return np.array([counts.shape[1] for counts in column_counts]), np.hstack(column_counts).T


def sum_lookups(X: Matrix, table: FloatArray, sizes: IndexArray, n_jobs: int | None) -> FloatArray:
    """Return Σ_j table[offsets[j] + x_j] over the columns j in which x_j < sizes[j]."""
    sums, offsets = np.zeros((X.shape[0], table.shape[1])), compute_offsets(sizes)
    table = validation.as_readonly_array(table)

    def sum_block(rows: slice) -> None:
        _add_lookups(_validate_block(X, rows), offsets, table, sums[rows])

    parallel_map(sum_block, _split_rows(X), n_jobs)
    return sums


def _split_rows(X: Matrix) -> list[slice]:
    return split_range(X.shape[0], max(1, (1 << 17) // X.shape[1]))


def _get_block(X: Matrix, rows: slice) -> Matrix:
    return validation.as_dense_rows(X[rows].toarray() if sparse.issparse(X) else X[rows])


def _validate_block(X: Matrix, rows: slice) -> Matrix:
    block = _get_block(X, rows)
    if block.dtype.kind != "f" or _are_codes(block):
        return block
    assert_all_finite(block, allow_nan=True, input_name="X")
    if (block < 0).any():
        entry = validation.describe_first_entry(X, validation.get_stored_values(X) < 0)
        raise ValueError(f"Negative values in data passed to CategoricalNB: X has {entry}.")
    message = (
        "CategoricalNB reads numbers as codes, and so truncates their fractions. Convert the"
        " column to strings or categories, or use GaussianNB for measurements."
    )
    warnings.warn(message, DataConversionWarning, stacklevel=2)
    return validation.as_readonly_array(np.floor(block))


@jit_loop
def _are_codes(X: FloatArray) -> bool:
    are_all_valid = True
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            value = X[row, column]
            are_all_valid &= (value != value) | ((value >= 0) & (value - np.floor(value) == 0))
    return are_all_valid


@jit_loop
def _count_rows(block: tuple, offsets: IndexArray, table: FloatArray) -> None:
    X, codes, weights = block
    for row in range(X.shape[0]):
        code, weight = np.uintp(codes[row]), weights[row]
        for column in range(X.shape[1]):
            if X[row, column] < offsets[column + 1] - offsets[column]:  # false for NaN
                table[np.uintp(offsets[column] + np.intp(X[row, column])), code] += weight


@jit_loop
def _add_lookups(X: FloatArray, offsets: IndexArray, table: FloatArray, sums: FloatArray) -> None:
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            if X[row, column] < offsets[column + 1] - offsets[column]:
                category = np.uintp(offsets[column] + np.intp(X[row, column]))
                for code in range(table.shape[1]):
                    sums[row, code] += table[category, code]
