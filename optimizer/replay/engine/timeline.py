"""A replay's course in a few hundred points, however long it turns out to be."""

from collections.abc import Sequence
from itertools import pairwise

from optimizer.replay.results import Moment

MOST_MOMENTS = 400


class Timeline:
    """Keeps integrals on a grid, and doubles the grid's step whenever it fills. So every mean is exact."""

    def __init__(self, step: float) -> None:
        self._step, self._now = step, 0.0
        self._totals = [0.0] * 5
        self._marks = [(0.0, self._totals, 0.0)]

    def advance(self, time: float, levels: Sequence[float], egress: float) -> None:
        """`levels` held since the last call: pending jobs, running jobs, GPUs up, GPUs held, and money a second."""
        while (mark := len(self._marks) * self._step) <= time:
            self._marks.append((mark, self._totals_at(mark, levels), egress))
            if len(self._marks) > MOST_MOMENTS:
                self._marks, self._step = self._marks[::2], 2 * self._step
        self._totals, self._now = self._totals_at(time, levels), time

    def moments(self, bill: float) -> tuple[Moment, ...]:
        """The last has the whole `bill`, with the nodes that are released only after the end."""
        marks = [mark for mark in self._marks if mark[0] < self._now]
        marks.append((self._now, self._totals, bill - self._totals[-1]))
        moments = []
        for (before, earlier, _), (time, totals, extra) in pairwise(marks):
            means = [
                round((total - old) / (time - before), 4) + 0.0 for total, old in zip(totals, earlier, strict=True)
            ]
            levels = dict(zip(("pending_jobs", "running_jobs", "gpus_up", "gpus_held"), means[:-1], strict=True))
            moments.append(Moment(time=time, bill=round(totals[-1] + extra, 6), **levels))
        return tuple(moments)

    def _totals_at(self, time: float, levels: Sequence[float]) -> list[float]:
        elapsed = time - self._now
        return [total + level * elapsed for total, level in zip(self._totals, levels, strict=True)]
