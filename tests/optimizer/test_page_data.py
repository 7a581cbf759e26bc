"""What the pages are given, against cases worked by hand."""

import gzip
import json

import pytest

from instances.errors import InputError
from instances.policy import Policy
from instances.reading import to_front, to_instance, to_plan
from optimizer.report.front.landing import landing
from optimizer.report.front.shelf import ShelvedFront
from optimizer.report.plan.view import PlanView


def at(node, *gpus):
    return {"node": node, "gpus": list(gpus)}


def running(name, *replicas, **fields):
    return {"name": name, "gpus": 1, "running": {"replicas": replicas, "since_checkpoint": "10m"}} | fields


BUSY = {
    "topology": ["rack"],
    "gpu_types": {"T4": {"memory": "16Gi"}},
    "nodes": [
        {"name": "bare", "cpu": 4, "state": "cordoned"},
        {"name": "a", "cpu": 10, "gpus": 2, "gpu_type": "T4", "price": 2, "labels": {"rack": "r10"}},
        {"name": "b", "gpus": 3, "gpu_type": "T4", "spot": True, "labels": {"rack": "r2"}},
        {"name": "c", "gpus": 1, "gpu_type": "T4", "state": "launchable", "labels": {"rack": "r2"}},
    ],
    "jobs": [
        running("stay", at("a", 0), gpus=0.5, cpu=2),
        running("victim", at("a", 1), cpu=1, preemptible=True),
        running("mover", at("b", 0), movable=True),
        running("shrinker", at("b", 1), at("b", 2), elastic={"min": 1, "max": 2}, replicas=2),
        {"name": "share", "gpu_memory": "4Gi"},
        {"name": "urgent", "gpus": 1, "cpu": 3, "priority": 5},
        {"name": "giant", "gpus": 8},
    ],
}
BUSY_PLAN = {
    "placements": [
        {"job": "share", "replicas": [at("a", 0)]},
        {"job": "urgent", "replicas": [at("a", 1)], "after": ["victim"]},
    ],
    "evictions": [{"job": "victim", "for": ["urgent"]}],
    "moves": [{"job": "mover", "replicas": [at("c", 0)]}],
    "resizes": [{"job": "shrinker", "replicas": [at("b", 1)]}],
    "launches": ["c"],
    "waiting": [{"job": "giant", "reason": {"code": "replica_too_large", "message": "No node has 8 GPUs."}}],
    "objectives": {"disruption": 1, "missed": 0, "waiting": 8},
    "score": 0,
}


@pytest.fixture(scope="module")
def view():
    return PlanView(to_instance(BUSY), to_plan(BUSY_PLAN))


def test_nodes_come_by_domain_with_numbers_in_order_and_the_unlabelled_last(view):
    cluster = view.whole()["cluster"]
    assert cluster["names"] == ["b", "c", "a", "bare"]
    assert cluster["domains"] == [(("r2",), 2), (("r10",), 1), ((None,), 1)]


def test_each_device_has_its_running_moved_and_new_parts_and_who_has_gone(view):
    cluster = view.whole()["cluster"]
    b, c, a, bare = (cluster["looks"][index] for index in cluster["look"])
    assert a["devices"] == ((0.5, 0, 0.25, None), (0, 0, 1, "evicted"))
    assert a["load"] == (0.2, 0, 0.3, "evicted")
    assert b["devices"] == ((0, 0, 0, "left"), (1, 0, 0, None), (0, 0, 0, "left")) and b["spot"]
    assert (c["state"], c["devices"]) == ("launched", ((0, 1, 0, None),))
    assert (bare["state"], bare["devices"]) == ("cordoned", ())


def test_like_nodes_share_a_look_and_no_topology_is_one_domain():
    plan = to_plan({"objectives": {"disruption": 0, "missed": 0, "waiting": 0}, "score": 0})
    cluster = PlanView(to_instance({"nodes": [{"name": "n", "count": 50, "gpus": 8}]}), plan).whole()["cluster"]
    assert (cluster["domains"], len(cluster["looks"])) == ([((), 50)], 1)


def test_every_job_has_its_fate_its_nodes_and_its_reason(view):
    jobs = view.whole()["jobs"]
    words = jobs["words"]
    told = {name: (words[fate], on, before, words[why]) for name, fate, _, _, on, before, why, _ in jobs["rows"]}
    assert told == {
        "stay": ("running", [2], [], ""),
        "victim": ("evicted", [], [2], "It makes room for urgent, and loses 10m of work."),
        "mover": ("moved", [1], [0], "It moves to lower the score, and loses 10m of work."),
        "shrinker": ("resized", [0], [0, 0], "It shrinks to lower the score: 2 → 1 replicas."),
        "share": ("placed", [2], [], ""),
        "urgent": ("placed", [2], [], "It starts once it has the room of victim."),
        "giant": ("waiting", [], [], "No node has 8 GPUs."),
    }


def test_a_node_counts_those_who_stay_and_lists_those_who_go(view):
    node = view.node("a")
    assert node["facts"] == [("GPUs in use", "1.75 of 2 T4"), ("cpu in use", "5 of 10"), ("price an hour", "2.00")]
    assert [(each["job"], each["state"], each["devices"], each["share"]) for each in node["tenants"]] == [
        ("stay", "running", [0], 0.5),
        ("victim", "evicted", [1], 1),
        ("share", "new", [0], 0.25),
        ("urgent", "new", [1], 1),
    ]
    with pytest.raises(InputError, match="is not in the instance"):
        view.node("z")


FRONT = {
    "objectives": ["cost", "completion"],
    "ranking": ["disruption", "missed"],
    "plans": [
        {"objectives": {"cost": cost, "completion": hours, "waiting": waiting}, "score": 0, "launches": [f"n{cost}"]}
        for cost, hours, waiting in ((6, 6, 0), (7, 4, 0), (12, 3, 0), (5, 9, 1))
    ],
}


@pytest.mark.parametrize(
    ("policy", "point", "admits"),
    [
        ({}, 1, "puts waiting first"),  # 12, 11 and 15
        ({"weights": {"completion": 0}}, 0, "Nothing was solved"),
        ({"weights": {"completion": 0, "waiting": 0}, "ranking": []}, 3, "would trade disruption and missed"),
        ({"weights": {"completion": 10}}, 2, "Nothing was solved"),
        ({"weights": {"completion": 10}, "limits": {"cost": 8}}, 1, "Nothing was solved"),
        ({"weights": {"completion": 10}, "limits": {"cost": {"times_least": 1.25}}}, 0, "least on this front"),
        ({"limits": {"completion": 1}}, 2, "No point keeps"),
        ({"wait": "2h", "limits": {"spend": 3}}, 1, "Not taken into account: wait and the limit on spend"),
    ],
)
def test_a_policy_lands_on_the_point_that_it_ranks_first(policy, point, admits):
    found = landing(to_front(FRONT), Policy(), Policy.model_validate(policy))
    assert found["point"] == point and admits in found["how"]


def test_a_shelved_front_has_the_same_points_and_plans():
    shelved, front = ShelvedFront(gzip.compress(json.dumps(FRONT).encode())), to_front(FRONT)
    assert shelved.outline.points == front.points
    assert tuple(map(shelved.plan, range(4))) == front.plans
    with pytest.raises(InputError, match="there is no point 4"):
        shelved.plan(4)
