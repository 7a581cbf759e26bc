import json
import random
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

from formulations.checker import check_front, evaluate
from formulations.lowering import lower
from instances.front import remaining_ranking
from instances.generator import generate
from instances.policy import OBJECTIVES
from instances.reading import parse_front, to_instance
from instances.writing import to_json
from optimizer import InputError, LimitError, pareto, pymoo_problem, solve
from optimizer.fronts import drafting
from optimizer.planning import Planner
from solvers.budget import Budget
from solvers.catalogue import run
from solvers.fronts.catalogue import NAMES
from solvers.fronts.sparing import Sparer
from tests.support.builders import instance, job, node, seeds
from tests.support.tiny import mixed_instance, tiny_cases, tiny_document, tiny_instance, tiny_plans

every_solver = pytest.mark.parametrize("solver", NAMES)
LADDER = [(2.0, 1.0), (3.0, 0.5), (4.0, 0.25), (5.0, 0.2), (6.0, 0.125), (7.0, 0.1)]  # cost, and completion


def ladder(**sections):
    """One job, and a node for each point."""
    types = {f"T{cost:g}": {"speed": 1 / hours} for cost, hours in LADDER}
    nodes = [node(f"n{cost:g}", 1, gpu_type=f"T{cost:g}", price=cost / hours) for cost, hours in LADDER]
    return instance(nodes, [job("train", 1)], gpu_types=types, **sections)


def checked(epoch, objectives="cost,completion", **settings):
    front = pareto(epoch, objectives, **{"work_limit": 0.05, **settings})
    assert check_front(epoch, parse_front(to_json(front))).faults == ()
    assert front.points == sorted(front.points)
    assert {(plan.instance, plan.ranking) for plan in front.plans} == {(epoch.digest, front.ranking)}
    return front


def true_front(epoch, valid_plans, objectives):
    """The figures of the plans that have the best tiers, and their undominated points."""
    ranking = remaining_ranking(epoch.policy_in_force.ranking, objectives)
    figures = [evaluate(epoch, decided, ranking) for decided, _ in valid_plans]
    best = min(each.goals[:-1] for each in figures)
    level = [each for each in figures if each.goals[:-1] == best]
    points = np.unique([[round(each.objectives[name], 6) for name in objectives] for each in level], axis=0)
    return level, points[[(points <= point).all(axis=1).sum() == 1 for point in points]]


@pytest.mark.parametrize("case", tiny_cases(seeds), ids=str)
def test_what_a_front_claims_is_true(case):
    epoch, rng = tiny_instance(*case), random.Random(str(case))
    varying = [name for name in OBJECTIVES if len({each.objectives[name] for _, each in tiny_plans(*case)}) > 1]
    objectives = list(dict.fromkeys([*rng.sample(varying, len(varying)), *OBJECTIVES]))[: rng.choice([2, 2, 3, 6])]
    level, truth = true_front(epoch, tiny_plans(*case), objectives)
    try:
        front = checked(epoch, objectives, solver=NAMES[case[0] % len(NAMES)], work_limit=0.02)
    except LimitError as error:
        assert level[0].unmet_limits or "no plan was found" in str(error)
        return
    points = np.array(front.points)
    if front.complete:
        assert points == pytest.approx(truth, abs=2e-6)
    if front.gap is not None:
        reach = front.gap * points.max(axis=0) + 2e-6
        assert all((points <= missing + reach).all(axis=1).any() for missing in truth)
    for plan in front.plans:
        if evaluate(epoch, plan, front.ranking).tiers == level[0].tiers:
            assert (plan.bounds.score or 0) <= min(each.score for each in level) + 1e-6
        else:
            assert (plan.status, front.gap, front.complete) == ("feasible", None, False)


@every_solver
@pytest.mark.parametrize("objectives", ["cost,completion", "waiting,cost,sla", "disruption,fragmentation"])
def test_the_reference_checker_agrees(solver, objectives, check_plan):
    for seed in (6, 16):
        front = pareto(tiny_instance(seed, True), objectives, solver=solver, work_limit=0.02)
        points = check_plan.verify_front(tiny_document(seed, True), json.loads(to_json(front)))
        assert np.array(points) == pytest.approx(np.array(front.points), abs=2e-6)


def test_a_complete_front_has_every_point_and_its_marks():
    front = checked(ladder(), solver="exact", work_limit=1)
    assert (front.points, front.complete, front.gap) == (LADDER, True, 0)
    assert (front.knee, front.extremes) == (2, {"cost": 0, "completion": 5})


def test_thinning_keeps_the_extremes_and_says_what_is_lost():
    front = checked(ladder(), solver="exact", work_limit=1, max_plans=3)
    assert (front.points, front.complete) == ([LADDER[0], LADDER[2], LADDER[5]], False)
    assert front.gap == pytest.approx(1 / 7, abs=2e-6)  # (3, 0.5) is 1 cheaper than (4, 0.25), and the dearest is 7


def test_the_default_number_of_plans_does_not_thin_a_complete_front(monkeypatch):
    monkeypatch.setattr(drafting, "DEFAULT_PLANS", 2)
    assert checked(ladder(), solver="exact", work_limit=1).points == LADDER


def test_a_complete_front_that_there_is_no_time_to_write_says_so(monkeypatch, caplog):
    monkeypatch.setattr(drafting.Drafter, "seconds_to_bytes", 1e9)
    front = pareto(ladder(), "cost,completion", solver="exact", time_limit=600)
    assert (front.points, front.complete) == (LADDER[:1], False)
    assert "has 6 points, but there was time to write only 1 plan" in caplog.text


