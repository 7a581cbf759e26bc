"""Small cases that other schedulers have got wrong. Greedy must only be valid on them; the others must be right."""

import pytest

from formulations.checker import check
from optimizer.solving import solve
from tests.support.builders import instance, job, node, nodes_of, replicas, running
from tests.support.epochs import advance

EPOCHS = 10


@pytest.fixture
def plan_for(solver):
    def plan_for(epoch):
        plan = solve(epoch, solver=solver, work_limit=0.05 if solver in ("search", "nsga2", "pso") else 1)
        assert check(epoch, plan).faults == ()
        return plan

    return plan_for


@pytest.fixture
def expect(solver):
    def expect(outcome, right):
        assert outcome == right or solver == "greedy"

    return expect


def reasons(plan):
    return {entry.job: entry.reason.code for entry in plan.waiting}


def victims(plan):
    return [eviction.job for eviction in plan.evictions]


def history(epoch, plan_for, seconds=60):
    """For each epoch in which anything changes: who starts and who is evicted."""
    events = {}
    for number in range(EPOCHS):
        plan = plan_for(epoch)
        if plan.placements or plan.evictions or plan.moves or plan.resizes:
            events[number] = (sorted(nodes_of(plan.placements)), victims(plan))
        epoch = advance(epoch, plan, seconds)
    return events


def test_half_a_gang_holds_nothing(plan_for):
    jobs = [running("old", 8, "a", preemptible=True), job("gang", 8, replicas=2)]
    plan = plan_for(instance([node("a"), node("b")], jobs))
    assert (plan.placements, plan.evictions, reasons(plan)) == ((), (), {"gang": "no_room"})


def test_gangs_do_not_block_each_other(plan_for, expect):
    plan = plan_for(instance([node("a"), node("b")], [job("gang", 1, replicas=8, count=3)]))
    expect(([len(entry.replicas) for entry in plan.placements], len(plan.waiting)), ([8, 8], 1))


def test_the_tightest_domain_is_passed_over_when_too_small(plan_for, expect):
    nodes = [node("lone", labels={"rack": "1"}), node("twin", count=2, labels={"rack": "2"})]
    plan = plan_for(instance(nodes, [job("pair", 8, replicas=2, within="rack")], topology=["rack"]))
    expect(sorted(nodes_of(plan.placements).get("pair", [])), ["twin-0", "twin-1"])


@pytest.mark.parametrize(
    ("device", "need", "count", "placed"), [("46068Mi", "2000Mi", 24, 23), ("80Gi", "5Gi", 16, 16)]
)
def test_gpu_memory_is_shared_exactly(plan_for, expect, device, need, count, placed):
    epoch = instance(
        [node("a", 1)], [job("small", gpu_memory=need, count=count)], gpu_types={"A100": {"memory": device}}
    )
    expect(len(plan_for(epoch).placements), placed)


def test_priorities_are_not_inverted(plan_for, expect):
    nodes = [node("fast", 1), node("slow", 1, gpu_type="T4")]
    jobs = [job("low", 1, gpu_types=["A100"]), job("high", 1, priority=1, runtime="4h", deadline="2h")]
    plan = plan_for(instance(nodes, jobs, gpu_types={"A100": {"speed": 4}}))
    expect(nodes_of(plan.placements), {"high": ["fast"]})


def test_the_costly_victim_is_spared(plan_for, expect):
    jobs = [
        running("fixed", 5, "a"),
        running("small", 1, "a", preemptible=True, since_checkpoint="3d"),
        running("large", 2, "a", preemptible=True, since_checkpoint="1m"),
        job("high", 1, priority=1),
    ]
    expect(victims(plan_for(instance([node("a")], jobs))), ["large"])


def test_the_order_within_a_gang_does_not_matter(plan_for, expect):
    sizes = (2, 3, 5, 6)
    gang = job("gang", roles=[{"name": f"of-{gpus}", "gpus": gpus} for gpus in sizes])
    plan = plan_for(instance([node("a"), node("b")], [gang]))
    placed = [replica for entry in plan.placements for replica in entry.replicas]
    by_node = sorted([len(replica.gpus) for replica in placed if replica.node == name] for name in "ab")
    expect(by_node, [[2, 6], [3, 5]])


