"""Deadlines and backfill go by the upper run time; cost and completion by the likely one."""

import random

import pytest

from formulations.checker import InvalidPlanError, check, evaluate
from formulations.lowering import lower
from formulations.standing import standing
from instances.errors import InputError
from instances.reading import to_instance
from optimizer.explain import explain
from optimizer.solving import solve
from tests.formulations.test_lowering_properties import assert_reachable, assert_sound, valid_assignments
from tests.support import added_features as added
from tests.support import core_features as core
from tests.support.brute_force import candidate_count, valid_plans
from tests.support.builders import decisions, instance, job, node, nodes_of, put, running, seeds
from tests.support.draft import Draft

SLOW_AND_FAST = [node("slow", 1, gpu_type="T4", price=1), node("fast", 1, price=8)]
SPEEDS = {"A100": {"speed": 2}}


def solved(epoch, solver="cpsat"):
    plan = solve(epoch, solver=solver, work_limit=0.02 if solver in ("search", "nsga2", "pso") else 1, threads=1)
    assert check(epoch, plan).valid
    return plan


def figures(plan, *names):
    return tuple(plan.objectives[name] for name in names)


@pytest.mark.parametrize("upper", ["3h", {"T4": "3h", "A100": "90m"}])
def test_a_deadline_is_kept_by_the_upper_time_and_paid_for_by_the_likely_one(solver, upper):
    work = job("j", 1, runtime="1h", deadline="2h")
    assert nodes_of(solved(instance(SLOW_AND_FAST, [work], gpu_types=SPEEDS), solver).placements) == {"j": ["slow"]}
    plan = solved(instance(SLOW_AND_FAST, [work | {"runtime_upper": upper}], gpu_types=SPEEDS), solver)
    assert nodes_of(plan.placements) == {"j": ["fast"]}
    assert figures(plan, "cost", "completion", "sla", "missed") == (4, 0.5, 0, 0)


def test_lateness_is_by_the_upper_time_whether_placed_or_waiting():
    epoch = instance(SLOW_AND_FAST, [job("j", 1, runtime="1h", runtime_upper="3h", deadline="2h")], gpu_types=SPEEDS)
    late, waiting = evaluate(epoch, decisions(put("j", ("slow", 0)))), evaluate(epoch, decisions())
    assert figures(late, "cost", "completion", "sla", "missed") == (1, 1, 1, 1)
    assert figures(waiting, "cost", "completion", "sla", "missed") == (1, 1.5, 0.5, 1)
    assert (late.jobs["j"].finish, late.jobs["j"].finish_upper) == (1, 3)


@pytest.mark.parametrize(
    ("deadline", "on_fast", "on_slow", "waiting"),
    [
        ("20m", 0, 0, 0),  # out of reach by either time
        ("45m", 0, 1, 1),  # by the likely time: 0.5 h on fast, 1 h on slow, and 2 h at worst if it waits
        ("90m", 0, 0, 1),
        ("150m", 0, 0, 0),
        ("3h", 0, 1, 1),  # by the upper time, which fast now meets: 3 h, 6 h and 7 h
    ],
)
def test_a_deadline_that_the_upper_time_cannot_meet_is_missed_by_the_likely_one(deadline, on_fast, on_slow, waiting):
    work = job("j", 1, runtime="1h", runtime_upper="6h", deadline=deadline)
    epoch = instance(SLOW_AND_FAST, [work], gpu_types=SPEEDS)
    plans = decisions(put("j", ("fast", 0))), decisions(put("j", ("slow", 0))), decisions()
    assert [evaluate(epoch, plan).objectives["missed"] for plan in plans] == [on_fast, on_slow, waiting]
    for plan in plans:
        assert_reachable(epoch, lower(epoch), plan, evaluate(epoch, plan))


def test_a_job_that_will_probably_be_on_time_goes_before_one_with_no_deadline(solver):
    jobs = [job("heavy", 1, weight=2), job("unsure", 1, runtime="10m", runtime_upper="3h", deadline="30m")]
    plan = solved(instance([node("n", 1)], jobs), solver)
    assert nodes_of(plan.placements) == {"unsure": ["n"]}
    assert figures(plan, "missed", "waiting", "sla") == (0, 2, 2.5)


def test_a_gang_whose_slowest_node_differs_by_the_two_times(solver):
    """On `booting` it takes 1 + 1 h, or 1 + 3 h. On `weak` it takes 1.6 h, or 4.8 h."""
    nodes = [node("booting", 0, cpu=1, state="launchable", boot_time="1h"), node("weak", 0, cpu=1, cpu_speed=0.625)]
    gang = job("g", cpu=1, replicas=2, runtime="1h", runtime_upper="3h", deadline="1h")
    plan = solved(instance(nodes, [gang]), solver)
    assert figures(plan, "waiting", "completion", "sla") == pytest.approx((0, 2, 3.8))


