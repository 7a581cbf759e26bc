"""The search loop: try a move, and keep it by the rule of simulated annealing."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from formulations.compiled import by_reference, entry, kernel
from formulations.problem import NONE, TIER_TOLERANCE, Floats, Ints
from solvers.search.journal import first_changed_tier, keep, lift, take_back, valid
from solvers.search.ledger import entry_of, excess
from solvers.search.menu import Menu
from solvers.search.moves import (
    chain,
    clear,
    clear_some_device,
    fill_up,
    lift_kin,
    lift_needy,
    node_of,
    own_job,
    own_node,
    put_down,
)
from solvers.search.room import worth
from solvers.search.state import State, below, uniform

_LATER_TIERS = 0.1  # what a tier weighs against the one before it


class Mix(NamedTuple):
    """How moves are drawn. The first four are chances, each given that none before it came up; the rest are chains."""

    repack_devices: float
    repack_nodes: float
    empty_node: float
    shuffle_kin: float
    longer_chain: float
    needy_first: float  # the chance that a move starts from a needy job
    rivals: int  # or else, from the worst placed of a job and this many others
    noise: float  # in the order by size in which jobs are put down
    offers: int  # needy jobs that are offered the room left over


FOR_A_TIER = Mix(0.45, 0.12, 0.06, 0.03, 0.55, 0.35, 2, 2.0, 8)
FOR_THE_SCORE = Mix(0.02, 0.05, 0.05, 0.02, 0.4, 0.1, 1, 0.5, 2)


@dataclass
class Aim:
    """What a stretch of search is after. The excess and the tiers before `focus` may never get worse."""

    focus: int  # a tier, or their number for the score
    mix: Mix
    tier_weight: Floats  # from the focus on, tiers are weighed together with the score and the worth of free room
    score_weight: float
    halt: Ints  # another thread sets its one element to end the stretch
    worth_weight: float = 0.0
    resentment: float = 0.0  # what a needy job's grudge grows by, if it is the only one
    enough: float = 0.0  # the stretch ends if the focus tier is this low
    reach: float = 0.0  # by the guiding menu, how much dearer than its best a place may typically be to be tried
    temperature: float = 0.0
    holds_tiers: int = 0  # the goals before the focus may not get better either, as the points of a front must tie


def make_aim(focus: int, tiers: int) -> Aim:
    weight = np.zeros(tiers)
    weight[focus : focus + 3] = (_LATER_TIERS ** np.arange(3))[: tiers - focus]
    mix = FOR_THE_SCORE if focus == tiers else FOR_A_TIER
    return by_reference(Aim(focus, mix, weight, float(focus == tiers), np.zeros(1, np.int64)))


@entry
def anneal(s: State, aim: Aim, guide: Menu, menu: Menu, moves: int) -> int:
    """Returns the number of moves tried, in which a large move counts as several."""
    tried = 0
    while tried < moves:
        done = aim.focus < len(s.tier_total) and s.tier_total[aim.focus] <= aim.enough + TIER_TOLERANCE
        if done or aim.halt[0] or not s.own_count:
            break
        s.heeds_rank, s.sample, s.domains_tried = int(below(s, 4) > 0), 2, 8
        made = (
            _ruin(s, aim, guide) and put_down(s, menu, aim.mix.noise * uniform(s)) and fill_up(s, menu, aim.mix.offers)
        )
        tried += 1 + s.move.node_count // 8 * 4 + s.move.job_count // 16
        if made and valid(s) and _acceptable(s, aim):
            keep(s)
        else:
            take_back(s)
    return tried


@kernel
def _ruin(s: State, aim: Aim, guide: Menu) -> bool:
    mix = aim.mix
    if uniform(s) < mix.repack_devices and clear_some_device(s):
        for _ in range(1 + int(not below(s, 3))):
            clear_some_device(s)
        lift_needy(s, 1 + int(not below(s, 3)))
        s.sample = 0
        return True
    job = _draw_job(s, aim, guide)
    if uniform(s) < mix.repack_nodes:
        clear(s, node_of(s, job), NONE)
        clear(s, own_node(s), NONE)
        lift_needy(s, 2)
        s.sample *= below(s, 2)
    elif uniform(s) < mix.empty_node:
        clear(s, node_of(s, job), NONE)
    elif uniform(s) < mix.shuffle_kin:
        lift(s, job)
        for _ in range(1 + below(s, 3)):
            lift_kin(s, job)
    else:
        pushes = 1
        while uniform(s) < mix.longer_chain:
            pushes += 1
        return chain(s, guide, job, pushes, aim.reach * (1 / uniform(s) - 1))
    return True


@kernel
def _draw_job(s: State, aim: Aim, guide: Menu) -> int:
    if s.needy_count and uniform(s) < aim.mix.needy_first:
        job = s.needy[below(s, s.needy_count)]
        s.grudge[job] += aim.resentment / s.needy_count
        return job
    job, most = NONE, -math.inf
    for _ in range(1 + aim.mix.rivals):
        rival = own_job(s)
        regret = _regret(s, guide, rival)
        if job == NONE or regret > most:
            job, most = rival, regret
    return job


@kernel
def _regret(s: State, guide: Menu, job: int) -> float:
    """How much more the job's place costs than the best on the menu."""
    layout = s.layout
    own, tolls = layout.costs.option[0, s.now.option[job]], 0.0
    for slot in range(layout.slot_start[job], layout.slot_start[job + 1]):
        node, part = s.now.node[slot], s.part[slot]
        if node != NONE and layout.parts.node[part] == NONE:
            own += layout.costs.entry[0, entry_of(s, part, node)]
            tolls += guide.toll[layout.gauges.of_part[part], node] if len(guide.toll) else 0.0
    best = guide.option[layout.templates.option_start[layout.template[job]]]
    return guide.taste.own_cost * own + tolls - guide.option_cost[best]


@kernel
def _acceptable(s: State, aim: Aim) -> bool:
    move = s.move
    over = excess(s, 1.0) - excess(s, 0.0)
    if abs(over) > 1e-12:
        return over < 0 and not aim.holds_tiers
    first = first_changed_tier(s)
    if first < aim.focus:
        return move.tier_change[first] < 0 and not aim.holds_tiers
    loss = aim.score_weight * move.change[0]
    for at in range(move.tier_count):
        loss += aim.tier_weight[move.tiers[at]] * move.tier_change[move.tiers[at]]
    for at in range(move.job_count if aim.resentment else 0):
        job = move.jobs[at]
        loss += s.grudge[job] * (
            int(s.layout.grade[s.now.option[job]] > 0) - int(s.layout.grade[move.before.option[job]] > 0)
        )
    for at in range(move.node_count if aim.worth_weight else 0):
        loss += aim.worth_weight * (s.worth[move.nodes[at]] - worth(s, move.nodes[at], NONE, NONE))
    return loss <= -aim.temperature * math.log(uniform(s))
