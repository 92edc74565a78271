"""Each query's k best rows so far: a max-heap by (distance, index), with the worst at the root.

One row of `distances` and of `indices`, both (queries, k), holds one heap.
"""

import numpy as np

from scratchlab.models.neighbors.engine.compilation import Array, jit_internal, jit_loop


def create_heaps(query_count: int, k: int) -> tuple[Array, Array]:
    """Return `distances` and `indices`, filled with placeholders that every row precedes."""
    shape = query_count, k
    return np.full(shape, np.inf), np.full(shape, np.iinfo(np.intp).max)


@jit_internal
def is_nearer(distance: float, index: int, other_distance: float, other_index: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (index < other_index))


@jit_internal
def _replace_root(distances: Array, indices: Array, distance: float, index: int) -> None:
    parent, left = 0, 1
    while left < len(distances):
        right = min(left + 1, len(distances) - 1)
        is_left_nearer = is_nearer(distances[left], indices[left], distances[right], indices[right])
        child = right if is_left_nearer else left
        if not is_nearer(distance, index, distances[child], indices[child]):
            break
        distances[parent], indices[parent] = distances[child], indices[child]
        parent, left = child, 2 * child + 1
    distances[parent], indices[parent] = distance, index


@jit_internal(forceinline=True)
def push_if_nearer(distances: Array, indices: Array, distance: float, index: int) -> bool:
    """Replace the worst row of one heap if the given row is nearer, and return whether it was."""
    is_accepted = is_nearer(distance, index, distances[0], indices[0])
    if is_accepted:
        _replace_root(distances, indices, distance, index)
    return is_accepted


@jit_loop
def sort_heaps(distances: Array, indices: Array) -> None:
    """Sort each query's neighbors in place, nearest first."""
    for query in range(len(distances)):
        for last in range(distances.shape[1] - 1, 0, -1):
            distance, index = distances[query, last], indices[query, last]
            distances[query, last], indices[query, last] = distances[query, 0], indices[query, 0]
            _replace_root(distances[query, :last], indices[query, :last], distance, index)
