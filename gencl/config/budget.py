"""Scales the fixed budgets of initialization, noise fitting and baselines, for trial runs."""

import math
from collections.abc import Iterable
from typing import TypeVar

Point = TypeVar("Point")
FULL_BUDGET_EFFORT = 0.1  # from this `learning.effort` on, the baselines get their whole budget
MIN_GRID_SIZE = 4


def compute_budget_share(effort: float) -> float:
    return min(1.0, effort / FULL_BUDGET_EFFORT)


def scale_count(count: int, budget_share: float, minimum: int = 0) -> int:
    return max(minimum, math.ceil(count * budget_share))


def thin_grid(grid: Iterable[Point], budget_share: float) -> list[Point]:
    """Return `budget_share` of the points of `grid`, evenly spaced."""
    points = list(grid)
    count = min(len(points), scale_count(len(points), budget_share, MIN_GRID_SIZE))
    return [points[(2 * index + 1) * len(points) // (2 * count)] for index in range(count)]
