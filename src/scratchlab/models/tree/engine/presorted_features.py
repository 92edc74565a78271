"""The features of the training set, sorted once and then kept sorted within every node.

Each feature lists its non-zero cells by value. Splitting a node partitions its segment of each list
stably among the children, so no node sorts again and zeros are never visited.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import sparse

from scratchlab.models.tree.criteria import ALL_BRANCHES
from scratchlab.models.tree.engine import dtypes
from scratchlab.models.tree.engine.dtypes import FIRST, FLAG_BITS, MISSING, NEGATIVE, SEGMENT, Array
from scratchlab.models.tree.engine.frontier import Partition
from scratchlab.runtime.arrays import Matrix
from scratchlab.runtime.threads import parallel_map, split_range

MIN_BLOCK_SIZE = 2**16  # for fewer entries, a thread costs more than it saves
MAX_BLOCK_SIZE = 2**21  # bounds the time of one compiled call, during which Ctrl-C waits
MAX_BLOCK_COUNT = 32
SORT_SIZE = 2**14  # entries per sort, each of which takes 32 temporary bytes
MIN_ENTRY_LIMIT = 2**29


class PresortedFeatures:
    """The `entries` of an array or a canonical CSC, with `segments` for each block of features."""

    def __init__(self, X: Matrix, n_jobs: int | None) -> None:
        offsets = np.concatenate([[0], _count_non_zeros(X).cumsum()])
        self.n_jobs, self.size = n_jobs, int(offsets[-1])
        self.entry_limit = max(MIN_ENTRY_LIMIT, 4 * self.size)
        self.entries = np.empty(self.size, np.uint32)
        block_size = min(max(MIN_BLOCK_SIZE, self.size // MAX_BLOCK_COUNT), MAX_BLOCK_SIZE)

        def sort_columns(matrix: Matrix, columns: slice, first_feature: int) -> Array:
            values, cells = _extract_non_zeros(matrix, columns)
            # For narrow integers, NumPy's stable sort is a radix sort.
            order = values.argsort(kind="stable" if values.itemsize <= 2 else None)
            values = np.require(values, np.float64, ["C", "W"])
            cursors = offsets[first_feature:][: columns.stop - columns.start].copy()
            segments, last_values = np.empty(len(cursors), SEGMENT), np.full(len(cursors), np.inf)
            count = _build_root_segments(
                (values, cells, order), first_feature, cursors, last_values, self.entries, segments
            )
            return segments[:count]

        def sort_block(block: slice) -> Array:
            # Copying a dense block first reads each cache line of X once.
            matrix, start = (X, 0) if sparse.issparse(X) else (X[:, block].copy("K"), block.start)
            parts = _split_features(offsets, block, SORT_SIZE)
            return dtypes.concatenate_records(
                [
                    sort_columns(matrix, slice(part.start - start, part.stop - start), part.start)
                    for part in parts
                ]
            )

        blocks = _split_features(offsets, slice(0, X.shape[1]), block_size)
        self.segments = parallel_map(sort_block, blocks, n_jobs)

    def map_blocks[Result](self, function: Callable[[int], Result]) -> list[Result]:
        """Call `function` with the index of each block."""
        n_jobs = self.n_jobs if self.size > MIN_BLOCK_SIZE else 1
        return parallel_map(function, range(len(self.segments)), n_jobs)

    def apply_partition(self, partition: Partition) -> None:
        """Divide each segment among its node's children, and drop the segments of leaves."""
        source, branch_count = self.entries, partition.max_branch_count
        spans = [(int(block["start"][0]), int(block["stop"][-1])) for block in self.segments]
        if np.count_nonzero(partition.children["has_fractional_cases"]):
            sizes = self.map_blocks(lambda i: _count_copies(self.segments[i], source, partition))
            if sum(sizes) > self.entry_limit:
                raise ValueError(
                    f"Fractional cases have increased X to {sum(sizes):,} cells, and the limit is "
                    f"{self.entry_limit:,}. Impute some missing values, or lower max_depth."
                )
            spans = list(pairwise(np.cumsum([0, *sizes]).tolist()))
            self.entries = np.empty(sum(sizes), np.uint32)

        def partition_block(block: int) -> int:
            segments, (start, stop) = self.segments[block], spans[block]
            new_segments = np.empty(min(stop - start, len(segments) * branch_count), SEGMENT)
            buffer = np.empty(min(len(partition.branches), len(source)), np.uint32)
            scratch = buffer, np.empty((2, branch_count), np.int64)
            count, end = _partition_segments(
                segments, source, partition, scratch, self.entries, start, new_segments
            )
            self.segments[block] = new_segments[:count]
            return end - start

        self.size = sum(self.map_blocks(partition_block))
        self.segments = [block for block in self.segments if len(block)]


