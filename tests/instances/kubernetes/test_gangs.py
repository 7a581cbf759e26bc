import random
from datetime import datetime

import pytest

from instances.importers.kubernetes.gangs.census import WHOLE
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from optimizer import solve
from tests.kube.objects import job, metadata, node, pod, priority_class, snapshot

CREATED = datetime.fromisoformat("2026-01-01T00:00:00Z").timestamp()
PLUGINS, VOLCANO, KAI = "scheduling.x-k8s.io/v1alpha1", "scheduling.volcano.sh/v1beta1", "scheduling.run.ai/v2alpha2"
IN_VOLCANO = {"scheduling.k8s.io/group-name": "train"}
REQUIRED, PREFERRED = "kueue.x-k8s.io/podset-required-topology", "kueue.x-k8s.io/podset-preferred-topology"
GANG = "gang:default/train"
GATE = [{"name": "kueue.x-k8s.io/admission"}]
NODES = [node(f"{rack}{index}", labels={"rack": rack}) for rack in "ab" for index in range(2)]


def custom(version, kind="PodGroup", namespace="default", **spec):
    return {"apiVersion": version, "kind": kind, "metadata": metadata("train", namespace), "spec": spec}


def member(name, size, gpus=1, annotations=None, **fields):
    marks = {"berth/gang": "train", "berth/gang-size": str(size)} | (annotations or {})
    return pod(name, gpus, annotations=marks, **fields)


def sealed(item):
    return item | {"status": {"phase": "Running", "conditions": [{"type": WHOLE, "status": "True"}]}}


def read(*items, nodes=NODES, age=60, **settings):
    return Reader(Settings(**settings)).read(snapshot(*nodes, *items), CREATED + age)


def names(reading):
    return {name: [each["metadata"]["name"] for each in pods] for name, pods in reading.pods.items()}


def placed(reading):
    plan = solve(reading.instance, time_limit=2)
    return {
        each["metadata"]["name"]: replica.node
        for placement in (*plan.placements, *plan.resizes)
        for each, replica in zip(reading.pods[placement.job], placement.replicas, strict=True)
    }


def only_job(reading):
    (found,) = reading.instance.jobs
    return found


