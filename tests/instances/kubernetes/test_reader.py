import copy
import random

import pytest

from formulations.lowering.roster import Roster
from formulations.standing import standing
from instances.importers.kubernetes.objects import NODE, POD
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from instances.instance import columns_of
from instances.reading import to_instance
from tests.instances.kubernetes.readings import (
    DAEMON,
    NOW,
    OWNER,
    WEB,
    budget,
    job_of,
    places,
    places_in,
    plan_of,
    read,
    required,
    unnumbered,
    with_,
)
from tests.kube.objects import node, pod, priority_class, snapshot


def box(name, requests=None, limits=None, **fields):
    return {"name": name, "resources": {"requests": requests or {}, "limits": limits or {}}, **fields}


SIDECAR = box("side", {"cpu": "2"}, restartPolicy="Always")


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        ({"containers": [box("a", {"cpu": "100m"}), box("b", {"cpu": "200m"})]}, 0.3),
        ({"containers": [box("a", limits={"cpu": "3"})]}, 3),
        ({"containers": [box("a", {"cpu": "0"}, {"cpu": "3"})]}, 0),
        ({"initContainers": [box("i", {"cpu": "4"}), box("j", {"cpu": "3"})]}, 4),
        ({"initContainers": [SIDECAR]}, 3),
        ({"initContainers": [SIDECAR, box("i", {"cpu": "4"})]}, 6),
        ({"initContainers": [box("i", {"cpu": "4"}), SIDECAR]}, 4),
        ({"initContainers": [box("i", {"cpu": "4"})], "overhead": {"cpu": "250m"}}, 4.25),
        ({"resources": {"requests": {"cpu": "5"}}, "overhead": {"cpu": "1"}}, 6),
        ({"resources": {"limits": {"cpu": "5"}}}, 1),
        ({"resources": {"limits": {"cpu": "5"}}, "containers": [box("a")]}, 5),
    ],
)
def test_a_pod_takes_what_the_kubelet_counts(spec, cpu):
    assert job_of(pod("p", **spec)).cpu == cpu


@pytest.mark.parametrize(
    ("status", "cpu"),
    [
        ({"resources": {"requests": {"cpu": "6"}}}, 6),
        ({"allocatedResources": {"cpu": "5"}}, 5),
        ({"allocatedResources": {"cpu": "1"}}, 2),
    ],
)
def test_a_pod_that_is_being_resized_takes_the_larger_size(status, cpu):
    resized = with_(pod("p", cpu=2, node="n"), "status", containerStatuses=[{"name": "main", **status}])
    assert job_of(resized).cpu == cpu


@pytest.mark.parametrize("resource", ["ephemeral-storage", "hugepages-2Mi", "rdma/hca"])
def test_every_resource_counts(resource):
    pods = [pod(name, requests={resource: "1k"}) for name in "abc"]
    assert list(places(node("has", allocatable={resource: 2000}), node("lacks"), *pods).values()) == ["has", "has"]


def test_daemon_sets_and_static_pods_come_off_their_node():
    static = pod("etcd", 0, cpu=2, node="n", annotations={"kubernetes.io/config.mirror": "x"})
    instance = read(node("n"), pod("agent", 0, cpu="500m", node="n", owner=DAEMON), static).instance
    assert (instance.nodes[0].cpu, instance.nodes[0].resources["pods"], instance.jobs) == (61.5, 108, ())


def test_only_nodes_that_are_open_take_pods():
    nodes = [
        node("open", 1),
        node("cordoned", unschedulable=True),
        node("down", ready=False),
        node("tainted", taints=[{"key": "a", "effect": "NoSchedule", "timeAdded": None}]),
        with_(node("going"), "metadata", deletionTimestamp="2026-01-01T00:00:00Z"),
        node("full", allocatable={"pods": 0}),
    ]
    assert list(places(*nodes, pod("a"), pod("b")).values()) == ["open"]


