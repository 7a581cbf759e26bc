"""Sides lend each other their plans, so that one search's luck doesn't pass for a scenario's effect."""

from collections.abc import Sequence
from functools import partial, reduce

from formulations.checker import InvalidPlanError, evaluate
from instances.instance import Instance
from instances.plan import Bounds, Decisions, Plan
from optimizer.whatif.trials import Solved
from optimizer.whatif.twins import with_reasons


def shared(instances: Sequence[Instance], results: Sequence[Solved]) -> list[Solved]:
    """The base, which is first, takes the best plan that is valid for it. The others take that if it is no worse."""
    base, *others = [each.plan for each in results]
    if base.status != "optimal":
        base = reduce(partial(_better, instances[0]), others, base)
    plans = [base, *(_better(each, own, base, True) for each, own in zip(instances[1:], others, strict=True))]
    return [result._replace(plan=plan) for result, plan in zip(results, plans, strict=True)]


def _better(instance: Instance, own: Plan, lent: Plan, lent_wins_ties: bool = False) -> Plan:
    """`own`'s bounds hold for any better plan, but that on the score only while the tiers are level."""
    if own.unmet_limits or instance.policy_in_force.ratio_limits:
        return own
    try:
        old, new = evaluate(instance, own), evaluate(instance, lent)
    except InvalidPlanError:
        return own
    if new.goals > old.goals or (new.goals == old.goals and not lent_wins_ties):
        return own
    waiting, score = own.bounds.waiting, own.bounds.score if new.tiers == old.tiers else None
    bounds = Bounds(waiting=waiting and min(waiting, new.objectives["waiting"]), score=score and min(score, new.score))
    decisions = {field: getattr(lent, field) for field in Decisions.model_fields}
    figures = {"objectives": new.objectives, "score": new.score, "bounds": bounds}
    if all(getattr(own, field) == value for field, value in decisions.items()):
        return own
    return with_reasons(instance, own.model_copy(update=decisions | figures))