def test_an_unweighted_objective_is_traded_without_entering_the_score():
    epoch = instance([node("thrifty", 1, price=2, power=100), node("cheap", 1, price=1, power=900)], [job("train", 1)])
    front = checked(epoch, ["energy", "cost"], solver="exact", work_limit=1)
    assert front.points == [(0.1, 2), (0.9, 1)]
    assert [plan.score for plan in front.plans] == [3, 2]


def test_a_job_that_waits_by_choice_is_not_said_to_be_out_of_time():
    epoch = instance([node("only", 1, price=1)], [job("train", 0.5)])
    front = checked(epoch, "waiting,fragmentation", solver="exact", work_limit=1)
    assert [[each.reason.code for each in plan.waiting] for plan in front.plans] == [[], ["not_worth_it"]]


def test_limits_cut_the_front_but_ratios_do_not(caplog):
    limits = {"cost": 4, "completion": {"times_least": 1}, "sla": {"times_least": 1}}
    assert checked(ladder(policy={"limits": limits}), solver="exact", work_limit=1).points == LADDER[:3]
    assert "not held to the ratio on sla" in caplog.text


@every_solver
def test_limits_that_cannot_be_met(solver):
    with pytest.raises(LimitError, match="cost is 2, over its limit of 1") as refusal:
        pareto(ladder(policy={"limits": {"cost": 1}}), "cost,completion", solver=solver, work_limit=0.05)
    assert refusal.value.plan.objectives["cost"] == 2


@every_solver
@pytest.mark.parametrize("document", [{}, {"nodes": [node("idle")]}, {"jobs": [job("homeless", 1)]}], ids=str)
def test_with_nothing_to_decide_there_is_one_point(solver, document):
    front = checked(to_instance(document), solver=solver)
    assert (front.points, front.knee) == ([(0, 0)], 0)


@every_solver
def test_with_no_time_or_once_stopped_there_is_still_a_front(solver):
    epoch, stop, seen = generate(20, 1.5, seed=1), threading.Event(), []
    assert checked(epoch, solver=solver, work_limit=None, time_limit=0).plans

    def note(progress):
        seen.append(progress.points)
        stop.set()

    assert checked(epoch, solver=solver, work_limit=None, time_limit=3600, stop=stop, on_progress=note).plans
    assert seen[0] >= 1


@every_solver
def test_a_work_limit_gives_the_same_front_again(solver):
    first, second = (checked(generate(8, 0.7, seed=2), solver=solver, seed=3) for _ in range(2))
    assert [plan.placements for plan in first.plans] == [plan.placements for plan in second.plans]
    assert first.gap == second.gap


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"objectives": "cost,completon"}, 'objectives: unknown objective "completon"; did you mean "completion"'),
        ({"objectives": ["cost", "sla", "cost"]}, 'objectives: "cost" is named twice'),
        ({"objectives": "cost"}, "needs 2 to 6 objectives, not 1"),
        ({"objectives": ""}, "needs 2 to 6 objectives, not 0"),
        ({"objectives": OBJECTIVES[:7]}, "needs 2 to 6 objectives, not 7"),
        ({"solver": "nsga"}, 'solver: unknown solver "nsga"; did you mean "nsga2"'),
        ({"device": "abacus"}, "the devices are auto, cpu, gpu"),
        ({"device": "gpu"}, "device: no usable GPU: CuPy is not installed"),
        ({"max_plans": 0}, "max_plans: must be at least 1"),
        ({"time_limit": float("nan")}, "time_limit: must be a finite number"),
    ],
)
def test_bad_settings_are_refused(settings, words, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(InputError, match=words):
        pareto(ladder(), **{"objectives": "cost,completion", **settings})


def test_a_figure_halfway_between_two_decimals_hides_no_dominance():
    plan = solve(ladder(), solver="greedy")
    points = [(0.0000005 - 1e-15, 9), (0.0000005 + 1e-15, 1)]
    plans = [plan.model_copy(update={"objectives": {"cost": cost, "sla": sla}}) for cost, sla in points]
    assert drafting.undominated_plans(plans, ("cost", "sla")) == plans[1:]


@pytest.mark.parametrize("seed", seeds(6))
def test_a_plan_is_the_same_whichever_plans_were_written_before_it(seed):
    def make():
        return mixed_instance(seed) if seed % 6 else generate(8, 2, seed, additions=["all"])

    def planner(epoch):
        return Planner(epoch, lower(epoch), records[0])

    problem, rng = lower(make()).problem, np.random.default_rng(seed)
    tastes = [{name: weight * rng.lognormal(0, 3) for name, weight in problem.weights.items()} for _ in range(4)]
    records = [run("greedy", replace(problem, weights=each), Budget(seed=at), 0) for at, each in enumerate(tastes)]
    shared = planner(make())
    for assignment in [*(record.assignment for record in records), problem.fallback()]:
        assert shared.plan(assignment) == planner(make()).plan(assignment)


def test_a_pymoo_individual_disturbs_no_job_for_nothing():
    epoch, names = generate(50, 1, 4, additions=["all"], busy=0.75), ("cost", "completion")
    problem, lowered = pymoo_problem(epoch, names, work_limit=0.1), lower(epoch, names)
    sparer, rows = Sparer(lowered.problem, names), np.random.default_rng(0).random((24, problem.n_var))
    for x, point in zip(rows, problem.evaluate(rows), strict=True):
        plan = problem.plan(x)
        assert sparer.spared(assignment := lowered.assignment(plan)) is assignment
        assert np.all([plan.objectives[name] for name in names] <= point + 1e-6)
    with pytest.raises(InputError, match="not NaN"):
        problem.plan(rows[0] * np.nan)
