"""The objectives in their units, and what is proved about them."""

from rich.console import RenderableType

from formulations.standing import Standing
from instances.plan import Plan
from instances.policy import Ranking
from optimizer.report.layout import Row, section, table, text
from optimizer.report.words import money, number, percent_up, proved_gap, rounded_down, rounded_up

UNITS = {
    "disruption": "weight × hours evicted",
    "missed": "weight of deadlines lost",
    "waiting": "weight not started",
    "cost": "money",
    "completion": "hours to finish, summed",
    "sla": "hours late, weighted",
    "locality": "GB × distance",
    "affinity": "weight of wishes missed",
    "fragmentation": "GPUs free on nodes in use",
    "migration": "weight × hours moved",
    "drain": "weight × hours on closing nodes",
    "forgone": "money, of optional jobs",
    "unfairness": "GPUs over fair share",
    "interference": "hours lost to sharing",
    "energy": "kWh",
    "balance": "GPUs over the even level",
    "stranding": "free GPUs unfit for the jobs expected",
}
_ALWAYS_SHOWN = ("cost", "completion")
_TOLERANCE = 1e-6


def objectives(standing: Standing, plan: Plan) -> RenderableType:
    headings = ("objective", "value", "unit", "counts as", "score")
    listing = table(headings, objective_rows(standing, plan), numeric=("value", "score"))
    return section("Objectives, all minimised", listing)


def objective_rows(standing: Standing, plan: Plan) -> list[Row]:
    ranking = _ranking(standing, plan)
    rows: list[Row] = [(name, number(plan.objectives[name]), UNITS[name], "tier", "") for name in ranking]
    for name, weight in standing.policy.weights:
        value = plan.objectives.get(name, 0)
        matters = (weight and round(value, 6)) or name in standing.policy.limits or name in _ALWAYS_SHOWN
        if matters and name not in ranking:
            rows.append((name, number(value), UNITS[name], f"× {number(weight)}", money(weight * value)))
    rows.append((text("score", "bold"), "", "", "", text(money(plan.score), "bold")))
    return rows


def proof(standing: Standing, plan: Plan) -> RenderableType:
    return section("What is proved", *map(text, proved(standing, plan)))


def proved(standing: Standing, plan: Plan) -> tuple[str, str]:
    """Of the tiers, and of the score."""
    if plan.status == "optimal":
        tiers = "No plan is better in the tiers."
    elif plan.objectives["waiting"]:
        tiers = _waiting_proof(standing, plan)
    elif any(plan.objectives[name] for name in _ranking(standing, plan)):
        tiers = "Nothing waits. The plan gives no bounds on the other tiers."
    else:
        tiers = "Every tier is 0, so no plan is better in the tiers."
    return tiers, _score_proof(plan)


def _ranking(standing: Standing, plan: Plan) -> Ranking:
    return standing.policy.ranking if plan.ranking is None else plan.ranking


def _waiting_proof(standing: Standing, plan: Plan) -> str:
    waiting, bound = plan.objectives["waiting"], plan.bounds.waiting
    if not bound:
        return "No bound on how much must wait."
    if waiting - bound <= _TOLERANCE:
        return "No plan at least as good has less waiting."
    placed = sum(standing.weight(standing.jobs[placement.job]) for placement in plan.placements)
    least, gap = rounded_down(bound + _TOLERANCE), waiting - bound - _TOLERANCE
    share = f", {percent_up(gap / placed)} of the weight started" if placed else ""
    return f"No plan at least as good has waiting below {number(least)}: a gap of {number(rounded_up(gap))}{share}."


def _score_proof(plan: Plan) -> str:
    if (bound := plan.bounds.score) is None:
        return "No bound on the score."
    gap = proved_gap(plan.score, bound)
    within = ", within these limits," if plan.ratio_limits else ""
    return f"No plan with the same tiers{within} scores below {money(rounded_down(bound))}: a gap of {gap}."
