"""Jobs that have ended, which is all that run times are learned from."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from instances.jobs import Job

if TYPE_CHECKING:
    from instances.importers.traces import Trace


class Finished(NamedTuple):
    """A job that ran for `seconds` on `gpu_type`, whose stated `speed` that was, and `ended` then, on any one clock.

    `gpus` are per replica. One that was `cut_short`, as by an eviction, would have needed longer.
    """

    name: str
    user: str | None
    queue: str | None
    image: str | None
    replicas: int
    gpus: float
    gpu_type: str | None
    seconds: float
    ended: float
    speed: float = 1.0
    cut_short: bool = False


def of_job(
    job: Job, gpu_type: str | None, seconds: float, ended: float, *, speed: float = 1.0, cut_short: bool = False
) -> Finished:
    gpus = gpus_of(job) / job.replicas
    return Finished(
        job.name, job.user, job.queue, job.image, job.replicas, gpus, gpu_type, seconds, ended, speed, cut_short
    )


def gpus_of(job: Job) -> float:
    """Over all its replicas."""
    return sum(role.replicas * role.gpus for role in job.roles) if job.roles else job.replicas * job.gpus


def of_trace(trace: "Trace", speeds: Mapping[str, float] | None = None) -> list[Finished]:
    """Its jobs in order of ending, as if none had waited. `speeds` are those that the cluster states for its types."""
    if speeds is None:
        speeds = {name: entry.get("speed", 1.0) for name, entry in trace.setting.get("gpu_types", {}).items()}
    folded = {name.casefold(): (name, speed) for name, speed in speeds.items()}
    history = []
    for entry in trace.jobs:
        seconds, gpu_type = entry.get("true_runtime", entry.get("runtime")), _type_of(entry, trace)
        if isinstance(seconds, dict):
            gpu_type = gpu_type if gpu_type in seconds else next(iter(seconds))
            seconds = seconds[gpu_type]
        if isinstance(seconds, int | float):
            gpu_type, speed = folded.get(gpu_type.casefold(), (gpu_type, 1.0)) if gpu_type else (None, 1.0)
            who = entry["name"], entry.get("user"), entry.get("queue"), entry.get("image")
            history.append(Finished(*who, *_size(entry), gpu_type, seconds, entry["arrives"] + seconds, speed))
    return sorted(history, key=lambda job: job.ended)


def _type_of(entry: Mapping[str, Any], trace: "Trace") -> str | None:
    """In a plain CSV, a job that names one type ran on it."""
    named = entry.get("gpu_types", []) if trace.format == "csv" and entry.get("gpus") else []
    return trace.ran_on.get(entry["name"], named[0] if len(named) == 1 else None)


def _size(entry: Mapping[str, Any]) -> tuple[int, float]:
    parts = entry.get("roles") or [entry]
    replicas = sum(part.get("replicas", 1) for part in parts)
    return replicas, sum(part.get("replicas", 1) * part.get("gpus", 0) for part in parts) / replicas
