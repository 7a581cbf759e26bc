"""What a reading says of nodes: their figures, topology, images and pools."""

import pytest

from instances.importers.kubernetes.images import full_name
from instances.importers.kubernetes.pools import pool_of
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from instances.jobs import HeldReplica
from tests.instances.kubernetes.readings import NOW, POOLS, places, plan_of, read, with_
from tests.kube.objects import node, pod, snapshot


def test_each_figure_comes_from_the_first_entry_that_matches_and_gives_it():
    kind = {"node.kubernetes.io/instance-type": "p4d"}
    entries = [
        {"instance_type": "p4d", "spot": True, "price": 10},
        {"instance_type": "p4d", "price": 30},
        {"spot": True, "interruptions_per_hour": 0.1},
        {"labels": {"site": "own"}, "price": 1},
    ]
    nodes = node("a", labels=kind), node("b", labels=kind | {"karpenter.sh/capacity-type": "spot"}), node("c")
    found = [
        (each.price, each.spot, each.interruptions_per_hour) for each in read(*nodes, nodes=entries).instance.nodes
    ]
    assert found == [(30, False, 0), (10, True, 0.1), (0, False, 0)]


def test_topology_has_the_usual_levels_that_nest():
    zone, block, clique = "topology.kubernetes.io/zone", "cloud.google.com/gce-topology-block", "nvidia.com/gpu.clique"
    nodes = [node(name, labels={zone: name, block: name, clique: "shared"}) for name in "ab"]
    assert read(*nodes).instance.topology == (zone, block)
    assert read(*nodes, topology=[clique]).instance.topology == (clique,)


@pytest.mark.parametrize("warm", "ab")
def test_a_pod_goes_where_its_image_is(warm):
    images = [{"names": ["docker.io/library/trainer:latest"], "sizeBytes": 20 * 10**9}]
    nodes = [with_(node(name), "status", images=images if name == warm else []) for name in "ab"]
    assert places(*nodes, pod("p"), policy={"transfer": [{"bandwidth": "1G"}, {"bandwidth": "1M"}]}) == {"p": warm}


def test_images_have_one_name():
    assert full_name("host:5000/a/b") == "host:5000/a/b:latest"
    assert full_name("team/b:v1@sha256:00") == "docker.io/team/b@sha256:00"


def test_a_pool_offers_what_it_has_left_and_keeps_the_names_that_are_promised():
    reader = Reader(Settings.model_validate(POOLS))

    def launchable(*items, **given):
        instance = reader.read(snapshot(pod("p", memory=0), *items), NOW, **given).instance
        assert {pool_of(each) for each in instance.nodes} <= {"big"}
        return [each.name for each in instance.nodes if each.state == "launchable"], bool(instance.jobs[0].promised)

    came, holds = node("real", labels={"pool": "big"}, gpu_type="H100"), {"default/p": [HeldReplica(node="big:2")]}
    assert launchable() == (["big:0", "big:1", "big:2"], False)
    assert launchable(came) == (["big:0", "big:1"], False)
    assert launchable(came, holds=holds) == (["big:0", "big:2"], True)
    assert launchable(came, holds=holds, without_nodes=["big:2"]) == (["big:0"], False)
    assert launchable(came, without_nodes=["big"]) == ([], False)
    assert len(plan_of(pod("p", 4, memory=0), **POOLS).launches) == 1
