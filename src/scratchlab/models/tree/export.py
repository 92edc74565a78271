"""A fitted tree in terms of feature names, categories and class labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scratchlab.models.categorical_encoding import Categories
from scratchlab.models.single_row import FeatureNames
from scratchlab.models.tree.engine.dtypes import Array
from scratchlab.models.tree.structure import Tree


@dataclass(frozen=True, eq=False)
class Node:
    """One item of `model.nodes()`."""

    index: int
    depth: int
    condition: str  # on the branch from its parent, such as "<= 2.45" or "= sunny"; "" at the root
    column: str | None  # the name of the feature that it splits on; None for a leaf
    children: tuple[int, ...]  # indices into the same list
    class_weights: Array  # the training weight of each of `classes_`; empty if it has a `score`
    prediction: Any
    gain: float
    row_count: int
    impurity: float | None = None
    threshold: float | None = None  # of a split on a numeric feature
    score: float | None = None  # what a node of a gradient boosting tree adds to the decision


def list_nodes(
    tree: Tree, feature_names: FeatureNames, categories: Categories, classes: Array
) -> list[Node]:
    nodes: list[Node] = []
    conditions, labels = [""], classes.tolist()
    for index, depth in enumerate(tree.depth.tolist()):
        children = tuple(range(tree.child_offsets[index], tree.child_offsets[index + 1]))
        column, threshold = None, None
        if children:
            feature = tree.feature[index]
            column = feature_names[feature]
            conditions += format_conditions(tree, index, categories[feature])
            if categories[feature] is None and np.isfinite(tree.threshold[index]):
                threshold = float(tree.threshold[index])
        weights = tree.class_weights[index].copy()
        node = Node(
            index=index,
            depth=depth,
            condition=conditions[index],
            column=column,
            children=children,
            class_weights=weights,
            prediction=labels[weights.argmax()],
            gain=float(tree.gain[index]),
            row_count=int(tree.n_node_samples[index]),
            impurity=float(tree.impurity[index]),
            threshold=threshold,
        )
        nodes.append(node)
    return nodes


def format_conditions(tree: Tree, node: int, categories: Array | None) -> list[str]:
    """Return the condition on each branch of `node`. `categories` are those of its feature."""
    threshold = tree.threshold[node]
    if threshold == np.inf:
        return ["is not missing", "is missing"]
    if np.isnan(threshold):
        branches: list[list[str]] = [[] for _ in range(*tree.child_offsets[node : node + 2])]
        for index in range(*tree.value_offsets[node : node + 2]):
            value = tree.split_values[index]
            name = f"{value:.15g}" if categories is None else str(categories[int(value) - 1])
            branches[tree.value_branch[index]].append(name)
        conditions = [
            f"in {{{', '.join(names)}}}" if len(names) > 1 else f"= {names[0]}" if names else ""
            for names in branches
        ]
    else:
        bound = f"{threshold:.15g}" if categories is None else categories[int(threshold) - 1]
        conditions = [f"<= {bound}", f"> {bound}"]
    if (branch := tree.missing_branch[node]) >= 0:
        condition = conditions[branch]
        conditions[branch] = f"{condition} or missing" if condition else "is missing"
    return conditions


def format_rules(nodes: list[Node]) -> str:
    """Return one if-then line per leaf, from left to right."""
    lines: list[str] = []
    stack: list[tuple[Node, str]] = [(nodes[0], "")]
    while stack:
        node, premise = stack.pop()
        for child in reversed(node.children):
            test = f"{node.column} {nodes[child].condition}"
            test = f"({test})" if test.endswith(" or missing") else test
            stack.append((nodes[child], f"{premise} and {test}" if premise else f"if {test}"))
        if not node.children:
            support = f"{node.class_weights.max():g} of {node.class_weights.sum():g}"
            prefix = f"{premise} then" if premise else "always"
            lines.append(f"{prefix} {node.prediction} ({support})")
    return "\n".join(lines)
