"""What a plan says of itself, plans that make no sense, and agreement with the reference checker."""

import math
import random

import pytest

from formulations.checker import InvalidPlanError, check, evaluate
from instances.plan import Plan
from instances.reading import load
from tests.support.brute_force import candidates
from tests.support.builders import decisions, instance, job, node, put, running, seeds, truthful_plan
from tests.support.tiny import tiny_document, tiny_instance, tiny_plans

EPOCH = instance(
    [node("a", price=8), node("b")],
    [job("in", 2), job("out", 8, replicas=2), running("gang", 8, "b", None)],
    policy={"limits": {"spend": 5}},
)
PLAN = truthful_plan(EPOCH, decisions(put("in", ("a", 0, 1)))).to_document()
REASON = {"code": "no_room", "message": "No room."}


def faults(**changes):
    return [str(fault) for fault in check(EPOCH, Plan.model_validate({**PLAN, **changes})).faults]


def test_a_truthful_plan_is_valid():
    verdict = check(EPOCH, Plan.model_validate(PLAN))
    assert verdict.valid
    assert verdict.figures.tiers == (0, 16, 0, 16)
    assert verdict.figures.jobs["in"].cost == 2


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"instance": "sha256:0"}, "instance: the plan was made for another instance"),
        ({"score": PLAN["score"] + 0.01}, "score: it is stated as"),
        ({"objectives": {**PLAN["objectives"], "cost": 1}}, "objectives.cost: it is stated as 1, but is 8"),
        ({"objectives": {**PLAN["objectives"], "energy": 1}}, "objectives.energy: it is stated as 1, but is 0"),
        ({"objectives": {k: v for k, v in PLAN["objectives"].items() if k != "sla"}}, "objectives.sla: it is not"),
        ({"ranking": []}, "score: it is stated as"),
        ({"bounds": {"waiting": 33}}, "bounds.waiting: 33 is above"),
        ({"bounds": {"score": PLAN["score"] + 1}}, "bounds.score"),
        ({"status": "optimal"}, "status: it is called optimal"),
        ({"status": "optimal", "bounds": {"score": PLAN["score"] * 0.999}}, "status: it is called optimal"),
        ({"waiting": []}, 'waiting: "out" is a pending job left unplaced, but is not listed'),
        ({"waiting": PLAN["waiting"] * 2}, 'waiting: "out" is listed 2 times'),
        ({"waiting": [*PLAN["waiting"], {"job": "in", "reason": REASON}]}, 'waiting: "in" is listed, but'),
        ({"waiting": [{"job": "out", "reason": {**REASON, "code": ""}}]}, 'waiting[0] "out": reason: it needs'),
        ({"unrepaired": []}, 'unrepaired: "gang"'),
        ({"unmet_limits": []}, 'unmet_limits: "spend"'),
        ({"unmet_limits": [{"name": "spend", "limit": 5, "value": 6}]}, "unmet_limits[0].value"),
    ],
)
def test_a_false_statement_is_a_fault(changes, words):
    [fault] = faults(**changes)
    assert words in fault


def test_a_plan_may_leave_out_the_digest_and_the_objectives_beyond_the_core():
    core = dict(list(PLAN["objectives"].items())[:9])
    assert faults(instance="", objectives={**core, "unheard_of": 1}) == []


def test_all_faults_are_listed_and_names_stay_text():
    found = faults(placements=[put("\x1b[2J", "a"), put("in", ("c\n", 0))])
    assert len(found) == 2
    assert all(fault.isprintable() for fault in found)


@pytest.mark.parametrize("nodes", [[], [node("a")]])
@pytest.mark.parametrize("jobs", [[], [job("j", 1)]])
def test_an_empty_epoch_has_a_plan_too(nodes, jobs):
    epoch = instance(nodes, jobs)
    assert check(epoch, truthful_plan(epoch, decisions())).figures.objectives["waiting"] == len(jobs)
    with pytest.raises(InvalidPlanError):
        evaluate(epoch, decisions(put("j", ("nowhere", 0))))


def scramble(value, rng, names):
    """Of the same form, with a little of it replaced, repeated or dropped."""
    if isinstance(value, dict):
        return {key: item if key == "status" else scramble(item, rng, names) for key, item in value.items()}
    if isinstance(value, list):
        return [scramble(item, rng, names) for item in value for _ in range(rng.choice([0, *[1] * 12, 2]))]
    if rng.random() < 0.1 and isinstance(value, str | int):
        return rng.choice(names if isinstance(value, str) else [-(10**15), -1, 0, 1, 5, 10**15])
    return value


@pytest.mark.parametrize("seed", seeds(12))
def test_a_scrambled_plan_gets_a_verdict(seed):
    epoch, rng = tiny_instance(seed, False), random.Random(seed)
    names = ["", "\x00", *epoch.jobs_by_name, *epoch.nodes_by_name]
    plan = truthful_plan(epoch, tiny_plans(seed, False)[0][0]).to_document()
    verdicts = []
    for decided in rng.choices(list(candidates(epoch)), k=25):
        document = scramble({**plan, **decided.model_dump(mode="json")}, rng, names)
        document[rng.choice(["moves", "resizes", "placements"])] = document["placements"]
        verdicts.append(check(epoch, Plan.model_validate({**document, "version": 1})))
    assert all(fault.place and fault.cause for verdict in verdicts for fault in verdict.faults)
    assert not all(verdict.valid for verdict in verdicts)


def as_reference_plan(epoch, decided):
    placed = {entry.job for entry in decided.placements}
    waiting = [{"job": each.name} for each in epoch.jobs if not each.running and each.name not in placed]
    return {**decided.model_dump(mode="json"), "waiting": waiting}


def assert_same_figures(figures, reference):
    assert list(figures.tiers) == reference.pop("tiers")
    ours = {**figures.objectives, "score": figures.score}
    assert all(math.isclose(ours[name], value, rel_tol=1e-9, abs_tol=1e-9) for name, value in reference.items())


@pytest.mark.parametrize("seed", seeds(19))
def test_the_reference_checker_agrees_on_every_way_to_decide(seed, check_plan):
    epoch, theirs = tiny_instance(seed, True), check_plan.Epoch(tiny_document(seed, True))
    for decided in candidates(epoch):
        try:
            reference = check_plan.evaluate(theirs, as_reference_plan(epoch, decided))
        except check_plan.Invalid:
            reference = None
        try:
            figures = evaluate(epoch, decided)
        except InvalidPlanError as error:
            # The reference lets any `apart` rule at all excuse an eviction.
            assert reference is None or all("not in the way" in fault.cause for fault in error.faults)
        else:
            assert_same_figures(figures, reference)


@pytest.mark.parametrize("name", ["cloud-medium-tight", "knapsack-3d-20"])
def test_the_reference_checker_agrees_on_what_waiting_costs(name, shared, check_plan):
    path = shared / "bench" / f"{name}.json.gz"
    epoch = load(path)
    reference = check_plan.evaluate(check_plan.Epoch(check_plan.read(path)), as_reference_plan(epoch, decisions()))
    assert_same_figures(evaluate(epoch, decisions()), reference)
