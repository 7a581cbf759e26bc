import json
import time

import pytest

from deploy.local.client import until
from dispatcher.cluster import following
from dispatcher.cluster.api import Api
from dispatcher.cluster.mirror import Mirror
from instances.importers.kubernetes.objects import NODE, POD, VOLCANO_GROUP
from tests.dispatcher.scripted import SILENCE, in_turn, scripted, write_kubeconfig
from tests.kube.objects import node, pod

KEY = "default/p"


def at(version, item, **metadata):
    return item | {"metadata": item["metadata"] | {"resourceVersion": str(version), **metadata}}


@pytest.fixture
def mirror():
    """Fed by hand, with a pending pod."""
    mirror = Mirror(None)
    mirror.replace(POD, {KEY: at(5, pod("p"))}, 10, time.monotonic())
    mirror.changed.clear()
    return mirror


def test_a_bind_outlives_older_news_without_hiding_it(mirror):
    before = mirror.snapshot()
    mirror.assume(POD, at(5, pod("p", node="n")))
    mirror.update(POD, at(11, pod("p", labels={"new": "label"})), deleted=False)
    shown = mirror.get(POD, KEY)
    assert (shown["spec"]["nodeName"], shown["metadata"]["labels"]) == ("n", {"new": "label"})
    assert not mirror.is_confirmed
    mirror.update(POD, truth := at(12, pod("p", node="n")), deleted=False)
    assert mirror.get(POD, KEY) is truth
    assert mirror.is_confirmed
    assert "nodeName" not in before[POD][KEY]["spec"]


def test_the_answer_to_an_earlier_patch_does_not_undo_a_bind(mirror):
    mirror.assume(POD, at(5, pod("p", node="n")))
    mirror.assume(POD, at(11, pod("p", phase="Pending")))
    assert mirror.get(POD, KEY)["spec"]["nodeName"] == "n"


def test_a_late_assumption_neither_revives_a_pod_nor_binds_its_successor(mirror):
    mirror.update(POD, at(11, pod("p")), deleted=True)
    mirror.assume(POD, at(5, pod("p", node="n")))
    assert mirror.get(POD, KEY) is None
    mirror.update(POD, successor := at(12, pod("p"), uid="other"), deleted=False)
    mirror.assume(POD, at(5, pod("p", node="n")))
    assert mirror.get(POD, KEY) is successor


def test_only_a_list_that_began_after_a_write_can_refute_it(mirror):
    earlier = time.monotonic()
    mirror.assume(POD, at(5, pod("p", node="n")))
    mirror.replace(POD, {KEY: at(5, pod("p"))}, 11, earlier)
    assert mirror.get(POD, KEY)["spec"]["nodeName"] == "n"
    mirror.replace(POD, {KEY: at(5, pod("p"))}, 12, time.monotonic())
    assert "nodeName" not in mirror.get(POD, KEY)["spec"]
    assert mirror.changed.is_set()


def test_our_own_writes_and_heartbeats_call_for_no_epoch(mirror):
    mirror.update(NODE, at(1, node("n")), deleted=False)
    mirror.changed.clear()
    mirror.update(POD, at(11, pod("p")) | {"status": {"conditions": [{"type": "PodScheduled"}]}}, deleted=False)
    mirror.assume(POD, at(11, pod("p", node="n")))
    mirror.update(POD, at(12, pod("p", node="n")), deleted=False)
    beating = at(13, node("n"))
    beating["status"]["conditions"][0]["lastHeartbeatTime"] = "2026-01-01T00:00:00Z"
    mirror.update(NODE, beating, deleted=False)
    assert not mirror.changed.is_set()
    mirror.update(NODE, at(14, node("n", ready=False)), deleted=False)
    assert mirror.changed.is_set()


def listing(version, *items):
    return 200, {"apiVersion": "v1", "metadata": {"resourceVersion": str(version)}, "items": items}


def stream(kind, item):
    return 200, json.dumps({"type": kind, "object": item}).encode() + b"\n"


