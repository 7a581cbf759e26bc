"""What must hold of every replay: the books balance, and a queue behaves as theory says."""

from itertools import accumulate
from random import Random

import pytest

from instances.generator import generate
from instances.plan import Decisions, Placement, Replica
from instances.reading import to_instance
from optimizer.replay.engine.weather import next_interruption
from optimizer.replay.replaying import simulate
from tests.support.tiny import tiny_cases, tiny_document


def stormy(document, seed):
    """With arrivals, wrong run times, interruptions, boots and a stock-out."""
    random = Random(seed)
    for job in document["jobs"]:
        if not {"running", "promised"} & job.keys():
            job["arrives"] = random.uniform(0, 7200)
        if random.random() < 0.6:
            job["true_runtime"] = random.uniform(0, 9000)
    for node in document["nodes"]:
        node["fixed_price"] = random.choice([0, 0.5])
        node["interruptions_per_hour"] = random.choice([0, 0.3])
        node["boot_time"] = random.choice([0, 200])
    document["replay"] = {"release_after": random.choice([0, 600]), "repair_within": random.choice([0, 400])}
    if any(node.get("state") == "launchable" for node in document["nodes"]):
        document["replay"]["stock_outs"] = [{"start": 1000, "end": 3000}]
    return to_instance(document)


class Solving:
    """Solves each whole epoch, so that the checker is given whole plans."""

    name = "solving"

    def decide(self, scene):
        from optimizer.solving import LimitError, solve

        try:
            return solve(scene.epoch(), solver="greedy", work_limit=0.01)
        except LimitError as error:
            return error.plan


def assert_the_books_balance(found):
    hours, costs = found.gpu_hours, found.costs
    assert hours.up == pytest.approx(hours.useful + hours.lost + hours.overhead + hours.booting + hours.idle, abs=1e-6)
    assert min(hours.useful, hours.lost, hours.overhead, hours.booting) >= -1e-6
    assert found.bill == pytest.approx(sum(job.cost for job in found.jobs) + costs.unused + costs.fixed, abs=1e-6)
    assert hours.useful == pytest.approx(sum(queue.useful_gpu_hours for queue in found.queues), abs=1e-6)
    assert [moment.bill for moment in found.timeline] == sorted(moment.bill for moment in found.timeline)
    for job in found.jobs:
        times = [time for time in (job.arrives, job.start, job.end, found.seconds) if time is not None]
        assert times == sorted(times)


@pytest.mark.parametrize("seed", range(12))
def test_the_books_balance_and_every_plan_passes_the_checker(seed):
    cases = list(tiny_cases())
    instance = stormy(tiny_document(*Random(seed).choice(cases)), seed)
    assert_the_books_balance(simulate(instance, scheduler=Solving(), seed=seed, verify=True, until=6 * 3600))


def test_the_books_balance_with_every_addition():
    instance = stormy(generate(nodes=5, load=1.0, seed=3, additions=["all"]).to_document(), 3)
    found = simulate(instance, scheduler=Solving(), epoch=600, verify=True, until=4 * 3600)
    assert_the_books_balance(found)
    assert found.counts.interrupted_jobs > 0


@pytest.mark.parametrize("seed", range(8))
def test_useful_hours_are_the_work_that_was_asked_for(seed):
    random = Random(seed)
    nodes = [
        {"name": "own", "count": 2, "gpus": 4, "gpu_type": "A", "price": 1},
        {"name": "rent", "count": 3, "gpus": 4, "gpu_type": "A", "price": 3, "state": "launchable"},
    ]
    jobs = [
        {"name": f"j{n}", "gpus": random.choice([0.5, 1, 4]), "replicas": random.choice([1, 1, 2]), "runtime": "20m"}
        | random.choice([{}, {"checkpoint_interval": 500, "restart_time": 70}])
        for n in range(30)
    ]
    instance = stormy({"nodes": nodes, "jobs": jobs}, seed)
    found = simulate(instance, scheduler="bin-packing", seed=seed)
    assert_the_books_balance(found)
    asked = sum(job.gpus * job.replicas * (job.true_runtime or job.runtime) for job in instance.jobs) / 3600
    assert (found.ending, found.gpu_hours.useful) == ("finished", pytest.approx(asked))
    assert found.model_dump_json() == simulate(instance, scheduler="bin-packing", seed=seed).model_dump_json()


class OneAtATime:
    name = "one-at-a-time"

    def decide(self, scene):
        if scene.running or not scene.pending:
            return Decisions()
        return Decisions(placements=[Placement(job=next(iter(scene.pending)), replicas=[Replica(node="server")])])


@pytest.mark.parametrize(("service", "theory"), [("M/M/1", 400), ("M/D/1", 200)])
def test_a_single_server_matches_theory(service, theory):
    """At load 0.4 and a mean service of 600 s, Pollaczek and Khinchine give 0.4 × 600 × (1 + c²) / (2 × 0.6)."""
    random, count = Random(1), 8000
    arrivals = list(accumulate(random.expovariate(0.4 / 600) for _ in range(count)))
    lengths = [random.expovariate(1 / 600) if service == "M/M/1" else 600 for _ in range(count)]
    jobs = [{"name": f"j{n}", "arrives": arrivals[n], "true_runtime": lengths[n]} for n in range(count)]
    found = simulate(to_instance({"nodes": [{"name": "server"}], "jobs": jobs}), scheduler=OneAtATime(), epoch=0.001)
    free, waits = 0, []
    for arrives, length in zip(arrivals, lengths, strict=True):  # Lindley's recursion
        waits.append(max(0, free - arrives))
        free = arrives + waits[-1] + length
    assert found.waiting.mean == pytest.approx(sum(waits) / count, abs=0.01)
    assert found.waiting.mean == pytest.approx(theory, rel=0.12)


def test_interruptions_come_at_their_rate_whenever_one_looks():
    times = [0.0]
    while len(times) <= 2000:
        times.append(next_interruption(7, "spot", 0.5, round(times[-1], 6)))
    assert times[-1] / 2000 == pytest.approx(7200, rel=0.07)
    assert next_interruption(7, "spot", 0.5, (times[99] + times[100]) / 2) == times[100]
    assert next_interruption(7, "other", 0.5, 0) != times[1] != next_interruption(8, "spot", 0.5, 0)
