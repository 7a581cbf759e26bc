"""The short way through an epoch is valid for the whole epoch, and as good as solving all of it."""

from random import Random

import pytest

from formulations.checker import evaluate
from formulations.standing import standing
from instances.errors import InputError
from instances.generator import generate
from instances.plan import Placement, Replica
from instances.reading import to_instance
from optimizer.replay.planning import Planner
from optimizer.replay.replaying import simulate
from optimizer.solving import solve

FEATURES = {
    "plain": lambda random: {},
    "gangs": lambda random: {"replicas": random.choice([1, 2, 3]), **random.choice([{}, {"within": "rack"}])},
    "shares": lambda random: {"gpus": random.choice([0.25, 0.5, 0.7, 1])},
    "cores": lambda random: {"cpu": random.choice([0.1, 3, 9]), "memory": "7Gi", "resources": {"pods": 1}},
    "deadlines": lambda random: {"deadline": random.uniform(600, 6000), "allow_spot": random.random() < 0.6},
    "evictions": lambda random: {"priority": random.randrange(3), "preemptible": random.random() < 0.7},
    "queues": lambda random: {"queue": random.choice(["capped", "light", "heavy"])},
    "labels": lambda random: random.choice(
        [{"node_selector": {"zone": "a"}}, {"prefer": [{"weight": 40, "match": [RACK]}]}, {"datasets": ["text"]}]
    ),
    "neighbours": lambda random: random.choice([{}, {}, {"labels": LOUD, "apart": [{"labels": LOUD, "in": "node"}]}]),
}
RACK, LOUD = {"key": "rack", "operator": "In", "values": ["r1"]}, {"noise": "loud"}


def drawn(features, seed, jobs=12):
    random = Random(seed)
    node = {"count": 2, "gpus": 4, "cpu": 16, "memory": "64Gi", "resources": {"pods": 3}}
    cloud = {"state": "launchable", "boot_time": 150, "gpu_type": "fast"}
    nodes = [
        node | {"name": "own", "gpu_type": "slow", "price": 1, "labels": {"zone": "a", "rack": "r0"}},
        node | cloud | {"name": "rent", "price": 8, "labels": {"zone": "a", "rack": "r1"}},
        node | cloud | {"name": "spot", "price": 3, "spot": True, "interruptions_per_hour": 0.5},
    ]
    nodes.append(nodes[0] | {"name": "far", "count": 1, "labels": {"zone": "b", "rack": "r1"}, "datasets": ["text"]})
    listed = []
    for number in range(jobs):
        job = {"name": f"job-{number}", "arrives": random.uniform(0, 600), "gpus": random.choice([1, 1, 2, 3, 4])}
        job["runtime"] = random.uniform(300, 2400)
        for feature in features:
            job |= FEATURES[feature](random)
        listed.append(job)
    document = {"topology": ["zone", "rack"], "gpu_types": {"fast": {"speed": 2}}, "nodes": nodes, "jobs": listed}
    if "queues" in features:
        document["queues"] = {"capped": {"max": 6}, "light": {}, "heavy": {"weight": 3}}
    return to_instance(document | {"datasets": {"text": {"size": "90G"}}})


class Compared:
    """Checks each decision on the whole epoch, and notes its goals beside those of production's plan."""

    name = "compared"

    def __init__(self, planner):
        self.planner, self.pairs = planner, []

    def decide(self, scene):
        decisions = self.planner.decide(scene)
        if scene.pending:
            epoch = scene.epoch()
            best = solve(epoch, solver="search", work_limit=0.002)
            self.pairs.append((evaluate(epoch, with_promises(epoch, decisions)).goals, evaluate(epoch, best).goals))
        return decisions


def with_promises(epoch, decisions):
    placements = {each.job: each for each in decisions.placements}
    for name, job in standing(epoch).kept.items():
        replicas = tuple(Replica(node=each.node, gpus=each.gpus) for each in job.promised.replicas)
        placements.setdefault(name, Placement(job=name, replicas=replicas))
    used = {replica.node for each in placements.values() for replica in each.replicas}
    launches = tuple(node.name for node in epoch.nodes if node.state == "launchable" and node.name in used)
    return decisions.model_copy(update={"placements": tuple(placements.values()), "launches": launches})


def shortfalls(features, seed, jobs=12):
    """The epochs in which a tier is worse, or the score by more than 1%."""
    compared = Compared(Planner())
    replay = simulate(drawn(features, seed, jobs), scheduler=compared, seed=seed)
    assert any(job.end is not None for job in replay.jobs)
    worse = [(ours, best) for ours, best in compared.pairs if ours > (*best[:-1], best[-1] * 1.01 + 1e-6)]
    return worse, len(compared.pairs)


