"""The shape of the Problem, its corner cases, and the way back to decisions."""

import numpy as np
import pytest

from formulations.checker import evaluate
from formulations.lowering import lower
from formulations.lowering.neighbours import MOST_FOLDED
from formulations.problem import NODE_LEVEL, NONE
from formulations.valuation import InfeasibleError, goals
from instances.errors import InputError
from instances.plan import Decisions
from instances.reading import load
from tests.formulations.test_lowering_properties import assert_reachable, assert_sound
from tests.support.brute_force import valid_plans
from tests.support.builders import decisions, evict, instance, job, node, nodes_of, put, running, truthful_plan


def assigned(lowered, decided):
    """The decisions as an assignment, in which the jobs that they don't name wait."""
    assignment = lowered.assignment(decided)
    return assignment._replace(
        option=np.where(assignment.option == NONE, lowered.problem.fallback().option, assignment.option)
    )


def round_trip(epoch, decided):
    lowered = lower(epoch)
    assignment = assigned(lowered, decided)
    assert_sound(epoch, lowered, assignment)
    return lowered.decisions(assignment)


def option_count(epoch):
    return len(lower(epoch).problem.options.level)


def test_like_jobs_share_a_template():
    jobs = [job("same", 1, count=50), job("longer", 1, runtime="2h"), job("labelled", 1, labels={"a": "b"})]
    assert lower(instance([node("a")], jobs)).problem.template.tolist() == [0] * 50 + [1, 2]


def test_a_running_job_that_nothing_can_change_only_takes_room():
    jobs = [
        running("fixed", 1, "a", cpu=1),
        running("peer", 1, "a", cpu=1, preemptible=True, priority=1),
        running("lower", 1, "a", cpu=1, preemptible=True),
        job("new", 1, cpu=1, priority=1),
    ]
    lowered = lower(instance([node("a", cpu=8)], jobs))
    assert lowered.jobs == ["new", "lower"]
    assert lowered.problem.nodes.room.tolist() == [[6]]


def test_the_problem_does_not_grow_with_jobs_times_nodes():
    jobs = [job(f"j{hours}", 1, runtime=f"{hours}h") for hours in range(1, 21)]
    problem = lower(instance([node("n", count=500)], jobs)).problem
    assert len(problem.allowed) == 20
    assert problem.views.node_class.shape == (1, 500)


@pytest.mark.parametrize(("deadline", "options"), [(None, 2), ("5h", 2), ("30m", 2), ("90m", 3)])
def test_a_single_replica_has_two_ways_to_start_only_if_a_deadline_divides_its_nodes(deadline, options):
    nodes = [node("ready"), node("cold", state="launchable", boot_time="1h")]
    assert option_count(instance(nodes, [job("j", 1, deadline=deadline)])) == options


def test_a_gang_has_no_options_for_spreads_that_are_impossible_or_cost_the_same():
    nodes = [node(name, labels={"zone": "z", "rack": name}) for name in "ab"]
    assert option_count(instance(nodes, [job("j", 4, replicas=2)], topology=["zone", "rack"])) == 1 + 3
    assert option_count(instance(nodes, [job("j", 4, replicas=2, traffic=0)], topology=["zone", "rack"])) == 1 + 1
    assert NODE_LEVEL not in lower(instance(nodes, [job("j", 8, replicas=2)])).problem.options.level


def test_an_elastic_job_has_no_sizes_beyond_the_cluster():
    stretchy = job("j", 2, traffic=0, elastic={"min": 1, "max": 1_000_000})
    assert lower(instance([node("a")], [stretchy])).problem.option_replicas.tolist() == [0, 1, 2, 3, 4]


def test_tiers_that_no_option_adds_to_are_dropped():
    jobs = [job("high", 1, priority=2), running("low", 1, "a", preemptible=True), running("mid", 1, "a", priority=1)]
    assert lower(instance([node("a")], jobs)).problem.tiers == ("waiting", "disruption")


