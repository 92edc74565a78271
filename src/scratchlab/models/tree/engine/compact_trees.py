"""Operations on `CompactTrees`, and their conversion to and from `Tree`."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from scratchlab.models.tree.engine import compact_traversal as traversal
from scratchlab.models.tree.engine.compact_traversal import CompactTrees
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.structure import LEAF, Tree
from scratchlab.models.validation import as_dense_rows, as_sparse_rows
from scratchlab.runtime.arrays import FloatArray, Matrix
from scratchlab.runtime.threads import parallel_map, split_range

DESCENTS_PER_BLOCK = 2**17
_NODE_DTYPES = {
    "child_distance": np.int32,
    "feature": np.int32,
    "threshold": np.float64,
    "missing_branch": np.int8,
    "gain": np.float64,
    "weight": np.float64,
    "row_count": np.int32,
}


def allocate_tree(node_count: int, entry_count: int) -> CompactTrees:
    return CompactTrees(
        roots=np.array([0, node_count]),
        **{name: np.empty(node_count, dtype) for name, dtype in _NODE_DTYPES.items()},
        entry_offsets=np.empty(node_count + 1, np.int64),
        entry_keys=np.empty(entry_count, np.int32),
        entry_values=np.empty(entry_count),
    )


def concatenate_trees(parts: list[CompactTrees]) -> CompactTrees:
    """Return all trees of `parts`. It empties the list, so that one field at a time is copied."""
    fields = dict(zip(CompactTrees._fields, zip(*parts, strict=True), strict=True))
    parts.clear()
    for name in ("roots", "entry_offsets"):
        fields[name] = np.zeros(1, np.int64), *(ends[1:] - ends[:-1] for ends in fields[name])
    trees = CompactTrees(*(np.concatenate(fields.pop(name)) for name in CompactTrees._fields))
    for counts in (trees.roots, trees.entry_offsets):
        counts.cumsum(out=counts)
    return trees


def select_tree(trees: CompactTrees, index: int) -> CompactTrees:
    start, stop = trees.roots[index : index + 2]
    offsets = trees.entry_offsets[start : stop + 1]
    entries = slice(offsets[0], offsets[-1])
    return CompactTrees(
        roots=np.array([0, stop - start]),
        **{name: getattr(trees, name)[start:stop] for name in _NODE_DTYPES},
        entry_offsets=offsets - offsets[0],
        entry_keys=trees.entry_keys[entries],
        entry_values=trees.entry_values[entries],
    )


def find_leaves(trees: CompactTrees, X: Matrix, rows: slice) -> Array:
    """Return the leaf of each of `X[rows]` in each tree, with shape (trees, rows)."""
    tree_count = len(trees.roots) - 1
    leaves = np.empty((tree_count, rows.stop - rows.start), np.int64)
    if sparse.issparse(X):
        masks, stack = np.zeros(X.shape[1], np.int64), np.empty((traversal.MASK_BITS, 2), np.int64)
        traversal.find_sparse_leaves(as_sparse_rows(X, rows), trees, masks, stack, leaves)
    else:
        scratch = np.empty((2, traversal.BATCH_SIZE), np.int64)
        traversal.find_dense_leaves(as_dense_rows(X[rows]), trees, scratch, leaves.ravel())
    return leaves


def map_leaves(
    function: Callable[[Array, slice], Array], trees: CompactTrees, X: Matrix, n_jobs: int | None
) -> Array:
    """Concatenate `function(leaves, rows)` over blocks of rows, which start at multiples of 8."""
    block_size = 8 * min(512, 1 + DESCENTS_PER_BLOCK // 8 // (len(trees.roots) - 1))
    blocks = split_range(X.shape[0], block_size)
    results = parallel_map(lambda rows: function(find_leaves(trees, X, rows), rows), blocks, n_jobs)
    return np.concatenate(results)


def sum_class_fractions(trees: CompactTrees, leaves: Array, class_count: int) -> FloatArray:
    """Return the sum over the trees of the class fractions at `leaves`, as (rows, classes)."""
    sums = np.zeros((leaves.shape[1], class_count))
    traversal.add_class_fractions(trees, leaves, sums)
    return sums


def sum_majority_votes(
    trees: CompactTrees, leaves: Array, votes: FloatArray, class_count: int
) -> FloatArray:
    """Return the (rows, classes) sums of each tree's vote for the majority class of its leaf."""
    row_count = leaves.shape[1]
    traversal.replace_by_majority_classes(trees, leaves.ravel())
    cells = (leaves + np.arange(row_count) * class_count).ravel()
    sums = np.bincount(cells, votes.repeat(row_count), row_count * class_count)
    return sums.reshape(row_count, class_count)


