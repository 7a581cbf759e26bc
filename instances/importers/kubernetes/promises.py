"""Room that an earlier epoch set aside for jobs that have not started."""

import math
from collections.abc import Mapping, Sequence

from instances.cluster import Node
from instances.columns import Columns
from instances.jobs import Demand, HeldReplica, Job, Promise, Role


def with_promises(
    jobs: Sequence[Job], holds: Mapping[str, Sequence[HeldReplica]], nodes: Columns[Node]
) -> Sequence[Job]:
    """A hold lapses if a node of it has gone, or the job has started or is no longer of that size."""
    if not holds:
        return jobs
    by_name = {node.name: node for node in nodes.rows}
    return [_promised(job, holds[job.name], by_name) if job.name in holds else job for job in jobs]


def _promised(job: Job, held: Sequence[HeldReplica], nodes: Mapping[str, Node]) -> Job:
    demands = job.demands_by_rank(len(held) if job.elastic else job.replicas)
    if job.running or len(held) != len(demands) or not all(replica.node in nodes for replica in held):
        return job
    replicas = tuple(_refitted(each, demand, nodes[each.node]) for each, demand in zip(held, demands, strict=True))
    return job.model_copy(update={"promised": Promise(replicas=replicas)})


def _refitted(replica: HeldReplica, demand: Demand, node: Node) -> HeldReplica:
    needed = (math.ceil(demand.gpus) or 1) if demand.uses_gpus else 0
    fits = len(set(replica.gpus)) == len(replica.gpus) == needed and max(replica.gpus, default=-1) < node.gpus
    role = demand.name if isinstance(demand, Role) else None
    return HeldReplica(node=replica.node, gpus=replica.gpus if fits else (), role=role)
