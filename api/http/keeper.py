"""The store as the event loop sees it: no call blocks, none waits without end, and trouble mends by itself."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field

from api.http.settings import Settings
from api.http.threads import Threads
from instances.errors import InputError
from instances.store import MissingError, Retention, Store, StoreError, now
from instances.store.errors import Trouble

T = TypeVar("T")
State = Literal["ok", "starting", Trouble]

PATIENCE_SECONDS = 8.0  # a call that takes longer has hung
STALL_SECONDS = 0.5  # once no write has ended for so long, requests stop waiting for theirs
CHECK_SECONDS = 1.0
PRUNE_SECONDS = 10.0
MIGRATION_SECONDS = 3600.0
MAX_BACKLOG = 64

log = logging.getLogger("berth.store")


class StoreHealth(BaseModel):
    ok: bool
    state: State = Field(description="While it is `full` or `failing`, what was kept may still be readable.")
    backend: Literal["sqlite", "postgresql"]
    detail: str = Field(description="What is wrong, in words.")
    since: datetime = Field(description="When it came into this state.")
    kept: int = Field(description="Writes since the service started, as is `not_kept`.")
    not_kept: int
    backlog: int = Field(description="Writes under way or waiting.")
    bytes: int = Field(description="What retention counts, as of the last pruning.")


class Keeper:
    def __init__(self, settings: Settings) -> None:
        try:
            self._store = Store(settings.data, settings.database)
        except StoreError as error:
            raise InputError(str(error)) from None
        self._retention = Retention(settings.keep_days, settings.keep_bytes)
        # Apart, so that no download holds up an epoch, and neither holds up the heartbeat.
        self._asking, self._keeping = Threads("store-ask", 4), Threads("store-keep", 3)
        self._tending = Threads("store-tend", 2)
        self._state: State = "starting"
        self._detail, self._since = "not connected yet", now()
        self._kept = self._not_kept = self._bytes = 0
        self._writes: set[asyncio.Task[bool]] = set()
        self._last_progress = 0.0
        self._tried = asyncio.Event()
        self._loops: list[asyncio.Task[None]] = []

    @property
    def health(self) -> StoreHealth:
        return StoreHealth(
            ok=self._state == "ok",
            state=self._state,
            backend=self._store.database.backend,
            detail=self._detail,
            since=self._since,
            kept=self._kept,
            not_kept=self._not_kept,
            backlog=len(self._writes),
            bytes=self._bytes,
        )

    async def start(self) -> None:
        """Waits for the first attempt to connect, but starts whatever comes of it."""
        self._loops = [asyncio.create_task(self._watch()), asyncio.create_task(self._prune())]
        with suppress(TimeoutError):
            await asyncio.wait_for(self._tried.wait(), PATIENCE_SECONDS)

    async def close(self) -> None:
        for loop in self._loops:
            loop.cancel()
        await asyncio.gather(*self._loops, *self._writes, return_exceptions=True)
        self._state, self._detail = "unreachable", "the service is stopping"
        with suppress(TimeoutError):
            await asyncio.wait_for(self._tending.run(self._store.close), 2)
        for threads in (self._asking, self._keeping, self._tending):
            threads.close()

    async def ask(self, work: Callable[[Store], T]) -> T:
        """Raises `StoreError`, at once if the store is known to be away."""
        if self._state in ("starting", "unreachable", "refused"):
            raise StoreError(self._detail, "refused" if self._state == "refused" else "unreachable")
        return await self._call(self._asking, work)

    async def keep(self, work: Callable[[Store], Any], wait: float | None = None) -> bool:
        """True if it was written within `wait` seconds. A write that takes longer goes on, and may yet succeed."""
        if self._state != "ok" or len(self._writes) >= MAX_BACKLOG:
            self._not_kept += 1
            return False
        if not self._writes:
            self._last_progress = time.monotonic()
        stalled = time.monotonic() - self._last_progress > STALL_SECONDS
        write = asyncio.create_task(self._write(work))
        self._writes.add(write)
        write.add_done_callback(self._writes.discard)
        if not stalled or wait is None:
            await asyncio.wait([write], timeout=wait)
        return write.done() and write.result()

    async def _write(self, work: Callable[[Store], Any]) -> bool:
        try:
            await self._call(self._keeping, work)
        except Exception as error:
            if not isinstance(error, StoreError):
                log.error("A write was not kept: %s", error, exc_info=not isinstance(error, MissingError))
            self._not_kept += 1
            return False
        finally:
            self._last_progress = time.monotonic()
        self._kept += 1
        return True

    async def _call(self, threads: Threads, work: Callable[[Store], T], seconds: float | None = None) -> T:
        seconds = seconds or PATIENCE_SECONDS
        call = threads.run(lambda: work(self._store))
        try:
            await asyncio.wait([call], timeout=seconds)
            if not call.done():
                raise self._store.database.error(f"no answer in {seconds:g} s", "unreachable")
            return call.result()
        except StoreError as error:
            self._fail(error)
            raise
        finally:
            call.cancel()

    def _fail(self, error: StoreError) -> None:
        if error.trouble != self._state:
            log.error("Nothing is being kept, but solves go on. %s", error)
            self._since = now()
            if error.trouble == "unreachable":
                self._store.database.disconnect()
        self._state, self._detail = error.trouble, str(error)

    async def _watch(self) -> None:
        while True:
            try:
                await self._check()
            except StoreError as error:
                if error.trouble == "unreachable":  # this attempt may be hanging too
                    self._store.database.disconnect()
            except Exception:
                log.exception("The store could not be checked.")
            self._tried.set()
            await asyncio.sleep(CHECK_SECONDS)

    async def _check(self) -> None:
        if not await self._call(self._tending, Store.is_current):
            await self._call(self._tending, Store.migrate, MIGRATION_SECONDS)
        await self._call(self._tending, lambda store: store.database.announce())
        if self._state != "ok":
            await self._call(self._tending, Store.try_writing)
            await self._call(self._tending, lambda store: store.runs.interrupt_orphans())
            back = self._state != "starting"
            log.info("%s %s", "The store is back:" if back else "Keeping epochs in", self._store.database.place)
            self._state, self._detail, self._since = "ok", "", now()

    async def _prune(self) -> None:
        """Also while the disk is full, since it may make room."""
        await self._tried.wait()
        while True:
            finished, started = True, time.monotonic()
            try:
                if self._state in ("ok", "full", "failing"):
                    finished = await self._call(self._tending, self._prune_a_while, 4 * PATIENCE_SECONDS)
            except StoreError:
                pass  # `_call` has reported it
            except Exception:
                log.exception("The store could not be pruned.")
            await asyncio.sleep(PRUNE_SECONDS if finished else time.monotonic() - started)

    def _prune_a_while(self, store: Store) -> bool:
        finished = store.prune(self._retention, seconds=1)
        if finished:
            store.runs.interrupt_orphans()
        self._bytes = store.documents.size()
        return finished
