"""What a job asks for. Jobs that differ only in times, rank, data or neighbours share one `Shape`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from formulations.standing.cluster import amounts
from instances.cluster import GpuType
from instances.devices import gpus_taken
from instances.instance import Instance
from instances.jobs import Job
from instances.quantities import milli
from instances.selectors import Expression, Toleration

LEAST_DEFAULT_WEIGHT = 0.01
_UNLISTED_TYPE = GpuType()


@dataclass(frozen=True, eq=False, slots=True)
class Role:
    """Like replicas of a job, with what the job and the role ask of a node put together."""

    name: str | None  # None for a job without `roles`
    replicas: int  # as stated; an elastic job may run at other sizes
    demand: Mapping[str, int]  # per replica, in thousandths; only the resources that it needs some of
    uses_gpus: bool
    gpu_memory: int  # thousandths of a byte
    take: Mapping[str | None, float]  # devices per replica, on each GPU type of the instance and on None
    accepted_types: frozenset[str | None]  # `gpu_memory` aside
    allow_spot: bool
    selector: Sequence[tuple[str, str]]
    affinities: Sequence[Sequence[Sequence[Expression]]]  # each must hold
    tolerations: Sequence[Toleration]
    within: str | None  # the role's own, which binds its replicas alone
    domain_keys: Sequence[str]  # the role's `within` and the job's


@dataclass(frozen=True, eq=False, slots=True)
class Shape:
    roles: tuple[Role, ...]
    size: int  # the replicas stated, of all roles
    sizes: Sequence[int]  # those it may start at or change to, ascending
    uses_gpus: bool
    gpus_asked: float  # at `size`

    def roles_by_rank(self, size: int) -> Sequence[Role]:
        """The role of each replica of a gang of this size."""
        if len(self.roles) == 1:
            return self.roles * size
        return [role for role in self.roles for _ in range(role.replicas)]


def shapes_by_job(instance: Instance, gpu_types: Mapping[str | None, GpuType]) -> dict[str, Shape]:
    pooled: dict[Hashable, Shape] = {}
    shapes = {}
    for job in instance.jobs:
        if (shape := pooled.get(key := _traits(job))) is None:
            shape = pooled[key] = _shape(job, gpu_types)
        shapes[job.name] = shape
    return shapes


def all_gpu_types(instance: Instance) -> dict[str | None, GpuType]:
    """Those listed, those on nodes, and None for nodes that name none."""
    return {None: _UNLISTED_TYPE, **{node.gpu_type: _UNLISTED_TYPE for node in instance.nodes}} | instance.gpu_types


def _traits(job: Job) -> Hashable:
    return (
        job.replicas,
        job.cpu,
        job.memory,
        job.gpus,
        job.gpu_memory,
        job.gpu_types,
        job.allow_spot,
        job.within,
        job.node_affinity,
        job.tolerations,
        tuple(job.resources.items()) if job.resources else None,
        tuple(job.node_selector.items()) if job.node_selector else None,
        tuple(job.runtime) if isinstance(job.runtime, dict) else None,
    )


def _shape(job: Job, gpu_types: Mapping[str | None, GpuType]) -> Shape:
    role = _role(job, gpu_types)
    return Shape(
        roles=(role,),
        size=role.replicas,
        sizes=(role.replicas,),
        uses_gpus=role.uses_gpus,
        gpus_asked=role.replicas * (job.gpus or _smallest_share(role, gpu_types)),
    )


def _role(job: Job, gpu_types: Mapping[str | None, GpuType]) -> Role:
    return Role(
        name=None,
        replicas=job.replicas,
        demand={name: amount for name, amount in amounts(job.cpu, job.memory, job.resources).items() if amount},
        uses_gpus=job.uses_gpus,
        gpu_memory=milli(job.gpu_memory),
        take={name: gpus_taken(job, entry) for name, entry in gpu_types.items()},
        accepted_types=_accepted_types(job, gpu_types),
        allow_spot=job.allow_spot,
        selector=tuple(job.node_selector.items()),
        affinities=(job.node_affinity,) if job.node_affinity else (),
        tolerations=job.tolerations,
        within=None,
        domain_keys=(job.within,) if job.within else (),
    )


def _accepted_types(job: Job, gpu_types: Mapping[str | None, GpuType]) -> frozenset[str | None]:
    lists = [names for names in (job.gpu_types, job.runtime if isinstance(job.runtime, dict) else ()) if names]
    if lists:
        return frozenset(gpu_types).intersection(*lists)
    return frozenset(name for name, entry in gpu_types.items() if entry.kind == "gpu")


def _smallest_share(role: Role, gpu_types: Mapping[str | None, GpuType]) -> float:
    large_enough = (name for name in role.accepted_types if role.gpu_memory <= milli(gpu_types[name].memory or 0))
    return min((role.take[name] for name in large_enough), default=0)
