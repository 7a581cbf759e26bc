"""Counts per domain, and what the replicas that watch them pay."""

import math

from formulations.compiled import kernel
from formulations.problem import AT_MOST, COMPANY, COMPANY_OR_FIRST, DEVICE_LEVEL, EXCESS, NONE, PER_OTHER, SKEW
from solvers.search.state import CELL_WIDTH, COUNT, HARD, REPLICAS, SOFT, State


@kernel
def count_in(s: State, slot: int, sign: int) -> None:
    """Adds the slot's replica to its tallies, or with `sign` -1 takes it out."""
    ties, tallies, part = s.layout.ties, s.layout.tallies, s.part[slot]
    for tie in range(s.layout.parts.tie_start[part], s.layout.parts.tie_start[part + 1]):
        tally = ties.tally[tie]
        kind, domain = tallies.kind[tally], domain_of(s, tally, slot)
        if domain != NONE:
            soft, hard = _count_in_domain(s, slot, tie, domain, sign)
        elif COMPANY <= kind <= SKEW:
            soft, hard = sign * ties.weight[tie], float(sign * ties.hard[tie])
        else:
            continue
        s.broken += int(hard)
        if soft:
            for channel in range(len(s.total)):
                s.move.change[channel] += soft * s.layout.costs.tally[channel, tally]


@kernel
def count_of(s: State, tally: int, domain: int) -> float:
    return s.cell[_cell(s, tally, domain), COUNT]


@kernel
def domain_of(s: State, tally: int, slot: int) -> int:
    level = s.layout.tallies.level[tally]
    return s.now.device[slot] if level == DEVICE_LEVEL else s.layout.nodes.domain[level, s.now.node[slot]]


@kernel
def _count_in_domain(s: State, slot: int, tie: int, domain: int, sign: int) -> tuple[float, float]:
    """The change in soft weight failed, and in hard ties failed."""
    ties, marks = s.layout.ties, len(s.layout.tallies.mark)
    tally, amount = ties.tally[tie], ties.amount[tie]
    kind, cell, member = s.layout.tallies.kind[tally], _cell(s, tally, domain), int(amount > 0)
    if member and COMPANY <= kind <= COMPANY_OR_FIRST and _has_sibling(s, slot, tally, domain):
        amount = 0.0
    soft, hard = _settle(s, tally, cell, -1)
    s.whole_tally[tally, COUNT] += sign * amount
    s.cell[cell, COUNT] += sign * amount
    s.cell[cell, SOFT + member] += sign * ties.weight[tie]
    s.cell[cell, HARD + member] += sign * ties.hard[tie]
    s.cell[cell, REPLICAS] += sign
    soft_after, hard_after = _settle(s, tally, cell, 1)
    if cell >= marks:
        s.cell_key[cell - marks] = domain * len(s.whole_tally) + tally
        if not s.cell[cell, REPLICAS]:
            _vacate(s, cell - marks)
    return soft_after - soft, hard_after - hard


@kernel
def _settle(s: State, tally: int, cell: int, sign: int) -> tuple[float, float]:
    """The failures that a change to the cell can affect. Called with `sign` -1 before the change, and 1 after."""
    tallies, whole = s.layout.tallies, s.whole_tally
    kind, count, limit = tallies.kind[tally], s.cell[cell, COUNT], tallies.limit[tally]
    if kind == EXCESS:
        return max(0.0, count - tallies.mark[cell]), 0.0
    if kind == SKEW:
        if sign > 0:
            whole[tally, SOFT], whole[tally, HARD] = _skewed(s, tally)
        return whole[tally, SOFT], whole[tally, HARD]
    if kind == AT_MOST:
        outsiders, members = 1.0 * (count > limit), 1.0 * (count - 1 > limit)
    elif kind == PER_OTHER:
        outsiders, members = count, count - 1
    else:
        outsiders, members = 1.0 * (count < 1), 1.0 * (count < 2)
    soft = outsiders * s.cell[cell, SOFT]
    hard = outsiders * s.cell[cell, HARD]
    if kind != COMPANY_OR_FIRST:
        return soft + members * s.cell[cell, SOFT + 1], hard + members * s.cell[cell, HARD + 1]
    # Whether a lonely member is the first depends on every domain, so lonely members are summed over the tally.
    if sign > 0:
        whole[tally, SOFT] += members * s.cell[cell, SOFT + 1]
        whole[tally, HARD] += members * s.cell[cell, HARD + 1]
    if whole[tally, COUNT] != 1:
        soft, hard = soft + whole[tally, SOFT], hard + whole[tally, HARD]
    if sign < 0:
        whole[tally, SOFT] -= members * s.cell[cell, SOFT + 1]
        whole[tally, HARD] -= members * s.cell[cell, HARD + 1]
    return soft, hard


@kernel
def _skewed(s: State, tally: int) -> tuple[float, float]:
    tallies = s.layout.tallies
    least, soft, hard = math.inf, 0.0, 0.0
    for cell in range(tallies.mark_start[tally], tallies.mark_start[tally + 1]):
        if tallies.mark[cell]:
            least = min(least, s.cell[cell, COUNT])
    most = tallies.limit[tally] + (0.0 if least == math.inf else least)
    for cell in range(tallies.mark_start[tally], tallies.mark_start[tally + 1]):
        if s.cell[cell, COUNT] > most:
            soft += s.cell[cell, SOFT] + s.cell[cell, SOFT + 1]
            hard += s.cell[cell, HARD] + s.cell[cell, HARD + 1]
    return soft, hard


@kernel
def _has_sibling(s: State, slot: int, tally: int, domain: int) -> bool:
    job = s.layout.slot_job[slot]
    for other in range(s.layout.slot_start[job], s.layout.slot_start[job + 1]):
        if other != slot and s.now.node[other] != NONE and domain_of(s, tally, other) == domain:
            return True
    return False


@kernel
def _cell(s: State, tally: int, domain: int) -> int:
    """The row of `State.cell` that holds the count, or the empty one that would."""
    tallies = s.layout.tallies
    if tallies.mark_start[tally] != tallies.mark_start[tally + 1]:
        return tallies.mark_start[tally] + domain
    key = domain * len(s.whole_tally) + tally
    at = _home(s, key)
    while s.cell_key[at] != NONE and s.cell_key[at] != key:
        at = (at + 1) & (len(s.cell_key) - 1)
    return len(tallies.mark) + at


@kernel
def _home(s: State, key: int) -> int:
    return ((key * 0x2545F4914F6CDD1D) >> 32) & (len(s.cell_key) - 1)


@kernel
def _vacate(s: State, hole: int) -> None:
    """Deletes from the hash table, and moves up the keys that had probed past the hole."""
    marks, wrap = len(s.layout.tallies.mark), len(s.cell_key) - 1
    at = (hole + 1) & wrap
    while s.cell_key[at] != NONE:
        if (at - _home(s, s.cell_key[at])) & wrap >= (at - hole) & wrap:
            s.cell_key[hole] = s.cell_key[at]
            for column in range(CELL_WIDTH):
                s.cell[marks + hole, column] = s.cell[marks + at, column]
            hole = at
        at = (at + 1) & wrap
    s.cell_key[hole] = NONE
    for column in range(CELL_WIDTH):
        s.cell[marks + hole, column] = 0.0
