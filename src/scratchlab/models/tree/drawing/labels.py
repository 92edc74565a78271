"""The text and colour of each node, which the three output formats share."""

import colorsys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions
lazy from matplotlib.colors import to_hex, to_rgb

from scratchlab.models.text_table import escape_control_characters
from scratchlab.models.tree.export import Node

NON_NEGATIVE_INTEGER = Interval(Integral, 0, None, closed="left")
# The constraints on the parameters that `plot_tree` and `export_graphviz` share.
BOX_CONSTRAINTS = {
    "max_depth": [NON_NEGATIVE_INTEGER, None],
    "feature_names": ["array-like", None],
    "class_names": ["array-like", "boolean", None],
    "label": [StrOptions({"all", "root", "none"})],
    "precision": [NON_NEGATIVE_INTEGER],
    "fill_colors": ["array-like", None],
}
MAX_LINE_LENGTH, MAX_BRANCH_LINE_COUNT = 30, 6
TRUNCATED_COLOR = "#c0c0c0"


@dataclass
class Box:
    """A node as it is drawn."""

    node: Node
    parent: int | None  # a node index
    branch_lines: list[str]  # the label of the edge from the parent
    lines: list[str]
    is_leaf: bool  # a truncated subtree is drawn as a leaf
    fill_color: str = "#ffffff"
    text_color: str = "#000000"


def list_named_nodes(tree: Any, feature_names: Sequence[str] | None, template: str) -> list[Node]:
    """Return `tree.nodes()`. `template` formats the index of a feature that has no name."""
    if not hasattr(tree, "nodes"):
        raise TypeError(
            f"decision_tree must be one scratchlab tree, got {type(tree).__module__}."
            f"{type(tree).__name__}. Of an ensemble, pass estimators_[i] or get_tree(i)."
        )
    if feature_names is None and not hasattr(tree, "feature_names_in_"):
        # An unfitted tree has no feature count, and `nodes` raises the error.
        feature_names = [template.format(i) for i in range(getattr(tree, "n_features_in_", 0))]
    return tree.nodes(feature_names)


def list_class_names(tree: Any, class_names: Any) -> list[str]:
    """Return `class_names` if it is a sequence, and otherwise the tree's labels."""
    classes = getattr(tree, "classes_", [])
    if class_names is None or isinstance(class_names, bool | np.bool_):
        class_names = classes
    elif len(classes) and len(class_names) != len(classes):
        raise ValueError(f"Got {len(class_names)} class_names for {len(classes)} classes.")
    return [str(name) for name in class_names]


def format_number(value: float, decimals: int, *, keeps_zeros: bool = False) -> str:
    """Round `value` to `decimals`, or to that many significant digits if it would become 0."""
    if value and not round(value, decimals):
        return f"{value:.{max(decimals, 1)}g}"
    return f"{value:.{decimals}f}" if keeps_zeros else str(round(value, decimals))


def format_condition(parent: Node, child: Node, decimals: int, *, keeps_zeros: bool = False) -> str:
    """Return `child.condition`, with a rounded threshold."""
    if parent.threshold is None:
        return child.condition
    operator, _, *suffix = child.condition.split()
    threshold = format_number(parent.threshold, decimals, keeps_zeros=keeps_zeros)
    return " ".join([operator, threshold, *suffix])


@dataclass(kw_only=True)
class BoxOptions:
    """The parameters of `plot_tree` and `export_graphviz` that decide what a box contains."""

    max_depth: int | None
    feature_names: Sequence[str] | None
    class_names: Any
    label: str
    filled: bool
    impurity: bool
    node_ids: bool
    proportion: bool
    precision: int
    fill_colors: Sequence[Any] | None
    less_equal_sign: str = "<="