@pytest.mark.parametrize(
    ("terms", "allowed"),
    [
        ([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["b"]}]}], {"b"}),
        ([{"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["b"]}]}], {"a"}),
        ([{}], set()),
        ([], set()),
        ([{}, {"matchExpressions": [{"key": "size", "operator": "Gt", "values": ["3"]}]}], {"b"}),
        ([{"matchExpressions": [{"key": "size", "operator": "Lt", "values": ["many"]}]}], set()),
    ],
)
def test_required_node_affinity(terms, allowed):
    nodes = node("a", 1, labels={"size": "2"}), node("b", 1, labels={"size": "4"})
    assert set(places(*nodes, *(pod(name, affinity=required(*terms)) for name in "pq")).values()) == allowed


@pytest.mark.parametrize(("liked", "other"), ["ab", "ba"])
def test_preferences_and_soft_taints_steer_but_forbid_nothing(liked, other):
    match = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [liked]}]}
    terms = [{"weight": 10, "preference": match}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": terms}}
    soft = node(liked, 1, taints=[{"key": "spare", "effect": "PreferNoSchedule"}])
    tolerant = pod("p", affinity=affinity, tolerations=[{"key": "spare", "operator": "Exists"}])
    assert places(soft, node(other, 1), tolerant) == {"p": liked}
    assert places(soft, node(other, 1), pod("p", affinity=affinity)) == {"p": other}
    assert places(soft, pod("p")) == {"p": liked}


def test_which_pods_are_jobs():
    going = {"deletionTimestamp": "2026-01-01T00:00:00Z"}
    reading = read(
        node("n"),
        pod("done", node="n", phase="Succeeded"),
        pod("orphan", node="gone"),
        pod("gated", schedulingGates=[{"name": "kueue"}]),
        pod("theirs-pending", scheduler="other"),
        with_(pod("withdrawn"), "metadata", **going),
        with_(pod("leaving", node="n"), "metadata", **going),
        pod("theirs", node="n", scheduler="other"),
    )
    jobs = {job.name: job.running.exiting for job in reading.instance.jobs}
    assert (jobs, reading.refused) == ({"default/leaving": True, "default/theirs": False}, {})


def test_room_for_which_another_scheduler_has_nominated_a_pod_is_taken():
    nominated = with_(pod("theirs", 8, scheduler="other"), "status", nominatedNodeName="n")
    assert places(node("n"), nominated, pod("p", priority=9)) == {}


@pytest.mark.parametrize(
    ("victim", "newcomer", "dispatch", "evicted"),
    [
        ({}, {}, {}, True),
        ({}, {}, {"preempt_bare_pods": False}, False),
        ({"owner": OWNER}, {}, {"preempt_bare_pods": False}, True),
        ({"scheduler": "other"}, {}, {}, False),
        ({"annotations": {"karpenter.sh/do-not-disrupt": "true", "berth/preemptible": "true"}}, {}, {}, False),
        ({"annotations": {"berth/preemptible": "false"}}, {}, {}, False),
        ({"annotations": {"berth/preemptible": "nope"}}, {}, {}, False),
        ({}, {"preemptionPolicy": "Never"}, {}, False),
        ({"priority": 10}, {}, {}, False),
    ],
)
def test_who_may_be_evicted(victim, newcomer, dispatch, evicted):
    pods = pod("old", 8, node="n", **victim), pod("new", priorityClassName="high", **newcomer)
    assert bool(plan_of(node("n"), priority_class("high", 10), *pods, dispatch=dispatch).evictions) == evicted


def test_pods_move_only_if_asked_and_never_bare_ones():
    owned, moves = pod("p", node="n", owner=OWNER), {"moves": True}
    assert job_of(owned, dispatch=moves).movable
    assert not job_of(owned).movable
    assert not job_of(pod("p", node="n"), dispatch=moves).movable
    assert not job_of(with_(owned, "spec", futureField={"a": 1}), dispatch=moves).movable


@pytest.mark.parametrize(
    ("budgets", "evictions"),
    [
        ([budget("b", 1, WEB)], 1),
        ([budget("b", 0, {})], 0),
        ([budget("b", 2, WEB, seen=0)], 0),
        ([budget("b", 0, None)], 2),
        ([budget("b", 0, {"matchExpressions": [{"key": "app", "operator": "DoesNotExist"}]})], 2),
        ([with_(budget("b", 0, WEB), "metadata", namespace="other")], 2),
        ([budget("b", 2, WEB), budget("c", 2, {})], 0),
    ],
)
def test_disruption_budgets_limit_evictions(budgets, evictions):
    old = [pod(name, node="n", labels={"app": "web"}) for name in "ab"]
    assert len(plan_of(node("n", 2), *old, pod("x", priority=1), pod("y", priority=1), *budgets).evictions) == evictions


def test_a_gang_is_under_the_budget_of_any_of_its_pods():
    def gang(name, app):
        marks = {"berth/gang": "g", "berth/gang-size": "2"}
        return pod(name, node="n", labels={"app": app}, annotations=marks)

    items = node("n", 2), gang("a", "other"), gang("b", "web"), pod("x", priority=1)
    assert (len(plan_of(*items).evictions), len(plan_of(*items, budget("b", 0, WEB)).evictions)) == (1, 0)


def test_annotations_describe_the_work():
    said = {"runtime": "A100=1h, T4=3h", "deadline": "2h", "datasets": "a,b", "queue": "lab", "allow-spot": "false"}
    job = job_of(
        pod("p", annotations={f"berth/{key}": text for key, text in said.items()}),
        datasets={"a": {}, "b": {}},
        queues={"lab": {}},
    )
    assert (job.runtime, job.deadline, job.waited) == ({"A100": 3600, "T4": 10800}, 6600, 600)
    assert (job.datasets, job.queue, job.allow_spot) == (("a", "b"), "lab", False)
    assert job_of(pod("p", annotations={"berth/deadline": "2026-01-01T01:00:00+01:00"})).deadline == -600
    assert job_of(pod("p"), queues={"default": {}}).queue == "default"


@pytest.mark.parametrize(
    ("said", "unsaved", "remaining"),
    [
        ({}, 600, None),
        ({"berth/runtime": "1h", "berth/checkpoint-interval": "4m"}, 120, 1200),
        ({"berth/runtime": "5m", "berth/checkpointed-at": "2026-01-01T00:09:00Z"}, 60, None),
    ],
)
def test_a_running_pods_progress(said, unsaved, remaining):
    started = with_(pod("p", node="n", annotations=said), "status", startTime="2026-01-01T00:00:00Z")
    running = job_of(started, gpu_types={"A100": {"speed": 2}}).running
    assert (running.since_checkpoint, running.remaining) == (unsaved, remaining)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"annotations": {"berth/runtime": "soon"}}, 'berth/runtime: "soon" is not a duration'),
        ({"annotations": {"berth/runtme": "1h"}}, 'did you mean "berth/runtime"'),
        ({"annotations": {"berth/deadline": "2026-01-01T10:00"}}, "2031-05-01T18:00:00Z"),
        ({"annotations": {"berth/queue": "lab"}}, '"lab" is not in'),
        ({"annotations": {"berth/weight": "-1"}}, "0.001 or more"),
        ({"annotations": {"berth/runtime": "T4=1h"}, "gpus": 0}, "asks for no GPUs"),
        ({"cpu": "lots"}, '"lots" is not a quantity'),
        ({"placementHints": {"a": 1}}, "spec.placementHints"),
        ({"affinity": {"nodeAffinity": {"requiredDuringExecution": {}}}}, "requiredDuringExecution"),
        ({"tolerations": [{"key": "a", "operator": "Gt", "value": "1"}]}, '"Gt"'),
        ({"priorityClassName": "gone"}, '"gone"'),
    ],
)
def test_a_pod_that_cannot_be_modelled_waits_with_the_reason_but_keeps_room_that_it_has(fields, words):
    reading = read(node("n"), pod("bad", **fields), pod("good"))
    assert words in reading.refused["default/bad"].message
    assert list(reading.instance.jobs_by_name) == ["default/good"]
    assert places(node("n", 0, cpu=1), pod("bad", node="n", **fields), pod("good", 0)) == {}


