import json

import pytest
from pydantic import ValidationError

from instances.cluster import Node
from instances.errors import MAX_FLAWS, InputError
from instances.instance import Instance
from instances.jobs import Job
from instances.reading import to_instance
from tests.instances.helpers import read, refusal

CLUSTER = """
datasets: {imagenet: {}}
queues: {lab: {}}
nodes:
  - {name: box, gpus: 2, gpu_type: A100}
  - {name: pool, count: 2}
  - {name: cloud, gpus: 2, state: launchable}
"""
ON_BOX = "running: {replicas: [{node: box}]}"
ROLES = "roles: [{name: a}, {name: b}]"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("gpus: 1.5", "gpus: must be a whole number of devices or a share below 1, not 1.5"),
        ("gpus: true", "gpus: must be a number, not true"),
        ("cpu: -1", "cpu: must be 0 or more, not -1"),
        ("cpu: .nan", "cpu: NaN is not a quantity"),
        ("weight: .inf", "weight: must be a finite number, not Infinity"),
        ("weight: 1.0e+300", "weight: must be at most 1,000,000,000,000"),
        ("memory: 4g", 'memory: "4g" has an unknown unit; write 4Gi'),
        ("memory: 1e30", 'memory: "1e30" is too large'),
        ("runtime: soon", 'runtime: "soon" is not a duration'),
        ("runtime: {A100: -1}", "runtime.A100: must be 0 or more, not -1"),
        ("replicas: 0", "replicas: must be 1 or more, not 0"),
        ("count: 1000000000", "count: must be at most 1,000,000"),
        ("dedline: 1h", 'dedline: unknown field; did you mean "deadline"?'),
        ("near: [{in: node, frist: true}]", 'near[0].frist: unknown field; did you mean "first"?'),
        (
            "running: {replicas: [{node: box, gpu: [0]}]}",
            'running.replicas[0].gpu: unknown field; did you mean "gpus"?',
        ),
        ("labels: {team: 7}", "labels.team: must be text, not 7; put it in quotes"),
        ("gpu_types: A100", 'gpu_types: must be a list, not "A100"; put it in [brackets]'),
        ("tolerations: [{operator: exists}]", 'tolerations[0].operator: must be one of Equal, Exists, not "exists"'),
        ("node_affinity: [[{key: a, operator: In}]]", "node_affinity[0][0]: In needs at least one of `values`"),
        ("resources: {cpu: 1}", "resources.cpu: is a field of its own"),
        ("datasets: [imagnet]", 'datasets: "imagnet" is not in the top-level `datasets`; did you mean "imagenet"?'),
        ("datasets: [imagenet, imagenet]", 'datasets: "imagenet" is listed twice'),
        ("image: torch", 'image: "torch" is not in the top-level `images`'),
        ("queue: labs", 'queue: "labs" is not in the top-level `queues`; did you mean "lab"?'),
        ("gpu_types: [A100]", "gpu_types: the job asks for no GPUs"),
        ("runtime: {A100: 1h}", "runtime: is a map by GPU type, but the job asks for no GPUs"),
        ("runtime: forever, deadline: 0", "deadline: a job that runs forever can have no deadline"),
        ("spread: [{in: gpu}]", 'spread[0].in: "gpu" is for `near` and `apart`'),
        ("spread_slowdown: [2, 1]", "spread_slowdown: the factors must not fall"),
        ("elastic: {min: 3, max: 2}", "elastic: the range is upside down"),
        ("elastic: {min: 1, max: 4, speedup: {1: 1, 2: 2}}", "elastic: speedup must cover the sizes 1 to 4"),
        ("elastic: {min: 2, max: 4}, replicas: 1", "replicas: 1 is outside the elastic range"),
        (f"{ROLES}, elastic: {{min: 1, max: 2}}", "elastic: a job with `roles` cannot be elastic"),
        (f"{ROLES}, cpu: 1", "cpu: a job with `roles` asks for this in each role"),
        (f"{ROLES}, replicas: 3", "replicas: is 3, but the roles have 2"),
        ("roles: [{name: a}, {name: a}]", "roles[1].name: duplicate name"),
        ("running: {replicas: [{node: bxo}]}", 'running.replicas[0].node: unknown node "bxo"; did you mean "box"?'),
        ("running: {replicas: [{node: pool}]}", 'running.replicas[0].node: unknown node "pool"; an entry with `count`'),
        ("running: {replicas: [{node: cloud}]}", 'running.replicas[0].node: "cloud" is launchable'),
        ("promised: {replicas: [{node: gone}]}", 'promised.replicas[0].node: unknown node "gone"'),
        ("running: {replicas: [null]}", "running.replicas: every replica is lost"),
        (f"replicas: 2, {ON_BOX}", "running.replicas: lists 1 replica, but the job has 2"),
        (f"elastic: {{min: 2, max: 4}}, {ON_BOX}", "running.replicas: lists 1 replica, but the job's sizes are 2 to 4"),
        (f"count: 1, {ON_BOX}", "running: cannot go with `count`"),
        (f"promised: {{replicas: [{{node: box}}]}}, {ON_BOX}", "promised: a job that is running needs no promise"),
        ("gpus: 1, running: {replicas: [{node: box, gpus: [2]}]}", "running.replicas[0].gpus: there is no device 2"),
        ("gpus: 2, running: {replicas: [{node: box, gpus: [1]}]}", "running.replicas[0].gpus: lists 1 device, but"),
        ("gpus: 2, running: {replicas: [{node: box, gpus: [1, 1]}]}", "running.replicas[0].gpus: lists a device twice"),
        ("running: {replicas: [{node: box, gpus: [0]}]}", "running.replicas[0].gpus: the replica asks for no GPUs"),
        ("running: {replicas: [{node: box, role: a}]}", "running.replicas[0].role: the job has no `roles`"),
        (f"{ROLES}, running: {{replicas: [{{node: box, role: z}}, null]}}", "running.replicas[0].role: unknown role"),
        (f"{ROLES}, running: {{replicas: [{{node: box, role: b}}, null]}}", 'running.replicas[0].role: must be "a"'),
    ],
)
def test_a_jobs_fault_is_told_once_with_its_place(fields, message):
    [line] = refusal(f"{CLUSTER}jobs: [{{name: first, count: 3}}, {{name: train, {fields}}}]").splitlines()
    assert line.startswith(f'line 8: jobs[1] "train": {message}')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2", "version: must be 1"),
        ("job: []", 'job: unknown field; did you mean "jobs"?'),
        ("nodes: [{name: a}, {name: a}]", 'nodes[1] "a": name: duplicate name: nodes[0] is also called "a"'),
        ("jobs: [{name: a, count: 2}, {name: a-1}]", 'jobs[1] "a-1": name: duplicate name: jobs[0] is also called'),
        ("nodes: [{name: a, gpus: 1.5}]", 'nodes[0] "a": gpus: must be a whole number, not 1.5'),
        ("nodes: [{name: a, images: [x]}]", 'nodes[0] "a": images: "x" is not in the top-level `images`'),
        ("topology: [zone, zone]", 'topology[1]: "zone" is listed twice'),
        ("topology: [zone, node]", 'topology[1]: "node" is always the finest level'),
        ("queues: {a: {guaranteed: 4, max: 2}}", "queues.a: guaranteed 4 is above max 2"),
        ("queues: {a: {guaranteed: 1, guaranteed_types: {T4: 2}}}", "queues.a: guaranteed_types add up to 2"),
        ("queues: {a: {guaranteed_types: {T4: 2}, max_types: {T4: 1}}}", "queues.a: guaranteed_types gives 2"),
        ("budgets: [&b {name: b, max_disrupted: 1}, *b]", 'budgets[1] "b": name: duplicate of budgets[0]'),
        ("slowdowns: {T4: {a: {b: 0.5}}}", "slowdowns.T4.a.b: must be a factor of 1 or more, or never"),
        ("policy: {ranking: [waiting, missed]}", "policy.ranking: steps of [disruption, missed, waiting] may be"),
        ("policy: {limits: {spnd: 1}}", 'policy.limits.spnd: unknown limit; did you mean "spend"?'),
        ("nodes: [{name: a, count: 1000000}]", "nodes: the total of nodes is 1,000,000, over the limit of 200,000"),
        ("nodes: [{name: a, count: 1000, gpus: 4000}]", "nodes: the total of GPUs is 4,000,000"),
        ("jobs: [{name: a, count: 1000, elastic: {min: 1, max: 9000}}]", "jobs: the total of replicas is 9,000,000"),
        (f"jobs: [{{name: {'a' * 999}, count: 400000}}]", "jobs: the total of bytes is"),
        ("jobs: [{name: a, count: 2, weight: 1.0e+12}]", "jobs: the total of weight"),
    ],
)
def test_faults_outside_one_job(text, message):
    assert refusal(text).startswith(message)


