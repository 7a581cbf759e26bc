"""`berth tune`."""

import json
from pathlib import Path

from instances.policy import Policy
from instances.policy_files import load_policy
from tests.api.conftest import write
from tests.optimizer.test_tuning import NODES, pairs


def test_a_trace_gives_a_policy_that_says_what_it_gained(berth, monkeypatch):
    monkeypatch.setattr("optimizer.learn.tuning.tuner.FEWEST_EARLIER", 6)
    rows = [f"{job['name']},{job['arrives']},1800,1" for job in pairs(13)["jobs"]]
    Path("jobs.csv").write_text("\n".join(["name,arrives,runtime,gpus", *rows]))
    cluster = write("cluster.json", {"nodes": NODES, "replay": {"release_after": 0}})
    flags = ("--goal", "least bill", "--budget", 1, "--held-out", 0.77, "--workers", 1, "-o", "policy.yaml")
    done = berth("tune", "jobs.csv", "--cluster", cluster, *flags)
    assert (done.code, "presets: 2 policies tried" in done.err) == (0, True)
    assert "# On the held-out stretch the tuned policy meets the goal" in Path("policy.yaml").read_text()
    assert "waiting" not in load_policy("policy.yaml").ranking
    assert berth("solve", write("epoch.json", pairs(1)), "--policy", "policy.yaml", "--work-limit", 0.01).code == 0
    assert berth("simulate", "epoch.json", "--policy", "policy.yaml").code == 0


def test_a_short_trace_keeps_the_default_and_an_earlier_file(berth):
    trace = write("short.json", pairs(5))
    assert "too short" in berth("tune", trace, "-o", "policy.yaml").out
    assert load_policy("policy.yaml") == Policy()
    Path("policy.yaml").write_text("idle: 0\n")
    assert json.loads(berth("tune", trace, "-o", "policy.yaml", "--json").out)["verdict"] == "too_short"
    assert Path("policy.yaml").read_text() == "idle: 0\n"


def test_a_bad_goal_is_refused_before_the_trace_is_read(berth):
    done = berth("tune", "absent.csv", "--goal", "cheap please")
    assert (done.code, "does not say what to lower" in done.err) == (2, True)
