"""A solve as the terminal sees it: a line that says how it goes, and Ctrl-C to settle for the best plan so far."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import TYPE_CHECKING, Any, TypeVar

from api.cli.terminal import INTERRUPTED, tell, warn
from optimizer.report.words import counted, money, number, proved_gap
from optimizer.solving import Progress, warm_up

if TYPE_CHECKING:
    from optimizer.fronts.finding import FrontProgress

QUIET_SECONDS = 1.0  # a solve shorter than this shows no progress
TICK_SECONDS = 0.2
LOG_SECONDS = 5.0  # between lines, where standard error is no terminal
CLEAR_LINE = "\r\x1b[K"

Result = TypeVar("Result")


def get_ready() -> None:
    """Load or compile the solvers, which no time limit should count."""
    warm_up(announce_compiling)


def announce_compiling() -> None:
    tell("Compiling the solvers. This is done once, and can take a minute or two.")


def watched(solve: Callable[..., Result], keeping: str = "plan", /, **settings: Any) -> Result:
    """Call `solve` on a thread: Python handles Ctrl-C on the main one, and not while that is in compiled code."""
    meter, stop = _Meter(keeping), threading.Event()
    with _notes_told_after(), _interrupt_sets(stop), ThreadPoolExecutor(1) as pool:
        solving = pool.submit(solve, **settings, stop=stop, on_progress=meter.update)
        try:
            while not wait([solving], TICK_SECONDS).done:
                meter.draw(stopping=stop.is_set())
        finally:
            interrupted = stop.is_set()
            stop.set()
            meter.clear()
    if interrupted:
        tell(f"Interrupted: keeping the best {keeping} so far.")
    return solving.result()


@contextmanager
def _notes_told_after() -> Iterator[None]:
    """What the solvers log would otherwise run into the line of progress."""
    log, notes = logging.getLogger("berth"), BufferingHandler(capacity=sys.maxsize)
    log.addHandler(notes)
    try:
        yield
    finally:
        log.removeHandler(notes)
        warn([note.getMessage() for note in notes.buffer])


@contextmanager
def _interrupt_sets(stop: threading.Event) -> Iterator[None]:
    def interrupt(*_: object) -> None:
        if stop.is_set():
            os._exit(INTERRUPTED)  # an ordinary exit would wait for the solver's thread
        stop.set()

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


class _Meter:
    """One line redrawn in place on a terminal; elsewhere, a new line now and then."""

    def __init__(self, keeping: str) -> None:
        self._keeping = keeping
        self._in_place = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._began = time.monotonic()
        self._due = self._began + QUIET_SECONDS
        self._latest: Progress | FrontProgress | None = None

    def update(self, progress: "Progress | FrontProgress") -> None:
        self._latest = progress

    def draw(self, stopping: bool) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        state = f"stopping; Ctrl-C again to quit with no {self._keeping}" if stopping else _state(self._latest)
        line = f"{now - self._began:4.0f} s  {state}"
        if self._in_place:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(CLEAR_LINE + line[: width - 1], end="", file=sys.stderr, flush=True)
        else:
            tell(line)
            self._due = now + LOG_SECONDS

    def clear(self) -> None:
        if self._in_place:
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)


def _state(progress: "Progress | FrontProgress | None") -> str:
    if progress is None:
        return "looking for a first plan"
    if not isinstance(progress, Progress):
        return f"{counted(progress.points, 'point')}; Ctrl-C keeps this front"
    bound = progress.score_bound
    gap = f", gap {proved_gap(progress.score, bound)}" if bound else ""
    return f"waiting {number(progress.waiting)}, score {money(progress.score)}{gap}; Ctrl-C keeps this plan"
