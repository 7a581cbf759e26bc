import math
import subprocess
import sys
import threading

import pytest

from formulations.checker import check
from instances.generator import generate
from instances.plan import Decisions
from optimizer import InputError, solve
from tests.support.builders import decisions, instance, job, node, nodes_of, put, running, truthful_plan


def decided(plan):
    return {name: getattr(plan, name) for name in Decisions.model_fields}


def goals(epoch, plan):
    return check(epoch, plan).figures.goals


def test_a_work_limit_gives_the_same_plan_again(solver):
    epoch = generate(8, 1.5, seed=2)
    first, second = (solve(epoch, solver=solver, work_limit=0.1, seed=5) for _ in range(2))
    assert (decided(first), first.bounds) == (decided(second), second.bounds)


@pytest.mark.parametrize("seed", [11, 12])
def test_the_search_comes_close_to_its_own_bound(seed):
    epoch = generate(120, 0.5, seed)
    plan = solve(epoch, solver="search", work_limit=0.6)
    assert goals(epoch, plan) < goals(epoch, solve(epoch, solver="greedy"))
    assert plan.bounds.score >= 0.95 * plan.score


def test_a_solve_ends_at_the_gap_asked_for():
    plan = solve(generate(120, 0.5, seed=11), time_limit=3600, gap=0.2)
    assert plan.status == "feasible"
    assert plan.bounds.score >= 0.8 * plan.score


def test_a_solve_that_is_stopped_keeps_its_best_plan(solver):
    epoch, stop, seen = generate(120, 2, seed=1), threading.Event(), []

    def note(progress):
        seen.append(progress)
        stop.set()

    plan = solve(epoch, solver=solver, time_limit=3600, stop=stop, on_progress=note)
    assert check(epoch, plan).valid
    assert plan.objectives["waiting"] == pytest.approx(seen[-1].waiting)


@pytest.mark.parametrize("places", [("c", "a"), ("b", "c"), ("b", "a")])
def test_among_equal_plans_the_previous_one_is_kept(solver, places):
    epoch = instance([node(name, price=2) for name in "abc"], [job("x", 8), job("y", 8)])
    previous = truthful_plan(
        epoch, decisions(*(put(name, (place, *range(8))) for name, place in zip("xy", places, strict=True)))
    )
    plan = solve(epoch, solver=solver, work_limit=0.05, previous=previous)
    assert nodes_of(plan.placements) == nodes_of(previous.placements)


def test_a_previous_plan_is_a_head_start():
    epoch = generate(120, 0.5, seed=11)
    good = solve(epoch, solver="search", work_limit=0.3)
    assert goals(epoch, solve(epoch, solver="greedy", previous=good)) <= goals(epoch, good)


def test_what_is_still_valid_of_a_previous_plan_is_kept(solver):
    nodes = [node(name, 1) for name in "abcd"]
    jobs = [job("x", 1), job("y", 1)]
    previous = truthful_plan(instance(nodes, jobs), decisions(put("x", ("c", 0)), put("y", ("d", 0))))
    plan = solve(instance(nodes, [*jobs, running("new", 1, "d")]), solver=solver, work_limit=0.05, previous=previous)
    assert nodes_of(plan.placements)["x"] == ["c"]
    assert plan.waiting == ()


def test_a_gang_gets_the_only_rack_that_holds_it_from_small_jobs_that_can_go_elsewhere():
    nodes = [node("wide", count=8, labels={"rack": "wide"})]
    nodes += [node(f"lone{rack}", price=8, labels={"rack": f"r{rack}"}) for rack in range(5)]
    jobs = [job("gang", 8, replicas=8, within="rack"), job("small", 0.5, count=60, priority=1)]
    jobs.append(job("optional", 1, count=40, value=3))
    plan = solve(instance(nodes, jobs), solver="search", work_limit=0.1)
    assert plan.objectives["waiting"] == 0


def test_with_no_nodes_everything_waits(solver):
    plan = solve(instance([], [job("lonely", 1)]), solver=solver)
    assert (plan.status, plan.objectives["waiting"], plan.bounds.waiting) == ("optimal", 1, 1)


def test_ctrl_c_in_python_ends_the_solve():
    program = """if True:
        import os, signal, threading
        from instances.generator import generate
        from optimizer import solve
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job inherits it as ignored
        timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
        solve(generate(120, 2), time_limit=3600, on_progress=lambda _: timer.ident or timer.start())
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=600)
    assert done.stderr.strip().endswith("KeyboardInterrupt")


def test_costs_too_large_for_a_solvers_infinity_still_give_a_plan(solver):
    overdue = job("overdue", 1, runtime="365000d", deadline="-300000d", sla_weight=1e12)
    plan = solve(instance([node("dear", price=1e12)], [overdue]), solver=solver, work_limit=0.05)
    assert nodes_of(plan.placements) == {"overdue": ["dear"]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver": "serch"}, 'solver: unknown solver "serch"; did you mean "search"'),
        ({"time_limit": math.nan}, "time_limit: must be a finite number"),
        ({"gap": -1}, "gap: must be a finite number, 0 or more"),
        ({"threads": 0}, "threads: must be at least 1"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        solve(instance([], []), **settings)
