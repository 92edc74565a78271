"""A tree as source code in Graphviz's DOT language."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

from sklearn.utils._param_validation import HasMethods, validate_params

from scratchlab.models.tree.drawing.labels import BOX_CONSTRAINTS, BoxOptions, build_boxes


@validate_params(
    BOX_CONSTRAINTS | {"out_file": [str, PathLike, HasMethods("write"), None], "fontname": [str]},
    prefer_skip_nested_validation=True,
)
def export_graphviz(
    decision_tree: Any,
    out_file: str | PathLike[str] | TextIO | None = None,
    *,
    max_depth: int | None = None,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | bool | None = None,
    label: str = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
    fill_colors: Sequence[Any] | None = None,
) -> str | None:
    """Return or write a tree as DOT source, which `dot -Tsvg` renders.

    Parameters
    ----------
    decision_tree : fitted tree
        An ID3, C4.5 or CART classifier, or an ensemble's `estimators_[i]` or `get_tree(i)`.
    out_file : path or text file, optional
        Where to write the source. By default, it is returned.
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
    leaves_parallel : bool, default=False
        Whether to draw all leaves on the last level.
    impurity : bool, default=True
        Whether to show each node's impurity.
    node_ids : bool, default=False
        Whether to show each node's index in `nodes()`.
    proportion : bool, default=False
        Whether to show fractions instead of counts.
    rotate : bool, default=False
        Whether the tree runs from left to right.
    rounded : bool, default=False
        Whether the boxes have rounded corners.
    special_characters : bool, default=False
        Whether to write "≤" instead of "<=". Names are always escaped.
    precision : int, default=3
        The number of decimals.
    fontname : str, default="helvetica"
        The font of all text.
    fill_colors : sequence of matplotlib colours, optional
        For `filled`, a colour for each class, or for negative and positive scores.

    Returns
    -------
    str or None
        The source, unless `out_file` is given.

    Examples
    --------
    >>> from scratchlab import ID3Classifier, export_graphviz
    >>> model = ID3Classifier().fit([["red"], ["green"]], ["stop", "go"])
    >>> [line for line in export_graphviz(model).splitlines() if "->" in line]
    ['0 -> 1 [label="green"] ;', '0 -> 2 [label="red"] ;']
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
        less_equal_sign="≤" if special_characters else "<=",
    )
    boxes, font = build_boxes(decision_tree, options), _quote([fontname])
    style = ", ".join(["filled"] * bool(filled) + ["rounded"] * bool(rounded)) or "solid"
    statements = [
        f"graph [ordering=out, rankdir={'LR' if rotate else 'TB'}]",
        f'node [shape=box, style="{style}", fontname={font}]',
        f"edge [fontname={font}]",
    ]
    for index, box in boxes.items():
        colors = f', fillcolor="{box.fill_color}", fontcolor="{box.text_color}"' if filled else ""
        statements.append(f"{index} [label={_quote(box.lines)}{colors}]")
        if box.parent is not None:
            attributes = f" [label={_quote(box.branch_lines)}]" if box.branch_lines else ""
            statements.append(f"{box.parent} -> {index}{attributes}")
    if leaves_parallel:
        leaves = "; ".join(str(index) for index, box in boxes.items() if box.is_leaf)
        statements.append(f"{{rank=same ; {leaves}}}")
    source = "digraph Tree {\n" + "".join(f"{statement} ;\n" for statement in statements) + "}\n"
    if out_file is None:
        return source
    if isinstance(out_file, str | PathLike):
        Path(out_file).write_text(source, encoding="utf-8")
    else:
        out_file.write(source)
    return None


def _quote(lines: list[str]) -> str:
    """Return a DOT string. Graphviz expands backslash sequences and HTML entities inside one."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'
