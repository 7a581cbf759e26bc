"""Seating a job where it would like to be, and lifting those in its way."""

import math

from formulations.compiled import kernel
from formulations.problem import AT_MOST, DEVICE, NONE
from solvers.search.insertion import narrow
from solvers.search.journal import lift, touch
from solvers.search.ledger import entry_of, pick, seat
from solvers.search.menu import Menu
from solvers.search.room import fits, fits_back, has_devices, tightest_device
from solvers.search.seats import best_seat
from solvers.search.sets import has
from solvers.search.state import GANG, OWN, PART, State, below, uniform
from solvers.search.tallies import domain_of

_DRAWS = 12


@kernel
def push(s: State, menu: Menu, job: int, worst_grade: int, reach: float) -> bool:
    """Draws the lifted job's place from those that cost at most `reach` more than its best."""
    layout, options, parts = s.layout, s.layout.options, s.layout.parts
    option = _draw_option(s, menu, job, worst_grade, reach)
    if option == NONE:
        return False
    pick(s, job, option, 1)
    gang, anchor = OWN, NONE
    for at in range(options.part_start[option], options.part_start[option + 1]):
        part, slot = options.part[layout.seating[at]], layout.slot_start[job] + layout.first_slot[layout.seating[at]]
        if parts.node[part] != NONE:
            if not _take_home(s, job, slot, part):
                return False
            continue
        scope, level, gauge = gang, options.level[option], layout.gauges.of_part[part]
        for replica in range(parts.replicas[part]):
            if anchor == NONE:
                node = _draw_node(s, menu, part, layout.gauges.of_option[option], reach / parts.replicas[part])
            else:
                cutoff = menu.choice_cost[menu.choice_start[part]] + reach if below(s, 2) else math.inf
                node = best_seat(s, menu, slot + replica, part, gauge, scope, cutoff)
                if node == NONE:
                    node = _draw_neighbour(s, menu, part, scope, level, anchor, reach)
            if node == NONE or not _take_seat(s, job, slot + replica, part, node):
                return False
            if replica == 0:
                if not (_in_domain(s, options.level[option], node) and _in_domain(s, parts.level[part], node)):
                    return False
                if anchor == NONE:
                    gang = narrow(s, GANG, OWN, level, node)
                scope = narrow(s, PART, gang, parts.level[part], node)
                anchor, level = node, parts.level[part] if parts.level[part] != NONE else level
    return True


@kernel
def _in_domain(s: State, level: int, node: int) -> bool:
    return level == NONE or s.layout.nodes.domain[level, node] != NONE


@kernel
def _draw_option(s: State, menu: Menu, job: int, worst_grade: int, reach: float) -> int:
    """Of the best grade that has one, or now and then of the next."""
    layout = s.layout
    template = layout.template[job]
    drawn, seen, least = NONE, 0, 0.0
    for at in range(layout.templates.option_start[template], layout.templates.option_start[template + 1]):
        option = menu.option[at]
        if layout.grade[option] > worst_grade:
            break
        if menu.option_cost[option] == math.inf:
            continue
        if drawn != NONE and layout.grade[option] > layout.grade[drawn]:
            if below(s, 3) or layout.options.part_start[option] == layout.options.part_start[option + 1]:
                break
            seen = 0
        if not seen:
            least = menu.option_cost[option]
        if menu.option_cost[option] <= least + reach:
            seen += 1
            if not below(s, seen):
                drawn = option
    return drawn


@kernel
def _draw_node(s: State, menu: Menu, part: int, gauge: int, reach: float) -> int:
    sets, first = s.layout.sets, menu.choice_start[part]
    most, end = menu.choice_cost[first] + reach, first + 1
    while end < menu.choice_end[part] and menu.choice_cost[end] <= most:
        end += 1
    best, least, seen = NONE, math.inf, 0
    for _ in range(_DRAWS):
        node_class = menu.choice_class[first + below(s, end - first)]
        group = sets.view_base[s.layout.part_view[part]] + node_class
        node = sets.member[sets.member_start[group] + below(s, sets.member_start[group + 1] - sets.member_start[group])]
        if not has(sets, s.ever_room_for, gauge, node) or not has(sets, s.scope, OWN, node):
            continue
        cost = menu.taste.own_cost * s.layout.costs.entry[0, s.layout.parts.entry[part] + node_class]
        if len(menu.toll):
            cost += menu.toll[s.layout.gauges.of_part[part], node]
        # A node that the job has just left is a last resort. Of the others, those with more free have less to lift.
        key = max(cost - most, 0.0) + 1e9 * s.move.has_node[node] - 1e-9 * s.worth[node]
        if key < least:
            best, least = node, key
        seen += 1
        if seen >= 2 and least <= 0:
            break
    return best


