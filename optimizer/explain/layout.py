"""The nodes as arrays, and the room that is free on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from formulations.problem import NONE, Flags, Floats, Ints, starts
from formulations.standing import Kind, Role, Standing
from instances.devices import SHARE_TOLERANCE

PLENTY = 1e9  # more replicas than any job has


class Layout:
    def __init__(self, standing: Standing) -> None:
        self._cluster = cluster = standing.cluster
        self.names = list(cluster.nodes)
        self.index = {name: index for index, name in enumerate(self.names)}
        self.kinds = cluster.kinds
        self.kind = np.array([cluster.kind_of[name].index for name in self.names], np.int64)
        self.types = list(standing.gpu_types)
        self.gpu_type = np.array([self.types.index(kind.node.gpu_type) for kind in self.kinds], np.int64)[self.kind]
        self.gpus = np.array([kind.node.gpus for kind in self.kinds], np.int64)[self.kind]
        self.device_start = starts(self.gpus)
        self.device_node = np.repeat(np.arange(len(self.names)), self.gpus)
        self.resources = list(dict.fromkeys(["cpu", *(name for kind in self.kinds for name in kind.capacity)]))
        capacity = {name: self.by_kind([kind.capacity.get(name, 0) for kind in self.kinds]) for name in self.resources}
        self.price = self.by_kind([kind.node.price for kind in self.kinds])
        self.empty = Room(self, capacity, np.zeros(len(self.device_node)))
        self._domains: dict[str | None, Ints] = {None: np.zeros(len(self.names), np.int64)}

    def by_kind(self, values: Sequence[float]) -> Floats:
        return np.array(values, float)[self.kind]

    def among(self, kinds: Sequence[Kind]) -> Flags:
        chosen = np.zeros(len(self.kinds), bool)
        chosen[[kind.index for kind in kinds]] = True
        return chosen[self.kind]

    def domains(self, key: str | None) -> Ints:
        """Each node's domain, numbered from 0, or NONE. With no key all are in one."""
        if key is not None and key not in self._domains:
            numbers: dict[object, int] = {None: NONE}
            found = self._cluster.domains(key).values()
            self._domains[key] = np.array([numbers.setdefault(each, len(numbers) - 1) for each in found], np.int64)
        return self._domains[key]

    def take(self, role: Role) -> Floats:
        """The devices that a replica takes on each node."""
        return np.array([role.take[name] for name in self.types], float)[self.gpu_type]

    def devices_of(self, gpu_type: str | None) -> Flags:
        return np.array([name == gpu_type for name in self.types])[self.gpu_type[self.device_node]]

    def per_node(self, by_device: Floats | Flags) -> Floats:
        return np.bincount(self.device_node, by_device, len(self.names)).astype(float, copy=False)


def whole_devices(role: Role) -> int:
    """What a replica holds alone: 0 if it shares a device or uses none."""
    return 0 if role.shares else int(role.take[None])


@dataclass(frozen=True, eq=False)
class Room:
    layout: Layout
    free: dict[str, Floats]  # by resource and node, in thousandths
    fill: Floats  # by device

    @cached_property
    def idle_devices(self) -> Floats:
        return self.layout.per_node(self.fill == 0)

    @cached_property
    def largest_share(self) -> Floats:
        """The most that is free of any one device, on each node."""
        largest, equipped = np.zeros(len(self.layout.names)), self.layout.gpus > 0
        largest[equipped] = np.maximum.reduceat(1 - self.fill, self.layout.device_start[:-1][equipped])
        return largest.clip(0)

    def seats(self, role: Role, device_cap: Floats | None = None) -> Floats:
        """How many such replicas each node has room for."""
        seats = np.full(len(self.layout.names), PLENTY)
        for resource, amount in role.demand.items():
            np.minimum(seats, self.free[resource] / amount if resource in self.free else 0, out=seats)
        if role.shares:
            np.minimum(seats, self.layout.per_node(self._device_seats(role, device_cap)), out=seats)
        elif role.uses_gpus:
            np.minimum(seats, self.idle_devices / whole_devices(role), out=seats)
        return np.floor(np.maximum(seats, 0))

    def nearest(self, role: Role, nodes: Ints) -> tuple[int, dict[str, float], dict[str, int]]:
        """Of nodes with no room for a replica: the one that lacks the least of it, what that one lacks, and how
        many of them lack each resource."""
        lacks: dict[str, Floats] = {}
        distance = np.zeros(len(nodes))
        if role.uses_gpus:
            take = self.layout.take(role)[nodes]
            lack = take - (self.largest_share if role.shares else self.idle_devices)[nodes]
            lacks["gpus"] = lack * (lack > SHARE_TOLERANCE)
            distance += lacks["gpus"] / take
        for resource, amount in role.demand.items():
            free = self.free[resource][nodes] if resource in self.free else np.zeros(len(nodes))
            lacks[resource] = np.maximum(amount - free, 0) / 1000
            distance += lacks[resource] * (1000 / amount)
        best = distance.argmin()
        short = {name: round(float(lack[best]), 9) for name, lack in lacks.items() if lack[best]}
        lacking = {name: count for name, lack in lacks.items() if (count := int(np.count_nonzero(lack)))}
        return int(nodes[best]), short, lacking

    def less(self, role: Role, replicas: Floats, device_cap: Floats | None = None) -> "Room":
        """What is left once each node has taken that many replicas, on its lowest devices that fit."""
        layout, fill = self.layout, self.fill
        if role.uses_gpus:
            seats = self._device_seats(role, device_cap) if role.shares else (fill == 0).astype(float)
            ahead = np.cumsum(seats) - seats
            ahead -= ahead[layout.device_start[layout.device_node]]
            taken = ((replicas * max(whole_devices(role), 1))[layout.device_node] - ahead).clip(0, seats)
            fill = fill + taken * layout.take(role).clip(max=1)[layout.device_node]
        return Room(
            layout, {name: free - replicas * role.demand.get(name, 0) for name, free in self.free.items()}, fill
        )

    def _device_seats(self, role: Role, cap: Floats | None) -> Floats:
        take = self.layout.take(role)[self.layout.device_node] if role.gpu_memory else role.take[None]
        seats = np.floor(np.maximum(1 + SHARE_TOLERANCE - self.fill, 0) / take)
        return seats if cap is None else np.minimum(seats, cap)