def test_amounts_are_in_the_largest_unit_that_is_exact():
    nodes = [node("a", memory="1Ei"), node("b", memory="13Gi")]
    problem = lower(instance(nodes, [job("x", memory="4Gi"), job("y", memory="6Gi")])).problem
    assert problem.parts.demand.tolist() == [[2], [3]]
    assert problem.nodes.room.tolist() == [[2**29], [6]]


def test_room_that_64_bits_cannot_hold_is_fine_unless_the_jobs_could_fill_it():
    vast = [node("a", memory="7Ei")]
    assert nodes_of(round_trip(instance(vast, [job("x", memory="1m")]), decisions(put("x", "a"))).placements)
    with pytest.raises(InputError, match=r'^job "x": .* "memory" are too finely divided'):
        lower(instance(vast, [job("x", memory="1m"), job("y", memory="4Ei")]))


def test_shares_that_add_up_to_one_fit_exactly():
    jobs = [job("third", gpu_memory="8Gi", count=3), job("crumb", 0.001)]
    lowered = lower(instance([node("a", 1)], jobs, gpu_types={"A100": {"memory": "24Gi"}}))
    thirds = [put(f"third-{index}", ("a", 0)) for index in range(3)]
    assert goals(lowered.problem, assigned(lowered, decisions(*thirds)))[1] == 0.01
    with pytest.raises(InfeasibleError, match="device"):
        goals(lowered.problem, assigned(lowered, decisions(*thirds, put("crumb", ("a", 0)))))


@pytest.mark.parametrize("nodes", [[], [node("a")], [node("a", state="cordoned")]])
@pytest.mark.parametrize("jobs", [[], [job("j", 1, replicas=2, deadline="1h")], [job("j")]])
def test_an_epoch_may_be_empty(nodes, jobs):
    epoch = instance(nodes, jobs, topology=["zone"])
    assert lower(epoch).decisions(lower(epoch).problem.fallback()) == Decisions()
    assert_reachable(epoch, lower(epoch), Decisions(), evaluate(epoch, Decisions()))


def services(count):
    """Each running job has a label of its own, from which one pending job keeps apart."""
    held = [running(f"old{index}", 0, "a", labels={"id": str(index)}) for index in range(count)]
    rules = [{"labels": each["labels"], "in": "node"} for each in held]
    return instance([node("a"), node("b")], [*held, *(job(f"new{at}", apart=[rule]) for at, rule in enumerate(rules))])


@pytest.mark.parametrize(("count", "tallies"), [(MOST_FOLDED, 0), (MOST_FOLDED + 2, 2)])
def test_a_few_rules_about_fixed_jobs_are_folded_and_the_rest_are_tallies(count, tallies):
    epoch = services(count)
    lowered = lower(epoch)
    assert len(lowered.problem.tallies.kind) == tallies
    assert len(round_trip(epoch, decisions(*(put(f"new{at}", "b") for at in range(count)))).placements) == count
    assert lowered.assignment(decisions(put("new0", "a"))).option[0] == NONE
    if tallies:
        with pytest.raises(InfeasibleError, match="tallies"):
            goals(lowered.problem, assigned(lowered, decisions(put(f"new{count - 1}", "a"))))


