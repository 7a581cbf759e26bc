"""Reads decisions into who is where after the plan. Faults here leave nothing sensible to check further."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from formulations.checker.faults import Faults, refuse
from formulations.standing import Change, Role, Seat, Standing
from formulations.standing.loads import by_node
from instances.errors import Flaw, counted, quote
from instances.jobs import Job
from instances.plan import Decisions, Placement, Replica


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
    after: Sequence[str] = ()

    @property
    def arrivals(self) -> Sequence[Seat]:
        """The replicas that have yet to start: newcomers, and those of a kept promise."""
        return self.seats if self.change is Change.START else self.new

    def fault(self, cause: str, *steps: str | int) -> Flaw:
        return Flaw.at((*self.path, *steps), cause, self.job.name)


class Layout:
    def __init__(self, standing: Standing, decisions: Decisions) -> None:
        self.standing, self.decisions = standing, decisions
        self.listed: dict[str, Gang] = {}  # placed, moved and resized
        self.evicted: dict[str, Job] = {}
        self.leaving: dict[str, Sequence[Seat]] = {}  # by job: the replicas that are evicted, moved away or dropped
        refuse(self._read())
        changed = self.listed.keys() | self.evicted.keys()
        self.stayers = [seat for seat in standing.running_seats if seat.job.name not in changed]
        self.newcomers: list[Seat] = []
        for gang in self.listed.values():
            self.newcomers += gang.new
            if gang.new is not gang.seats:
                new = set(map(id, gang.new))
                self.stayers += [seat for seat in gang.seats if id(seat) not in new]
        self.seats = [*self.stayers, *self.newcomers]
        self.present = by_node(self.seats)  # on each node the stayers come first

    @cached_property
    def arriving(self) -> dict[str, list[Seat]]:
        """The newcomers by node."""
        return by_node(self.newcomers) if self.stayers else self.present

    def as_it_runs(self, job: Job) -> Gang:
        standing = self.standing
        change = Change.LEAVE_DAMAGED if job.damaged and job.name not in self.evicted else Change.STAY
        return Gang(job, change, standing.size_now(job), standing.seats(job), (), standing.type_now(job))

    def _read(self) -> Faults:
        standing, decisions = self.standing, self.decisions
        for index, eviction in enumerate(decisions.evictions):
            if (job := standing.running.get(eviction.job)) is None or job.name in self.evicted:
                yield Flaw.at(("evictions", index), self._why_not(eviction.job), eviction.job)
            else:
                self.evicted[job.name], self.leaving[job.name] = job, standing.seats(job)
        for field, jobs, read in (
            ("placements", standing.pending, self._start),
            ("moves", standing.running, self._move),
            ("resizes", standing.running, self._resize),
        ):
            for index, entry in enumerate(getattr(decisions, field)):
                try:
                    if (job := jobs.get(name := entry.job)) is None or name in self.listed or name in self.evicted:
                        raise _UnreadableError(self._why_not(name))
                    gang = self.listed[name] = read(job, entry)
                    gang.path, gang.after = (field, index), entry.after
                except _UnreadableError as error:
                    yield Flaw.at((field, index, *error.args[1:]), error.args[0], entry.job)
        placed = {entry.job for entry in decisions.placements} if standing.kept else ()
        for name in standing.kept:
            if name not in placed:
                yield Flaw.at(
                    ("placements",), f"{quote(name)} was promised room that is still there, but is not placed"
                )

    def _why_not(self, name: str) -> str:
        if name not in self.standing.jobs:
            return "the instance has no such job"
        if name in self.listed or name in self.evicted:
            return "the plan decides about this job more than once"
        if name in self.standing.exiting:
            return "the job is exiting"
        return "the job is not running" if name in self.standing.pending else "the job is running already"

    def _start(self, job: Job, entry: Placement) -> Gang:
        standing = self.standing
        if job.promised and job.name in standing.kept:
            promised = standing.seats(job)
            _require_size(entry, (len(promised),))
            for rank, (replica, seat) in enumerate(zip(entry.replicas, promised, strict=True)):
                _require_same(replica, seat, rank, "was promised")
            return Gang(job, Change.START, len(promised), promised, (), standing.type_now(job))
        return self._all_new(job, entry, Change.START, standing.shapes[job.name].sizes)

    def _move(self, job: Job, entry: Placement) -> Gang:
        if not self.standing.may_move(job):
            raise _UnreadableError("a damaged gang cannot move" if job.movable else "the job is not movable")
        self.leaving[job.name] = self.standing.seats(job)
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

    def _resize(self, job: Job, entry: Placement) -> Gang:
        standing, shape = self.standing, self.standing.shapes[job.name]
        held, size = job.running.replicas if job.running else (), len(entry.replicas)
        if not job.damaged and (not job.elastic or size == len(held)):
            raise _UnreadableError("its size does not change" if job.elastic else "it is neither elastic nor damaged")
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
        if dropped := list(live):
            self.leaving[job.name] = dropped
        return Gang(job, Change.REPAIR if job.damaged else Change.RESIZE, size, seats, new, self._gpu_type(old + new))

    def _seat(self, job: Job, role: Role, replica: Replica, rank: int) -> Seat:
        if (node := self.standing.cluster.nodes.get(replica.node)) is None:
            raise _UnreadableError(f"the instance has no node {quote(replica.node)}", "replicas", rank)
        if replica.role != role.name:
            raise _UnreadableError(f"its role is {quote(role.name)}, not {quote(replica.role)}", "replicas", rank)
        devices, take = replica.gpus, role.take[node.gpu_type]
        if len(devices) != math.ceil(take) or (len(devices) > 1 and len(set(devices)) < len(devices)):
            cause = f"it must name {counted(math.ceil(take), 'distinct GPU')}, and names {len(set(devices))}"
            raise _UnreadableError(cause + " (some twice)" * (len(set(devices)) < len(devices)), "replicas", rank)
        for device in devices:
            if not 0 <= device < node.gpus:
                raise _UnreadableError(f"node {quote(node.name)} has no GPU {quote(device)}", "replicas", rank)
        return Seat(job, role, replica.node, devices, take)

    def _gpu_type(self, seats: Sequence[Seat]) -> str | None:
        for seat in seats:
            if seat.role.uses_gpus:
                return self.standing.cluster.nodes[seat.node].gpu_type
        return None


class _UnreadableError(Exception):
    """A cause, and the steps to its place within an entry."""


def _require_size(entry: Placement, sizes: Sequence[int]) -> None:
    if len(entry.replicas) not in sizes:
        due = f"{sizes[0]}" if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]} in steps of {sizes[1] - sizes[0]}"
        raise _UnreadableError(f"it lists {counted(len(entry.replicas), 'replica')}, but must have {due}")


def _require_same(replica: Replica, seat: Seat, rank: int, verb: str) -> None:
    if replica.node != seat.node or (replica.gpus and sorted(replica.gpus) != sorted(seat.devices)):
        devices = f", GPUs {list(seat.devices)}" if seat.devices else ""
        raise _UnreadableError(f"it must stay where it {verb}: on {quote(seat.node)}{devices}", "replicas", rank)
