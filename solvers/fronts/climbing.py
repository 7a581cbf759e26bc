"""The search under one weighting after another: it seeds a front, proves cuts, and improves what evolution finds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import repeat
from typing import Any, TypeVar

import numpy as np

from formulations.problem import Floats
from solvers.budget import Budget, Meter
from solvers.fronts.archive import Archive
from solvers.fronts.climber import Climber
from solvers.fronts.weights import spans, spread_directions, weights_of
from solvers.search.campaign import MOVES_PER_WORK
from solvers.search.score_phase import Bearings

Result = TypeVar("Result")

_MOVES_TO_SEED, _MOVES_TO_DEEPEN, _MOVES_TO_TRAVERSE = 120, 40, 8  # for each job that runs
_SHORTEST_SEED, _SHORTEST_CLIMB = 0.12, 0.01  # seconds, below which setting up is most of it
_QUICK_REBUILD = 0.1  # seconds
_BLIND_GAIN = 0.05  # of the front's span, where no bound says how much there is to gain
_SEEDS_PER_OBJECTIVE, _SOWN_PER_OBJECTIVE, _MOST_CLIMBERS = 3, 10, 16


class Climbers:
    """One for each thread."""

    def __init__(self, archive: Archive, threads: int, seed: int) -> None:
        self._archive, self._random = archive, np.random.default_rng(seed % 2**64)
        self._climbers = [Climber(archive, seed + 7919 * index) for index in range(min(threads, _MOST_CLIMBERS))]
        self._charted: list[tuple[Floats, Bearings]] = []
        running = np.count_nonzero(archive.problem.option_replicas[archive.record.assignment.option])
        self._work_per_move = int(running) / MOVES_PER_WORK

    @property
    def may_rebuild(self) -> bool:
        """Where tiers are hard won, a greedy pass would lose them."""
        return not self._archive.level.any()

    def seed(self, budget: Budget) -> float:
        """Solves under weightings of all kinds, the middle and the corners first. Returns the work done."""
        objectives, hands = len(self._archive.objectives), len(self._climbers)
        length = max(_MOVES_TO_SEED * self._work_per_move, _SHORTEST_SEED)
        wanted = np.clip(budget.size() / length * hands, 2 * objectives + 1, _SEEDS_PER_OBJECTIVE * objectives)
        rounds = -(-int(wanted) // hands)
        budget = budget.at_most(rounds * length)
        directions = spread_directions(objectives, rounds * hands, self._random).reshape(rounds, hands, -1)
        for batch, turn in _in_turns(list(directions), budget):
            weights = weights_of(batch, self._archive.points)
            self._charted += zip(weights, self._each(Climber.climb, turn, weights, repeat(None)), strict=True)
        return budget.size()

    def sow(self, budget: Budget) -> float:
        """Builds plans between the seeds from their prices, if that is quick. Returns the work done."""
        objectives, hands, meter = len(self._archive.objectives), len(self._climbers), Meter(budget)
        length, done = self._length(_MOVES_TO_DEEPEN), 0.0
        directions = spread_directions(objectives, _SOWN_PER_OBJECTIVE * objectives, self._random)
        for batch in np.split(directions, range(hands, len(directions), hands)):
            if self.may_rebuild and length < min(_QUICK_REBUILD, meter.left()):
                meter.spend(work := self._improve(Climber.rebuild, length, meter.rest(), batch))
                done += work
        return done

    def bound_each_objective(self, budget: Budget) -> None:
        """The seeds' cuts leave room for a plan that is very good in one objective and very bad in another."""
        corners, hands = np.diag(1 / spans(self._archive.points)), len(self._climbers)
        for batch, turn in _in_turns(np.split(corners, range(hands, len(corners), hands)), budget):
            self._each(Climber.bound, turn, batch)

    def deepen(self, budget: Budget) -> float:
        """Each anneals the member that is best under a random weighting. Returns the work done."""
        return self._improve(Climber.climb, self._length(_MOVES_TO_DEEPEN), budget)

    def traverse(self, budget: Budget) -> float:
        """Each descends from a random member under a random weighting, and offers the plans along the way.

        It makes the moves of several jobs at once that the decoder does not, which full nodes call for.
        """
        return self._improve(Climber.traverse, self._length(_MOVES_TO_TRAVERSE), budget)

    def rebuild(self, budget: Budget) -> float:
        """Each builds a plan afresh under a random weighting, from the prices of the nearest seed."""
        return self._improve(Climber.rebuild, self._length(_MOVES_TO_DEEPEN), budget)

    def _length(self, moves_per_job: int) -> float:
        return max(moves_per_job * self._work_per_move, _SHORTEST_CLIMB)

    def _improve(
        self, task: Callable[..., Any], length: float, budget: Budget, directions: Floats | None = None
    ) -> float:
        points = self._archive.points
        if directions is None:
            directions = self._random.dirichlet(np.full(points.shape[1], 0.7), len(self._climbers))
        weights = weights_of(directions, points)
        bearings = [self._nearest_bearings(each, spans(points)) for each in weights]
        self._each(task, budget.at_most(length), weights, bearings)
        return length

    def _nearest_bearings(self, weights: Floats, span: Floats) -> Bearings:
        if not self._charted:
            return Bearings(None, _BLIND_GAIN * float(weights @ span) / len(self._archive.problem.template))
        known = np.array([each for each, _ in self._charted]) * span
        sizes, size = known.sum(axis=1), float(weights @ span)
        nearest = int(np.abs(known / sizes[:, None] - weights * span / size).sum(axis=1).argmin())
        (toll, to_gain), ratio = self._charted[nearest][1], size / sizes[nearest]
        return Bearings(None if toll is None else toll * np.float32(ratio), to_gain * ratio)

    def _each(self, task: Callable[..., Result], budget: Budget, *arguments: Iterable[Any]) -> list[Result]:
        with ThreadPoolExecutor(len(self._climbers), "berth-climb") as pool:
            try:
                return list(pool.map(task, self._climbers, *arguments, repeat(replace(budget, threads=1))))
            except BaseException:
                budget.stop.set()  # on Ctrl-C too, or the others would go on to their deadline
                raise


def _in_turns(batches: Sequence[Floats], budget: Budget) -> Iterator[tuple[Floats, Budget]]:
    """Each with an equal part of the budget."""
    for done, batch in enumerate(batches):
        if not budget.over():
            yield batch, budget.share(1 / (len(batches) - (0 if budget.repeatable else done)))