ODD_EPOCHS = {
    "two jobs hold one whole device": (
        [node("a", 3)],
        [
            running("x", 2, ("a", 0, 1), preemptible=True, labels={"app": "db"}),
            running("y", 1, ("a", 1), preemptible=True),
            running("z", 0.5, ("a", 0), preemptible=True),
            job("new", 1, priority=1, near=[{"labels": {"app": "db"}, "in": "node", "weight": 5}]),
            job("half", 0.5, priority=1),
        ],
    ),
    "a job asks for more GPUs than its node has": (
        [node("a", 1, price=2), node("b", 0, cpu=2, price=1), node("c", 2)],
        [running("x", 2, "a", movable=True), running("y", 0.5, "b", movable=True), job("new", 1)],
    ),
    "the cores of a releasable node are overfilled": (
        [node("a", 0, cpu=4, price=3), node("b", 0, cpu=8, price=1)],
        [running("x", 0, "a", cpu=3, movable=True), running("y", 0, "a", cpu=3, value=2), job("new", cpu=1)],
    ),
    "an apart rule evicts across a rack": (
        [node(name, 1, labels={"rack": rack}) for name, rack in ("a1", "b1", "c2")],
        [
            running("x", 1, "a", preemptible=True, labels={"app": "x"}),
            running("y", 1, "a", preemptible=True, apart=[{"labels": {"app": "new"}, "in": "rack"}]),
            job("new", 1, priority=1, labels={"app": "new"}, apart=[{"labels": {"app": "x"}, "in": "rack"}]),
            job("peer", 1, labels={"app": "new"}),
        ],
    ),
}


@pytest.mark.parametrize("name", ODD_EPOCHS)
def test_every_plan_of_an_odd_epoch_is_reached(name):
    epoch = instance(*ODD_EPOCHS[name])
    lowered, plans = lower(epoch), valid_plans(epoch)
    assert len(plans) > 3
    for decided, figures in plans:
        assert_reachable(epoch, lowered, decided, figures)


def test_a_share_is_given_a_device_that_no_stayer_holds_whole():
    epoch = instance([node("a", 2)], [running("old", 1, ("a", 0), movable=True), job("new", 0.5)])
    (placement,) = round_trip(epoch, decisions(put("new", ("a", 0)))).placements
    assert placement.replicas[0].gpus == (1,)


def test_only_the_newcomer_that_needs_a_victims_room_waits_for_it():
    jobs = [running("old", 2, ("a", 0, 1), preemptible=True), job("small", 1, priority=1), job("large", 3, priority=1)]
    wanted = decisions(put("small", "a"), put("large", "a"), evictions=[evict("old")])
    decided = round_trip(instance([node("a", 4)], jobs), wanted)
    assert {entry.job: entry.after for entry in decided.placements} == {"small": (), "large": ("old",)}
    assert decided.evictions[0].for_ == ("large",)


def test_a_warm_start_keeps_what_it_can_of_an_earlier_plan():
    names = ("kept", "homeless", "barred", "gone", "started")
    nomad = running("nomad", 1, "lost", movable=True)
    before = instance([node("a"), node("lost")], [*(job(name, 1) for name in names), job("left", 1), nomad])
    placed = [put(name, ("lost" if name == "homeless" else "a", at + 1)) for at, name in enumerate(names)]
    plan = truthful_plan(before, decisions(*placed, moves=[put("nomad", ("a", 0))]))

    pending = [job("kept", 1), job("homeless", 1), job("barred", 1, node_selector={"a": "b"}), job("left", 1)]
    held = [running("started", 1, "a", movable=True), running("nomad", 1, "a", movable=True)]
    lowered = lower(instance([node("first"), node("a")], [*pending, job("fresh", 1), *held]))
    start, fallback = lowered.assignment(plan), lowered.problem.fallback()
    assert [name for name, option in zip(lowered.jobs, start.option, strict=True) if option == NONE] == [
        "homeless",
        "barred",
        "fresh",
    ]
    assert lowered.decisions(assigned(lowered, plan)) == decisions(put("kept", ("a", 2)))
    assert np.array_equal(start.option[-2:], fallback.option[-2:])


@pytest.mark.parametrize("name", ["cloud-small-1", "cloud-medium-tight", "knapsack-2d-100"])
def test_doing_nothing_costs_what_the_checker_says_on_a_benchmark(shared, name):
    epoch = load(shared / "bench" / f"{name}.json.gz")
    assert_reachable(epoch, lower(epoch), Decisions(), evaluate(epoch, Decisions()))
