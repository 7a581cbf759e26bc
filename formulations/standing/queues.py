"""What queues are guaranteed, and the most that they may hold."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from formulations.standing.basis import Basis
from formulations.standing.loads import Seat
from instances.jobs import Job
from instances.quotas import Queue

QUOTA_TOLERANCE = 1e-9


class Quota(NamedTuple):
    """One maximum of a queue, in GPUs."""

    queue: str
    gpu_type: str | None  # None for the maximum over all types
    stated: float
    held: float  # at the start, kept promises included

    @property
    def cap(self) -> float:
        return max(self.stated, self.held)

    def counts(self, gpu_type: str | None) -> bool:
        return self.gpu_type in (None, gpu_type)


def quotas(basis: Basis, seats: Iterable[Seat]) -> dict[str, list[Quota]]:
    held = gpus_held(basis, seats)
    found: dict[str, list[Quota]] = {}
    for name, queue in basis.instance.queues.items():
        for gpu_type, most in ((None, queue.max), *queue.max_types.items()):
            if most is not None:
                found.setdefault(name, []).append(Quota(name, gpu_type, most, held[name, gpu_type]))
    return found


def gpus_held(basis: Basis, seats: Iterable[Seat]) -> Mapping[tuple[str, str | None], float]:
    """By queue and GPU type, where None stands for all types."""
    held: dict[tuple[str, str | None], float] = defaultdict(float)
    for seat in seats:
        if (queue := seat.job.queue) and seat.take:
            for gpu_type in {None, basis.cluster.nodes[seat.node].gpu_type}:
                held[queue, gpu_type] += seat.take
    return held


def guarantees(basis: Basis, kept: Mapping[str, Job]) -> dict[str, str | None]:
    """The jobs within their queue's guarantee, each with the GPU type on whose pot it drew, or None."""
    pots = {name: _Pots(queue) for name, queue in basis.instance.queues.items() if queue.guaranteed}
    if not pots:
        return {}

    def holds_for_good(job: Job) -> bool:
        return job.name in kept or (job.running is not None and not job.preemptible)

    def turn(job: Job) -> tuple[float, ...]:
        return (0,) if holds_for_good(job) else (1, -job.priority, job.running is None, -job.waited)

    within: dict[str, str | None] = {}
    claimants = [job for job in basis.instance.jobs if job.queue in pots and not job.value]
    for job in sorted((job for job in claimants if job.name not in basis.exiting), key=turn):
        types = [basis.type_now(job)] if job.running or job.name in kept else list(basis.suitable(job))
        shape, pot = basis.shapes[job.name], pots[job.queue or ""]
        asked = shape.gpus_asked_at(shape.sizes[0])
        if covering := pot.covering(types, asked):
            within[job.name] = pot.draw(covering[0], asked)
        elif holds_for_good(job):
            pot.draw(types[0], asked)
    return within


class _Pots:
    def __init__(self, queue: Queue) -> None:
        self._typed: dict[str | None, float] = dict(queue.guaranteed_types.items())
        self._untyped = max(0, queue.guaranteed - sum(self._typed.values()))

    def covering(self, types: Sequence[str | None], asked: float) -> list[str | None]:
        return [each for each in types if asked <= self._typed.get(each, 0) + self._untyped + QUOTA_TOLERANCE]

    def draw(self, gpu_type: str | None, asked: float) -> str | None:
        """Returns the type if its own pot gave anything."""
        typed = min(asked, self._typed.get(gpu_type, 0))
        self._typed[gpu_type] = self._typed.get(gpu_type, 0) - typed
        self._untyped = max(0, self._untyped - (asked - typed))
        return gpu_type if typed > QUOTA_TOLERANCE else None
