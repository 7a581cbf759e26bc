"""Where plans put pods that have rules: what one pod alone can't show kube-scheduler's agreement on."""

from collections import Counter

import pytest

from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from optimizer import solve
from tests.kube.objects import metadata, namespace, node, pod, snapshot
from tests.kube.random_clusters import HOSTNAME, REQUIRED, RUNTIME_CLASS, ZONE
from tests.kube.storage import claim, csi_node, mount, volume

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
WEB = {"app": "web"}


def zoned(zones, gpus=8):
    return [node(f"{zone}{index}", gpus, labels={ZONE: zone}) for index, zone in enumerate(zones)]


def term(labels, key=ZONE, **fields):
    return {"labelSelector": {"matchLabels": labels}, "topologyKey": key, **fields}


def near(*terms):
    return {"affinity": {"podAffinity": {REQUIRED: list(terms)}}}


def apart(*terms):
    return {"affinity": {"podAntiAffinity": {REQUIRED: list(terms)}}}


def spread(labels, when="DoNotSchedule", **fields):
    return {"topologySpreadConstraints": [term(labels, maxSkew=1, whenUnsatisfiable=when, **fields)]}


def member(name, size, labels, gpus=1, **spec):
    labels = labels | {"kueue.x-k8s.io/pod-group-name": "gang", "own-name": name}
    return pod(name, gpus, labels=labels, annotations={"kueue.x-k8s.io/pod-group-total-count": str(size)}, **spec)


def listening(made, **port):
    made["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80, **port}]
    return made


def read(*items):
    return Reader(Settings()).read(snapshot(*items), 0)


def placed(*items):
    """The node that a plan gives each pending pod."""
    reading = read(*items)
    plan = solve(reading.instance, work_limit=0.05)
    return {
        made["metadata"]["name"]: replica.node
        for entry in (*plan.placements, *plan.resizes)
        for made, replica in zip(reading.pods[entry.job], entry.replicas, strict=True)
        if not made["spec"].get("nodeName")
    }


def test_only_one_pod_of_a_plan_is_the_first_of_its_kind():
    ring = [pod(f"p{index}", 4, labels=WEB, **near(term(WEB))) for index in range(4)]
    assert len(placed(*zoned("ab"), *ring)) == 1


def test_newcomers_join_the_first_pod_and_not_each_other():
    ring = [pod(f"p{index}", 4, labels=WEB, **near(term(WEB))) for index in range(3)]
    assert list(placed(*zoned("ab"), pod("first", 4, labels=WEB, node="a0"), *ring).values()) == ["a0"]


def test_a_gang_that_is_the_first_of_its_kind_shares_a_domain():
    gang = [member(f"p{index}", 2, WEB, 8, **near(term(WEB))) for index in range(2)]
    assert set(placed(*zoned("abb"), *gang).values()) == {"b1", "b2"}


def test_a_half_bound_gang_is_completed_beside_its_first_pod():
    gang = [member("p0", 2, WEB, 8, node="b1", **near(term(WEB))), member("p1", 2, WEB, 8, **near(term(WEB)))]
    assert placed(*zoned("abb"), *gang) == {"p1": "b2"}


def test_a_launcher_may_ask_to_be_near_the_workers_of_its_own_gang():
    workers = [member(f"w{index}", 3, {"role": "worker"}, 8) for index in range(2)]
    launcher = member("launcher", 3, {"role": "launcher"}, 0, **near(term({"role": "worker"})))
    assert [name[0] for name in placed(*zoned("abb"), launcher, *workers).values()] == ["b"] * 3


def test_a_rule_that_picks_part_of_a_gang_is_never_taken_lightly():
    gang = [member("w", 2, {"role": "worker"}, node="a0"), member("l", 2, {"role": "launcher"}, node="b1")]
    shy = pod("shy", **apart(term({"role": "worker"})))
    assert placed(*zoned("ab"), *gang, shy).get("shy") != "a0"
    assert placed(*zoned("abc"), *gang, shy) == {"shy": "c2"}
    others = {"labelSelector": {"matchExpressions": [{"key": "role", "operator": "DoesNotExist"}]}, "topologyKey": ZONE}
    assert placed(*zoned("ab"), *gang, pod("fond", labels={"role": "guest"}, **near(others))) == {}


@pytest.mark.parametrize(("kind", "expected"), [("podAffinity", "b1"), ("podAntiAffinity", "a0")])
def test_preferred_terms_tip_the_choice(kind, expected):
    wish = {kind: {PREFERRED: [{"weight": 100, "podAffinityTerm": term(WEB)}]}}
    running = [pod("web", labels=WEB, node="b1"), pod("other", node="a0")]
    assert placed(*zoned("ab"), *running, pod("new", affinity=wish)) == {"new": expected}


def test_a_namespace_selector_follows_the_labels_of_namespaces():
    unpaid = {"matchExpressions": [{"key": "paid", "operator": "DoesNotExist"}]}
    guard = pod("guard", node="a0", **apart(term(WEB, namespaceSelector=unpaid)))
    items, reader = [*zoned("a"), guard, pod("new", namespace="shop", labels=WEB)], Reader(Settings())
    for labels, is_placed in (({}, False), ({"paid": "yes"}, True)):
        instance = reader.read(snapshot(*items, namespace("shop", labels)), 0).instance
        assert bool(solve(instance, work_limit=0.05).placements) == is_placed


def test_a_manifest_has_its_label_keys_merged():
    old = pod("old", labels=WEB | {"version": "1"}, node="a0")
    rule = apart(term(WEB, matchLabelKeys=["version"]))
    assert placed(*zoned("a"), old, pod("new", labels={"version": "2"}, **rule)) == {"new": "a0"}
    assert placed(*zoned("a"), old, pod("new", labels={"version": "1"}, **rule)) == {}


def test_a_daemon_sets_pod_holds_its_port():
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata("agent")}
    agent = listening(pod("agent", 0, node="a0", owner=owner))
    assert placed(*zoned("ab"), agent, listening(pod("one")), listening(pod("two", 2))) == {"two": "b1"}


