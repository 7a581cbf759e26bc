"""HiGHS by way of PuLP, with its own interface for what PuLP leaves out: a start, incumbents, bounds and a stop."""

import math
import time
from typing import Any

import highspy
import numpy as np
import pulp

from solvers.exact.attempt import Attempt, BackendError
from solvers.exact.statement import Statement

OPTIONS = {
    "mip_feasibility_tolerance": 1e-7,
    # There is always a start, and the relaxation is close: by default, most of the time goes on cuts and heuristics.
    "mip_pool_soft_limit": 10,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pscost_minreliable": 1,
    "mip_find_analytic_centre": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
}
STOPPED = (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kTimeLimit, highspy.HighsModelStatus.kInterrupt)

# HiGHS has no repeatable clock, so each time that it asks whether to stop counts as a pass over the model's terms.
TERMS_PER_WORK = 5e5
COLUMNS_PER_ROOT_PASS = 600  # at the root it asks seldom, and the more seldom the larger the model is


def solve(attempt: Attempt) -> float:
    statement = Statement(attempt)
    solver = _Watched(attempt, statement)
    statement.problem.solve(solver)
    return solver.work


class _Watched(pulp.HiGHS):
    def __init__(self, attempt: Attempt, statement: Statement) -> None:
        super().__init__(msg=False, gapRel=0.0, gapAbs=statement.gap, threads=1, random_seed=attempt.seed, **OPTIONS)
        self._attempt, self._statement = attempt, statement
        self.work = 0.0

    def callSolver(self, lp: Any, **_: Any) -> None:
        attempt, highs = self._attempt, lp.solverModel
        start = highspy.HighsSolution()
        start.col_value = attempt.hint.tolist()
        highs.setSolution(start)
        highs.cbMipImprovingSolution.subscribe(lambda event: attempt.found(np.array(event.data_out.mip_solution)))
        highs.cbMipInterrupt.subscribe(self._check)
        if math.isfinite(attempt.deadline):
            highs.setOptionValue("time_limit", max(attempt.deadline - time.monotonic(), 0.0))
        highs.run()

        status, info = highs.getModelStatus(), highs.getInfo()
        if status not in STOPPED:
            raise BackendError(f"HiGHS rejects the model: {highs.modelStatusToString(status)}")
        if info.primal_solution_status == highspy.kSolutionStatusFeasible:
            attempt.found(np.array(highs.getSolution().col_value))
        self._statement.proved(info.mip_dual_bound)

    def _check(self, event: Any) -> None:
        attempt, program = self._attempt, self._attempt.program
        self._statement.proved(event.data_out.mip_dual_bound)
        passes = 1.0 if event.data_out.mip_node_count else 1 + len(program.upper) / COLUMNS_PER_ROOT_PASS
        self.work += passes * len(program.rows.row) / TERMS_PER_WORK
        event.interrupt(attempt.abandoned.is_set() or (attempt.work is not None and self.work >= attempt.work))
