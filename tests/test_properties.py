"""Solvers against brute force, on seeded tiny instances. BERTH_PROPERTY_SEEDS multiplies how many."""

from functools import cache

import pytest

from formulations.checker import check
from formulations.standing import standing
from optimizer.solving import SOLVERS, LimitError, solve
from tests.support.builders import seeds
from tests.support.tiny import mixed_instance, tiny_cases, tiny_document, tiny_instance, tiny_plans

EXACT = ("cpsat", "milp")
HEURISTIC = ("search", "nsga2", "pso")  # which use all the work that they are given
SLACK = 1e-6

CASES = [pytest.param((seed, core), id=f"{'core' if core else 'all'}-{seed}") for seed, core in tiny_cases(seeds)]
CORE_CASES = [case for case in CASES if case.id.startswith("core")]


def nearest_plan(epoch, solver, seed):
    """With the checker's verdict."""
    try:
        plan = solve(epoch, solver=solver, work_limit=0.02 if solver in HEURISTIC else 1, seed=seed, threads=1)
    except LimitError as error:
        plan = error.plan
    return plan, check(epoch, plan)


@cache
def solved(case, solver):
    return nearest_plan(tiny_instance(*case), solver, seed=case[0])


def assert_optimal(figures, case):
    best = tiny_plans(*case)[0][1]
    assert figures.goals[:-1] == pytest.approx(best.goals[:-1], abs=2 * SLACK)
    assert figures.score == pytest.approx(best.score, rel=1.01e-4, abs=SLACK)


@pytest.mark.parametrize("case", CASES)
def test_the_plan_is_valid_and_no_better_than_brute_force(case, solver):
    plan, verdict = solved(case, solver)
    assert verdict.faults == ()
    *tiers, score = verdict.figures.goals
    assert (*tiers, score + SLACK * max(1, score)) >= tiny_plans(*case)[0][1].goals
    if plan.status == "optimal":
        assert_optimal(verdict.figures, case)


@pytest.mark.parametrize("case", CORE_CASES)
def test_the_reference_checker_accepts_the_plan(case, solver, check_plan):
    plan, verdict = solved(case, solver)
    reference = check_plan.verify(check_plan.Epoch(tiny_document(*case)), plan.to_document())
    assert list(verdict.figures.tiers) == reference["tiers"]


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("case", CASES)
def test_exact_solvers_reach_the_optimum_and_prove_it(case, solver):
    plan, verdict = solved(case, solver)
    assert_optimal(verdict.figures, case)
    assert plan.status == "optimal"


@pytest.mark.parametrize("case", CASES)
def test_no_plan_passes_a_bound(case, solver):
    plan, verdict = solved(case, solver)
    assert_bounds_hold(plan, verdict.figures.goals, [figures for _, figures in tiny_plans(*case)])


@pytest.mark.parametrize("seed", seeds(4))
def test_no_solver_passes_the_bounds_of_another_with_many_features_at_once(seed):
    epoch = mixed_instance(seed)
    results = [nearest_plan(epoch, solver, seed) for solver in SOLVERS]
    assert [verdict.faults for _, verdict in results] == [()] * len(results)
    others = [verdict.figures for _, verdict in results]
    for plan, verdict in results:
        own = verdict.figures.goals
        assert_bounds_hold(plan, own, others)
        assert plan.status != "optimal" or own[:-1] == min(each.goals[:-1] for each in others)


def assert_bounds_hold(plan, own, others):
    as_good = [each for each in others if each.goals <= (*own[:-1], own[-1] + SLACK * max(1, own[-1]))]
    level = [each for each in as_good if each.goals[:-1] == own[:-1]]
    assert (plan.bounds.waiting or 0) <= min(each.objectives["waiting"] for each in as_good) + SLACK
    assert (plan.bounds.score or 0) <= min(each.score for each in level) * (1 + SLACK) + SLACK


@pytest.mark.parametrize("case", CASES)
def test_no_victim_could_have_been_spared(case, solver):
    plan, verdict = solved(case, solver)
    known = standing(tiny_instance(*case))
    rivals = [
        victims(decided)
        for decided, figures in tiny_plans(*case)
        if spots(known, decided) == spots(known, plan) and figures.goals[:-1] <= verdict.figures.goals[:-1]
        if "disruption" in known.policy.ranking or figures.score <= verdict.figures.score + SLACK
    ]
    needed = {name for name in victims(plan) if not known.jobs[name].value}
    assert not [rival for rival in rivals if rival < victims(plan) and not needed <= rival]


def victims(decided):
    return {eviction.job for eviction in decided.evictions}


def spots(known, decided):
    """Where the listed jobs go. Which whole devices they get makes no difference."""
    return {
        entry.job: sorted(
            (replica.role or "", replica.node, replica.gpus if role.shares else ())
            for role, replica in zip(
                known.shapes[entry.job].roles_by_rank(len(entry.replicas)), entry.replicas, strict=True
            )
        )
        for entry in (*decided.placements, *decided.moves, *decided.resizes)
    }
