"""The growth of any number of CART trees on one training set, with different weights and seeds."""

import threading

import numpy as np
from scipy import sparse

from scratchlab.models.tree import criteria
from scratchlab.models.tree.engine import dtypes
from scratchlab.models.tree.engine.compact_traversal import CompactTrees
from scratchlab.models.tree.engine.compact_trees import allocate_tree
from scratchlab.models.tree.engine.depth_first import records
from scratchlab.models.tree.engine.depth_first.coded_features import CodedFeatures
from scratchlab.models.tree.engine.depth_first.growth import grow_nodes, start_tree
from scratchlab.models.tree.engine.depth_first.keys import COUNTER_COUNT
from scratchlab.models.tree.engine.depth_first.output import BOUND_FIELD_COUNT, write_tree
from scratchlab.models.tree.engine.depth_first.records import (
    OptionalArrays,
    SearchArrays,
    TreeArrays,
)
from scratchlab.models.tree.engine.depth_first.splitter import MAX_HISTOGRAM_SIZE
from scratchlab.models.tree.inputs import TrainingSet
from scratchlab.models.validation import as_readonly_array
from scratchlab.runtime.arrays import FloatArray
from scratchlab.runtime.threads import raise_if_cancelled

MAX_SHALLOW_DEPTH = 8
_NO_POSITIONS = np.empty(0, np.int32)


class DepthFirstGrower:
    """Codes the features once. Threads may then call `grow_tree` at the same time."""

    def __init__(
        self,
        data: TrainingSet,
        rules: criteria.SplitRules,
        limits: records.GrowthLimits,
        n_jobs: int | None,
    ) -> None:
        dtypes.check_case_count(len(data.labels))
        self.data, self.rules, self.limits = data, rules, limits
        self.labels = as_readonly_array(data.labels, np.int32)
        is_deep = not 0 <= limits.max_depth <= MAX_SHALLOW_DEPTH
        self.features = CodedFeatures(data, is_deep, n_jobs)
        self.feature_indices = np.arange(data.X.shape[1], dtype=np.int32)
        self.local = threading.local()

    def grow_tree(self, weights: FloatArray, seed: int) -> CompactTrees:
        """Return the tree for the row `weights`. `seed` selects the features that nodes draw."""
        tree, search, optional = getattr(self.local, "arrays", None) or self._allocate_arrays()
        features, codes, rules = self.features.features, self.features.dense_codes, self.rules
        if rules.min_leaf_weight:  # it is a fraction of the total
            min_weight = float(rules.min_leaf_weight * weights.sum() / self.data.weights.sum())
            rules = rules._replace(min_leaf_weight=min_weight, min_split_weight=2 * min_weight)
        tree.feature_order[:], tree.constant_ranges[:] = self.feature_indices, 0
        tree.pending[0, 0] = 0  # the root
        tree.progress["random_state"] = (seed + 1) * 0x9E3779B97F4A7C15 % 2**64 >> 3
        weights = as_readonly_array(weights, np.float64)
        positions = optional.positions if optional else _NO_POSITIONS
        start_tree(self.labels, weights, tree.cases, positions, tree.nodes, tree.progress)
        while not grow_nodes(features, codes, rules, self.limits, tree, search, optional):
            raise_if_cancelled()
            if 2 * tree.progress["subset_count"][0] > len(tree.subsets):
                tree = tree._replace(subsets=np.tile(tree.subsets, 2))
        self.local.arrays = tree, search, optional
        return self._build_tree(tree)

    def _allocate_arrays(self) -> tuple[TreeArrays, SearchArrays, OptionalArrays | None]:
        (row_count, feature_count), class_count = self.data.X.shape, self.data.class_count
        key_count = row_count + class_count + 1
        category_count = int(self.data.category_counts.max()) + 1  # with "missing"
        tree = TreeArrays(
            progress=np.zeros(1, records.PROGRESS),
            nodes=np.empty(2 * row_count, records.TREE_NODE),
            pending=np.empty((2, row_count + 1), np.int32),
            cases=np.empty(row_count, dtypes.CASE),
            subsets=np.empty(64 * category_count, np.int32),
            feature_order=np.empty(feature_count, np.int32),
            constant_ranges=np.empty((feature_count, 2), np.int32),
        )
        search = SearchArrays(
            summary=np.zeros(1, dtypes.NODE),
            local_labels=np.full(class_count, -1, np.int32),
            class_weights=np.empty((3, class_count)),
            items=np.empty(key_count + min(key_count, MAX_HISTOGRAM_SIZE), records.ITEM),
            keys=np.empty((2, key_count), np.int64),
            counters=np.zeros(COUNTER_COUNT, np.int32),
            scores=np.empty((3, key_count)),
        )
        is_sparse = sparse.issparse(self.data.X)
        if not is_sparse and category_count == 1:
            return tree, search, None
        optional = OptionalArrays(
            *self.features.sparse_codes,
            positions=np.empty(row_count * is_sparse, np.int32),
            feature_marks=np.empty(feature_count // 32 + 1, np.uint32),
            categories=np.empty(category_count, dtypes.CATEGORY),
            category_weights=np.empty((category_count + 3, max(class_count, 2))),
        )
        return tree, search, optional

    def _build_tree(self, arrays: TreeArrays) -> CompactTrees:
        progress = arrays.progress[0]
        node_count = int(progress["node_count"])
        tree = allocate_tree(node_count, len(self.labels) + int(progress["subset_count"]) + 1)
        bounds = np.empty((BOUND_FIELD_COUNT, node_count // 2), np.int32)
        scratch = np.empty(node_count, np.int32), np.zeros(self.data.class_count)
        features = self.features.features
        count = write_tree(
            arrays.nodes, arrays.cases, arrays.subsets, features, scratch, tree, bounds
        )
        bounds = bounds[:, :count]
        lower, upper = self.features.get_values(bounds[1], bounds[2:4], bounds[4:])
        tree.threshold[bounds[0]] = criteria.compute_thresholds(lower, upper)
        entries = slice(tree.entry_offsets[-1])
        return CompactTrees(
            *tree[:-2], tree.entry_keys[entries].copy(), tree.entry_values[entries].copy()
        )
