"""What the jobs that run after the plan add to the objectives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from formulations.checker.gangs import Gang
from formulations.checker.layout import Layout
from formulations.checker.tables import Replicas
from formulations.problem import Flags, Floats, ragged
from formulations.standing import Change
from formulations.standing.basis import GIGABYTE
from formulations.standing.times import MAX_STRETCH


class Terms(NamedTuple):
    """`finish` is in hours from now, and so is `finish_upper`, which goes by the upper run time.

    The others are the job's part of the objectives of those names.
    """

    finish: float = 0.0
    cost: float = 0.0
    energy: float = 0.0
    completion: float = 0.0
    sla: float = 0.0
    locality: float = 0.0
    affinity: float = 0.0
    finish_upper: float = 0.0


class Sheet:
    """The terms of all jobs, each an array by job. They are 0 where a job is not `scored`."""

    def __init__(self, jobs: int) -> None:
        self.scored: Flags = np.zeros(jobs, bool)
        self.finish, self.finish_upper, self.cost, self.energy, self.locality, self.affinity = np.zeros((6, jobs))


def score_running(layout: Layout, gangs: Sequence[Gang], sheet: Sheet) -> None:
    """Enters the ordinary placements, and these gangs."""
    table, count = layout.tables, len(layout.tables.jobs)
    afresh, size = table.pending.copy(), layout.size.copy()
    for gang in gangs:
        index = table.job_index[gang.job.name]
        afresh[index], size[index] = gang.change in (Change.START, Change.MOVE), gang.size
    kept = [seat for gang in gangs if gang.change is Change.START for seat in gang.stayers]
    arrivals = layout.new.joined(table.replicas(kept))
    rows = arrivals.joined(table.replicas([seat for gang in gangs if gang.job.running for seat in gang.stayers]))
    job, kind, arriving = rows.job, table.kind[rows.node], slice(len(arrivals.job))
    time, time_upper = _times(layout, gangs, sheet)
    speed = np.where(afresh[job], table.speed(job, kind), 1)
    plain = time[job] / speed
    run = table.run(job, plain, size[job], kind)
    held, fetch = np.minimum(run, MAX_STRETCH * plain), _fetch(layout, arrivals, sheet)
    held[arriving] = run[arriving] + fetch
    paid = held * table.fraction(rows.role, kind)
    sheet.scored[job] = True
    np.maximum.at(sheet.finish, job, held + table.boot[kind])
    np.maximum(sheet.finish_upper, sheet.finish, out=sheet.finish_upper)
    if table.has_upper_times:
        longer = table.capped_run(job, time_upper[job] / speed, size[job], kind)
        longer[arriving] += fetch
        np.maximum.at(sheet.finish_upper, job, longer + table.boot[kind])
    sheet.cost += np.bincount(job, table.price[kind] * paid, count)
    sheet.energy += np.bincount(job, table.power[kind] * paid, count)
    if (wishing := table.wish[job] > 0).any():
        job, kind = job[wishing], kind[wishing]
        sheet.affinity += np.bincount(job, table.missed(table.wish[job], kind) / size[job], count)


def _times(layout: Layout, gangs: Sequence[Gang], sheet: Sheet) -> tuple[Floats, Floats]:
    """T or T′ by job, likely and upper. Enters the traffic, which depends on it."""
    standing, table = layout.standing, layout.tables
    spread = np.zeros(len(table.jobs), np.int64)
    placed = np.flatnonzero(np.bincount(layout.ordinary.job))
    for index in placed[layout.size[placed] > 1].tolist():
        spread[index] = standing.cluster.spread([each.node for each in layout.listed[table.jobs[index].name].replicas])
    unusual = [table.job_index[gang.job.name] for gang in gangs]
    distances = [standing.cluster.spread(seat.node for seat in gang.seats) for gang in gangs]
    spread[unusual] = distances

    def times(upper: bool) -> Floats:
        time = np.zeros(len(table.jobs))
        time[placed] = table.time(placed, layout.gpu_type[placed], layout.size[placed], spread[placed], upper=upper)
        for index, gang, distance in zip(unusual, gangs, distances, strict=True):
            time[index] = standing.time(gang.job, gang.change, gang.gpu_type, gang.size, distance, upper=upper)
        return time

    time, apart = times(upper=False), np.flatnonzero(spread)
    sheet.locality[apart] += time[apart] * spread[apart] * [standing.traffic(job) for job in table.each(apart)]
    return time, times(upper=True) if table.has_upper_times else time


def _fetch(layout: Layout, arrivals: Replicas, sheet: Sheet) -> Floats:
    """The hours by replica. Enters the egress and the distance to the data."""
    standing, table = layout.standing, layout.tables
    hours = np.zeros(len(arrivals.job))
    for row in np.flatnonzero(table.fetches[arrivals.job]).tolist():
        job, node = arrivals.job[row], table.nodes[arrivals.node[row]]
        hours[row], egress = standing.fetch(table.jobs[job], node.name, int(layout.size[job]))
        sheet.cost[job] += egress
    if table.reading.any():
        start, datasets, copies = table.reads
        reader, read = ragged(start, arrivals.job)

        def moved(dataset: int, node: int) -> float:
            return copies[dataset].size * copies[dataset].distance(table.nodes[node].name)

        each = np.bincount(reader, table.distances.values(moved, datasets[read], arrivals.node[reader]), len(hours))
        sheet.locality += np.bincount(arrivals.job, each / GIGABYTE / layout.size[arrivals.job], len(table.jobs))
    return hours
