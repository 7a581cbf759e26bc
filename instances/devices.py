"""How much of a device a replica takes, and which devices running replicas hold when the file doesn't say."""

import math
from collections.abc import Mapping, Sequence

from instances.cluster import GpuType, Node
from instances.jobs import Job
from instances.quantities import milli

SHARE_TOLERANCE = 1e-9


def gpus_taken(demand: Job, gpu_type: GpuType | None) -> float:
    """The devices that one replica takes on a type. A share that can't be worked out is the whole device."""
    if not demand.gpu_memory:
        return demand.gpus
    needed, available = milli(demand.gpu_memory), milli((gpu_type and gpu_type.memory) or 0)
    return max(demand.gpus, needed / available if needed <= available else 1)


def with_devices(jobs: Sequence[Job], nodes: Mapping[str, Node], gpu_types: Mapping[str, GpuType]) -> tuple[Job, ...]:
    """The jobs, with device indices for every running replica that needs some and names none."""
    unfilled = {
        replica.node
        for job in jobs
        if job.running and job.uses_gpus
        for replica in job.running.replicas
        if not replica.gpus
    }
    if not unfilled:
        return tuple(jobs)
    devices = _Devices({name: nodes[name] for name in unfilled}, gpu_types)
    for job in jobs:
        devices.hold_given(job)
    return tuple(devices.hold_missing(job) for job in jobs)


class _Devices:
    """How full each device of some nodes is."""

    def __init__(self, nodes: Mapping[str, Node], gpu_types: Mapping[str, GpuType]) -> None:
        self._types = {name: gpu_types.get(node.gpu_type or "") for name, node in nodes.items()}
        self._fills = {name: [0.0] * node.gpus for name, node in nodes.items()}

    def hold_given(self, job: Job) -> None:
        for replica in job.running.replicas if job.running else ():
            if replica.node in self._fills:
                self._hold(job, replica.node, replica.gpus)

    def hold_missing(self, job: Job) -> Job:
        if not (job.running and job.uses_gpus):
            return job
        replicas = tuple(
            replica if replica.gpus else replica.model_copy(update={"gpus": self._choose(job, replica.node)})
            for replica in job.running.replicas
        )
        return job.model_copy(update={"running": job.running.model_copy(update={"replicas": replicas})})

    def _choose(self, demand: Job, node: str) -> tuple[int, ...]:
        """The lowest devices that fit, and after them the least full."""
        fills, taken = self._fills[node], gpus_taken(demand, self._types[node])
        fullest_that_fits = 1 + SHARE_TOLERANCE - min(taken, 1)
        order = sorted(range(len(fills)), key=lambda device: 0 if fills[device] <= fullest_that_fits else fills[device])
        chosen = tuple(order[: math.ceil(taken)])
        self._hold(demand, node, chosen)
        return chosen

    def _hold(self, demand: Job, node: str, devices: tuple[int, ...]) -> None:
        for device in devices:
            self._fills[node][device] += min(gpus_taken(demand, self._types[node]), 1)
