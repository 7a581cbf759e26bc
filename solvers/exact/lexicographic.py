"""The goals one after another, each held while the next is minimised."""

import itertools
import math
import time
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from formulations.linear import Scope, around, size
from formulations.problem import TIER_TOLERANCE, Assignment, Floats, Ints, Problem
from formulations.valuation import InfeasibleError, goals
from solvers import workers
from solvers.budget import Budget
from solvers.exact.stage import Proved, Spent, Stage, model_keys, run_stage
from solvers.record import Bound, Record, better

MOST_COLUMNS = 150_000  # with a back end's copies, about 1 GB
COLUMNS_PER_SECOND = 10_000  # built, handed to a back end, and presolved
FIRST_SHARE = 0.7  # of what is left, for a goal that has others waiting behind it
REPORTING_TIME = 0.02  # seconds that a back end stops early by, for its last word to arrive


def solve_exactly(record: Record, budget: Budget, backend: str = "highs") -> None:
    """Improves the record and proves bounds, until it is finished or the budget is over.

    `backend` is "cpsat", "highs", or the name of another of PuLP's solvers. Raises `workers.TaskError` if that is not
    installed or rejects the model.
    """
    if not record.finished() and not budget.over() and can_build(record, budget):
        _Descent(record, budget, backend, None).run()


def can_build(record: Record, budget: Budget) -> bool:
    """Is the whole model small enough? If not, the record gets a note."""
    columns = size(record.problem)
    if obstacle := _obstacle(columns, budget):
        record.notes.append(f"The exact model was not built: its {columns:,} or so variables need {obstacle}.")
    return not obstacle


def is_within(problem: Problem, columns: float) -> bool:
    """Of the whole model. Counting its columns takes time too, so it is spared where they are plainly too many."""
    return len(problem.options.level) * len(problem.nodes.occupied) <= 100 * columns and size(problem) <= columns


def settle_tiers(record: Record, budget: Budget, backend: str) -> float:
    """As `solve_exactly`, for the goals before the score alone, given `can_build`. Returns the work that it used."""
    descent = _Descent(record, budget, backend, None, tiers_only=True)
    descent.run()
    return 0.0 if budget.work is None else budget.work - descent.work_left


def improve_exactly(record: Record, budget: Budget, jobs: Ints, nodes: Ints, backend: str = "highs") -> bool:
    """Frees `jobs` on `nodes` and on those that they are placed on now, and offers the best that it finds.

    Returns whether that improved the record. A sub-model proves no bounds, and one that is too large is skipped.
    """
    if record.finished() or budget.over():
        return False
    assignment, reached = record.best
    scope = around(record.problem, assignment, jobs, nodes)
    if not scope.free.any() or _obstacle(size(record.problem, scope), budget):
        return False
    improved = False

    def pass_on(local: Record) -> None:
        nonlocal improved
        improved |= record.offer(*local.best)

    # What is proved of the whole holds for a part, but not the other way round.
    local = Record(record.problem, assignment, reached, on_change=pass_on)
    local.bounds, local.notes = list(record.bounds), record.notes
    _Descent(local, budget, backend, scope, record).run()
    return improved


def _obstacle(columns: int, budget: Budget) -> str | None:
    if columns > MOST_COLUMNS:
        return "more than about 1 GB"
    return "a higher limit" if columns > max(COLUMNS_PER_SECOND * budget.size(), 1000) else None


