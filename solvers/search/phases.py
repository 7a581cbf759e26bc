"""What the search works on, and for how long: the open tiers in order, then the score."""

from collections.abc import Callable
from contextlib import closing
from itertools import islice

import numpy as np

from formulations.problem import TIER_TOLERANCE
from solvers.budget import Budget
from solvers.record import Record
from solvers.search.campaign import Campaign
from solvers.search.score_phase import lower_score
from solvers.search.tier_phase import lower_tier
from solvers.search.walker import Walker

_MOST_TIERS_AT_ONCE = 4
# Shares of the budget that is left.
_FIRST_LOOK = 0.15
_WHILE_FALLING, _WHEN_STUCK = 0.55, 0.3
_WHEN_NODES_COST_ALIKE = 0.94


def search(record: Record, budget: Budget, walker: Walker, cores_taken: Callable[[], int] = lambda: 0) -> None:
    """Improves the record until it is finished or the budget is over. Others may use some of the budget's threads."""
    if record.finished() or budget.over():
        return
    with closing(Campaign(record, budget, walker, cores_taken)) as campaign:
        meter = campaign.meter
        while meter.left() > 1e-4 and not record.finished():
            before = record.goals[:-1]
            _lower_tiers(campaign, _FIRST_LOOK * meter.left())
            falling = bool(np.any(record.goals[:-1] < before - TIER_TOLERANCE))
            _lower_tiers(campaign, _second_share(record, falling) * meter.left())
            lower_score(campaign)
            meter.spend(1e-4)


def _second_share(record: Record, falling: bool) -> float:
    problem = record.problem
    if record.score_proved():
        return 1.0
    costs = problem.score.entry[problem.allowed]
    if not len(costs) or costs.min() == costs.max():
        return _WHEN_NODES_COST_ALIKE
    return _WHILE_FALLING if falling else _WHEN_STUCK


def _lower_tiers(campaign: Campaign, length: float) -> None:
    """The first few open tiers in turn, the earlier for longer."""
    record, meter = campaign.record, campaign.meter
    end, goal = meter.left() - length, 0
    for turns_left in range(_MOST_TIERS_AT_ONCE, 0, -1):
        goals = list(islice((later for later in record.open_goals() if later > goal), turns_left))
        if not goals or (left := meter.left() - end) <= 0:
            break
        goal = goals[0]
        lower_tier(campaign, goal, left / (1 + 0.6 * (len(goals) - 1)))
    if _needs_own_bound(record):
        campaign.prover.waiting(meter.left() / 2)


def _needs_own_bound(record: Record) -> bool:
    """Is there more to `waiting` than the settled tiers and the next?"""
    tiers = record.problem.tiers
    later = zip(tiers[record.settled() :], record.goals[record.settled() + 1 :], strict=False)
    return any(name == "waiting" and value for name, value in later) or "waiting" not in tiers
