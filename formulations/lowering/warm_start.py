"""An earlier plan as an assignment, as far as its jobs and nodes are still there."""

from collections.abc import Iterator, Sequence

import numpy as np

from formulations.lowering.arrays import flags, ints
from formulations.lowering.building import Legend
from formulations.lowering.forms import Action
from formulations.problem import NONE, Assignment, Flags, Ints, Problem, ragged, spans, starts
from instances.plan import Decisions, Placement, Plan, Replica

_Wish = tuple[int, Sequence[Action], Sequence[Replica]]  # a job, the actions that would do, and its replicas


def assignment_of(problem: Problem, legend: Legend, plan: Decisions) -> Assignment:
    """Each job takes the cheapest option that allows its replicas. Whether they all still fit is not looked at."""
    standing, jobs = legend.standing, legend.roster.jobs
    answer = problem.fallback()
    waiting = {entry.job for entry in plan.waiting} if isinstance(plan, Plan) else set()
    answer.option[flags(not (job.running or job.name in standing.kept or job.name in waiting) for job in jobs)] = NONE

    wishes = list(_wishes(legend, plan))
    job = ints(wish[0] for wish in wishes)
    acceptable = np.zeros((len(wishes), len(Action)), bool)
    for row, (_, actions, _) in enumerate(wishes):
        acceptable[row, actions] = True
    start = starts([len(wish[2]) for wish in wishes])
    listed = [replica for wish in wishes for replica in wish[2]]
    nodes = ints(legend.levels.node_index[replica.node] for replica in listed)
    first_devices = ints(replica.gpus[0] if replica.gpus else NONE for replica in listed)

    wish, option = ragged(problem.templates.option_start, problem.template[job])
    size = np.where(legend.action[option] == Action.EVICT, 0, legend.size[option])
    matches = acceptable[wish, legend.action[option]] & (size == np.diff(start)[wish])
    wish, option = wish[matches], option[matches]

    # One row for each replica of each candidate option.
    holder, at = ragged(problem.options.part_start, option)
    group = np.repeat(np.arange(len(at)), problem.parts.replicas[problem.options.part[at]])
    candidate, part = holder[group], problem.options.part[at[group]]
    rank = spans(np.zeros_like(option), problem.option_replicas[option])[1]
    node, device = problem.parts.node[part], problem.parts.device[part]
    new, stated = node == NONE, start[wish[candidate]] + rank
    real = rank < np.diff(start)[wish[candidate]]
    fails = np.zeros(len(node), bool)
    fails[real] = ~new[real] & (node[real] != nodes[stated[real]])
    node[new] = nodes[stated[new]]
    shares = new & (problem.parts.share[part] > 0)
    device[shares] = problem.nodes.device_start[node[shares]] + first_devices[stated[shares]]
    fails[shares] = (first_devices[stated[shares]] < 0) | (
        device[shares] >= problem.nodes.device_start[node[shares] + 1]
    )
    fails[new] |= (
        ~_allowed(problem, part[new], node[new])
        | _strays(problem, problem.options.level[option[candidate[new]]], candidate[new], node[new])
        | _strays(problem, problem.parts.level[part[new]], group[new], node[new])
    )

    # A template's options go from the quicker and closer to the slower and wider, so the first that fits is the best.
    fitting = np.flatnonzero(np.bincount(candidate[fails], minlength=len(option)) == 0)
    chosen = fitting[np.unique(wish[fitting], return_index=True)[1]]
    answer.option[job[wish[chosen]]] = option[chosen]
    cleared = ragged(problem.slot_start, job[wish[chosen]])[1]
    answer.node[cleared] = answer.device[cleared] = NONE
    rows = np.isin(candidate, chosen)
    slot = problem.slot_start[job[wish[candidate[rows]]]] + rank[rows]
    answer.node[slot], answer.device[slot] = node[rows], device[rows]
    return answer


def _wishes(legend: Legend, plan: Decisions) -> Iterator[_Wish]:
    index = {job.name: at for at, job in enumerate(legend.roster.jobs)}
    lists = (
        (plan.placements, [Action.START]),
        ([move for move in plan.moves if not _already_made(legend, plan, move)], [Action.MOVE]),
        (plan.resizes, [Action.GROW, Action.SHRINK, Action.REPAIR]),
    )
    for placements, actions in lists:
        for placement in placements:
            if placement.job in index and all(each.node in legend.levels.node_index for each in placement.replicas):
                yield index.pop(placement.job), actions, placement.replicas
    for eviction in plan.evictions:
        if eviction.job in index:
            yield index.pop(eviction.job), [Action.EVICT], ()


def _already_made(legend: Legend, plan: Decisions, move: Placement) -> bool:
    """The job runs where the plan of another epoch sent it."""
    standing = legend.standing
    seats = standing.seats(job) if (job := standing.running.get(move.job)) else ()
    arrived = [seat.node for seat in seats] == [replica.node for replica in move.replicas]
    return arrived and isinstance(plan, Plan) and plan.instance != standing.instance.digest


def _allowed(problem: Problem, part: Ints, node: Ints) -> Flags:
    node_class = problem.views.node_class[problem.parts.view[part], node]
    return (node_class != NONE) & problem.allowed[problem.parts.entry[part] + np.maximum(node_class, 0)]


def _strays(problem: Problem, level: Ints, gang: Ints, node: Ints) -> Flags:
    """The replicas that are in no domain of their level, or in another than the one before them in their gang."""
    domain = problem.nodes.domain[np.maximum(level, 0), node]
    parted = (np.diff(gang, prepend=NONE) == 0) & (np.diff(domain, prepend=NONE) != 0)
    return (level != NONE) & (parted | (domain == NONE))
