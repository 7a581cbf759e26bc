"""An assignment in the instance's own words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from formulations.lowering.building import Legend
from formulations.lowering.devices import Devices
from formulations.lowering.forms import Action
from formulations.lowering.handover import Handover
from formulations.problem import NONE, Assignment, Problem
from formulations.standing import Seat
from formulations.standing.loads import by_node
from formulations.standing.times import HOUR
from formulations.valuation import Replicas
from instances.plan import Decisions, Eviction, Placement, Replica, Reservation

_LISTS = {
    Action.START: "placements",
    Action.KEEP_PROMISE: "placements",
    Action.MOVE: "moves",
    Action.GROW: "resizes",
    Action.SHRINK: "resizes",
    Action.REPAIR: "resizes",
}


def decisions_of(problem: Problem, legend: Legend, assignment: Assignment) -> Decisions:
    standing, jobs = legend.standing, legend.roster.jobs
    actions, sizes = legend.action[assignment.option], legend.size[assignment.option].tolist()
    changed = {at: Action(actions[at]) for at in np.flatnonzero(~np.isin(actions, (Action.WAIT, Action.STAY))).tolist()}
    leaving = [seat for job in standing.exiting.values() for seat in standing.seats(job)]
    gangs: dict[int, list[Seat]] = {}  # by job: the replicas that it keeps, and in the end all of them
    for at, action in changed.items():
        held = list(standing.seats(jobs[at])) if action is not Action.START else []
        kept = 0 if action in (Action.MOVE, Action.EVICT) else sizes[at]
        gangs[at] = held[:kept]
        leaving += held[kept:]
    touched = {jobs[at].name for at in changed}
    staying = [seat for seat in standing.running_seats if seat.job.name not in touched]
    staying += [seat for gang in gangs.values() for seat in gang]

    newcomers = _newcomers(problem, legend, assignment, by_node(staying), by_node(leaving))
    promised = [seat for at, action in changed.items() if action is Action.KEEP_PROMISE for seat in gangs[at]]
    arriving = [*promised, *(seat for _, _, seat in newcomers)]
    handover = Handover(legend, [seat for seat in staying if seat.job.running], leaving, arriving)
    for at, rank, seat in sorted(newcomers, key=lambda newcomer: newcomer[:2]):
        gangs[at].insert(rank, seat)

    clout = {jobs[at].name: int(problem.options.clout[assignment.option[at]]) for at in changed}
    evictions = [
        Eviction(job=jobs[at].name, for_=handover.served(jobs[at], problem.templates.rank[problem.template[at]], clout))
        for at, action in changed.items()
        if action is Action.EVICT
    ]
    lists = defaultdict(list)
    replica = cache(lambda node, gpus, role: Replica(node=node, gpus=gpus, role=role))
    for at, action in changed.items():
        if action is not Action.EVICT:
            replicas = tuple([replica(seat.node, seat.devices, seat.role.name) for seat in gangs[at]])
            lists[_LISTS[action]].append(
                Placement(job=jobs[at].name, replicas=replicas, after=handover.after(jobs[at]))
            )

    in_use, nodes = {seat.node for seat in (*staying, *arriving)}, standing.instance.nodes
    emptied = standing.releasable - in_use
    reserved = standing.reserved
    return Decisions(
        **lists,
        evictions=tuple(evictions),
        launches=tuple(node.name for node in nodes if node.state == "launchable" and node.name in in_use),
        releases=tuple(node.name for node in nodes if node.name in emptied and node.price) if emptied else (),
        reservations=(
            Reservation(
                job=reserved.job.name,
                starts_in=reserved.starts_in * HOUR,
                replicas=tuple(replica(seat.node, seat.devices, seat.role.name) for seat in reserved.seats),
            ),
        )
        if reserved and reserved.job.name not in touched
        else (),
    )


def _newcomers(
    problem: Problem,
    legend: Legend,
    assignment: Assignment,
    staying: Mapping[str, Sequence[Seat]],
    leaving: Mapping[str, Sequence[Seat]],
) -> list[tuple[int, int, Seat]]:
    """Each unpinned replica's job, its rank in the gang, and its seat."""
    standing, jobs = legend.standing, legend.roster.jobs
    replicas = Replicas(problem, assignment)
    new = ~replicas.pinned
    job, node, device = replicas.job[new], replicas.node[new], replicas.device[new]
    device = np.where(device == NONE, NONE, device - problem.nodes.device_start[node])
    columns = (job, replicas.slot[new] - problem.slot_start[job], legend.size[assignment.option[job]], device)
    on_node = defaultdict(list)
    for index, row in zip(node.tolist(), np.transpose(columns).tolist(), strict=True):
        on_node[index].append(row)

    newcomers = []
    for index, rows in on_node.items():
        entry = standing.instance.nodes[index]
        stayers = staying.get(entry.name, ())
        devices = Devices(
            entry.gpus,
            shared=(device for seat in stayers if seat.role.shares for device in seat.devices),
            whole=(device for seat in stayers for device in seat.devices),
            vacated=(device for seat in leaving.get(entry.name, ()) for device in seat.devices),
        )
        devices.keep(row[-1] for row in rows)
        for at, rank, size, number in rows:
            roles = standing.shapes[jobs[at].name].roles
            role = roles[0] if len(roles) == 1 else standing.shapes[jobs[at].name].roles_by_rank(size)[rank]
            take = role.take[entry.gpu_type]
            taken = devices.whole(int(take)) if number == NONE else devices.share(number)
            newcomers.append((at, rank, Seat(jobs[at], role, entry.name, taken, take)))
    return newcomers
