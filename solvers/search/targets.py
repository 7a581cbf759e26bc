"""Drawing the option and the nodes that a job will push into, whoever is there now."""

import math

from formulations.compiled import kernel
from formulations.problem import DEVICE, NONE
from solvers.search.ledger import entry_of
from solvers.search.menu import Menu
from solvers.search.sets import has
from solvers.search.state import OWN, State, below

_DRAWS = 12
_LONGEST_SCAN = 2048
_LAST_RESORT = 1e9


@kernel
def draw_option(s: State, menu: Menu, job: int, worst_grade: int, reach: float) -> int:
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
def draw_first_node(s: State, menu: Menu, job: int, part: int, reach: float) -> int:
    """In a domain that could hold all of the part's replicas."""
    layout, option = s.layout, s.now.option[job]
    level = layout.parts.level[part] if layout.parts.level[part] != NONE else layout.options.level[option]
    for _ in range(_DRAWS):
        node = _draw_node(s, menu, part, layout.gauges.of_option[option], reach)
        if node == NONE or level == NONE or _could_hold(s, job, part, level, node):
            return node
        reach *= 2
    return NONE


@kernel
def draw_next_node(s: State, menu: Menu, job: int, part: int, scope: int, level: int, anchor: int, reach: float) -> int:
    """The cheaper of two in that row of `State.scope`, which is within the anchor's domain unless `level` is NONE."""
    sets, gauge = s.layout.sets, s.layout.gauges.of_part[part]
    first, count = 0, len(s.first)
    if level != NONE:
        group = sets.level_base[level] + s.layout.nodes.domain[level, anchor]
        first, count = sets.member_start[group], sets.member_start[group + 1] - sets.member_start[group]
    else:
        node = _draw_node(s, menu, part, gauge, reach)
        if node != NONE and has(sets, s.scope, scope, node) and _copies_if_cleared(s, job, part, node):
            return node
    best, least, seen, turn = NONE, math.inf, 0, below(s, count)
    for step in range(min(count, _LONGEST_SCAN)):
        node = (turn + step) % count
        node = sets.member[first + node] if level != NONE else node
        if has(sets, s.ever_room_for, gauge, node) and has(sets, s.scope, scope, node):
            listed = entry_of(s, part, node)
            if listed != NONE and _copies_if_cleared(s, job, part, node):
                cost = _quoted(s, menu, part, node, listed)
                best, least, seen = node if cost < least else best, min(cost, least), seen + 1
                if seen == 2:
                    break
    return best


@kernel
def may_lift(s: State, job: int, other: int) -> bool:
    """A job that the move has already dealt with stays, so that a chain can't go round in circles."""
    return other != job and s.mine[other] and not s.move.has_job[other]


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
        over = max(_quoted(s, menu, part, node, s.layout.parts.entry[part] + node_class) - most, 0.0)
        # The job may just have left a touched node. Of the others, those with more free room have less to lift.
        key = over + _LAST_RESORT * s.move.has_node[node] - s.worth[node] / _LAST_RESORT
        best, least, seen = node if key < least else best, min(key, least), seen + 1
        if seen >= 2 and least <= 0:
            break
    return best


@kernel
def _quoted(s: State, menu: Menu, part: int, node: int, listed: int) -> float:
    toll = menu.toll[s.layout.gauges.of_part[part], node] if len(menu.toll) else 0.0
    return menu.taste.own_cost * s.layout.costs.entry[0, listed] + toll


@kernel
def _could_hold(s: State, job: int, part: int, level: int, node: int) -> bool:
    sets, domain, missing = s.layout.sets, s.layout.nodes.domain[level, node], s.layout.parts.replicas[part]
    if domain == NONE:
        return False
    group = sets.level_base[level] + domain
    for at in range(sets.member_start[group], sets.member_start[group + 1]):
        if has(sets, s.scope, OWN, sets.member[at]) and entry_of(s, part, sets.member[at]) != NONE:
            missing -= _copies_if_cleared(s, job, part, sets.member[at])
            if missing <= 0:
                return True
    return False


@kernel
def _copies_if_cleared(s: State, job: int, part: int, node: int) -> int:
    """Roughly how many replicas would fit, if all were lifted that may be."""
    layout, parts = s.layout, s.layout.parts
    devices, slot = s.spare[node] + s.loose[node], s.first[node]
    for resource in range(len(s.freed)):
        s.freed[resource] = s.free[node, resource]
    while slot != NONE:
        if may_lift(s, job, layout.slot_job[slot]):
            devices += parts.whole[s.part[slot]] + parts.share[s.part[slot]] * (1 / DEVICE)
            for resource in range(len(s.freed)):
                s.freed[resource] += parts.demand[s.part[slot], resource]
        slot = s.following[slot]
    copies, take = parts.replicas[part], parts.whole[part] + parts.share[part] * (1 / DEVICE)
    if take:
        copies = int(min(copies, devices / take + 1e-6))
    for resource in range(len(s.freed)):
        if parts.demand[part, resource]:
            copies = min(copies, max(s.freed[resource], 0) // parts.demand[part, resource])
    return copies
