"""Faults in where a job says that it runs, or has been promised room."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, repeat

from instances.cluster import Node
from instances.columns import Columns
from instances.errors import Fault, Suggester, counted, quote
from instances.jobs import Demand, HeldReplica, Job, Role


def unusual_holders(jobs: Columns[Job], nodes: Columns[Node]) -> list[tuple[int, Job]]:
    """The running and promised jobs that need a closer look. The rest, nearly all, are sound and name their devices."""
    unusual = dict(jobs.having("promised"))
    if "running" not in jobs.given:
        return list(unusual.items())
    gpus_up = nodes.kept("GPUs up", lambda: {node.name: node.gpus for node in nodes.rows if node.state != "launchable"})
    for field in ("roles", "elastic", "gpu_memory"):
        unusual.update((index, job) for index, job in jobs.having(field) if job.running)
    runs = jobs.inner("running")
    replicas, sizes, counts = runs.models.inner("replicas"), jobs.column("replicas"), jobs.column("count")
    owner = list(map(runs.owner.__getitem__, replicas.owner))
    odd = {
        index
        for index, listed in zip(runs.owner, runs.models.column("replicas"), strict=True)
        if len(listed) != sizes[index] or counts[index] is not None or not all(listed)
    }
    cases = list(
        zip(
            map(jobs.column("gpus").__getitem__, owner),
            map(gpus_up.get, replicas.models.column("node"), repeat(-1)),
            *map(replicas.models.column, ("gpus", "role")),
            strict=True,
        )
    )
    if faulty := {case for case in set(cases) if not _is_usual(*case)}:
        odd.update(compress(owner, map(faulty.__contains__, cases)))
    return sorted((unusual | {index: jobs.rows[index] for index in odd}).items())


def _is_usual(asked: float, present: int, devices: Sequence[int], role: str | None) -> bool:
    return role is None and len(devices) == len({*devices}) == math.ceil(asked) and max(devices, default=-1) < present


def holding_faults(job: Job, field: str, nodes: Mapping[str, Node], suggester: Suggester) -> Iterator[Fault]:
    """`field` is `running` or `promised`; the paths start inside it."""
    replicas = getattr(job, field).replicas
    if job.count is not None:
        yield (), "cannot go with `count`; list each such job by itself"
    if field == "promised" and job.running:
        yield (), "a job that is running needs no promise"
    if cause := _wrong_size(job, len(replicas)):
        yield ("replicas",), cause
        return
    if not any(replicas):
        yield ("replicas",), "every replica is lost; leave `running` out, and the job is pending"
    for rank, (demand, replica) in enumerate(zip(job.demands_by_rank(len(replicas)), replicas, strict=True)):
        if replica is None:
            continue
        node = nodes.get(replica.node)
        if node is None:
            yield ("replicas", rank, "node"), _unknown_node(replica.node, nodes, suggester)
        elif node.state == "launchable" and field == "running":
            yield ("replicas", rank, "node"), f"{quote(node.name)} is launchable, so nothing runs on it yet"
        elif replica.gpus and (cause := _wrong_devices(demand, replica.gpus, node)):
            yield ("replicas", rank, "gpus"), cause
        if replica.role and (cause := _wrong_role(job, demand, replica, suggester)):
            yield ("replicas", rank, "role"), cause


def _wrong_size(job: Job, listed: int) -> str | None:
    if (elastic := job.elastic) and not job.roles:
        if listed in elastic.sizes:
            return None
        steps = f" in steps of {elastic.step}" if elastic.step > 1 else ""
        return f"lists {counted(listed, 'replica')}, but the job's sizes are {elastic.min} to {elastic.max}{steps}"
    size = sum(role.replicas for role in job.roles) if job.roles else job.replicas
    if listed == size:
        return None
    advice = "write null for one that is lost" if listed < size else "set `replicas` on the job"
    return f"lists {counted(listed, 'replica')}, but the job has {size}; {advice}"


def _unknown_node(name: str, nodes: Mapping[str, Node], suggester: Suggester) -> str:
    if f"{name}-0" in nodes:
        return f"unknown node {quote(name)}; an entry with `count` stands for {quote(name + '-0')} and so on"
    return f"unknown node {quote(name)}{suggester.suggestion(name, nodes)}"


def _wrong_devices(demand: Demand, devices: tuple[int, ...], node: Node) -> str | None:
    if not demand.uses_gpus:
        return "the replica asks for no GPUs"
    if max(devices) >= node.gpus:
        return f"there is no device {max(devices)}: {quote(node.name)} has {counted(node.gpus, 'GPU')}, numbered from 0"
    if len(set(devices)) < len(devices):
        return "lists a device twice"
    needed = math.ceil(demand.gpus) or 1
    if len(devices) != needed and not len(devices) == node.gpus < needed:
        return f"lists {counted(len(devices), 'device')}, but the replica takes {needed}; these are indices"
    return None


def _wrong_role(job: Job, demand: Demand, replica: HeldReplica, suggester: Suggester) -> str | None:
    if not isinstance(demand, Role):
        return "the job has no `roles`"
    if replica.role is None or replica.role == demand.name:
        return None
    names = [role.name for role in job.roles]
    if replica.role not in names:
        return f"unknown role {quote(replica.role)}{suggester.suggestion(replica.role, names)}"
    return f"must be {quote(demand.name)}: replicas are listed role by role, in the order of `roles`"
