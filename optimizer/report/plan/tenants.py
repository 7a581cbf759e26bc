"""Who is on each node before and after a plan, and what each takes there."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from formulations.standing import Standing
from instances.cluster import Node
from instances.jobs import Demand, Job
from instances.plan import Plan
from optimizer.report.jobs import Replicas, held

State = Literal["running", "new", "moved", "evicted", "left"]
STAYING: tuple[State, ...] = ("running", "moved", "new")


class Tenant(NamedTuple):
    """One replica. It is `moved` where it arrives, and `left` where it moves from, shrinks from or is exiting."""

    job: str
    state: State
    demand: Demand
    devices: tuple[int, ...]
    share: float  # of each of those


_Seat = tuple[str, Demand, tuple[int, ...], float]


def tenants(standing: Standing, plan: Plan) -> Mapping[str, list[Tenant]]:
    """By node, for the nodes that have any."""
    evicted, moved = {each.job for each in plan.evictions}, {each.job for each in plan.moves}
    listed = {each.job: each.replicas for each in (*plan.placements, *plan.moves, *plan.resizes)}
    by_node = defaultdict(list)
    for job in standing.instance.jobs:
        before = list(_seats(standing, job, held(job)))
        if job.name in listed:
            after = list(_seats(standing, job, listed[job.name]))
            found = _changed(before, after, "moved" if job.name in moved else "new")
        else:
            exiting = job.running and job.running.exiting
            state: State = "evicted" if job.name in evicted else "left" if exiting else "running"
            found = [(seat, state) for seat in before]
        for (node, demand, devices, share), state in found:
            by_node[node].append(Tenant(job.name, state, demand, devices, share))
    return by_node


def _seats(standing: Standing, job: Job, replicas: Replicas) -> Iterator[_Seat]:
    if not replicas:
        return
    nodes, size = standing.instance.nodes_by_name, len(replicas)
    roles = standing.shapes[job.name].roles_by_rank(size)
    for role, demand, replica in zip(roles, job.demands_by_rank(size), replicas, strict=True):
        if replica:
            yield replica.node, demand, replica.gpus, min(1, role.take[nodes[replica.node].gpu_type])


def _changed(before: list[_Seat], after: list[_Seat], arriving: State) -> list[tuple[_Seat, State]]:
    """A replica that keeps its node and its devices goes on running."""
    if not before:
        return [(seat, arriving) for seat in after]

    def place(seat: _Seat) -> tuple[object, ...]:
        return seat[0], seat[1].name, frozenset(seat[2])

    unmatched = Counter(map(place, before))
    found: list[tuple[_Seat, State]] = []
    for seat in after:
        found.append((seat, "running" if unmatched[place(seat)] > 0 else arriving))
        unmatched[place(seat)] -= 1
    for seat in before:
        if unmatched[place(seat)] > 0:
            found.append((seat, "left"))
            unmatched[place(seat)] -= 1
    return found


def amounts(of: Node | Demand) -> dict[str, float]:
    """What a node has or a replica takes, GPUs aside."""
    return {"cpu": of.cpu, "memory": of.memory, **of.resources}


def used(here: list[Tenant]) -> dict[str, float]:
    """Of each resource but GPUs, after the plan."""
    total: dict[str, float] = defaultdict(float)
    for tenant in here:
        if tenant.state in STAYING:
            for name, amount in amounts(tenant.demand).items():
                total[name] += amount
    return total
