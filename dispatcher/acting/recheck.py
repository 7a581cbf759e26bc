"""The plan, kept true to the newest state of the cluster for as long as it is being carried out."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse

from dispatcher.acting.differences import touched
from dispatcher.acting.shortcuts import shortcuts
from dispatcher.acting.sifting import Causes, sift
from dispatcher.acting.starts import MOVED, Leaver, Start, leavers_of, starts_of
from instances.importers.kubernetes.objects import Objects, node_of, uid_of
from instances.importers.kubernetes.reading import Reading
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Plan, Replica

WAVE = 256  # pods bound between two looks at the cluster


class Recheck:
    """Sorts the starts into `ready` (they fit now), `held` (they will fit) and `dropped` (they no longer do)."""

    def __init__(self, plan: Plan, reading: Reading, objects: Objects, read: Callable[[Objects], Reading]) -> None:
        """`read` makes no promises, since the checker takes a promise on trust."""
        self.ready, self.held = starts_of(plan, reading), list[Start]()
        self.leavers = leavers_of(plan, reading)
        self.hindrances = Causes()  # why a held start does not fit now
        self.dropped = Causes()
        self.evicted: set[str] = set()  # UIDs, for the evictor to add to
        self._read, self._objects, self._reading = read, objects, reading
        self._sent: dict[str, str] = {}
        self._touched: set[str] = set()  # since the last check
        queues = reading.instance.queues.items()
        self._capped = {name for name, queue in queues if queue.max is not None or queue.max_types}
        self._due = not _plain(self.ready, reading.instance)

    def refresh(self, objects: Objects, partly: bool = False) -> None:
        """`partly`, it is enough that there is a next wave: the starts that a change may concern are put off, so that
        on a busy cluster one check serves for many changes."""
        if self.ready or self.held:
            changes = touched(self._objects, objects, self._sent, self.evicted)
            self._due |= changes is None
            self._touched.update(changes or ())
            if self._due or (self._touched and not (partly and self._put_off_suspects())):
                self._reading = self._read(objects)
                self._sort()
                self._touched.clear()
        self._objects, self._due = objects, False

    def _put_off_suspects(self) -> bool:
        """Are any others left?"""
        self.ready.sort(key=self._is_suspect)
        return bool(self.ready) and not self._is_suspect(self.ready[0])

    def _is_suspect(self, start: Start) -> bool:
        job, changed = start.job, self._touched
        if not changed:
            return False
        if job.near or job.apart or job.spread or job.running or start.after or job.queue in self._capped:
            return True
        return any(replica.node in changed or uid_of(pod) in changed for pod, replica in start.seats)

    def next_wave(self) -> list[Start]:
        """Takes whole gangs off `ready`."""
        wave, pods = [], 0
        for start in filterfalse(self._is_suspect, self.ready):
            wave.append(start)
            self._sent.update((uid_of(pod), replica.node) for pod, replica in start.seats)
            if (pods := pods + len(start.seats)) >= WAVE:
                break
        self.ready = self.ready[len(wave) :]
        self._due |= any(start.after for start in wave)  # its victims stay after all
        return wave

    def withdraw(self, names: Collection[str]) -> None:
        self.ready = [start for start in self.ready if start.name not in names]
        self.held = [start for start in self.held if start.name not in names]
        self._due |= bool(names)

    def take_shortcuts(self, reserved: Collection[str]) -> bool:
        """Seats elsewhere the jobs that only wait for exits, if they can start now. Were there any?"""
        waiting = [each for each in self.held if self._only_awaits_exits(each)]
        if not waiting:
            return False
        reading, names = self._read(self._objects), {start.name for start in waiting}
        others = (start for start in (*self.ready, *self.held) if start.name not in names)
        found = shortcuts(waiting, reading, {*reserved, *(each.node for start in others for each in start.replicas)})
        self.withdraw({start.name for start in found})
        self.ready += found
        return bool(found)

    def _only_awaits_exits(self, start: Start) -> bool:
        unusual = start.launches or start.job.running or start.job.elastic or not start.seats
        return bool(start.after) and not unusual and start.after.isdisjoint(self.leavers)

    def doubt(self) -> None:
        """Something that the rest of the plan may rely on did not happen."""
        self._due = True

    def refused_without(self, missing: Iterable[Start]) -> Causes:
        """The held starts that can't stand if these don't."""
        if not (names := {start.name for start in missing}):
            return Causes()
        self._reading = self._read(self._objects)
        return self._in_the_end([each for each in self._renewed(self.held) if each.name not in names])

    def _sort(self) -> None:
        self.leavers = {name: each for name, each in self.leavers.items() if _may_still_leave(each, self._reading)}
        starts = self._renewed([*self.ready, *self.held])
        starts.sort(key=lambda start: (not start.job.running, not start.job.promised, -start.job.priority))
        present = [start for start in starts if start.seats and not start.launches]
        if self.leavers or len(present) < len(starts) or _exiting(self._reading.instance):
            self.dropped.update(self._in_the_end(starts))
            present = [start for start in present if start.name not in self.dropped]
            present.sort(key=lambda start: bool(start.after))
            self.hindrances = sift(self._reading.instance, present, at_once=True)
        else:
            self.dropped.update(sift(self._reading.instance, present, at_once=True))
            self.hindrances = Causes()
        fitting = {start.name for start in present} - self.hindrances.keys()
        starts = [start for start in starts if start.name not in self.dropped]
        self.ready = [start for start in starts if start.name in fitting]
        self.held = [start for start in starts if start.name not in fitting]

    def _in_the_end(self, starts: Sequence[Start]) -> Causes:
        """With every victim gone and every node come. A job leaves only while a start that it serves stands."""
        refused = Causes()
        while True:
            names = {start.name for start in starts}
            awaited = {name for start in starts for name in start.after}
            leavers = {
                name: each
                for name, each in self.leavers.items()
                if (name + MOVED in names if each.moves else name in awaited)
            }
            if not (found := sift(_after(self._reading.instance, leavers, starts), starts, at_once=False)):
                return refused
            refused.update(found)
            starts = [start for start in starts if start.name not in found]

    def _renewed(self, starts: Sequence[Start]) -> list[Start]:
        renewed = []
        for start in starts:
            if fresh := _as_of(start, self._reading):
                renewed.append(fresh)
            else:
                self.dropped[start.name] = "its pods have changed"
        return renewed


def _exiting(instance: Instance) -> bool:
    return any(job.running and job.running.exiting for job in instance.jobs)


def _plain(starts: Sequence[Start], instance: Instance) -> bool:
    """Does the plan's own validity show that all of them can be bound at once?"""
    if any(start.after or start.launches or start.job.promised or not start.seats for start in starts):
        return False
    return not (any(job.apart for job in instance.jobs) and _exiting(instance))


