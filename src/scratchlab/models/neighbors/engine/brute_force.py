"""Search in many dimensions: bound the distance to every row, and compute it for the candidates."""

from dataclasses import dataclass
from math import prod

import numpy as np

from scratchlab.models.neighbors.distances import HAMMING, Metric, compute_reduced_distance
from scratchlab.models.neighbors.engine import compilation, dense_rows
from scratchlab.models.neighbors.engine.compilation import Array, Arrays, jit_internal, jit_loop
from scratchlab.models.neighbors.engine.dense_rows import Task, convert_queries, create_task
from scratchlab.models.neighbors.engine.heap import is_nearer, push_if_nearer
from scratchlab.models.neighbors.engine.lower_bounds import Sketcher
from scratchlab.models.validation import widen_if_small
from scratchlab.runtime.arrays import Matrix
from scratchlab.runtime.threads import parallel_map, raise_if_cancelled, serial_blas, split_range

MIN_QUERIES_TO_SKETCH = 24  # fewer do not amortize sketching every row
MIN_WORK_TO_SKETCH = 3e7  # about 0.5 ms of exhaustive search, which is the cost of setting up
TILE_ROWS = 512  # the number of rows whose bounds are computed together


@dataclass
class BruteForce:
    X: Array
    metric: Metric

    def search(self, queries: Matrix, distances: Array, indices: Array, n_jobs: int | None) -> None:
        """Fill the heaps `distances` and `indices`."""
        X, (query_count, k) = widen_if_small(self.X), distances.shape
        work_per_query = X.nbytes + 256 * len(X)
        is_large = query_count * work_per_query > MIN_WORK_TO_SKETCH and len(X) > 8 * k
        is_large &= len(X) > TILE_ROWS // 4 or X.size > 8 * TILE_ROWS  # even one tile has a cost
        if is_large and query_count >= MIN_QUERIES_TO_SKETCH:
            with serial_blas():
                sketcher = Sketcher.select(X, queries, self.metric, k)
                for batch in split_range(query_count, max(1024, (1 << 20) // sketcher.width)):
                    heaps = distances[batch], indices[batch]
                    _search_with_bounds(X, sketcher, queries[batch], heaps, n_jobs)
            return

        def search_block(block: slice) -> None:
            heaps = distances[block], indices[block]
            dense_rows.search_all_rows(create_task(X, queries[block], self.metric, *heaps))

        block_size = max(min(32, (query_count + 1) // 2), (1 << 24) // work_per_query)
        parallel_map(search_block, split_range(query_count, block_size), n_jobs)


def _search_with_bounds(
    X: Array, sketcher: Sketcher, queries: Matrix, heaps: Arrays, n_jobs: int | None
) -> None:
    """Compare the sketches of each block of queries with those of each tile of rows."""
    distances, indices = heaps
    metric, tile_count = sketcher.metric, -(-len(X) // TILE_ROWS)
    width = sketcher.width + sketcher.width % 2  # the loop over features takes two at a time
    row_count = -(-len(X) // tile_count)  # in the largest tile
    uses_products = metric.p not in (1, np.inf)
    # Only `slot_count` tiles are sketched at a time, so memory does not grow with the rows.
    slot_count = min(tile_count, max(2, 1024 // width))
    tiles = _create_aligned_zeros(slot_count, width, TILE_ROWS)
    tile_offsets = _create_aligned_zeros(slot_count, TILE_ROWS)
    coefficients = sketcher.compute_threshold_coefficients()

    def sketch_queries(block: slice) -> tuple[slice, Array, Array]:
        sketches, offsets = sketcher.compute_sketches(convert_queries(X, queries[block]))
        padded = np.zeros((len(sketches), width), np.float32)
        padded[:, : sketcher.width] = -sketches if uses_products else sketches
        return block, padded, offsets

    def sketch_tile(tile: int) -> None:
        # A tile is strided, so that even in sorted data every query finds near rows early.
        sketches, offsets = sketcher.compute_sketches(X[tile::tile_count])
        tiles[tile % slot_count, : sketcher.width, : len(sketches)] = sketches.T
        tile_offsets[tile % slot_count] = np.inf
        tile_offsets[tile % slot_count, : len(offsets)] = offsets

    def search_block(sketched_block: tuple[slice, Array, Array]) -> None:
        block, sketches, offsets = sketched_block
        task = create_task(X, queries[block], metric, distances[block], indices[block])
        estimates = _create_aligned_zeros(len(sketches), TILE_ROWS)
        is_candidate = np.zeros(TILE_ROWS, np.uint8)
        flags = is_candidate, is_candidate.view(np.uint64)
        for slot, tile in enumerate(tile_indices):
            raise_if_cancelled()
            if uses_products:
                np.matmul(sketches, tiles[slot, :, :row_count], out=estimates[:, :row_count])
            else:
                _compute_sketch_distances(sketches, tiles[slot], metric, estimates)
            bounds = estimates, offsets, tile_offsets[slot]
            _search_tile(task, bounds, (tile, tile_count), coefficients, flags)

    max_block_size = dense_rows.count_distances_per_call(X.shape[1], metric) // TILE_ROWS
    blocks = split_range(len(distances), 1 + min(255, max_block_size, len(distances) // 4))
    sketched_blocks = parallel_map(sketch_queries, blocks, n_jobs)
    for tile_batch in split_range(tile_count, slot_count):
        tile_indices = range(tile_count)[tile_batch]
        parallel_map(sketch_tile, tile_indices, n_jobs)
        parallel_map(search_block, sketched_blocks, n_jobs)


def _create_aligned_zeros(*shape: int) -> Array:
    """Return float32 zeros that start on a cache line, so that no vector load spans two."""
    buffer = np.zeros(prod(shape) + 16, np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :][: prod(shape)].reshape(shape)


@jit_loop
def _search_tile(
    task: Task, bounds: Arrays, rows: tuple[int, int], coefficients: tuple, flags: Arrays
) -> None:
    """Compute the distance only where estimate + both offsets ≤ the k-th best row's threshold."""
    X, queries, metric, zero, distances, indices = task
    estimates, query_offsets, row_offsets = bounds
    first_row, row_step = rows
    is_candidate, candidate_words = flags  # the same memory, with eight flags in a word
    for query in range(len(queries)):
        point, heap_distances, heap_indices = queries[query], distances[query], indices[query]
        row_estimates, offset = estimates[query], query_offsets[query]
        threshold = _compute_threshold(heap_distances[0], coefficients, offset)
        has_candidate = False
        for i in range(TILE_ROWS):
            is_candidate[i] = is_within = row_estimates[i] + row_offsets[i] <= threshold
            has_candidate |= is_within
        for word in range(TILE_ROWS // 8 if has_candidate else 0):
            bits = candidate_words[word]
            while bits:
                i = 8 * word + compilation.count_trailing_zeros(bits) // 8
                bits &= bits - np.uint64(1)
                row = first_row + i * row_step
                if row >= len(X) or row_estimates[i] + row_offsets[i] > threshold:
                    continue
                if not is_nearer(0.0, row, heap_distances[0], heap_indices[0]):
                    continue  # the heap already holds k earlier duplicates of the query
                distance = compute_reduced_distance(point, X[row], metric, zero)
                if push_if_nearer(heap_distances, heap_indices, distance, row):
                    threshold = _compute_threshold(heap_distances[0], coefficients, offset)


@jit_internal
def _compute_threshold(distance: float, coefficients: tuple, offset: float) -> np.float32:
    factor, exponent = coefficients
    return np.float32(factor * (distance if exponent == 1 else distance**exponent) - offset)


@jit_loop(fastmath=compilation.REORDER_SUMS)
def _compute_sketch_distances(queries: Array, tile: Array, metric: Metric, out: Array) -> None:
    """Fill `out` (queries, rows) with the Hamming, Manhattan or Chebyshev distances between
    `queries` (queries, width) and `tile` (width, rows)."""
    for first in range(0, len(queries), 8):  # these rows of `out` stay in the L1 cache
        stop = min(first + 8, len(queries))
        for query in range(first, stop):
            for i in range(TILE_ROWS):
                out[query, i] = 0
        for j in range(0, len(tile), 2):
            x, y = tile[j], tile[j + 1]
            for query in range(first, stop):
                a, b, totals = queries[query, j], queries[query, j + 1], out[query]
                if metric.kind == HAMMING:
                    for i in range(TILE_ROWS):
                        totals[i] += np.float32(a != x[i]) + np.float32(b != y[i])
                elif metric.p == 1:
                    for i in range(TILE_ROWS):
                        totals[i] += abs(a - x[i]) + abs(b - y[i])
                else:
                    for i in range(TILE_ROWS):
                        totals[i] = max(totals[i], abs(a - x[i]), abs(b - y[i]))
