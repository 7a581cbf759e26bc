import itertools
import random

import pytest

from instances.importers.kubernetes.devices.allocating import Usage, choose
from instances.importers.kubernetes.devices.slices import devices_of
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from optimizer import solve
from tests.kube.devices import DRIVER, allocated, claim, claiming, device, device_class, device_slice, request
from tests.kube.objects import node, pod, snapshot

OWN = f"device.attributes['{DRIVER}']"
BASE = (node("a", 0), node("b", 0), device_class())


def read(*items):
    return Reader(Settings()).read(snapshot(*BASE, *items), 0)


def placed(*items):
    plan = solve(read(*items).instance, solver="greedy")
    return {each.job.removeprefix("default/"): each.replicas[0] for each in plan.placements}


def asking(name, *requests, **of_pod):
    return claim(name, *requests), claiming(name, name, **of_pod)


def test_counts_and_selectors_choose_the_node():
    slices = device_slice("a", 4, model="T4", memory="16Gi"), device_slice("b", 2)
    big = request(where=f"device.capacity['{DRIVER}'].memory.isGreaterThan(quantity('40Gi'))")
    where = placed(*slices, *asking("big", big), *asking("three", request(count=3)), pod("plugin"))
    assert {name: (at.node, len(at.gpus)) for name, at in where.items()} == {"big": ("b", 1), "three": ("a", 3)}


def test_a_selector_that_suits_some_of_a_nodes_devices_gets_only_those():
    first = request(where=f"{OWN}.index == 0")
    assert len(placed(device_slice("a", 4), *asking("p", first), *asking("q", first))) == 1
    assert not placed(device_slice("a", 4), *asking("p", first, request("again", where=f"{OWN}.index < 1")))


def test_other_devices_are_counted_beside_a_plugins_gpus():
    network = device_slice("c", 1, driver="net.example.com"), device_class("nic", "net.example.com")
    pods = [item for name in "pq" for item in asking(name, request(of="nic"), gpus=2)]
    assert [(at.node, len(at.gpus)) for at in placed(node("c"), node("d"), *network, *pods).values()] == [("c", 2)]


def test_only_the_newest_generation_counts():
    old, new = device_slice("a", 8, name="old"), device_slice("a", 2, generation=2)
    assert read(old, new).instance.nodes[0].gpus == 2


def test_held_devices_are_not_handed_out_whoever_holds_them():
    theirs = claiming("theirs", "held", node="a", scheduler="other")
    held = allocated(claim("held"), "a", [2], theirs), allocated(claim("loose"), "a", [0])
    reader = Reader(Settings())
    instance = reader.read(snapshot(*BASE, device_slice("a", 3), theirs, *held, *asking("new")), 0).instance
    (index,) = solve(instance, solver="greedy").placements[0].replicas[0].gpus
    assert reader.accelerators.bank("a")[index].device == "gpu-1"


def test_an_allocated_claim_fixes_the_node_and_is_held_once():
    users = [claiming(name, "c", node="b") for name in "pq"]
    items = device_slice("a"), device_slice("b", 1), allocated(claim("c"), "b", [0], *users), *users, claiming("r", "c")
    assert [job.gpus for job in read(*items).instance.jobs] == [1, 0, 0]
    assert placed(*items)["r"].node == "b"


@pytest.mark.parametrize(("sharers", "evicted"), [(1, ["default/p"]), (2, [])])
def test_a_pod_is_evicted_only_if_its_device_would_come_free(sharers, evicted):
    users = [claiming(name, "c", node="a", owner=node("a") | {"kind": "Job"}) for name in "pq"[:sharers]]
    items = device_slice("a", 1), allocated(claim("c"), "a", [0], *users), *users, *asking("urgent", priority=9)
    assert [each.job for each in solve(read(*items).instance, solver="greedy").evictions] == evicted


def test_the_devices_of_a_pod_that_has_gone_stay_in_the_instance():
    assert read(device_slice("a", 1), allocated(claim("c"), "a", [0], pod("gone"))).instance.nodes[0].gpus == 1


def test_pods_that_share_an_unallocated_claim_go_in_turn():
    reading = read(device_slice("a"), claim("c"), claiming("p", "c"), claiming("q", "c"))
    assert "with default/p, which must be placed first" in reading.refused["default/q"].message


def test_shares_fill_one_device_exactly():
    old = claiming("old", "old", node="a")
    items = [
        device_slice("a", 1, shared=True, memory="90Gi"),
        old,
        allocated(claim("old"), "a", [0], old, memory="30Gi"),
    ]
    items += [item for name in "pqr" for item in asking(name, request(memory="30Gi"))]
    assert [at.gpus for at in placed(*items).values()] == [(0,), (0,)]


