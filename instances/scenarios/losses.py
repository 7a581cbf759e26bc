"""Nodes that go, and what becomes of the jobs on them."""

from collections import Counter
from collections.abc import Iterable, Set

from instances.cluster import GpuType
from instances.errors import InputError, counted
from instances.instance import Instance
from instances.jobs import HeldReplica, Job, Running
from instances.limits import MAX_SECONDS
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
    return job.model_copy(update={"running": None} | _run_times(instance, job, job.running))


def _run_times(instance: Instance, job: Job, running: Running) -> dict[str, object]:
    """Cut to the work that remains or was not saved, and a restart. Where that is unknown, it starts over."""
    stated = instance.policy.runtime if job.runtime is None else job.runtime
    if running.remaining is None or not (whole := _whole_time(instance, job, running, stated)):
        return {}
    share = (running.remaining + running.since_checkpoint + job.restart_time) / whole
    times = {"runtime": _times(stated, share), "true_runtime": _times(job.true_runtime, share)}
    if running.remaining_upper is not None:
        return times | {"runtime_upper": _times(stated, share + (running.remaining_upper - running.remaining) / whole)}
    return times | ({} if job.runtime_upper is None else {"runtime_upper": None})


def _whole_time(instance: Instance, job: Job, running: Running, stated: object) -> float:
    """On its present hardware and at its present size; 0 if that can't be told."""
    node = instance.nodes_by_name[_pacing_replica(running).node]
    speed = instance.gpu_types.get(node.gpu_type or "", GpuType()).speed if job.uses_gpus else node.cpu_speed
    if isinstance(stated, dict):
        stated, speed = stated.get(node.gpu_type), 1
    if job.elastic:
        speed *= job.elastic.throughput(len(running.replicas)) / job.elastic.throughput(job.replicas)
    return stated / speed if isinstance(stated, int | float) else 0


def _times(runtime: object, share: float) -> object:
    if isinstance(runtime, dict):
        return {name: _times(time, share) for name, time in runtime.items()}
    return min(round(runtime * share, 3), MAX_SECONDS) if isinstance(runtime, int | float) else runtime


def _pacing_replica(running: Running) -> HeldReplica:
    live = [replica for replica in running.replicas if replica]
    return next((replica for replica in live if replica.gpus), live[0])
