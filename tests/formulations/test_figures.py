"""The figures beyond the core, on cases small enough to work by hand."""

import math

import pytest

from formulations.checker import evaluate
from tests.support.builders import decisions, evict, instance, job, node, put, replicas, running


def assert_figures(epoch, decided, **expected):
    objectives = evaluate(epoch, decided).objectives
    assert {name: objectives[name] for name in expected} == pytest.approx(expected)


def test_an_elastic_job_runs_by_its_speedup_and_waits_at_its_least_size():
    sizes = {"min": 1, "max": 4, "speedup": {1: 1, 2: 1.5, 4: 2.5}}
    epoch = instance([node("a", price=8)], [job("j", 1, replicas=2, runtime="4h", elastic=sizes)], policy={"idle": 0})
    assert_figures(epoch, decisions(put("j", ("a", 0), ("a", 1), ("a", 2))), completion=3, cost=9)
    assert_figures(epoch, decisions(), completion=1 + 6, cost=6, waiting=2)


def test_a_resize_restarts_the_time_left():
    pool = running("j", 0, "a", "a", remaining="2h", restart_time="30m", weight=4, elastic={"min": 1, "max": 2})
    assert_figures(instance([node("a")], [pool]), decisions(resizes=[put("j", "a")]), completion=5, migration=3)


def test_a_move_repeats_the_unsaved_work_at_the_new_speed():
    nodes = [node("a", state="cordoned"), node("b", gpu_type="H100")]
    mover = running("j", 1, "a", remaining="5h", since_checkpoint="1h", restart_time="30m", movable=True)
    epoch = instance(nodes, [mover], gpu_types={"H100": {"speed": 3}})
    assert_figures(epoch, decisions(), completion=5, drain=2.5, migration=0)
    assert_figures(epoch, decisions(moves=[put("j", ("b", 0))]), completion=2.5, drain=0, migration=2.5)


def test_a_move_without_gpus_goes_by_cpu_speed():
    nodes = [node("a", 0, cpu_speed=2), node("b", 0, cpu_speed=4)]
    epoch = instance(nodes, [running("j", 0, "a", remaining="3h", restart_time="2h", movable=True)])
    assert_figures(epoch, decisions(moves=[put("j", "b")]), completion=(3 * 2 + 2) / 4)


@pytest.mark.parametrize(("closes_in", "drain"), [("59m", 1), ("1h", 0)])
def test_a_job_that_ends_in_time_need_not_drain(closes_in, drain):
    epoch = instance([node("a", closes_in=closes_in)], [running("j", 1, "a", remaining="1h", movable=True)])
    assert_figures(epoch, decisions(), drain=drain)


def test_a_damaged_gang_waits_unless_repaired():
    gang = running("j", 1, "a", None, remaining="2h", traffic="10G", spread_slowdown=[1, 1.5], preemptible=True)
    epoch = instance([node("a"), node("b")], [gang, job("high", 8, priority=1, runtime=0)], policy={"wait": "4h"})
    assert_figures(epoch, decisions(), waiting=10, completion=6 + 4)
    assert_figures(epoch, decisions(resizes=[put("j", ("a", 0), ("b", 0))]), waiting=8, completion=3 + 4, locality=30)
    ousted = decisions(put("high", ("a", *range(8)), after=["j"]), evictions=[evict("j", "high")])
    assert_figures(epoch, ousted, waiting=2, completion=2, disruption=2)


def test_a_stayer_is_charged_at_most_ten_times_its_time_and_one_node():
    nodes = [node("a", 0, cpu=1, price=1, interruptions_per_hour=50)]
    epoch = instance(nodes, [running("j", 0, "a", cpu=3, remaining="1h", value=1)])
    assert_figures(epoch, decisions(), completion=10, cost=10)


def test_a_releasable_node_pays_idle_while_it_is_held():
    epoch = instance([node("a", price=8, power=4000)], [running("j", 2, "a", remaining="1h", value=3)])
    assert_figures(epoch, decisions(), cost=2 + 6, energy=1 + 3, forgone=0)
    assert_figures(epoch, decisions(evictions=[evict("j")], releases=["a"]), cost=0, forgone=3, disruption=0)


