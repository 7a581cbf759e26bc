"""Takes tasks in, gives them to workers, and sees that each gets a result whatever becomes of its worker."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from typing import Any, Self, TypeVar

from fastapi import HTTPException

from api.http.pool import wire
from api.http.pool.errors import BusyError, WithdrawnError, WorkerLostError
from api.http.pool.jobs import Job
from api.http.pool.lanes import Lane, Place, lanes_for
from api.http.pool.nursery import Nursery
from api.http.pool.worker import Worker
from api.http.pool.working import Role
from api.http.settings import Settings
from solvers.cores import allowed_cores

Result = TypeVar("Result")

_LOOK_SECONDS = 0.1
_DRAIN_SECONDS = 5.0  # half of what the server gives the requests under way
_UNLOADABLE = "the solvers could not be loaded; the service's log has the details"

log = logging.getLogger("berth")


class Pool:
    """Use it from the event loop only, inside `async with`."""

    def __init__(self, settings: Settings) -> None:
        self.arriving_bytes = 0  # of bodies that are still being received
        self._settings = settings
        self._lanes = lanes_for(allowed_cores(), settings.workers, settings.queue)
        self._nursery = Nursery(self._balance)
        self._chores: set[asyncio.Task[None]] = set()
        self._alarm: asyncio.TimerHandle | None = None
        self._open = self._warmed = False
        self._closing = math.inf
        self._replaced: Counter[str] = Counter()
        self._counts = Counter(hurried=0, rescued=0, refused=0)

    async def __aenter__(self) -> Self:
        self._open = True
        self._begin(self._nursery.keep())
        self._begin(self._watch())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._open = self._warmed = self._nursery.loaded = False
        for lane in self._lanes.values():
            self._turn_away(lane, "the service is shutting down")
            for worker in lane.workers:
                worker.kill("shut down")
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)

    @property
    def ready(self) -> bool:
        return self._warmed and (self._nursery.loaded or any(each.pid for each in self._lanes["epoch"].workers))

    def require_ready(self) -> None:
        if self._nursery.failed and not self.ready:
            raise HTTPException(503, _UNLOADABLE)
        if not self.ready:
            raise HTTPException(503, "the solvers are still loading", {"Retry-After": "1"})

    def drain(self) -> None:
        """The service is to stop: requests that would outlast it answer with the best that they have."""
        self._closing = min(self._closing, time.monotonic() + _DRAIN_SECONDS)

    def status(self) -> dict[str, Any]:
        lanes = {
            name: {"workers": len(pids), "busy": len(lane.running), "queued": len(lane.queue), "capacity": lane.length}
            for (name, lane), pids in zip(self._lanes.items(), self.pids().values(), strict=True)
        }
        held = self._held_bytes()
        return {
            "ready": self.ready,
            "lanes": lanes,
            "queued_bytes": held,
            "replaced": {**self._replaced},
            **self._counts,
        }

    def pids(self) -> dict[str, list[int]]:
        return {name: [each.pid for each in lane.workers if each.pid] for name, lane in self._lanes.items()}

    def admit(self, lane: str, size: int = 0) -> Place:
        """Raises `BusyError`, or holds a place for `run` for as long as the caller holds what it returns."""
        self.require_room(lane, size)
        self._lanes[lane].places.add(place := Place(size))
        return place

    def require_room(self, lane: str, size: int = 0, counted: int = 0) -> None:
        """For `size` more bytes, of a body that has `counted` among those arriving already.

        Other work may fill only half of the bytes, which leaves epochs the rest. One body alone always fits.
        """
        own, held = self._lanes[lane], self._held_bytes()
        if own.full:
            cause = f"the queue for {lane} work is full"
        elif held > counted and held + size > self._settings.queue_bytes // (1 if lane == "epoch" else 2):
            cause, own = "the queue holds all the bytes that it may", max(self._lanes.values(), key=_held_by)
        else:
            return
        self._counts["refused"] += 1
        raise BusyError(cause, own.seconds_to_room(time.monotonic()))

    async def run(
        self,
        task: Callable[..., Result],
        *arguments: object,
        lane: str,
        time_limit: float | None = None,
        started: float | None = None,
        stop: asyncio.Event | None = None,
        on_start: Callable[[], None] | None = None,
        on_progress: Callable[[dict[str, Any]], None] | None = None,
        on_part: Callable[[Any], None] | None = None,
        place: Place | None = None,
    ) -> Result:
        """What `task(context, *arguments)` returns in a worker. Cancelling this stops the task.

        `time_limit` counts from `started`, and such a task may be hurried to make room for another. Without `started`
        it counts from when a worker takes the task.
        """
        own = self._lanes[lane]
        job = Job(wire.framed((task, arguments)), time_limit, started, on_start, on_progress, on_part)
        if place is None:
            self.require_room(lane, job.size)
        else:
            own.places.discard(place)
        if not self._open:
            raise HTTPException(503, "the service is not running")
        if stop and stop.is_set():
            raise WithdrawnError
        own.queue.append(job)
        self._balance()
        stopper = stop and asyncio.create_task(self._stop_on(stop, own, job))
        try:
            result: Result = await job.result
        finally:
            if stopper:
                stopper.cancel()
            self._stop(own, job)
            del job  # an error's traceback leads here, and the job to the error: the cycle would hold its bytes
        return result

    async def _stop_on(self, stop: asyncio.Event, lane: Lane, job: Job) -> None:
        await stop.wait()
        self._stop(lane, job)

    def _stop(self, lane: Lane, job: Job) -> None:
        if job in lane.queue and job.rescue and not job.result.done():
            job.stopped = time.monotonic()
        elif job in lane.queue:
            lane.queue.remove(job)
            job.fail(WithdrawnError())
        elif worker := next((each for each in lane.workers if each.job is job), None):
            worker.stop()

    def _balance(self) -> None:
        """Called on every change."""
        if not self._open:
            return
        now = time.monotonic()
        self._note_warmth(now)
        for lane in self._lanes.values():
            if self._nursery.failed and not lane.workers:
                self._turn_away(lane, _UNLOADABLE)
            if self._warmed:
                lane.dispatch()
                self._counts["hurried"] += lane.hurry(now)
            while self._nursery.loaded and len(lane.workers) < lane.wanted:
                primed = sum(each.role.primed for each in lane.workers) < lane.primed
                worker = Worker(self._nursery.fork(), Role(lane.niceness, primed, self._settings.max_unpacked_bytes))
                lane.workers.append(worker)
                self._begin(self._attend(lane, worker))
        if self._alarm:
            self._alarm.cancel()
        if (due := min(lane.next_due(now) for lane in self._lanes.values())) < math.inf:
            self._alarm = asyncio.get_running_loop().call_later(due - now, self._balance)

    def _note_warmth(self, now: float) -> None:
        """The wait for the solvers' first loading is no part of any time limit."""
        lanes = self._lanes.values()
        if self._warmed or any(sum(each.primed for each in lane.workers) < lane.primed for lane in lanes):
            return
        self._warmed = True
        log.info("Ready")
        for job in (job for lane in lanes for job in lane.queue if job.started is not None):
            job.started = now

    async def _attend(self, lane: Lane, worker: Worker) -> None:
        try:
            while await worker.hear():
                if worker.idle and worker.resident_bytes > self._settings.worker_memory_bytes:
                    worker.kill("grown")
                if worker.job is None:
                    self._balance()
            if worker.pid is None:
                await asyncio.sleep(_LOOK_SECONDS)  # forking fails, and asking again at once would spin
        finally:
            lane.workers.remove(worker)
            self._mourn(lane, worker)
            self._balance()
            await worker.close()

    def _mourn(self, lane: Lane, worker: Worker) -> None:
        if worker.pid and self._open:
            self._replaced[worker.fate or "died"] += 1
            level = logging.INFO if worker.fate == "grown" else logging.WARNING
            log.log(level, "Replacing worker %d (%s)", worker.pid, worker.fate)
        if (job := worker.job) is None or job.result.done():
            return
        if job.draft is not None:
            self._counts["rescued"] += 1
            job.give(job.draft)
        elif not self._open:
            job.fail(HTTPException(503, "the service is shutting down"))
        elif not worker.began:  # it was gone already, which is no fault of the job
            lane.queue.append(job)
        elif job.rescue:
            job.fail(WorkerLostError())
        else:
            self._counts["rescued"] += 1
            job.rescue = True
            lane.queue.append(job)
            self._look()  # or it might go to a worker that was stopped at the same time

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            self._look()

    def _look(self) -> None:
        self._nursery.look()
        now = time.monotonic()
        for lane in self._lanes.values():
            for worker in lane.workers:
                worker.look(now)
                if now > self._closing and (job := worker.job) and job.yields and not job.stopped:
                    worker.stop(hurry=True)

    def _turn_away(self, lane: Lane, cause: str) -> None:
        while lane.queue:
            lane.queue.pop().fail(HTTPException(503, cause))

    def _held_bytes(self) -> int:
        return self.arriving_bytes + sum(map(_held_by, self._lanes.values()))

    def _begin(self, chore: Coroutine[Any, Any, None]) -> None:
        self._chores.add(task := asyncio.create_task(chore))
        task.add_done_callback(self._chores.discard)


def _held_by(lane: Lane) -> int:
    return lane.held_bytes
