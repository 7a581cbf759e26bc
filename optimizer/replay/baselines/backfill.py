"""EASY's one reservation: where and when the first job that does not fit is to start."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from optimizer.replay.baselines.needs import Indices, Mask, Needs, Request
from optimizer.replay.baselines.room import Room, Seat
from optimizer.replay.baselines.seating import Usher
from optimizer.replay.scene import JobState, Scene


class Ending(NamedTuple):
    time: float
    seats: Sequence[Seat]


class Reservation(NamedTuple):
    request: Request
    time: float
    nodes: Indices
    spare: Room  # what is free at that time, beside the job

    def holds(self, request: Request, scene: Scene) -> bool:
        """It is worked out again once anything ends on its nodes, or its time has come."""
        disturbed = any(node in scene.changed_nodes for node in self.nodes.tolist())
        return self.request is request and scene.now < self.time and not disturbed

    def permits(self, request: Request, usher: Usher, allowed: Mask) -> Mask:
        """Where the job would be gone in time, or take only what is spare."""
        job, permitted = request.state.job, allowed.copy()
        finish = usher.finish(request, self.nodes, upper=True)
        if job.replicas > 1:  # it ends with its slowest replica, wherever that goes
            alike = allowed & np.isin(request.need.groups, request.need.groups[self.nodes])
            finish = np.maximum(finish, usher.finish(request, np.flatnonzero(alike), upper=True).max(initial=0))
        harmless = (finish <= self.time) & (not job.never_ends)
        if not job.roles:
            harmless |= self.spare.slots(request.need.parts[0], whole=True)[self.nodes] >= job.replicas
        permitted[self.nodes] &= harmless
        return permitted

    def admit(self, ending: Ending) -> None:
        for part, node, _ in ending.seats if ending.time > self.time else ():
            self.spare.free[node] -= part.amounts
            self.spare.free_gpus[node] -= math.ceil(part.take[node])


def reserve(request: Request, room: Room, usher: Usher, allowed: Mask, endings: Iterator[Ending]) -> Reservation | None:
    """Lets jobs end, by their upper run times, until this one fits. None if it never would."""
    future, part = room.copy(), request.need.parts[0]
    for time, seats in endings:
        for seat in seats:
            future.release(seat)
        if not any(allowed[node] and future.free_gpus[node] >= int(part.take[node]) for _, node, _ in seats):
            continue
        if found := usher.seats(future, request, allowed):
            for seat in found:
                future.take(seat)
            return Reservation(request, time, np.unique([seat.node for seat in found]), future)
    return None


def endings(scene: Scene, needs: Needs, started: Sequence[Ending]) -> Iterator[Ending]:
    """Of the jobs that run and those just placed, soonest first."""
    times: list[tuple[float, JobState | Ending]] = [(each.time, each) for each in started]
    times += ((scene.now + state.remaining_upper(scene.now), state) for state in scene.running.values())
    for time, each in sorted((pair for pair in times if pair[0] < math.inf), key=lambda pair: pair[0]):
        yield each if isinstance(each, Ending) else Ending(time, held_seats(scene, needs, each))


def held_seats(scene: Scene, needs: Needs, state: JobState) -> list[Seat]:
    parts = {part.role.name: part for part in needs.of(state.job).parts}
    return [Seat(parts[each.role], scene.node_index[each.node], each.gpus) for each in state.replicas if each]
