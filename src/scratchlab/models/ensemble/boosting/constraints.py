"""Restrictions on splits: `max_features`, `interaction_cst` and `monotonic_cst`."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from scratchlab.models.ensemble.boosting.engine.compilation import (
    jit_expanded,
    jit_internal,
)
from scratchlab.models.ensemble.boosting.engine.workspace import (
    NONE,
    ColumnRules,
    Record,
    Workspace,
)
from scratchlab.runtime.arrays import BoolArray, IndexArray

MAX_PATH_FEATURES = {"no_interactions": 1, "pairwise": 2}


def build_column_rules(
    max_features: float, interaction_cst: Any, feature_count: int
) -> ColumnRules | None:
    """Return the restrictions on the features of a split, or None if there are none."""
    if max_features == 1 and interaction_cst is None:
        return None
    if interaction_cst is None or isinstance(interaction_cst, str):
        max_path_features = MAX_PATH_FEATURES.get(interaction_cst or "", 0)
        return ColumnRules(max_features, max_path_features, np.zeros((0, feature_count), bool))
    groups = np.zeros((len(interaction_cst) + 1, feature_count), bool)
    for index, group in enumerate(interaction_cst):
        if not np.iterable(group) or not all(
            isinstance(feature, Integral) and 0 <= int(feature) < feature_count for feature in group
        ):
            raise ValueError(
                f"Each item of interaction_cst must hold feature indices from 0 to "
                f"{feature_count - 1}, got {group!r}."
            )
        groups[index, list(group)] = True
    groups[-1] = ~groups.any(axis=0)  # the features that no group lists may interact
    return ColumnRules(max_features, 0, groups)


@jit_expanded
def bound_children(left: Record, right: Record, sign: int) -> None:
    """Keep the descendants of a monotonic split on their own sides of its mean value."""
    middle = (left.value + right.value) / 2
    if sign > 0:
        left.upper_bound, right.lower_bound = middle, middle
    elif sign < 0:
        left.lower_bound, right.upper_bound = middle, middle


@jit_internal
def select_allowed_columns(tree: Workspace, features: IndexArray, rules: ColumnRules) -> None:
    """Set `tree.is_allowed` for the two new leaves."""
    groups, parent = rules.interaction_groups, tree.state[0].parent
    for side in range(2):
        is_allowed = tree.is_allowed[side]
        for column in range(len(features)):
            is_allowed[column] = False
        # A path's own columns are always allowed.
        path_column_count, ancestor = 0, parent
        while ancestor != NONE:
            path_column_count += not is_allowed[tree.splits[ancestor].column]
            is_allowed[tree.splits[ancestor].column] = True
            ancestor = tree.nodes[ancestor].parent
        for group in range(len(groups)):
            ancestor = parent
            while ancestor != NONE and groups[group, tree.splits[ancestor].column]:
                ancestor = tree.nodes[ancestor].parent
            if ancestor == NONE:  # the group contains the whole path
                for column in range(len(features)):
                    is_allowed[column] |= groups[group, column]
        if not len(groups) and not 0 < rules.max_path_features <= path_column_count:
            for column in range(len(features)):
                is_allowed[column] = features[column] >= 0
        seed = tree.state[0].seed + tree.children[side]
        sample_columns(is_allowed, rules.max_features, seed)


@jit_expanded
def sample_columns(is_allowed: BoolArray, fraction: float, seed: int) -> None:
    """Keep a uniformly random `fraction` of the allowed columns, rounded up."""
    remaining_count = 0
    for column in range(len(is_allowed)):
        remaining_count += int(is_allowed[column])
    needed_count, key = math.ceil(fraction * remaining_count), _hash_integer(seed)
    for column in range(len(is_allowed)):
        if is_allowed[column]:
            is_allowed[column] = _hash_integer(key + column) * remaining_count < needed_count << 32
            needed_count -= int(is_allowed[column])
            remaining_count -= 1


@jit_expanded
def _hash_integer(value: int) -> int:
    """Return 32 pseudorandom bits. No product exceeds int64."""
    for _ in range(3):
        value = ((value ^ value >> 16) & 0xFFFFFFFF) * 0x45D9F3B & 0xFFFFFFFF
    return value