@pytest.mark.parametrize("gap", [stream("ERROR", {"code": 410}), SILENCE])
def test_a_watch_that_expires_or_falls_silent_is_followed_by_a_list(tmp_path, monkeypatch, gap):
    monkeypatch.setattr(following, "_WATCH_SECONDS", 0)
    monkeypatch.setattr(following, "_GRACE_SECONDS", 0.3)
    kept, seen = at(1, node("kept")), []
    first = iter([listing(2, kept, at(2, node("lost"))), gap])
    with scripted(lambda request: next(first, SILENCE if "watch" in request.path else listing(3, kept))) as server:
        mirror = Mirror(Api(write_kubeconfig(tmp_path, server.address)), [NODE])
        mirror.subscribe(lambda kind, old, new: seen.append(((new or old)["metadata"]["name"], new is not None)))
        until(lambda: mirror.start() and len(seen) > 2)
        mirror.stop()
    assert seen == [("kept", True), ("lost", True), ("lost", False)]


def test_a_watch_resumes_from_its_bookmark(tmp_path, monkeypatch):
    monkeypatch.setattr(following, "_SHORTEST_WATCH", 0)
    bookmark = stream("BOOKMARK", {"metadata": {"resourceVersion": "77"}})
    with (
        scripted(in_turn(listing(2), bookmark, SILENCE)) as server,
        Mirror(Api(write_kubeconfig(tmp_path, server.address)), [NODE]),
    ):
        until(lambda: len(server.requests) == 3)
    assert "resourceVersion=77" in server.requests[-1][1]


def test_it_follows_a_real_cluster_through_a_restart(cluster, monkeypatch):
    monkeypatch.setattr(following, "_PAGE", 2)
    monkeypatch.setattr(following, "_LONGEST_PAUSE", 0.3)
    for name in "abcde":
        cluster.create(node(name))
    with Mirror(Api(cluster.kubeconfig)) as mirror:
        assert sorted(mirror.snapshot()[NODE]) == list("abcde")
        secretive = pod("p")
        secretive["spec"]["containers"][0]["env"] = [{"name": "PASSWORD", "value": "hunter2"}]
        cluster.create(secretive)
        shown = json.dumps(until(lambda: mirror.get(POD, KEY)))
        assert "hunter2" not in shown
        assert "managedFields" not in shown
        cluster.plane.stop_api_server()
        try:
            until(lambda: mirror.fault)
            assert not mirror.in_sync
        finally:
            cluster.plane.start_api_server()
        cluster.delete(NODE, "a")
        until(lambda: mirror.in_sync and sorted(mirror.snapshot()[NODE]) == list("bcde"))


def test_a_kind_that_is_defined_later_is_picked_up(cluster, monkeypatch):
    monkeypatch.setattr(following, "_DISCOVER_EVERY", 0.1)
    group, schema = VOLCANO_GROUP.group, {"openAPIV3Schema": {"type": "object"}}
    names = {"kind": "PodGroup", "plural": "podgroups"}
    versions = [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}]
    definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    definition["metadata"] = {"name": f"podgroups.{group}"}
    with Mirror(Api(cluster.kubeconfig), [VOLCANO_GROUP]) as mirror:
        cluster.create(
            definition | {"spec": {"group": group, "scope": "Namespaced", "names": names, "versions": versions}}
        )
        cluster.create({"apiVersion": f"{group}/v1beta1", "kind": "PodGroup", "metadata": {"name": "g"}})
        until(lambda: mirror.get(VOLCANO_GROUP, "default/g"))
        cluster.delete(definition)
        until(lambda: mirror.in_sync and not mirror.snapshot()[VOLCANO_GROUP])


def test_a_missing_right_is_named(cluster):
    limits = NODE._replace(name="LimitRange", plural="limitranges")
    mirror = Mirror(Api(cluster.kubeconfig), [limits]).start()
    fault = until(lambda: mirror.fault)
    mirror.stop()
    assert "needs the right to list and watch limitranges" in fault.message
