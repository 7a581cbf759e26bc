"""What a job gains from the place that it got, against the other nodes that suit it.

These are facts about one job. Only `explain`, which solves again, can say what another place would cost the rest.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from formulations.standing import Kind, Role, Shape, Standing
from formulations.standing.labels import preferences_missed
from formulations.standing.loads import fraction
from formulations.standing.times import expected_run, on_time
from instances.jobs import Job
from instances.plan import Placement, Plan
from optimizer.report.jobs import gpu_type_of, located_after

_CLOSE = 1 + 1e-6


class Merit(StrEnum):
    """In the order in which they are told."""

    PROMISED = "promised"
    DEADLINE = "meets deadline"
    LATE = "late"
    ONLY_FIT = "only fit"
    CHEAPEST = "cheapest"
    FASTEST = "fastest"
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


class Merits:
    def __init__(self, standing: Standing, plan: Plan) -> None:
        self._standing = standing
        self._offers: dict[tuple[Shape, int], set[_Offer]] = {}
        replicas = [(name, r) for name, each in located_after(standing, plan).items() for r in each if r]
        self._jobs_on_node = Counter(node for _, node in {(name, replica.node) for name, replica in replicas})
        self._on_device = Counter((replica.node, device) for _, replica in replicas for device in replica.gpus)

    def of(self, placement: Placement, finish: float) -> list[Merit]:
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
        """A gang of roles is judged by its first role that has GPUs."""
        standing, size = self._standing, len(placement.replicas)
        shape, gpu_type = standing.shapes[job.name], gpu_type_of(standing, placement.replicas)
        index = next((index for index, role in enumerate(shape.roles) if role.uses_gpus), 0)
        role, suitable = shape.roles[index], standing.suitable(job)
        if (offers := self._offers.get((shape, id(suitable)))) is None:
            offers = self._offers[shape, id(suitable)] = {
                self._offer(job, role, each, kind) for each, by_role in suitable.items() for kind in by_role[index]
            }
        taken = {
            self._offer(job, role, gpu_type, standing.cluster.kind_of[replica.node])
            for each, replica in zip(shape.roles_by_rank(size), placement.replicas, strict=True)
            if each is role
        }
        charges, finishes = zip(*(self._terms(job, offer, size) for offer in offers), strict=True)
        charge, finish = map(max, zip(*(self._terms(job, offer, size) for offer in taken), strict=True))
        if not late and not on_time(job, max(finishes)):
            yield Merit.DEADLINE
        if sum(len(by_role[index]) for by_role in suitable.values()) == 1 < len(standing.cluster.kinds):
            yield Merit.ONLY_FIT
        if _is_best(charge, charges):
            yield Merit.CHEAPEST
        if _is_best(finish, finishes) and not job.never_ends:
            yield Merit.FASTEST

    def _offer(self, job: Job, role: Role, gpu_type: str | None, kind: Kind) -> _Offer:
        node, speed = kind.node, self._standing.cpu_speed(job, kind)
        return _Offer(gpu_type, node.price * fraction(role, kind), node.interruptions_per_hour, kind.boot, speed)

    def _terms(self, job: Job, offer: _Offer, size: int) -> tuple[float, float]:
        run = expected_run(job, self._standing.runtime(job, offer.gpu_type, size) / offer.cpu_speed, offer.rate * size)
        return offer.price * run, run + offer.boot

    def _wishes(self, job: Job, placement: Placement) -> Iterator[Merit]:
        cluster, nodes = self._standing.cluster, [replica.node for replica in placement.replicas]
        if job.prefer and not any(preferences_missed(job.prefer, cluster.nodes[node].labels) for node in nodes):
            yield Merit.PREFERRED
        if job.datasets and not any(cluster.dataset(name).distance(node) for name in job.datasets for node in nodes):
            yield Merit.DATA


def _is_best(value: float, among: Sequence[float]) -> bool:
    """Where all are level, being the best says nothing."""
    return value <= min(among) * _CLOSE < max(among)
