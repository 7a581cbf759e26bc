"""`Standing`: everything derived from one instance, each part worked out when it is first asked for."""

import copy
import weakref
from collections.abc import Sequence
from functools import cached_property

from formulations.standing.admission import Admission, Refusal, Suitable, narrowed
from formulations.standing.cluster import Cluster, Kind
from formulations.standing.ranks import Rank, Tier, tier_list
from formulations.standing.shapes import LEAST_DEFAULT_WEIGHT, Role, all_gpu_types, shapes_by_job
from formulations.standing.times import HOUR, finishes
from instances.collector import collector_paused
from instances.instance import Instance
from instances.jobs import Job

GIGABYTE = 1e9
DEFAULT_TRAFFIC = 50  # GB an hour for each GPU asked


class Standing:
    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.policy = instance.policy
        self.jobs = instance.jobs_by_name
        self.gpu_types = all_gpu_types(instance)
        self.cluster = Cluster(instance)
        self.shapes = shapes_by_job(instance, self.gpu_types)  # by job name
        self.pending = {job.name: job for job in instance.jobs if job.running is None}
        self.running = {job.name: job for job in instance.jobs if job.running is not None}
        self.admission = Admission(self.cluster, self.gpu_types)
        self._worst_rate = max((kind.node.interruptions_per_hour for kind in self.cluster.kinds), default=0)

    def weight(self, job: Job) -> float:
        return job.weight or max(self.shapes[job.name].gpus_asked, LEAST_DEFAULT_WEIGHT)

    def traffic(self, job: Job) -> float:
        """In GB an hour."""
        return DEFAULT_TRAFFIC * self.shapes[job.name].gpus_asked if job.traffic is None else job.traffic / GIGABYTE

    def runtime(self, job: Job, gpu_type: str | None) -> float:
        """At the job's stated size, without restarts. None is the type of a job with no GPUs."""
        runtime = job.runtime
        if isinstance(runtime, dict):
            return runtime.get(gpu_type or "", self.policy.runtime) / HOUR
        return (self.policy.runtime if runtime is None else runtime) / HOUR / self.gpu_types[gpu_type].speed

    def refusal(self, job: Job, role: Role, kind: Kind) -> Refusal | None:
        """The first rule that keeps a replica off this kind of node even when it is empty."""
        if refusal := self.admission.refusal(role, kind):
            return refusal
        gpu_type = kind.node.gpu_type if role.uses_gpus else None
        return None if self._finishes(job, gpu_type, kind) else Refusal.INTERRUPTIONS

    def suitable(self, job: Job) -> Suitable:
        """Empty if no node suits. Jobs of one shape get the very same object, unless interruptions rule out nodes."""
        shape = self.shapes[job.name]
        fitting = self.admission.fitting(shape)
        if not self._worst_rate:
            return fitting
        longest = max([self.runtime(job, gpu_type) for gpu_type in fitting], default=0)
        if finishes(job, longest, self._worst_rate * shape.size):
            return fitting
        return narrowed(fitting, lambda gpu_type, kind: self._finishes(job, gpu_type, kind))

    def _finishes(self, job: Job, gpu_type: str | None, kind: Kind) -> bool:
        rate = kind.node.interruptions_per_hour
        return not rate or finishes(job, self.runtime(job, gpu_type), rate * self.shapes[job.name].size)

    @cached_property
    def held_at_start(self) -> frozenset[str]:
        """The nodes on which a job runs."""
        return frozenset(
            replica.node for job in self.running.values() if job.running for replica in job.running.replicas
        )

    def rank(self, job: Job) -> Rank:
        return Rank(False, job.priority)

    def tiers(self, ranking: Sequence[str] | None = None) -> tuple[Tier, ...]:
        """In the order of comparison."""
        return tier_list(self._ranks, self.policy.ranking if ranking is None else ranking)

    def tier(self, job: Job, objective: str) -> Tier:
        """Where the job's part of an objective counts, if that objective is in the ranking."""
        return Tier(self.rank(job), objective, None if job.running else 0)

    @cached_property
    def _ranks(self) -> set[Rank]:
        return {Rank(False, priority) for priority in {job.priority for job in self.instance.jobs}}


_STANDINGS: dict[int, Standing] = {}


def standing(instance: Instance) -> Standing:
    """The instance's standing, which is kept for as long as the instance is."""
    if (found := _STANDINGS.get(id(instance))) is None:
        with collector_paused():
            # Built on a shallow copy: a reference to the instance itself would keep it alive for ever.
            found = _STANDINGS[id(instance)] = Standing(copy.copy(instance))
        weakref.finalize(instance, _STANDINGS.pop, id(instance), None)
    return found
