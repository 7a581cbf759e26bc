"""Seating a job where it would like to be, and lifting those in its way."""

import math

from formulations.compiled import kernel
from formulations.problem import AT_MOST, DEVICE, NONE
from solvers.search.insertion import has_domain, narrow
from solvers.search.journal import lift, touch
from solvers.search.ledger import pick, seat
from solvers.search.menu import Menu
from solvers.search.room import fits, fits_back, has_devices, tightest_device
from solvers.search.seats import best_seat
from solvers.search.state import GANG, OWN, PART, State, below, uniform
from solvers.search.tallies import domain_of
from solvers.search.targets import draw_first_node, draw_next_node, draw_option, may_lift


@kernel
def push(s: State, menu: Menu, job: int, worst_grade: int, reach: float) -> bool:
    """Draws the lifted job's place from those that cost at most `reach` more than its best."""
    layout, options, parts = s.layout, s.layout.options, s.layout.parts
    option = draw_option(s, menu, job, worst_grade, reach)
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
                node = draw_first_node(s, menu, job, part, reach / parts.replicas[part])
            else:
                cutoff = menu.choice_cost[menu.choice_start[part]] + reach if below(s, 2) else math.inf
                node = best_seat(s, menu, slot + replica, part, gauge, scope, cutoff)
                if node == NONE:
                    node = draw_next_node(s, menu, job, part, scope, level, anchor, reach)
            if node == NONE or not _take_seat(s, job, slot + replica, part, node):
                return False
            if replica == 0:
                if not (has_domain(s, options.level[option], node) and has_domain(s, parts.level[part], node)):
                    return False
                if anchor == NONE:
                    gang = narrow(s, GANG, OWN, level, node)
                scope = narrow(s, PART, gang, parts.level[part], node)
                anchor, level = node, parts.level[part] if parts.level[part] != NONE else level
    return True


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
        if helps and may_lift(s, job, other):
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
            if s.broken and may_lift(s, job, other):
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
            if parts.node[s.part[at]] == NONE and may_lift(s, job, other):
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