def test_restarts_stretch_the_upper_time_at_most_tenfold_and_rule_out_no_node():
    epoch = instance([node("n", interruptions_per_hour=1)], [job("j", 1, runtime="1h", runtime_upper="9h", deadline=0)])
    assert figures(solved(epoch), "waiting", "sla") == pytest.approx((0, 90))


def backfill(short, **holder):
    held = running("old", 4, "n", remaining="2h")
    held["running"] |= holder
    jobs = [held, job("large", 8, priority=1), job("short", 4, runtime="1h", **short)]
    return instance([node("n")], jobs, policy={"reservations": True})


@pytest.mark.parametrize(
    ("short", "holder", "starts", "hours"),
    [
        ({}, {}, True, 2),
        ({"runtime_upper": "3h"}, {}, False, 2),
        ({"runtime_upper": "3h"}, {"remaining_upper": "3h"}, True, 3),
    ],
)
def test_backfill_goes_by_the_upper_times(solver, short, holder, starts, hours):
    plan = solved(backfill(short, **holder), solver)
    assert bool(plan.placements) == starts
    assert [(each.job, each.starts_in) for each in plan.reservations] == [("large", hours * 3600)]


def test_the_checker_refuses_backfill_that_may_overrun():
    with pytest.raises(InvalidPlanError, match="reserv"):
        evaluate(backfill({"runtime_upper": "3h"}), solved(backfill({})))


def test_the_explanation_names_the_reservation_and_the_upper_time():
    epoch = backfill({"runtime_upper": "3h"})
    plan = solved(epoch)
    assert {each.job: each.reason.code for each in plan.waiting}["short"] == "held_by_reservation"
    assert "Cut its runtime_upper to 2h" in explain(epoch, "short", plan=plan, work_limit=1).to_text()


@pytest.mark.parametrize(("upper", "moved"), [(None, {}), ("3h", {"old": ["open"]})])
def test_a_job_leaves_a_closing_node_if_it_may_outlast_it(solver, upper, moved):
    held = running("old", 1, "closing", remaining="1h", movable=True)
    held["running"]["remaining_upper"] = upper
    assert nodes_of(solved(instance([node("closing", closes_in="2h"), node("open")], [held]), solver).moves) == moved


def test_an_upper_time_below_the_likely_one_is_doubted_and_gives_way():
    held = running("old", 1, "n", remaining="1h")
    held["running"]["remaining_upper"] = "1m"
    epoch = instance([node("n")], [job("j", 1, runtime="2h", runtime_upper="1h"), held])
    known = standing(epoch)
    assert known.runtime_upper(known.jobs["j"], "A100") == 2
    assert known.remaining(known.jobs["old"], upper=True) == 1
    assert [each.split(": ")[-1] for each in epoch.warnings] == [
        "is below `runtime`, which counts in its place",
        "is below `remaining`, which counts in its place",
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"runtime_upper": "forever"}, "runtime_upper.*must be a duration"),
        ({"runtime_upper": {"A100": "1h"}}, "runtime_upper.*asks for no GPUs"),
        ({"running": {"replicas": [{"node": "n"}], "remaining_upper": 5}}, "remaining_upper.*needs `remaining`"),
    ],
)
def test_bad_upper_times(fields, message):
    with pytest.raises(InputError, match=message):
        instance([node("n")], [job("j", **fields)])


def crossed_instance(seed, doubtful=False):
    """Boots, restarts and slow cores order the nodes differently by the two times.

    If `doubtful`, no pending job can meet its deadline by the upper time.
    """
    rng = random.Random(seed)
    others = (added.roles, added.elastic, added.damaged, added.movable, added.promised, added.reservation)
    others += (added.spread_slowdown, added.transfer)
    while True:
        draft = Draft(rng)
        draft.pending[0]["replicas"] = 2
        for feature in (core.spot, core.node_states, *sorted(rng.sample(others, 2), key=others.index)):
            feature(draft)
        draft.vary(draft.nodes, cpu_speed=[0.5, 0.8, 2])
        added.upper_times(draft)
        for each in draft.pending if doubtful else ():
            if each.get("runtime") != "forever":
                each.update(runtime_upper="40h", deadline=draft.pick("40m", "1h", "2h"))
        if 8 <= candidate_count(epoch := to_instance(draft.document())) <= 150:
            return epoch


@pytest.mark.parametrize("doubtful", [False, True])
@pytest.mark.parametrize("seed", seeds(16))
def test_the_problem_and_the_checker_agree(seed, doubtful):
    epoch = crossed_instance(seed, doubtful)
    lowered = lower(epoch)
    for decided, stated in valid_plans(epoch)[:12]:
        assert_reachable(epoch, lowered, decided, stated)
    for assignment in valid_assignments(lowered.problem, random.Random(seed), 12):
        assert_sound(epoch, lowered, assignment)
