"""What runs in one of the `workers`: it takes tasks from one pipe, and sends their answers down another."""

import contextlib
import importlib
import os
import pickle
import queue
import signal
import threading
import traceback
from collections.abc import Callable
from typing import IO, Any, NamedTuple

PRELOADED = ("solvers.exact.stage", "solvers.exact.highs", "solvers.exact.cpsat")


class Line(NamedTuple):
    """A task's end of the pipe."""

    send: Callable[[Any], None]
    abandoned: threading.Event


def write(pipe: IO[bytes] | None, message: object) -> None:
    assert pipe
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _listen(pipe: IO[bytes], requests: "queue.SimpleQueue[Any]") -> None:
    """The pipe closes when the parent ends, however it does."""
    abandoned = threading.Event()
    try:
        while True:
            if (request := pickle.load(pipe)) is None:
                abandoned.set()
            else:
                abandoned = threading.Event()
                requests.put((abandoned, *request))
    finally:
        if hasattr(os, "killpg") and os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGKILL)
        os._exit(1)


def _serve() -> None:
    """The pipes move off the standard streams, where a library or its children could touch them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    incoming, outgoing, sending = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), threading.Lock()
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)

    def reply(*message: object) -> None:
        with sending:
            write(outgoing, message)

    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    for module in PRELOADED:
        with contextlib.suppress(ImportError):  # the task that needs it will say so
            importlib.import_module(module)
    reply("ready")
    context = None
    while True:
        abandoned, task, sent_context, arguments = requests.get()
        context = context if sent_context is None else sent_context
        try:
            task(Line(lambda content: reply("sent", content), abandoned), context, *arguments)
        except Exception as error:
            reply("raised", str(error) or type(error).__name__, traceback.format_exc())
        else:
            reply("returned", None)


if __name__ == "__main__":
    _serve()
