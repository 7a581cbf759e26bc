"""A solve as the terminal sees it: a line that says how it goes, and Ctrl-C to settle for the best plan so far."""

import logging
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import TYPE_CHECKING, Any, TypeVar

from api.cli.status_line import QUIET_SECONDS, StatusLine
from api.cli.terminal import INTERRUPTED, tell, warn
from optimizer.report.words import counted, money, number, proved_gap
from optimizer.solving import Progress, warm_up

if TYPE_CHECKING:
    from optimizer.fronts.finding import FrontProgress

TICK_SECONDS = 0.2

Result = TypeVar("Result")


def get_ready() -> None:
    """Load or compile the solvers, which no time limit should count."""
    warm_up(announce_compiling)


def announce_compiling(solvers: str = "the solvers") -> None:
    tell(f"Compiling {solvers}. This is done once, and can take a minute or two.")


def watched(solve: Callable[..., Result], keeping: str = "plan", /, **settings: Any) -> Result:
    """Call `solve` on a thread: Python handles Ctrl-C on the main one, and not while that is in compiled code."""
    line, stop = StatusLine(first_log_seconds=QUIET_SECONDS), threading.Event()
    latest: deque[Progress | FrontProgress | None] = deque([None], maxlen=1)
    with _notes_told_after(), _interrupt_sets(stop), ThreadPoolExecutor(1) as pool:
        solving = pool.submit(solve, **settings, stop=stop, on_progress=latest.append)
        try:
            while not wait([solving], TICK_SECONDS).done:
                line.draw(f"stopping; Ctrl-C again to quit with no {keeping}" if stop.is_set() else _state(latest[0]))
        finally:
            interrupted = stop.is_set()
            stop.set()
            line.clear()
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


def _state(progress: "Progress | FrontProgress | None") -> str:
    if progress is None:
        return "looking for a first plan"
    if not isinstance(progress, Progress):
        return f"{counted(progress.points, 'point')}; Ctrl-C keeps this front"
    bound = progress.score_bound
    gap = f", gap {proved_gap(progress.score, bound)}" if bound else ""
    return f"waiting {number(progress.waiting)}, score {money(progress.score)}{gap}; Ctrl-C keeps this plan"
