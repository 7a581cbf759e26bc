"""Weightings of the objectives. A *direction* adds up to 1, and is in units of each objective's span on the front."""

import numpy as np

from formulations.problem import Floats

_LEAST_PART = 2e-3  # so that nothing is given away for no gain at all
_LEAST_SPAN = 0.01  # of an objective's size, or a front that has hardly begun would magnify noise
_CANDIDATES = 512


def spans(points: Floats) -> Floats:
    """An objective that is 0 at every point gets a span too small for any rise in it to pay."""
    size = np.abs(points).max(axis=0)
    span = np.maximum(np.ptp(points, axis=0), _LEAST_SPAN * size) if len(points) > 1 else size
    return np.where(span > 0, span, 1.0)


def weights_of(directions: Floats, points: Floats) -> Floats:
    return np.maximum(directions, _LEAST_PART) / spans(points)


def spread_directions(objectives: int, count: int, random: np.random.Generator) -> Floats:
    """The middle, the corners, and then each time the direction that is furthest from those before it."""
    chosen = [np.full(objectives, 1 / objectives), *np.eye(objectives)]
    candidates = random.dirichlet(np.ones(objectives), max(_CANDIDATES, 4 * count))
    distance = np.min([((candidates - each) ** 2).sum(axis=1) for each in chosen], axis=0)
    while len(chosen) < count:
        chosen.append(candidates[distance.argmax()])
        distance = np.minimum(distance, ((candidates - chosen[-1]) ** 2).sum(axis=1))
    return np.array(chosen[:count])
