"""A local worker: calls come in on standard input, and outcomes leave on what was standard output."""

import contextlib
import os
import pickle
import queue
import sys
import threading

from optimizer.batches.tasks import attempt


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # or whatever a library prints would land among the answers
    calls: queue.SimpleQueue[tuple[bytes, bytes]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(calls,), daemon=True).start()
    with contextlib.suppress(BrokenPipeError):
        while True:
            pickle.dump(attempt(*calls.get()), answers)
            answers.flush()
    os._exit(0)


def _listen(calls: "queue.SimpleQueue[tuple[bytes, bytes]]") -> None:
    """The pipe closes when the parent ends, however it ends, and the worker follows even in the middle of a call."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)
