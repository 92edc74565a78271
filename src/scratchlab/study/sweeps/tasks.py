"""A sweep's unit of work, and its outcome for one point."""

import math
from typing import NamedTuple


class Task(NamedTuple):
    fold: int
    point_indices: list[int]  # the points that share one fit


class FoldScore(NamedTuple):
    score: float = math.nan
    converged: bool = True
    seconds: float = 0
    failure: str = ""  # why there is no score
