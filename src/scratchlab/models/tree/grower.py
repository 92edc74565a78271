"""The growth loop that ID3, C4.5 and CART share."""

from collections.abc import Callable

import numpy as np

from scratchlab.models.tree.criteria import GAIN_TOLERANCE, SplitRules
from scratchlab.models.tree.engine.builder import TreeBuilder
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.engine.leaf_limit import LeafLimit
from scratchlab.models.tree.engine.presorted_features import PresortedFeatures
from scratchlab.models.tree.inputs import TrainingSet
from scratchlab.models.tree.structure import Tree
from scratchlab.runtime.arrays import FloatArray


def grow_tree(
    training_set: TrainingSet,
    rules: SplitRules,
    score_splits: Callable[[Array], FloatArray],
    *,
    max_depth: int | None,
    n_jobs: int | None,
    min_impurity_decrease: float = 0.0,
    max_leaf_nodes: int | None = None,
    feature_sampling: tuple[int, np.random.RandomState] | None = None,
    features: PresortedFeatures | None = None,
) -> Tree:
    """Split every node of one depth on its best feature, and repeat on their children.

    A node is a leaf if it is pure, or if it has no split that `rules` allow and that `score_splits`
    gives a score of at least 0. `feature_sampling` is the number of features to draw for each
    node, and the generator that draws them. Trees of depth 1 can share presorted `features`.
    """
    builder = TreeBuilder(training_set, rules, n_jobs, features)
    leaf_limit = LeafLimit(max_leaf_nodes) if max_leaf_nodes else None
    while builder.frontier.has_splittable_node and builder.depth != max_depth:
        # One record per node and feature, for the split of that feature with the highest gain.
        # Its fields include "node", "feature", "gain" and "split_information".
        candidates = builder.find_candidates(feature_sampling)
        # One record per node: the highest score, and among equal scores the first feature.
        splits = builder.frontier.select_splits(candidates, score_splits(candidates))
        if min_impurity_decrease or leaf_limit:
            decreases = splits["gain"] * builder.frontier.nodes["weight"] / builder.root_weight
            splits[decreases < min_impurity_decrease * (1 - GAIN_TOLERANCE)] = 0  # a leaf
            if leaf_limit:
                leaf_limit.discard_unreachable_splits(splits, decreases)
        builder.apply_splits(splits)
    tree = builder.build_tree()
    return leaf_limit.select_best_first(tree) if leaf_limit else tree
