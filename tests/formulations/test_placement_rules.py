"""Where a replica may go."""

import pytest

from tests.support.builders import job, node, put, running
from tests.support.rules import APP, ON_A, ON_B, ONE, RACKS, A, B, Rules

RULES = Rules()
rule = RULES.add
IS_SSD = [{"key": "disk", "operator": "In", "values": ["ssd"]}]


def node_rule(name, words, good, bad, asks, **sections):
    """One replica, which node `good` admits and node `bad` does not."""
    nodes = [{**node("good", cpu=4), **good}, {**node("bad", cpu=4), **bad}]
    devices = range(asks.get("gpus", 1))
    plans = ([put("j", (place, *devices))] for place in ("good", "bad"))
    rule(name, f'node "bad" {words}', nodes, [{**job("j", 1), **asks}], *plans, **sections)


node_rule("cordoned", "takes no new work", {}, {"state": "cordoned"}, {})
node_rule("closing", "takes no new work", {}, {"closes_in": "9h"}, {})
node_rule("gpu_types", "has a GPU type", {}, {"gpu_type": "T4"}, {"gpu_types": ["A100"]})
node_rule("runtime map", "has a GPU type", {}, {"gpu_type": "T4"}, {"runtime": {"A100": "1h"}})
node_rule("kind", "has a GPU type", {}, {"gpu_type": "v5"}, {}, gpu_types={"v5": {"kind": "tpu"}})
node_rule(
    "gpu_memory",
    "has too little GPU memory",
    {},
    {"gpu_type": "T4"},
    {"gpu_memory": "20Gi"},
    gpu_types={"A100": {"memory": "40Gi"}},
)
node_rule(
    "selector", "does not match its node_selector", {"labels": {"disk": "ssd"}}, {}, {"node_selector": {"disk": "ssd"}}
)
node_rule("affinity", "does not match its node_affinity", {"labels": {"disk": "ssd"}}, {}, {"node_affinity": [IS_SSD]})
node_rule(
    "taint",
    "has a taint",
    {"taints": [{"key": "k", "effect": "PreferNoSchedule"}]},
    {"taints": [{"key": "k", "effect": "NoExecute"}]},
    {},
)
node_rule("spot", "is a spot node", {}, {"spot": True}, {"allow_spot": False})
node_rule("no domain", "is in no domain", {"labels": {"rack": "1"}}, {}, {"within": "rack"})
node_rule("cpu", "has too little cpu", {}, {"cpu": 3.999}, {"cpu": 4})
node_rule("memory", "has too little memory", {"memory": "1Gi"}, {"memory": "1G"}, {"memory": "1Gi"})
node_rule("resources", "has too little of a resource", {"resources": {"rdma": 1}}, {}, {"resources": {"rdma": 1}})
node_rule(
    "interruptions", "is interrupted too often", {"interruptions_per_hour": 3.6}, {"interruptions_per_hour": 3.62}, {}
)

PAIR = job("j", 1, replicas=2)

rule("unknown job", "no such job", [A], [ONE], ON_A, [put("k", ("a", 0))])
rule("unknown node", 'replicas[0]: the instance has no node "b"', [A], [ONE], ON_A, ON_B)
rule("placed twice", "more than once", [A, B], [ONE], ON_A, ON_A + ON_B)
rule("running job placed", "running already", [A], [running("j", 1, "a")], [], ON_A)
rule("part of a gang", "lists 1 replica, but must have 2", [A], [PAIR], [put("j", ("a", 0), ("a", 1))], ON_A)
rule("no device", "must name 1 distinct GPU", [A], [ONE], ON_A, [put("j", "a")])
rule("device twice", "must name 2 distinct", [A], [job("j", 2)], [put("j", ("a", 1, 0))], [put("j", ("a", 1, 1))])
rule("device too high", "has no GPU 8", [A], [ONE], [put("j", ("a", 7))], [put("j", ("a", 8))])
rule("device negative", "has no GPU -1", [A], [ONE], ON_A, [put("j", ("a", -1))])
rule(
    "two types",
    "not all of one type",
    [A, node("b", gpu_type="T4")],
    [PAIR],
    [put("j", ("b", 0), ("b", 1))],
    [put("j", ("a", 0), ("b", 1))],
)
rule(
    "within",
    'not within one "rack"',
    RACKS,
    [job("j", replicas=2, within="rack")],
    [put("j", "a1", "a2")],
    [put("j", "a1", "b1")],
)

