"""The search, and beside it an exact solver if the model is small enough for that to have a chance."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from solvers import workers
from solvers.budget import Budget
from solvers.exact import solve_exactly
from solvers.exact.lexicographic import is_within
from solvers.record import Record
from solvers.search.phases import search
from solvers.search.walker import Walker

_COLUMNS_PER_SECOND = 2500  # beyond this, exact solvers seldom prove anything in time
_MOST_COLUMNS = 60_000
_HEAD_START = 0.06  # seconds of search, whose plan lets the exact solver cut off much of its tree
_BACKEND = "cpsat"


def auto(record: Record, budget: Budget, walker: Walker) -> None:
    problem = record.problem
    most = min(max(_COLUMNS_PER_SECOND * budget.size(), 500), _MOST_COLUMNS)
    if record.finished() or not is_within(problem, most):
        search(record, budget, walker)
        return
    if not budget.over():
        workers.warm()
    head_start = min(_HEAD_START, 0.002 * len(problem.template) + 0.005)
    search(record, budget.share(min(head_start / max(budget.size(), 1e-9), 0.25)), walker)
    if budget.threads == 1:
        solve_exactly(record, budget.share(0.5), _BACKEND)
        search(record, budget.share(0.4 if budget.repeatable else 1.0), walker)
    elif not record.finished():
        with ThreadPoolExecutor(1, "berth-exact") as pool:
            exact = pool.submit(solve_exactly, record, replace(budget, threads=1), _BACKEND)
            try:
                search(record, budget, walker, cores_taken=lambda: not exact.done())
            except BaseException:
                budget.stop.set()
                raise
            exact.result()
