"""A tree as indented text."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

from sklearn.utils._param_validation import Interval, validate_params

from scratchlab.models.text_table import escape_control_characters
from scratchlab.models.tree.drawing import labels
from scratchlab.models.tree.export import Node


@validate_params(
    {
        "feature_names": ["array-like", None],
        "class_names": ["array-like", None],
        "max_depth": [labels.NON_NEGATIVE_INTEGER, None],
        "spacing": [Interval(Integral, 1, None, closed="left")],
        "decimals": [labels.NON_NEGATIVE_INTEGER],
    },
    prefer_skip_nested_validation=True,
)
def export_text(
    decision_tree: Any,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """Return a tree as text, with one line per branch and one per leaf.

    Parameters
    ----------
    decision_tree : fitted tree
        An ID3, C4.5 or CART classifier, or an ensemble's `estimators_[i]` or `get_tree(i)`.
    feature_names : sequence of str, optional
        A name for each feature. By default, the column names, or else "feature_0" and so on.
    class_names : sequence of str, optional
        A name for each of `classes_`. By default, the labels.
    max_depth : int or None, default=10
        The depth of the last splits to list, where the root has depth 0. None lists all.
    spacing : int, default=3
        The width of the indentation.
    decimals : int, default=2
        The number of decimals of thresholds, weights and scores.
    show_weights : bool, default=False
        Whether a leaf lists the training weight of each class.

    Returns
    -------
    str
        The lines, each of which ends with a newline.

    Examples
    --------
    >>> from scratchlab import ID3Classifier, export_text
    >>> model = ID3Classifier().fit([["red"], ["green"], ["amber"]], ["stop", "go", "stop"])
    >>> print(export_text(model, feature_names=["light"]))
    |--- light = amber
    |   |--- class: stop
    |--- light = green
    |   |--- class: go
    |--- light = red
    |   |--- class: stop
    """
    nodes = labels.list_named_nodes(decision_tree, feature_names, "feature_{}")
    names = labels.list_class_names(decision_tree, class_names)
    level_counts = [1] * len(nodes)  # of the subtree below each node
    for node in reversed(nodes):
        level_counts[node.index] += max((level_counts[i] for i in node.children), default=0)

    def format_line(depth: int, text: str) -> str:
        indentation = f"|{' ' * spacing}" * depth
        return f"{indentation}|{'-' * spacing} {escape_control_characters(text)}\n"

    lines, stack = [], [(nodes[0], "")]
    while stack:
        node, branch_line = stack.pop()
        lines.append(branch_line)
        if not node.children:
            lines.append(format_line(node.depth, _format_leaf(node, names, decimals, show_weights)))
        elif max_depth is not None and node.depth > max_depth:
            text = f"truncated branch of depth {level_counts[node.index]}"
            lines.append(format_line(node.depth, text))
        else:
            for child in reversed(node.children):
                condition = labels.format_condition(node, nodes[child], decimals, keeps_zeros=True)
                if condition.startswith("> "):
                    condition = f"> {condition[1:]}"  # aligned with "<="
                stack.append((nodes[child], format_line(node.depth, f"{node.column} {condition}")))
    return "".join(lines)


def _format_leaf(node: Node, class_names: list[str], decimals: int, show_weights: bool) -> str:
    values = node.class_weights.tolist() if node.score is None else [node.score]
    cells = ", ".join(labels.format_number(value, decimals, keeps_zeros=True) for value in values)
    if node.score is not None:
        return f"value: [{cells}]"
    prefix = f"weights: [{cells}] " if show_weights else ""
    return f"{prefix}class: {class_names[node.class_weights.argmax()]}"
