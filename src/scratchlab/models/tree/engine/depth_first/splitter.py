"""The search for the best split of one feature at one node."""

import numpy as np

from scratchlab.models.tree.criteria import GAIN_TOLERANCE, NO_BRANCH, SplitRules
from scratchlab.models.tree.engine.depth_first.keys import (
    append_zero_keys,
    merge_keys,
    sort_keys,
)
from scratchlab.models.tree.engine.depth_first.records import (
    CODE_SHIFT,
    INDEX_MASK,
    OptionalArrays,
    SearchArrays,
    optional_inline,
)
from scratchlab.models.tree.engine.depth_first.thresholds import (
    exclude_small_leaves,
    score_entropy,
    score_gini,
    score_two_class_gini,
)
from scratchlab.models.tree.engine.dtypes import Array, engine_step
from scratchlab.models.tree.engine.subset_splits import find_best_subset

MAX_HISTOGRAM_SIZE = 2**15
MAX_BOUNDED_KEY_COUNT = 32


@engine_step
def search_feature(
    feature: int,
    column: np.record,
    count: int,
    node: np.record,
    rules: SplitRules,
    search: SearchArrays,
    subsets: Array,
    optional: OptionalArrays | None,
) -> bool:
    """Store in `node` the best split of the `count` keys of `feature`, if its gain is higher.

    Return whether the feature has more than one value at the node.
    """
    summaries, _, class_weights, items, key_arrays, counters, all_scores = search
    summary, keys, case_count = summaries[0], key_arrays[0], np.int64(node.stop - node.start)
    class_count, has_zeros = np.int64(summary.class_count), bool(count < case_count)
    totals = class_weights[0, :class_count]
    if has_zeros and column.zero_code:  # zero is not the lowest value
        count = append_zero_keys(keys, count, column.zero_code, items, case_count, totals, optional)
        has_zeros = False
    if has_zeros and count <= MAX_BOUNDED_KEY_COUNT and not rules.use_entropy:
        # Moving a weight w to the right gives a Gini gain of at most 2 w / |S|.
        moved_weight = 0.0
        for index in range(count):
            moved_weight += items[keys[index] & INDEX_MASK].weight
        if 2 * moved_weight <= node.gain * summary.weight:
            return True
    code_count = np.int64(column.code_count)
    if code_count * class_count <= min(count, MAX_HISTOGRAM_SIZE):
        count = merge_keys(keys, count, items, case_count + class_count, code_count, class_count)
    else:
        keys = key_arrays[
            sort_keys(keys, count, np.int64(column.code_bits), key_arrays[1], counters)
        ]
    # One more key gives the code that remains on the left when all others have moved.
    keys[count] = 0 if has_zeros else keys[count - 1]
    if keys[0] >> CODE_SHIFT == keys[count] >> CODE_SHIFT:
        return False
    if column.is_categorical:
        if _search_subsets(
            column, keys[:count], items, summary, totals, node, rules, subsets, optional
        ):
            node.feature = feature
        return True

    missing_count = 0
    while missing_count < count and keys[missing_count] >> CODE_SHIFT == column.missing_code:
        missing_count += 1
    # Missing values have the highest code, so they move right first, or else stay on the left.
    for stays_left in range(2 if missing_count else 1):
        moving_keys, scores = keys[stays_left * missing_count : count + 1], all_scores[0]
        if rules.use_entropy:
            score = score_entropy(moving_keys, items, summary, class_weights, scores)
        elif class_count == 2:
            score = score_two_class_gini(moving_keys, items, summary, totals[1], all_scores)
        else:
            score = score_gini(moving_keys, items, summary, class_weights, all_scores)
        if score / summary.weight - 1 <= node.gain + GAIN_TOLERANCE:
            continue
        if rules.min_leaf_count > 1 or rules.min_leaf_weight > summary.min_case_weight:
            score = exclude_small_leaves(moving_keys, items, summary, rules, scores)
        gain = score / summary.weight - 1
        if gain > node.gain + GAIN_TOLERANCE:
            index = len(moving_keys) - 2  # among equal gains, the lowest threshold
            while not scores[index] >= score - GAIN_TOLERANCE * summary.weight:
                index -= 1
            node.feature, node.gain, node.subset_stop = feature, gain, node.subset_start
            node.upper_code = moving_keys[index] >> CODE_SHIFT
            node.lower_code = moving_keys[index + 1] >> CODE_SHIFT
            node.missing_branch = 1 - stays_left if missing_count else NO_BRANCH
    return True


@optional_inline
def _search_subsets(
    column: np.record,
    keys: Array,
    items: Array,
    summary: np.record,
    totals: Array,
    node: np.record,
    rules: SplitRules,
    subsets: Array,
    optional: OptionalArrays | None,
) -> bool:
    """Store the best subset split in `node` if its gain is higher. Return whether it is."""
    if optional is None:
        return False
    categories, category_weights, count, code = (
        optional.categories,
        optional.category_weights,
        0,
        -1,
    )
    for index in range(len(keys) - 1, -1, -1):
        if keys[index] >> CODE_SHIFT != code:
            code, count = keys[index] >> CODE_SHIFT, count + 1
            category = categories[count - 1]
            category.code, category.weight, category.count = code, 0.0, 0
            for label in range(summary.class_count):
                category_weights[count - 1, label] = 0.0
        item = items[keys[index] & INDEX_MASK]
        category_weights[count - 1, item.label] += item.weight
        categories[count - 1].weight += item.weight
        categories[count - 1].count += item.count
    gain = find_best_subset(categories[:count], summary, totals, rules, category_weights)
    if gain <= node.gain + GAIN_TOLERANCE:
        return False
    node.gain, node.missing_branch, node.subset_stop = gain, NO_BRANCH, node.subset_start + count
    for index in range(count):
        branch = int(categories[index].side != categories[0].side)
        subsets[node.subset_start + index] = categories[index].code << 1 | branch
        if categories[index].code == column.missing_code:
            node.missing_branch = branch
    return True
