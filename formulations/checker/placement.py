"""May each newcomer be on its node, and is there room for it?

The columns only pick out what is doubtful. Each such gang or node is then judged by itself, exactly.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from formulations.checker.faults import Faults
from formulations.checker.gangs import Gang
from formulations.checker.layout import Layout
from formulations.problem import Flags
from formulations.standing import Kind, Refusal, Seat, Standing
from formulations.standing.times import MAX_STRETCH
from instances.devices import SHARE_TOLERANCE
from instances.errors import Flaw, quote

_NEARLY = 0.999
_EXACT = 2.0**53  # Below this, doubles add whole numbers exactly.


def admission_faults(layout: Layout) -> Faults:
    standing, table, new = layout.standing, layout.tables, layout.new
    kind, size = table.kind[new.node], layout.size[new.job]

    def refused(role: int, kind: int) -> bool:
        shape, offered = table.shapes[role], table.kinds[kind]
        by_role = standing.admission.fitting(shape).get(offered.node.gpu_type if shape.uses_gpus else None)
        return not (by_role and offered in by_role[0])  # a gang of several roles is doubtful anyway

    doubtful = _doubtful_gangs(layout) | (table.refusals.values(refused, new.role, kind) > 0)
    if len(risky := np.flatnonzero(table.interruptions[kind])):
        job, kind, size = new.job[risky], kind[risky], size[risky]
        time = table.time(job, layout.gpu_type[job], size, np.zeros_like(job)) / table.speed(job, kind)
        doubtful[risky] |= table.run(job, time, size, kind) > _NEARLY * MAX_STRETCH * time
    for each in table.each(np.unique(new.job[doubtful])):
        gang = layout.gang(each.name)
        yield from _refusals(standing, gang)
        yield from _gang_faults(standing, gang)


def _doubtful_gangs(layout: Layout) -> Flags:
    """By newcomer. An ordinary gang is beyond doubt if each replica has the type and the domain of the one before."""
    table, (job, _, node, _, _) = layout.tables, layout.ordinary
    doubtful = layout.size[layout.new.job] > 1
    if doubtful.any():
        differs = np.diff(table.gpu_type[table.kind[node]]).astype(bool) & table.uses_gpus[job[1:]]
        for key, bound in table.bound.items():
            differs |= np.diff(table.domains(key)[node]).astype(bool) & bound[job[1:]]
        doubtful[: len(job)] = False
        doubtful[1 : len(job) or 1] = differs & (np.diff(job) == 0)
    return doubtful


def _refusals(standing: Standing, gang: Gang) -> Faults:
    sizes = {gang.size, standing.shapes[gang.job.name].sizes[0]}
    nodes = {(seat.role, standing.cluster.kind_of[seat.node]): seat.node for seat in gang.new}
    for (role, kind), node in nodes.items():
        refusal = standing.admission.refusal(role, kind)
        if kind.node.interruptions_per_hour and not refusal:
            finishes = all(standing.finishes(gang.job, gang.gpu_type, kind, size) for size in sizes)
            refusal = None if finishes else Refusal.INTERRUPTIONS
        if refusal:
            yield gang.fault(f"node {quote(node)} {refusal.fault}")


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
    table, use = layout.tables, layout.use
    capacity = table.capacity[:, table.kind]
    doubtful = (use.amounts > np.where(use.amounts < _EXACT, capacity, _NEARLY * capacity)).sum(axis=0) > 0
    overfull = np.flatnonzero(use.fills > 1 + _NEARLY * SHARE_TOLERANCE)
    doubtful[np.searchsorted(table.device_start, overfull, side="right") - 1] = True
    for index in dict.fromkeys(layout.new.node[doubtful[layout.new.node]].tolist()):
        node = table.nodes[index].name
        stayers, newcomers = layout.on(node)
        for cause in shortages(table.kinds[table.kind[index]], [*stayers, *newcomers], newcomers):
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
    return layout.gang(newcomers[-1].job.name).fault(cause)
