"""Temporary driver."""

import numpy as np

from formulations.compiled import by_reference
from formulations.linear import size
from solvers.budget import Budget
from solvers.exact import solve_exactly
from solvers.record import Record
from solvers.search.annealing import Aim
from solvers.search.menu import Taste, make_menu
from solvers.search.team import Team
from solvers.search.walker import Walker


def search(record: Record, budget: Budget, walker: Walker) -> None:
    tiers = len(record.problem.tiers)
    team = Team(walker, 1, budget.seed)
    menu = make_menu(walker.state, Taste(1, 1, 0.05))
    walker.state.knob[4:15] = 0.3, 0.15, 0.1, 0.1, 2, 2, 0.4, 1, 0.5, 0.5, 8
    rounds = max(int(budget.size() * 100), 4)
    scale = max(record.goals[-1] / max(len(record.problem.template), 1), 1e-3)
    for step in range(rounds):
        if record.finished() or budget.over() or not len(walker.state.first):
            break
        focus = max(record.settled() - 1, 0) if step < rounds * 0.6 else tiers
        weight = 0.2 ** np.maximum(np.arange(tiers) - focus, 0.0)
        if focus < tiers:
            aim = Aim(focus, weight, 0.0, 0.1, 0.0, scale, 0.02, np.zeros(1, np.int64))
        else:
            heat = scale * 0.1 * 0.01 ** (step % 10 / 9)
            aim = Aim(focus, 0 * weight, 1.0, 0.0, 0.0, scale / 10, float(heat), np.zeros(1, np.int64))
        team.round(by_reference(aim), menu, menu, 1, 0.01, 2000)
        record.offer(walker.assignment(), walker.goals())
        if step == int(rounds * 0.6):
            walker.go_to(record.assignment)
    team.close()


def auto(record: Record, budget: Budget, walker: Walker) -> None:
    if size(record.problem) > 5000:
        search(record, budget, walker)
    else:
        search(record, Budget(budget.deadline, 0.05, stop=budget.stop), walker)
        solve_exactly(record, budget, "highs")
