"""Reasons for decisions made by hand, and their truth against brute force."""

import subprocess
import sys
from random import Random

import pytest

from formulations.checker import evaluate
from optimizer.explain.reasons import Code, waiting_reasons
from tests.support.brute_force import valid_plans
from tests.support.builders import decisions, evict, instance, job, node, put, running, seeds
from tests.support.tiny import tiny_instance

BOX = node("box")
HALVES = [node("a", 4), node("b", 4)]
RACKS = [node("a", labels={"rack": "r1"}), node("b", labels={"rack": "r2"})]
WEB = {"labels": {"app": "web"}}
ALL_EIGHT = ("box", *range(8))
LOW = running("low", 8, "box", preemptible=True, **WEB)
TWO_LOW = [running(name, 4, "box", preemptible=True, **WEB) for name in ("low", "lower")]
ENDING = running("ending", 4, "box", remaining="10m")


def case(name, code, details, nodes, jobs, *placed, settled=True, lists=None, **sections):
    return pytest.param(code, details, (nodes, jobs, sections), (placed, lists or {}), settled, id=name)


CASES = [
    case("no nodes", "no_matching_node", {"nodes": 0}, [], [job("it", 1)]),
    case(
        "each node counts for its first rule",
        "no_matching_node",
        {"nodes": 6, "ruled_out": {"cordoned": 1, "no_gpus": 2, "spot": 3}},
        [node("shut", state="cordoned", spot=True), node("plain", 0, count=2), node("cheap", spot=True, count=3)],
        [job("it", 1, allow_spot=False)],
    ),
    case(
        "a role with no node",
        "no_matching_node",
        {"role": "head", "ruled_out": {"node_selector": 1}},
        [BOX],
        [job("it", roles=[job("worker", 1), job("head", node_selector={"pool": "cpu"})])],
    ),
    case(
        "too many GPUs",
        "replica_too_large",
        {"ruled_out": {"gpus": 2}, "nearest": {"node": "b", "short": {"gpus": 2}}},
        [node("a", 4), node("b", 6)],
        [job("it", 8)],
    ),
    case(
        "too much GPU memory",
        "replica_too_large",
        {"nearest": {"node": "box", "short": {"gpu_memory": 2**33}}},
        [BOX],
        [job("it", 1, gpu_memory="48Gi")],
        gpu_types={"A100": {"memory": "40Gi"}},
    ),
    case(
        "a resource that no node has",
        "replica_too_large",
        {"nearest": {"node": "box", "short": {"rdma": 2}}},
        [BOX],
        [job("it", resources={"rdma": 2})],
    ),
    case(
        "no rack holds the gang",
        "gang_too_large",
        {"replicas": 3, "room_for": 2},
        RACKS,
        [job("it", 4, replicas=3, within="rack")],
    ),
    case("roles too large together", "gang_too_large", {}, [BOX], [job("it", roles=[job("x", 5), job("y", 5)])]),
    case(
        "over the maximum",
        "over_quota",
        {"queue": "lab", "max": 4, "used": 3, "asked": 2, "short": 1, "won_by": ["first"]},
        [BOX],
        [job("first", 3, queue="lab"), job("it", 2, queue="lab")],
        put("first", ("box", 0, 1, 2)),
        queues={"lab": {"max": 4}},
    ),
    case(
        "room only on a type that is over its maximum",
        "over_quota",
        {"gpu_type": "A100", "max": 1, "nodes_with_room": 1},
        [BOX, node("small", 2, gpu_type="T4")],
        [running("old", 2, "small"), job("it", 2, queue="lab")],
        queues={"lab": {"max_types": {"A100": 1}}},
    ),
    case(
        "another job won the room",
        "no_room",
        {"lacking": {"cpu": 1}, "nearest": {"node": "box", "short": {"cpu": 1.5}}, "won_by": ["big"]},
        [node("box", cpu=8)],
        [job("big", cpu=6), job("it", 1, cpu=3.5)],
        put("big", "box"),
    ),
    case(
        "running jobs hold the room",
        "no_room",
        {"replicas": 2, "room_for": 1, "suitable": 2, "held_by": ["old"]},
        HALVES,
        [running("old", 1, "a"), job("it", 4, replicas=2)],
    ),
    case(
        "a share never spans devices",
        "no_room",
        {"nearest": {"node": "box", "short": {"gpus": 0.1}}},
        [node("box", 2)],
        [running("x", 0.6, ("box", 0)), running("y", 0.7, ("box", 1)), job("it", 0.5)],
    ),
    case(
        "roles that cannot be packed",
        "no_room",
        {},
        HALVES,
        [job("it", roles=[job("x", 3), job("y", 3), job("z", 2)])],
    ),
    case(
        "a repair stays in its rack",
        "no_room",
        {"ruled_out": {"gang": 1}, "nearest": {"node": "a", "short": {"gpus": 8}}},
        RACKS,
        [running("it", 8, "a", None, within="rack")],
    ),
    case(
        "too many sharers",
        "sharing_rule",
        {"rule": "max_sharers", "max_sharers": 1},
        [node("box", 1)],
        [running("old", 0.1, "box"), job("it", 0.1)],
        gpu_types={"A100": {"max_sharers": 1}},
    ),
    case(
        "a pair that never shares",
        "sharing_rule",
        {"rule": "never", "jobs": ["old"]},
        [node("box", 1)],
        [running("old", 0.1, "box", profile="bert"), job("it", 0.1, profile="lstm")],
        slowdowns={"A100": {"bert": {"lstm": "never"}}},
    ),
    case("near nobody", "placement_rule", {"rule": "near[0]"}, [BOX], [job("it", near=[{**WEB, "in": "node"}])]),
    case(
        "more replicas than nodes to keep apart on",
        "placement_rule",
        {"rule": "apart[0]", "nodes_with_room": 2},
        HALVES,
        [job("it", 1, replicas=3, apart=[{**WEB, "in": "node"}], **WEB)],
    ),
    case(
        "kept away by another job",
        "placement_rule",
        {"rule": "apart", "jobs": ["shy"]},
        [BOX],
        [running("shy", 1, "box", apart=[{**WEB, "in": "node"}]), job("it", 1, **WEB)],
    ),
    case(
        "the emptier rack is full",
        "placement_rule",
        {"rule": "spread[0]", "in": "rack"},
        RACKS,
        [running("one", 1, "a", **WEB), running("full", 8, "b"), job("it", 1, spread=[{**WEB, "in": "rack"}], **WEB)],
    ),
    case(
        "a gang that cannot be spread",
        "placement_rule",
        {"nodes_with_room": 1},
        RACKS,
        [running("full", 8, "b"), job("it", 1, replicas=2, spread=[{**WEB, "in": "rack"}], **WEB)],
    ),
    case(
        "a gang whose GPU type is in one rack only, proved or not",
        "placement_rule",
        {"rule": "spread[0]", "in": "rack"},
        [RACKS[0], node("b", gpu_type="T4", labels={"rack": "r2"})],
        [job("it", 1, replicas=2, spread=[{**WEB, "in": "rack"}], **WEB)],
        settled=False,
    ),
    case(
        "a gang that can be spread unevenly",
        "out_of_time",
        {},
        [RACKS[0], node("b", 1, labels={"rack": "r2"})],
        [job("it", 1, replicas=3, spread=[{**WEB, "in": "rack"}], **WEB)],
        settled=False,
    ),
    case(
        "too long to backfill",
        "held_by_reservation",
        {"reserved_for": "large", "starts_in": 600},
        [BOX],
        [ENDING, job("large", 8, priority=1), job("it", 2)],
        lists={"reservations": [{"starts_in": 600, **put("large", ALL_EIGHT)}]},
        policy={"reservations": True},
    ),
    case("polite", "may_not_preempt", {"jobs": ["low"]}, [BOX], [LOW, job("it", 1, priority=1, may_preempt=False)]),
    case(
        "a budget shields the victim",
        "over_budget",
        {"budget": "web", "max_disrupted": 0},
        [BOX],
        [LOW, job("it", 1, priority=1)],
        settled=False,
        budgets=[{"name": "web", "max_disrupted": 0, **WEB}],
    ),
    case(
        "a budget allows one victim of two",
        "over_budget",
        {"max_disrupted": 1, "used": 0},
        [BOX],
        [*TWO_LOW, job("it", 8, priority=1)],
        budgets=[{"name": "web", "max_disrupted": 1, **WEB}],
    ),
    case(
        "the evictions are used up",
        "over_limit",
        {"limits": {"evictions": 1}, "used": 1},
        [BOX],
        [*TWO_LOW, job("first", 4, priority=2), job("it", 4, priority=1)],
        put("first", ("box", 0, 1, 2, 3), after=["low"]),
        lists={"evictions": [evict("low", "first")]},
        policy={"limits": {"evictions": 1}},
    ),
    case(
        "spend",
        "over_limit",
        {"limits": {"spend": 5}, "used": 3},
        [node("a", price=3), node("b", price=3)],
        [running("old", 8, "a"), job("it", 1)],
        policy={"limits": {"spend": 5}},
    ),
    case(
        "a limit on an objective",
        "over_limit",
        {"limits": {"fragmentation": 1}},
        [BOX],
        [job("it", 1)],
        policy={"limits": {"fragmentation": 1}},
    ),
    case("optional", "not_worth_it", {"worth": 4, "lowest_price": 9}, [node("box", price=9)], [job("it", 1, value=4)]),
    case("it fits", "out_of_time", {"nodes_with_room": 1}, [BOX], [job("it", 1)], settled=False),
    case("it could evict", "out_of_time", {"jobs": ["low"]}, [BOX], [LOW, job("it", 1, priority=1)], settled=False),
    case(
        "a lower job has its room",
        "out_of_time",
        {"jobs": ["low"]},
        [BOX],
        [job("low", 8), job("it", 1, priority=1)],
        put("low", ALL_EIGHT),
        settled=False,
    ),
    case("no time would help", "no_room", {"held_by": ["low"]}, [BOX], [LOW, job("it", 1)], settled=False),
]


