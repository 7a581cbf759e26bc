"""One goal minimised by one back end. This runs in a worker."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from formulations.linear import Model, Program, Scope
from formulations.problem import TIER_TOLERANCE, Assignment, Floats, Problem
from solvers.exact.attempt import Attempt, BackendError
from solvers.worker_process import Line

SCORE_TOLERANCE = 1e-6  # relative
COLUMNS_PER_WORK = 20_000  # handed to a back end
LEAST_WORK = 0.01  # so that a budget of work always runs out


class Stage(NamedTuple):
    backend: str
    scope: Scope | None
    careful: bool
    model_key: int  # the same for as long as the problem, the scope and the care are
    goal: int
    caps: Floats
    start: Assignment
    deadline: float
    work: float | None
    threads: int
    seed: int


class Proved(NamedTuple):
    value: float


class Spent(NamedTuple):
    """The last message."""

    work: float


@dataclass
class _Latest:
    key: int | None = None
    model: Model | None = None


_latest = _Latest()
model_keys = itertools.count()


def kept_model(key: int, problem: Problem, scope: Scope | None = None, careful: bool = False) -> Model:
    """A worker builds a model once, and keeps it until it is asked for one with another of `model_keys`."""
    if _latest.model is None or _latest.key != key:
        _latest.model = None
        _latest.key, _latest.model = key, Model(problem, scope, careful)
    return _latest.model


def overhead(program: Program) -> float:
    """The work of handing it to a back end."""
    return LEAST_WORK + len(program.upper) / COLUMNS_PER_WORK


def run_stage(line: Line, problem: Problem, stage: Stage) -> None:
    """Sends each better `Assignment`, each better `Proved`, and at the end `Spent`."""
    model = kept_model(stage.model_key, problem, stage.scope, stage.careful)
    program, hint = model.program(stage.goal, stage.caps), model.hint(stage.start)
    require_solution(program, hint)
    best, floor = float(program.objective.at(hint)[0]), -math.inf
    tolerance = TIER_TOLERANCE / 5 if stage.goal < len(stage.caps) else max(SCORE_TOLERANCE * best, 1e-10)

    def found(values: Floats) -> None:
        line.send(model.assignment(values))

    def proved(value: float) -> None:
        nonlocal floor
        if math.isfinite(value) and value > floor + tolerance / 100:
            floor = value
            line.send(Proved(value))

    proved(float(program.objective.extremes(program.upper)[0][0]))
    work = 0.0
    if floor < best - tolerance:
        limits = stage.deadline, stage.work, stage.threads, stage.seed % (2**31 - 1), line.abandoned
        work = _backend(stage.backend)(Attempt(program, hint, tolerance, *limits, found, proved))
    else:
        found(hint)  # which may pack the shares closer than the start did
    line.send(Spent(work + overhead(program)))


def _backend(name: str) -> Callable[[Attempt], float]:
    """Imported here, so that the parent process never pays for it."""
    if name == "cpsat":
        from solvers.exact import cpsat

        return cpsat.solve
    if name.lower() == "highs":
        from solvers.exact import highs

        return highs.solve
    from solvers.exact import by_name

    return partial(by_name.solve, name)


def require_solution(program: Program, values: Floats) -> None:
    rows = program.rows.at(values)
    slack = 1e-6 + 1e-12 * np.abs(program.rows.constant)
    if not np.all(np.where(program.equal, np.abs(rows), rows) <= slack) or np.any(values > program.upper + 1e-6):
        raise BackendError("the linear model is invalid: it rules out a valid assignment")
