"""The policies as the store last had them, so that a solve under one outlives the store."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TypeVar

from api.http.keeper import Keeper
from instances.store import Store, StoreError
from instances.store.records import PolicyVersion

ACTIVE = "active"
_REFRESH_SECONDS = 2.0
_PATIENCE_SECONDS = 0.05  # out of a solve's time limit, if memory has an answer
_MOST_PINNED = 1000

T = TypeVar("T")
log = logging.getLogger("berth.policies")


class KnownPolicies:
    """Use it from the event loop only, inside `async with`."""

    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._latest: dict[str, PolicyVersion | None] = {}  # by name, and under ACTIVE
        self._pinned: dict[tuple[str, int], PolicyVersion] = {}
        self._changes = 0
        self._tasks: set[asyncio.Task[object]] = set()

    async def __aenter__(self) -> Self:
        await self._refresh()
        self._tasks.add(asyncio.create_task(self._follow()))
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def change(self, work: Callable[[Store], T]) -> T:
        done = await self._keeper.ask(work)
        self._changes += 1
        await self._refresh()
        return done

    async def find(self, name: str, version: int | None = None) -> PolicyVersion | None:
        """Raises `StoreError` only if the store is away and the answer was never known."""
        if version is not None:
            return self._pinned.get((name, version)) or self._pin(
                await self._keeper.ask(lambda store: store.policies.get(name, version))
            )
        asking = asyncio.create_task(self._latest_of(name))
        self._tasks.add(asking)
        asking.add_done_callback(self._tasks.discard)
        await asyncio.wait([asking], timeout=_PATIENCE_SECONDS if name in self._latest else None)
        found = asking.result() if asking.done() else self._latest[name]
        if not isinstance(found, StoreError):
            return self._pin(found)
        if name in self._latest:
            return self._latest[name]
        raise found

    async def _latest_of(self, name: str) -> PolicyVersion | StoreError | None:
        try:
            return await self._keeper.ask(
                lambda store: store.policies.active() if name == ACTIVE else store.policies.get(name)
            )
        except StoreError as error:
            return error

    def _pin(self, found: PolicyVersion | None) -> PolicyVersion | None:
        if found:
            self._pinned[found.name, found.version] = found
            if len(self._pinned) > _MOST_PINNED:
                del self._pinned[next(iter(self._pinned))]
        return found

    async def _refresh(self) -> None:
        changes = self._changes
        with suppress(StoreError):
            latest, active = await self._keeper.ask(lambda store: (store.policies.list(), store.policies.active()))
            if changes == self._changes:  # or a newer reading is on its way
                self._latest = {each.name: self._pin(each) for each in latest} | {ACTIVE: active}

    async def _follow(self) -> None:
        """Other replicas change policies too."""
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            try:
                await self._refresh()
            except Exception:
                log.exception("The policies could not be read")
