"""One cycle of annealing, from hot to cold, within a share of the budget."""

from collections.abc import Callable
from typing import NamedTuple

from solvers.budget import Meter
from solvers.record import Record
from solvers.search.annealing import Aim
from solvers.search.menu import Menu
from solvers.search.team import Team

MOVES_PER_WORK = 100_000
_FEWEST_ROUNDS = 12


class Recipe(NamedTuple):
    aim: Aim
    guide: Menu  # from which places to push into are drawn
    menu: Menu  # by which lifted jobs are put down
    hot: float
    cold: float


def cool(
    team: Team, record: Record, meter: Meter, length: float, recipe: Callable[[], Recipe | None], threads: Callable[[], int]
) -> None:
    """`recipe` is asked before each round, since prices and bounds arrive meanwhile. With None it ends the cycle."""
    end = max(meter.left() - length, 0.0)
    # Dividing and uniting take time in proportion to the jobs, which a round must repay.
    longest = max(min(length / _FEWEST_ROUNDS, 0.02 + 4e-6 * len(record.problem.template)), 1e-4)
    while (left := meter.left() - end) > 1e-5 and (now := recipe()):
        size = min(longest, left)
        now.aim.temperature = now.cold * (now.hot / now.cold) ** max((left - size) / length, 0.0)
        if meter.budget.repeatable:
            tried = team.round(now.aim, now.guide, now.menu, 1, moves=int(size * MOVES_PER_WORK) + 1)
            meter.spend(max(tried, 100) / MOVES_PER_WORK)
        else:
            team.round(now.aim, now.guide, now.menu, threads(), seconds=size)
        for walker in team.distinct():
            if record.would_take(goals := walker.goals()):
                record.offer(walker.assignment(), goals)
