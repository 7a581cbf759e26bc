"""An instance in, a checked front out."""

import math
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from formulations.lowering import lower
from instances.errors import InputError, quote, suggestion
from instances.front import DECIMALS, Front, FrontSolverInfo, remaining_ranking, tradeable
from instances.instance import Instance
from instances.plan import SolverInfo
from optimizer.fronts.choosing import extremes, knee
from optimizer.solving import _plan, warm_up
from solvers.budget import Budget
from solvers.cores import allowed_cores
from solvers.fronts import catalogue
from solvers.fronts.archive import Archive, undominated
from solvers.fronts.thinning import spread_order
from solvers.record import Record


class FrontProgress(NamedTuple):
    """The front so far."""

    seconds: float
    points: int
    complete: bool


def pareto(
    instance: Instance,
    objectives: Sequence[str] | str,
    *,
    solver: str = "auto",
    device: str = "auto",
    time_limit: float = 10.0,
    work_limit: float | None = None,
    seed: int = 0,
    max_plans: int | None = None,
    threads: int | None = None,
    on_progress: Callable[[FrontProgress], None] | None = None,
    stop: threading.Event | None = None,
    started: float | None = None,
) -> Front:
    try:
        names = tradeable(tuple(map(str.strip, objectives.split(",") if isinstance(objectives, str) else objectives)))
    except ValueError as error:
        raise InputError(f"objectives: {error}") from None
    for what, name, known in (("solver", solver, catalogue.NAMES), ("device", device, catalogue.DEVICES)):
        if name not in known:
            raise InputError(f"{what}: unknown {what} {quote(name)}{suggestion(name, known)}")
    warm_up()
    started = time.monotonic() if started is None else started
    ranking = remaining_ranking(instance.policy.ranking, names)
    asked = instance.model_copy(update={"policy": instance.policy.model_copy(update={"ranking": ranking})})
    lowered = lower(asked, names)
    budget = Budget(
        deadline=started + 0.7 * time_limit if work_limit is None else math.inf,
        work=work_limit,
        threads=1 if work_limit is not None else min(threads or sys.maxsize, allowed_cores()),
        seed=seed,
        stop=stop or threading.Event(),
    )

    def report(archive: Archive) -> None:
        if on_progress:
            on_progress(FrontProgress(time.monotonic() - started, len(archive), archive.complete))

    archive = catalogue.run(solver, lowered.problem, names, budget, device, report)
    rows = spread_order(archive.points, max_plans or (len(archive) if archive.complete else 200))
    stamp = {"instance": instance.digest, "ranking": ranking, "solver": SolverInfo(name=solver)}
    plans = []
    for row in rows:
        record = Record(lowered.problem, archive.members.assignments[row], archive.record.goals)
        record.bounds = archive.record.bounds
        plans.append(_plan(asked, lowered, record).model_copy(update=stamp))
    points = [tuple(round(plan.objectives[name], DECIMALS) for name in names) for plan in plans]
    kept = sorted(undominated(np.array(points)).tolist(), key=points.__getitem__)
    points = [points[row] for row in kept]
    return Front(
        instance=instance.digest,
        objectives=names,
        ranking=ranking,
        complete=archive.complete and len(rows) == len(archive),
        knee=knee(points),
        extremes=extremes(points, names),
        solver=FrontSolverInfo(name=solver, seconds=round(time.monotonic() - started, 4), device=archive.device),
        plans=tuple(plans[row] for row in kept),
    )
