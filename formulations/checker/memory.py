"""What follows from the instance alone is worked out for the first plan that needs it, and kept for the others."""

from collections.abc import Callable

import numpy as np

from formulations.problem import Floats, Ints

_PAIR = 1 << 31  # above any index


class PairMemory:
    """The values of one function of two indices."""

    def __init__(self) -> None:
        self._known: tuple[Ints, Floats] = np.array([np.iinfo(np.int64).max]), np.zeros(1)  # replaced whole: threads

    def values(self, value: Callable[[int, int], float], first: Ints, second: Ints) -> Floats:
        (pairs, values), asked = self._known, first * _PAIR + second
        at = pairs.searchsorted(asked)
        if len(new := asked[pairs[at] != asked]):
            new = np.unique(new)
            found, before = [value(*divmod(pair, _PAIR)) for pair in new.tolist()], pairs.searchsorted(new)
            pairs, values = self._known = np.insert(pairs, before, new), np.insert(values, before, found)
            at = pairs.searchsorted(asked)
        return values[at]


class JobMemory:
    """Some numbers for each job."""

    def __init__(self, jobs: int, numbers: int) -> None:
        self._known, self._values = np.zeros(jobs, bool), np.zeros((numbers, jobs))

    def values(self, work_out: Callable[[Ints], Floats], jobs: Ints) -> Floats:
        """[number, job]"""
        if len(new := jobs[~self._known[jobs]]):
            self._values[:, new] = work_out(new)
            self._known[new] = True
        return self._values[:, jobs]
