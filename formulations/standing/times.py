"""How long a job takes, in hours."""

import math

from instances.jobs import Job

HOUR = 3600
MAX_STRETCH = 10  # A node is ruled out where restarts are expected to stretch a run more than this.
TIME_TOLERANCE = 1e-9
MAX_EXPONENT = 50  # far past MAX_STRETCH, and far from overflow


def expected_run(job: Job, runtime: float, interruptions_per_hour: float) -> float:
    """`runtime` with the restarts expected when the gang as a whole is interrupted at that rate."""
    if not interruptions_per_hour or job.never_ends:
        return runtime
    interval = job.checkpoint_interval
    exposure = interruptions_per_hour * (runtime if interval is None else min(interval / HOUR, runtime))
    if not exposure:
        return runtime
    exposure = min(exposure, MAX_EXPONENT)
    restart = min(interruptions_per_hour * (job.restart_time / HOUR), MAX_EXPONENT)
    return runtime * math.exp(restart) * math.expm1(exposure) / exposure


def upper_run(job: Job, runtime: float, upper: float, interruptions_per_hour: float) -> float:
    """`expected_run` by the upper time. Only `runtime` rules nodes out, so here the stretch is capped instead."""
    capped = min(expected_run(job, upper, interruptions_per_hour), MAX_STRETCH * upper)
    return max(expected_run(job, runtime, interruptions_per_hour), capped)


def seconds_left_at_most(job: Job) -> float:
    """What a running job states of its end, by the upper figure. Infinite if it states nothing."""
    if not job.running or job.running.remaining is None or job.never_ends:
        return math.inf
    return max(job.running.remaining, job.running.remaining_upper or 0)


def finishes(job: Job, runtime: float, interruptions_per_hour: float) -> bool:
    return expected_run(job, runtime, interruptions_per_hour) <= MAX_STRETCH * runtime


def slowing(job: Job, size: int, new_size: int) -> float:
    """What a change of size multiplies its time by."""
    return job.elastic.throughput(size) / job.elastic.throughput(new_size) if job.elastic else 1.0


def on_time(job: Job, finish: float) -> bool:
    return job.deadline is None or finish <= job.deadline / HOUR + TIME_TOLERANCE


def restart_loss(job: Job) -> float:
    """What stopping a running job costs, per unit of its weight."""
    return 1 + ((job.running.since_checkpoint if job.running else 0) / HOUR + job.restart_time / HOUR)