def test_one_pod_cannot_take_the_instance_over_its_limits():
    heavy = [pod(name, annotations={"berth/weight": "1e12"}) for name in "ab"]
    reading = read(node("n"), *heavy, pod("good"))
    assert (list(reading.instance.jobs_by_name), len(reading.refused)) == (["default/good"], 2)


def test_a_running_pods_outsize_weight_does_not_close_its_node():
    assert places(node("n"), pod("heavy", node="n", annotations={"berth/weight": "1e12"}), pod("good")) == {"good": "n"}


@pytest.mark.parametrize("seed", range(4))
def test_no_odd_object_breaks_a_reading(seed):
    draw = random.Random(seed)
    rich = {"labels": {"app": "web"}, "annotations": {"berth/runtime": "1h"}, "owner": OWNER, "priority": 1}
    rich |= {
        "tolerations": [{"key": "a"}],
        "affinity": required({"matchExpressions": [{"key": "a", "operator": "Exists"}]}),
    }
    cached = with_(
        node("odd", taints=[{"key": "a", "effect": "NoSchedule"}]), "status", images=[{"names": ["x"], "sizeBytes": 1}]
    )
    usual = [cached, pod("waits", **rich), pod("runs", node="odd", **rich), budget("b", 1, WEB)]
    for _ in range(150):
        items = copy.deepcopy(usual)
        objects = snapshot(*items, node("n"), pod("good"))
        item = draw.choice(items)
        owner, key = draw.choice([each for each in places_in(item) if each[0] is not item])
        if not (owner is item["metadata"] and key in ("name", "namespace", "labels", "annotations")):
            owner[key] = draw.choice([None, "", "?", -1, 1e30, "9Ei", [], [None], {}, {"a": None}, True])
        instance = Reader(Settings()).read(objects, NOW).instance
        assert "default/good" in instance.jobs_by_name
        assert instance.nodes_by_name["n"].takes_new_work


