"""Lowering the score. A move that lowers an earlier goal is always kept, and none may raise one."""

from solvers.search.annealing import make_aim
from solvers.search.campaign import Campaign, Recipe, arrived
from solvers.search.menu import Menu, Taste

# In units of what a job stands to gain.
_HOT, _COLD, _REACH = 0.4, 0.02, 1.6
_MOST_TO_GAIN = 0.06  # of the score; a wider gap says more about the bound than about the plan
_PRICING_SHARE = 0.5


def lower_score(campaign: Campaign) -> None:
    record, meter, problem = campaign.record, campaign.meter, campaign.problem
    if not meter.left() or _done(campaign):
        return
    proof = campaign.prover.score(_PRICING_SHARE * meter.left())
    aim = make_aim(len(problem.tiers), len(problem.tiers))

    def cycle(guide: Menu, until_priced: bool) -> None:
        score = record.goals[-1]
        unit = max(min(score - record.score_bound(), _MOST_TO_GAIN * score) / len(problem.template), 1e-9)
        aim.reach = _REACH * unit
        recipe = Recipe(aim, guide, campaign.plain_menu, _HOT * unit, _COLD * unit)
        campaign.leader.go_to(record.assignment)
        campaign.cool(
            record, meter.left(), lambda: None if _done(campaign) or (until_priced and proof.done()) else recipe
        )

    while not proof.done() and meter.left() and not _done(campaign):
        cycle(campaign.plain_menu, until_priced=True)
    if not meter.left() or _done(campaign):
        return
    if not (prices := arrived(proof)):
        cycle(campaign.plain_menu, until_priced=False)
        return
    # Where tiers are hard won, a greedy pass would lose them.
    if not record.goals[:-1].any() or not campaign.first_goals[:-1].any() or record.tiers_proved():
        campaign.rebuild(
            problem.goal_count - 1, campaign.menu(Taste(1, 0.05, 0.01 * campaign.cost_per_job), prices.toll)
        )
    cycle(campaign.menu(Taste(1, 0), prices.toll), until_priced=False)


def _done(campaign: Campaign) -> bool:
    """The excess has no phase of its own, so this one goes on while it is open."""
    return campaign.record.score_proved() and campaign.record.settled() > 0
