"""The server's hold on the template: starts it, asks it for workers, and starts another if it is lost."""

import asyncio
import logging
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from api.http.pool.processes import is_stopped
from api.http.pool.template import COMPILING, FORK, LOADED

_MOST_FAILURES = 3  # in a row, before requests are refused and not kept waiting
_SECONDS_BETWEEN_FAILURES = 10

log = logging.getLogger("berth")


class Nursery:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self.loaded = False
        self._failures = 0
        self._on_change = on_change
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def failed(self) -> bool:
        return self._failures >= _MOST_FAILURES

    async def keep(self) -> None:
        """Until cancelled."""
        while True:
            try:
                await self._attend()
            except OSError as error:
                log.error("The process that loads the solvers failed: %s", error)
            self._failures = 0 if self.loaded else self._failures + 1
            self.loaded = False
            log.warning("The process that loads the solvers has ended; starting another")
            self._on_change()
            await asyncio.sleep(_SECONDS_BETWEEN_FAILURES if self.failed else 0)

    def fork(self) -> socket.socket:
        """The server's end of a new worker's socket. It reads as closed if no worker came of it."""
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        with theirs:
            try:
                socket.send_fds(self._control, [FORK], [theirs.fileno()])
            except OSError as error:
                log.warning("A worker could not be started: %s", error)
        return ours

    def look(self) -> None:
        if self._process and is_stopped(self._process.pid):
            self._process.kill()

    async def _attend(self) -> None:
        self._control, theirs = socket.socketpair()
        with self._control:
            self._control.setblocking(False)
            with theirs:
                self._process = process = _launch(theirs.fileno())
            try:
                while news := await asyncio.get_running_loop().sock_recv(self._control, 1):
                    if news == COMPILING:
                        log.info("Compiling the solvers; this is done once")
                    elif news == LOADED:
                        self.loaded, self._failures = True, 0
                        self._on_change()
            finally:
                self._process = None
                self._control.close()  # on which a loaded template ends its workers, and then itself
                if not self.loaded:
                    process.kill()
                try:
                    await asyncio.to_thread(process.wait, 1)
                except subprocess.TimeoutExpired:
                    process.kill()


def _launch(descriptor: int) -> "subprocess.Popen[bytes]":
    """`-P` keeps the current folder off the path, and a session of its own keeps the terminal's Ctrl-C away."""
    path = os.pathsep.join(filter(None, (str(Path(__file__).parents[3]), os.environ.get("PYTHONPATH"))))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "api.http.pool", str(descriptor), str(os.getpid())],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        pass_fds=[descriptor],
        env={**os.environ, "PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )
