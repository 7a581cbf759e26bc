"""What a plan may do to running jobs, to promises, to queues and to reserved room."""

import pytest

from tests.support.builders import decisions, evict, job, node, put, replicas, running
from tests.support.rules import APP, ON_A, ON_B, ONE, RACKS, A, B, Rules

RULES = Rules()
rule = RULES.add


def resizing(*places):
    return decisions(resizes=[put("j", *places)])


STEPS = {"min": 1, "max": 5, "step": 2}
rule("elastic sizes", "1 to 5 in steps of 2", [A], [job("j", elastic=STEPS)], [put("j", *"aaa")], [put("j", *"aa")])
rule(
    "a shrink drops the last",
    "must stay where it runs",
    [A, B],
    [running("j", 0, *"abb", elastic=STEPS)],
    resizing("a"),
    resizing("b"),
)
rule(
    "a resize changes the size",
    "does not change",
    [A],
    [running("j", 0, "a", elastic=STEPS)],
    resizing(*"aaa"),
    resizing("a"),
)
rule("rigid jobs", "neither elastic nor damaged", [A], [running("j", 0, "a")], [], resizing("a", "a"))
rule("a repair is whole", "must have 3", [A], [running("j", 0, "a", None, None)], resizing(*"aaa"), resizing(*"aa"))
rule(
    "a repair joins its domain",
    "within",
    RACKS,
    [running("j", 0, None, "a1", within="rack")],
    resizing("a2", "a1"),
    resizing("b1", "a1"),
)
rule(
    "a repair keeps its type",
    "one type",
    [A, node("b", gpu_type="T4")],
    [running("j", 1, None, ("a", 0))],
    resizing(("a", 1), ("a", 0)),
    resizing(("b", 0), ("a", 0)),
)

MOVER, MOVED = running("j", 0, "a", movable=True, labels=APP), decisions(moves=[put("j", "b")])
rule("movable", "not movable", [A, B], [running("j", 0, "a")], [], MOVED)
rule(
    "damaged gangs stay",
    "cannot move",
    [A, B],
    [running("j", 0, "a", None, movable=True)],
    [],
    decisions(moves=[put("j", "b", "b")]),
)
rule("limit on moves", "moves or shrinks 1 job", [A, B], [MOVER], [], MOVED, policy={"limits": {"moves": 0}})
rule(
    "budget on moves",
    'budget "care"',
    [A, B],
    [MOVER],
    [],
    MOVED,
    budgets=[{"name": "care", "labels": APP, "max_disrupted": 0}],
)
rule(
    "releases",
    '"a" is a paid node',
    [node("a", price=1), B],
    [MOVER],
    decisions(moves=[put("j", "b")], releases=["a"]),
    MOVED,
)
rule("launches", '"a" is a launchable', [node("a", state="launchable")], [ONE], decisions(*ON_A, launches=["a"]), ON_A)
rule("needless launches", '"a" is listed, but', [node("a", state="launchable")], [], [], decisions(launches=["a"]))

VICTIM, HIGH = running("old", 8, "a", preemptible=True), job("j", 1, priority=1)


def evicting(place="a", served=("j",), after=("old",)):
    return decisions(put("j", (place, 0), after=after), evictions=[evict("old", *served)])


