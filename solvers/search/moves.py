"""The moves. Each lifts a few related jobs; `put_down` then finds them places again."""

import math

from formulations.compiled import kernel
from formulations.problem import DEVICE, NONE
from solvers.search.insertion import insert
from solvers.search.journal import lift, touch
from solvers.search.menu import Menu
from solvers.search.pushing import push
from solvers.search.room import fits
from solvers.search.sets import has
from solvers.search.state import OWN, State, below, uniform

_MOST_LIFTED = 40


@kernel
def chain(s: State, guide: Menu, job: int, pushes: int, reach: float) -> bool:
    """The job takes a place from others, one of which may do the same, and so on."""
    lift(s, job)
    for _ in range(pushes):
        if not s.move.lifted_count:
            break
        job = _take_lifted(s, s.move.lifted_count - 1 - below(s, s.move.lifted_count))
        if not push(s, guide, job, s.layout.grade[s.move.before.option[job]], reach):
            return False
    return True


@kernel
def clear(s: State, node: int, device: int) -> None:
    """Lifts the jobs on the node, or only those on that device."""
    if node == NONE:
        return
    touch(s, node)
    slot = s.first[node]
    while slot != NONE and s.move.lifted_count < _MOST_LIFTED:
        job = s.layout.slot_job[slot]
        if s.mine[job] and (device == NONE or s.now.device[slot] == device):
            lift(s, job)
            slot = s.first[node]
        else:
            slot = s.following[slot]


@kernel
def clear_some_device(s: State) -> bool:
    """That of a random share. Large ones are often passed over, as they have few ways to be combined."""
    for _ in range(8):
        job = own_job(s)
        slot = s.layout.slot_start[job]
        if slot < s.layout.slot_start[job + 1] and s.now.device[slot] != NONE:
            left = 1 - s.layout.parts.share[s.part[slot]] * (1 / DEVICE)
            if left > 0.6 * uniform(s):
                clear(s, s.now.node[slot], s.now.device[slot])
                return True
    return False


@kernel
def lift_needy(s: State, count: int) -> None:
    for _ in range(min(count, s.needy_count)):
        job = s.needy[below(s, s.needy_count)]
        if not s.move.has_job[job]:
            lift(s, job)


@kernel
def lift_kin(s: State, job: int) -> None:
    """Lifts a job that shares a tally or a sum with one of this job's options."""
    layout, options = s.layout, s.layout.options
    first, end = (
        layout.templates.option_start[layout.template[job]],
        layout.templates.option_start[layout.template[job] + 1],
    )
    option, family, seen = first + below(s, end - first), NONE, 0
    for listed in range(
        options.part_start[option], min(options.part_start[option + 1], options.part_start[option] + 8)
    ):
        for tie in range(
            layout.parts.tie_start[options.part[listed]], layout.parts.tie_start[options.part[listed] + 1]
        ):
            seen += 1
            family = family if below(s, seen) else layout.ties.tally[tie]
    for term in range(options.sum_start[option], options.sum_start[option + 1]):
        seen += 1
        family = family if below(s, seen) else len(s.whole_tally) + options.sum_index[term]
    if family != NONE:
        first, end = layout.kin.start[family], layout.kin.start[family + 1]
        other = layout.kin.item[first + below(s, end - first)]
    else:
        other = own_job(s)
    if other != job and s.mine[other] and not s.move.has_job[other]:
        lift(s, other)


@kernel
def own_job(s: State) -> int:
    return s.own[below(s, s.own_count)]


@kernel
def node_of(s: State, job: int) -> int:
    """Its first replica's, or any if it has none."""
    slot = s.layout.slot_start[job]
    return s.now.node[slot] if slot < s.layout.slot_start[job + 1] and s.now.node[slot] != NONE else own_node(s)


@kernel
def own_node(s: State) -> int:
    """One that this search may change, if a few draws find one."""
    for _ in range(32):
        node = below(s, len(s.first))
        if has(s.layout.sets, s.scope, OWN, node):
            return node
    return NONE


@kernel
def put_down(s: State, menu: Menu, noise: float) -> bool:
    """Inserts the lifted jobs: by rank if the move heeds it, then the larger first."""
    move, layout = s.move, s.layout
    for at in range(move.lifted_count):
        job = move.lifted[at]
        key = layout.size[job] * (1 + noise * uniform(s))
        s.urgency[job] = key / (1 + key) - (layout.stake[job] if s.heeds_rank else 0)
    while move.lifted_count:
        most, urgent = -math.inf, 0
        for at in range(move.lifted_count):
            if s.urgency[move.lifted[at]] > most:
                most, urgent = s.urgency[move.lifted[at]], at
        if not insert(s, menu, _take_lifted(s, urgent)):
            return False
    return True


@kernel
def fill_up(s: State, menu: Menu, tries: int) -> bool:
    """Offers the room left on the touched nodes to evicted jobs that ran there, and to a few that wait."""
    layout, move = s.layout, s.move
    for at in range(move.node_count):
        node = move.nodes[at]
        for listed in range(layout.dependants.start[node], layout.dependants.start[node + 1]):
            job = layout.dependants.item[listed]
            evicted = s.mine[job] and not move.has_job[job] and layout.options.needs_cause[s.now.option[job]]
            if evicted and not _insert_again(s, menu, job):
                return False
    for _ in range(min(tries, s.needy_count)):
        job = s.needy[below(s, s.needy_count)]
        if not move.has_job[job] and _may_fit_touched(s, menu, job) and not _insert_again(s, menu, job):
            return False
    return True


@kernel
def _may_fit_touched(s: State, menu: Menu, job: int) -> bool:
    layout = s.layout
    lead = layout.lead[menu.option[layout.templates.option_start[layout.template[job]]]]
    for at in range(s.move.node_count if lead != NONE else 0):  # noqa: SIM110 (numba has no generator expressions)
        if fits(s, lead, s.move.nodes[at]):
            return True
    return False


@kernel
def _insert_again(s: State, menu: Menu, job: int) -> bool:
    lift(s, job)
    s.move.lifted_count -= 1
    return insert(s, menu, job)


@kernel
def _take_lifted(s: State, at: int) -> int:
    move = s.move
    job = move.lifted[at]
    move.lifted_count -= 1
    move.lifted[at] = move.lifted[move.lifted_count]
    return job
