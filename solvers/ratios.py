"""Solving under ratio limits: the tiers first, then the least of each limited measure, then the score.

A Problem's limits come before its tiers, so a ratio limit is never simply handed to a solver. Each pass solves a
variant of the Problem, and its answer is kept only if it is as good in the tiers as any so far.
"""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from formulations.problem import LIMIT_TOLERANCE, Assignment, Floats, Problem
from formulations.valuation import Valuation
from solvers import catalogue
from solvers.budget import Budget
from solvers.record import OPTIMAL_GAP, Bound, Record, outranks

Amounts = dict[str, float]  # by measure
Ratios = Mapping[str, Callable[[float], float]]  # by measure: the limit that follows from its least

# Shares of the budget that is left. A pass that ends in a proof leaves its time to the next.
_TIERS, _ABSOLUTE_LIMITS, _UNLIMITED, _LEASTS, _COMPROMISE, _APPROACH = 0.6, 0.8, 0.25, 0.3, 0.2, 0.13
_APPROACHES = 3
_ANY_SCORE = 1.0  # as a gap
_SMALL = 200  # jobs and nodes; passes over so few take milliseconds, which are taken even if no time is left


class Found(NamedTuple):
    assignment: Assignment
    goals: Floats  # of the Problem itself
    values: Amounts

    @property
    def level(self) -> Floats:
        return self.goals[:-1]


class Settled(NamedTuple):
    record: Record  # its bounds on the score hold within `limits`
    leasts: Amounts
    limits: Amounts  # above what the leasts give, where no assignment was found that meets all of those
    leasts_proved: bool


def solve_within_ratios(
    solver: str,
    problem: Problem,
    ratios: Ratios,
    budget: Budget,
    gap: float,
    earlier: Assignment | None = None,
    on_change: Callable[[Record], None] | None = None,
) -> Settled:
    """As `catalogue.run`. Where the Problem's own limits are not met, the ratios are not tried."""
    passes = _Passes(solver, problem, ratios, budget)
    record = passes.settle_tiers(earlier, on_change)
    if not record.goals[0]:
        free = passes.run(_UNLIMITED, problem.weights, gap=gap, earlier=earlier)
        record.bounds += _score_bounds(free)
        passes.find_leasts()
        if not (free and free.finished() and passes.best() is passes.cheapest(problem.weights)):
            passes.approach()
            limits = passes.limits()
            last = passes.run(1.0, problem.weights, limits, gap, earlier, on_change)
            if not _excess(passes.limits(), limits):
                record.bounds += _score_bounds(last)
    record.best, record.notes = passes.best()[:2], list(passes.notes)
    return Settled(record, passes.leasts(), passes.limits(), passes.leasts_proved())


