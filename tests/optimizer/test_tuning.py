"""Goals, episodes, the search, and `tune` on real replays."""

import math
import threading
from functools import cache
from unittest.mock import patch

import pytest

from benchmarks.tuning import COLUMNS, Load
from instances import presets
from instances.errors import InputError
from instances.policy import Policy
from instances.policy_files import laid_over, to_policy
from instances.reading import to_instance
from optimizer import Runner, simulate, tune
from optimizer.learn.tuning.arena import Arena
from optimizer.learn.tuning.episodes import known_at, stretch, windows
from optimizer.learn.tuning.goals import goal_for, parse_goal
from optimizer.learn.tuning.knobs import knobs_for, limits_for
from optimizer.learn.tuning.playing import played
from optimizer.learn.tuning.results import Outcome
from optimizer.learn.tuning.search import Search
from optimizer.learn.tuning.tuner import judged

HOUR = 3600
RENTED = {"gpus": 1, "state": "launchable", "boot_time": 0}
NODES = [RENTED | {"name": "cheap", "price": 1}, RENTED | {"name": "dear", "price": 20}]


def pairs(count=36, **fields):
    """Two jobs every two hours. By default one takes the dear node, but it could wait half an hour for the other."""
    jobs = [
        {"name": f"job-{n}", "gpus": 1, "runtime": "30m", "arrives": n // 2 * 2 * HOUR, **fields}
        for n in range(2 * count)
    ]
    return {"nodes": NODES, "jobs": jobs, "replay": {"release_after": 0}}


def outcome(**figures):
    return Outcome(**dict.fromkeys(Outcome.model_fields, 0) | {"jobs": 100, "deadlines": 100, "bill": 100} | figures)


def tuned_on(runner):
    """From only six jobs, since the search replays them a dozen times."""
    with patch("optimizer.learn.tuning.tuner.FEWEST_EARLIER", 6):
        return tune(to_instance(pairs(14)), "least bill", budget=1, held_out=22 / 28, runner=runner)


@cache
def tuned():
    return tuned_on(Runner(1))


@pytest.mark.parametrize(
    ("words", "least", "bounds"),
    [
        ("least bill with 99% of deadlines met", "bill", [("missed", 0.01, False)]),
        ("Minimize the cost, with at least 99.5% deadlines met.", "bill", [("missed", 0.005, False)]),
        (
            "lowest cost with all deadlines met and p95 wait<=1h30m",
            "bill",
            [("missed", 0, False), ("p95_wait", 5400, False)],
        ),
        ("most deadlines met with bill at most 5% higher", "missed", [("bill", 1.05, True)]),
        ("shortest average waiting time with no more missed deadlines", "mean_wait", [("missed", 1, True)]),
        ("least p95 time to end with mean wait under 10 minutes", "p95_completion", [("mean_wait", 600, False)]),
        ("cheapest while meeting 99 percent of the deadlines", "bill", [("missed", 0.01, False)]),
        ("reduce costs without missing any deadlines", "bill", [("missed", 0, False)]),
        ("least bill but deadlines met ≥ 95%", "bill", [("missed", 0.05, False)]),
        ("lower the bill, keeping the 95th percentile wait under an hour", "bill", [("p95_wait", 3600, False)]),
        ("meet the most deadlines with the same bill", "missed", [("bill", 1, True)]),
        ("shortest queue time with bill at most 5% higher than the default", "mean_wait", [("bill", 1.05, True)]),
    ],
)
def test_goals_are_read(words, least, bounds):
    goal = parse_goal(words)
    assert goal.least == least
    assert [(each.figure, round(each.amount, 9), each.relative) for each in goal.bounds] == bounds


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "does not say what to lower"),
        ("least bil", "did you mean"),
        ("least bill with luck", "is no condition"),
        ("least bill with 101% of deadlines met", "more than all"),
        ("least wait with bill under 500", "how long a stretch is"),
        ("least bill with wait under soon", "not a time"),
        ("least bill with 99% of deadlines met", "no job has a deadline"),
    ],
)
def test_a_bad_goal_is_refused(words, cause):
    with pytest.raises(InputError, match=cause):
        tune(to_instance(pairs()), words)


