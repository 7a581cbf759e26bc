"""CP-SAT. It takes only integers, so the program is rounded, always towards allowing more and costing less."""

import math
import threading
import time
from typing import Any

import numpy as np
from ortools.sat.python import cp_model_helper as sat  # `cp_model` would add the import of pandas to every cold start

from formulations.linear import Linear, Program
from formulations.problem import Flags, Floats, Ints
from formulations.valuation import totals
from solvers.exact.attempt import Attempt, BackendError

STEPS = 2.0**33  # into which a continuous column's range is cut
STEPS_IN_ROWS = 2.0**29  # about the root of LARGEST, so that its steps and its coefficient in a row lose as little
LARGEST = 2.0**59  # of a row's terms together
SAFE_COEFFICIENT = 2**31
ROW_TOLERANCE = 1e-9
ROUND_SCALES = (1.0, 1e3, 3.6e6)  # weights come in thousandths, and times in seconds
COLUMNS_FOR_THREADS = 2000  # smaller models are proved sooner by one
WORK_PER_TIME = 5.0  # CP-SAT's deterministic time runs slower than the clock


def solve(attempt: Attempt) -> float:
    program = attempt.program
    steps = STEPS if attempt.solvable else STEPS_IN_ROWS
    step = np.where(program.integer, 1.0, 2.0 ** np.ceil(np.log2(program.upper)) / steps)
    upper = np.floor(program.upper / step)
    coefficient, limit = _whole_rows(program, step, upper)
    model, largest = _model(program, upper, coefficient, limit), np.abs(coefficient).max(initial=0)
    if not attempt.solvable:  # epsilon rows, which would otherwise always rule presolve out
        largest = _split_large_rows(model, program, upper, coefficient, limit)
    objective, (scale,), (offset,) = _rounded(program.objective, step, upper, program.integer, attempt.tolerance)
    model.objective.vars.extend(program.objective.column.tolist())
    model.objective.coeffs.extend(objective.tolist())
    if abs(most := attempt.most * scale - offset) < LARGEST:  # lets it fix columns by their reduced costs
        model.objective.domain.extend((-2 * int(LARGEST), math.ceil(most + 1e-12 * (abs(most) + abs(offset)))))
    model.solution_hint.vars.extend(range(len(upper)))
    model.solution_hint.values.extend(np.minimum(attempt.hint // step, upper).astype(np.int64).tolist())

    def proved(bound: float) -> None:
        attempt.proved((bound + offset - 1e-15 * (abs(bound) + abs(offset))) / scale)

    class Listener(sat.SolutionCallback):
        def OnSolutionCallback(self) -> None:
            attempt.found(np.array(self.Response().solution)[: len(step)] * step)

    solver, listener, over = sat.SolveWrapper(), Listener(), threading.Event()
    solver.set_parameters(_parameters(attempt, attempt.tolerance * scale, largest))
    solver.add_solution_callback(listener)
    solver.add_best_bound_callback(proved)
    threading.Thread(target=_stop_if_abandoned, args=(solver, attempt.abandoned, over), daemon=True).start()
    try:
        response = solver.solve(model)
    finally:
        over.set()
    if response.status == sat.CpSolverStatus.INFEASIBLE and not attempt.solvable:
        attempt.proved(math.inf)
    elif response.status in (sat.CpSolverStatus.MODEL_INVALID, sat.CpSolverStatus.INFEASIBLE):
        raise BackendError(f"CP-SAT rejects the model: {sat.CpSatHelper.validate_model(model) or 'infeasible'}")
    elif response.status != sat.CpSolverStatus.UNKNOWN:
        proved(response.best_objective_bound)
    return float(response.deterministic_time) * WORK_PER_TIME


def _parameters(attempt: Attempt, gap: float, largest: int) -> Any:
    parameters = sat.SatParameters()
    alone = attempt.work is not None or len(attempt.program.upper) < COLUMNS_FOR_THREADS
    parameters.num_workers = 1 if alone else attempt.threads
    parameters.random_seed = attempt.seed
    parameters.absolute_gap_limit = gap
    parameters.catch_sigint_signal = False
    # The relaxation is close as it stands, so branching on all of it beats cutting it and probing.
    parameters.linearization_level = 2
    parameters.extra_subsolvers.append("max_lp")
    parameters.cut_level = 0
    parameters.add_lp_constraints_lazily = False
    parameters.cp_model_probing_level = 0
    parameters.max_presolve_iterations = 1
    # Presolve has been seen to lose optima by comparing rows whose coefficients are very large.
    parameters.presolve_inclusion_work_limit = 0
    parameters.cp_model_presolve = bool(largest <= SAFE_COEFFICIENT)
    if math.isfinite(attempt.deadline):
        parameters.max_time_in_seconds = max(attempt.deadline - time.monotonic(), 0.0)
    if attempt.work is not None:
        parameters.max_deterministic_time = attempt.work / WORK_PER_TIME
    return parameters


def _stop_if_abandoned(solver: sat.SolveWrapper, abandoned: threading.Event, over: threading.Event) -> None:
    while not over.wait(0.01):
        if abandoned.is_set():
            solver.stop_search()


def _model(program: Program, upper: Floats, coefficient: Ints, limit: Ints) -> Any:
    model: Any = sat.CpModelProto()
    for most in upper.tolist():
        model.variables.add().domain.extend((0, int(most)))
    start, column, whole = program.rows.start.tolist(), program.rows.column.tolist(), coefficient.tolist()
    for row, (most, equal) in enumerate(zip(limit.tolist(), program.equal.tolist(), strict=True)):
        linear = model.constraints.add().linear
        linear.vars.extend(column[start[row] : start[row + 1]])
        linear.coeffs.extend(whole[start[row] : start[row + 1]])
        linear.domain.extend((most if equal else -(2**63), most))
    return model


def _split_large_rows(model: Any, program: Program, upper: Floats, coefficient: Ints, limit: Ints) -> int:
    """Restates such inequalities exactly, as high digits, low digits and a carry. Returns the largest coefficient."""
    rows = program.rows
    large = (np.abs(coefficient) > SAFE_COEFFICIENT) & ~program.equal[rows.row]
    for row in np.unique(rows.row[large]).tolist():
        terms = slice(rows.start[row], rows.start[row + 1])
        whole, column = coefficient[terms], rows.column[terms]
        base = 2 ** (int(np.abs(whole).max()).bit_length() // 2)
        low, (high_limit, low_limit) = np.fmod(whole, base), divmod(int(limit[row]), base)
        carry, reach = len(model.variables), math.ceil(np.abs(low) @ upper[column] / base) + 1
        model.variables.add().domain.extend((-reach, reach))
        model.constraints[row].clear_linear()
        for linear, digits, most in (
            (model.constraints[row].linear, [*((whole - low) // base).tolist(), 1], high_limit),
            (model.constraints.add().linear, [*low.tolist(), -base], low_limit),
        ):
            linear.vars.extend([*column.tolist(), carry])
            linear.coeffs.extend(digits)
            linear.domain.extend((-(2**63), most))
    return int(np.abs(coefficient[~large]).max(initial=0))


def _whole_rows(program: Program, step: Floats, upper: Floats) -> tuple[Ints, Ints]:
    """Each term's coefficient and each row's right-hand side, in lowest terms."""
    rows = program.rows
    coefficient, _, offset = _rounded(rows, step, upper, program.integer, ROW_TOLERANCE)
    limit = np.floor(np.clip(1e-6 - offset, -2 * LARGEST, 2 * LARGEST)).astype(np.int64)
    divisor = np.where(program.equal, limit, 0)
    np.gcd.at(divisor, rows.row, coefficient)
    divisor = np.maximum(np.abs(divisor), 1)
    return coefficient // divisor[rows.row], limit // divisor


def _rounded(
    rows: Linear, step: Floats, upper: Floats, integer: Flags, tolerance: float
) -> tuple[Ints, Floats, Floats]:
    """Whole coefficients, and each row's scale and offset, such that row × scale >= the rounded terms + offset.

    A continuous column stands for its value in steps, rounded down. A row of whole numbers comes back as it is.
    """
    row, column, count = rows.row, rows.column, len(rows)
    exact, reach = rows.coefficient * step[column], upper[column]
    span = totals(row, np.abs(exact) * reach, count)
    finest = 2.0 ** np.floor(np.log2(LARGEST / np.maximum(span, 1e-9)))
    scale = np.minimum(finest, 2.0 ** np.ceil(np.log2(np.maximum(totals(row, reach, count), 1.0) / tolerance)))
    for round_scale in ROUND_SCALES[::-1]:
        scaled = exact * round_scale
        misses = np.bincount(row[np.abs(scaled - np.rint(scaled)) > 1e-14 * np.abs(scaled)], minlength=count)
        scale[(misses == 0) & (round_scale <= finest)] = round_scale

    scaled = exact * scale[row]
    nearest = np.rint(scaled)
    whole = np.where(np.abs(scaled - nearest) <= 1e-14 * np.abs(scaled), nearest, np.floor(scaled))
    lost = np.minimum(scaled - whole, 0.0) * reach + np.minimum(scaled, 0.0) * ~integer[column]
    return whole.astype(np.int64), scale, rows.constant * scale + totals(row, lost, count)
