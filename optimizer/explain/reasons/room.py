"""What is free on each node, and how many replicas that seats."""

from collections.abc import Hashable
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from formulations.problem import Flags, Floats
from formulations.standing import Role
from instances.devices import SHARE_TOLERANCE
from optimizer.explain.reasons.layout import PLENTY, Layout

_CELLS_KEPT = 1 << 19  # caps the memory of what one room remembers: demands × nodes
_SERIALS = count()


class Lack(NamedTuple):
    """What one replica lacks of one resource, on each node."""

    amount: Floats  # in natural units
    fraction: Floats  # of what it asks for
    where: int  # a bit for each node


def whole_devices(role: Role) -> int:
    """What a replica holds alone: 0 if it shares a device or uses none."""
    return 0 if role.shares else int(role.take[None])


class Room:
    """`free` is by resource and node, in thousandths; `fill` is by device."""

    def __init__(self, layout: Layout, free: dict[str, Floats], fill: Floats) -> None:
        self.layout, self.free, self.fill = layout, free, fill
        self.serial = next(_SERIALS)  # unlike `id`, never used again
        self._seats: dict[Hashable, Floats] = {}
        self._roomy: dict[int, int] = {}
        self._device_room: dict[Hashable, Floats] = {}
        self._lacks: dict[Hashable, Lack] = {}

    def seats(self, role: Role, device_cap: Floats | None = None) -> Floats:
        """How many such replicas each node has room for."""
        if device_cap is not None:
            return self._count_seats(role, device_cap)
        if (key := self.layout.demand(role)) not in self._seats:
            self._trim(self._seats)
            self._seats[key] = self._count_seats(role, None)
        return self._seats[key]

    def roomy(self, role: Role) -> int:
        """A bit for each node with room for one."""
        if (key := self.layout.demand(role)) not in self._roomy:
            self._roomy[key] = bits(self.seats(role) > 0)
        return self._roomy[key]

    def nearest(self, role: Role, nodes: Flags) -> tuple[int, dict[str, float], dict[str, int]]:
        """Of these nodes: the one that lacks least for a replica, what it lacks, and how many lack each resource."""
        lacks = [("gpus", self._gpus_lacked(role))] if role.uses_gpus else []
        lacks += [(resource, self._lacked(resource, amount)) for resource, amount in role.demand.items()]
        distance, among = np.where(nodes, 0.0, np.inf), bits(nodes)
        for _, lack in lacks:
            distance += lack.fraction
        best, short, counts = int(distance.argmin()), {}, {}
        for name, (amounts, _, where) in lacks:
            if amount := amounts.item(best):
                short[name] = round(amount, 9)
            if many := (where & among).bit_count():
                counts[name] = many
        return best, short, counts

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

    @cached_property
    def _idle_devices(self) -> Floats:
        return self.layout.per_node(self.fill == 0)

    @cached_property
    def _largest_share(self) -> Floats:
        """The most that is free of any one device, on each node."""
        largest, equipped = np.zeros(len(self.layout.names)), self.layout.gpus > 0
        largest[equipped] = np.maximum.reduceat(1 - self.fill, self.layout.device_start[:-1][equipped])
        return largest.clip(0)

    def _count_seats(self, role: Role, device_cap: Floats | None) -> Floats:
        if role.shares and device_cap is None:
            if (key := tuple(role.take.values())) not in self._device_room:
                self._trim(self._device_room)
                self._device_room[key] = self.layout.per_node(self._device_seats(role, None))
            seats = self._device_room[key]
        elif role.shares:
            seats = self.layout.per_node(self._device_seats(role, device_cap))
        elif role.uses_gpus:
            seats = self._idle_devices / whole_devices(role)
        else:
            seats = np.full(len(self.layout.names), PLENTY)
        for resource, amount in role.demand.items():
            seats = np.minimum(seats, self.free[resource] / amount if resource in self.free else 0)
        return np.floor(np.maximum(seats, 0))

    def _device_seats(self, role: Role, cap: Floats | None) -> Floats:
        take = self.layout.take(role)[self.layout.device_node] if role.gpu_memory else role.take[None]
        seats = np.floor(np.maximum(1 + SHARE_TOLERANCE - self.fill, 0) / take)
        return seats if cap is None else np.minimum(seats, cap)

    def _gpus_lacked(self, role: Role) -> Lack:
        if (key := (role.shares, *role.take.values())) not in self._lacks:
            self._trim(self._lacks)
            take = self.layout.take(role) if role.gpu_memory else role.take[None]
            lack = take - (self._largest_share if role.shares else self._idle_devices)
            lack *= lack > SHARE_TOLERANCE
            self._lacks[key] = Lack(lack, lack / take, bits(lack > 0))
        return self._lacks[key]

    def _lacked(self, resource: str, amount: int) -> Lack:
        if (key := (resource, amount)) not in self._lacks:
            self._trim(self._lacks)
            free = self.free[resource] if resource in self.free else np.zeros(len(self.layout.names))
            lack = np.maximum(amount - free, 0) / 1000
            self._lacks[key] = Lack(lack, lack * (1000 / amount), bits(lack > 0))
        return self._lacks[key]

    def _trim(self, cache: dict[Hashable, Floats] | dict[Hashable, Lack]) -> None:
        if len(cache) * len(self.layout.names) > _CELLS_KEPT:
            cache.clear()


def bits(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags).tobytes())
