"""The two passes over the cases of a node: summing its classes, and dividing it."""

import numpy as np

from scratchlab.models.tree.criteria import SplitRules
from scratchlab.models.tree.engine import scoring
from scratchlab.models.tree.engine.depth_first.records import (
    CODE_SHIFT,
    INDEX_MASK,
    OptionalArrays,
    optional_inline,
)
from scratchlab.models.tree.engine.dtypes import Array, engine_inline
from scratchlab.models.tree.engine.traversal import find_last_at_most


@engine_inline
def summarize_node(
    cases: Array,
    rules: SplitRules,
    summary: np.record,
    items: Array,
    totals: Array,
    local_labels: Array,
    scratch: Array,
) -> bool:
    """Set `summary`, the `items` and the class weights `totals`. Return if the node may split."""
    class_count, min_weight = 0, np.inf
    for index in range(len(cases)):
        case, item = cases[index], items[index]
        label = local_labels[np.uint32(case.label)]
        if label < 0:
            label = local_labels[case.label] = class_count
            totals[label], scratch[label] = 0.0, case.label
            class_count += 1
        item.weight, item.label, item.count = case.weight, label, 1
        totals[np.uint32(label)] += case.weight
        min_weight = case.weight if case.weight < min_weight else min_weight
    weight = 0.0
    for label in range(class_count):
        local_labels[scratch[label]] = -1
        weight += totals[label]
    summary.start, summary.stop, summary.weight = 0, len(cases), weight
    summary.class_count, summary.min_case_weight = class_count, min_weight
    summary.impurity = scoring.compute_impurity(totals[:class_count], weight, rules.use_entropy)
    is_large = len(cases) >= rules.min_split_count and weight >= rules.min_split_weight
    return class_count > 1 and is_large


@optional_inline
def partition_cases(
    node: np.record,
    column: np.record,
    keys: Array,
    cases: Array,
    items: Array,
    subsets: Array,
    optional: OptionalArrays | None,
) -> int:
    """Move the left child's cases to the front, in order, and return their count.

    An item's `count` first receives its case's branch, and the items then buffer the right child.
    """
    lower_code, upper_code, lower_index, upper_index = node.lower_code, node.upper_code, -1, -1
    missing_code, missing_branch = column.missing_code, np.int64(node.missing_branch)
    zero_branch, subset = (
        column.zero_code > lower_code,
        subsets[node.subset_start : node.subset_stop],
    )
    for index in range(len(cases) if len(keys) < len(cases) else 0):
        items[index].count = zero_branch
    for key in range(len(keys)):
        code, index = keys[key] >> CODE_SHIFT, keys[key] & INDEX_MASK
        branch = missing_branch if code == missing_code else np.int64(code > lower_code)
        if optional is not None and len(subset):
            branch = np.int64(subset[find_last_at_most(subset, code << 1 | 1)] & 1)
        items[index].count = branch
        lower_index = index if code == lower_code else lower_index
        upper_index = index if code == upper_code else upper_index
    node.lower_row = cases[lower_index].row if lower_index >= 0 else -1
    node.upper_row = cases[upper_index].row if upper_index >= 0 else -1

    right_count = 0
    for index in range(len(cases)):
        weight, row, label = cases[index].weight, cases[index].row, cases[index].label
        goes_right = items[index].count
        left, right = cases[np.uint64(index - right_count)], items[np.uint64(right_count)]
        left.weight, left.row, left.label = weight, row, label
        right.weight, right.count, right.label = weight, row, label
        right_count += goes_right
    left_count = len(cases) - right_count
    for index in range(right_count):
        case, item = cases[np.uint64(left_count + index)], items[index]
        case.weight, case.row, case.label = item.weight, item.count, item.label
    if optional is not None and len(optional.positions):
        for index in range(len(cases)):
            optional.positions[np.uint32(cases[index].row)] = node.start + index
    return left_count
