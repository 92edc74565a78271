"""Depth-first search of a `KDTree`. For cosine, its boxes hold unit vectors, between which the
cosine distance is half the squared Euclidean one."""

import numpy as np

from scratchlab.models.neighbors.distances import (
    COSINE,
    HAMMING,
    Metric,
    add_term,
    compute_reduced_distance,
)
from scratchlab.models.neighbors.engine import compilation
from scratchlab.models.neighbors.engine.compilation import Array, Arrays, jit_internal, jit_loop
from scratchlab.models.neighbors.engine.dense_rows import Task
from scratchlab.models.neighbors.engine.heap import push_if_nearer

LANE_COUNT = 64  # the number of a leaf's rows whose bounds are computed together
RELATIVE_MARGIN = 1e-10  # well above the rounding error of any float64 sum here

jit_bound = jit_internal(fastmath={*compilation.REORDER_SUMS, "nnan", "nsz"}, forceinline=True)


@jit_loop
def traverse_tree(
    task: Task, query_points: Array, nodes: Arrays, buffers: Arrays, max_visited_count: int
) -> tuple[int, int]:
    """Visit the nearer child first, and skip every box beyond the k-th best row. In a leaf, compute
    distances only to rows whose cells are near enough.

    Stop after the query that exceeds `max_visited_count` rows in all. Return the number of finished
    queries, and the number of rows visited.
    """
    X, queries, metric, zero, distances, indices = task
    order, spans, children, boxes, scales, cells = nodes
    stack, stack_bounds, grid_point, estimates = buffers
    feature_count, visited_count = X.shape[1], 0
    for query_index in range(len(queries)):
        if visited_count > max_visited_count:
            return query_index, visited_count
        query, point = queries[query_index], query_points[query_index]
        heap_distances, heap_indices = distances[query_index], indices[query_index]
        stack[0], stack_bounds[0], stack_size, radius = 0, 0.0, 1, np.inf
        if metric.kind == COSINE and compute_reduced_distance(query, query, metric, zero) > 0:
            for row in range(len(heap_indices)):  # a query of zeros is at distance 1 from all rows
                push_if_nearer(heap_distances, heap_indices, 1.0, row)
            continue
        while stack_size:
            stack_size -= 1
            node = stack[stack_size]
            if stack_bounds[stack_size] > heap_distances[0]:
                continue
            child = children[node]
            if child > 0:
                left, right = _compute_box_bounds(point, boxes, child, metric)
                stack[stack_size] = child + (left <= right)
                stack[stack_size + 1] = child + (left > right)
                stack_bounds[stack_size] = max(left, right)
                stack_bounds[stack_size + 1] = min(left, right)
                stack_size += 2
                continue

            start, stop, scale = spans[node, 0], spans[node, 1], scales[node]
            if child < 0:  # duplicates of one row, by ascending index
                distance = compute_reduced_distance(query, X[order[start]], metric, zero)
                for i in range(start, stop):
                    visited_count += 1
                    row = int(np.intp(order[i]))
                    if not push_if_nearer(heap_distances, heap_indices, distance, row):
                        break
                radius = _compute_radius(heap_distances[0], metric)
                continue
            visited_count += stop - start
            for j in range(feature_count):  # clipped to fit float32
                grid_point[j] = min(max((point[j] - boxes[node, 0, j]) * scale, -1e9), 1e9)
            for first in range(start, stop, LANE_COUNT):
                lane_cells = cells[start * feature_count + first - start :]
                _compute_cell_distances(grid_point, lane_cells, stop - start, metric.p, estimates)
                threshold = _compute_grid_threshold(radius * scale, feature_count, metric.p)
                candidates = np.uint64(0)
                for i in range(LANE_COUNT):
                    candidates |= np.uint64(estimates[i] <= threshold) << np.uint64(i)
                while candidates:
                    i = compilation.count_trailing_zeros(candidates)
                    candidates &= candidates - np.uint64(1)
                    if first + i >= stop:
                        break
                    if estimates[i] > threshold:
                        continue
                    row = int(np.intp(order[first + i]))
                    distance = compute_reduced_distance(query, X[row], metric, zero)
                    if push_if_nearer(heap_distances, heap_indices, distance, row):
                        radius = _compute_radius(heap_distances[0], metric)
                        threshold = _compute_grid_threshold(radius * scale, feature_count, metric.p)
    return len(queries), visited_count


@jit_bound
def _compute_box_bounds(point: Array, boxes: Array, node: int, metric: Metric) -> tuple[float, ...]:
    """Return lower bounds on the distance to any row in `node`, and to any row in `node + 1`."""
    left = right = 0.0
    a, b = boxes[np.uintp(node)], boxes[np.uintp(node + 1)]
    if metric.p == 2:  # a loop of its own, so that its sums are vectorized
        for j in range(len(point)):
            left += (point[j] - min(max(point[j], a[0, j]), a[1, j])) ** 2
            right += (point[j] - min(max(point[j], b[0, j]), b[1, j])) ** 2
    else:
        for j in range(len(point)):
            left = add_term(left, point[j] - min(max(point[j], a[0, j]), a[1, j]), metric)
            right = add_term(right, point[j] - min(max(point[j], b[0, j]), b[1, j]), metric)
    if metric.kind == COSINE:
        return left / 2 - 1e-14, right / 2 - 1e-14
    return left * (1 - RELATIVE_MARGIN), right * (1 - RELATIVE_MARGIN)


@jit_internal(forceinline=True)
def _compute_radius(distance: float, metric: Metric) -> float:
    """Return the radius, in the grid's norm, that contains every row within `distance`."""
    distance = distance * (1 + RELATIVE_MARGIN) + 1e-290
    if metric.p == 2:
        return np.sqrt(2 * distance + 1e-13 if metric.kind == COSINE else distance)
    if metric.kind == HAMMING:
        return np.inf
    return distance if metric.p == 1 or metric.p == np.inf else distance ** (1 / metric.p)


@jit_bound
def _compute_cell_distances(point: Array, cells: Array, stride: int, p: float, out: Array) -> None:
    """Compute the distances from `point` to `cells` in the grid's norm: squared Euclidean,
    Manhattan or Chebyshev, whichever is the largest that never exceeds the p-norm."""
    for i in range(LANE_COUNT):
        out[i] = 0
    for j in range(len(point)):
        coordinate, first = point[j], np.uintp(j * stride)
        if p == 2:
            for i in range(LANE_COUNT):
                difference = coordinate - np.float32(cells[first + np.uintp(i)])
                out[i] += difference * difference
        elif p <= 1:
            for i in range(LANE_COUNT):
                out[i] += abs(coordinate - np.float32(cells[first + np.uintp(i)]))
        else:
            for i in range(LANE_COUNT):
                out[i] = max(out[i], abs(coordinate - np.float32(cells[first + np.uintp(i)])))


@jit_internal(forceinline=True)
def _compute_grid_threshold(radius: float, feature_count: int, p: float) -> np.float32:
    """Return `radius` (in cells) plus the quantization error of half a cell per feature."""
    radius = min(radius, 1e15)  # fits float32 when squared, and exceeds every clipped distance
    if p == 2:
        return np.float32((1.001 * radius + 0.51 * np.sqrt(feature_count)) ** 2)
    return np.float32(1.001 * radius + 0.51 * (feature_count if p <= 1 else 1))
