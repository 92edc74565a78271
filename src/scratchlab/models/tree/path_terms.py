"""A tree's prediction as a sum over the tests on a row's path.

    p(leaf) = p(root) + sum over the path of (p(child) - p(parent))

p is the vector of a node's class fractions. If C4.5 divides a row among several branches, each
difference is multiplied by the fraction of the row that takes the branch.
"""

from collections import defaultdict
from functools import cache

import numpy as np

from scratchlab.models.categorical_encoding import Categories
from scratchlab.models.explanation import Terms
from scratchlab.models.single_row import FeatureNames, get_row_values
from scratchlab.models.tree.export import format_conditions
from scratchlab.models.tree.structure import LEAF, Tree
from scratchlab.runtime.arrays import Matrix


def compute_path_terms(tree: Tree, X: Matrix, names: FeatureNames, categories: Categories) -> Terms:
    """Return a term for each branch that the one encoded row of `X` takes."""
    [(_, terminal_nodes, terminal_fractions)] = tree.find_terminal_nodes(X)
    parent, row = tree.parent, get_row_values(X)
    fraction_by_node: dict[int, float] = defaultdict(float)
    for node, fraction in zip(terminal_nodes.tolist(), terminal_fractions.tolist(), strict=True):
        while node > 0:
            fraction_by_node[node] += fraction
            node = int(parent[node])
    # A row that stops at a split gets a term of zero, whose label says why.
    stops = np.flatnonzero(tree.feature[terminal_nodes] != LEAF)
    children = np.array(sorted(fraction_by_node), dtype=np.intp)
    sources = np.append(parent[children], terminal_nodes[stops])
    targets = np.append(children, terminal_nodes[stops])
    fractions = np.append([fraction_by_node[node] for node in children], terminal_fractions[stops])

    @cache
    def format_tests(node: int) -> list[str]:
        feature = tree.feature[node]
        suffix = "" if _has_branch(tree, node, row[feature]) else " (assumed)"
        conditions = format_conditions(tree, node, categories[feature])
        return [f"{names[feature]} {condition}{suffix}" for condition in conditions]

    labels = [
        f"{names[tree.feature[source]]} has no branch for this value"
        if source == target
        else format_tests(source)[target - tree.child_offsets[source]]
        for source, target in zip(sources.tolist(), targets.tolist(), strict=True)
    ]
    changes = tree.compute_class_fractions(targets) - tree.compute_class_fractions(sources)
    details = {"depth": tree.depth[sources] + 1, "rows": tree.weighted_n_node_samples[targets]}
    return Terms(
        method="predict_proba",
        formula="probability = the root's class fraction + Σ its change at each test",
        constants={"(root)": tree.compute_class_fractions(np.array([0]))[0]},
        contributions=fractions[:, None] * changes,
        features=tree.feature[sources],
        labels=labels,
        details=details | ({"fraction": fractions} if len(terminal_nodes) > 1 else {}),
        plural_noun="tests",
        is_ordered=True,
    )


def _has_branch(tree: Tree, node: int, value: float) -> bool:
    """Return whether `value` satisfies the condition on one of the branches of `node`."""
    if np.isnan(value):
        return tree.missing_branch[node] >= 0
    values = tree.split_values[tree.value_offsets[node] : tree.value_offsets[node + 1]]
    return not np.isnan(tree.threshold[node]) or value in values
