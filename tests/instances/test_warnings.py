import pytest

from tests.instances.helpers import read

CLUSTER = """
slowdowns: {A100: {resnet: {resnet: 2}}}
nodes: [{name: box, gpus: 2, gpu_type: A100, labels: {zone: east}, resources: {rdma: 1}}]
"""


@pytest.mark.parametrize(
    ("fields", "warning"),
    [
        ("gpus: 1, gpu_types: [A10O]", 'gpu_types: "A10O" is on no node; did you mean "A100"?'),
        ("gpus: 1, runtime: {a100: 1h}", 'runtime: "a100" is on no node; did you mean "A100"?'),
        ("gpu_memory: 1Gi", "gpu_memory: rules out every node"),
        ("memory: 400m", "memory: is 0.4 bytes"),
        ("resources: {rmda: 1}", 'resources: "rmda" is on no node; did you mean "rdma"?'),
        ("node_selector: {zone: eats}", 'node_selector: no node has "zone" set to "eats"; did you mean "east"?'),
        ("node_affinity: [[{key: zoen, operator: Exists}]]", 'node_affinity: no node has the label "zoen"'),
        ("within: nodes", 'within: no node has the label "nodes"; did you mean "node"?'),
        ("roles: [{name: a, within: rack}]", 'roles[0].within: no node has the label "rack"'),
        ("apart: [{in: rack}]", 'apart: no node has the label "rack"'),
        ("gpus: 1, near: [{in: gpu}]", 'near: "gpu" is a domain only for shares'),
        ("profile: resnt", 'profile: "resnt" is not in `slowdowns`; did you mean "resnet"?'),
        ("gpus: 4, running: {replicas: [{node: box}]}", 'running: a replica takes more than the 2 GPUs of "box"'),
    ],
)
def test_a_likely_mistake_in_a_job(fields, warning):
    [found] = read(f"{CLUSTER}jobs: [{{name: first, count: 3}}, {{name: train, {fields}}}]").warnings
    assert found.startswith(f'jobs[1] "train": {warning}')


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("topology: [zones]", 'topology[0]: no node has the label "zones"; did you mean "zone"?'),
        ("gpu_types: {a100: {speed: 2}}", 'nodes[0] "box": gpu_type: "A100" is not in the top-level `gpu_types`'),
        ("datasets: {d: {at: {zone: east}}}", "datasets.d.at: has no effect"),
        ("queues: {a: {guaranteed: 3}}", "queues: the guarantees add up to 3 GPUs, but the nodes have 2"),
        ("queues: {a: {max_types: {T4: 1}}}", 'queues.a.max_types: "T4" is on no node'),
    ],
)
def test_a_likely_mistake_in_the_settings(text, warning):
    [found] = read(CLUSTER + text).warnings
    assert found.startswith(warning)


def test_a_shared_mistake_is_told_once():
    jobs = ", ".join(f"{{name: j{n}, within: rack}}" for n in range(4))
    [found] = read(f"{CLUSTER}jobs: [{jobs}]").warnings
    assert found == 'jobs[0] "j0": within: no node has the label "rack" (and 3 more in `jobs`)'


def test_a_runtime_may_list_a_declared_type_that_is_on_no_node():
    assert not read(CLUSTER + "gpu_types: {T4: {}}\njobs: [{name: a, gpus: 1, runtime: {T4: 1, A100: 1}}]").warnings
