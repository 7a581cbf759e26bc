"""What the phases of one search have in common, and one cycle of annealing."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulations.problem import Flags
from solvers.budget import Budget, Meter
from solvers.greedy import fill
from solvers.proofs import Prices, Prover
from solvers.record import Record
from solvers.search.adoption import IF_VALID
from solvers.search.annealing import Aim
from solvers.search.menu import Menu, Taste, make_menu
from solvers.search.team import Team
from solvers.search.walker import Walker, one_by_one

MOVES_PER_WORK = 150_000
_FEWEST_ROUNDS = 12
_HELPER_PAYS = 10  # in a cycle this many times as long as it takes to set a walker up
_MOST_MOVES_PER_JOB = 5000  # in one cycle; past that, starting again does more than going slower
_MOVES_PER_JOB_BUILT = 5


class Recipe(NamedTuple):
    aim: Aim
    guide: Menu  # from which places to push into are drawn
    menu: Menu  # by which lifted jobs are put down
    hot: float
    cold: float


class Campaign:
    def __init__(self, record: Record, budget: Budget, walker: Walker, cores_taken: Callable[[], int]) -> None:
        self.record, self.problem, self.meter = record, record.problem, Meter(budget)
        self.leader, self.team = walker, Team(walker, budget.threads, budget.seed)
        self.prover = Prover(record, self.meter, walker.layout.gauges)
        self.fallback = self.problem.fallback()
        self.first_goals = record.goals
        self.rebuilt: set[Hashable] = set()  # the occasions on which that has been tried
        self._cores_taken = cores_taken

    def close(self) -> None:
        self.team.close()
        self.prover.close()

    def menu(self, taste: Taste, toll: NDArray[np.float32] | None = None) -> Menu:
        return make_menu(self.leader.state, taste, toll)

    @cached_property
    def plain_menu(self) -> Menu:
        return self.menu(Taste())

    @property
    def cost_per_job(self) -> float:
        return max(self.record.goals[-1] / len(self.problem.template), 1e-9)

    @property
    def threads(self) -> int:
        return max(self.meter.budget.threads - self.prover.busy - self._cores_taken(), 1)

    def moves_per_job(self) -> float:
        return self.meter.left() * self.threads * MOVES_PER_WORK / len(self.problem.template)

    def rebuild(self, occasion: Hashable, taste: Taste, toll: NDArray[np.float32], only: Flags | None = None) -> bool:
        """A fresh greedy pass, once for each occasion and if there is time. It leaves the leader there.

        With `only`, the other jobs keep what they have in the record.
        """
        work = _MOVES_PER_JOB_BUILT * len(self.problem.template) / MOVES_PER_WORK
        needed = work if self.meter.budget.repeatable else max(work, self.leader.building_seconds)
        if occasion in self.rebuilt or self.meter.left() < 1.5 * needed:
            return False
        self.rebuilt.add(occasion)
        if only is None:
            self.leader.go_to(self.fallback)
        else:
            self.leader.go_to(self.record.assignment)
            self.leader.adopt(self.fallback, one_by_one(np.flatnonzero(only)), IF_VALID)
        fill(self.leader, self.menu(taste, toll))
        self.meter.spend(work)
        self.record.offer(self.leader.assignment(), self.leader.goals())
        return True

    def cool(self, best: Record, length: float, recipe: Callable[[], Recipe | None]) -> None:
        """From where the leader is. `recipe` is asked before each round, and ends the cycle early with None."""
        meter, team, jobs = self.meter, self.team, len(self.problem.template)
        start = meter.left()
        length = min(length, start, _MOST_MOVES_PER_JOB * jobs / MOVES_PER_WORK)
        end = start - length
        # Dividing the cluster and uniting it take time in proportion to the jobs, which a round must repay.
        longest = max(min(length / _FEWEST_ROUNDS, 0.02 + 4e-6 * jobs), 2e-4 + 1e-6 * jobs)
        team.rally()
        helped = length > _HELPER_PAYS * self.leader.setting_up_seconds or len(team.walkers) > 1
        while (left := meter.left() - end) > 1e-5 and (now := recipe()):
            size = min(longest, left)
            now.aim.temperature = now.cold * (now.hot / now.cold) ** max((left - size) / length, 0.0)
            if meter.budget.repeatable:
                moves = int(size * MOVES_PER_WORK) + 1
                meter.spend(max(team.round(now.aim, now.guide, now.menu, 1, moves=moves), moves) / MOVES_PER_WORK)
            else:
                team.round(now.aim, now.guide, now.menu, self.threads if helped else 1, seconds=size)
            for walker in team.distinct():
                if best.would_take(goals := walker.goals()):
                    best.offer(walker.assignment(), goals)


def arrived(proof: "Future[Prices | None]") -> Prices | None:
    return proof.result() if proof.done() else None
