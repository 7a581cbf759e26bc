"""The best option and seats for one lifted job, in the room that is free."""

import math

from formulations.compiled import kernel
from formulations.problem import NODE_LEVEL, NONE
from solvers.search.journal import copy_job, put, remove, touch_nodes_of
from solvers.search.ledger import entry_of, excess, pick, seat
from solvers.search.menu import Menu
from solvers.search.room import copies_that_fit, fits_back
from solvers.search.seats import PENALISED, PENALTY, best_seat
from solvers.search.state import ANCHORS, GANG, OWN, PART, State


@kernel
def insert(s: State, menu: Menu, job: int) -> bool:
    """False if no option fits, which can happen only to a running job whose room was taken."""
    layout = s.layout
    template = layout.template[job]
    best, least = NONE, math.inf
    for at in range(layout.templates.option_start[template], layout.templates.option_start[template + 1]):
        option, cutoff = menu.option[at], least
        if best != NONE and layout.grade[option] > layout.grade[best]:
            if least < PENALISED:
                break
            cutoff = least * (1 - 1e-9)
        if menu.option_cost[option] >= cutoff and (layout.plain[option] or not _has_pinned_parts(s, option)):
            continue
        if s.now.option[job] != NONE:
            copy_job(s, job, s.now, s.trial)
            remove(s, job)
        if layout.plain[option]:
            cost = _quote_plain(s, menu, job, option, cutoff)
        else:
            cost = _try_option(s, menu, job, option, cutoff)
            if not cost < cutoff:
                remove(s, job)
        if cost < cutoff:
            best, least = option, cost
    if best != NONE and s.now.option[job] == NONE:
        put(s, job, s.trial)
    touch_nodes_of(s, job)
    return best != NONE


@kernel
def narrow(s: State, row: int, outer: int, level: int, node: int) -> int:
    """The row of `State.scope` that holds the node's domain within row `outer`."""
    if level == NONE:
        return outer
    sets = s.layout.sets
    group = sets.level_base[level] + s.layout.nodes.domain[level, node]
    for word in range(s.words):
        s.scope[row, word] = 0
    for at in range(sets.word_start[group], sets.word_end[group]):
        s.scope[row, sets.word[at]] = sets.mask[at] & s.scope[outer, sets.word[at]]
    return row


@kernel
def has_domain(s: State, level: int, node: int) -> bool:
    return level == NONE or s.layout.nodes.domain[level, node] != NONE


@kernel
def _has_pinned_parts(s: State, option: int) -> bool:
    """The menu leaves out what they change in their nodes' costs, so such an option may cost less than it says."""
    options = s.layout.options
    first = options.part_start[option]
    return (
        first != options.part_start[option + 1] and s.layout.parts.node[options.part[s.layout.seating[first]]] != NONE
    )


@kernel
def _quote_plain(s: State, menu: Menu, job: int, option: int, cutoff: float) -> float:
    """The cost of an option that can be judged without being tried. If it is below `cutoff`, it is the new trial."""
    part, first_slot = s.layout.lead[option], s.layout.slot_start[job]
    cost, node = menu.taste.own_cost * s.layout.costs.option[0, option], NONE
    if part != NONE:
        node = best_seat(s, menu, first_slot, part, s.layout.gauges.of_part[part], OWN, cutoff - cost)
        cost = cost + s.found_cost if node != NONE else math.inf
    if cost < cutoff:
        s.trial.option[job] = option
        if node != NONE:
            s.trial.node[first_slot], s.trial.device[first_slot] = node, s.found_device
    return cost


