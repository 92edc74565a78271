"""The predictions of a random forest and of AdaBoost as sums over the features."""

import numpy as np

from scratchlab.models.tree.engine import compact_trees
from scratchlab.models.tree.engine.compact_traversal import CompactTrees
from scratchlab.runtime.arrays import FloatArray, IndexArray, Matrix


def divide_class_fractions(
    trees: CompactTrees, X: Matrix, class_count: int
) -> tuple[FloatArray, IndexArray, FloatArray]:
    """Return the mean class fractions of the roots, the tested features, and each one's term.

    In one tree, p(leaf) = p(root) + sum over the path of (p(child) - p(parent)). Each difference
    belongs to the feature that the parent tests. `X` is one encoded row.
    """
    paths = compact_trees.find_paths(trees, compact_trees.find_leaves(trees, X, slice(0, 1))[:, 0])
    fractions = compact_trees.compute_path_fractions(trees, paths, class_count)
    fractions /= len(trees.roots) - 1
    parents = np.flatnonzero(trees.child_distance[paths])  # a path lists a child before its parent
    changes = fractions[parents - 1] - fractions[parents]
    root_fractions = fractions[np.isin(paths, trees.roots)].sum(axis=0)
    return root_fractions, *_sum_by_feature(trees.feature[paths[parents]], changes)


def divide_votes(
    trees: CompactTrees, X: Matrix, votes: FloatArray
) -> tuple[FloatArray, IndexArray, FloatArray]:
    """Return the sum of the `votes` of trees without a split, the tested features, and their terms.

    `votes` is (trees, classes). A tree's vote is divided equally among the tests on its path.
    """
    paths = compact_trees.find_paths(trees, compact_trees.find_leaves(trees, X, slice(0, 1))[:, 0])
    splits = paths[trees.child_distance[paths] > 0]
    tree_indices = trees.roots.searchsorted(splits, side="right") - 1
    test_counts = np.bincount(tree_indices, minlength=len(votes))
    terms = votes[tree_indices] / test_counts[tree_indices, None]
    return votes[test_counts == 0].sum(axis=0), *_sum_by_feature(trees.feature[splits], terms)


def _sum_by_feature(features: IndexArray, terms: FloatArray) -> tuple[IndexArray, FloatArray]:
    distinct_features, indices = np.unique(features, return_inverse=True)
    sums = [np.bincount(indices, column, len(distinct_features)) for column in terms.T]
    return distinct_features.astype(np.intp), np.column_stack(sums).astype(np.float64)
