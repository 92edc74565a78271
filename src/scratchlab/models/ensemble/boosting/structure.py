"""Fitted trees as arrays, and the additive model F(x) = F_0 + sum_m f_m(x) that they form."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from scratchlab.models.ensemble.boosting.engine import traversal
from scratchlab.runtime.arrays import BoolArray, FloatArray, IndexArray, Matrix
from scratchlab.runtime.threads import parallel_map, split_range

CATEGORY_BYTES = 32
MAX_ROWS_PER_BLOCK = 1024
MAX_BLOCK_SIZE = 1 << 20  # the number of a block's values, or of its leaves
MAX_STAGED_LEAF_COUNT = 1 << 22


@dataclass(eq=False, repr=False)
class Trees:
    """The nodes of all trees, by iteration and then by output.

    The field names are keys of the saved-model format.
    """

    node_counts: IndexArray  # (trees,)
    left_child: NDArray[np.int32]  # within its tree, or -1; the right child follows it
    feature: NDArray[np.int32]  # -1 for a leaf
    threshold: FloatArray  # values up to it go left; NaN for a leaf or a split of categories
    missing_goes_left: BoolArray
    left_categories: NDArray[np.uint8]  # (splits of categories, 32): a bit per code; 0 is for NaN
    value: FloatArray  # the Newton step times the learning rate
    gain: NDArray[np.float32]
    row_count: NDArray[np.uint32]

    def __post_init__(self) -> None:
        self.left_categories = self.left_categories.copy()  # a read-only array would recompile

    def get_arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def concatenate(self, later_trees: Self) -> Trees:
        arrays = zip(self.get_arrays().values(), later_trees.get_arrays().values(), strict=True)
        return Trees(*map(np.concatenate, arrays))

    @cached_property
    def roots(self) -> IndexArray:
        return self.node_counts.cumsum() - self.node_counts

    @cached_property
    def used_features(self) -> IndexArray:
        return np.unique(self.feature[self.feature >= 0]).astype(np.intp)

    @cached_property
    def traversal_nodes(self) -> NDArray[Any]:
        nodes, is_split = np.empty(len(self.value), traversal.TRAVERSAL_NODE), self.feature >= 0
        has_categories = is_split & np.isnan(self.threshold)
        nodes["threshold"], nodes["value"] = self.threshold, self.value
        nodes["left_child"] = self.left_child + is_split * self.roots.repeat(self.node_counts)
        nodes["column"] = self.used_features.searchsorted(self.feature)
        nodes["category_set"] = has_categories.cumsum() * has_categories - 1
        nodes["missing_goes_left"] = self.missing_goes_left
        return nodes

    @cached_property
    def parents(self) -> IndexArray:
        """Each node's parent, or -1 for a root."""
        parents, splits = np.full(len(self.value), -1), np.flatnonzero(self.feature >= 0)
        left_children = self.traversal_nodes["left_child"][splits]
        parents[left_children] = parents[left_children + 1] = splits
        return parents

    def compute_scores(
        self, X: Matrix, initial_scores: FloatArray, n_jobs: int | None
    ) -> FloatArray:
        """Return F(x) for each row of an array or a CSR, with the shape (outputs, rows)."""
        scores = initial_scores[:, None].repeat(X.shape[0], 1)

        def add_block(rows: slice) -> None:
            leaves = self.find_leaves(X, rows, self.roots)
            traversal.add_leaf_values(leaves, self.traversal_nodes, scores, rows.start)

        parallel_map(add_block, self._split_rows(X.shape[0], len(self.roots)), n_jobs)
        return scores

    def iterate_scores(
        self, X: Matrix, initial_scores: FloatArray, n_jobs: int | None
    ) -> Iterator[FloatArray]:
        """Yield the result of `compute_scores` after each iteration."""
        scores = initial_scores[:, None].repeat(X.shape[0], 1)
        iteration_count = max(1, MAX_STAGED_LEAF_COUNT // scores.size)
        for trees in split_range(len(self.roots), iteration_count * len(scores)):
            roots = self.roots[trees]
            blocks = parallel_map(
                lambda rows, roots=roots: self.find_leaves(X, rows, roots),  # type: ignore[misc]
                self._split_rows(X.shape[0], len(roots)),
                n_jobs,
            )
            for leaves in np.hstack(blocks).reshape(-1, *scores.shape):
                traversal.add_leaf_values(leaves, self.traversal_nodes, scores, 0)
                yield scores.copy()

    def compute_contributions(self, X: Matrix, output_count: int) -> tuple[IndexArray, FloatArray]:
        """Return the features on the paths of one row, and the (features, outputs) sums of steps.

        A step from a node to its child changes the value, and that change belongs to the feature.
        """
        nodes = self.find_leaves(X, slice(0, 1), self.roots)[:, 0].astype(np.intp)
        outputs = np.arange(len(nodes)) % output_count
        sums = np.zeros((len(self.used_features), output_count))
        is_on_path = np.zeros(len(sums), bool)
        while (has_parent := self.parents[nodes] >= 0).any():
            children, outputs = nodes[has_parent], outputs[has_parent]
            nodes = self.parents[children]
            columns = self.traversal_nodes["column"][nodes]
            np.add.at(sums, (columns, outputs), self.value[children] - self.value[nodes])
            is_on_path[columns] = True
        return self.used_features[is_on_path], sums[is_on_path]

    def find_leaves(self, X: Matrix, rows: slice, roots: IndexArray) -> NDArray[np.uint32]:
        """Return the leaf that each of `X[rows]` reaches from each root, as (roots, rows)."""
        columns, row_count = self._select_used_features(X, rows), rows.stop - rows.start
        leaves = np.empty((len(roots), row_count), np.uint32)
        buffer, nodes = np.empty((6, row_count), np.uint32), self.traversal_nodes
        traversal.find_leaves(columns, nodes, self.left_categories, roots, leaves, buffer)
        return leaves

    def _select_used_features(self, X: Matrix, rows: slice) -> FloatArray:
        features = self.used_features
        if isinstance(X, np.ndarray):
            return np.ascontiguousarray(X[rows].T[features], np.float64)
        offsets = X.indptr[rows.start : rows.stop + 1]
        entries, block = slice(offsets[0], offsets[-1]), np.zeros((len(features), len(offsets) - 1))
        if len(features):
            columns = features[:-1].searchsorted(X.indices[entries])
            is_used = features[columns] == X.indices[entries]
            row_indices = np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])
            block[columns[is_used], row_indices[is_used]] = X.data[entries][is_used]
        return block

    def _split_rows(self, row_count: int, tree_count: int) -> list[slice]:
        width = max(len(self.used_features), tree_count, 1)
        return split_range(row_count, min(max(1, MAX_BLOCK_SIZE // width), MAX_ROWS_PER_BLOCK))
