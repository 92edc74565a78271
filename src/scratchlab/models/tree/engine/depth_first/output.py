"""The conversion of a grown tree from the order of growth to breadth-first order."""

import numpy as np

from scratchlab.models.tree.criteria import NO_BRANCH
from scratchlab.models.tree.engine.compact_traversal import CompactTrees
from scratchlab.models.tree.engine.dtypes import Array, engine_jit
from scratchlab.models.tree.engine.traversal import LEAF

# The rows of `bounds`: a threshold split's node and feature, and the codes and rows around it.
BOUND_FIELD_COUNT = 6


@engine_jit
def write_tree(
    nodes: Array,
    cases: Array,
    subsets: Array,
    features: Array,
    scratch: tuple[Array, Array],
    tree: CompactTrees,
    bounds: Array,
) -> int:
    """Fill `tree` except for its thresholds, and `bounds`. Return the number of thresholds.

    `scratch` has an integer per node, and a zero per class.
    """
    order, class_weights = scratch
    order[0], tree.entry_offsets[0], tail, entry, bound_count = 0, 0, 1, 0, 0
    for index in range(len(tree.feature)):
        node = nodes[order[index]]
        tree.row_count[index], tree.threshold[index] = node.stop - node.start, np.nan
        if node.first_child:
            order[tail], order[tail + 1] = node.first_child, node.first_child + 1
            tree.child_distance[index], tail = tail - index, tail + 2
            tree.feature[index], tree.missing_branch[index] = node.feature, node.missing_branch
            tree.gain[index], tree.weight[index] = max(node.gain, 0.0), node.weight
            for position in range(node.subset_start, node.subset_stop):
                code, branch = subsets[position] >> 1, subsets[position] & 1
                tree.entry_keys[entry], tree.entry_values[entry] = code, branch
                entry += code != features[node.feature].missing_code
            if node.subset_start == node.subset_stop:
                bounds[0, bound_count], bounds[1, bound_count] = index, node.feature
                bounds[2, bound_count], bounds[3, bound_count] = node.lower_code, node.upper_code
                bounds[4, bound_count], bounds[5, bound_count] = node.lower_row, node.upper_row
                bound_count += 1
        else:
            first_entry, weight = entry, 0.0
            for position in range(node.start, node.stop):
                label = np.uint32(cases[position].label)
                tree.entry_keys[entry] = label
                entry += class_weights[label] == 0
                class_weights[label] += cases[position].weight
            for position in range(first_entry, entry):
                label = np.uint32(tree.entry_keys[position])
                tree.entry_values[position], class_weights[label] = class_weights[label], 0.0
                weight += tree.entry_values[position]
            tree.child_distance[index], tree.gain[index], tree.weight[index] = 0, 0.0, weight
            tree.feature[index], tree.missing_branch[index] = LEAF, NO_BRANCH
        tree.entry_offsets[index + 1] = entry
    return bound_count
