"""The usual greedy policies. Jobs go by priority, gangs go whole, and nobody is evicted."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from benchmarks.peers.epoch import NOWHERE, Epoch, Spot
from formulations.problem import Flags, Floats
from instances.devices import SHARE_TOLERANCE
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Decisions
from instances.selectors import Rule

_LATENESS = 1e9  # a missed deadline outranks any score


class _Cluster:
    """What is left of each node."""

    def __init__(self, epoch: Epoch) -> None:
        self.epoch = epoch
        self.room = {name: capacity.copy() for name, capacity in epoch.capacity.items()}
        self.free = (np.arange(max(epoch.gpus.max(), 1))[:, None] < epoch.gpus).astype(float)  # by device and node
        self._labelled: list[tuple[Job, int]] = []
        self._wary: list[tuple[Rule, int]] = []  # the hard `apart` rules of those present
        for seat in epoch.known.running_seats:
            self.add(seat.job, (epoch.index[seat.node], seat.devices))

    def add(self, job: Job, spot: Spot) -> None:
        self._count(job, spot, 1)
        self._labelled += [(job, spot[0])] if job.labels else []
        self._wary += [(rule, spot[0]) for rule in job.apart if rule.weight is None]

    def undo(self, job: Job, spot: Spot) -> None:
        """Of the replica added last."""
        self._count(job, spot, -1)
        del self._labelled[len(self._labelled) - bool(job.labels) :]
        del self._wary[len(self._wary) - sum(rule.weight is None for rule in job.apart) :]

    def _count(self, job: Job, spot: Spot, sign: int) -> None:
        node, devices = spot
        for name, amount in self.epoch.role(job).demand.items():
            self.room[name][node] -= sign * amount
        for device in devices:
            self.free[device, node] -= sign * min(self.epoch.take(job, node), 1)

    def fitting(self, job: Job) -> Flags:
        role, fits = self.epoch.role(job), np.zeros(len(self.epoch.nodes), bool)
        for take, nodes in self.epoch.by_take(job).items():
            fits |= nodes & ((self.free >= min(take, 1) - SHARE_TOLERANCE).sum(axis=0) >= take)
        for name, amount in role.demand.items():
            fits &= self.room[name] >= amount
        for rule, node in self._wary if job.labels else ():
            if rule.selects(job.labels):
                fits &= ~self._beside(rule, [node])
        for weight, met in self.rules(job):
            if weight is None:
                fits &= met
        return fits

    def rules(self, job: Job) -> Iterator[tuple[float | None, Flags]]:
        """The weight of each `near` and `apart` rule, and the nodes on which it is met."""
        for near in job.near:
            others = [node for other, node in self._labelled if other is not job and near.selects(other.labels)]
            yield near.weight, self._beside(near, others)
        for apart in job.apart:
            yield (
                apart.weight,
                ~self._beside(apart, [node for other, node in self._labelled if apart.selects(other.labels)]),
            )

    def _beside(self, rule: Rule, nodes: Sequence[int]) -> Flags:
        domain = self.epoch.domains(rule.in_)
        return np.isin(domain, domain[list(nodes)]) & (domain != NOWHERE)

    def seat(self, job: Job, node: int) -> Spot:
        """Adds a replica, on the fullest devices that take it."""
        take, free = self.epoch.take(job, node), self.free[:, node].tolist()
        fitting = [device for device, left in enumerate(free) if left >= min(take, 1) - SHARE_TOLERANCE]
        self.add(job, spot := (node, sorted(fitting, key=free.__getitem__)[: math.ceil(take)]))
        return spot

    def unallocated(self, job: Job) -> Floats:
        """By node, the free part of the GPUs and of each resource, after one more replica, added up."""
        role, capacity = self.epoch.role(job), self.epoch.capacity
        parts = ((room - role.demand.get(name, 0)) / np.maximum(capacity[name], 1) for name, room in self.room.items())
        return sum(parts, (self.free.sum(axis=0) - role.gpus_asked) / np.maximum(self.epoch.gpus, 1))


def _cheapest(cluster: _Cluster, job: Job) -> Floats:
    """What the replica would add to the score, with nodes that keep the deadline first.

    A woken node's idle part is left out: later jobs fill it, and counting it makes the plans worse.
    """
    epoch = cluster.epoch
    score, finish, late = epoch.prospects(job)
    unmet = sum(weight * ~met for weight, met in cluster.rules(job) if weight)
    shared = epoch.finish_score(job, finish) + epoch.weights.affinity * unmet
    return score + shared / job.replicas + _LATENESS * late


_Policy = Callable[[_Cluster, Job], Floats]  # a key by node: the least wins, and among equals the first
POLICIES: dict[str, _Policy] = {
    "first fit": lambda cluster, _: np.zeros(len(cluster.epoch.nodes)),
    "best fit": lambda cluster, job: cluster.unallocated(job),
    "least allocated": lambda cluster, job: -cluster.unallocated(job),
    "cheapest first": _cheapest,
}


def place(instance: Instance, policy: str, *, largest_first: bool) -> Decisions:
    """Within a priority, jobs go in the order given unless `largest_first`."""
    epoch = Epoch(instance)
    cluster, places = _Cluster(epoch), {}

    def turn(job: Job) -> tuple[int, float]:
        return -job.priority, -epoch.known.shapes[job.name].gpus_asked * largest_first

    for job in sorted(epoch.pending, key=turn):
        if spots := _gang(cluster, job, POLICIES[policy]):
            places[job.name] = spots
    return epoch.decisions(places)


def _gang(cluster: _Cluster, job: Job, policy: _Policy) -> list[Spot]:
    """All the replicas, or none. It tries the GPU type and `within` domain of the best node, then of the next."""
    epoch = cluster.epoch
    untried, keys = cluster.fitting(job), policy(cluster, job)
    while untried.any():
        node = _least(keys, untried)
        spots = [cluster.seat(job, node)]
        if job.replicas == 1:
            return spots
        region = next(nodes for nodes in epoch.suitable(job).values() if nodes[node])
        if job.within:
            region &= epoch.domains(job.within) == epoch.domains(job.within)[node]
        while (fitting := region & cluster.fitting(job)).any():
            spots.append(cluster.seat(job, _least(policy(cluster, job), fitting)))
            if len(spots) == job.replicas:
                return spots
        for spot in reversed(spots):
            cluster.undo(job, spot)
        untried &= ~region
    return []


def _least(keys: Floats, among: Flags) -> int:
    return int(np.where(among, keys, np.inf).argmin())
