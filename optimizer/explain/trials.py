"""Solving again, many times, inside one limit."""

import threading
import time
from dataclasses import dataclass, field

from instances.instance import Instance
from instances.plan import Plan

FIRST_SHARE = 1 / 4  # of the time limit, for the plan itself


@dataclass
class Trials:
    """With `work_limit`, each solve gets that much work and the clock plays no part."""

    time_limit: float
    work_limit: float | None
    seed: int
    stop: threading.Event | None
    complete: bool = True  # no trial has been refused for want of time
    _started: float = field(default_factory=time.monotonic)
    _overrun: float = 0.0  # the most that a solve has gone past its share

    def first(self, instance: Instance) -> Plan:
        return self._solve(instance, None, self.time_limit * FIRST_SHARE)

    def has_time(self) -> bool:
        stopped = self.stop is not None and self.stop.is_set()
        self.complete &= not stopped and (self.work_limit is not None or self._seconds_left() > 0)
        return self.complete

    def again(self, instance: Instance, previous: Plan, share: float) -> Plan:
        return self._solve(instance, previous, max(0, min(self.time_limit * share, self._seconds_left())))

    def _seconds_left(self) -> float:
        return self._started + self.time_limit - time.monotonic() - self._overrun

    def _solve(self, instance: Instance, previous: Plan | None, seconds: float) -> Plan:
        from optimizer.solving import LimitError, solve  # which imports this package, for its reasons

        due = time.monotonic() + seconds
        try:
            return solve(
                instance,
                time_limit=seconds,
                work_limit=self.work_limit,
                seed=self.seed,
                previous=previous,
                stop=self.stop,
            )
        except LimitError as error:
            return error.plan
        finally:
            if previous is not None:
                self._overrun = max(self._overrun, time.monotonic() - due)
