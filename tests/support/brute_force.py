"""Every way to decide a tiny instance, each judged by the checker."""

import math
from contextlib import suppress
from itertools import combinations_with_replacement, product
from typing import NamedTuple

from formulations.checker import InvalidPlanError, evaluate
from formulations.standing import standing
from instances.plan import Decisions


class Choice(NamedTuple):
    """What becomes of one job. A spot is (role, node, devices), where None leaves whole devices to be picked."""

    field: str | None  # the list of the plan that names the job
    spots: tuple = ()
    gives_up_room: bool = False


def choices(epoch):
    """By job. Only spots that the node could not offer even if it were empty are left out."""
    known = standing(epoch)
    return {
        **{name: list(_pending_choices(known, job)) for name, job in known.pending.items()},
        **{name: list(_running_choices(known, job)) for name, job in known.running.items()},
    }


def candidate_count(epoch):
    return math.prod(map(len, choices(epoch).values()))


def candidates(epoch):
    """Decisions with their paperwork in order, which may still break any rule."""
    known, by_job = standing(epoch), choices(epoch)
    for picked in product(*by_job.values()):
        if decided := _decisions(known, dict(zip(by_job, picked, strict=True))):
            yield decided


def valid_plans(epoch):
    """Pairs of decisions and their figures, the best first."""
    found = []
    for decided in candidates(epoch):
        with suppress(InvalidPlanError):
            found.append((decided, evaluate(epoch, decided)))
    return sorted(found, key=lambda pair: pair[1].goals)


def _held(known, job):
    return tuple((seat.role, seat.node, tuple(seat.devices)) for seat in known.seats(job))


def _spots(known, role):
    for name, node in known.cluster.nodes.items():
        if not known.admission.refusal(role, known.cluster.kind_of[name]):
            if role.shares:
                yield from ((role, name, (device,)) for device in range(node.gpus))
            else:
                yield role, name, None


def _gangs(known, role_counts):
    by_role = [combinations_with_replacement(list(_spots(known, role)), count) for role, count in role_counts]
    return [sum(parts, ()) for parts in product(*by_role)]


def _pending_choices(known, job):
    shape = known.shapes[job.name]
    if job.name in known.kept:
        yield Choice("placements", _held(known, job))
        return
    yield Choice(None)
    for size in shape.sizes:
        yield from (Choice("placements", spots) for spots in _gangs(known, shape.role_counts(size)))


def _running_choices(known, job):
    shape, held, size = known.shapes[job.name], _held(known, job), known.size_now(job)
    yield Choice(None, held)
    if job.preemptible or job.value:
        yield Choice("evictions", (), True)
    if job.damaged:
        live = iter(held)
        ranks = zip(shape.roles_by_rank(size), job.running.replicas, strict=True)
        by_rank = [[next(live)] if replica else list(_spots(known, role)) for role, replica in ranks]
        yield from (Choice("resizes", spots) for spots in product(*by_rank))
        return
    if job.movable:
        yield from (Choice("moves", spots, True) for spots in _gangs(known, shape.role_counts(size)))
    for other in shape.sizes:
        if other < size:
            yield Choice("resizes", held[:other], True)
        elif other > size:
            yield from (Choice("resizes", held + more) for more in _gangs(known, [(shape.roles[0], other - size)]))


def _decisions(known, picked):
    """None if the whole devices run out."""
    nodes = known.cluster.nodes
    spots = [spot for choice in picked.values() for spot in choice.spots]
    busy = {(node, device) for _, node, devices in spots for device in devices or ()}
    free = {name: [d for d in range(node.gpus) if (name, d) not in busy] for name, node in nodes.items()}
    leaving = [*known.exiting, *(name for name, choice in picked.items() if choice.gives_up_room)]
    lists = {"placements": [], "moves": [], "resizes": []}
    for name, choice in picked.items():
        if choice.field in lists:
            replicas = []
            for role, node, devices in choice.spots:
                if devices is None:
                    count = int(role.take[nodes[node].gpu_type])
                    devices, free[node] = free[node][:count], free[node][count:]
                    if len(devices) < count:
                        return None
                replicas.append({"node": node, "gpus": devices, "role": role.name})
            after = [other for other in leaving if other != name]
            lists[choice.field].append({"job": name, "replicas": replicas, "after": after})
    used = {node for _, node, _ in spots}
    victims = [name for name, choice in picked.items() if choice.field == "evictions"]
    return Decisions(
        **lists,
        evictions=[{"job": name, "for": _served(known, picked, known.jobs[name])} for name in victims],
        launches=[name for name in used if nodes[name].state == "launchable"],
        releases=[name for name in known.releasable - used if nodes[name].price],
        reservations=_reservations(known, picked),
    )


def _served(known, picked, victim):
    served = []
    for name, choice in picked.items():
        job = known.jobs[name]
        if choice.field == "placements" or (choice.field == "resizes" and job.damaged):
            types = (known.cluster.nodes[node].gpu_type for role, node, _ in choice.spots if role.uses_gpus)
            if known.may_evict(job, next(types, None), victim):
                served.append(name)
    return served


def _reservations(known, picked):
    reserved = known.reserved
    if reserved is None or picked[reserved.job.name].field:
        return []
    replicas = [{"node": seat.node, "gpus": seat.devices, "role": seat.role.name} for seat in reserved.seats]
    return [{"job": reserved.job.name, "starts_in": reserved.starts_in * 3600, "replicas": replicas}]
