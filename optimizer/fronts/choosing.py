"""The plans of a front that stand out, and taking one of them."""

import math
from collections.abc import Sequence

from instances.errors import InputError, counted, quote, suggestion
from instances.front import Front, Point

_TIED = 9  # decimals of a scaled objective


def knee(points: Sequence[Point]) -> int:
    """The best compromise: the least sum of the objectives, each scaled from 0 at its least to 1 at its most.

    With two objectives that is the point furthest below the line between the extremes. On a front that is straight or
    bulges the other way no point is below it, and the knee is the one nearest to the best of all objectives at once.
    """
    unit = _scaled(points)
    sums = [round(sum(point), _TIED) for point in unit]
    least = min(sums)
    bends = least < min(sums[index] for index in _extremes(unit))
    rows = [index for index, total in enumerate(sums) if total == least or not bends]
    return min(rows, key=lambda index: round(math.hypot(*unit[index]), _TIED))


def extremes(points: Sequence[Point], objectives: Sequence[str]) -> dict[str, int]:
    """The best point in each objective. Of several, the one with the least scaled sum."""
    return dict(zip(objectives, _extremes(_scaled(points)), strict=True))


def pick(front: Front, which: str | int = "knee") -> int:
    """The index of a plan. `which` is "knee", an objective for the plan that is best in it, or an index from 0."""
    if which == "knee":
        return knee(front.points) if front.knee is None else front.knee
    if isinstance(which, str) and which in front.objectives:
        return front.extremes[which] if which in front.extremes else extremes(front.points, front.objectives)[which]
    try:
        index = int(str(which))
    except ValueError:
        names = ("knee", *front.objectives)
        hint = suggestion(str(which), names) or f"; give {', '.join(names)} or a plan's index"
        raise InputError(f"pick: {quote(which)} names no plan of this front{hint}") from None
    if not 0 <= index < len(front.plans):
        has = counted(len(front.plans), "plan")
        raise InputError(f"pick: there is no plan {quote(index)}: the front has {has}, counted from 0")
    return index


def _scaled(points: Sequence[Point]) -> list[Point]:
    ranges = [(min(column), max(column) - min(column) or 1.0) for column in zip(*points, strict=True)]
    return [tuple((value - low) / span for value, (low, span) in zip(point, ranges, strict=True)) for point in points]


def _extremes(unit: Sequence[Point]) -> list[int]:
    sums = list(map(sum, unit))
    return [min(zip(column, sums, range(len(unit)), strict=True))[-1] for column in zip(*unit, strict=True)]
