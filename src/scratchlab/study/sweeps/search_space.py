"""From a sweep's grids, ranges and budget to its points."""

import math
from collections.abc import Iterator, Mapping
from itertools import cycle, islice, product
from random import Random
from typing import Any, NamedTuple

from scratchlab.study.config.sweep_schema import Range, SweepConfig

# Sampling ends after this many draws per point of the budget, if duplicates keep it from filling.
MAX_DRAWS_PER_POINT = 100
# A sampled value is rounded as if its range had this `count`.
SAMPLED_RANGE_RESOLUTION = 100

type Axis = list[Any] | Range  # a `Range` here has no `count`, so it can only be sampled


class SearchPoint(NamedTuple):
    grid_key: str  # a key of `SweepConfig.grids`
    model: str
    params: dict[str, Any]


def list_points(sweep: SweepConfig, seed: int) -> list[SearchPoint]:
    """Return every distinct point or, if there are more than `sweep.budget`, a random sample."""
    if sweep.budget and sweep.budget < count_points(sweep):
        points = islice(_draw_points(sweep, Random(seed)), MAX_DRAWS_PER_POINT * sweep.budget)
    else:
        points = (  # type: ignore[assignment]
            SearchPoint(grid_key, model, params)
            for grid_key, model, axes in _list_subspaces(sweep)
            for params in expand_grid(axes)
        )
    distinct_points: dict[str, SearchPoint] = {}
    for point in points:
        distinct_points.setdefault(repr((point.model, sorted(point.params.items()))), point)
        if len(distinct_points) == sweep.budget:
            break
    return list(distinct_points.values())


def count_points(sweep: SweepConfig) -> float:
    """Return the size of the search space without listing it. It is infinite if sampled."""
    return sum(
        math.prod(math.inf if isinstance(axis, Range) else len(axis) for axis in axes.values())
        for _, _, axes in _list_subspaces(sweep)
    )


def expand_grid(grid: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return every combination, in the order written, with the last key changing fastest."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def interpolate_range(value_range: Range, fraction: float) -> float:
    """Return the value at `fraction` (0 to 1) of the range, rounded to 1% of the local spacing."""
    low, high = value_range.bounds
    if fraction in (0, 1):
        return (high if fraction else low) * (1 if value_range.is_integer else 1.0)
    if value_range.log:
        value = low * (high / low) ** fraction
        slope = value * math.log(high / low)
    else:
        value, slope = low + fraction * (high - low), high - low
    if value_range.is_integer:
        return round(value)
    spacing = slope / (value_range.count or SAMPLED_RANGE_RESOLUTION)
    rounded = round(value, 2 - math.floor(math.log10(spacing)))
    return min(max(rounded, low), high) + 0.0  # -0.0 becomes 0.0


def _list_subspaces(sweep: SweepConfig) -> Iterator[tuple[str, str, dict[str, Axis]]]:
    for grid_key, grid in sweep.grids.items():
        axes = {name: _expand_range(axis) for name, axis in grid.items() if name != "model"}
        for model in sweep.get_models(grid):
            yield grid_key, model, axes


def _expand_range(axis: Axis) -> Axis:
    if isinstance(axis, list) or axis.count is None:
        return axis
    values = (interpolate_range(axis, index / (axis.count - 1)) for index in range(axis.count))
    return list(dict.fromkeys(values))  # a logarithmic range repeats its low integers


def _draw_points(sweep: SweepConfig, random: Random) -> Iterator[SearchPoint]:
    """Draw from each model's grid in turn, so that a larger budget extends a smaller one."""
    for grid_key, model, axes in cycle(_list_subspaces(sweep)):
        # Only `random()` is guaranteed to give the same stream in every Python release.
        params = {name: _select_value(axis, random.random()) for name, axis in axes.items()}
        yield SearchPoint(grid_key, model, params)


def _select_value(axis: Axis, fraction: float) -> Any:
    if isinstance(axis, Range):
        return interpolate_range(axis, fraction)
    return axis[int(fraction * len(axis))]
