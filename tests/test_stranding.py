"""`expected` and `stranding`: figures worked by hand, what plans do about them, and solvers against brute force."""

import itertools
import random
from functools import cache

import numpy as np
import pytest

from formulations.checker import check, check_front, evaluate
from formulations.lowering import lower
from formulations.standing import standing
from formulations.valuation import goals
from instances.errors import InputError
from optimizer import Runner, gpu_worth, pareto, solve, whatif
from optimizer.report.merits import Merit, Merits
from solvers.greedy import greedy
from tests.support.builders import decisions, instance, job, node, running, seeds
from tests.support.tiny import valid_plans

T4, TPU = {"gpu_type": "T4"}, {"gpu_type": "v5"}
ONE = {"gpus": 1}


@pytest.mark.parametrize(
    ("nodes", "jobs", "expected", "stranded"),
    [
        pytest.param([node("a", 2)], [running("r", 0.7, "a")], [{"gpus": 0.5}], 0.3, id="a sliver"),
        pytest.param([node("a", 2)], [running("r", 0.7, "a")], [{"gpus": 0.3}], 0, id="a piece that just fits"),
        pytest.param([node("a", 2)], [running("r", 0.2, "a")], [ONE], 0.8, id="a shared device is not whole"),
        pytest.param([node("a", 4)], [running("r", 1, "a")], [{"gpus": 4}], 3, id="too few devices"),
        pytest.param([node("a", 4)], [running("r", 1, "a")], [{"gpus": 4}, ONE | {"count": 2}], 1, id="by count"),
        pytest.param([node("a", 4, cpu=3)], [], [ONE | {"cpu": 4}], 4, id="too few cores for one"),
        pytest.param([node("a", 4, cpu=8)], [], [ONE | {"cpu": 4}], 1, id="cores for two, and half of the rest"),
        pytest.param(
            [node("a", 4, memory=10)], [running("r", 0, "a", memory=7)], [ONE | {"memory": 2}], 1.25, id="memory"
        ),
        pytest.param(
            [node("a", 1, cpu=1)], [running("r", 0, "a", cpu=2)], [ONE, ONE | {"cpu": 1}], 0.75, id="overfilled"
        ),
        # 1 / 8 against 1 / 2: the shape that takes any type has a chance of a fifth.
        pytest.param([node("a", 6), node("t", 2, **T4)], [], [ONE, ONE | {"gpu_types": ["T4"]}], 4.8, id="scarcity"),
        pytest.param([node("a", 1), node("t", 4, **TPU)], [], [ONE], 4, id="another kind"),
        pytest.param([node("a", 2), node("c", 1, state="cordoned")], [], [{"gpus": 2}], 0, id="cordoned"),
        pytest.param([node("a", 2), node("l", 1, state="launchable")], [], [{"gpus": 2}], 1, id="launchable"),
        pytest.param([node("a", 2)], [], [ONE, {"cpu": 9}, ONE | {"gpu_types": ["H100"]}], 0, id="never on these GPUs"),
        pytest.param([node("a", 2)], [running("r", 0.7, "a")], [], 0, id="nothing expected"),
    ],
)
def test_worked_by_hand(nodes, jobs, expected, stranded):
    epoch = instance(nodes, jobs, expected=expected, gpu_types={"v5": {"kind": "tpu"}})
    figures, problem = evaluate(epoch, decisions()), lower(epoch).problem
    assert figures.objectives["stranding"] == pytest.approx(stranded)
    assert goals(problem, problem.fallback())[-1] == pytest.approx(figures.score)
    assert solve(epoch, work_limit=0.01).objectives["stranding"] == pytest.approx(stranded)


def place(epoch, solver):
    (placement,) = solve(epoch, solver=solver, work_limit=0.02, threads=1).placements
    return placement.replicas[0].node, *placement.replicas[0].gpus


def test_a_scarce_type_is_kept_for_those_that_need_it(solver):
    nodes, jobs = [node("t", 1, **T4), node("a", 4)], [job("any", 1)]
    assert place(instance(nodes, jobs), solver)[0] == "t"
    assert place(instance(nodes, jobs, expected=[ONE, ONE | {"gpu_types": ["T4"]}]), solver)[0] == "a"


def test_a_share_leaves_a_piece_that_is_of_use_and_not_the_smallest(solver):
    jobs = [running("r", 0.5, ("a", 0)), running("s", 0.2, ("a", 1)), job("new", 0.3)]
    assert place(instance([node("a", 2)], jobs, expected=[{"gpus": 0.5}]), solver) == ("a", 1)


def test_a_job_without_gpus_leaves_the_cores_that_free_gpus_need(solver):
    nodes = [node("a", 2, cpu=8), node("b", 2, cpu=16)]
    epoch = instance(nodes, [running("r", 1, "a"), job("build", cpu=8)], expected=[ONE | {"cpu": 4}])
    assert place(epoch, solver) == ("b",)


def test_no_job_waits_for_the_sake_of_those_expected(solver):
    epoch = instance([node("a", 8)], [job("small", 0.1)], expected=[{"gpus": 8}])
    assert place(epoch, solver)[0] == "a"


def test_a_mix_that_can_do_nothing_is_pointed_out():
    assert '"T5" is on no node' in instance([node("t", **T4)], [], expected=[ONE | {"gpu_types": ["T5"]}]).warnings[0]
    assert "has no effect" in instance([node("a")], [], expected=[{"cpu": 1}]).warnings[0]
    with pytest.raises(InputError, match=r"expected\[0\].*asks for no GPUs"):
        instance([node("a")], [], expected=[{"gpu_types": ["A100"]}])


