"""A front from seeds, evolution and local improvement, which take turns on one archive."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from solvers.budget import Budget, Meter
from solvers.evolution.nsga2 import Breeder
from solvers.fronts.archive import Archive
from solvers.fronts.climbing import Climbers
from solvers.fronts.volume import growth, volume_order

# Shares of the budget that is left.
_SEEDING_SHARE, _SOWING_SHARE, _BOUNDING_SHARE = 0.35, 0.15, 0.06
_FILLING_SHARE = 0.25  # at the end: a deeper plan found then would leave a hole where the ones that it beats were
_LEAST_FAVOUR = 0.08  # the turns of an operator that finds nothing, against those of the best
_MEMORY = 0.7  # how much of an operator's record is left after its next turn
_MOST_MEMBERS, _MOST_WORDS = 2000, 2**25  # and the words in all of their assignments


@dataclass
class _Operator:
    act: Callable[[Budget], float]  # returns the work done
    due: float = 0.0  # the operator for which this is least goes next
    gained: float = 0.0  # of the hypervolume, lately
    spent: float = 1e-9

    @property
    def rate(self) -> float:
        return self.gained / self.spent


class Memetic:
    """Each operator gets time in proportion to the rate at which it has been adding to the hypervolume."""

    def __init__(self, archive: Archive, budget: Budget, device: str | None) -> None:
        """With no `device` there is no evolution, which shows what that adds."""
        self._archive, self._budget, self._device = archive, budget, device
        self._climbers = Climbers(archive, budget.threads, budget.seed)
        evolving = [_Operator(lambda turn: self._breeder.breed(turn))] if device else []
        self._filling = [_Operator(self._climbers.traverse), *evolving]
        words = sum(map(len, archive.record.assignment))
        self._room = max(min(_MOST_MEMBERS, _MOST_WORDS // (words + 1)), 16)

    @cached_property
    def _breeder(self) -> Breeder:
        return Breeder(self._archive, self._budget, self._device or "cpu")

    def run(self, budget: Budget) -> None:
        meter, climbers = Meter(budget), self._climbers
        meter.spend(climbers.seed(meter.rest().share(_SEEDING_SHARE)))
        meter.spend(climbers.sow(meter.rest().share(_SOWING_SHARE)))
        climbers.bound_each_objective(meter.take(_BOUNDING_SHARE))
        deeper = [climbers.deepen, climbers.rebuild] if climbers.may_rebuild else [climbers.deepen]
        self._alternate([*self._filling, *map(_Operator, deeper)], meter.take(1 - _FILLING_SHARE))
        self.fill(meter.rest())

    def fill(self, budget: Budget) -> None:
        self._alternate(self._filling, budget)

    def _alternate(self, operators: list[_Operator], budget: Budget) -> None:
        archive, meter = self._archive, Meter(budget)
        for operator in operators:
            operator.due = 0.0
        while meter.left() > 1e-3:
            operator, before, began = min(operators, key=lambda each: each.due), archive.points, time.monotonic()
            meter.spend(work := operator.act(meter.rest()))
            length = work if budget.repeatable else time.monotonic() - began
            operator.gained = _MEMORY * operator.gained + max(growth(before, archive.points), 0.0)
            operator.spent = _MEMORY * operator.spent + length
            best = max(each.rate for each in operators)
            operator.due += length / (max(operator.rate / best, _LEAST_FAVOUR) if best else 1.0)
            if len(archive) > self._room:
                archive.keep(volume_order(archive.points, 3 * self._room // 4))
