"""Turns the changes to a scheduler's pods into arrivals and runs."""

import time
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple

from dispatcher.cluster.mirror import Mirror
from dispatcher.learning.runs import Facts, Life, Run, judged, runs_among
from instances.bulk import revised
from instances.importers.kubernetes.faults import ODDITIES
from instances.importers.kubernetes.gangs.census import created
from instances.importers.kubernetes.gangs.conventions import Terms, group_of, terms_of
from instances.importers.kubernetes.objects import POD, Kind, Object, Objects, node_of, uid_of
from instances.importers.kubernetes.pods import has_finished, is_resident
from instances.importers.kubernetes.settings import Settings
from instances.importers.kubernetes.work.endings import ending_of, is_over
from instances.importers.kubernetes.work.sizes import Sizes
from instances.jobs import Job


class Arrival(NamedTuple):
    uids: tuple[str, ...]
    job: Job
    at: float


class _Change(NamedTuple):
    pod: Object
    over_at: float | None  # when it was first seen to be over, or gone


class Watcher:
    """Make it before the mirror starts, so that it hears of the pods that are there already."""

    def __init__(self, mirror: Mirror, settings: Settings, scheduler_name: str) -> None:
        self._mirror, self._settings, self._scheduler_name = mirror, settings, scheduler_name
        self._sizes = Sizes(settings)
        self._changes: dict[str, _Change] = {}  # by UID
        self._lives = defaultdict[Hashable, dict[str, Life]](dict)  # by gang or lone pod, and UID
        self._homes: dict[str, Hashable] = {}  # each life's key in `_lives`
        mirror.subscribe(self._notice)

    def news(self, arrived: Container[str], give_way: Callable[[], object] = lambda: None) -> Iterator[Arrival | Run]:
        """Since the last call. `arrived` has the UIDs of the pods that have been counted. `give_way` may pause it."""
        with self._mirror.still():  # half of a list would show half of a gang
            changes, self._changes = self._changes, {}
            objects = self._mirror.snapshot() if changes else {}
        if not changes:
            return
        self._sizes.refresh(objects)
        alike = defaultdict[Hashable, list[tuple[Object, Job]]](list)
        touched = set()
        for uid, (pod, over_at) in changes.items():
            give_way()
            with suppress(*ODDITIES):
                if uid not in arrived and (job := self._job(pod)):
                    alike[group_of(pod) or uid, job.cpu, job.memory, job.gpus, job.gpu_types].append((pod, job))
                if node_of(pod):
                    touched.add(self._follow(pod, over_at, objects))
        for (pod, job), *others in alike.values():
            uids = uid_of(pod), *(uid_of(each) for each, _ in others)
            yield Arrival(uids, revised(job, replicas=len(uids)), created(pod))
        for home in touched:
            yield from self._conclude(home)

    def _notice(self, kind: Kind, old: Object | None, new: Object | None) -> None:
        """It holds up the mirror, so it only takes note. What becomes of a pod after it is over is no news."""
        if kind is not POD or not any(pod and self._is_ours(pod) for pod in (old, new)):
            return
        if old and not (new and uid_of(new) == uid_of(old)):
            if self._is_ours(old) and not is_over(old):
                self._changes[uid_of(old)] = _Change(old, time.time())
            old = None
        if new and self._is_ours(new) and not (old and _stage(old) == _stage(new)):
            self._changes[uid_of(new)] = _Change(new, _over_at(new, listed=old is None))

    def _is_ours(self, pod: Object) -> bool:
        return pod["spec"].get("schedulerName") == self._scheduler_name and not is_resident(pod)

    def _job(self, pod: Object) -> Job | None:
        """None if there is no telling. A finished pod's claims no longer say what it held."""
        with suppress(*ODDITIES):
            return None if has_finished(pod) and pod["spec"].get("resourceClaims") else self._sizes.job(pod)
        return None

    def _follow(self, pod: Object, over_at: float | None, objects: Objects) -> Hashable:
        uid, ending = uid_of(pod), None if over_at is None else ending_of(pod, over_at)
        if uid not in self._homes:
            self._homes[uid] = group_of(pod) if _terms(pod, objects) else uid
        life = self._lives[self._homes[uid]].setdefault(uid, Life(pod))
        life.pod, life.ending, life.facts = pod, ending, life.facts or self._facts(pod, objects)
        return self._homes[uid]

    def _facts(self, pod: Object, objects: Objects) -> Facts | None:
        with suppress(*ODDITIES):
            if job := self._job(pod):
                terms = _terms(pod, objects) or Terms()
                queue = terms.queue if terms.queue in self._settings.queues else job.queue
                return Facts(job.gpus, queue, self._sizes.host(job, pod["spec"]["nodeName"]), terms.least)
        return None

    def _conclude(self, home: Hashable) -> Iterator[Run]:
        lives = self._lives[home]
        for run in runs_among(list(lives.values())):
            for life in run:
                del lives[uid_of(life.pod)], self._homes[uid_of(life.pod)]
            with suppress(*ODDITIES):
                yield judged(run)
        if not lives:
            del self._lives[home]


def _stage(pod: Object) -> object:
    return "over" if is_over(pod) else (node_of(pod), (pod.get("status") or {}).get("startTime"))


def _over_at(pod: Object, listed: bool) -> float | None:
    """One that had finished before it was first seen must not seem to have run until now."""
    if not is_over(pod):
        return None
    return Life(pod).began if listed and has_finished(pod) else time.time()


def _terms(pod: Object, objects: Objects) -> Terms | None:
    """None for a pod that is placed alone."""
    if (group := group_of(pod)) is None:
        return None
    try:
        return terms_of(group, [pod], objects)
    except ODDITIES:
        return Terms()
