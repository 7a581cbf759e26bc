"""A document as people write it means what the clean one does, or is refused with its cause and its line."""

import json
from datetime import UTC, datetime

import pytest

from instances.errors import InputError
from instances.importers.kubernetes.dumps import Dumps
from instances.importers.kubernetes.settings import load_settings
from instances.policy_files import parse_policy
from instances.reading import to_instance
from instances.scenarios import load_scenarios, parse_scenario
from tests.instances.helpers import read, refusal

NOW = "now: 2031-05-01T12:00:00Z\n"


def node(fields):
    return f"nodes:\n- name: n\n  {fields}\n"


def job(fields):
    return f"jobs:\n- name: j\n  {fields}\n"


@pytest.mark.parametrize(
    ("entry", "field", "clean", "spellings"),
    [
        (node, "memory", "64G", ["64GB", "64 gb", "64 000 MB", "64,000,000,000 bytes"]),
        (node, "memory", "1.5Gi", ["1.5 GiB", "1,5Gi", "1536\xa0MiB", "1.5gi"]),
        (node, "price", "2.48", ["$2.48", "2,48", "2,48 €", "USD 2.48/h", "$2.48 per hour"]),
        (node, "price", "1234.5", ["$1,234.50", "1.234,50 €", "1 234,5"]),
        (node, "power", "0.125", ["0,125"]),
        (job, "priority", "-1000000", ["−1,000,000"]),
        (job, "gpus", "0.5", ["0,5"]),
        (job, "runtime", "5400", ["1.5 hours", "1,5h", "90 min", "1 hour and 30 minutes", "01:30:00", "PT1H30M"]),
        (job, "runtime", "8d", ["1w 1d", "7-24:00:00", "8 days, 0:00:00", "P8D"]),
    ],
)
def test_a_value_as_people_write_it(entry, field, clean, spellings):
    digests = {read(entry(f"{field}: {each}")).digest for each in spellings}
    assert digests == {read(entry(f"{field}: {clean}")).digest}


@pytest.mark.parametrize(
    "due",
    ["2031-05-01T18:00:00Z", "2031-05-01 20:00 +02:00", "2031/5/1 20:00 UTC+2", "May 1, 2031 6pm GMT", "6h"],
)
def test_a_deadline_counts_from_the_stated_time(due):
    assert read(NOW + job(f"deadline: {due}")).digest == read(job("deadline: 21600")).digest


def test_times_may_be_pythons_own():
    now, due = (datetime(2031, 5, 1, hour, tzinfo=UTC) for hour in (12, 11))
    assert to_instance({"now": now, "jobs": [{"name": "j", "deadline": due}]}).jobs[0].deadline == -3600


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (job("runtime: 1:30"), "is ambiguous: hours and minutes, or minutes and seconds? Write 1h30m or 1m30s"),
        (job("runtime: 3 months"), "months differ"),
        (job("runtime: 1y6m"), "months differ"),
        (job("deadline: 18:00:00"), "is ambiguous: write 18h for that long from now, or add a date"),
        (node("price: 1,500"), "the comma may mark thousands or decimals; write 1500 or 1.500"),
        (node("count: 1,500"), "the comma may mark thousands or decimals"),
        (node("price: €1.500"), "is ambiguous"),
        (node("price: $900/month"), "is not for an hour"),
        (node("power: $5"), 'must be a number, not "$5"'),
        (node("labels: {gpu: false}"), "not false; put it in quotes, without which it is true or false"),
        (node("labels: {cuda: 12.10}"), "put it in quotes, without which it is a number"),
        ("nodes:\n- name: a\n- {name: b, price: 2,48}", "is cut off from the value before it by a comma"),
        ("nodes:\n- {name: a, price: $2}\n- {name: b, price: €2}", "is in EUR, but another figure is in USD"),
        (job("deadline: 2031-05-01T18:00:00Z"), "add a top-level `now: "),
        (job("deadline: 2031-05-01 18:00") + NOW, "has no time zone"),
        (job("deadline: 2031-05-01") + NOW, "has no time of day"),
        (job("deadline: 2031-05-01 18:00 CST") + NOW, "names its zone as CST"),
        (job("deadline: 01/05/2031 18:00Z") + NOW, "it may be 1 May or 5 January"),
        (job("deadline: 13/05/31 18:00Z") + NOW, "a year of four digits"),
        ("jobs:\n- {name: j, deadline: 2031-05-01T18:00Z}\nnow: today", 'now: "today" is not a time'),
        ("policy: {wait: 1h}\n---\npolicy: {wait: 2h}", 'policy.wait: is "2h" in document 2, but "1h" in an earlier'),
        ("jobs: []\n\ndefaults: &unused {cpu: 4}", "defaults: unknown field"),
        ("\n\ngpu_type: {T4: &t {speed: 2}}\nx-spare: *t", 'did you mean "gpu_types"'),
    ],
)
def test_what_is_unclear_names_its_cause_and_line(text, cause):
    [line] = refusal(text).splitlines()
    assert line.startswith("line 3: ")
    assert cause in line


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (node("memory: 64"), "memory: is 64 bytes; did you mean 64Gi or 64Mi?"),
        (node("memory: 512m"), "memory: is 0.512 bytes; the suffix m means thousandths"),
        (job("memory: 64"), "memory: is 64 bytes"),
        (job("cpu: 500M"), "cpu: is 500,000,000 cores"),
        (node("cpu: 16Gi"), "M, G and Gi are for memory"),
        ("gpu_types: {T4: {memory: 16}}", "gpu_types.T4.memory: is 16 bytes"),
        ("datasets: {d: {size: 150}}", "datasets.d.size: is 150 bytes"),
        (job("deadline: 1935424800"), "looks like a Unix time"),
    ],
)
def test_what_is_legal_but_unlikely_is_doubted(text, doubt):
    [warning] = read(text).warnings
    assert doubt in warning


