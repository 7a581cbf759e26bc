"""The textbook model: a binary for each replica and node, or device for a share, with nothing pooled."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.peers.epoch import NOWHERE, Epoch, Prospects, Spot, due
from formulations.checker import evaluate
from formulations.problem import Flags, Ints
from formulations.standing import Tier
from formulations.standing.times import HOUR, TIME_TOLERANCE, restart_loss
from instances.jobs import Job
from instances.plan import Decisions
from instances.selectors import Rule

Terms = list[tuple[int, float]]  # columns and their coefficients; a column may repeat
ONE = 0  # the column that is fixed at 1


class Program:
    """Binary columns, and rows `least <= terms <= most`."""

    def __init__(self) -> None:
        self.columns = 1
        self.rows: list[tuple[float, dict[int, float], float]] = [(1, {ONE: 1}, 1)]

    def binary(self) -> int:
        self.columns += 1
        return self.columns - 1

    def at_most(self, terms: Terms, most: float = 0) -> None:
        self.rows.append((-math.inf, added_up(terms), most))

    def exactly(self, terms: Terms, value: float = 0) -> None:
        self.rows.append((value, added_up(terms), value))


class _Seat(NamedTuple):
    """Where a replica is if its column is 1. A running job's replicas share the column that says it stays."""

    column: int
    job: Job
    node: int
    devices: Sequence[int]  # empty for whole GPUs that are chosen afterwards


def added_up(terms: Terms) -> dict[int, float]:
    total: dict[int, float] = defaultdict(float)
    for column, coefficient in terms:
        total[column] += coefficient
    return total


def _count(seats: Iterable[_Seat], each: float = 1) -> Terms:
    return [(seat.column, each) for seat in seats]


def _by(group: Ints, seats: Iterable[_Seat]) -> Mapping[int, list[_Seat]]:
    """`group` is by node. Absent groups read as empty."""
    found, numbers = defaultdict(list), group.tolist()
    for seat in seats:
        found[numbers[seat.node]].append(seat)
    return found


def pairs(epoch: Epoch) -> int:
    """Of a replica and a node that suits it. The model has at least as many columns."""
    suitable = ((job, kinds) for job in epoch.pending for (kinds,) in epoch.known.suitable(job).values())
    return sum(job.replicas * len(kind.nodes) for job, kinds in suitable for kind in kinds)


