"""A move lifts some jobs and puts them down again, and is then kept or taken back."""

from formulations.compiled import kernel
from formulations.problem import NONE, TIER_TOLERANCE, Assignment
from solvers.search.ledger import excess, pick, seat, unseat
from solvers.search.room import index_room
from solvers.search.state import State
from solvers.search.tallies import count_of


@kernel
def lift(s: State, job: int) -> None:
    move = s.move
    if not move.has_job[job]:
        move.has_job[job], move.jobs[move.job_count] = True, job
        move.job_count += 1
        copy_job(s, job, s.now, move.before)
    touch_nodes_of(s, job)
    remove(s, job)
    move.lifted[move.lifted_count] = job
    move.lifted_count += 1


@kernel
def remove(s: State, job: int) -> None:
    if s.now.option[job] != NONE:
        for slot in range(s.layout.slot_start[job], s.layout.slot_start[job + 1]):
            if s.now.node[slot] != NONE:
                unseat(s, slot)
        pick(s, job, s.now.option[job], -1)


@kernel
def put(s: State, job: int, source: Assignment) -> None:
    """Gives a lifted job what it has in `source`, which must fit."""
    options, option, slot = s.layout.options, source.option[job], s.layout.slot_start[job]
    if option != NONE:
        pick(s, job, option, 1)
        for listed in range(options.part_start[option], options.part_start[option + 1]):
            for _ in range(s.layout.parts.replicas[options.part[listed]]):
                seat(s, slot, options.part[listed], source.node[slot], source.device[slot])
                slot += 1


@kernel
def copy_job(s: State, job: int, source: Assignment, target: Assignment) -> None:
    target.option[job] = source.option[job]
    for slot in range(s.layout.slot_start[job], s.layout.slot_start[job + 1]):
        target.node[slot], target.device[slot] = source.node[slot], source.device[slot]


@kernel
def touch(s: State, node: int) -> None:
    move = s.move
    if not move.has_node[node]:
        move.has_node[node], move.nodes[move.node_count] = True, node
        move.node_count += 1


@kernel
def touch_nodes_of(s: State, job: int) -> None:
    for slot in range(s.layout.slot_start[job], s.layout.slot_start[job + 1]):
        if s.now.node[slot] != NONE:
            touch(s, s.now.node[slot])


@kernel
def first_changed_tier(s: State) -> int:
    """The number of tiers if none has changed."""
    move, first = s.move, len(s.tier_total)
    for at in range(move.tier_count):
        tier = move.tiers[at]
        if tier < first and abs(move.tier_change[tier]) > TIER_TOLERANCE / 16 + 1e-13 * s.tier_total[tier]:
            first = tier
    return first


@kernel
def valid(s: State) -> bool:
    """Room is checked as replicas are seated. This checks the rest."""
    layout, move = s.layout, s.move
    if s.broken:
        return False
    if not len(layout.dependants.item) and not len(layout.witnessed.item):
        return True
    for at in range(move.node_count):
        node = move.nodes[at]
        for listed in range(layout.dependants.start[node], layout.dependants.start[node + 1]):
            job = layout.dependants.item[listed]
            if not move.has_job[job] and not justified(s, job):
                return False
    for at in range(move.job_count):
        job = move.jobs[at]
        before = move.before.option[job]
        if not justified(s, job) or (before != NONE and not _witnessed_still(s, before)):
            return False
    return True


@kernel
def justified(s: State, job: int) -> bool:
    layout, options, templates = s.layout, s.layout.options, s.layout.templates
    if not options.needs_cause[s.now.option[job]]:
        return True
    template = layout.template[job]
    stay = templates.fallback[template]
    for listed in range(options.part_start[stay], options.part_start[stay + 1]):
        slot = s.first[layout.parts.node[options.part[listed]]]
        while slot != NONE:
            clout = options.clout[s.now.option[layout.slot_job[slot]]]
            if layout.parts.node[s.part[slot]] == NONE and clout != NONE and clout > templates.rank[template]:
                return True
            slot = s.following[slot]
    for at in range(templates.witness_start[template], templates.witness_start[template + 1]):
        if count_of(s, templates.witness_tally[at], templates.witness_domain[at]) > 0:
            return True
    return False


@kernel
def keep(s: State) -> None:
    move = s.move
    for channel in range(len(s.total)):
        s.total[channel] += move.change[channel]
    for at in range(move.tier_count):
        s.tier_total[move.tiers[at]] += move.tier_change[move.tiers[at]]
    for at in range(move.node_count):
        index_room(s, move.nodes[at])
    for at in range(move.job_count):
        file_if_needy(s, move.jobs[at])
    _close(s)


@kernel
def take_back(s: State) -> None:
    move = s.move
    for at in range(move.job_count):
        remove(s, move.jobs[at])
    for at in range(move.job_count):
        put(s, move.jobs[at], move.before)
    _close(s)


@kernel
def file_if_needy(s: State, job: int) -> None:
    layout, option = s.layout, s.now.option[job]
    template = layout.template[job]
    has_choice = layout.templates.option_start[template + 1] - layout.templates.option_start[template] > 1
    idle = layout.options.part_start[option] == layout.options.part_start[option + 1]
    lacking = (idle or layout.grade[option] > 0) and layout.first_tier[option] <= s.horizon
    needy, at = s.mine[job] and has_choice and lacking, s.needy_at[job]
    if needy and at == NONE:
        s.needy[s.needy_count], s.needy_at[job] = job, s.needy_count
        s.needy_count += 1
    elif not needy and at != NONE:
        s.needy_count -= 1
        last = s.needy[at] = s.needy[s.needy_count]
        s.needy_at[last] = at
        s.needy_at[job] = NONE


@kernel
def no_worse(s: State) -> bool:
    over = excess(s, 1.0) - excess(s, 0.0)
    if abs(over) > 1e-12:
        return over < 0
    tier = first_changed_tier(s)
    return s.move.tier_change[tier] < 0 if tier < len(s.tier_total) else s.move.change[0] <= 1e-10 * abs(s.total[0])


@kernel
def _witnessed_still(s: State, option: int) -> bool:
    """Are the evictions justified that an option, now given up, may have been the witness for?"""
    layout = s.layout
    for listed in range(layout.options.part_start[option], layout.options.part_start[option + 1]):
        part = layout.options.part[listed]
        for tie in range(layout.parts.tie_start[part], layout.parts.tie_start[part + 1]):
            tally = layout.ties.tally[tie]
            for at in range(layout.witnessed.start[tally], layout.witnessed.start[tally + 1]):
                if not justified(s, layout.witnessed.item[at]):
                    return False
    return True


@kernel
def _close(s: State) -> None:
    move = s.move
    for at in range(move.job_count):
        move.has_job[move.jobs[at]] = False
    for at in range(move.node_count):
        move.has_node[move.nodes[at]] = False
    for at in range(move.tier_count):
        move.has_tier[move.tiers[at]], move.tier_change[move.tiers[at]] = False, 0.0
    for channel in range(len(s.total)):
        move.change[channel] = 0.0
    move.job_count = move.node_count = move.tier_count = move.lifted_count = 0
