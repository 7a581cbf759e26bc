"""Tells pods why they wait, why they went where they did, and why they were evicted: sparingly, in the background."""

import logging
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from dispatcher.cluster.api import FORBORNE, STRATEGIC_PATCH, Api, ApiError
from dispatcher.cluster.mirror import Mirror
from dispatcher.epoch import Epoch, Wait
from dispatcher.telling import conditions, events
from dispatcher.telling.events import Event
from instances.importers.kubernetes.objects import POD, Object, key_of

if TYPE_CHECKING:
    from dispatcher.telling.metrics import Metrics

WRITES_PER_SECOND, WRITES_AT_ONCE = 50, 100
HUSHED_PAUSE = 0.2  # between writes while an epoch runs; not silence, since epochs may follow each other for hours
CHANGES_AT_ONCE, CHANGE_EVERY = 4, 60  # for one pod whose cause keeps changing
RETRY_AFTER = 1.0
MAX_EVENTS = 10_000  # in each queue
MAX_EPOCHS = 8

_Due = tuple[Object, Wait | None]  # None: the pod is bound, and only its nomination is left to clear

log = logging.getLogger(__name__)


class _Allowance:
    """A token bucket."""

    def __init__(self, per_second: float, most: float) -> None:
        self._per_second, self._most, self._full_at = per_second, most, 0.0

    def due_in(self) -> float:
        return self._full_at - time.monotonic() - (self._most - 1) / self._per_second

    def spend(self) -> None:
        now = time.monotonic()
        self._full_at = min(max(self._full_at, now) + 1 / self._per_second, now + self._most / self._per_second)


