"""The front solvers by name."""

from collections.abc import Callable, Sequence

from formulations.problem import Problem
from solvers import catalogue
from solvers.budget import Budget
from solvers.fronts.archive import Archive
from solvers.record import OPTIMAL_GAP

NAMES = ("auto", "exact", "nsga2")
DEVICES = ("auto", "cpu", "gpu")


def run(
    name: str,
    problem: Problem,
    objectives: Sequence[str],
    budget: Budget,
    device: str = "auto",
    on_change: Callable[[Archive], None] | None = None,
) -> Archive:
    return Archive(catalogue.run("auto", problem, budget.share(0.3), OPTIMAL_GAP), objectives, on_change)
