"""Solves the plain model one goal at a time, as a program that can be killed.

    python -m benchmarks.peers.plain_solving INSTANCE RESULT cpsat|highs SECONDS

The result is rewritten after each goal. The back end gets all the seconds, whatever the model took to build.
"""

import importlib
import json
import math
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from benchmarks.peers.epoch import Epoch
from benchmarks.peers.plain_model import PlainModel, Program, added_up
from formulations.problem import Flags
from instances.reading import load
from instances.writing import write_atomically
from solvers.cores import allowed_cores
from solvers.record import OPTIMAL_GAP

_SCALE = 10**6  # CP-SAT's rows are whole numbers
_TOLERANCE = 1e-6

Found = tuple[Flags | None, bool]  # a solution, and whether it is proved to be the best


def _cpsat(program: Program, goal: Mapping[int, float], start: Flags | None, gap: float, seconds: float) -> Found:
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    columns = [model.new_bool_var("") for _ in range(program.columns)]
    for least, terms, most in program.rows:
        whole = all(float(value).is_integer() for value in (most, *terms.values()))
        scale, slack = (1, 0) if whole else (_SCALE, len(terms) // 2 + 1)
        total = cp_model.LinearExpr.weighted_sum(
            [columns[c] for c in terms], [round(v * scale) for v in terms.values()]
        )
        lowest = cp_model.INT_MIN if least == -math.inf else round(least * scale) - slack
        model.add_linear_constraint(total, lowest, round(most * scale) + slack)
    model.minimize(cp_model.LinearExpr.weighted_sum([columns[c] for c in goal], list(map(float, goal.values()))))
    for column, value in zip(columns, () if start is None else start.tolist(), strict=False):
        model.add_hint(column, value)
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.num_workers = allowed_cores()
    solver.parameters.relative_gap_limit = gap
    status = solver.solve(model)
    found = status in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return np.array(list(solver.response_proto.solution)) > 0 if found else None, status == cp_model.OPTIMAL


def _highs(program: Program, goal: Mapping[int, float], start: Flags | None, gap: float, seconds: float) -> Found:
    import highspy

    least, terms, most = zip(*program.rows, strict=True)
    starts = np.cumsum([0, *map(len, terms[:-1])])
    columns = np.array([column for row in terms for column in row])
    values = np.array([value for row in terms for value in row.values()])
    count, solver = program.columns, highspy.Highs()
    settings = {"output_flag": False, "time_limit": seconds, "mip_rel_gap": gap, "threads": allowed_cores()}
    for name, value in settings.items():
        solver.setOptionValue(name, value)
    solver.addVars(count, np.zeros(count), np.ones(count))
    solver.changeColsIntegrality(count, np.arange(count), np.ones(count, np.uint8))
    solver.changeColsCost(len(goal), np.array(list(goal)), np.array(list(goal.values())))
    solver.addRows(len(terms), np.array(least), np.array(most), len(values), starts, columns, values)
    if start is not None:
        solver.setSolution(count, np.arange(count), start.astype(float))
    solver.run()
    found = solver.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible
    proved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return np.array(solver.getSolution().col_value) > 0.5 if found else None, proved


_BACKENDS = {"cpsat": (_cpsat, "ortools.sat.python.cp_model"), "highs": (_highs, "highspy")}


def _value(goal: Mapping[int, float], solution: Flags | None) -> float:
    return math.inf if solution is None else sum(value for column, value in goal.items() if solution[column])


def main(instance: Path, result: Path, backend: str, seconds: float) -> None:
    minimise, library = _BACKENDS[backend]
    importlib.import_module(library)
    began = time.monotonic()
    model = PlainModel(Epoch(load(instance)))
    deadline = time.monotonic() + seconds
    best, all_proved = None, True
    for terms in model.goals:
        goal, last = added_up(terms), terms is model.goals[-1]
        if _value(goal, best) > _TOLERANCE:
            left = max(deadline - time.monotonic(), 0.0) * (1 if last or best is None else 0.5)
            found, proved = minimise(model, goal, best, OPTIMAL_GAP if last else 0.0, left) if left else (None, False)
            best = min(best, found, key=lambda solution: _value(goal, solution))
            all_proved &= proved
        if best is None:
            return
        model.at_most(terms, _value(goal, best) + _TOLERANCE)
        report = {"seconds": time.monotonic() - began, "proved": all_proved and last}
        write_atomically(result, json.dumps(report | {"decisions": model.decisions(best).model_dump()}).encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], float(sys.argv[4]))