def test_a_gangs_pods_do_not_share_a_host_port():
    gang = [listening(member(f"p{index}", 2, {})) for index in range(2)]
    assert sorted(placed(*zoned("ab"), *gang).values()) == ["a0", "b1"]


@pytest.mark.parametrize("when", ["DoNotSchedule", "ScheduleAnyway"])
def test_one_plan_spreads_many_pods(when):
    pods = [pod(f"p{index}", 0, labels=WEB, **spread(WEB, when)) for index in range(6)]
    assert Counter(placed(*zoned("abc", 0), *pods).values()) == {"a0": 2, "b1": 2, "c2": 2}


def test_too_few_domains_hold_each_to_the_skew():
    pods = [pod(f"p{index}", labels=WEB, **spread(WEB, minDomains=3)) for index in range(6)]
    assert sorted(placed(*zoned("ab"), *pods).values()) == ["a0", "b1"]


def test_a_gang_of_unlike_pods_keeps_out_of_a_full_domain():
    gang = [member("w", 2, WEB, **spread(WEB)), member("l", 2, {}, 0)]
    old = pod("old", labels=WEB, node="a0")
    assert placed(*zoned("abc"), old, *gang)["w"] != "a0"
    assert placed(*zoned("a"), node("b1", 0, labels={ZONE: "b"}), old, *gang) == {}


def test_a_domain_that_a_volume_rules_out_still_counts_in_a_spread():
    storage = [volume("disk", {ZONE: "a"}), claim("data", "disk")]
    new = pod("new", labels=WEB, volumes=[mount("data")], **spread(WEB))
    assert placed(*zoned("ab"), *storage, new) == {"new": "a0"}
    assert placed(*zoned("ab"), *storage, new, pod("old", labels=WEB, node="a0")) == {}


