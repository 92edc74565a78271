"""Conversion of rows and queries for the dense searches, and the exhaustive search itself."""

from typing import Any

import numpy as np
from scipy import sparse

from scratchlab.models.neighbors.distances import COSINE, Metric, compute_reduced_distance
from scratchlab.models.neighbors.engine.compilation import MAX_CALL_NANOSECONDS, Array, jit_loop
from scratchlab.models.neighbors.engine.heap import push_if_nearer
from scratchlab.models.validation import as_readonly_array
from scratchlab.runtime.arrays import Matrix
from scratchlab.runtime.threads import raise_if_cancelled, split_range

# X, queries, metric, the `zero` of `compute_reduced_distance`, and the heaps' distances and indices
type Task = tuple[Array, Array, Metric, Any, Array, Array]


def convert_queries(X: Array, queries: Matrix) -> Array:
    """Return dense queries: in the dtype of X if both are uint8 or float32, and else in float64."""
    queries = queries.toarray() if sparse.issparse(queries) else queries
    can_overflow = X.dtype == np.uint8 and X.shape[1] * 255**2 >= 2**31
    is_same_dtype = queries.dtype == X.dtype and not can_overflow
    return as_readonly_array(queries, None if is_same_dtype else np.float64)


def create_task(X: Array, queries: Matrix, metric: Metric, *heaps: Array) -> Task:
    queries = convert_queries(X, queries)
    zero = np.int32(0) if queries.dtype == np.uint8 else 0.0
    return as_readonly_array(X), queries, metric, zero, heaps[0], heaps[1]


def count_distances_per_call(feature_count: float, metric: Metric) -> int:
    """Return the number of distances that one compiled call may compute and push on a heap."""
    nanoseconds_per_term = {1: 0.5, 2: 0.5, 3: 3, np.inf: 3}.get(metric.p, 30)  # `**` is slow
    return max(1, int(MAX_CALL_NANOSECONDS / (100 + feature_count * nanoseconds_per_term)))


def compute_coordinates(X: Array, metric: Metric) -> Array:
    """Return the points between which bounds are computed: X, or for cosine its unit vectors."""
    if metric.kind != COSINE:
        return X
    X = np.asarray(X, dtype=np.float64)
    norms = np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
    return X / np.where(norms > 0, norms, 1.0)


def search_all_rows(task: Task) -> None:
    """Compute the distance from every query to every row."""
    X, queries, metric = task[:3]
    row_count = max(1, count_distances_per_call(X.shape[1], metric) // len(queries))
    for rows in split_range(len(X), row_count):
        raise_if_cancelled()
        _search_rows(task, rows.start, rows.stop)


@jit_loop
def _search_rows(task: Task, first_row: int, stop: int) -> None:
    """Compute the distance from every query to the given rows, in blocks that fit the cache."""
    X, queries, metric, zero, distances, indices = task
    block_size = max(1, 4096 // X.shape[1])
    for start in range(first_row, stop, block_size):
        for query in range(len(queries)):
            point, heap_distances, heap_indices = queries[query], distances[query], indices[query]
            for row in range(start, min(start + block_size, stop)):
                distance = compute_reduced_distance(point, X[row], metric, zero)
                push_if_nearer(heap_distances, heap_indices, distance, row)
