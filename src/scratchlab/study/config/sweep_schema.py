"""The schema of one sweep in params.yaml."""

import math
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from scratchlab.study.config.fields import Parameters, Seconds, Section

MAX_POINT_COUNT = 1000
RANGE_EXAMPLES = "{linear: [1, 21], count: 5} or {log: [0.001, 10.0], count: 5}"


class Range(Section):
    """`count` evenly spaced values between two bounds or, without `count`, any value."""

    linear: list[Any] | None = None
    log: list[Any] | None = None
    count: int | None = Field(None, ge=2, le=MAX_POINT_COUNT, strict=True)

    @property
    def bounds(self) -> list[Any]:
        return self.log or self.linear or []

    @property
    def is_integer(self) -> bool:
        return all(type(bound) is int for bound in self.bounds)

    @model_validator(mode="after")
    def check_bounds(self) -> Self:
        if (self.linear is None) == (self.log is None):
            raise ValueError(f"write a range as {RANGE_EXAMPLES}")
        are_numbers = all(
            type(bound) in (int, float) and abs(bound) < 1e150 for bound in self.bounds
        )
        if len(self.bounds) != 2 or not are_numbers:
            raise ValueError("give two finite numbers as the bounds")
        low, high = self.bounds
        if low > high or math.isclose(low, high):
            raise ValueError("give a lower bound, then a higher one")
        if self.log and low < 1e-150:
            raise ValueError("give a logarithmic range positive bounds")
        if self.is_integer and (self.count or 0) > high - low + 1:
            raise ValueError(
                f"integer bounds give at most {high - low + 1} values: lower `count`, or write "
                f"[{low:.1f}, {high:.1f}]"
            )
        return self


def _parse_values(values: Any) -> Any:
    # Here and below, the type is chosen first, so that an error names one key and one cause.
    if isinstance(values, dict) and values.keys() <= Range.model_fields.keys():
        return Range.model_validate(values)
    if not (isinstance(values, list | Range) and values):
        raise ValueError(f"give a list of values, or a range such as {RANGE_EXAMPLES}")
    return values


def _parse_models(models: Any) -> Any:
    names = models if isinstance(models, list) else [models]
    if models is not None and not (names and all(isinstance(name, str) for name in names)):
        raise ValueError("give a model's key, or a list of keys")
    return models


def _wrap_model(grid: Any) -> Any:
    if isinstance(grid, dict) and "model" in grid and not isinstance(grid["model"], list):
        return grid | {"model": [grid["model"]]}
    return grid


Grid = Annotated[
    dict[str, Annotated[list[Any] | Range, BeforeValidator(_parse_values)]],
    Field(min_length=1),
    BeforeValidator(_wrap_model),
]


def _parse_grids(grids: Any) -> Any:
    return TypeAdapter(list[Grid] if grids and isinstance(grids, list) else Grid).validate_python(
        grids
    )


class SweepConfig(Section):
    dataset: str
    model: Annotated[str | list[str] | None, BeforeValidator(_parse_models)] = None
    grid: Annotated[Grid | list[Grid], BeforeValidator(_parse_grids)]
    params: Parameters = {}
    budget: int | None = Field(None, ge=1, le=MAX_POINT_COUNT, strict=True)
    folds: int = Field(5, ge=2)
    train_rows: int | None = Field(None, ge=2, strict=True)
    time_limit: Seconds | None = None

    @property
    def grids(self) -> dict[str, Grid]:
        """Each grid, by its key below the sweep's: "grid", or "grid.0", "grid.1", ..."""
        if isinstance(self.grid, dict):
            return {"grid": self.grid}
        return {f"grid.{index}": grid for index, grid in enumerate(self.grid)}

    @property
    def models(self) -> list[str]:
        return list(
            dict.fromkeys(model for grid in self.grids.values() for model in self.get_models(grid))
        )

    def get_models(self, grid: Grid) -> list[str]:
        """Return the grid's own models, or else the sweep's."""
        models = grid.get("model") or self.model or []
        return [str(model) for model in (models if isinstance(models, list) else [models])]