def test_one_plan_gives_a_read_write_once_pod_claim_to_one_pod():
    storage = [volume("disk"), claim("data", "disk", mode="ReadWriteOncePod")]
    assert len(placed(*zoned("ab"), *storage, *(pod(name, volumes=[mount("data")]) for name in "pq"))) == 1


def test_each_pod_of_a_gang_may_have_a_claim_to_itself():
    storage = [item for name in "pq" for item in (volume(name), claim(name, name, mode="ReadWriteOncePod"))]
    gang = [member(name, 2, {}, volumes=[mount(name)]) for name in "pq"]
    assert placed(*zoned("a"), *storage, *gang) == {"p": "a0", "q": "a0"}
    assert placed(*zoned("a"), *storage, *gang, pod("old", node="a0", volumes=[mount("q")])) == {}


def test_one_plan_keeps_within_a_nodes_attach_limit():
    storage = [item for name in "pqr" for item in (volume(name), claim(name, name), pod(name, volumes=[mount(name)]))]
    assert len(placed(*zoned("a"), csi_node("a0", 2), *storage)) == 2


def test_a_pod_waits_for_its_claim_and_says_why():
    new, reader = pod("new", volumes=[mount("data")]), Reader(Settings())
    leaving = claim("data", "disk")
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    for storage, cause in (
        ([], "does not exist"),
        ([claim("data")], "WaitForFirstConsumer"),
        ([claim("data", "disk")], '"disk", which does not exist'),
        ([leaving, volume("disk")], "is being deleted"),
    ):
        assert cause in reader.read(snapshot(*zoned("a"), new, *storage), 0).refused["default/new"].message
    assert not reader.read(snapshot(*zoned("a"), new, claim("data", "disk"), volume("disk")), 0).refused


def test_an_ephemeral_volume_needs_the_claim_made_for_its_pod():
    new, disk = pod("new", volumes=[{"name": "scratch", "ephemeral": {}}]), volume("disk", {ZONE: "b"})
    own, stale = (claim("new-scratch", "disk", owner={"uid": uid}) for uid in (new["metadata"]["uid"], "earlier"))
    assert placed(*zoned("ab"), new, disk, own) == {"new": "b1"}
    assert "not made for this pod" in read(*zoned("ab"), new, disk, stale).refused["default/new"].message


def test_a_running_pod_keeps_its_room_whatever_became_of_its_claim():
    reading = read(*zoned("a"), pod("old", 8, node="a0", volumes=[mount("gone")], runtimeClassName="gone"))
    assert [(job.gpus, bool(job.running)) for job in reading.instance.jobs] == [(8, True)]


@pytest.mark.parametrize("admitted", [{}, {"overhead": {"cpu": "2500m"}, "nodeSelector": {"os": "hardened"}}])
def test_a_runtime_class_counts_once(admitted):
    (job,) = read(*zoned("a"), RUNTIME_CLASS, pod("new", runtimeClassName="sandbox", **admitted)).instance.jobs
    assert (job.cpu, job.gpus, job.node_selector, len(job.tolerations)) == (3.5, 1, {"os": "hardened"}, 1)


def test_a_pod_at_odds_with_its_runtime_class_waits():
    new = pod("new", runtimeClassName="sandbox", nodeSelector={"os": "plain"})
    assert "disagree" in read(*zoned("a"), RUNTIME_CLASS, new).refused["default/new"].message
    assert "no runtime class" in read(*zoned("a"), new).refused["default/new"].message


@pytest.mark.parametrize(
    "odd", [spread(WEB, "Perhaps"), spread(WEB, minDomains="x"), near({"labelSelector": {}}), {"volumes": [7]}]
)
def test_an_odd_rule_holds_up_only_its_own_pod(odd):
    reading = read(*zoned("a"), pod("odd", **odd), pod("plain", **apart(term(WEB, HOSTNAME))))
    assert (list(reading.refused), list(reading.pods)) == (["default/odd"], ["default/plain"])
