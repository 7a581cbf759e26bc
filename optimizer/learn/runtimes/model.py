"""A fitted model: what it predicts, and how it did on its own check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from instances.collector import collector_paused
from instances.errors import counted
from instances.jobs import Job
from optimizer.learn.runtimes.boosting import Forest
from optimizer.learn.runtimes.curves import LEVELS, LONGEST, SHORTEST, Floats, Integers, at_level, having_run, stretched
from optimizer.learn.runtimes.features import inputs_of, narrowest, plain_curves
from optimizer.learn.runtimes.kinds import Kind, traits_of
from optimizer.learn.runtimes.long_run import mixed
from optimizer.learn.runtimes.recent import Recent
from optimizer.learn.runtimes.speeds import STATED, Speeds

DEFAULT, BOOSTING = "default", "boosting"
METHODS = {
    DEFAULT: "the default run time",
    "global": "the median of all recent jobs",
    "user": "each user's recent median",
    "kind": "each kind of job's recent median",
    BOOSTING: "gradient boosting",
}
_FARTHEST_LOG = 50.0
_FEW = 64
_AT_ONCE = 1024  # kinds, so that their summaries stay in the cache


class Estimates(NamedTuple):
    """For each job: whole seconds at speed 1, or NaN; and the speeds of GPU types, where they are not as stated."""

    median: Floats
    upper: Floats
    speeds: Sequence[Mapping[str, float] | None]


class Score(NamedTuple):
    """On the logarithms of run times: the median's mean absolute `error`, and the upper quantile's `pinball` loss."""

    error: float
    pinball: float
    coverage: float


@dataclass(frozen=True, eq=False)
class RuntimeModel:
    """Of `jobs` jobs. `scores` are each method's on the newest `checked` of them, having learned from the others.

    `long_run` has a curve for each of `recent.rows`, if its predictions are mixed with those.
    """

    quantile: float
    jobs: int
    notes: tuple[str, ...]
    method: str = DEFAULT
    checked: int = 0
    scores: Mapping[str, Score] = field(default_factory=dict)
    stretch: float = 1.0
    speeds: Speeds = field(default=STATED, repr=False)
    recent: Recent = field(default_factory=lambda: Recent.of({}, 0), repr=False)
    forest: Forest | None = field(default=None, repr=False)
    long_run: Floats | None = field(default=None, repr=False)

    @property
    def usable(self) -> bool:
        return self.method != DEFAULT

    @property
    def summary(self) -> tuple[str, ...]:
        """Lines for a person: the method, and how each did. `notes` has the rest."""
        lines = [f"Predicts by {METHODS[self.method]}, from {counted(self.jobs, 'job')}."] if self.usable else []
        if self.long_run is not None:
            lines.append("Each prediction allows for the long run too, as the latest jobs may have been a burst.")
        if self.scores:
            lines.append(f"Checked on the newest {counted(self.checked, 'job')}, having learned from the older ones:")
        for method, (error, _, coverage) in self.scores.items():
            upper = "" if method == DEFAULT else f"; {coverage:.0%} ended within its {self.quantile:g} quantile"
            lines.append(f"  {METHODS[method]}: off by a factor of {np.exp(error):,.2f} on average{upper}")
        if any(self.speeds):
            whose = ["all jobs"] * bool(self.speeds.everyone)
            whose += [f"{counted(len(self.speeds.by_work), 'kind')} of job"] * bool(self.speeds.by_work)
            lines.append(f"GPU types' speeds differ from the stated ones for {' and for '.join(whose)}.")
        return tuple(lines)

    def predict(self, jobs: Sequence[Job]) -> Estimates:
        """How long each runs in all. Whatever run time it states is not looked at."""
        curves, speeds = self._curves(jobs)
        median, upper = (
            _whole(_exp(np.minimum(at_level(curves, level), self._most))) for level in (0.5, self.quantile)
        )
        return Estimates(median, upper, speeds)

    def remaining(self, jobs: Sequence[Job], elapsed: Sequence[float] | Floats) -> Estimates:
        """How much longer each runs, given that it has run for `elapsed` seconds at speed 1 and has not ended."""
        ran = np.asarray(elapsed, float)
        if ran.shape != (len(jobs),):
            raise ValueError(f"elapsed must have one time for each of the {counted(len(jobs), 'job')}")
        ran = np.clip(np.nan_to_num(ran), 0, LONGEST)
        curves, speeds = self._curves(jobs)
        logs = np.log(np.maximum(ran, np.exp(-_FARTHEST_LOG)))
        median, upper = (
            _whole(_exp(having_run(curves, logs, level, self._most)) - ran) for level in (0.5, self.quantile)
        )
        return Estimates(median, np.maximum(median, upper), speeds)

    def to_document(self) -> dict[str, Any]:
        from optimizer.learn.runtimes.documents import of_model

        return of_model(self)

    @cached_property
    def _most(self) -> float:
        """The logarithm of twice the longest run in its curves: a curve says little of what lies beyond that."""
        curves = (each for each in (self.recent.rows, self.long_run) if each is not None)
        return float(max(each[:, -1].max() for each in curves) + np.log(2))

    def _curves(self, jobs: Sequence[Job]) -> tuple[Floats, list[Mapping[str, float] | None]]:
        if not self.usable:
            return np.full((len(jobs), len(LEVELS)), np.nan), [None] * len(jobs)
        with collector_paused():
            places, gpus, speeds = self._looked_up(jobs)
        distinct, each = _distinct(np.vstack([places.T, np.unique(gpus, return_inverse=True)[1]]))
        curves = np.empty((len(distinct), len(LEVELS)))
        for first in range(0, len(distinct), _AT_ONCE):
            some = distinct[first : first + _AT_ONCE]
            curves[first : first + _AT_ONCE] = self._curves_of(places[some], gpus[some])
        return curves[each], speeds

    def _looked_up(self, jobs: Sequence[Job]) -> tuple[Integers, Floats, list[Mapping[str, float] | None]]:
        """Each job's groups, GPUs and speeds."""
        kinds = traits_of(jobs)
        speeds: list[Mapping[str, float] | None] = [None] * len(jobs)
        if any(self.speeds):
            by_kind = {kind: self.speeds.of(Kind._make(kind)) or None for kind in set(kinds)}
            speeds = [by_kind[kind] if job.uses_gpus else None for job, kind in zip(jobs, kinds, strict=True)]
        return self.recent.places_of(kinds), np.array([kind[-1] for kind in kinds]), speeds

    def _curves_of(self, places: Integers, gpus: Floats) -> Floats:
        summaries = self.recent.rows.take(places, axis=0)
        if self.forest is None:
            curves = plain_curves(summaries, self.method)
        else:
            curves = self.forest.curves(inputs_of(summaries, gpus, self.recent.seen))
        if self.long_run is not None:
            curves = mixed(curves, self.long_run[places[np.arange(len(places)), narrowest(summaries, self.method)]])
        return stretched(curves, self.stretch)


def _distinct(columns: Integers) -> tuple[Integers, Integers]:
    """One of each, and each column's place among those. Names that history has never seen are all alike."""
    if columns.shape[1] < _FEW:
        return np.arange(columns.shape[1]), np.arange(columns.shape[1])
    order = np.lexsort(columns)
    new = np.append(True, np.diff(columns[:, order]).any(axis=0))
    each = np.empty_like(order)
    each[order] = new.cumsum() - 1
    return order[new], each


def _exp(logs: Floats) -> Floats:
    return np.exp(np.minimum(logs, _FARTHEST_LOG))


def _whole(seconds: Floats) -> Floats:
    return np.clip(seconds, SHORTEST, LONGEST).round()