@dtypes.engine_jit
def sample_segments(
    segments: Array, ranks: Array, offsets: Array, is_pending: Array, size: int, sample: Array
) -> int:
    """Copy to `sample` the segments whose feature is among `size` ranks from its node's offset."""
    count = 0
    for index in range(len(segments)):
        segment = segments[index]
        distance = ranks[segment.feature] - offsets[segment.node]
        if is_pending[segment.node] & (distance + len(ranks) * (distance < 0) < size):
            sample[count] = segment
            count += 1
    return count


def _split_features(offsets: Array, features: slice, size: int) -> list[slice]:
    """Split `features` into ranges of about `size` entries, and omit those without entries."""
    starts = offsets.searchsorted(np.arange(offsets[features.start], offsets[features.stop], size))
    edges = [*starts.clip(features.start).tolist(), features.stop]
    return [slice(start, stop) for start, stop in pairwise(edges) if offsets[start] < offsets[stop]]


def _count_non_zeros(X: Matrix) -> Array:
    if sparse.issparse(X):
        return np.diff(X.indptr)
    row_blocks = split_range(len(X), max(1, 2**18 // X.shape[1]))
    return np.add.reduce([(X[rows] != 0).sum(axis=0, dtype=np.int32) for rows in row_blocks])


def _extract_non_zeros(X: Matrix, columns: slice) -> tuple[Array, Array]:
    """Return the non-zero values of `columns`, and their cells as `row * width + column`."""
    if sparse.issparse(X):
        offsets = X.indptr[columns.start : columns.stop + 1]
        stored, width = slice(offsets[0], offsets[-1]), len(offsets) - 1
        cells = X.indices[stored] * np.intp(width) + np.arange(width).repeat(np.diff(offsets))
        return X.data[stored], cells
    values = X[:, columns].ravel()
    cells = (values != 0).nonzero()[0]
    return (values if len(cells) == len(values) else values[cells]), cells


@dtypes.engine_jit
def _build_root_segments(
    block: tuple[Array, Array, Array],
    first_feature: int,
    cursors: Array,
    last_values: Array,
    entries: Array,
    segments: Array,
) -> int:
    """Append a block's cells to their features in order of value. Return the segment count."""
    (values, cells, order), width = block, len(segments)
    for column in range(width):
        segments[column].start = cursors[column]
    for rank in range(len(order)):
        value, cell = values[order[rank]], cells[order[rank]]
        if value == 0:  # a sparse matrix may store zeros
            continue
        row = np.int64(np.uint64(cell) // np.uint64(width))
        column = cell - row * width
        last_value = last_values[column]
        is_first = value != last_value and last_value == last_value
        flags = FIRST * is_first | NEGATIVE * (value < 0) | MISSING * (value != value)
        entries[cursors[column]] = row << FLAG_BITS | flags
        cursors[column] += 1
        last_values[column] = value
    count = 0
    for column in range(width):
        start, segment = segments[column].start, segments[count]
        segment.start, segment.stop = start, cursors[column]
        segment.node, segment.feature = 0, first_feature + column
        count += segment.stop > start
    return count


@dtypes.engine_jit
def _count_copies(segments: Array, entries: Array, partition: Partition) -> int:
    """Return an upper bound on the number of entries in `segments` after `partition`."""
    count, offsets = 0, partition.child_offsets
    for index in range(len(segments)):
        segment = segments[index]
        first, stop = offsets[segment.node], offsets[segment.node + 1]
        count += segment.stop - segment.start
        if first < stop and partition.children[first].has_fractional_cases:
            for position in range(segment.start, segment.stop):
                is_missing = partition.branches[entries[position] >> FLAG_BITS] == ALL_BRANCHES
                count += is_missing * (stop - first - 1)
    return count


@dtypes.engine_jit
def _partition_segments(
    segments: Array,
    entries: Array,
    partition: Partition,
    scratch: tuple[Array, Array],
    target: Array,
    end: int,
    new_segments: Array,
) -> tuple[int, int]:
    """Write the children's entries to `target`, which may be `entries`, from the index `end`."""
    (buffer, counters), count = scratch, 0
    ends = counters[0]
    for index in range(len(segments)):
        segment = segments[index]
        first = partition.child_offsets[segment.node]
        branch_count = partition.child_offsets[segment.node + 1] - first
        if not branch_count:
            continue
        source, output = entries[segment.start : segment.stop], target[end:]
        if branch_count == 2 and not partition.children[first].has_fractional_cases:
            boundary = partition.children[first + 1].start
            ends[0] = _partition_binary(source, partition.new_indices, boundary, buffer, output)
            ends[1] = len(source)
        else:
            siblings = partition.children[first : first + branch_count]
            _partition_multiway(source, partition, siblings, buffer, counters, output)
        start = end
        for branch in range(branch_count):
            if start + ends[branch] > end:
                new_segment = new_segments[count]
                new_segment.start, new_segment.stop = end, start + ends[branch]
                new_segment.node, new_segment.feature = first + branch, segment.feature
                count, end = count + 1, new_segment.stop
    return count, end


@dtypes.engine_step
def _partition_binary(
    source: Array, new_indices: Array, boundary: int, buffer: Array, output: Array
) -> int:
    """Partition in one pass, with no conditional jump to mispredict. Return the left size."""
    right_count = left_flag = right_flag = 0
    for position in range(len(source)):
        entry = source[position]
        case = new_indices[entry >> FLAG_BITS]
        goes_right = int(case >= boundary)
        new_entry = case << FLAG_BITS | entry & (FIRST | NEGATIVE | MISSING)
        output[np.uint64(position - right_count)] = new_entry | left_flag
        buffer[np.uint64(right_count)] = new_entry | right_flag
        # A value's FIRST flag is carried over to the next entry on the other side.
        left_flag = (left_flag | entry) & goes_right
        right_flag = (right_flag | entry) & (1 - goes_right)
        right_count += goes_right
    left_count = len(source) - right_count
    for position in range(right_count):
        output[np.uint64(left_count + position)] = buffer[position]
    return left_count


@dtypes.engine_step
def _partition_multiway(
    source: Array,
    partition: Partition,
    siblings: Array,
    buffer: Array,
    counters: Array,
    output: Array,
) -> None:
    """Partition by a counting sort, which leaves the end of each branch in `counters[0]`."""
    cursors, last_values, branches = counters[0], counters[1], partition.branches
    copies_missing, missing_count = siblings[0].has_fractional_cases, 0
    for branch in range(len(siblings)):
        cursors[branch] = last_values[branch] = 0
    for position in range(len(source)):
        buffer[position] = source[position]
        branch = branches[source[position] >> FLAG_BITS]
        if branch == ALL_BRANCHES:
            missing_count += copies_missing
        else:
            cursors[branch] += 1
    offset = value = 0
    for branch in range(len(siblings)):
        cursors[branch], offset = offset, offset + cursors[branch] + missing_count
    for position in range(len(source)):
        entry = buffer[position]
        value += entry & FIRST
        start = branches[entry >> FLAG_BITS]
        is_missing = start == ALL_BRANCHES
        stop = len(siblings) * copies_missing if is_missing else start + 1
        for branch in range(0 if is_missing else start, stop):
            case = partition.new_indices[entry >> FLAG_BITS] + is_missing * siblings[branch].start
            flags = entry & (NEGATIVE | MISSING) | FIRST * (last_values[branch] != value)
            output[cursors[branch]] = case << FLAG_BITS | flags
            cursors[branch] += 1
            last_values[branch] = value
