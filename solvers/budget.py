"""When to stop."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Budget:
    """A time limit, or an amount of work: with work alone, nothing depends on the clock and a solve repeats exactly.

    One unit of work takes roughly a second on one core.
    """

    deadline: float = math.inf  # on `time.monotonic`'s clock
    work: float | None = None
    threads: int = 1
    seed: int = 0
    stop: threading.Event = field(default_factory=threading.Event)

    @property
    def repeatable(self) -> bool:
        return self.work is not None

    def seconds_left(self) -> float:
        return 0.0 if self.stop.is_set() else max(0.0, self.deadline - time.monotonic())

    def over(self) -> bool:
        return self.seconds_left() <= 0

    def size(self) -> float:
        """Roughly how many seconds this budget is worth."""
        return self.seconds_left() if self.work is None else self.work

    def at_most(self, size: float) -> "Budget":
        return self.share(min(size / max(self.size(), 1e-9), 1.0))

    def share(self, fraction: float) -> "Budget":
        """That fraction of what is left."""
        if self.work is not None:
            return replace(self, work=self.work * fraction)
        return replace(self, deadline=min(self.deadline, time.monotonic() + self.seconds_left() * fraction))


class Meter:
    """What is left of a budget, in seconds or in units of work. Work is spent by saying so; time passes anyway."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._spent = 0.0

    def left(self) -> float:
        return 0.0 if self.budget.over() else max(self.budget.size() - self._spent, 0.0)

    def rest(self) -> Budget:
        return replace(self.budget, work=self.left()) if self.budget.repeatable else self.budget

    def take(self, fraction: float) -> Budget:
        """That fraction of what is left, which counts as spent."""
        part = self.rest().share(fraction)
        self.spend(part.size())
        return part

    def spend(self, work: float) -> None:
        if self.budget.repeatable:
            self._spent += work


class Pace:
    """How long some chore takes on this machine, learned from the times that it has been done."""

    _LEAST_TIMED = 300  # units; a smaller chore is mostly overhead
    _MARGIN = 1.15

    def __init__(self, seconds_per_unit: float) -> None:
        self._seconds_per_unit = seconds_per_unit

    def expected(self, units: float) -> float:
        return self._MARGIN * self._seconds_per_unit * units

    @contextmanager
    def timed(self, units: float) -> Iterator[None]:
        began = time.monotonic()
        yield
        if units >= self._LEAST_TIMED:
            pace = min((time.monotonic() - began) / units, 3 * self._seconds_per_unit)
            self._seconds_per_unit += (pace - self._seconds_per_unit) * (0.6 if pace > self._seconds_per_unit else 0.3)
