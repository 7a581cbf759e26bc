"""Who gives way to whom, in what order, and which nodes come and go."""

import math
from collections.abc import Sequence

import numpy as np

from formulations.checker.faults import Faults, list_faults
from formulations.checker.gangs import Gang
from formulations.checker.layout import Layout
from formulations.checker.neighbours import kept_apart
from formulations.checker.placement import shortages
from formulations.standing import Change, Seat
from formulations.standing.loads import by_node
from instances.errors import Flaw, quote
from instances.jobs import Job


def eviction_faults(layout: Layout) -> Faults:
    awaited = {name for entry in layout.listed.values() for name in entry.after} if layout.evicted else ()
    for index, eviction in enumerate(layout.decisions.evictions):
        victim = layout.evicted[eviction.job]
        cause = _why_not_evicted(layout, victim, eviction.for_)
        if not cause and eviction.for_ and victim.name not in awaited:
            cause = "no job has it in `after`"
        if cause:
            yield Flaw.at(("evictions", index), cause, victim.name)


def _why_not_evicted(layout: Layout, victim: Job, served: Sequence[str]) -> str | None:
    standing = layout.standing
    if not (victim.preemptible or victim.value):
        return "it is not preemptible"
    for name in served:
        if name not in layout.listed:
            return f"it is evicted for {quote(name)}, which the plan does not place"
    if victim.value:
        return None
    if not served:
        return "it is evicted for no job"
    gangs = [layout.gang(name) for name in served]
    for gang in gangs:
        if gang.change not in (Change.START, Change.REPAIR) or standing.clout(gang.job, gang.gpu_type) is None:
            return f"it is evicted for {quote(gang.job.name)}, which may not evict"
        if not standing.may_evict(gang.job, gang.gpu_type, victim):
            return f"it is evicted for {quote(gang.job.name)}, which does not outrank it"
    if not any(in_the_way(layout, victim, gang) for gang in gangs):
        return "it is not in the way of any job that it is evicted for"
    return None


def in_the_way(layout: Layout, victim: Job, gang: Gang) -> bool:
    seats = layout.leaving[victim.name]
    nodes = {seat.node for seat in seats}
    return any(seat.node in nodes for seat in gang.new) or kept_apart(layout.standing, gang.new, seats)


def order_faults(layout: Layout) -> Faults:
    """Once the jobs in its `after` are gone, an entry must fit beside those that wait for no more than it does."""
    standing = layout.standing
    for entry in [entry for entry in layout.listed.values() if entry.after]:
        for name in entry.after:
            if name not in layout.leaving and name not in standing.exiting:
                yield layout.gang(entry.job).fault(f"{quote(name)} gives up no room", "after")
    exiting = [standing.seats(job) for job in standing.exiting.values()]
    freed = by_node(seat for seats in (*layout.leaving.values(), *exiting) for seat in seats)
    for node, leavers in freed.items():
        yield from _early_starts(layout, node, leavers)


def _early_starts(layout: Layout, node: str, leavers: Sequence[Seat]) -> Faults:
    names, kept = {seat.job.name for seat in leavers}, layout.standing.kept
    stayers, newcomers = layout.on(node)
    lasting = [seat for seat in stayers if seat.job.name not in kept]
    waves: dict[frozenset[str], list[Seat]] = {}
    for seat in (*(seat for seat in stayers if seat.job.name in kept), *newcomers):
        awaited = names.intersection((*layout.listed[seat.job.name].after, seat.job.name))
        waves.setdefault(frozenset(awaited), []).append(seat)
    for gone, wave in waves.items():
        if lingering := [seat for seat in leavers if seat.job.name not in gone]:
            started = [seat for awaited, seats in waves.items() if awaited <= gone for seat in seats]
            present = [*lasting, *lingering, *started]
            if cause := next(shortages(layout.standing.cluster.kind_of[node], present, wave), None):
                holder = quote(lingering[0].job.name)
                yield layout.gang(wave[-1].job.name).fault(
                    f"with {holder} still there, node {quote(node)} {cause}", "after"
                )


def node_list_faults(layout: Layout) -> Faults:
    table, decisions, in_use = layout.tables, layout.decisions, layout.use.in_use
    launched = [table.nodes[index].name for index in np.flatnonzero(in_use & table.launchable[table.kind]).tolist()]
    yield from list_faults("launches", decisions.launches, launched, "a launchable node in use")
    emptied = sorted(table.node_index[name] for name in layout.standing.releasable)
    released = [table.nodes[index].name for index in emptied if not in_use[index] and table.nodes[index].price]
    yield from list_faults("releases", decisions.releases, released, "a paid node that the plan empties")


def reservation_list_faults(layout: Layout) -> Faults:
    stated, reserved = layout.decisions.reservations, layout.standing.reserved
    due = [reserved.job.name] if reserved and reserved.job.name not in layout.listed else []
    yield from list_faults("reservations", (each.job for each in stated), due, "a waiting job with room reserved")
    for index, each in enumerate(stated):
        if reserved and each.job in due:
            seconds, nodes = reserved.starts_in * 3600, [seat.node for seat in reserved.seats]
            if not math.isclose(each.starts_in, seconds, abs_tol=1e-6) or [r.node for r in each.replicas] != nodes:
                cause = f"its room is on {', '.join(map(quote, dict.fromkeys(nodes)))}, in {seconds:g} seconds"
                yield Flaw.at(("reservations", index), cause, each.job)
