"""The weights and ratio limits that single out one point of a front."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from formulations.problem import LIMIT_TOLERANCE, Flags, Floats
from instances.limits import MAX_NUMBER
from instances.policy import RatioLimit
from optimizer.fronts import slopes

NOISE = 0.01  # of a front's extent: how far off the hull a point may be by chance, unless the front is complete
_SETS_TRIED = 3  # of each size: all there are, for up to three objectives
_LARGEST_RATIO = 10  # beyond it the least is too near 0 to measure by
_MOST_DIGITS = 12
_ROUNDING_COSTS = 0.5  # of the point's lead over any other, at most
_STEADY_LEAST = 2e-4  # of the limit: a solve proves its least only to 0.01%


class Trade(NamedTuple):
    weights: list[float]
    limits: dict[int, RatioLimit]  # by column


class Trader:
    """`points` has a row for each plan. Column `anchor` is given the weight `worth`, and the rest follow."""

    def __init__(self, points: Floats, index: int, complete: bool, anchor: int, worth: float) -> None:
        self._point, self._least = points[index], points.min(axis=0)
        ranges = np.ptp(points, axis=0)
        self._scale = np.where(ranges > LIMIT_TOLERANCE, ranges, np.maximum(self._point, 1.0))
        self._tolerance = LIMIT_TOLERANCE * np.maximum(self._point, 1.0)
        beyond = points > self._point + self._tolerance
        others = beyond.any(axis=1)
        self._steps, self._beyond = (points[others] - self._point) / self._scale, beyond[others]
        self._noise = 0.0 if complete else NOISE
        self._anchor, self._worth = anchor, worth

    def trade(self) -> Trade:
        steps = self._steps
        if (weights := slopes.centre(steps)) is None:
            weights = slopes.slope(steps)
            if not self._noise or (steps @ weights).min() < -self._noise:
                return self._with_limits(weights)
        return Trade(self._in_money(weights, steps), {})

    def _with_limits(self, slope: Floats) -> Trade:
        """The fewest found to do. Limits on every objective always do, as they leave no other point."""
        columns = range(len(slope))
        ahead = self._beyond[self._steps @ slope <= 1e-9]

        def promise(limited: tuple[int, ...]) -> tuple[int, int]:
            return sum(not self._has_ratio(column) for column in limited), -ahead[:, limited].any(axis=1).sum()

        for size in range(1, len(slope)):
            for limited in sorted(combinations(columns, size), key=promise)[:_SETS_TRIED]:
                if (weights := slopes.nearest_inside(self._steps[self._within(limited)], slope)) is not None:
                    return self._limited(weights, limited)
        return self._limited(slope, tuple(columns))

    def _within(self, limited: tuple[int, ...]) -> Flags:
        return ~self._beyond[:, limited].any(axis=1)

    def _limited(self, weights: Floats, limited: tuple[int, ...]) -> Trade:
        """Each point that the weights would prefer is left to the limit that it passes furthest."""
        within = self._within(limited)
        money = self._in_money(weights, self._steps[within])
        priced = np.array(money) * self._scale
        rivals = ~within & (self._steps @ priced <= _STEADY_LEAST * (np.array(money) @ self._point))
        overshoot = np.where(self._beyond, self._steps, 0.0)[rivals][:, limited]
        limits = {}
        for at, column in enumerate(limited):
            if len(stopped := overshoot[overshoot.argmax(axis=1) == at, at]):
                room = max(stopped.min(), self._noise) * self._scale[column]
                limits[column] = self._rounded_limit(column, room)
        return Trade(money, limits)

    def _has_ratio(self, column: int) -> bool:
        least = self._least[column]
        return bool(least > LIMIT_TOLERANCE and self._point[column] <= _LARGEST_RATIO * least)

    def _rounded_limit(self, column: int, room: float) -> RatioLimit:
        """Rounded up, to the fewest digits that keep it less than `room` above the point."""
        value, least = float(self._point[column]), float(self._least[column])
        ceiling = value + max(room / 2, room - _STEADY_LEAST * max(value, 1.0))
        for digits in range(2, _MOST_DIGITS):
            if self._has_ratio(column):
                limit = RatioLimit(times_least=_rounded_up(value / least, digits + 1))
            else:
                limit = RatioLimit(plus=min(_rounded_up(value - least, digits), MAX_NUMBER))
            if limit.limit(least) < ceiling:
                break
        return limit

    def _in_money(self, weights: Floats, steps: Floats) -> list[float]:
        """Rounded to the fewest digits that leave the point most of its lead."""
        rate = self._worth * self._scale[self._anchor] / weights[self._anchor]
        exact, lead = np.minimum(rate * weights / self._scale, MAX_NUMBER), steps @ weights
        for digits in range(2, _MOST_DIGITS):
            rounded = [float(f"{weight:.{digits}g}") for weight in exact]
            rounded[self._anchor] = self._worth
            kept = steps @ (np.array(rounded) * self._scale / rate)
            if np.all(kept >= (_ROUNDING_COSTS * lead if np.all(lead > 1e-9) else lead - self._noise / 2)):
                break
        return rounded


def _rounded_up(value: float, digits: int) -> float:
    """To that many significant digits. What floating point adds to a round number is not rounded up."""
    if value <= LIMIT_TOLERANCE / 10:
        return 0.0
    decimals = digits - 1 - math.floor(math.log10(value))
    return round(math.ceil(value * (1 - 1e-12) * 10.0**decimals) / 10.0**decimals, decimals)
