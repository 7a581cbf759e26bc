"""The sheet on which the rules write their tallies and ties."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from formulations.lowering.arrays import floats, ints, joined, owner_starts
from formulations.problem import Floats, Ints, Tallies, Ties, starts
from formulations.rows import groups

_NO_MARKS = np.zeros(0)


class TallySheet:
    def __init__(self) -> None:
        self._tallies: list[tuple[int, int, int]] = []
        self._marks: list[Floats] = []
        self._costs: list[Mapping[str, float]] = []
        self._ties: list[tuple[np.ndarray, ...]] = []

    def add(
        self, kind: int, level: int, limit: int = 0, marks: Floats = _NO_MARKS, costs: Mapping[str, float] | None = None
    ) -> int:
        """A new tally. `costs` gives what a unit of its penalty is in each measure."""
        self._tallies.append((kind, level, limit))
        self._marks.append(marks)
        self._costs.append(costs or {})
        return len(self._tallies) - 1

    def tie(
        self, parts: Ints, tally: ArrayLike, amount: ArrayLike = 0.0, weight: ArrayLike = 0.0, hard: ArrayLike = False
    ) -> None:
        """A part's ties to one tally are added up."""
        self._ties.append(tuple(np.broadcast_arrays(parts, tally, amount, weight, hard)))

    def tallies(self) -> Tallies:
        kind, level, limit = (ints(row[column] for row in self._tallies) for column in range(3))
        return Tallies(kind, level, limit, starts([len(marks) for marks in self._marks]), joined(self._marks, float))

    def ties(self, part_count: int) -> tuple[Ints, Ties]:
        """Where each part's ties start, and the ties."""
        types = (np.int64, np.int64, float, float, bool)
        part, tally, *values = (joined([tie[at] for tie in self._ties], dtype) for at, dtype in enumerate(types))
        first, tie = groups(part, tally)
        amount, weight, hard = (np.bincount(tie, column, len(first)).astype(float) for column in values)
        kept = (amount > 0) | (weight > 0) | (hard > 0)
        ties = Ties(tally[first][kept], amount[kept], weight[kept], hard[kept] > 0)
        return owner_starts(part[first][kept], part_count), ties

    def costs(self) -> dict[str, Floats]:
        names = {name for costs in self._costs for name in costs}
        return {name: floats(costs.get(name, 0) for costs in self._costs) for name in names}
