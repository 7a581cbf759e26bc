"""Predicted run times and forecasts inside a replay."""

import json
from random import Random

import numpy as np
import pytest

from instances.errors import InputError
from instances.jobs import Job
from instances.reading import to_instance
from optimizer import Runner, compare_replays, simulate
from optimizer.learn.forecast import HALF_LIFE, MOST_REMEMBERED, MOST_SHAPES, Forecaster
from optimizer.learn.history import Finished
from optimizer.learn.runtimes import Estimates, fit
from optimizer.replay.baselines import baseline
from optimizer.replay.planning import Planner

HOUR = 3600
FIFO = "fifo-least-allocated"
TIMES = {"ann": 120.0, "bo": 20 * HOUR}


def node(name="box", gpus=1, gpu_type="A", **fields):
    return {"name": name, "gpus": gpus, "gpu_type": gpu_type, **fields}


def job(name, true_runtime, gpus=1, **fields):
    return {"name": name, "gpus": gpus, "true_runtime": true_runtime, **fields}


def world(nodes, jobs, **top):
    return to_instance({"nodes": nodes, "jobs": jobs, **top})


class Fixed:
    """A model whose answers can be worked by hand. A job that has run for a while needs as long again."""

    usable, notes, quantile = True, (), 0.9

    def __init__(self, median, upper, speeds=None):
        self.median, self.upper, self.speeds = median, upper, speeds

    def predict(self, jobs):
        return self.remaining(jobs, [0] * len(jobs))

    def remaining(self, jobs, elapsed):
        assert all(each.true_runtime is None and each.runtime is None for each in jobs)
        ran = np.array(elapsed, float)
        median, upper = np.where(ran, ran, self.median), np.where(ran, 3 * ran, self.upper)
        return Estimates(median, upper, [self.speeds] * len(jobs))


class Watching:
    name = "watching"

    def __init__(self, every=None, inner=None):
        self.inner, self.every, self.seen = inner or baseline(FIFO), every, {}

    def decide(self, scene):
        self.seen[scene.now] = scene.epoch()
        if self.every:
            scene.wake_at(scene.now + self.every)
        return self.inner.decide(scene)


@pytest.fixture(scope="module")
def model():
    random = Random(0)
    users = [random.choice(list(TIMES)) for _ in range(300)]
    runs = [TIMES[user] * random.uniform(0.9, 1.1) for user in users]
    ends = [at * 30 * HOUR + run for at, run in enumerate(runs)]
    return fit(
        Finished("job", user, None, None, 1, 1, None, *times) for user, *times in zip(users, runs, ends, strict=True)
    )


def stream(count, seed=0, gap=900):
    random, times = Random(seed), {"ann": 120, "bo": 600}
    users = [random.choice(list(times)) for _ in range(count)]
    return [
        job(f"job-{at}", times[user] * random.uniform(0.9, 1.1), user=user, arrives=at * gap)
        for at, user in enumerate(users)
    ]


def test_a_job_that_outlives_its_median_is_predicted_again_and_its_truth_stays():
    watching = Watching(every=600)
    instance = world([node()], [job("a", 3000)], gpu_types={"A": {"speed": 2}})
    found = simulate(instance, scheduler=watching, learned=Fixed(1400, 4000))
    first = watching.seen[0].jobs[0]
    assert (first.runtime, first.runtime_upper, first.true_runtime) == (1400, 4000, None)
    left = [
        (each.remaining, each.remaining_upper) for each in (watching.seen[at].jobs[0].running for at in (600, 1200))
    ]
    assert left == [pytest.approx((100, 1400)), pytest.approx((1200, 3600))]
    assert found.jobs[0].end == 1500


def test_what_is_stated_stands_and_a_prediction_never_becomes_the_truth():
    watching = Watching()
    runs = {"replicas": [{"node": "box"}], "remaining": 600}
    jobs = [job("told", 60, runtime=500), {"name": "blank", "gpus": 1}, {"name": "old", "gpus": 1, "running": runs}]
    found = simulate(world([node(gpus=3)], jobs), scheduler=watching, learned=Fixed(10, 20, {"A": 2}))
    assert {each.name: each.runtime for each in watching.seen[0].jobs} == {"told": 500, "blank": {"A": 5}, "old": None}
    assert [each.end for each in found.jobs] == [60, HOUR, 600]


