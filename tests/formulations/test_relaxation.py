import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from formulations.lowering import lower
from formulations.relaxation.fixing import bound_to_stay, with_fixed
from formulations.relaxation.pooled import PooledProgram
from formulations.relaxation.pricing import Pricing
from formulations.relaxation.supply import Supply
from instances.generator import generate
from tests.formulations.problems import best_goals, random_case
from tests.support.builders import instance, job, node, running, seeds


def supply(problem, caps):
    return Supply(with_fixed(problem, bound_to_stay(problem, caps)))


def priced(problem, caps, *threads):
    pricing = Pricing(supply(problem, caps), caps, *threads)
    for progress in np.linspace(0, 1, 60):
        pricing.adjust(progress, 60)
    return pricing.bound


def least(problem, cost, caps=None, pivots=10**6):
    caps = np.full(problem.goal_count - 1, math.inf) if caps is None else caps
    return PooledProgram(supply(problem, caps), 2000).least(cost, caps, math.inf, pivots, lambda: False)


def least_waiting(nodes, jobs):
    problem = lower(instance(nodes, jobs)).problem
    return least(problem, problem.measures["waiting"].option)


@pytest.mark.parametrize("seed", seeds(60))
def test_no_assignment_passes_a_bound(seed):
    problem, assignments = random_case(seed)
    best = best_goals(assignments)
    for goal in range(1, problem.goal_count):
        caps = np.where(np.arange(problem.goal_count - 1) < goal, best[:-1], math.inf)
        truth = min(found[goal] for _, found in assignments if np.all(found[:-1] <= caps))
        if goal < problem.goal_count - 1:
            cost = (problem.options.tier_cost * (problem.options.tier == goal - 1)).sum(axis=1)
            assert least(problem, cost, caps) <= truth + 1e-9
            assert least(problem, cost, caps, pivots=1) <= truth + 1e-9
        else:
            assert priced(problem, caps) <= truth + 1e-9


def test_shares_that_cannot_pair_up_are_known_to_wait():
    assert least_waiting([node("box", 2)], [job("share", 0.6, count=3)]) == pytest.approx(0.6)


def test_what_a_running_share_leaves_counts():
    jobs = [running("old", 0.5, "box"), job("fits", 0.5), job("too-large", 0.7)]
    assert least_waiting([node("box", 1)], jobs) == pytest.approx(0.7)


def test_gpus_left_over_on_several_nodes_do_not_add_up():
    assert least_waiting([node("box", 3, count=2)], [job("pair", 2, count=3)]) == pytest.approx(2)


def test_a_job_that_must_stay_keeps_its_node_from_being_whole():
    jobs = [running(f"old{i}", 1, f"box-{i}", preemptible=True, priority=1) for i in range(2)]
    jobs += [job("whole", 8), job("high", cpu=1, priority=2)]
    problem = lower(instance([node("box", count=2, cpu=1)], jobs)).problem
    caps = np.array([0.0, *(0.0 if name == "disruption" else math.inf for name in problem.tiers)])
    assert least(problem, problem.measures["waiting"].option, caps) == pytest.approx(8)


def test_whole_nodes_are_not_to_be_had_without_evicting():
    jobs = [running(f"old{i}", 1, f"box-{i}", preemptible=True) for i in range(3)]
    problem = lower(instance([node("box", count=3)], [*jobs, job("whole", 8, priority=1, count=3)])).problem
    caps = np.array([0.0, *(1.0 if name == "disruption" else math.inf for name in problem.tiers)])
    assert least(problem, problem.measures["waiting"].option, caps) == pytest.approx(16, abs=1e-3)


def test_a_rack_holds_only_whole_gangs():
    nodes = [node(f"in-{rack}", count=3, labels={"rack": rack}) for rack in "ab"]
    assert least_waiting(nodes, [job("pair", 8, replicas=2, within="rack", count=3)]) == pytest.approx(16)


def test_gangs_on_like_racks_of_their_own_are_not_counted_together():
    nodes = [node(f"in-{rack}", count=2, labels={"rack": rack}) for rack in "abcdefghijkl"]
    jobs = [job(f"for-{r}", 8, replicas=2, within="rack", node_selector={"rack": r}) for r in "abcdefghijkl"]
    problem = lower(instance(nodes, jobs)).problem
    coarsest = PooledProgram(Supply(problem), most_columns=1)
    assert coarsest.least(problem.measures["waiting"].option, np.full(2, math.inf), math.inf, 999, lambda: False) <= 0


def test_a_bound_rises_to_the_next_value_that_the_tier_can_take():
    assert least_waiting([node("box", 0, cpu=5)], [job("task", cpu=2, weight=1, count=3)]) == pytest.approx(1)


def test_prices_prove_that_only_one_job_gets_the_cheap_node():
    nodes = [node("cheap", 1, price=1), node("dear", 1, price=9)]
    problem = lower(instance(nodes, [job("short", 1, runtime="1h"), job("long", 1, runtime="3h")])).problem
    optimum = (3 * 1 + 3) + (1 * 9 + 1)
    assert 0.99 * optimum <= priced(problem, np.zeros(problem.goal_count - 1)) <= optimum


def test_threads_do_not_change_the_prices():
    problem = lower(generate(60, 0.5, seed=3)).problem
    caps = np.full(problem.goal_count - 1, math.inf)
    with ThreadPoolExecutor(3) as pool:
        assert priced(problem, caps, pool, 3) == pytest.approx(priced(problem, caps), rel=1e-9)