def test_an_endless_job_is_charged_the_horizon_on_any_node():
    nodes = [node("a", 1, price=2, interruptions_per_hour=9)]
    epoch = instance(nodes, [job("j", 1, runtime="forever")], gpu_types={"A100": {"speed": 4}})
    assert_figures(epoch, decisions(put("j", ("a", 0))), cost=48, completion=0)


def test_a_launcher_runs_as_long_as_its_workers():
    nodes = [node("cpu", 0, cpu=2, price=2, cpu_speed=9, interruptions_per_hour=0.5), node("gpu", 1, price=3)]
    gang = job("j", runtime="2h", traffic=0, roles=[{"name": "head", "cpu": 2}, {"name": "work", "gpus": 1}])
    epoch = instance(nodes, [gang], gpu_types={"A100": {"speed": 2}})
    placed = put("j", {"node": "cpu", "role": "head"}, {"node": "gpu", "gpus": [0], "role": "work"})
    assert_figures(epoch, decisions(placed), completion=math.e - 1, cost=2 * (math.e - 1) + 3)
    assert_figures(epoch, decisions(), completion=math.e, cost=2 * (math.e - 1) + 3)


def test_fetching_takes_time_and_money():
    epoch = instance(
        [node("a", 2, price=2, images=["torch"]), node("b", 2, price=1, datasets=["logs"])],
        [job("j", 1, replicas=2, runtime="1h", datasets=["logs"], image="torch", traffic=0)],
        datasets={"logs": {"size": "720G"}},
        images={"torch": {"size": "180G"}},
        policy={"transfer": [{"bandwidth": "100M", "price": 0.01}], "idle": 0},
    )
    both = decisions(put("j", ("a", 0), ("b", 0)))
    assert_figures(epoch, both, completion=2, cost=(2 + 3.6) + (0.75 + 1.8), locality=360)
    assert_figures(epoch, decisions(), completion=1 + 1.5, cost=2 * (0.75 + 1.8), locality=0)


def test_starting_never_raises_missed():
    gang = job("j", 8, replicas=2, runtime="1h", deadline="150m", spread_slowdown=[1, 3])
    epoch = instance([node("a"), node("b")], [gang])
    assert_figures(epoch, decisions(put("j", ("a", *range(8)), ("b", *range(8)))), missed=16)
    assert_figures(epoch, decisions(), missed=16)


def test_only_pairs_with_a_newcomer_interfere():
    stayers = [running(name, 0.25, ("a", 0), remaining="2h", profile="p") for name in ("x", "y")]
    epoch = instance(
        [node("a")],
        [*stayers, job("j", 0.25, runtime="3h", profile="q")],
        slowdowns={"A100": {"p": {"q": 1.5}}},
        policy={"sharing_slowdown": 2},
    )
    assert_figures(epoch, decisions(put("j", ("a", 0))), interference=2 * (0.5 * 2 + 1 * 3))


def test_a_kept_promise_pays_for_boot_and_not_for_rules():
    promised = job("j", 1, promised={"replicas": replicas("a")}, near=[{"in": "node"}, {"in": "node", "weight": 5}])
    epoch = instance([node("a", state="launchable", boot_time="30m")], [promised])
    assert_figures(epoch, decisions(put("j", ("a", 0)), launches=["a"]), completion=1.5, affinity=0)


def test_unfairness_and_balance_count_gpus_above_the_even_level():
    jobs = [job("x", 6, queue="p"), job("y", 8, replicas=2, queue="q"), running("z", 4, "b", queue="p")]
    epoch = instance([node("a"), node("b")], jobs, queues={"p": {}, "q": {}})
    assert_figures(epoch, decisions(put("x", ("a", *range(6)))), unfairness=2, balance=0)
    lopsided = instance([node("a"), node("b")], [running("z", 6, "b"), job("x", 2)])
    assert_figures(lopsided, decisions(put("x", ("b", 6, 7))), balance=4)


def test_the_excess_over_limits_comes_before_the_tiers():
    epoch = instance([node("a", price=6)], [job("j", 1)], policy={"limits": {"spend": 4, "waiting": 1}})
    started, left = evaluate(epoch, decisions(put("j", ("a", 0)))), evaluate(epoch, decisions())
    assert (started.excess, left.excess) == (0.5, 0)
    assert left.goals < started.goals
