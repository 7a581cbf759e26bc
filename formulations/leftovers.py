"""What `Leftovers` means, in arrays, and a linear bound on it for the relaxations."""

import numpy as np

from formulations.problem import DEVICE, NONE, Floats, Ints, Problem, starts


def stranded(problem: Problem, free: Ints, spare: Ints, device_fill: Ints) -> Floats:
    """By node, from its free resources, its devices with nothing on them, and the shares on the others."""
    leftovers, device_start = problem.leftovers, problem.nodes.device_start
    left = np.where(device_fill > 0, np.maximum(DEVICE - device_fill, 0), 0)

    def in_pieces_of(share: int) -> Floats:
        return spare + np.diff(starts(left * (left >= share))[device_start]) / DEVICE

    unused = in_pieces_of(0) * (leftovers.row != NONE)
    node = np.flatnonzero(unused)
    free, appetite = np.maximum(free[node], 0), leftovers.appetite[leftovers.row[node]]
    fed = np.where(appetite > 0, free * appetite, np.inf).min(axis=1, initial=np.inf)
    for whole, share in sorted(set(zip(leftovers.whole.tolist(), leftovers.share.tolist(), strict=True))):
        probe = np.flatnonzero((leftovers.whole == whole) & (leftovers.share == share))
        chance = leftovers.chance[:, probe][leftovers.row[node]]
        for amount, demand in zip(free.T, leftovers.demand[probe].T, strict=True):
            chance *= amount[:, None] >= demand
        fitting = (in_pieces_of(share) if share else spare * (spare >= whole))[node]
        unused[node] -= chance.sum(axis=1) * (fitting + np.minimum(fitting, fed)) / 2
    return np.maximum(unused, 0)


def least_stranded(problem: Problem) -> tuple[float, Floats]:
    """A constant and a slope by node: no less is stranded than the one, less the other for each device's worth taken.

    Taking room makes nothing usable, which gives one such bound. The probes that refuse a node give another.
    """
    nodes, leftovers, parts, options = problem.nodes, problem.leftovers, problem.parts, problem.options
    counted, fill = leftovers.row != NONE, np.minimum(nodes.device_fill, DEVICE)
    spare = np.diff(starts(fill == 0)[nodes.device_start])
    at_first = stranded(problem, nodes.room, spare, fill).sum()
    refused = np.maximum(1 - leftovers.chance.sum(axis=1), 0)[leftovers.row] * counted
    for_good = refused @ np.diff(starts(DEVICE - fill)[nodes.device_start]) / DEVICE
    taken = np.append(0.0, np.cumsum(((parts.whole + parts.share / DEVICE) * parts.replicas)[options.part]))
    by_job = np.maximum.reduceat(np.diff(taken[options.part_start]), problem.templates.option_start[:-1])
    asked = by_job[problem.template].sum()
    if at_first - asked > for_good - asked * refused.max():
        return float(at_first), counted.astype(float)
    return float(for_good), refused
