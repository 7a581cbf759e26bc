"""Two jobs change seats: the one move that needs no free room, and so the one that works on a full cluster."""

import math

from formulations.compiled import kernel
from formulations.problem import DEVICE, NONE
from solvers.evolution.books import commit, lift, pick, seat
from solvers.evolution.genome import BYTES
from solvers.evolution.judging import WORTHWHILE, within_limits, worth_of, worth_of_row
from solvers.evolution.seating import scattered
from solvers.evolution.tables import FREE, PARTNERS, Anchors, Books, Tables


@kernel
def trade(t: Tables, anchors: Anchors, anchor: int, b: Books, job: int, gene: int) -> None:
    """The job itself must gain. A trade in which only the partner does is for the partner's gene to find."""
    taste, first, count = t.gene_taste[gene], anchors.peer_first[anchor, job], anchors.peer_count[anchor, job]
    if not count or t.lone_part[b.option[job]] == NONE:
        return
    start, here = scattered(job * BYTES + gene, count), _own_worth(t, b, taste, job)
    partner, mine, theirs, least = NONE, NONE, NONE, -WORTHWHILE
    for at in range(start, start + min(count, PARTNERS)):
        other = anchors.peer[anchor, first + (at if at < count else at - count)]
        if t.lone_part[b.option[other]] == NONE or b.node[t.slot_start[other]] == b.node[t.slot_start[job]]:
            continue
        going, there = _in_place_of(t, b, taste, job, other, here)
        if going != NONE:
            coming, back = _in_place_of(t, b, taste, other, job, math.inf)
            change = there + back - here - _own_worth(t, b, taste, other)
            if change < least:
                partner, mine, theirs, least = other, going, coming, change
    if partner != NONE:
        for channel in range(len(b.change)):
            b.change[channel] = 0.0
        my_old, their_old = b.option[job], b.option[partner]
        _exchange(t, b, job, mine, partner, theirs)
        if within_limits(t, b) and worth_of(t, taste, b.change) < -WORTHWHILE:
            commit(b)
        else:
            _exchange(t, b, job, my_old, partner, their_old)


@kernel
def _exchange(t: Tables, b: Books, job: int, mine: int, partner: int, theirs: int) -> None:
    """Each takes that option, and the other's seat."""
    slot, other = t.slot_start[job], t.slot_start[partner]
    node, device, other_node, other_device = b.node[slot], b.device[slot], b.node[other], b.device[other]
    lift(t, b, job)
    lift(t, b, partner)
    pick(t, b, job, mine, 1)
    seat(t, b, job, slot, t.lone_part[mine], other_node, other_device)
    pick(t, b, partner, theirs, 1)
    seat(t, b, partner, other, t.lone_part[theirs], node, device)


@kernel
def _own_worth(t: Tables, b: Books, taste: int, job: int) -> float:
    option = b.option[job]
    part = t.lone_part[option]
    entry = t.part_entry[part] + t.node_class[t.part_view[part], b.node[t.slot_start[job]]]
    return worth_of_row(t, taste, t.option_cost, option) + worth_of_row(t, taste, t.entry_cost, entry)


@kernel
def _in_place_of(t: Tables, b: Books, taste: int, job: int, other: int, bar: float) -> tuple[int, float]:
    """The job's best option in the other's seat, and its worth. NONE and `bar` if none is worth less than that."""
    family, slot = t.family[b.option[job]], t.slot_start[other]
    best, least = NONE, bar
    for at in range(t.family_start[family], t.family_start[family + 1]):
        option = t.family_option[at]
        part = t.lone_part[option]
        node_class = t.node_class[t.part_view[part], b.node[slot]]
        if node_class == NONE or not t.allowed[t.part_entry[part] + node_class]:
            continue
        worth = worth_of_row(t, taste, t.option_cost, option)
        worth += worth_of_row(t, taste, t.entry_cost, t.part_entry[part] + node_class)
        if worth < least and _fits_instead(t, b, part, t.lone_part[b.option[other]], slot):
            best, least = option, worth
    return best, least


@kernel
def _fits_instead(t: Tables, b: Books, part: int, held: int, slot: int) -> bool:
    if t.part_whole[part] != t.part_whole[held] or (t.part_share[part] > 0) != (t.part_share[held] > 0):
        return False
    if t.part_share[part] and b.device_fill[b.device[slot]] - t.part_share[held] + t.part_share[part] > DEVICE:
        return False
    for resource in range(t.resources):
        free = max(b.nodes[b.node[slot], FREE + resource] + t.part_demand[held, resource], 0)
        if t.part_demand[part, resource] > free:
            return False
    return True