CONVENTIONS = {
    "gang": ({"annotations": {"berth/gang": "train", "berth/gang-size": "3"}}, None),
    "coscheduling": ({"labels": {"scheduling.x-k8s.io/pod-group": "train"}}, custom(PLUGINS, minMember=3)),
    "volcano": ({"annotations": IN_VOLCANO}, custom(VOLCANO, minMember=3, queue="default")),
    "kai": ({"annotations": {"pod-group-name": "train"}}, custom(KAI, minMember=3)),
    "kueue": (
        {
            "labels": {"kueue.x-k8s.io/pod-group-name": "train"},
            "annotations": {"kueue.x-k8s.io/pod-group-total-count": "3"},
        },
        None,
    ),
    "native": (
        {"schedulingGroup": {"podGroupName": "train"}},
        custom("scheduling.k8s.io/v1alpha2", schedulingPolicy={"gang": {"minCount": 3}}),
    ),
    "workload": (
        {"workloadRef": {"name": "train", "podGroup": "all"}},
        custom(
            "scheduling.k8s.io/v1alpha1", "Workload", podGroups=[{"name": "all", "policy": {"gang": {"minCount": 3}}}]
        ),
    ),
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_each_convention_makes_a_gang_that_waits_for_all_its_pods(convention):
    marks, group = CONVENTIONS[convention]
    groups, pods = [group] if group else [], [pod(f"w-{index}", **marks) for index in range(3)]
    whole = only_job(read(*groups, *pods))
    assert whole.name.startswith(f"{convention}:default/train")
    assert (whole.replicas, whole.gpus, whole.roles) == (3, 1, ())
    short, name = read(*groups, *pods[:2]), whole.name.partition("/")[2]
    assert not short.instance.jobs
    assert {reason.message for reason in short.refused.values()} == {
        f'The gang "{name}" waits: it needs 3 pods and is short of 1; 1 pod has not been created.'
    }


def test_a_pod_group_of_another_namespace_or_api_group_is_not_the_gangs():
    reading = read(custom(PLUGINS, minMember=1), custom(VOLCANO, namespace="other"), pod("w", annotations=IN_VOLCANO))
    assert 'PodGroup "train" (scheduling.volcano.sh) does not exist' in reading.refused["default/w"].message


def test_namespaces_and_replica_keys_part_gangs():
    assert set(read(member("w", 1), member("w", 1, namespace="other")).pods) == {GANG, "gang:other/train"}
    pods = [
        pod(f"w-{index}", workloadRef={"name": "train", "podGroup": "all", "podGroupReplicaKey": str(index % 2)})
        for index in range(5)
    ]
    reading = read(CONVENTIONS["workload"][1], *pods)
    assert names(reading) == {"workload:default/train/all/0": ["w-0", "w-2", "w-4"]}
    assert set(reading.refused) == {"default/w-1", "default/w-3"}


def test_a_basic_policy_places_pods_one_by_one():
    group = custom("scheduling.k8s.io/v1alpha2", schedulingPolicy={"basic": {}})
    assert set(read(group, pod("w", schedulingGroup={"podGroupName": "train"})).pods) == {"default/w"}


def test_unlike_pods_are_roles_with_the_leader_first_and_ranks_by_index():
    def part(name, kind, index, gpus):
        labels = {"training.kubeflow.org/replica-type": kind, "training.kubeflow.org/replica-index": str(index)}
        return member(name, 4, gpus, labels=labels)

    reading = read(
        part("a", "worker", 10, 8), part("b", "worker", 9, 8), part("c", "worker", 0, 8), part("z", "master", 0, 0)
    )
    assert names(reading) == {GANG: ["z", "c", "b", "a"]}
    assert [(role.name, role.replicas, role.gpus) for role in only_job(reading).roles] == [
        ("master", 1, 0),
        ("worker", 3, 8),
    ]
    assert len(placed(reading)) == 4
    assert names(read(member("w-10", 2), member("w-9", 2))) == {GANG: ["w-9", "w-10"]}


def test_volcanos_tasks_queue_and_priority():
    group = custom(VOLCANO, minMember=3, minTaskMember={"ps": 1, "worker": 2}, queue="lab", priorityClassName="high")
    pods = [
        pod(f"{task}-{index}", annotations=IN_VOLCANO | {"volcano.sh/task-spec": task})
        for task in ("ps", "worker")
        for index in range(3)
    ]
    reading = read(group, priority_class("high", 9), *pods, queues={"lab": {}})
    assert names(reading) == {"volcano:default/train": ["ps-0", "worker-0", "worker-1"]}
    assert (only_job(reading).queue, only_job(reading).priority) == ("lab", 9)
    assert '(1 of the task "ps")' in read(group, *pods[3:]).refused["default/worker-0"].message


def test_pods_beyond_the_minimum_follow_the_core_into_its_domain_and_evict_nobody():
    def gang(*nodes):
        return [member(f"w-{index}", 2, 4, {"berth/gang-within": "rack"}, node=at) for index, at in enumerate(nodes)]

    before = read(*gang(*[None] * 6))
    assert names(before) == {GANG: ["w-0", "w-1"]}
    assert [reason.code for reason in before.refused.values()] == ["beyond_gang_minimum"] * 4
    after = read(*gang("b0", "b0", None, None, None, None))
    assert list(placed(after).values()) == ["b1", "b1"]
    assert not any(each.may_preempt for each in after.instance.jobs if not each.running)
    assert names(read(*gang("b0", "b0", "b1"))) == {GANG: ["w-0", "w-1", "w-2"]}


def test_a_refused_pod_beyond_the_minimum_does_not_block_the_core():
    assert names(read(member("w-0", 2, novelty=True), member("w-1", 2), member("w-2", 2))) == {GANG: ["w-1", "w-2"]}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"schedulingGates": GATE}, 'scheduling gates hold back "w-1"'),
        ({"novelty": True}, '"w-1" can\'t be placed (Berth doesn\'t know what "spec.novelty" means'),
        ({"scheduler": "other"}, 'another scheduler is named by "w-1"'),
        ({"node": "gone"}, "1 pod has not been created"),
    ],
)
def test_the_reason_names_the_member_that_holds_the_gang_up(fields, words):
    reading = read(member("w-0", 2), member("w-1", 2, **fields))
    assert not reading.instance.jobs
    assert words in reading.refused["default/w-0"].message
    assert ("default/w-1" in reading.refused) == ("novelty" in fields)


