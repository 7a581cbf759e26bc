"""Evictions, moves and launches, with a real disruption controller."""

import pytest

from dispatcher.acting.evicting import Rate
from dispatcher.cluster.api import ApiError
from tests.dispatcher.rig import codes, gang, names, rigged, rule
from tests.kube.objects import GPU, GPU_TYPE, metadata, node, pod, priority_class

HIGH = {"priorityClassName": "high"}
POOL = {"max": 2, "allocatable": {"cpu": 64, "memory": "512Gi", "pods": 110, GPU: 8}}
POOLS = {"cloud": POOL | {"labels": {"pool": "cloud", GPU_TYPE: "A100"}}}


@pytest.fixture(autouse=True)
def classes(cluster):
    cluster.create(priority_class("high", 10))
    cluster.create(priority_class("higher", 20))


def protect(cluster, keep, allowed):
    spec = {"minAvailable": keep, "selector": {"matchLabels": {"app": "low"}}}
    header = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata("low", "default")}
    budget = cluster.create(header | {"spec": spec})
    healthy = {"disruptionsAllowed": allowed, "currentHealthy": keep + allowed}
    cluster.until(lambda: healthy.items() <= cluster.get(budget)["status"].items())


def lows(count, gpus, at="a"):
    return [pod(f"low-{at}{index}", gpus, node=at, labels={"app": "low"}) for index in range(count)]


def test_holds_the_room_while_victims_exit_and_after_a_restart(cluster):
    with rigged(cluster) as rig:
        rig.create(node("a"), pod("urgent", 8, **HIGH))
        rig.running(*lows(2, 4))
        epoch = rig.epoch()
        assert names(epoch.evicted) == rig.terminating() == {"low-a0", "low-a1"} and not epoch.bound
        assert [(wait.reason.code, wait.nominated, wait.wants_node) for wait in epoch.waits] == [
            ("waiting_for_room", "a", False)
        ]
        cluster.patch("pods", "urgent", {"status": {"nominatedNodeName": "a"}})
        cluster.finish("low-a0")
        rig.create(pod("late", 4, priorityClassName="higher"))
        for _ in range(2):
            epoch = rig.epoch()
            assert not epoch.bound and not epoch.evicted
            rig.restart()
        cluster.finish("low-a1")
        assert names(rig.epoch().bound) == {"urgent"}


def test_evicts_nobody_if_a_budget_cannot_spare_them_all(cluster):
    with rigged(cluster) as rig:
        rig.create(node("a"), pod("urgent", 8, **HIGH))
        rig.running(*lows(2, 4))
        epoch = rig.epoch(lambda: protect(cluster, keep=1, allowed=1))  # each would pass a dry run
        assert len(epoch.plan.evictions) == 2 and not rig.terminating()
        assert codes(epoch) == {"urgent": "over_budget"}


def test_evicts_what_a_budget_allows(cluster):
    with rigged(cluster) as rig:
        rig.create(node("a"), pod("one", 4, **HIGH), pod("two", 4, **HIGH))
        rig.running(*lows(2, 4))
        protect(cluster, keep=1, allowed=1)
        rig.epoch()
        rig.epoch()
        assert len(rig.terminating()) == 1


def test_evicts_nobody_for_a_gang_that_has_lost_its_other_node_or_needs_no_victim(cluster):
    with rigged(cluster) as rig:
        rig.create(node("a"), node("b"), *gang("train", 2, **HIGH))
        rig.running(*lows(2, 4))
        epoch = rig.epoch(lambda: cluster.delete("nodes", "b"))
        assert epoch.plan.evictions and not rig.terminating()
        rig.create(pod("urgent", 4, **HIGH))
        epoch = rig.epoch(lambda: cluster.patch("nodes", "a", {"status": {"allocatable": {GPU: "12"}}}))
        assert epoch.plan.evictions and not rig.terminating() and names(epoch.bound) == {"urgent"}


def test_a_refused_victim_is_spared_and_another_chosen(cluster):
    with rigged(cluster) as rig:
        rig.create(node("a"), node("b"), pod("urgent", 8, **HIGH))
        rig.running(*lows(2, 4), *lows(2, 4, "b"))
        refused = []

        def refuse_one(path, send):
            refused.append(path.split("/")[-2])
            if f"/{refused[0]}/" in path:
                raise ApiError(500, "", "This pod has more than one PodDisruptionBudget")
            return send()

        rig.intercept(refuse_one)
        assert codes(rig.epoch()) == {"urgent": "eviction_refused"} and not rig.terminating()
        assert len(rig.epoch().evicted) == 2 and refused[0] not in rig.terminating()


def test_a_victim_that_never_exits_is_given_up_on(cluster):
    with rigged(cluster) as rig:
        rig.create(node("a"), pod("urgent", 8, **HIGH))
        rig.running(*lows(1, 4))
        rig.epoch()
        assert 100 < rig.epoch().again_in < 152
        rig.create(pod("small", 4))
        rig.ahead = 200
        epoch = rig.epoch()
        assert names(epoch.bound) == {"small"} and not epoch.evicted
        assert [(wait.wants_node, wait.nominated) for wait in epoch.waits] == [(True, None)]