def test_the_default_goal_suits_the_cluster():
    owned = pairs(deadline="9d") | {"nodes": [{"name": "own", "gpus": 1}]}
    assert goal_for(to_instance(owned), None).words == "least mean completion with no more missed deadlines"
    assert goal_for(to_instance(pairs()), None).least == "bill"


@pytest.mark.parametrize(
    ("default", "found", "verdict"),
    [
        ({}, {"bill": 90}, "gain"),
        ({}, {"bill": 99.5}, "no_gain"),
        ({}, {"bill": 50, "unfinished": 1}, "no_gain"),
        ({}, {"bill": 50, "surcharge": 50}, "no_gain"),
        ({"surcharge": 50}, {"bill": 110}, "no_gain"),
        ({}, {"bill": 50, "missed": 2}, "no_gain"),
        ({"missed": 5}, {"bill": 110, "missed": 1}, "gain"),
        ({"missed": 5}, {"bill": 50, "missed": 2}, "goal_unmet"),
    ],
)
def test_verdicts(default, found, verdict):
    goal = parse_goal("least bill with 99% of deadlines met")
    given, summary = judged(goal, {"default": outcome(**default), "found": outcome(**found)})
    assert given == verdict
    assert ("The default is kept" in summary) == (verdict != "gain")


def test_work_put_off_until_arrivals_cease_saves_nothing():
    episode = stretch(to_instance(pairs(1)), 0, 0)
    eager, patient = (played((episode, each), epoch=60, forecast=False) for each in (Policy(), presets.load("thrifty")))
    assert (eager.bill, patient.bill) == (10.5, 1)
    assert patient.bill + patient.surcharge == pytest.approx(eager.bill + eager.surcharge)


def test_keeping_an_endless_job_waiting_saves_nothing():
    jobs = [{"name": "batch", "gpus": 1, "runtime": "10h"}, {"name": "last", "runtime": "1m", "arrives": "10h"}]
    jobs += [{"name": "service", "gpus": 1, "runtime": "forever", "arrives": "1m"}]
    episode = stretch(to_instance(pairs() | {"jobs": jobs}), 0, 0)
    eager, patient = (played((episode, each), epoch=60, forecast=False) for each in (Policy(), presets.load("thrifty")))
    assert patient.bill < eager.bill / 10
    assert parse_goal("least bill").gain(patient, eager) < 0.01


def test_a_cap_that_is_stated_in_a_case_is_not_lifted():
    jobs = [{"name": "low", "preemptible": True}, {"name": "high", "priority": 1}]
    assert {"limits.evictions": 2} in limits_for(to_instance({"jobs": jobs}))
    assert not limits_for(to_instance({"jobs": jobs, "policy": {"when": [{"load": 0.9, "limits": {"evictions": 0}}]}}))


def test_the_search_knows_nothing_of_what_comes_after_the_split():
    def history(true_runtime, later):
        jobs = [{"name": "long", "gpus": 1, "true_runtime": true_runtime}, {"name": later, "arrives": "2h"}]
        return known_at(to_instance({"nodes": NODES, "jobs": jobs}), 2 * HOUR)

    assert history("4h", "a").digest == history("8h", "b").digest != history("1h", "a").digest