def _as_of(start: Start, reading: Reading) -> Start | None:
    """With its pods as they are now, and in their order now. None if the job is no longer made of the same ones."""
    if not start.seats:
        return start
    places = {uid_of(pod): replica for pod, replica in start.seats}
    pods = reading.pods.get(start.name, ())[: len(start.replicas)]
    if len(pods) < len(start.replicas) or {uid_of(pod) for pod in pods if not node_of(pod)} != places.keys():
        return None
    replicas = tuple(places.get(uid_of(pod)) or Replica(node=pod["spec"]["nodeName"]) for pod in pods)
    seats = tuple(pair for pair in zip(pods, replicas, strict=True) if not node_of(pair[0]))
    return replace(start, replicas=replicas, seats=seats)


def _may_still_leave(leaver: Leaver, reading: Reading) -> bool:
    job = reading.instance.jobs_by_name.get(leaver.job.name)
    if job is None or job.running is None or job.running.exiting:
        return False
    pods = {uid_of(pod) for pod in reading.pods[job.name][leaver.keeps :] if node_of(pod)}
    allowed = job.elastic if leaver.keeps else job.movable if leaver.moves else job.preemptible or job.value
    return bool(allowed) and pods == set(map(uid_of, leaver.pods))


def _after(instance: Instance, leavers: Mapping[str, Leaver], starts: Sequence[Start]) -> Instance:
    """Without the leavers, and with the jobs that stand in for those that move."""

    def left(job: Job) -> Job:
        if job.name not in leavers or job.running is None:
            return job
        keeps = leavers[job.name].keeps
        change = {"replicas": job.running.replicas[:keeps]} if keeps else {"exiting": True}
        return job.model_copy(update={"running": job.running.model_copy(update=change)})

    stand_ins = [start.job.model_copy(update={"promised": None}) for start in starts if not start.seats]
    if not (leavers or stand_ins):
        return instance
    return instance.model_copy(update={"jobs": (*map(left, instance.jobs), *stand_ins)})
