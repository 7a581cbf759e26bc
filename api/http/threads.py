"""Threads for calls that may never return. Unlike an executor's, they don't keep the process from ending."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from typing import Any, TypeVar

T = TypeVar("T")


class Threads:
    def __init__(self, name: str, number: int) -> None:
        self._name, self._number = name, number
        self._waiting: dict[int, tuple[Callable[[], Any], Future[Any]]] = {}
        self._tickets = count()
        self._changed = threading.Condition()
        self._started = self._closed = False

    def run(self, call: Callable[[], T]) -> asyncio.Future[T]:
        """Calls start in order. One that is cancelled before it starts is forgotten at once, with all that it holds."""
        ticket, future = next(self._tickets), Future[T]()
        future.add_done_callback(lambda _: self._forget(ticket))
        with self._changed:
            if not self._started:
                self._started = True
                for _ in range(self._number):
                    threading.Thread(target=self._work, name=self._name, daemon=True).start()
            self._waiting[ticket] = call, future
            self._changed.notify()
        return asyncio.wrap_future(future)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _forget(self, ticket: int) -> None:
        with self._changed:
            self._waiting.pop(ticket, None)

    def _work(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if not self._waiting:
                return False
            call, future = self._waiting.pop(next(iter(self._waiting)))
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)
        return True