@pytest.mark.parametrize("scheduler", ["berth", "cheapest-first"])
def test_lost_work_shows_that_a_job_is_too_long_for_spot(scheduler):
    spot = node("spot", price=0.3, spot=True, interruptions_per_hour=0.5)
    instance = world([spot, node("steady", price=1)], [job("long", "30h")], policy={"weights": {"completion": 0}})
    blind = simulate(instance, scheduler=scheduler, until=100 * HOUR)
    found = simulate(instance, scheduler=scheduler, until=100 * HOUR, learned=Fixed(600, 1200), verify=True)
    assert (blind.counts.done, found.counts.done) == (0, 1)


@pytest.mark.parametrize("scheduler", ["berth", FIFO])
def test_a_prediction_never_rules_out_every_node(scheduler):
    instance = world([node(spot=True, interruptions_per_hour=0.5)], [job("short", 60)])
    found = simulate(instance, scheduler=scheduler, learned=Fixed(100 * HOUR, 200 * HOUR))
    assert found.counts.done == 1
    assert "set aside for 1 job" in found.notes[0]


@pytest.mark.parametrize("scheduler", ["berth", "easy-backfill"])
@pytest.mark.parametrize(("upper", "start"), [(900, 120), (2 * HOUR, HOUR + 600)])
def test_backfill_goes_by_the_upper_time(scheduler, upper, start):
    jobs = [job("first", HOUR, runtime=HOUR), job("wide", 600, 2, runtime=600, arrives=60, priority=1)]
    instance = world([node(gpus=2)], [*jobs, job("small", 600, arrives=120)], policy={"reservations": True})
    found = simulate(instance, scheduler=scheduler, learned=Fixed(600, upper), verify=True)
    assert found.jobs[2].start == start


@pytest.mark.parametrize("scheduler", ["berth", "earliest-deadline"])
@pytest.mark.parametrize(("upper", "gpu_type"), [(1000, "A"), (4000, "fast")])
def test_deadlines_go_by_the_upper_time(scheduler, upper, gpu_type):
    nodes = [node(price=1), node("dear", gpu_type="fast", price=20)]
    instance = world(nodes, [job("due", 900, deadline=2000)], gpu_types={"fast": {"speed": 4}})
    assert simulate(instance, scheduler=scheduler, learned=Fixed(900, upper)).jobs[0].gpu_type == gpu_type


def test_a_deadline_that_only_the_likely_time_can_meet_is_found_deep_in_the_queue():
    """It is neither among the oldest nor the shortest, and by their upper times the overdue ones are nearer."""
    overdue = [job(f"late-{n}", 60, runtime=60, deadline=30, arrives=60) for n in range(30)]
    unsure = job("unsure", 300, runtime=300, runtime_upper=5 * HOUR, deadline=1000, arrives=120)
    found = simulate(world([node()], [job("first", 600, runtime=600), *overdue, unsure]), verify=True)
    assert (found.jobs[-1].start, found.jobs[-1].met_deadline) == (600, True)


def test_a_job_that_waits_again_has_the_rest_of_its_stated_upper_time():
    watching = Watching(inner=Planner())
    saved = job("a", 4000, runtime=4000, runtime_upper=6000, checkpoint_interval=1000, preemptible=True)
    urgent = job("b", 600, runtime=600, arrives=1500, priority=1)
    simulate(world([node()], [saved, urgent]), scheduler=watching)
    rest = watching.seen[1560].jobs_by_name["a"]
    assert (rest.runtime, rest.runtime_upper) == (3000, 5000)


def test_learning_finds_each_users_time_and_sees_nothing_of_the_future():
    jobs = stream(200)
    later = [each | {"true_runtime": 700} if each["arrives"] >= 180 * 900 else each for each in jobs]
    first, second = Watching(), Watching()
    found = simulate(world([node()], jobs), scheduler=first, learn=True)
    simulate(world([node()], later), scheduler=second, learn=True)
    assert all(epoch.jobs == second.seen[at].jobs for at, epoch in first.seen.items() if at <= 180 * 900)
    assert first.seen[0].jobs[0].runtime is None
    assert "of 200 jobs had no predicted run time on arrival, so 3,600 s was assumed" in found.notes[0]
    for at in range(190, 200):
        assert first.seen[at * 900].jobs[0].runtime == pytest.approx(jobs[at]["true_runtime"], rel=0.5)