class Notices:
    """One write at a time: first held rooms, then conditions, then warnings, and last the grounds of placements."""

    def __init__(
        self,
        api: Api,
        mirror: Mirror,
        scheduler_name: str,
        metrics: "Metrics | None" = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._api, self._mirror, self._name, self._metrics, self._clock = api, mirror, scheduler_name, metrics, clock
        self._turn = threading.Condition()  # guards the queues and the flags
        self._epochs = deque[Epoch]()
        self._holds = deque[_Due]()
        self._waits = deque[_Due]()
        self._warnings = OrderedDict[tuple[str, str], Event]()  # by UID and reason
        self._placements = deque[Event](maxlen=MAX_EVENTS)
        self._allowance, self._changes = _Allowance(WRITES_PER_SECOND, WRITES_AT_ONCE), dict[str, _Allowance]()
        self._hushed = self._flushing = self._busy = self._closed = False
        self._term = 0  # raised by `forget`, so that work in hand is not queued again
        self._last_write = self._retry_at = 0.0
        self._complaints = set[tuple[str, int]]()
        threading.Thread(target=self._work, name="notices", daemon=True).start()

    def tell(self, epoch: Epoch) -> None:
        """Returns at once. What earlier epochs have still to say of waiting pods is replaced."""
        with self._turn:
            if len(self._epochs) == MAX_EPOCHS:
                lost = self._epochs.popleft()
                self._count("event", "dropped", len(lost.bound) + len(lost.evicted))
            self._epochs.append(epoch)
            self._turn.notify_all()

    @contextmanager
    def hushed(self) -> Iterator[None]:
        """Leaves the cores and the API server to an epoch. Only held rooms are written at the usual rate."""
        self._hushed = True
        try:
            yield
        finally:
            with self._turn:
                self._hushed = False
                self._turn.notify_all()

    def flush(self, seconds: float) -> bool:
        """Writes without the rate limit. Is everything written?"""
        with self._turn:
            self._flushing = True
            self._turn.notify_all()
            done = self._turn.wait_for(lambda: not (self._busy or self._epochs or self._queued()), seconds)
            self._flushing = False
            return done

    def forget(self) -> None:
        """For a dispatcher that no longer leads."""
        with self._turn:
            self._term += 1
            for queue in (self._epochs, self._holds, self._waits, self._warnings, self._placements):
                queue.clear()
            self._turn.notify_all()

    def close(self) -> None:
        self._closed = True
        self.forget()

    def _queued(self) -> bool:
        return bool(self._holds or self._waits or self._warnings or self._placements)

    def _work(self) -> None:
        while task := self._next():
            try:
                task()
            except Exception:
                log.exception("A notice to a pod was lost.")
            del task  # or an idle thread would keep a whole epoch alive

    def _next(self) -> Callable[[], None] | None:
        with self._turn:
            self._busy = False
            self._turn.notify_all()
            while not (self._closed or self._epochs) and ((pause := self._pause()) is None or pause > 0):
                self._turn.wait(pause)
            self._busy = not self._closed
            if self._closed:
                return None
            if self._epochs:
                return partial(self._take_in, self._epochs.popleft(), self._term)
            if queue := self._holds or self._waits:
                return partial(self._write_status, *queue.popleft(), self._term)
            event = self._warnings.popitem(last=False)[1] if self._warnings else self._placements.pop()
            return partial(self._write_event, event, self._term)

    def _pause(self) -> float | None:
        """Until the next write. None if there is nothing to write."""
        if not self._queued():
            return None
        earliest = self._last_write + HUSHED_PAUSE if self._hushed and not self._holds else 0.0
        pause = max(earliest, self._retry_at) - time.monotonic()
        return pause if self._flushing else max(pause, self._allowance.due_in())

    def _take_in(self, epoch: Epoch, term: int) -> None:
        holds, waits = self._outdated(epoch, self._mirror.snapshot()[POD])
        placements = list(events.placements(epoch))
        with self._turn:
            if term != self._term:
                return
            self._holds, self._waits = deque(holds), deque(waits)
            for pod, _, _ in epoch.bound:
                self._warnings.pop((pod["metadata"]["uid"], events.WAITING), None)
            for pod, cause in epoch.evicted:
                self._warn(Event.on(pod, events.EVICTED, cause, epoch.began))
            self._count("event", "dropped", len(self._placements) + len(placements) - MAX_EVENTS)
            self._placements += placements

    def _outdated(self, epoch: Epoch, pods: Mapping[str, Object]) -> tuple[list[_Due], list[_Due]]:
        """Those whose nomination is wrong, and those whose condition alone is."""
        holds: list[_Due] = []
        waits: list[_Due] = []
        now, known, self._changes = self._clock(), self._changes, {}
        for wait in epoch.waits:
            if not _still_waits(pod := pods.get(key_of(wait.pod), {}), wait):
                continue
            uid = pod["metadata"]["uid"]
            self._changes[uid] = changes = known.get(uid) or _Allowance(1 / CHANGE_EVERY, CHANGES_AT_ONCE)
            if conditions.nomination(pod) != wait.nominated:
                holds.append((pod, wait))
            elif changes.due_in() <= 0 and not conditions.is_told(pod, wait, now):
                waits.append((pod, wait))
        for pod in filter(conditions.nomination, pods.values()):
            if pod["spec"].get("nodeName") and pod["spec"].get("schedulerName") == self._name:
                waits.append((pod, None))
        waits.sort(key=lambda each: not (each[1] and each[1].wants_node))  # autoscalers act on these
        return holds, waits

    def _write_status(self, pod: Object, wait: Wait | None, term: int) -> None:
        if wait and not _still_waits(pod := self._mirror.get(POD, key_of(pod)) or {}, wait):
            return
        try:
            with self._writing("condition"):
                self._patch(pod, wait)
        except ApiError as error:
            with self._turn:
                if self._is_worth_retrying("condition", error) and term == self._term:
                    (self._holds if wait and wait.nominated else self._waits).append((pod, wait))

    def _patch(self, pod: Object, wait: Wait | None, again: bool = True) -> None:
        path, now = self._api.path(POD, key_of(pod), "status"), self._clock()
        if wait is None:
            patch = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": {"nominatedNodeName": None}}
        else:
            patch = conditions.status_patch(pod, wait, now)
        try:
            self._mirror.assume(POD, self._api.send("PATCH", path, patch, content_type=STRATEGIC_PATCH))
        except ApiError as error:
            if error.status != 409 or not (wait and again):
                raise
            if not _still_waits(pod := self._api.get(self._api.path(POD, key_of(pod))), wait):
                raise
            if conditions.nomination(pod) == wait.nominated and conditions.is_told(pod, wait, now):
                raise
            self._patch(pod, wait, again=False)
            return
        if wait and not conditions.is_told(pod, wait, now):
            self._changes[pod["metadata"]["uid"]].spend()
            with self._turn:
                self._warn(Event.on(pod, events.WAITING, conditions.message(wait), now))

    def _warn(self, event: Event) -> None:
        self._warnings[event.about["uid"], event.reason] = event
        if len(self._warnings) > MAX_EVENTS:
            self._warnings.popitem(last=False)
            self._count("event", "dropped")

    def _write_event(self, event: Event, term: int) -> None:
        try:
            with self._writing("event"):
                self._api.send("POST", event.path, event.document(self._name))
        except ApiError as error:
            with self._turn:
                if self._is_worth_retrying("event", error) and term == self._term:
                    (self._placements.appendleft if event.reason == events.SCHEDULED else self._warn)(event)

    @contextmanager
    def _writing(self, kind: str) -> Iterator[None]:
        self._allowance.spend()
        self._last_write = time.monotonic()
        yield
        self._count(kind, "written")

    def _is_worth_retrying(self, kind: str, error: ApiError) -> bool:
        if error.status in (404, 409) or error.reason == FORBORNE:  # the pod has moved on, or the lease has
            return False
        self._count(kind, "failed")
        if (kind, error.status) not in self._complaints:
            self._complaints.add((kind, error.status))
            log.warning(f"A pod's {kind} could not be written: {error}")
        if passing := error.status in (0, 429) or error.status >= 500:
            self._retry_at = time.monotonic() + RETRY_AFTER
        return passing

    def _count(self, kind: str, result: str, count: int = 1) -> None:
        if self._metrics and count > 0:
            self._metrics.notices.labels(kind, result).inc(count)


def _still_waits(pod: Object, wait: Wait) -> bool:
    same = pod.get("metadata", {}).get("uid") == wait.pod["metadata"]["uid"]
    return same and not pod["spec"].get("nodeName") and not pod["metadata"].get("deletionTimestamp")
