"""What a job gains from the place that it got, against the other nodes that suit it.

These are facts about one job. Only `explain`, which solves again, can say what another place would cost the rest.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from formulations.standing import Kind, Role, Shape, Standing
from formulations.standing.labels import preferences_missed
from formulations.standing.loads import fraction
from formulations.standing.times import expected_run, on_time, upper_run
from instances.jobs import Job
from instances.plan import Placement, Plan
from optimizer.report.jobs import located_after

_CLOSE = 1 + 1e-6


class Merit(StrEnum):
    PROMISED = "promised"
    DEADLINE = "meets deadline"
    LATE = "late"
    ONLY_FIT = "only fit"
    CHEAPEST = "cheapest"
    FASTEST = "fastest"
    LEAST_WANTED = "spares scarce GPUs"
    PREFERRED = "preferred"
    DATA = "has its data"
    SHARES = "shares a GPU"
    PACKS = "packs a node"


class _Offer(NamedTuple):
    """All that one replica's time and charge depend on, data aside."""

    gpu_type: str | None
    price: float
    rate: float
    boot: float
    cpu_speed: float


class _Market(NamedTuple):
    """What the suitable nodes offer to the jobs of one shape."""

    role: Role
    gpu_types: Iterable[str | None]
    offers: Sequence[_Offer]
    offer_of: Mapping[Kind, int]


class Merits:
    def __init__(self, standing: Standing, plan: Plan) -> None:
        self._standing = standing
        self._markets: dict[tuple[Shape, int], _Market] = {}
        outlooks = standing.outlooks if standing.policy.weights.stranding else {}
        self._wanted = {gpu_type: sum(outlook.chances.values()) for gpu_type, outlook in outlooks.items()}
        replicas = [(name, r) for name, each in located_after(standing, plan).items() for r in each if r]
        self._jobs_on_node = Counter(node for _, node in {(name, replica.node) for name, replica in replicas})
        self._on_device = Counter((replica.node, device) for _, replica in replicas for device in replica.gpus)

    def of(self, placement: Placement, finish: float) -> list[Merit]:
        """`finish` is by the upper run time."""
        job = self._standing.jobs[placement.job]
        late = [] if on_time(job, finish) else [Merit.LATE]
        if job.name in self._standing.kept:
            return [Merit.PROMISED, *late]
        merits = [*late, *self._against_others(job, placement, bool(late)), *self._wishes(job, placement)]
        if any(self._on_device[replica.node, device] > 1 for replica in placement.replicas for device in replica.gpus):
            merits.append(Merit.SHARES)
        elif not merits and all(self._jobs_on_node[replica.node] > 1 for replica in placement.replicas):
            merits.append(Merit.PACKS)
        return merits

    def _against_others(self, job: Job, placement: Placement, late: bool) -> Iterator[Merit]:
        standing, size, market = self._standing, len(placement.replicas), self._market(job)
        if len(market.offer_of) == 1 < len(standing.cluster.kinds):
            yield Merit.ONLY_FIT
        if len(market.offers) == 1:
            return
        runtimes = {gpu_type: standing.runtime(job, gpu_type, size) for gpu_type in market.gpu_types}
        charges, finishes = [], []
        for gpu_type, price, rate, boot, cpu_speed in market.offers:
            run = expected_run(job, runtimes[gpu_type] / cpu_speed, rate * size)
            charges.append(price * run)
            finishes.append(run + boot)
        roles = standing.shapes[job.name].roles_by_rank(size)
        taken = {
            market.offer_of[standing.cluster.kind_of[replica.node]]
            for role, replica in zip(roles, placement.replicas, strict=True)
            if role is market.role
        }
        latest = max(finishes) if job.runtime_upper is None else self._latest(job, size, market)
        if not late and not on_time(job, latest):
            yield Merit.DEADLINE
        if _are_best(taken, charges):
            yield Merit.CHEAPEST
        if _are_best(taken, finishes) and not job.never_ends:
            yield Merit.FASTEST
        if (
            job.uses_gpus
            and self._wanted
            and _are_best(taken, [self._wanted.get(o.gpu_type, 0) for o in market.offers])
        ):
            yield Merit.LEAST_WANTED

    def _latest(self, job: Job, size: int, market: _Market) -> float:
        """On the slowest offer, by the upper run time."""
        standing, finishes = self._standing, []
        for gpu_type, _, rate, boot, cpu_speed in market.offers:
            likely, upper = standing.runtime(job, gpu_type, size), standing.runtime_upper(job, gpu_type, size)
            finishes.append(upper_run(job, likely / cpu_speed, upper / cpu_speed, rate * size) + boot)
        return max(finishes)

    def _market(self, job: Job) -> _Market:
        """A gang of roles is judged by its first role that has GPUs."""
        shape, suitable = self._standing.shapes[job.name], self._standing.suitable(job)
        if (key := (shape, id(suitable))) not in self._markets:
            index = next((index for index, role in enumerate(shape.roles) if role.uses_gpus), 0)
            role = shape.roles[index]
            by_kind = {
                kind: self._offer(job, role, gpu_type, kind)
                for gpu_type, by_role in suitable.items()
                for kind in by_role[index]
            }
            offers = {offer: number for number, offer in enumerate(set(by_kind.values()))}
            offer_of = {kind: offers[offer] for kind, offer in by_kind.items()}
            self._markets[key] = _Market(role, suitable, list(offers), offer_of)
        return self._markets[key]

    def _offer(self, job: Job, role: Role, gpu_type: str | None, kind: Kind) -> _Offer:
        node, speed = kind.node, self._standing.cpu_speed(job, kind)
        return _Offer(gpu_type, node.price * fraction(role, kind), node.interruptions_per_hour, kind.boot, speed)

    def _wishes(self, job: Job, placement: Placement) -> Iterator[Merit]:
        cluster, nodes = self._standing.cluster, [replica.node for replica in placement.replicas]
        if job.prefer and not any(preferences_missed(job.prefer, cluster.nodes[node].labels) for node in nodes):
            yield Merit.PREFERRED
        if job.datasets and not any(cluster.dataset(name).distance(node) for name in job.datasets for node in nodes):
            yield Merit.DATA


def _are_best(taken: Iterable[int], among: Sequence[float]) -> bool:
    """Where all are level, being the best says nothing."""
    return max(among[index] for index in taken) <= min(among) * _CLOSE < max(among)
