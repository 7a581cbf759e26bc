"""The solvers by name. Each begins with the greedy pass, so each holds a valid assignment from then on."""

from collections.abc import Callable, Sequence

import numpy as np

from formulations.problem import TIER_TOLERANCE, Assignment, Floats, Problem
from formulations.relaxation.pricing import Pricing
from formulations.relaxation.supply import Supply
from formulations.valuation import Valuation
from solvers.auto import auto
from solvers.budget import Budget
from solvers.exact import solve_exactly
from solvers.greedy import greedy
from solvers.names import SOLVERS
from solvers.record import Bound, Record, better
from solvers.search.adoption import list_jobs
from solvers.search.annealing import anneal, make_aim
from solvers.search.continuity import revert, spare_victims
from solvers.search.menu import Taste, make_menu
from solvers.search.phases import search
from solvers.search.score_phase import polish

NAMES = SOLVERS
EVOLUTIONARY = ("nsga2", "pso")
_WORTH_A_CHANGE = 1e-3  # of the score


def run(
    name: str,
    problem: Problem,
    budget: Budget,
    gap: float,
    earlier: Assignment | None = None,
    on_change: Callable[[Record], None] | None = None,
    *,
    start: Assignment | None = None,
    given: Sequence[Bound] = (),
) -> Record:
    """`name` may also be "milp:" and the name of one of PuLP's solvers.

    A valid `start` takes the greedy pass's place if it is better. The bounds `given` are taken as proved.
    """
    walker = greedy(problem, budget.seed, earlier)
    if start is not None and better(Valuation(problem, start).goals(), walker.goals()):
        walker.go_to(start)
    record = Record(problem, walker.assignment(), walker.goals(), gap, on_change)
    record.bounds += given
    first = record.best
    if not len(problem.template) or not len(problem.nodes.occupied):  # there is nothing to decide
        for goal, value in enumerate(record.goals):
            record.prove(Bound(goal, record.caps(0), value))
    if on_change:
        on_change(record)
    if name in ("auto", "search", *EVOLUTIONARY):
        polish(record, walker)
    if name == "auto":
        auto(record, budget, walker)
    elif name == "search":
        search(record, budget, walker)
    elif name in EVOLUTIONARY:
        from solvers.evolution.scoring import evolve  # the other solvers start sooner without it

        evolve(record, budget, walker, name)
    elif name != "greedy":
        solve_exactly(record, budget, {"cpsat": "cpsat", "milp": "highs"}.get(name) or name.removeprefix("milp:"))

    walker.go_to(first[0] if earlier is not None and _hardly_better(record, first[1]) else record.assignment)
    if earlier is not None:
        revert(walker, earlier)
    spare_victims(walker)
    record.best = walker.assignment(), walker.goals()
    return record


def _hardly_better(record: Record, goals: Floats) -> bool:
    """Is the record too little better than a warm start with these goals to be worth the upheaval?"""
    level = np.allclose(record.goals[:-1], goals[:-1], rtol=0, atol=TIER_TOLERANCE)
    return level and not record.finished() and record.goals[-1] >= goals[-1] * (1 - _WORTH_A_CHANGE)


def load_kernels(sample: Problem) -> None:
    """Calls every compiled function once."""
    walker = greedy(sample)
    menu = make_menu(walker.state, Taste())
    list_jobs(walker.state)
    anneal(walker.state, make_aim(len(sample.tiers), len(sample.tiers)), menu, menu, 0)
    Pricing(Supply(sample), walker.goals()[:-1])