rule(
    "cpu adds up",
    'would hold 4.001 of "cpu"',
    [A, B],
    [running("old", 0, "a", cpu=3), job("j", cpu=1.001)],
    [put("j", "b")],
    [put("j", "a")],
)
rule(
    "huge amounts are exact",
    '"memory"',
    [node("a", memory=2**60), node("b", memory=2**60 + 1)],
    [job("j", memory=2**59), job("k", memory=2**59 + 1)],
    [put("j", "b"), put("k", "b")],
    [put("j", "a"), put("k", "a")],
)
rule(
    "an overfilled node takes what it has left",
    '"cpu"',
    [A],
    [running("old", 0, "a", cpu=9), ONE, job("k", cpu=0.001)],
    ON_A,
    [put("k", "a")],
)
rule("whole devices", "on GPU 0", [A], [running("old", 0.1, ("a", 0)), ONE], [put("j", ("a", 1))], ON_A)
rule(
    "shares add up",
    "would hold 1.001 on GPU 0",
    [A],
    [running("old", 0.7, ("a", 0)), job("j", 0.3), job("k", 0.301)],
    ON_A,
    [put("k", ("a", 0))],
)
SHARERS = [running("old", 0.2, ("a", 0), labels=APP, profile="p"), job("j", 0.2, profile="q")]
BESIDE = [put("j", ("a", 1))]
rule("max_sharers", "above max_sharers 1", [A], SHARERS, BESIDE, ON_A, gpu_types={"A100": {"max_sharers": 1}})
rule("never", "may never share", [A], SHARERS, BESIDE, ON_A, slowdowns={"A100": {"p": {"q": "never"}}})

OLD, HERE = running("old", 0, "a", labels=APP), {"labels": APP, "in": "node"}
rule("near", "breaks its near[0]", [A, B], [OLD, {**ONE, "near": [HERE]}], ON_A, ON_B)
rule("apart", "breaks its apart[0]", [A, B], [OLD, {**ONE, "apart": [HERE]}], ON_B, ON_A)
rule(
    "apart by match",
    "apart[0]",
    [A, B],
    [OLD, {**ONE, "apart": [{"match": [{"key": "app", "operator": "Exists"}], "in": "node"}]}],
    ON_B,
    ON_A,
)
rule(
    "apart from itself",
    "apart[0]",
    [A, B],
    [job("j", replicas=2, labels=APP, apart=[HERE])],
    [put("j", "a", "b")],
    [put("j", "a", "a")],
)
rule(
    "a stayer's apart",
    'apart rule of "old"',
    [A, B],
    [running("old", 0, "a", apart=[HERE]), {**ONE, "labels": APP}],
    ON_B,
    ON_A,
)
rule("apart on a device", "apart[0]", [A], [SHARERS[0], job("j", 0.2, apart=[{**HERE, "in": "gpu"}])], BESIDE, ON_A)
rule(
    "near needs another job",
    "near[0]",
    [A],
    [job("j", replicas=2, labels=APP, near=[HERE], count=2)],
    [put("j-0", "a", "a"), put("j-1", "a", "a")],
    [put("j-0", "a", "a")],
)
rule(
    "first",
    "near[0]",
    [A, B],
    [job("j", replicas=2, labels=APP, near=[{**HERE, "first": True}])],
    [put("j", "a", "a")],
    [put("j", "a", "b")],
)
rule(
    "spread",
    "spread[0]",
    RACKS,
    [job("j", replicas=2, labels=APP, spread=[{**HERE, "in": "rack"}])],
    [put("j", "a1", "b1")],
    [put("j", "a1", "a2")],
)

ROLES = job(
    "j", roles=[{"name": "head", "node_selector": {"rack": "b"}}, {"name": "work", "replicas": 2, "within": "node"}]
)


def cast(*nodes, roles=("head", "work", "work")):
    return [put("j", *({"node": name, "role": role} for name, role in zip(nodes, roles, strict=True)))]


rule("role selector", "node_selector", RACKS, [ROLES], cast("b1", "a1", "a1"), cast("a1", "a1", "a1"))
rule("role within", 'role "work"', RACKS, [ROLES], cast("b1", "a1", "a1"), cast("b1", "a1", "a2"))
rule(
    "role order",
    'role is "head"',
    RACKS,
    [ROLES],
    cast("b1", "b1", "b1"),
    cast("b1", "b1", "b1", roles=("work", "head", "work")),
)


@pytest.mark.parametrize("name", RULES)
def test_the_checker_tells_a_broken_rule_from_a_kept_one(name):
    RULES.assert_told_apart(name)
