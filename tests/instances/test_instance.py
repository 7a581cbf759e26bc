import json
import pickle
import re
from contextlib import suppress
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

from instances import bulk
from instances.cluster import Node
from instances.errors import InputError
from instances.generator import generate
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Plan
from instances.policy import Weights
from instances.quantities import milli, seconds
from instances.reading import load, to_instance
from instances.writing import save
from tests.instances.helpers import read
from tests.instances.test_decoding import slots

FORMATS = Path(__file__).parents[2] / "docs" / "formats.md"


@pytest.mark.parametrize(
    ("quantity", "thousandths"),
    [("500m", 500), (0.1, 100), (0.0001, 1), ("1e3", 10**6), ("1.5Ki", 1_536_000), ("2k", 2 * 10**6), ("1n", 1)],
)
def test_quantities_are_exact_and_round_up(quantity, thousandths):
    assert milli(quantity) == thousandths


@pytest.mark.parametrize(("duration", "length"), [("1h30m", 5400), ("-2d", -172_800), ("250ms", 0.25), ("90", 90)])
def test_durations(duration, length):
    assert seconds(duration) == length


def test_counts_are_spelled_out():
    instance = read("nodes: [{name: a, count: 2}, {name: b, count: 0}, {name: c}]\njobs: [{name: j, count: 1}]")
    assert (list(instance.nodes_by_name), list(instance.jobs_by_name)) == (["a-0", "a-1", "c"], ["j-0"])


def test_null_is_an_empty_list_or_map():
    assert read("jobs:\ngpu_types: {T4: }\nnodes: [{name: a, labels: }]") == read(
        "gpu_types: {T4: {}}\nnodes: [{name: a}]"
    )


def test_missing_devices_are_the_lowest_that_fit_and_then_the_least_full():
    instance = read("""
        nodes: [{name: n, gpus: 3}]
        jobs:
          - {name: whole, gpus: 1, running: {replicas: [{node: n}]}}
          - {name: given, gpus: 0.5, running: {replicas: [{node: n, gpus: [0]}]}}
          - {name: beside, gpus: 0.5, running: {replicas: [{node: n}]}}
          - {name: alone, gpus: 0.6, running: {replicas: [{node: n}]}}
          - {name: over, gpus: 0.7, running: {replicas: [{node: n}]}}
    """)
    assert [job.running.replicas[0].gpus for job in instance.jobs] == [(1,), (0,), (0,), (2,), (2,)]


def test_the_digest_ignores_how_the_content_is_written():
    one = read("""
        queues: {q: {guaranteed_types: {T4: 1}}, r: {}}
        nodes: [{name: n, count: 2, cpu: 2000m, memory: 1Ki, gpus: 1, labels: {a: x, b: y}}]
        jobs: [{name: j, gpus: 1, runtime: {T4: 1h, L4: 60}, running: {replicas: [{node: n-0}]}}]
    """)
    other = read("""{
        "jobs": [{"runtime": {"L4": "1m", "T4": 3600}, "name": "j", "gpus": 1.0, "priority": 0,
                  "running": {"replicas": [{"gpus": [0], "node": "n-0"}]}}],
        "nodes": [{"name": "n-0", "cpu": 2, "memory": 1024, "gpus": 1, "labels": {"b": "y", "a": "x"}, "price": 0},
                  {"name": "n-1", "cpu": 2.0, "memory": "1024", "gpus": "1", "labels": {"a": "x", "b": "y"}}],
        "queues": {"r": {"weight": 1}, "q": {"guaranteed": 1, "guaranteed_types": {"T4": 1}}},
        "policy": {"weights": {"cost": 1}}, "version": 1}""")
    assert one.digest == other.digest


def test_the_digest_changes_with_any_value():
    document = generate(6, load=1, seed=3, additions=["all"]).to_document()
    digests = [to_instance(document).digest]
    for holder, key in slots(document):
        before = holder[key]
        if isinstance(before, bool | int | float | str):
            holder[key] = not before if isinstance(before, bool) else before + ("x" if isinstance(before, str) else 1)
            with suppress(InputError):
                digests.append(to_instance(document).digest)
            holder[key] = before
    assert len(set(digests)) == len(digests) > 200


@pytest.mark.parametrize("name", ["epoch.json", "epoch.yaml", "epoch.yml.gz"])
def test_what_is_saved_reads_back_the_same(tmp_path, name):
    instance = generate(12, seed=1, additions=["all"])
    tricky = Node(name="1e3", price=1e-7, labels={"no": "010", "<<": "~", "on": "true", "1.": "+1"})
    instance = instance.model_copy(update={"nodes": (*instance.nodes, tricky)})
    save(tmp_path / name, instance)
    assert (load(tmp_path / name), load(tmp_path / name).digest) == (instance, instance.digest)
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_spelled_out_defaults_and_pickling_keep_the_digest():
    instance = generate(12, seed=1, additions=["all"])
    assert to_instance(instance.model_dump(by_alias=True)).digest == instance.digest
    assert pickle.loads(pickle.dumps(generate(12, seed=1, additions=["all"]))).digest == instance.digest


@pytest.mark.parametrize(("section", "model"), [("nodes", Node), ("jobs", Job)])
def test_bulk_validation_gives_what_pydantic_gives(section, model):
    entries = generate(bulk.LEAST_WORTHWHILE, load=0.3, additions=["all"]).to_document()[section]
    columns, expected = bulk.in_bulk(model, entries), [model.model_validate(entry) for entry in entries]
    assert {field: list(columns.column(field)) for field in columns.given} == {
        field: [getattr(each, field) for each in expected] for field in set().union(*entries)
    }
    assert [(repr(each), each.model_fields_set) for each in columns.rows] == [
        (repr(each), each.model_fields_set) for each in expected
    ]
    decorators = model.__pydantic_decorators__
    assert not (decorators.model_validators or decorators.field_validators)


@pytest.mark.parametrize(("fault", "message"), [({"cpu": True}, "cpu: must be a number"), ({"cpus": 1}, "cpus: unk")])
def test_bulk_validation_lets_no_fault_through(fault, message):
    jobs = [{"name": f"j{n}", "cpu": 1} for n in range(bulk.LEAST_WORTHWHILE)]
    with pytest.raises(InputError, match=rf'jobs\[{len(jobs)}\] "last": {message}'):
        read(json.dumps({"jobs": [*jobs, {"name": "last", **fault}]}))


def test_a_repeated_list_is_not_mistaken_for_one_that_only_equals_it():
    def job(name, weight):
        return {"name": name, "prefer": [{"weight": weight, "match": [{"key": "a", "operator": "Exists"}]}]}

    jobs = [job(f"j{n}", 1) for n in range(bulk.LEAST_WORTHWHILE)]
    assert len(to_instance({"jobs": jobs}).jobs) == len(jobs)
    with pytest.raises(InputError, match="weight: must be a number"):
        to_instance({"jobs": [*jobs, job("last", True), jobs[0] | {"name": "after"}]})


def field_names(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation is not Weights:
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from field_names(field.annotation)
    for inner in get_args(annotation):
        yield from field_names(inner)


def test_every_field_is_documented():
    words = set(re.findall(r"\w+", " ".join(re.findall(r"(?<!`)`([^`\n]+)`", FORMATS.read_text(encoding="utf-8")))))
    assert {*field_names(Instance), *field_names(Plan)} <= words
