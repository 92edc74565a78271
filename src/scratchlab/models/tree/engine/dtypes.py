"""The record types and decorators that the engine's compiled functions share."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scratchlab.runtime.jit import jit

type Array = NDArray[Any]
type Pair[Item] = tuple[Item, Item]

# The engine allocates nothing, so it needs no reference counts, for which threads would contend.
# Numba's rewrite passes serve array expressions, and would only add to the compilation time.
engine_jit = partial(jit, _nrt=False, no_cfunc_wrapper=True, no_rewrites=True)
# For a small function: it is compiled once, and LLVM inlines it.
engine_inline = partial(engine_jit, no_cpython_wrapper=True, forceinline=True)
# For a large function with one caller: Numba inlines it, so that it is not compiled twice.
engine_step = partial(engine_jit, inline="always")


def define_record(**fields: type) -> np.dtype[Any]:
    # `np.record` gives attribute access to the fields under NUMBA_DISABLE_JIT=1 too.
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


# A training row at a node, or in C4.5 a fraction of one. `label` indexes only the classes that are
# present at the node, so a small node is cheap to score however many classes the data has.
CASE = define_record(weight=np.float64, row=np.int32, label=np.int32)

# A node of the frontier, which owns `cases[start:stop]`.
NODE = define_record(
    start=np.int64,
    stop=np.int64,
    weight=np.float64,
    impurity=np.float64,
    min_case_weight=np.float64,
    max_case_weight=np.float64,
    fraction=np.float64,  # of the weight of its parent's cases whose value is known
    best_gain=np.float64,  # the highest that any thread has found so far
    class_count=np.int32,
    has_fractional_cases=np.bool_,  # copies of its parent's cases whose value is missing
    is_splittable=np.bool_,  # impure, and large enough
)

# An entry is a non-zero cell of X in 32 bits: the index of its case, then these four flags.
FIRST = 1  # the first entry with its value in the segment
NEGATIVE = 2
MISSING = 4
RIGHT = 8  # on a FIRST entry: the best subset split sends this value to the right
FLAG_BITS = 4
MAX_CASE_COUNT = 2 ** (32 - FLAG_BITS)

# One feature at one node: `entries[start:stop]`, sorted by value, with missing values last.
SEGMENT = define_record(start=np.int64, stop=np.int64, node=np.int32, feature=np.int32)

# The best split of one segment.
SPLIT = define_record(
    gain=np.float64,
    split_information=np.float64,  # set only with `keep_all_candidates`
    start=np.int64,
    stop=np.int64,
    boundary=np.int64,  # the index of the first entry above the threshold
    node=np.int32,
    feature=np.int32,
    branch_count=np.int32,  # 0 for a leaf
    value_count=np.int32,  # the two values around a threshold, or all of the segment's values
    missing_branch=np.int32,
    kind=np.int8,
    zeros_go_right=np.bool_,
)

# One category of a segment during the subset search. `by_rank` is a permutation of the categories.
CATEGORY = define_record(
    weight=np.float64,
    sort_key=np.float64,
    count=np.int32,
    by_rank=np.int32,
    code=np.int32,  # used only in depth-first growth
    side=np.bool_,
)

# One of the values that define a split, identified by a row that has it.
VALUE_REFERENCE = define_record(row=np.int32, branch=np.int32)
ZERO_ROW = -1  # refers to the value 0, which has no entries


class Level(NamedTuple):
    """The arrays that a split search reads."""

    entries: Array
    cases: Array
    nodes: Array
    class_weights: Array  # (nodes, classes), indexed by a case's `label`


def check_case_count(case_count: int) -> None:
    if case_count > MAX_CASE_COUNT:
        raise ValueError(
            f"A level of the tree has {case_count:,} rows or fractional cases, "
            f"and the limit is {MAX_CASE_COUNT:,}."
        )


def concatenate_records(arrays: list[Array]) -> Array:
    """Return `np.concatenate(arrays)` for one record type, without its slow matching of fields."""
    if len(arrays) == 1:
        return arrays[0]
    return np.frombuffer(bytearray().join(arrays), arrays[0].dtype)
