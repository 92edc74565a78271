"""A tree as a matplotlib figure."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils._param_validation import Interval, validate_params
lazy import matplotlib.pyplot as plt
lazy from matplotlib.axes import Axes
lazy from matplotlib.patches import ConnectionPatch
lazy from matplotlib.text import Annotation
lazy from matplotlib.transforms import Transform, offset_copy

from scratchlab.models.tree.drawing.labels import BOX_CONSTRAINTS, Box, BoxOptions, build_boxes
from scratchlab.runtime.arrays import FloatArray

MAX_FONT_SIZE = 12.0
LINE_COLOR = "#444444"
# In multiples of the font size: the padding inside a box, and the gaps between boxes.
PADDING, MIN_HORIZONTAL_GAP, MIN_VERTICAL_GAP = 0.4, 0.8, 2.0


@validate_params(
    BOX_CONSTRAINTS | {"fontsize": [Interval(Real, 0, None, closed="neither"), None]},
    prefer_skip_nested_validation=True,
)
def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | bool | None = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: Axes | None = None,
    fontsize: float | None = None,
    fill_colors: Sequence[Any] | None = None,
) -> list[Annotation]:
    """Draw a tree. A threshold is written in its node, and categories on the branches.

    Parameters
    ----------
    decision_tree : fitted tree
        An ID3, C4.5 or CART classifier, or an ensemble's `estimators_[i]` or `get_tree(i)`.
    max_depth : int, optional
        The depth of the last nodes to draw, where the root has depth 0. By default, all are drawn.
    feature_names : sequence of str, optional
        A name for each feature. By default, the column names, or else "x[0]", "x[1]" and so on.
    class_names : sequence of str or True, optional
        A name for each of `classes_`, or True for the labels. By default, no class is named.
    label : {"all", "root", "none"}, default="all"
        The nodes whose numbers have a caption, such as "samples =".
    filled : bool, default=False
        Whether to colour each node by its majority class, or by the sign of its score.
    impurity : bool, default=True
        Whether to show each node's impurity.
    node_ids : bool, default=False
        Whether to show each node's index in `nodes()`.
    proportion : bool, default=False
        Whether to show fractions instead of counts.
    rounded : bool, default=False
        Whether the boxes have rounded corners.
    precision : int, default=3
        The number of decimals.
    ax : matplotlib Axes, optional
        The axes to clear and draw on. By default, the current ones.
    fontsize : float, optional
        The font size in points. By default, the largest up to 12 at which no boxes overlap.
    fill_colors : sequence of matplotlib colours, optional
        For `filled`, a colour for each class, or for negative and positive scores.

    Returns
    -------
    list of Annotation
        The box of each node that is drawn, in the order of `nodes()`.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from scratchlab import ID3Classifier, plot_tree
    >>> model = ID3Classifier().fit([["red"], ["green"]], ["stop", "go"])
    >>> boxes = plot_tree(model, feature_names=["light"], ax=Figure().subplots())
    >>> print(boxes[0].get_text())
    light
    entropy = 1.0
    samples = 2
    value = [1, 1]
    """
    options = BoxOptions(
        max_depth=max_depth,
        feature_names=feature_names,
        class_names=class_names,
        label=label,
        filled=filled,
        impurity=impurity,
        node_ids=node_ids,
        proportion=proportion,
        precision=precision,
        fill_colors=fill_colors,
    )
    boxes = build_boxes(decision_tree, options)
    ax = ax or plt.gca()
    ax.clear()
    ax.set(xlim=(0, 1), ylim=(0, 1))
    ax.set_axis_off()
    shape = "round" if rounded else "square"
    node_texts, branch_texts = {}, {}
    for index, box in boxes.items():
        frame = {"boxstyle": f"{shape},pad={PADDING}", "fc": box.fill_color, "ec": LINE_COLOR}
        node_texts[index] = _add_text(ax, box.lines, va="top", bbox=frame, color=box.text_color)
        if box.branch_lines:
            frame = {"boxstyle": "square,pad=0.1", "fc": "white", "ec": "none"}
            branch_texts[index] = _add_text(ax, box.branch_lines, va="bottom", bbox=frame)
    _arrange_texts(ax, boxes, node_texts, branch_texts, fontsize)
    return list(node_texts.values())


def _add_text(ax: Axes, lines: list[str], **style: Any) -> Annotation:
    style.setdefault("color", "black")
    style |= {"ha": "center", "fontsize": MAX_FONT_SIZE}
    style |= {"parse_math": False, "usetex": False, "annotation_clip": False}
    return ax.annotate("\n".join(lines), (0.5, 0.5), (0, 0), textcoords="offset points", **style)


def _arrange_texts(
    ax: Axes,
    boxes: dict[int, Box],
    node_texts: dict[int, Annotation],
    branch_texts: dict[int, Annotation],
    font_size: float | None,
) -> None:
    """Measure the texts, scale and position them to fill the axes, and draw the edges."""
    pixels_per_point = ax.figure.dpi / 72

    def measure_text(text: Annotation | None) -> Any:  # in multiples of the font size
        size = np.array(text.get_window_extent().size if text else (0, 0))
        return size / (MAX_FONT_SIZE * pixels_per_point)

    sizes = {index: measure_text(text) + 2 * PADDING for index, text in node_texts.items()}
    branch_sizes = {index: measure_text(branch_texts.get(index)) for index in boxes}
    widths = {i: max(sizes[i][0], branch_sizes[i][0]) + MIN_HORIZONTAL_GAP for i in boxes}
    centers = _compute_centers(boxes, widths)
    left = min(centers[index] - widths[index] / 2 for index in boxes)
    width = max(centers[index] + widths[index] / 2 for index in boxes) - left
    # For each level: the height of its branch labels, and that of its boxes.
    heights = np.zeros((max(box.node.depth for box in boxes.values()) + 1, 2))
    for index, box in boxes.items():
        level = heights[box.node.depth]
        np.maximum(level, (branch_sizes[index][1], sizes[index][1]), out=level)

    axes_width, axes_height = np.divide(ax.get_window_extent().size, pixels_per_point)
    min_height = heights.sum() + MIN_VERTICAL_GAP * len(heights)
    font_size = font_size or min(MAX_FONT_SIZE, axes_width / width, axes_height / min_height)
    unit = font_size / axes_height  # one font size, as a fraction of the axes' height
    gap = (1 - unit * heights.sum()) / len(heights)
    tops = 1 + gap / 2 + unit * heights[:, 1] - np.cumsum(unit * heights.sum(axis=1) + gap)
    line_width = min(1.0, font_size / 10)
    anchors = {i: ((centers[i] - left) / width, tops[box.node.depth]) for i, box in boxes.items()}

    def shift_up(offset: float) -> Transform:
        # Distances from an anchor are in points, so they stay right if the axes are resized.
        return offset_copy(ax.transData, ax.figure.figure, y=offset * font_size, units="points")

    for index, box in boxes.items():
        for texts, offset in (node_texts, -PADDING), (branch_texts, PADDING / 2):
            if text := texts.get(index):
                text.xy, text.xyann = anchors[index], (0, offset * font_size)
                text.set_fontsize(max(font_size, 1))
                frame: Any = text.get_bbox_patch()
                frame.set_linewidth(line_width)
        if box.parent is not None:
            transforms = shift_up(PADDING - sizes[box.parent][1]), shift_up(branch_sizes[index][1])
            edge = ConnectionPatch(anchors[box.parent], anchors[index], *transforms)
            edge.set(color=LINE_COLOR, linewidth=line_width, in_layout=False)
            ax.add_artist(edge)


def _compute_centers(boxes: dict[int, Box], widths: dict[int, float]) -> dict[int, float]:
    """Return each box's x. Subtrees are as close as their outlines allow, below their parent."""
    offsets = {0: 0.0}  # from the parent
    # The left and right edge of each level of a subtree, relative to its root.
    outlines: dict[int, FloatArray] = {}
    for index, box in reversed(boxes.items()):
        outline, children = np.empty((0, 2)), () if box.is_leaf else box.node.children
        for child in children:
            subtree = outlines.pop(child)
            count = min(len(outline), len(subtree))
            offsets[child] = (outline[:count, 1] - subtree[:count, 0]).max() if count else 0.0
            subtree += offsets[child]
            subtree[:count, 0] = outline[:count, 0]
            outline = np.vstack([subtree, outline[len(subtree) :]])
        middle = offsets[children[-1]] / 2 if children else 0.0
        for child in children:
            offsets[child] -= middle
        outlines[index] = np.vstack([[-widths[index] / 2, widths[index] / 2], outline - middle])
    centers: dict[int, float] = {}
    for index, box in boxes.items():
        centers[index] = offsets[index] + (0.0 if box.parent is None else centers[box.parent])
    return centers
