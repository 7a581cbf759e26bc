"""An instance in, a checked plan out."""

import logging
import math
import sys
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from formulations.checker import Figures
from formulations.compiled import compiling_announced
from formulations.lowering import Lowered, lower
from formulations.problem import Assignment, Problem
from formulations.standing import standing
from instances.collector import collector_paused
from instances.errors import InputError
from instances.instance import Instance
from instances.plan import AppliedRatio, Plan, SolverInfo
from instances.policy import RatioLimit
from optimizer.errors import LimitError
from optimizer.planning import Planner
from optimizer.solver_names import check_solver
from solvers import catalogue
from solvers.budget import Budget, Pace
from solvers.cores import allowed_cores
from solvers.ratios import Settled, solve_within_ratios
from solvers.record import OPTIMAL_GAP, Record
from solvers.workers import TaskError
from solvers.workers import warm as start_workers

SOLVERS = catalogue.NAMES

# Writing the plan out, checking it and giving its reasons come after the search, and inside the time limit.
_wrapping_up = Pace(seconds_per_unit=3e-5)
_loading = threading.Lock()
_log = logging.getLogger("berth")


class Progress(NamedTuple):
    """The best plan so far."""

    seconds: float
    waiting: float
    score: float
    score_bound: float | None


class Hooks(NamedTuple):
    """For the service's workers."""

    on_draft: Callable[[Callable[[], Plan]], None]  # any thread may call what it is given, for the best plan so far
    on_searched: Callable[[], None]


def solve(
    instance: Instance,
    *,
    solver: str = "auto",
    time_limit: float = 5.0,
    work_limit: float | None = None,
    seed: int = 0,
    gap: float | None = None,
    previous: Plan | None = None,
    threads: int | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    stop: threading.Event | None = None,
    started: float | None = None,
    _hooks: Hooks | None = None,
) -> Plan:
    """The best plan that `solver` finds.

    It ends when that is proved to be within `gap` of the best there is, when `stop` is set, or `time_limit` seconds
    after `started` (on `time.monotonic`'s clock; by default, now). A `work_limit` replaces the time limit, and makes
    the result repeatable. `previous` is a plan to start from, and to keep to among equals.
    """
    check_solver(solver)
    check_amounts(threads, time_limit=time_limit, work_limit=work_limit, gap=gap)
    loading = time.monotonic()
    warm_up(evolution=solver in catalogue.EVOLUTIONARY)
    began = time.monotonic()
    started = began if started is None else started + (began - loading)
    digest, lowered = instance.digest, lower(instance)
    earlier = lowered.assignment(previous) if previous else None
    chore = paperwork(instance, lowered)
    deadline = started + time_limit - _wrapping_up.expected(chore)
    budget = Budget(
        deadline=deadline if work_limit is None else math.inf,
        work=work_limit,
        threads=1 if work_limit is not None else min(threads or sys.maxsize, allowed_cores()),
        seed=seed,
        stop=stop or threading.Event(),
    )

    def report(record: Record) -> None:
        if _hooks and not instance.policy_in_force.ratio_limits:  # those hold only at the end
            _hooks.on_draft(partial(_draft, instance, lowered, record, earlier, solver, started))
        if on_progress:
            on_progress(_progress(record, time.monotonic() - started))

    settled, gap = None, OPTIMAL_GAP if gap is None else gap
    try:
        if ratios := {name: each.limit for name, each in instance.policy_in_force.ratio_limits.items()}:
            settled = solve_within_ratios(solver, lowered.problem, ratios, budget, gap, earlier, report)
        record = settled.record if settled else catalogue.run(solver, lowered.problem, budget, gap, earlier, report)
    except TaskError as error:
        if not solver.startswith("milp:"):
            raise
        raise InputError(f"solver: {error}") from None
    if _hooks:
        _hooks.on_searched()
    for note in record.notes:
        _log.warning(note)
    with collector_paused(), _wrapping_up.timed(chore):
        plan = _plan(instance, lowered, record, settled)
    name = SolverInfo(name=solver, seconds=round(time.monotonic() - started, 4))
    plan = plan.model_copy(update={"instance": digest, "solver": name})
    if plan.unmet_limits:
        proved = bool(record.floor(0, record.caps(0)) > 0)
        raise LimitError(unmet_words(plan, proved), plan, proved)
    return plan


