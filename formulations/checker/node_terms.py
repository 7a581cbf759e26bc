"""What the nodes in use add to the objectives."""

from typing import NamedTuple

import numpy as np

from formulations.checker.layout import Layout
from formulations.standing.times import HOUR


class NodeTerms(NamedTuple):
    cost: float
    energy: float
    fragmentation: float
    balance: float
    spend: float


def node_terms(layout: Layout) -> NodeTerms:
    table, use = layout.tables, layout.use
    gpus, cpu, price = table.gpus[table.kind], table.capacity[0, table.kind], table.price[table.kind]
    node, fill = np.repeat(np.arange(len(gpus)), gpus), np.minimum(use.fills, 1)
    gpus_taken = np.bincount(node, fill, len(gpus)) / np.maximum(gpus, 1)
    taken = np.where(gpus > 0, gpus_taken, np.minimum(use.amounts[0], cpu) / np.maximum(cpu, 1))
    idle = (use.in_use & table.pays_idle) * (1 - taken) * (layout.standing.policy.idle / HOUR)
    domain, marks = table.balance
    return NodeTerms(
        cost=float((price * idle).sum()),
        energy=float((table.power[table.kind] * idle).sum()),
        fragmentation=float(np.where(fill > 0, 2 * (1 - fill), 1)[use.in_use[node]].sum()),
        balance=float(np.maximum(np.bincount(domain, use.gpus, len(marks)) - marks, 0).sum()),
        spend=float(price[use.in_use].sum()),
    )
