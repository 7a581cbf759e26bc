"""What follows from an instance before anything is decided."""

import gc
import weakref

import pytest

from formulations.checker import evaluate
from formulations.standing import Rank, standing
from tests.support.builders import decisions, instance, job, node, replicas, running


def stand(nodes, jobs, **sections):
    return standing(instance(nodes, jobs, **sections))


def test_nodes_are_pooled_unless_a_job_can_tell_them_apart():
    nodes = [node(name, labels={"host": name}) for name in "abc"] + [node("d", cpu_speed=2)]
    known = stand(nodes, [job("j", roles=[{"name": "r", "node_selector": {"host": "b"}}])])
    assert [[each.name for each in kind.nodes] for kind in known.cluster.kinds] == [["a", "c"], ["b"], ["d"]]


def test_interruptions_rule_out_the_larger_sizes():
    sizes = {"min": 1, "max": 2, "speedup": {1: 1, 2: 1}}
    known = stand([node("a", interruptions_per_hour=3)], [job("j", 1, elastic=sizes)])
    assert [bool(known.suitable(known.jobs["j"], size)) for size in (1, 2)] == [True, False]


def test_tiers_go_by_rank_then_repairs_then_age():
    jobs = [
        job("new", 1),
        job("aged", 1, waited="150m"),
        running("gang", 1, "a", None),
        job("extra", priority=5, value=1),
    ]
    tiers = stand([node("a")], jobs, policy={"ageing": "1h", "ranking": ["disruption", "waiting"]}).tiers()
    assert {tier.rank for tier in tiers} == {Rank(False, 0)}
    assert [tier[1:] for tier in tiers] == [("disruption", None), ("waiting", None), ("waiting", 2), ("waiting", 0)]


def test_guarantees_are_drawn_in_order():
    jobs = [
        job("unsuited", 9, priority=9),
        job("too large", 4, priority=8),
        job("fresh", 2),
        job("patient", 2, waited="1h"),
        job("no gpus"),
        job("optional", 1, priority=9, value=1),
        running("stays", 1, "a", preemptible=True),
        running("for good", 2, "a", priority=-5),
    ]
    known = stand([node("a")], [{**each, "queue": "q"} for each in jobs], queues={"q": {"guaranteed": 5}})
    assert list(known.guaranteed) == ["for good", "stays", "patient", "no gpus"]


def test_a_job_that_cannot_be_evicted_draws_even_what_is_not_enough():
    jobs = [running("large", 4, "a", queue="q"), job("small", 1, queue="q")]
    assert stand([node("a")], jobs, queues={"q": {"guaranteed": 3}}).guaranteed == {}


def test_typed_pots_are_drawn_first():
    queues = {"q": {"guaranteed": 4, "guaranteed_types": {"T4": 2}}}
    jobs = [job("first", 3, queue="q"), job("second", 1, queue="q"), job("third", 1, queue="q")]
    known = stand([node("a"), node("t", gpu_type="T4")], jobs, queues=queues)
    assert known.guaranteed == {"first": "T4", "second": None}
    assert [known.clout(known.jobs["first"], each).guaranteed for each in ("T4", "A100")] == [True, False]


def test_promises_are_kept_by_priority_while_they_fit():
    def promised(name, place, gpus=8, **fields):
        return job(name, gpus, promised={"replicas": replicas(place)}, **fields)

    nodes = [node("a"), node("b", state="cordoned"), node("c")]
    jobs = [promised("low", "a"), promised("high", "a", priority=1), promised("shut out", "b"), promised("late", "c")]
    known = stand(nodes, [*jobs, running("going", 8, "a", exiting=True), running("there", 1, "c")])
    assert list(known.kept) == ["high"]


@pytest.mark.parametrize(
    ("queues", "jobs", "entitlements"),
    [
        ({"p": {"weight": 3}, "q": {}}, [job("x", 8, queue="p"), job("y", 8, queue="q")], [0.75, 0.25]),
        ({"p": {}, "q": {}}, [job("x", 1, queue="p"), job("y", 8, queue="q")], [0.125, 0.875]),
        ({"p": {"guaranteed": 6}, "q": {}}, [job("x", 8, queue="p"), job("y", 8, queue="q")], [0.75, 0.25]),
        ({"p": {}, "q": {}}, [running("x", 7, "a", queue="p"), job("y", 8, queue="q")], [0.875, 0.125]),
        ({"p": {}, "q": {}}, [running("z", 4, "a"), job("x", 8, queue="p"), job("y", 8, queue="q")], [0.25, 0.25]),
        ({"p": {}, "q": {}}, [job("x", cpu=8, queue="p"), job("y", 8, cpu=4, queue="q")], [2 / 3, 2 / 3]),
        ({"p": {"weight": 0}, "q": {}}, [job("x", 1, queue="p")], [0, 0]),
    ],
    ids=["weights", "demand", "guarantee", "not evictable", "no queue", "dominant resources", "no weight"],
)
def test_entitlements(queues, jobs, entitlements):
    shares = stand([node("a", cpu=8)], jobs, queues=queues).fair_share
    assert list(shares.entitlements.values()) == pytest.approx(entitlements)


def test_the_reservation_goes_to_the_first_job_that_is_blocked_only_for_now():
    jobs = [
        running("soon", 3, "a", remaining="30m", cpu=1),
        running("later", 3, "a", remaining="2h", cpu=1),
        running("for ever", 0.5, "a", cpu=1),
        job("never", 8, priority=4),
        job("over quota", 4, priority=3, queue="q"),
        job("fits", 1, priority=2),
        job("blocked", 3, priority=1, cpu=2),
    ]
    reserved = stand([node("a", cpu=8)], jobs, queues={"q": {"max": 1}}, policy={"reservations": True}).reserved
    assert (reserved.job.name, reserved.starts_in) == ("blocked", 0.5)
    assert (reserved.spare["a"].devices, reserved.spare["a"].amounts["cpu"]) == (1, 4000)


def test_a_job_that_may_evict_its_way_in_needs_no_reservation():
    jobs = [running("old", 8, "a", remaining="1h", preemptible=True), job("high", 8, priority=1)]
    assert stand([node("a")], jobs, policy={"reservations": True}).reserved is None


def test_what_is_derived_goes_with_its_instance():
    epoch = instance([node("a")], [job("j", 1)])
    evaluate(epoch, decisions())
    known = weakref.ref(standing(epoch))
    assert standing(epoch) is known()
    del epoch
    gc.collect()
    assert known() is None
