"""This server's runs as the store has them, where other replicas and the next start read them."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from api.http.keeper import Keeper
from api.http.runs.active import Active
from api.http.runs.products import Product
from instances.store import Document, Store, StoreError, now
from instances.store.records import Epoch, FrontEntry, Run

_RETRY_SECONDS = 0.25
_RETRY_SECONDS_IF_REFUSED = 5  # writing a large result to a full disk is not cheap, and gets in the epochs' way
_RESTATE_SECONDS = 5  # even with no news, to undo the verdict of a replica that took this one for dead
_MOST_DOUBTFUL = 1000

log = logging.getLogger("berth.runs")


class Ledger:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._doubtful: deque[str] = deque(maxlen=_MOST_DOUBTFUL)

    async def add(self, run: Run, documents: Sequence[Document]) -> None:
        try:
            await self._keeper.ask(lambda store: store.runs.add(run, documents))
        except BaseException:
            self._doubtful.append(run.id)  # a write that timed out may land yet, and would be queued for ever
            raise

    async def read(self, id: str) -> Run | None:
        run = await self._keeper.ask(lambda store: store.runs.get(id))
        if run and run.ended is None and id in await self._sweep():
            run = await self._keeper.ask(lambda store: store.runs.get(id))
        return run

    async def listed(self, **filters: Any) -> list[Run]:
        await self._sweep()
        return await self._keeper.ask(lambda store: store.runs.list(**filters))

    async def request_cancel(self, id: str) -> None:
        await self._keeper.ask(lambda store: store.runs.request_cancel(id))

    async def cancel_requested(self, ids: Collection[str]) -> Collection[str]:
        return await self._keeper.ask(lambda store: store.runs.cancel_requested(ids)) if ids else ()

    async def save_progress(self, active: Active) -> None:
        run = active.run
        if run.ended or active.writing.locked() or (run is active.saved and time.monotonic() < active.restate_at):
            return
        async with active.writing:
            await self._keeper.ask(lambda store: store.runs.update(run))
        active.saved, active.restate_at = run, time.monotonic() + _RESTATE_SECONDS

    async def disown_doubtful(self) -> None:
        while self._doubtful:
            await self._keeper.ask(lambda store: _disown(store, self._doubtful[0]))
            self._doubtful.popleft()

    async def end(self, active: Active, ending: dict[str, Any]) -> None:
        """Tries until the store has it: a run that reads as ended must outlive this process."""
        product, ending = active.product, ending | {"ended": now(), "progress": active.run.progress}
        if product:
            ending |= {"result": product.result.digest, "entry": product.entry and product.entry.id}
            ending["warnings"] = product.warnings or active.run.warnings
        ended = active.run.model_copy(update=ending)
        async with active.writing:
            while True:
                try:
                    await self._keeper.ask(lambda store: _end(store, ended, product))
                    return active.change(**ending)
                except StoreError as error:
                    if "keeping" not in active.run.progress:
                        log.warning("A run has ended, and waits for the store: %s", error, extra={"run": ended.id})
                        active.advanced(ended.progress | {"keeping": True})
                    pause = _RETRY_SECONDS if error.trouble == "unreachable" else _RETRY_SECONDS_IF_REFUSED
                await asyncio.sleep(pause)

    async def _sweep(self) -> Collection[str]:
        """Marks the runs of servers that are gone. A store that cannot be written may still be read."""
        with suppress(StoreError):
            return await self._keeper.ask(lambda store: store.runs.interrupt_orphans())
        return ()


def _disown(store: Store, id: str) -> None:
    if run := store.runs.get(id):
        ending = {"state": "failed", "ended": now(), "error": "its start was not acknowledged"}
        store.runs.update(run.model_copy(update=ending))


def _end(store: Store, run: Run, product: Product | None) -> None:
    with store.transaction():
        store.runs.update(run, (product.result, *product.others) if product else ())
        if product and isinstance(product.entry, Epoch):
            store.epochs.add(product.entry)
        elif product and isinstance(product.entry, FrontEntry):
            store.fronts.add(product.entry)
