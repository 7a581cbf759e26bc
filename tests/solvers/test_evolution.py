from dataclasses import replace

import numpy as np
import pytest
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.optimize import minimize

from formulations.checker import check
from formulations.lowering import lower
from formulations.valuation import Valuation, goals
from instances.generator import generate
from optimizer import InputError, pymoo_problem
from solvers import catalogue
from solvers.budget import Budget
from solvers.evolution.eras import era
from solvers.evolution.generation import Generation
from solvers.evolution.nsga2 import nursery_for
from solvers.evolution.on_pymoo import PymooGeneration
from solvers.evolution.swarm import Swarm
from solvers.fronts import catalogue as fronts
from solvers.fronts.archive import Archive, point_of
from solvers.fronts.thinning import spread_order
from solvers.fronts.volume import growth, volume_order
from tests.formulations.problems import best_goals, random_case
from tests.support.builders import seeds

TWO = ("cost", "completion")


@pytest.fixture(scope="module")
def greedy_archive():
    return Archive(catalogue.run("greedy", lower(generate(60, 0.7, 3)).problem, Budget(work=0), 1e-4), TWO)


def in_arrays(nursery, founders, seed):
    return Generation(nursery.evaluator, founders, seed)


@pytest.mark.parametrize("method", [in_arrays, PymooGeneration, Swarm])
def test_each_method_improves_on_a_greedy_plan_with_points_that_are_true(greedy_archive, method):
    problem, nursery = greedy_archive.problem, nursery_for(greedy_archive, Budget(), "cpu")
    ancestors = greedy_archive.members.assignments
    genomes, points, _ = era(nursery, method, ancestors, Budget(work=0.05), np.random.default_rng(0))
    assert points.sum(axis=1).min() < greedy_archive.points.sum()
    for point, plan in zip(points[:5], nursery.assignments(genomes[:5]), strict=True):
        assert point == pytest.approx(point_of(problem, Valuation(problem, plan), TWO))


def test_a_plan_that_is_spelled_out_carries_its_places_to_another_anchor():
    archive = fronts.run("nsga2", lower(generate(60, 0.4, 1)).problem, TWO, Budget(work=0.3), device=None)
    cheap, quick = spread_order(archive.points, 2)
    nursery = nursery_for(archive, Budget(), "cpu")
    genomes = nursery.anchor([archive.members.assignments[row] for row in (cheap, quick)])
    assert nursery.evaluator.evaluate(genomes) == pytest.approx(archive.points[[cheap, quick]])
    genomes[1, 0] = 0
    assert nursery.evaluator.evaluate(genomes)[1, 1] < archive.points[[cheap, quick], 1].mean()


def test_a_swarm_that_is_stuck_slows_down_and_mutates_more(greedy_archive):
    nursery = nursery_for(greedy_archive, Budget(), "cpu")
    swarm = Swarm(nursery, nursery.anchor(greedy_archive.members.assignments * 4), 0)
    before = swarm.inertia, swarm.mutations
    nursery.evaluator.evaluate = lambda genomes: np.full((len(genomes), 2), np.inf)
    swarm.advance()
    assert swarm.inertia < before[0] and swarm.mutations > before[1]


def test_evolution_adds_to_what_the_seeds_reach_and_repeats():
    problem = lower(generate(60, 0.7, 2)).problem
    without, evolved, again = (fronts.run("nsga2", problem, TWO, Budget(work=0.5), d) for d in (None, "cpu", "cpu"))
    assert (without.evaluations, evolved.evaluations > 0) == (0, True)
    assert len(evolved) > len(without)
    assert np.array_equal(evolved.points, again.points)


def test_a_full_cluster_has_a_front_whose_plans_tie_in_every_tier():
    problem = lower(generate(100, 2.5, 1)).problem
    archive = fronts.run("nsga2", problem, TWO, Budget(work=1), "cpu")
    assert len(archive) > 3 and archive.level.any()
    for point, plan in zip(*archive.members, strict=True):
        assert goals(problem, plan)[:-1] == pytest.approx(archive.level)
        assert point == pytest.approx(point_of(problem, Valuation(problem, plan), TWO))


def test_every_cut_holds_for_every_plan_that_is_level():
    binding = 0
    for seed in seeds(25):
        problem, valid = random_case(seed)
        names = tuple(problem.measures)[:2]
        archive = fronts.run("nsga2", replace(problem), names, Budget(work=0.05, seed=seed), "cpu")
        level = [plan for plan, found in valid if np.all(found[:-1] <= archive.level + 1e-6)]
        points = np.array([point_of(problem, Valuation(problem, plan), names) for plan in level])
        assert archive.level == pytest.approx(best_goals(valid)[:-1], abs=1e-5)
        for cut in archive.cuts:
            assert (points @ cut.weights).min() >= cut.value - 1e-7
            binding += cut.value > 0
    assert binding


def test_the_volume_order_passes_over_a_point_that_gains_next_to_nothing():
    points = np.array([[0, 10], [10, 0], [9.9, 0.001], [3, 3], [0.01, 6.9]])
    assert volume_order(points, 4).tolist() == [0, 1, 3, 4]
    assert growth(points[:2], points[[0, 1, 3]]) == pytest.approx(0.49 / 0.7, abs=0.04)


def test_any_pymoo_algorithm_runs_on_an_instance():
    instance = generate(20, 0.7, 1)
    problem = pymoo_problem(instance, "cost,completion", work_limit=0.1)
    result = minimize(problem, SMSEMOA(pop_size=20), ("n_gen", 3), seed=0, save_history=True)
    for x, point in [*zip(result.X, result.F, strict=True), (problem.seeds[0], problem.evaluate(problem.seeds[0]))]:
        plan = problem.plan(x)
        assert check(instance, plan).valid
        assert all(plan.objectives[name] <= value + 1e-6 for name, value in zip(TWO, point, strict=True))
    with pytest.raises(InputError, match="one individual"):
        problem.plan(result.pop.get("X"))
