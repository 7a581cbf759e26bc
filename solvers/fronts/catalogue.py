"""The front solvers by name. Each first settles the tiers, in which all the points must tie."""

from collections.abc import Callable, Sequence

from formulations.problem import Problem
from solvers import catalogue
from solvers.budget import Budget, Meter
from solvers.fronts.archive import Archive
from solvers.fronts.exact import trace_front, worth_trying
from solvers.fronts.memetic import Memetic
from solvers.record import Record

NAMES = ("auto", "exact", "nsga2")
DEVICES = ("auto", "cpu", "gpu")

# Shares of the budget that is left.
_FOR_THE_TIERS = 0.6
_BEFORE_THE_EXACT, _FOR_THE_EXACT = 0.15, 0.8
_HEAD_START = 0.004  # seconds for each job, at most


def run(
    name: str,
    problem: Problem,
    objectives: Sequence[str],
    budget: Budget,
    device: str | None = "auto",
    on_change: Callable[[Archive], None] | None = None,
) -> Archive:
    """With no `device` nothing is evolved: the front is that of the seeds and the local search."""
    meter = Meter(budget)
    archive = Archive(settled(problem, meter, _FOR_THE_TIERS), objectives, on_change)
    if not len(problem.template) or not len(problem.nodes.occupied):
        archive.complete = True
    elif name == "exact":
        trace_front(archive, meter.rest())
    else:
        memetic = Memetic(archive, budget, device)
        if name == "auto" and worth_trying(problem, meter.rest()):
            memetic.run(meter.take(min(_BEFORE_THE_EXACT, _HEAD_START * len(problem.template) / max(meter.left(), 1e-9))))
            trace_front(archive, meter.take(_FOR_THE_EXACT))
        if not archive.complete:
            memetic.run(meter.rest())
    return archive


def settled(problem: Problem, meter: Meter, share: float) -> Record:
    """It ends as soon as the tiers are proved: with a gap of 1, any score is good enough."""
    turn = meter.rest().share(share)
    record = catalogue.run("auto", problem, turn, gap=1.0)
    meter.spend(turn.size() * (0.1 if record.tiers_proved() else 1.0))
    return record
