"""Small replays, worked by hand."""

import pytest

from formulations.checker import InvalidPlanError
from instances.doubts import in_a_replay
from instances.errors import InputError
from instances.instance import Instance
from instances.plan import Decisions, Eviction, Placement, Replica
from instances.policy import Policy
from instances.reading import parse, to_instance
from optimizer.replay.engine.room import RefusedError
from optimizer.replay.engine.weather import next_interruption
from optimizer.replay.replaying import simulate

FIFO = "fifo-least-allocated"


def node(name="box", gpus=1, **fields):
    return {"name": name, "gpus": gpus, "gpu_type": "A", **fields}


def job(name, runtime="1h", gpus=1, **fields):
    return {"name": name, "gpus": gpus, "runtime": runtime, **fields}


def on(name, *nodes):
    return [Placement(job=name, replicas=[Replica(node=each) for each in nodes])]


def held(*nodes, **fields):
    return {"replicas": [each and {"node": each} for each in nodes], **fields}


class Script:
    """Decides what it is told to at each time, and keeps what it saw."""

    name = "script"

    def __init__(self, steps):
        self.steps, self.seen = steps, {}

    def decide(self, scene):
        self.seen[scene.now] = scene.epoch()
        for time in self.steps:
            if time > scene.now:
                scene.wake_at(time)
        return Decisions(**self.steps.get(scene.now, {}))


def replay(nodes, jobs, scheduler=FIFO, top=None, **options):
    return simulate(to_instance({"nodes": nodes, "jobs": jobs, **(top or {})}), scheduler=scheduler, **options)


def spans(found):
    return {each.name: (each.start, each.end) for each in found.jobs}


@pytest.mark.parametrize("scheduler", [FIFO, "berth"])
def test_the_example_in_the_docs(scheduler):
    cloud = node(gpus=2, price=6, state="launchable", boot_time="4m")
    found = replay([cloud], [job("train", "2h", arrives=30, true_runtime="1h")], scheduler, verify=True)
    assert spans(found) == {"train": (300, 3900)}
    assert (found.bill, found.seconds, found.ending, found.waiting.mean) == (7.4, 3900, "finished", 270)
    assert dict(found.gpu_hours) == pytest.approx(
        {"up": 148 / 60, "useful": 1, "lost": 0, "overhead": 0, "booting": 8 / 60, "idle": 80 / 60}
    )
    assert (found.jobs[0].cost, found.costs.unused, found.timeline[-1].bill) == (3.2, 4.2, 7.4)


def test_a_queue_its_deadlines_and_the_fixed_price():
    nodes = [node(price=2, fixed_price=1), node("spare", 0, state="launchable", price=50, fixed_price=3)]
    jobs = [job("a", 3590, deadline=3590, queue="x"), job("b", 3600, deadline="90m", queue="y")]
    found = replay(nodes, jobs, top={"queues": {"x": {}, "y": {}}})
    assert spans(found) == {"a": (0, 3590), "b": (3600, 7200)}
    assert (found.bill, found.costs.fixed, found.counts.decisions) == (12, 8, 2)
    assert dict(found.deadlines) == {"met": 1, "missed": 1, "hours_late": 0.5}
    assert (found.waiting.mean, found.waiting.p95) == (1800, 3420)
    assert [(each.name, each.completion.mean) for each in found.queues] == [("x", 3590), ("y", 7200)]
    assert found.fairness == pytest.approx(1.5**2 / (2 * 1.25))


@pytest.mark.parametrize(("arrives", "start", "launches"), [(1320, 1320, 1), (1321, 1500, 2)])
def test_an_idle_node_is_used_again_until_it_is_released(arrives, start, launches):
    found = replay([node(state="launchable", boot_time=120)], [job("a", 600), job("b", 60, arrives=arrives)])
    assert (found.jobs[1].start, found.counts.launches) == (start, launches)


def test_a_stock_out_delays_the_launch():
    settings = {"release_after": 0, "stock_outs": [{"end": "1h", "gpu_type": "A"}, {"start": "30m", "end": "2h"}]}
    found = replay([node(state="launchable", price=1)], [job("a")], top={"replay": settings})
    assert (spans(found), found.bill) == ({"a": (7200, 10800)}, 1)


