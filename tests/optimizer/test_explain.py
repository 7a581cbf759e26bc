"""`explain`, with real solves."""

import re
import threading

import pytest

from instances.errors import InputError
from instances.reading import parse
from optimizer.explain import Explanation, explain
from tests.support.builders import decisions, instance, job, node, put, running, seeds, truthful_plan
from tests.support.tiny import tiny_instance
from tests.test_docs import DOCS, blocks

BOX = node("box")
WEB = {"labels": {"app": "web"}}
LOW = running("low", 8, "box", preemptible=True, **WEB)
FAST_AND_SLOW = {
    "nodes": [node("fast", 1, count=2), node("slow", 1, gpu_type="T4")],
    "gpu_types": {"A100": {"speed": 4}},
}


def explained(nodes, jobs, name="it", **sections):
    return explain(instance(nodes, jobs, **sections), name, work_limit=1)


def messages(explanation):
    return [remedy.message for remedy in explanation.remedies]


def remedy(message, nodes, jobs, **sections):
    return pytest.param(message, nodes, jobs, sections, id=message)


REMEDIES = [
    remedy("Ask for 8 GPUs instead of 16 GPUs.", [BOX], [job("it", 16)]),
    remedy("Ask for 0.4 of a GPU instead of 1 GPU.", [node("box", 1)], [running("old", 0.6, "box"), job("it", 1)]),
    remedy("Ask for 2.5 cores instead of 4 cores.", [node("box", cpu=2.5)], [job("it", cpu=4)]),
    remedy(
        "Ask for 4 cores instead of 6 cores and 1Gi of memory instead of 2Gi of memory.",
        [node("box", cpu=4, memory="1Gi")],
        [job("it", cpu=6, memory="2Gi")],
    ),
    remedy(
        "Ask for 40Gi of GPU memory instead of 48Gi of GPU memory.",
        [BOX],
        [job("it", 1, gpu_memory="48Gi")],
        gpu_types={"A100": {"memory": "40Gi"}},
    ),
    remedy('Ask for 8 GPUs instead of 9 GPUs for role "w".', [BOX], [job("it", roles=[job("h"), job("w", 9)])]),
    remedy("Ask for 2 replicas instead of 5.", [BOX], [job("it", 4, replicas=5)]),
    remedy(
        'Ask for 2 replicas instead of 3 for role "w".', [BOX], [job("it", roles=[job("h"), job("w", 4, replicas=3)])]
    ),
    remedy("Let it start with 2 replicas instead of 3.", [BOX], [job("it", 4, elastic={"min": 3, "max": 4})]),
    remedy('Drop "disk" from its node_selector.', [BOX], [job("it", 1, node_selector={"disk": "ssd"})]),
    remedy('Tolerate the taint "beta".', [node("box", taints=[{"key": "beta", "effect": "NoSchedule"}])], [job("it")]),
    remedy("Allow spot nodes.", [node("box", spot=True)], [job("it", 1, allow_spot=False)]),
    remedy('Accept "A100" too.', [BOX], [job("it", 1, gpu_types=["T4"])]),
    remedy("Checkpoint every 1h.", [node("box", interruptions_per_hour=1)], [job("it", 1, runtime="10h")]),
    remedy(
        'Widen its `within` to "rack".',
        [node("box", count=2, labels={"rack": "r1"})],
        [job("it", 8, replicas=2, within="node")],
        topology=["rack"],
    ),
    remedy('Drop its `near` rule in "node".', [BOX], [job("it", 1, near=[{**WEB, "in": "node"}])]),
    remedy("Raise its priority to 4.", [BOX], [{**LOW, "priority": 3}, job("top", priority=9), job("it", 8)]),
    remedy("Let it preempt.", [BOX], [LOW, job("it", 8, priority=1, may_preempt=False)]),
    remedy("Raise its value to 16.", [node("box", price=10)], [job("it", 8, value=1)]),
    remedy(
        'Raise the maximum of queue "lab" to 5 GPUs.',
        [BOX],
        [running("old", 3, "box", queue="lab"), job("it", 2, queue="lab")],
        queues={"lab": {"max": 4}},
    ),
    remedy(
        "Ask for 1 GPU instead of 2 GPUs.",
        [BOX],
        [running("old", 3, "box", queue="lab"), job("it", 2, queue="lab")],
        queues={"lab": {"max": 4}},
    ),
    remedy('Guarantee 8 GPUs to queue "lab".', [BOX], [LOW, job("it", 8, queue="lab")], queues={"lab": {}}),
    remedy("Raise the limit on spend to 7.", [node("box", price=7)], [job("it", 1)], policy={"limits": {"spend": 2}}),
    remedy(
        'Let budget "web" disrupt 1 replica.',
        [BOX],
        [LOW, job("it", 8, priority=1)],
        budgets=[{"name": "web", "max_disrupted": 0, **WEB}],
    ),
    remedy(
        "Cut its runtime to 10m.",
        [BOX],
        [running("old", 4, "box", remaining="10m"), job("large", 8, priority=1), job("it", 2)],
        policy={"reservations": True},
    ),
    remedy('Add 2 nodes like "box".', [BOX], [job("it", 8, replicas=3)]),
    remedy('Add 1 node like "box".', [BOX], [running("it", 8, "box", None)]),
    remedy('Uncordon "box".', [node("box", state="cordoned")], [job("it", 1)]),
    remedy(
        'Make "small" preemptible.',
        [BOX],
        [running("small", 2, "box"), running("large", 6, "box"), job("it", 1, priority=1)],
    ),
    remedy(
        'Make "small" movable.',
        [node("a"), node("b")],
        [running("small", 2, "a"), running("large", 5, "b"), job("it", 8)],
    ),
    remedy(
        'Wait 20m, for "second" and "first" to end.',
        [BOX],
        [
            *(running(name, 2, "box", remaining=left) for name, left in (("first", 600), ("second", 1200))),
            running("third", 4, "box", remaining="1h"),
            job("it", 4),
        ],
    ),
    remedy(
        'Drop "disk" from its node_selector and allow spot nodes.',
        [node("box", spot=True)],
        [job("it", 1, node_selector={"disk": "ssd"}, allow_spot=False, near=[{**WEB, "in": "node", "weight": 1}])],
    ),
]


