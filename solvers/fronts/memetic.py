"""A front from seeds, evolution and local improvement, which take turns on one archive."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from solvers.budget import Budget, Meter
from solvers.evolution.nsga2 import Breeder
from solvers.fronts.archive import Archive
from solvers.fronts.climbing import Climbers
from solvers.fronts.thinning import volume_order

_SEEDING_SHARE, _BOUNDING_SHARE = float(os.environ.get("SEED",0.35)), 0.08
_EVOLVING, _DEEPENING, _TRAVERSING = eval(os.environ.get("EVO","3,1,1"))  # parts of the rest
_FILLING_SHARE = 0.3  # at the end: a deeper plan found then would leave a hole where the ones that it beats were
_BARREN = 4  # a turn that finds nothing counts as this many times as long
_MOST_MEMBERS, _MOST_WORDS = 2000, 2**25  # and the words in all of their assignments


@dataclass
class _Operator:
    act: Callable[[Budget], float]
    part: float
    had: float = 0.0


class Memetic:
    def __init__(self, archive: Archive, budget: Budget, device: str | None) -> None:
        """With no `device` there is no evolution, which shows what that adds."""
        self._archive, self._budget, self._device = archive, budget, device
        self._climbers = Climbers(archive, budget.threads, budget.seed)
        words = sum(map(len, archive.record.assignment))
        self._room = max(min(_MOST_MEMBERS, _MOST_WORDS // (words + 1)), 16)

    @cached_property
    def _breeder(self) -> Breeder:
        return Breeder(self._archive, self._budget, self._device or "cpu")

    def run(self, budget: Budget) -> None:
        meter, climbers = Meter(budget), self._climbers
        climbers.seed(meter.take(_SEEDING_SHARE))
        climbers.bound_each_objective(meter.take(_BOUNDING_SHARE))
        filling = [_Operator(climbers.traverse, _TRAVERSING)]
        if self._device:
            filling.insert(0, _Operator(lambda turn: self._breeder.breed(turn), _EVOLVING))
        self._alternate([*filling, _Operator(climbers.deepen, _DEEPENING)], Meter(meter.take(1 - _FILLING_SHARE)))
        self._alternate(filling, meter)

    def _alternate(self, operators: list[_Operator], meter: Meter) -> None:
        archive = self._archive
        while meter.left() > 1e-3:
            operator, began, before = min(operators, key=lambda each: each.had / each.part), time.monotonic(), archive.admitted
            meter.spend(work := operator.act(meter.rest()))
            length = work if meter.budget.repeatable else time.monotonic() - began
            operator.had += length * (1 if archive.admitted > before else _BARREN)
            if len(archive) > self._room:
                archive.keep(volume_order(archive.points, 3 * self._room // 4))
