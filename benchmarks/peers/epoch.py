"""What the peers are told about an instance, as arrays by node, and how their choices become decisions."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from formulations.problem import Flags, Floats, Ints
from formulations.standing import Role, standing
from formulations.standing.basis import GIGABYTE
from formulations.standing.loads import fraction
from formulations.standing.times import HOUR, TIME_TOLERANCE, expected_run
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Decisions, Eviction, Placement, Replica

NOWHERE = -1  # the domain of a node that is in none

Spot = tuple[int, Sequence[int]]  # a node, and devices on it


class Prospects(NamedTuple):
    """For one replica of a job, by node."""

    score: Floats  # its charge, its data and its preferences, weighted
    finish: Floats
    late: Flags


class Epoch:
    def __init__(self, instance: Instance) -> None:
        self.instance, self.known, self.nodes = instance, standing(instance), instance.nodes
        self.weights = instance.policy.weights
        self.pending = list(self.known.pending.values())
        self.index = {node.name: index for index, node in enumerate(self.nodes)}
        self._kinds = self.known.cluster.kinds
        self._kind = np.array([self.known.cluster.kind_of[node.name].index for node in self.nodes])
        names = {name for kind in self._kinds for name in kind.capacity}
        self.capacity = {
            name: np.array([kind.capacity.get(name, 0) for kind in self._kinds])[self._kind] for name in sorted(names)
        }
        self.gpus = np.array([node.gpus for node in self.nodes])
        asleep = [node.price * (node.name not in self.known.held_at_start) for node in self.nodes]
        self.idle_score = np.array(asleep) * self.weights.cost * instance.policy.idle / HOUR  # woken, and left empty
        self._domains: dict[str, Ints] = {}
        self._by_take: dict[int, dict[float, Flags]] = {}
        self._distances: dict[str, Ints] = {}

    def role(self, job: Job) -> Role:
        return self.known.shapes[job.name].roles[0]

    def take(self, job: Job, node: int) -> float:
        return self.role(job).take[self.nodes[node].gpu_type]

    def suitable(self, job: Job) -> dict[str | None, Flags]:
        """By GPU type, the nodes that would take one replica if they were empty."""
        found = {}
        for gpu_type, (kinds,) in self.known.suitable(job).items():
            admitted = np.zeros(len(self._kinds), bool)
            admitted[[kind.index for kind in kinds]] = True
            found[gpu_type] = admitted[self._kind]
        return found

    def by_take(self, job: Job) -> Mapping[float, Flags]:
        """The suitable nodes, by the devices that a replica takes on them."""
        if (key := id(self.known.suitable(job))) not in self._by_take:  # the standing pools them
            found = self._by_take[key] = {}
            for gpu_type, nodes in self.suitable(job).items():
                take = self.role(job).take[gpu_type]
                found[take] = nodes | found.get(take, False)
        return self._by_take[key]

    def domains(self, key: str) -> Ints:
        if key not in self._domains:
            numbers: dict[object, int] = {None: NOWHERE}
            found = self.known.cluster.domains(key).values()
            self._domains[key] = np.array([numbers.setdefault(domain, len(numbers) - 1) for domain in found])
        return self._domains[key]

    def prospects(self, job: Job) -> Prospects:
        score, finish = np.zeros((2, len(self._kinds)))
        for gpu_type, (kinds,) in self.known.suitable(job).items():
            hours = self.known.runtime(job, gpu_type)
            for kind in kinds:
                node = kind.node
                run = expected_run(job, hours, node.interruptions_per_hour * job.replicas)
                charge = node.price and node.price * run * fraction(self.role(job), kind)
                unmet = sum(wish.weight for wish in job.prefer if not all(e.holds(node.labels) for e in wish.match))
                score[kind.index] = self.weights.cost * charge + self.weights.affinity * unmet / job.replicas
                finish[kind.index] = run + kind.boot
        moved = sum(self.instance.datasets[name].size * self._distance(name) for name in job.datasets)
        data = self.weights.locality * moved / GIGABYTE / job.replicas
        return Prospects(score[self._kind] + data, finish[self._kind], finish[self._kind] > due(job) + TIME_TOLERANCE)

    def finish_score(self, job: Job, finish: Floats) -> Floats:
        return self.weights.completion * finish + self.weights.sla * job.sla_weight * np.maximum(finish - due(job), 0)

    def decisions(self, places: Mapping[str, Sequence[Spot]], evicted: Collection[str] = ()) -> Decisions:
        jobs, nodes = self.known.jobs, self.nodes
        used = {name: {nodes[node].name for node, _ in spots} for name, spots in places.items()}
        freed = {name: {seat.node for seat in self.known.seats(jobs[name])} for name in evicted}
        placements = [
            Placement(
                job=name,
                replicas=tuple(Replica(node=nodes[node].name, gpus=tuple(devices)) for node, devices in spots),
                after=tuple(victim for victim in evicted if freed[victim] & used[name]),
            )
            for name, spots in places.items()
        ]

        def eviction(victim: str) -> Eviction:
            heirs = (each.job for each in placements if victim in each.after)
            served = [name for name in heirs if jobs[name].priority > jobs[victim].priority]
            return Eviction.model_validate({"job": victim, "for": served})

        launches = sorted(name for name in set().union(*used.values()) if nodes[self.index[name]].state == "launchable")
        return Decisions(
            placements=tuple(placements), evictions=tuple(map(eviction, evicted)), launches=tuple(launches)
        )

    def _distance(self, dataset: str) -> Ints:
        if dataset not in self._distances:
            self._distances[dataset] = np.array(list(map(self.known.cluster.dataset(dataset).distance, self.index)))
        return self._distances[dataset]


def due(job: Job) -> float:
    """In hours from now."""
    return np.inf if job.deadline is None else job.deadline / HOUR
