"""Jobs on the cluster, and where their replicas are."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, repeat
from operator import is_not

import numpy as np

from formulations.problem import Flags, Floats, Ints
from formulations.standing import Rank, Standing
from instances.columns import fields_of
from instances.jobs import HeldReplica, Job
from instances.plan import Decisions, Replica
from instances.selectors import JobSelector, Rule
from optimizer.explain.reasons.layout import Layout

NAMES_LISTED = 10

Replicas = Sequence[Replica | HeldReplica | None]


def whereabouts(standing: Standing, decisions: Decisions) -> dict[str, Replicas]:
    """The replicas of each job that is present after the plan."""
    present: dict[str, Replicas] = {
        name: job.running.replicas for name, job in standing.running.items() if job.running and not job.running.exiting
    }
    for eviction in decisions.evictions:
        present.pop(eviction.job, None)
    listed = (*decisions.moves, *decisions.resizes, *decisions.placements)
    present.update(zip(*fields_of(listed, "job", "replicas"), strict=True))
    return present


class Roster:
    """Some jobs, and their replicas and devices as arrays. Flags called `jobs` are by job of the roster."""

    def __init__(self, standing: Standing, layout: Layout, places: dict[str, Replicas]) -> None:
        self.layout, self._standing = layout, standing
        rows = list(map(standing.index.__getitem__, places))
        self._rows = np.array(rows, np.int64)
        self.jobs = list(map(standing.instance.jobs.__getitem__, rows))
        shapes = list(map(list(standing.shapes.values()).__getitem__, rows))
        distinct = dict.fromkeys(shapes)
        self.roles = [role for shape in distinct for role in shape.roles]
        numbers = {role: number for number, role in enumerate(self.roles)}
        firsts = {shape: numbers[shape.roles[0]] for shape in distinct}
        ranks = list(chain.from_iterable(places.values()))
        live = np.fromiter(map(is_not, ranks, repeat(None)), bool)
        job = np.repeat(np.arange(len(places)), np.fromiter(map(len, places.values()), np.int64))
        role = np.fromiter(map(firsts.__getitem__, shapes), np.int64)[job]
        for unlike in np.flatnonzero(self._has("roles")).tolist():
            first, shape = np.searchsorted(job, unlike), shapes[unlike]
            role[first : first + shape.size] = [numbers[each] for each in shape.roles_by_rank(shape.size)]
        self.job, self.role = job[live], role[live]
        nodes, held = fields_of(filter(None, ranks), "node", "gpus")
        self.node = np.fromiter(map(layout.index.__getitem__, nodes), np.int64)
        device_count, devices = np.fromiter(map(len, held), np.int64), list(chain.from_iterable(held))
        self.holder = np.repeat(np.arange(len(self.job)), device_count)  # the replica that holds each of `device`
        self.device = layout.device_start[self.node[self.holder]] + np.array(devices, np.int64)
        takes = np.array([[role.take[name] for name in layout.types] for role in self.roles]).reshape(
            -1, len(layout.types)
        )
        self.take: Floats = takes[self.role, layout.gpu_type[self.node]]
        self._selecting: dict[frozenset[tuple[str, str]], list[tuple[Rule, list[int]]]] = {}
        self._selected: dict[str, Flags] = {}

    def where(self, test: Callable[[Job], object]) -> Flags:
        return np.array([bool(test(job)) for job in self.jobs], bool)

    def selected(self, selector: JobSelector) -> Flags:
        if (key := repr((selector.labels, selector.match))) not in self._selected:
            self._selected[key] = self.where(lambda job: selector.selects(job.labels))
        return self._selected[key]

    def named(self, jobs: Flags, first: Flags | None = None) -> tuple[list[str], int]:
        """The names of a few of them, starting with those in `first`, and how many they are."""
        found = np.flatnonzero(jobs)
        ahead = [] if first is None else np.flatnonzero(jobs & first)[:NAMES_LISTED].tolist()
        listed = list(dict.fromkeys(ahead + found[:NAMES_LISTED].tolist()))[:NAMES_LISTED]
        return [self.jobs[job].name for job in listed], len(found)

    def on(self, nodes: Flags) -> Flags:
        """The jobs that have a replica on one of these nodes."""
        found = np.zeros(len(self.jobs), bool)
        found[self.job[nodes[self.node]]] = True
        return found

    def names_on(self, node: int, jobs: Flags) -> list[str]:
        """Those of them with a replica on the node."""
        there = self.job[self.node == node]
        return [self.jobs[job].name for job in dict.fromkeys(there[jobs[there]].tolist())]

    def other_than(self, job: Job) -> Flags:
        return self.where(lambda other: other is not job) if job.running else np.ones(len(self.jobs), bool)

    def below(self, rank: Rank) -> Flags:
        within, priority = self._ranks
        return (within < rank.guaranteed) | (within == rank.guaranteed) & (priority < rank.priority)

    def by_profile(self, test: Callable[[Job], bool]) -> Flags:
        """For a test that looks only at a job's profile."""
        samples, profile = self._profiles
        return np.array([test(job) for job in samples], bool)[profile]

    def keeping_away(self, job: Job) -> dict[str, Flags]:
        """By key, the other jobs with a hard `apart` rule that selects this one."""
        if (labels := frozenset(job.labels.items())) not in self._selecting:
            self._selecting[labels] = [each for each in self._apart_rules if each[0].selects(job.labels)]
        found: dict[str, Flags] = defaultdict(lambda: np.zeros(len(self.jobs), bool))
        for rule, holders in self._selecting[labels]:
            found[rule.in_][holders] = True
        return {key: holders & self.other_than(job) for key, holders in found.items()}

    def _has(self, field: str) -> Flags:
        if field not in self._standing.columns.given:
            return np.zeros(len(self._rows), bool)
        return np.fromiter(map(bool, self._standing.columns.column(field)), bool)[self._rows]

    @cached_property
    def running(self) -> Flags:
        return self._has("running")

    @cached_property
    def started(self) -> Flags:
        """By this plan's own choice."""
        kept = self._standing.kept
        return ~self.running & ~self.where(lambda job: job.name in kept) if kept else ~self.running

    @cached_property
    def optional(self) -> Flags:
        return self._has("value")

    @cached_property
    def preemptible(self) -> Flags:
        return self._has("preemptible")

    @cached_property
    def queues(self) -> np.ndarray:
        return np.array([job.queue or "" for job in self.jobs], object)

    @cached_property
    def is_share(self) -> Flags:
        """For each of `device`."""
        return np.array([role.shares for role in self.roles], bool)[self.role[self.holder]]

    @cached_property
    def _ranks(self) -> tuple[Flags, Ints]:
        within = self._standing.guaranteed
        flags = self.where(lambda job: job.name in within) if within else np.zeros(len(self.jobs), bool)
        return flags, np.array(self._standing.columns.column("priority"), np.int64)[self._rows]

    @cached_property
    def _profiles(self) -> tuple[list[Job], Ints]:
        samples = {job.profile: job for job in self.jobs}
        numbers = {profile: number for number, profile in enumerate(samples)}
        return list(samples.values()), np.array([numbers[job.profile] for job in self.jobs], np.int64)

    @cached_property
    def _apart_rules(self) -> list[tuple[Rule, list[int]]]:
        rules: dict[str, tuple[Rule, list[int]]] = {}
        for index in np.flatnonzero(self._has("apart")).tolist():
            for rule in self.jobs[index].apart:
                if rule.weight is None:
                    rules.setdefault(repr((rule.labels, rule.match, rule.in_)), (rule, []))[1].append(index)
        return list(rules.values())
