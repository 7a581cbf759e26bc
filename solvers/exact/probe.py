"""A weighted sum of measures minimised, with a ceiling on each. This runs in a worker."""

import math
import time
from typing import NamedTuple

import numpy as np

from formulations.linear import Linear
from formulations.problem import Assignment, Floats, Problem
from solvers.exact.attempt import Attempt
from solvers.exact.stage import Proved, Spent, kept_model, overhead, require_solution
from solvers.worker_process import Line


class Probe(NamedTuple):
    model_key: int
    measures: tuple[str, ...]
    caps: Floats  # on the goals before the score
    weights: Floats
    ceilings: Floats  # infinite where there is none
    tolerance: float
    start: Assignment  # within the caps, but maybe not the ceilings
    seconds: float  # from when the model is built
    deadline: float
    work: float | None
    seed: int


def run_probe(line: Line, problem: Problem, probe: Probe) -> None:
    """Sends each better `Assignment`, then `Proved`, which is infinite if there is none, and `Spent`.

    Only CP-SAT will do: a floating-point solver takes a plan that is a millionth over a ceiling to be under it.
    """
    from solvers.exact import cpsat

    model = kept_model(probe.model_key, problem)
    measures = Linear.stack(*(model.named_measure(name) for name in probe.measures))
    objective, capped = (measures * probe.weights).total(), np.isfinite(probe.ceilings)
    hint = model.hint(probe.start)
    program = model.minimising(objective, probe.caps, measures[capped] - probe.ceilings[capped])
    if not capped.any():
        require_solution(program, hint)
    floor = -math.inf

    def found(values: Floats) -> None:
        line.send(model.assignment(values))

    def proved(value: float) -> None:
        nonlocal floor
        floor = max(floor, value)

    deadline = min(probe.deadline, time.monotonic() + probe.seconds)
    limits = deadline, probe.work, 1, probe.seed % (2**31 - 1), line.abandoned
    most = float(probe.weights @ np.where(probe.weights > 0, probe.ceilings, 0.0))
    work = cpsat.solve(Attempt(program, hint, probe.tolerance, *limits, found, proved, not capped.any(), most))
    line.send(Proved(floor))
    line.send(Spent(work + overhead(program)))
