"""One episode under one policy."""

from collections.abc import Iterator

import numpy as np

from formulations.standing.times import HOUR
from instances.instance import Instance
from instances.jobs import Job
from instances.policy import Policy
from optimizer.learn.tuning.episodes import Episode, true_runtime
from optimizer.learn.tuning.results import Outcome
from optimizer.replay.engine.life import is_endless
from optimizer.replay.replaying import simulate
from optimizer.replay.results import JobResult, Replay


def played(match: tuple[Episode, Policy], *, epoch: float, forecast: bool) -> Outcome:
    episode, policy = match
    replay = simulate(episode.instance, policy=policy, epoch=epoch, seed=episode.seed, forecast=forecast)
    return outcome_of(episode, replay)


def outcome_of(episode: Episode, replay: Replay) -> Outcome:
    jobs, samples = episode.instance.jobs_by_name, episode.judged
    judged = [each for each in replay.jobs if each.name in samples for _ in range(samples[each.name].jobs)]
    ends = {each.name: _end(each, samples[each.name].part) for each in judged}
    due = [(ends[each.name], each.deadline) for each in judged if each.deadline is not None]
    waits = [(replay.seconds if each.start is None else each.start) - each.arrives for each in judged] or [0.0]
    takes = [end - each.arrives for each in judged if (end := ends[each.name]) is not None] or [0.0]
    return Outcome(
        jobs=len(judged),
        unfinished=sum(not _is_served(each, jobs[each.name]) for each in replay.jobs),
        deadlines=len(due),
        missed=sum(end is None or end > deadline + 1e-6 for end, deadline in due),
        bill=replay.bill,
        surcharge=sum(_surcharges(episode, replay)),
        mean_wait=float(np.mean(waits)),
        p95_wait=float(np.percentile(waits, 95)),
        mean_completion=float(np.mean(takes)),
        p95_completion=float(np.percentile(takes, 95)),
    )


def _end(result: JobResult, part: float) -> float | None:
    """Of the whole job, if it went on at the pace of the part that was replayed."""
    if result.start is None or result.end is None:
        return None
    return result.start + (result.end - result.start) / part


def _is_served(result: JobResult, job: Job) -> bool:
    return result.outcome == "done" or (result.outcome == "running" and is_endless(job, job.true_runtime))


def _surcharges(episode: Episode, replay: Replay) -> Iterator[float]:
    """Once arrivals cease, cheap nodes fall free as they never would in life.

    So the part of a job that its wait pushed past that moment is priced as on the dearest node that it could have had.
    So is the wait of an endless job, whose lost hours are never made up.
    """
    instance, prices = episode.instance, dict[str | None, float]()
    for node in instance.nodes:
        if node.gpus:
            prices[node.gpu_type] = max(prices.get(node.gpu_type, 0.0), node.price / node.gpus)
    for each in replay.jobs:
        job = instance.jobs_by_name[each.name]
        if each.start is not None and is_endless(job, job.true_runtime):
            hourly = max(_open_to(job, prices).values(), default=0.0)
            yield each.gpus * hourly * (each.start - each.arrives) / HOUR
        elif each.start is not None and each.end is not None and each.end > max(each.start, episode.length):
            pushed = min(each.start - each.arrives, each.end - episode.length) / (each.end - each.start)
            dearest = each.gpus * _dearest(job, instance, prices)
            yield min(pushed, 1.0) * max(dearest - each.cost, 0.0)


def _dearest(job: Job, instance: Instance, prices: dict[str | None, float]) -> float:
    """For each of its GPUs."""
    runtime, costs = true_runtime(job, instance), [0.0]
    for name, price in _open_to(job, prices).items():
        speed = instance.gpu_types[name].speed if name in instance.gpu_types else 1.0
        costs.append(price * (runtime.get(name, 0.0) if isinstance(runtime, dict) else runtime / speed) / HOUR)
    return max(costs)


def _open_to(job: Job, prices: dict[str | None, float]) -> dict[str | None, float]:
    return {name: price for name, price in prices.items() if not job.gpu_types or name in job.gpu_types}
