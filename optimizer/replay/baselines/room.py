"""A scheduler's own copy of the free room, on which it tries placements."""

import copy
import math
from typing import NamedTuple

import numpy as np

from instances.devices import SHARE_TOLERANCE
from instances.fields import NEVER
from optimizer.replay.baselines.needs import Floats, Indices, Mask, Part
from optimizer.replay.scene import NodeState, Scene

_SLACK = 1e-6  # amounts come in thousandths


class Seat(NamedTuple):
    part: Part
    node: int
    devices: tuple[int, ...]


class Room:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.usable = scene, scene.usable
        self.down: Mask = scene.state == NodeState.DOWN
        self.free, self.free_gpus = scene.free.copy(), scene.free_gpus.copy()
        self.device_free, self.sharers = scene.device_free.copy(), scene.sharers.copy()
        self.seated: list[Seat] = []

    def copy(self) -> "Room":
        other = copy.copy(self)
        for name in ("down", "free", "free_gpus", "device_free", "sharers", "seated"):
            setattr(other, name, getattr(self, name).copy())
        return other

    def slots(self, part: Part, whole: bool = False) -> Floats:
        """How many such replicas each node could take at most. With `whole`, a share counts as a whole device."""
        slots = np.where(part.admitted & self.usable, float(part.role.replicas), 0.0)
        if part.role.shares and not whole:
            take = np.maximum(part.take, SHARE_TOLERANCE)[:, None]
            slots = np.minimum(slots, ((self.device_free + SHARE_TOLERANCE) // take).sum(axis=1))
        elif part.role.uses_gpus:
            slots = np.minimum(slots, self.free_gpus // math.ceil(part.role.gpus_asked or 1))
        if part.role.demand:
            for column in np.flatnonzero(part.amounts):
                slots = np.minimum(slots, (self.free[:, column] + _SLACK) // part.amounts[column])
        return np.maximum(slots, 0)

    def fullness(self, nodes: Indices, gpus: Floats) -> Floats:
        """The mean of the allocated fractions of cpu, memory and GPUs, over those that a node has."""
        capacity = np.column_stack((self.scene.capacity[nodes, :2], gpus[nodes]))
        free = np.column_stack((self.free[nodes, :2], self.device_free[nodes].sum(axis=1)))
        present = capacity > 0
        fractions = (capacity - free) / np.where(present, capacity, np.inf)
        return (fractions.sum(axis=1) / np.maximum(present.sum(axis=1), 1)).round(9)

    def seat(self, part: Part, node: int) -> Seat | None:
        """On a node that has a slot: the lowest free devices, or the fullest device that will have the share."""
        free = self.device_free[node].tolist()
        if not part.role.shares:
            whole = [device for device, left in enumerate(free) if left >= 1 and not self.sharers[node, device]]
            return Seat(part, node, tuple(whole[: int(part.take[node])]))
        fitting = [device for device, left in enumerate(free) if left and left + SHARE_TOLERANCE >= part.take[node]]
        welcoming = (each for each in sorted(fitting, key=free.__getitem__) if self._welcomes(part, node, each))
        return next((Seat(part, node, (device,)) for device in welcoming), None)

    def take(self, seat: Seat) -> None:
        self._change(seat, 1)
        self.down[seat.node] = False
        self.seated.append(seat)

    def release(self, seat: Seat) -> None:
        self._change(seat, -1)

    def _change(self, seat: Seat, sign: int) -> None:
        part, node, devices = seat
        self.free[node] -= sign * part.amounts
        for device in devices:
            self.sharers[node, device] += sign * part.role.shares
            left = self.device_free[node, device] - sign * min(part.take[node], 1)
            self.device_free[node, device] = left if sign > 0 or self.sharers[node, device] else 1.0
        self.free_gpus[node] = np.count_nonzero((self.device_free[node] >= 1) & (self.sharers[node] == 0))

    def _welcomes(self, part: Part, node: int, device: int) -> bool:
        if not (sharers := self.sharers[node, device]):
            return True
        instance = self.scene.instance
        name = instance.nodes[node].gpu_type or ""
        if name in instance.gpu_types and sharers >= (instance.gpu_types[name].max_sharers or math.inf):
            return False
        table = instance.slowdowns.get(name, {})
        pairs = (pair for other in self._profiles(node, device) for pair in _both_ways(part.profile, other))
        return not table or all(table.get(one, {}).get(another) != NEVER for one, another in pairs)

    def _profiles(self, node: int, device: int) -> list[str | None]:
        name = self.scene.instance.nodes[node].name
        before = [
            state.job.profile
            for state in self.scene.residents[node].values()
            if any(each and each.node == name and device in each.gpus for each in state.replicas)
        ]
        return before + [seat.part.profile for seat in self.seated if seat.node == node and device in seat.devices]


def _both_ways(one: str | None, other: str | None) -> tuple[tuple[str, str], ...]:
    return ((one, other), (other, one)) if one and other else ()
