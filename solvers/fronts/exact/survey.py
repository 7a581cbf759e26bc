"""What is known of the objectives' space at one level of the tiers, and what to ask about it next."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from formulations.problem import Flags, Floats
from solvers.fronts.archive import DECIMALS, Archive, Cut
from solvers.fronts.region import FAR, Region, deepest

UNIT = 10.0**-DECIMALS
# How far below a known value a ceiling is put: just past where rounding turns, and further if the solver can't tell.
MARGINS = (0.51 * UNIT, 0.9 * UNIT)
NOISE = 1e-13  # of a sum of doubles, relative to it
ROUGH = 1e-4  # of a box's extent: a weighted sum that is this close to its least is good enough
SMALL = 1 / 32  # of the front's extent
HOLLOW = 0.05  # what is left of a box's worth once its core is known to be empty
SPARE_SOLVES = 10  # so many may be lost on empty cores, and then one in so many
NEW_DIRECTION = 0.08  # the least by which the weights of two cuts differ, in some objective's share


class Question(NamedTuple):
    """The least of `weights` · point, over the points below `corner` by the margin."""

    weights: Floats
    corner: Floats
    margin: float
    tolerance: float
    box: Floats | None = None  # the corner of the region's box that it is about
    patience: float = 1.0  # as a multiple of the usual limit

    @property
    def ceilings(self) -> Floats:
        return np.where(self.corner < FAR, _under(self.corner, self.margin), math.inf)


class Survey:
    """Every point that the archive lacks is in one of the region's boxes. The archive's points are excluded lazily."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self.level = archive, archive.level
        self._count = count = len(archive.objectives)
        self._margin = MARGINS[0]
        # Each proof: no point under these ceilings has a weighted sum below this.
        self._ceilings, self._weights, self._floors = np.full((count, count), math.inf), np.eye(count), np.zeros(count)
        self._directions = np.eye(count)
        self._extremes, self._ends = list(range(count)), list(range(count))  # axes yet to be asked about
        self._asked: list[Question] = []
        self._setbacks: Counter[bytes] = Counter()
        self._boxes_asked = self._empty_cores = 0
        self._scale = self._spans()
        self._region = Region(count, self._appraise)

    @property
    def precise(self) -> bool:
        """No point that differs in the last decimal has been passed over."""
        return self._margin < UNIT

    def current(self) -> bool:
        """No better level has been found since it began."""
        return np.array_equal(self.level, self._archive.level)

    def exhausted(self) -> bool:
        return not len(self._region)

    def covered(self) -> bool:
        """The archive still has each point that was excluded, or a better one."""
        points = self._archive.points
        return all((points <= point).all(axis=1).any() for point in self._region.points)

    def next(self, over: Callable[[], bool]) -> Question | None:
        """None if there is nothing to ask until an answer comes."""
        question = self._extreme() if self._extremes or self._ends else self._largest(over)
        if question:
            self._asked.append(question)
        return question

    def learn(self, question: Question, floor: float, found: bool) -> None:
        """`floor` is proved, and whatever was `found` has been offered to the archive."""
        self._asked = [each for each in self._asked if each is not question]
        if np.all(question.corner == FAR) and floor > 0:
            self._archive.prove(Cut(question.weights, floor, self.level))
        self._ceilings = np.vstack((self._ceilings, question.ceilings))
        self._weights, self._floors = np.vstack((self._weights, question.weights)), np.append(self._floors, floor)
        region = self._region
        region.keep(~self._empty(region.corners, slice(-1, None)))
        if question.box is None or not (same := self._rows(question.box)).any():
            return
        if self._known(question.box) is not None:
            return
        if not found:  # only its core is empty, or the solver was cut short
            self._empty_cores += floor == math.inf
            self._setbacks[question.box.tobytes()] += floor < math.inf
            region.worth[same] = self._appraise(question.box[None]) / 4 ** self._setbacks[question.box.tobytes()]
        elif question.margin == self._margin:  # what it found is not in the box after all
            self._margin = MARGINS[1] if self._margin == MARGINS[0] else self._margin * 30
            region.keep(~self._empty(region.corners))

    def _extreme(self) -> Question | None:
        """The least of each objective, and then the best of the others that goes with it."""
        axes, scale = np.eye(self._count), self._spans()
        if self._extremes:
            axis = self._extremes.pop(0)
            size = max(self._archive.points[:, axis].min(), 1.0)
            return Question(axes[axis], np.full(self._count, FAR), self._margin, 1e-6 * size)
        axis = self._ends[0]
        if any(each.weights[axis] == 1 and np.all(each.corner == FAR) for each in self._asked):
            return None
        self._ends.pop(0)
        corner = np.where(axes[axis], self._archive.points[:, axis].min() + UNIT, FAR)
        return Question((1 - axes[axis]) / scale, corner, self._margin, ROUGH)

    def _largest(self, over: Callable[[], bool]) -> Question | None:
        region = self._region
        if not len(region.points):
            if self._asked:
                return None
            self._scale = self._spans()
        while not over():
            worth = region.worth.copy()
            for question in self._asked:
                if question.box is not None:
                    worth[self._rows(question.box)] = 0.0
            if not worth.any():
                break
            corner = region.corners[worth.argmax()]
            if (point := self._known(corner)) is None:
                return self._about(corner)
            region.exclude(point)
        return None

    def _about(self, box: Floats) -> Question:
        """A large box is searched from its core, for a point far from those that bound it. A small one is searched
        along one axis, which finds a point and proves that none lies before it in one solve."""
        extent = self._extents(box[None])[0]
        weights = 1 / np.maximum(extent, extent.max() / 100)
        if self._wants_cut(direction := weights / weights.sum()):
            self._directions = np.vstack((self._directions, direction))
            return Question(direction / self._scale, np.full(self._count, FAR), self._margin, ROUGH)
        self._boxes_asked += 1
        patience = 2.0 ** self._setbacks[box.tobytes()]
        if extent.prod() < SMALL**self._count:
            finest = np.argmax([len(np.unique(column)) for column in self._region.points.T])
            return Question(np.eye(self._count)[finest], box, self._margin, UNIT / 100, box, patience)
        core = self._cores(box, extent)
        wasteful = self._empty_cores > SPARE_SOLVES + self._boxes_asked / SPARE_SOLVES
        corner = box if wasteful or self._empty(core[None])[0] else core
        return Question(weights / self._scale, corner, self._margin, ROUGH, box, patience)

    def _wants_cut(self, direction: Floats) -> bool:
        novel = np.abs(self._directions - direction).max(axis=1).min() > NEW_DIRECTION
        return bool(novel and len(self._directions) < 3 * self._count + self._boxes_asked / 4)

    def _rows(self, box: Floats) -> Flags:
        return np.asarray((self._region.corners == box).all(axis=1))

    def _cores(self, corners: Floats, extents: Floats) -> Floats:
        return corners - extents * self._scale / (2 * self._count)

    def _known(self, corner: Floats) -> Floats | None:
        return deepest(self._archive.points, corner, self._scale)

    def _spans(self) -> Floats:
        points = self._archive.points
        span = np.ptp(points, axis=0)
        return np.where(span > 0, span, np.maximum(points[0], 1.0))

    def _appraise(self, corners: Floats) -> Floats:
        worth, unproved = np.zeros(len(corners)), ~self._empty(corners)
        extents = self._extents(corners[unproved])
        hollow = self._empty(self._cores(corners[unproved], extents))
        volume = np.maximum(extents, extents.max(axis=1, keepdims=True) / 100).prod(axis=1)
        worth[unproved] = volume * np.where(hollow, HOLLOW, 1.0)
        return worth

    def _extents(self, corners: Floats) -> Floats:
        """The sides of the part of each box that the points on its faces span, as fractions of the front's."""
        points = self._region.points
        touching = (points <= corners[:, None]).all(axis=2, keepdims=True)
        least = np.where(touching, points, math.inf).min(axis=1, initial=math.inf)
        top = np.where(corners < FAR, corners, self._archive.points.max(axis=0))
        least = np.where(least == corners, self._archive.points.min(axis=0), least)
        return np.maximum((top - least) / self._scale, 1e-9)

    def _empty(self, corners: Floats, proofs: slice = slice(None)) -> Flags:
        tops = _under(corners, self._margin)
        within = (tops[:, None] <= self._ceilings[proofs]).all(axis=2)
        return np.asarray((within & (tops @ self._weights[proofs].T < self._floors[proofs])).any(axis=1))


def _under(corners: Floats, margin: float) -> Floats:
    return corners * (1 - NOISE) - margin
