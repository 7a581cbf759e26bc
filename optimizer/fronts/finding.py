"""An instance in, a checked front out."""

import logging
import math
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from formulations.lowering import lower
from formulations.problem import Assignment, Floats
from instances.errors import InputError, counted, quote, suggestion
from instances.front import DECIMALS, Front, FrontSolverInfo, point_of, remaining_ranking, tradeable
from instances.instance import Instance
from instances.plan import SolverInfo
from instances.policy import Policy
from instances.policy_files import with_policy
from optimizer.fronts.choosing import extremes, knee
from optimizer.fronts.drafting import Drafter, level_plans, time_to_keep, undominated_plans
from optimizer.planning import Checked, Planner
from optimizer.solving import LimitError, check_amounts, paperwork, unmet_words, warm_up
from solvers.budget import Budget
from solvers.cores import allowed_cores
from solvers.evolution.gpu import NoGpuError, find_cupy
from solvers.fronts import catalogue, distance
from solvers.fronts.archive import Archive

_SHARE_TO_CLOSE, _SECONDS_TO_CLOSE = 0.03, 0.5  # at most, for sifting the plans and working out the gap
_GRACE = 0.05  # seconds of writing that even a search which ends late is given
_FEW_OBJECTIVES = 3  # with more, the least gap takes too long to wait for

_log = logging.getLogger("berth")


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
    stop_within: float = math.inf,
    started: float | None = None,
) -> Front:
    """The trade-off between two to six `objectives`, given as a sequence or as "cost,completion".

    `max_plans` thins the front evenly. Without it a complete front has all its plans, and any other up to 1,000.
    The limits, `stop` and `started` are as in `solve`. Once stopped, it writes plans for up to `stop_within` seconds.
    """
    names = named_objectives(objectives)
    check_amounts(threads, time_limit=time_limit, work_limit=work_limit)
    loading = time.monotonic()
    check_settings(solver, device, max_plans)
    warm_up(evolution=True)
    began = time.monotonic()
    started = began if started is None else started + (began - loading)
    asked, digest = for_trading(instance, names), instance.digest
    lowered, stop = lower(asked, names), stop or threading.Event()
    closing, chore = min(_SHARE_TO_CLOSE * time_limit, _SECONDS_TO_CLOSE), paperwork(asked, lowered)
    end = started + time_limit - closing if work_limit is None else math.inf
    left = max(started + time_limit - time.monotonic(), 0)
    writing = time_to_keep(left, chore, len(lowered.jobs), len(names), max_plans)
    cores = 1 if work_limit is not None else min(threads or sys.maxsize, allowed_cores())
    budget = Budget(deadline=end - writing, work=work_limit, threads=cores, seed=seed, stop=stop)

    def seconds() -> float:
        return round(time.monotonic() - started, 4)

    def report(archive: Archive) -> None:
        if on_progress:
            on_progress(FrontProgress(seconds(), len(archive), archive.complete))

    def overtime(points: int) -> Budget:
        return replace(
            budget, deadline=end - time_to_keep(left, chore, len(lowered.jobs), len(names), max_plans, points)
        )

    try:
        archive = catalogue.run(
            solver, lowered.problem, names, budget, device, report, None if budget.repeatable else overtime
        )
    except NoGpuError as error:
        raise InputError(f"device: {error}") from None
    if not np.array_equal(archive.record.goals[:-1], archive.level):
        archive.offer(archive.record.assignment)
    for note in archive.record.notes:
        _log.warning(note)
    planner, searched = Planner(asked, lowered, archive.record), time.monotonic()

    def write(assignment: Assignment) -> Checked:
        by = SolverInfo(name=solver, seconds=seconds())
        return planner.plan(assignment, instance=digest, ranking=asked.policy_in_force.ranking, solver=by)

    stopped = cache(time.monotonic)  # when that was first seen

    def deadline() -> float:
        hurried = stop.is_set() and not archive.complete
        return max(min(end, searched + writing, stopped() + stop_within) if hurried else end, searched + _GRACE)

    drafter = Drafter(write, chore)
    drafter.draft(archive, max_plans, deadline)
    unclocked = math.inf if len(names) <= _FEW_OBJECTIVES else 0.0
    front = _front(archive, drafter, closing / 2 if work_limit is None else unclocked)
    return front.model_copy(update={"solver": FrontSolverInfo(name=solver, seconds=seconds(), device=archive.device)})


def named_objectives(given: Sequence[str] | str) -> tuple[str, ...]:
    names = [str(name).strip() for name in (given.split(",") if isinstance(given, str) else given)]
    try:
        return tradeable(tuple(filter(None, names)))
    except ValueError as error:
        raise InputError(f"objectives: {error}") from None


def check_settings(solver: str, device: str, max_plans: int | None) -> None:
    for setting, name, known in (("solver", solver, catalogue.NAMES), ("device", device, catalogue.DEVICES)):
        if name not in known:
            hint = suggestion(name, known) or f"; the {setting}s are {', '.join(known)}"
            raise InputError(f"{setting}: unknown {setting} {quote(name)}{hint}")
    if max_plans is not None and max_plans < 1:
        raise InputError(f"max_plans: must be at least 1, not {max_plans}")
    if device == "gpu":
        try:
            find_cupy()
        except NoGpuError as error:
            raise InputError(f"device: {error}") from None


def for_trading(instance: Instance, objectives: Sequence[str]) -> Instance:
    """With the front's ranking, which the score and the reasons go by."""
    policy = instance.policy_in_force
    if ignored := [name for name in policy.ratio_limits if name not in objectives]:
        _log.warning(f"policy.limits: a front is not held to the ratio on {' or '.join(ignored)}")
    if (ranking := remaining_ranking(policy.ranking, objectives)) == policy.ranking:
        return instance
    return with_policy(instance, Policy(ranking=ranking))


def _front(archive: Archive, drafter: Drafter, gap_seconds: float) -> Front:
    record, names, level = archive.record, archive.objectives, level_plans(drafter.drafts)
    if level[0].unmet_limits:
        raise LimitError(unmet_words(level[0], proved=record.floor(0, record.caps(0)) > 0), level[0])
    plans = undominated_plans(level, names)
    points, complete = [point_of(plan, names) for plan in plans], archive.complete and len(level) == len(archive)
    if archive.complete and drafter.out_of_time:
        written = f"there was time to write only {counted(len(drafter.drafts), 'plan')}"
        _log.warning(f"The complete front has {len(archive):,} points, but {written}. Raise the time limit.")
    if len(plans) > max(drafter.readable_plans, 1):
        _log.warning(f"This front may be too large for Berth to read back: about {drafter.readable_plans:,} plans fit.")
    return Front(
        instance=plans[0].instance,
        objectives=names,
        ranking=plans[0].ranking,
        complete=complete,
        gap=0.0 if complete else _gap(archive, np.array(points), gap_seconds),
        knee=knee(points),
        extremes=extremes(points, names),
        plans=tuple(plans),
    )


def _gap(archive: Archive, points: Floats, seconds: float) -> float | None:
    """None unless the tiers are proved: better ones would have a front of their own."""
    if archive.complete:  # thinned, so the true front is at hand
        scale = np.where(points.max(axis=0) > 0, points.max(axis=0), 1.0)
        gap = max(float(((points - missing) / scale).max(axis=1).min()) for missing in archive.points)
    elif archive.record.tiers_proved() and archive.cuts:
        gap = distance.gap(points, archive.cuts, seconds)
    else:
        return None
    return math.ceil(max(gap, 0) * 10**DECIMALS) / 10**DECIMALS if gap < 1 else None
