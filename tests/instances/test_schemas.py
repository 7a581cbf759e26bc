import gzip
import json
from functools import cache
from pathlib import Path

import jsonschema_rs
import pytest
from typer.testing import CliRunner

from api.cli import app
from instances import presets, samples
from instances.errors import InputError
from instances.front import Front
from instances.generator import generate
from instances.policy_files import to_policy
from instances.reading import decode, to_instance
from instances.scenarios.reading import to_scenarios
from instances.schemas import KINDS, schema
from tests.support.builders import decisions, instance, job, node, put, truthful_plan

DOCS = Path(__file__).resolve().parents[2] / "docs"
READERS = {"instance": to_instance, "policy": to_policy, "scenario": to_scenarios}

made = cache(schema)


@cache
def validator(kind):
    return jsonschema_rs.validator_for(made(kind))


def faults(kind, document):
    return [f"{error.instance_path}: {error.message}" for error in validator(kind).iter_errors(document)]


def fields(part):
    if isinstance(part, dict):
        yield from part.get("properties", {}).items()
    for key, each in part.items() if isinstance(part, dict) else enumerate(part) if isinstance(part, list) else ():
        if key != "properties":
            yield from fields(each)


@pytest.mark.parametrize("kind", KINDS)
def test_the_published_schema_is_current_and_describes_every_field(kind):
    assert json.loads((DOCS / "schemas" / f"{kind}.schema.json").read_bytes()) == made(kind), "run `make schemas`"
    jsonschema_rs.meta.validate(made(kind))
    assert [name for name, field in fields(made(kind)) if not field.get("description")] == []


def test_the_command_writes_a_schema_and_suggests_a_kind(tmp_path):
    assert CliRunner().invoke(app, ["schema", "plan", "--output", str(tmp_path / "plan.json")]).exit_code == 0
    assert (tmp_path / "plan.json").read_bytes() == (DOCS / "schemas" / "plan.schema.json").read_bytes()
    with pytest.raises(InputError, match='did you mean "instance"'):
        schema("instances")


def test_the_files_that_ship_are_valid():
    files = dict.fromkeys(samples.path("edge").parent.rglob("*.yaml"), "instance")
    files |= {presets.path(name): "policy" for name in presets.names()}
    files[DOCS / "whatif" / "study" / "options.yaml"] = "scenario"
    assert {
        path.name: found for path, kind in files.items() if (found := faults(kind, decode(path.read_bytes())))
    } == {}


def test_the_benchmarks_are_valid_but_for_one_negative_amount(shared):
    """The large ones have no field that the others lack."""
    files = [path for path in (shared / "bench").glob("*.json.gz") if path.stat().st_size < 30_000]
    invalid = [path.name for path in files if faults("instance", json.loads(gzip.decompress(path.read_bytes())))]
    assert invalid == ["packing-triplet-classc-60-3.json.gz"]


def test_an_instance_may_name_tables():
    assert faults("instance", {"nodes": "nodes.csv", "jobs": ["jobs.tsv.gz", {"name": "a"}]}) == []


def test_what_berth_writes_is_valid():
    assert faults("instance", generate(30, additions=["all"]).to_document()) == []
    plan = truthful_plan(instance([node("a")], [job("x", 8), job("y", 8)]), decisions(put("x", ("a", *range(8)))))
    assert faults("plan", plan.to_document()) == []
    assert faults("front", Front(objectives=("cost", "sla"), ranking=(), plans=(plan,)).to_document()) == []
    assert faults("plan", plan.to_document() | {"status": "best"})


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("instance", "jobs: [{name: a, cpu: 500m, memory: 1.5Gi, runtime: 1h 30m, deadline: -2d, replicas: '2'}]"),
        (
            "instance",
            "jobs: [{name: a, gpus: 1, runtime: {A: 90}, labels: , movable: yes}, {name: b, runtime: forever}]",
        ),
        ("instance", "slowdowns: {A: {a: {b: never, c: 1.2}}}\npolicy:\n"),
        ("policy", "limits: {spend: 9, cost: {times_least: 1.1}}\nwhen: [{load: 0.9, weights: {sla: 1}}]"),
        ("instance", "{$schema: a, x-note: 1, nodes: [{name: a, memory: 64 GiB, price: $2.48/h, boot_time: 2 min}]}"),
        ("instance", "{now: 2031-05-01T09:00:00Z, jobs: [{name: a, deadline: 2031-05-01T18:00:00Z}]}"),
        ("policy", "policy: {wait: 2h}"),
        ("scenario", "add 8 big; lose zone=a"),
        ("scenario", "[add 8 big, {demand: 1.5}, {lose: {zone: a, gpus: 8}}, {add: {like: big, spot: true}}]"),
        ("scenario", "{name: 2031, price: +20%, policy: {weights: {cost: 2}}}"),
        ("scenario", "{version: 1, scenarios: [{name: a, changes: [risk x2]}, {quota: {queue: q, max: 8}}]}"),
    ],
)
def test_what_the_reader_takes_is_valid(kind, text):
    READERS[kind](document := decode(text.encode()))
    assert faults(kind, document) == []


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("instance", "nodes: [{name: a, gpu: 8}]"),
        ("instance", "nodes: [{gpus: 8}]"),
        ("instance", "nodes: [big]"),
        ("instance", "nodes: [{name: a, count: 1000000000}]"),
        ("instance", "nodes: [{name: a, resources: {rdma: lots}}]"),
        ("instance", "jobs: [{name: a, memory: -1}]"),
        ("instance", "jobs: [{name: a, runtime: soon}]"),
        ("instance", "jobs: [{name: a, value: 0}]"),
        ("instance", "jobs: [{name: a, movable: perhaps}]"),
        ("policy", "limits: {spnd: 1}"),
        ("policy", "ranking: [cost]"),
        ("scenario", "[buy 8 big]"),
        ("scenario", "changes: [{add: {like: big, cuont: 2}}]"),
    ],
)
def test_a_mistake_is_marked(kind, text):
    with pytest.raises(InputError):
        READERS[kind](document := decode(text.encode()))
    assert faults(kind, document)
