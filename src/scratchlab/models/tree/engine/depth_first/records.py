"""The records and arrays that the depth-first engine's compiled functions share."""

from functools import partial
from typing import NamedTuple

import numpy as np

from scratchlab.models.tree.engine.dtypes import Array, define_record, engine_inline

# For a function that tests `optional is None`: the rewrite passes remove the branch not taken.
optional_inline = partial(engine_inline, no_rewrites=False)

# A key is `code << CODE_SHIFT | index`: a feature's code, and the index of the ITEM that has it.
CODE_SHIFT = 32
INDEX_MASK = (1 << CODE_SHIFT) - 1

FEATURE = define_record(
    start=np.int64,  # its range among the cells of a sparse matrix, or else among the rows
    stop=np.int64,
    code_count=np.int32,
    zero_code=np.int32,  # the code of the cases that get no key
    missing_code=np.int32,  # the highest code, or -1 if no value is missing
    code_bits=np.int8,
    is_categorical=np.bool_,
)

# One or more cases of one class at the current node. `label` indexes only the classes at the node.
ITEM = define_record(weight=np.float64, label=np.int32, count=np.int32)

# A node of the growing tree, which owns `cases[start:stop]`, and its best split so far.
TREE_NODE = define_record(
    weight=np.float64,
    gain=np.float64,
    start=np.int32,
    stop=np.int32,
    depth=np.int32,
    first_child=np.int32,  # 0 until the split is applied
    feature=np.int32,
    missing_branch=np.int32,
    lower_code=np.int32,  # the codes on both sides of the threshold, and a row with each
    upper_code=np.int32,
    lower_row=np.int32,
    upper_row=np.int32,
    subset_start=np.int32,  # the range of a subset split in `TreeArrays.subsets`
    subset_stop=np.int32,
)

# What the growth loop needs to continue after it has returned to Python.
PROGRESS = define_record(
    random_state=np.int64,
    node_count=np.int64,
    stack_size=np.int64,
    candidate_count=np.int64,
    subset_count=np.int64,
    current_node=np.int64,  # the node whose features are being drawn, or -1
    drawn_count=np.int64,
    shuffled_count=np.int64,
    has_varying_feature=np.bool_,
    has_marks=np.bool_,  # whether `feature_marks` describes the current node
)


class GrowthLimits(NamedTuple):
    """The limits on a tree that `SplitRules` does not hold."""

    max_features: int
    max_depth: int  # -1 for no limit
    max_node_count: int  # 0 for no limit; otherwise the tree grows best-first
    min_impurity_decrease: float


class DenseCodes(NamedTuple):
    """A flat matrix in two layouts. Each has a uint8, a uint16 and a uint32 array; one is used."""

    by_column: tuple[Array, Array, Array]
    by_row: tuple[Array, Array, Array]
    row_count: int
    feature_count: int
    max_by_row_count: int  # a node with at most this many cases reads `by_row`


class TreeArrays(NamedTuple):
    """The tree that one thread is growing."""

    progress: Array  # one PROGRESS
    nodes: Array  # TREE_NODE records
    pending: Array  # (2, cases): the stack of nodes to search, and the nodes with a split to apply
    cases: Array  # `dtypes.CASE` records, in which `label` indexes all classes
    subsets: Array  # `code << 1 | branch` for the categories of all subset splits
    feature_order: Array  # (features,): a permutation, whose prefix is the current node's sample
    constant_ranges: Array  # (features, 2): a range of `cases` on which the feature is constant


class SearchArrays(NamedTuple):
    """The arrays in which one thread searches the current node."""

    summary: Array  # one `dtypes.NODE`
    local_labels: Array  # (classes,): -1 except while the node is summarised
    class_weights: Array  # (3, classes): the node's, the right side's, and the entropy terms
    items: Array  # ITEM records: one per case of the node, then the zeros, then a histogram
    keys: Array  # (2, keys): the keys, and a buffer for sorting them
    counters: Array
    scores: Array  # (3, keys): the scores of thresholds, and two running sums


class OptionalArrays(NamedTuple):
    """What only sparse or categorical input needs. Other input passes None in its place.

    Numba then compiles none of the code that uses these arrays.
    """

    sparse_cells: Array  # `row << CODE_SHIFT | code` in column order
    row_offsets: Array  # the structure of the same matrix in CSR format
    row_features: Array
    positions: Array  # each row's index in `cases`, or -1; empty for a dense matrix
    feature_marks: Array  # a bit per feature, in uint32 words
    categories: Array  # `dtypes.CATEGORY` records
    category_weights: Array  # (categories + 3, classes)
