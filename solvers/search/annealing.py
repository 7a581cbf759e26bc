"""The search loop: try a move, and keep it by the rule of simulated annealing."""

import math
from dataclasses import dataclass

import numpy as np

from formulations.compiled import by_reference, entry, kernel
from formulations.problem import NONE, TIER_TOLERANCE, Floats, Ints
from solvers.search.journal import first_changed_tier, keep, lift, take_back, valid
from solvers.search.ledger import entry_of, excess
from solvers.search.menu import Menu
from solvers.search.moves import chain, clear, fill_up, lift_kin, lift_needy, own_node, put_down
from solvers.search.room import worth
from solvers.search.state import State, below, uniform

_LATER_TIERS = 0.1  # what a tier weighs against the one before it


@dataclass
class Aim:
    """What a stretch of search is after. The excess and the tiers before `focus` may never get worse."""

    focus: int  # a tier, or their number for the score
    tier_weight: Floats  # from the focus on, they are weighed together with the next two
    score_weight: float
    worth_weight: float
    enough: float  # the focus tier can go no lower
    scale: float  # a typical difference in cost on the guiding menu
    temperature: float
    halt: Ints  # another thread sets its one element to end the stretch


def make_aim(focus: int, tiers: int) -> Aim:
    weight = np.zeros(tiers)
    weight[focus : focus + 3] = (_LATER_TIERS ** np.arange(3))[: tiers - focus]
    return by_reference(Aim(focus, weight, float(focus == tiers), 0.0, 0.0, 0.0, 0.0, np.zeros(1, np.int64)))


@entry
def anneal(s: State, aim: Aim, guide: Menu, menu: Menu, moves: int) -> int:
    """Returns the number of moves tried."""
    for tried in range(moves):
        if aim.halt[0] or (aim.focus < len(s.tier_total) and s.tier_total[aim.focus] <= aim.enough + TIER_TOLERANCE):
            return tried
        if _propose(s, aim, guide, menu) and valid(s) and _acceptable(s, aim):
            s.stats[s.kind, 1] += 1
            s.stats[s.kind, 2] += s.move.change[0] < -1e-9
            keep(s)
        else:
            take_back(s)
        s.stats[s.kind, 0] += 1
    return moves


@kernel
def _propose(s: State, aim: Aim, guide: Menu, menu: Menu) -> bool:
    k = s.knob
    for_tiers = aim.focus < len(s.tier_total)
    job = s.needy[below(s, s.needy_count)] if s.needy_count and uniform(s) < k[4] else below(s, len(s.mine))
    if not s.mine[job]:
        return False
    if k[15]:
        for _ in range(int(k[15])):
            other = below(s, len(s.mine))
            if s.mine[other] and _regret(s, guide, other) > _regret(s, guide, job):
                job = other
    s.heeds_rank, s.sample = int(below(s, 4) > 0), int(k[9])
    draw = uniform(s)
    if draw < k[5]:
        s.kind = 0
        clear(s, _some_node(s, job), 1.0)
        node = own_node(s)
        if node != NONE:
            clear(s, node, 1.0)
        lift_needy(s, 2)
        s.sample = 0 if uniform(s) < k[13] else s.sample
    elif draw < k[5] + k[6]:
        s.kind = 1
        clear(s, _some_node(s, job), 1.0)
        if s.move.lifted_count and below(s, 2):
            job = s.move.lifted[below(s, s.move.lifted_count)]
    elif draw < k[5] + k[6] + k[7]:
        s.kind = 2
        lift(s, job)
        for _ in range(1 + below(s, 3)):
            lift_kin(s, job)
    else:
        pushes = 1
        while uniform(s) < k[10]:
            pushes += 1
        s.kind = 2 + min(pushes, 3)
        reach = aim.scale * k[11] * (1 / uniform(s) - 1)
        if not chain(s, guide, job, pushes, reach):
            return False
    return put_down(s, menu, k[12] * uniform(s)) and fill_up(s, menu, int(k[14]) if for_tiers else 2)


@kernel
def _regret(s: State, guide: Menu, job: int) -> float:
    layout, option = s.layout, s.now.option[job]
    cost = layout.costs.option[0, option] - guide.option_cost[guide.option[layout.templates.option_start[layout.template[job]]]]
    for slot in range(layout.slot_start[job], layout.slot_start[job + 1]):
        node, part = s.now.node[slot], s.part[slot]
        if node != NONE and layout.parts.node[part] == NONE:
            cost += layout.costs.entry[0, entry_of(s, part, node)]
            if len(guide.toll):
                cost += guide.toll[layout.gauges.of_part[part], node]
    return cost


@kernel
def _some_node(s: State, job: int) -> int:
    node = s.now.node[s.layout.slot_start[job]] if s.layout.slot_start[job] < s.layout.slot_start[job + 1] else NONE
    return node if node != NONE else max(own_node(s), 0)


@kernel
def _acceptable(s: State, aim: Aim) -> bool:
    move = s.move
    over = excess(s, 1.0) - excess(s, 0.0)
    if abs(over) > 1e-12:
        return over < 0
    first = first_changed_tier(s)
    if first < aim.focus:
        return move.tier_change[first] < 0
    loss = aim.score_weight * move.change[0]
    for at in range(move.tier_count):
        loss += aim.tier_weight[move.tiers[at]] * move.tier_change[move.tiers[at]]
    if aim.worth_weight:
        for at in range(move.node_count):
            loss += aim.worth_weight * (s.worth[move.nodes[at]] - worth(s, move.nodes[at], NONE, NONE))
    return loss <= -aim.temperature * math.log(uniform(s))
