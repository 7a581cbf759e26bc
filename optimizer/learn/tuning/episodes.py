"""Parts of a trace as instances of their own: the earlier stretch, windows of it, and the later one."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from instances.bulk import revised
from instances.instance import Instance
from instances.jobs import Job
from optimizer.replay.engine.life import is_endless

_MOST_WINDOWS = 6


class Episode(NamedTuple):
    """Arrivals cease at `length`. Only the jobs in `judged` count for times and deadlines.

    For each of them it has the part of the job's work that the episode holds.
    """

    instance: Instance
    length: float
    judged: Mapping[str, float]
    seed: int


def split_time(instance: Instance, held_out: float) -> float:
    """From when on about that share of the jobs arrive."""
    times = sorted(job.arrives for job in instance.jobs)
    return times[min(round(len(times) * (1 - held_out)), len(times) - 1)] if times else 0.0


def known_at(instance: Instance, time: float) -> Instance:
    """The jobs that had arrived. Of a run time that was not stated, no more is known than had passed."""
    jobs = []
    for job in instance.jobs:
        if job.arrives < time:
            job = _unplaced(job)
            hidden = job.true_runtime is not None and job.arrives + _length(job, instance) > time
            jobs.append(_lasting(job, time - job.arrives, instance) if hidden else job)
    stock_outs = tuple(each for each in instance.replay.stock_outs if each.start < time)
    return instance.model_copy(update={"jobs": jobs, "replay": revised(instance.replay, stock_outs=stock_outs)})


def stretch(instance: Instance, start: float, seed: int) -> Episode:
    """The jobs that arrive from `start` on, each to its end, on a cluster that has only the endless ones already."""
    own = [job for job in instance.jobs if job.arrives >= start]
    endless = [_unplaced(job) for job in instance.jobs if job.arrives < start and is_endless(job, job.true_runtime)]
    length = max(job.arrives for job in own) - start
    return Episode(_from(start, instance, [*endless, *own]), length, {job.name: 1.0 for job in own}, seed)


def windows(instance: Instance, end: float, size: int, seed: int) -> list[Episode]:
    """Of about `size` arrivals each, spread evenly. Each has a seed of its own, which every policy meets."""
    times = sorted(job.arrives for job in instance.jobs)
    cuts = max(len(times) // size, 1)
    edges = sorted({times[len(times) * cut // cuts] for cut in range(cuts)} | {end})
    count = min(len(edges) - 1, _MOST_WINDOWS)
    chosen = [int((at + 0.5) * (len(edges) - 1) / count) for at in range(count)]
    return [_window(instance, edges[at], edges[at + 1], seed + at) for at in chosen]


def _window(instance: Instance, start: float, end: float, seed: int) -> Episode:
    """The work that would fall between the two if no job waited, with that of the jobs under way at the start.

    So the cluster is as full as it was, and one long job does not make the whole bill. The scheduler is still told how
    long each job has to go, and a policy that delays work has to do all of it later.
    """
    jobs, judged = [], {}
    for job in instance.jobs:
        length = _length(job, instance)
        if job.arrives >= end or (job.arrives < start and job.arrives + length <= start):
            continue
        inside = min(job.arrives + length, end) - max(job.arrives, start)
        is_cut = job.arrives + length > end
        if job.arrives >= start:
            judged[job.name] = inside / length if is_cut and length < math.inf else 1.0
        if is_cut or job.arrives < start:
            left = 1 - max(start - job.arrives, 0) / length
            stated = {name: _scaled(getattr(job, name), left) for name in ("runtime", "runtime_upper")}
            job = revised(_lasting(job, inside, instance), **stated)
        jobs.append(job)
    return Episode(_from(start, instance, jobs), end - start, judged, seed)


def _from(start: float, instance: Instance, jobs: Iterable[Job]) -> Instance:
    """With the clock set back by `start`."""

    def earlier(time: float | None) -> float | None:
        return None if time is None else max(time - start, 0.0)

    moved = [
        revised(job, arrives=earlier(job.arrives), deadline=None if job.deadline is None else job.deadline - start)
        for job in jobs
    ]
    nodes = [revised(node, closes_in=earlier(node.closes_in)) if node.closes_in else node for node in instance.nodes]
    stock_outs = tuple(
        revised(each, start=earlier(each.start), end=earlier(each.end))
        for each in instance.replay.stock_outs
        if each.end is None or each.end > start
    )
    replay = revised(instance.replay, stock_outs=stock_outs)
    return instance.model_copy(update={"jobs": moved, "nodes": nodes, "replay": replay})


def _unplaced(job: Job) -> Job:
    """One that had its room at the start is placed by each policy for itself, with what it has left to do."""
    if job.running and (job.running.exiting or job.running.remaining is not None):
        left = 0.0 if job.running.exiting else job.running.remaining
        job = revised(job, runtime=left, runtime_upper=None, true_runtime=None)
    return revised(job, running=None, promised=None) if job.running or job.promised else job


def true_runtime(job: Job, instance: Instance) -> Any:
    return next(each for each in (job.true_runtime, job.runtime, instance.policy.runtime) if each is not None)


def _length(job: Job, instance: Instance) -> float:
    """Seconds at speed 1, or on the fastest type that it names."""
    runtime = true_runtime(job, instance)
    return math.inf if isinstance(runtime, str) else min(runtime.values()) if isinstance(runtime, dict) else runtime


def _lasting(job: Job, seconds: float, instance: Instance) -> Job:
    length = _length(job, instance)
    runtime = seconds if length == math.inf else _scaled(true_runtime(job, instance), seconds / length)
    return revised(job, true_runtime=runtime)


def _scaled(runtime: Any, factor: float) -> Any:
    if isinstance(runtime, dict):
        return {name: time * factor for name, time in runtime.items()}
    return runtime if runtime is None or isinstance(runtime, str) else runtime * factor
