"""The work that a target needs placed, and the room there is for it, with both pooled.

Everything here errs towards fitting: a job is taken at its least size, whatever could be evicted, moved or shrunk is
taken as gone, and rules between jobs, quotas and domains are ignored. So what doesn't fit here fits nowhere.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from formulations.standing import Kind, Role, Standing, standing
from formulations.standing.times import HOUR
from instances.jobs import Job
from optimizer.report.words import duration
from optimizer.whatif.sizing.shop import Shop
from optimizer.whatif.sizing.targets import Target

GPUS = ""  # as the name of a resource, which no other can have
SLACK = 1e-6
_MOST_CLASSES = 300  # beyond this, sizes are rounded down so that more jobs are alike

Amounts = tuple[tuple[str, float], ...]


@dataclass(frozen=True, eq=False)
class Pool:
    """Nodes of one kind: how many of the cluster's own have each free room, or else one machine of an offer."""

    rooms: Mapping[Amounts, int]
    offer: int | None

    def holds(self, needs: Amounts) -> int:
        """How many such pieces, at most. One that needs nothing still needs a node."""
        return sum(nodes * _fits(needs, dict(room)) for room, nodes in self.rooms.items())

    def total(self, resource: str) -> float:
        return sum(nodes * dict(room).get(resource, 0) for room, nodes in self.rooms.items())


class Pieces(NamedTuple):
    """Replicas of one role, or all of them as one piece if they must share a node."""

    number: int
    needs: Amounts
    pools: tuple[Pool, ...]


class Work(NamedTuple):
    """A job: for each GPU type that it could run on, its pieces. `weight` is what it adds by waiting, if it may."""

    ways: tuple[tuple[Pieces, ...], ...]
    weight: float | None


class Demand:
    def __init__(self, shop: Shop, target: Target) -> None:
        self._target = target
        self._found = found = standing(shop.with_mix((1,) * len(shop.nodes)))
        self._pools = _pools(found, {f"{node.name}-0": index for index, node in enumerate(shop.nodes)})
        jobs = [job for job in found.pending.values() if not job.value and job.name not in found.kept]
        self.obstacles = [words for job in jobs if (words := self._obstacle(job))]
        self.confined = [  # to the cluster's own nodes
            f"{job.name} suits no machine on offer{self._refusals(job)}."
            for job in jobs
            if target.must_start(job) and all(pool.offer is None for pool in self._suiting(job))
        ]
        self.suiting = {self._suiting(job) for job in jobs if target.needs_a_node(job)}
        self.replicas = Counter[int]()  # that each offer could take
        for job in (*jobs, *found.flexible.values()):
            self.replicas.update({pool.offer: job.replicas for pool in self._suiting(job) if pool.offer is not None})
        counted = [job for job in jobs if target.must_start(job) or "waiting" in target.limits]
        self.work = Counter(self._work(job, coarse=False) for job in counted)
        if len(self.work) > _MOST_CLASSES:
            self.work = Counter(self._work(job, coarse=True) for job in counted)

    def _suiting(self, job: Job) -> frozenset[Pool]:
        kinds = {kind for by_role in self._found.suitable(job).values() for kinds in by_role for kind in kinds}
        return frozenset(pool for kind in kinds for pool in self._pools[kind])

    def _obstacle(self, job: Job) -> str | None:
        if not (suitable := self._found.suitable(job)):
            needed = self._target.needs_a_node(job)
            return f"{job.name} suits no node and no machine on offer{self._refusals(job)}." if needed else None
        if any(self._in_time(job, gpu_type) for gpu_type in suitable):
            return None
        least = duration(min(self._seconds(job, gpu_type) for gpu_type in suitable))
        due = f"is due in {duration(job.deadline)}" if job.deadline and job.deadline > 0 else "is due already"
        return f"{job.name} {due}, but takes {least} on the fastest machine."

    def _refusals(self, job: Job) -> str:
        found = self._found
        offered = [kind for kind, pools in self._pools.items() if any(pool.offer is not None for pool in pools)]
        refusals = (found.refusal(job, role, kind) for role in found.shapes[job.name].roles for kind in offered)
        rules = ", ".join(f"{rule} rules out {n}" for rule, n in Counter(filter(None, refusals)).most_common())
        return f": {rules}" if rules else ""

    def _seconds(self, job: Job, gpu_type: str | None) -> float:
        found = self._found
        hours = min(found.runtime_upper(job, gpu_type, size) for size in found.shapes[job.name].sizes)
        return HOUR * hours / max(found.cpu_speed(job, kind) for kind in found.cluster.kinds)

    def _in_time(self, job: Job, gpu_type: str | None) -> bool:
        if job.never_ends or not self._target.is_due(job):
            return True
        return self._seconds(job, gpu_type) <= (job.deadline or 0) + HOUR * SLACK / job.sla_weight

    def _work(self, job: Job, coarse: bool) -> Work:
        shape = self._found.shapes[job.name]
        ways = []
        for gpu_type, by_role in self._found.suitable(job).items():
            way = []
            for (role, count), kinds in zip(shape.role_counts(shape.sizes[0]), by_role, strict=True):
                together = count if "node" in role.domain_keys else 1
                needs = tuple(
                    (name, _rounded_down(amount * together) if coarse else amount * together)
                    for name, amount in _needs(role, role.take[gpu_type]).items()
                    if amount
                )
                way.append(Pieces(count // together, needs, tuple(p for kind in kinds for p in self._pools[kind])))
            if self._in_time(job, gpu_type):
                ways.append(tuple(way))
        return Work(tuple(ways), None if self._target.must_start(job) else self._found.weight(job))


def _pools(found: Standing, offers: Mapping[str, int]) -> dict[Kind, list[Pool]]:
    held: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for seat in found.running_seats:
        if not seat.job.preemptible and seat.job.name not in found.flexible:
            for name, amount in _needs(seat.role, seat.role.take[found.cluster.gpu_type_of[seat.node]]).items():
                held[seat.node][name] += amount
    pools = {}
    for kind in found.cluster.kinds:
        whole = {**kind.capacity, GPUS: float(kind.node.gpus)}
        rooms = {
            node.name: tuple((name, max(amount - held[node.name][name], 0)) for name, amount in whole.items())
            for node in kind.nodes
        }
        pools[kind] = [Pool({rooms.pop(name): 1}, offers[name]) for name in list(rooms) if name in offers]
        pools[kind] += [Pool(Counter(rooms.values()), None)] if rooms else []
    return pools


def _needs(role: Role, gpus: float) -> dict[str, float]:
    return {**role.demand, GPUS: gpus}


def _fits(needs: Amounts, room: Mapping[str, float]) -> int:
    return min((math.floor(room.get(name, 0) / amount + SLACK) for name, amount in needs), default=1_000_000)


def _rounded_down(amount: float) -> float:
    """To 1 or 1.5 times a power of two."""
    fraction, exponent = math.frexp(amount)
    return math.ldexp(math.floor(4 * fraction) / 4, exponent)
