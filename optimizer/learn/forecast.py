"""The mix of jobs likely to come, forecast from those that have arrived."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, ValidationError

from instances.errors import InputError, counted
from instances.expected import Expected
from instances.fields import Model, NonNegative, Version
from instances.jobs import Job

HALF_LIFE = 3 * 86_400.0  # seconds after which an arrival counts half
LEAST_JOBS = 20  # recent ones, by that weight, below which nothing is forecast
MOST_SHAPES = 48  # in a forecast
MOST_KINDS = 36  # of those, the most that are there just to stand for a number and type of GPUs
MOST_REMEMBERED = 1000


class _Shape(NamedTuple):
    gpus: float
    gpu_types: tuple[str, ...]
    cpu: float
    memory: float

    @property
    def kind(self) -> tuple[float, tuple[str, ...]]:
        return self.gpus, self.gpu_types

    def distance(self, other: "_Shape") -> float:
        pairs = ((self.cpu, other.cpu), (self.memory, other.memory))
        return sum(abs(mine - theirs) / max(mine, theirs) for mine, theirs in pairs if mine != theirs)

    def expected(self, count: float) -> Expected:
        """Validated, so that its numbers have the form, and its instance the digest, that they have when read back."""
        return Expected(count=count, **self._asdict())


class _Saved(Model):
    version: Version = 1
    at: float | None
    jobs: NonNegative
    shapes: Annotated[tuple[Expected, ...], Field(max_length=MOST_REMEMBERED)]


class Forecaster:
    """Counts the replicas that arrive by their shape, the recent ones more. Times are seconds, from any one origin."""

    def __init__(self) -> None:
        self._counts: dict[_Shape, float] = {}  # weighed as of `_at`, as is `_jobs`
        self._jobs = 0.0
        self._at: float | None = None
        self._mix: tuple[Expected, ...] | None = None
        self._left_out: dict[str, int] = {}

    def observe(self, job: Job, at: float) -> None:
        """Call it once for each job, with the time at which it arrived. The order need not be exact."""
        if not math.isfinite(at):
            self._leave_out("with no time of arrival")
        elif any(demand.gpu_memory and not demand.gpus for demand in job.demands):
            self._leave_out("with GPU memory in place of a number of GPUs")
        else:
            weight = self._weight(at)
            self._jobs += weight
            for shape, replicas in _shapes(job):
                self._counts[shape] = self._counts.get(shape, 0.0) + weight * replicas
            if len(self._counts) > MOST_REMEMBERED:
                self._counts = _merged(self._counts, MOST_REMEMBERED // 2)
            self._mix = None

    def expected(self, now: float) -> tuple[Expected, ...]:
        """The commonest first, with counts that add up to about 100. Empty if history is too short or too old."""
        if self._recent(now) < LEAST_JOBS:
            return ()
        if self._mix is None:
            counts = _merged(self._counts, MOST_SHAPES)
            total = math.fsum(counts.values()) or 1.0
            shares = ((shape, round(100 * counts[shape] / total, 3)) for shape in _commonest(counts))
            self._mix = tuple(shape.expected(share) for shape, share in shares if share)
        return self._mix

    def notes(self, now: float | None = None) -> tuple[str, ...]:
        """What forecasts leave out, and why there is none `now`."""
        notes = [f"the forecast leaves out {counted(jobs, 'job')} {why}" for why, jobs in self._left_out.items()]
        if now is not None and (recent := self._recent(now)) < LEAST_JOBS:
            notes.append(
                f"too little history to forecast the jobs to come: {int(recent)} recent of {LEAST_JOBS} needed"
            )
        return tuple(notes)

    def to_document(self) -> dict[str, Any]:
        shapes = [
            {**shape._asdict(), "gpu_types": list(shape.gpu_types), "count": n} for shape, n in self._counts.items()
        ]
        return {"version": 1, "at": self._at, "jobs": self._jobs, "shapes": shapes}

    @classmethod
    def from_document(cls, document: object) -> Self:
        """Raises `InputError` for what `to_document` did not write."""
        try:
            saved = _Saved.model_validate(document)
        except ValidationError as error:
            flaw = error.errors()[0]
            raise InputError(f"{'.'.join(map(str, ('forecast', *flaw['loc'])))}: {flaw['msg']}") from None
        forecaster = cls()
        forecaster._at, forecaster._jobs = saved.at, saved.jobs
        forecaster._counts = {_Shape(e.gpus, e.gpu_types, e.cpu, e.memory): e.count for e in saved.shapes}
        return forecaster

    def _leave_out(self, why: str) -> None:
        self._left_out[why] = self._left_out.get(why, 0) + 1

    def _weight(self, at: float) -> float:
        """From 1 to 2 for the latest, so that the counts need ageing only once a half-life."""
        if self._at is None:
            self._at = at
        if at - self._at > HALF_LIFE:
            fading = _faded(at - self._at)
            self._counts = {shape: count * fading for shape, count in self._counts.items() if count * fading > 1e-9}
            self._jobs, self._at = self._jobs * fading, at
        return _faded(self._at - at)

    def _recent(self, now: float) -> float:
        if self._at is None or not math.isfinite(now):
            return 0.0
        if self._at - now > HALF_LIFE:  # one arrival with a wrong date would outweigh all others until that date
            self._counts, self._jobs, self._at, self._mix = {}, 0.0, None, None
            self._leave_out("dated in the future, and all that came before")
            return 0.0
        return self._jobs * _faded(now - self._at)


def _faded(age: float) -> float:
    return math.pow(0.5, age / HALF_LIFE)


def _shapes(job: Job) -> Iterator[tuple[_Shape, int]]:
    """A job runs only on the types that a map of run times lists."""
    types = set(job.gpu_types)
    if isinstance(job.runtime, dict):
        types = (types & job.runtime.keys()) or set(job.runtime)
    for demand in job.demands:
        named = tuple(sorted(types)) if demand.gpus else ()
        yield _Shape(float(demand.gpus), named, float(demand.cpu), float(demand.memory)), demand.replicas


def _commonest(counts: Mapping[_Shape, float]) -> list[_Shape]:
    return sorted(counts, key=lambda shape: (-counts[shape], shape))


def _merged(counts: Mapping[_Shape, float], most: int) -> dict[_Shape, float]:
    """Each rare shape is counted as the nearest kept one that asks for the same GPUs, if there is one."""
    if len(counts) <= most:
        return dict(counts)
    kinds: dict[object, list[_Shape]] = {}
    ranked = _commonest(counts)
    for shape in ranked:
        kinds.setdefault(shape.kind, []).append(shape)
    kept = list(dict.fromkeys((*_leaders(list(kinds.values()), counts), *ranked)))[:most]
    merged = dict.fromkeys(kept, 0.0)
    for shapes in kinds.values():
        if hosts := [shape for shape in shapes if shape in merged]:
            for shape in shapes:
                merged[shape if shape in merged else min(hosts, key=shape.distance)] += counts[shape]
    return merged


def _leaders(kinds: Sequence[Sequence[_Shape]], counts: Mapping[_Shape, float]) -> list[_Shape]:
    """The commonest shape of the kinds that ask for most GPUs in all. Large jobs are few, but are the ones shut out."""
    by_demand = sorted(kinds, key=lambda shapes: -max(shapes[0].gpus, 1) * sum(counts[shape] for shape in shapes))
    return [shapes[0] for shapes in by_demand[:MOST_KINDS]]