def test_a_gang_with_another_schedulers_pod_counts_it_and_is_not_evicted():
    head = member("head", 3, scheduler="other", node="a0")
    assert "default/w-0" in read(head, member("w-0", 3)).refused
    assert names(read(head, member("w-0", 3), member("w-1", 3)))[GANG] == ["w-0", "w-1"]
    running = read(head, member("w-0", 3, node="a0"), member("w-1", 3, node="a0"))
    assert not running.instance.jobs_by_name[GANG].preemptible


def test_a_gang_whose_pods_finish_is_not_damaged_and_one_with_a_replacement_is():
    done, live = member("w-0", 3, node="a0", phase="Succeeded"), member("w-1", 3, node="a0")
    assert not only_job(read(done, live)).damaged
    reading = read(done, live, member("w-2", 3, node="a0", phase="Failed"), member("w-3", 3))
    assert only_job(reading).damaged
    assert placed(reading).keys() == {"w-1", "w-3"}


def test_replacements_come_one_by_one_only_to_a_gang_that_has_been_whole():
    live, spare = member("w-0", 3, node="a0"), member("w-1", 3)
    assert read(live, spare).refused["default/w-1"].code == "gang_incomplete"
    assert only_job(read(sealed(live), spare)).damaged


def test_successes_count_in_their_own_run_only():
    owner = job("train", 2)
    done = [member(f"old-{index}", 2, node="a0", phase="Succeeded", owner=owner) for index in range(2)]
    assert set(read(*done, member("last", 2, owner=owner)).pods) == {"default/last"}
    assert "default/new" in read(*done, member("new", 2, owner=job("again", 2))).refused
    assert only_job(read(*done, member("w-0", 2, owner=owner), member("w-1", 2, owner=owner))).replicas == 2


def test_an_exiting_member_is_a_job_of_its_own():
    leaving = member("w-0", 2, node="a0")
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:01:00Z"
    reading = read(leaving, member("w-1", 2, node="a1"), member("w-2", 2))
    assert reading.instance.jobs_by_name["default/w-0"].running.exiting
    assert names(reading)[GANG] == ["w-1", "w-2"]


def test_a_gang_is_evicted_whole_or_not_at_all():
    def evicted(**of_second):
        gang = [member("w-0", 2, 8, node="a0"), member("w-1", 2, 8, node="a1", **of_second)]
        reading = read(*gang, pod("urgent", 8, priority=5), nodes=NODES[:2])
        return [names(reading)[each.job] for each in solve(reading.instance, time_limit=2).evictions]

    assert evicted() == [["w-0", "w-1"]]
    assert evicted(priority=5) == evicted(annotations={"karpenter.sh/do-not-disrupt": "true"}) == []


def test_the_stricter_of_two_pods_terms_wins():
    first = {"berth/runtime": "1h", "berth/deadline": "9h", "berth/gpu-types": "A100,H100"}
    second = {"berth/runtime": "2h", "berth/deadline": "5h", "berth/gpu-types": "A100", "berth/allow-spot": "false"}
    gang = only_job(read(member("w-0", 2, 1, first, priority=9), member("w-1", 2, 1, second, priority=3)))
    assert (gang.priority, gang.runtime, gang.deadline) == (3, 7200, 5 * 3600 - 60)
    assert (gang.gpu_types, gang.allow_spot) == (("A100",), False)


