"""Each baseline does what its idea says, on cases worked by hand, and keeps the hard rules on random ones."""

from random import Random

import pytest

from instances.errors import InputError
from instances.reading import to_instance
from optimizer.replay.baselines import NAMES, baseline
from optimizer.replay.replaying import simulate

HOUR = 3600


def node(name, gpus=4, gpu_type="A", **fields):
    return {"name": name, "gpus": gpus, "gpu_type": gpu_type, **fields}


def job(name, gpus=1, hours=1, **fields):
    return {"name": name, "gpus": gpus, "runtime": hours * HOUR, **fields}


def replay(name, nodes, jobs, **rest):
    instance = to_instance({"nodes": nodes, "jobs": jobs, **rest})
    return {each.name: each for each in simulate(instance, scheduler=name, verify=True).jobs}


def starts(*arguments, **rest):
    found = replay(*arguments, **rest).values()
    return {each.name: None if each.start is None else each.start / HOUR for each in found}


def types(*arguments, **rest):
    return {name: each.gpu_type for name, each in replay(*arguments, **rest).items()}


@pytest.mark.parametrize(("name", "wide"), [("fifo-least-allocated", 1), ("bin-packing", 0)])
def test_spreading_blocks_a_wide_job_and_packing_does_not(name, wide):
    jobs = [job("a"), job("b"), job("wide", 4)]
    assert starts(name, [node("n", count=2)], jobs) == {"a": 0, "b": 0, "wide": wide}


QUEUE = [job("first", 3, 2), job("wide", 4), job("long", 1, 5), job("short", 1, 2)]


def test_without_a_reservation_a_long_job_delays_a_wide_one():
    assert starts("bin-packing", [node("n")], QUEUE) == {"first": 0, "long": 0, "short": 2, "wide": 5}


def test_backfill_starts_only_what_ends_before_the_reservation():
    assert starts("easy-backfill", [node("n")], QUEUE) == {"first": 0, "short": 0, "wide": 2, "long": 3}


def test_backfill_gives_out_spare_room_once():
    jobs = [job("first", 2, 2), job("wide", 3), job("long", 1, 5), job("later", 1, 5, arrives=HOUR)]
    assert starts("easy-backfill", [node("n")], jobs) == {"first": 0, "long": 0, "wide": 2, "later": 3}


@pytest.mark.parametrize("name", NAMES)
def test_a_job_that_can_never_start_holds_up_nobody(name):
    jobs = [job("huge", 4, replicas=2), job("small")]
    assert starts(name, [node("n")], jobs) == {"huge": None, "small": 0}


def test_deadlines_go_earliest_first_and_a_hopeless_one_takes_its_turn():
    jobs = [job("none"), job("hopeless", deadline=60), job("later", deadline="3h"), job("soon", deadline="1h")]
    assert starts("earliest-deadline", [node("n", 1)], jobs) == {"soon": 0, "later": 1, "none": 2, "hopeless": 3}


@pytest.mark.parametrize(
    ("name", "deadline", "chosen"),
    [
        ("cheapest-first", "3h", "slow"),
        ("fastest-first", "3h", "fast"),
        ("earliest-deadline", "3h", "fast"),
        ("earliest-deadline", "5h", "slow"),
    ],
)
def test_the_choice_of_gpu(name, deadline, chosen):
    nodes = [node("f", 1, "fast", price=10), node("s", 1, "slow", price=1)]
    jobs = [job("j", runtime={"fast": "2h", "slow": "4h"}, deadline=deadline)]
    assert types(name, nodes, jobs) == {"j": chosen}


def test_cheapest_first_counts_restarts():
    """At 0.2 interruptions an hour, 10 h become 31.9 h unsaved, and 11.07 h with hourly checkpoints."""
    nodes = [node("d", 2, "steady", price=20), node("s", 2, "spot", price=10, interruptions_per_hour=0.2)]
    jobs = [job("unsaved", hours=10), job("saved", hours=10, checkpoint_interval="1h")]
    assert types("cheapest-first", nodes, jobs) == {"unsaved": "steady", "saved": "spot"}


