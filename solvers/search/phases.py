"""What the search works on, and for how long: the open tiers in order, then the score."""

import itertools
import os
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from formulations.problem import TIER_TOLERANCE, Floats
from solvers.budget import Budget, Meter
from solvers.greedy import fill
from solvers.proofs import Prices, Prover
from solvers.record import Record, better
from solvers.search.annealing import make_aim
from solvers.search.cooling import MOVES_PER_WORK, Recipe, cool
from solvers.search.menu import Menu, Taste, make_menu
from solvers.search.team import Team
from solvers.search.walker import E, Walker

_MOST_TIERS_AT_ONCE = 4
_MOST_MOVES_PER_JOB = 4000  # in one cycle: past that, starting again does more than going slower
LOG = os.environ.get("LOG")


def search(record: Record, budget: Budget, walker: Walker, cores_taken: Callable[[], int] = lambda: 0) -> None:
    """Improves the record until it is finished or the budget is over. Others may use some of the budget's threads."""
    if record.finished() or budget.over():
        return
    phases = _Phases(record, budget, walker, cores_taken)
    try:
        phases.run()
    finally:
        phases.team.close()
        phases.prover.close()


class _Phases:
    def __init__(self, record: Record, budget: Budget, walker: Walker, cores_taken: Callable[[], int]) -> None:
        self.record, self.problem, self.meter = record, record.problem, Meter(budget)
        self.team, self.prover = Team(walker, budget.threads, budget.seed), Prover(record, self.meter, walker.layout.gauges)
        self._threads = lambda: max(budget.threads - self.prover.busy - cores_taken(), 1)
        self._longest = _MOST_MOVES_PER_JOB * max(len(self.problem.template), 1) / MOVES_PER_WORK
        self._rebuilt_for: Prices | None = None

    def log(self, what: str) -> None:
        if LOG:
            r = self.record
            print(f"{self.meter.left():.3f} {what}", r.goals, "open", list(r.open_goals()), "bounds", round(r.waiting_bound(), 2), round(r.score_bound(), 2), self.team.leader.state.stats[:, 0].sum())

    def run(self) -> None:
        record, meter = self.record, self.meter
        self.log("start")
        while meter.left() > 1e-4 and not record.finished():
            before = record.goals
            self._lower_tiers(E("P1", 0.15) * meter.left())
            if not record.tiers_proved():
                promising = better(np.append(record.goals[:-1], 0), np.append(before[:-1], 0))
                self._lower_tiers(meter.left() * (1.0 if record.score_proved() else E("P2", 0.8) if promising else 0.3))
            self._lower_score()

    def _lower_tiers(self, length: float) -> None:
        end, done = self.meter.left() - length, 0
        for turn in range(_MOST_TIERS_AT_ONCE):
            goals = list(itertools.islice((goal for goal in self.record.open_goals() if goal > done), _MOST_TIERS_AT_ONCE - turn))
            if not goals or (left := self.meter.left() - end) <= 0:
                break
            self._lower_tier(done := goals[0], min(left / (1 + 0.7 * (len(goals) - 1)), self._longest))
            self.log(f"tier {done}")
        first_open = self.record.settled()
        if np.count_nonzero(self.record.goals[first_open:-1]) > 1 or "waiting" not in self.problem.tiers[first_open - 1 : first_open]:
            self.prover.waiting(self.meter.left() / 3)

    def _lower_tier(self, goal: int, length: float) -> None:
        record, options, tier = self.record, self.problem.options, goal - 1
        proof = self.prover.tier(goal, self.meter.left() / 2)
        costs = options.tier_cost[(options.tier == tier) & (options.tier_cost > 0)]
        unit, state = float(np.median(costs)), self.team.leader.state
        aim = make_aim(tier, len(self.problem.tiers))
        aim.worth_weight, aim.scale = E("WW", 0.1) * unit, unit
        state.knob[4:16] = [E(f"T{i}", x) for i, x in enumerate((0.3, 0.3, 0.05, 0.02, 2, 2, 0.4, 0.1, 0.5, 0.5, 8, 0), 4)]
        menus: dict[bool, tuple[Menu, Menu]] = {}

        def recipe() -> Recipe | None:
            aim.enough = record.floor(goal, record.caps(goal + 1))
            if record.goals[goal] <= aim.enough + TIER_TOLERANCE:
                return None
            prices = _arrived(proof)
            if (priced := prices is not None) not in menus:
                toll = prices.toll if prices else None
                menus[priced] = make_menu(state, Taste(0, 0, 0), toll), make_menu(state, Taste(0, 0, E("MT", 1) * unit), toll)
            return Recipe(aim, *menus[priced], E("THOT", 0.03) * unit, E("TCOLD", 0.003) * unit)

        self.team.go_to(record.assignment)
        cool(self.team, record, self.meter, length, recipe, self._threads)

    def _lower_score(self) -> None:
        record, meter, state = self.record, self.meter, self.team.leader.state
        if record.score_proved() and record.settled() > 0 or not meter.left():
            return
        proof = self.prover.score(E("PS", 0.4) * meter.left())
        state.knob[4:16] = [E(f"S{i}", x) for i, x in enumerate((0.1, 0.05, 0.05, 0.02, 1, 2, 0.4, 0.1, 0.5, 0.5, 8, 1), 4)]
        aim = make_aim(len(self.problem.tiers), len(self.problem.tiers))
        menu = guide = make_menu(state, Taste())

        def recipe() -> Recipe | None:
            if record.score_proved() and record.settled() > 0:
                return None
            return Recipe(aim, guide, menu, E("SHOT", 0.4) * unit, E("SCOLD", 0.02) * unit)

        self.team.go_to(record.assignment)
        while not proof.done() and meter.left():
            unit = self._unit(record.goals) / 10
            aim.scale = unit * 100
            cool(self.team, record, meter, meter.left(), lambda: None if proof.done() else recipe(), self._threads)
            if record.score_proved():
                return
        self.log("priced")
        if prices := _arrived(proof):
            guide = make_menu(state, Taste(1, 0, 0), prices.toll)
            if prices is not self._rebuilt_for:
                self._rebuilt_for = prices
                self._rebuild(prices)
        self.log("rebuilt")
        unit = self._unit(record.goals)
        aim.scale = unit * E("SREACH", 16)
        self.team.go_to(record.assignment)
        cool(self.team, record, meter, min(meter.left(), self._longest), recipe, self._threads)
        self.log("score")

    def _unit(self, goals: Floats) -> float:
        """Roughly what a job stands to gain."""
        gap = goals[-1] - self.record.score_bound()
        return max(min(gap, 0.06 * goals[-1]) / len(self.problem.template), 1e-9)

    def _rebuild(self, prices: Prices) -> None:
        """A greedy pass in which each job pays for its room what it is worth to others."""
        record, walker = self.record, self.team.leader
        walker.go_to(self.problem.fallback())
        unit = record.goals[-1] / len(self.problem.template)
        fill(walker, make_menu(walker.state, Taste(1, E("BN", 0.05), E("BT", 0.01) * unit), prices.toll))
        self.meter.spend(5 * len(self.problem.template) / MOVES_PER_WORK)
        self.log(f"fresh {walker.goals()}")
        record.offer(walker.assignment(), walker.goals())


def _arrived(proof: "Future[Prices | None]") -> Prices | None:
    return proof.result() if proof.done() else None
