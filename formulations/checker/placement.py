"""May each newcomer be on its node, and is there room for it?"""

from collections.abc import Iterator, Sequence

from formulations.checker.faults import Faults
from formulations.checker.layout import Gang, Layout
from formulations.standing import Kind, Refusal, Role, Seat, Standing
from instances.devices import SHARE_TOLERANCE
from instances.errors import Flaw, quote

_REFUSALS = {
    Refusal.CORDONED: "takes no new work",
    Refusal.NO_GPUS: "has no GPUs",
    Refusal.GPU_TYPE: "has a GPU type that the job does not accept",
    Refusal.GPU_MEMORY: "has too little GPU memory",
    Refusal.NODE_SELECTOR: "does not match its node_selector",
    Refusal.NODE_AFFINITY: "does not match its node_affinity",
    Refusal.TAINTS: "has a taint that it does not tolerate",
    Refusal.SPOT: "is a spot node, which the job does not allow",
    Refusal.WITHIN: "is in no domain of its `within`",
    Refusal.GPUS: "has too few GPUs",
    Refusal.CPU: "has too little cpu",
    Refusal.MEMORY: "has too little memory",
    Refusal.RESOURCES: "has too little of a resource that it asks for",
    Refusal.INTERRUPTIONS: "is interrupted too often for the job to finish",
}


def admission_faults(layout: Layout) -> Faults:
    standing, kind_of = layout.standing, layout.standing.cluster.kind_of
    refusals: dict[tuple[Role, Kind], Refusal | None] = {}
    for gang in layout.listed.values():
        for job, role, node, _, _ in gang.new:
            if (key := (role, kind := kind_of[node])) not in refusals:
                refusals[key] = standing.admission.refusal(role, kind)
            refusal = refusals[key]
            if not refusal and kind.node.interruptions_per_hour:
                sizes = {gang.size, standing.shapes[job.name].sizes[0]}
                if not all(standing.finishes(job, gang.gpu_type, kind, size) for size in sizes):
                    refusal = Refusal.INTERRUPTIONS
            if refusal:
                yield gang.fault(f"node {quote(node)} {_REFUSALS[refusal]}")
                break
        if gang.size > 1 and gang.new:
            yield from _gang_faults(standing, gang)


def _gang_faults(standing: Standing, gang: Gang) -> Faults:
    nodes = standing.cluster.nodes
    if any(seat.role.uses_gpus and nodes[seat.node].gpu_type != gang.gpu_type for seat in gang.new):
        yield gang.fault(f"its GPUs are not all of one type, {quote(gang.gpu_type)}")
    if not (gang.job.within or gang.job.roles):
        return
    # Where some replicas stay, the first of them sets the domain.
    leading = gang.seats if gang.new is gang.seats else [*standing.seats(gang.job), *gang.new]
    bounds = [(None, gang.job.within), *((role, role.within) for role in standing.shapes[gang.job.name].roles)]
    for role, key in bounds:
        if key and (joining := [seat for seat in gang.new if role in (None, seat.role)]):
            level, first = standing.cluster.domains(key), next(seat for seat in leading if role in (None, seat.role))
            if any(level[seat.node] != level[first.node] for seat in joining):
                whose = f"the replicas of role {quote(role.name)}" if role else "its replicas"
                yield gang.fault(f"{whose} are not within one {quote(key)}")


def capacity_faults(layout: Layout) -> Faults:
    kind_of = layout.standing.cluster.kind_of
    for node, newcomers in layout.arriving.items():
        for cause in shortages(kind_of[node], layout.present[node], newcomers):
            yield node_fault(layout, newcomers, f"node {quote(node)} {cause}")


def shortages(kind: Kind, present: Sequence[Seat], newcomers: Sequence[Seat]) -> Iterator[str]:
    """`present` includes the newcomers. What is overfilled is no fault unless one of them takes some of it."""
    used: dict[str, int] = {}
    fills: dict[int, float] = {}
    for _, role, _, devices, take in present:
        for resource, amount in role.demand.items():
            used[resource] = used.get(resource, 0) + amount
        for device in devices:
            fills[device] = fills.get(device, 0) + (take if take < 1 else 1)
    for resource, amount in used.items():
        if amount > (has := kind.capacity.get(resource, 0)) and any(resource in new.role.demand for new in newcomers):
            yield f"would hold {amount / 1000:,.15g} of {quote(resource)}, and has {has / 1000:,.15g}"
    for device, fill in fills.items():
        if fill > 1 + SHARE_TOLERANCE and any(device in new.devices for new in newcomers):
            yield f"would hold {fill:.10g} on GPU {device}, and one device holds 1"


def node_fault(layout: Layout, newcomers: Sequence[Seat], cause: str) -> Flaw:
    """Laid at the door of the last of them."""
    return layout.listed[newcomers[-1].job.name].fault(cause)
