"""Another scheduler's decisions, gathered into bursts that were all made on one state of the cluster."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from dispatcher.cluster.changes import matters
from dispatcher.cluster.mirror import Mirror
from dispatcher.telling.conditions import UNSCHEDULABLE, nomination, scheduled_condition
from instances.importers.kubernetes.objects import POD, Kind, Object, Objects, key_of
from instances.importers.kubernetes.pods import DEFAULT_SCHEDULER, has_finished

QUIET = 0.25  # seconds without a decision that end a burst
LONGEST = 5.0  # seconds after which one is taken even so
MAX_BURSTS = 16


@dataclass
class Burst:
    began: float  # Unix time
    before: Objects  # just after its first decision, which `pods` takes back
    pods: dict[str, Object] = field(default_factory=dict)  # decided on or created since, as they were when pending
    nodes: dict[str, str | None] = field(default_factory=dict)  # the decisions, by pod. None: found unschedulable
    opened: float = field(default_factory=time.monotonic)
    last: float = field(default_factory=time.monotonic)

    @property
    def objects(self) -> Objects:
        return {**self.before, POD: {**self.before[POD], **self.pods}}


class Bursts:
    """Any change to the room or the rules ends a burst, so each side of a comparison has what the other had."""

    def __init__(self, mirror: Mirror, scheduler_name: str, on_skip: Callable[[], None]) -> None:
        self._mirror, self._name, self._on_skip = mirror, scheduler_name, on_skip
        self._lock, self._queue = threading.Lock(), deque[Burst]()
        self._open: Burst | None = None  # the last in the queue, for as long as it may grow
        mirror.subscribe(self._hear)

    def take(self, ripe_only: bool = True) -> Burst | None:
        with self._lock:
            if not self._queue:
                return None
            if (burst := self._queue[0]) is self._open:
                if ripe_only and time.monotonic() < min(burst.last + QUIET, burst.opened + LONGEST):
                    return None
                self._open = None
            return self._queue.popleft()

    def _hear(self, kind: Kind, old: Object | None, new: Object | None) -> None:
        with self._lock:
            if kind != POD:
                if self._open and matters(kind, old, new):
                    self._open = None
            elif old and new and self._is_decision(old, new):
                self._note(old, new["spec"].get("nodeName") or None)
            elif self._open and _room_held(old) != _room_held(new):
                self._open = None
            elif self._open and new and not new["spec"].get("nodeName"):
                self._note_pending(self._open, new)

    def _is_decision(self, old: Object, new: Object) -> bool:
        if old["spec"].get("nodeName") or old["metadata"]["uid"] != new["metadata"]["uid"]:
            return False
        if new["spec"].get("schedulerName", DEFAULT_SCHEDULER) != self._name:
            return False
        return bool(new["spec"].get("nodeName")) or (_is_turned_away(new) and not _is_turned_away(old))

    def _note(self, pod: Object, node: str | None) -> None:
        key = key_of(pod)
        if self._open and self._open.pods.get(key, pod)["metadata"]["uid"] != pod["metadata"]["uid"]:
            self._open = None
        # A fresh list comes in no order, so it does not tell what the cluster was like at each decision.
        if not self._mirror.in_sync or (self._open is None and len(self._queue) >= MAX_BURSTS):
            self._open = None
            self._on_skip()
            return
        if self._open is None:
            self._open = Burst(time.time(), self._mirror.snapshot())
            self._queue.append(self._open)
        self._open.pods[key], self._open.nodes[key], self._open.last = pod, node, time.monotonic()

    def _note_pending(self, burst: Burst, pod: Object) -> None:
        """It may be of a gang that the burst binds."""
        if key_of(pod) not in burst.nodes:
            burst.pods[key_of(pod)] = pod


def _is_turned_away(pod: Object) -> bool:
    """One that is nominated is on its way to a node."""
    return scheduled_condition(pod).get("reason") == UNSCHEDULABLE and not nomination(pod)


def _room_held(pod: Object | None) -> tuple[str, str] | None:
    if pod and pod["spec"].get("nodeName") and not has_finished(pod):
        return pod["metadata"]["uid"], pod["spec"]["nodeName"]
    return None
