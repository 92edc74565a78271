"""Search among sparse rows: an inverted index lists, for each column, the rows that store it.

A row's *total* is its reduced distance from the origin. Then distance = query's total + row's total
− overlap, to which only shared columns contribute. For cosine the overlap is the dot product.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from scratchlab.models.neighbors.distances import (
    COSINE,
    Metric,
    add_term,
    compute_cosine_distance,
    compute_term,
)
from scratchlab.models.neighbors.engine.compilation import Array, Arrays, jit_internal, jit_loop
from scratchlab.models.neighbors.engine.dense_rows import count_distances_per_call
from scratchlab.models.neighbors.engine.heap import push_if_nearer
from scratchlab.models.validation import as_readonly_array
from scratchlab.runtime.arrays import Matrix
from scratchlab.runtime.threads import parallel_map, split_range


@dataclass
class InvertedIndex:
    metric: Metric
    csr: Arrays  # indptr, indices, data
    # The same three arrays of CSC, then `slots` and `dense_columns`. A column j that many rows
    # store is faster to add as the dense vector `dense_columns[slots[j]]`.
    columns: Arrays
    totals: Array

    @classmethod
    def build(cls, X: Matrix, metric: Metric) -> Self:
        X_csc, totals = X.tocsc(), np.zeros(X.shape[0])
        csc = _get_compressed_arrays(X_csc)
        frequent = np.flatnonzero(np.diff(X_csc.indptr) > max(200, X.shape[0] // 5))
        slots, dense_columns = np.full(X.shape[1], -1, np.int32), np.empty((0, X.shape[0]))
        if len(frequent) and metric.p == 2:
            slots[frequent] = np.arange(len(frequent))
            dense_columns = as_readonly_array(X_csc[:, frequent].T.toarray(), np.float64)
        if metric.p != np.inf:  # a maximum has no overlap, so every distance is computed directly
            _add_totals(*csc[1:], metric, totals)
        return cls(metric, _get_compressed_arrays(X), (*csc, slots, dense_columns), totals)

    @property
    def X(self) -> Matrix:
        return sparse.csr_array(self.csr[::-1], (len(self.totals), len(self.columns[0]) - 1))

    def search(self, queries: Matrix, distances: Array, indices: Array, n_jobs: int | None) -> None:
        """Fill the heaps `distances` and `indices`."""
        scales = 1 / np.sqrt(np.where(self.totals > 0, self.totals, np.inf))
        rows = tuple(map(as_readonly_array, (*self.csr, self.totals, scales)))
        columns = tuple(map(as_readonly_array, self.columns))

        def search_block(block: slice) -> None:
            # Sorted, so that sums are in column order whatever the order of storage.
            query_csr = _get_compressed_arrays(sparse.csr_array(queries[block]).sorted_indices())
            buffers = np.zeros(len(scales)), np.zeros(queries.shape[1])
            outputs = distances[block], indices[block], *buffers
            _search_rows(rows, columns, query_csr, self.metric, outputs)

        # At worst, a query reads every stored value, and under Chebyshev its own for each row.
        term_count = len(self.csr[2]) / len(scales)
        if self.metric.p == np.inf:
            term_count = 2 * (term_count + queries.size / len(distances))
        query_count = count_distances_per_call(term_count, self.metric) // len(scales)
        parallel_map(search_block, split_range(len(distances), min(128, 1 + query_count)), n_jobs)


def _get_compressed_arrays(X: Matrix) -> Arrays:
    indices, data = as_readonly_array(X.indices, np.int32), as_readonly_array(X.data, np.float64)
    return as_readonly_array(X.indptr), indices, data


@jit_loop
def _add_totals(rows: Array, values: Array, metric: Metric, totals: Array) -> None:
    for entry in range(len(values)):
        totals[rows[entry]] += compute_term(values[entry], metric)


@jit_loop
def _search_rows(
    rows: Arrays, columns: Arrays, queries: Arrays, metric: Metric, outputs: Arrays
) -> None:
    row_starts, row_columns, row_values, totals, scales = rows
    distances, indices, overlaps, differences = outputs
    for query_index in range(len(distances)):
        entries = slice(queries[0][query_index], queries[0][query_index + 1])
        query = queries[1][entries], queries[2][entries]
        heap_distances, heap_indices = distances[query_index], indices[query_index]
        total = _add_overlaps(query, columns, metric, overlaps) if metric.p != np.inf else 0.0
        scale = 1 / np.sqrt(total) if total > 0 else 0.0
        for start in range(0, len(totals), 128):
            block = slice(start, start + 128)
            block_overlaps, block_totals = overlaps[block], totals[block]
            block_scales, has_candidate = scales[block], False
            for i in range(len(block_totals)):
                overlap, total_sum = block_overlaps[i], total + block_totals[i]
                bound = _compute_bound(overlap, total_sum, scale * block_scales[i], metric)
                has_candidate |= bound < heap_distances[0]  # indices ascend, so a tie loses
            for i in range(len(block_totals) if has_candidate else 0):
                row, overlap, total_sum = start + i, block_overlaps[i], total + block_totals[i]
                bound = _compute_bound(overlap, total_sum, scale * block_scales[i], metric)
                if not bound < heap_distances[0]:
                    continue
                distance = total_sum - overlap
                if metric.kind == COSINE:
                    distance = compute_cosine_distance(overlap, total, block_totals[i])
                elif distance <= overlap / 16:  # the subtraction has cancelled digits
                    entries = slice(row_starts[row], row_starts[row + 1])
                    row_entries = row_columns[entries], row_values[entries]
                    distance = _compute_distance(query, row_entries, metric, differences)
                push_if_nearer(heap_distances, heap_indices, distance, row)
            for i in range(len(block_overlaps)):
                block_overlaps[i] = 0.0


@jit_internal
def _add_overlaps(query: Arrays, columns: Arrays, metric: Metric, overlaps: Array) -> float:
    """Add the query's overlap with each row to `overlaps`, and return the query's total."""
    starts, rows, values, slots, dense_columns = columns
    total = 0.0
    for entry in range(len(query[0])):
        column, value = query[0][entry], query[1][entry]
        term = compute_term(value, metric)
        total += term
        start, stop = np.uintp(starts[column]), np.uintp(starts[column + 1])
        factor = value if metric.kind == COSINE else 2 * value  # a² + b² − (a − b)² = 2ab
        if metric.p != 2:
            for i in range(start, stop):
                term_sum = term + compute_term(values[i], metric)
                overlaps[np.uint32(rows[i])] += term_sum - compute_term(value - values[i], metric)
        elif slots[column] >= 0:
            dense_column = dense_columns[slots[column]]
            for row in range(len(dense_column)):
                overlaps[row] += factor * dense_column[row]
        else:
            for i in range(start, stop):
                overlaps[np.uint32(rows[i])] += factor * values[i]
    return total


@jit_internal
def _compute_bound(overlap: float, total_sum: float, scale: float, metric: Metric) -> float:
    """Return a lower bound on the distance. `scale` is 1 / (|query| |row|)."""
    max_overlap = overlap + abs(overlap) * 1e-10  # well above the rounding error of the sum
    bound = 1 - max_overlap * scale if metric.kind == COSINE else total_sum - max_overlap
    return bound if bound > 0 else 0.0


@jit_internal
def _compute_distance(query: Arrays, row: Arrays, metric: Metric, differences: Array) -> float:
    """Return the distance between two (columns, values). `differences` is zero before and after."""
    for sign, (columns, values) in ((1.0, query), (-1.0, row)):
        for entry in range(len(columns)):
            differences[columns[entry]] += sign * values[entry]
    distance = 0.0
    for columns in (query[0], row[0]):
        for column in columns:
            distance = add_term(distance, differences[column], metric)
            differences[column] = 0.0
    return distance
