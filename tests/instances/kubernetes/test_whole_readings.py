"""Properties of a reading of a cluster that has every kind of object."""

import copy
import json
import random
from contextlib import suppress

import pytest

from instances.errors import InputError
from instances.importers.kubernetes.dumps import Dumps
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from tests.instances.kubernetes.readings import DAEMON, NOW, OWNER, POOLS, WEB, budget, places_in, unnumbered
from tests.kube import devices, storage
from tests.kube.objects import metadata, namespace, node, pod, priority_class, snapshot

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
SETTINGS = Settings.model_validate(POOLS | {"dispatch": {"moves": True}})
ODD = [None, "", "?", -1, 1e30, "9Ei", [], [None], ["x"], {}, {"a": None}, {"a": []}, True]


def draw_cluster(draw):
    """The same objects by name each time, but each of them may differ."""
    one = draw.choice

    def host():
        return one([None, "a", "b"])

    def term(**more):
        return [{"labelSelector": WEB, "topologyKey": one([ZONE, HOST]), **more}]

    def ours(name, gpus=1, **fields):
        return pod(name, gpus, node=host(), owner=OWNER, phase=one([None] * 5 + ["Succeeded"]), **fields)

    def of_kind(version, kind, name, space=None, **fields):
        return {"apiVersion": version, "kind": kind, "metadata": metadata(name, space), **fields}

    required = "requiredDuringSchedulingIgnoredDuringExecution"
    apart = {"podAntiAffinity": {required: term(namespaceSelector={"matchLabels": {"team": "x"}})}}
    spread = term(maxSkew=1, whenUnsatisfiable="DoNotSchedule", minDomains=one([1, 3]))
    own = {"berth/gang": "own", "berth/gang-size": one("23"), "berth/gang-within": ZONE}
    group = {"minMember": one([1, 2]), "priorityClassName": "high"}
    claimant = devices.claiming("claimant", "device", node=one([None, "dra"]))
    zonal = [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [one("xy")]}]}]
    return [
        *(node(name, one([0, 2, 8]), gpu_type=one(["A100", "T4"]), labels={ZONE: one("xy")}) for name in "ab"),
        node("dra", 0),
        namespace("default", {"team": one("xy")}),
        priority_class("high", one([5, 9])),
        budget("web", one([0, 1]), one([WEB, {}])),
        of_kind("node.k8s.io/v1", "RuntimeClass", "kata", overhead={"podFixed": {"cpu": one("12")}}),
        of_kind("scheduling.volcano.sh/v1beta1", "PodGroup", "group", "default", spec=group),
        storage.volume("disk", terms=zonal),
        storage.claim("data", one(["disk", "disk", None]), mode=one(["ReadWriteOnce", "ReadWriteOncePod"])),
        storage.csi_node("a", one([1, 2])),
        storage.attachment("disk", one("ab")),
        devices.device_class(driver=one([devices.DRIVER, devices.DRIVER, "other"])),
        devices.device_slice("dra", one([1, 2])),
        one([devices.claim("device"), devices.allocated(devices.claim("device"), "dra", [0], claimant)]),
        claimant,
        pod("agent", 0, node=host(), owner=DAEMON, scheduler="other", labels={"app": one(["web", "agent"])}),
        pod("theirs", node=host(), scheduler="other", labels={"app": "web"}, phase=one([None, "Failed"])),
        ours("web", labels={"app": "web"}, priorityClassName="high", topologySpreadConstraints=spread),
        ours("shy", affinity=apart, runtimeClassName="kata"),
        ours("fond", 0, affinity={"podAffinity": {required: term()}}, volumes=[storage.mount("data")]),
        ours("choosy", annotations={"berth/gpu-types": "T4", "berth/runtime": "1h"}),
        *(ours(f"own-{index}", one([1, 2]), annotations=own) for index in range(3)),
        *(ours(f"grouped-{index}", annotations={"scheduling.k8s.io/group-name": "group"}) for index in range(2)),
    ]


def outcome(reading):
    return unnumbered(reading.instance), reading.pods, reading.refused, reading.closed


@pytest.mark.parametrize("seed", range(2))
def test_after_a_change_of_any_kind_a_reader_agrees_with_a_new_one(seed):
    draw, reader = random.Random(seed), Reader(SETTINGS)
    objects = snapshot(*draw_cluster(draw))
    for step in range(90):
        ((kind, change),) = (each for each in snapshot(draw.choice(draw_cluster(draw))).items() if each[1])
        kept = {key: item for key, item in objects[kind].items() if key not in change}
        objects = objects | {kind: kept | change if draw.random() < 0.85 else kept}
        now = NOW + step // 30 * 60  # a running pod's progress is kept for up to a minute
        assert outcome(reader.read(objects, now)) == outcome(Reader(SETTINGS).read(objects, now)), (step, change)


@pytest.mark.parametrize("seed", range(2))
def test_an_odd_field_in_any_kind_leaves_the_rest_of_the_cluster_alone(seed):
    draw = random.Random(seed)
    for _ in range(120):
        items = copy.deepcopy(draw_cluster(draw))
        item = draw.choice(items)
        owner, key = draw.choice([each for each in places_in(item) if each[1] not in ("apiVersion", "kind")])
        owner[key] = draw.choice(ODD)
        with suppress(InputError):  # no API server would have stored it
            dumps = Dumps()
            dumps.add(json.dumps(items).encode(), "dump")
        assert_the_rest_is_read(dumps)


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("theirs", "spec", None),
        ("own-0", "ownerReferences", "?"),
        ("own-0", "nodeName", {"a": None}),
        ("a", "drivers", -1),
        ("dra-gpu.example.com", "devices", [devices.device(0, memory="1e30")]),
    ],
)
def test_fields_that_are_read_outside_their_own_object(name, field, value):
    for seed in range(4):
        items = draw_cluster(random.Random(seed))
        for item in (each for each in items if each["metadata"]["name"] == name):
            {"spec": item, "ownerReferences": item["metadata"]}.get(field, item.get("spec"))[field] = value
        dumps = Dumps()
        dumps.add(json.dumps(items).encode(), "dump")
        assert_the_rest_is_read(dumps)


def test_a_claim_whose_device_cannot_be_told_keeps_every_device_from_others():
    odd = devices.allocated(devices.claim("odd"), "dra", [0])
    odd["status"]["allocation"]["devices"]["results"][0]["device"] = []
    objects = snapshot(node("dra", 0), devices.device_class(), devices.device_slice("dra"), odd)
    assert Reader(Settings()).read(objects, NOW).instance.nodes[0].gpus == 0


def assert_the_rest_is_read(dumps):
    dumps.add(json.dumps([node("n"), pod("good")]).encode(), "the rest")
    instance = dumps.read(SETTINGS).instance
    assert "default/good" in instance.jobs_by_name
    assert instance.nodes_by_name["n"].takes_new_work