@kernel
def _draw_neighbour(s: State, menu: Menu, part: int, scope: int, level: int, anchor: int, reach: float) -> int:
    sets, gauge = s.layout.sets, s.layout.gauges.of_part[part]
    if level == NONE:
        return _draw_node(s, menu, part, gauge, reach)
    group = sets.level_base[level] + s.layout.nodes.domain[level, anchor]
    best, least = NONE, math.inf
    count = sets.member_start[group + 1] - sets.member_start[group]
    for _ in range(min(_DRAWS, 2 * count - 1)):
        node = sets.member[sets.member_start[group] + below(s, count)]
        listed = entry_of(s, part, node)
        if listed != NONE and has(sets, s.ever_room_for, gauge, node) and has(sets, s.scope, scope, node):
            cost = menu.taste.own_cost * s.layout.costs.entry[0, listed] + 1e9 * (node == anchor)
            if len(menu.toll):
                cost += menu.toll[gauge, node]
            if cost < least:
                best, least = node, cost
    return best


@kernel
def _take_seat(s: State, job: int, slot: int, part: int, node: int) -> bool:
    share, device = s.layout.parts.share[part], NONE
    touch(s, node)
    while not fits(s, part, node):
        victim = _draw_victim(s, job, part, node, device)
        if victim == NONE and device == NONE:
            return False
        device = NONE if victim == NONE else s.now.device[victim]
        if victim != NONE:
            lift(s, s.layout.slot_job[victim])
    if share:
        device = tightest_device(s, share, node)
        if not below(s, 16):
            first = s.layout.nodes.device_start[node]
            other = first + below(s, s.layout.nodes.device_start[node + 1] - first)
            if s.device_fill[other] + share <= DEVICE and (s.device_fill[other] or s.spare[node] > 0):
                device = other
    broken = s.broken
    seat(s, slot, part, node, device if share else NONE)
    if s.broken > broken:
        _lift_rivals(s, job, slot)
    return True


@kernel
def _draw_victim(s: State, job: int, part: int, node: int, device: int) -> int:
    """A replica that holds what the part lacks. If that is a device, the one that is being cleared comes first."""
    layout, parts = s.layout, s.layout.parts
    lacks_device = not has_devices(s, parts.whole[part], parts.share[part], node)
    best, least, slot = NONE, math.inf, s.first[node]
    heeds_rank = s.heeds_rank
    while slot != NONE:
        other, held = layout.slot_job[slot], s.part[slot]
        if lacks_device:
            helps = s.now.device[slot] == device if device != NONE else parts.whole[held] + parts.share[held] > 0
        else:
            helps = False
            for resource in range(len(layout.resource_scale)):
                helps |= parts.demand[part, resource] > s.free[node, resource] and parts.demand[held, resource] > 0
        if helps and other != job and s.mine[other] and not s.move.has_job[other]:
            key = uniform(s) - (layout.stake[other] if heeds_rank else 0)
            if key < least:
                best, least = slot, key
        slot = s.following[slot]
    return best


@kernel
def _lift_rivals(s: State, job: int, slot: int) -> None:
    """Lifts the jobs that a hard cap keeps out of the new replica's domain, or it out of theirs."""
    layout, ties, part = s.layout, s.layout.ties, s.part[slot]
    for tie in range(layout.parts.tie_start[part], layout.parts.tie_start[part + 1]):
        tally = ties.tally[tie]
        domain = domain_of(s, tally, slot)
        if layout.tallies.kind[tally] != AT_MOST or domain == NONE:
            continue
        first, count = layout.kin.start[tally], layout.kin.start[tally + 1] - layout.kin.start[tally]
        turn = below(s, count)
        for step in range(min(count, 256)):
            other = layout.kin.item[first + (turn + step) % count]
            if s.broken and other != job and s.mine[other] and not s.move.has_job[other]:
                for held in range(layout.slot_start[other], layout.slot_start[other + 1]):
                    if s.now.node[held] != NONE and domain_of(s, tally, held) == domain:
                        lift(s, other)


@kernel
def _take_home(s: State, job: int, slot: int, part: int) -> bool:
    parts = s.layout.parts
    node = parts.node[part]
    touch(s, node)
    while not fits_back(s, part):
        victim, seen, at = NONE, 0, s.first[node]
        while at != NONE:
            other = s.layout.slot_job[at]
            if parts.node[s.part[at]] == NONE and other != job and s.mine[other] and not s.move.has_job[other]:
                seen += 1
                if not below(s, seen):
                    victim = other
            at = s.following[at]
        if victim == NONE:
            return False
        lift(s, victim)
    broken = s.broken
    seat(s, slot, part, node, parts.device[part])
    if s.broken > broken:
        _lift_rivals(s, job, slot)
    return True
