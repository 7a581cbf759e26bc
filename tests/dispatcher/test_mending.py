"""Gangs on a real control plane, whose Job controller makes evicted pods again."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from dispatcher.cluster.api import ApiError
from instances.importers.kubernetes.gangs.census import BOUND_AT, whole_condition
from tests.dispatcher.rig import codes, gang, names, rigged
from tests.kube.objects import job, metadata, node, pod

GATE = [{"name": "kueue.x-k8s.io/admission"}]


def define(cluster, group, version):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "PodGroup", "plural": "podgroups"},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    header = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    cluster.create(header | {"metadata": metadata(f"podgroups.{group}"), "spec": spec})


def pod_group(cluster, group, version, **spec):
    define(cluster, group, version)
    header = {"apiVersion": f"{group}/{version}", "kind": "PodGroup"}
    return cluster.create(header | {"metadata": metadata("train", "default"), "spec": spec})


def live(cluster, count):
    """The pods that are not on their way out, once there are that many."""

    def look():
        pods = [each for each in cluster.list("pods") if "deletionTimestamp" not in each["metadata"]]
        return pods if len(pods) == count else None

    return cluster.until(look)


def controller(cluster):
    """An owner that makes nothing by itself."""
    return cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata("owner", "default")})


def refuse():
    raise ApiError(403, "Forbidden", "a webhook says no")


def bound(rig):
    return {name for name, at in rig.nodes().items() if at}


def bind_only(rig, count):
    """An epoch that gets no further than `count` binds, and then a new dispatcher."""
    allowed = iter(range(count))

    def fail(path, send):
        if path.endswith("/binding") and next(allowed, None) is None:
            refuse()
        return send()

    rig.intercept(fail)
    assert len(rig.epoch().bound) == count
    rig.intercept(None)
    rig.restart()


def cordon(cluster, *nodes, closed=True):
    for name in nodes:
        cluster.patch("nodes", name, {"spec": {"unschedulable": closed}})


def test_pod_groups_of_three_api_groups_keep_their_own_terms(cluster):
    apis = [("scheduling.x-k8s.io", "v1alpha1", 2), ("scheduling.volcano.sh", "v1beta1", 4)]
    apis.append(("scheduling.run.ai", "v2alpha2", 3))
    with ThreadPoolExecutor() as pool:  # the server holds up the first object of a new kind for two seconds
        list(pool.map(lambda api: pod_group(cluster, api[0], api[1], minMember=api[2]), apis))
    marks = {
        "plugins": {"labels": {"scheduling.x-k8s.io/pod-group": "train"}},
        "volcano": {"annotations": {"scheduling.k8s.io/group-name": "train"}},
        "kai": {"annotations": {"pod-group-name": "train"}},
    }
    with rigged(cluster) as rig:
        rig.create(node("a"), *(pod(f"{name}-{rank}", **marks[name]) for name in marks for rank in range(3)))
        epoch = rig.epoch()
        assert bound(rig) == {"plugins-0", "plugins-1", "kai-0", "kai-1", "kai-2"}
        assert codes(epoch) == {"plugins-2": "beyond_gang_minimum"} | {f"volcano-{r}": "gang_incomplete" for r in "012"}
        assert epoch.again_in <= 1
        assert names(rig.epoch().bound) == {"plugins-2"}


def test_a_group_that_is_ungated_pod_by_pod_is_bound_whole(cluster):
    with rigged(cluster) as rig:
        _, *pods = rig.create(node("a"), *gang("train", 3, 1, schedulingGates=GATE))
        for each in pods:
            assert not rig.epoch().bound
            cluster.patch(each, {"spec": {"schedulingGates": None}})
        assert len(rig.epoch().bound) == 3
        for each in cluster.list("pods"):
            assert BOUND_AT in each["metadata"]["annotations"] and whole_condition(each)["status"] == "True"
        rig.intercept(lambda path, send: 1 / 0 if "/pods/" in path else send())
        assert rig.epoch().again_in is None  # a write would have failed, and be tried again


def test_a_late_launcher_finds_its_room(cluster):
    def part(name, role, cpu):
        labels = {"training.kubeflow.org/operator-name": "mpi-operator", "training.kubeflow.org/job-role": role}
        return pod(name, 0, cpu=cpu, labels=labels | {"scheduling.x-k8s.io/pod-group": "train"})

    pod_group(cluster, "scheduling.x-k8s.io", "v1alpha1", minMember=3, minResources={"cpu": "10"})
    with rigged(cluster) as rig:
        rig.create(node("a", cpu=10), part("w-0", "worker", 4), part("w-1", "worker", 4))
        rig.ahead = 5
        assert names(rig.epoch().bound) == {"w-0", "w-1"}
        rig.create(pod("filler", 0, cpu=2))
        rig.ahead = 3600
        epoch = rig.epoch()
        assert not epoch.bound and not epoch.evicted
        rig.create(part("launcher", "launcher", 2))
        assert names(rig.epoch().bound) == {"launcher"}


def test_a_half_bound_gang_is_completed_after_a_restart_ahead_of_new_work(cluster):
    with rigged(cluster) as rig:
        rig.create(node("a"), node("b"), node("c"), *gang("train", 3))
        bind_only(rig, 1)
        rig.create(pod("newer", 8, annotations={"berth/weight": "1000"}))
        rig.ahead = 3600  # however late
        epoch = rig.epoch()
        assert bound(rig) == {"train-0", "train-1", "train-2"} and not epoch.evicted


def test_a_gang_that_cannot_be_completed_is_evicted_and_starts_again_whole(cluster):
    with rigged(cluster, dispatch={"gang_timeout": "2m"}) as rig:
        rig.create(node("a"), node("b"), node("c"), job("train", 3, 8))
        live(cluster, 3)
        bind_only(rig, 1)
        first = bound(rig)
        for name in first:  # the Job controller's back-off runs from when the lost pod was last ready
            unready = {"type": "Ready", "status": "False", "lastTransitionTime": "2020-01-01T00:00:00Z"}
            cluster.patch("pods", f"default/{name}", {"status": {"conditions": [unready]}}, subresource="status")
        cordon(cluster, *"abc")
        epoch = rig.epoch()
        assert not epoch.evicted and 60 < epoch.again_in <= 120
        assert "Berth gives up on it at" in epoch.waits[0].reason.message
        rig.restart()
        rig.ahead = 121
        epoch = rig.epoch()
        assert names(epoch.evicted) == first
        assert "could not be completed within 120 s" in epoch.waits[0].reason.message
        for name in first:
            cluster.finish(f"default/{name}", "Failed")
        live(cluster, 3)
        cordon(cluster, "a", "b", closed=False)
        assert not rig.epoch().bound
        cordon(cluster, "c", closed=False)
        again = names(rig.epoch().bound)
        assert len(again) == 3 and again.isdisjoint(first)


def test_a_bare_pod_is_never_evicted(cluster):
    with rigged(cluster) as rig:
        owner = controller(cluster)
        rig.create(node("a"))
        rig.create(gang("train", 3, 1)[0], gang("train", 3, 1, owner=owner)[1], gang("train", 3, 1)[2])
        rig.intercept(lambda path, send: refuse() if path.endswith("/train-2/binding") else send())
        rig.epoch()
        rig.ahead = 301
        epoch = rig.epoch()
        assert names(epoch.evicted) == rig.terminating() == {"train-1"}
        assert "never evicts a bare pod or one marked do-not-disrupt: delete train-0" in epoch.waits[0].reason.message


def test_a_gang_that_has_been_whole_keeps_its_pods_unless_a_repair_timeout_is_set(cluster):
    with rigged(cluster) as rig:
        pods = gang("train", 3, owner=controller(cluster))
        for each in pods:
            each["metadata"]["annotations"]["kueue.x-k8s.io/pod-group-total-count"] = "2"
        _, _, lost, kept = rig.create(node("a"), node("b"), *pods[:2])
        rig.epoch()
        cordon(cluster, *"ab")
        cluster.delete(lost)
        rig.create(pods[2])
        rig.restart()
        rig.ahead = 86_400
        epoch = rig.epoch()
        assert epoch.plan.unrepaired and not epoch.evicted
        assert whole_condition(cluster.get(kept))["status"] == "False"
    with rigged(cluster, dispatch={"repair_timeout": "10m"}) as rig:
        rig.ahead = 86_400 + 500
        assert not rig.epoch().evicted
        rig.ahead += 101
        assert names(rig.epoch().evicted) == {kept["metadata"]["name"]}


def test_a_gang_whose_finished_pods_are_deleted_is_left_in_peace(cluster):
    with rigged(cluster, dispatch={"repair_timeout": 1}) as rig:
        owner = controller(cluster)
        rig.create(node("a"))
        done, _ = rig.create(*gang("train", 2, 1, owner=owner))
        rig.epoch()
        cluster.finish(done)
        cluster.delete(done)
        rig.restart()
        for rig.ahead in (3600, 7200):
            assert not rig.epoch().evicted


def test_a_dry_run_writes_nothing(cluster):
    with rigged(cluster) as rig:
        rig.create(node("a"), job("train", 2))
        live(cluster, 2)
        bind_only(rig, 1)
        cordon(cluster, "a")
    before = cluster.list("pods")
    with rigged(cluster, dry_run=True) as rig:
        rig.ahead = 301
        assert len(rig.epoch().evicted) == 1
    assert cluster.list("pods") == before


def test_the_manuals_job_is_bound_whole_by_a_real_dispatcher(cluster):
    manual = (Path(__file__).parents[2] / "docs/kubernetes/gangs.md").read_text()
    example = yaml.safe_load(manual.split("```yaml")[1].split("```")[0])
    for item in (*(node(name) for name in "abc"), example):
        cluster.create(item)
    live(cluster, 4)
    cluster.dispatch()
    cluster.until(lambda: all(each["status"].get("conditions") for each in cluster.list("pods")))
    assert not any(each["spec"].get("nodeName") for each in cluster.list("pods"))
    cluster.create(node("d"))
    cluster.until(lambda: all(map(whole_condition, cluster.list("pods"))))
    assert {each["spec"]["nodeName"] for each in cluster.list("pods")} == set("abcd")