def predict_classes(tree: CompactTrees, X: Matrix, n_jobs: int | None) -> Array:
    """Return the majority class of each row's leaf in one tree."""

    def predict_block(rows: slice) -> Array:
        leaves = find_leaves(tree, X, rows)[0]
        traversal.replace_by_majority_classes(tree, leaves)
        return leaves

    blocks = split_range(X.shape[0], DESCENTS_PER_BLOCK)
    return np.concatenate(parallel_map(predict_block, blocks, n_jobs))


def as_rows(X: Matrix) -> Matrix:
    """Return `X` in a layout that `find_leaves` does not have to convert again."""
    return X if sparse.issparse(X) else as_dense_rows(X)


def find_paths(trees: CompactTrees, leaves: Array) -> Array:
    """Return the nodes from the leaf to the root of each tree in turn. `leaves` is (trees,)."""
    paths = np.empty(traversal.trace_paths(trees, leaves, np.empty(0, np.int64)), np.int64)
    traversal.trace_paths(trees, leaves, paths)
    return paths


def compute_path_fractions(trees: CompactTrees, paths: Array, class_count: int) -> FloatArray:
    """Return the class fractions at each node of `paths`, with shape (len(paths), classes)."""
    weights, owners = np.zeros((len(paths), class_count)), np.full(len(trees.feature), -1, np.int32)
    traversal.sum_path_weights(trees, paths, owners, weights)
    return weights / trees.weight[paths, None]


def compute_importances(trees: CompactTrees, feature_count: int) -> Iterator[FloatArray]:
    """Yield, for each tree, each feature's fraction of its total impurity decrease."""
    for start, stop in pairwise(trees.roots.tolist()):
        decreases = trees.gain[start:stop] * trees.weight[start:stop]  # 0 at a leaf
        sums = np.bincount(trees.feature[start:stop].clip(0), decreases, feature_count)
        yield sums / (sums.sum() or 1.0)


def compress_tree(tree: Tree) -> CompactTrees:
    """Return a CART `tree` in the compact form."""
    is_leaf, nodes = tree.feature == LEAF, np.arange(tree.node_count)
    leaves, labels = np.nonzero(tree.class_weights * is_leaf[:, None])
    entry_nodes = np.append(leaves, nodes.repeat(np.diff(tree.value_offsets)))
    order = entry_nodes.argsort(kind="stable")
    return CompactTrees(
        roots=np.array([0, tree.node_count]),
        child_distance=np.where(is_leaf, 0, tree.child_offsets[:-1] - nodes).astype(np.int32),
        feature=tree.feature.astype(np.int32),
        threshold=tree.threshold,
        missing_branch=tree.missing_branch.astype(np.int8),
        gain=tree.gain,
        weight=tree.weighted_n_node_samples,
        row_count=tree.n_node_samples.astype(np.int32),
        entry_offsets=entry_nodes[order].searchsorted(np.arange(tree.node_count + 1)),
        entry_keys=np.append(labels, tree.split_values)[order].astype(np.int32),
        entry_values=np.append(tree.class_weights[leaves, labels], tree.value_branch)[order],
    )


class ExpandedTree(Tree):
    """A `Tree` made from one compact tree. Its `class_weights` are computed on first use."""

    def __init__(self, compact: CompactTrees, class_count: int, use_entropy: bool) -> None:
        self.compact, self.class_count = compact, class_count
        is_split, entry_counts = compact.child_distance > 0, np.diff(compact.entry_offsets)
        is_category = is_split.repeat(entry_counts)
        self.child_offsets = np.append(1, 2 * is_split).cumsum()
        self.feature, self.threshold = compact.feature.astype(np.int64), compact.threshold
        self.missing_branch, self.gain = compact.missing_branch.astype(np.int32), compact.gain
        self.value_offsets = np.append(0, entry_counts * is_split).cumsum()
        self.split_values = compact.entry_keys[is_category].astype(np.float64)
        self.value_branch = compact.entry_values[is_category].astype(np.int32)
        self.weighted_n_node_samples = compact.weight
        self.n_node_samples = compact.row_count.astype(np.int64)
        self.criterion, self.missing_policy = "entropy" if use_entropy else "gini", "heavier_branch"

    @cached_property
    def class_weights(self) -> FloatArray:  # type: ignore[override]
        compact, is_split = self.compact, self.feature != LEAF
        nodes = np.arange(self.node_count).repeat(np.diff(compact.entry_offsets))
        weights, is_class = np.zeros((self.node_count, self.class_count)), ~is_split[nodes]
        weights[nodes[is_class], compact.entry_keys[is_class]] = compact.entry_values[is_class]
        splits = np.flatnonzero(is_split)
        for level in np.split(splits, np.flatnonzero(np.diff(self.depth[splits])) + 1)[::-1]:
            left_children = self.child_offsets[level]
            weights[level] = weights[left_children] + weights[left_children + 1]
        return weights

    def compute_class_fractions(self, nodes: Array) -> FloatArray:
        if self.compact.child_distance[nodes].any():
            return super().compute_class_fractions(nodes)
        return sum_class_fractions(self.compact, nodes[None].copy(), self.class_count)