def test_a_damaged_gang_is_repaired_before_new_work(plan_for, expect):
    plan = plan_for(instance([node("a"), node("b")], [job("newer", 8), running("gang", 8, "a", None)]))
    expect((nodes_of(plan.resizes), list(reasons(plan))), ({"gang": ["a", "b"]}, ["newer"]))


def test_one_replica_goes_where_one_is_enough(plan_for, expect):
    pool = running("pool", 0, *["a"] * 11, cpu=1, preemptible=True, elastic={"min": 1, "max": 11})
    plan = plan_for(instance([node("a", 0, cpu=11)], [pool, job("high", cpu=1, priority=1)]))
    outcome = (nodes_of(plan.resizes), victims(plan), nodes_of(plan.placements))
    expect(outcome, ({"pool": ["a"] * 10}, [], {"high": ["a"]}))


@pytest.mark.parametrize(("movable", "moves", "placed"), [(True, 2, ["new"]), (False, 0, [])])
def test_scattered_spare_gpus_are_gathered_if_jobs_may_move(plan_for, expect, movable, moves, placed):
    held = {"a": (4, 2, 1), "b": (4, 2), "c": (4, 2, 1)}
    jobs = [running(f"{name}{gpus}", gpus, name, movable=movable) for name, sizes in held.items() for gpus in sizes]
    plan = plan_for(instance([node(name) for name in held], [*jobs, job("new", 4)]))
    expect((len(plan.moves), list(nodes_of(plan.placements))), (moves, placed))


def test_a_job_that_cannot_fit_holds_no_quota(plan_for):
    jobs = [job("A", 8, queue="lab"), job("B", 1, queue="lab")]
    plan = plan_for(instance([node("n", 4, count=2)], jobs, queues={"lab": {"guaranteed": 8, "max": 8}}))
    assert (list(nodes_of(plan.placements)), reasons(plan)) == (["B"], {"A": "replica_too_large"})
    assert plan.waiting[0].reason.message.startswith("No node is big enough")


@pytest.mark.parametrize("too_large", [job("four", 4), job("four", 1, replicas=4)], ids=["one replica", "a gang"])
def test_reclaiming_does_not_loop(plan_for, expect, too_large):
    jobs = [
        running("borrower", 1, "a", queue="B", preemptible=True),
        {**too_large, "queue": "A", "preemptible": True},
        job("three", 3, queue="A", preemptible=True),
    ]
    epoch = instance([node("a", 3)], jobs, queues={"A": {"guaranteed": 3}, "B": {}})
    expect(history(epoch, plan_for), {0: (["three"], ["borrower"])})


def test_priority_and_fair_share_do_not_fight(plan_for, expect):
    jobs = [
        *(running(f"own-{index}", 50, f"n-{index}", queue="A", preemptible=True) for index in range(5)),
        running("best-effort", 50, "n-5", queue="rest", priority=-1, preemptible=True),
        job("urgent", 50, queue="A", priority=10, preemptible=True),
    ]
    queues = {"A": {"guaranteed": 150}, "B": {"guaranteed": 150}, "rest": {}}
    epoch = instance([node("n", 50, count=6)], jobs, queues=queues)
    expect(history(epoch, plan_for), {0: (["urgent"], ["best-effort"])})


def test_the_large_job_does_not_starve(plan_for, expect):
    jobs = [
        running("ending", 4, "a", remaining="10m"),
        job("H", 8, priority=1, runtime="20m"),
        job("S", 4, runtime="5m"),
        job("L", 4, runtime="60m"),
    ]
    epoch = instance([node("a")], jobs, policy={"reservations": True})
    expect(history(epoch, plan_for, seconds=300), {0: (["S"], []), 2: (["H"], []), 6: (["L"], [])})


def test_promised_room_stays_promised(plan_for):
    jobs = [
        running("victim", 8, "a", preemptible=True, exiting=True),
        running("bystander", 8, "b", preemptible=True),
        job("high", 8, priority=1, promised={"replicas": replicas("a")}),
        job("arrival", 8),
    ]
    epoch = instance([node("a"), node("b")], jobs)
    plan = plan_for(epoch)
    assert (nodes_of(plan.placements), plan.placements[0].after) == ({"high": ["a"]}, ("victim",))
    assert history(epoch, plan_for) == {0: (["high"], [])}
