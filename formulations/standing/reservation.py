"""Room held for the first job that is blocked now, and will fit when running jobs have ended."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from formulations.standing.basis import Basis, Change
from formulations.standing.loads import Load, Seat, by_node
from formulations.standing.ranks import Rank
from formulations.standing.shapes import Role
from formulations.standing.times import HOUR, TIME_TOLERANCE, seconds_left_at_most
from instances.jobs import Job

_NOW = -math.inf  # before even the jobs with no time left have ended

MayEvict = Callable[[Job, str | None, Job], bool]


@dataclass(frozen=True)
class Spare:
    """What newcomers that the reservation binds may take of a node between them."""

    amounts: Mapping[str, int]  # in thousandths
    devices: int  # a share counts as a whole one


@dataclass(frozen=True)
class Reserved:
    job: Job
    rank: Rank
    starts_in: float  # hours
    seats: Sequence[Seat]
    spare: Mapping[str, Spare]  # by reserved node

    def binds(self, job: Job, rank: Rank, change: Change) -> bool:
        """Are this job's newcomers held to `spare`, if it ends late?"""
        if change is Change.START:
            return rank <= self.rank and job.name != self.job.name
        return rank < self.rank if change is Change.REPAIR else True

    def ends_late(self, job: Job, finish: float) -> bool:
        return job.never_ends or finish > self.starts_in + TIME_TOLERANCE


def reserve(
    basis: Basis, candidates: Iterable[tuple[Job, Rank, Hashable]], seats: Sequence[Seat], may_evict: MayEvict
) -> Reserved | None:
    """Each candidate comes with its rank, and a key that it shares with the jobs that may evict the same ones."""
    future = _Future(basis, seats, may_evict)
    ends = sorted({seconds_left_at_most(seat.job) for seat in seats} - {math.inf})
    tried = set()
    for job, rank, evicting in candidates if ends else ():
        if (key := (id(basis.suitable(job)), evicting)) in tried:
            continue
        tried.add(key)
        fits = partial(future.fits, job)
        if not fits(_NOW) and fits(ends[-1]):
            time = ends[bisect_left(ends, True, hi=len(ends) - 1, key=fits)]
            gpu_type, taken = future.first_fit(job, time)
            loads = {node: future.load(job, gpu_type, time, node, own) for node, own in by_node(taken).items()}
            spare = {node: _spare(load) for node, load in loads.items()}
            return Reserved(job, rank, time / HOUR, taken, spare)
    return None


def _spare(load: Load) -> Spare:
    amounts = {name: max(0, amount - load.used[name]) for name, amount in load.kind.capacity.items()}
    return Spare(amounts, max(0, load.kind.node.gpus - len(load.fills)))


class _Future:
    def __init__(self, basis: Basis, seats: Sequence[Seat], may_evict: MayEvict) -> None:
        self._basis, self._present, self._may_evict = basis, by_node(seats), may_evict
        self._splits: dict[Hashable, Sequence[Sequence[Sequence[str]]]] = {}

    def fits(self, job: Job, time: float) -> bool:
        return bool(self.first_fit(job, time)[1])

    def first_fit(self, job: Job, time: float) -> tuple[str | None, list[Seat]]:
        """The GPU type and the replicas; none if it doesn't fit."""
        basis = self._basis
        shape, kind_of = basis.shapes[job.name], basis.cluster.kind_of
        for gpu_type, by_role in basis.suitable(job).items():
            suitable = dict(zip(shape.roles, map(set, by_role), strict=True))
            load = partial(self.load, job, gpu_type, time)
            for number in range(len(self._parts(job.within, None))):
                taken: list[Seat] = []
                for role, count in shape.role_counts(shape.sizes[0]):
                    parts = self._parts(job.within, role.within)[number]
                    offered = ((node for node in part if kind_of[node] in suitable[role]) for part in parts)
                    tries = (_fill(job, role, count, nodes, load, taken) for nodes in offered)
                    if not (found := next(filter(None, tries), None)):
                        break
                    taken += found
                else:
                    return gpu_type, taken
        return None, []

    def load(self, job: Job, gpu_type: str | None, time: float, node: str, own: Sequence[Seat]) -> Load:
        """The job's own replicas, and those that will still run and that it may not evict."""
        kind = self._basis.cluster.kind_of[node]
        lasting = [
            seat
            for seat in self._present.get(node, ())
            if seconds_left_at_most(seat.job) > time and not self._may_evict(job, gpu_type, seat.job)
        ]
        return Load(kind, (*lasting, *own), self._basis.gpu_types[kind.node.gpu_type].max_sharers)

    def _parts(self, outer: str | None, inner: str | None) -> Sequence[Sequence[Sequence[str]]]:
        """The nodes by domain of one key, and within each by domain of the other."""
        if (outer, inner) not in self._splits:
            domains = self._split(list(self._basis.cluster.nodes), outer)
            self._splits[outer, inner] = [self._split(nodes, inner) for nodes in domains]
        return self._splits[outer, inner]

    def _split(self, nodes: Sequence[str], key: str | None) -> Sequence[Sequence[str]]:
        if key is None:
            return [nodes]
        level, domains = self._basis.cluster.domains(key), defaultdict(list)
        for node in nodes:
            domains[level[node]].append(node)
        return list(domains.values())


def _fill(
    job: Job,
    role: Role,
    count: int,
    nodes: Iterable[str],
    load_of: Callable[[str, Sequence[Seat]], Load],
    earlier: Sequence[Seat],
) -> list[Seat]:
    """`count` replicas on the first of these nodes that take them, or none."""
    own, taken = by_node(earlier), []
    for node in nodes:
        load = load_of(node, own.get(node, ()))
        while seat := load.first_fit(job, role, node):
            load.add(seat)
            taken.append(seat)
            if len(taken) == count:
                return taken
    return []
