"""The pods of a reading, each as a job of its own. A pod is read again only when it is another object."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from instances.importers.kubernetes import pods
from instances.importers.kubernetes.annotations import annotated
from instances.importers.kubernetes.faults import ODDITIES, reason_for
from instances.importers.kubernetes.fleet import Fleet
from instances.importers.kubernetes.images import largest_image
from instances.importers.kubernetes.objects import POD, Object, Objects
from instances.importers.kubernetes.reading import Aspect, Fields, Member, UnmodelledError
from instances.importers.kubernetes.selection import selection_fields
from instances.importers.kubernetes.settings import Settings
from instances.importers.kubernetes.timing import Times, at_time, times_of
from instances.jobs import Job
from instances.plan import Reason

GATED = Reason(code="gated", message="it has scheduling gates")


@dataclass(slots=True)
class _Entry:
    pod: Object
    member: Member | None = None  # None if the pod is of no concern
    node: str | None = None
    resident: bool = False
    timeless: Job | None = None
    times: Times | None = None
    since: float = -math.inf  # the member is good for this stretch of time
    until: float = math.inf
    fault: str | None = None  # what it holds of its node is unknown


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

    def forget(self) -> None:
        self._entries = {}

    def call(self, objects: Objects, now: float) -> Roll:
        before, entries, nodes = self._entries, {}, self.fleet.real
        roll = Roll([], defaultdict(list), {})
        for key in sorted(objects[POD]):
            pod, entry = objects[POD][key], before.get(key)
            if entry is None or entry.pod is not pod:
                entry = self._entry(key, pod, objects)
            entries[key] = entry
            if entry.node is not None and entry.node not in nodes:
                continue
            if not entry.since <= now < entry.until:
                self._bring_up_to(now, entry)
            if entry.fault and entry.node:
                roll.closed[entry.node] = f"its pod {key}: {entry.fault}"
            elif entry.member:
                (roll.residents[entry.node] if entry.resident and entry.node else roll.members).append(entry.member)
        self._entries = entries
        return roll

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
        return _Entry(pod, Member(pod, True, job), node, False, job, times, until=-math.inf)

    def _job(self, pod: Object, fields: Fields) -> Job:
        for aspect in self.aspects:
            aspect.pod(pod, fields)
        return Job.model_validate(fields)

    def _bring_up_to(self, now: float, entry: _Entry) -> None:
        assert entry.timeless and entry.times
        job, speed, gpu_type = entry.timeless, 1.0, None
        if entry.node:
            node = self.fleet.real[entry.node]
            gpu_type, known = node.gpu_type, self.settings.gpu_types.get(node.gpu_type or "")
            speed = (known.speed if known else 1.0) if job.uses_gpus else node.cpu_speed
        elif self.fleet.images and (image := largest_image(entry.pod, self.fleet.images)):
            job = job.model_copy(update={"image": image})
        job, entry.until = at_time(job, entry.times, now, speed, gpu_type)
        entry.member, entry.since = Member(entry.pod, True, job), now

    def images_changed(self) -> None:
        for entry in self._entries.values():
            if entry.timeless and entry.node is None:
                entry.until = -math.inf