def test_windows_share_out_the_work_and_shift_the_clock():
    jobs = [{"name": f"j{n}", "gpus": 1, "runtime": "3h", "arrives": n * HOUR, "deadline": "9h"} for n in range(4)]
    jobs += [{"name": "service", "runtime": "forever", "running": {"replicas": [{"node": "own"}]}}]
    world = {"nodes": [{"name": "old", "closes_in": "9h"}, {"name": "own", "gpus": 4}, NODES[0]], "jobs": jobs}
    world["replay"] = {"stock_outs": [{"end": "90m"}]}
    _, second = windows(known_at(to_instance(world), 4 * HOUR), 4 * HOUR, 2, 0)
    inside = {job.name: (job.arrives, job.runtime, job.true_runtime) for job in second.instance.jobs}
    assert inside["j0"] == pytest.approx((0, 2 * HOUR, 2 * HOUR))
    assert inside["j3"] == pytest.approx((2 * HOUR, 3 * HOUR, HOUR))
    assert second.instance.nodes[0].closes_in == second.instance.jobs[0].deadline == 8 * HOUR
    assert second.instance.replay.stock_outs[0].end == HOUR / 2
    found = played((second, Policy()), epoch=60, forecast=False)
    assert (found.jobs, found.unfinished, found.mean_completion) == (3, 0, pytest.approx(3 * HOUR))


def test_slight_jobs_are_thinned_and_still_counted():
    jobs = [{"name": f"j{n}", "gpus": 1, "runtime": 1 if n % 20 else 9000, "arrives": n} for n in range(600)]
    episodes = windows(to_instance({"nodes": NODES, "jobs": jobs}), 600, 20, 0)
    samples = [sample for episode in episodes for sample in episode.judged.values()]
    assert len(samples) < 150
    assert sum(sample.jobs for sample in samples) >= 500


@pytest.mark.parametrize("seed", [0, 1])
def test_the_search_learns_a_case_where_one_weight_cannot_serve(seed):
    """In place of replays, a landscape whose best is known: 0.1 for `completion` when quiet, and 5 when full."""
    history = to_instance(pairs())

    def play(match):
        policy = laid_over(Policy(), match[1])
        quiet, full = (policy.in_case(policy.case_at(load, 0)).weights.completion + 1e-3 for load in (0.1, 1))
        return outcome(bill=10 + 2 * abs(math.log10(quiet / 0.1)) + abs(math.log10(full / 5)))

    arena = Arena(parse_goal("least bill"), Policy(), play, Runner(1), threading.Event())
    search = Search(history, 72 * HOUR, arena, 40_000, seed, lambda _: None)
    search.run(knobs_for(history, forecast=False))
    assert search.best.keys() == {"weights.completion", "when.load", "when.weights.completion"}
    assert search.best["weights.completion"] < 0.3 < 1.5 < search.best["when.weights.completion"]


def test_the_gain_is_that_of_replaying_the_later_jobs():
    tuning, later = tuned(), pairs(14)
    later["jobs"] = [job for job in later["jobs"] if job["arrives"] >= tuning.later.start]
    bills = [
        simulate(to_instance(later), policy=each).bill for each in (None, to_policy(tuning.to_document()["policy"]))
    ]
    assert tuning.verdict == "gain"
    assert [tuning.held_out[name].bill for name in ("default", "found")] == bills == [11 * 10.5, 11]
    assert 0.8 < tuning.gain < 1 - bills[1] / bills[0]
    assert {"missed", "locality"}.isdisjoint(tuning.policy.to_document()["weights"])  # the preset has both


def test_a_stopped_search_has_its_best_judged_and_a_rerun_resumes(tmp_path):
    def stopped():
        stop = threading.Event()
        runner = Runner(1, resume=tmp_path)
        return tune(to_instance(pairs()), "least bill", runner=runner, stop=stop, on_progress=lambda _: stop.set())

    first = stopped()
    saved = {path: path.stat().st_ino for path in tmp_path.iterdir()}
    assert (first.verdict, first.policies_tried) == ("gain", 2)
    assert "stopped early" in first.notes[0]
    assert stopped() == first
    assert saved == {path: path.stat().st_ino for path in tmp_path.iterdir()} != {}


def test_the_benchmark_shows_the_tuned_policy_beside_the_others():
    rows = list(Load("heavy").rows_of(tuned()))
    assert [row[1].split(":")[0] for row in rows] == ["default", "`thrifty`", "tuned"]
    assert rows[-1][3] == "-90.5%"
    assert {len(row) for row in rows} == {len(COLUMNS)}
