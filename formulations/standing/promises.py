"""Which of an earlier plan's promises still hold."""

import math
from collections.abc import Sequence

from formulations.standing.basis import Basis
from formulations.standing.loads import Load, Seat, by_node
from instances.jobs import Job


def kept_promises(basis: Basis) -> dict[str, Job]:
    promised = [job for _, job in basis.columns.having("promised")]
    present = by_node(basis.running_seats) if promised else {}
    kept = {}
    for job in sorted(promised, key=lambda job: -job.priority):
        seats = basis.seats(job)
        wanted = by_node(seats)
        if _admitted(basis, job, seats) and all(_fits(basis, wanted[node], present.get(node, ())) for node in wanted):
            kept[job.name] = job
            for seat in seats:
                present.setdefault(seat.node, []).append(seat)
    return kept


def _admitted(basis: Basis, job: Job, seats: Sequence[Seat]) -> bool:
    shape, cluster = basis.shapes[job.name], basis.cluster
    size = basis.size_now(job)
    if size not in shape.sizes or (by_role := basis.suitable(job, size).get(basis.type_now(job))) is None:
        return False

    def together(key: str | None, group: Sequence[Seat]) -> bool:
        return key is None or len({cluster.domains(key)[seat.node] for seat in group}) == 1

    for role, kinds in zip(shape.roles, by_role, strict=True):
        group = [seat for seat in seats if seat.role is role]
        if not (together(role.within, group) and all(cluster.kind_of[seat.node] in kinds for seat in group)):
            return False
    return together(job.within, seats)


def _fits(basis: Basis, seats: Sequence[Seat], present: Sequence[Seat]) -> bool:
    """On one node."""
    kind = basis.cluster.kind_of[seats[0].node]
    load = Load(kind, present, basis.gpu_types[kind.node.gpu_type].max_sharers)
    for seat in seats:
        usable = {device for device in seat.devices if device < kind.node.gpus and load.device_takes(device, seat.take)}
        if not (load.has_room(seat.role) and len(usable) == len(seat.devices) == math.ceil(seat.take)):
            return False
        load.add(seat)
    return True
