"""Whether a change to a plan's books is allowed, and what it is worth by a taste."""

from formulations.compiled import kernel
from formulations.problem import Floats
from solvers.evolution.tables import Books, Tables

WORTHWHILE = 1e-9  # by a taste, under which the whole front spans about 1


@kernel
def within_limits(t: Tables, b: Books) -> bool:
    """A measure that is over its limit already may not change, since the excess is a goal too."""
    for channel in range(t.objectives, len(b.change)):
        if b.change[channel] and b.total[channel] + max(b.change[channel], 0.0) > t.limit[channel]:
            return False
    return True


@kernel
def worth_of(t: Tables, taste: int, costs: Floats) -> float:
    worth = 0.0
    for channel in range(t.objectives):
        worth += t.taste[taste, channel] * costs[channel]
    return worth


@kernel
def worth_of_row(t: Tables, taste: int, costs: Floats, row: int) -> float:
    worth = 0.0
    for channel in range(t.objectives):
        worth += t.taste[taste, channel] * costs[row, channel]
    return worth
