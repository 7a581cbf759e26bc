"""Any other solver that PuLP knows. It answers only at the end, and proves a bound only by finishing."""

import inspect
import math
import time

import numpy as np
import pulp

from solvers.exact.attempt import Attempt, BackendError
from solvers.exact.statement import Statement

NODES_PER_WORK = 200
PATIENCE = 0.8  # of the time left, so that the answer is back before the deadline


def solve(name: str, attempt: Attempt) -> float:
    name, statement = _installed(name), Statement(attempt)
    accepted = inspect.signature(type(pulp.getSolver(name, msg=False))).parameters
    wishes = {"gapRel": 0.0, "gapAbs": statement.gap, "warmStart": True}
    options = {option: value for option, value in wishes.items() if option in accepted}
    began = time.monotonic()
    seconds = (attempt.deadline - began) * PATIENCE
    if math.isfinite(seconds):
        options["timeLimit"] = max(seconds, 0.01)
    if attempt.work is not None:
        if "maxNodes" not in accepted:
            raise BackendError(f"{name} has no repeatable limit: give it a time limit")
        options["maxNodes"] = math.ceil(attempt.work * NODES_PER_WORK)
    for variable, value in zip(statement.variables, np.minimum(attempt.hint, attempt.program.upper), strict=True):
        variable.setInitialValue(float(value))

    outcome = statement.problem.solve(pulp.getSolver(name, msg=False, **options))
    if isinstance(outcome, int):  # PuLP 3
        optimal = statement.problem.sol_status == pulp.LpSolutionOptimal
        solved = optimal or statement.problem.sol_status == pulp.LpSolutionIntegerFeasible
    else:
        optimal, solved = outcome.status == pulp.LpSolveStatus.Optimal, outcome.has_solution

    # Some of PuLP's readers misname a stop at the time limit, so only an early answer is taken at its word.
    early = time.monotonic() - began < seconds * 0.9
    if early and int(getattr(outcome, "status", outcome)) in (-1, -2):
        raise BackendError(f"{name} rejects the model as infeasible or unbounded")
    if solved:
        values = np.array([variable.varValue or 0.0 for variable in statement.variables])
        if _is_whole(attempt, values):
            attempt.found(values)
            if optimal and early:
                own_gap = 0.0 if "gapRel" in accepted else 1e-4  # the largest default among these solvers
                value = min(statement.value(values), statement.value(attempt.hint))
                statement.proved(value - own_gap * abs(value))
    return 0.0 if optimal else attempt.work or 0.0


def _is_whole(attempt: Attempt, values: np.ndarray) -> bool:
    """A solver that was stopped may hand back its relaxation's point as if it were a solution."""
    program = attempt.program
    near = np.abs(values - np.rint(values))[program.integer] < 1e-3
    return bool(near.all() and not program.rows.at(np.rint(values))[program.equal].any())


def _installed(name: str) -> str:
    """PuLP's own name for a solver, in any case, and with or without its suffix."""
    wanted = name.upper()
    for known in pulp.listSolvers():
        aliases = {known.upper(), known.upper().removeprefix("PULP_").rsplit("_", 1)[0]}
        if (wanted in aliases or (wanted, known) == ("CBC", "COIN_CMD")) and pulp.getSolver(
            known, msg=False
        ).available():
            return str(known)
    installed = ", ".join(pulp.listSolvers(onlyAvailable=True))
    raise BackendError(f"PuLP has no solver {name!r} installed; it has {installed}")
