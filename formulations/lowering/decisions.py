"""An assignment in the instance's own words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, compress, repeat

import numpy as np

from formulations.lowering.building import Legend
from formulations.lowering.devices import devices_given
from formulations.lowering.forms import Action
from formulations.lowering.handover import Handover
from formulations.lowering.stock import Stock
from formulations.problem import Assignment, Ints, Problem, starts
from formulations.standing import Seat
from formulations.standing.reservation import Reserved
from formulations.standing.seating import Seating
from formulations.standing.times import HOUR
from formulations.valuation import Replicas
from instances.plan import Decisions, Eviction, Replica, Reservation

_LISTS = {
    Action.START: "placements",
    Action.KEEP_PROMISE: "placements",
    Action.MOVE: "moves",
    Action.GROW: "resizes",
    Action.SHRINK: "resizes",
    Action.REPAIR: "resizes",
}


def decisions_of(problem: Problem, legend: Legend, assignment: Assignment, stock: Stock) -> Decisions:
    standing, jobs, names = legend.standing, legend.roster.jobs, list(legend.roster.template)
    actions, sizes = legend.action[assignment.option], legend.size[assignment.option]
    active = (actions != Action.WAIT) & (actions != Action.STAY)
    changed = set(compress(names, active.tolist()))
    holders = np.flatnonzero(active & (actions != Action.START)).tolist()
    kept, leaving = _kept_and_leaving(legend, {at: Action(actions[at]) for at in holders}, sizes)
    stays = np.ones(len(standing.index), bool)
    stays[[standing.index[names[at]] for at in holders]] = False
    stayers = standing.seating.where(stays[standing.seating.job])
    held = list(chain.from_iterable(kept.values()))
    newcomers = _Newcomers(problem, legend, assignment, stayers, held, leaving)

    after: Mapping[str, tuple[str, ...]] = {}
    evictions = []
    if leaving:
        staying = [seat for seat in standing.running_seats if seat.job.name not in changed] + held
        arriving = [seat for seat in staying if not seat.job.running] + newcomers.seats()
        handover = Handover(legend, [seat for seat in staying if seat.job.running], leaving, arriving)
        clouts = dict(zip(names, problem.options.clout[assignment.option].tolist(), strict=True))
        for at in np.flatnonzero(actions == Action.EVICT).tolist():
            served = handover.served(jobs[at], problem.templates.rank[problem.template[at]], clouts)
            evictions.append(Eviction(job=names[at], for_=served))
        after = handover.after()

    gangs, lists = newcomers.gangs(kept, stock), defaultdict(list)
    placed = np.flatnonzero(active & (actions != Action.EVICT)).tolist()
    listed = list(map(names.__getitem__, placed))
    rows = zip(listed, map(gangs.__getitem__, placed), map(after.get, listed, repeat(())), strict=False)
    placements = stock.placements(list(rows))
    for action, placement in zip(actions[placed].tolist(), placements, strict=True):
        lists[_LISTS[action]].append(placement)

    nodes, reserved = standing.cluster.nodes, standing.reserved
    in_use = {*map(list(nodes).__getitem__, stayers.node.tolist()), *(seat.node for seat in held), *newcomers.nodes}
    states, emptied = standing.cluster.columns.column("state"), standing.releasable - in_use
    return Decisions(
        **lists,
        evictions=tuple(evictions),
        launches=tuple(
            name for name, state in zip(nodes, states, strict=True) if state == "launchable" and name in in_use
        ),
        releases=tuple(name for name, node in nodes.items() if name in emptied and node.price) if emptied else (),
        reservations=(reservation_of(reserved),) if reserved and reserved.job.name not in changed else (),
    )


def _replica(seat: Seat) -> Replica:
    return Replica(node=seat.node, gpus=tuple(seat.devices), role=seat.role.name)


def reservation_of(reserved: Reserved) -> Reservation:
    replicas = tuple(map(_replica, reserved.seats))
    return Reservation(job=reserved.job.name, starts_in=reserved.starts_in * HOUR, replicas=replicas)


def _kept_and_leaving(
    legend: Legend, changed: Mapping[int, Action], sizes: Ints
) -> tuple[dict[int, Sequence[Seat]], list[Seat]]:
    """The replicas that each of these jobs keeps, and all those that give up their room."""
    standing, jobs, kept = legend.standing, legend.roster.jobs, {}
    leaving = [seat for job in standing.exiting.values() for seat in standing.seats(job)]
    for at, action in changed.items():
        held, count = standing.seats(jobs[at]), 0 if action in (Action.MOVE, Action.EVICT) else sizes[at]
        kept[at] = held[:count]
        leaving += held[count:]
    return kept, leaving


class _Newcomers:
    """The replicas that are not pinned, node by node."""

    def __init__(
        self,
        problem: Problem,
        legend: Legend,
        assignment: Assignment,
        stayers: Seating,
        held: Sequence[Seat],
        leaving: Sequence[Seat],
    ) -> None:
        self._legend, replicas = legend, Replicas(problem, assignment)
        new = np.flatnonzero(~replicas.pinned)
        _, first, which = np.unique(replicas.node[new], return_index=True, return_inverse=True)
        new = new[np.argsort(first[which], kind="stable")]
        node, part, self._job = replicas.node[new], replicas.part[new], replicas.job[new]
        self._rank = replicas.slot[new] - problem.slot_start[self._job]
        self._roles = list(map(legend.roles.__getitem__, legend.role[part].tolist()))
        self.nodes = list(map(list(legend.levels.node_index).__getitem__, node.tolist()))
        whole, shared = problem.parts.whole[part], replicas.device[new]
        self._devices = devices_given(legend.levels, node, whole, shared, stayers, held, leaving)

    def seats(self) -> list[Seat]:
        jobs, gpu_type = self._legend.roster.jobs, self._legend.standing.cluster.gpu_type_of
        rows = zip(self._job.tolist(), self._roles, self.nodes, self._devices, strict=True)
        return [Seat(jobs[at], role, node, devices, role.take[gpu_type[node]]) for at, role, node, devices in rows]

    def gangs(self, kept: Mapping[int, Sequence[Seat]], stock: Stock) -> list[tuple[int, ...]]:
        """By job: its newcomers and the replicas that it keeps, in rank order, by their numbers in the stock."""
        rows = zip(self.nodes, self._devices, [role.name for role in self._roles], strict=True)
        replicas = stock.numbers(list(rows))
        order = np.lexsort((self._rank, self._job))
        in_order, ranks = tuple(map(replicas.__getitem__, order.tolist())), self._rank[order].tolist()
        bounds = starts(np.bincount(self._job, minlength=len(self._legend.roster.jobs))).tolist()
        gangs = list(map(in_order.__getitem__, map(slice, bounds, bounds[1:])))
        for at, seats in kept.items():
            gang = stock.numbers([(seat.node, tuple(seat.devices), seat.role.name) for seat in seats])
            for rank, replica in zip(ranks[bounds[at] : bounds[at + 1]], gangs[at], strict=True):
                gang.insert(rank, replica)
            gangs[at] = tuple(gang)
        return gangs