def warm_up(on_compile: Callable[[], None] | None = None, *, workers: bool = False, evolution: bool = False) -> None:
    """Loads the compiled solvers, and calls `on_compile` first if they have to be compiled.

    With `workers` it also starts the process in which exact solvers run. `evolution` adds what fronts need too.
    """
    if workers:
        start_workers()
    with _loading, compiling_announced(on_compile):
        _load_kernels()
        if evolution:
            _load_evolution()
    if workers:
        start_workers(wait=60)


@cache
def _load_kernels() -> None:
    catalogue.load_kernels(_sample())


@cache
def _load_evolution() -> None:
    from solvers.evolution.loading import load_kernels  # which imports pymoo

    load_kernels(_sample())


def _sample() -> Problem:
    sample = {"nodes": [{"name": "node", "gpus": 1}], "jobs": [{"name": "job", "gpus": 1}]}
    return lower(Instance.model_validate(sample)).problem


def check_amounts(threads: int | None, **amounts: float | None) -> None:
    for name, amount in amounts.items():
        if amount is not None and not 0 <= amount < math.inf:
            raise InputError(f"{name}: must be a finite number, 0 or more, not {amount}")
    if threads is not None and threads < 1:
        raise InputError(f"threads: must be at least 1, not {threads}")


def paperwork(instance: Instance, lowered: Lowered) -> float:
    """Counted in jobs decided. Nodes and running jobs are only looked at; reasons are worked out for each shape."""
    shapes = len(set(standing(instance).shapes.values()))
    return len(lowered.problem.template) + 0.1 * (len(instance.nodes) + len(instance.jobs)) + 3 * shapes


def _progress(record: Record, seconds: float) -> Progress:
    assignment, goals = record.best
    waiting = record.problem.measures["waiting"]
    weight = waiting.constant + float(waiting.option[assignment.option].sum())
    return Progress(seconds, weight, float(goals[-1]), record.score_bound() or None)


def _plan(instance: Instance, lowered: Lowered, record: Record, settled: Settled | None = None) -> Plan:
    plan, figures = Planner(instance, lowered, record).plan(record.assignment)
    if not settled or figures.unmet_limits:
        return plan
    ratios = tuple(_applied(*each, settled, figures) for each in sorted(instance.policy_in_force.ratio_limits.items()))
    proved = settled.leasts_proved and not any(each.loosened for each in ratios)
    return plan.model_copy(update={"ratio_limits": ratios, "status": plan.status if proved else "feasible"})


def _draft(
    instance: Instance, lowered: Lowered, live: Record, earlier: Assignment | None, solver: str, started: float
) -> Plan:
    """Through a record of its own, which holds still, and whose victims are spared as they are at the end."""
    start, proved = live.assignment, list(live.bounds)
    record = catalogue.run("greedy", lowered.problem, Budget(), OPTIMAL_GAP, earlier, start=start, given=proved)
    name = SolverInfo(name=solver, seconds=round(time.monotonic() - started, 4))
    return _plan(instance, lowered, record).model_copy(update={"instance": instance.digest, "solver": name})


def _applied(name: str, ratio: RatioLimit, settled: Settled, figures: Figures) -> AppliedRatio:
    """A gang may turn out closer than its option asked, so the plan's true figure can be below the solver's."""
    least = max(min(settled.leasts[name], figures.limited(name)), 0.0)
    if settled.limits[name] <= ratio.limit(settled.leasts[name]):
        return AppliedRatio(name=name, least=least, limit=ratio.limit(least))
    asked, limit = ratio.limit(least), settled.limits[name]
    _log.warning(f"The ratio limits conflict, so the one on {name} was loosened from {asked:.6g} to {limit:.6g}.")
    return AppliedRatio(name=name, least=least, limit=limit, loosened=True)


def unmet_words(plan: Plan, proved: bool) -> str:
    misses = "; ".join(
        f"{each.name} is {each.value:.6g}, over its limit of {each.limit:g}" for each in plan.unmet_limits
    )
    verdict = "no plan can meet them" if proved else "no plan was found that meets them"
    return f"policy.limits: {verdict}. In the nearest, {misses}"
