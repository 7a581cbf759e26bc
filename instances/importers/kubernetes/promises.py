"""Room that an earlier epoch set aside for jobs that have not started."""

from collections.abc import Mapping, Sequence, Set

from instances.bulk import revised
from instances.cluster import Node
from instances.columns import Columns
from instances.jobs import HeldReplica, Job, Promise


def with_promises(
    jobs: Sequence[Job], holds: Mapping[str, Sequence[HeldReplica]], nodes: Columns[Node]
) -> Sequence[Job]:
    """A hold lapses if a node of it has gone, or the job has started or is no longer of that size."""
    if not holds:
        return jobs
    names = set(nodes.column("name"))
    return [_promised(job, holds[job.name], names) if job.name in holds else job for job in jobs]


def _promised(job: Job, held: Sequence[HeldReplica], nodes: Set[str]) -> Job:
    if job.running or not all(replica.node in nodes for replica in held):
        return job
    if len(held) not in (job.elastic.sizes if job.elastic else (job.replicas,)):
        return job
    # Device numbers don't last from one epoch to the next, so the instance chooses them again.
    return revised(job, promised=Promise(replicas=tuple(HeldReplica(node=replica.node) for replica in held)))