def test_like_pods_are_alike_to_the_solvers_and_unchanged_nodes_stay_the_same():
    reader = Reader(Settings())
    pods = [pod(f"p{index}", labels={"index": str(index)}) for index in range(5)]
    objects = snapshot(node("a"), node("b"), pod("agent", 0, node="a", owner=DAEMON), *pods)
    first = reader.read(objects, NOW).instance
    objects[NODE]["a"] = with_(objects[NODE]["a"], "metadata", resourceVersion="2")
    assert columns_of(reader.read(objects, NOW + 5).instance)[0] is columns_of(first)[0]
    assert len(Roster(standing(first)).leaders) == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_reader_that_remembers_agrees_with_a_new_one(seed):
    draw, reader, objects = random.Random(seed), Reader(Settings()), snapshot()
    for step in range(80):
        name, host = f"p{draw.randrange(8)}", f"n{draw.randrange(3)}"
        taints = [{"key": "soft", "effect": "PreferNoSchedule"}] * draw.randrange(2)
        owner, bound = draw.choice([None, None, DAEMON]), draw.choice([None, host, host])
        kind, key, item = draw.choice(
            [(NODE, host, node(host, draw.choice([2, 8]), taints=taints))]
            + [(POD, f"default/{name}", pod(name, draw.randrange(3), node=bound, owner=owner))] * 3
        )
        objects[kind] = {other: each for other, each in objects[kind].items() if other != key}
        objects[kind] |= {key: item} if draw.random() < 0.85 else {}
        kept, fresh = (each.read(objects, NOW + step).instance for each in (reader, Reader(Settings())))
        assert to_instance(kept.to_document()).digest == kept.digest
        assert unnumbered(kept) == unnumbered(fresh)