@pytest.mark.parametrize("name", NAMES)
def test_a_node_that_is_up_comes_before_its_like_that_is_down(name):
    nodes = [node("down", 4, "down", price=1, state="launchable", boot_time=240), node("up", 4, "up", price=1)]
    assert types(name, nodes, [job("a"), job("b")]) == {"a": "up", "b": "up"}


@pytest.mark.parametrize("name", NAMES)
def test_priority_comes_first_and_a_quota_holds(name):
    jobs = [job("low", 2, queue="q"), job("high", 2, queue="q", priority=1)]
    assert starts(name, [node("n")], jobs, queues={"q": {"max": 3}}) == {"high": 0, "low": 1}


def random_job(name, random):
    extras = {
        "replicas": random.choice([2, 3]),
        "within": random.choice(["node", "zone"]),
        "cpu": random.choice([0.5, 3]),
        "resources": {"rdma": 1},
        "node_selector": {"zone": random.choice("xy")},
        "tolerations": [{"operator": "Exists"}],
        "gpu_types": [random.choice("AB")],
        "allow_spot": False,
        "queue": "q",
        "profile": random.choice("pr"),
        "deadline": random.uniform(1, 5) * HOUR,
        "true_runtime": random.uniform(0.1, 2) * HOUR,
    }
    chosen = {key: value for key, value in extras.items() if random.random() < 0.3}
    return job(name, random.choice([0.2, 0.5, 1, 2]), random.uniform(0.2, 2), arrives=random.randrange(HOUR), **chosen)


@pytest.mark.parametrize("name", NAMES)
def test_the_checker_accepts_every_decision(name):
    random, room = Random(name), {"count": 2, "cpu": 8, "resources": {"rdma": 2}}
    nodes = [
        node("a", labels={"zone": "x"}, **room),
        node("b", 2, "B", labels={"zone": "y"}, state="launchable", boot_time=200, price=1, **room),
        node("s", labels={"zone": "y"}, state="launchable", spot=True, interruptions_per_hour=0.5, **room),
        node("t", taints=[{"key": "k", "effect": "NoSchedule"}], **room),
    ]
    roles = {"name": "roles", "roles": [{"name": "head", "gpus": 1, "cpu": 4}, {"name": "hand", "gpus": 2}]}
    jobs = [*(random_job(f"j{number}", random) for number in range(30)), roles, job("prep", 0, cpu=2)]
    found = replay(
        name,
        nodes,
        jobs,
        gpu_types={"A": {"max_sharers": 2, "speed": 2}},
        slowdowns={"B": {"p": {"r": "never"}}},
        queues={"q": {"max": 6, "max_types": {"B": 2}}},
    )
    assert found["roles"].end and found["prep"].end
    assert sum(each.end is not None for each in found.values()) > 24


@pytest.mark.parametrize(
    ("jobs", "policy", "message"),
    [
        ([job("j", labels={"a": "b"}, apart=[{"labels": {"a": "b"}, "in": "node"}])], {}, '"j" has a hard `apart`'),
        ([job("j")], {"limits": {"spend": 5}}, "limit on spend"),
    ],
)
def test_a_rule_that_it_cannot_keep_is_refused(jobs, policy, message):
    with pytest.raises(InputError, match=message):
        replay("bin-packing", [node("n")], jobs, policy=policy)


def test_one_baseline_serves_several_replays():
    instance, scheduler = to_instance({"nodes": [node("n")], "jobs": QUEUE}), baseline("easy-backfill")
    simulate(instance, scheduler=scheduler, until=HOUR)
    assert simulate(instance, scheduler=scheduler) == simulate(instance, scheduler="easy-backfill")


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(InputError, match="bin-packing"):
        baseline("binpacking")
