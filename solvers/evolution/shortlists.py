"""Each family's best few places, by each taste."""

import numpy as np
from numpy.typing import NDArray

from formulations.compiled import entry
from formulations.problem import NONE, Floats, Ints
from solvers.evolution.tables import SHORTLIST


def shortlists(family: Ints, families: int, cost: Floats, tastes: Floats) -> NDArray[np.int32]:
    """`family` and `cost` are by place."""
    listed = np.full((families * len(tastes), SHORTLIST), NONE, np.int32)
    for taste, weights in enumerate(tastes):
        _rank(family * len(tastes) + taste, (cost[:, : len(weights)] * weights).sum(axis=1), listed)
    return listed


@entry
def _rank(listing: Ints, worth: Floats, listed: NDArray[np.int32]) -> None:
    for place in range(len(worth)):
        row, rank = listing[place], SHORTLIST
        while rank and (listed[row, rank - 1] == NONE or worth[listed[row, rank - 1]] > worth[place]):
            rank -= 1
            if rank + 1 < SHORTLIST:
                listed[row, rank + 1] = listed[row, rank]
        if rank < SHORTLIST:
            listed[row, rank] = place
