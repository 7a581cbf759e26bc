"""The search under one weighting after another: it seeds a front, proves cuts, and improves what evolution finds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from typing import Any, TypeVar

import numpy as np

from formulations.problem import NONE, Assignment, Flags, Floats
from formulations.valuation import goals
from solvers.budget import Budget, Meter
from solvers.evolution.anchors import tied_to_evictions
from solvers.fronts.archive import Archive, Cut
from solvers.fronts.weights import spans, spread_directions, weights_of
from solvers.proofs import Prover
from solvers.record import Record
from solvers.search.campaign import MOVES_PER_WORK, Campaign
from solvers.search.continuity import spare_victims
from solvers.search.layout import lay_out
from solvers.search.score_phase import Bearings, anneal_score, take_bearings
from solvers.search.walker import Walker

Result = TypeVar("Result")

import os

_MOVES_TO_SEED, _MOVES_TO_DEEPEN, _MOVES_TO_TRAVERSE = 200, 40, int(os.environ.get('TM',8))  # for each job that runs
_COOLNESS = float(os.environ.get('CO',.2))
_SHORTEST_SEED, _SHORTEST_CLIMB = 0.04, 0.01  # seconds, below which setting up is most of it
_BLIND_GAIN = 0.05  # of the front's span, where no bound says how much there is to gain
_MOST_SEEDS, _MOST_CLIMBERS = 64, 16


class Climbers:
    """One for each thread."""

    def __init__(self, archive: Archive, threads: int, seed: int) -> None:
        self._archive, self._random = archive, np.random.default_rng(seed % 2**64)
        self._climbers = [_Climber(archive, seed + 7919 * index) for index in range(min(threads, _MOST_CLIMBERS))]
        self._charted: list[tuple[Floats, Bearings]] = []
        self._work_per_move = np.count_nonzero(archive.problem.option_replicas[archive.record.assignment.option]) / MOVES_PER_WORK

    def seed(self, budget: Budget) -> None:
        """Solves under weightings that are spread over all there are, the middle and the corners first."""
        objectives, hands = len(self._archive.objectives), len(self._climbers)
        affordable = budget.size() / max(_MOVES_TO_SEED * self._work_per_move, _SHORTEST_SEED) * hands
        rounds = -(-int(np.clip(affordable, 2 * objectives + 1, _MOST_SEEDS)) // hands)
        directions = spread_directions(objectives, rounds * hands, self._random).reshape(rounds, hands, -1)
        for batch, turn in _in_turns(list(directions), budget):
            weights = weights_of(batch, self._archive.points)
            self._charted += zip(weights, self._each(_Climber.climb, turn, weights, repeat(None)), strict=True)

    def bound_each_objective(self, budget: Budget) -> None:
        """The seeds' cuts leave room for a plan that is very good in one objective and very bad in another."""
        corners, hands = np.diag(1 / spans(self._archive.points)), len(self._climbers)
        for batch, turn in _in_turns(np.split(corners, range(hands, len(corners), hands)), budget):
            self._each(_Climber.bound, turn, batch)

    def deepen(self, budget: Budget) -> float:
        """Each anneals the member that is best under a random weighting. Returns the work done."""
        return self._improve(_Climber.climb, max(_MOVES_TO_DEEPEN * self._work_per_move, _SHORTEST_CLIMB), budget)

    def traverse(self, budget: Budget) -> float:
        """Each descends from a random member under a random weighting, and offers the plans along the way.

        Where every node is full, jobs can only trade places, which the decoder does not do. This then fills the front.
        """
        return self._improve(_Climber.traverse, max(_MOVES_TO_TRAVERSE * self._work_per_move, _SHORTEST_CLIMB), budget)

    def _improve(self, task: Callable[..., Any], length: float, budget: Budget) -> float:
        points = self._archive.points
        weights = weights_of(self._random.dirichlet(np.full(points.shape[1], 0.7), len(self._climbers)), points)
        bearings = [self._nearest_bearings(each, spans(points)) for each in weights]
        self._each(task, budget.share(min(length / max(budget.size(), 1e-9), 1.0)), weights, bearings)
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


class _Climber:
    def __init__(self, archive: Archive, seed: int) -> None:
        self._archive, self._seed, self._random = archive, seed, np.random.default_rng(seed % 2**64)

    @cached_property
    def _walker(self) -> Walker:
        problem = replace(self._archive.problem)  # with a score of its own, which the layout shares and overwrites
        return Walker(problem, lay_out(problem), self._seed)

    def climb(self, weights: Floats, bearings: Bearings | None, budget: Budget) -> Bearings:
        """From the best member. It takes its own bearings if it is given none."""
        return self._anneal(self._record(weights), weights, bearings, budget)

    def traverse(self, weights: Floats, bearings: Bearings, budget: Budget) -> None:
        def offer(record: Record) -> None:
            spare_victims(self._walker)  # which stands where the record does, between two rounds
            self._archive.offer(self._walker.assignment())

        members = self._archive.members.assignments
        start = members[self._random.integers(len(members))]
        cool = bearings._replace(to_gain=_COOLNESS * bearings.to_gain)
        self._anneal(self._record(weights, start, offer), weights, cool, budget)

    def bound(self, weights: Floats, budget: Budget) -> None:
        record = self._record(weights)
        with closing(Prover(record, Meter(budget), self._walker.layout.gauges)) as prover:
            prover.score(budget.size(), threads=1)
        self._file_cut(weights, record)

    def _anneal(self, record: Record, weights: Floats, bearings: Bearings | None, budget: Budget) -> Bearings:
        problem, walker = record.problem, self._walker
        walker.go_to(record.assignment)
        walker.reweigh(problem)
        with closing(Campaign(record, budget, walker, lambda: 0)) as campaign:
            campaign.team.attend_to(np.ones(len(problem.template), bool), len(problem.tiers))
            bearings = bearings or take_bearings(campaign)
            campaign.team.attend_to(self._free_jobs(record.assignment), NONE)
            anneal_score(campaign, bearings, holds_tiers=True)
        self._file_cut(weights, record)
        walker.go_to(record.assignment)
        spare_victims(walker)
        self._archive.offer(walker.assignment())
        return bearings

    def _record(
        self, weights: Floats, start: Assignment | None = None, on_change: Callable[[Record], None] | None = None
    ) -> Record:
        """For the Problem under those weights, with what is proved about the tiers. By default, from the best member."""
        archive = self._archive
        points, assignments = archive.members
        problem = replace(archive.problem, weights=dict(zip(archive.objectives, weights, strict=True)))
        start = start or assignments[(points @ weights).argmin()]
        record = Record(problem, start, goals(problem, start), on_change=on_change)
        record.bounds += [bound for bound in archive.record.bounds if bound.target != len(bound.caps)]
        return record

    def _file_cut(self, weights: Floats, record: Record) -> None:
        if proofs := [bound for bound in record.bounds if bound.target == len(bound.caps)]:
            best = max(proofs, key=lambda bound: bound.value)
            self._archive.prove(Cut(weights, best.value, best.caps))

    def _free_jobs(self, plan: Assignment) -> Flags:
        """While the tiers are unproved, who runs and who goes is fixed: a plan that did better would stand alone."""
        problem = self._archive.problem
        if self._archive.record.tiers_proved():
            return np.ones(len(plan.option), bool)
        left_out = (problem.option_replicas[plan.option] == 0) & (self._walker.layout.grade[plan.option] > 0)
        return ~left_out & ~(tied_to_evictions(problem, plan) & ("disruption" in problem.tiers))