def test_keeps_apart_from_a_pod_until_it_has_exited(cluster):
    with rigged(cluster) as rig:
        rig.create(node("a"), pod("shy", affinity=rule("podAntiAffinity", app="low")))
        rig.running(*lows(1, 1))
        cluster.delete("pods", "low-a0", grace=30)
        assert not rig.epoch().bound
        cluster.finish("low-a0")
        assert names(rig.epoch().bound) == {"shy"}


def test_takes_free_room_rather_than_wait_for_an_exit(cluster):
    with rigged(cluster) as rig:
        rig.create(node("a"), node("b"), pod("new", 4))
        rig.running(*lows(2, 4))
        cluster.delete("pods", "low-a0", grace=3600)
        rig.epoch()
        assert rig.nodes()["new"] == "b"


def test_a_set_larger_than_the_burst_goes_whole_and_the_next_waits(cluster):
    with rigged(cluster, dispatch={"eviction_burst": 2, "evictions_per_minute": 6}) as rig:
        rig.create(node("a"), node("b"), pod("first", 8, priorityClassName="higher"), pod("second", 8, **HIGH))
        rig.running(*lows(4, 2), *lows(4, 2, "b"))
        epoch = rig.epoch()
        assert len(rig.terminating()) == 4
        assert codes(epoch) == {"first": "waiting_for_room", "second": "eviction_rate"}
        assert not rig.epoch().evicted
        rig.ahead = 41
        assert len(rig.epoch().evicted) == 4


def test_the_rate_allows_a_burst_and_then_one_at_a_time():
    rate = Rate(per_minute=60, burst=3)
    rate.take(2, now=100)
    assert [rate.allows_at(count) for count in (1, 2, 3, 50)] == [100, 101, 102, 102]


def test_a_dry_run_reports_all_and_writes_nothing(cluster):
    with rigged(cluster, dry_run=True) as rig:
        rig.create(node("a"), pod("urgent", 8, **HIGH), pod("plain", 0))
        rig.running(*lows(1, 8))
        before = cluster.list("pods")
        for _ in range(2):
            epoch = rig.epoch()
            assert (names(epoch.bound), names(epoch.evicted), names(epoch.waits)) == ({"plain"}, {"low-a0"}, {"urgent"})
        assert cluster.list("pods") == before


@pytest.mark.parametrize("moves", [False, True])
def test_a_move_keeps_its_new_room_for_the_pod_that_comes_back(cluster, moves):
    with rigged(cluster, dispatch={"moves": moves}) as rig:
        # The real Job controller would wait ten seconds before it made the pod again.
        owner = cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata(f"o{+moves}", "default")})
        rig.create(node("a"))
        rig.running(pod("old", 4, node="a", owner=owner))
        rig.create(node("b"), pod("pinned", 4, node="b"), pod("whole", 8))
        assert len(rig.epoch().evicted) == moves
        if moves:
            rig.create(pod("thief", 4, **HIGH))
            cluster.patch("pods", "pinned", {"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}})
            assert not rig.epoch().bound
            cluster.finish("old", "Failed")
            assert names(rig.epoch().bound) == {"whole"}
            rig.create(pod("new", 4, owner=owner))
            rig.epoch()
            assert rig.nodes() == {"pinned": "b", "new": "b", "whole": "a", "thief": None}


def test_a_gang_holds_its_room_and_binds_nothing_until_its_nodes_have_come(cluster):
    with rigged(cluster, pools=POOLS) as rig:
        rig.create(node("a"), *gang("train", 3))
        waits = rig.epoch().waits
        assert sorted((wait.wants_node, wait.nominated) for wait in waits) == [(False, "a"), (True, None), (True, None)]
        rig.create(node("new-1", labels=POOLS["cloud"]["labels"]), pod("thief", 8, **HIGH))
        epoch = rig.epoch()
        assert not epoch.bound and {wait.nominated for wait in epoch.waits} == {"a", "new-1", None}
        rig.create(node("new-2", labels=POOLS["cloud"]["labels"]))
        assert names(rig.epoch().bound) == {"train-0", "train-1", "train-2"}


def test_evicts_for_a_gang_only_once_its_other_nodes_are_there(cluster):
    with rigged(cluster, pools=POOLS) as rig:
        rig.create(node("a"), *gang("train", 3, **HIGH))
        rig.running(*lows(1, 8))
        epoch = rig.epoch()
        assert epoch.plan.evictions and not rig.terminating() and sum(wait.wants_node for wait in epoch.waits) == 2
        rig.create(*(node(f"new-{index}", labels=POOLS["cloud"]["labels"]) for index in range(2)))
        assert names(rig.epoch().evicted) == {"low-a0"}


def test_a_node_that_never_comes_is_given_up_on(cluster):
    with rigged(cluster, pools=POOLS, dispatch={"launch_timeout": "5m", "pool_backoff": "1h"}) as rig:
        rig.create(node("a"), pod("urgent", 8, **HIGH))
        rig.running(*lows(1, 8))
        assert codes(rig.epoch()) == {"urgent": "waiting_for_nodes"}
        rig.ahead = 200
        epoch = rig.epoch()
        assert epoch.waits[0].wants_node and epoch.again_in <= 100
        rig.ahead = 301
        assert names(rig.epoch().evicted) == {"low-a0"}
