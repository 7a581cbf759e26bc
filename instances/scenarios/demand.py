"""More pending jobs or fewer, in the same mix, with no random draw."""

from collections.abc import Iterator, Set
from itertools import count, islice

from instances.errors import InputError, counted
from instances.instance import Instance
from instances.jobs import Job
from instances.limits import MAX_JOBS, MAX_REPLICAS
from instances.scenarios.changes import Demand
from instances.scenarios.selecting import JOB_FIELDS, selected

_GOLDEN = (5**0.5 - 1) / 2


def scale(instance: Instance, change: Demand) -> Instance:
    pending = [job for job in instance.jobs if not (job.running or job.promised)]
    chosen = selected(pending, change.where, "pending job", JOB_FIELDS)
    total = int(len(chosen) * change.factor + 0.5)
    if len(instance.jobs) - len(chosen) + total > MAX_JOBS:
        raise InputError(f"makes more than the limit of {MAX_JOBS:,} jobs")
    if total == len(chosen) and change.factor != 1:
        raise InputError(f"{change.factor:g} times {counted(total, 'pending job')} rounds to as many as before")
    each, extra = divmod(total, len(chosen))
    if each * sum(job.replicas for job in chosen) > MAX_REPLICAS:
        raise InputError(f"makes more than the limit of {MAX_REPLICAS:,} replicas")
    times = {job.name: each + (place < extra) for place, job in enumerate(_evenly(chosen))}
    taken = instance.jobs_by_name.keys()
    jobs = (copy for job in instance.jobs for copy in islice(_copies(job, taken), times.get(job.name, 1)))
    return instance.model_copy(update={"jobs": tuple(jobs)})


def _evenly(jobs: list[Job]) -> list[Job]:
    """In an order of which every beginning is a fair sample, so that a larger factor only adds to a smaller's jobs.

    Multiples of the golden ratio fall evenly over the jobs sorted by size, and in step with no pattern in the file.
    """
    by_size = sorted(jobs, key=lambda job: (_gpus(job), job.queue or "", job.priority, _length(job)))
    picked: dict[int, None] = {}
    steps = count()
    while len(picked) < len(jobs):
        picked.setdefault(int((0.5 + next(steps) * _GOLDEN) % 1 * len(jobs)))
    return [by_size[index] for index in picked]


def _gpus(job: Job) -> float:
    return sum(demand.replicas * demand.gpus for demand in job.demands)


def _length(job: Job) -> float:
    if isinstance(job.runtime, dict):
        return min(job.runtime.values())
    return job.runtime if isinstance(job.runtime, int | float) else 0.0


def _copies(job: Job, taken: Set[str]) -> Iterator[Job]:
    yield job
    names = (f"{job.name}+{number}" for number in count(1))
    yield from (job.model_copy(update={"name": name}) for name in names if name not in taken)
