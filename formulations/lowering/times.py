"""`Standing.time` of many starts at once."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from formulations.lowering.arrays import flags, floats
from formulations.lowering.roster import Roster
from formulations.problem import Floats, Ints
from formulations.rows import groups
from formulations.standing import Standing
from formulations.standing.times import HOUR, slowing
from instances.jobs import Job


def start_times(
    standing: Standing, roster: Roster, template: Ints, gpu_type: Ints, size: Ints, spread: Ints, *, upper: bool = False
) -> Floats:
    leaders = roster.leaders
    time = _runtimes(standing, roster.column("runtime"), standing.policy.runtime, template, gpu_type)
    if upper:
        stated = [None if job.never_ends else job.runtime_upper for job in leaders]
        time = np.maximum(time, _runtimes(standing, stated, 0.0, template, gpu_type))

    def scale(applies: Callable[[Job], object], by: Ints, factor: Callable[[Job, int], float]) -> None:
        rows = np.flatnonzero(flags(map(applies, leaders))[template])
        first, which = groups(template[rows], by[rows])
        jobs = map(leaders.__getitem__, template[rows[first]].tolist())
        time[rows] *= floats(map(factor, jobs, by[rows[first]].tolist()))[which]

    given, slowed = standing.columns.given, standing.policy.spread_slowdown
    if "elastic" in given:
        scale(lambda job: job.elastic and not job.never_ends, size, lambda job, size: slowing(job, job.replicas, size))
    if slowed or "spread_slowdown" in given:
        scale(lambda job: slowed or job.spread_slowdown, spread, standing.slowdown)
    return time


def _runtimes(standing: Standing, stated: Sequence[Any], default: float, template: Ints, gpu_type: Ints) -> Floats:
    """At the stated size."""
    names = [name or "" for name in standing.gpu_types]
    seconds = floats(default if each is None else each if isinstance(each, float) else np.nan for each in stated)
    time = seconds[template] / HOUR / floats(entry.speed for entry in standing.gpu_types.values())[gpu_type]
    time[flags(isinstance(each, str) for each in stated)[template]] = standing.policy.horizon / HOUR
    mapped = np.isnan(time)
    pairs = zip(template[mapped].tolist(), gpu_type[mapped].tolist(), strict=True)
    time[mapped] = floats([stated[job].get(names[on], default) for job, on in pairs]) / HOUR
    return time