class _Passes:
    def __init__(self, solver: str, problem: Problem, ratios: Ratios, budget: Budget) -> None:
        self._solver, self._problem, self._budget = solver, problem, budget
        self._ratios = dict(sorted(ratios.items()))
        self._found: list[Found] = []  # level with one another, the latest first
        self._floors: Amounts = {}  # proved at that level, for the measures whose least has been sought there
        self._setting_up = 0.0  # seconds
        self.notes: dict[str, None] = {}

    def settle_tiers(self, earlier: Assignment | None, on_change: Callable[[Record], None] | None) -> Record:
        """The only record whose proofs about the tiers are real: later passes take the tiers as given."""
        record = self._solve(self._problem, _TIERS, _ANY_SCORE, earlier, on_change)
        if record.goals[0] and not record.settled():
            start, proved = record.assignment, record.bounds
            record = self._solve(self._problem, _ABSOLUTE_LIMITS, _ANY_SCORE, None, on_change, start, proved)
        return record

    def find_leasts(self) -> None:
        """Those not yet sought at this level, and then an assignment that meets all the limits if none does."""
        missing = [name for name in self._ratios if name not in self._floors]
        for name in missing:
            if record := self.run(_LEASTS / len(missing), {name: 1.0}):
                self._floors[name] = record.score_bound()
            else:
                self.notes[f"There was no time to seek the least {name}, so its ratio limit may be loose."] = None
        for limited in (False, True):
            if self.limits() != (asked := self._asked()):
                weights = {name: 1 / max(1.0, limit) for name, limit in asked.items()}
                self.run(_COMPROMISE, weights, asked if limited else None)

    def approach(self) -> None:
        """Nears the limits by pricing what passes them. Local moves are slow to trade one job against another."""
        over = self.cheapest(self._problem.weights)
        for _ in range(_APPROACHES):
            under, limits = self.best(), self.limits()
            passed = {name: 1 / max(1.0, cap) for name, cap in limits.items() if _excess(over.values, {name: cap})}
            if not passed or (loss := under.goals[-1] - over.goals[-1]) <= 0:
                break
            price = loss / sum(unit * (over.values[name] - under.values[name]) for name, unit in passed.items())
            weights = dict(self._problem.weights)
            weights |= {name: weights.get(name, 0.0) + price * unit for name, unit in passed.items()}
            if not self.run(_APPROACH, weights):
                break
            if _excess((between := self.cheapest(weights)).values, limits):
                over, stuck = between, between is over
            else:
                stuck = between is under
            if stuck:
                break
        if len(self._floors) < len(self._ratios):
            self.find_leasts()

    def run(
        self,
        share: float,
        weights: Mapping[str, float],
        limits: Amounts | None = None,
        gap: float = OPTIMAL_GAP,
        earlier: Assignment | None = None,
        on_change: Callable[[Record], None] | None = None,
    ) -> Record | None:
        """None if there is no time to set it up."""
        size = len(self._problem.template) + len(self._problem.nodes.occupied)
        if size > _SMALL and self._budget.seconds_left() < 1.5 * self._setting_up:
            return None
        own, caps = self._problem.limits, limits or {}
        caps = {name: min(own.get(name, math.inf), caps.get(name, math.inf)) for name in (*own, *caps)}
        start = self.cheapest(weights, limits)
        variant = replace(self._problem, weights=weights, limits=caps)
        return self._solve(variant, share, gap, earlier, on_change, start.assignment, _as_if_proved(start.goals))

    def leasts(self) -> Amounts:
        return {name: min(each.values[name] for each in self._found) for name in self._ratios}

    def leasts_proved(self) -> bool:
        leasts = self.leasts().items()
        return all(self._floors.get(name, 0.0) >= least * (1 - OPTIMAL_GAP) - 1e-9 for name, least in leasts)

    def limits(self) -> Amounts:
        """Loosened just enough for the nearest assignment."""
        asked = self._asked()
        nearest = min(self._found, key=lambda each: _excess(each.values, asked)).values
        return {name: nearest[name] if _excess(nearest, {name: cap}) else cap for name, cap in asked.items()}

    def best(self) -> Found:
        return self.cheapest(self._problem.weights, self.limits())

    def cheapest(self, weights: Mapping[str, float], limits: Amounts | None = None) -> Found:
        """Of those nearest to the limits."""

        def merit(found: Found) -> tuple[float, float]:
            return _excess(found.values, limits or {}), sum(found.values[name] * each for name, each in weights.items())

        return min(self._found, key=merit)

    def _asked(self) -> Amounts:
        return {name: self._ratios[name](least) for name, least in self.leasts().items()}

    def _solve(
        self,
        variant: Problem,
        share: float,
        gap: float,
        earlier: Assignment | None,
        on_change: Callable[[Record], None] | None,
        start: Assignment | None = None,
        given: list[Bound] | None = None,
    ) -> Record:
        began, reports = time.monotonic(), []

        def changed(record: Record) -> None:
            reports.append(time.monotonic())
            if on_change:
                on_change(record)

        budget = replace(self._budget, deadline=self._budget.deadline - self._setting_up / 4).share(share)
        record = catalogue.run(self._solver, variant, budget, gap, earlier, changed, start=start, given=given or ())
        self._setting_up = reports[0] - began  # a solver first reports when its greedy pass is done
        if self._budget.repeatable:
            self._budget = self._budget.share(1 - share)
        self.notes |= dict.fromkeys(record.notes)
        self._keep(record.assignment)
        return record

    def _keep(self, assignment: Assignment) -> None:
        valuation, problem = Valuation(self._problem, assignment), self._problem
        values = {name: valuation.measure(problem.measures[name]) for name in (*problem.weights, *self._ratios)}
        found = Found(assignment, valuation.goals(), values | {name: max(values[name], 0.0) for name in self._ratios})
        if not self._found or outranks(found.level, self._found[0].level):
            self._found, self._floors = [found], {}
        elif not outranks(self._found[0].level, found.level):
            self._found.insert(0, found)


def _excess(values: Amounts, limits: Amounts) -> float:
    over = ((values[name] - limit) / max(1.0, limit) for name, limit in limits.items())
    return sum(amount for amount in over if amount > LIMIT_TOLERANCE)


def _as_if_proved(goals: Floats) -> list[Bound]:
    """Bounds that keep a solver from spending time on tiers that have had theirs."""
    level = goals[:-1]
    return [
        Bound(goal, np.where(np.arange(len(level)) < goal, level, math.inf), level[goal])
        for goal in np.flatnonzero(level).tolist()
    ]


def _score_bounds(record: Record | None) -> list[Bound]:
    return [bound for bound in record.bounds if bound.is_on_score] if record else []
