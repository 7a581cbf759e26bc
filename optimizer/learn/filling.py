"""Predicted run times, written into the jobs that state none."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from instances.bulk import revised
from instances.cluster import GpuType
from instances.collector import collector_paused
from instances.errors import counted, quote
from instances.instance import Instance, columns_of, with_jobs
from instances.jobs import Job, Running
from instances.limits import MAX_SECONDS
from optimizer.learn.runtimes import RuntimeModel

_NAMED = 3  # jobs, in a warning
_UNLISTED = GpuType()

Speeds = Mapping[str, float] | None


def with_predictions(instance: Instance, model: RuntimeModel, elapsed: Mapping[str, float] | None = None) -> Instance:
    """The instance with a predicted `runtime` and `runtime_upper` for each job that states no run time.

    `elapsed` is how many seconds running jobs have run, by name: those get `remaining` and `remaining_upper` too. The
    result is an ordinary instance, whose `warnings` say which jobs were filled in and which were not.
    """
    if not (unknown := [job for job in instance.jobs if _states_none(job)]):
        return instance
    with collector_paused():
        filled = predicted(unknown, instance, model, [elapsed.get(job.name) for job in unknown] if elapsed else None)
        changed = {new.name: new for old, new in zip(unknown, filled, strict=True) if new is not old}
        jobs = [changed.get(job.name, job) for job in instance.jobs]
        return with_jobs(
            instance, jobs, _notes(model, list(changed), [j.name for j in unknown if j.name not in changed])
        )


def predicted(
    jobs: Sequence[Job], cluster: Instance, model: RuntimeModel, elapsed: Sequence[float | None] | None = None
) -> list[Job]:
    """These jobs as `with_predictions` leaves them: the very same object where it changes nothing.

    Only the nodes and GPU types of `cluster` count. `elapsed` is by position, and defaults to `since_checkpoint`.
    """
    filled, hardware = list(jobs), Hardware(cluster)
    rows = [row for row, job in enumerate(jobs) if _states_none(job)] if model.usable else []
    if not rows:
        return filled
    median, upper, speeds = model.predict([jobs[row] for row in rows])
    timed: list[tuple[int, Running, float, float]] = []
    for row, likely, high, learned in zip(rows, median.tolist(), upper.tolist(), speeds, strict=True):
        if math.isnan(likely) or math.isnan(high):
            continue
        job = jobs[row]
        filled[row] = revised(job, **run_times(likely, high, hardware.speeds(job, learned)))
        if job.running and (ran := _time_run(job.running, elapsed[row] if elapsed else None)) is not None:
            timed.append((row, job.running, ran, hardware.pace(job, job.running, learned)))
    if timed:
        at, runs, wall, pace = zip(*timed, strict=True)
        left, at_most, _ = model.remaining([jobs[row] for row in at], np.multiply(wall, pace).tolist())
        for row, running, likely, high in zip(at, runs, left / pace, at_most / pace, strict=True):
            if not math.isnan(likely + high):
                times = {"remaining": _seconds(likely), "remaining_upper": _seconds(max(likely, high))}
                filled[row] = revised(filled[row], running=revised(running, **times))
    return filled


def _states_none(job: Job) -> bool:
    if job.runtime is not None or job.runtime_upper is not None:
        return False
    return job.running is None or (job.running.remaining is None and not job.running.exiting)


def _time_run(running: Running, elapsed: float | None) -> float | None:
    """It has run for at least as long as its work has gone unsaved."""
    return max(elapsed, 0.0) if elapsed is not None else running.since_checkpoint or None


def run_times(likely: float, upper: float, speeds: Speeds) -> dict[str, Any]:
    times = {"runtime": likely, "runtime_upper": max(likely, upper)}
    if not speeds:
        return {field: _seconds(time) for field, time in times.items()}
    return {field: {name: _seconds(time / speed) for name, speed in speeds.items()} for field, time in times.items()}


def _seconds(time: float) -> float:
    """Whole, so that like jobs stay alike and the digest does not hang on the last bits of a logarithm."""
    return float(round(min(max(time, 1.0), MAX_SECONDS)))


class Hardware:
    def __init__(self, cluster: Instance) -> None:
        self._cluster = cluster

    def speeds(self, job: Job, learned: Speeds) -> Speeds:
        """On every type that the job accepts, since a `runtime` map rules out the others. None if none is learned."""
        if not learned or not job.uses_gpus:
            return None
        accepted = job.gpu_types or self._ordinary_types
        if learned.keys().isdisjoint(accepted):
            return None
        return {name: learned.get(name) or self._entry(name).speed for name in accepted}

    def pace(self, job: Job, running: Running, learned: Speeds) -> float:
        """How many seconds at speed 1 a running job gets through in one."""
        live = [replica for replica in running.replicas if replica]
        replica = next((each for each in live if each.gpus), live[0] if live else None)
        if replica is None or (node := self._cluster.nodes_by_name.get(replica.node)) is None:
            return 1.0
        pace = node.cpu_speed
        if job.uses_gpus:
            pace = (learned or {}).get(node.gpu_type or "") or self._entry(node.gpu_type or "").speed
        if job.elastic:
            pace *= job.elastic.throughput(len(running.replicas)) / job.elastic.throughput(job.replicas)
        return pace

    def _entry(self, name: str) -> GpuType:
        return self._cluster.gpu_types.get(name, _UNLISTED)

    @cached_property
    def _ordinary_types(self) -> Sequence[str]:
        """What a job without `gpu_types` accepts. Empty if some GPUs have no type, which a map could not name."""
        nodes = columns_of(self._cluster)[0]
        present = {name for name, gpus in zip(nodes.column("gpu_type"), nodes.column("gpus"), strict=True) if gpus}
        if None in present:
            return ()
        return sorted(name for name in present.union(self._cluster.gpu_types) if self._entry(name).kind == "gpu")


def _notes(model: RuntimeModel, filled: Sequence[str], declined: Sequence[str]) -> list[str]:
    notes = []
    if filled:
        notes.append(f"run times are predicted for {_some(filled)}")
    if declined:
        why = "" if model.usable else f". {' '.join(model.notes)}".rstrip(". ")
        notes.append(f"the model predicts no run time for {_some(declined)}, so `policy.runtime` stands{why}")
    return notes


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return f"{counted(len(names), 'job')}: {', '.join(map(quote, names[:_NAMED]))}{more}"
