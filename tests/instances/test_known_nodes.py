"""Keeping the cluster between epochs changes no result."""

import copy
import dataclasses
import gzip
import json
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from formulations.checker import evaluate
from formulations.lowering import lower
from instances.bulk import LEAST_WORTHWHILE
from instances.columns import Columns
from instances.errors import InputError
from instances.generator import generate
from instances.known_nodes import KnownNodes
from instances.reading import decode, parse, to_instance
from optimizer.solving import solve


def nodes(cpu=1):
    return [{"name": f"n{n}", "cpu": 1 if n else cpu} for n in range(LEAST_WORTHWHILE)]


def read(known, document):
    return to_instance(known.decode(json.dumps(document).encode()))


def plain(value):
    if dataclasses.is_dataclass(value):
        return [plain(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, dict):
        return [(key, plain(each)) for key, each in value.items()]
    if isinstance(value, tuple | list):
        return list(map(plain, value))
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


def results(instance):
    plan = solve(instance, solver="greedy", work_limit=1)
    stated = plan.model_dump(exclude={"solver"})
    return instance.digest, instance.warnings, plain(lower(instance).problem), stated, evaluate(instance, plan)


def epochs():
    """Each has other pending jobs than the last, and one more change."""
    document, chance = generate(LEAST_WORTHWHILE, load=0.3, seed=3).to_document(), random.Random(0)
    document["policy"] = {"weights": {"balance": 1}}
    running = [job for job in document["jobs"] if "running" in job]
    pending = [job for job in document["jobs"] if "running" not in job]
    datasets, first = document["datasets"].values(), document["nodes"][0]
    for change in (
        lambda: None,
        lambda: running.pop(),
        lambda: [each.update(at={"zone": first["labels"]["zone"]}) for each in datasets],
        lambda: [each.update(at=first["labels"], size=10**11) for each in datasets],
        lambda: document["policy"].update(balance_in="rack"),
        lambda: [job.update(node_selector={"rack": first["labels"]["rack"]}) for job in pending[::3]],
        lambda: document["topology"].reverse(),
        lambda: document["topology"].pop(),
        lambda: [each.update(speed=2) for each in document["gpu_types"].values()],
        lambda: first.update(price=0.01, datasets=list(document["datasets"])),
    ):
        change()
        for job in running:
            job["running"]["since_checkpoint"] = chance.randrange(3600)
        yield copy.deepcopy(document | {"jobs": running + chance.sample(pending, 30)})


def test_a_run_of_epochs_gives_the_same_results_with_and_without_known_nodes():
    known, documents = KnownNodes(), list(epochs())
    expected = [results(to_instance(document)) for document in documents]
    instances = [read(known, document) for document in documents]
    assert [each.nodes is instances[0].nodes for each in instances] == [True] * 9 + [False]
    assert list(map(results, instances)) == expected
    known = KnownNodes()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda document: results(read(known, document)), documents)) == expected
    assert pickle.loads(pickle.dumps(instances[0])) == instances[0]


def test_only_the_last_lists_are_remembered():
    known = KnownNodes(lists=2)
    first = read(known, {"nodes": nodes()})
    enveloped = gzip.compress(json.dumps({"instance": {"jobs": [], "nodes": nodes()}}).encode())
    assert to_instance(known.decode(enveloped)["instance"]).nodes is first.nodes
    assert [read(known, {"nodes": nodes(cpu)}).nodes[0].cpu for cpu in (2, 3)] == [2, 3]
    assert read(known, {"nodes": nodes()}).nodes is not first.nodes


@pytest.mark.parametrize(
    "text",
    [
        '{"nodes": LIST, "nodes": []}',
        '{"nodes": LIST, "jobs": [}',
        '{"nodes": LIST, "jobs": [{"name": "j", "cpu": -1}]}',
        '{"nodes": LIST, "jobs": [{"name": "j", "running": {"replicas": [{"node": "m1"}]}}]}',
        '{"policy": {"nodes": LIST}, "nodes": []}',
        '{"my \\"nodes": LIST}',
        '[{"nodes": LIST}]',
        json.dumps({"nodes": nodes(True)}),
    ],
    ids=range(8),
)
def test_faults_around_a_known_list_are_told_as_ever(text):
    known, data = KnownNodes(), text.replace("LIST", json.dumps(nodes())).encode()
    read(known, {"nodes": nodes()})
    with pytest.raises(InputError) as expected:
        parse(data)
    with pytest.raises(InputError) as found:
        to_instance(known.decode(data))
    assert found.value.flaws == expected.value.flaws


def test_a_known_list_in_a_yaml_comment_is_not_read():
    known, data = KnownNodes(), f'# "nodes": {json.dumps(nodes())}\njobs: []'.encode()
    read(known, {"nodes": nodes()})
    assert known.decode(data) == decode(data) == {"jobs": []}


def test_known_nodes_are_checked_against_each_epochs_datasets():
    known, cluster = KnownNodes(), {"nodes": [*nodes(), {"name": "store", "datasets": ["logs"]}]}
    read(known, cluster | {"datasets": {"logs": {}}})
    with pytest.raises(InputError, match='"logs" is not in the top-level `datasets`'):
        read(known, cluster)


def test_what_is_kept_is_bounded():
    columns = Columns([])
    assert columns.kept("first", lambda: 1) == columns.kept("first", lambda: 2) == 1
    for key in range(1000):
        columns.kept(key, list)
    assert columns.kept("first", lambda: 2) == 2
