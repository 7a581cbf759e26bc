"""A pending job on its suitable nodes: what it is charged for waiting, and whether it could be on time."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from formulations.checker.job_terms import KILO, Terms, likeness, terms_of
from formulations.standing import Kind, Role, Standing
from formulations.standing.basis import GIGABYTE
from formulations.standing.labels import preferences_missed
from formulations.standing.loads import fraction
from formulations.standing.times import HOUR, expected_run, on_time
from instances.jobs import Job


class _Offer(NamedTuple):
    """Nodes on which a replica takes equally long. The rates are the least among them, per hour, for its fraction."""

    interruptions: float
    speed: float
    fetch: float
    egress: float
    price: float
    power: float
    least_boot: float
    most_boot: float


class Prospects:
    def __init__(self, standing: Standing) -> None:
        self._standing = standing
        self._wait = standing.policy.wait / HOUR
        # Lists of kinds are keyed by identity: the standing pools them, and keeps them.
        self._offers: dict[Hashable, Sequence[_Offer]] = {}
        self._distances: dict[tuple[int, str], int] = {}
        self._fetched: dict[Hashable, set[tuple[float, float]]] = {}
        self._preferences: dict[Hashable, dict[int, float]] = {}
        self._alike: dict[Hashable, Terms] = {}

    def waiting_terms(self, job: Job) -> Terms:
        if (like := likeness(job)) is None:
            return self._waiting_terms(job)
        if (terms := self._alike.get(key := (like, self._standing.shapes[job.name]))) is None:
            terms = self._alike[key] = self._waiting_terms(job)
        return terms

    def misses(self, job: Job, finish: float | None) -> bool:
        """Does it add to `missed`? `finish` is None if it waits."""
        if job.deadline is None or not job.sla_weight or (finish is not None and on_time(job, finish)):
            return False
        if not any(on_time(job, soonest) for soonest in self._finishes(job, min, 0)):
            return False
        farthest = self._standing.cluster.greatest_distance
        return finish is not None or not on_time(job, self._wait + max(self._finishes(job, max, farthest)))

    def _finishes(self, job: Job, pick: Callable[[Iterable[float]], float], spread: int) -> Iterator[float]:
        """For each size and GPU type, with each role on the node picked."""
        standing, shape = self._standing, self._standing.shapes[job.name]
        for size in shape.sizes:
            slowdown = standing.slowdown(job, spread if size > 1 else 0)
            for gpu_type, by_role in standing.suitable(job, size).items():
                time = standing.runtime(job, gpu_type, size) * slowdown
                yield max(
                    pick(
                        expected_run(job, time / offer.speed, offer.interruptions * size)
                        + offer.fetch
                        + (offer.least_boot if pick is min else offer.most_boot)
                        for offer in self._offered(job, role, kinds, size)
                    )
                    for role, kinds in zip(shape.roles, by_role, strict=True)
                )

    def _waiting_terms(self, job: Job) -> Terms:
        standing, shape = self._standing, self._standing.shapes[job.name]
        if not (suitable := standing.suitable(job)):
            return Terms()
        size = shape.sizes[0]
        spread, counts = min(size - 1, 1), shape.role_counts(size)
        slowdown = standing.slowdown(job, spread)
        by_type = []
        for gpu_type, by_role in suitable.items():
            time = standing.runtime(job, gpu_type, size) * slowdown
            slowest = cost = energy = 0.0
            for (role, count), kinds in zip(counts, by_role, strict=True):
                least_held = least_cost = least_energy = math.inf
                for rate, speed, fetch, egress, price, power, _, _ in self._offered(job, role, kinds, size):
                    held = (expected_run(job, time / speed, rate * size) if rate else time / speed) + fetch
                    least_held = min(least_held, held)
                    least_cost = min(least_cost, price * held + egress)
                    least_energy = min(least_energy, power * held)
                slowest, cost, energy = (
                    max(slowest, least_held),
                    cost + count * least_cost,
                    energy + count * least_energy,
                )
            by_type.append((slowest, cost, energy, time))
        held, cost, energy, time = map(min, zip(*by_type, strict=True))

        def least_mean(value: Callable[[Sequence[Kind]], float]) -> float:
            return min(
                sum([count * value(kinds) for (_, count), kinds in zip(counts, by_role, strict=True)]) / size
                for by_role in suitable.values()
            )

        locality = standing.traffic(job) * time * spread
        for name in job.datasets:
            locality += standing.cluster.dataset(name).size / GIGABYTE * least_mean(partial(self._distance, name))
        missed = self._preferences.setdefault(job.prefer, {}) if job.prefer else {}
        affinity = least_mean(partial(_least_missed, job, missed)) if job.prefer else 0.0
        return terms_of(job, self._wait + held, cost, energy, locality, affinity)

    def _distance(self, dataset: str, kinds: Sequence[Kind]) -> int:
        if (key := (id(kinds), dataset)) not in self._distances:
            self._distances[key] = min(map(self._standing.cluster.dataset(dataset).least_distance, kinds))
        return self._distances[key]

    def _offered(self, job: Job, role: Role, kinds: Sequence[Kind], size: int) -> Sequence[_Offer]:
        standing = self._standing
        data = (job.datasets, job.image, size) if standing.policy.transfer and (job.datasets or job.image) else None
        if (offers := self._offers.get(key := (id(kinds), role, data, job.never_ends))) is None:
            alike: dict[tuple[float, float, float, float], list[Kind]] = {}
            for kind in kinds:
                for fetch in self._fetches(job, kind, size) if data else [(0.0, 0.0)]:
                    times = (kind.node.interruptions_per_hour, standing.cpu_speed(job, kind), *fetch)
                    alike.setdefault(times, []).append(kind)
            offers = self._offers[key] = [
                _Offer(
                    *times,
                    price=min(kind.node.price * fraction(role, kind) for kind in group),
                    power=min(kind.node.power / KILO * fraction(role, kind) for kind in group),
                    least_boot=min(kind.boot for kind in group),
                    most_boot=max(kind.boot for kind in group),
                )
                for times, group in alike.items()
            ]
        return offers

    def _fetches(self, job: Job, kind: Kind, size: int) -> set[tuple[float, float]]:
        if (key := (kind, job.datasets, job.image, size)) not in self._fetched:
            self._fetched[key] = {self._standing.fetch(job, node.name, size) for node in kind.nodes}
        return self._fetched[key]


def _least_missed(job: Job, known: dict[int, float], kinds: Sequence[Kind]) -> float:
    if id(kinds) not in known:
        known[id(kinds)] = min(preferences_missed(job.prefer, kind.node.labels) for kind in kinds)
    return known[id(kinds)]
