"""An assignment in the instance's own words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from operator import itemgetter

import numpy as np

from formulations.lowering.building import Legend
from formulations.lowering.devices import Devices
from formulations.lowering.forms import Action
from formulations.lowering.handover import Handover
from formulations.problem import NONE, Assignment, Ints, Problem
from formulations.standing import Seat
from formulations.standing.loads import by_node
from formulations.standing.reservation import Reserved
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
    actions, by_number = legend.action[assignment.option], list(Action)
    active = np.flatnonzero((actions != Action.WAIT) & (actions != Action.STAY))
    changed = {at: by_number[action] for at, action in zip(active.tolist(), actions[active].tolist(), strict=True)}
    names = {jobs[at].name for at in changed}

    gangs, leaving = _kept_and_leaving(legend, changed, legend.size[assignment.option])
    kept = [seat for gang in gangs.values() for seat in gang]
    staying = [seat for seat in standing.running_seats if seat.job.name not in names] + kept
    newcomers = _newcomers(problem, legend, assignment, by_node(staying), by_node(leaving))
    for at, rank, seat in sorted(newcomers, key=itemgetter(0, 1)):
        gangs[at].insert(rank, seat)
    arriving = [seat for seat in kept if not seat.job.running] + [seat for _, _, seat in newcomers]
    handover = Handover(legend, [seat for seat in staying if seat.job.running], leaving, arriving)

    clouts = dict(zip([jobs[at].name for at in changed], problem.options.clout[assignment.option[active]], strict=True))
    ranks = problem.templates.rank[problem.template]
    victims = [at for at, action in changed.items() if action is Action.EVICT]
    evictions = [Eviction(job=jobs[at].name, for_=handover.served(jobs[at], ranks[at], clouts)) for at in victims]
    lists, replica = defaultdict(list), cache(_replica)
    for at, action in changed.items():
        if action is not Action.EVICT:
            job, replicas = jobs[at], tuple([replica(seat.node, seat.devices, seat.role.name) for seat in gangs[at]])
            lists[_LISTS[action]].append(Placement(job=job.name, replicas=replicas, after=handover.after(job)))

    in_use, nodes = {seat.node for seat in (*staying, *arriving)}, standing.instance.nodes
    emptied, reserved = standing.releasable - in_use, standing.reserved
    return Decisions(
        **lists,
        evictions=tuple(evictions),
        launches=tuple(node.name for node in nodes if node.state == "launchable" and node.name in in_use),
        releases=tuple(node.name for node in nodes if node.name in emptied and node.price) if emptied else (),
        reservations=(_reservation(reserved),) if reserved and reserved.job.name not in names else (),
    )


def _replica(node: str, devices: Sequence[int], role: str | None) -> Replica:
    return Replica(node=node, gpus=tuple(devices), role=role)


def _reservation(reserved: Reserved) -> Reservation:
    replicas = tuple(_replica(seat.node, seat.devices, seat.role.name) for seat in reserved.seats)
    return Reservation(job=reserved.job.name, starts_in=reserved.starts_in * HOUR, replicas=replicas)


def _kept_and_leaving(
    legend: Legend, changed: Mapping[int, Action], sizes: Ints
) -> tuple[dict[int, list[Seat]], list[Seat]]:
    """The replicas that each changed job keeps, and all those that give up their room."""
    standing, jobs = legend.standing, legend.roster.jobs
    kept: dict[int, list[Seat]] = {at: [] for at in changed}
    leaving = [seat for job in standing.exiting.values() for seat in standing.seats(job)]
    for at, action in changed.items():
        if action is not Action.START:
            held, count = standing.seats(jobs[at]), 0 if action in (Action.MOVE, Action.EVICT) else sizes[at]
            kept[at] += held[:count]
            leaving += held[count:]
    return kept, leaving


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
