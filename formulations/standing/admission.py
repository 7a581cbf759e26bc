"""Which nodes would take a replica if they were empty, and which rule removes each of the others."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import StrEnum
from functools import partial
from typing import Self

from formulations.standing.cluster import Cluster, Kind
from formulations.standing.labels import matches_any, tolerated
from formulations.standing.shapes import Role, Shape, conditions
from instances.cluster import GpuType
from instances.quantities import milli

# For each GPU type that can run the job, the kinds of node for each role. A job with no GPUs has the one key None.
Suitable = Mapping[str | None, Sequence[Sequence[Kind]]]


class Refusal(StrEnum):
    """The rules, in the order in which they are applied: each with its code, and its words for a node that fails it."""

    fault: str  # for the checker: node "a" ...
    why_not: str  # for a job that waits: Ruled out: 3 ...

    def __new__(cls, code: str, fault: str = "", why_not: str = "") -> Self:
        rule = str.__new__(cls, code)
        rule._value_, rule.fault, rule.why_not = code, fault, why_not
        return rule

    CORDONED = "cordoned", "takes no new work", "closed to new work"
    NO_GPUS = "no_gpus", "has no GPUs", "with no GPUs"
    GPU_TYPE = "gpu_type", "has a GPU type that the job does not accept", "of a GPU type that it does not accept"
    GPU_MEMORY = "gpu_memory", "has too little GPU memory", "with too little GPU memory, or none stated"
    NODE_SELECTOR = "node_selector", "does not match its node_selector", "outside its node_selector"
    NODE_AFFINITY = "node_affinity", "does not match its node_affinity", "outside its node_affinity"
    TAINTS = "taints", "has a taint that it does not tolerate", "with a taint that it does not tolerate"
    SPOT = "spot", "is a spot node, which the job does not allow", "spot, which it does not allow"
    WITHIN = "within", "is in no domain of its `within`", "in no domain of its `within`"
    GPUS = "gpus", "has too few GPUs", "with too few GPUs"
    CPU = "cpu", "has too little cpu", "with too few cores"
    MEMORY = "memory", "has too little memory", "with too little memory"
    RESOURCES = "resources", "has too little of a resource that it asks for", "with too little of its `resources`"
    INTERRUPTIONS = (
        "interruptions",
        "is interrupted too often for the job to finish",
        "interrupted too often for it to finish",
    )


_TOO_LITTLE = {"cpu": Refusal.CPU, "memory": Refusal.MEMORY}


class Admission:
    """All the rules but the one on interruptions, which depends on the job's times and not on its shape."""

    def __init__(self, cluster: Cluster, gpu_types: Mapping[str | None, GpuType]) -> None:
        self._cluster = cluster
        self._device_memory = {name: milli(entry.memory or 0) for name, entry in gpu_types.items()}
        self._fitting: dict[Shape, Suitable] = {}
        self._passing: dict[Hashable, frozenset[Kind]] = {}
        self._pooled: dict[Hashable, Suitable] = {}

    def refusal(self, role: Role, kind: Kind) -> Refusal | None:
        return self._by_rules(role, kind) or _by_size(role, kind)

    def _by_rules(self, role: Role, kind: Kind) -> Refusal | None:
        node = kind.node
        if not kind.takes_work:
            return Refusal.CORDONED
        if role.uses_gpus:
            if not node.gpus:
                return Refusal.NO_GPUS
            if node.gpu_type not in role.accepted_types:
                return Refusal.GPU_TYPE
            if role.gpu_memory > self._device_memory[node.gpu_type]:
                return Refusal.GPU_MEMORY
        if role.selector and any(node.labels.get(key) != value for key, value in role.selector):
            return Refusal.NODE_SELECTOR
        if role.affinities and not all(matches_any(affinity, node.labels) for affinity in role.affinities):
            return Refusal.NODE_AFFINITY
        if node.taints and not tolerated(node.taints, role.tolerations):
            return Refusal.TAINTS
        if node.spot and not role.allow_spot:
            return Refusal.SPOT
        for key in role.domain_keys:
            if self._cluster.domains(key)[node.name] is None:
                return Refusal.WITHIN
        return None

    def fitting(self, shape: Shape) -> Suitable:
        if (found := self._fitting.get(shape)) is None:
            key = tuple([(role.uses_gpus, self._admitting(role)) for role in shape.roles])
            if key not in self._pooled:
                ordered = [[kind for kind in self._cluster.kinds if kind in kinds] for _, kinds in key]
                self._pooled[key] = _by_gpu_type(shape, ordered)
            found = self._fitting[shape] = dict(self._pooled[key])  # its own, since callers pool by identity
        return found

    def _admitting(self, role: Role) -> frozenset[Kind]:
        """Those without a `refusal`. Roles have most of their conditions in common, so each is tried once."""
        kinds = self._passed(conditions(role), lambda kind: not self._by_rules(role, kind))
        kinds &= self._passed(tuple(role.take.values()), lambda kind: role.take[kind.node.gpu_type] <= kind.node.gpus)
        for need in role.demand.items():
            kinds &= self._passed(need, partial(_has, *need))
        return kinds

    def _passed(self, key: Hashable, passes: Callable[[Kind], bool]) -> frozenset[Kind]:
        if (kinds := self._passing.get(key)) is None:
            kinds = self._passing[key] = frozenset(filter(passes, self._cluster.kinds))
        return kinds


def _by_size(role: Role, kind: Kind) -> Refusal | None:
    if role.take[kind.node.gpu_type] > kind.node.gpus:
        return Refusal.GPUS
    for resource, amount in role.demand.items():
        if not _has(resource, amount, kind):
            return _TOO_LITTLE.get(resource, Refusal.RESOURCES)
    return None


def _has(resource: str, amount: int, kind: Kind) -> bool:
    return amount <= kind.capacity.get(resource, 0)


def narrowed(suitable: Suitable, keeps: Callable[[str | None, Kind], bool]) -> Suitable:
    """Only the kinds kept, and only the types on which every role still has one."""
    kept = {
        gpu_type: tuple(tuple(kind for kind in kinds if keeps(gpu_type, kind)) for kinds in by_role)
        for gpu_type, by_role in suitable.items()
    }
    return {gpu_type: by_role for gpu_type, by_role in kept.items() if all(by_role)}


def _by_gpu_type(shape: Shape, kinds_by_role: Sequence[Sequence[Kind]]) -> Suitable:
    roles = list(zip(shape.roles, kinds_by_role, strict=True))
    types = {kind.node.gpu_type for role, kinds in roles if role.uses_gpus for kind in kinds}
    found = {
        gpu_type: tuple(
            tuple([kind for kind in kinds if kind.node.gpu_type == gpu_type] if role.uses_gpus else kinds)
            for role, kinds in roles
        )
        for gpu_type in (sorted(types, key=lambda name: name or "") if shape.uses_gpus else [None])
    }
    return {gpu_type: by_role for gpu_type, by_role in found.items() if all(by_role)}
