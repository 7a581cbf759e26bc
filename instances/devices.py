"""How much of a device a replica takes, and which devices replicas hold when the file doesn't say."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from instances.cluster import GpuType, Node
from instances.jobs import Demand, HeldReplica, Job, Role
from instances.quantities import milli

SHARE_TOLERANCE = 1e-9


def gpus_taken(demand: Demand, gpu_type: GpuType | None) -> float:
    """The devices that one replica takes on a type. A share that can't be worked out is the whole device."""
    if not demand.gpu_memory:
        return demand.gpus
    needed, available = milli(demand.gpu_memory), milli((gpu_type and gpu_type.memory) or 0)
    return max(demand.gpus, needed / available if needed <= available else 1)


def with_devices(jobs: Sequence[Job], nodes: Mapping[str, Node], gpu_types: Mapping[str, GpuType]) -> tuple[Job, ...]:
    """The jobs, with a role and device indices for every running or promised replica that needs them."""
    devices = _Devices(nodes, gpu_types)
    holders = [job for job in jobs if job.running or job.promised]
    if all(map(_is_complete, holders)):
        return tuple(jobs)
    running = devices.complete([job for job in holders if job.running])
    for job in running:
        if job.running and job.running.exiting:
            devices.count(job, sign=-1)
    completed = {job.name: job for job in (*running, *devices.complete([job for job in holders if job.promised]))}
    return tuple(completed.get(job.name, job) for job in jobs)


def held_replicas(job: Job) -> Iterator[tuple[Demand, HeldReplica | None]]:
    """A running or promised job's replicas in rank order, each with what it asks for."""
    held = job.running or job.promised
    replicas = held.replicas if held else ()
    return zip(job.demands_by_rank(len(replicas)), replicas, strict=True)


def _is_complete(job: Job) -> bool:
    if job.roles:
        return False
    held = job.running or job.promised
    return not (held and job.uses_gpus) or all(replica.gpus for replica in held.replicas if replica)


class _Devices:
    """How full each device is."""

    def __init__(self, nodes: Mapping[str, Node], gpu_types: Mapping[str, GpuType]) -> None:
        self._nodes, self._gpu_types = nodes, gpu_types
        self._fills: dict[tuple[str, int], float] = defaultdict(float)

    def complete(self, jobs: Sequence[Job]) -> list[Job]:
        """The devices that are given count first; the rest are chosen in order."""
        for job in jobs:
            self.count(job)
        return [job if _is_complete(job) else self._completed(job) for job in jobs]

    def count(self, job: Job, sign: int = 1) -> None:
        for demand, replica in held_replicas(job):
            if replica:
                self._add(demand, replica.node, replica.gpus, sign)

    def _completed(self, job: Job) -> Job:
        replicas = tuple(replica and self._filled_in(demand, replica) for demand, replica in held_replicas(job))
        field = "running" if job.running else "promised"
        return job.model_copy(update={field: getattr(job, field).model_copy(update={"replicas": replicas})})

    def _filled_in(self, demand: Demand, replica: HeldReplica) -> HeldReplica:
        role = demand.name if isinstance(demand, Role) else None
        return replica.model_copy(update={"gpus": replica.gpus or self._choose(demand, replica.node), "role": role})

    def _choose(self, demand: Demand, node: str) -> tuple[int, ...]:
        """The lowest devices that fit, and after them the least full."""
        taken = self._taken(demand, node)
        fills = [self._fills[node, device] for device in range(self._nodes[node].gpus)]
        fullest_that_fits = 1 + SHARE_TOLERANCE - min(taken, 1)
        order = sorted(range(len(fills)), key=lambda device: 0 if fills[device] <= fullest_that_fits else fills[device])
        chosen = tuple(order[: math.ceil(taken)])
        self._add(demand, node, chosen)
        return chosen

    def _add(self, demand: Demand, node: str, devices: tuple[int, ...], sign: int = 1) -> None:
        for device in devices:
            self._fills[node, device] += sign * min(self._taken(demand, node), 1)

    def _taken(self, demand: Demand, node: str) -> float:
        return gpus_taken(demand, self._gpu_types.get(self._nodes[node].gpu_type or ""))
