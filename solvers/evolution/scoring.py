"""NSGA-II and the swarm as solvers for one plan. The search settles the tiers and proves the bounds first."""

import numpy as np

from formulations.problem import Costs, Problem
from formulations.valuation import Valuation, goals
from solvers.budget import Budget, Meter
from solvers.evolution.eras import Method, era, nsga2_generation
from solvers.evolution.nursery import Nursery
from solvers.evolution.swarm import Swarm
from solvers.record import Record
from solvers.search.phases import search
from solvers.search.walker import Walker

METHODS: dict[str, Method] = {"nsga2": nsga2_generation, "pso": Swarm}

_SEARCH_SHARE, _SHARE_WITH_OPEN_TIERS = 0.15, 0.5
_PARTS, _TASTES, _TASTE_SPREAD = 3, 24, 0.6
_ELITE = 8


def evolve(record: Record, budget: Budget, walker: Walker, name: str) -> None:
    """The objectives are the score's largest parts, so a plan that is good in one part lives on to be crossed."""
    problem, meter, random = record.problem, Meter(budget), np.random.default_rng(budget.seed % 2**64)
    search(record, meter.take(_SEARCH_SHARE if record.tiers_proved() else _SHARE_WITH_OPEN_TIERS), walker)
    if record.finished() or not meter.left():
        return
    parts = _parts_of_score(problem, Valuation(problem, record.assignment))
    tastes = np.exp(random.normal(size=(_TASTES, len(parts))) * np.linspace(0, _TASTE_SPREAD, _TASTES)[:, None])
    nursery, elite = Nursery(problem, parts, tastes, meter.rest(), "cpu"), [record.assignment]
    while meter.left() > 1e-3 and not record.finished():
        genomes, points, evaluations = era(nursery, METHODS[name], elite, meter.rest(), random)
        meter.spend(evaluations * nursery.work_per_genome)
        best = nursery.assignments(genomes[np.unique(points.sum(axis=1), return_index=True)[1][:_ELITE]])
        elite = best if record.offer(best[0], goals(problem, best[0])) else [record.assignment, *best[: _ELITE - 1]]


def _parts_of_score(problem: Problem, valuation: Valuation) -> list[Costs]:
    """They add up to the score."""
    weights = problem.weights
    names = sorted(weights, key=lambda name: -weights[name] * valuation.measure(problem.measures[name]))
    groups = [names[at : at + 1] for at in range(_PARTS - 1)] + [names[_PARTS - 1 :]]
    return [problem.combine({name: weights[name] for name in group}) for group in groups]
