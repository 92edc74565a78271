"""`max_leaf_nodes`: the tree that best-first growth gives, obtained from breadth-first growth."""

import heapq

import numpy as np

from scratchlab.models.tree.criteria import GAIN_TOLERANCE
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.structure import LEAF, Tree


class LeafLimit:
    """Best-first growth orders nodes by priority: the minimum impurity decrease on their path."""

    def __init__(self, max_leaf_count: int) -> None:
        self.max_split_count = max_leaf_count - 1
        self.parent_priorities = np.array([np.inf])
        self.top_priorities = np.empty(0)

    def discard_unreachable_splits(self, splits: Array, decreases: Array) -> None:
        """Turn into a leaf each split whose priority is below that of `max_split_count` others."""
        priorities = np.minimum(self.parent_priorities, decreases)
        merged = np.append(self.top_priorities, priorities[splits["branch_count"] > 0])
        self.top_priorities = np.sort(merged)[-self.max_split_count :]
        if len(self.top_priorities) == self.max_split_count:
            splits[priorities < self.top_priorities[0] - GAIN_TOLERANCE] = 0
        self.parent_priorities = priorities.repeat(splits["branch_count"])

    def select_best_first(self, tree: Tree) -> Tree:
        """Return the subtree with the first `max_split_count` splits in best-first order."""
        decreases = (tree.impurity_decrease / GAIN_TOLERANCE).round()
        becomes_leaf, heap, split_count = np.ones(tree.node_count, bool), [(0.0, 0)], 0
        while heap and split_count < self.max_split_count:
            _, node = heapq.heappop(heap)
            if tree.feature[node] != LEAF:
                becomes_leaf[node], split_count = False, split_count + 1
                for child in range(tree.child_offsets[node], tree.child_offsets[node + 1]):
                    heapq.heappush(heap, (-decreases[child], child))
        return tree.collapse_nodes(becomes_leaf)
