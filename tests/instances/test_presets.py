"""Presets are found by name, and do what they say."""

import pytest

from instances import presets
from instances.errors import InputError
from instances.policy_files import load_policy, with_policy
from instances.reading import to_instance
from optimizer.solving import solve


def placed(preset, nodes, jobs):
    plan = solve(with_policy(to_instance({"nodes": nodes, "jobs": jobs}), presets.load(preset)), work_limit=0.2)
    return {each.job: each.replicas[0].node for each in plan.placements}


def test_a_name_stands_for_a_preset_unless_a_file_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_policy("thrifty") == presets.load("thrifty")
    (tmp_path / "thrifty").write_text("weights: {waiting: 123}")
    assert load_policy("thrifty").weights.waiting == 123


@pytest.mark.parametrize("load", [presets.load, load_policy])
def test_a_misspelt_name_gets_a_suggestion(load):
    with pytest.raises(InputError, match='did you mean "thrifty"'):
        load("thrift")


def test_thrifty_holds_back_only_the_long_job_that_can_wait():
    nodes = [
        {"name": "cheap", "gpus": 1, "gpu_type": "A", "price": 1},
        {"name": "dear", "gpus": 4, "gpu_type": "A", "price": 12},
    ]
    jobs = [
        {"name": "busy", "gpus": 1, "running": {"replicas": [{"node": "cheap"}]}},
        {"name": "short", "gpus": 1, "runtime": "2h"},  # 4 dearer, and waiting weighs 6
        {"name": "long", "gpus": 1, "runtime": "10h"},  # 20 dearer
        {"name": "urgent", "gpus": 1, "runtime": "10h", "deadline": "10h30m"},  # and a miss weighs 40
    ]
    assert placed("thrifty", nodes, jobs) == {"short": "dear", "urgent": "dear"}


@pytest.mark.parametrize("preset", presets.names())
@pytest.mark.parametrize("asks", [{"cpu": 1}, {"gpus": 0.1}, {"gpus": 1, "deadline": 60}, {"gpus": 8, "replicas": 2}])
def test_no_preset_leaves_a_job_waiting_beside_an_empty_cluster(preset, asks):
    node = {"count": 2, "cpu": 96, "gpus": 8, "gpu_type": "A", "state": "launchable", "boot_time": 240}
    nodes = [
        node | {"name": "steady", "price": 100},
        node | {"name": "spot", "gpu_type": "B", "price": 30, "interruptions_per_hour": 0.05},
    ]
    runtime = {"A": "30d", "B": "60d"} if "gpus" in asks else "30d"
    jobs = [{"name": "long", "runtime": runtime, "checkpoint_interval": "30m", **asks}]
    assert "long" in placed(preset, nodes, jobs)