class PlainModel(Program):
    """`goals` are to be minimised in order. The last is the score."""

    def __init__(self, epoch: Epoch) -> None:
        super().__init__()
        self._epoch, self._known = epoch, epoch.known
        self._tiers: dict[Tier, Terms] = defaultdict(list)
        self._score: Terms = []
        self._if_waiting = evaluate(epoch.instance, Decisions()).jobs
        self._replicas = {job.name: self._pending(job) for job in epoch.pending}
        newcomers = [seat for replicas in self._replicas.values() for seats in replicas for seat in seats]
        every_node = np.arange(len(epoch.nodes))
        arriving = _by(every_node, newcomers)
        self._held = [seat for job in self._known.running.values() for seat in self._running(job, arriving)]
        for node, seats in _by(every_node, [*self._held, *newcomers]).items():
            self._node(node, seats)
        self._neighbours()
        self.goals = [*(self._tiers[tier] for tier in self._known.tiers() if self._tiers[tier]), self._score]

    def _tier(self, job: Job, objective: str, column: int, per_weight: float = 1) -> None:
        self._tiers[self._known.tier(job, objective)].append((column, self._known.weight(job) * per_weight))

    def _pending(self, job: Job) -> list[list[_Seat]]:
        epoch, waits = self._epoch, self.binary()
        suitable, prospects = epoch.suitable(job), epoch.prospects(job)
        nodes = np.zeros(len(epoch.nodes), bool) | np.any(list(suitable.values()), axis=0)
        spots: list[Spot] = [(node, ()) for node in np.flatnonzero(nodes).tolist()]
        if epoch.role(job).shares:
            spots = [(node, (device,)) for node, _ in spots for device in range(epoch.gpus[node])]
        replicas = [[_Seat(self.binary(), job, *spot) for spot in spots] for _ in range(job.replicas)]
        for seats in replicas:
            self.exactly([*_count(seats), (waits, 1)], 1)
            self._score += [(seat.column, prospects.score[seat.node]) for seat in seats]
        self._tier(job, "waiting", waits)
        if spots:
            terms = self._if_waiting[job.name]._asdict()
            self._score.append((waits, sum(weight * terms.get(name, 0) for name, weight in epoch.weights)))
            self._finish(job, replicas, waits, prospects, nodes)
            if job.replicas > 1:
                self._gang(job, replicas, suitable)
        return replicas

    def _finish(self, job: Job, replicas: list[list[_Seat]], waits: int, prospects: Prospects, nodes: Flags) -> None:
        finish = prospects.finish
        ends = [(seat.column, seat.node) for seat in replicas[0]]
        if job.replicas > 1:  # a binary for each time at which the last replica may end
            examples = {finish[node]: node for _, node in ends}
            ends = [(self.binary(), node) for node in examples.values()]
            self.exactly([*((column, 1) for column, _ in ends), (waits, 1)], 1)
            for time in examples:
                no_sooner = [(column, -1.0) for column, node in ends if finish[node] >= time]
                for seats in replicas:
                    self.at_most(_count(seat for seat in seats if finish[seat.node] >= time) + no_sooner)
        score = self._epoch.finish_score(job, finish)
        self._score += [(column, score[node]) for column, node in ends]
        if job.sla_weight and not prospects.late[nodes].all():
            late = [column for column, node in ends if prospects.late[node]]
            hopeless = self._known.policy.wait / HOUR + finish[nodes].max() > due(job) + TIME_TOLERANCE
            for column in late + [waits] * bool(hopeless):
                self._tier(job, "missed", column)

    def _gang(self, job: Job, replicas: list[list[_Seat]], suitable: Mapping[str | None, Flags]) -> None:
        """Every replica shares the first one's type and `within` domain, and pays at each level where it does not."""
        epoch = self._epoch
        for gpu_type, nodes in suitable.items():
            of_type = [[seat for seat in seats if nodes[seat.node]] for seats in replicas]
            together = epoch.domains(job.within) if job.within else np.zeros(len(nodes), int)
            for difference in self._differences(of_type, together):
                self.exactly(difference)
            traffic = epoch.weights.locality * self._known.traffic(job) * self._known.runtime(job, gpu_type)
            for key in ("node", *epoch.instance.topology):
                domain, split = epoch.domains(key), self.binary()
                self._score.append((split, traffic))
                alone = -1 - np.arange(len(domain))
                for difference in self._differences(of_type, np.where(domain == NOWHERE, alone, domain)):
                    self.at_most([*difference, (split, -1)])

    @staticmethod
    def _differences(replicas: list[list[_Seat]], domain: Ints) -> Iterable[Terms]:
        first, *others = (_by(domain, seats) for seats in replicas)
        return (_count(first[each]) + _count(other[each], -1) for other in others for each in first)

    def _running(self, job: Job, arriving: Mapping[int, list[_Seat]]) -> list[_Seat]:
        spots = [(self._epoch.index[seat.node], seat.devices) for seat in self._known.seats(job)]
        causes = [seat for node, _ in spots for seat in arriving[node] if seat.job.priority > job.priority]
        stays = ONE
        if job.preemptible and causes:
            stays, leaves = self.binary(), self.binary()
            self.exactly([(stays, 1), (leaves, 1)], 1)
            self.at_most([(leaves, 1), *_count(causes, -1)])
            self._tier(job, "disruption", leaves, restart_loss(job))
        return [_Seat(stays, job, *spot) for spot in spots]

    def _node(self, node: int, seats: Sequence[_Seat]) -> None:
        epoch, used, gpus = self._epoch, self.binary(), int(self._epoch.gpus[node])
        for name, capacity in epoch.capacity.items():
            if needs := [(seat.column, need) for seat in seats if (need := epoch.role(seat.job).demand.get(name))]:
                unit = math.gcd(*(need for _, need in needs))
                self.at_most([(column, need // unit) for column, need in needs], int(capacity[node]) // unit)
        takes = [(seat, epoch.take(seat.job, node)) for seat in seats]
        whole: Terms = [(seat.column, take) for seat, take in takes if take and not seat.devices]
        fills: dict[int, Terms] = defaultdict(list)
        for seat, take in takes:
            for device in seat.devices:
                fills[device].append((seat.column, min(take, 1)))
            if not take:
                self.at_most([(seat.column, 1), (used, -1)])
        opened: Terms = [(self.binary(), 1) for _ in fills]
        for (column, _), fill in zip(opened, fills.values(), strict=True):
            self.at_most([*fill, (column, -1)])
        self.at_most([*whole, *opened, (used, -gpus)])

        parts = [term for fill in fills.values() for term in fill]
        fragments = [(used, gpus), *opened, *((c, -take) for c, take in whole), *((c, -2 * take) for c, take in parts)]
        self._score += [(column, epoch.weights.fragmentation * amount) for column, amount in fragments]
        if idle := epoch.idle_score[node]:
            cpu = [(seat.column, epoch.role(seat.job).demand.get("cpu", 0)) for seat in seats]
            taken, size = (whole + parts, gpus) if gpus else (cpu, max(epoch.capacity["cpu"][node], 1))
            self._score += [(used, idle), *((column, -idle * amount / size) for column, amount in taken)]

    def _neighbours(self) -> None:
        everyone = [*([seat] for seat in self._held), *(seats for each in self._replicas.values() for seats in each)]
        labelled = [seats for seats in everyone if seats and seats[0].job.labels]
        for own in filter(None, everyone):
            job = own[0].job
            for near in () if job.running else job.near:
                self._rule(own, near, [seats for seats in labelled if seats[0].job is not job], attracts=True)
            for rule in job.apart:
                if not (job.running and rule.weight is not None):
                    others = [seats for seats in labelled if seats is not own]
                    self._rule(own, rule, [s for s in others if not (job.running and s[0].job.running)], attracts=False)

    def _rule(self, own: list[_Seat], rule: Rule, others: list[list[_Seat]], *, attracts: bool) -> None:
        domain = self._epoch.domains(rule.in_)
        selected = [seats for seats in others if rule.selects(seats[0].job.labels)]
        company = _by(domain, (seat for seats in selected for seat in seats if domain[seat.node] != NOWHERE))
        excuse: Terms = []
        if rule.weight is not None:
            excuse = [(missed := self.binary(), -1)]
            self._score.append((missed, self._epoch.weights.affinity * rule.weight / own[0].job.replicas))
        for each, seats in _by(domain, own).items():
            here = _count(seats) + excuse
            if attracts:
                self.at_most(here + _count(company[each], -1))
            elif most := min(len(selected), len(company[each])):
                self.at_most([(column, most * sign) for column, sign in here] + _count(company[each]), most)

    def decisions(self, chosen: Flags) -> Decisions:
        epoch = self._epoch
        gangs = {
            name: [s for seats in each for s in seats if chosen[s.column]] for name, each in self._replicas.items()
        }
        present = [*(seat for seat in self._held if chosen[seat.column]), *(s for gang in gangs.values() for s in gang)]
        taken = {(seat.node, device) for seat in present for device in seat.devices}
        free = [
            [device for device in range(gpus) if (node, device) not in taken] for node, gpus in enumerate(epoch.gpus)
        ]

        def spot(seat: _Seat) -> Spot:
            whole = range(int(epoch.take(seat.job, seat.node)))
            return seat.node, seat.devices or [free[seat.node].pop(0) for _ in whole]

        evicted = sorted({seat.job.name for seat in self._held if not chosen[seat.column]})
        return epoch.decisions({name: list(map(spot, gang)) for name, gang in gangs.items() if gang}, evicted)
