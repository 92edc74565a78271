"""A fitted tree as arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from scratchlab.models.tree import criteria
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.engine.traversal import LEAF, traverse_rows
from scratchlab.models.validation import as_dense_rows
from scratchlab.runtime.arrays import BoolArray, FloatArray, Matrix

MISSING_POLICIES = {
    "all_branches": criteria.ALL_BRANCHES,
    "no_branch": criteria.NO_BRANCH,
    "heavier_branch": criteria.HEAVIER_BRANCH,
}
_EMPTY_INDICES = np.empty(0, np.int64)


@dataclass(eq=False, repr=False)
class Tree:
    """Nodes are in breadth-first order. The field names are keys of the saved-model format."""

    child_offsets: Array  # (nodes + 1,): node i has the children range(offsets[i], offsets[i + 1])
    feature: Array  # (nodes,)
    threshold: Array  # (nodes,): values up to it go left; NaN if the split has none
    missing_branch: Array  # (nodes,): negative if `missing_policy` applies
    value_offsets: Array  # (nodes + 1,): each node's range in the next two arrays
    split_values: Array  # the sorted values of each split that has no threshold
    value_branch: Array  # the branch of each of those values
    gain: Array  # (nodes,)
    class_weights: Array  # (nodes, classes)
    weighted_n_node_samples: Array  # (nodes,)
    n_node_samples: Array  # (nodes,)
    criterion: str  # "gini" or "entropy"
    missing_policy: str  # a key of MISSING_POLICIES

    @property
    def node_count(self) -> int:
        return len(self.feature)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.feature == LEAF))

    @property
    def max_depth(self) -> int:
        return int(self.depth[-1])

    @property
    def depth(self) -> Array:
        level_offsets = [0]
        while level_offsets[-1] < self.node_count:
            level_offsets.append(self.child_offsets[level_offsets[-1]])
        return np.arange(len(level_offsets) - 1).repeat(np.diff(level_offsets))

    @property
    def parent(self) -> Array:
        """Each node's parent, or -1 for the root."""
        return np.append(-1, np.arange(self.node_count).repeat(np.diff(self.child_offsets)))

    @property
    def children_left(self) -> Array:
        """Each node's first child, or -1."""
        return np.where(self.feature == LEAF, -1, self.child_offsets[:-1])

    @property
    def children_right(self) -> Array:
        """Each node's last child, or -1."""
        return np.where(self.feature == LEAF, -1, self.child_offsets[1:] - 1)

    @property
    def value(self) -> FloatArray:
        """The class fractions, in scikit-learn's shape (nodes, 1, classes)."""
        return self.compute_class_fractions(np.arange(self.node_count))[:, None]

    @cached_property
    def impurity(self) -> FloatArray:
        is_gini = self.criterion == "gini"
        formula = criteria.compute_gini_impurity if is_gini else criteria.compute_entropy
        nodes = zip(self.class_weights, self.weighted_n_node_samples, strict=True)
        return np.array([formula(*node) for node in nodes])

    @property
    def impurity_decrease(self) -> FloatArray:
        """Each split's gain times its node's fraction of the training weight."""
        return self.gain * self.weighted_n_node_samples / self.weighted_n_node_samples[0]

    def compute_class_fractions(self, nodes: Array) -> FloatArray:
        """Return p_k = w_k / |S| at each of `nodes`, with shape (len(nodes), classes)."""
        fractions = self.class_weights.take(nodes, axis=0)
        fractions /= self.weighted_n_node_samples[nodes, None]
        return fractions

    def predict_proba(self, X: Matrix) -> FloatArray:
        """Return the class fractions of each row's terminal nodes, with shape (rows, classes)."""
        batches = []
        for rows, nodes, fractions in self.find_terminal_nodes(X):
            batch = self.compute_class_fractions(nodes)
            if len(rows) > rows[-1] - rows[0] + 1:
                batch *= fractions[:, None]
                batch = np.add.reduceat(batch, np.flatnonzero(np.diff(rows, prepend=-1)))
                batch /= batch.sum(axis=1, keepdims=True)
            batches.append(batch)
        return batches[0] if len(batches) == 1 else np.vstack(batches)

    def find_terminal_nodes(self, X: Matrix) -> Iterator[tuple[Array, Array, FloatArray]]:
        """Yield batches of `rows, nodes, fractions`: where each row of an array or a CSR stops.

        A row stops at one node, unless a missing value divides it among several branches.
        """
        if sparse.issparse(X):
            matrix = as_dense_rows(X.data), X.indices.astype(np.int64), X.indptr.astype(np.int64)
        else:
            matrix = as_dense_rows(X).ravel(), _EMPTY_INDICES, _EMPTY_INDICES
        policy = MISSING_POLICIES[self.missing_policy]
        max_nodes_per_row = self.node_count if policy == criteria.ALL_BRANCHES else 1
        row, size = 0, X.shape[0] + 2 * max_nodes_per_row
        while row < X.shape[0]:
            rows, nodes = np.empty(size, np.int64), np.empty(size, np.int64)
            fractions = np.empty(size)
            row, count = traverse_rows(
                (*matrix, *X.shape),
                (self.child_offsets, self.feature, self.threshold, self.weighted_n_node_samples),
                (self.missing_branch, self.value_offsets, self.split_values, self.value_branch),
                policy,
                row,
                (rows, nodes, fractions, size - max_nodes_per_row),
            )
            yield rows[:count], nodes[:count], fractions[:count]

    def build_path_matrix(self, nodes: Array) -> Matrix:
        """Return a sparse indicator of the path from the root to each of `nodes`, one per row."""
        offsets, parent = np.append(0, self.depth[nodes] + 1).cumsum(), self.parent
        path, indices = np.empty(offsets[-1], np.int64), offsets[1:] - 1
        shape = len(nodes), len(parent)
        while len(nodes):
            path[indices] = nodes
            nodes, indices = parent[nodes[nodes > 0]], indices[nodes > 0] - 1
        return sparse.csr_matrix((np.ones_like(path), path, offsets), shape)

    def collapse_nodes(self, becomes_leaf: BoolArray) -> Tree:
        """Return a copy in which the nodes marked in `becomes_leaf` are leaves."""
        is_split = (self.feature != LEAF) & ~becomes_leaf
        is_kept, ancestor = np.append(True, is_split[self.parent[1:]]), np.maximum(self.parent, 0)
        while ancestor.any():  # each iteration doubles the distance to the ancestor
            is_kept, ancestor = is_kept & is_kept[ancestor], ancestor[ancestor]
        is_split &= is_kept
        value_counts = np.diff(self.value_offsets)
        is_value_kept = is_split.repeat(value_counts)
        return Tree(
            child_offsets=np.append(1, (np.diff(self.child_offsets) * is_split)[is_kept]).cumsum(),
            feature=np.where(is_split, self.feature, LEAF)[is_kept],
            threshold=np.where(is_split, self.threshold, np.nan)[is_kept],
            missing_branch=np.where(is_split, self.missing_branch, criteria.NO_BRANCH)[is_kept],
            value_offsets=np.append(0, (value_counts * is_split)[is_kept]).cumsum(),
            split_values=self.split_values[is_value_kept],
            value_branch=self.value_branch[is_value_kept],
            gain=(self.gain * is_split)[is_kept],
            class_weights=self.class_weights[is_kept],
            weighted_n_node_samples=self.weighted_n_node_samples[is_kept],
            n_node_samples=self.n_node_samples[is_kept],
            criterion=self.criterion,
            missing_policy=self.missing_policy,
        )
