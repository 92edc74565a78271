"""One tree of a boosted model, in the form that `plot_tree` and `export_text` take."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from scratchlab.models.ensemble.boosting.structure import Trees
from scratchlab.models.single_row import FeatureNames
from scratchlab.models.tree.export import Node, format_conditions


class BoostedTree:
    """The result of `get_tree`. A node's `score` is what it would add to the decision as a leaf."""

    def __init__(self, model: Any, trees: Trees, index: int) -> None:
        self.trees, self.root = trees, int(trees.roots[index])
        self.categories, self.n_features_in_ = model.categories_, model.n_features_in_
        if hasattr(model, "feature_names_in_"):
            self.feature_names_in_ = model.feature_names_in_

    def nodes(self, feature_names: Sequence[str] | None = None) -> list[Node]:
        """Return the nodes in breadth-first order."""
        trees, names = self.trees, FeatureNames(self, feature_names)
        pending, nodes = [(self.root, 0, "")], []
        for index, (node, depth, condition) in enumerate(pending):  # the loop extends `pending`
            feature, threshold = trees.feature[node], float(trees.threshold[node])
            first_child = len(pending)
            if feature >= 0:
                left_child = self.root + int(trees.left_child[node])
                for child, text in enumerate(self._format_conditions(node), left_child):
                    pending.append((child, depth + 1, text))
            is_numeric = np.isfinite(threshold) and self.categories[feature] is None
            nodes.append(
                Node(
                    index=index,
                    depth=depth,
                    condition=condition,
                    column=names[feature] if feature >= 0 else None,
                    children=tuple(range(first_child, len(pending))),
                    class_weights=np.empty(0),
                    prediction=None,
                    gain=float(trees.gain[node]),
                    row_count=int(trees.row_count[node]),
                    threshold=threshold if is_numeric else None,
                    score=float(trees.value[node]),
                )
            )
        return nodes

    def _format_conditions(self, node: int) -> list[str]:
        trees, codes, branches = self.trees, np.arange(0), np.arange(0)
        categories = self.categories[trees.feature[node]]
        if np.isnan(trees.threshold[node]):
            codes = np.arange(1, len(categories) + 1)
            left_set = trees.left_categories[trees.traversal_nodes["category_set"][node]]
            branches = np.where(np.unpackbits(left_set, bitorder="little")[codes], 0, 1)
        split: Any = SimpleNamespace(  # the fields of a `Tree` whose only split is this one
            threshold=[trees.threshold[node]],
            child_offsets=[1, 3],
            value_offsets=[0, len(codes)],
            split_values=codes,
            value_branch=branches,
            missing_branch=[int(not trees.missing_goes_left[node])],
        )
        return format_conditions(split, 0, categories)
