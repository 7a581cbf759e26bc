import numpy as np
import pytest
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding
from pymoo.operators.survival.rank_and_crowding.metrics import get_crowding_function
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from solvers.evolution.generation import Generation, on_host, standing
from solvers.evolution.gpu.ranking import TILE
from tests.solvers.gpu.host_cupy import DeviceArray


@pytest.fixture(params=["numpy", "cupy"])
def xp(request):
    return np if request.param == "numpy" else request.getfixturevalue("cupy")


def distinct_points(count, objectives, levels, seed=0):
    """With few levels, many are equal in some objective."""
    random = np.random.default_rng(seed)
    return random.permutation(np.unique(random.integers(levels, size=(count, objectives)) / 7, axis=0))


def standing_on_host(xp, points):
    found = standing(xp, xp.asarray(points))
    return on_host(found.rank), on_host(found.crowding), on_host(found.order(xp))


@pytest.mark.parametrize(
    ("count", "objectives", "levels"),
    [(1, 2, 9), (2, 3, 9), (TILE, 2, 10**9), (TILE + 1, 6, 10**9), (900, 2, 40), (700, 3, 12), (600, 5, 4)],
)
def test_ranks_and_crowding_are_pymoos(xp, count, objectives, levels):
    points = distinct_points(count, objectives, levels)
    rank, crowding, _ = standing_on_host(xp, points)
    fronts, expected = NonDominatedSorting().do(points, return_rank=True)
    assert np.array_equal(rank, expected)
    for front in map(np.sort, fronts):
        assert crowding[front] == pytest.approx(get_crowding_function("cd").do(points[front]))


def test_a_chain_has_as_many_fronts_as_points(xp):
    steps = np.random.default_rng(0).permutation(2 * TILE + 5)
    assert np.array_equal(standing_on_host(xp, np.column_stack((steps, steps // 3)) * 1.0)[0], steps)


@pytest.mark.parametrize("objectives", [2, 3, 5])
def test_the_survivors_are_pymoos(xp, objectives):
    points = distinct_points(300, objectives, 10**9)
    population = Population.new(F=points, row=np.arange(300))
    survivors = RankAndCrowding().do(Problem(n_obj=objectives), population, n_survive=150, seed=0)
    assert set(standing_on_host(xp, points)[2][:150]) == set(survivors.get("row"))


def test_repeats_come_last_and_infinite_points_do_no_harm(xp):
    points = np.array([[1, 2], [1, 2], [2, 1], [3, 3], [3, 3], [1, 2], *[[np.inf, np.inf]] * 4])
    rank, crowding, order = standing_on_host(xp, points)
    assert rank.tolist() == [0, 10, 0, 1, 11, 10, 2, 12, 12, 12]
    assert order[:4].tolist() == [0, 2, 3, 6]
    assert not np.isnan(crowding).any()


class Distances:
    """From all genes being 0, and from the first half being 255."""

    def __init__(self, xp):
        self.xp = xp

    def evaluate(self, genomes):
        near, far = genomes[:, 1:5].sum(axis=1) * 1.0, genomes[:, 5:].sum(axis=1) * 1.0
        return self.xp.stack([near + far, 4 * 255 - near + far]).T


def evolved(xp, generations):
    genomes = np.random.default_rng(0).integers(256, size=(40, 9), dtype=np.uint8)
    generation = Generation(Distances(xp), genomes, seed=1)
    for _ in range(generations):
        generation.advance()
    return generation


def test_evolution_closes_in_on_the_front_and_spreads_along_it():
    genomes, points = evolved(np, 400).best()
    assert np.array_equal(points, Distances(np).evaluate(genomes))
    assert len(np.unique(points, axis=0)) == len(points) == 40
    assert points.sum(axis=1).max() < 1100 < evolved(np, 0).best()[1].sum(axis=1).min()
    assert np.ptp(points[:, 0]) > 900


def test_generations_on_the_device_are_the_hosts_and_wait_for_it_once_each(cupy):
    waits = DeviceArray.waits
    generation = evolved(cupy, 10)
    assert DeviceArray.waits - waits == 11
    assert np.array_equal(generation.genomes.get(), evolved(np, 10).genomes)
