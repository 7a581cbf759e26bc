"""A fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from instances.decoding import decode, read_file
from instances.errors import InputError, from_source
from instances.jobs import Job


class Estimates(NamedTuple):
    median: np.ndarray
    upper: np.ndarray
    speeds: Sequence[Mapping[str, float] | None]


@dataclass(frozen=True)
class RuntimeModel:
    quantile: float
    notes: tuple[str, ...]
    jobs: int
    times: Mapping[str, Sequence[float]]

    @property
    def usable(self) -> bool:
        return bool(self.times)

    def predict(self, jobs: Sequence[Job]) -> Estimates:
        rest = self.times.get("", (np.nan, np.nan))
        both = np.array([self.times.get(job.user or job.queue or "", rest) for job in jobs]).reshape(-1, 2)
        return Estimates(both[:, 0], both[:, 1], [None] * len(jobs))

    def remaining(self, jobs: Sequence[Job], elapsed: Sequence[float]) -> Estimates:
        median, upper, speeds = self.predict(jobs)
        ran = np.asarray(elapsed, float)
        return Estimates(np.maximum(median - ran, ran), np.maximum(upper - ran, 4 * ran), speeds)

    def to_document(self) -> dict[str, Any]:
        return {"quantile": self.quantile, "notes": list(self.notes), "jobs": self.jobs, "times": dict(self.times)}


def to_model(document: Any) -> RuntimeModel:
    try:
        return RuntimeModel(**document)
    except TypeError:
        raise InputError("is not a model of run times") from None


def load_model(path: str | Path) -> RuntimeModel:
    with from_source(path):
        return to_model(decode(read_file(path)))
