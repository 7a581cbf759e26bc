"""Hypervolume, estimated along rays from the reference point: a ray counts with the furthest that any point reaches."""

import heapq
import math
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray

from formulations.problem import Floats, Ints
from solvers.fronts.thinning import scaled, spread_order

_REFERENCE = 1.1  # where each objective runs from 0 to 1
_RAYS_TO_ORDER, _RAYS_TO_COMPARE = 2048, 256


def volume_order(points: Floats, count: int) -> Ints:
    """Up to `count` rows: the best in each objective, then each time the one that adds most.

    Unlike `spread_order`, it passes over points that lie far out and gain next to nothing.
    """
    reach = _reach(scaled(points), _RAYS_TO_ORDER)
    order = spread_order(points, min(points.shape[1], count)).tolist()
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


def growth(before: Floats, after: Floats) -> float:
    """As a share of the volume after."""
    old, new = np.split(_reach(scaled(np.vstack((before, after))), _RAYS_TO_COMPARE), [len(before)])
    return 1 - float(old.max(axis=0).sum(dtype=float) / new.max(axis=0).sum(dtype=float))


def _reach(unit: Floats, rays: int) -> NDArray[np.float32]:
    """[point, ray]; the length of the ray within the point's box, to the power of the number of objectives."""
    slack, steps = (_REFERENCE - unit).astype(np.float32), _steps(unit.shape[1], rays)
    length = reduce(np.minimum, (column[:, None] * step for column, step in zip(slack.T, steps, strict=True)))
    return reduce(np.multiply, [length] * len(steps))


@cache
def _steps(objectives: int, rays: int) -> NDArray[np.float32]:
    """[objective, ray]; how far each ray runs for one unit of that objective."""
    directions = np.abs(np.random.default_rng(0).standard_normal((objectives, rays))) + 1e-6
    return (np.linalg.norm(directions, axis=0) / directions).astype(np.float32)
