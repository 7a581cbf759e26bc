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
_LATER, _STALE = 0.6, 0.12  # a later tier's turn, against the first open one's
_HARDLY = 0.005
_FEW_TIERS, _WORK_PER_TIER = 100, 1e-5  # with more, a turn that makes no move still takes time worth counting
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
            stale = _lower_tiers(campaign, _FIRST_LOOK * meter.left(), set())
            falling = bool(np.any(record.goals[:-1] < before - TIER_TOLERANCE))
            _lower_tiers(campaign, _second_share(record, falling) * meter.left(), stale)
            lower_score(campaign)
            meter.spend(1e-4)


def _second_share(record: Record, falling: bool) -> float:
    problem = record.problem
    if record.score_proved():
        return 1.0
    costs = problem.score.entry[problem.allowed]
    if not problem.score.stranded.any() and (not len(costs) or costs.min() == costs.max()):
        return _WHEN_NODES_COST_ALIKE
    return _WHILE_FALLING if falling else _WHEN_STUCK


def _lower_tiers(campaign: Campaign, length: float, stale: set[int]) -> set[int]:
    """The first few open tiers in turn, the earlier for longer. Returns those that their turn hardly lowered."""
    record, meter = campaign.record, campaign.meter
    end, goal, unmoved = meter.left() - length, 0, set()
    for turns_left in range(_MOST_TIERS_AT_ONCE, 0, -1):
        goals = list(islice((later for later in record.open_goals() if later > goal), turns_left))
        if not goals or (left := meter.left() - end) <= 0:
            break
        goal, before = goals[0], record.goals[goals[0]]
        lower_tier(campaign, goal, left / (1 + sum(_STALE if later in stale else _LATER for later in goals[1:])))
        meter.spend(_WORK_PER_TIER * max(len(record.problem.tiers) - _FEW_TIERS, 0))
        if record.goals[goal] > (1 - _HARDLY) * before:
            unmoved.add(goal)
    if _needs_own_bound(record):
        campaign.prover.waiting(meter.left() / 2)
    return unmoved


def _needs_own_bound(record: Record) -> bool:
    """Is there more to `waiting` than the settled tiers and the next?"""
    tiers = record.problem.tiers
    later = zip(tiers[record.settled() :], record.goals[record.settled() + 1 :], strict=False)
    return any(name == "waiting" and value for name, value in later) or "waiting" not in tiers
