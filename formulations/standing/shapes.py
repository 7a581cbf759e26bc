"""What a job asks for. Jobs that differ only in times, rank, data or neighbours share one `Shape`."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

from formulations.standing.cluster import amounts
from instances.cluster import GpuType, Node
from instances.columns import Columns
from instances.devices import gpus_taken
from instances.jobs import Demand, Job
from instances.quantities import milli
from instances.selectors import Expression, Toleration

LEAST_DEFAULT_WEIGHT = 0.01
_UNLISTED_TYPE = GpuType()

# The fields that make a shape. Where a value can't be hashed, or only part of it counts, a function gives what does.
_TRAITS: Mapping[str, Callable[[Any], Hashable] | None] = {
    **dict.fromkeys(("replicas", "cpu", "memory", "gpus", "gpu_memory", "gpu_types", "allow_spot", "within")),
    **dict.fromkeys(("node_affinity", "tolerations")),
    **dict.fromkeys(("resources", "node_selector"), lambda mapping: tuple(mapping.items())),
    "runtime": lambda runtime: tuple(runtime) if isinstance(runtime, dict) else None,
    "elastic": lambda elastic: elastic.sizes,
    "roles": repr,
}
_TRAITS_OF = attrgetter(*_TRAITS)


@dataclass(frozen=True, eq=False, slots=True)
class Role:
    """Like replicas of a job, with what the job and the role ask of a node put together."""

    name: str | None  # None for a job without `roles`
    replicas: int  # as stated; an elastic job may run at other sizes
    demand: Mapping[str, int]  # per replica, in thousandths; only the resources that it needs some of
    uses_gpus: bool
    shares: bool  # it takes part of one device, and not whole ones
    gpus_asked: float  # per replica
    gpu_memory: int  # thousandths of a byte
    take: Mapping[str | None, float]  # devices per replica, on each GPU type of the instance and on None
    accepted_types: frozenset[str | None]  # `gpu_memory` aside
    allow_spot: bool
    selector: Sequence[tuple[str, str]]
    affinities: Sequence[Sequence[Sequence[Expression]]]  # each must hold
    tolerations: Sequence[Toleration]
    within: str | None  # the role's own, which binds its replicas alone
    domain_keys: Sequence[str]  # the role's `within` and the job's


_SIZES = ("name", "replicas", "demand", "shares", "gpus_asked", "take", "within")
# Equal for roles that admission tells apart only by size. A new field of `Role` counts unless it is listed above.
conditions: Callable[[Role], Hashable] = attrgetter(*(each.name for each in fields(Role) if each.name not in _SIZES))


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

    def role_counts(self, size: int) -> Sequence[tuple[Role, int]]:
        """Each role, with its replicas in a gang of this size."""
        return [(role, size if len(self.roles) == 1 else role.replicas) for role in self.roles]

    def gpus_asked_at(self, size: int) -> float:
        return sum(role.gpus_asked * count for role, count in self.role_counts(size))


def shapes_by_job(jobs: Columns[Job], gpu_types: Mapping[str | None, GpuType]) -> dict[str, Shape]:
    traits = [
        jobs.column(field) if plain is None else [plain(value) if value else None for value in jobs.column(field)]
        for field, plain in _TRAITS.items()
        if field in jobs.given or field == "replicas"
    ]
    keys = list(zip(*traits, strict=True))
    pooled = {key: _shape(job, gpu_types) for key, job in dict(zip(keys, jobs.rows, strict=True)).items()}
    return dict(zip(jobs.column("name"), map(pooled.__getitem__, keys), strict=True))


def shape_key(job: Job) -> Hashable:
    """Equal for jobs of one shape."""
    traits = zip(_TRAITS.values(), _TRAITS_OF(job), strict=True)
    return tuple([value if plain is None else plain(value) if value else None for plain, value in traits])


def all_gpu_types(listed: dict[str, GpuType], nodes: Columns[Node]) -> dict[str | None, GpuType]:
    """Those listed, those on nodes, and None for nodes that name none."""
    return dict.fromkeys((None, *nodes.column("gpu_type")), _UNLISTED_TYPE) | listed


def _shape(job: Job, gpu_types: Mapping[str | None, GpuType]) -> Shape:
    roles = tuple(_role(job, demand, gpu_types) for demand in job.demands)
    return Shape(
        roles=roles,
        size=job.replicas,
        sizes=job.elastic.sizes if job.elastic else (job.replicas,),
        uses_gpus=job.uses_gpus,
        gpus_asked=sum(role.replicas * role.gpus_asked for role in roles),
    )


def _role(job: Job, demand: Demand, gpu_types: Mapping[str | None, GpuType]) -> Role:
    binding = (job,) if demand is job else (job, demand)
    needs = amounts(demand.cpu, demand.memory, demand.resources)
    take = {name: gpus_taken(demand, entry) for name, entry in gpu_types.items()}
    accepted, gpu_memory = _accepted_types(job, gpu_types), milli(demand.gpu_memory)
    large_enough = (name for name in accepted if gpu_memory <= milli(gpu_types[name].memory or 0))
    return Role(
        name=None if demand is job else demand.name,
        replicas=demand.replicas,
        demand={name: amount for name, amount in needs.items() if amount},
        uses_gpus=demand.uses_gpus,
        shares=demand.uses_gpus and demand.gpus < 1,
        gpus_asked=demand.gpus or min((take[name] for name in large_enough), default=0),
        gpu_memory=gpu_memory,
        take=take,
        accepted_types=accepted,
        allow_spot=job.allow_spot,
        selector=tuple(pair for each in binding for pair in each.node_selector.items()),
        affinities=tuple(each.node_affinity for each in binding if each.node_affinity),
        tolerations=tuple(toleration for each in binding for toleration in each.tolerations),
        within=None if demand is job else demand.within,
        domain_keys=tuple(each.within for each in binding if each.within),
    )


def _accepted_types(job: Job, gpu_types: Mapping[str | None, GpuType]) -> frozenset[str | None]:
    lists = [names for names in (job.gpu_types, job.runtime if isinstance(job.runtime, dict) else ()) if names]
    if lists:
        return frozenset(gpu_types).intersection(*lists)
    return frozenset(name for name, entry in gpu_types.items() if entry.kind == "gpu")
