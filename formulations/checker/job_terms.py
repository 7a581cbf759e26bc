"""What a job that runs after the plan adds to the objectives."""

from collections.abc import Hashable
from typing import NamedTuple

from formulations.checker.layout import Gang
from formulations.standing import Change, Kind, Role, Standing
from formulations.standing.basis import GIGABYTE
from formulations.standing.labels import preferences_missed
from formulations.standing.loads import fraction
from formulations.standing.times import HOUR, MAX_STRETCH, expected_run
from instances.jobs import Job

KILO = 1000


class Terms(NamedTuple):
    """`finish` is in hours from now. The others are the job's part of the objectives of those names."""

    finish: float = 0.0
    cost: float = 0.0
    energy: float = 0.0
    completion: float = 0.0
    sla: float = 0.0
    locality: float = 0.0
    affinity: float = 0.0


def terms_of(job: Job, finish: float, cost: float, energy: float, locality: float, affinity: float) -> Terms:
    sla = 0.0 if job.deadline is None else job.sla_weight * max(0.0, finish - job.deadline / HOUR)
    return Terms(finish, cost, energy, 0.0 if job.never_ends else finish, sla, locality, affinity)


def likeness(job: Job) -> Hashable:
    """Equal for pending jobs of one shape whose terms are the same on nodes of one kind. None if it has no likes."""
    runtime = job.runtime
    if isinstance(runtime, dict) or job.datasets or job.prefer or job.image or job.elastic or job.deadline is not None:
        return None
    return runtime, job.checkpoint_interval, job.restart_time, job.traffic, job.spread_slowdown


class Running:
    def __init__(self, standing: Standing) -> None:
        self._standing = standing
        self._fractions: dict[tuple[Role, Kind], float] = {}
        self._alike: dict[Hashable, Terms] = {}

    def terms(self, gang: Gang) -> Terms:
        if gang.size > 1 or gang.change is not Change.START or (like := likeness(gang.job)) is None:
            return self._terms(gang)
        seat = gang.seats[0]
        if (terms := self._alike.get(key := (like, seat.role, self._standing.cluster.kind_of[seat.node]))) is None:
            terms = self._alike[key] = self._terms(gang)
        return terms

    def _terms(self, gang: Gang) -> Terms:
        standing, cluster, job, size = self._standing, self._standing.cluster, gang.job, gang.size
        spread = cluster.spread([seat.node for seat in gang.seats]) if size > 1 else 0
        time = standing.time(job, gang.change, gang.gpu_type, size, spread)
        afresh = gang.change is Change.START or gang.change is Change.MOVE
        newcomers = () if afresh else set(map(id, gang.new))
        finish = cost = energy = data = missed = 0.0
        for seat in gang.seats:
            kind = cluster.kind_of[seat.node]
            node = kind.node
            plain = time / standing.cpu_speed(job, kind) if afresh and node.cpu_speed != 1 else time
            held = expected_run(job, plain, node.interruptions_per_hour * size)
            if afresh or id(seat) in newcomers:
                fetch, egress = standing.fetch(job, seat.node, size)
                held, cost = held + fetch, cost + egress
                for name in job.datasets:
                    copies = cluster.dataset(name)
                    data += copies.size * copies.distance(seat.node)
            else:
                held = min(held, MAX_STRETCH * plain)
            if (share := self._fractions.get((seat.role, kind))) is None:
                share = self._fractions[seat.role, kind] = fraction(seat.role, kind)
            finish = max(finish, held + kind.boot)
            cost += node.price * held * share
            energy += node.power / KILO * held * share
            if job.prefer:
                missed += preferences_missed(job.prefer, node.labels)
        traffic = standing.traffic(job) * time * spread if spread else 0.0
        return terms_of(job, finish, cost, energy, traffic + data / GIGABYTE / size, missed / size)
