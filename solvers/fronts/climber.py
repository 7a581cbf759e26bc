"""One thread's search, which can be turned to any weighting of the objectives."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cached_property

import numpy as np

from formulations.problem import NONE, Assignment, Flags, Floats, Problem
from formulations.valuation import goals
from solvers.budget import Budget, Meter
from solvers.evolution.anchors import tied_to_evictions
from solvers.fronts.archive import Archive, Cut
from solvers.greedy import fill
from solvers.proofs import Prover
from solvers.record import Record
from solvers.search.campaign import Campaign
from solvers.search.continuity import spare_victims
from solvers.search.layout import lay_out
from solvers.search.menu import Taste, make_menu
from solvers.search.score_phase import Bearings, anneal_score, take_bearings
from solvers.search.walker import Walker

_PRICES = 1.2, 1.1, 1.05, 1.0, 0.95, 0.88, 0.75, 0.0  # as multiples of the relaxation's
_COOLNESS = 0.2  # of a traverse


class Climber:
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

    def rebuild(self, weights: Floats, bearings: Bearings, budget: Budget) -> None:
        """An auction: as the prices fall, the room goes first to the jobs that gain most from it."""
        if bearings.toll is None:
            return
        walker = self._walker
        walker.go_to(self._archive.problem.fallback())
        walker.reweigh(self._weighed(weights))
        for done, factor in enumerate(_PRICES):
            menu = make_menu(walker.state, Taste(1, 0.05 if factor else 1), bearings.toll * np.float32(factor))
            if not done:
                fill(walker, menu)
            elif not budget.over():
                walker.build(menu, self._random.permutation(len(walker.problem.template)))
        spare_victims(walker)
        self._archive.offer(walker.assignment())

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
        """For the Problem under those weights, with the tiers' proofs. By default it holds the best member."""
        archive = self._archive
        points, assignments = archive.members
        problem = self._weighed(weights)
        start = start or assignments[(points @ weights).argmin()]
        record = Record(problem, start, goals(problem, start), on_change=on_change)
        record.bounds += [bound for bound in archive.record.bounds if not bound.is_on_score]
        return record

    def _weighed(self, weights: Floats) -> Problem:
        return replace(self._archive.problem, weights=dict(zip(self._archive.objectives, weights, strict=True)))

    def _file_cut(self, weights: Floats, record: Record) -> None:
        if proofs := [bound for bound in record.bounds if bound.is_on_score]:
            best = max(proofs, key=lambda bound: bound.value)
            self._archive.prove(Cut(weights, best.value, best.caps))

    def _free_jobs(self, plan: Assignment) -> Flags:
        """While the tiers are unproved, who runs and who goes is fixed: a plan that did better would stand alone."""
        problem = self._archive.problem
        if self._archive.record.tiers_proved():
            return np.ones(len(plan.option), bool)
        left_out = (problem.option_replicas[plan.option] == 0) & (self._walker.layout.grade[plan.option] > 0)
        return ~left_out & ~(tied_to_evictions(problem, plan) & ("disruption" in problem.tiers))