@pytest.mark.parametrize(("code", "details", "epoch", "decided", "settled"), CASES)
def test_a_reason_has_its_code_and_numbers(code, details, epoch, decided, settled):
    epoch, decided = instance(epoch[0], epoch[1], **epoch[2]), decisions(*decided[0], **decided[1])
    evaluate(epoch, decided)
    reason = waiting_reasons(epoch, decided, settled=settled)["it"]
    assert (reason.code, {name: reason.details.get(name) for name in details}) == (code, details)
    assert type(reason).model_validate_json(reason.model_dump_json()) == reason


def test_every_code_has_a_case():
    assert {each.values[0] for each in CASES} == set(Code)


def test_the_sentence_says_what_is_short_and_who_has_it():
    epoch = instance([node("box", memory="8Gi")], [job("big", memory="6Gi"), job("it", 1, memory="3Gi")])
    assert waiting_reasons(epoch, decisions(put("big", "box")), settled=True)["it"].message == (
        'There is no room for it. Of 1 suitable node, 1 lacks memory; the nearest, "box", is short by 1Gi of memory. '
        'The room there went to "big".'
    )


def test_like_jobs_share_a_reason_unless_a_rule_tells_them_apart():
    jobs = [job("plain", 1, count=2), job("needy", 1, near=[{**WEB, "in": "node"}])]
    reasons = waiting_reasons(instance([BOX], jobs), decisions(), settled=False)
    assert reasons["plain-0"] is reasons["plain-1"]
    assert (reasons["plain-0"].code, reasons["needy"].code) == ("out_of_time", "placement_rule")


