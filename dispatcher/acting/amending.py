"""What the dispatcher has learnt by trying, and the objects don't say, written into a reading."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from instances.importers.kubernetes.objects import Object, key_of, node_of, uid_of
from instances.importers.kubernetes.pods import UNTOUCHABLE
from instances.importers.kubernetes.reading import Reading
from instances.importers.kubernetes.settings import Dispatch
from instances.jobs import Job
from instances.plan import Reason


def amended(
    reading: Reading, settings: Dispatch, now: float, spared: Collection[str], refused: Mapping[str, Reason]
) -> Reading:
    """Pods that won't exit, or can't be evicted, stay; those that can't be bound ask for no room. Both are by UID."""
    instance, jobs, waits = reading.instance, [], {}
    for job in instance.jobs:
        pods = reading.pods[job.name]
        if job.running and job.running.exiting:
            if exit_due(pods, settings) <= now:
                job = staying(job)
        elif job.running:
            if spared and any(uid_of(pod) in spared for pod in pods):
                job = job.model_copy(update=UNTOUCHABLE)
            if refused and job.damaged and _refusal(pods, refused):
                job = job.model_copy(update={"may_preempt": False})
        elif refused and (reason := _refusal(pods, refused)):
            waits.update(dict.fromkeys(map(key_of, pods), reason))
            continue
        jobs.append(job)
    changes: dict[str, object] = {}
    if waits or any(new is not old for new, old in zip(jobs, instance.jobs, strict=True)):
        changes["jobs"] = tuple(jobs)
    if not settings.moves and any(job.elastic or job.movable for job in jobs):
        changes["policy"] = instance.policy.capped({"moves": 0.0})
    if not changes:
        return reading
    pods_left = {job.name: reading.pods[job.name] for job in jobs}
    return replace(
        reading, instance=instance.model_copy(update=changes), pods=pods_left, refused={**reading.refused, **waits}
    )


def staying(job: Job) -> Job:
    """An exiting job, as one that keeps its room."""
    return job.model_copy(
        update={**UNTOUCHABLE, "running": job.running and job.running.model_copy(update={"exiting": False})}
    )


def with_jobs(reading: Reading, jobs: Sequence[Job]) -> Reading:
    """Jobs that have no pods."""
    if not jobs:
        return reading
    instance = reading.instance.model_copy(update={"jobs": (*reading.instance.jobs, *jobs)})
    return replace(reading, instance=instance, pods={**reading.pods, **{job.name: () for job in jobs}})


def exit_due(pods: Sequence[Object], settings: Dispatch) -> float:
    """When to stop counting on terminating pods to go. A `deletionTimestamp` is the end of the grace period."""
    ends = filter(None, (pod["metadata"].get("deletionTimestamp") for pod in pods))
    return max((datetime.fromisoformat(end).timestamp() for end in ends), default=float("inf")) + settings.exit_timeout


def _refusal(pods: Sequence[Object], refused: Mapping[str, Reason]) -> Reason | None:
    return next((refused[uid_of(pod)] for pod in pods if uid_of(pod) in refused and not node_of(pod)), None)
