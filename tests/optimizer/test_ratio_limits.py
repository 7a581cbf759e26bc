import logging

import pytest

from formulations.checker import check
from instances.generator import generate
from instances.policy_files import to_policy, with_policy
from instances.reading import parse, to_instance
from optimizer import InputError, LimitError, solve
from optimizer.explain import explain
from optimizer.exporting import model_text
from tests.support.builders import instance, job, node, nodes_of, seeds
from tests.support.tiny import tiny_instance, tiny_plans

# A job of 12 hours on `slow`. Costs: 12, 15 and 24. Hours: 12, 6 and 2.
TYPES = {"slow": {"speed": 1}, "brisk": {"speed": 2}, "fast": {"speed": 6}}
NODES = [node(name, 1, gpu_type=name, price=price) for name, price in zip(TYPES, (1, 2.5, 12), strict=True)]


def epoch(limits, **fields):
    policy = {"weights": {"completion": 10}, "limits": limits}
    return instance(NODES, [job("train", 1, runtime="12h", **fields)], gpu_types=TYPES, policy=policy)


def limited(base, limits):
    return with_policy(base, to_policy({"limits": limits}))


def solved(problem, **options):
    plan = solve(problem, **{"work_limit": 0.05, **options})
    assert check(problem, plan).faults == ()
    return plan


def stated(plan):
    return {each.name: (pytest.approx(each.least), pytest.approx(each.limit)) for each in plan.ratio_limits}


def test_every_solver_takes_the_best_plan_within_the_ratio(solver):
    plan = solved(epoch({"cost": {"times_least": 1.3}}), solver=solver)
    assert nodes_of(plan.placements) == {"train": ["brisk"]}
    assert stated(plan) == {"cost": (12, 15.6)}


@pytest.mark.parametrize(
    ("limit", "where"),
    [
        ({"times_least": 1}, "slow"),
        ({"times_least": 1.25}, "brisk"),
        ({"times_least": 2}, "fast"),
        ({"plus": 3}, "brisk"),
        ({"times_least": 1.5, "plus": 6}, "fast"),
        ({"times_least": 2, "at_most": 20}, "brisk"),
    ],
)
def test_the_limit_follows_from_the_least(limit, where):
    plan = solved(epoch({"cost": limit}), work_limit=1)
    assert (nodes_of(plan.placements), plan.status) == ({"train": [where]}, "optimal")


def test_the_least_is_of_plans_that_are_as_good_in_the_tiers():
    plan = solved(epoch({"cost": {"times_least": 1}}, deadline="7h"))
    assert (nodes_of(plan.placements), plan.objectives["missed"]) == ({"train": ["brisk"]}, 0)
    assert stated(plan) == {"cost": (15, 15)}


@pytest.mark.parametrize(("limit", "where"), [({"times_least": 5}, "slow"), ({"plus": 1}, "fast")])
def test_only_plus_gives_room_above_a_least_of_zero(limit, where):
    wish = [{"weight": 1, "match": [{"key": "calm", "operator": "Exists"}]}]
    nodes = [NODES[0] | {"labels": {"calm": "yes"}}, *NODES[1:]]
    problem = to_instance(epoch({"affinity": limit}, prefer=wish).to_document() | {"nodes": nodes})
    assert nodes_of(solved(problem).placements) == {"train": [where]}


def test_limits_that_conflict_are_loosened_and_cost_no_tier(solver, caplog):
    with caplog.at_level(logging.WARNING, "berth"):
        plan = solved(epoch({"cost": {"times_least": 1}, "completion": {"times_least": 1}}), solver=solver)
    assert (nodes_of(plan.placements), plan.status) == ({"train": ["fast"]}, "feasible")
    assert stated(plan) == {"cost": (12, 24), "completion": (2, 2)}
    assert [each.name for each in plan.ratio_limits if each.loosened] == ["cost"]
    assert "the one on cost was loosened from 12 to 24" in caplog.text


def test_an_absolute_limit_that_cannot_be_met_is_still_an_error():
    with pytest.raises(LimitError, match="no plan can meet them") as error:
        solve(epoch({"cost": {"times_least": 2, "at_most": 5}}), work_limit=1)
    assert [each.name for each in error.value.plan.unmet_limits] == ["cost"]


def test_with_no_time_the_limit_still_holds():
    plan = solved(epoch({"cost": {"times_least": 1.1}}), work_limit=None, time_limit=0)
    assert nodes_of(plan.placements) == {"train": ["slow"]}


