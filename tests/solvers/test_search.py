import itertools
import math
from contextlib import closing

import numpy as np
import pytest

from formulations.lowering import lower
from formulations.valuation import goals
from instances.generator import generate
from solvers import catalogue
from solvers.budget import Budget
from solvers.greedy import greedy
from solvers.record import Record, better
from solvers.search.annealing import anneal, make_aim
from solvers.search.campaign import Campaign, Recipe
from solvers.search.menu import Taste, make_menu
from solvers.search.team import Team
from tests.formulations.problems import best_goals, random_case
from tests.support.builders import seeds


def hot_aim(problem, focus):
    aim = make_aim(focus, len(problem.tiers))
    aim.temperature, aim.reach, aim.worth_weight, aim.enough = 5.0, 5.0, 0.1, -1.0
    return aim


def assert_books_balance(walker):
    """The recount also raises unless the assignment is valid."""
    assert walker.goals() == pytest.approx(goals(walker.problem, walker.assignment()), rel=1e-7, abs=1e-6)


def wander(problem, moves):
    walker = greedy(problem)
    assert_books_balance(walker)
    menu = make_menu(walker.state, Taste(tidiness=0.1))
    for focus in (0, len(problem.tiers)) * 3:
        before = walker.goals()
        anneal(walker.state, hot_aim(problem, focus), menu, menu, moves)
        assert_books_balance(walker)
        assert not better(np.append(before[: focus + 1], 0), np.append(walker.goals()[: focus + 1], 0))


@pytest.mark.parametrize("seed", seeds(100))
def test_every_primitive_is_kept_track_of(seed):
    wander(random_case(seed)[0], moves=60)


@pytest.mark.parametrize("seed", [182, 197])
def test_a_gang_on_one_node_still_needs_the_label_that_its_part_is_within(seed):
    assert_books_balance(greedy(random_case(seed)[0]))


@pytest.mark.parametrize("seed", seeds(6))
def test_every_feature_is_kept_track_of(seed):
    wander(lower(generate(30, 1.5, seed, additions="all")).problem, moves=400)


def test_tiny_problems_are_nearly_all_solved_to_the_optimum():
    missed = 0
    for seed in range(60):
        problem, assignments = random_case(seed)
        found = catalogue.run("search", problem, Budget(work=0.02, seed=seed), 1e-6).goals
        missed += found != pytest.approx(best_goals(assignments), abs=1e-5)
    assert missed <= 2


@pytest.mark.parametrize("additions", [(), "all"])
def test_threads_that_divide_the_cluster_put_it_together_again(additions):
    problem = lower(generate(150, 1.0, seed=1, additions=additions)).problem
    walker = greedy(problem)
    start, menu = walker.goals(), make_menu(walker.state, Taste())
    aim = make_aim(len(problem.tiers), len(problem.tiers))
    aim.reach = 1.0
    with closing(Team(walker, threads=3, seed=0)) as team:
        for threads in (3, 2, 1, 3):
            assert team.round(aim, menu, menu, threads, moves=500) >= 500 * threads
            assert_books_balance(walker)
    assert better(walker.goals(), start)


def test_a_cycle_ends_though_time_passes_between_two_looks_at_the_clock(monkeypatch):
    walker = greedy(problem := lower(generate(20, 1.0)).problem)
    record = Record(problem, walker.assignment(), walker.goals())
    with closing(Campaign(record, Budget(math.inf), walker, lambda: 0)) as campaign:
        readings, rounds = iter([0.1, 0.09]), itertools.count()
        monkeypatch.setattr(campaign.meter, "left", lambda: next(readings, 0.0))
        recipe = Recipe(hot_aim(problem, len(problem.tiers)), campaign.plain_menu, campaign.plain_menu, 1.0, 1.0)
        campaign.cool(record, 5.0, lambda: recipe if next(rounds) < 10 else None)
    assert next(rounds) == 1


def test_no_input_makes_the_search_compile_again():
    for problem in random_case(0)[0], lower(generate(10, 2, additions="all")).problem, lower(generate(1, 0.1)).problem:
        catalogue.run("search", problem, Budget(work=0.01), 0.0)
    assert len(anneal.__wrapped__.signatures) == 1
