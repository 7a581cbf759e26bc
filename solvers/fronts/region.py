"""Where a point that some known points don't match could lie: a union of boxes, each all that is below its corner.

The corners are the local upper bounds of Klamroth, Lacour and Vanderpooten (2015).
"""

from collections.abc import Callable

import moocore
import numpy as np

from formulations.problem import Flags, Floats

FAR = 1e200  # a corner's coordinate where nothing bounds it. Unlike infinity, a weight of 0 cancels it.


class Region:
    """`appraise` gives each corner's worth. A box that is worth nothing is dropped, so all inside it must be too."""

    def __init__(self, dimensions: int, appraise: Callable[[Floats], Floats]) -> None:
        self._appraise = appraise
        self.points = np.zeros((0, dimensions))
        self.corners, self.worth = np.full((1, dimensions), FAR), np.array([FAR])

    def __len__(self) -> int:
        return len(self.worth)

    def keep(self, boxes: Flags) -> None:
        self.corners, self.worth = self.corners[boxes], self.worth[boxes]

    def exclude(self, point: Floats) -> None:
        """Takes out all that the point equals or dominates."""
        self.points = np.vstack((self.points, point))
        near = np.flatnonzero(_each(np.greater_equal, self.corners, point))
        corners = self.corners[near]
        level = corners == point
        split = ~level.any(axis=1)
        new = np.vstack([_lowered(corners[split], corners[level[:, axis]], axis, point) for axis in range(len(point))])
        worth = self._appraise(new)
        self.corners = np.vstack((np.delete(self.corners, near[split], axis=0), new[worth > 0]))
        self.worth = np.append(np.delete(self.worth, near[split]), worth[worth > 0])


def deepest(points: Floats, corner: Floats, scale: Floats) -> Floats | None:
    """Of the points in the box, the one furthest from the nearest of its faces, which splits it most evenly."""
    inside = points[_each(np.less, points, corner)]
    if not len(inside):
        return None
    top = np.minimum(corner, inside.max(axis=0) + scale)
    return np.asarray(inside[((top - inside) / scale).min(axis=1).argmax()])


def _lowered(split: Floats, level: Floats, axis: int, point: Floats) -> Floats:
    """The `split` corners brought down to the point on one axis, less those within one another or a `level` one."""
    corners = np.vstack((level, split))
    corners[:, axis] = point[axis]
    if len(corners) == len(level):
        return split
    largest = moocore.is_nondominated(-corners)
    return corners[len(level) :][largest[len(level) :]]


def _each(compare: np.ufunc, rows: Floats, point: Floats) -> Flags:
    """Column by column, which is several times faster than `all` along short rows."""
    return np.asarray(np.logical_and.reduce([compare(column, at) for column, at in zip(rows.T, point, strict=True)]))
