"""Sparing the victims that a point of a front can do without."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from formulations.problem import LIMIT_TOLERANCE, Assignment, Problem
from solvers.search.continuity import spare_victims
from solvers.search.layout import lay_out
from solvers.search.walker import Walker

_ALL_BUT_NOISE = 0.9999  # of the tolerance that the walker allows over a limit


class Sparer:
    """Lets running jobs stay wherever that is no worse in any tier or objective. Any thread may use it."""

    def __init__(self, problem: Problem, objectives: Sequence[str]) -> None:
        self._problem, self._objectives, self._lock = problem, objectives, threading.Lock()
        self._stay = problem.templates.fallback[problem.template]
        self._running = problem.option_replicas[self._stay] > 0

    @cached_property
    def _walker(self) -> Walker:
        """It has no score, and a limit on each objective, which is set anew for each assignment."""
        limits = dict.fromkeys(self._objectives, 0.0) | dict(self._problem.limits)
        problem = replace(self._problem, weights={self._objectives[0]: 0.0}, limits=limits)
        return Walker(problem, lay_out(problem), seed=0)

    def spared(self, assignment: Assignment) -> Assignment:
        """The same object, if no running job can be spared."""
        if not (assignment.option != self._stay)[self._running].any():
            return assignment
        with self._lock:
            walker, traded = self._walker, slice(1, 1 + len(self._objectives))
            walker.go_to(assignment)
            point = walker.state.total[traded]
            walker.layout.limit[traded] = point - _ALL_BUT_NOISE * LIMIT_TOLERANCE * np.maximum(point, 1.0)
            spare_victims(walker)
            spared = walker.assignment()
        return assignment if (spared.option == assignment.option).all() else spared
