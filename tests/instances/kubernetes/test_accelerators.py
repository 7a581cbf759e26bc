import pytest

from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from optimizer import solve
from tests.kube.objects import node, pod, snapshot

AMD, TPU = "amd.com/gpu", "google.com/tpu"
SLICED = {"nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.memory": "16384"}


def read(*items, **settings):
    return Reader(Settings(**settings)).read(snapshot(*items), 0)


def placed(*items, **settings):
    plan = solve(read(*items, **settings).instance, solver="greedy")
    return {each.job.removeprefix("default/"): each.replicas[0].node for each in plan.placements}


@pytest.mark.parametrize(
    ("resource", "label", "kind"),
    [
        ("nvidia.com/gpu", "nvidia.com/gpu.product", "gpu"),
        ("nvidia.com/gpu", "cloud.google.com/gke-accelerator", "gpu"),
        ("nvidia.com/gpu", "karpenter.k8s.aws/instance-gpu-name", "gpu"),
        ("nvidia.com/gpu", "eks.amazonaws.com/instance-gpu-name", "gpu"),
        ("nvidia.com/gpu", "karpenter.azure.com/sku-gpu-name", "gpu"),
        (AMD, "amd.com/gpu.product-name", "amd-gpu"),
        (TPU, "cloud.google.com/gke-tpu-accelerator", "tpu"),
        ("aws.amazon.com/neuron", "k8s.amazonaws.com/accelerator", "neuron"),
        ("habana.ai/gaudi", "k8s.amazonaws.com/accelerator", "gaudi"),
    ],
)
def test_the_type_comes_from_the_usual_labels(resource, label, kind):
    instance = read(node("n", 0, allocatable={resource: 4}, labels={label: "X9"})).instance
    assert [(each.gpus, each.gpu_type, each.resources) for each in instance.nodes] == [(4, "X9", {"pods": 110})]
    assert instance.gpu_types["X9"].kind == kind


def test_no_pod_gets_another_makers_device():
    nodes = node("green", 1, gpu_type=None), node("red", 0, allocatable={AMD: 1}), node("t", 0, allocatable={TPU: 8})
    pods = [pod(f"green-{n}") for n in "ab"] + [pod(f"red-{n}", 0, requests={AMD: 1}) for n in "ab"]
    where = placed(*nodes, *pods, pod("gaudi", 0, requests={"habana.ai/gaudi": 1}))
    assert sorted((name.partition("-")[0], at) for name, at in where.items()) == [("green", "green"), ("red", "red")]


def test_nor_by_a_shared_type_name_or_a_run_time():
    label = {"k8s.amazonaws.com/accelerator": "big"}
    red = node("red", 0, allocatable={AMD: 8}, labels=label)
    timed = pod("timed", annotations={"berth/runtime": "big=1h,big-2=1m"})
    assert placed(red, node("green", 1, gpu_type=None, labels=label), timed) == {"timed": "green"}


def test_a_node_with_two_sorts_offers_both():
    both = pod("both", 2, requests={AMD: 1})
    nodes = node("dual", 2, allocatable={AMD: 1}), node("red", 0, allocatable={AMD: 2})
    assert placed(*nodes, both, pod("amd", 0, requests={AMD: 2})) == {"both": "dual", "amd": "red"}


def test_annotations_choose_types_and_memory():
    small, large = (
        node(name, gpu_type=name, labels={"nvidia.com/gpu.memory": mib})
        for name, mib in [("T4", "16384"), ("H100", "81920")]
    )
    picky = pod("picky", annotations={"berth/gpu-types": "L4, T4"})
    hungry = pod("hungry", annotations={"berth/gpu-memory": "17Gi"})
    assert placed(small, large, node("unknown"), picky, hungry) == {"picky": "T4", "hungry": "H100"}


@pytest.mark.parametrize(
    ("asks", "cause"),
    [
        ({"annotations": {"berth/gpu-types": "A10O"}}, "there are: A100"),
        ({"annotations": {"berth/gpu-memory": "1Gi"}}, "known to have 1Gi"),
        ({"annotations": {"berth/gpu-memory": "16 lots"}}, "berth/gpu-memory: "),
        ({"requests": {"nvidia.com/gpumem": 3000}}, "HAMi"),
        ({"requests": {"volcano.sh/vgpu-number": 1}}, "only Volcano"),
    ],
)
def test_what_cannot_be_met_stops_a_pending_pod_but_not_a_bound_one(asks, cause):
    reading = read(node("n"), pod("new", **asks), pod("old", node="n", **asks))
    assert cause in reading.refused["default/new"].message
    assert [(job.name, job.gpus) for job in reading.instance.jobs] == [("default/old", 1)]


