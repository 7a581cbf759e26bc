"""Lowering one tier, while the goals before it are held."""

import numpy as np

from formulations.problem import TIER_TOLERANCE, Flags
from solvers.greedy import fill
from solvers.proofs import Prices
from solvers.record import Record, better
from solvers.search.adoption import IF_WITHIN_LIMITS
from solvers.search.annealing import make_aim
from solvers.search.campaign import Campaign, Recipe, arrived
from solvers.search.menu import Menu, Taste
from solvers.search.walker import one_by_one

# In units of what a typical job adds to the tier.
_HOT, _COLD = 0.025, 0.0025
_REACH, _RESENTMENT = 0.1, 0.0005
_REACH_TO_SPARE = 1.0  # victims go whole, so prices say less about which are worth trying
_THRIFT = 0.02  # what a typical job's part of the score counts for, so that the tier is not lowered at any price
# In units of what it adds for each GPU.
_WORTH, _TIDINESS, _TIDINESS_AFRESH = 0.1, 0.5, 0.02


def lower_tier(campaign: Campaign, goal: int, length: float) -> None:
    record, problem, leader, tier = campaign.record, campaign.problem, campaign.leader, goal - 1
    proof = campaign.prover.tier(goal, campaign.meter.left() * (0.5 if campaign.meter.budget.threads == 1 else 1))
    unit, rate = _typical_cost(campaign, tier)
    thrift = _THRIFT * unit / campaign.cost_per_job
    aim = make_aim(tier, len(problem.tiers))
    reach = _REACH_TO_SPARE if problem.tiers[tier] == "disruption" else _REACH
    aim.worth_weight, aim.reach, aim.resentment = _WORTH * rate, reach * unit, _RESENTMENT * unit
    menus: dict[bool, tuple[Menu, Menu]] = {}

    def recipe() -> Recipe | None:
        aim.enough = record.floor(goal, record.caps(goal + 1))
        if min(record.goals[goal], best.goals[goal]) <= aim.enough + TIER_TOLERANCE:
            return None
        prices = arrived(proof)
        if (priced := prices is not None) not in menus:
            toll = prices.toll if prices else None
            menus[priced] = (
                campaign.menu(Taste(0, 0), toll),
                campaign.menu(Taste(thrift, 0, _TIDINESS * rate), toll),
            )
        return Recipe(aim, *menus[priced], _HOT * unit, _COLD * unit)

    if not record.is_open(goal, record.goals):
        return
    if not _start_afresh(campaign, goal, arrived(proof), Taste(0, 0, _TIDINESS_AFRESH * rate)):
        leader.go_to(record.assignment)
    aside = _set_aside(campaign, tier)
    best = Record(problem, leader.assignment(), leader.goals()) if aside.any() else record
    campaign.team.attend_to(~aside, tier)
    campaign.cool(best, length, recipe)
    campaign.team.attend_to(np.ones_like(aside), len(problem.tiers))
    if best is not record and best.goals[goal] < record.goals[goal] - TIER_TOLERANCE:
        leader.go_to(best.assignment)
        fill(leader, campaign.plain_menu)
        record.offer(leader.assignment(), leader.goals())


def _typical_cost(campaign: Campaign, tier: int) -> tuple[float, float]:
    """What a job adds to the tier when it adds anything: in all, and for each GPU or like amount of room."""
    problem = campaign.problem
    by_option = (problem.options.tier_cost * (problem.options.tier == tier)).sum(axis=1)
    cost = np.maximum.reduceat(by_option, problem.templates.option_start[:-1])[problem.template]
    size = campaign.leader.layout.size[cost > 0] * np.diff(problem.nodes.device_start).max(initial=1)
    return float(np.median(cost[cost > 0])), float(np.median(cost[cost > 0] / np.maximum(size, 0.01)))


def _start_afresh(campaign: Campaign, goal: int, prices: Prices | None, taste: Taste) -> bool:
    """Prices tell a greedy pass which scarce nodes to leave to whom, which annealing is slow to find out."""
    first = campaign.first_goals
    if not prices or first[:goal].any():
        return False
    rebuilt = campaign.rebuild(goal, taste, prices.toll)
    return rebuilt and better(campaign.leader.goals()[: goal + 1], first[: goal + 1])


def _set_aside(campaign: Campaign, tier: int) -> Flags:
    """Pending jobs that add only to later tiers wait meanwhile, so that all their room is seen to be free."""
    leader = campaign.leader
    aside = (leader.layout.stake > tier) & (campaign.problem.option_replicas[campaign.fallback.option] == 0)
    leader.adopt(campaign.fallback, one_by_one(np.flatnonzero(aside)), IF_WITHIN_LIMITS)
    return aside & (leader.state.now.option == campaign.fallback.option)
