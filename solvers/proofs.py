"""Bounds from the relaxations, entered in the record, and their prices for the search."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulations.problem import TIER_TOLERANCE, Flags, Floats
from formulations.relaxation.fixing import bound_to_stay, with_fixed
from formulations.relaxation.pooled import PooledProgram
from formulations.relaxation.pricing import Pricing
from formulations.relaxation.supply import Supply
from solvers.budget import Meter
from solvers.record import WAITING, Bound, Record
from solvers.search.layout import Gauges

# How much of each makes a unit of work, which is about a second.
_CELLS_SET_UP = 4e6
_CELLS_PRICED = 2.5e7
_PIVOTS = 1e4

_FEWEST_ROUNDS, _MOST_ROUNDS = 10, 100
_ROUND_OVERHEAD = 4e-4
_WORTH_THREADS = 0.004  # a round's work
_LEEWAY = 1.03


class Prices(NamedTuple):
    bound: float
    toll: NDArray[np.float32]  # [gauge, node]


class Prover:
    """Linear programs are solved beside the search if there is a core to spare. Nothing is worked out twice."""

    def __init__(self, record: Record, meter: Meter, gauges: Gauges) -> None:
        self._record, self._problem, self._meter = record, record.problem, meter
        self._replicas = gauges.demand, gauges.whole, gauges.share
        self._pool = ThreadPoolExecutor(1, "berth-bounds") if meter.budget.threads > 1 else None
        self._supplies: dict[bytes, Supply] = {}
        self._programs: dict[bytes, PooledProgram] = {}
        self._answers: dict[tuple[int, bytes], Future[Prices | None]] = {}
        self._priced: dict[bytes, Prices] = {}
        self._closed = False
        problem = self._problem
        cells = len(problem.allowed) + problem.views.node_class.size + 8 * len(problem.options.level)
        self._setting_up, self._round = cells / _CELLS_SET_UP, _ROUND_OVERHEAD + cells / _CELLS_PRICED

    @property
    def busy(self) -> bool:
        return not all(answer.done() for answer in self._answers.values())

    def close(self) -> None:
        """Raises what went wrong in the background, if anything did."""
        self._closed = True
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
        for answer in self._answers.values():
            if answer.done() and not answer.cancelled():
                answer.result()

    def tier(self, goal: int, allowance: float) -> "Future[Prices | None]":
        """Bounds one tier, given the goals before it."""
        options = self._problem.options
        cost = (options.tier_cost * (options.tier == goal - 1)).sum(axis=1)
        return self._ask(goal, self._record.caps(goal), cost, allowance)

    def waiting(self, allowance: float) -> None:
        caps = self._record.caps(self._record.settled() + 1)
        self._ask(WAITING, caps, self._problem.measures["waiting"].option, allowance)

    def score(self, allowance: float, threads: int) -> Prices | None:
        """None if the allowance is too small for prices that mean anything."""
        caps = self._record.caps(self._problem.goal_count)
        # Lowering an open tier may raise later ones, and then a bound that assumed them would lapse.
        caps[self._record.settled() + 1 :] *= _LEEWAY
        hands = threads if self._round > _WORTH_THREADS else 1
        affordable = self._setting_up + _FEWEST_ROUNDS * self._round / hands <= allowance
        if (key := caps.round(9).tobytes()) not in self._priced and self._setting_up <= allowance / 2:
            with ThreadPoolExecutor(hands, "berth-prices") as pool:
                pricing = self._price(caps, pool, hands, allowance if affordable else 0.0)
            if affordable:
                self._priced[key] = Prices(pricing.bound, pricing.toll(*self._replicas))
        return self._priced.get(key)

    def _price(self, caps: Floats, pool: ThreadPoolExecutor, hands: int, allowance: float) -> Pricing:
        """Under a time limit the rounds are paced by the clock, so that the last is cold however slow they are."""
        meter, goal, end = self._meter, len(caps), time.monotonic() + allowance
        supply = self._supply(bound_to_stay(self._problem, caps))
        pricing = Pricing(supply, caps, pool, hands, reached=self._record.goals[-1])
        meter.spend(self._setting_up)
        began, rounds = (
            time.monotonic(),
            min(_MOST_ROUNDS, allowance / self._round if meter.budget.repeatable else math.inf),
        )
        for done in range(int(rounds) if allowance else 0):
            elapsed = 0.0 if meter.budget.repeatable else (time.monotonic() - began) / max(end - began, 1e-9)
            if elapsed > 1 or meter.budget.over() or self._record.score_proved():
                break
            pricing.adjust(max(done / rounds, elapsed), min(rounds, done / elapsed) if done and elapsed else rounds)
            meter.spend(self._round)
            if done % 8 == 0:
                self._record.prove(Bound(goal, caps, pricing.bound))
        self._record.prove(Bound(goal, caps, pricing.bound))
        return pricing

    def _ask(self, target: int, caps: Floats, cost: Floats, allowance: float) -> "Future[Prices | None]":
        if (key := (target, caps.round(9).tobytes())) not in self._answers:
            if self._pool:
                self._answers[key] = self._pool.submit(self._minimise, target, caps, cost, allowance)
            else:
                self._answers[key] = Future()
                self._answers[key].set_result(self._minimise(target, caps, cost, allowance))
        return self._answers[key]

    def _supply(self, staying: Flags) -> Supply:
        if (key := staying.tobytes()) not in self._supplies:
            self._supplies[key] = Supply(with_fixed(self._problem, staying))
        return self._supplies[key]

    def _program(self, caps: Floats, allowance: float) -> PooledProgram | None:
        staying = bound_to_stay(self._problem, caps)
        if (key := staying.tobytes()) not in self._programs and 1.5 * self._setting_up <= allowance:
            self._meter.spend(self._setting_up)
            self._programs[key] = PooledProgram(self._supply(staying), int(np.clip(20_000 * allowance, 1000, 12_000)))
        return self._programs.get(key)

    def _minimise(self, target: int, caps: Floats, cost: Floats, allowance: float) -> Prices | None:
        meter = self._meter
        allowance = min(allowance, meter.left())
        # A lower tier does without each option that alone adds as much. So the least is this bound, or else as it is.
        reached, below = math.inf, caps.copy()
        if target != WAITING:
            reached = self._record.goals[target]
            below[target] = reached - 2.5 * TIER_TOLERANCE
        if not (program := self._program(below, allowance)):
            return None
        seconds, pivots = (math.inf, allowance * _PIVOTS + 100) if meter.budget.repeatable else (allowance, math.inf)
        bound = program.least(cost, caps, seconds, int(min(pivots, 2**31 - 1)), self._unwanted)
        meter.spend(program.iterations / _PIVOTS)
        if target == WAITING:
            bound += self._problem.measures["waiting"].constant
        self._record.prove(Bound(target, caps, min(bound, reached - TIER_TOLERANCE / 2)))
        return Prices(bound, program.toll(*self._replicas))

    def _unwanted(self) -> bool:
        return self._closed or self._meter.budget.over()
