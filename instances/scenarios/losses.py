"""Nodes that go, and what becomes of the jobs on them."""

from collections import Counter
from collections.abc import Iterable, Set

from instances.cluster import GpuType
from instances.errors import InputError, counted
from instances.instance import Instance
from instances.jobs import HeldReplica, Job, Running
from instances.scenarios.changes import Remove
from instances.scenarios.nodes import nodes_where


def remove(instance: Instance, change: Remove) -> Instance:
    """With a count, a planner would give up the nodes that hold least."""
    held = Counter(name for job in instance.jobs for name in _nodes_of(job))
    names = [node.name for node in reversed(nodes_where(instance, change.where))]
    return _without(instance, sorted(names, key=held.__getitem__), change)


def lose(instance: Instance, change: Remove) -> Instance:
    """With a count, a failure doesn't spare the busy nodes: it takes the first."""
    return _without(instance, [node.name for node in nodes_where(instance, change.where)], change)


def _without(instance: Instance, names: list[str], change: Remove) -> Instance:
    if change.count is not None and change.count > len(names):
        raise InputError(f"asks for {counted(change.count, 'node')}, but matches only {len(names):,}")
    gone = set(names[: change.count])
    jobs = (_bereft(instance, job, gone, change.jobs == "damage") for job in instance.jobs)
    nodes = tuple(node for node in instance.nodes if node.name not in gone)
    return instance.model_copy(update={"nodes": nodes, "jobs": tuple(filter(None, jobs))})


def _nodes_of(job: Job) -> Iterable[str]:
    holding = job.running or job.promised
    return (replica.node for replica in holding.replicas if replica) if holding else ()


def _bereft(instance: Instance, job: Job, gone: Set[str], damage: bool) -> Job | None:
    """None for a job that was on its way out anyway."""
    if gone.isdisjoint(_nodes_of(job)):
        return job
    if job.running is None:
        return job.model_copy(update={"promised": None})
    left = tuple(replica if replica and replica.node not in gone else None for replica in job.running.replicas)
    if any(left) and (damage or job.running.exiting):
        return job.model_copy(update={"running": job.running.model_copy(update={"replicas": left})})
    if job.running.exiting:
        return None
    return job.model_copy(update={"running": None, "runtime": _time_left(instance, job, job.running)})


def _time_left(instance: Instance, job: Job, running: Running) -> float | dict[str, float] | str | None:
    """Its `runtime`, cut to the work that remains or was not saved, and with a restart's share of time."""
    if running.remaining is None or job.never_ends:
        return job.runtime
    left = running.remaining + running.since_checkpoint + job.restart_time
    if job.elastic:
        left *= job.elastic.throughput(len(running.replicas)) / job.elastic.throughput(job.replicas)
    node = instance.nodes_by_name[_pacing_replica(running).node]
    if isinstance(job.runtime, dict):
        whole = job.runtime.get(node.gpu_type or "")
        return {name: time * left / whole for name, time in job.runtime.items()} if whole else job.runtime
    return left * (instance.gpu_types.get(node.gpu_type or "", GpuType()).speed if job.uses_gpus else node.cpu_speed)


def _pacing_replica(running: Running) -> HeldReplica:
    live = [replica for replica in running.replicas if replica]
    return next((replica for replica in live if replica.gpus), live[0])
