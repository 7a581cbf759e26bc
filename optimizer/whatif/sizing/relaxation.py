"""The cheapest mix with room for the pooled demand: a bound on the price, and the next mix worth solving."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import highspy
import numpy as np

from optimizer.whatif.sizing.demand import GPUS, SLACK, Amounts, Demand, Pool, Work
from optimizer.whatif.sizing.shop import Mix, Shop

_MOST_BRANCHES = 300  # a limit on work and not on time, so that the answer repeats
_MOST_WHOLE_CLASSES = 60  # beyond this, jobs may be split between GPU types
_OPTIONS = {"output_flag": False, "mip_rel_gap": 0.0, "mip_max_nodes": _MOST_BRANCHES}


class Proposal(NamedTuple):
    mix: Mix | None
    bound: float  # infinite if no mix is left


class Relaxation:
    """A mixed-integer program. Its first columns count the machines of each offer."""

    def __init__(self, shop: Shop, demand: Demand, may_wait: float, most: int | None) -> None:
        self._highs = highspy.Highs()
        for option in _OPTIONS.items():
            self._highs.setOptionValue(*option)
        self._counts = [self._column(math.inf if most is None else most, True, each.price) for each in shop.offers]
        self._loads: dict[Pool, dict[int, Amounts]] = defaultdict(dict)
        self._whole = len(demand.work) <= _MOST_WHOLE_CLASSES
        waiting: dict[int, float] = {}
        for work, jobs in demand.work.items():
            waiting |= self._place(work, jobs)
        self._row(waiting, upper=may_wait + SLACK)
        for pool, loads in self._loads.items():
            self._bound_room(pool, loads)
        homeless = [pools for pools in demand.suiting if all(pool.offer is not None for pool in pools)]
        for offers in sorted(sorted(pool.offer or 0 for pool in pools) for pools in homeless):
            self._row(dict.fromkeys(offers, 1.0), lower=1)

    def cheapest(self) -> Proposal:
        self._highs.run()
        if self._highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
            return Proposal(None, math.inf)
        solution, bound = self._highs.getSolution(), self._highs.getInfo().mip_dual_bound
        mix = tuple(map(round, solution.col_value[: len(self._counts)])) if solution.value_valid else None
        return Proposal(mix, max(bound, 0.0) if math.isfinite(bound) else 0.0)

    def rule_out(self, mix: Mix) -> None:
        """With every part of it: from now on there must be more of some offer."""
        more = [self._column(1, whole=True) for _ in mix]
        for column, flag, count in zip(self._counts, more, mix, strict=True):
            self._row({column: 1, flag: -(count + 1)}, lower=0)
        self._row(dict.fromkeys(more, 1.0), lower=1)

    def _place(self, work: Work, jobs: int) -> dict[int, float]:
        """Returns the weight left waiting."""
        waiting = {} if work.weight is None else {self._column(jobs, self._whole): work.weight}
        ways = [self._column(jobs, self._whole) for _ in work.ways]
        self._row(dict.fromkeys([*ways, *waiting], 1.0), lower=jobs)
        for chosen, way in zip(ways, work.ways, strict=True):
            for pieces in way:
                placed = {}
                for pool in pieces.pools:
                    if holds := min(pool.holds(pieces.needs), jobs * pieces.number):
                        placed[column := self._column(jobs * pieces.number)] = 1.0
                        self._loads[pool][column] = pieces.needs
                        self._at_most(pool, {column: 1.0}, holds)
                self._row(placed | {chosen: -pieces.number}, lower=0)
        return waiting

    def _bound_room(self, pool: Pool, loads: Mapping[int, Amounts]) -> None:
        taken: dict[str, dict[int, float]] = defaultdict(dict)
        for column, needs in loads.items():
            for name, amount in needs:
                taken[name][column] = amount
        for name, amounts in taken.items():
            total = pool.total(name)
            self._at_most(pool, {column: amount / total for column, amount in amounts.items()}, 1.0)
        # A node with 8 GPUs takes two pieces of 3, not 2.67: count in blocks of each size asked.
        gpus = taken.get(GPUS, {})
        for block in sorted({amount for amount in gpus.values() if amount > 1}):
            blocks = {column: amount // block for column, amount in gpus.items() if amount >= block}
            self._at_most(pool, blocks, pool.holds(((GPUS, block),)))

    def _at_most(self, pool: Pool, terms: Mapping[int, float], room: float) -> None:
        if pool.offer is None:
            self._row(terms, upper=room)
        else:
            self._row({**terms, self._counts[pool.offer]: -room}, upper=0)

    def _column(self, upper: float, whole: bool = False, cost: float = 0.0) -> int:
        column: int = self._highs.getNumCol()
        self._highs.addCol(cost, 0, upper, 0, np.zeros(0, np.int32), np.zeros(0))
        if whole:
            self._highs.changeColIntegrality(column, highspy.HighsVarType.kInteger)
        return column

    def _row(self, terms: Mapping[int, float], lower: float = -math.inf, upper: float = math.inf) -> None:
        columns, amounts = np.array(list(terms), np.int32), np.array(list(terms.values()), float)
        self._highs.addRow(lower, upper, len(terms), columns, amounts)
