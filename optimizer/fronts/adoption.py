"""A point of a front as a policy, so that later epochs make the same trade."""

from operator import itemgetter

import numpy as np

from instances.errors import InputError
from instances.front import Front
from instances.instance import Instance
from instances.policy import Policy, RatioLimit, Weights, joined_limits
from optimizer.explain.words import joined
from optimizer.fronts.choosing import pick
from optimizer.fronts.trades import Trader

_UNITS = {"completion": "an hour", "sla": "an hour", "interference": "an hour", "energy": "a kWh"}


def adopt(instance: Instance, front: Front, index: int | str = "knee") -> Policy:
    """The instance's policy, changed so that a solve chooses that plan of the front. `index` is as for `pick`."""
    if front.instance and front.instance != instance.digest:
        raise InputError(f"the front was made for another instance: this one is {instance.digest}")
    return adopted(instance.policy_in_force, front, index)


def adopted(base: Policy, front: Front, index: int | str = "knee") -> Policy:
    """`base` with the front's ranking, the weights at the point's slope and, off the convex hull, ratio limits.

    The front paid no heed to other objectives, so their weights would pull a solve away from the point. They go to 0,
    except where the point has none of the objective, and the weight can only count against other plans.
    """
    index, names = pick(front, index), front.objectives
    points = np.array([itemgetter(*names)(plan.objectives) for plan in front.plans])
    anchor, own = _anchor(base, front), dict(base.weights)
    trade = Trader(points, index, front.complete, names.index(anchor), own[anchor] or 1.0).trade()
    weights = own | dict.fromkeys(_dropped(base, front, index), 0.0) | dict(zip(names, trade.weights, strict=True))
    limits = joined_limits(base.absolute_limits, {names[column]: limit for column, limit in trade.limits.items()})
    return base.model_copy(update={"ranking": front.ranking, "weights": Weights(**weights), "limits": limits})


def in_words(base: Policy, front: Front, index: int | str = "knee") -> str:
    """What `adopted` gives, as a sentence on the trade, and another on the weights that it sets to 0."""
    policy, anchor = adopted(base, front, index), _anchor(base, front)
    weights, others = dict(policy.weights), [name for name in front.objectives if name != anchor]
    (unit, rate), *rest = [
        (f"{_UNITS.get(name, 'a unit')} of {name}", _figure(weights[name] / weights[anchor], 4)) for name in others
    ]
    worths = joined([f"{unit} is worth {rate} of {anchor}", *map(" ".join, rest)])
    trade = "; ".join([worths, *(_limit_words(*each) for each in policy.ratio_limits.items())])
    sentence = f"{trade[0].upper()}{trade[1:]}."
    if dropped := _dropped(base, front, pick(front, index)):
        sentence += f" {joined(dropped).capitalize()} no longer count{'s' * (len(dropped) == 1)}."
    return sentence


def _anchor(base: Policy, front: Front) -> str:
    """The objective that keeps its weight, so that the score stays in money."""
    weighed = (name for name in front.objectives if getattr(base.weights, name))
    return "cost" if "cost" in front.objectives else next(weighed, front.objectives[0])


def _dropped(base: Policy, front: Front, index: int) -> list[str]:
    values, kept = front.plans[index].objectives, (*front.objectives, *front.ranking)
    return [name for name, weight in base.weights if weight and name not in kept and values.get(name, 0.0) > 1e-9]


def _limit_words(name: str, limit: RatioLimit) -> str:
    if limit.plus:
        return f"{name} at most {_figure(limit.plus)} above the least"
    if limit.times_least == 1:
        return f"{name} at its least"
    return f"{name} at most {_figure(limit.times_least)} times the least"


def _figure(value: float, digits: int = 12) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")