@kernel
def _try_option(s: State, menu: Menu, job: int, option: int, cutoff: float) -> float:
    """Its cost. If that is not below `cutoff`, the job may be left seated in part."""
    layout, options, parts = s.layout, s.layout.options, s.layout.parts
    lead, first_slot = layout.lead[option], layout.slot_start[job]
    score, broken, over = s.move.change[0], s.broken, excess(s, 1.0)
    pick(s, job, option, 1)
    at = options.part_start[option]
    while at < options.part_start[option + 1] and parts.node[options.part[layout.seating[at]]] != NONE:
        part = options.part[layout.seating[at]]
        if not fits_back(s, part):
            return math.inf
        seat(s, first_slot + layout.first_slot[layout.seating[at]], part, parts.node[part], parts.device[part])
        at += 1
    cost = menu.taste.own_cost * (s.move.change[0] - score)
    if lead != NONE:
        if s.broken > broken and options.sum_start[option] != options.sum_start[option + 1]:
            return math.inf
        rest = menu.option_cost[option] - menu.taste.own_cost * layout.costs.option[0, option]
        cost += _seat_newcomers(s, menu, job, at, cutoff - cost - rest) if rest < math.inf else math.inf
    return cost + PENALTY * (s.broken - broken + max(excess(s, 1.0) - over, 0.0))


@kernel
def _seat_newcomers(s: State, menu: Menu, job: int, first: int, slack: float) -> float:
    """Seats the parts from position `first` of the seating order on, for at most `slack` more than the menu's least."""
    layout, options, parts = s.layout, s.layout.options, s.layout.parts
    option, total, gang = s.now.option[job], 0.0, OWN
    for at in range(first, options.part_start[option + 1]):
        part = options.part[layout.seating[at]]
        slot, least = (
            layout.slot_start[job] + layout.first_slot[layout.seating[at]],
            menu.choice_cost[menu.choice_start[part]],
        )
        scope, gauge = gang, layout.gauges.of_part[part]
        gang_level = options.level[option] if at == first else NONE
        for replica in range(parts.replicas[part]):
            if replica == 0 and (gang_level != NONE or parts.level[part] != NONE):
                node = _anchor(s, menu, slot, part, option if at == first else NONE, gang, least + slack)
                if node != NONE:
                    gang = narrow(s, GANG, gang, gang_level, node)
                    scope = narrow(s, PART, gang, parts.level[part], node)
            else:
                node = best_seat(s, menu, slot + replica, part, gauge, scope, least + slack)
            if node == NONE:
                return math.inf
            seat(s, slot + replica, part, node, s.found_device)
            # Penalties are counted once the whole job is seated: a later replica may mend what this one breaks.
            cost = s.found_cost if abs(s.found_cost) < PENALISED else least
            total, slack = total + cost, slack - (cost - least)
    return total


@kernel
def _anchor(s: State, menu: Menu, slot: int, part: int, option: int, scope: int, cutoff: float) -> int:
    """A seat for the part's first replica, in a domain that has room for the others."""
    layout, sets = s.layout, s.layout.sets
    gang_level = layout.options.level[option] if option != NONE else NONE
    gauge = layout.gauges.of_option[option] if option != NONE else layout.gauges.of_part[part]
    level = layout.parts.level[part] if gang_level != NODE_LEVEL and layout.parts.level[part] != NONE else gang_level
    for word in range(s.words):
        s.scope[ANCHORS, word] = s.scope[scope, word]
    for _ in range(s.domains_tried):
        node = best_seat(s, menu, slot, part, gauge, ANCHORS, cutoff)
        if node == NONE:
            break
        if not (has_domain(s, gang_level, node) and has_domain(s, layout.parts.level[part], node)):
            s.scope[ANCHORS, sets.bit[node] >> 6] &= ~(1 << (sets.bit[node] & 63))
            continue
        group = sets.level_base[level] + layout.nodes.domain[level, node]
        if _holds(s, part, group):
            return node
        for at in range(sets.word_start[group], sets.word_end[group]):
            s.scope[ANCHORS, sets.word[at]] &= ~sets.mask[at]
    return NONE


@kernel
def _holds(s: State, part: int, group: int) -> bool:
    sets, missing = s.layout.sets, s.layout.parts.replicas[part]
    for at in range(sets.member_start[group], sets.member_start[group + 1]):
        if entry_of(s, part, sets.member[at]) != NONE:
            missing -= copies_that_fit(s, part, sets.member[at])
            if missing <= 0:
                return True
    return False