@pytest.mark.parametrize(("message", "nodes", "jobs", "sections"), REMEDIES)
def test_the_least_change_of_a_kind_is_found(message, nodes, jobs, sections):
    assert message in messages(explained(nodes, jobs, **sections))


def test_a_node_that_suits_two_roles_is_offered_once():
    found = messages(explained([BOX], [job("it", roles=[job("h"), job("w", 4, replicas=3)])]))
    assert found.count('Add 1 node like "box".') == 1


def test_a_remedy_says_what_it_changes_and_whom_it_displaces():
    found = explained([BOX], [LOW, job("it", 8)])
    raised = found.remedies[messages(found).index("Raise its priority to 1.")]
    assert [dict(change) for change in raised.changes] == [
        {"path": ("jobs", "it", "priority"), "before": 0, "after": 1}
    ]
    assert (raised.nodes, raised.displaces) == (("box",), ("low",))


def test_a_change_that_does_not_start_the_job_is_no_remedy():
    found = explained([BOX], [running("firm", 8, "box"), job("it", 8)])
    assert messages(found) == ['Add 1 node like "box".']
    assert found.complete


def test_with_no_remedy_the_text_says_so():
    assert "None of the changes tried would run it." in explained([], [job("it", 1)]).to_text()


def test_a_plan_that_stopped_short_needs_no_change():
    epoch = instance([BOX], [job("it", 1)])
    plan = truthful_plan(epoch, decisions()).model_copy(update={"instance": ""})
    found = explain(epoch, "it", plan=plan, work_limit=1)
    assert (found.reason.code, messages(found)) == ("out_of_time", ["Change nothing, and solve again or for longer."])


def test_the_runner_up_is_another_kind_of_node():
    found = explained(jobs=[job("it", 1, runtime="4h")], **FAST_AND_SLOW)
    assert (found.outcome, found.proved, found.runner_up.nodes) == ("placed", True, ("slow",))
    assert (found.runner_up.tiers, found.runner_up.score, found.runner_up.objectives) == ((), 3, {"completion": 3})


def test_the_runner_up_may_lose_a_tier():
    runner_up = explained(jobs=[job("it", 1, runtime="4h", deadline="2h")], **FAST_AND_SLOW).runner_up
    assert [(tier.objective, tier.difference) for tier in runner_up.tiers] == [("missed", 1)]
    assert runner_up.message.endswith("worse by 1 in the tier of missed at priority 0.")


def test_among_like_nodes_the_runner_up_is_just_as_good():
    found = explained([node("box", count=2)], [job("it", 8)])
    assert {*found.nodes, *found.runner_up.nodes} == {"box-0", "box-1"}
    assert found.runner_up.message.endswith("just as good.")


def test_with_no_other_node_the_runner_up_waits_and_another_job_runs():
    runner_up = explained([BOX], [job("it", 8), job("next", 6)]).runner_up
    assert (runner_up.nodes, runner_up.affects, runner_up.tiers[0].difference) == ((), ("next",), 2)


def test_in_an_unproved_plan_the_others_are_held_and_a_better_runner_up_is_admitted():
    nodes = [node("slow", 2, gpu_type="T4"), node("fast", 2)]
    epoch = instance(nodes, [job("it", 1), job("other", 1)], gpu_types={"A100": {"speed": 4}})
    plan = truthful_plan(epoch, decisions(put("it", ("slow", 0)), put("other", ("slow", 1))))
    runner_up = explain(epoch, "it", plan=plan, work_limit=1).runner_up
    assert (runner_up.nodes, runner_up.affects) == (("fast",), ())
    assert "better by 0.55 in score" in runner_up.message


def test_in_an_unproved_plan_the_runner_up_may_displace_a_lower_job():
    epoch = instance([node("a", 1), node("b", 1)], [job("it", 1, priority=1), job("low", 1)])
    plan = truthful_plan(epoch, decisions(put("it", ("a", 0)), put("low", ("b", 0))))
    runner_up = explain(epoch, "it", plan=plan, work_limit=1).runner_up
    assert (runner_up.nodes, runner_up.affects) == (("b",), ("low",))


