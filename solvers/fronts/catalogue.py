"""The front solvers by name. Each first settles the tiers, in which all the points must tie."""

from collections.abc import Callable, Sequence

from formulations.problem import Problem
from solvers import catalogue, names
from solvers.budget import Budget, Meter
from solvers.fronts.archive import Archive
from solvers.fronts.exact import trace_front, worth_trying
from solvers.fronts.memetic import Memetic
from solvers.record import Record

NAMES, DEVICES = names.FRONT_SOLVERS, names.DEVICES

# Shares of the budget that is left.
_FOR_THE_TIERS = 0.6
_BEFORE_THE_EXACT, _FOR_THE_EXACT = 0.15, 0.8
_LEAST_OVERTIME = 0.1  # seconds
_HEAD_START = 0.004  # seconds for each job, at most


def run(
    name: str,
    problem: Problem,
    objectives: Sequence[str],
    budget: Budget,
    device: str | None = "auto",
    on_change: Callable[[Archive], None] | None = None,
    overtime: Callable[[int], Budget] | None = None,
) -> Archive:
    """With no `device` nothing is evolved: the front is that of the seeds and the local search.

    `overtime` gives the time there is beyond the budget, if the front has only that many points to be written out.
    """
    meter = Meter(budget)
    archive = Archive(settled(problem, meter, _FOR_THE_TIERS), objectives, on_change)
    if not len(problem.template) or not len(problem.nodes.occupied):
        archive.complete = True
    elif name == "exact":
        trace_front(archive, meter.rest())
    else:
        memetic = Memetic(archive, budget, device)
        if name == "auto" and worth_trying(problem, meter.rest()):
            memetic.run(meter.take(_BEFORE_THE_EXACT).at_most(_HEAD_START * len(problem.template)))
            trace_front(archive, meter.take(_FOR_THE_EXACT))
        if not archive.complete:
            memetic.run(meter.rest())
            while overtime and (extra := overtime(len(archive))).size() > _LEAST_OVERTIME:
                memetic.fill(extra.share(0.5))
    return archive


def settled(problem: Problem, meter: Meter, share: float) -> Record:
    """It ends as soon as the tiers are proved: with a gap of 1, any score is good enough."""
    turn = meter.rest().share(share)
    record = catalogue.run("auto", problem, turn, gap=1.0)
    meter.spend(turn.size() * (0.1 if record.tiers_proved() else 1.0))
    return record
