"""One entry of a plan, read against the job that it names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from formulations.standing import Change, Role, Seat, Standing
from instances.errors import Flaw, counted, quote
from instances.jobs import Job
from instances.plan import Placement, Replica


@dataclass(slots=True)
class Gang:
    """A job that the plan lists, or a flexible one that it leaves alone."""

    job: Job
    change: Change
    size: int
    seats: Sequence[Seat]  # all its replicas after the plan
    new: Sequence[Seat]  # the newcomers among them
    gpu_type: str | None
    path: tuple[str, int] | tuple[()] = ()

    @property
    def stayers(self) -> Sequence[Seat]:
        if self.new is self.seats:
            return ()
        new = set(map(id, self.new))  # like replicas are equal
        return [seat for seat in self.seats if id(seat) not in new]

    def fault(self, cause: str, *steps: str | int) -> Flaw:
        return Flaw.at((*self.path, *steps), cause, self.job.name)


class Reader:
    def __init__(self, standing: Standing) -> None:
        self.standing = standing

    def start(self, job: Job, entry: Placement) -> Gang:
        standing = self.standing
        if job.promised and job.name in standing.kept:
            promised = standing.seats(job)
            _require_size(entry, (len(promised),))
            for rank, (replica, seat) in enumerate(zip(entry.replicas, promised, strict=True)):
                _require_same(replica, seat, rank, "was promised")
            return Gang(job, Change.START, len(promised), promised, (), standing.type_now(job))
        return self._all_new(job, entry, Change.START, standing.shapes[job.name].sizes)

    def move(self, job: Job, entry: Placement) -> Gang:
        if not self.standing.may_move(job):
            raise UnreadableError("a damaged gang cannot move" if job.movable else "the job is not movable")
        return self._all_new(job, entry, Change.MOVE, (self.standing.size_now(job),))

    def _all_new(self, job: Job, entry: Placement, change: Change, sizes: Sequence[int]) -> Gang:
        _require_size(entry, sizes)
        replicas, shape = entry.replicas, self.standing.shapes[job.name]
        if len(replicas) == 1:
            seats = [self._seat(job, shape.roles[0], replicas[0], 0)]
        else:
            roles = shape.roles_by_rank(len(replicas))
            seats = [self._seat(job, roles[rank], replica, rank) for rank, replica in enumerate(replicas)]
        return Gang(job, change, len(seats), seats, seats, self._gpu_type(seats))

    def resize(self, job: Job, entry: Placement) -> Gang:
        standing, shape = self.standing, self.standing.shapes[job.name]
        held, size = job.running.replicas if job.running else (), len(entry.replicas)
        if not job.damaged and (not job.elastic or size == len(held)):
            raise UnreadableError("its size does not change" if job.elastic else "it is neither elastic nor damaged")
        _require_size(entry, (len(held),) if job.damaged else shape.sizes)
        live = iter(standing.seats(job))
        seats, old, new = [], [], []
        for rank, (role, replica) in enumerate(zip(shape.roles_by_rank(size), entry.replicas, strict=True)):
            if rank < len(held) and held[rank]:
                old.append(seat := next(live))
                _require_same(replica, seat, rank, "runs")
            else:
                new.append(seat := self._seat(job, role, replica, rank))
            seats.append(seat)
        return Gang(job, Change.REPAIR if job.damaged else Change.RESIZE, size, seats, new, self._gpu_type(old + new))

    def _seat(self, job: Job, role: Role, replica: Replica, rank: int) -> Seat:
        if (node := self.standing.cluster.nodes.get(replica.node)) is None:
            raise UnreadableError(f"the instance has no node {quote(replica.node)}", "replicas", rank)
        if replica.role != role.name:
            raise UnreadableError(f"its role is {quote(role.name)}, not {quote(replica.role)}", "replicas", rank)
        devices, take = replica.gpus, role.take[node.gpu_type]
        if len(devices) != math.ceil(take) or (len(devices) > 1 and len(set(devices)) < len(devices)):
            cause = f"it must name {counted(math.ceil(take), 'distinct GPU')}, and names {len(set(devices))}"
            raise UnreadableError(cause + " (some twice)" * (len(set(devices)) < len(devices)), "replicas", rank)
        for device in devices:
            if not 0 <= device < node.gpus:
                raise UnreadableError(f"node {quote(node.name)} has no GPU {quote(device)}", "replicas", rank)
        return Seat(job, role, replica.node, devices, take)

    def _gpu_type(self, seats: Sequence[Seat]) -> str | None:
        for seat in seats:
            if seat.role.uses_gpus:
                return self.standing.cluster.nodes[seat.node].gpu_type
        return None


class UnreadableError(Exception):
    """A cause, and the steps to its place within an entry."""


def _require_size(entry: Placement, sizes: Sequence[int]) -> None:
    if len(entry.replicas) not in sizes:
        due = f"{sizes[0]}" if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]} in steps of {sizes[1] - sizes[0]}"
        raise UnreadableError(f"it lists {counted(len(entry.replicas), 'replica')}, but must have {due}")


def _require_same(replica: Replica, seat: Seat, rank: int, verb: str) -> None:
    if replica.node != seat.node or (replica.gpus and sorted(replica.gpus) != sorted(seat.devices)):
        devices = f", GPUs {list(seat.devices)}" if seat.devices else ""
        raise UnreadableError(f"it must stay where it {verb}: on {quote(seat.node)}{devices}", "replicas", rank)
