"""Bars that come from policy: a queue's maximum, the reservation, and the limit on spend."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from formulations.problem import LIMIT_TOLERANCE, Flags
from formulations.standing import Change, Role, Standing
from formulations.standing.queues import QUOTA_TOLERANCE
from formulations.standing.reservation import Reserved, Spare
from formulations.standing.times import HOUR, upper_run
from instances.errors import quote
from instances.jobs import Job
from instances.plan import Reason
from optimizer.explain.reasons.bars import Bar
from optimizer.explain.reasons.codes import Code
from optimizer.explain.reasons.layout import PLENTY
from optimizer.explain.reasons.needs import Need, allowing
from optimizer.explain.reasons.occupancy import Occupancy
from optimizer.explain.reasons.room import whole_devices
from optimizer.explain.words import counted, duration, names, number


def over_quota(standing: Standing, occupancy: Occupancy, job: Job, need: Need) -> Reason | None:
    """If every GPU type that it could use would take its queue past a maximum."""
    for _, subject, details, left in _quotas_passed(standing, occupancy, job, need):
        if not left.any():
            roster = occupancy.roster
            started, count = roster.named(occupancy.started & (roster.queues == job.queue))
            message = f"Over quota: it asks for {counted(details['asked'], 'GPU')}, which passes {subject[:-1]}."
            message += f" This plan gives that queue's room to {names(started, count)}." if started else ""
            return Code.OVER_QUOTA.because(message, **details, won_by=started)
    return None


def full_types(standing: Standing, occupancy: Occupancy, job: Job, need: Need) -> Iterator[Bar]:
    for over, subject, details, _ in _quotas_passed(standing, occupancy, job, need):
        yield Bar(Code.OVER_QUOTA, subject, details, partial(Need.off_types, gpu_types=over))


def _quotas_passed(
    standing: Standing, occupancy: Occupancy, job: Job, need: Need
) -> Iterator[tuple[Flags, str, dict[str, Any], Flags]]:
    """For each maximum: the types that it rules out, its words and numbers, and the types still left."""
    if not (quotas := standing.quotas.get(job.queue or "")) or not need.uses_gpus:
        return
    types, held, left = need.layout.types, occupancy.queue_gpus(job.queue or ""), need.gpu_types
    asked = np.array([need.gpus(name) for name in types])
    for quota in quotas:
        counts = np.array([quota.counts(name) for name in types])
        used = round(float(held[counts].sum()), 9)
        if (over := left & counts & (used + asked > quota.cap + QUOTA_TOLERANCE)).any():
            left = left & ~over
            of_type = f" of {quote(quota.gpu_type)}" if quota.gpu_type else ""
            subject = f"the maximum of {counted(quota.stated, 'GPU')}{of_type} for queue {quote(quota.queue)}"
            least = round(float(asked[over].min()), 9)
            details = {"queue": quota.queue, "gpu_type": quota.gpu_type, "max": quota.stated, "used": used}
            details |= {"asked": least, "short": round(used + least - quota.cap, 9)}
            yield over, f"{subject}, which holds {number(used)},", details, left


def reserved_room(standing: Standing, occupancy: Occupancy, job: Job, need: Need) -> Iterator[Bar]:
    reserved = standing.reserved
    if reserved is None or not reserved.binds(job, standing.rank(job), _change(job)):
        return
    caps = np.full((len(need.parts), len(need.layout.names)), PLENTY)
    for node in reserved.spare:
        if _ends_late(standing, reserved, job, node):
            spare = _spare_left(standing, reserved, occupancy, node)
            caps[:, need.layout.index[node]] = [_seats_in(spare, part.role) for part in need.parts]
    seconds = reserved.starts_in * HOUR
    subject = f"the reservation for {quote(reserved.job.name)}, which starts in {duration(seconds)},"
    details = {"reserved_for": reserved.job.name, "starts_in": seconds}
    yield Bar(Code.HELD_BY_RESERVATION, subject, details, partial(Need.capped_each, caps=caps))


def spend_limit(standing: Standing, occupancy: Occupancy, job: Job, need: Need) -> Iterator[Bar]:
    if (limit := standing.policy.absolute_limits.get("spend")) is not None:
        price, in_use = need.layout.price, occupancy.replicas(occupancy.jobs) > 0
        spend = float(price[in_use].sum())
        affordable = in_use | (price == 0) | (spend + price <= limit + LIMIT_TOLERANCE * max(1, limit))
        subject = f"the limit of {number(limit)} an hour on spend, of which {number(spend)} is used,"
        details = {"limits": {"spend": limit}, "used": spend}
        yield Bar(Code.OVER_LIMIT, subject, details, partial(Need.capped, nodes=allowing(affordable)))


def _change(job: Job) -> Change:
    return Change.REPAIR if job.running else Change.START


def _ends_late(standing: Standing, reserved: Reserved, job: Job, node: str) -> bool:
    """Even at its quickest size and type, and with no spread."""
    kind, shape = standing.cluster.kind_of[node], standing.shapes[job.name]
    sizes = [standing.size_now(job)] if job.running else shape.sizes
    types = list(standing.admission.fitting(shape)) if len(shape.roles) > 1 else [kind.node.gpu_type]
    ways = [(_change(job), each if shape.uses_gpus else None, size, 0) for each in types for size in sizes]
    speed = 1 if job.running else standing.cpu_speed(job, kind)
    time = upper = min((standing.time(job, *way) for way in ways), default=0) / speed
    if standing.has_upper_times:
        upper = min((standing.time(job, *way, upper=True) for way in ways), default=0) / speed
    run = upper_run(job, time, upper, kind.node.interruptions_per_hour * sizes[0])
    return reserved.ends_late(job, run + standing.fetch(job, node, sizes[-1])[0] + kind.boot)


def _spare_left(standing: Standing, reserved: Reserved, occupancy: Occupancy, node: str) -> Spare:
    roster, amounts, devices = occupancy.roster, reserved.spare[node].amounts, reserved.spare[node].devices
    here = (roster.node == roster.layout.index[node]) & occupancy.started[roster.job]
    for replica in np.flatnonzero(here):
        job, role = roster.jobs[roster.job[replica]], roster.roles[roster.role[replica]]
        if reserved.binds(job, standing.rank(job), Change.START) and _ends_late(standing, reserved, job, node):
            amounts = {name: amount - role.demand.get(name, 0) for name, amount in amounts.items()}
            devices -= whole_devices(role) or role.shares
    return Spare(amounts, devices)


def _seats_in(spare: Spare, role: Role) -> float:
    seats = [spare.amounts.get(name, 0) // amount for name, amount in role.demand.items()]
    if role.uses_gpus:
        seats.append(spare.devices // (whole_devices(role) or 1))
    return max(0, min(seats, default=PLENTY))
