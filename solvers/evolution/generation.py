"""NSGA-II with its population in arrays: on the host with NumPy, or on the device with CuPy, to the same results."""

from typing import Any, NamedTuple

import numpy as np

from solvers.evolution.evaluator import Evaluator
from solvers.evolution.variation import vary

Array = Any  # NumPy's or CuPy's

_FAR = 1e300  # stands for infinity where differences are taken


class Standing(NamedTuple):
    """A point that repeats an earlier one has the number of points added to its rank, and so comes last."""

    rank: Array
    crowding: Array

    def order(self, xp: Any) -> Array:
        """Best first."""
        return xp.lexsort(xp.stack([-self.crowding, self.rank.astype(np.float64)]))


class Generation:
    """A population, kept best first."""

    def __init__(self, evaluator: Evaluator, genomes: Array, seed: int) -> None:
        self._evaluator, self._xp = evaluator, evaluator.xp
        self._random = np.random.default_rng(seed)
        self._size = len(genomes)
        genomes = self._xp.asarray(genomes)
        self._keep_best(genomes, evaluator.evaluate(genomes))

    def advance(self) -> None:
        # The population is in order, so a binary tournament is won by the lower index.
        first, second = self._xp.asarray(self._random.integers(self._size, size=(2, 2, self._size)).min(axis=0))
        self.admit(vary(self._xp, self.genomes[first], self.genomes[second], int(self._random.integers(2**31))))

    def admit(self, genomes: Array) -> None:
        """Lets these compete for a place. Of two with the same point the newer stays, so that genomes can drift."""
        xp, genomes = self._xp, self._xp.asarray(genomes)
        points = self._evaluator.evaluate(genomes)
        self._keep_best(xp.concatenate([genomes, self.genomes]), xp.concatenate([points, self.points]))

    def best(self) -> tuple[np.ndarray, np.ndarray]:
        """The genomes and the points, all different, that no other dominates; on the host."""
        count = int((self.ranks == 0).sum())
        return on_host(self.genomes[:count]), on_host(self.points[:count])

    def _keep_best(self, genomes: Array, points: Array) -> None:
        found = standing(self._xp, points)
        kept = found.order(self._xp)[: self._size]
        self.genomes, self.points, self.ranks = genomes[kept], points[kept], found.rank[kept]


def on_host(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.get()


def standing(xp: Any, points: Array) -> Standing:
    rank = _ranks(xp, points)
    return Standing(rank, _crowding(xp, points, rank))


def _ranks(xp: Any, points: Array) -> Array:
    order = xp.lexsort(xp.ascontiguousarray(points.T[::-1]))
    ordered = points[order]
    fresh = xp.ones(len(points), np.bool_)
    fresh[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    rank = xp.empty(len(points), np.int64)
    rank[order] = _ranks_of_ordered(xp, ordered[fresh])[xp.cumsum(fresh) - 1] + ~fresh * len(points)
    return rank


def _ranks_of_ordered(xp: Any, points: Array) -> Array:
    if xp is np:
        from moocore import pareto_rank

        return pareto_rank(points).astype(np.int64)
    from solvers.evolution.gpu.ranking import ranks

    return ranks(xp, points)


def _crowding(xp: Any, points: Array, rank: Array) -> Array:
    """pymoo's crowding distance within each front, for all fronts at once."""
    values = xp.ascontiguousarray(xp.clip(points.T, -_FAR, _FAR))
    row, place = xp.arange(len(values))[:, None], xp.arange(len(points))
    order = xp.argsort(values, axis=1, kind="stable")
    order = order[row, xp.argsort(rank[order], axis=1, kind="stable")]
    values, front = values[row, order], rank[order[0]]
    first, last = xp.searchsorted(front, front, side="left"), xp.searchsorted(front, front, side="right") - 1
    span = values[:, last] - values[:, first]
    scale = xp.where(span > 0, span, 1.0)
    below, above = values[:, xp.maximum(place - 1, first)], values[:, xp.minimum(place + 1, last)]
    at_end = ((place == first) | (place == last)) & (span > 0) | (last - first < 2)
    distance = xp.empty(values.shape, np.float64)
    distance[row, order] = xp.where(at_end, np.inf, (values - below) / scale + (above - values) / scale)
    # One by one, because the two libraries' own sums round differently.
    return sum(distance[1:], distance[0]) / len(distance)
