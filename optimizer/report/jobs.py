"""What jobs ask for and where they are, in the terms that the sections share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from formulations.standing import Standing
from instances.jobs import Demand, HeldReplica, Job
from instances.plan import Plan, Replica
from optimizer.report.words import counted, size, some, tally

Replicas = Sequence[Replica | HeldReplica | None]  # in rank order; None is one that the gang has lost
Located = Mapping[str, Replicas]


def held(job: Job) -> Replicas:
    return job.running.replicas if job.running else ()


def located_before(standing: Standing) -> Located:
    return {job.name: job.running.replicas for job in standing.instance.jobs if job.running and not job.running.exiting}


def located_after(standing: Standing, plan: Plan) -> Located:
    evicted = {eviction.job for eviction in plan.evictions}
    staying = {name: replicas for name, replicas in located_before(standing).items() if name not in evicted}
    return staying | {entry.job: entry.replicas for entry in (*plan.placements, *plan.moves, *plan.resizes)}


def node_names(replicas: Replicas) -> list[str]:
    return [replica.node for replica in replicas if replica]


def gpus_held(standing: Standing, job: Job, replicas: Replicas) -> Iterator[tuple[str, float]]:
    """Each replica's node, and the GPUs that it takes there."""
    nodes = standing.instance.nodes_by_name
    for role, replica in zip(standing.shapes[job.name].roles_by_rank(len(replicas)), replicas, strict=True):
        if replica:
            yield replica.node, role.take[nodes[replica.node].gpu_type]


def gpu_type_of(standing: Standing, replicas: Replicas) -> str | None:
    nodes = standing.instance.nodes_by_name
    return next((nodes[replica.node].gpu_type for replica in replicas if replica and replica.gpus), None)


def gpus_asked(standing: Standing, jobs: Iterable[Job]) -> float:
    return sum(standing.shapes[job.name].gpus_asked for job in jobs)


def where(replicas: Replicas) -> str:
    return tally(node_names(replicas), 2)


def asks(job: Job, replicas: int | None = None) -> str:
    """`2 × 8 GPUs`, at its stated size unless another is given."""
    if job.roles:
        return some([_times(role.replicas, role.name) for role in job.roles])
    return _times(replicas or job.replicas, _each(job))


def size_class(job: Job) -> tuple[float, str]:
    """The broad class under which like jobs are grouped, after a number that sorts the classes, largest first."""
    if not job.uses_gpus:
        return 0, "no GPUs"
    if job.replicas > 1:
        return -1e9, "gangs"
    gpus = job.demands[0].gpus
    return (-gpus, counted(gpus, "GPU")) if gpus >= 1 else (-0.5, "shares")


def _each(demand: Demand) -> str:
    if demand.gpus:
        return counted(demand.gpus, "GPU") if demand.gpus >= 1 else f"{demand.gpus:g} GPU"
    if demand.gpu_memory:
        return f"{size(demand.gpu_memory)} of a GPU"
    if demand.resources:
        name, amount = next(iter(demand.resources.items()))
        return f"{amount:g} {name}"
    return size(demand.memory) if demand.memory and not demand.cpu else counted(demand.cpu, "core")


def _times(count: int, what: str) -> str:
    return what if count == 1 else f"{count:,} × {what}"
