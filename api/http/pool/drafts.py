"""In a worker: sends the best plan so far now and then, so that losing the worker loses only what came after."""

import threading
import time
from collections.abc import Callable
from typing import Self

from api.http.pool.context import Context
from instances.plan import Plan

_FIRST_SECONDS = 0.25  # most solves that end in a proof have ended by then
_SECONDS_BETWEEN = 1.0
_TIMES_THE_COST = 30  # between drafts, so that they take about 3% of one core


class Drafts:
    """`offer` is the solve's `on_draft`. `send` is called on a thread of this one's own."""

    def __init__(self, context: Context, deadline: float, send: Callable[[Plan], None]) -> None:
        self._context, self._deadline, self._send = context, deadline, send
        self._best: Callable[[], Plan] | None = None
        self._over = threading.Event()
        self._began = time.monotonic()
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        if self._thread:
            self._thread.join()

    def offer(self, best: Callable[[], Plan]) -> None:
        self._best = best
        if self._thread is None:  # the first offer comes before the solver starts any threads
            self._thread = threading.Thread(target=self._write, args=(time.monotonic() - self._began,), daemon=True)
            self._thread.start()

    def _write(self, cost: float) -> None:
        """A draft costs about as much as the first assignment did."""
        pause = _FIRST_SECONDS
        sent: object = None
        while not self._over.wait(pause) and not self._context.stop.is_set():
            if (began := time.monotonic()) + _TIMES_THE_COST * cost / 2 > self._deadline:
                return
            if (best := self._best) is not None and best is not sent:
                if not (plan := best()).unmet_limits:
                    self._send(plan)
                sent, cost = best, time.monotonic() - began
            pause = max(_SECONDS_BETWEEN, _TIMES_THE_COST * cost)
