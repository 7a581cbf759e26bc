"""Calls on this machine's cores.

Workers are fresh interpreters. Unlike those of `multiprocessing` they don't import the caller's main module, so a
script needs no guard, and unlike forks they inherit no solver's threads.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping
from typing import Any

from optimizer.batches.tasks import ROOT, Finish, Function, WorkerError, packed, result_of

HEAD_START = 3.0  # seconds that the caller works alone: about what it costs a worker to load the solvers
_SERVE = "import sys; sys.path[:] = sys.argv[1:]; from optimizer.batches.worker import serve; serve()"


class _Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _SERVE, *map(str, sys.path), str(ROOT)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            start_new_session=True,  # Ctrl-C is the caller's to act on
        )

    def call(self, function: bytes, item: bytes) -> bytes:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((function, item), self._process.stdin)
            self._process.stdin.flush()
            outcome: bytes = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise WorkerError(
                f"a worker ended with status {self._process.wait()}; if memory ran out, use fewer workers"
            ) from None
        return outcome

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        with contextlib.suppress(OSError), self._process:  # which closes its pipes
            pass


class Cores:
    """`count` processes at work. If `sharing`, the caller is one of them, and the others start only if it is slow."""

    def __init__(self, count: int, sharing: bool) -> None:
        self._count, self._sharing = count, sharing
        self._workers: dict[int, _Worker] = {}

    def run(self, function: Function, items: Mapping[int, Any], finish: Finish) -> None:
        count = min(self._count, len(items))
        if count < 2 or (code := packed(function)) is None:
            for index, item in items.items():
                finish(index, function(item))
            return
        batch = _Batch(items, finish, self._workers, code)
        delay = HEAD_START if self._sharing and not self._workers else 0.0
        feeders = [
            threading.Thread(target=batch.feed, args=(seat, delay), daemon=True)
            for seat in range(count - self._sharing)
        ]
        for feeder in feeders:
            feeder.start()
        try:
            while self._sharing and (call := batch.take()):
                batch.finish(call[0], function(call[1]))
            batch.wait()
        except BaseException:
            batch.abandon()
            for feeder in feeders:
                feeder.join()
            self.close()
            raise

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()


class _Batch:
    """The calls of one `run`, taken by whoever is free."""

    def __init__(self, items: Mapping[int, Any], finish: Finish, workers: dict[int, _Worker], code: bytes) -> None:
        self._waiting, self._left = deque(items.items()), len(items)
        self._finish, self._workers, self._code = finish, workers, code
        self._lock, self._over = threading.Lock(), threading.Event()
        self._error: BaseException | None = None

    def take(self) -> tuple[int, Any] | None:
        with self._lock:
            return self._waiting.popleft() if self._waiting and not self._over.is_set() else None

    def finish(self, index: int, result: Any) -> None:
        with self._lock:
            self._finish(index, result)
            self._left -= 1
            if not self._left:
                self._over.set()

    def feed(self, seat: int, delay: float) -> None:
        self._over.wait(delay)
        try:
            while (call := self.take()) and (worker := self._worker(seat)):
                self.finish(call[0], result_of(worker.call(self._code, pickle.dumps(call[1]))))
        except BaseException as error:
            self._error = self._error or error
            self._over.set()

    def wait(self) -> None:
        self._over.wait()
        if self._error:
            raise self._error

    def abandon(self) -> None:
        with self._lock:
            self._over.set()
        for worker in self._workers.values():
            worker.kill()

    def _worker(self, seat: int) -> _Worker | None:
        with self._lock:
            if self._over.is_set():
                return None
            if seat not in self._workers:
                self._workers[seat] = _Worker()
            return self._workers[seat]
