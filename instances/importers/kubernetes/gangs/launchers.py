"""Room for a launcher that does not exist yet. The first worker asks for it, as if it were its own."""

from collections.abc import Sequence

from instances.importers.kubernetes.gangs.census import created
from instances.importers.kubernetes.gangs.conventions import Terms
from instances.importers.kubernetes.gangs.seats import Seat
from instances.importers.kubernetes.requests import in_units
from instances.quantities import milli

_INSIST_SECONDS = 30.0  # no worker's node may have that much to spare, and the workers must not wait for ever


def with_room_for_launcher(seats: Sequence[Seat], terms: Terms, now: float) -> Sequence[Seat]:
    pod, job = seats[0]
    if not job.running and now - max(created(seat.pod) for seat in seats) > _INSIST_SECONDS:
        return seats
    more = {name: spare for name in ("cpu", "memory") if (spare := _unclaimed(name, seats, terms)) > 0}
    padded = {name: in_units(milli(getattr(job, name)) + spare) for name, spare in more.items()}
    return [Seat(pod, job.model_copy(update=padded)), *seats[1:]]


def _unclaimed(resource: str, seats: Sequence[Seat], terms: Terms) -> int:
    """The thousandths of minResources that the workers don't account for."""
    if len(seats) != terms.least - 1:
        return 0
    try:
        return milli(terms.resources.get(resource, 0)) - sum(milli(getattr(seat.job, resource)) for seat in seats)
    except ValueError:
        return 0
