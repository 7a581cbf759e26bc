"""The pods of a reading, each as a job of its own. A pod is read again only when it is another object."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from instances.bulk import assembled, revised
from instances.cluster import GpuType, Node
from instances.importers.kubernetes import pods
from instances.importers.kubernetes.annotations import annotated
from instances.importers.kubernetes.faults import ODDITIES, reason_for
from instances.importers.kubernetes.fleet import Fleet
from instances.importers.kubernetes.images import largest_image
from instances.importers.kubernetes.objects import POD, Object, Objects, key_of
from instances.importers.kubernetes.reading import Aspect, Fields, Member, UnmodelledError
from instances.importers.kubernetes.seating import Seat, seat_of, settle
from instances.importers.kubernetes.selection import aversions, selection_fields
from instances.importers.kubernetes.settings import Settings
from instances.importers.kubernetes.timing import Times, at_time, times_of
from instances.jobs import HeldReplica, Job
from instances.plan import Reason

GATED = Reason(code="gated", message="it has scheduling gates")


@dataclass(slots=True)
class _Entry:
    pod: Object
    member: Member | None = None  # None if the pod is of no concern
    node: str | None = None
    resident: bool = False
    times: Times | None = None  # only for our own
    fault: str | None = None  # what it holds of its node is unknown
    seat: Seat | None = None
    current: Member | None = None  # `member` as it stands from `since` to `until`
    since: float = -math.inf
    until: float = -math.inf


class Roll(NamedTuple):
    members: list[Member]
    residents: dict[str, list[Member]]  # by node: DaemonSets' pods and static ones
    closed: dict[str, str]  # nodes whose free room is unknown, and why


@dataclass
class Roster:
    settings: Settings
    scheduler_name: str | None
    aspects: Sequence[Aspect]
    fleet: Fleet
    _entries: dict[str, _Entry] = field(default_factory=dict)
    _gpu_types: Mapping[str, GpuType] = field(default_factory=dict)
    _outdated: bool = False
    _gpus: dict[str, int] = field(default_factory=dict)  # by node, when its seats were last settled
    _draws: object = None  # what draws pending pods to some nodes rather than others

    def forget(self) -> None:
        self._outdated = True

    def call(self, objects: Objects, now: float, gpu_types: Mapping[str, GpuType]) -> Roll:
        self._gpu_types = gpu_types
        entries = self._follow(objects)
        self._seat(entries)
        if (draws := (self.fleet.images, self.fleet.soft_taints)) != self._draws:
            self._draws = draws
            for entry in entries:
                if entry.node is None or (entry.member and entry.member.job and entry.member.job.movable):
                    entry.until = -math.inf
        roll = Roll([], defaultdict(list), {})
        for entry in entries:
            if not entry.since <= now < entry.until:
                self._bring_up_to(now, entry)
            if entry.fault and entry.node:
                roll.closed[entry.node] = f"its pod {key_of(entry.pod)}: {entry.fault}"
            elif entry.current:
                (roll.residents[entry.node] if entry.resident and entry.node else roll.members).append(entry.current)
        return roll

    def _follow(self, objects: Objects) -> list[_Entry]:
        """An entry for each pod that is not on a missing node, in the order of their keys."""
        before, entries, found = self._entries, {}, objects[POD]
        for key in sorted(found):
            entry = old = before.get(key)
            if entry is None or entry.pod is not found[key] or self._outdated:
                entry = self._entry(key, found[key], objects)
                if entry.node and entry.member and entry.member.job:
                    entry.seat = seat_of(entry.member.job, old.seat if old and old.node == entry.node else None)
                    self._gpus.pop(entry.node, None)
            entries[key] = entry
        self._entries, self._outdated, nodes = entries, False, self.fleet.real
        return [entry for entry in entries.values() if entry.node is None or entry.node in nodes]

    def _seat(self, entries: Sequence[_Entry]) -> None:
        gpus = {name: node.gpus for name, node in self.fleet.real.items()}
        unsettled: dict[str, list[_Entry]] = {name: [] for name, _ in gpus.items() - self._gpus.items()}
        for entry in entries:
            if entry.seat and entry.node in unsettled:
                unsettled[entry.node].append(entry)
                entry.until = -math.inf
        for name, seated in unsettled.items():
            settle([entry.seat for entry in seated if entry.seat], gpus[name])
        self._gpus = gpus

    def _entry(self, key: str, pod: Object, objects: Objects) -> _Entry:
        spec = pod["spec"] if isinstance(pod.get("spec"), dict) else {}
        node = str(spec["nodeName"]) if spec.get("nodeName") else None
        ours = self.scheduler_name in (None, spec.get("schedulerName") or pods.DEFAULT_SCHEDULER)
        try:
            if pods.has_finished(pod) or (node is None and pod["metadata"].get("deletionTimestamp")):
                return _Entry(pod)
            if node is not None:
                return self._bound(key, pod, node, ours, objects)
            if not ours:
                return self._nominated(key, pod)
            if spec.get("schedulingGates"):
                return _Entry(pod, Member(pod, True, None, GATED))
            pods.refuse_unknown_fields(pod["spec"])
            return self._ours(key, pod, None, objects)
        except ODDITIES as error:
            if node is not None:
                return _Entry(pod, node=node, fault=reason_for(error).message)
            return _Entry(pod, Member(pod, True, None, reason_for(error)) if ours else None)

    def _bound(self, key: str, pod: Object, node: str, ours: bool, objects: Objects) -> _Entry:
        resident = pods.is_resident(pod)
        if ours and not resident:
            try:
                return self._ours(key, pod, node, objects)
            except ODDITIES:
                pass  # its room still counts
        job = self._job(pod, pods.room_fields(key, pod, node))
        return _Entry(pod, Member(pod, ours and not resident, job), node, resident and not job.uses_gpus)

    def _nominated(self, key: str, pod: Object) -> _Entry:
        """Another scheduler is making room for its pod. The room counts as taken, but nobody may rely on the pod."""
        if not isinstance(node := (pod.get("status") or {}).get("nominatedNodeName"), str) or not node:
            return _Entry(pod)
        return _Entry(pod, Member(pod, False, self._job(pod, pods.room_fields(key, pod, node))), node)

    def _ours(self, key: str, pod: Object, node: str | None, objects: Objects) -> _Entry:
        spec, said = pod["spec"], annotated(pod, self.settings)
        times = times_of(pod, said.pop("deadline", None), said.pop("checkpointed_at", None))
        fields = pods.room_fields(key, pod, node) | selection_fields(spec) | pods.priority_fields(spec, objects)
        fields |= said | pods.disruption_fields(pod, said, self.settings.dispatch)
        if fields["movable"] and node and not pods.is_understood(spec):
            fields["movable"] = False
        job = self._job(pod, fields)
        if isinstance(job.runtime, dict) and not job.uses_gpus:
            if node is None:
                raise UnmodelledError("its run time is given by GPU type, but it asks for no GPUs", "invalid")
            job = job.model_copy(update={"runtime": None})
        return _Entry(pod, Member(pod, True, job), node, times=times)

    def _job(self, pod: Object, fields: Fields) -> Job:
        for aspect in self.aspects:
            aspect.pod(pod, fields)
        return Job.model_validate(fields)

    def _bring_up_to(self, now: float, entry: _Entry) -> None:
        entry.current, entry.since, entry.until = entry.member, now, math.inf
        if entry.member is None or (job := entry.member.job) is None:
            return
        if entry.seat and entry.seat.devices and not entry.seat.given and job.running:
            replica = assembled(HeldReplica, node=entry.node, gpus=entry.seat.devices, role=None)
            job = revised(job, running=revised(job.running, replicas=(replica,)))
        if entry.times:
            if job.running is None or job.movable:
                job = self._drawn(job, entry.pod)
            node = self.fleet.real[entry.node] if entry.node else None
            job, entry.until = at_time(job, entry.times, now, self._speed(job, node), node.gpu_type if node else None)
        entry.current = Member(entry.pod, entry.member.ours, job)

    def _drawn(self, job: Job, pod: Object) -> Job:
        if self.fleet.images and (image := largest_image(pod, self.fleet.images)):
            job = revised(job, image=image)
        if self.fleet.soft_taints and (wishes := aversions(job, self.fleet.soft_taints)):
            job = revised(job, prefer=job.prefer + wishes)
        return job

    def _speed(self, job: Job, node: Node | None) -> float:
        if node is None or job.runtime is None:
            return 1.0
        if not job.uses_gpus:
            return node.cpu_speed
        known = self._gpu_types.get(node.gpu_type or "")
        return known.speed if known else 1.0
