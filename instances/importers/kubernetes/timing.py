"""The fields of a job that change as time passes."""

import math
from typing import NamedTuple

from instances.bulk import revised
from instances.importers.kubernetes.annotations import moment
from instances.importers.kubernetes.objects import Object
from instances.jobs import Job
from instances.limits import MAX_SECONDS

RUNNING_STEP = 60  # seconds between new figures for a running pod, of which there are thousands


class Times(NamedTuple):
    """Unix times."""

    created: float | None
    started: float | None
    deadline: float | None
    checkpointed: float | None


def times_of(pod: Object, deadline: float | None, checkpointed: float | None) -> Times:
    created, started = pod["metadata"].get("creationTimestamp"), (pod.get("status") or {}).get("startTime")
    return Times(moment(created) if created else None, moment(started) if started else None, deadline, checkpointed)


def at_time(job: Job, times: Times, now: float, speed: float = 1.0, gpu_type: str | None = None) -> tuple[Job, float]:
    """The job as it stands now, and until when. `speed` and `gpu_type` are of the node on which it runs."""
    changes: dict[str, object] = {}
    until = math.inf
    if times.deadline is not None and not job.never_ends:
        changes["deadline"], until = _whole(times.deadline - now, -MAX_SECONDS), math.floor(now) + 1
    if job.running is None:
        if times.created is not None:
            changes["waited"], until = _whole(now - times.created), math.floor(now) + 1
    elif job.preemptible or job.movable or job.runtime is not None:
        ran = 0.0 if times.started is None else _whole(now - times.started)
        progress = {"since_checkpoint": _unsaved(job, times, ran, now), "remaining": _left(job, ran, speed, gpu_type)}
        changes["running"] = revised(job.running, **progress)
        if times.started is not None or times.checkpointed is not None:
            until = min(until, now + min(RUNNING_STEP, max(1.0, ran)))
    return revised(job, **changes) if changes else job, until


def _unsaved(job: Job, times: Times, ran: float, now: float) -> float:
    if times.checkpointed is not None:
        since = _whole(now - times.checkpointed)
        return since if times.started is None else min(ran, since)
    if job.checkpoint_interval is None:
        return ran
    return ran % job.checkpoint_interval if job.checkpoint_interval else 0.0


def _left(job: Job, ran: float, speed: float, gpu_type: str | None) -> float | None:
    """Unknown once it has overrun its estimate."""
    if isinstance(job.runtime, dict):
        total = job.runtime.get(gpu_type or "", 0.0)
    else:
        total = job.runtime / speed if isinstance(job.runtime, float | int) else 0.0
    return min(total - ran, MAX_SECONDS) if total > ran else None


def _whole(seconds: float, least: float = 0) -> float:
    return float(min(max(math.floor(seconds), least), MAX_SECONDS))
