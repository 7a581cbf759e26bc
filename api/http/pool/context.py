"""A task's view of the service."""

import threading
import time
from collections.abc import Callable
from typing import Any

_PROGRESS_SECONDS = 0.2


class Context:
    """Any thread of the task may use it."""

    def __init__(
        self, send: Callable[..., None], *, started: float, rescue: bool, followed: bool, max_unpacked_bytes: int
    ) -> None:
        self.started = started  # whence its time limit counts, on `time.monotonic`'s clock
        self.rescue = rescue  # a worker was lost on this task already, and an answer is wanted soon
        self.max_unpacked_bytes = max_unpacked_bytes
        self.stop = threading.Event()
        self.hurried = False  # it was stopped to make room for another, and not by its caller
        self.held: list[object] = []  # freed once the result is on its way, since that takes milliseconds
        self._send, self._followed = send, followed
        self._lock, self._closed = threading.Lock(), False
        self._latest: dict[str, Any] | None = None
        self._next_progress = 0.0

    def progress(self, figures: dict[str, Any]) -> None:
        """Call it as often as you like: only the latest is sent, a few times a second."""
        if not self._followed:
            return
        with self._lock:
            scheduled, self._latest = self._latest is not None, figures
        if not scheduled:
            timer = threading.Timer(max(self._next_progress - time.monotonic(), 0), self._send_progress)
            timer.daemon = True
            timer.start()

    def draft(self, result: object) -> None:
        """What the caller gets if this worker is lost."""
        self._tell("draft", result)

    def share(self, part: object) -> None:
        """Something that the caller can start on before the result comes."""
        self._tell("part", part)

    def allow(self, seconds: float) -> None:
        """From here on, count the task as hung once it is this long past its deadline."""
        self._tell("allow", seconds)

    def close(self) -> None:
        """So that a thread which outlasts the task says nothing in the next one's name."""
        self._send_progress()
        with self._lock:
            self._closed = True

    def _send_progress(self) -> None:
        with self._lock:
            figures, self._latest = self._latest, None
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
        if figures is not None:
            self._tell("progress", figures)

    def _tell(self, kind: str, content: object) -> None:
        with self._lock:
            if not self._closed:
                self._send(kind, content)
