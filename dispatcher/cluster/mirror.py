"""The cluster's objects, kept current in memory, with our own writes shown until the watch brings them."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager

from dispatcher.cluster.api import Api, ApiError
from dispatcher.cluster.changes import matters, slim, version_of, with_lasting
from dispatcher.cluster.following import Follower
from instances.importers.kubernetes.objects import KINDS, Kind, Object, Objects, key_of

Listener = Callable[[Kind, Object | None, Object | None], None]

_ASSUMED_SECONDS = 30.0

log = logging.getLogger(__name__)


class Mirror:
    """Call `start`, or use it in a `with`, which also waits until it is in sync."""

    def __init__(self, api: Api, kinds: Iterable[Kind] = KINDS) -> None:
        self.changed = threading.Event()  # for its one consumer to clear
        self._followers = {kind: Follower(api, kind, self) for kind in kinds}
        every = {*KINDS, *self._followers}
        self._shown: dict[Kind, dict[str, Object]] = {kind: {} for kind in every}
        self._assumed: dict[Kind, dict[str, float]] = {kind: {} for kind in every}  # since when
        self._versions = dict.fromkeys(every, 0)
        self._copies: dict[Kind, dict[str, Object]] = {}  # of the kinds that haven't changed since the last snapshot
        self._listeners: list[Listener] = []
        self._lock = threading.RLock()
        self._news = threading.Condition()

    def start(self) -> "Mirror":
        for follower in self._followers.values():
            if follower.ident is None:
                follower.start()
        return self

    def stop(self) -> None:
        for follower in self._followers.values():
            follower.stop()

    def __enter__(self) -> "Mirror":
        if not self.start().wait(60):
            self.stop()
            raise self.fault or TimeoutError("the cluster's objects could not be listed in time")
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def in_sync(self) -> bool:
        return all(follower.in_sync for follower in self._followers.values())

    @property
    def fault(self) -> ApiError | None:
        """Why it is out of sync, unless it is merely busy listing."""
        return next(filter(None, (follower.fault for follower in self._followers.values())), None)

    @property
    def is_confirmed(self) -> bool:
        """Has the watch brought all our writes?"""
        return not any(self._assumed.values())

    def has_brought(self, kind: Kind, key: str) -> bool:
        """Has the watch brought our writes to this object, and so every earlier write to its kind?"""
        with self._lock:
            return key not in self._assumed[kind]

    def wait(self, timeout: float) -> bool:
        """Until it is in sync, or the next time that it fails to be."""
        known = self.fault
        with self._news:
            self._news.wait_for(lambda: self.in_sync or self.fault not in (None, known), timeout)
        return self.in_sync

    def list_again(self, *kinds: Kind) -> None:
        """Once it is back in sync it shows every write, by anyone, that was made before this call."""
        for kind in kinds or self._followers:
            self._followers[kind].list_again()

    def snapshot(self) -> Objects:
        """Never changes. A kind in which nothing has changed is the same mapping as last time."""
        with self._lock:
            for kind in self._shown.keys() - self._copies.keys():
                self._copies[kind] = dict(self._shown[kind])
            return dict(self._copies)

    def still(self) -> AbstractContextManager[object]:
        """Meanwhile nothing changes, and no list is half taken in. It holds up the watches."""
        return self._lock

    def get(self, kind: Kind, key: str) -> Object | None:
        return self._shown[kind].get(key)

    def subscribe(self, listener: Listener) -> None:
        """It hears of every change to what is shown, in order, and holds up the mirror for as long as it takes."""
        self._listeners.append(listener)

    def assume(self, kind: Kind, item: Object) -> None:
        """Show a write that the server has accepted: its answer, or our own copy of the object with the change made."""
        key = key_of(item)
        if "managedFields" in item["metadata"]:
            slim(kind, item)
        with self._lock:
            shown = self._shown[kind].get(key)
            if shown is None or not _is_same(shown, item):
                if version_of(item) <= max(self._versions[kind], version_of(shown) if shown else 0):
                    return  # it has been deleted since
            elif version_of(shown) > version_of(item):
                item = with_lasting(kind, shown, item)
            else:
                item = with_lasting(kind, item, shown)
            if item != shown:
                self._assumed[kind][key] = time.monotonic()
                self._show(kind, key, item, ours=True)

    def check_assumptions(self) -> None:
        """A write that the watch hasn't brought in all this time is neither kept nor dropped on trust: we look."""
        with self._lock:
            limit = time.monotonic() - _ASSUMED_SECONDS
            doubted = [kind for kind, made in self._assumed.items() if any(at < limit for at in made.values())]
        for kind in doubted:
            if self._followers[kind].in_sync:
                self.list_again(kind)

    def replace(self, kind: Kind, items: dict[str, Object], version: int, asked: float) -> None:
        with self._lock:
            self._versions[kind] = version
            shown = self._shown[kind]
            assumed = self._assumed[kind] = {key: at for key, at in self._assumed[kind].items() if at >= asked}
            for key in shown.keys() - items.keys():
                if key not in assumed or version_of(shown[key]) <= version:
                    assumed.pop(key, None)
                    self._show(kind, key, None)
            for key, item in items.items():
                if key in assumed or item != shown.get(key):  # an unchanged object stays itself, for the reader's cache
                    self._learn(kind, key, item)

    def update(self, kind: Kind, item: Object, deleted: bool) -> None:
        key = key_of(item)
        with self._lock:
            self._versions[kind] = version_of(item)
            if not deleted:
                self._learn(kind, key, item)
            elif (shown := self._shown[kind].get(key)) and version_of(shown) <= version_of(item):
                self._assumed[kind].pop(key, None)
                self._show(kind, key, None)

    def announce(self) -> None:
        with self._news:
            self._news.notify_all()

    def _learn(self, kind: Kind, key: str, seen: Object) -> None:
        item = seen
        if (made := self._assumed[kind].pop(key, None)) is not None:
            written = self._shown[kind][key]
            if version_of(written) > version_of(seen):
                item = written
            elif _is_same(written, seen):
                item = with_lasting(kind, seen, written)
            if item is not seen:
                self._assumed[kind][key] = made
        self._show(kind, key, item)

    def _show(self, kind: Kind, key: str, new: Object | None, ours: bool = False) -> None:
        old = self._shown[kind].get(key)
        if new is old:
            return
        if new is None:
            del self._shown[kind][key]
        else:
            self._shown[kind][key] = new
        self._copies.pop(kind, None)
        for listener in self._listeners:
            try:
                listener(kind, old, new)
            except Exception:
                log.exception("A change to %s %s was not handled", kind.name, key)
        if not ours and not self.changed.is_set() and matters(kind, old, new):
            self.changed.set()


def _is_same(one: Object, other: Object) -> bool:
    return bool(one["metadata"].get("uid") == other["metadata"].get("uid"))
