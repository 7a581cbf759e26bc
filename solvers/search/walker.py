"""A search state as Python sees it."""

import time

import numpy as np

from formulations.problem import LIMIT_TOLERANCE, NONE, Assignment, Costs, Floats, Ints, Problem
from formulations.valuation import Valuation, totals
from solvers.search.adoption import IF_VALID, adopt, open_books
from solvers.search.construction import construct
from solvers.search.layout import Layout, Lists, least_rates
from solvers.search.menu import Menu
from solvers.search.state import empty_state

_CONSTRUCTION_SAMPLE = 4
_PROBES_PER_PASS = 2e7  # where stranding is priced, each node differs, and a pass looks at as many as this allows


class Walker:
    def __init__(self, problem: Problem, layout: Layout, seed: int, like: "Walker | None" = None) -> None:
        """It starts where `like` is, or else with nothing changed."""
        began = time.monotonic()
        self.problem, self.layout = problem, layout
        self.state = state = empty_state(problem, layout, seed)
        self.building_seconds = 0.0  # the longest that a greedy pass has taken
        open_books(state)
        state.ever_room_for[:] = state.room_for
        self.go_to(start := like.assignment() if like else problem.fallback())
        if like:
            state.total[:] = like.state.total
        else:
            valuation, limited = Valuation(problem, start), [problem.measures[name] for name in problem.limits]
            state.total[:] = [valuation.measure(costs) for costs in (problem.score, *limited)]
        self.setting_up_seconds = time.monotonic() - began

    def go_to(self, assignment: Assignment) -> None:
        if not self.adopt(assignment, together(np.arange(len(assignment.option))), IF_VALID):
            raise RuntimeError("the search was given an assignment that is not valid")

    def reweigh(self, problem: Problem) -> None:
        """Turns to the same Problem under other weights. The layout is changed, so it must be this walker's alone."""
        self.problem, layout = problem, self.layout
        for name in Costs._fields[1:]:
            getattr(layout.costs, name)[0] = getattr(problem.score, name)
        layout.least_rates[:] = least_rates(problem.score, layout.sets)
        self.state.total[0] = Valuation(problem, self.assignment()).measure(problem.score)

    def adopt(self, source: Assignment, groups: Lists, condition: int) -> bool:
        """Did every group of jobs take over what it has in `source`?"""
        return not adopt(self.state, source, groups, condition)

    def build(self, menu: Menu, order: Ints) -> None:
        began = time.monotonic()
        construct(self.state, menu, together(order), self._sample(order))
        self.building_seconds = max(self.building_seconds, time.monotonic() - began)

    def _sample(self, order: Ints) -> int:
        problem = self.problem
        if not problem.score.stranded.any():
            return _CONSTRUCTION_SAMPLE
        replicas = np.diff(problem.slot_start)[order].sum()
        probes = replicas * problem.views.class_count.max(initial=0) * (len(problem.leftovers.share) + 20)
        return max(int(_PROBES_PER_PASS / max(probes, 1)), _CONSTRUCTION_SAMPLE)

    def assignment(self) -> Assignment:
        now = self.state.now
        return Assignment(now.option.copy(), now.node.copy(), now.device.copy())

    def goals(self) -> Floats:
        """The tiers are added up afresh, so that rounding errors can't pile up in them."""
        state, options = self.state, self.problem.options
        picked = np.bincount(state.now.option, minlength=len(options.level))
        taken = np.flatnonzero(picked)
        tier, cost = options.tier[taken].ravel(), (options.tier_cost[taken] * picked[taken, None]).ravel()
        state.tier_total[:] = totals(tier - NONE, cost, len(state.tier_total) + 1)[1:]
        limit = self.layout.limit[1:]
        over = (state.total[1:] - limit) / np.maximum(limit, 1)
        return np.array([over[over > LIMIT_TOLERANCE].sum(), *state.tier_total, state.total[0]])


def together(jobs: Ints) -> Lists:
    return Lists(np.array([0, len(jobs)]), jobs)


def one_by_one(jobs: Ints) -> Lists:
    return Lists(np.arange(len(jobs) + 1), jobs)
