"""Replicas on nodes, and what they add up to."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from formulations.standing.cluster import Kind
from formulations.standing.shapes import Role
from instances.devices import SHARE_TOLERANCE
from instances.jobs import Job


class Seat(NamedTuple):
    """One replica on a node."""

    job: Job
    role: Role
    node: str
    devices: Sequence[int]
    take: float  # devices' worth, on that node's GPU type


class Load:
    """What some replicas take of one node."""

    __slots__ = ("fills", "kind", "max_sharers", "sharers", "used")

    def __init__(self, kind: Kind, seats: Iterable[Seat] = (), max_sharers: int | None = None) -> None:
        self.kind, self.max_sharers = kind, max_sharers or math.inf
        self.used: dict[str, int] = defaultdict(int)
        self.fills: dict[int, float] = defaultdict(float)  # only the devices in use
        self.sharers: dict[int, int] = defaultdict(int)
        for seat in seats:
            self.add(seat)

    def add(self, seat: Seat) -> None:
        for resource, amount in seat.role.demand.items():
            self.used[resource] += amount
        for device in seat.devices:
            self.fills[device] += min(seat.take, 1)
            self.sharers[device] += 1

    def has_room(self, role: Role) -> bool:
        """Devices aside."""
        capacity = self.kind.capacity
        return all(self.used[name] + amount <= capacity.get(name, 0) for name, amount in role.demand.items())

    def device_takes(self, device: int, take: float) -> bool:
        return device not in self.fills or (
            self.fills[device] + min(take, 1) <= 1 + SHARE_TOLERANCE and self.sharers[device] < self.max_sharers
        )

    def first_fit(self, job: Job, role: Role, node: str) -> Seat | None:
        """One more replica, on the lowest devices that take it."""
        if not self.has_room(role):
            return None
        take = role.take[self.kind.node.gpu_type]
        free = [device for device in range(self.kind.node.gpus if take else 0) if self.device_takes(device, take)]
        return Seat(job, role, node, tuple(free[: math.ceil(take)]), take) if len(free) >= take else None


def by_node(seats: Iterable[Seat]) -> dict[str, list[Seat]]:
    found: dict[str, list[Seat]] = {}
    for seat in seats:
        found.setdefault(seat.node, []).append(seat)
    return found


def fraction(role: Role, kind: Kind) -> float:
    """f: the largest fraction of the node that one replica takes, at most 1."""
    taken = [amount / max(kind.capacity.get(name, 0), amount) for name, amount in role.demand.items()]
    if take := role.take[kind.node.gpu_type]:
        taken.append(take / max(kind.node.gpus, take))
    return max(taken, default=0.0)
