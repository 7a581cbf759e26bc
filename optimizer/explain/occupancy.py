"""Who is on the cluster once a plan has been carried out."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from formulations.problem import Flags, Floats, Ints
from formulations.standing import Rank, Role, Standing
from instances.jobs import HeldReplica, Job
from instances.plan import Decisions, Replica
from instances.selectors import JobSelector, Rule
from optimizer.explain.layout import Layout, Room

NAMES_LISTED = 10

Replicas = Sequence[Replica | HeldReplica | None]


def whereabouts(standing: Standing, decisions: Decisions) -> dict[str, Replicas]:
    """The replicas of each job that is present after the plan."""
    present: dict[str, Replicas] = {
        name: job.running.replicas for name, job in standing.running.items() if job.running and not job.running.exiting
    }
    for eviction in decisions.evictions:
        present.pop(eviction.job, None)
    for placement in (*decisions.moves, *decisions.resizes, *decisions.placements):
        present[placement.job] = placement.replicas
    return present


class Roster:
    """The jobs present, and their replicas and devices as arrays."""

    def __init__(self, standing: Standing, layout: Layout, present: dict[str, Replicas]) -> None:
        self.layout, self._standing = layout, standing
        self.jobs = [standing.jobs[name] for name in present]
        roles: dict[Role, int] = {}
        rows: list[int] = []
        devices: list[int] = []
        index, shapes = layout.index, standing.shapes
        for job, (name, replicas) in enumerate(present.items()):
            for role, replica in zip(shapes[name].roles_by_rank(len(replicas)), replicas, strict=True):
                if replica:
                    rows += job, roles.setdefault(role, len(roles)), index[replica.node], len(replica.gpus)
                    devices += replica.gpus
        self.roles = list(roles)
        self.job, self.role, self.node, device_count = np.array(rows, np.int64).reshape(-1, 4).T
        self.holder = np.repeat(np.arange(len(self.job)), device_count)  # the replica that holds each of `device`
        self.device = layout.device_start[self.node[self.holder]] + np.array(devices, np.int64)
        takes = np.array([[role.take[name] for name in layout.types] for role in roles]).reshape(-1, len(layout.types))
        self.take: Floats = takes[self.role, layout.gpu_type[self.node]]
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
        found: dict[str, Flags] = defaultdict(lambda: np.zeros(len(self.jobs), bool))
        for rule, holders in self._apart_rules:
            if rule.selects(job.labels):
                found[rule.in_][holders] = True
        return {key: holders & self.other_than(job) for key, holders in found.items()}

    @cached_property
    def running(self) -> Flags:
        return np.array([job.running is not None for job in self.jobs], bool)

    @cached_property
    def started(self) -> Flags:
        """By this plan's own choice."""
        kept = self._standing.kept
        return ~self.running & ~self.where(lambda job: job.name in kept) if kept else ~self.running

    @cached_property
    def optional(self) -> Flags:
        return np.array([job.value is not None for job in self.jobs], bool)

    @cached_property
    def preemptible(self) -> Flags:
        return np.array([job.preemptible for job in self.jobs], bool)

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
        return flags, np.array([job.priority for job in self.jobs], np.int64)

    @cached_property
    def _profiles(self) -> tuple[list[Job], Ints]:
        samples = {job.profile: job for job in self.jobs}
        numbers = {profile: number for number, profile in enumerate(samples)}
        return list(samples.values()), np.array([numbers[job.profile] for job in self.jobs], np.int64)

    @cached_property
    def _apart_rules(self) -> list[tuple[Rule, list[int]]]:
        rules: dict[str, tuple[Rule, list[int]]] = {}
        for index, job in enumerate(self.jobs):
            for rule in job.apart:
                if rule.weight is None:
                    rules.setdefault(repr((rule.labels, rule.match, rule.in_)), (rule, []))[1].append(index)
        return list(rules.values())


class Occupancy:
    """The cluster with only some of a roster's jobs on it. Arguments called `jobs` flag each job of the roster."""

    def __init__(self, roster: Roster, jobs: Flags) -> None:
        self.roster, self.layout, self.jobs = roster, roster.layout, jobs
        self._queue_gpus: dict[str, Floats] = {}

    def without(self, jobs: Flags) -> "Occupancy":
        return Occupancy(self.roster, self.jobs & ~jobs) if (self.jobs & jobs).any() else self

    @cached_property
    def before_starts(self) -> "Occupancy":
        return self.without(self.roster.started)

    @cached_property
    def room(self) -> Room:
        roster, layout = self.roster, self.layout
        here = self.jobs[roster.job]
        free = {}
        for resource, capacity in layout.empty.free.items():
            demand = np.array([role.demand.get(resource, 0) for role in roster.roles], float)[roster.role]
            free[resource] = capacity - np.bincount(roster.node, demand * here, len(capacity))
        taken = (roster.take.clip(max=1) * here)[roster.holder]
        return Room(layout, free, np.bincount(roster.device, taken, len(layout.device_node)).astype(float))

    def replicas(self, jobs: Flags) -> Floats:
        """On each node."""
        roster = self.roster
        return np.bincount(roster.node, (self.jobs & jobs)[roster.job], len(self.layout.names)).astype(float)

    def sharers(self, jobs: Flags) -> Floats:
        """On each device."""
        roster = self.roster
        counted = (self.jobs & jobs)[roster.job[roster.holder]] & roster.is_share
        return np.bincount(roster.device, counted, len(self.layout.device_node)).astype(float)

    def on(self, nodes: Flags) -> Flags:
        """The jobs that have a replica on one of these nodes."""
        found = np.zeros_like(self.jobs)
        found[self.roster.job[nodes[self.roster.node]]] = True
        return found & self.jobs

    def queue_gpus(self, queue: str) -> Floats:
        """By GPU type."""
        if queue not in self._queue_gpus:
            roster, layout = self.roster, self.layout
            taken = roster.take * (self.jobs & (roster.queues == queue))[roster.job]
            self._queue_gpus[queue] = np.bincount(layout.gpu_type[roster.node], taken, len(layout.types)).astype(float)
        return self._queue_gpus[queue]