@pytest.mark.parametrize(
    "text",
    [
        "x-big: &big {cpu: 4}\nnodes: [{<<: *big, name: a}, {<<: *big, name: b}]\njobs: [{name: j}]",
        "templates: {big: &big {cpu: 4}}\n---\nnodes: [{<<: *big, name: a}, {<<: *big, name: b}]\njobs: [{name: j}]",
        "version: 1\nnodes: [{name: a, cpu: 4}]\n---\nversion: 1\nnodes: [{name: b, cpu: 4}]\njobs: [{name: j}]",
        '{"$schema": "s", "nodes": [{"name": "a", "cpu": 4}, {"name": "b", "cpu": 4}]}\n{"jobs": [{"name": "j"}]}',
    ],
)
def test_anchors_and_several_documents(text):
    assert read(text).digest == read("nodes: [{name: a, cpu: 4}, {name: b, cpu: 4}]\njobs: [{name: j}]").digest


def test_merging_leaves_what_an_alias_shares_alone():
    types = read("gpu_types: {A: &t {speed: 2}, B: *t}\n---\ngpu_types: {A: {kind: tpu}}").gpu_types
    assert [(each.speed, each.kind) for each in types.values()] == [(2, "tpu"), (2, "gpu")]


def lines_of(reader, *given):
    with pytest.raises(InputError) as caught:
        reader(*given)
    return [int(str(flaw).split()[1].strip(":,")) for flaw in caught.value.flaws]


def test_every_fault_of_a_yaml_file_is_told_by_its_line():
    text = """x-base: &base
  cpu: lots
  gpus: 1
jobs:
  - <<: *base
    name: a
    gpus: 1.5
  - name: b
    name: c
    datasets:
      - nowhere
---
jobs:
  - priority: 1
"""
    assert lines_of(read, text) == [9, 2, 7, 14, 10]


@pytest.mark.parametrize("after", ["", '\n{"nodes": []}'])
def test_every_fault_of_a_json_file_is_told_by_its_line(after):
    jobs = [{"name": '"],{ é', "cpu": "MARK"}, {"name": "b", "gpu_types": ["T4", ["MARK"]]}, {"name": "c", "MARK": 1}]
    text = json.dumps({"jobs": jobs}, indent="\t").replace('[\n\t\t\t\t\t"MARK"', '["MARK"') + after
    assert lines_of(read, text) == [number for number, line in enumerate(text.split("\n"), 1) if "MARK" in line]


def test_a_table_is_named_as_one():
    assert refusal("name,submitted,gpus\na,2031-05-01 18:00:00,4\n").startswith("is a table, not JSON or YAML")


def test_the_other_readers_tell_lines_too(tmp_path):
    assert lines_of(parse_policy, b"wait: 1h\nweights:\n  cots: 1\nidle: 1:30\n") == [3, 4]
    (path := tmp_path / "file.yaml").write_text("nodes:\n  - price: $2\n  - price: free\n", encoding="utf-16")
    assert lines_of(load_settings, path) == [3]
    path.write_text("name: a\nchanges:\n  - demand x2\n  - grow 2\n")
    assert lines_of(load_scenarios, path) == [4]
    dump = b"kind: Node\nmetadata: {name: a}\nspec: 1\n---\nkind: List\nitems:\n- kind: Pod\n  metadata: {}\n"
    assert lines_of(Dumps().add, dump, "dump") == [3, 8]


def test_a_node_is_ready_though_yaml_took_its_status_for_a_boolean():
    (dumps := Dumps()).add(b"kind: Node\nmetadata: {name: a}\nstatus: {conditions: [{type: Ready, status: True}]}", "")
    assert dumps.read(load_settings(None)).instance.nodes[0].state == "ready"


def test_each_document_of_a_scenario_file_is_a_scenario(tmp_path):
    (path := tmp_path / "file.yaml").write_text("x-more: &more demand x2\n---\nname: a\nchanges: [*more]\n---\nlose: 2")
    assert [(each.name, len(each.changes)) for each in load_scenarios(path)] == [("a", 1), ("lose 2", 1)]


def test_a_phrase_takes_a_price_with_its_sign():
    assert parse_scenario("price $2.48; add 1 big price=2,5€", "a") == parse_scenario(
        "price 2.48; add 1 big price=2.5", "a"
    )
