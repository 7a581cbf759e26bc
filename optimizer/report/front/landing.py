"""Where a policy would land on a front, judged from the figures of its points and with no solve."""

from collections.abc import Iterator
from typing import Any

from instances.front import DECIMALS, Front
from instances.plan import Plan
from instances.policy import OBJECTIVES, Policy
from optimizer.explain.words import joined

_TRADE = {"ranking", "weights", "limits"}


def landing(front: Front, own: Policy, policy: Policy) -> dict[str, Any]:
    """The `point` that `policy` ranks first, and `how` that was found. `own` is the policy that the front had."""
    limits = _limits(front, policy)
    weights = {name: weight for name, weight in policy.weights if name not in policy.ranking}

    def rank(plan: Plan) -> tuple[float, ...]:
        values = dict.fromkeys(OBJECTIVES, 0.0) | plan.objectives
        excess = sum(max(0.0, values[name] - limit) / max(limit, 1.0) for name, limit in limits.items())
        score = sum(weight * values[name] for name, weight in weights.items())
        return tuple(round(each, DECIMALS) for each in (excess, *map(values.__getitem__, policy.ranking), score))

    ranks = list(map(rank, front.plans))
    best = min(ranks)
    return {"point": ranks.index(best), "how": " ".join(_how(front, own, policy, within_limits=not best[0]))}


def _limits(front: Front, policy: Policy) -> dict[str, float]:
    limits = {name: limit for name, limit in policy.absolute_limits.items() if name in OBJECTIVES}
    for name, ratio in policy.ratio_limits.items():
        if name in OBJECTIVES:
            limit = ratio.limit(min(plan.objectives.get(name, 0.0) for plan in front.plans))
            limits[name] = min(limit, limits.get(name, limit))
    return limits


def _how(front: Front, own: Policy, policy: Policy, within_limits: bool) -> Iterator[str]:
    yield "Nothing was solved: its mark is on the point that it ranks first, and a solve may find another plan."
    if not within_limits:
        yield "No point keeps the policy's limits, and this one is nearest."
    if any(name in OBJECTIVES for name in policy.ratio_limits):
        yield "Its ratio limits are counted from the least on this front."
    if traded := [name for name in policy.ranking if name not in front.ranking]:
        yield f"It puts {joined(traded)} first, here summed over all priorities."
    if held := [name for name in front.ranking if name not in policy.ranking]:
        yield f"It would trade {joined(held)}, which this front holds level."
    unseen = [name for name, value in policy if name not in _TRADE and value != getattr(own, name)]
    unseen += [
        f"the limit on {name}"
        for name, limit in policy.limits.items()
        if name not in OBJECTIVES and (limit != own.limits.get(name) or name in policy.ratio_limits)
    ]
    if unseen:
        yield f"Not taken into account: {joined(unseen)}."