@pytest.mark.parametrize(
    ("policy", "asked", "taken"),
    [
        ({"default": "8Gi", "validValues": ["8Gi", "40Gi"]}, None, 8),
        ({"default": "8Gi", "validValues": ["8Gi", "40Gi"]}, "9Gi", 40),
        ({"default": "8Gi", "validValues": ["8Gi", "40Gi"]}, "41Gi", None),
        ({"default": "4Gi", "validRange": {"min": "4Gi", "step": "3Gi", "max": "10Gi"}}, "1Gi", 4),
        ({"default": "4Gi", "validRange": {"min": "4Gi", "step": "3Gi", "max": "10Gi"}}, "5Gi", 7),
        ({"default": "4Gi", "validRange": {"min": "4Gi", "step": "3Gi", "max": "10Gi"}}, "11Gi", None),
    ],
)
def test_a_share_is_rounded_by_the_devices_policy(policy, asked, taken):
    jobs = read(device_slice("a", shared=True, policy=policy), *asking("p", request(memory=asked))).instance.jobs
    assert [job.gpu_memory / 2**30 for job in jobs] == ([taken] if taken else [])


def everywhere(item):
    del item["spec"]["nodeName"]
    item["spec"]["allNodes"] = True
    return item


@pytest.mark.parametrize(
    ("published", "cause"),
    [
        (device_slice("a", slices=2), "not published whole"),
        (device_slice("a", [device(0), device(0)]), "names a device twice"),
        (everywhere(device_slice("a")), "network-attached"),
        (device_slice("a", consumesCounters=[{"counterSet": "card"}]), "partitionable"),
        (device_slice("a", taints=[{"key": "hot", "effect": "NoSchedule"}]), "tainted"),
        (device_slice("a", bindingConditions=["Attached"]), "binding conditions"),
        (device_slice("a", memory="lots"), "no device of DeviceClass gpu"),
    ],
)
def test_unsafe_devices_are_never_offered(published, cause):
    reading = read(published, *asking("p"))
    assert cause in reading.refused["default/p"].message
    assert not any(each.gpus for each in reading.instance.nodes)


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        ([claiming("p", "absent")], "default/absent does not exist"),
        ([claiming("p", template="t")], "yet to be made"),
        (
            [
                claim("c"),
                claiming("p", template="t")
                | {"status": {"resourceClaimStatuses": [{"name": "made", "resourceClaimName": "c"}]}},
            ],
            "another pod",
        ),
        ([claim("p", constraints=[{"matchAttribute": "x.io/numa"}]), claiming("p", "p")], "constraints"),
        (asking("p", {"name": "gpu", "firstAvailable": [{"name": "any"}]}), "firstAvailable"),
        (asking("p", request(adminAccess=True)), "adminAccess"),
        (asking("p", request(allocationMode="All")), "allocationMode All"),
        (asking("p", request(novelty=1)), "novelty"),
        (asking("p", request(count=33)), "more than the 32"),
        (asking("p", request(of="absent")), "DeviceClass absent does not exist"),
        (asking("p", request(where=f"{OWN}.absent")), "can't be evaluated on device gpu.example.com/a/gpu-0"),
        (asking("p", request(count=2, memory="1Gi")), "a share of a device beside"),
    ],
)
def test_what_is_not_modelled_waits_with_the_reason(items, cause):
    assert cause in read(device_slice("a", shared=True), *items).refused["default/p"].message


def test_a_kept_reading_follows_claims_and_slices():
    waiting, bound, wish = (
        claiming("p", "c"),
        claiming("p", "c", node="a"),
        claim("c", request(where=f"{OWN}.index > 0")),
    )
    published, other, reader = device_slice("a"), asking("q", request(where=f"{OWN}.index > 0")), Reader(Settings())
    for items in [
        [waiting],
        [waiting, wish],
        [waiting, wish, published],
        [waiting, allocated(wish, "a", [1], waiting), published, *other],
        [bound, allocated(wish, "a", [1], bound), published, *other],
        [bound, wish, published, *other],
        [bound, *other],
    ]:
        kept, fresh = reader.read(snapshot(*BASE, *items), 0), read(*items)
        assert (kept.instance.nodes, kept.instance.jobs) == (fresh.instance.nodes, fresh.instance.jobs)
        assert kept.refused == fresh.refused


def test_a_choice_is_found_whenever_there_is_one():
    rng, devices = random.Random(0), list(devices_of([device_slice("a", 5)]))
    for _ in range(300):
        wanted = [dict.fromkeys(rng.sample(devices, rng.randint(1, 3))) for _ in range(rng.randint(1, 5))]
        choices = [list(each) for each in itertools.product(*wanted) if len(set(each)) == len(each)]
        assert choose(wanted, Usage()) in (choices or [None])
