"""Search in few dimensions: a tree of bounding boxes, most of which a query never visits."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from scratchlab.models.neighbors.distances import Metric
from scratchlab.models.neighbors.engine import dense_rows
from scratchlab.models.neighbors.engine.compilation import Array, Arrays, jit_internal, jit_loop
from scratchlab.models.neighbors.engine.heap import create_heaps
from scratchlab.models.neighbors.engine.kd_traversal import LANE_COUNT, traverse_tree
from scratchlab.models.validation import as_readonly_array
from scratchlab.runtime.arrays import Matrix
from scratchlab.runtime.threads import parallel_map, raise_if_cancelled, split_range

LEAF, DUPLICATES_LEAF = 0, -1


@dataclass
class KDTree:
    """Node i holds the rows `order[spans[i, 0]:spans[i, 1]]`, which lie in `boxes[i]` (lower and
    upper corner). Its children are `children[i]` and the next node, unless it is a leaf.

    A leaf's box is a grid, with `scales[i]` cells per unit and 256 along its longest side. `cells`
    holds each row's cell, a byte per feature: leaf by leaf, and feature by feature within a leaf.
    """

    X: Array
    metric: Metric
    nodes: Arrays  # order, spans, children, boxes, scales, cells
    depth: int
    is_faster_than_brute_force: bool = True  # even for many queries

    @classmethod
    def build(cls, X: Array, metric: Metric, leaf_size: int, n_jobs: int | None) -> Self:
        """Level by level, split each box across its longest side at the mean of its rows."""
        points = as_readonly_array(dense_rows.compute_coordinates(X, metric))
        order = np.arange(len(X), dtype=np.int32)
        rows = points, as_readonly_array(X, points.dtype), order, np.empty_like(order)

        def split_block(block: slice) -> None:
            _split_nodes(rows, leaf_size, spans[block], boxes[block], splits[block])

        levels = []
        spans, node_count = np.array([[0, len(X)]], dtype=np.int32), 0
        while len(spans):
            boxes, splits = np.empty((len(spans), 2, X.shape[1])), np.empty(len(spans), np.int32)
            block_size = max(1, len(spans) * 20_000 // len(X))
            parallel_map(split_block, split_range(len(spans), block_size), n_jobs)
            node_count += len(spans)
            is_split = splits > 0
            children = np.where(is_split, node_count + 2 * is_split.cumsum() - 2, splits)
            levels.append((spans, children, boxes))
            halves = spans[is_split, 0], splits[is_split], splits[is_split], spans[is_split, 1]
            spans = np.column_stack(halves).reshape(-1, 2)
        spans, children, boxes = map(np.concatenate, zip(*levels, strict=True))

        cells = np.zeros(X.size + LANE_COUNT, np.uint8)  # the traversal always reads every lane
        nodes = order, spans, children, boxes, np.zeros(node_count), cells
        leaves = np.flatnonzero(children == LEAF)
        blocks = split_range(len(leaves), max(1, 16_384 // leaf_size))
        parallel_map(lambda block: _quantize_leaves(points, leaves[block], nodes), blocks, n_jobs)
        return cls(X, metric, nodes, len(levels))

    def search(self, queries: Matrix, distances: Array, indices: Array, n_jobs: int | None) -> None:
        """Fill the heaps `distances` and `indices`."""
        queries, query_order = dense_rows.convert_queries(self.X, queries), np.arange(len(indices))
        if len(queries) > 2000 and self.X.nbytes > 1 << 20:
            # Adjacent queries visit the same boxes, which are then in the cache.
            query_order, *_ = self.build(queries, self.metric, 32, n_jobs).nodes

        def search_block(block: slice) -> None:
            query_indices = query_order[block]
            heaps = distances[query_indices], indices[query_indices]
            self._traverse(queries[query_indices], *heaps)
            distances[query_indices], indices[query_indices] = heaps

        block_size = 1024 if self.X.nbytes <= 1 << 20 else min(1024, 16 + len(queries) // 8)
        parallel_map(search_block, split_range(len(queries), block_size), n_jobs)

    def estimate_visited_rows(self) -> float:
        """Return the mean number of rows in the leaves that a sample of queries visits."""
        queries = self.X[:: max(1, len(self.X) // 32)]
        return self._traverse(queries, *create_heaps(len(queries), 6)) / len(queries)

    def _traverse(self, queries: Array, distances: Array, indices: Array) -> int:
        stack = np.empty(self.depth + 1, np.intp), np.empty(self.depth + 1)
        buffers = *stack, np.empty(self.X.shape[1], np.float32), np.empty(LANE_COUNT, np.float32)
        nodes = tuple(map(as_readonly_array, self.nodes))
        points = as_readonly_array(dense_rows.compute_coordinates(queries, self.metric), np.float64)
        max_count = dense_rows.count_distances_per_call(self.X.shape[1], self.metric)
        start = total_visited_count = 0
        while start < len(queries):
            raise_if_cancelled()
            heaps = distances[start:], indices[start:]
            task = dense_rows.create_task(self.X, queries[start:], self.metric, *heaps)
            query_count, visited_count = traverse_tree(
                task, points[start:], nodes, buffers, max_count
            )
            start += query_count
            total_visited_count += visited_count
        return total_visited_count


@jit_loop
def _split_nodes(rows: Arrays, leaf_size: int, spans: Array, boxes: Array, splits: Array) -> None:
    """Compute each node's box, and partition its rows. The partition is stable, so a leaf of
    duplicates lists them by index."""
    points, X, order, buffer = rows
    for node in range(len(spans)):
        start, stop = spans[node, 0], spans[node, 1]
        members, right_members, coordinates = order[start:stop], buffer[start:stop], points
        axis, threshold = _find_split(points, members, boxes[node])
        if axis < 0:  # under cosine, different rows can have the same unit vector
            coordinates = X
            axis, threshold = _find_split(X, members, boxes[node, :0])
        if axis < 0:
            splits[node] = DUPLICATES_LEAF
        elif len(members) <= 2 * leaf_size:  # as in scikit-learn
            splits[node] = LEAF
        else:
            left_count = right_count = 0
            for i in range(len(members)):
                row = members[i]
                members[left_count] = right_members[right_count] = row  # both, to avoid a branch
                is_left = coordinates[np.uint32(row), axis] <= threshold
                left_count, right_count = left_count + is_left, right_count + (not is_left)
            for i in range(right_count):
                members[left_count + i] = right_members[i]
            splits[node] = start + left_count


@jit_internal
def _find_split(points: Array, members: Array, box: Array) -> tuple[int, float]:
    """Return the axis (−1 if all rows are equal) and the threshold. Fill `box` unless empty."""
    max_extent, axis, threshold = 0.0, -1, 0.0
    for j in range(points.shape[1]):
        low, high, total = np.inf, -np.inf, 0.0
        for i in range(len(members)):
            value = np.float64(points[np.uint32(members[i]), j])
            low, high, total = min(low, value), max(high, value), total + value
        if len(box):
            box[0, j], box[1, j] = low, high
        if high - low > max_extent:
            mean = total / len(members)
            max_extent, axis, threshold = high - low, j, mean if low <= mean < high else low
    return axis, threshold


@jit_loop
def _quantize_leaves(points: Array, leaves: Array, nodes: Arrays) -> None:
    order, spans, _, boxes, scales, cells = nodes
    feature_count = points.shape[1]
    for leaf in leaves:
        start, stop, max_extent = spans[leaf, 0], spans[leaf, 1], 1e-300
        for j in range(feature_count):
            max_extent = max(max_extent, boxes[leaf, 1, j] - boxes[leaf, 0, j])
        scale = scales[leaf] = 255 / max_extent
        for i in range(stop - start):
            point = points[order[start + i]]
            for j in range(feature_count):
                cell = (point[j] - boxes[leaf, 0, j]) * scale + 0.5
                cells[start * feature_count + j * (stop - start) + i] = np.uint8(cell)
