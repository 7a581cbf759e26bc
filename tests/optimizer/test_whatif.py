import random

import pytest

import optimizer
from formulations.checker import check
from optimizer.batches import Runner
from optimizer.whatif.comparing import whatif
from optimizer.whatif.judging import difference
from optimizer.whatif.sides import Side
from optimizer.whatif.trials import Effort, Trial, attempt
from tests.support.brute_force import valid_plans
from tests.support.builders import instance, job, node, running, seeds

TWO = instance([node("box", 1, count=2, price=3)], [job("work", 1, count=3)])


def against(base, other, **settings):
    comparison = whatif(base, other, work_limit=0.05, **{"solver": "search"} | settings)
    assert all(check(each.instance, each.plan).valid for each in comparison.scenarios)
    return comparison.scenarios[1]


def test_one_more_node_starts_the_job_that_waited_and_changes_no_other():
    result = against(TWO, "add 1 box")
    found = result.difference
    assert (result.hourly_price, found.verdict, found.better, found.waiting.change) == (9, "beyond_gap", True, -1)
    assert found.score.verdict == "incomparable"  # since a tier decides
    assert [(each.before.outcome, each.after.outcome, each.after.nodes) for each in found.jobs] == [
        ("waiting", "placed", ("box-2",))
    ]


def test_a_price_changes_the_score_by_what_the_jobs_pay():
    found = against(TWO, "price 5", solver="auto").difference
    assert (found.verdict, found.better, found.score.change) == ("beyond_gap", False, pytest.approx(3 * 2))


def test_a_difference_that_no_bound_proves_is_within_the_gap():
    found = against(TWO, "add 1 box", solver="greedy").difference
    assert (found.verdict, found.better, found.waiting.verdict) == ("within_gap", True, "within_gap")


def test_the_hourly_price_counts_idle_launched_and_owned_nodes():
    nodes = [
        node("idle", 0, price=1),
        node("owned", 0, fixed_price=10),
        node("cloud", 1, count=2, price=100, state="launchable"),
    ]
    assert against(instance(nodes, [job("work", 1)]), "demand 2").hourly_price == 211
    assert against(instance(nodes, [job("work", 1)]), "demand 0").hourly_price == 11


@pytest.mark.parametrize("seed", range(4))
def test_nodes_that_nothing_needs_make_no_difference(seed):
    base = instance([node("box", 2, count=4, price=3)], [job("work", 1, count=5)])
    found = against(base, "add 3 box", seed=seed).difference
    assert (found.verdict, found.jobs) == ("same", ())


def test_a_scenarios_further_search_is_not_taken_for_its_effect():
    rng = random.Random(1)
    jobs = [job(f"j{at}", rng.randint(1, 5), cpu=rng.randint(1, 40), runtime=rng.randint(1, 9999)) for at in range(600)]
    base = instance([node(f"n{at}", cpu=64, price=rng.randint(1, 9)) for at in range(150)], jobs)
    comparison = whatif(base, "add 1 cpu=1m", solver="search", work_limit=0.05)
    assert all(check(each.instance, each.plan).valid for each in comparison.scenarios)
    assert comparison.scenarios[0].plan.status == "feasible"
    assert (comparison.scenarios[1].difference.verdict, comparison.scenarios[1].difference.jobs) == ("same", ())


def test_a_copy_never_takes_the_place_of_its_original():
    base = instance([node("box", 4, count=2)], [job("a", 3), job("b", 1), job("c", 2), job("d", 2, priority=1)])
    for seed in range(4):
        plan = against(base, "demand 3", seed=seed).plan
        placed = {each.job for each in plan.placements}
        assert all(name.split("+")[0] in placed for name in placed)


@pytest.mark.parametrize(("change", "cause"), [("demand 2", "The jobs"), ("policy weights.cost=0", "The policies")])
def test_scores_of_other_jobs_or_policies_do_not_compare(change, cause):
    found = against(TWO, change).difference
    assert (found.verdict, found.better, found.score.verdict) == ("incomparable", None, "incomparable")
    assert found.summary.startswith(cause)


def test_losing_the_only_node_that_suits_a_job_is_no_gain():
    base = instance(
        [node("large", 8, price=9), node("small", 1)], [job("wide", 8, queue="q")], queues={"q": {"max": 1}}
    )
    result = against(base, "remove large")
    assert result.plan.score == 0
    assert (result.difference.verdict, result.difference.better) == ("incomparable", None)


def test_nor_is_losing_the_only_node_that_could_meet_a_deadline():
    nodes = [node("fast", 1), node("slow", 1, gpu_type="T4")]
    jobs = [job("due", 1, runtime={"A100": "1h", "T4": "3h"}, deadline="2h", count=2)]
    result = against(instance(nodes, jobs), "remove fast")
    assert result.plan.objectives["missed"] == 0
    assert (result.difference.verdict, result.difference.better) == ("incomparable", None)


def test_limits_that_cannot_be_met_are_a_result():
    base = instance([node("box", price=3)], [running("busy", 1, "box")], policy={"limits": {"spend": 4}})
    result = whatif(base, "price x2", work_limit=0.05).scenarios[1]
    assert "spend is 6, over its limit of 4" in result.unmet
    assert (result.difference.better, [each.name for each in result.plan.unmet_limits]) == (False, ["spend"])


def test_the_result_is_the_same_on_any_runner_and_when_resumed(tmp_path):
    runners = [None, Runner(2, resume=tmp_path), Runner(1, resume=tmp_path)]
    others = ["add 1 box", "demand 2", {"base": TWO}]
    results = [optimizer.whatif(TWO, *others, solver="search", work_limit=0.05, runner=each) for each in runners]
    assert len({each.model_dump_json() for each in results}) == 1
    assert [each.name for each in results[0].scenarios] == ["base", "add 1 box", "demand 2", "base (2)"]
    assert len(list(tmp_path.iterdir())) == 3


def test_what_is_called_beyond_the_gap_holds_for_the_best_plans_there_are():
    """With searches too short to find those plans every time."""
    claims = 0
    for rng in map(random.Random, seeds(12)):
        jobs = [
            job(f"j{index}", rng.randint(1, 3), runtime=rng.randint(1, 9) * 3600, priority=rng.randint(0, 1))
            for index in range(4)
        ]
        nodes = [[node(f"n{at}", rng.randint(3, 5), price=rng.randint(1, 9)) for at in range(2)] for _ in range(2)]
        epochs = [instance(each, jobs) for each in nodes]
        efforts = [Effort(rng.choice(["greedy", "search", "search"]), work_limit=0.002) for _ in epochs]
        sides = [Side(epoch, attempt(Trial(epoch, effort))) for epoch, effort in zip(epochs, efforts, strict=True)]
        found = difference(*sides)
        if found.verdict == "beyond_gap" and "among plans" not in found.summary:
            base, other = (valid_plans(epoch)[0][1].goals for epoch in epochs)
            assert (other < base) == found.better
            claims += 1
    assert claims >= 3
