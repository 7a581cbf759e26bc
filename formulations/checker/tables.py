"""The instance as columns, so that thousands of replicas are looked at in one go. Times are in hours."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, proxy

import numpy as np

from formulations.checker.memory import JobMemory, PairMemory
from formulations.problem import Flags, Floats, Ints, starts
from formulations.standing import Seat, Standing
from formulations.standing.cluster import Copies
from formulations.standing.labels import preferences_missed
from formulations.standing.times import HOUR, MAX_EXPONENT, MAX_STRETCH
from instances.columns import converted
from instances.jobs import Job
from instances.selectors import Preference

KILO = 1000


class Replicas(NamedTuple):
    """One row for each, of indices into the `Tables`."""

    job: Ints
    role: Ints
    node: Ints
    device_count: Ints
    devices: Ints  # of all rows, end to end, numbered within their nodes

    def where(self, kept: Flags) -> "Replicas":
        devices = self.devices[np.repeat(kept, self.device_count)]
        return Replicas(self.job[kept], self.role[kept], self.node[kept], self.device_count[kept], devices)

    def joined(self, other: "Replicas") -> "Replicas":
        if not len(other.job):
            return self
        return Replicas(*map(np.concatenate, zip(self, other, strict=True)))


def ints(values: Sequence[int]) -> Ints:
    return np.fromiter(values, np.int64, len(values))


NO_REPLICAS = Replicas(*[ints([])] * 5)


class Tables:
    def __init__(self, standing: Standing) -> None:
        self._standing: Standing = proxy(standing)  # which owns these tables
        self.jobs, self.nodes = standing.instance.jobs, standing.instance.nodes
        self.job_index = standing.index
        self.node_index = standing.cluster.index
        self.types = list(standing.gpu_types)
        self.type_index = {name: index for index, name in enumerate(self.types)}
        self._read_nodes(standing)
        self._read_roles(standing)
        self._read_jobs(standing)
        self.if_waiting, self.finishes = JobMemory(len(self.jobs), 7), JobMemory(len(self.jobs), 4)
        self.stakes = JobMemory(len(self.jobs), 4)
        self.refusals, self.distances = PairMemory(), PairMemory()
        self._mapped_times, self._upper_times, self._missed = PairMemory(), PairMemory(), PairMemory()

    def _read_nodes(self, standing: Standing) -> None:
        self.kinds = standing.cluster.kinds
        self.kind = standing.cluster.kind_index  # by node
        firsts = [kind.node for kind in self.kinds]
        numbers = [(each.price, each.power / KILO, each.interruptions_per_hour, each.cpu_speed) for each in firsts]
        self.price, self.power, self.interruptions, self.cpu_speed = np.array(numbers).reshape(-1, 4).T  # by kind
        self.boot = np.array([kind.boot for kind in self.kinds])
        self.launchable = np.array([each.state == "launchable" for each in firsts], bool)
        self.gpus = ints([each.gpus for each in firsts])
        self.gpu_type = ints([self.type_index[each.gpu_type] for each in firsts])
        self.device_start = starts(self.gpus[self.kind])

    def _read_roles(self, standing: Standing) -> None:
        shapes = dict.fromkeys(standing.shapes.values())
        self.roles = [role for shape in shapes for role in shape.roles]
        self.shapes = [shape for shape in shapes for _ in shape.roles]  # by role
        self.role_index = {role: index for index, role in enumerate(self.roles)}
        firsts = {shape: self.role_index[shape.roles[0]] for shape in shapes}
        self.first_role = ints(list(map(firsts.__getitem__, standing.shapes.values())))  # by job
        self.resources = list(dict.fromkeys(["cpu", *(name for role in self.roles for name in role.demand)]))
        self.demand = self._amounts([role.demand for role in self.roles])  # [resource, role]
        self.capacity = self._amounts([kind.capacity for kind in self.kinds])  # [resource, kind]
        takes = [[role.take[name] for name in self.types] for role in self.roles]
        self._take = np.array(takes, float).reshape(-1, len(self.types))
        self.uses_gpus = np.array([shape.uses_gpus for shape in self.shapes], bool)[self.first_role]  # by job

    def _amounts(self, owners: Sequence[Any]) -> Floats:
        return np.array([[amounts.get(name, 0) for amounts in owners] for name in self.resources], float)

    def _read_jobs(self, standing: Standing) -> None:
        self.size = self._numbers("replicas", 1).astype(np.int64)
        self.deadline = self._numbers("deadline", math.inf) / HOUR
        self.sla_weight = self._numbers("sla_weight", 1)
        self._interval = self._numbers("checkpoint_interval", math.inf) / HOUR
        self._restart = self._numbers("restart_time", 0) / HOUR
        self.pending, self.optional, self.elastic = ~self.has("running"), self.has("value"), self.has("elastic")
        self.plain = self.pending & ~(self.elastic | self.has("roles") | self.has("promised"))
        self.endless, self._runtime = np.zeros(len(self.jobs), bool), np.full(len(self.jobs), standing.policy.runtime)
        if "runtime" in standing.columns.given:
            stated = standing.columns.column("runtime")
            self.endless = np.array([type(each) is str for each in stated], bool)
            default = standing.policy.runtime
            self._runtime = np.array([default if x is None else x if type(x) is float else math.nan for x in stated])
        self.has_upper_times = standing.has_upper_times
        self._speed = np.array([entry.speed for entry in standing.gpu_types.values()])
        self.reading = self.has("datasets")
        self.slowed = self.has("spread_slowdown") | bool(standing.policy.spread_slowdown)
        self.fetches = (self.reading | self.has("image")) & bool(standing.policy.transfer)

    def _numbers(self, field: str, default: float) -> Floats:
        columns = self._standing.columns
        if field not in columns.given:
            return np.full(len(self.jobs), float(default))
        return np.array([default if value is None else value for value in columns.column(field)], float)

    def has(self, field: str) -> Flags:
        """By job: is this field, whose default is empty, not empty?"""
        columns = self._standing.columns
        if field not in columns.given:
            return np.zeros(len(self.jobs), bool)
        return np.fromiter(map(bool, columns.column(field)), bool, len(self.jobs))

    def replicas(self, seats: Sequence[Seat]) -> Replicas:
        if not seats:
            return NO_REPLICAS
        jobs, roles, nodes, devices, _ = zip(*seats, strict=True)
        return Replicas(
            ints([self.job_index[job.name] for job in jobs]),
            ints([self.role_index[role] for role in roles]),
            ints([self.node_index[node] for node in nodes]),
            ints(list(map(len, devices))),
            ints(list(chain.from_iterable(devices))),
        )

    @cached_property
    def running(self) -> Replicas:
        seating = self._standing.seating
        role = ints([self.role_index[role] for role in seating.roles])[seating.role]
        return Replicas(seating.job, role, seating.node, seating.device_count, seating.devices)

    @cached_property
    def pays_idle(self) -> Flags:
        """By node."""
        pays = np.ones(len(self.nodes), bool)
        pays[self.running.node] = False
        pays[[self.node_index[name] for name in self._standing.releasable]] = True
        return pays

    @cached_property
    def balance(self) -> tuple[Ints, Floats]:
        """Each node's domain, and each domain's mark. The nodes that don't count are in a last, boundless one."""
        even, cluster = self._standing.balance, self._standing.cluster

        def numbered() -> tuple[Ints, Ints]:
            index: dict[object, int] = {domain: number for number, domain in enumerate(even.gpus)}
            domains = [index.get(even.domain.get(name), len(index)) for name in self.node_index]
            return ints(domains), ints(list(even.gpus.values()))

        domains, gpus = cluster.kept(("balance table", self._standing.policy.balance_in, self.kinds), numbered)
        return domains, np.append(even.target * gpus, math.inf)

    def take(self, role: Ints, kind: Ints) -> Floats:
        return self._take[role, self.gpu_type[kind]]

    def fraction(self, role: Ints, kind: Ints) -> Floats:
        """f, which is at most 1."""
        wanted = np.vstack([self.demand[:, role], self.take(role, kind)])
        offered = np.vstack([self.capacity[:, kind], self.gpus[kind]])
        return (wanted / np.maximum(np.maximum(offered, wanted), 1e-300)).max(axis=0)

    def time(self, job: Ints, gpu_type: Ints, size: Ints, spread: Ints, *, upper: bool = False) -> Floats:
        """T of pending jobs, before `cpu_speed`."""
        standing, jobs, types = self._standing, self.jobs, self.types
        seconds = np.maximum(self._runtime[job], self._runtime_upper[job]) if upper else self._runtime[job]
        time = seconds / HOUR / self._speed[gpu_type]
        runtime = standing.runtime_upper if upper else standing.runtime
        special = (self.elastic | self.endless)[job]
        if len(rows := np.flatnonzero(np.isnan(time) & ~special)):
            time[rows] = self._by_map(job[rows], gpu_type[rows], upper)
        if len(rows := np.flatnonzero(special)):
            asked = zip(job[rows].tolist(), gpu_type[rows].tolist(), size[rows].tolist(), strict=True)
            time[rows] = [runtime(jobs[each], types[on], replicas) for each, on, replicas in asked]
        if len(rows := np.flatnonzero(self.slowed[job])):
            time[rows] *= [standing.slowdown(jobs[job[row]], spread[row]) for row in rows]
        return time

    def _by_map(self, job: Ints, gpu_type: Ints, upper: bool) -> Floats:
        standing, jobs, types = self._standing, self.jobs, self.types
        if upper:
            return self._upper_times.values(
                lambda each, on: standing.runtime_upper(jobs[each], types[on]), job, gpu_type
            )
        maps, default = standing.columns.column("runtime"), standing.policy.runtime
        return self._mapped_times.values(lambda each, on: maps[each].get(types[on], default) / HOUR, job, gpu_type)

    @cached_property
    def _runtime_upper(self) -> Floats:
        """In seconds: 0 where there is none, and NaN for a map."""
        stated = self._standing.columns.column("runtime_upper")
        return np.array([0.0 if each is None else each if type(each) is float else math.nan for each in stated])

    def speed(self, job: Ints, kind: Ints) -> Floats:
        return np.where((self.uses_gpus | self.endless)[job], 1.0, self.cpu_speed[kind])

    def run(self, job: Ints, time: Floats, size: Ints, kind: Ints) -> Floats:
        """The time with the restarts expected."""
        run = time.copy()
        if len(rows := np.flatnonzero(self.interruptions[kind] * time * ~self.endless[job])):
            job, rate = job[rows], self.interruptions[kind[rows]] * size[rows]
            exposure = np.minimum(rate * np.minimum(self._interval[job], time[rows]), MAX_EXPONENT)
            restart = np.exp(np.minimum(rate * self._restart[job], MAX_EXPONENT))
            run[rows] *= np.divide(restart * np.expm1(exposure), exposure, out=np.ones(len(rows)), where=exposure > 0)
        return run

    def capped_run(self, job: Ints, time: Floats, size: Ints, kind: Ints) -> Floats:
        return np.minimum(self.run(job, time, size, kind), MAX_STRETCH * time)

    @cached_property
    def _wishes(self) -> tuple[Ints, Sequence[Sequence[Preference]]]:
        distinct: dict[Sequence[Preference], int] = {(): 0}
        numbers = converted(
            self._standing.columns.column("prefer"), lambda each: distinct.setdefault(each, len(distinct))
        )
        return ints([number or 0 for number in numbers]), list(distinct)

    @property
    def wish(self) -> Ints:
        """By job, a number for its `prefer`; 0 if it has none."""
        return self._wishes[0]

    def missed(self, wish: Ints, kind: Ints) -> Floats:
        wishes, kinds = self._wishes[1], self.kinds
        return self._missed.values(lambda each, on: preferences_missed(wishes[each], kinds[on].node.labels), wish, kind)

    @cached_property
    def reads(self) -> tuple[Ints, Ints, Sequence[Copies]]:
        """The jobs' datasets as a ragged list of numbers, and what each number stands for."""
        lists, names = self._standing.columns.column("datasets"), dict[str, int]()
        numbers = ints([names.setdefault(name, len(names)) for name in chain.from_iterable(lists)])
        return starts(list(map(len, lists))), numbers, list(map(self._standing.cluster.dataset, names))

    @cached_property
    def bound(self) -> dict[str, Flags]:
        """By key, the jobs that must be `within` one of its domains."""
        bound: dict[str, Flags] = defaultdict(lambda: np.zeros(len(self.jobs), bool))
        for _, job in self._standing.columns.having("within"):
            bound[job.within or ""][self.job_index[job.name]] = True
        return dict(bound)

    def domains(self, key: str) -> Ints:
        """By node, a number for its domain."""
        cluster, numbers = self._standing.cluster, dict[object, int]()
        return cluster.kept(
            ("domain table", key),
            lambda: ints([numbers.setdefault(each, len(numbers)) for each in cluster.domains(key).values()]),
        )

    def each(self, jobs: Ints) -> list[Job]:
        return [self.jobs[index] for index in jobs.tolist()]


_TABLES: WeakKeyDictionary[Standing, Tables] = WeakKeyDictionary()


def tables(standing: Standing) -> Tables:
    if (found := _TABLES.get(standing)) is None:
        found = _TABLES[standing] = Tables(standing)
    return found
