"""The solvers by name. Each begins with the greedy pass, so each holds a valid assignment from then on."""

from collections.abc import Callable

from formulations.problem import Assignment, Problem
from solvers import workers
from solvers.auto import auto, search
from solvers.budget import Budget
from solvers.exact import solve_exactly
from solvers.greedy import greedy
from solvers.record import Record
from solvers.search.continuity import revert, spare_victims

NAMES = ("auto", "search", "greedy", "cpsat", "milp")


def run(
    name: str,
    problem: Problem,
    budget: Budget,
    gap: float,
    earlier: Assignment | None = None,
    on_change: Callable[[Record], None] | None = None,
) -> Record:
    """`name` may also be "milp:" and the name of one of PuLP's solvers."""
    walker = greedy(problem, budget.seed, earlier)
    record = Record(problem, walker.assignment(), walker.goals(), gap, on_change)
    if on_change:
        on_change(record)
    if name == "auto":
        auto(record, budget, walker)
    elif name == "search":
        search(record, budget, walker)
    elif name != "greedy":
        solve_exactly(record, budget, {"cpsat": "cpsat", "milp": "highs"}.get(name) or name.removeprefix("milp:"))

    walker.go_to(record.assignment)
    if earlier is not None:
        revert(walker, earlier)
    spare_victims(walker)
    record.best = walker.assignment(), walker.goals()
    return record


def warm_up(with_worker: bool) -> None:
    if with_worker:
        workers.warm(1, wait=30)
