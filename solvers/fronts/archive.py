"""The non-dominated assignments found so far, and what has been proved about the front."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import moocore
import numpy as np

from formulations.problem import TIER_TOLERANCE, Assignment, Floats, Ints, Problem
from formulations.valuation import Valuation
from solvers.fronts.sparing import Sparer
from solvers.record import Record, outranks

DECIMALS = 6  # to which points are compared


class Cut(NamedTuple):
    """A proof: `weights` · point >= `value` for every valid assignment whose tiers are within `caps`."""

    weights: Floats  # none is below 0
    value: float
    caps: Floats


class Members(NamedTuple):
    points: Floats  # [member, objective]
    assignments: list[Assignment]


class Archive:
    """Its members are level with one another in the goals before the score, and have no needless victims.

    Any thread may add to it. `record` has the best assignment by the Problem's own goals, and the tiers' proofs.
    """

    def __init__(
        self, record: Record, objectives: Sequence[str], on_change: Callable[["Archive"], None] | None = None
    ) -> None:
        self.record, self.problem, self.objectives = record, record.problem, tuple(objectives)
        self.level = record.goals[:-1]
        self.members = Members(np.zeros((0, len(objectives))), [])
        self.complete = False  # it is proved that no point is missing
        self.device = "cpu"  # on which populations were evaluated
        self.evaluations = 0
        self._cuts: list[Cut] = []
        self._on_change, self._lock = on_change, threading.Lock()
        self._sparer = Sparer(self.problem, objectives)
        self.offer(record.assignment)

    def __len__(self) -> int:
        return len(self.members.assignments)

    @property
    def points(self) -> Floats:
        return self.members.points

    @property
    def cuts(self) -> list[Cut]:
        """Those that hold at the present level."""
        return [cut for cut in self._cuts if np.all(cut.caps >= self.level - TIER_TOLERANCE)]

    def prove(self, cut: Cut) -> None:
        self._cuts.append(cut)

    def offer(self, assignment: Assignment) -> None:
        """Measures a valid assignment. If it is better in a tier, it replaces all the others."""
        valuation = Valuation(self.problem, assignment)
        # The spared one goes first, since the first of two equal points stays.
        if (spared := self._sparer.spared(assignment)) is not assignment:
            self.offer(spared)
        goals, point = valuation.goals(), point_of(self.problem, valuation, self.objectives)
        self.record.offer(assignment, goals)
        with self._lock:
            if outranks(self.level, goals[:-1]):
                return
            if outranks(goals[:-1], self.level):
                # In one step: other threads read the members without the lock, and need one.
                self.members = Members(point[None].round(DECIMALS), [assignment])
                self.level, self.complete = goals[:-1], False
            else:
                self._admit(point[None], lambda _: [assignment])
        self._changed()

    def offer_level(self, level: Floats, points: Floats, assignments: Callable[[Ints], list[Assignment]]) -> None:
        """For points known to be at that level. `assignments` is asked only for the rows that are kept."""
        altered: list[Assignment] = []  # their points may be better than was said

        def spared(rows: Ints) -> list[Assignment]:
            pairs = [(each, self._sparer.spared(each)) for each in assignments(rows)]
            altered.extend(after for before, after in pairs if after is not before)
            return [after for _, after in pairs]

        with self._lock:
            if np.allclose(level, self.level, rtol=1e-12, atol=TIER_TOLERANCE):
                self._admit(points, spared)
        for assignment in altered:
            self.offer(assignment)
        self._changed()

    def keep(self, rows: Ints) -> None:
        with self._lock:
            self.complete &= len(rows) == len(self)
            self.members = Members(self.points[rows], [self.members.assignments[row] for row in rows])

    def _admit(self, points: Floats, assignments: Callable[[Ints], list[Assignment]]) -> None:
        held, points = len(self), np.vstack((self.points, points.round(DECIMALS)))
        rows = undominated(points)
        kept = [self.members.assignments[row] for row in rows[rows < held]]
        new = rows[rows >= held] - held
        self.members = Members(points[rows], kept + (assignments(new) if len(new) else []))

    def _changed(self) -> None:
        if self._on_change:
            self._on_change(self)


def point_of(problem: Problem, valuation: Valuation, objectives: Sequence[str]) -> Floats:
    return np.array([valuation.measure(problem.measures[name]) for name in objectives])


def undominated(points: Floats) -> Ints:
    """The rows that no other dominates, ascending. Of equal rows, the first."""
    first = np.sort(np.unique(points, axis=0, return_index=True)[1])
    return first[moocore.is_nondominated(points[first])]
