"""Which starts does the checker refuse on a given state of the cluster, once those that it refuses are left out?"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, filterfalse

from dispatcher.acting.starts import Start
from formulations.checker import InvalidPlanError, allowances, neighbours, placement
from formulations.checker.layout import Layout
from formulations.standing import Seat, Standing, standing
from formulations.standing.loads import by_node
from formulations.standing.queues import QUOTA_TOLERANCE, gpus_held
from instances.errors import Flaw, quote
from instances.instance import Instance
from instances.plan import Decisions, Placement, Replica

Causes = dict[str, str]  # by job


def sift(instance: Instance, starts: Sequence[Start], *, at_once: bool) -> Causes:
    """The instance has no promises. Earlier starts have the better claim. `at_once`: beside exiting jobs too."""
    known, refused = standing(instance), Causes()
    while starts := [start for start in starts if start.name not in refused]:
        if not (found := _refusals(known, starts, at_once)):
            break
        refused.update(found)
    return refused


def _refusals(known: Standing, starts: Sequence[Start], at_once: bool) -> Causes:
    """Of the first sort that there is, so that a start which can't stand crowds out no other."""
    exiting = [known.seats(job) for job in known.exiting.values()] if at_once else []
    decisions = _decisions(known, starts, chain(known.running_seats, *exiting))
    try:
        layout = Layout(known, decisions)
    except InvalidPlanError as error:
        return _blamed(decisions, error.faults)
    order = {start.name: place for place, start in enumerate(starts)}
    return (
        _blamed(decisions, placement.admission_faults(layout))
        or _crowded_out(layout, by_node(chain.from_iterable(exiting)), order)
        or dict(_too_near(layout, exiting))
        or _later_half(_blamed(decisions, neighbours.Rules(layout).faults), order)
        or _blamed(decisions, neighbours.sharing_faults(layout))
        or _over_quota(layout, starts)
    )


def _decisions(known: Standing, starts: Sequence[Start], present: Iterable[Seat]) -> Decisions:
    """Where the node picks the GPUs, their indices differ from reading to reading, so they are dealt anew."""
    taken: dict[str, set[int]] = defaultdict(set)
    for seat in present:
        taken[seat.node].update(seat.devices)
    chosen = {id(replica) for start in starts for pod, replica in start.seats if pod["spec"].get("resourceClaims")}
    for start in starts:
        for replica in start.replicas:
            if id(replica) in chosen:
                taken[replica.node].update(replica.gpus)

    def dealt(replica: Replica) -> Replica:
        if not replica.gpus or id(replica) in chosen or (node := known.cluster.nodes.get(replica.node)) is None:
            return replica
        used = taken[node.name]
        if not used.isdisjoint(replica.gpus) or max(replica.gpus) >= node.gpus:
            free = tuple(filterfalse(used.__contains__, range(node.gpus)))[: len(replica.gpus)]
            if len(free) < len(replica.gpus):
                return replica
            replica = replica.model_copy(update={"gpus": free})
        used.update(replica.gpus)
        return replica

    placements, resizes = list[Placement](), list[Placement]()
    for start in starts:
        running = known.jobs[start.name].running
        live = dict(enumerate(running.replicas)) if running else {}
        replicas = tuple(
            Replica(node=held.node, gpus=held.gpus, role=held.role) if (held := live.get(rank)) else dealt(replica)
            for rank, replica in enumerate(start.replicas)
        )
        (resizes if running else placements).append(Placement(job=start.name, replicas=replicas))
    return Decisions(placements=tuple(placements), resizes=tuple(resizes))


def _blamed(decisions: Decisions, faults: Iterable[Flaw]) -> Causes:
    return {getattr(decisions, str(fault.path[0]))[fault.path[1]].job: fault.cause for fault in faults}


def _crowded_out(layout: Layout, lingering: Mapping[str, Sequence[Seat]], order: Mapping[str, int]) -> Causes:
    overfull = _blamed(layout.decisions, placement.capacity_faults(layout))
    doubtful = {replica.node for name in overfull for replica in layout.listed[name].replicas} | lingering.keys()
    found = Causes()
    for node in sorted(doubtful):
        stayers, newcomers = layout.on(node)
        present = [*stayers, *lingering.get(node, ())]
        for name in sorted({seat.job.name for seat in newcomers} - found.keys(), key=order.__getitem__):
            own = [seat for seat in newcomers if seat.job.name == name]
            if cause := next(placement.shortages(layout.standing.cluster.kind_of[node], [*present, *own], own), None):
                found[name] = f"node {quote(node)} {cause}"
            else:
                present += own
    return found


def _too_near(layout: Layout, exiting: Sequence[Sequence[Seat]]) -> Iterator[tuple[str, str]]:
    """To the model an exiting job is gone, but its pods still hold their ports and their anti-affinity."""
    ruled = [seats for seats in exiting if seats[0].job.apart]
    for name in layout.listed if exiting else ():
        for seats in exiting if layout.standing.jobs[name].apart else ruled:
            if neighbours.kept_apart(layout.standing, layout.gang(name).new, seats):
                yield name, f"it must keep apart from {quote(seats[0].job.name)}, which is still exiting"


def _later_half(causes: Causes, order: Mapping[str, int]) -> Causes:
    """A broken rule is laid at the door of all who are party to it, though it may hold once some are gone."""
    names = sorted(causes, key=order.__getitem__)
    return {name: causes[name] for name in names[len(names) // 2 :]}


def _over_quota(layout: Layout, starts: Sequence[Start]) -> Causes:
    known, found = layout.standing, Causes()
    if next(allowances.quota_faults(layout), None) is None:
        return found
    held = dict(gpus_held(known, layout.seats))
    for start in reversed(starts):
        own = gpus_held(known, layout.gang(start.name).new)
        for quota in known.quotas.get(start.job.queue or "", ()):
            key = quota.queue, quota.gpu_type
            if own.get(key) and held[key] > quota.cap + QUOTA_TOLERANCE:
                found[start.name] = f"queue {quote(quota.queue)} has reached its maximum"
                held = {each: gpus - own.get(each, 0) for each, gpus in held.items()}
                break
    return found
