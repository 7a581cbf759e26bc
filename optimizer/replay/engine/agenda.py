"""The simulated clock, and what is due to happen."""

import heapq
import math
from collections.abc import Callable
from enum import IntEnum
from itertools import count
from typing import Any


class Phase(IntEnum):
    """The order within one instant. A job that ends at an epoch frees room for it, and an idle node is still there."""

    END = 0
    NODE = 1
    JOB = 2
    EPOCH = 3
    RELEASE = 4


def instant(time: float) -> float:
    """To the microsecond, so that rounding never puts an event a whole epoch late."""
    return round(time, 6)


class Agenda:
    def __init__(self, epoch: float) -> None:
        self.now = 0.0
        self.changed = True  # since the last decision
        self._epoch = epoch
        self._events: list[tuple[float, Phase, int, Callable[..., None], tuple[Any, ...]]] = []
        self._numbers = count()

    def at(self, time: float, phase: Phase, action: Callable[..., None], *arguments: Any) -> None:
        """Nothing is ever taken off: an action that may be outdated checks that for itself."""
        if time < math.inf:
            heapq.heappush(self._events, (max(instant(time), self.now), phase, next(self._numbers), action, arguments))

    def upcoming(self) -> tuple[float, Phase]:
        return self._events[0][:2] if self._events else (math.inf, Phase.RELEASE)

    def run_next(self) -> None:
        *_, action, arguments = heapq.heappop(self._events)
        action(*arguments)

    def epoch_from(self, time: float) -> float:
        """The first epoch at or after `time`."""
        if time == math.inf:
            return time
        number = math.floor(time / self._epoch)
        before = instant(number * self._epoch)
        return before if before >= instant(time) else instant((number + 1) * self._epoch)
