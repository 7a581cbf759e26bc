"""The study is built as it is described, and its aims can fail."""

import json
from statistics import fmean

import pytest

from benchmarks import replay_study
from benchmarks.replay import Outcome, Trial, bill_aim, deadline_aim, replayed
from benchmarks.replay_study import FORTNIGHT, Submission, busiest, study

OTHERS = {"cheap": Outcome(100, 80), "middling": Outcome(150, 30), "dear": Outcome(200, 10)}


@pytest.mark.parametrize(
    ("ours", "bill", "deadlines"),
    [
        (Outcome(120, 30), "met: 20.0% under middling", "met: 30 against 80 of cheap"),
        (Outcome(165, 30), "**not met**: 10.0% over middling", "**not met**: 30 against 30 of middling"),
        (Outcome(90, 41), "met: 40.0% under middling", "**not met**: all cost more; 41 against 80 of cheap"),
        (Outcome(180, 5), "**not met**: none meets as many; 10.0% under dear", "met: 5 against 30 of middling"),
        (Outcome(1, 0, unfinished=1), *["**not met**: some jobs never ended"] * 2),
    ],
)
def test_the_aims(ours, bill, deadlines):
    assert (bill_aim(ours, OTHERS), deadline_aim(ours, OTHERS)) == (bill, deadlines)


def test_the_busiest_stretch_has_the_most_jobs():
    trace = [Submission(time, 1, 1) for time in (0, 20, 25, 29, 30, 50)]
    assert [each.time for each in busiest(trace, 10)] == [0, 5, 9]


def test_the_study_follows_its_description(shared):
    stretch = busiest(replay_study.read_philly(shared / "data/philly/philly.csv"))
    models = replay_study.read_models(shared / "data/gavel/simulation_throughputs.json")
    document = study(stretch, models, 0.9, seed=1)
    jobs, nodes = document["jobs"], document["nodes"]
    shares = [fmean(field in job for job in jobs) for field in ("deadline", "checkpoint_interval", "allow_spot")]
    assert shares == pytest.approx([0.35, 0.6, 0.25], abs=0.01)
    slack = [(job["deadline"] - job["arrives"] - 300) / job["runtime"]["V100"] for job in jobs if "deadline" in job]
    assert (min(slack), max(slack)) == pytest.approx((1.05, 4), abs=0.01)
    assert {job["gpus"] for job in jobs if job["replicas"] > 1} == {8}
    capacity = sum(8 * node["count"] * fmean(model[node["gpu_type"]] for model in models) for node in nodes)
    assert sum(each.gpus * each.duration for each in stretch) / FORTNIGHT / capacity == pytest.approx(0.9, abs=0.02)
    spot = sum(node["count"] for node in nodes if node.get("spot"))
    assert spot / sum(node["count"] for node in nodes) == pytest.approx(1 / 3, abs=0.02)
    assert study(stretch[:50], models, 0.5, seed=1)["jobs"] == jobs[:50] != study(stretch[:50], models, 0.5, 2)["jobs"]


def test_a_trial_replays_the_files_that_it_is_given(tmp_path):
    """An hour of 8 GPUs on the cheapest node, K80 at 3.60, with 4 minutes' boot and 10 idle."""
    trace, models = tmp_path / "philly.csv", tmp_path / "gavel.json"
    trace.write_text("timestamp,duration,num_gpus\n2017-10-09 07:01:55,1800,8\n")
    speeds = {"v100": 2, "p100": 1, "k80": 1}
    models.write_text(json.dumps({gpu: {"('A', 1)": {"null": speed}} for gpu, speed in speeds.items()}))
    outcome = replayed(Trial(trace, models, 0.5, 0, "cheapest-first"))
    assert (outcome.bill, outcome.waiting, outcome.completion) == pytest.approx((3.6 * 74 / 60, 4 / 60, 64 / 60))
