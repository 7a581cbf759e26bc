"""Who holds what on each node. It keeps the scene's arrays of free room."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from formulations.standing.cluster import amounts
from instances.bulk import assembled
from instances.devices import SHARE_TOLERANCE, gpus_taken
from instances.errors import quote
from instances.jobs import Demand, HeldReplica, Job, Role
from instances.quantities import milli
from optimizer.replay.scene import Scene


class RefusedError(ValueError):
    """A scheduler decided something that cannot be carried out."""


class Seat(NamedTuple):
    """One replica where it is."""

    job: Job
    replica: HeldReplica
    node: int
    needs: tuple[tuple[int, int], ...]  # a column of the scene's resources, and thousandths of it
    gpus: float  # below 1 for a share
    part: float  # of the node, which is what it pays for: of its GPUs, or of its cpu if it has none


class Room:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._nodes = scene, scene.instance.nodes
        self._columns = {name: column for column, name in enumerate(scene.resources)}
        capacities = (amounts(node.cpu, node.memory, node.resources) for node in self._nodes)
        self._free = [[capacity.get(name, 0) for name in scene.resources] for capacity in capacities]
        self._on_device: list[dict[int, list[Seat]]] = [{} for _ in self._nodes]

    def take(self, job: Job, demand: Demand, index: int, devices: Sequence[int], *, force: bool = False) -> Seat:
        """`force` is for those that run at the start, which may overfill a node."""
        node = self._nodes[index]
        asked = {name: need for name, need in amounts(demand.cpu, demand.memory, demand.resources).items() if need}
        gpus = gpus_taken(demand, self._scene.instance.gpu_types.get(node.gpu_type or ""))
        if not force:
            devices = devices or self._devices_for(index, gpus)
            if lack := next(self._lacks(index, asked, gpus, devices), None):
                raise RefusedError(f"{quote(job.name)} does not fit on {quote(node.name)}, which {lack}")
        gpus = min(gpus, len(devices))
        role = demand.name if isinstance(demand, Role) else None
        seat = Seat(
            job=job,
            replica=assembled(HeldReplica, node=node.name, gpus=tuple(devices), role=role),
            node=index,
            needs=tuple((self._columns[name], need) for name, need in asked.items() if name in self._columns),
            gpus=gpus,
            part=gpus / node.gpus if node.gpus else demand.cpu / node.cpu if node.cpu else 0.0,
        )
        for device in devices:
            self._on_device[index].setdefault(device, []).append(seat)
        self._publish(seat, -1)
        return seat

    def give_up(self, seat: Seat) -> None:
        on_device = self._on_device[seat.node]
        for device in seat.replica.gpus:
            on_device[device] = [other for other in on_device[device] if other is not seat]
            if not on_device[device]:
                del on_device[device]
        self._publish(seat, 1)

    def neighbours(self, seat: Seat) -> list[Seat]:
        """The other shares on a share's device."""
        if not 0 < seat.gpus < 1:
            return []
        there = self._on_device[seat.node].get(seat.replica.gpus[0], ())
        return [other for other in there if other is not seat and other.gpus < 1]

    def _devices_for(self, node: int, gpus: float) -> list[int]:
        """The lowest that are free, or for a share the fullest that it fits on."""
        count = self._nodes[node].gpus
        if not 0 < gpus < 1:
            return [device for device in range(count) if device not in self._on_device[node]][: int(gpus)]
        gpu_type = self._scene.instance.gpu_types.get(self._nodes[node].gpu_type or "")
        most = (gpu_type and gpu_type.max_sharers) or math.inf
        free, sharers = self._scene.device_free[node], self._scene.sharers[node]
        fitting = (each for each in range(count) if free[each] + SHARE_TOLERANCE >= gpus and sharers[each] < most)
        return sorted(fitting, key=free.__getitem__)[:1]

    def _lacks(self, node: int, asked: dict[str, int], gpus: float, devices: Sequence[int]) -> Iterator[str]:
        for name, need in asked.items():
            if name not in self._columns or self._free[node][self._columns[name]] < need:
                yield f"has too little {quote(name)} free"
        if not len(devices) == len(set(devices)) == math.ceil(gpus):
            yield f"has no {math.ceil(gpus)} devices for it"
        for device in devices:
            if not 0 <= device < self._nodes[node].gpus:
                yield f"has no device {device}"
            elif self._scene.device_free[node, device] + SHARE_TOLERANCE < min(gpus, 1):
                yield f"has too little of device {device} free"

    def _publish(self, seat: Seat, sign: int) -> None:
        scene, node = self._scene, seat.node
        free, on_device = self._free[node], self._on_device[node]
        for column, need in seat.needs:
            free[column] += sign * need
            scene.free[node, column] = free[column] / milli(1)
        for device in seat.replica.gpus:
            takes = [min(other.gpus, 1) for other in on_device.get(device, ())]
            scene.device_free[node, device] = max(0.0, 1 - sum(takes))
            scene.sharers[node, device] = len(takes) - takes.count(1)
        scene.free_gpus[node] = self._nodes[node].gpus - len(on_device)
        scene.changed_nodes.add(node)
