"""How far the true front can be from some points, given what has been proved about it."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from formulations.problem import Floats
from solvers.fronts.archive import Cut
from solvers.fronts.region import Region, deepest

_STEPS_PER_DIVE = 16


def gap(points: Floats, cuts: Sequence[Cut], seconds: float) -> float:
    """The least g such that, for every y >= 0 that the cuts allow, some point is at most y + g × scale throughout.

    An objective's scale is its largest value among the points, so g is from 0 to 1. One that is 0 at every point can't
    be beaten, and plays no part. If `seconds` run out, the answer is higher than the least, and still a bound.
    """
    deadline = time.monotonic() + seconds
    scale = np.where(points.max(axis=0) > 0, points.max(axis=0), 1.0)
    unit, ones, reach = points / scale, np.ones(len(scale)), _reach(cuts, scale)
    reached = 0.0  # by a box that has no point in it
    region = Region(len(scale), reach)
    while len(region):
        corner, most = region.corners[region.worth.argmax()], float(region.worth.max())
        point = deepest(unit, corner, ones)
        if point is None or (len(region.points) and time.monotonic() >= deadline):
            return max(most, reached)
        region.exclude(point)
        if len(region.points) % _STEPS_PER_DIVE == 0:
            reached = max(reached, _dive(unit, corner, reach))
        if reached:
            region.keep(region.worth > reached)
    return reached


def _reach(cuts: Sequence[Cut], scale: Floats) -> Callable[[Floats], Floats]:
    """For each corner, how far it can move down the diagonal before a cut stops it."""
    cuts = [cut for cut in cuts if np.any(cut.weights)]
    weights = np.vstack([np.eye(len(scale)), *(cut.weights * scale for cut in cuts)])
    values = np.array([0.0] * len(scale) + [cut.value for cut in cuts]) / weights.sum(axis=1)
    weights /= weights.sum(axis=1, keepdims=True)
    return lambda corners: (corners @ weights.T - values).min(axis=1)


def _dive(points: Floats, corner: Floats, reach: Callable[[Floats], Floats]) -> float:
    """The reach of some box within this one that has no point in it. Boxes that reach less can't decide the answer."""
    axes = np.eye(len(corner), dtype=bool)
    while (point := deepest(points, corner, np.ones(len(corner)))) is not None:
        corners = np.where(axes, point, corner)
        corner = corners[reach(corners).argmax()]
    return float(reach(corner[None])[0])
