"""The rank of each value among the distinct values of its column. NaN has the highest rank."""

import numpy as np

from scratchlab.models.tree.engine.dtypes import Array, engine_jit
from scratchlab.runtime.arrays import FloatArray

# Fewer or shorter columns are ranked by `argsort`, which needs no compilation.
MIN_COMPILED_SIZE, MIN_COMPILED_ROW_COUNT = 2**17, 512
# A column with at most this many distinct values is ranked through a hash table.
MAX_HASHED_VALUE_COUNT, HASH_TABLE_SIZE = 1024, 2**13
MAX_INT64 = 2**63 - 1


def rank_columns(columns: FloatArray) -> Array:
    """Return the ranks for a C-ordered array of shape (columns, rows)."""
    row_count = columns.shape[1]
    if columns.size < MIN_COMPILED_SIZE or row_count < MIN_COMPILED_ROW_COUNT:
        return _rank_by_argsort(columns)
    ranks, keys = np.empty(columns.shape, np.int32), np.empty(row_count, np.int64)
    distinct_bits = np.empty(min(MAX_HASHED_VALUE_COUNT, row_count // 8), np.int64)
    row_mask = 2 ** row_count.bit_length() - 1
    for column, column_ranks in zip(columns, ranks, strict=True):
        table, bits = np.full(HASH_TABLE_SIZE, -1, np.int16), column.view(np.int64)
        if count := _index_distinct_values(bits, table, distinct_bits, column_ranks):
            value_ranks = _rank_by_argsort(distinct_bits[None, :count].view(np.float64))[0]
            column_ranks[:] = value_ranks.take(column_ranks)
            continue
        # Sorting integers that contain the row is three times as fast as `argsort`.
        _build_sort_keys(column, bits, row_mask, keys)
        keys.sort()
        if not _assign_ranks(column, keys, row_mask, column_ranks):
            column_ranks[:] = _rank_by_argsort(column[None])
    return ranks


def _rank_by_argsort(columns: FloatArray) -> Array:
    ranks, order = np.empty(columns.shape, np.int32), columns.argsort(axis=1)
    order += np.arange(0, columns.size, columns.shape[1])[:, None]
    ranks.ravel()[order] = _mark_new_values(columns.take(order)).cumsum(axis=1)
    return ranks


def _mark_new_values(values: FloatArray) -> Array:
    """Return whether each of the sorted `values` differs from the one before. NaN equals NaN."""
    is_new, previous = np.zeros(values.shape, bool), values[..., :-1]
    is_new[..., 1:] = (values[..., 1:] != previous) & (previous == previous)
    return is_new


@engine_jit
def _index_distinct_values(bits: Array, table: Array, distinct_bits: Array, indices: Array) -> int:
    """List the distinct `bits` and each one's index. Return their count, or 0 for too many."""
    count = 0
    for row in range(len(bits)):
        value = bits[row]
        slot = ((value >> 32 ^ value) & 0x7FFFFFFF) * 0x9E3779B1
        slot = (slot >> 19 ^ slot >> 40) & HASH_TABLE_SIZE - 1
        while table[slot] >= 0 and distinct_bits[np.uint16(table[slot])] != value:
            slot = slot + 1 & HASH_TABLE_SIZE - 1
        if table[slot] < 0:
            if count == len(distinct_bits):
                return 0
            table[slot], distinct_bits[count] = count, value
            count += 1
        indices[row] = table[slot]
    return count


@engine_jit
def _build_sort_keys(column: FloatArray, bits: Array, row_mask: int, keys: Array) -> None:
    """Set integers that have the order of `column`, with their lowest bits replaced by the row."""
    for row in range(len(column)):
        key = bits[row] ^ bits[row] >> 63 & MAX_INT64 if column[row] == column[row] else MAX_INT64
        keys[row] = key & ~row_mask | row


@engine_jit
def _assign_ranks(column: FloatArray, keys: Array, row_mask: int, ranks: Array) -> bool:
    """Set `ranks` from sorted `keys`. Return False if too many values differ only in lost bits."""
    move_count, maximum = 0, -np.inf
    for position in range(len(keys)):  # an insertion sort by the exact values
        key, index = keys[position], position
        value = column[key & row_mask]
        if value < maximum:
            while index and column[keys[index - 1] & row_mask] > value:
                keys[index], index, move_count = keys[index - 1], index - 1, move_count + 1
            keys[index] = key
            if move_count > len(keys):
                return False
        else:
            maximum = value
    rank, previous = 0, column[keys[0] & row_mask]
    for position in range(len(keys)):
        value = column[keys[position] & row_mask]
        rank += (value != previous) & (previous == previous)
        ranks[keys[position] & row_mask], previous = rank, value
    return True


def rank_sparse_columns(data: Array, sizes: Array, features: Array) -> tuple[Array, FloatArray]:
    """Fill in `features`. Return the code of each stored value, and the value of each code."""
    column_indices = np.arange(len(sizes)).astype(np.uint16)
    values = np.append(data, np.zeros(len(sizes)))  # every column has a code for 0
    columns = np.append(column_indices.repeat(sizes), column_indices)
    order = values.argsort()
    order = order[columns[order].argsort(kind="stable")]
    sorted_values, stops = values[order], (sizes + 1).cumsum()
    starts, is_new = stops - sizes - 1, _mark_new_values(sorted_values)
    is_new[starts] = True
    ranks, codes = is_new.cumsum(), np.empty(len(values), np.int64)
    codes[order] = ranks - ranks[starts].repeat(sizes + 1)
    features["zero_code"], features["code_count"] = codes[len(data) :], codes[order[stops - 1]] + 1
    has_missing = np.isnan(sorted_values[stops - 1])
    features["missing_code"] = np.where(has_missing, features["code_count"] - 1, -1)
    return codes[: len(data)], sorted_values[is_new]
