"""The line on standard error that says how far a long command is."""

import os
import sys
import time

from api.cli.terminal import tell

QUIET_SECONDS = 1.0  # work shorter than this shows no progress
LOG_SECONDS = 5.0  # between lines, on a dumb terminal
_CLEAR = "\r\x1b[K"


class StatusLine:
    """Redrawn in place, or a new line now and then on a terminal that cannot do that. Pipes and files get none."""

    def __init__(self, *, first_log_seconds: float = LOG_SECONDS, redraw_seconds: float = 0.0) -> None:
        self._watched = sys.stderr.isatty()
        self._in_place = self._watched and os.environ.get("TERM") != "dumb"
        self._pause = redraw_seconds if self._in_place else LOG_SECONDS
        self._began = time.monotonic()
        self._due = self._began + (QUIET_SECONDS if self._in_place else first_log_seconds)

    @property
    def is_due(self) -> bool:
        return self._watched and time.monotonic() >= self._due

    def draw(self, state: str) -> None:
        if not self.is_due:
            return
        now = time.monotonic()
        line, self._due = f"{now - self._began:4.0f} s  {state}", now + self._pause
        if self._in_place:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(_CLEAR + line[: width - 1], end="", file=sys.stderr, flush=True)
        else:
            tell(line)

    def clear(self) -> None:
        if self._in_place:
            print(_CLEAR, end="", file=sys.stderr, flush=True)
