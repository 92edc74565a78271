"""The best split of every feature at one node, which `candidate_gains` tabulates."""

import numpy as np

from scratchlab.models.tree import criteria
from scratchlab.models.tree.engine.builder import TreeBuilder
from scratchlab.models.tree.engine.dtypes import FLAG_BITS, Array
from scratchlab.models.tree.inputs import TrainingSet
from scratchlab.models.tree.structure import Tree
from scratchlab.runtime.arrays import FloatArray, Matrix


def compute_node_fractions(tree: Tree, X: Matrix, node: int) -> FloatArray:
    """Return the fraction of each row of `X` that reaches `node`."""
    # Collapsing `node` and all later nodes leaves its index unchanged.
    tree = tree.collapse_nodes(np.arange(tree.node_count) >= node)
    node_fractions = np.zeros(X.shape[0])
    for rows, nodes, fractions in tree.find_terminal_nodes(X):
        node_fractions[rows[nodes == node]] = fractions[nodes == node]
    return node_fractions


def score_features(data: TrainingSet, rules: criteria.SplitRules, n_jobs: int | None) -> FloatArray:
    """Return the gain, gain ratio and threshold of each feature's best split, as (3, features)."""
    builder = TreeBuilder(data, rules._replace(keep_all_candidates=True), n_jobs)
    splits = builder.find_candidates()
    gain_ratio = criteria.compute_gain_ratio(splits["gain"], splits["split_information"])
    table = np.full((3, data.X.shape[1]), np.nan)
    table[:2, splits["feature"]] = splits["gain"], gain_ratio
    if len(splits := splits[splits["kind"] == criteria.THRESHOLD]):
        table[2, splits["feature"]] = _find_thresholds(splits, builder.features.entries, data.X)
    return table


def _find_thresholds(splits: Array, entries: Array, X: Matrix) -> FloatArray:
    """Return the thresholds of splits of the root, where a case's index is its row."""

    def get_values(positions: Array, default: float) -> FloatArray:
        indices = positions.clip(splits["start"], splits["stop"] - 1)
        cells = X[entries[indices] >> FLAG_BITS, splits["feature"]]
        return np.where(indices == positions, np.ravel(cells).astype(np.float64), default)

    lower = get_values(splits["boundary"] - 1, -np.inf)
    upper = get_values(splits["boundary"], np.inf)
    has_zeros = splits["stop"] - splits["start"] < X.shape[0]  # zeros have no entries
    lower = np.where(has_zeros & ~splits["zeros_go_right"], np.fmax(lower, 0), lower)
    upper = np.where(has_zeros & splits["zeros_go_right"], np.fmin(upper, 0), upper)
    return criteria.compute_thresholds(lower, upper)