def test_a_vanishing_count_does_not_overflow():
    epoch = instance([node("a", 2, cpu=4)], [job("j", 1)], expected=[ONE, ONE | {"cpu": 0.001, "count": 1e-315}])
    assert solve(epoch, solver="milp", work_limit=1, threads=1).status == "optimal"


def scarce(*jobs, **policy):
    nodes = [node("t", 2, price=1, **T4), node("a", 6, price=20)]
    return instance(nodes, jobs or [job("any", 1)], expected=[ONE, ONE | {"gpu_types": ["T4"]}], policy=policy)


@pytest.mark.parametrize(("weight", "merit"), [(100, Merit.LEAST_WANTED), (0, Merit.CHEAPEST)])
def test_the_summary_says_why_a_job_is_on_the_dearer_type(weight, merit):
    epoch = scarce(weights={"stranding": weight})
    plan = solve(epoch, work_limit=0.02, threads=1)
    assert Merits(standing(epoch), plan).of(plan.placements[0], 1) == [merit]


def test_an_optional_job_may_fill_a_stranded_gpu_at_a_loss():
    assert place(scarce(job("spare", 1, value=0.1)), "search")[0] == "a"


def test_an_idle_node_does_not_make_a_cluster_worse():
    _, added, dearer = whatif(scarce(), "add a", "price +20%", work_limit=0.05, runner=Runner(1)).scenarios
    assert (added.difference.verdict, dearer.difference.verdict) == ("incomparable", "beyond_gap")


def test_no_gpu_is_worth_less_than_nothing_for_those_that_it_strands():
    result = gpu_worth(scarce(), work_limit=0.05, runner=Runner(1))
    assert min(each.worth for each in result.additions) >= 0
    assert "without `expected`" in result.notes[0]


def random_epoch(rng, node_count, job_count, **policy):
    def shape():
        gpus = rng.choice([0, 0.25, 0.3, 0.5, 0.7, 1, 1, 2])
        typed = {"gpu_types": [rng.choice(["T4", "A100"])]} if gpus and rng.random() < 0.3 else {}
        return {"gpus": gpus, "cpu": rng.choice([0, 1, 2.5, 4]), "memory": rng.choice([0, "1Gi", "3G"]), **typed}

    sizes = [{"cpu": rng.choice([4, 7, 12]), "memory": "8Gi", "price": rng.choice([0, 5])} for _ in range(node_count)]
    nodes = [node(f"n{at}", rng.choice([2, 3]), **rng.choice([T4, {}]), **size) for at, size in enumerate(sizes)]
    held = [
        running(f"r{at}", rng.choice([0.3, 0.8]), ("n0", 0), cpu=rng.choice([1, 3]), preemptible=rng.random() < 0.5)
        for at in range(2)
    ]
    jobs = [{"name": f"j{at}", "priority": 1, **shape()} for at in range(job_count)]
    expected = [shape() | {"count": rng.choice([1, 4])} for _ in range(4)]
    return instance(nodes, held + jobs, expected=[*expected, ONE], policy=policy)


@cache
def tiny(seed):
    epoch = random_epoch(random.Random(seed), 2, 2)
    return epoch, [figures for _, figures in valid_plans(epoch)]


@pytest.mark.parametrize(("seed", "name"), list(itertools.product(seeds(8), ["cpsat", "milp", "search"])))
def test_solvers_reach_the_optimum_and_bounds_hold(seed, name):
    epoch, (best, *_) = tiny(seed)
    plan = solve(epoch, solver=name, work_limit=0.1 if name == "search" else 2, threads=1)
    verdict = check(epoch, plan)
    assert verdict.faults == ()
    assert verdict.figures.goals == pytest.approx(best.goals, rel=1.01e-4, abs=1e-6)
    assert (plan.bounds.score or 0) <= best.score + 1e-6
    assert plan.status == "optimal" or name == "search"


@pytest.mark.parametrize("name", ["exact", "nsga2"])
@pytest.mark.parametrize("seed", seeds(3))
def test_it_can_be_traded_on_a_front(seed, name):
    epoch, every = tiny(seed)
    front = pareto(epoch, ["cost", "stranding"], solver=name, work_limit=2 if name == "exact" else 0.05)
    assert check_front(epoch, front).valid
    level = [each.objectives for each in every if each.tiers == every[0].tiers]
    least = [min(each[objective] for each in level) for objective in front.objectives]
    assert np.min(front.points, axis=0) == pytest.approx(least, abs=1e-5)


@pytest.mark.parametrize("name", ["cpsat", "milp", "search", "nsga2"])
def test_it_can_be_limited(name):
    nodes, expected = [node("t", 1, **T4), node("a", 1, price=9)], [ONE | {"gpu_types": ["T4"]}]
    policy = {"weights": {"stranding": 0}}
    assert place(instance(nodes, [job("any", 1)], expected=expected, policy=policy), name)[0] == "t"
    policy["limits"] = {"stranding": 0.5}
    assert place(instance(nodes, [job("any", 1)], expected=expected, policy=policy), name)[0] == "a"


@pytest.mark.parametrize("seed", seeds(3))
def test_the_search_and_the_recount_and_the_checker_agree(seed):
    epoch = random_epoch(random.Random(seed), 30, 60)
    lowered = lower(epoch)
    walker = greedy(lowered.problem)
    checked = evaluate(epoch, lowered.decisions(walker.assignment())).score
    assert walker.goals()[-1] == pytest.approx(checked) == goals(lowered.problem, walker.assignment())[-1]
