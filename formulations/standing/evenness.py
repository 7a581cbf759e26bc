"""The even levels that `unfairness` and `balance` are measured from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from formulations.standing.basis import Basis
from formulations.standing.cluster import Cluster, Domain
from formulations.standing.loads import Seat
from formulations.standing.shapes import Role
from instances.jobs import Job
from instances.quotas import Queue

Vector = NDArray[np.float64]  # cpu, memory, GPUs


@dataclass(frozen=True)
class FairShare:
    """unfairness = scale × Σ over queues of max(0, the largest of Σ `share` over its replicas − its entitlement)."""

    scale: float
    unit: Vector  # the share of the cluster that one unit of each is; 0 where it has none
    entitlements: Mapping[str, float]
    elsewhere: Mapping[str, Vector] = field(default_factory=dict)  # held on nodes that an excerpt of an epoch omits

    def share(self, role: Role, gpus: float) -> Vector:
        """The fractions of the cluster's cpu, memory and GPUs that one replica takes."""
        return _amounts(role, gpus) * self.unit

    def unfairness(self, seats: Iterable[Seat]) -> float:
        used = _used(seats)
        over = (
            float(((used[queue] + self.elsewhere.get(queue, 0)) * self.unit).max()) - due
            for queue, due in self.entitlements.items()
        )
        return self.scale * sum(max(0.0, excess) for excess in over)


@dataclass(frozen=True)
class Balance:
    """balance = Σ over domains of max(0, the GPUs taken there − its mark)."""

    domain: Mapping[str, Domain]  # by name, for the nodes that count
    gpus: Mapping[Domain, int]  # of those nodes
    target: float  # the fraction of a domain's GPUs that is its mark


def fair_share(basis: Basis, kept: Mapping[str, Job], evictable: Callable[[Job], bool]) -> FairShare:
    total = np.zeros(3)
    for kind in basis.cluster.kinds:
        if kind.takes_work:
            total += len(kind.nodes) * np.array([kind.capacity["cpu"], kind.capacity["memory"], kind.node.gpus], float)
    seats = [*basis.running_seats, *(seat for job in kept.values() for seat in basis.seats(job))]
    demand = _used(seats)
    fixed = _used(seat for seat in seats if seat.job.name in kept or not evictable(seat.job))
    for job in (*basis.flexible.values(), *basis.pending.values()):
        if job.queue and job.name not in kept and (job.running or basis.suitable(job)):
            demand[job.queue] += sum(_amounts(role, role.gpus_asked) * n for role, n in _still_wanted(basis, job))
    return shared_out(basis.instance.queues, total, demand, fixed, _used(basis.running_seats)[None])


def shared_out(
    queues: Mapping[str, Queue],
    total: Vector,
    demand: Mapping[str | None, Vector],
    fixed: Mapping[str | None, Vector],
    outside: Vector,
) -> FairShare:
    """`fixed` is what each queue holds for good, and `outside` what the jobs of no queue hold."""
    unit = np.divide(1, total, out=np.zeros(3), where=total > 0)
    wanted = np.array([demand[name] * unit for name in queues]).reshape(-1, 3)
    floors = [max((fixed[name] * unit).max(), queue.guaranteed * unit[2]) for name, queue in queues.items()]
    weights = [queue.weight for queue in queues.values()]
    room = 1 - outside * unit
    entitlements = _water_fill(wanted, np.array(floors), np.array(weights), room)
    return FairShare(float(total[2] or total[0] / 1000), unit, dict(zip(queues, entitlements.tolist(), strict=True)))


def balance(basis: Basis) -> Balance:
    cluster, key = basis.cluster, basis.policy.balance_in
    domain, gpus = cluster.kept(("balance", key, cluster.kinds), lambda: _gpus_by_domain(cluster, key))
    seating, counts = basis.seating, np.array([kind.takes_work and kind.node.gpus > 0 for kind in cluster.kinds], bool)
    inside = cluster.kept(("in a domain", key), lambda: np.array(list(map(bool, cluster.domains(key).values())), bool))
    wanted = sum(seating.take[inside[seating.node] & counts[cluster.kind_index[seating.node]]].tolist())
    wanted += sum(map(attrgetter("gpus_asked"), map(basis.shapes.__getitem__, basis.pending)))
    target = min(1, wanted / max(1, sum(gpus.values())))
    return Balance(domain, gpus, target)


def _gpus_by_domain(cluster: Cluster, key: str) -> tuple[Mapping[str, Domain], Mapping[Domain, int]]:
    """The domain of each node that counts, and the GPUs of those in each domain."""
    level = cluster.domains(key)
    domain: dict[str, Domain] = {}
    gpus: dict[Domain, int] = {}
    for kind in cluster.kinds:
        if kind.takes_work and (count := kind.node.gpus):
            for node in kind.nodes:
                if (found := level[name := node.name]) is not None:
                    domain[name] = found
                    gpus[found] = gpus.get(found, 0) + count
    return domain, gpus


def _amounts(role: Role, gpus: float) -> Vector:
    return np.array([role.demand.get("cpu", 0), role.demand.get("memory", 0), gpus], float)


def _used(seats: Iterable[Seat]) -> dict[str | None, Vector]:
    counts: dict[tuple[str | None, Role, float], int] = defaultdict(int)
    for seat in seats:
        counts[seat.job.queue, seat.role, seat.take] += 1
    used: dict[str | None, Vector] = defaultdict(lambda: np.zeros(3))
    for (queue, role, take), count in counts.items():
        used[queue] += count * _amounts(role, take)
    return used


def _still_wanted(basis: Basis, job: Job) -> Sequence[tuple[Role, int]]:
    """The replicas that it lacks of its largest size."""
    shape, live = basis.shapes[job.name], basis.seats(job) if job.running else ()
    largest = max(shape.sizes[-1], basis.size_now(job) if job.running else 0)
    return [(role, count - sum(seat.role is role for seat in live)) for role, count in shape.role_counts(largest)]


def _water_fill(wanted: Vector, floors: Vector, weights: Vector, room: Vector) -> Vector:
    """Each queue's dominant share at the highest level at which all fit, each with its own mix of resources."""
    most = wanted.max(axis=1)
    floors = np.minimum(floors, most)
    mix = np.divide(wanted, most[:, None], out=np.zeros_like(wanted), where=most[:, None] > 0)
    room = np.maximum(room, floors @ mix)
    rising = weights > 0
    below = floors
    for level in np.unique([floors[rising] / weights[rising], most[rising] / weights[rising]]):
        above = np.clip(level * weights, floors, most)
        if (over := above @ mix > room + 1e-12).any():
            step = ((room - below @ mix)[over] / ((above - below) @ mix)[over]).min()
            return below + max(0.0, step) * (above - below)
        below = above
    return below