@pytest.mark.parametrize("features", [*([name] for name in FEATURES), list(FEATURES)[:-1]], ids="+".join)
def test_the_short_way_is_valid_and_as_good_as_the_whole_epoch(features):
    worse, epochs = shortfalls(features, seed=1)
    assert epochs >= 5
    assert not worse


@pytest.mark.parametrize("addition", ["reservations", "all"])
def test_rules_that_need_the_whole_epoch_pass_the_checker(addition):
    replay = simulate(generate(6, 1.5, seed=4, additions=addition), scheduler=Planner(), verify=True, until=1800)
    assert any(job.start for job in replay.jobs)


def replayed(nodes, jobs, scheduler=None, **rest):
    replay = simulate(to_instance({"nodes": nodes, "jobs": jobs, **rest}), scheduler=scheduler or Planner())
    return {job.name: job for job in replay.jobs}


@pytest.mark.parametrize(("deadline", "start"), [(1300, 120), (1500, 400)])
def test_a_job_joins_a_booting_node_only_if_it_is_still_on_time(deadline, start):
    nodes = [
        {"name": "cheap", "gpus": 2, "price": 1, "state": "launchable", "boot_time": 400},
        {"name": "dear", "gpus": 2, "price": 50},
    ]
    jobs = [
        {"name": "first", "gpus": 1, "runtime": 2000},
        {"name": "due", "gpus": 1, "runtime": 1000, "arrives": 120, "deadline": deadline},
    ]
    assert replayed(nodes, jobs)["due"].start == start


def test_a_deep_queue_is_not_shown_whole_yet_its_urgent_job_goes_first(monkeypatch):
    sizes, solved = [], Planner._solved
    monkeypatch.setattr(Planner, "_solved", lambda *given: sizes.append(len(given[1].jobs)) or solved(*given))
    jobs = [{"name": "bulk", "count": 2000, "gpus": 1, "runtime": 600}]
    jobs.append({"name": "due", "gpus": 1, "runtime": 900, "deadline": 1000})
    instance = to_instance({"nodes": [{"name": "node", "gpus": 1}], "jobs": jobs})
    replay = simulate(instance, scheduler=Planner(), until=3000)
    assert next(job.start for job in replay.jobs if job.name == "due") == 0
    assert 3 <= len(sizes) <= 6
    assert max(sizes) < 40


def test_jobs_that_spot_would_never_finish_do_not_hide_one_that_it_would():
    nodes = [{"name": "own", "gpus": 1}, {"name": "spot", "gpus": 1, "interruptions_per_hour": 0.01, "price": 1}]
    jobs = [{"name": "long", "count": 30, "gpus": 1, "runtime": "900h"}]
    jobs.append({"name": "saved", "gpus": 1, "runtime": "901h", "checkpoint_interval": "1h", "arrives": 60})
    replay = simulate(to_instance({"nodes": nodes, "jobs": jobs}), scheduler=Planner(), until=600)
    assert next(job.start for job in replay.jobs if job.name == "saved") == 60


def test_a_job_held_back_by_choice_is_offered_again_only_when_other_room_opens(monkeypatch):
    shown, solved = [], Planner._solved
    monkeypatch.setattr(Planner, "_solved", lambda *given: shown.extend(given[1].jobs_by_name) or solved(*given))
    nodes = [{"name": "cheap", "gpus": 1, "price": 1}, {"name": "dear", "count": 2, "gpus": 1, "price": 9}]
    jobs = [{"name": "first", "gpus": 1, "runtime": 3000}, {"name": "long", "gpus": 1, "runtime": "9h", "arrives": 60}]
    jobs += [{"name": f"short-{n}", "gpus": 1, "runtime": 30, "arrives": 300 * n} for n in range(1, 6)]
    policy = {"ranking": [], "weights": {"waiting": 10}, "idle": 0}
    assert replayed(nodes, jobs, policy=policy)["long"].start == 3000
    assert shown.count("long") == 2


def test_a_replay_repeats_and_a_planner_can_be_used_again():
    instance, planner = drawn(["gangs", "deadlines"], seed=3), Planner()
    assert simulate(instance, scheduler=planner) == simulate(instance, scheduler=planner)


def test_an_unknown_solver_is_refused_at_once():
    with pytest.raises(InputError, match="unknown solver"):
        Planner(solver="serch")
