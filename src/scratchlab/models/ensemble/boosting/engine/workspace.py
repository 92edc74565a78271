"""The records and arrays with which compiled functions grow one tree."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scratchlab.runtime.arrays import BoolArray, FloatArray, IndexArray

type Record = Any
type RecordArray = NDArray[Any]

NONE = -1  # in place of the index of a node or of a histogram slot


def _build_dtype(**fields: Any) -> np.dtype[Any]:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


# Each `gradient` and `hessian` is a sum in the encoding of `fixed_point`.
NODE = _build_dtype(
    gradient="i8",
    hessian="i8",
    value="f8",  # before the learning rate
    lower_bound="f8",  # on the values of its descendants
    upper_bound="f8",
    row_count="i8",  # of training rows
    start="i8",  # its range in `Workspace.rows[depth % 2]`, where the validation rows come last
    stop="i8",
    depth="i8",
    parent="i8",
    left_child="i8",  # the right child follows it
    slot="i8",  # of its histogram in `Workspace.histograms`
)
SPLIT = _build_dtype(
    score="f8",  # -inf if there is no split
    gain="f8",
    gradient="i8",  # of the left child
    hessian="i8",
    column="i8",
    last_left_bin="i8",  # of a numeric column
    missing_goes_left="?",
)
STATE = _build_dtype(
    output="i8",  # the row of `Rows.scores` that the tree updates
    seed="i8",
    node_count="i8",
    open_count="i8",  # of `Workspace.open_leaves`
    parent="i8",  # the node that is being split
    subtracts="?",  # whether the second of `Workspace.children` has the histogram of `parent`
)


class Rows(NamedTuple):
    """The training rows, followed by the validation rows."""

    scores: FloatArray  # (outputs, rows)
    log_normalizers: FloatArray  # (rows,)
    outputs: IndexArray  # (rows,): the output of each row's class, or -1
    weights: FloatArray  # (rows,)
    training_count: int


class Rules(NamedTuple):
    """The hyperparameters of a tree."""

    learning_rate: float
    l2_regularization: float
    min_samples_leaf: int
    max_depth: int
    max_leaf_count: int
    is_best_first: bool  # False if every leaf that can be split will be
    monotonic_signs: NDArray[np.int8]  # (columns,)
    min_stored_row_count: int  # a smaller node's histogram is cheaper to rebuild than to store


class ColumnRules(NamedTuple):
    """The hyperparameters that restrict the columns on which a leaf may split."""

    max_features: float
    max_path_features: int  # the most distinct features from the root to a leaf, or 0
    interaction_groups: BoolArray  # (groups, columns); no groups if there is no constraint


class Workspace(NamedTuple):
    """One growing tree, which several threads can share."""

    queue: IndexArray
    state: RecordArray  # (1,) of STATE
    nodes: RecordArray  # (nodes,) of NODE
    splits: RecordArray  # (nodes,) of SPLIT: each node's best split, whether or not it is applied
    left_categories: NDArray[np.uint8]  # (nodes, 32): a bit per bin
    open_leaves: IndexArray  # the leaves that have a split
    children: IndexArray  # (2,): the nodes whose splits are being searched, the smaller first
    is_searched: BoolArray  # (2,): whether each of those is large and shallow enough to split
    is_allowed: BoolArray  # (2, columns): the columns on which each of those may split
    candidates: RecordArray  # (2, panels) of SPLIT
    candidate_categories: NDArray[np.uint8]  # (2, panels, 32)
    rows: NDArray[np.uint32]  # (2, rows): row indices, ascending within each node
    pairs: IndexArray  # the encoded gradient and hessian of each training row, interleaved
    totals: IndexArray  # (2,): their sums
    histograms: IndexArray  # a row per slot, with each panel's result of `build_histogram`
    slot_owners: IndexArray  # (slots,)
    goes_left: NDArray[np.uint8]  # (256,): for each bin of the split that is being applied
    sparse_bins: NDArray[np.uint8]  # (rows,): that split's column, if it is sparse


class Scratch(NamedTuple):
    """One thread's temporary arrays."""

    tile_words: NDArray[np.uint32]  # the bins of some rows of a dense panel
    tile_pairs: IndexArray  # and their pairs
    bin_pairs: IndexArray  # the sum of the pairs in each cell of a panel
    histogram: IndexArray  # of one panel, for a node without a slot
    scores: FloatArray  # the score of each boundary of a column
    keys: FloatArray  # (256,): the sort key of each category
    categories: IndexArray  # (2, 256): before and after sorting
    category_sums: IndexArray  # (2, 256): the cumulative gradients and hessians in that order
