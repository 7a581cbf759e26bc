"""How the predictions in use have fared against runs that ended later."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

from instances.jobs import Job
from optimizer.learn.history import Finished
from optimizer.learn.runtimes import RuntimeModel

WINDOW = 200  # runs
_FEWEST = 30
_STANDARD_ERRORS = 3


class Coverage:
    def __init__(self) -> None:
        self._covered, self._factors = deque[bool](maxlen=WINDOW), deque[float](maxlen=WINDOW)

    def __len__(self) -> int:
        return len(self._covered)

    def check(self, model: RuntimeModel, runs: Sequence[Finished]) -> list[bool]:
        """For each that the model has an answer for: did it end within the upper run time?"""
        found = []
        for run, median, upper, speeds in zip(runs, *model.predict(list(map(_job, runs))), strict=True):
            if not math.isnan(median + upper):
                took = run.seconds * ((speeds or {}).get(run.gpu_type or "") or run.speed)
                found.append(bool(took <= upper))
                self._factors.append(math.exp(abs(math.log(took / max(median, 1.0)))))
        self._covered += found
        return found

    @property
    def share(self) -> float:
        return statistics.fmean(self._covered) if self._covered else math.nan

    @property
    def error(self) -> float:
        """The factor by which the predicted median is typically out, either way."""
        return statistics.median(self._factors) if self._factors else math.nan

    def falls_short(self, quantile: float) -> bool:
        """By more than chance would explain."""
        count = len(self)
        return count >= _FEWEST and self.share < quantile - _STANDARD_ERRORS * math.sqrt(
            quantile * (1 - quantile) / count
        )


def _job(run: Finished) -> Job:
    fields = {name: getattr(run, name) for name in ("name", "user", "queue", "image", "replicas", "gpus")}
    return Job.model_construct(**fields)