def test_an_evicted_job_learns_for_whom_and_what_sparing_it_would_cost():
    found = explained([BOX], [LOW, job("high", 8, priority=1)], "low")
    assert found.summary == '"low" is evicted from "box". It gives way to "high". That adds 8 to disruption.'
    assert messages(found) == ["Raise its priority to 1."]
    assert [(tier.objective, tier.difference) for tier in found.runner_up.tiers] == [("waiting", 8), ("disruption", -8)]


def test_a_moved_job_learns_what_staying_would_cost():
    nodes = [node("rented", price=30), node("owned")]
    found = explained(nodes, [running("it", 1, "rented", movable=True)])
    assert found.summary == '"it" moves from "rented" to "owned". That releases "rented".'
    assert (found.runner_up.nodes, found.runner_up.objectives["cost"]) == (("rented",), 30)


def test_a_shrunk_job_learns_who_took_its_room():
    found = explained([BOX], [running("it", 4, "box", "box", elastic={"min": 1, "max": 2}), job("new", 4)])
    assert found.summary == '"it" shrinks from 2 to 1 replica. Its room goes to "new".'
    assert found.runner_up.affects == ("new",)


@pytest.mark.parametrize(
    ("subject", "outcome", "words"),
    [
        (running("it", 1, "box"), "running", "No plan can change that"),
        (running("it", 1, "box", preemptible=True), "running", "may evict it"),
        (running("it", 1, "box", exiting=True), "exiting", "on its way out"),
        (running("it", 1, "box", None), "resized", "is repaired"),
        (job("it", 1, promised={"replicas": [{"node": "box"}]}), "placed", "the promise binds"),
    ],
)
def test_a_job_with_no_choice_to_weigh_gets_a_summary(subject, outcome, words):
    found = explained([BOX], [subject])
    assert (found.outcome, found.remedies, found.runner_up) == (outcome, (), None)
    assert words in found.summary


def test_the_nearest_plan_is_explained_when_a_limit_cannot_be_met():
    assert explained([node("box", price=3)], [running("it", 1, "box")], policy={"limits": {"spend": 2}}).nodes == (
        "box",
    )


@pytest.mark.parametrize(("name", "nearest"), [("trian", "train"), ("sweep", "sweep-0")])
def test_an_unknown_job_suggests_the_nearest(name, nearest):
    with pytest.raises(InputError, match=f'"{name}" is not in the instance; did you mean "{nearest}"'):
        explained([BOX], [job("train"), job("sweep", count=12)], name)


def test_an_invalid_plan_is_refused():
    plan = truthful_plan(instance([BOX], [job("it")]), decisions(put("it", "box")))
    with pytest.raises(InputError, match=r'the plan: .*"box"'):
        explain(instance([node("other")], [job("it")]), "it", plan=plan)


@pytest.mark.parametrize("seconds", [-1, float("nan"), float("inf")])
def test_a_bad_time_limit_is_refused(seconds):
    with pytest.raises(InputError, match="time_limit"):
        explain(instance([BOX], [job("it")]), "it", time_limit=seconds)


def test_with_no_time_or_when_stopped_the_reason_is_still_given():
    stop = threading.Event()
    stop.set()
    for limits in ({"time_limit": 0}, {"stop": stop}):
        found = explain(instance([BOX], [job("it", 16)]), "it", **limits)
        assert (found.reason.code, found.remedies, found.complete) == ("replica_too_large", (), False)
        assert "Time ran out" in found.to_text()


def test_names_stay_text():
    name = "[bold]\u202eit"
    text = explained([node(name)], [job(name, 16)], name).to_text()
    assert "[bold]" in text
    assert "\u202e" not in text


def test_the_manual_shows_what_is_printed():
    page = DOCS / "explanations.md"
    epoch = parse(next(blocks(page, "yaml"))[1].encode())
    shown = [
        re.fullmatch(r"\$ berth explain epoch.yaml (\w+)\n(.*)", text, re.S) for _, text in blocks(page, "console")
    ]
    assert [explain(epoch, each[1], work_limit=1).to_text() for each in shown] == [each[2] for each in shown] != []


@pytest.mark.parametrize("seed", seeds(3))
def test_every_job_is_explained_and_every_answer_holds(seed):
    epoch = tiny_instance(seed)
    for each in epoch.jobs:
        found = explain(epoch, each.name, work_limit=1)
        assert Explanation.model_validate(found.to_document()) == found
        assert not found.runner_up or "better" not in found.runner_up.message
        assert all(confirmed.nodes for confirmed in found.remedies)


def test_a_plan_that_misses_a_limit_is_explained_as_such():
    answer = explained([node("box", 1, price=3)], [job("it", 1)], policy={"limits": {"cost": 1}})
    assert answer.summary.endswith("at a cost of 3. This plan does not meet policy.limits: cost is 3, above 1.")
