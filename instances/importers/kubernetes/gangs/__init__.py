"""Pods that must start together, as one job."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from instances.importers.kubernetes.faults import ODDITIES, reason_for
from instances.importers.kubernetes.gangs.census import Census, pods_by_group
from instances.importers.kubernetes.gangs.conventions import Group, group_of, source_of
from instances.importers.kubernetes.gangs.gang import Assembly, Gang, Scene, unreadable
from instances.importers.kubernetes.objects import NODE, Object, Objects, identical, key_of
from instances.importers.kubernetes.reading import Member
from instances.importers.kubernetes.settings import Settings


class _Known(NamedTuple):
    inputs: Sequence[object]  # compared by identity
    scene: tuple[float | None, Sequence[str]]
    assembly: Assembly


class Gangs:
    """Keeps each gang's job for as long as nothing that it was made from has changed."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._known: dict[Group, _Known] = {}

    def assemble(self, members: Iterable[Member], objects: Objects, levels: Sequence[str], now: float) -> Assembly:
        """A pod in no gang keeps its own job. `levels` is the topology, from coarse to fine."""
        assembly = jobs, pods, refused = Assembly([], {}, {})
        gangs: dict[Group, list[Member]] = defaultdict(list)
        for member in members:
            pod, ours, job, refusal = member
            if ours and (group := group_of(pod)) and not pod["metadata"].get("deletionTimestamp"):
                gangs[group].append(member)
            elif job is not None:
                jobs.append(job)
                pods[job.name] = (pod,)
            elif refusal is not None:
                refused[key_of(pod)] = refusal
        for part in self._each(gangs, Scene(objects, self._settings, levels, now)):
            jobs += part.jobs
            pods |= part.pods
            refused |= part.refused
        return assembly

    def _each(self, gangs: dict[Group, list[Member]], scene: Scene) -> list[Assembly]:
        before, self._known = self._known, {}
        for group, pods in pods_by_group(gangs, scene.objects).items():
            members = gangs[group]
            waits = any(member.job and not member.job.running for member in members)
            inputs = [*members, *pods, source_of(group, scene.objects), scene.objects[NODE] if waits else None]
            setting, known = (scene.now if waits else None, scene.levels), before.get(group)
            if not (known and known.scene == setting and identical(known.inputs, inputs)):
                known = _Known(inputs, setting, _assembled(group, members, pods, scene))
            self._known[group] = known
        return [known.assembly for known in self._known.values()]


def _assembled(group: Group, members: Sequence[Member], pods: Sequence[Object], scene: Scene) -> Assembly:
    try:
        return Gang(group, members, Census.of(pods), scene).assemble()
    except ODDITIES as error:
        return unreadable(members, reason_for(error))