def test_an_interruption_stops_the_gang_and_loses_the_work_since_the_checkpoint():
    seed = next(
        seed
        for seed in range(1000)
        if 700 < (time := next_interruption(seed, "spot", 1, 0)) < 1100
        and next_interruption(seed, "spot", 1, time) > 5000
    )
    hit = next_interruption(seed, "spot", 1, 0)
    nodes = [node("spot", interruptions_per_hour=1, state="launchable"), node("steady")]
    found = replay(nodes, [job("a", replicas=2, checkpoint_interval=600, restart_time=30)], seed=seed)
    assert spans(found) == {"a": (0, pytest.approx((hit // 60 + 1) * 60 + 30 + 3000))}
    assert (found.gpu_hours.useful, found.gpu_hours.lost) == pytest.approx((2, 2 * (hit - 600) / 3600))
    assert (found.counts.interruptions, found.jobs[0].restarts) == (1, 1)


def test_a_gang_is_repaired_or_else_waits_again():
    nodes, jobs = [node("a"), node("b", closes_in=900), node("c")], [job("g", replicas=2, running=held("a", "b"))]
    top = {"replay": {"repair_within": 300}}
    script = Script({960: {"resizes": on("g", "a", "c")}})
    found = replay(nodes, jobs, script, top, verify=True)
    assert script.seen[900].jobs[0].damaged
    assert (spans(found), found.counts.repairs) == ({"g": (0, 4560)}, 1)
    assert spans(replay(nodes, jobs, FIFO, top)) == {"g": (0, 1200 + 3600)}


def test_an_evicted_job_shows_only_its_rest():
    low = job("low", preemptible=True, checkpoint_interval=900, restart_time=60)
    script = Script(
        {
            0: {"placements": on("low", "box")},
            1200: {"placements": on("high", "box"), "evictions": [Eviction(job="low")]},
            1800: {"placements": on("low", "box")},
        }
    )
    found = replay([node()], [low, job("high", 600, arrives=1200)], script)
    running = script.seen[1200].jobs[0].running
    assert (running.remaining, running.since_checkpoint) == pytest.approx((2400, 300))
    assert script.seen[1800].jobs[0].runtime == 2700
    assert spans(found) == {"low": (0, 1800 + 60 + 2700), "high": (1200, 1800)}


def test_two_jobs_swap_places():
    nodes = [node("fast", gpu_type="H"), node("slow")]
    jobs = [
        job("long", "8h", running=held("slow", remaining="3h", since_checkpoint="1h"), restart_time=100),
        job("short", "4h", running=held("fast", remaining="30m")),
    ]
    script = Script({0: {"moves": on("long", "fast") + on("short", "slow")}})
    found = replay(nodes, jobs, script, {"gpu_types": {"H": {"speed": 4}}})
    assert spans(found) == {"long": (0, 3700), "short": (0, 7200)}


def test_a_job_grows_once_its_new_node_is_up():
    nodes = [node("a"), node("b", state="launchable", boot_time=600)]
    grow = {"resizes": on("e", "a", "b")}
    script = Script({0: {"placements": on("e", "a")}, 600: grow, 1200: grow})
    found = replay(nodes, [job("e", elastic={"min": 1, "max": 2}, restart_time=50)], script)
    assert (spans(found), found.counts.resizes) == ({"e": (0, 1200 + 50 + 1200)}, 1)


def test_sharers_slow_each_other_only_while_they_share():
    jobs = [job("a", 1000, 0.5, profile="p"), job("b", 3000, 0.5, profile="q")]
    script = Script({0: {"placements": on("a", "box") + on("b", "box")}})
    found = replay([node()], jobs, script, {"slowdowns": {"A": {"p": {"q": 1.5}}}, "policy": {"sharing_slowdown": 2}})
    assert spans(found) == {"a": (0, 1500), "b": (0, 1500 + 2250)}


def test_spread_fetching_and_egress_under_any_policy():
    top = {
        "datasets": {"d": {"size": "200G"}},
        "policy": {"spread_slowdown": [1, 1.5], "transfer": [{"bandwidth": "1G", "price": 0.1}]},
    }
    nodes, jobs = [node("a", datasets=["d"]), node("b")], [job("g", 1000, replicas=2, datasets=["d"])]
    found = replay(nodes, jobs, top=top, policy=Policy(wait=1))
    assert (spans(found), found.bill) == ({"g": (0, 100 + 1500)}, 10)


def test_a_scheduler_sees_stated_times_and_nothing_of_the_future():
    script = Script({0: {"placements": on("a", "box")}, 60: {}, 2100: {}})
    jobs = [job("a", {"A": 1000, "B": 500}, true_runtime={"B": 1500}, deadline=5000), job("later", arrives="9d")]
    found = replay([node(state="launchable", boot_time=100)], jobs, script, until=4000)
    (promised,), (late,) = script.seen[60].jobs, script.seen[2100].jobs
    assert (promised.promised.replicas[0].node, script.seen[60].nodes[0].boot_time) == ("box", 40)
    assert (late.true_runtime, late.deadline, late.running.remaining) == (None, 2900, pytest.approx(200))
    assert [(each.end, each.outcome) for each in found.jobs] == [(3100, "done"), (None, "not_arrived")]


@pytest.mark.parametrize("scheduler", [FIFO, "berth"])
def test_a_job_that_can_never_start_ends_the_replay(scheduler):
    found = replay([node(price=1)], [job("huge", gpus=2, deadline="9h"), job("a")], scheduler)
    assert (found.ending, found.bill, spans(found)["huge"], found.deadlines.missed) == ("stuck", 1, (None, None), 1)
    assert '"huge"' in found.notes[0]


def test_a_scheduler_that_only_sleeps_is_given_up_on():
    class Sleeper:
        name = "sleeper"

        def decide(self, scene):
            scene.wake_at(scene.now + 3600)
            return Decisions()

    found = replay([node()], [job("a")], Sleeper())
    assert (found.ending, found.seconds) == ("stuck", 25 * 3600)


def test_a_job_that_is_always_interrupted_is_abandoned():
    class Stubborn:
        name = "stubborn"

        def decide(self, scene):
            return Decisions(placements=on("a", "box") if scene.pending else ())

    assert replay([node(interruptions_per_hour=5)], [job("a", "9d")], Stubborn()).jobs[0].outcome == "abandoned"


def test_endless_and_instant_jobs():
    nodes, serve = [node(gpus=2, price=1)], job("serve", "forever")
    assert replay(nodes, [serve]).bill == 24
    assert replay(nodes, [serve], until=1800).gpu_hours.useful == 0.5
    found = replay(nodes, [serve, job("a"), job("blink", 0, arrives=3600)])
    assert (spans(found), found.bill) == ({"serve": (0, None), "a": (0, 3600), "blink": (3600, 3600)}, 1)
    assert simulate(Instance(), scheduler=FIFO).bill == 0


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"placements": on("a", "box") + on("b", "box")}, 'at 0 s: "b" does not fit on "box"'),
        ({"placements": on("a", "shut")}, "takes no new work"),
        ({"placements": on("a", "nowhere")}, "no node"),
        ({"placements": on("a", "box", "box")}, "cannot run with 2"),
        ({"placements": on("a", "box") * 2}, "listed 2 times"),
        ({"moves": on("a", "box")}, "not running"),
    ],
)
def test_impossible_decisions_are_refused(step, cause):
    with pytest.raises(RefusedError, match=cause):
        replay([node(), node("shut", state="cordoned")], [job("a"), job("b")], Script({0: step}))