def test_running_pods_that_cannot_be_joined_keep_their_room():
    pods = [member(f"w-{queue}", 2, 1, {"berth/queue": queue}, node="a0") for queue in "xy"]
    reading = read(*pods, queues={"x": {}, "y": {}})
    assert [(each.gpus, each.preemptible) for each in reading.instance.jobs] == [(1, False)] * 2


@pytest.mark.parametrize("key", [REQUIRED, PREFERRED, "berth/gang-within", "berth/gang-preferably-within"])
def test_topology_is_required_or_preferred(key):
    def racks(size):
        nodes = [node("a0", labels={"rack": "a"}), node("b0", labels={"rack": "b"}), node("c0", labels={"rack": "c"})]
        pods = [member(f"w-{index}", size, 8, {key: "rack"}) for index in range(size)]
        return {at[0] for at in placed(read(*pods, nodes=[*nodes, node("c1", labels={"rack": "c"})])).values()}

    assert racks(2) == {"c"}
    assert bool(racks(3)) == ("prefer" in key)


def test_a_preferred_level_counts_when_a_label_names_the_gang_and_some_pod_has_rules():
    marks = {"labels": {"berth/gang": "train"}, "annotations": {"berth/gang-preferably-within": "rack"}}
    pods = [member(f"w-{index}", 2, 8, **marks) for index in range(2)]
    server = pod("server", 0, node="a0")
    server["spec"]["containers"][0]["ports"] = [{"hostPort": 80}]
    shy = pod("shy", 0, containers=server["spec"]["containers"])
    job = read(*pods, server, shy).instance.jobs_by_name[GANG]
    assert [rule.selects(job.labels) for rule in job.near] == [True]


def test_each_pod_set_has_its_own_domain():
    pods = [
        member(f"{part}-{index}", 4, 8, {REQUIRED: "rack"}, labels={"kueue.x-k8s.io/podset": part})
        for part in "xy"
        for index in range(2)
    ]
    at = placed(read(*pods))
    assert at["x-0"][0] == at["x-1"][0] != at["y-0"][0] == at["y-1"][0]


