"""Bounds from the relaxations, and their prices for the search. They are worked out beside it if a core is to spare."""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulations.problem import Floats
from formulations.relaxation.pooled import PooledProgram
from formulations.relaxation.pricing import Pricing
from formulations.relaxation.supply import Supply
from solvers.budget import Meter
from solvers.record import WAITING, Bound, Record
from solvers.search.layout import Gauges

# How much of each makes a unit of work, which is about a second.
_CELLS_POOLED = 3e6
_CELLS_PRICED = 4e8
_PIVOTS = 1e4

_FEWEST_ROUNDS, _MOST_ROUNDS = 12, 120
_ROUND_OVERHEAD = 4e-4


class Prices(NamedTuple):
    bound: float
    toll: NDArray[np.float32]  # [gauge, node]


class Prover:
    def __init__(self, record: Record, meter: Meter, gauges: Gauges) -> None:
        self._record, self._problem, self._meter = record, record.problem, meter
        self._replicas = gauges.demand, gauges.whole, gauges.share
        self._pool = ThreadPoolExecutor(1, "berth-bounds") if meter.budget.threads > 1 else None
        self._asked: dict[tuple[int, bytes], Future[Prices | None]] = {}
        self._closed = False
        problem = self._problem
        self._cells = len(problem.allowed) + problem.views.node_class.size + 8 * len(problem.options.level)
        self._setting_up = self._cells / _CELLS_POOLED

    @property
    def busy(self) -> bool:
        return not all(answer.done() for answer in self._asked.values())

    def close(self) -> None:
        self._closed = True
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
        for answer in self._asked.values():
            if answer.done() and not answer.cancelled():
                answer.result()

    def tier(self, goal: int, allowance: float) -> "Future[Prices | None]":
        """Bounds one tier, given the goals before it."""
        options = self._problem.options
        cost = (options.tier_cost * (options.tier == goal - 1)).sum(axis=1)
        return self._ask(goal, self._record.caps(goal), partial(self._minimise, cost, allowance))

    def waiting(self, allowance: float) -> "Future[Prices | None]":
        caps = self._record.caps(self._record.settled() + 1)
        return self._ask(WAITING, caps, partial(self._minimise, self._problem.measures["waiting"].option, allowance))

    def score(self, allowance: float) -> "Future[Prices | None]":
        """Lowering an open tier may raise later ones, so those are given some leeway, or the bound would lapse."""
        last = self._problem.goal_count - 1
        caps = self._record.caps(last)
        caps[self._record.settled() + 1 :] *= 1.03
        return self._ask(last, caps, partial(self._price, allowance))

    def _ask(self, target: int, caps: Floats, work: Callable[[int, Floats], Prices | None]) -> "Future[Prices | None]":
        if (key := (target, caps.round(9).tobytes())) not in self._asked:
            if self._pool:
                self._asked[key] = self._pool.submit(work, target, caps)
            else:
                self._asked[key] = Future()
                self._asked[key].set_result(work(target, caps))
        return self._asked[key]

    def _unwanted(self) -> bool:
        return self._closed or self._meter.budget.over()

    @cached_property
    def _supply(self) -> Supply:
        self._meter.spend(self._setting_up / 4)
        return Supply(self._problem)

    @cached_property
    def _program(self) -> PooledProgram:
        self._meter.spend(self._setting_up)
        return PooledProgram(self._problem, self._supply, int(np.clip(8000 * self._meter.left(), 1000, 12_000)))

    def _minimise(self, cost: Floats, allowance: float, target: int, caps: Floats) -> Prices | None:
        allowance = min(allowance, self._meter.left())
        if "_program" not in self.__dict__ and 2 * self._setting_up > allowance:
            return None
        repeatable = self._meter.budget.repeatable
        seconds, pivots = (math.inf, int(allowance * _PIVOTS) + 100) if repeatable else (allowance, 2**31 - 1)
        bound = self._program.least(cost, caps, seconds, min(pivots, 2**31 - 1), self._unwanted)
        self._meter.spend(self._program.iterations / _PIVOTS)
        if target == WAITING:
            bound += self._problem.measures["waiting"].constant
        self._record.prove(Bound(target, caps, bound))
        return Prices(bound, self._program.toll(*self._replicas))

    def _price(self, allowance: float, target: int, caps: Floats) -> Prices | None:
        allowance = min(allowance, self._meter.left())
        if self._setting_up > allowance:
            return None
        pricing = Pricing(self._problem, self._supply, caps)
        each = _ROUND_OVERHEAD + pricing.round_size / _CELLS_PRICED
        rounds = min(int(allowance / each), _MOST_ROUNDS)
        for done, bound in enumerate(pricing.rounds(rounds if rounds >= _FEWEST_ROUNDS else 0)):
            self._meter.spend(each)
            if done % 8 == 0:
                self._record.prove(Bound(target, caps, bound))
            if self._unwanted() or self._record.score_proved():
                break
        self._record.prove(Bound(target, caps, pricing.bound))
        return Prices(pricing.bound, pricing.toll(*self._replicas)) if rounds >= _FEWEST_ROUNDS else None
