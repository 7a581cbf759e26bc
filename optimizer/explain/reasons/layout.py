"""The nodes as arrays."""

from collections.abc import Hashable, Sequence

import numpy as np

from formulations.problem import NONE, Flags, Floats, Ints, starts
from formulations.standing import Kind, Role, Standing

PLENTY = 1e9  # more replicas than any job has


class Layout:
    def __init__(self, standing: Standing) -> None:
        self._cluster = cluster = standing.cluster
        self.names = list(cluster.nodes)
        self.index = cluster.index
        self.kinds = cluster.kinds
        self.kind = cluster.kind_index
        self.types = list(standing.gpu_types)
        self.gpu_type = np.array([self.types.index(kind.node.gpu_type) for kind in self.kinds], np.int64)[self.kind]
        self.gpus = np.array([kind.node.gpus for kind in self.kinds], np.int64)[self.kind]
        self.mixed_types = len({kind.node.gpu_type for kind in self.kinds if kind.node.gpus}) > 1
        self.device_start = starts(self.gpus)
        self.device_node = np.repeat(np.arange(len(self.names)), self.gpus)
        self.resources = list(dict.fromkeys(["cpu", *(name for kind in self.kinds for name in kind.capacity)]))
        self.capacity = {name: self.by_kind([k.capacity.get(name, 0) for k in self.kinds]) for name in self.resources}
        self.price = self.by_kind([kind.node.price for kind in self.kinds])
        self._domains: dict[str | None, Ints] = {None: np.zeros(len(self.names), np.int64)}
        self._caps: dict[tuple[Kind, ...], Floats] = {}
        self._kinds_among: dict[bytes, Sequence[tuple[Kind, int]]] = {}
        self._demands: dict[Hashable, int] = {}
        self._demand_of: dict[Role, int] = {}
        self._groups: dict[tuple[bool, tuple[str, ...]], Ints] = {}

    def by_kind(self, values: Sequence[float]) -> Floats:
        return np.array(values, float)[self.kind]

    def cap_of(self, kinds: tuple[Kind, ...]) -> Floats:
        """PLENTY on the nodes of these kinds, and 0 on the others."""
        if kinds not in self._caps:
            chosen = np.zeros(len(self.kinds))
            chosen[[kind.index for kind in kinds]] = PLENTY
            self._caps[kinds] = chosen[self.kind]
        return self._caps[kinds]

    def kinds_among(self, nodes: Flags) -> Sequence[tuple[Kind, int]]:
        """Each kind that has some of these nodes, and how many."""
        if (key := np.packbits(nodes).tobytes()) not in self._kinds_among:
            counts = np.bincount(self.kind[nodes], minlength=len(self.kinds)).tolist()
            self._kinds_among[key] = [(kind, count) for kind, count in zip(self.kinds, counts, strict=True) if count]
        return self._kinds_among[key]

    def domains(self, key: str | None) -> Ints:
        """Each node's domain, numbered from 0, or NONE. With no key all are in one."""
        if key is not None and key not in self._domains:
            numbers: dict[object, int] = {None: NONE}
            found = self._cluster.domains(key).values()
            self._domains[key] = np.array([numbers.setdefault(each, len(numbers) - 1) for each in found], np.int64)
        return self._domains[key]

    def groups(self, by_type: bool, keys: tuple[str, ...]) -> Ints:
        """Numbers the sets of nodes that share a domain of each key, and perhaps a GPU type."""
        if (by_type, keys) not in self._groups:
            groups = self.gpu_type if by_type else self.domains(None)
            for key in keys:
                groups = np.unique(groups * (len(groups) + 1) + self.domains(key) + 1, return_inverse=True)[1]
            self._groups[by_type, keys] = groups
        return self._groups[by_type, keys]

    def demand(self, role: Role) -> int:
        """A number that is the same for roles that take the same room."""
        if (number := self._demand_of.get(role)) is None:
            key = role.shares, *role.take.values(), *role.demand.items()
            number = self._demand_of[role] = self._demands.setdefault(key, len(self._demands))
        return number

    def take(self, role: Role) -> Floats:
        """The devices that a replica takes on each node."""
        return np.array([role.take[name] for name in self.types], float)[self.gpu_type]

    def devices_of(self, gpu_type: str | None) -> Flags:
        return np.array([name == gpu_type for name in self.types])[self.gpu_type[self.device_node]]

    def per_node(self, by_device: Floats | Flags) -> Floats:
        return np.bincount(self.device_node, by_device, len(self.names)).astype(float, copy=False)