def test_a_larger_epoch_uses_the_room_that_the_ratio_gives_and_repeats():
    base = with_policy(generate(60, 0.5, seed=3), to_policy({"weights": {"completion": 100}}))
    free, least, held, again = (
        solved(limited(base, limits), solver="search", work_limit=0.3)
        for limits in ({}, {"cost": {"times_least": 1}}, *[{"cost": {"times_least": 1.05}}] * 2)
    )
    assert least.objectives["cost"] < held.objectives["cost"] < free.objectives["cost"]
    assert free.score < held.score < least.score
    assert held.placements == again.placements


@pytest.mark.parametrize("seed", seeds(24))
def test_the_plan_is_the_best_that_brute_force_finds_within_the_ratio(seed):
    name = ("cost", "completion", "fragmentation", "spend")[seed % 4]
    base, plans = tiny_instance(seed, False), [figures for _, figures in tiny_plans(seed, False)]
    if plans[0].unmet_limits:
        return
    level = [each for each in plans if each.goals[:-1] == plans[0].goals[:-1]]
    least = min(each.limited(name) for each in level)
    best = min(each.score for each in level if each.limited(name) <= 1.02 * least + 1e-6)
    problem = limited(base, {name: {"times_least": 1.02}})
    plan = solved(problem, work_limit=2)
    assert check(problem, plan).figures.tiers == plans[0].tiers
    assert (plan.status, plan.ratio_limits[0].least) == ("optimal", pytest.approx(least, rel=1e-4, abs=1e-6))
    assert plan.score == pytest.approx(best, rel=1e-4, abs=1e-6)
    assert (plan.bounds.score or 0) <= best + 1e-6


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"least": 16, "limit": 20.8}, "ratio_limits[0].least: 16 is above the plan's own 15"),
        ({"least": 10, "limit": 13}, "ratio_limits[0].limit: the plan's cost is 15, above the limit of 13"),
        ({"limit": 30}, "ratio_limits[0].limit: it is stated as 30, but the policy gives 15.6"),
        ({"loosened": True}, "ratio_limits[0].loosened: the limit is not above the 15.6"),
        ({"limit": 30, "loosened": True}, "status: it is called optimal, but a ratio limit was loosened"),
        ({"name": "sla"}, 'ratio_limits: "sla" is listed, but is not under a ratio limit'),
    ],
)
def test_the_checker_finds_a_misstated_ratio(change, fault):
    problem = epoch({"cost": {"times_least": 1.3}})
    plan = solved(problem, work_limit=1)
    wrong = plan.model_copy(update={"ratio_limits": (plan.ratio_limits[0].model_copy(update=change),)})
    assert str(check(problem, wrong).faults[0]).startswith(fault)


def test_a_runner_up_that_scores_less_is_said_to_pass_the_limit():
    runner_up = explain(epoch({"cost": {"times_least": 1}}), "train", work_limit=0.5).runner_up
    assert runner_up.message == 'The runner-up is to run it on "brisk", which is past the ratio limit on cost.'


def test_an_exported_model_has_the_limit_that_the_plan_states():
    problem = epoch({"cost": {"times_least": 1.5}})
    plan = solved(problem)
    assert model_text(problem, "lp", lambda: plan) == model_text(epoch({"cost": 18}), "lp", lambda: plan)


def test_ratios_read_back_and_change_no_other_digest():
    problem = epoch({"cost": {"times_least": 1}, "sla": {"plus": 2, "at_most": 9}, "spend": 3})
    assert (
        to_instance(problem.to_document()).digest == problem.digest != epoch({"cost": 1, "sla": 9, "spend": 3}).digest
    )
    assert (
        parse(b"policy: {limits: {cost: 3}}").digest
        == "sha256:e2f0129955d39b6f06e8b980816d298373621829f982e3cdf0894d1eb9af97f5"
    )


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"cost": {"times_least": 0.9}}, "policy.limits.cost.times_least: must be 1 or more, not 0.9"),
        ({"cost": {"time_least": 2}}, 'policy.limits.cost.time_least: unknown field; did you mean "times_least"?'),
        ({"cost": {"at_most": 2}}, "policy.limits.cost: needs times_least or plus"),
        ({"cost": -1}, "policy.limits.cost: must be 0 or more, not -1"),
        ({"moves": {"times_least": 2}}, "policy.limits: the limit on moves is a count, and cannot be a ratio"),
    ],
)
def test_a_bad_ratio_is_refused(limits, message):
    with pytest.raises(InputError) as error:
        epoch(limits)
    assert [str(flaw)[: len(message)] for flaw in error.value.flaws] == [message]
