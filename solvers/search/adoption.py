"""Setting a state up, and taking decisions over from another assignment."""

from formulations.compiled import entry, kernel
from formulations.problem import DEVICE, NONE, Assignment
from formulations.valuation import SUM_TOLERANCE
from solvers.search.journal import file_if_needy, keep, lift, no_worse, take_back, touch, valid
from solvers.search.layout import Lists
from solvers.search.ledger import excess, largest_sum, pick, seat
from solvers.search.room import fits, fits_back, index_room, survey_devices
from solvers.search.state import State
from solvers.search.stranding import stranded

IF_VALID, IF_WITHIN_LIMITS, IF_NO_WORSE = range(3)


@entry
def open_books(s: State) -> None:
    """Indexes an empty state."""
    for node in range(len(s.first)):
        survey_devices(s, node)
        index_room(s, node)
        s.stranded[node] = stranded(s, node, NONE, NONE) if len(s.layout.leftovers.row) else 0.0
    for group in range(len(s.group_cost)):
        s.group_cost[group] = largest_sum(s, group)
    for index in range(len(s.sum_value)):
        s.broken += int(s.sum_value[index] > s.layout.sums.cap[index] + SUM_TOLERANCE)


@entry
def list_jobs(s: State) -> None:
    """After a change to `State.mine` or `State.horizon`."""
    s.own_count = 0
    for job in range(len(s.mine)):
        file_if_needy(s, job)
        s.own[s.own_count] = job
        s.own_count += int(s.mine[job])


@entry
def adopt(s: State, source: Assignment, groups: Lists, condition: int) -> int:
    """Each group of jobs in turn takes over what it has in `source`, as a whole. Returns how many could not."""
    move, refused = s.move, 0
    for group in range(len(groups.start) - 1):
        for at in range(groups.start[group], groups.start[group + 1]):
            if _differs(s, groups.item[at], source):
                lift(s, groups.item[at])
        fitting = True
        for at in range(move.job_count):
            fitting = fitting and _put_if_it_fits(s, move.jobs[at], source)
        if fitting and valid(s) and _meets(s, condition):
            keep(s)
        else:
            take_back(s)
            refused += 1
    return refused


@kernel
def _meets(s: State, condition: int) -> bool:
    if condition == IF_NO_WORSE:
        return no_worse(s)
    return condition == IF_VALID or excess(s, 1.0) <= excess(s, 0.0)


@kernel
def _differs(s: State, job: int, source: Assignment) -> bool:
    for slot in range(s.layout.slot_start[job], s.layout.slot_start[job + 1]):
        if s.now.node[slot] != source.node[slot] or s.now.device[slot] != source.device[slot]:
            return True
    return s.now.option[job] != source.option[job]


@kernel
def _put_if_it_fits(s: State, job: int, source: Assignment) -> bool:
    options, parts, option, slot = s.layout.options, s.layout.parts, source.option[job], s.layout.slot_start[job]
    pick(s, job, option, 1)
    for listed in range(options.part_start[option], options.part_start[option + 1]):
        part = options.part[listed]
        for _ in range(parts.replicas[part]):
            node, device = source.node[slot], source.device[slot]
            if not (fits_back(s, part) if parts.node[part] != NONE else _fits_on(s, part, node, device)):
                return False
            touch(s, node)
            seat(s, slot, part, node, device)
            slot += 1
    return True


@kernel
def _fits_on(s: State, part: int, node: int, device: int) -> bool:
    if device == NONE:
        return fits(s, part, node)
    fill = s.device_fill[device]
    return fits(s, part, node) and fill + s.layout.parts.share[part] <= DEVICE and (fill > 0 or s.spare[node] > 0)