@pytest.mark.parametrize("key", ["gpu-fraction", "gpu-memory"])
def test_a_pod_that_asks_kai_for_a_share_is_not_bound_without_one(key):
    reading = read(node("n"), pod("share", 0, annotations={key: "1"}), pod("whole", annotations={key: "1"}))
    assert "only KAI" in reading.refused["default/share"].message
    assert list(reading.instance.jobs_by_name) == ["default/whole"]


def test_hamis_nodes_offer_no_gpus():
    hami = node("n", 80, annotations={"hami.io/node-nvidia-register": "GPU-1,10"})
    assert placed(hami, pod("old", node="n"), pod("new"), pod("plain", 0)) == {"plain": "n"}


@pytest.mark.parametrize(
    ("product", "labels", "name", "speed", "memory"),
    [
        ("A100-SHARED", SLICED, "A100-SHARED-4", 7 / 4, 4 * 2**30),
        ("A100", {"cloud.google.com/gke-max-shared-clients-per-gpu": "2"}, "A100-SHARED-2", 7 / 2, 20e9),
        ("A100-MIG-2g.10gb", {"nvidia.com/gpu.memory": "9856"}, "A100-MIG-2g.10gb", 2, 9856 * 2**20),
        ("A100", {"cloud.google.com/gke-gpu-partition-size": "1g.5gb"}, "A100-MIG-1g.5gb", 1, 5e9),
        ("A100", {"nvidia.com/gpu.replicas": "1"}, "A100", 7, 40e9),
    ],
)
def test_a_slot_is_its_part_of_the_card(product, labels, name, speed, memory):
    instance = read(
        node("n", gpu_type=product, labels=labels), gpu_types={"A100": {"speed": 7, "memory": "40G"}}
    ).instance
    assert instance.nodes[0].gpu_type == name
    assert (instance.gpu_types[name].speed, instance.gpu_types[name].memory) == (pytest.approx(speed), memory)


def test_slots_do_not_pass_for_whole_gpus():
    nodes = node("sliced", 32, gpu_type="A100-SHARED", labels=SLICED), node("whole", 0)
    pods = [
        pod("any"),
        pod("pair", 2),
        pod("whole", annotations={"berth/gpu-types": "A100"}),
        pod("knowing", 2, annotations={"berth/gpu-types": "A100-SHARED-4"}),
    ]
    assert placed(*nodes, *pods, queues={"default": {"max_types": {"A100": 0}}}).keys() == {"any", "knowing"}


@pytest.mark.parametrize("slot", ["nvidia.com/mig-1g.10gb", "nvidia.com/gpu.shared"])
def test_named_slots_are_counted_and_take_no_quota(slot):
    pods = [pod(name, 0, requests={slot: 1}) for name in "abc"]
    assert len(placed(node("n", 1, allocatable={slot: 2}), *pods, queues={"default": {"max": 0}})) == 2


def test_a_type_that_arrives_later_is_offered_to_a_waiting_pod():
    reader, waiting = Reader(Settings()), pod("p", 0, requests={AMD: 1})
    reader.read(snapshot(waiting), 0)
    red = node("red", 0, allocatable={AMD: 1}, labels={"amd.com/gpu.product-name": "MI300X"})
    assert reader.read(snapshot(waiting, red), 0).instance.jobs[0].gpu_types == ("MI300X",)


def test_an_odd_node_is_closed_and_the_rest_are_read():
    assert placed(node("odd", 0, allocatable={AMD: "many"}), node("fine"), pod("p")) == {"p": "fine"}


def test_a_gang_never_takes_its_nvidia_pod_to_another_makers_node():
    gang = {
        "labels": {"kueue.x-k8s.io/pod-group-name": "g"},
        "annotations": {"kueue.x-k8s.io/pod-group-total-count": "2"},
    }
    pods = pod("green", **gang), pod("red", 0, requests={AMD: 1}, **gang)
    reading = read(node("green"), node("red", 0, allocatable={AMD: 8}), *pods)
    assert "one type of accelerator" in reading.refused["default/green"].message
