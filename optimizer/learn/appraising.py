"""How well a history's newest jobs are predicted from those that had ended before them, beside simple guesses."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from formulations.problem import Floats
from instances.importers.traces import read_trace
from instances.jobs import Job
from optimizer.learn.history import Finished, of_trace
from optimizer.learn.runtimes import RuntimeModel, fit
from optimizer.learn.runtimes.records import fault_of

HELD_OUT = 0.2  # of the jobs, by when they started
FEWEST = 20  # on each side of the cut
_FEWEST_OF_A_USER = 5
_SHORTEST = 1.0  # seconds; keeps ratios finite


class Accuracy(NamedTuple):
    method: str
    error: float  # the median factor by which the likely time is off, either way
    within_twice: float  # the share of jobs for which that factor is 2 at most
    coverage: float  # the share that ended within their upper time
    margin: float  # the median of the upper time over the true one


class Appraisal(NamedTuple):
    learned_from: int
    tried_on: int
    declined: int  # of those tried on; the model's figures count `default` for them, as a plan would
    accuracies: Sequence[Accuracy]


def learn_runtimes(trace: str | Path, *, quantile: float = 0.9) -> RuntimeModel:
    """A model from any trace that `berth import trace` reads. Unless it is `usable`, its `notes` say why."""
    return fit(of_trace(read_trace(trace)), quantile=quantile)


def appraise(history: Sequence[Finished], quantile: float, default: float) -> Appraisal | None:
    """None if too few jobs lie on either side. `default` is the run time assumed without a model."""
    whole = [job for job in history if not job.cut_short and not fault_of(job)]
    if not whole:
        return None
    cut = float(np.quantile([job.ended - job.seconds for job in whole], 1 - HELD_OUT))
    past, later = [job for job in whole if job.ended <= cut], [job for job in whole if job.ended - job.seconds >= cut]
    if min(len(past), len(later)) < FEWEST:
        return None
    taken, speed = np.array([(job.seconds, job.speed) for job in later]).T
    plain = np.tile(default / speed, (2, 1))
    learned = _by_model(fit([job for job in history if job.ended <= cut], quantile=quantile, default=default), later)
    guesses = {
        "learned": np.where(np.isnan(learned), plain, learned),
        "the user's median": _by_group(past, later, quantile, lambda job: job.user or job.queue) / speed,
        "one median for all": _by_group(past, later, quantile, lambda job: None) / speed,
        "policy.runtime": plain,
    }
    accuracies = [_accuracy(method, guess, taken) for method, guess in guesses.items()]
    return Appraisal(len(past), len(later), int(np.isnan(learned[0]).sum()), accuracies)


def _by_model(model: RuntimeModel, later: Sequence[Finished]) -> Floats:
    """[likely or upper, job], in seconds on the type where each ran."""
    fields = ("name", "user", "queue", "image", "replicas", "gpus")
    median, upper, speeds = model.predict(
        [Job.model_construct(**{f: getattr(job, f) for f in fields}) for job in later]
    )
    speed = [(learned or {}).get(job.gpu_type or "", job.speed) for job, learned in zip(later, speeds, strict=True)]
    return np.array([median, upper]) / np.array(speed)


def _by_group(
    past: Sequence[Finished], later: Sequence[Finished], quantile: float, key: Callable[[Finished], str | None]
) -> Floats:
    """[likely or upper, job], at speed 1. A group that is new or small gets the figures of all."""
    groups = defaultdict(list)
    for job in past:
        groups[key(job)].append(job.seconds * job.speed)
    levels = [0.5, quantile]
    overall = np.quantile(np.concatenate(list(groups.values())), levels)
    known = {name: np.quantile(times, levels) for name, times in groups.items() if len(times) >= _FEWEST_OF_A_USER}
    return np.array([known.get(key(job), overall) for job in later]).T


def _accuracy(method: str, guess: Floats, taken: Floats) -> Accuracy:
    likely, upper = np.maximum(guess, _SHORTEST) / np.maximum(taken, _SHORTEST)
    off = np.maximum(likely, 1 / likely)
    figures = np.median(off), np.mean(off <= 2), np.mean(upper >= 1), np.median(upper)
    return Accuracy(method, *map(float, figures))
