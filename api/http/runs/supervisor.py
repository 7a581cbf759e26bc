"""Starts runs, follows them, stops them, and sees each to its end."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self

from fastapi import HTTPException

from api.http.errors import Refusal
from api.http.keeper import Keeper
from api.http.pool import Pool, WithdrawnError
from api.http.runs.active import Active
from api.http.runs.ledger import Ledger
from api.http.runs.products import Keep, Product, as_product
from instances.errors import InputError, quote
from instances.store import Document, StoreError, new_id, now
from instances.store.records import Run
from optimizer.errors import LimitError

LANE = "background"  # a run may take minutes, which no epoch can wait
_BEAT_SECONDS = 0.5  # between reports to the store, which is how other replicas' cancellations come
_LOOK_SECONDS = 0.25  # between looks at a run of another replica
_CLOSING_SECONDS = 15
_SHUT_DOWN = "the service was shut down"

log = logging.getLogger("berth.runs")


class Runs:
    """Use it from the event loop only, inside `async with`."""

    def __init__(self, pool: Pool, keeper: Keeper) -> None:
        self._pool, self._ledger = pool, Ledger(keeper)
        self._active: dict[str, Active] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._tender: asyncio.Task[None] | None = None
        self._draining = False

    async def __aenter__(self) -> Self:
        self._tender, self._draining = asyncio.create_task(self._tend()), False
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._close()

    def drain(self) -> None:
        """At the signal to shut down: takes no more runs, stops those under way, and lets their followers go."""
        self._draining = True
        for active in self._active.values():
            active.halt("interrupted")

    async def _close(self) -> None:
        self.drain()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_CLOSING_SECONDS)
        for id in self._active:
            log.error("A run's end could not be kept before the shutdown", extra={"run": id})
        left = [task for task in (*self._tasks, self._tender) if task]
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    async def start(
        self,
        kind: str,
        task: Callable[..., Any],
        arguments: Sequence[Any],
        *,
        by: str,
        label: str = "",
        settings: dict[str, Any] | None = None,
        instance: Document | None = None,
        warnings: tuple[str, ...] = (),
        keep: Keep | None = None,
    ) -> Run:
        """Returns once the queue has taken the run and the store has it, with its `instance` if it has one.

        `task(context, *arguments)` returns a model or JSON, which is the result; or whatever `keep` makes one of.
        """
        if self._draining:
            raise Refusal(503, "shutting_down", "the service is shutting down", {"Retry-After": "1"})
        told: dict[str, Any] = {"by": by, "label": label, "settings": settings or {}, "warnings": warnings}
        digest = instance.digest if instance else None
        run = Run(id=new_id(), kind=kind, state="queued", created=now(), instance=digest, **told)
        place = self._pool.admit(LANE, _bytes_in(arguments))
        try:
            await self._ledger.add(run, [instance] if instance else [])
        except BaseException:
            del place  # or the traceback would hold it
            raise
        active = self._active[run.id] = Active(run, saved=run)
        work = partial(
            self._pool.run,
            *((task,) if keep else (as_product, task)),
            *arguments,
            lane=LANE,
            place=place,
            time_limit=None if run.settings.get("work_limit") is not None else run.settings.get("time_limit"),
            stop=active.stop,
            on_start=active.began,
            on_progress=active.advanced,
        )
        self._tasks.add(seeing := asyncio.create_task(self._see_through(active, work, keep)))
        seeing.add_done_callback(self._tasks.discard)
        if self._draining:
            active.halt("interrupted")
        return active.run

    async def follow(self, id: str, seconds: float = 0, *, any_change: bool = False) -> Run:
        """The run once it has ended, or has changed at all, or else after `seconds`."""
        deadline = time.monotonic() + seconds
        run = first = await self._get(id)
        while run.ended is None and not (any_change and run != first) and (left := deadline - time.monotonic()) > 0:
            if active := self._active.get(id):
                with suppress(TimeoutError):
                    await asyncio.wait_for(active.changed.wait(), min(left, _LOOK_SECONDS))
                run = active.run
            else:
                await asyncio.sleep(min(left, _LOOK_SECONDS))
                run = await self._get(id)
            if self._draining and (active is None or "keeping" in run.progress):
                break
        return run

    async def listed(self, **filters: Any) -> list[Run]:
        found = await self._ledger.listed(**filters)
        freshest = (self._active[run.id].run if run.id in self._active else run for run in found)
        return found if "state" in filters else list(freshest)

    async def cancel(self, id: str) -> None:
        if active := self._active.get(id):
            active.halt("cancelled")
        else:
            await self._ledger.request_cancel(id)

    def held(self, id: str) -> Document | None:
        """A result that waits for the store."""
        active = self._active.get(id)
        return active.product.result if active and active.product and not active.product.error else None

    async def _get(self, id: str) -> Run:
        if active := self._active.get(id):
            return active.run
        if (run := await self._ledger.read(id)) is None:
            raise HTTPException(404, f"there is no run {quote(id)}: it was never started, or is no longer kept")
        return run

    async def _see_through(self, active: Active, work: Callable[[], Awaitable[Any]], keep: Keep | None) -> None:
        run = active.run
        try:
            ending = await _ending(active, work, keep)
            await self._ledger.end(active, ending)
        except Exception:
            log.exception("A run failed", extra={"run": run.id})
            active.product = None
            await self._ledger.end(active, _failed("a fault in Berth; the service's log has the details"))
        finally:
            del self._active[run.id]
        log.info("A run ended", extra={"run": run.id, "kind": run.kind, "state": active.run.state, "by": run.by})

    async def _tend(self) -> None:
        while True:
            try:
                for id in await self._ledger.cancel_requested(list(self._active)):
                    if active := self._active.get(id):
                        active.halt("cancelled")
                for active in list(self._active.values()):
                    await self._ledger.save_progress(active)
                await self._ledger.disown_doubtful()
            except StoreError:
                pass  # the keeper makes it known
            except Exception:
                log.exception("The runs could not be reported to the store")
            await asyncio.sleep(_BEAT_SECONDS)


async def _ending(active: Active, work: Callable[[], Awaitable[Any]], keep: Keep | None) -> dict[str, Any]:
    try:
        returned = await work()
        product: Product = keep(active.run, returned) if keep else returned
        active.product, error = product, None
        if product.error:
            return _failed(product.error)
    except WithdrawnError:
        error = None
    except (InputError, LimitError) as refusal:
        error = str(refusal)
    except HTTPException as refusal:
        error = refusal.detail
    if state := active.stopped_as:
        return {"state": state, "error": _SHUT_DOWN if state == "interrupted" else None}
    return _failed(error) if error else {"state": "done", "error": None}


def _bytes_in(value: object) -> int:
    if isinstance(value, tuple | list):
        return sum(map(_bytes_in, value))
    return len(value) if isinstance(value, bytes) else 0


def _failed(error: str) -> dict[str, Any]:
    return {"state": "failed", "error": error}
