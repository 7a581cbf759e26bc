"""A worker's life: take a task, run it, send the result."""

import contextlib
import gc
import logging
import os
import pickle
import queue
import socket
import threading
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from fastapi import HTTPException

from api.http.pool import wire
from api.http.pool.context import Context
from api.http.pool.processes import kill_group, resident_bytes
from instances.errors import InputError
from optimizer.errors import LimitError
from solvers import workers as exact

_PRIMING_SECONDS = 60


class Role(NamedTuple):
    """The first message that a worker gets."""

    niceness: int
    primed: bool  # it starts its exact solvers' process at once, and not when a solve first wants one
    max_unpacked_bytes: int


class _Forwarder(logging.Handler):
    """Into the server's log, and so in its format."""

    def __init__(self, send: Callable[..., None]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send("log", (record.levelno, record.getMessage()))


def work(server: socket.socket) -> None:
    sending = threading.Lock()

    def send(kind: str, content: object) -> None:
        pieces = wire.framed((kind, content))
        with sending, contextlib.suppress(OSError):  # the listener ends the process
            wire.write(server, pieces)

    try:
        role: Role = pickle.loads(wire.read(server))
    except (EOFError, OSError):
        return
    logging.getLogger("berth").addHandler(_Forwarder(send))
    send("born", os.getpid())
    _take_up(role, send)
    calls: queue.SimpleQueue[tuple[Context, bytearray]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(server, send, role, calls), daemon=True).start()
    while True:
        _perform(*calls.get(), send)
        gc.collect(0)  # or garbage piles up, and is collected in the middle of some later task


def _take_up(role: Role, send: Callable[..., None]) -> None:
    """The exact solvers load at the server's priority, so that a busy machine can't keep the service unready."""
    niceness = os.getpriority(os.PRIO_PROCESS, 0) + role.niceness

    def lower(group: int) -> None:
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PGRP, group, niceness)  # a group, since Linux gives each thread its own

    def prime() -> None:
        exact.warm(wait=_PRIMING_SECONDS)
        for pid in exact.pids():
            lower(pid)
        send("primed", None)

    if role.primed:
        exact.warm()
        threading.Thread(target=prime, daemon=True).start()
    lower(os.getpid())


def _listen(server: socket.socket, send: Callable[..., None], role: Role, calls: "queue.SimpleQueue[Any]") -> None:
    """The socket closes when the server ends, however it does."""
    try:
        context = None
        while True:
            kind, content = pickle.loads(wire.read(server))
            if kind == "run":
                send("began", None)
                context = Context(send, max_unpacked_bytes=role.max_unpacked_bytes, **content)
                calls.put((context, wire.read(server)))
            elif context:
                context.hurried = kind == "hurry"
                context.stop.set()
    finally:
        for pid in (*exact.pids(), os.getpid()):
            kill_group(pid)


def _perform(context: Context, call: bytearray, send: Callable[..., None]) -> None:
    def end(kind: str, content: object) -> None:
        context.close()
        send(kind, (content, max(map(resident_bytes, (os.getpid(), *exact.pids())))))

    try:
        task, arguments = pickle.loads(call)
        call.clear()
        end("returned", task(context, *arguments))
    except (InputError, LimitError) as error:
        end("raised", error)
    except HTTPException as error:
        end("refused", (error.status_code, error.detail))
    except Exception:
        end("crashed", traceback.format_exc())
    context.held.clear()