def test_hosts_that_kueue_has_chosen_stand():
    hosts = [node(f"n{index}", labels={"rack": str(index // 100)}) for index in range(200)]
    pods = [
        member(f"w-{index}", 200, 8, {REQUIRED: "rack"}, nodeSelector={"kubernetes.io/hostname": f"n{index}"})
        for index in range(200)
    ]
    assert placed(read(*pods, nodes=hosts)) == {f"w-{index}": f"n{index}" for index in range(200)}


def test_index_labels_do_not_split_a_large_gang():
    pods = [member(f"w-{index}", 500, labels={"apps.kubernetes.io/pod-index": str(index)}) for index in range(500)]
    reading = read(*pods, nodes=[node(f"n{index}") for index in range(70)])
    assert not only_job(reading).roles
    assert len(placed(reading)) == 500


def mpi(name, role, gpus, **fields):
    labels = {"training.kubeflow.org/operator-name": "mpi-operator", "training.kubeflow.org/job-role": role}
    return pod(name, gpus, labels=labels, annotations=IN_VOLCANO, **fields)


def test_workers_start_without_their_launcher_and_keep_room_for_it():
    group, box = custom(VOLCANO, minMember=3, minResources={"cpu": "10", "memory": "2Gi"}), [node("box", cpu=10)]
    waiting = [mpi(f"w-{index}", "worker", 4, cpu=4) for index in range(2)]
    running = [mpi(f"w-{index}", "worker", 4, cpu=4, node="box") for index in range(2)]
    filler = pod("filler", 0, cpu=2)
    assert read(group, waiting[0], nodes=box).refused["default/w-0"].code == "gang_incomplete"
    assert read(group, *waiting, nodes=box, age=1).refused["default/w-0"].code == "launcher_due"
    assert placed(read(group, *waiting, filler, nodes=box, age=5)).keys() == {"w-0", "w-1"}
    assert not placed(read(group, *running, filler, nodes=box, age=600))
    launcher = mpi("launcher", "launcher", 0, cpu=2)
    assert placed(read(group, *running, filler, launcher, nodes=box)).keys() == {"w-0", "w-1", "launcher"}


def test_workers_that_leave_no_room_for_a_launcher_start_all_the_same():
    group = custom(VOLCANO, minMember=2, minResources={"cpu": "66"})
    assert placed(read(group, mpi("w-0", "worker", 8, cpu=64))).keys() == {"w-0"}


@pytest.mark.parametrize(
    ("items", "words"),
    [
        ([pod("w", annotations={"berth/gang-size": "2"})], "no berth/gang names the gang"),
        ([member("w", "many")], 'berth/gang-size must be a whole number, not "many"'),
        ([pod("w", annotations={"berth/gang": "train"})], "no pod of the gang says in berth/gang-size"),
        ([member("w", 1, 1, {"berth/gang": "a\nb"}), member("v", 1, 1, {"berth/gang": "a\nb"}, node="a0")], "its name"),
        ([member("w", 1, 1, {REQUIRED: "a rack"})], '"a rack" is not the key of a node label'),
        ([member("w", 1, 1, {REQUIRED: "rack", "berth/gang-within": "row"})], "doesn't say which is finer"),
        ([member("w", 1, 1, {"kueue.x-k8s.io/podset-slice-required-topology": "rack"})], "can't model"),
        (
            [member("w", 2, 1, {"berth/gpu-types": "A100"}), member("v", 2, 1, {"berth/gpu-types": "T4"})],
            "no type suits",
        ),
        ([custom(VOLCANO, networkTopology={"mode": "hard"}), pod("w", annotations=IN_VOLCANO)], "networkTopology"),
        ([custom(VOLCANO, minTaskMember=[1]), pod("w", annotations=IN_VOLCANO)], "wrong shape"),
        ([custom(VOLCANO, minMember=-1), pod("w", annotations=IN_VOLCANO)], "minMember must be a whole number"),
    ],
)
def test_a_gang_that_cannot_be_read_waits_and_harms_no_other_pod(items, words):
    reading = read(*items, pod("lone"), nodes=[*NODES, node("old", gpu_type="T4")])
    assert words in reading.refused["default/w"].message
    assert placed(reading).keys() == {"lone"}


@pytest.mark.parametrize("seed", range(40))
def test_no_pod_is_forgotten_and_no_gang_starts_short(seed):
    chance = random.Random(seed)
    size = chance.randint(1, 5)
    states = [
        {},
        {},
        {},
        {"node": "a0"},
        {"schedulingGates": GATE},
        {"novelty": True},
        {"node": "a1", "phase": "Failed"},
    ]
    drawn = {f"default/w-{index}": chance.choice(states) for index in range(chance.randint(1, 8))}
    pods = [
        member(key[8:], size, chance.randint(0, 1), cpu=chance.randint(1, 2), **state) for key, state in drawn.items()
    ]
    reading = read(*pods)
    in_jobs = [f"default/{name}" for each in names(reading).values() for name in each]
    expected = [key for key, state in drawn.items() if state.keys().isdisjoint(("phase", "schedulingGates"))]
    assert sorted([*in_jobs, *reading.refused]) == expected
    if any("node" not in drawn[key] for key in in_jobs):
        assert len(in_jobs) >= size
    else:
        assert {} not in drawn.values() or sum(state in ({}, {"node": "a0"}) for state in drawn.values()) < size


def test_a_running_gang_is_read_again_only_when_something_of_it_changes():
    reader, pods = Reader(Settings()), [pod(f"w-{index}", annotations=IN_VOLCANO, node="a0") for index in range(2)]
    group = custom(VOLCANO, minMember=2)
    first, second = (reader.read(snapshot(*NODES, group, *pods), CREATED + age) for age in (1, 2))
    assert first.pods["volcano:default/train"] is second.pods["volcano:default/train"]
    changed = snapshot(*NODES, custom(VOLCANO, priorityClassName="high"), priority_class("high", 9), *pods)
    assert only_job(reader.read(changed, CREATED + 2)).priority == 9
