"""The model prices no wait for an exit, so a plan may seat a job behind one while room just as good stands free."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from dispatcher.acting.amending import staying
from dispatcher.acting.starts import Start, starts_of
from instances.cluster import Node
from instances.importers.kubernetes.reading import Reading
from instances.instance import Instance
from instances.jobs import Job
from optimizer import solving

_SECONDS = 0.2
_NO_CHANGES = {"evictions": 0.0, "moves": 0.0}


def shortcuts(waiting: Sequence[Start], reading: Reading, spoken_for: Collection[str]) -> list[Start]:
    """For those that can start now, on the same type of GPU at no higher price, and on no node that is spoken for."""
    instance = reading.instance
    policy = instance.policy_in_force
    if policy.limits.keys() - _NO_CHANGES.keys():  # such as `spend`, which only a whole plan can be held to
        return []
    planned = {start.name: [instance.nodes_by_name[each.node] for each in start.replicas] for start in waiting}
    held = {*spoken_for, *(node.name for nodes in planned.values() for node in nodes)}
    nodes = [
        node.model_copy(update={"state": "cordoned"}) if node.name in held else node
        for node in instance.nodes
        if node.state != "launchable"
    ]
    policy = policy.model_copy(update={"reservations": False, "limits": _NO_CHANGES})
    now = instance.model_copy(update={"nodes": nodes, "jobs": tuple(_jobs(instance, planned)), "policy": policy})
    found = starts_of(solving.solve(now, solver="greedy", time_limit=_SECONDS), replace(reading, instance=now))
    return [
        start
        for start in found
        if start.name in planned
        and _price([now.nodes_by_name[each.node] for each in start.replicas]) <= _price(planned[start.name])
    ]


def _jobs(instance: Instance, planned: dict[str, list[Node]]) -> Iterator[Job]:
    for job in instance.jobs:
        if job.running:
            yield staying(job) if job.running.exiting else job
        elif job.name in planned:
            seats = zip(job.demands_by_rank(job.replicas), planned[job.name], strict=False)
            types = tuple({node.gpu_type for demand, node in seats if demand.uses_gpus and node.gpu_type})
            yield job.model_copy(update={"may_preempt": False, "gpu_types": types or job.gpu_types})


def _price(nodes: Sequence[Node]) -> float:
    return sum(node.price for node in nodes)
