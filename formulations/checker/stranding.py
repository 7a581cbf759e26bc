"""The free GPUs that the expected jobs could not use."""

from collections import defaultdict

import numpy as np

from formulations.checker.layout import Layout
from formulations.problem import Floats
from formulations.standing.outlook import FEEDING, SHARE_TOLERANCE, Outlook


def stranding(layout: Layout) -> float:
    outlooks, table = layout.standing.outlooks, layout.tables
    if not outlooks:
        return 0.0
    alike = defaultdict(list)
    for kind in table.kinds:
        if kind.takes_work and kind.node.gpus:
            alike[kind.node.gpu_type, kind.node.gpus].append(kind.index)
    total, free = 0.0, _free_amounts(layout)
    for (gpu_type, gpus), kinds in alike.items():
        nodes = np.flatnonzero(np.isin(table.kind, kinds))
        left = 1 - np.minimum(layout.use.fills[table.device_start[nodes, None] + np.arange(gpus)], 1)
        total += left.sum() - _usable(outlooks[gpu_type], left, free[nodes])
    return max(float(total), 0.0)


def _free_amounts(layout: Layout) -> Floats:
    """[node, each of FEEDING]"""
    table = layout.tables
    free = np.array([[kind.capacity[name] for name in FEEDING] for kind in table.kinds], float)[table.kind]
    for at, name in enumerate(FEEDING):
        if name in table.resources:
            free[:, at] -= layout.use.amounts[table.resources.index(name)]
    return np.maximum(free, 0)


def _usable(outlook: Outlook, left: Floats, free: Floats) -> float:
    """`left` is by node and device."""
    appetite, empty = np.array(outlook.appetite), (left == 1).sum(axis=1)
    fed = (free * appetite)[:, appetite > 0].min(axis=1, initial=np.inf)
    usable: dict[float, Floats] = {}
    for gpus in {each.gpus for each in outlook.chances}:
        fitting = (left * (left >= gpus - SHARE_TOLERANCE)).sum(axis=1) if gpus < 1 else empty * (empty >= gpus)
        usable[gpus] = (fitting + np.minimum(fitting, fed)) / 2
    cores, memory = free.T
    return sum(
        chance * (usable[gpus] @ ((cores >= cpu) & (memory >= size)))
        for (gpus, (cpu, size)), chance in outlook.chances.items()
    )
