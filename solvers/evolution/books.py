"""Entering a job in a plan's books, and taking it out again. `gpu/` does the same arithmetic in the same order."""

from formulations.compiled import entry, kernel
from formulations.problem import DEVICE, NONE, Ints
from solvers.evolution.cells import count_in
from solvers.evolution.tables import FREE, GAP, HELD, SPARE, Books, Tables


@entry
def enter_plan(t: Tables, b: Books, option: Ints, node: Ints, device: Ints) -> None:
    """Into books that hold no job."""
    for surveyed in range(len(b.nodes)):
        _survey(t, b, surveyed)
    for channel in range(len(b.change)):
        b.change[channel] = 0.0
    for job in range(len(b.option)):
        first = t.slot_start[job]
        for slot in range(first, t.slot_start[job + 1]):
            b.old_node[slot - first], b.old_device[slot - first] = node[slot], device[slot]
        put_back(t, b, job, option[job])
    commit(b)


@kernel
def commit(b: Books) -> None:
    for channel in range(len(b.change)):
        b.total[channel] += b.change[channel]


@kernel
def put_back(t: Tables, b: Books, job: int, option: int) -> None:
    """On `old_node` and `old_device`."""
    pick(t, b, job, option, 1)
    for listed in range(t.option_part_start[option], t.option_part_start[option + 1]):
        part = t.option_part[listed]
        for at in range(t.option_slot[listed], t.option_slot[listed] + t.part_replicas[part]):
            seat(t, b, job, t.slot_start[job] + at, part, b.old_node[at], b.old_device[at])


@kernel
def lift(t: Tables, b: Books, job: int) -> None:
    """The job may be seated only in part."""
    option = b.option[job]
    for listed in range(t.option_part_start[option], t.option_part_start[option + 1]):
        part, first = t.option_part[listed], t.slot_start[job] + t.option_slot[listed]
        for slot in range(first, first + t.part_replicas[part]):
            if b.node[slot] != NONE:
                _occupy(t, b, job, slot, part, -1)
                b.node[slot] = b.device[slot] = NONE
    pick(t, b, job, option, -1)


@kernel
def pick(t: Tables, b: Books, job: int, option: int, sign: int) -> None:
    b.option[job] = option
    for channel in range(len(b.change)):
        b.change[channel] += sign * t.option_cost[option, channel]
    for term in range(t.option_sum_start[option], t.option_sum_start[option + 1]):
        _add_to_sum(t, b, t.sum_index[term], sign * t.sum_amount[term])


@kernel
def seat(t: Tables, b: Books, job: int, slot: int, part: int, node: int, device: int) -> None:
    b.node[slot], b.device[slot] = node, device
    _occupy(t, b, job, slot, part, 1)


@kernel
def _occupy(t: Tables, b: Books, job: int, slot: int, part: int, sign: int) -> None:
    node, device = b.node[slot], b.device[slot]
    for resource in range(t.resources):
        b.nodes[node, FREE + resource] -= sign * t.part_demand[part, resource]
    devices, fill = t.part_whole[part], float(t.part_whole[part])
    if device != NONE:
        share = t.part_share[part]
        others = b.device_fill[device] - (share if sign < 0 else 0)
        devices, fill = int(others == 0), min(share, max(DEVICE - others, 0)) * (1 / DEVICE)
        b.device_fill[device] += sign * share
        _survey(t, b, node)
    alone = b.nodes[node, HELD] == int(sign < 0)
    b.nodes[node, SPARE] -= sign * devices
    b.nodes[node, HELD] += sign
    view = t.part_view[part]
    entry = t.part_entry[part] + t.node_class[view, node] if view != NONE else NONE
    for channel in range(len(b.change)):
        cost = t.device_cost[node, channel] * devices + t.fill_cost[node, channel] * fill
        if alone:
            cost += t.node_cost[node, channel]
        if entry != NONE:
            cost += t.entry_cost[entry, channel]
        b.change[channel] += sign * cost
    if t.tie_start[part] != t.tie_start[part + 1]:
        count_in(t, b, job, slot, part, sign)


@kernel
def _survey(t: Tables, b: Books, node: int) -> None:
    gap = 0
    for device in range(t.device_start[node], t.device_start[node + 1]):
        gap = max(gap, DEVICE - b.device_fill[device] if b.device_fill[device] else 0)
    b.nodes[node, GAP] = gap


@kernel
def _add_to_sum(t: Tables, b: Books, index: int, amount: float) -> None:
    group = t.sum_group[index]
    before = _largest_sum(t, b, group) if group != NONE else 0.0
    b.broken += int(b.sums[index] + amount > t.sum_cap[index]) - int(b.sums[index] > t.sum_cap[index])
    b.sums[index] += amount
    if group != NONE:
        rise = _largest_sum(t, b, group) - before
        for channel in range(len(b.change)):
            b.change[channel] += rise * t.group_cost[group, channel]


@kernel
def _largest_sum(t: Tables, b: Books, group: int) -> float:
    largest = 0.0
    for at in range(t.group_start[group], t.group_start[group + 1]):
        largest = max(largest, b.sums[t.group_sum[at]])
    return largest
