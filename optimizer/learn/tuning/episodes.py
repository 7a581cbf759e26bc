"""Parts of a trace as instances of their own: the earlier stretch, windows of it, and the later one."""

import math
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any, NamedTuple

from instances.bulk import revised
from instances.instance import Instance
from instances.jobs import Job
from optimizer.replay.engine.life import is_endless

_MOST_WINDOWS = 6
_SLIGHT, _MOST_THINNED = 0.03, 10  # of the smallest jobs, which make that share of the work, as few as one in ten stay


class Sample(NamedTuple):
    """The part of a job's work that an episode holds, and how many jobs it stands for."""

    part: float = 1.0
    jobs: int = 1


class Episode(NamedTuple):
    """Arrivals cease at `length`. Only the jobs in `judged` count for times and deadlines."""

    instance: Instance
    length: float
    judged: Mapping[str, Sample]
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
    return Episode(_from(start, instance, [*endless, *own]), length, {job.name: Sample() for job in own}, seed)


def windows(instance: Instance, end: float, size: int, seed: int) -> list[Episode]:
    """Of about `size` arrivals each, spread evenly. Each has a seed of its own, which every policy meets."""
    kept = _thinned(instance, min(len(instance.jobs) // (size * _MOST_WINDOWS), _MOST_THINNED))
    times = sorted(job.arrives for job in instance.jobs if job.name in kept)
    cuts = max(len(times) // size, 1)
    edges = sorted({times[len(times) * cut // cuts] for cut in range(cuts)} | {end})
    count = min(len(edges) - 1, _MOST_WINDOWS)
    chosen = [int((at + 0.5) * (len(edges) - 1) / count) for at in range(count)]
    return [_window(instance, kept, edges[at], edges[at + 1], seed + at) for at in chosen]


def _thinned(instance: Instance, step: int) -> dict[str, int]:
    """The jobs that stay, each with the number that it stands for. Most jobs are slight, and cost as much to replay."""
    kept = dict.fromkeys(instance.jobs_by_name, 1)
    ending = [job for job in instance.jobs if _length(job, instance) < math.inf]
    if step < 2 or not ending:
        return kept
    work = {job.name: sum(d.replicas * (d.gpus or 1) for d in job.demands) * _length(job, instance) for job in ending}
    order, most = sorted(work, key=work.__getitem__), _SLIGHT * sum(work.values())
    slight = {
        name for name, total in zip(order, accumulate(map(work.__getitem__, order)), strict=True) if total <= most
    }
    for due in (False, True):
        line = [job for job in ending if job.name in slight and (job.deadline is not None) == due]
        for at, job in enumerate(sorted(line, key=lambda job: job.arrives)):
            kept[job.name] = 0 if at % step else min(step, len(line) - at)
    return {name: count for name, count in kept.items() if count}


def _window(instance: Instance, kept: Mapping[str, int], start: float, end: float, seed: int) -> Episode:
    """The work that would fall between the two if no job waited, with that of the jobs under way at the start.

    So the cluster is as full as it was, and one long job does not make the whole bill. The scheduler is still told how
    long each job has to go, and a policy that delays work has to do all of it later.
    """
    jobs, judged = [], {}
    for job in map(instance.jobs_by_name.__getitem__, kept):
        length = _length(job, instance)
        if job.arrives >= end or (job.arrives < start and job.arrives + length <= start):
            continue
        inside = min(job.arrives + length, end) - max(job.arrives, start)
        is_cut = job.arrives + length > end
        if job.arrives >= start:
            judged[job.name] = Sample(inside / length if is_cut and length < math.inf else 1.0, kept[job.name])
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
