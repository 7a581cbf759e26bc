"""Lowering the score. A move that lowers an earlier goal is always kept, and none may raise one."""

from solvers.greedy import fill
from solvers.record import Record
from solvers.search.annealing import anneal, make_aim
from solvers.search.campaign import Campaign, Recipe
from solvers.search.menu import Taste, make_menu
from solvers.search.walker import Walker

# In units of what a job stands to gain.
_HOT, _COLD, _REACH = 0.4, 0.02, 1.6
_MOST_TO_GAIN = 0.06  # of the score; a wider gap says more about the bound than about the plan
_SLOW_COOLING = 200  # moves per job; with fewer it starts colder, as there is no time to mend what heat would undo
_PRICING_SHARE = 0.45
_SHORT_QUEUE, _POLISHING_MOVES = 100, 21  # jobs, and moves for each


def polish(record: Record, walker: Walker) -> None:
    """Mends a short queue's greedy pass in a few milliseconds, which are taken even if no time is left.

    No one job repays waking a node that several would fill, so a second pass that makes light of that is mended too.
    """
    problem = record.problem
    jobs, tiers = len(problem.template), len(problem.tiers)
    if jobs > _SHORT_QUEUE or record.finished():
        return
    aim, menu = make_aim(tiers, tiers), make_menu(walker.state, Taste())
    unit = _MOST_TO_GAIN * record.goals[-1] / jobs
    aim.reach = _REACH * unit
    for afresh in (False, True):
        if afresh:
            walker.go_to(problem.fallback())
            fill(walker, make_menu(walker.state, Taste(1, 0.1, 0.02)))
        for heat in (_HOT, _HOT / 4, 0.0):
            aim.temperature = heat * unit
            anneal(walker.state, aim, menu, menu, _POLISHING_MOVES * jobs // 3)
        record.offer(walker.assignment(), walker.goals())


def lower_score(campaign: Campaign) -> None:
    record, meter, problem = campaign.record, campaign.meter, campaign.problem
    if not meter.left() or _done(campaign):
        return
    prices = campaign.prover.score(_PRICING_SHARE * meter.left(), campaign.threads)
    if prices and not _done(campaign):
        # Where tiers are hard won, a greedy pass would lose them, most of all through jobs that need whole nodes.
        pending = problem.option_replicas[campaign.fallback.option] == 0
        only = pending & (campaign.leader.layout.size < 1) if record.goals[:-1].any() else None
        campaign.rebuild(problem.goal_count - 1, Taste(1, 0.05, 0.01 * campaign.cost_per_job), prices.toll, only)
    if not meter.left() or _done(campaign):
        return
    score = record.goals[-1]
    unit = max(min(score - record.score_bound(), _MOST_TO_GAIN * score) / len(problem.template), 1e-9)
    aim = make_aim(len(problem.tiers), len(problem.tiers))
    aim.reach = _REACH * unit
    guide = campaign.menu(Taste(1, 0), prices.toll) if prices else campaign.plain_menu
    hot = max(_HOT * min(campaign.moves_per_job() / _SLOW_COOLING, 1) ** 0.5, _COLD)
    recipe = Recipe(aim, guide, campaign.plain_menu, hot * unit, _COLD * unit)
    campaign.leader.go_to(record.assignment)
    campaign.cool(record, meter.left(), lambda: None if _done(campaign) else recipe)


def _done(campaign: Campaign) -> bool:
    """The excess has no phase of its own, so this one goes on while it is open."""
    return campaign.record.score_proved() and campaign.record.settled() > 0
