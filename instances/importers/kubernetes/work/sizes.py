"""Single pods as jobs, whatever their phase, and without the cost of reading the whole cluster."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from instances.bulk import revised
from instances.importers.kubernetes.annotations import annotated
from instances.importers.kubernetes.devices.accelerators import Accelerators
from instances.importers.kubernetes.faults import ODDITIES
from instances.importers.kubernetes.nodes import node_fields
from instances.importers.kubernetes.objects import NODE, Object, Objects, key_of
from instances.importers.kubernetes.pods import room_fields
from instances.importers.kubernetes.pools import as_it_would_be
from instances.importers.kubernetes.reading import Fields
from instances.importers.kubernetes.selection import labels_of, selection_fields
from instances.importers.kubernetes.settings import Settings
from instances.jobs import Job


class Host(NamedTuple):
    """What a pod ran on, and how fast that is said to be."""

    gpu_type: str | None
    speed: float


class Sizes:
    """For one thread at a time. A pod that can't be read raises one of `ODDITIES`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._launchable = [as_it_would_be(name, pool) for name, pool in settings.pools.items()]
        self._accelerators = Accelerators(settings.gpu_types, self._launchable)
        self._objects: Objects = {}
        self._selected: dict[object, frozenset[str]] = {}

    def refresh(self, objects: Objects) -> None:
        self._accelerators.refresh(objects)
        if objects[NODE] is not self._objects.get(NODE):
            self._selected = {}
            vars(self).pop("_typed_labels", None)
        self._objects = objects

    def job(self, pod: Object) -> Job:
        """Its `gpu_types` are also narrowed by the labels that it selects, which is how most pods choose a type."""
        said = annotated(pod, self._settings)
        fields = room_fields(key_of(pod), pod, pod["spec"].get("nodeName")) | selection_fields(pod["spec"])
        fields |= {name: said[name] for name in ("queue", "runtime") if name in said}
        self._accelerators.pod(pod, fields)
        job = Job.model_validate(fields | {"running": None})
        if job.uses_gpus and (job.node_selector or job.node_affinity):
            accepted = set(job.gpu_types or self._typed_labels)
            if set() < (left := accepted & self._types_selected(job)) < accepted:
                return revised(job, gpu_types=tuple(sorted(left)))
        return job

    def host(self, job: Job, node_name: str) -> Host:
        fields = self._node(self._objects[NODE][node_name])
        if not job.uses_gpus:
            return Host(None, fields.get("cpu_speed", 1.0))
        known = self._accelerators.gpu_types().get(fields.get("gpu_type", ""))
        return Host(fields.get("gpu_type"), known.speed if known else 1.0)

    def _node(self, node: Object) -> Fields:
        fields = node_fields(node, self._settings)
        self._accelerators.node(node, fields)
        return fields

    def _types_selected(self, job: Job) -> frozenset[str]:
        def suits(labels: dict[str, str]) -> bool:
            terms = job.node_affinity or ((),)
            selected = job.node_selector.items() <= labels.items()
            return selected and any(all(each.holds(labels) for each in term) for term in terms)

        if (key := (frozenset(job.node_selector.items()), job.node_affinity)) not in self._selected:
            self._selected[key] = frozenset(name for name, each in self._typed_labels.items() if any(map(suits, each)))
        return self._selected[key]

    @cached_property
    def _typed_labels(self) -> dict[str, list[dict[str, str]]]:
        """Each node's labels, by its GPU type."""
        found: dict[str, list[dict[str, str]]] = {}
        for node in (*self._objects[NODE].values(), *self._launchable):
            fields: Fields = {}
            with suppress(*ODDITIES):
                self._accelerators.node(node, fields)
                labels = labels_of(node)
                found.setdefault(fields["gpu_type"], []).append(labels)
        return found
