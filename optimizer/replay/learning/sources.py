"""Where predictions come from: a model learned before the replay, one learned during it, or both."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from instances.jobs import Job
from optimizer.learn.history import of_job
from optimizer.learn.runtimes import Learner, RuntimeModel

_LEAST_LEFT = 1.0  # seconds, so that a job is always short of its prediction


class Guess(NamedTuple):
    """Seconds at speed 1, for the whole job."""

    median: float
    upper: float
    speeds: Mapping[str, float] | None


class Sources:
    """With both, the earlier model gives the times wherever it can, and the later one the speeds that it has seen.

    The jobs that end first are the short ones, so what a replay learns of times is too hopeful for a long while.
    """

    def __init__(self, learned: RuntimeModel | None, learn: bool, default: float) -> None:
        self._learned = learned
        terms: dict[str, Any] = {} if learned is None else {"quantile": learned.quantile}
        self._learner = Learner(default=max(default, _LEAST_LEFT), **terms) if learn else None

    def observe(self, job: Job, gpu_type: str | None, seconds: float, ended: float, speed: float) -> None:
        if self._learner is not None:
            self._learner.observe(of_job(job, gpu_type, seconds, ended, speed=speed))

    def guesses(self, jobs: Sequence[Job], worked: Sequence[float]) -> list[Guess | None]:
        earlier = _guesses(self._learned, jobs, worked)
        later = _guesses(None if self._learner is None else self._learner.model, jobs, worked)
        return list(map(_joined, earlier, later))

    def notes(self) -> Iterator[str]:
        if self._learned is not None:
            yield from (f"the learned model: {note}" for note in self._learned.notes)
        if self._learner is not None:
            yield from (f"learning from the jobs that ended: {note}" for note in self._learner.model.notes)


def _guesses(model: RuntimeModel | None, jobs: Sequence[Job], worked: Sequence[float]) -> list[Guess | None]:
    if model is None or not model.usable:
        return [None] * len(jobs)
    median, upper, speeds = model.remaining(jobs, worked) if any(worked) else model.predict(jobs)
    return [
        Guess(done + max(left, _LEAST_LEFT), done + max(left, most, _LEAST_LEFT), speed)
        if math.isfinite(left + most)
        else None
        for done, left, most, speed in zip(worked, median.tolist(), upper.tolist(), speeds, strict=True)
    ]


def _joined(earlier: Guess | None, later: Guess | None) -> Guess | None:
    if earlier and later and later.speeds:
        return earlier._replace(speeds={**(earlier.speeds or {}), **later.speeds})
    return earlier or later