def test_one_reading_finds_faults_of_fields_and_faults_between_entries():
    with pytest.raises(InputError) as caught:
        read("""
            nodes: [{name: n, count: 2, gpus: -1}]
            jobs:
              - {name: a, cpu: x, memory: y}
              - {name: a, queue: q}
              - {name: sound, gpus: 1, running: {replicas: [{node: n-1, gpus: [0]}]}}
            policy: {idle: never}
        """)
    assert [flaw.path for flaw in caught.value.flaws] == [
        ("nodes", 0, "gpus"),
        ("jobs", 0, "cpu"),
        ("jobs", 0, "memory"),
        ("policy", "idle"),
        ("jobs", 1, "name"),
        ("jobs", 1, "queue"),
    ]


def test_a_fault_in_every_job_makes_a_short_message():
    jobs = [{"name": f"j{n}", "running": {"replicas": [{"node": f"gone-{n}"}]}} for n in range(2 * MAX_FLAWS)]
    lines = refusal(json.dumps({"nodes": [{"name": "node", "count": 5000}], "jobs": jobs})).splitlines()
    assert (len(lines), lines[-1]) == (51, "... and at least 950 more")


def test_a_users_text_cannot_reach_the_terminal():
    assert "\x1b" not in refusal('{"jobs": [{"name": "\\u001b[2J", "\\u001b[1m": 1}]}')


def test_an_instance_built_in_python_is_checked_too():
    with pytest.raises(ValidationError, match="duplicate name"):
        Instance(nodes=[Node(name="a"), Node(name="a")])
    instance = read(f"{CLUSTER}jobs: [{{name: old, {ON_BOX}}}]")
    with pytest.raises(ValidationError, match='unknown node "box"'):
        instance.model_copy(update={"nodes": ()})
    with pytest.raises(InputError, match="not in the top-level `queues`"):
        to_instance({"jobs": [Job(name="a").model_copy(update={"queue": "q"})]})


@pytest.mark.parametrize(
    "entry", ["name: a\n  gpus:2", "name: a\n  cpu: 1\n  gpus:2\n  memory: 1Gi", "{name: a, gpus:2}"]
)
def test_a_colon_with_no_space_after_it_is_named(entry):
    assert refusal(f"jobs:\n- {entry}\n").endswith("put a space after the colon")
