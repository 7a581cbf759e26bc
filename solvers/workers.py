"""Subprocesses that keep the time limit, because a back end can't be trusted to and a thread can't be killed.

A task is a function `task(line, context, *arguments)` that a worker can import. Workers last from one solve to the
next, and keep the last `context` that they were sent, so that a large one crosses the pipe only once.
"""

import atexit
import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from solvers.budget import Budget
from solvers.worker_process import write

POLL = 0.005  # seconds between looks at the clock and at whether the answer is still wanted
GRACE = 0.25  # seconds that an abandoned task has to stop by itself, while its caller has already moved on


class WorkerLostError(RuntimeError):
    """The worker ended, or never started, through no wish of its caller."""


class TaskError(RuntimeError):
    """The task raised an exception. Its traceback is in the notes."""


@dataclass
class _Call:
    task: Callable[..., None]
    context: object
    arguments: tuple[object, ...]
    replies: "queue.SimpleQueue[tuple[str, Any]]" = field(default_factory=queue.SimpleQueue)
    abandoned: bool = False


class Worker:
    """One subprocess at a time, and a thread that does all the waiting on its pipes."""

    def __init__(self) -> None:
        self.ready = threading.Event()  # it has started, and has nothing to do
        self._calls: queue.SimpleQueue[_Call] = queue.SimpleQueue()
        self._running: _Call | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._state, self._writing = threading.Lock(), threading.Lock()
        self._launch()
        threading.Thread(target=self._attend, name="berth-worker", daemon=True).start()

    def run(
        self, budget: Budget, wanted: Callable[[], bool], task: Callable[..., None], context: object, *arguments: object
    ) -> Generator[Any, None, None]:
        """What the task sends, until it returns, the budget is over, or it is no longer wanted."""
        call = _Call(task, context, arguments)
        self._calls.put(call)
        try:
            while not budget.over() and wanted():
                try:
                    kind, content = call.replies.get(timeout=min(POLL, budget.seconds_left()))
                except queue.Empty:
                    continue
                if kind == "returned":
                    return
                if kind == "failed":
                    raise content
                yield content
        finally:
            self._abandon(call)

    @property
    def pid(self) -> int:
        return self._latest.pid

    def kill(self) -> None:
        if process := self._process:
            self._process = None
            with contextlib.suppress(OSError):
                if hasattr(os, "killpg") and process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)  # with any solver that it runs as a command
                process.kill()

    def _launch(self) -> None:
        """`-P` keeps the current folder off the path, and a group of its own keeps the terminal's Ctrl-C away."""
        path = os.pathsep.join(filter(None, (str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH"))))
        self._context: Callable[[], object] = lambda: None
        self._process = self._latest = subprocess.Popen(
            [sys.executable, "-P", "-m", "solvers.worker_process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"},
            process_group=0,
        )

    def _attend(self) -> None:
        started = self._greeted()
        while True:
            if started and self._calls.empty():
                self.ready.set()
            call = self._calls.get()
            self.ready.clear()
            try:
                if not started or self._latest.poll() is not None:
                    started = self._replace()
                last = self._converse(call)
            except (EOFError, OSError, pickle.UnpicklingError):
                self.kill()
                last = "failed", WorkerLostError(f"its process ended with status {self._latest.wait()}")
            except Exception as error:  # half a request may be in the pipe
                self.kill()
                last = "failed", error
            with self._state:
                self._running = None
            call.replies.put(last)
            del call, last
            if self._process is None:
                started = False
                with contextlib.suppress(OSError):
                    started = self._replace()

    def _replace(self) -> bool:
        self.kill()
        with contextlib.suppress(OSError), self._writing, self._latest:  # closes its pipes and waits for it
            pass
        if _pool.closed:
            raise OSError("the program is ending")
        self._launch()
        return self._greeted()

    def _greeted(self) -> bool:
        try:
            return bool(self._read())
        except (EOFError, pickle.UnpicklingError):
            return False

    def _converse(self, call: _Call) -> tuple[str, Any]:
        with self._writing:
            with self._state:
                if call.abandoned:
                    return "returned", None
                self._running = call
            known = self._context() is call.context
            write(self._latest.stdin, (call.task, None if known else call.context, call.arguments))
            self._context = weakref.ref(call.context)
        while (reply := self._read())[0] == "sent":
            call.replies.put(reply)
        if reply[0] == "raised":
            error = TaskError(reply[1])
            error.add_note(reply[2])
            return "failed", error
        return reply

    def _read(self) -> Any:
        assert self._latest.stdout
        return pickle.load(self._latest.stdout)

    def _abandon(self, call: _Call) -> None:
        """Asking first saves starting a process. It is done from other threads, as a hung worker's pipe may be full."""

        def ask() -> None:
            with contextlib.suppress(OSError, ValueError), self._writing:
                if self._running is call:
                    write(self._latest.stdin, None)

        def insist() -> None:
            with self._state:
                if self._running is call:
                    self.kill()

        with self._state:
            call.abandoned = True
            if self._running is not call:
                return
        for delay, action in ((0.0, ask), (GRACE, insist)):
            timer = threading.Timer(delay, action)
            timer.daemon = True
            timer.start()


class _Pool:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.all: list[Worker] = []
        self.idle: list[Worker] = []
        self.closed = False

    def grow(self) -> None:
        self.all.append(Worker())
        self.idle.insert(0, self.all[-1])

    def close(self) -> None:
        self.closed = True
        for worker in self.all:
            worker.kill()


_pool = _Pool()
atexit.register(_pool.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Pool.__init__(_pool))  # the workers stay the parent's


def warm(count: int = 1, wait: float = 0.0) -> bool:
    """Have at least `count` workers. Waits up to `wait` seconds for each idle one, and says whether they are ready."""
    with _pool.lock:
        while len(_pool.all) < count:
            _pool.grow()
        idle = list(_pool.idle)
    return all(worker.ready.wait(wait) or worker not in _pool.idle for worker in idle)


def pids() -> list[int]:
    return [worker.pid for worker in list(_pool.all)]


@contextlib.contextmanager
def borrowed() -> Iterator[Worker]:
    """A worker for this caller alone: the one last used, unless only another is ready."""
    with _pool.lock:
        if not _pool.idle:
            _pool.grow()
        worker = max(reversed(_pool.idle), key=lambda worker: worker.ready.is_set())
        _pool.idle.remove(worker)
    try:
        yield worker
    finally:
        with _pool.lock:
            _pool.idle.append(worker)
