"""A task on its way through the pool."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_SHARE_TO_WAIT = 0.15  # of a time limit, before a running task is hurried to make room
_MOST_TO_WAIT = 2.0
_GRACE = 60.0  # seconds past its deadline that a task may take, until it says otherwise
_SLOWEST_BYTES_PER_SECOND = 100_000  # reading a large body is allowed for too
_GRACE_IF_ABANDONED = 2.0


@dataclass(eq=False)
class Job:
    call: list[bytes]  # the task and its arguments, pickled
    time_limit: float | None
    started: float | None  # None until a worker takes it, if the wait is no part of its time limit
    on_start: Callable[[], None] | None = None
    on_progress: Callable[[dict[str, Any]], None] | None = None
    on_part: Callable[[Any], None] | None = None
    result: "asyncio.Future[Any]" = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    queued: float = field(default_factory=time.monotonic)
    taken: float | None = None
    stopped: float | None = None
    rescue: bool = False
    draft: Any = None

    def __post_init__(self) -> None:
        self.size = sum(map(len, self.call))
        self.yields = self.started is not None and self.time_limit is not None  # it may be hurried, and hurry others
        self.allow(None)

    @property
    def deadline(self) -> float:
        return math.inf if self.started is None or self.time_limit is None else self.started + self.time_limit

    @property
    def due(self) -> float:
        """When it should have a worker. The queue is in this order."""
        if self.rescue:
            return -math.inf
        if self.started is None or self.time_limit is None:
            return self.queued + _MOST_TO_WAIT
        return self.started + min(_SHARE_TO_WAIT * self.time_limit, _MOST_TO_WAIT)

    def allow(self, seconds: float | None) -> None:
        self._grace = _GRACE + self.size / _SLOWEST_BYTES_PER_SECOND if seconds is None else seconds
        self._allowed = time.monotonic()

    def hung(self, now: float) -> bool:
        ends = min(self.deadline, self.stopped or math.inf)
        grace = min(self._grace, _GRACE_IF_ABANDONED) if self.result.done() else self._grace
        return now > max(ends, self._allowed) + grace

    def give(self, value: object) -> None:
        if not self.result.done():
            self.result.set_result(value)

    def fail(self, error: Exception) -> None:
        if not self.result.done():
            self.result.set_exception(error)