def test_verify_finds_what_the_engine_lets_pass():
    case = [node(spot=True)], [job("a", allow_spot=False)], Script({0: {"placements": on("a", "box")}})
    assert replay(*case).counts.done == 1
    with pytest.raises(InvalidPlanError, match="spot"):
        replay(*case, verify=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"epoch": 0}, "epoch: must be"),
        ({"until": float("nan")}, "until: must be"),
        ({"scheduler": "bin-paking"}, 'did you mean "bin-packing"'),
        ({"top": {"replay": {"stock_outs": [{"gpu_type": "B"}]}}}, r"stock_outs\[0\]: matches no launchable node"),
        ({"top": {"replay": {"stock_outs": [{"start": 5, "end": 5}]}}}, "not after its start"),
        ({"top": {"jobs": [job("a", arrives=5, running=held("box"))]}}, "has arrived already"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        replay([node()], [job("a")], **options)


def test_the_fields_read_back_and_a_solve_is_warned():
    instance = parse(
        b"""
        nodes: [{name: n, cpu: 1, fixed_price: 2}]
        jobs: [{name: j, arrives: 1m, true_runtime: forever, user: u}]
        replay: {stock_outs: [{start: 1h, labels: {zone: a}}]}
        """
    )
    assert to_instance(instance.to_document()).digest == instance.digest
    assert ["only in a replay" in warning for warning in instance.warnings] == [True]
    assert in_a_replay(instance.warnings) == ()
    assert (
        Instance(replay={"release_after": "10m"}).digest
        == Instance().digest
        != Instance(replay={"release_after": 1}).digest
    )
