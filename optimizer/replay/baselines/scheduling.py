"""What all the baselines do: go through the queue in order, and start each job that fits."""

import heapq
import math
from collections import defaultdict
from collections.abc import Hashable
from itertools import takewhile

import numpy as np

from formulations.standing.queues import QUOTA_TOLERANCE
from instances.errors import InputError
from instances.plan import Decisions, Placement, Replica
from optimizer.replay.baselines.backfill import Ending, Reservation, endings, held_seats, reserve
from optimizer.replay.baselines.ideas import IDEAS
from optimizer.replay.baselines.needs import Mask, Needs, Request, require_plain
from optimizer.replay.baselines.room import Room, Seat
from optimizer.replay.baselines.seating import Usher
from optimizer.replay.scene import NodeState, Scene

_KEPT_LIMITS = {"evictions", "moves", "disruption", "migration"}  # by never touching a running job

Line = list[tuple[tuple[float, ...], Request]]  # a heap of jobs that all fit the same nodes, by their turns


class Baseline:
    """A scheduler that follows one idea. It may be used for one replay after another."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._shift: _Shift | None = None

    def decide(self, scene: Scene) -> Decisions:
        if self._shift is None or self._shift.scene is not scene:
            self._shift = _Shift(self.name, scene)
        return self._shift.decide()


class _Shift:
    """One replay. Like jobs stand in one line, so that a long queue costs one try for each line."""

    def __init__(self, name: str, scene: Scene) -> None:
        self.scene, self._name, self._idea = scene, name, IDEAS[name]
        if limits := sorted(scene.instance.policy.absolute_limits.keys() - _KEPT_LIMITS):
            raise InputError(f"policy.limits has a limit on {limits[0]}, which {name} cannot keep; only berth can")
        for state in scene.running.values():
            if any(rule.weight is None for rule in state.job.apart):
                require_plain(state.job, name)
        self._needs, self._usher = Needs(scene), Usher(scene, self._idea.taste)
        self._types = np.array([node.gpu_type for node in scene.instance.nodes], object)
        self._lines: dict[Hashable, Line] = defaultdict(list)
        self._queued: set[str] = set()
        self._reservation: Reservation | None = None

    def decide(self) -> Decisions:
        self._enqueue()
        self._room, self._reserved = Room(self.scene), False
        self._started: dict[str, Ending] = {}
        self._held: dict[str, dict[str | None, float]] = {}
        heads = [(line[0][0], line) for line in self._lines.values() if line]
        heapq.heapify(heads)
        passed_over = []
        while heads:
            _, line = heapq.heappop(heads)
            turn, request = line[0]
            if (later := self._idea.turn(request, self.scene.now)) != turn:
                heapq.heapreplace(line, (later, request))
            elif request.state.name not in self.scene.pending or self._start(request):
                self._queued.remove(heapq.heappop(line)[1].state.name)
            elif self._others_may_backfill(request):
                passed_over.append((line, heapq.heappop(line)))
                while line and self._too_long(line[0][1]):
                    passed_over.append((line, heapq.heappop(line)))
            else:
                continue
            if line:
                heapq.heappush(heads, (line[0][0], line))
        for line, entry in passed_over:
            heapq.heappush(line, entry)
        return self._decisions()

    def _enqueue(self) -> None:
        pending = self.scene.pending
        for name in list(takewhile(lambda name: name not in self._queued, reversed(pending))):
            require_plain(pending[name].job, self._name)
            request = self._needs.request(pending[name])
            line = self._lines[request.need, np.isfinite(request.runs).tobytes()]
            heapq.heappush(line, (self._idea.turn(request, self.scene.now), request))
            self._queued.add(name)

    def _start(self, request: Request) -> bool:
        allowed, reservation = self._allowed(request), self._reservation if self._reserved else None
        permitted = reservation.permits(request, self._usher, allowed) if reservation else allowed
        if (seats := self._usher.seats(self._room, request, permitted)) is None:
            if self._idea.reserves and not self._reserved and allowed.any():
                self._reserve(request, allowed)
            return False
        for seat in seats:
            self._room.take(seat)
        job = request.state.job
        finish = self._usher.finish(request, np.array([seat.node for seat in seats]), upper=True).max()
        self._started[job.name] = ending = Ending(math.inf if job.never_ends else finish, seats)
        if job.queue in self._held:
            self._count(self._held[job.queue], seats)
        if reservation:
            reservation.admit(ending)
        return True

    def _reserve(self, request: Request, allowed: Mask) -> None:
        if self._started or not (self._reservation and self._reservation.holds(request, self.scene)):
            coming = endings(self.scene, self._needs, list(self._started.values()))
            self._reservation = reserve(request, self._room, self._usher, allowed, coming)
        self._reserved = self._reservation is not None

    def _others_may_backfill(self, request: Request) -> bool:
        """Only the reservation is in this job's way, so a shorter one in its line might still start."""
        return self._reserved and self._usher.seats(self._room, request, self._allowed(request)) is not None

    def _too_long(self, request: Request) -> bool:
        return self._reservation is not None and self.scene.now + request.shortest_upper > self._reservation.time

    def _allowed(self, request: Request) -> Mask:
        """The nodes on which it could finish, within its queue's quotas."""
        allowed = np.isfinite(request.runs)[request.need.basis.cluster.kind_index]
        job = request.state.job
        queue = self.scene.instance.queues.get(job.queue or "")
        if queue is None or not job.uses_gpus or (queue.max is None and not queue.max_types):
            return allowed
        held = self._held_by(job.queue or "")
        asked = sum(part.take * part.role.replicas for part in request.need.parts) - QUOTA_TOLERANCE
        if queue.max is not None:
            allowed &= sum(held.values()) + asked <= queue.max
        for gpu_type, most in queue.max_types.items():
            allowed &= (self._types != gpu_type) | (held[gpu_type] + asked <= most)
        return allowed

    def _held_by(self, queue: str) -> dict[str | None, float]:
        """GPUs, by type."""
        if queue not in self._held:
            held = self._held[queue] = defaultdict(float)
            for state in self.scene.running.values():
                if state.job.queue == queue:
                    self._count(held, held_seats(self.scene, self._needs, state))
        return self._held[queue]

    def _count(self, held: dict[str | None, float], seats: list[Seat]) -> None:
        for part, node, _ in seats:
            held[self._types[node]] += part.take[node]

    def _decisions(self) -> Decisions:
        nodes = self.scene.instance.nodes
        placements = [
            Placement(
                job=name,
                replicas=tuple(
                    Replica(node=nodes[node].name, gpus=gpus, role=part.role.name) for part, node, gpus in seats
                ),
            )
            for name, (_, seats) in self._started.items()
        ]
        launched = np.flatnonzero((self.scene.state == NodeState.DOWN) & ~self._room.down)
        return Decisions(placements=tuple(placements), launches=tuple(nodes[node].name for node in launched))
