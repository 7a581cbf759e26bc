"""How long a job takes where it is, and what it must fetch first. Times are seconds."""

import math
from collections.abc import Iterable
from statistics import fmean
from typing import Any

from formulations.standing.cluster import Cluster
from formulations.standing.times import slowing
from instances.fields import NEVER
from instances.instance import columns_of
from instances.jobs import Job
from optimizer.replay.engine.life import Life
from optimizer.replay.engine.room import Seat
from optimizer.replay.scene import Scene

TAKING_TURNS = 2.0  # the slowdown of a pair that should never have shared a device


class Speeds:
    def __init__(self, scene: Scene) -> None:
        instance = scene.instance
        self._instance, self._policy, self._on_type = instance, instance.policy, scene.seconds_on
        self._cluster = Cluster(instance, columns_of(instance)[0], ())

    def gpu_type(self, seats: Iterable[Seat]) -> str | None:
        return next((self._instance.nodes[seat.node].gpu_type for seat in seats if seat.gpus), None)

    def runtimes(self, life: Life, size: int) -> tuple[float, float]:
        """Of the whole job on its seats, with no neighbours: as the scheduler is told, and in truth."""
        job, seats = life.given, life.seats
        factor = slowing(job, job.replicas, size)
        if not job.uses_gpus:
            factor /= min(self._instance.nodes[seat.node].cpu_speed for seat in seats)
        if by_spread := self._policy.spread_slowdown if job.spread_slowdown is None else job.spread_slowdown:
            factor *= by_spread[min(self._cluster.spread(seat.replica.node for seat in seats), len(by_spread) - 1)]
        gpu_type = self.gpu_type(seats)
        told = self._on_type(life.state.job.runtime, gpu_type)
        return factor * told, factor * self._truly(job, life.true_runtime, gpu_type)

    def crowding(self, seat: Seat, neighbours: Iterable[Seat]) -> float:
        """What each neighbour costs a share adds up, as in the `interference` objective."""
        gpu_type = self._instance.nodes[seat.node].gpu_type or ""
        beside = self._instance.slowdowns.get(gpu_type, {}).get(seat.job.profile or "", {})
        pairs = (beside.get(other.job.profile or "", self._policy.sharing_slowdown) for other in neighbours)
        return 1 + sum((TAKING_TURNS if pair == NEVER else float(pair)) - 1 for pair in pairs)

    def fetch(self, job: Job, newcomers: Iterable[Seat], size: int) -> tuple[float, float]:
        """The time that the slowest replica takes to fetch its data and image, and the egress of all."""
        if not (transfer := self._policy.transfer):
            return 0.0, 0.0
        data = [(self._cluster.dataset(name), size) for name in job.datasets]
        data += [(self._cluster.image(job.image), 1)] if job.image else []
        slowest = egress = 0.0
        for seat in newcomers:
            seconds = 0.0
            for copies, parts in data:
                if distance := copies.distance(seat.replica.node):
                    link = transfer[min(distance, len(transfer)) - 1]
                    seconds += copies.size / parts / (link.bandwidth or math.inf)
                    egress += copies.size / parts / 1e9 * link.price
            slowest = max(slowest, seconds)
        return slowest, egress

    def _truly(self, job: Job, true_runtime: Any, gpu_type: str | None) -> float:
        """On a type that a map of true times omits, the job is as far from its stated time as on the others."""
        if true_runtime is None:
            return self._on_type(job.runtime, gpu_type)
        if not isinstance(true_runtime, dict) or gpu_type in true_runtime:
            return self._on_type(true_runtime, gpu_type)
        stated, true = fmean(self._on_type(job.runtime, name) for name in true_runtime), fmean(true_runtime.values())
        return true * self._on_type(job.runtime, gpu_type) / stated if 0 < stated < math.inf else true
