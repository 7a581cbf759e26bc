"""Tallies in a plan's books. A *cell* is a tally in one domain; a genome touches few, so none is ever deleted."""

import math

from formulations.compiled import kernel
from formulations.problem import AT_MOST, COMPANY, COMPANY_OR_FIRST, DEVICE_LEVEL, EXCESS, NONE, PER_OTHER, SKEW
from solvers.evolution.tables import COUNT, HARD, SOFT, Books, Tables

_FIRST = 6  # a kind for the cell that sums all of a COMPANY_OR_FIRST's domains: a lone member is let off there
WELCOME, PENALISED, FORBIDDEN = range(3)


@kernel
def count_in(t: Tables, b: Books, job: int, slot: int, part: int, sign: int) -> None:
    """Adds the slot's replica to its tallies, or with `sign` -1 takes it out."""
    for tie in range(t.tie_start[part], t.tie_start[part + 1]):
        tally = t.tie_tally[tie]
        kind, domain = t.tally_kind[tally], _domain_of(t, b, tally, slot)
        if domain == NONE:
            if COMPANY <= kind <= SKEW:
                _charge(t, b, tally, sign * t.tie_weight[tie], sign * t.tie_hard[tie])
            continue
        counted = COMPANY <= kind <= COMPANY_OR_FIRST and _job_is_there(t, b, job, slot, tally, domain)
        amount = 0.0 if counted else t.tie_amount[tie]
        _enter(t, b, tie, kind, domain, amount, sign)
        if kind == COMPANY_OR_FIRST:
            _enter(t, b, tie, _FIRST, NONE, amount, sign)


@kernel
def reception(t: Tables, b: Books, part: int, node: int) -> int:
    """How the part's own `near` and `apart` rules look on that node. It only steers: the books have the last word."""
    worst = WELCOME
    for tie in range(t.tie_start[part], t.tie_start[part + 1]):
        tally = t.tie_tally[tie]
        kind, level = t.tally_kind[tally], t.tally_level[tally]
        if kind > COMPANY or level == DEVICE_LEVEL or not (t.tie_hard[tie] or t.tie_weight[tie]):
            continue
        domain = t.domain[level, node]
        count = b.cells[_cell(t, b, tally, domain), COUNT] if domain != NONE else 0.0
        if count > t.tally_limit[tally] if kind == AT_MOST else count < 1:
            worst = max(worst, FORBIDDEN if t.tie_hard[tie] else PENALISED)
    return worst


@kernel
def _enter(t: Tables, b: Books, tie: int, kind: int, domain: int, amount: float, sign: int) -> None:
    tally, member = t.tie_tally[tie], int(t.tie_amount[tie] > 0)
    cell = _cell(t, b, tally, domain)
    if cell >= len(t.mark):
        b.keys[cell - len(t.mark)] = _key(t, tally, domain)
    soft, hard = _failures(t, b, tally, kind, cell)
    b.cells[cell, COUNT] += sign * amount
    b.cells[cell, SOFT + member] += sign * t.tie_weight[tie]
    b.cells[cell, HARD + member] += sign * t.tie_hard[tie]
    soft_after, hard_after = _failures(t, b, tally, kind, cell)
    _charge(t, b, tally, soft_after - soft, hard_after - hard)


@kernel
def _charge(t: Tables, b: Books, tally: int, soft: float, hard: float) -> None:
    b.broken += int(hard)
    for channel in range(len(b.change)):
        b.change[channel] += soft * t.tally_cost[tally, channel]


@kernel
def _failures(t: Tables, b: Books, tally: int, kind: int, cell: int) -> tuple[float, float]:
    """The soft weight and the hard ties that fail, among those that a change to the cell can affect."""
    count, limit = b.cells[cell, COUNT], t.tally_limit[tally]
    if kind == EXCESS:
        return max(0.0, count - t.mark[cell]), 0.0
    if kind == SKEW:
        return _skewed(t, b, tally)
    if kind == AT_MOST:
        outsiders, members = 1.0 * (count > limit), 1.0 * (count - 1 > limit)
    elif kind == PER_OTHER:
        outsiders, members = count, count - 1
    elif kind == _FIRST:
        outsiders, members = 0.0, -1.0 * (count == 1)
    else:
        outsiders, members = 1.0 * (count < 1), 1.0 * (count < 2)
    soft = outsiders * b.cells[cell, SOFT] + members * b.cells[cell, SOFT + 1]
    return soft, outsiders * b.cells[cell, HARD] + members * b.cells[cell, HARD + 1]


@kernel
def _skewed(t: Tables, b: Books, tally: int) -> tuple[float, float]:
    cells = range(t.mark_start[tally], t.mark_start[tally + 1])
    least = math.inf
    for cell in cells:
        least = min(least, b.cells[cell, COUNT] if t.mark[cell] else math.inf)
    most, soft, hard = t.tally_limit[tally] + (least if least < math.inf else 0.0), 0.0, 0.0
    for cell in cells:
        if b.cells[cell, COUNT] > most:
            soft += b.cells[cell, SOFT] + b.cells[cell, SOFT + 1]
            hard += b.cells[cell, HARD] + b.cells[cell, HARD + 1]
    return soft, hard


@kernel
def _domain_of(t: Tables, b: Books, tally: int, slot: int) -> int:
    level = t.tally_level[tally]
    return b.device[slot] if level == DEVICE_LEVEL else t.domain[level, b.node[slot]]


@kernel
def _job_is_there(t: Tables, b: Books, job: int, but: int, tally: int, domain: int) -> bool:
    for slot in range(t.slot_start[job], t.slot_start[job + 1]):
        if slot != but and b.node[slot] != NONE and _domain_of(t, b, tally, slot) == domain:
            return True
    return False


@kernel
def _key(t: Tables, tally: int, domain: int) -> int:
    return (domain + 1) * len(t.tally_kind) + tally


@kernel
def _cell(t: Tables, b: Books, tally: int, domain: int) -> int:
    """The row of `Books.cells` that holds the count, or the empty one that would."""
    if t.mark_start[tally] != t.mark_start[tally + 1]:
        return t.mark_start[tally] + domain
    key, wrap = _key(t, tally, domain), len(b.keys) - 1
    at = ((key & 0x7FFFFFFF) * 0x9E3779B1 >> 20) & wrap
    while b.keys[at] != NONE and b.keys[at] != key:
        at = (at + 1) & wrap
    return len(t.mark) + at
