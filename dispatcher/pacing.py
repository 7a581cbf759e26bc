"""When the next epoch is due."""

import threading
import time

_QUIET_SECONDS = 0.02  # a burst of changes is over after this long without one
_BATCH_SECONDS = 0.3  # and is not waited for any longer than this
_IDLE_SECONDS = 1.0  # between epochs that only follow other schedulers' doings
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0  # after an epoch has failed


class Pace:
    def __init__(self, changed: threading.Event, stop: threading.Event, interval: float) -> None:
        self.needed = threading.Event()  # a pod of ours has changed
        self.at_leisure = False  # nothing but the timer calls for this epoch
        self._changed, self._stop, self._interval = changed, stop, interval
        self._due = self._not_before = self._pause = 0.0
        self._idle = self._routine = False

    def is_due(self, timeout: float) -> bool:
        """Waits about this long for a reason to start an epoch."""
        if (pause := self._not_before - time.monotonic()) > 0:
            self._stop.wait(min(pause, timeout))
            return False
        changed = self._changed.wait(max(0, min(timeout, self._due - time.monotonic())))
        if changed:
            self._gather()
        self.at_leisure = self._routine and not changed
        return time.monotonic() >= self._due

    def hurry(self) -> None:
        self._due, self._routine = 0.0, False

    def begin(self) -> None:
        """Before the snapshot, so that no change falls between the two."""
        self.needed.clear()
        self._changed.clear()

    def done(self, again_in: float | None, idle: bool) -> None:
        self._routine = again_in is None or again_in >= self._interval
        self._due = time.monotonic() + (self._interval if again_in is None else min(again_in, self._interval))
        self._idle, self._pause = idle, 0.0

    def failed(self) -> float:
        self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE)
        self._not_before = time.monotonic() + self._pause
        self.hurry()
        return self._pause

    def _gather(self) -> None:
        if self._idle:
            self.needed.wait(max(0, min(_IDLE_SECONDS, self._due - time.monotonic())))
        self.hurry()
        latest = time.monotonic() + _BATCH_SECONDS
        while time.monotonic() < latest and not self._stop.is_set():
            self._changed.clear()
            if not self._changed.wait(_QUIET_SECONDS):
                return
