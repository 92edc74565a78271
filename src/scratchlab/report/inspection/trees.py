"""Tables: the top of a fitted tree, as a nested list."""

from collections import deque
from collections.abc import Iterator

from scratchlab.models.tree.export import Node
from scratchlab.plotting.labels import shorten
from scratchlab.report.comparison import Comparison, Entry
from scratchlab.report.document import Block, BulletList, Paragraph, Section, Text
from scratchlab.report.fitted_models import FittedModels
from scratchlab.study.config.model_entry import FeatureKind

MAX_ROW_COUNT = 100_000  # a tree grown on more rows is too large to load for its top alone
MAX_TREE_COUNT, MAX_NODE_COUNT, MAX_DEPTH = 2, 17, 5
MAX_CONDITION_LENGTH = 60


def inspect_trees(comparison: Comparison, models: FittedModels) -> Iterator[Section]:
    if comparison.row_count > MAX_ROW_COUNT:
        return
    has_numbers = bool(comparison.metadata.get_column_names("numeric"))

    def is_binned(entry: Entry) -> bool:
        return has_numbers and entry.result.features == FeatureKind.CATEGORIES

    for entry in sorted(comparison.get_entries_with_view("tree"), key=is_binned)[:MAX_TREE_COUNT]:
        predictor = models.load(entry)
        is_sparse = comparison.metadata.is_sparse  # such columns have no names
        names = None if is_sparse else list(predictor.featurizer.get_feature_names_out())
        nodes = predictor.estimator.nodes(names)
        listed = _select_top_nodes(nodes)
        text = (
            f"These are {len(listed)} of its {len(nodes):,} nodes, each with the majority class of "
            "its training rows. A leaf's class is bold, and … marks a node with more branches."
        )
        if is_binned(entry):
            text += " A numeric column's values are bins, numbered from 0."
        root = _build_item(nodes, 0, "all rows", listed, comparison.metadata.classes)
        blocks: list[Block] = [Paragraph(text), BulletList([root])]
        yield Section(f"Tree: {entry.title}", blocks, is_private=comparison.is_private)


def _select_top_nodes(nodes: list[Node]) -> set[int]:
    """Return the nodes that fit, level by level. Of too many root branches, keep the largest."""
    selected, pending = {0}, deque([nodes[0]])
    while pending:
        node, free_count = pending.popleft(), MAX_NODE_COUNT - len(selected)
        if node.depth < MAX_DEPTH and (len(node.children) <= free_count or node.depth == 0):
            children = sorted(node.children, key=lambda child: -nodes[child].class_weights.sum())
            selected.update(children[:free_count])
            pending.extend(nodes[child] for child in children[:free_count])
    return selected


def _build_item(
    nodes: list[Node], index: int, test: str, listed: set[int], classes: list[str]
) -> Text | tuple[Text, BulletList]:
    node = nodes[index]
    label: Text = shorten(classes[node.prediction])
    label = label if node.children else t"**{label}**"
    support = f"{node.class_weights.max():,.0f} of {node.class_weights.sum():,.0f}"
    text = t"{test} → {label} ({support}){'' if listed.issuperset(node.children) else ' …'}"
    items = []
    for child in filter(listed.__contains__, node.children):
        condition = shorten(nodes[child].condition, MAX_CONDITION_LENGTH)
        condition = f"≤{condition[2:]}" if condition.startswith("<=") else condition
        items.append(
            _build_item(nodes, child, f"{shorten(node.column)} {condition}", listed, classes)
        )
    return (text, BulletList(items)) if items else text
