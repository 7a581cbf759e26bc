"""Trying every assignment finds what the exact solver proves."""

from random import Random

import pytest

from formulations.checker import evaluate
from formulations.lowering import lower
from instances.reading import to_instance
from optimizer.solving import solve
from solvers.exhaustive import best_of_all


def drawn(seed):
    random = Random(seed)
    nodes = [
        {"name": f"node-{n}", "gpus": random.choice([0, 2, 4]), "cpu": 8, "price": random.uniform(0, 9)}
        | random.choice([{}, {"state": "launchable", "boot_time": 600}, {"interruptions_per_hour": 0.3}])
        for n in range(3)
    ]
    nodes.append({"name": "busy", "gpus": 4, "cpu": 8, "price": 5})
    jobs = [
        {"name": f"job-{n}", "gpus": random.choice([0, 1, 2, 3]), "cpu": random.choice([1, 5])}
        | {"runtime": random.uniform(600, 4000), "priority": random.randrange(2), "queue": random.choice("ab")}
        | random.choice([{}, {"deadline": random.uniform(600, 5000)}])
        for n in range(4)
    ]
    jobs.append({"name": "runs", "gpus": 1, "cpu": 2, "queue": "a", "running": {"replicas": [{"node": "busy"}]}})
    jobs.append({"name": "promised", "gpus": 1, "promised": {"replicas": [{"node": "busy"}]}})
    return to_instance({"nodes": nodes, "jobs": jobs, "queues": {"a": {"max": 4}, "b": {"weight": 2}}})


@pytest.mark.parametrize("seed", range(8))
def test_it_is_level_with_a_proved_optimum(seed):
    instance = drawn(seed)
    lowered, proved = lower(instance), solve(instance, solver="cpsat", work_limit=5)
    found = evaluate(instance, lowered.decisions(best_of_all(lowered.problem)))
    assert proved.status == "optimal"
    assert found.goals == pytest.approx(evaluate(instance, proved).goals, rel=2e-4)


@pytest.mark.parametrize("job", [{"gpus": 1, "replicas": 2}, {"gpus": 0.5}, {"gpus": 1, "count": 9}])
def test_it_declines_gangs_shares_and_too_many_assignments(job):
    instance = to_instance({"nodes": [{"name": "node", "count": 9, "gpus": 8}], "jobs": [{"name": "job", **job}]})
    assert best_of_all(lower(instance).problem) is None
