import itertools
import math

import numpy as np
import pytest

from solvers.fronts.archive import Cut
from solvers.fronts.distance import gap
from solvers.fronts.region import FAR, Region


def cut(weights, value):
    return Cut(np.array(weights, float), value, np.zeros(1))


def case(seed, count, size):
    """Every other case is of small whole numbers, which tie."""
    draw = np.random.default_rng(seed)
    points = draw.dirichlet(np.ones(count), size) * 8 + 1
    points = points.round() if seed % 2 else points * 10.0 ** draw.integers(-3, 4, count)
    weights = draw.random((seed % 7, count)) * (draw.random((seed % 7, count)) < 0.7) / points.max(axis=0)
    return points, [cut(row, (points @ row).min() * draw.uniform(0.9, 1)) for row in weights]


def empty_boxes(points):
    grid = np.array(list(itertools.product(*({*column, FAR} for column in points.T))))
    return grid[~(points < grid[:, None]).all(axis=2).any(axis=1)]


def by_bisection(points, cuts):
    """The largest g for which the cuts allow something g below the corner of a box with no point in it."""
    corners, low, high = empty_boxes(points), 0.0, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        y = corners - middle * points.max(axis=0)
        allowed = np.all([(y >= 0).all(axis=1), *(y @ each.weights >= each.value for each in cuts)], axis=0)
        low, high = (middle, high) if allowed.any() else (low, middle)
    return high


@pytest.mark.parametrize(("count", "size"), [(2, 60), (3, 25), (4, 8), (6, 4)])
@pytest.mark.parametrize("seed", range(7))
def test_the_gap_is_that_of_brute_force_and_no_less_when_cut_short(seed, count, size):
    points, cuts = case(seed, count, size)
    least = by_bisection(points, cuts)
    assert gap(points, cuts, math.inf) == pytest.approx(least, abs=1e-9)
    assert least - 1e-9 <= gap(points, cuts, 0.0) <= 1


@pytest.mark.parametrize(("count", "size"), [(2, 20), (3, 10), (5, 4)])
@pytest.mark.parametrize("seed", range(4))
def test_the_region_is_the_largest_boxes_with_no_point_in_them(seed, count, size):
    points, region = case(seed, count, size)[0], Region(count, lambda corners: np.ones(len(corners)))
    for point in points:
        region.exclude(point)
    boxes = empty_boxes(points)
    largest = boxes[(boxes[:, None] <= boxes).all(axis=2).sum(axis=1) == 1]
    assert sorted(region.corners.tolist()) == sorted(largest.tolist())


def test_the_gap_is_a_fraction_of_each_objectives_size():
    ends = np.array([[0.0, 1000.0], [10.0, 0.0]])
    assert gap(ends, [cut([100, 1], 1000)], 1.0) == pytest.approx(0.5)  # (5, 500) may be there
    assert gap(ends, [], 1.0) == 1
    assert gap(np.array([[3.0, 4.0]]), [cut([1, 0], 3), cut([0, 1], 4)], 1.0) == 0


def test_an_objective_that_is_always_zero_plays_no_part():
    assert gap(np.array([[0.0, 10.0]]), [cut([0, 1], 9), cut([1, 1], 10)], 1.0) == pytest.approx(0.1)
    assert gap(np.zeros((1, 2)), [], 1.0) == 0