rule("not preemptible", "not preemptible", [A], [running("old", 8, "a"), HIGH], [], evicting())
rule("equal priority", "does not outrank", [A], [VICTIM, ONE], [], evicting())
rule("may_preempt", "may not evict", [A], [VICTIM, {**HIGH, "may_preempt": False}], [], evicting())
rule("optional jobs evict nothing", "may not evict", [A], [VICTIM, {**HIGH, "value": 9}], [], evicting())
rule("for no job", "for no job", [A], [VICTIM, HIGH], evicting(), evicting(served=()))
rule("for a waiting job", "does not place", [A], [VICTIM, HIGH], evicting(), decisions(evictions=[evict("old", "j")]))
rule("not in the way", "not in the way", [A, B], [VICTIM, HIGH], evicting(), evicting("b"))
SHUNS = {"labels": {}, "in": "rack"}
rule(
    "in the way by apart",
    "not in the way",
    RACKS,
    [running("old", 8, "a1", preemptible=True, apart=[SHUNS]), HIGH],
    evicting("a2"),
    evicting("b1"),
)
rule(
    "a soft apart is no cause",
    "not in the way",
    RACKS,
    [running("old", 8, "a1", preemptible=True), {**HIGH, "apart": [{**SHUNS, "weight": 9}]}],
    evicting("a1"),
    evicting("a2"),
)
rule(
    "optional victims need no cause",
    "no such job",
    [A],
    [running("old", 8, "a", value=1)],
    decisions(evictions=[evict("old")]),
    decisions(evictions=[evict("k")]),
)
rule(
    "evicted twice",
    "more than once",
    [A],
    [VICTIM, HIGH],
    evicting(),
    decisions(*ON_A, evictions=[evict("old", "j")] * 2),
)
rule("limit on evictions", "evicts 1 job", [A], [VICTIM, HIGH], [], evicting(), policy={"limits": {"evictions": 0}})
rule("after names the victim", "no job has it in `after`", [A], [VICTIM, HIGH], evicting(), evicting(after=()))
rule(
    "after names those that leave",
    "gives up no room",
    [A, B],
    [VICTIM, HIGH],
    ON_B,
    [put("j", ("b", 0), after=["old"])],
)
rule(
    "after an exit",
    'with "old" still there',
    [A],
    [running("old", 8, "a", exiting=True), ONE],
    [put("j", ("a", 0), after=["old"])],
    ON_A,
)
rule(
    "room that two cannot share early",
    "still there",
    [A],
    [running("old", 0, "a", cpu=2, exiting=True), job("j", cpu=2, count=2)],
    [put("j-0", "a"), put("j-1", "a", after=["old"])],
    [put("j-0", "a"), put("j-1", "a")],
)

PROMISED = {**ONE, "promised": {"replicas": replicas(("a", 0))}}
rule("a promise is kept", "was promised room", [A], [PROMISED], ON_A, [])
rule("a promise is exact", "where it was promised", [A, B], [PROMISED], ON_A, ON_B)

rule(
    "queue max",
    'queue "q": it would hold 1.5 GPUs',
    [A],
    [job("j", 1, queue="q"), job("k", 0.5, queue="q")],
    ON_A,
    [*ON_A, put("k", ("a", 1))],
    queues={"q": {"max": 1}},
)
rule(
    "queue max by type",
    'of type "A100"',
    [A, node("b", gpu_type="T4")],
    [job("j", 1, queue="q")],
    ON_B,
    ON_A,
    queues={"q": {"max_types": {"A100": 0}}},
)
rule(
    "a queue above its max keeps what it holds",
    "may hold 4",
    [A],
    [running("old", 4, ("a", 4, 5, 6, 7), queue="q"), job("j", 1, queue="q")],
    [],
    ON_A,
    queues={"q": {"max": 1}},
)
rule(
    "a typed guarantee evicts on its type",
    "does not outrank",
    [A, node("b", gpu_type="T4")],
    [running("old", 8, "a", preemptible=True), running("other", 8, "b", preemptible=True), job("j", 1, queue="q")],
    decisions(put("j", ("b", 0), after=["other"]), evictions=[evict("other", "j")]),
    evicting(),
    queues={"q": {"guaranteed_types": {"T4": 1}}},
)

BLOCKED = [
    running("old", 4, "a", remaining="10m"),
    job("large", 8, priority=1),
    job("short", 1, runtime="10m"),
    job("long", 1, runtime="11m"),
]
HELD = [{"job": "large", "starts_in": 600, "replicas": replicas("a")}]
RESERVING = {"policy": {"reservations": True}}
BACKFILL = decisions(put("short", ("a", 7)), reservations=HELD)
rule(
    "reserved room",
    'reserved for "large"',
    [A],
    BLOCKED,
    BACKFILL,
    decisions(put("long", ("a", 7)), reservations=HELD),
    **RESERVING,
)
rule("the reservation is listed", "is not listed", [A], BLOCKED, BACKFILL, [], **RESERVING)
rule(
    "the reservation's time",
    "in 600 seconds",
    [A],
    BLOCKED,
    BACKFILL,
    decisions(reservations=[{**HELD[0], "starts_in": 1}]),
    **RESERVING,
)


@pytest.mark.parametrize("name", RULES)
def test_the_checker_tells_a_broken_rule_from_a_kept_one(name):
    RULES.assert_told_apart(name)
