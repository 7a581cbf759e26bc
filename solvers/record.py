"""The best assignment found so far, and what has been proved about it."""

import math
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from formulations.problem import TIER_TOLERANCE, Assignment, Floats, Problem

OPTIMAL_GAP = 1e-4
WAITING = -1  # as a bound's target: the total of `waiting`, which is no goal of its own


class Bound(NamedTuple):
    """A proof: every valid assignment whose goals before the score are each at most `caps` has `target` >= `value`."""

    target: int  # a goal's index, or WAITING
    caps: Floats  # infinite where nothing was assumed
    value: float

    @property
    def is_on_score(self) -> bool:
        return self.target == len(self.caps)


def better(goals: Floats, than: Floats) -> bool:
    """The first tier that differs decides; if none does, the score."""
    differing = np.flatnonzero(np.abs(goals[:-1] - than[:-1]) > TIER_TOLERANCE + 1e-12 * np.abs(than[:-1]))
    deciding = differing[0] if len(differing) else -1
    return bool(goals[deciding] < than[deciding])


def outranks(level: Floats, other: Floats) -> bool:
    """As `better`, for the goals before the score alone."""
    return better(np.append(level, 0.0), np.append(other, 0.0))


class Record:
    """What solvers share. Any thread may add to it."""

    def __init__(
        self,
        problem: Problem,
        assignment: Assignment,
        goals: Floats,
        gap: float = OPTIMAL_GAP,
        on_change: Callable[["Record"], None] | None = None,
    ) -> None:
        self.problem = problem
        self.best = assignment, goals
        self.bounds: list[Bound] = []
        self.notes: list[str] = []  # what the user should know, such as a model that was too large to build
        self._gap = gap
        self._on_change = on_change
        self._lock = threading.Lock()

    @property
    def assignment(self) -> Assignment:
        return self.best[0]

    @property
    def goals(self) -> Floats:
        return self.best[1]

    def would_take(self, goals: Floats) -> bool:
        return better(goals, self.goals)

    def offer(self, assignment: Assignment, goals: Floats) -> bool:
        """Keep a valid assignment if it is the best yet."""
        with self._lock:
            if not self.would_take(goals):
                return False
            self.best = assignment, goals
        self._changed()
        return True

    def prove(self, bound: Bound) -> None:
        self.bounds.append(bound)
        self._changed()

    def caps(self, count: int) -> Floats:
        """Caps that hold the first `count` goals to the best assignment's."""
        caps = self.goals[:-1].copy()
        caps[count:] = math.inf
        return caps

    def floor(self, target: int, caps: Floats) -> float:
        """The least that `target` can be under these caps, as far as is proved. No measure is below 0."""
        least = caps - TIER_TOLERANCE
        return max([0.0, *(b.value for b in self.bounds if b.target == target and np.all(b.caps >= least))])

    def settled(self) -> int:
        """How many goals before the score, counted from the first, are proved to be at their least."""
        return next(self.open_goals(), len(self.goals) - 1)

    def open_goals(self) -> Iterator[int]:
        """Those before the score that might be lower, with no earlier one higher."""
        goals = self.goals  # taken once, since another thread may improve them meanwhile
        return (goal for goal in np.flatnonzero(goals[:-1] > TIER_TOLERANCE).tolist() if self.is_open(goal, goals))

    def is_open(self, goal: int, goals: Floats) -> bool:
        caps = np.where(np.arange(len(goals) - 1) <= goal, goals[:-1], math.inf)
        return bool(self.floor(goal, caps) < goals[goal] * (1 - 1e-12) - TIER_TOLERANCE)

    def tiers_proved(self) -> bool:
        return self.settled() == len(self.goals) - 1

    def score_bound(self) -> float:
        return self.floor(len(self.goals) - 1, self.goals[:-1])

    def waiting_bound(self) -> float:
        """An assignment at least as good is level in the settled goals, and no worse in the next."""
        caps = self.caps(self.settled() + 1)
        tiers = [goal for goal, name in enumerate(self.problem.tiers, 1) if name == "waiting" and self.goals[goal]]
        return max(self.floor(WAITING, caps), sum(self.floor(goal, caps) for goal in tiers))

    def score_proved(self) -> bool:
        """Close enough to the least, among assignments that are no worse in any earlier goal."""
        return bool(self.score_bound() >= self.goals[-1] * (1 - self._gap) - 1e-9)

    def finished(self) -> bool:
        """Nothing that is worth more time is left to find."""
        return self.tiers_proved() and self.score_proved()

    def _changed(self) -> None:
        if self._on_change:
            self._on_change(self)
