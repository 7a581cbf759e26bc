"""Numbers the whole GPUs that running pods hold, where a device plugin picked them and nobody says which.

An instance would do so itself, but afresh in each epoch, for thousands of pods that have not changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from instances.jobs import Job


@dataclass(slots=True)
class Seat:
    count: int
    devices: tuple[int, ...] = ()
    given: bool = False  # a claim names them


def seat_of(job: Job, before: Seat | None) -> Seat | None:
    """For a running job of one replica. `before` is what an earlier version of the pod had on the same node."""
    replica = job.running.replicas[0] if job.running else None
    if replica is None or not job.uses_gpus:
        return None
    if replica.gpus or job.gpus < 1:
        return Seat(len(replica.gpus), replica.gpus, given=True)
    kept = before.devices if before and not before.given and before.count == job.gpus else ()
    return Seat(int(job.gpus), kept)


def settle(seats: Sequence[Seat], present: int) -> None:
    """On one node: each keeps its devices if it can, and the rest get the lowest free ones, or none if too few are."""
    free = set(range(present)).difference(*(seat.devices for seat in seats if seat.given))
    ours = [seat for seat in seats if not seat.given]
    for seat in ours:
        seat.devices = seat.devices if free.issuperset(seat.devices) else ()
        free.difference_update(seat.devices)
    for seat in ours:
        if not seat.devices and seat.count <= len(free):
            seat.devices = tuple(sorted(free)[: seat.count])
            free.difference_update(seat.devices)
