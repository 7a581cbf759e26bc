"""Keeps up with one kind of object: list, watch, and list again after anything that may have left a gap."""

import logging
import random
import threading
import time
from collections.abc import Callable
from typing import Protocol

from dispatcher.cluster.api import Api, ApiError
from dispatcher.cluster.changes import slim
from instances.importers.kubernetes.objects import Kind, Object, key_of

_PAGE = 2000
_WATCH_SECONDS = 20  # the server ends each watch after about this long, so a longer silence is a dead connection
_GRACE_SECONDS = 5
_SHORTEST_WATCH = 1.0
_DISCOVER_EVERY = 10.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 3.0

log = logging.getLogger(__name__)


class Sink(Protocol):
    def replace(self, kind: Kind, items: dict[str, Object], version: int, asked: float) -> None: ...

    def update(self, kind: Kind, item: Object, deleted: bool) -> None: ...

    def announce(self) -> None:
        """A follower has come into sync, or has failed."""


class Follower(threading.Thread):
    def __init__(self, api: Api, kind: Kind, sink: Sink) -> None:
        self.title = f"{kind.plural}.{kind.group}".rstrip(".")
        super().__init__(name=f"watch {self.title}", daemon=True)
        self._api, self._kind, self._sink = api, kind, sink
        self.fault: ApiError | None = None
        self._live = self._stopped = False
        self._outdated = threading.Event()
        self._lock = threading.Lock()
        self._interrupt: Callable[[], None] | None = None

    @property
    def in_sync(self) -> bool:
        return self._live and not self._outdated.is_set()

    def list_again(self) -> None:
        """Out of sync from now until a list that starts after now is in."""
        with self._lock:
            self._outdated.set()
            if self._interrupt:
                self._interrupt()

    def stop(self) -> None:
        self._stopped = True
        self.list_again()

    def run(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            self._live = False
            self._outdated.clear()
            if self._stopped:
                return
            began = time.monotonic()
            try:
                self._follow()
            except Exception as error:  # this thread must outlive anything, or the mirror would go quietly stale
                self._live = False
                if not self._outdated.is_set():
                    self._fail(error)
                    lasted = time.monotonic() - began > _LONGEST_PAUSE
                    pause = _FIRST_PAUSE if lasted else min(2 * pause, _LONGEST_PAUSE)
                    self._outdated.wait(pause * random.uniform(0.5, 1))

    def _follow(self) -> None:
        asked = time.monotonic()
        while self._api.discover(self._kind) is None:
            self._sink.replace(self._kind, {}, 0, asked)
            self._succeed()
            if self._outdated.wait(_DISCOVER_EVERY):
                return
        self._live = False
        version = self._list()
        while not self._outdated.is_set():
            began = time.monotonic()
            version = self._watch(version)
            if time.monotonic() - began < _SHORTEST_WATCH:  # as from a server that is shutting down
                raise ApiError(410, "Expired", "the watch ended at once")

    def _list(self) -> str:
        asked, items, token = time.monotonic(), {}, None
        while True:
            page = self._api.get(self._api.path(self._kind), limit=_PAGE, **{"continue": token})
            for item in page["items"] or ():
                item["apiVersion"], item["kind"] = page["apiVersion"], self._kind.name
                items[key_of(item)] = slim(self._kind, item)
            if not (token := page["metadata"].get("continue")):
                version: str = page["metadata"]["resourceVersion"]
                self._sink.replace(self._kind, items, int(version), asked)
                return version

    def _watch(self, version: str) -> str:
        seconds = round(_WATCH_SECONDS * random.uniform(0.75, 1))
        query = {"resourceVersion": version, "allowWatchBookmarks": "true", "timeoutSeconds": seconds}
        with self._api.watch(self._api.path(self._kind), seconds + _GRACE_SECONDS, **query) as (events, interrupt):
            with self._lock:
                if self._outdated.is_set():
                    return version
                self._interrupt = interrupt
            try:
                if not self._live:
                    self._succeed()
                for event in events:
                    item = event["object"]
                    if event["type"] == "ERROR":
                        raise ApiError.of(item.get("code", 500), item)
                    version = item["metadata"]["resourceVersion"]
                    if event["type"] != "BOOKMARK":
                        self._sink.update(self._kind, slim(self._kind, item), event["type"] == "DELETED")
            finally:
                with self._lock:
                    self._interrupt = None
        return version

    def _succeed(self) -> None:
        if not self._live:
            self._live, self.fault = True, None
            self._sink.announce()

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, ApiError):
            log.error("The watch of %s failed", self.title, exc_info=error)
            error = ApiError(0, "", f"cannot follow {self.title}: {error!r}")
        if error.status == 403:
            error = ApiError(403, error.reason, f"needs the right to list and watch {self.title}: {error.message}")
        if error.status != 410:  # which only means that we must list again
            self.fault = error
        self._sink.announce()