def build_boxes(tree: Any, options: BoxOptions) -> dict[int, Box]:
    """Return the box of each node that is drawn, by node index, in breadth-first order."""
    nodes = list_named_nodes(tree, options.feature_names, "x[{}]")
    class_names = list_class_names(tree, options.class_names)
    max_depth = len(nodes) if options.max_depth is None else options.max_depth
    # If every split is a threshold, "True" and "False" at the root suffice for all.
    is_binary = all(node.threshold is not None for node in nodes if node.children)
    boxes = {0: Box(nodes[0], None, [], [], is_leaf=True)}
    for node in nodes:
        if node.depth > max_depth:
            break
        box = boxes[node.index]
        box.lines, box.is_leaf = (
            _list_lines(tree, nodes, node, class_names, options),
            not node.children,
        )
        for index, child in enumerate(node.children):
            if node.threshold is None:
                branch_lines = _wrap(
                    nodes[child].condition.removeprefix("= "), MAX_BRANCH_LINE_COUNT
                )
            else:
                branch_lines = [] if is_binary and node.depth else [str(index == 0)]
            boxes[child] = Box(nodes[child], node.index, branch_lines, ["(...)"], is_leaf=True)
    if options.filled:
        _set_colors(list(boxes.values()), max_depth, options.fill_colors)
    return boxes


def _list_lines(
    tree: Any, nodes: list[Node], node: Node, class_names: list[str], options: BoxOptions
) -> list[str]:
    has_labels = options.label == "all" or (options.label == "root" and node.index == 0)
    lines = [f"{'node ' * has_labels}#{node.index}"] if options.node_ids else []
    if node.threshold is not None:
        condition = format_condition(node, nodes[node.children[0]], options.precision)
        test = f"{node.column} {condition.replace('<=', options.less_equal_sign)}"
        lines.append(escape_control_characters(test))
    elif node.column is not None:
        lines.append(escape_control_characters(node.column))

    fields = {}
    if options.impurity and node.impurity is not None:
        fields[tree.tree_.criterion] = str(round(max(0.0, node.impurity), options.precision))
    percentage = f"{node.row_count / nodes[0].row_count:.1%}"
    fields["samples"] = percentage if options.proportion else str(node.row_count)
    if node.score is not None:
        fields["value"] = format_number(node.score, options.precision)
    else:
        weights = node.class_weights / (node.class_weights.sum() if options.proportion else 1)
        is_count = not options.proportion and (weights == weights.round()).all()
        cells = [
            f"{w:.0f}" if is_count else format_number(w, options.precision)
            for w in weights.tolist()
        ]
        fields["value"] = f"[{', '.join(cells)}]"
        if options.class_names is not None and options.class_names is not False:
            fields["class"] = class_names[weights.argmax()]
    for name, value in fields.items():
        lines += _wrap(f"{name} = {value}" if has_labels else value)
    return lines


def _wrap(text: str, max_line_count: int | None = None) -> list[str]:
    text = escape_control_characters(text)
    return textwrap.wrap(text, MAX_LINE_LENGTH, max_lines=max_line_count, placeholder=" …")


def _set_colors(boxes: list[Box], max_depth: int, fill_colors: Sequence[Any] | None) -> None:
    """Colour each box by its majority class or its score's sign, from white for a tie."""
    color_count = len(boxes[0].node.class_weights) or 2
    if fill_colors is None:
        hues = (0.07 + np.arange(color_count) / color_count) % 1
        fill_colors = [colorsys.hsv_to_rgb(hue, 0.62, 0.93) for hue in hues]
    if len(fill_colors) != color_count:
        raise ValueError(f"fill_colors must have {color_count} colors, got {len(fill_colors)}.")
    colors = np.array([to_rgb(color) for color in fill_colors])
    max_score = max(abs(box.node.score or 0.0) for box in boxes) or 1.0
    for box in boxes:
        node = box.node
        if node.depth > max_depth:
            box.fill_color = TRUNCATED_COLOR
            continue
        if node.score is None:
            fractions = np.append(node.class_weights / node.class_weights.sum(), 0)  # if one class
            second, first = np.sort(fractions)[-2:]
            index, opacity = int(fractions.argmax()), (first - second) / (1 - second)
        else:
            index, opacity = int(node.score > 0), abs(node.score) / max_score
        color = np.clip(1 - opacity * (1 - colors[index]), 0, 1)
        box.fill_color = to_hex(tuple(color))
        if color @ [0.299, 0.587, 0.114] < 0.5:  # the luma
            box.text_color = "#ffffff"
