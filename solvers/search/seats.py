"""The best seat for one replica."""

from formulations.compiled import kernel, lowest_bit
from formulations.problem import DEVICE, DEVICE_LEVEL, NONE
from solvers.search.ledger import entry_of, excess, node_cost, seat, unseat
from solvers.search.menu import Menu
from solvers.search.room import fits, tightest_device, worth
from solvers.search.sets import has
from solvers.search.state import IN_USE, State, below
from solvers.search.stranding import stranded
from solvers.search.tallies import count_in

# What a broken rule, or a limit passed by its own size, is charged while places are compared.
PENALTY = 1e30
PENALISED = 1e20
_MOST_TOUCHED = 256  # nodes that are looked at for one seat


@kernel
def best_seat(s: State, menu: Menu, slot: int, part: int, gauge: int, scope: int, cutoff: float) -> int:
    """A node in that row of `State.scope` that costs less than `cutoff`, or NONE.

    It looks at the nodes that the move has touched, then at `State.sample` others in each promising class.
    """
    sets, best = s.layout.sets, NONE
    s.found_cost = cutoff
    for at in range(max(s.move.node_count - _MOST_TOUCHED, 0), s.move.node_count):
        node = s.move.nodes[at]
        if fits(s, part, node) and has(sets, s.scope, scope, node):
            listed = entry_of(s, part, node)
            if listed != NONE and _consider(s, menu, slot, part, node, listed):
                best = node
    if not s.sample:
        return best

    turn = below(s, 1 << 30)
    for choice in range(menu.choice_start[part], menu.choice_end[part]):
        if menu.choice_cost[choice] >= s.found_cost and not s.found_cost >= PENALISED:
            break
        group = sets.view_base[s.layout.part_view[part]] + menu.choice_class[choice]
        listed = s.layout.parts.entry[part] + menu.choice_class[choice]
        first, words = sets.word_start[group], sets.word_end[group] - sets.word_start[group]
        at = first + ((turn * words) >> 30)
        # Unused nodes are much alike, so they are sampled apart, and less.
        used_left, unused_left, patience = s.sample, 1 + s.sample // 4, 8 * s.sample
        for _ in range(words):
            at = at + 1 if at + 1 < first + words else first
            word = sets.word[at]
            found = sets.mask[at] & s.room_for[gauge, word] & s.scope[scope, word]
            used = s.scope[IN_USE, word]
            while True:
                found &= (used if used_left > 0 else 0) | (~used if unused_left > 0 else 0)
                if not found:
                    break
                later = found & (-1 << (turn & 63))
                bit = lowest_bit(later if later else found)
                found &= ~(1 << bit)
                node = sets.node_at[64 * word + bit]
                if (s.move.has_node[node] and s.move.node_count <= _MOST_TOUCHED) or not fits(s, part, node):
                    continue
                if _consider(s, menu, slot, part, node, listed):
                    best = node
                if s.found_cost >= PENALISED and patience > 0:
                    patience -= 1
                elif (used >> bit) & 1:
                    used_left -= 1
                else:
                    unused_left -= 1
            if used_left <= 0 and (unused_left <= 0 or best != NONE):
                break
    return best


@kernel
def _consider(s: State, menu: Menu, slot: int, part: int, node: int, listed: int) -> bool:
    """Notes the seat's cost and device, if it is the cheapest yet."""
    layout, parts, taste = s.layout, s.layout.parts, menu.taste
    share, cheapest = parts.share[part], False
    base = taste.own_cost * layout.costs.entry[0, listed]
    if len(menu.toll):
        base += menu.toll[layout.gauges.of_part[part], node]
    stranding = taste.node_cost * layout.costs.stranded[0, 0]
    alike = NONE  # an empty device that stands for the others
    if share and stranding and not _minds_neighbours(s, part):
        alike = tightest_device(s, DEVICE, node)
    if share and (stranding or _minds_neighbours(s, part)):
        first, end = layout.nodes.device_start[node], layout.nodes.device_start[node + 1]
    else:
        first = tightest_device(s, share, node) if share else NONE
        end = first + 1
    for device in range(first, end):
        opened = parts.whole[part]
        if share:
            opened = int(s.device_fill[device] == 0)
            if s.device_fill[device] + share > DEVICE or opened > s.spare[node]:
                continue
            if opened and alike not in (NONE, device):
                continue
        cost = base + taste.node_cost * node_cost(s, 0, node, opened, parts.whole[part] + share * (1 / DEVICE))
        if stranding:
            cost += stranding * (stranded(s, node, part, device) - s.stranded[node])
        if taste.tidiness:
            before = worth(s, node, NONE, NONE) if s.move.has_node[node] else s.worth[node]
            cost += taste.tidiness * (before - worth(s, node, part, device))
        if len(s.total) > 1 or parts.tie_start[part] != parts.tie_start[part + 1]:
            cost += _surcharge(s, slot, part, node, device, taste.own_cost)
        if cost < s.found_cost:
            s.found_cost, s.found_device, cheapest = cost, device, True
    return cheapest


@kernel
def _minds_neighbours(s: State, part: int) -> bool:
    for tie in range(s.layout.parts.tie_start[part], s.layout.parts.tie_start[part + 1]):
        if s.layout.tallies.level[s.layout.ties.tally[tie]] == DEVICE_LEVEL:
            return True
    return False


@kernel
def _surcharge(s: State, slot: int, part: int, node: int, device: int, weight: float) -> float:
    """What the tallies and the limits make of a seat."""
    score, broken = s.move.change[0], s.broken
    s.part[slot], s.now.node[slot], s.now.device[slot] = part, node, device
    count_in(s, slot, 1)
    cost = weight * (s.move.change[0] - score) + PENALTY * (s.broken - broken)
    count_in(s, slot, -1)
    s.now.node[slot] = s.now.device[slot] = NONE
    if len(s.total) > 1:
        over = excess(s, 1.0)
        seat(s, slot, part, node, device)
        cost += PENALTY * max(excess(s, 1.0) - over, 0.0)
        unseat(s, slot)
    s.move.change[0] = score
    return cost
