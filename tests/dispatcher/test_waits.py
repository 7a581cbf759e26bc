"""Which waiting pods an autoscaler hears of."""

import pytest

from dispatcher.acting.waits import waits_of
from dispatcher.epoch import Bound, Epoch
from dispatcher.telling.demand import demand
from instances.importers.kubernetes.objects import POD
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from optimizer import solve
from tests.kube.objects import GPU_TYPE, node, pod, snapshot

IN_QUEUE = {"annotations": {"berth/queue": "small"}}


def explained(*items, has_pools=False, left_out=()):
    objects = snapshot(*items)
    reading = Reader(Settings.model_validate({"queues": {"small": {"max": 8}}})).read(objects, 1.8e9)
    epoch = Epoch(1.8e9, reading, solve(reading.instance, solver="greedy"))
    epoch.bound += (Bound(reading.pods[each.job][0], each.replicas[0].node, each.job) for each in epoch.plan.placements)
    epoch.waits += waits_of(epoch, objects[POD], {}, (), (), has_pools, left_out)
    return epoch


def waits(*items, **options):
    return {each.pod["metadata"]["name"]: each for each in explained(*items, **options).waits}


def test_no_more_nodes_are_asked_for_than_a_queue_may_use():
    queued = [pod(f"queued-{index}", 2, **IN_QUEUE) for index in range(6)]
    found = waits(node("a", 4), pod("running", 2, node="a", **IN_QUEUE), *queued, pod("free", 4))
    assert found.pop("free").wants_node
    assert sorted(wait.wants_node for wait in found.values()) == [False, False, False, True, True]
    assert all(("maximum is spoken for" in wait.reason.message) != wait.wants_node for wait in found.values())


def test_a_pod_that_no_node_may_help_does_not_use_up_its_queues_asking():
    lost = pod("lost", 8, priority=10, nodeSelector={"no": "such"}, **IN_QUEUE)
    found = waits(node("a"), pod("running", 8, node="a", priority=99), lost, pod("plain", 8, **IN_QUEUE))
    assert found["lost"].wants_node and found["plain"].wants_node


def test_a_pod_is_told_that_a_pool_was_given_up_on():
    wait = waits(node("a", 4), pod("large", 8), has_pools=True, left_out=("cloud",))["large"]
    assert not wait.wants_node and wait.reason.message.endswith("Pool cloud is left out for now: no node came from it.")


H100_ONLY = {"matchExpressions": [{"key": GPU_TYPE, "operator": "In", "values": ["H100"]}]}
REQUIRED = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [H100_ONLY]}}


@pytest.mark.parametrize("nodes", [[], [node("a")], [node("a"), node("b", 0, allocatable={"amd.com/gpu": 8})]])
@pytest.mark.parametrize(
    "wish",
    [
        {"annotations": {"berth/runtime": "H100=1h"}},
        {"annotations": {"berth/gpu-types": "H100"}},
        {"nodeSelector": {GPU_TYPE: "H100"}},
        {"affinity": {"nodeAffinity": REQUIRED}},
    ],
)
def test_a_type_that_is_on_no_node_is_asked_for_and_not_those_that_are(nodes, wish):
    asked = demand(explained(*nodes, pod("choosy", 2, **wish))).waited_for
    assert {labels: gpus for labels, gpus in asked.items() if gpus} == {("H100", ""): 2}