def test_only_waiting_jobs_and_damaged_gangs_have_reasons():
    jobs = [running("old", 1, "box"), running("damaged", 7, "box", None), job("new", cpu=0)]
    assert list(waiting_reasons(instance([BOX], jobs), decisions(put("new", "box")), settled=True)) == ["damaged"]


def test_reasons_load_no_solver():
    code = "import sys, optimizer.explain.reasons; sys.exit('optimizer.solving' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


NEVER = {"no_matching_node", "replica_too_large", "gang_too_large"}
PLANS_TRIED = 12


def entries(decided, *, but):
    """What the decisions do with all other jobs, whichever whole devices they pick."""
    listed = (*decided.placements, *decided.moves, *decided.resizes)
    return {each.job: each.replicas for each in listed if each.job != but}, {each.job for each in decided.evictions}


def runs(decided, name):
    return any(each.job == name for each in (*decided.placements, *decided.resizes))


@pytest.mark.parametrize("seed", seeds(45))
def test_reasons_are_true(seed):
    epoch = tiny_instance(seed)
    plans = valid_plans(epoch)
    best = plans[0][1].goals[:-1]
    for decided, figures in plans[:: len(plans) // PLANS_TRIED + 1]:
        settled = figures.goals[:-1] == best
        reasons = waiting_reasons(epoch, decided, settled=settled)
        assert {each.name for each in epoch.jobs if not each.running and not runs(decided, each.name)} <= set(reasons)
        for name, reason in reasons.items():
            running_it = [(other, theirs) for other, theirs in plans if runs(other, name)]
            beside = [theirs for other, theirs in running_it if entries(other, but=name) == entries(decided, but=name)]
            assert all(runs(decided, winner) for winner in reason.details.get("won_by", ()))
            if reason.code in NEVER:
                assert not running_it, reason
            elif reason.code == "out_of_time":
                assert not settled, reason
            elif reason.code == "over_limit":
                assert all(theirs.excess > figures.excess for theirs in beside), reason
            elif reason.code != "not_worth_it":
                assert not beside, reason


@pytest.mark.parametrize("seed", seeds(25))
def test_a_spread_rule_is_blamed_exactly_when_no_placement_meets_it(seed):
    rng = Random(seed)
    nodes = [
        node(name, rng.randint(2, 3), gpu_type=rng.choice(["A100", "T4"]), labels={"rack": rng.choice("xyz")})
        for name in "abc"
    ]
    rule = {**WEB, "in": "rack", "max_skew": rng.randint(1, 2)}
    epoch = instance(
        nodes, [running("old", 1, "a", **WEB), job("it", 1, replicas=rng.randint(2, 3), spread=[rule], **WEB)]
    )
    code = waiting_reasons(epoch, decisions(), settled=False)["it"].code
    assert (code == "out_of_time") == any(runs(decided, "it") for decided, _ in valid_plans(epoch))
