"""Choosing some of a front's points so that they still show all of it."""

import numpy as np

from formulations.problem import Floats, Ints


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
