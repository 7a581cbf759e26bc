"""The two elementary changes, each with its inverse: a job picks an option, and a replica takes a seat on a node."""

from formulations.compiled import kernel
from formulations.problem import DEVICE, LIMIT_TOLERANCE, NONE
from formulations.valuation import SUM_TOLERANCE
from solvers.search.room import in_use, survey_devices
from solvers.search.state import State
from solvers.search.stranding import stranded
from solvers.search.tallies import count_in


@kernel
def pick(s: State, job: int, option: int, sign: int) -> None:
    """With `sign` -1 the job gives the option up."""
    options, move = s.layout.options, s.move
    s.now.option[job] = option if sign > 0 else NONE
    for channel in range(len(s.total)):
        move.change[channel] += sign * s.layout.costs.option[channel, option]
    for column in range(3):
        tier = options.tier[option, column]
        if tier != NONE:
            move.tier_change[tier] += sign * options.tier_cost[option, column]
            if not move.has_tier[tier]:
                move.has_tier[tier], move.tiers[move.tier_count] = True, tier
                move.tier_count += 1
    for term in range(options.sum_start[option], options.sum_start[option + 1]):
        _add_to_sum(s, options.sum_index[term], sign * options.sum_amount[term])


@kernel
def seat(s: State, slot: int, part: int, node: int, device: int) -> None:
    s.part[slot], s.now.node[slot], s.now.device[slot] = part, node, device
    _occupy(s, slot, 1)
    s.preceding[slot], s.following[slot] = NONE, s.first[node]
    if s.first[node] != NONE:
        s.preceding[s.first[node]] = slot
    s.first[node] = slot


@kernel
def unseat(s: State, slot: int) -> None:
    before, after = s.preceding[slot], s.following[slot]
    if before == NONE:
        s.first[s.now.node[slot]] = after
    else:
        s.following[before] = after
    if after != NONE:
        s.preceding[after] = before
    _occupy(s, slot, -1)
    s.now.node[slot] = s.now.device[slot] = NONE


@kernel
def entry_of(s: State, part: int, node: int) -> int:
    """Where the part's cost on the node is listed; NONE if it may not go there."""
    parts = s.layout.parts
    node_class = s.layout.views.node_class[s.layout.part_view[part], node]
    entry = parts.entry[part] + node_class
    return entry if node_class != NONE and s.layout.allowed[entry] else NONE


@kernel
def node_cost(s: State, channel: int, node: int, devices: int, fill: float) -> float:
    """What the node adds for one more replica, which opens that many devices and fills that many devices' worth."""
    costs = s.layout.costs
    cost = costs.device[channel, node] * devices + costs.fill[channel, node] * fill
    return cost if in_use(s, node) else cost + costs.node[channel, node]


@kernel
def excess(s: State, moved: float) -> float:
    """Over the limits: before the move if `moved` is 0, and as it stands if 1."""
    total = 0.0
    for channel in range(1, len(s.total)):
        limit = s.layout.limit[channel]
        over = (s.total[channel] + moved * s.move.change[channel] - limit) / max(1.0, limit)
        total += over if over > LIMIT_TOLERANCE else 0.0
    return total


@kernel
def _occupy(s: State, slot: int, sign: int) -> None:
    """Called while the slot is in no node's list."""
    layout, parts = s.layout, s.layout.parts
    part, node, device = s.part[slot], s.now.node[slot], s.now.device[slot]
    for resource in range(len(layout.resource_scale)):
        s.free[node, resource] -= sign * parts.demand[part, resource]
    devices, fill = parts.whole[part], float(parts.whole[part])
    if device != NONE:
        others = s.device_fill[device] - (parts.share[part] if sign < 0 else 0)
        devices, fill = int(others == 0), min(parts.share[part], max(DEVICE - others, 0)) * (1 / DEVICE)
        s.device_fill[device] += sign * parts.share[part]
        survey_devices(s, node)
    s.spare[node] -= sign * devices
    for channel in range(len(s.total)):
        cost = node_cost(s, channel, node, devices, fill)
        if parts.node[part] == NONE:
            cost += layout.costs.entry[
                channel, parts.entry[part] + layout.views.node_class[s.layout.part_view[part], node]
            ]
        s.move.change[channel] += sign * cost
    if parts.tie_start[part] != parts.tie_start[part + 1]:
        count_in(s, slot, sign)
    if len(layout.leftovers.row):
        before, s.stranded[node] = s.stranded[node], stranded(s, node, NONE, NONE)
        for channel in range(len(s.total)):
            s.move.change[channel] += layout.costs.stranded[channel, 0] * (s.stranded[node] - before)


@kernel
def _add_to_sum(s: State, index: int, amount: float) -> None:
    sums = s.layout.sums
    cap, group = sums.cap[index] + SUM_TOLERANCE, sums.group[index]
    s.broken += int(s.sum_value[index] + amount > cap) - int(s.sum_value[index] > cap)
    s.sum_value[index] += amount
    if group != NONE:
        largest = largest_sum(s, group)
        for channel in range(len(s.total)):
            s.move.change[channel] += (largest - s.group_cost[group]) * s.layout.costs.group[channel, group]
        s.group_cost[group] = largest


@kernel
def largest_sum(s: State, group: int) -> float:
    members, largest = s.layout.group_sums, 0.0
    for at in range(members.start[group], members.start[group + 1]):
        largest = max(largest, s.sum_value[members.item[at]])
    return largest
