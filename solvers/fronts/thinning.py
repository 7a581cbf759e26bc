"""Choosing some of a front's points so that they still show all of it."""

import heapq
import math
from functools import reduce

import numpy as np

from formulations.problem import Floats, Ints

_REFERENCE, _RAYS = 1.1, 4096


def scaled(points: Floats) -> Floats:
    """Each objective from 0 at its least to 1 at its most."""
    span = np.ptp(points, axis=0)
    return (points - points.min(axis=0)) / np.where(span > 0, span, 1.0)


def spread_order(points: Floats, count: int) -> Ints:
    """Up to `count` rows: the best in each objective, then each time the one furthest from those before it."""
    unit = scaled(points)
    order = list(dict.fromkeys(int(np.lexsort((unit.sum(axis=1), column))[0]) for column in unit.T))[:count]
    distance = np.min([((unit - unit[row]) ** 2).sum(axis=1) for row in order], axis=0)
    distance[order] = -1.0
    while len(order) < min(count, len(points)):
        order.append(row := int(distance.argmax()))
        distance = np.minimum(distance, ((unit - unit[row]) ** 2).sum(axis=1))
        distance[row] = -1.0
    return np.array(order, np.int64)


def volume_order(points: Floats, count: int) -> Ints:
    """Up to `count` rows: the best in each objective, then each time the one that adds most to the hypervolume.

    Unlike `spread_order`, it passes over points that lie far out and gain next to nothing. The volume is estimated
    along rays from the reference point: each ray counts with the furthest that any chosen point reaches along it.
    """
    slack, objectives = (_REFERENCE - scaled(points)).astype(np.float32), points.shape[1]
    rays = np.abs(np.random.default_rng(0).standard_normal((objectives, _RAYS), np.float32)) + np.float32(1e-6)
    rays /= np.linalg.norm(rays, axis=0)
    reach = reduce(np.minimum, (slack[:, axis, None] / rays[axis] for axis in range(objectives))) ** objectives
    order = spread_order(points, min(objectives, count)).tolist()
    reached = reach[order].max(axis=0)
    # A point's gain only falls as others are chosen, so a stale one that tops the heap is all that needs working out.
    heap = [(-math.inf, row) for row in range(len(points)) if row not in order]
    while heap and len(order) < count:
        row = heapq.heappop(heap)[1]
        gain = float(np.maximum(reach[row] - reached, 0).sum())
        if heap and -gain > heap[0][0]:
            heapq.heappush(heap, (-gain, row))
        else:
            order.append(row)
            reached = np.maximum(reached, reach[row])
    return np.array(order, np.int64)
