"""How fast each GPU type really is: for all work, and for each kind of work that has been seen on several types.

Only runs of one kind and size are compared with each other, so a type that is given the long jobs doesn't look slow.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from optimizer.learn.runtimes.curves import SHORTEST, Floats, Integers
from optimizer.learn.runtimes.kinds import Kind, coded
from optimizer.learn.runtimes.records import Records

_FEWEST_WORKS = 3  # seen on several types, before they speak for all work
_PRIOR_VARIANCE = 0.5  # of the logarithm of a type's real speed over its stated one
_LEAST_VARIANCE = 1e-4
_MEDIAN_VARIANCE = np.pi / 2  # over that of a mean
_EVIDENCE = 14  # in chi-squared, over 2 for each type: chance gives that less than once in 10,000
_ROUNDS = 50


class Speeds(NamedTuple):
    """By GPU type. A type that is absent has its stated speed."""

    everyone: Mapping[str, float]
    by_work: Mapping[str, Mapping[str, float]]

    def of(self, kind: Kind) -> Mapping[str, float] | None:
        return (self.by_work and self.by_work.get(kind.work)) or self.everyone or None

    def log_at_speed_1(self, kind: Kind, gpu_type: str | None, seconds: float, stated: float) -> float:
        return float(np.log(max(seconds * (self.of(kind) or {}).get(gpu_type or "", stated), SHORTEST)))

    def applied(self, records: Records) -> Records:
        if not any(self):
            return records
        maps = [self.of(kind) or {} for kind in records.kinds]
        jobs = zip(records.jobs, records.kind.tolist(), strict=True)
        work = [job.seconds * maps[kind].get(job.gpu_type or "", job.speed) for job, kind in jobs]
        return replace(records, logs=np.log(np.maximum(work, SHORTEST)))


STATED = Speeds({}, {})


class _Cells(NamedTuple):
    """The runs of one kind on one type, for the kinds that ran on several. `squares` are about the `median`."""

    kind: Integers
    type: Integers
    runs: Integers
    median: Floats
    squares: Floats


def learned_speeds(records: Records, first: int) -> Speeds:
    """From that many of the oldest jobs."""
    runs = [place for place, job in enumerate(records.jobs[:first]) if job.gpu_type and not job.cut_short]
    jobs = [records.jobs[place] for place in runs]
    stated = {str(job.gpu_type): job.speed for job in jobs}  # the latest
    if len(stated) < 2:
        return STATED
    names, types = coded(str(job.gpu_type) for job in jobs)
    cells = _cells(records.kind[runs], types, np.log([job.seconds * stated[str(job.gpu_type)] for job in jobs]))
    if not (cells.runs > 1).any():
        return STATED
    works, work = coded(records.kinds[kind].work for kind in cells.kind)
    shared = _slowness(cells, np.zeros_like(work)) if len(works) >= _FEWEST_WORKS else np.zeros(len(work))
    own = _slowness(cells._replace(median=cells.median - shared), work)

    def speed(cell: int, slowness: float) -> dict[str, float]:
        name = names[cells.type[cell]]
        return {name: float(f"{np.clip(stated[name] * np.exp(-slowness), 0.001, 1e6):.4g}")}

    everyone: dict[str, float] = {}
    for cell in np.flatnonzero(shared).tolist():
        everyone |= speed(cell, shared[cell])
    by_work: dict[str, dict[str, float]] = {}
    for cell in np.flatnonzero(own).tolist():
        by_work.setdefault(works[work[cell]], dict(everyone)).update(speed(cell, shared[cell] + own[cell]))
    return Speeds(everyone, by_work)


def medians_by(group: Integers, values: Floats) -> Floats:
    """Of groups 0, 1 and so on; NaN for one that is empty."""
    ordered, count = np.append(values[np.lexsort((values, group))], np.nan), np.bincount(group)
    start = np.where(count > 0, count.cumsum() - count, -1)
    return (ordered[start + np.maximum(count - 1, 0) // 2] + ordered[start + count // 2]) / 2


def _cells(kind: Integers, types: Integers, logs: Floats) -> _Cells:
    _, first, cell = np.unique(kind * (types.max() + 1) + types, return_index=True, return_inverse=True)
    median = medians_by(cell, logs)
    columns = kind[first], types[first], np.bincount(cell), median, np.bincount(cell, (logs - median[cell]) ** 2)
    several = np.bincount(kind[first])[kind[first]] > 1
    return _Cells._make(column[several] for column in columns)


def _slowness(cells: _Cells, group: Integers) -> Floats:
    """For each cell, its type's effect on the logs of its group: a ridge regression in which each kind has its level.

    It is 0 throughout a group where chance could explain it.
    """
    pooled = cells.squares.sum() / (cells.runs - 1).sum()
    variance = (np.bincount(group, cells.squares) + 2 * pooled) / (np.bincount(group, cells.runs - 1) + 2)
    weight = cells.runs / (_MEDIAN_VARIANCE * np.maximum(variance, _LEAST_VARIANCE))[group]
    _, kind = np.unique(cells.kind, return_inverse=True)
    _, first, pair = np.unique(group * (cells.type.max() + 1) + cells.type, return_index=True, return_inverse=True)

    def off_level(effect: Floats | float) -> Floats:
        return cells.median - (np.bincount(kind, weight * (cells.median - effect)) / np.bincount(kind, weight))[kind]

    effect = np.zeros(len(group))
    for _ in range(_ROUNDS):
        effect = (np.bincount(pair, weight * off_level(effect)) / (np.bincount(pair, weight) + 1 / _PRIOR_VARIANCE))[
            pair
        ]
    explained = np.bincount(group, weight * (off_level(0.0) ** 2 - (off_level(effect) - effect) ** 2))
    return effect * (explained > _EVIDENCE + 2 * np.bincount(group[first]))[group]
