"""Puts the survey's questions to the workers, one each, until no box is left or the budget is over."""

import math
import threading
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass

import numpy as np

from formulations.linear import size
from formulations.problem import TIER_TOLERANCE, Problem
from formulations.valuation import InfeasibleError
from solvers import workers
from solvers.budget import Budget, Meter
from solvers.exact.lexicographic import MOST_COLUMNS, REPORTING_TIME, can_build, is_within, settle_tiers
from solvers.exact.probe import Probe, run_probe
from solvers.exact.stage import Proved, Spent, model_keys
from solvers.fronts.archive import Archive
from solvers.fronts.exact.survey import Question, Survey

TIERS_SHARE = 0.5  # of the budget, at most, before the front is begun
LEAST_QUESTIONS = 16  # that each worker has time for, however hard they are
MOST_WORKERS = 8
COLUMNS_PER_SECOND = 300  # beyond this, the few points that there is time for are found sooner by evolution


def worth_trying(problem: Problem, budget: Budget) -> bool:
    """Is the model small enough for `trace_front` to be a good use of a core?"""
    return is_within(problem, min(max(COLUMNS_PER_SECOND * budget.size(), 500), 20_000))


def trace_front(archive: Archive, budget: Budget) -> None:
    """Adds points and cuts to the archive, and marks it complete if that is proved before the budget is over."""
    record, meter = archive.record, Meter(budget)
    if budget.over() or not can_build(record, budget):
        return
    while meter.left() > 0:
        _settle(archive, meter, TIERS_SHARE)
        survey = Survey(archive)
        try:
            _Tracer(archive, survey, meter).run()
        except workers.WorkerLostError as error:
            record.notes.append(f"The exact solver was lost: {error}.")
            return
        if survey.exhausted():
            _settle(archive, meter, 1.0)
        if survey.current():
            _conclude(archive, survey)
            return


def _settle(archive: Archive, meter: Meter, share: float) -> None:
    """Gives the goals before the score that share of what is left, unless they are proved."""
    if not archive.record.tiers_proved():
        meter.spend(settle_tiers(archive.record, meter.rest().share(share), "cpsat"))
    archive.offer(archive.record.assignment)


def _conclude(archive: Archive, survey: Survey) -> None:
    record = archive.record
    if not survey.precise:
        record.notes.append("The front can't be proved complete: some plans are too close for the exact solver.")
    elif survey.exhausted() and survey.covered() and record.tiers_proved():
        archive.complete = np.allclose(record.goals[:-1], survey.level, rtol=1e-12, atol=TIER_TOLERANCE)


@dataclass
class _Answer:
    floor: float = -math.inf
    found: bool = False
    work: float = 0.0


class _Tracer:
    def __init__(self, archive: Archive, survey: Survey, meter: Meter) -> None:
        self._archive, self._survey, self._meter, self._budget = archive, survey, meter, meter.budget
        self._model_key, self._allowance = next(model_keys), meter.left() / LEAST_QUESTIONS
        self._ended = threading.Event()

    def run(self) -> None:
        room = MOST_COLUMNS // max(size(self._archive.problem), 1)  # each worker has a model of its own
        count = 1 if self._budget.repeatable else max(min(self._budget.threads, room, MOST_WORKERS), 1)
        with ExitStack() as stack:
            idle = [stack.enter_context(workers.borrowed()) for _ in range(count)]
            pool = stack.enter_context(ThreadPoolExecutor(count, "berth-front"))
            stack.callback(self._ended.set)
            self._dispatch(pool, idle)

    def _dispatch(self, pool: ThreadPoolExecutor, idle: list[workers.Worker]) -> None:
        busy: dict[Future[_Answer], tuple[workers.Worker, Question]] = {}
        while True:
            while idle and not self._over() and (question := self._survey.next(self._over)):
                worker = max(idle, key=lambda worker: worker.ready.is_set())
                idle.remove(worker)
                busy[pool.submit(self._ask, worker, self._probe(question))] = worker, question
            if not busy or self._survey.exhausted():
                return
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                (worker, question), answer = busy.pop(future), future.result()
                idle.append(worker)
                self._meter.spend(answer.work)
                self._survey.learn(question, answer.floor, answer.found)

    def _over(self) -> bool:
        return self._ended.is_set() or self._meter.left() <= 0 or not self._survey.current()

    def _probe(self, question: Question) -> Probe:
        budget, (points, assignments) = self._budget, self._archive.members
        overshoot = np.maximum(points - question.ceilings, 0.0).sum(axis=1)
        start = assignments[np.lexsort((points @ question.weights, overshoot))[0]]
        limit = min(self._allowance * question.patience, self._meter.left())
        seconds, work = (math.inf, limit) if budget.repeatable else (limit, None)
        what = self._archive.objectives, self._survey.level, question.weights, question.ceilings, question.tolerance
        return Probe(self._model_key, *what, start, seconds, budget.deadline - REPORTING_TIME, work, budget.seed)

    def _ask(self, worker: workers.Worker, probe: Probe) -> _Answer:
        answer, problem = _Answer(), self._archive.problem
        with closing(worker.run(self._budget, lambda: not self._over(), run_probe, problem, probe)) as messages:
            for message in messages:
                if isinstance(message, Proved):
                    answer.floor = message.value
                elif isinstance(message, Spent):
                    answer.work = message.work
                else:
                    answer.found = True
                    with suppress(InfeasibleError):  # it fits only as rounded; the survey sees that nothing came of it
                        self._archive.offer(message)
        return answer
