"""The search of a node's histogram for its best split."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchlab.models.ensemble.boosting import splits
from scratchlab.models.ensemble.boosting.engine.compilation import (
    jit_expanded,
    jit_internal,
)
from scratchlab.models.ensemble.boosting.engine.fixed_point import Scale, decode_pair, encode_pair
from scratchlab.models.ensemble.boosting.engine.panels import Panels
from scratchlab.models.ensemble.boosting.engine.workspace import Record, Rules, Scratch
from scratchlab.runtime.arrays import BoolArray, FloatArray, IndexArray
from scratchlab.runtime.intrinsics import select_maximum, select_without_branch
from scratchlab.runtime.jit import jit_inline

# Boundaries are scored in groups of this many, so a histogram has that many spare elements.
LANE_COUNT = 8
INVALID_SCORE = -1e308


@jit_internal
def find_best_split(
    panels: Panels,
    panel: int,
    histogram: IndexArray,
    node: Record,
    is_allowed: BoolArray,
    rules: Rules,
    scale: Scale,
    scratch: Scratch,
    split: Record,
    left_categories: NDArray[Any],
) -> None:
    """Store the best split of one panel in `split`. The first of equal splits is chosen."""
    totals = decode_pair(node.gradient, node.hessian, scale)
    node_score = splits.compute_leaf_score(totals[0], node.value)
    best_score = node_score + abs(node_score) * splits.GAIN_TOLERANCE
    min_hessian = max(encode_pair(0.0, splits.MIN_LEAF_HESSIAN, scale)[1], 1 << scale.count_bits)
    count_mask, cell_offsets = (1 << scale.count_bits) - 1, panels.cell_offsets
    first_column, stop_column = panels.column_offsets[panel], panels.column_offsets[panel + 1]
    gradients, hessians = (
        histogram,
        histogram[cell_offsets[stop_column] - cell_offsets[first_column] :],
    )
    for column in range(np.uintp(first_column), np.uintp(stop_column)):
        first_cell = cell_offsets[column] - cell_offsets[first_column]
        bin_count = cell_offsets[1:][column] - cell_offsets[column]
        # One side of every split lacks the default bin.
        default_pair = _get_bin_sum(hessians, first_cell, panels.default_bins[column])
        other_count = (node.hessian - default_pair) & count_mask
        if other_count < rules.min_samples_leaf or not is_allowed[column]:
            continue
        is_categorical, category_count = panels.is_categorical[column], 0
        missing = gradients[np.uintp(first_cell)], hessians[np.uintp(first_cell)]
        if is_categorical:
            min_support = splits.MIN_CATEGORY_SUPPORT * totals[1] / node.row_count
            category_count = _sort_categories(
                gradients, hessians, first_cell, bin_count, min_support, scale, scratch
            )
        # The second scan takes categories from the other end, or sends missing values left.
        for scan in range(2 if is_categorical or missing[1] else 1):
            sums, first, count = (gradients, hessians), first_cell + 1, bin_count - 1
            excluded = (0, 0) if scan or is_categorical else missing
            if is_categorical:
                count = _sum_categories(
                    gradients, hessians, first_cell, category_count, scan, scratch
                )
                sums, first = (scratch.category_sums[0], scratch.category_sums[1]), 0
            start, stop = _find_valid_range(
                sums[1],
                first,
                count,
                excluded[1],
                node.hessian,
                rules.min_samples_leaf,
                min_hessian,
                count_mask,
            )
            sign, l2 = rules.monotonic_signs[column], rules.l2_regularization
            score = _score_boundaries(
                sums, start, stop, excluded, totals, node, sign, l2, scale, scratch.scores
            )
            if score <= best_score:
                continue
            best_score, index = score, start
            while scratch.scores[np.uintp(index - start)] < score:
                index += 1
            split.score, split.gain, split.column = score, score - node_score, column
            split.gradient = sums[0][index] - excluded[0]
            split.hessian = sums[1][index] - excluded[1]
            split.last_left_bin, split.missing_goes_left = index - first + 1, scan == 1
            if is_categorical:
                for byte in range(len(left_categories)):
                    left_categories[byte] = 0
                for rank in range(index + 1):
                    category = scratch.categories[1, category_count - 1 - rank if scan else rank]
                    left_categories[category >> 3] |= 1 << (category & 7)
                split.missing_goes_left = left_categories[0] & 1 == 1


@jit_expanded
def _find_valid_range(
    hessians: IndexArray,
    first: int,
    count: int,
    excluded: int,
    total: int,
    min_count: int,
    min_hessian: int,
    count_mask: int,
) -> tuple[int, int]:
    """Return the range of boundaries that leave enough rows and hessian on each side."""
    start, stop = first, first
    while count:  # two binary searches
        half = count >> 1
        left = hessians[np.uintp(start + half)] - excluded
        right = total + excluded - hessians[np.uintp(stop + half)]
        left_margin = ((left & count_mask) - min_count) | (left - min_hessian)
        right_margin = ((right & count_mask) - min_count) | (right - min_hessian)
        start = select_without_branch(left_margin < 0, start + count - half, start)
        stop = select_without_branch(right_margin < 0, stop, stop + count - half)
        count = half
    return start, stop


@jit_expanded
def _score_boundaries(
    sums: tuple[IndexArray, IndexArray],
    start: int,
    stop: int,
    excluded: tuple[int, int],
    totals: tuple[float, float],
    node: Record,
    sign: int,
    l2: float,
    scale: Scale,
    scores: FloatArray,
) -> float:
    """Store the score of each boundary from `start` in `scores`, and return their maximum."""
    lower, upper, max_score = node.lower_bound, node.upper_bound, INVALID_SCORE
    if sign == 0 and lower == -np.inf and upper == np.inf:
        for index in range((stop - start + LANE_COUNT - 1) & -LANE_COUNT):
            gradient, hessian = sums[0][np.uintp(start + index)], sums[1][np.uintp(start + index)]
            score = INVALID_SCORE
            if index < stop - start:
                left = decode_pair(gradient - excluded[0], hessian - excluded[1], scale)
                right = totals[0] - left[0], totals[1] - left[1]
                score = splits.compute_split_score(left[0], left[1], right[0], right[1], l2)
            scores[np.uintp(index)], max_score = score, select_maximum(max_score, score)
    else:
        for index in range(start, stop):
            left = decode_pair(sums[0][index] - excluded[0], sums[1][index] - excluded[1], scale)
            right = totals[0] - left[0], totals[1] - left[1]
            left_value = splits.compute_leaf_value(left[0], left[1], l2, lower, upper)
            right_value = splits.compute_leaf_value(right[0], right[1], l2, lower, upper)
            score = splits.compute_leaf_score(left[0], left_value)
            score += splits.compute_leaf_score(right[0], right_value)
            scores[index - start] = (
                score if sign * (right_value - left_value) >= 0 else INVALID_SCORE
            )
            max_score = max(max_score, scores[index - start])
    return max_score


@jit_inline
def _get_bin_sum(sums: IndexArray, first_cell: int, bin_index: int) -> int:
    cell = first_cell + bin_index
    return sums[np.uintp(cell)] - (sums[np.uintp(cell - 1)] if bin_index else 0)


@jit_expanded
def _sort_categories(
    gradients: IndexArray,
    hessians: IndexArray,
    first_cell: int,
    bin_count: int,
    min_support: float,
    scale: Scale,
    scratch: Scratch,
) -> int:
    """Sort the categories with a hessian of `min_support` in `scratch`, and count them."""
    count, keys, unsorted, ordered = 0, scratch.keys, scratch.categories[0], scratch.categories[1]
    for category in range(bin_count):
        gradient, hessian = decode_pair(
            _get_bin_sum(gradients, first_cell, category),
            _get_bin_sum(hessians, first_cell, category),
            scale,
        )
        keys[np.uintp(count)] = splits.compute_category_key(gradient, hessian)
        unsorted[np.uintp(count)] = category
        count += int(hessian >= min_support)
    # Counting the smaller keys vectorises, and for 256 keys is faster than a comparison sort.
    for index in range(count):
        ordered[index] = -1
    for index in range(count):
        key, rank = keys[index], 0
        for other in range(count):
            rank += int(keys[other] < key)
        while ordered[np.uintp(rank)] >= 0:  # an equal key has this rank
            rank += 1
        ordered[np.uintp(rank)] = unsorted[index]
    return count if count > 1 else 0


@jit_expanded
def _sum_categories(
    gradients: IndexArray,
    hessians: IndexArray,
    first_cell: int,
    count: int,
    scan: int,
    scratch: Scratch,
) -> int:
    """Fill `scratch.category_sums` for half of the categories, from the end if `scan`."""
    prefix_count, gradient, hessian = max((count + 1) // 2 - scan, 0), 0, 0
    for rank in range(prefix_count):
        category = scratch.categories[1, np.uintp(count - 1 - rank if scan else rank)]
        gradient += _get_bin_sum(gradients, first_cell, category)
        hessian += _get_bin_sum(hessians, first_cell, category)
        scratch.category_sums[0, rank], scratch.category_sums[1, rank] = gradient, hessian
    return prefix_count
