"""The figures of a replay that has run."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from formulations.standing.times import HOUR
from instances.bulk import assembled
from instances.errors import counted, quote
from instances.jobs import Job
from optimizer.replay.engine.gangs import Gangs
from optimizer.replay.engine.life import MOST_FRUITLESS_STOPS, Life
from optimizer.replay.engine.loop import Engine
from optimizer.replay.results import Costs, Counts, Deadlines, Ending, GpuHours, JobResult, Outcome, QueueResult, Times

_NAMES_SHOWN = 3


def figures(engine: Engine, jobs: Sequence[Job], ending: Ending) -> dict[str, Any]:
    """The fields of a `Replay` that follow from the run."""
    gangs, now = engine.gangs, engine.agenda.now
    lives, costs = list(gangs.lives.values()), _costs(gangs, now)
    bill = _tidy(costs.on_demand + costs.spot + costs.fixed + costs.egress)
    results = {job.name: _job(job, gangs.lives.get(job.name), now, ending) for job in jobs}
    by_queue: dict[str | None, list[Life]] = defaultdict(list)
    for life in lives:
        by_queue[life.state.job.queue].append(life)
    queues = [
        QueueResult(
            name=name,
            jobs=len(members),
            useful_gpu_hours=_tidy(sum(life.useful for life in members) / HOUR),
            cost=_tidy(sum(life.cost for life in members)),
            **_service(members, results, now),
        )
        for name, members in sorted(by_queue.items(), key=lambda pair: (pair[0] is None, pair[0]))
    ]
    counts = {"launches": gangs.fleet.launches, "interruptions": gangs.fleet.interruptions, **gangs.counts}
    return {
        "seconds": now,
        "ending": ending,
        "bill": bill,
        "costs": costs,
        **_service(lives, results, now),
        "gpu_hours": _gpu_hours(gangs),
        "fairness": _fairness(lives, now),
        "counts": Counts(jobs=len(jobs), never_started=sum(each.start is None for each in results.values()), **counts),
        "queues": tuple(queues),
        "notes": (
            *_notes(list(results.values()), ending),
            *(note for each in engine.advisers for note in each.notes()),
        ),
        "timeline": engine.timeline.moments(bill),
        "jobs": tuple(results.values()),
    }


def _tidy(value: float) -> float:
    return round(value, 9) + 0.0


def _costs(gangs: Gangs, now: float) -> Costs:
    meters = gangs.fleet.meters
    return Costs(
        on_demand=_tidy(sum(meter.seconds * meter.node.price for meter in meters if not meter.node.spot) / HOUR),
        spot=_tidy(sum(meter.seconds * meter.node.price for meter in meters if meter.node.spot) / HOUR),
        fixed=_tidy(gangs.fleet.fixed_price * now / HOUR),
        egress=_tidy(gangs.egress),
        unused=_tidy(sum(meter.unused * meter.node.price for meter in meters) / HOUR),
    )


def _gpu_hours(gangs: Gangs) -> GpuHours:
    """The nodes' meters and the jobs' accounts are kept apart, so that they add up is a check on both."""
    meters, lives = gangs.fleet.meters, gangs.lives.values()
    seconds = {
        "up": sum(meter.seconds * meter.node.gpus for meter in meters),
        **{name: sum(getattr(meter, name) for meter in meters) for name in ("booting", "idle")},
        **{name: sum(getattr(life, name) for life in lives) for name in ("useful", "lost", "overhead")},
    }
    return GpuHours(**{name: _tidy(value / HOUR) for name, value in seconds.items()})


def _outcome(life: Life | None) -> Outcome:
    if life is None:
        return "not_arrived"
    if life.end is not None:
        return "done"
    if life.abandoned is not None:
        return "abandoned"
    return "running" if life.seats and life.start is not None else "waiting"


def _job(job: Job, life: Life | None, now: float, ending: Ending) -> JobResult:
    met = None
    if life is not None and job.deadline is not None:
        if life.end is not None:
            met = life.end <= job.deadline + 1e-6
        elif ending != "until" or job.deadline <= now or life.abandoned is not None:
            met = False
    return assembled(
        JobResult,
        name=job.name,
        start=life and life.start,
        end=life and life.end,
        arrives=job.arrives,
        outcome=_outcome(life),
        queue=job.queue,
        user=job.user,
        gpus=float(sum(demand.replicas * demand.gpus for demand in job.demands)),
        gpu_type=life and life.gpu_type,
        deadline=job.deadline,
        met_deadline=met,
        restarts=life.restarts if life else 0,
        cost=_tidy(life.cost) if life else 0.0,
    )


def _service(lives: Sequence[Life], results: dict[str, JobResult], now: float) -> dict[str, Any]:
    new = [results[life.state.name] for life in lives if not life.inherited]
    judged = [each for life in lives if (each := results[life.state.name]).met_deadline is not None]
    missed = [each for each in judged if not each.met_deadline]
    late = sum(max(0.0, (now if each.end is None else each.end) - (each.deadline or 0)) for each in missed)
    return {
        "waiting": _times([(now if each.start is None else each.start) - each.arrives for each in new]),
        "completion": _times([each.end - each.arrives for each in new if each.end is not None]),
        "deadlines": Deadlines(met=len(judged) - len(missed), missed=len(missed), hours_late=_tidy(late / HOUR)),
    }


def _times(seconds: Sequence[float]) -> Times:
    if not seconds:
        return Times()
    mean, p95 = math.fsum(seconds) / len(seconds), float(np.percentile(seconds, 95))
    return Times(count=len(seconds), mean=round(mean, 6), p95=round(p95, 6), max=round(max(seconds), 6))


def _fairness(lives: Sequence[Life], now: float) -> float:
    """Jain's index of the part of their time that jobs held seats: by queue, or else by user, or else one by one."""
    field = next((each for each in ("queue", "user") if len({getattr(x.state.job, each) for x in lives}) > 1), "name")
    seated: dict[str | None, float] = defaultdict(float)
    present: dict[str | None, float] = defaultdict(float)
    for life in lives:
        group = getattr(life.state.job, field)
        seated[group] += life.seated
        present[group] += (
            next(time for time in (life.end, life.abandoned, now) if time is not None) - life.state.arrived
        )
    parts = [seated[group] / time for group, time in present.items() if time > 0]
    squares = sum(part * part for part in parts)
    return _tidy(sum(parts) ** 2 / (len(parts) * squares)) if squares else 1.0


def _notes(results: Sequence[JobResult], ending: Ending) -> Iterator[str]:
    stuck = "could not start, with nothing left to wait for"
    fates = {
        "waiting": stuck if ending == "stuck" else "still waited at the end",
        "running": "still ran at the end",
        "not_arrived": "had not arrived by the end",
        "abandoned": f"gave up after {MOST_FRUITLESS_STOPS:,} stops in a row with no work saved",
    }
    for outcome, fate in fates.items():
        if names := [each.name for each in results if each.outcome == outcome]:
            more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
            yield f"{counted(len(names), 'job')} {fate}: {', '.join(map(quote, names[:_NAMES_SHOWN]))}{more}"
