"""How busy an epoch is, which picks the case of `policy.when`. GPUs are added up in thousandths, so sums are exact."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from instances.cluster import GpuType, Node
from instances.jobs import Demand, Job


class Pressure(NamedTuple):
    """The GPUs that are held or promised, and those that waiting jobs ask for, as shares of all the nodes' GPUs."""

    load: float
    queue: float

    @classmethod
    def of(cls, held: int, asked: int, gpus: int) -> "Pressure":
        return cls(held / (1000 * gpus), asked / (1000 * gpus)) if gpus else cls(0.0, 0.0)


class Gauge:
    """Counts a job's GPUs. One that asks only for `gpu_memory` counts as that part of the largest GPU."""

    def __init__(self, gpu_types: Mapping[str, GpuType]) -> None:
        self._memory = max((each.memory or 0 for each in gpu_types.values()), default=0)

    def asked(self, job: Job) -> int:
        return sum(demand.replicas * self._each(demand) for demand in job.demands)

    def held(self, job: Job, replicas: Sequence[object]) -> int:
        """A lost replica is None."""
        demands = job.demands_by_rank(len(replicas))
        return sum(self._each(demand) for demand, replica in zip(demands, replicas, strict=False) if replica)

    def pressure(self, nodes: Iterable[Node], jobs: Iterable[Job]) -> Pressure:
        held = asked = 0
        for job in jobs:
            if room := job.running or job.promised:
                held += self.held(job, room.replicas)
            else:
                asked += self.asked(job)
        return Pressure.of(held, asked, sum(node.gpus for node in nodes))

    def _each(self, demand: Demand) -> int:
        if demand.gpus or not demand.gpu_memory:
            return round(1000 * demand.gpus)
        return round(1000 * demand.gpu_memory / max(self._memory, demand.gpu_memory))
