"""What the nodes in use add to the objectives."""

from collections import defaultdict
from typing import NamedTuple

from formulations.checker.job_terms import KILO
from formulations.checker.layout import Layout
from formulations.standing.times import HOUR


class NodeTerms(NamedTuple):
    cost: float
    energy: float
    fragmentation: float
    balance: float
    spend: float


def node_terms(layout: Layout) -> NodeTerms:
    standing, kind_of, even = layout.standing, layout.standing.cluster.kind_of, layout.standing.balance
    paid_for = standing.held_at_start - standing.releasable
    idle_price = idle_power = fragmentation = spend = 0.0
    gpus_by_domain: dict[object, float] = defaultdict(float)
    for name, seats in layout.present.items():
        kind = kind_of[name]
        node, gpus = kind.node, 0.0
        fills: dict[int, float] = {}
        for _, _, _, devices, take in seats:
            gpus += take
            for device in devices:
                fills[device] = fills.get(device, 0) + take
        taken = sum([fill if fill < 1 else 1 for fill in fills.values()])
        fragmentation += node.gpus - len(fills) + 2 * (len(fills) - taken)
        gpus_by_domain[even.domain.get(name)] += gpus
        spend += node.price
        if name not in paid_for and (node.price or node.power):
            if node.gpus:
                free = 1 - taken / node.gpus
            else:
                cpu = kind.capacity["cpu"]
                free = max(0, 1 - sum(seat.role.demand.get("cpu", 0) for seat in seats) / cpu) if cpu else 1
            idle_price += node.price * free
            idle_power += node.power / KILO * free
    idle = standing.policy.idle / HOUR
    balance = sum(
        max(0.0, gpus_by_domain[domain] - mark) for domain, mark in even.marks.items() if domain in gpus_by_domain
    )
    return NodeTerms(idle_price * idle, idle_power * idle, fragmentation, balance, spend)
