"""A request whose caller waits: its work goes to a worker, and what comes of it is timed and kept."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from fastapi import HTTPException, Request, Response

from api.http.pool import Context
from api.http.pool.tasks import Asked, Done
from instances.store import Document, Store

Result = TypeVar("Result")

_WORTH_A_WRITE = 8192  # packed bytes; a smaller instance goes in with its plan
_MOST_FOR_KEEPING = 0.2  # of a time limit
_WAIT_FOR_THE_STORE = 1.0  # seconds


class KeepingPace:
    """How long the store takes to keep a result, which the solver must leave it."""

    def __init__(self) -> None:
        self._seconds = 0.005

    def reserve(self, time_limit: float) -> float:
        return min(self._seconds, _MOST_FOR_KEEPING * time_limit)

    def note(self, seconds: float) -> None:
        self._seconds += 0.3 * (min(seconds, 4 * self._seconds) - self._seconds)


async def attended(request: Request, work: Awaitable[Result]) -> Result:
    """Cancels the work if the caller hangs up. The body must have been read."""

    async def hung_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, watching = asyncio.ensure_future(work), asyncio.create_task(hung_up())
    try:
        await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise HTTPException(400, "the caller hung up")
        return working.result()
    finally:
        working.cancel()
        watching.cancel()
        del working  # an error's traceback leads here, and the task to the error: the cycle would hold the body


class Call:
    """Make it on having the whole body, which is when the time limit starts."""

    def __init__(self, request: Request) -> None:
        self._request, self._state = request, request.app.state
        self._received = time.monotonic()
        self._early: asyncio.Task[bool] | None = None
        self.phases: dict[str, float] = {}
        self._headers: dict[str, str] = {}

    async def run(self, task: Callable[[Context, Asked], Done], asked: Asked, lane: str) -> Done:
        def begun() -> None:
            self.phases["queue"] = time.monotonic() - self._received

        terms: dict[str, Any] = {"lane": lane, "started": self._received, "on_start": begun, "on_part": self._put}
        if "time_limit" in asked.options and asked.options.get("work_limit") is None:
            terms["time_limit"] = limit = asked.options["time_limit"]
            if asked.keep:
                asked = asked._replace(
                    options=asked.options | {"time_limit": limit - self._state.keeping.reserve(limit)}
                )
        done: Done = await attended(self._request, self._state.pool.run(task, asked, **terms))
        self.phases |= done.phases
        return done

    async def keep(self, header: str, name: str, add: Callable[[Store], object]) -> None:
        began = time.monotonic()
        kept = await self._state.keeper.keep(add, wait=_WAIT_FOR_THE_STORE)
        self.phases["keep"] = time.monotonic() - began
        if kept:
            self._state.keeping.note(self.phases["keep"])
        self._headers |= {header: name} if kept else {"Berth-Kept": "false"}

    def answer(self, done: Done) -> Response:
        timing = ", ".join(f"{phase};dur={1000 * seconds:.1f}" for phase, seconds in self.phases.items())
        return Response(done.answer, headers=self._headers | {"Server-Timing": timing}, media_type="application/json")

    def _put(self, instance: Document) -> None:
        """While the solver works."""
        if len(instance.packed) >= _WORTH_A_WRITE and self._state.keeper.health.ok:
            self._early = asyncio.create_task(self._state.keeper.keep(lambda store: store.documents.put(*instance), 0))