@dataclass
class _Descent:
    record: Record
    budget: Budget
    backend: str
    scope: Scope | None
    whole: Record | None = None  # which `record` is about a part of
    tiers_only: bool = False

    def __post_init__(self) -> None:
        self.work_left = math.inf if self.budget.work is None else self.budget.work
        self._careful, self._model_key = False, next(model_keys)
        self._rejected = False
        self._exhausted: dict[int, Floats] = {}  # goals that a back end has done all it can for, at these values

    def run(self) -> None:
        try:
            with workers.borrowed() as worker:
                for share in itertools.chain([FIRST_SHARE], itertools.repeat(1.0)):
                    if not self._pass(worker, share):
                        return
        except workers.WorkerLostError as error:
            self.record.notes.append(f"The exact solver was lost: {error}.")

    def _pass(self, worker: workers.Worker, share: float) -> bool:
        """Gives each open goal a turn, and says whether there was any."""
        tried, last = False, self.record.problem.goal_count - 1
        for goal in range(last if self.tiers_only else last + 1):
            if self.work_left > 0 and not self.budget.over() and self._wanted() and self._open(goal):
                self._minimise(worker, goal, share if goal < last or not self.record.tiers_proved() else 1.0)
                tried = True
        return tried

    def _wanted(self) -> bool:
        return not (self.record.finished() or (self.whole is not None and self.whole.finished()))

    def _open(self, goal: int) -> bool:
        reached = self.record.goals
        if goal in self._exhausted and not better(reached[: goal + 1], self._exhausted[goal]):
            return False
        if goal == len(reached) - 1:
            return True
        caps = np.where(np.arange(len(reached) - 1) <= goal, reached[:-1], math.inf)
        return self.record.floor(goal, caps) < reached[goal] * (1 - 1e-12) - TIER_TOLERANCE

    def _minimise(self, worker: workers.Worker, goal: int, share: float) -> None:
        record, budget = self.record, self.budget
        start, began = record.best
        caps = np.where(np.arange(len(began) - 1) < goal, began[:-1], math.inf)
        turn = Budget(budget.deadline if budget.repeatable else budget.share(share).deadline, stop=budget.stop)
        work = self.work_left * share if budget.repeatable else None
        deadline = turn.deadline - min(REPORTING_TIME, turn.seconds_left() / 10)
        model = self.backend, self.scope, self._careful, self._model_key
        stage = Stage(*model, goal, caps, start, deadline, work, budget.threads, budget.seed)

        def wanted() -> bool:
            """With a budget of work, a stage runs to its end, because only then is its work known."""
            overtaken = bool(np.any(record.goals[:goal] < caps[:goal] - TIER_TOLERANCE))
            return self._wanted() and (budget.repeatable or (self._open(goal) and not overtaken))

        self._rejected = False
        with closing(worker.run(turn, wanted, run_stage, record.problem, stage)) as messages:
            for message in messages:
                if isinstance(message, Proved):
                    self._prove(Bound(goal, caps, message.value))
                elif isinstance(message, Spent):
                    self.work_left -= message.work
                    cut_short = time.monotonic() >= deadline if work is None else message.work >= work
                    self._conclude(goal, began, cut_short and share < 1)
                else:
                    self._offer(message)

    def _conclude(self, goal: int, began: Floats, unfinished: bool) -> None:
        """A goal that stays open gets another turn only if that could end differently."""
        if self._rejected and not self._careful:
            self._careful, self._model_key = True, next(model_keys)
        elif not unfinished:
            # The score's tolerance was a fraction of where it began, which is too coarse if it has fallen far.
            coarse = goal == len(began) - 1 and self.record.goals[goal] < began[goal] / 10
            self._exhausted[goal] = np.append(began[:goal], began[goal] if coarse else -math.inf)

    def _offer(self, assignment: Assignment) -> None:
        try:
            self.record.offer(assignment, goals(self.record.problem, assignment))
        except InfeasibleError as error:
            self._rejected = True  # most likely it fits only within the back end's tolerance
            note = f"{self.backend} gave a plan that breaks a rule, and it was ignored ({str(error).split(':')[0]})."
            if self._careful and note not in self.record.notes:
                self.record.notes.append(note)

    def _prove(self, bound: Bound) -> None:
        reached = self.record.goals
        refuted = np.all(reached[:-1] <= bound.caps) and bound.value > reached[bound.target] * (1 + 1e-9) + 1e-9
        if bound.value > 0 and not refuted:
            self.record.prove(bound)