def test_too_little_history_is_said_and_changes_nothing_else():
    instance = world([node(price=1)], stream(5))
    plain, found = simulate(instance), simulate(instance, learned=fit([]), learn=True, forecast=True)
    assert found.model_copy(update={"notes": ()}) == plain
    assert sum("too little history" in note.lower() for note in found.notes) == 3


def test_a_model_goes_to_workers_and_is_part_of_what_a_resumed_result_is_known_by(model, tmp_path):
    nodes = [node("spot", price=0.3, spot=True, interruptions_per_hour=0.3), node("steady", price=1)]
    instance = world([each | {"state": "launchable"} for each in nodes], [job("a", "20h", user="bo")])
    runner = Runner(workers=1, resume=tmp_path)

    def bill(learned):
        return compare_replays(instance, ["cheapest-first"], 2, runner, learned=learned, until=50 * HOUR).bill

    assert (
        bill(model) == bill(model) == simulate(instance, scheduler="cheapest-first", learned=model, until=180_000).bill
    )
    assert len(list(tmp_path.glob("*.json"))) == 2
    assert bill(fit([])) != bill(model)


def test_epochs_carry_the_forecast_unless_the_instance_states_one():
    jobs = [job(f"job-{at}", 60, 1 + at % 2, arrives=at * 600) for at in range(40)]
    forecast, stated, neither = Watching(), Watching(), Watching()
    simulate(world([node(gpus=2)], jobs), scheduler=forecast, forecast=True)
    simulate(world([node(gpus=2)], jobs), scheduler=neither)
    found = simulate(world([node(gpus=2)], jobs, expected=[{"gpus": 2}]), scheduler=stated, forecast=True)
    assert forecast.seen[600].expected == neither.seen[39 * 600].expected == ()
    assert {each.gpus: round(each.count, -1) for each in forecast.seen[39 * 600].expected} == {1: 50, 2: 50}
    assert [each.gpus for each in stated.seen[39 * 600].expected] == [2]
    assert "states `expected`" in found.notes[0]


def test_berth_keeps_a_type_for_the_jobs_expected():
    nodes = [node("rare", gpu_type="rare"), node("common", count=3, price=1)]
    jobs, expected = [job("any", 60)], [{"gpus": 1, "gpu_types": ["rare"]}]
    assert simulate(world(nodes, jobs)).jobs[0].gpu_type == "rare"
    assert simulate(world(nodes, jobs, expected=expected), verify=True).jobs[0].gpu_type == "A"


def watched(arrivals):
    forecaster = Forecaster()
    for at, fields in arrivals:
        forecaster.observe(Job(name="job", **fields), at)
    return forecaster


def test_recent_replicas_count_more_and_old_history_runs_out():
    old, new = {"gpus": 1, "replicas": 3}, {"gpus": 8, "runtime": {"B": 60, "A": 30}}
    forecaster = watched([(2 * HALF_LIFE, new)] * 30 + [(0, old)] * 40)
    mix = forecaster.expected(2 * HALF_LIFE)
    assert [(each.gpus, each.gpu_types, each.count) for each in mix] == [(1, (), 50), (8, ("A", "B"), 50)]
    assert forecaster.expected(4 * HALF_LIFE) == ()
    assert "10 recent of 20" in forecaster.notes(4 * HALF_LIFE)[0]


def test_many_shapes_become_a_few_that_keep_the_rare_large_one_and_survive_saving():
    forecaster = watched([(0, {"gpus": 8})] + [(at, {"gpus": 1, "cpu": 1 + at}) for at in range(1100)])
    mix, saved = forecaster.expected(1500), json.loads(json.dumps(forecaster.to_document()))
    assert len(mix) == MOST_SHAPES
    assert len(saved["shapes"]) <= MOST_REMEMBERED
    assert [each.count for each in mix if each.gpus == 8] == [pytest.approx(100 / 1101, abs=0.001)]
    assert Forecaster.from_document(saved).expected(1500) == mix
    with pytest.raises(InputError, match=r"forecast\.shapes\.0\.count"):
        Forecaster.from_document(saved | {"shapes": [{"count": -1}]})


def test_nonsense_dates_are_said_and_got_over():
    forecaster = watched([(float("nan"), {"gpus": 1}), (1e12, {"gpus": 8})])
    assert forecaster.expected(0) == ()
    for _ in range(20):
        forecaster.observe(Job(name="job", gpus=1), 0)
    assert [each.gpus for each in forecaster.expected(0)] == [1]
    assert len(forecaster.notes(0)) == 2
