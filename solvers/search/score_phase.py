"""Lowering the score. A move that lowers an earlier goal is always kept, and none may raise one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulations.problem import Problem
from solvers.greedy import fill
from solvers.record import Record
from solvers.search.annealing import anneal, make_aim
from solvers.search.campaign import Campaign, Recipe
from solvers.search.menu import Taste, make_menu
from solvers.search.walker import Walker

# In units of what a job stands to gain.
_HOT, _COLD, _REACH = 0.4, 0.02, 1.6
_MOST_TO_GAIN = 0.06  # of the score; a wider gap says more about the bound than about the plan
_LESS_STRANDED = 0.02  # GPUs, that a job can hope to save
_THAW, _MOVES_TO_THAW = 0.3, 5000  # stranding changes in steps, which it takes this many GPUs of heat to climb
_SLOW_COOLING = 200  # moves per job; with fewer it starts colder, as there is no time to mend what heat would undo
_PRICING_SHARE = 0.45
_OVERRUN, _DEARER = 0.05, 1.03
_SHORT_QUEUE, _POLISHING_MOVES = 100, 21  # jobs, and moves for each
_LIGHT_MOVE = 4096  # a gang's replicas × the devices of a node, or 8 if it has fewer


def polish(record: Record, walker: Walker) -> None:
    """Mends a short queue's greedy pass in a few milliseconds, which are taken even if no time is left.

    No one job repays waking a node that several would fill, so a second pass that makes light of that is mended too.
    """
    problem = record.problem
    jobs, tiers = len(problem.template), len(problem.tiers)
    if jobs > _SHORT_QUEUE or record.finished() or _heaviest_move(problem) > _LIGHT_MOVE:
        return
    aim, menu = make_aim(tiers, tiers), make_menu(walker.state, Taste())
    unit = _most_to_gain(record, walker) / jobs
    aim.reach = _REACH * unit
    for afresh in (False, True):
        if afresh:
            walker.go_to(problem.fallback())
            fill(walker, make_menu(walker.state, Taste(1, 0.1, 0.02)))
        for heat in (_HOT, _HOT / 4, 0.0):
            aim.temperature = heat * unit
            anneal(walker.state, aim, menu, menu, _POLISHING_MOVES * jobs // 3)
        record.offer(walker.assignment(), walker.goals())


def _heaviest_move(problem: Problem) -> int:
    return int(problem.option_replicas.max(initial=0) * np.diff(problem.nodes.device_start).max(initial=8))


class Bearings(NamedTuple):
    """What the relaxation tells the annealing."""

    toll: NDArray[np.float32] | None
    to_gain: float  # of the score, for each job


def lower_score(campaign: Campaign) -> None:
    if campaign.meter.left() and not _done(campaign):
        anneal_score(campaign, take_bearings(campaign))


def take_bearings(campaign: Campaign) -> Bearings:
    """Prices the nodes' room, and makes a greedy pass that pays those prices."""
    record, problem = campaign.record, campaign.problem
    prices = campaign.prover.score(_PRICING_SHARE * campaign.meter.left(), campaign.threads)
    if prices and not _done(campaign):
        # Where tiers are hard won, a greedy pass would lose them, most of all through jobs that need whole nodes.
        pending = problem.option_replicas[campaign.fallback.option] == 0
        only = pending & (campaign.leader.layout.size < 1) if record.goals[:-1].any() else None
        taste = Taste(1, 0.05, 0.01 * campaign.cost_per_job)
        built = campaign.rebuild("score", taste, prices.toll, only)
        # A price that is a hair too low lets one large job too many in, and shuts out many small ones that gain more.
        if built and only is None and campaign.leader.goals()[-1] > (1 + _OVERRUN) * prices.bound:
            campaign.rebuild("score, dearer", taste, prices.toll * np.float32(_DEARER))
    to_gain = min(record.goals[-1] - record.score_bound(), _most_to_gain(record, campaign.leader))
    return Bearings(prices.toll if prices else None, max(to_gain / len(problem.template), 1e-9))


def _most_to_gain(record: Record, walker: Walker) -> float:
    """Most of what is stranded is so whatever the jobs do, so that part of the score is no guide."""
    rate, jobs = record.problem.score.stranded[0], len(record.problem.template)
    rest = max(record.goals[-1] - rate * walker.state.stranded.sum(), 0.0)
    return float(_MOST_TO_GAIN * rest + rate * _LESS_STRANDED * jobs)


def anneal_score(campaign: Campaign, bearings: Bearings, holds_tiers: bool = False) -> None:
    """From the record's assignment, for all of the time that is left."""
    record, meter, tiers, (toll, unit) = campaign.record, campaign.meter, len(campaign.problem.tiers), bearings
    if not meter.left() or _done(campaign):
        return
    aim = make_aim(tiers, tiers)
    aim.reach, aim.holds_tiers = _REACH * unit, holds_tiers
    guide = campaign.plain_menu if toll is None else campaign.menu(Taste(1, 0), toll)
    hot = max(_HOT * min(campaign.moves_per_job() / _SLOW_COOLING, 1) ** 0.5, _COLD)
    thaw = _THAW * campaign.problem.score.stranded[0] * min(campaign.moves_per_job() / _MOVES_TO_THAW, 1) ** 2
    recipe = Recipe(aim, guide, campaign.plain_menu, hot * unit + thaw, _COLD * unit)
    campaign.leader.go_to(record.assignment)
    campaign.cool(record, meter.left(), lambda: None if _done(campaign) else recipe)


def _done(campaign: Campaign) -> bool:
    """The excess has no phase of its own, so this one goes on while it is open."""
    return campaign.record.score_proved() and campaign.record.settled() > 0
