"""The objectives that options alone decide, and the tiers that three of them make up."""

from collections.abc import Mapping, Sequence

import numpy as np

from formulations.lowering.arrays import ints
from formulations.lowering.forms import Action
from formulations.lowering.menu import Menu
from formulations.lowering.terms import Terms
from formulations.lowering.ways import Ways
from formulations.problem import NONE, Floats, Ints
from formulations.rows import groups
from formulations.standing import Standing, Tier
from formulations.standing.times import restart_loss
from instances.jobs import Job
from instances.policy import DEFAULT_RANKING


def decision_costs(leaders: Sequence[Job], ways: Ways, terms: Terms, menu: Menu) -> dict[str, Floats]:
    """By option: what it costs to leave a job out, evict it or change it."""
    way, template = menu.way, menu.template
    weight, evicts, waits = terms.weight[template], ways.does(Action.EVICT)[way], ways.does(Action.WAIT)[way]
    running = [leaders[at] for at in np.flatnonzero(terms.running).tolist()]
    damaged, loss = np.zeros(len(leaders), bool), np.zeros(len(leaders))
    damaged[terms.running], loss[terms.running] = [job.damaged for job in running], [*map(restart_loss, running)]
    return {
        "disruption": weight * loss[template] * evicts,
        "waiting": weight * (waits | (damaged[template] & ~ways.does(Action.REPAIR)[way])),
        "forgone": terms.value[template] * (waits | evicts),
        "migration": ways.migration[way],
        "drain": ways.drain[way],
    }


def tier_columns(
    standing: Standing, leaders: Sequence[Job], terms: Terms, menu: Menu, costs: Mapping[str, Floats]
) -> tuple[tuple[Tier, ...], Ints, Floats]:
    """The tiers that some option adds to, and `Options.tier` and `Options.tier_cost`."""
    tiers = standing.tiers()
    number = {tier: index for index, tier in enumerate(tiers)}
    age = ints(map(standing.age, leaders)) if standing.policy.ageing else np.zeros(len(leaders), np.int64)
    examples, group = groups(terms.guaranteed, terms.priority, terms.running, age)
    table = [[number.get(standing.tier(leaders[at], name), len(tiers)) for name in DEFAULT_RANKING] for at in examples]
    tier = np.array(table, np.int64).reshape(-1, len(DEFAULT_RANKING))[group[menu.template]]
    cost = np.stack([costs[name] for name in DEFAULT_RANKING], axis=1)
    tier[cost == 0] = len(tiers)

    order = np.argsort(tier, axis=1)
    tier, cost = np.take_along_axis(tier, order, 1), np.take_along_axis(cost, order, 1)
    used = np.flatnonzero(np.bincount(tier.ravel(), minlength=len(tiers))[: len(tiers)])
    renumbered = np.full(len(tiers) + 1, NONE)
    renumbered[used] = np.arange(len(used))
    return tuple(tiers[index] for index in used), renumbered[tier], np.where(tier == len(tiers), 0, cost)
