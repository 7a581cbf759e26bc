"""Damaged input is read or refused, and nothing else. BERTH_PROPERTY_SEEDS multiplies how much is tried."""

import json
import math
import random
import re
from pathlib import Path

import pytest

from instances.errors import InputError
from instances.importers.kubernetes.devices.device_selectors import SelectorError, selects, view_of
from instances.importers.kubernetes.dumps import Dumps
from instances.importers.kubernetes.settings import Settings
from instances.importers.prices import read_prices
from instances.importers.traces import read_trace, trace_instance
from instances.importers.worksheets import read_tables
from instances.policy_files import parse_policy
from instances.reading import parse, to_instance
from instances.scenarios import apply, parse_scenario
from optimizer.learn.tuning.goals import parse_goal
from optimizer.whatif.grids import grid
from tests.support.builders import seeds

TOKENS = re.compile(r"\d+|[A-Za-z]+|.", re.DOTALL)
ODD_NUMBERS = [
    *("0", "-1", "0.5", "1,5", "1.000", "007", "1e3", "1e308", "1e999", "1e-999", "9" * 20, "9" * 400, "9" * 5000),
    *("nan", "inf", ".inf", "²", "٣", "１", "1_0", "0x1f", "1:30", "2031-02-30", "0001-01-01T00:00+23:59", "$3"),
]
ODD_TEXTS = [
    *"{}[]:,;|&*!>'\"\\-+#%@<=./?()~$ \t\n\r\0\x1b\x85\xa0\u2028\ufeffİßſ",
    *(
        "",
        "null",
        "true",
        "forever",
        "Gi",
        "m",
        "h",
        "e",
        "x",
        "..",
        "---\n",
        "<<: ",
        "&a ",
        "*a",
        "!!int ",
        "[]",
        "{}",
    ),
]

CLUSTER = to_instance(
    {
        "queues": {"lab": {"max": 8}},
        "nodes": [{"name": "big", "count": 2, "gpus": 8, "gpu_type": "A", "cpu": 64, "memory": "1Ti", "price": 9}],
        "jobs": [{"name": "a", "gpus": 1, "count": 2}],
    }
)
YAML = """now: 2031-05-01T09:00:00Z
x-base: &base {cpu: 4, memory: 64 GiB, labels: {zone: a}}
nodes:
  - {<<: *base, name: a, count: 2, gpus: 2, price: $2.48}
---
jobs:
  - name: "b"
    deadline: 2031-05-01 18:00 +02:00
    runtime: 1h30m
    running: {replicas: [{node: a-0}]}
"""
JSON = json.dumps({"nodes": [{"name": "a", "cpu": "4", "price": 1.5}], "jobs": [{"name": "b", "gpus": 1}]}, indent=1)
SACCT = (
    "JobID|User|Submit|Start|End|Elapsed|Timelimit|AllocTRES\n"
    "7_1|al|2031-05-01T09:00:00|2031-05-01T09:01:00|Unknown|1-02:00:00|30:00|cpu=4,mem=16G,node=2,gres/gpu:a=2\n"
)
SACCT_BY_WIDTH = (
    "JobID Submit     ElapsedRaw ReqTRES\n----- ---------- ---------- -------\n1     2031-05-01 60         cpu=4\n"
)
MATCH = [{"key": "rack", "operator": "Gt", "values": ["7"]}, {"key": "zone", "operator": "In", "values": ["a"]}]
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NODE = {
    "metadata": {"name": "n", "labels": {"rack": "8", "zone": "a"}},
    "status": {"allocatable": {"cpu": "3500m", "memory": "16Gi", "nvidia.com/gpu": "2"}},
}
POD = {
    "metadata": {"name": "p", "annotations": {"berth/runtime": "A=1h,B=2h", "berth/deadline": "2031-05-01T18:00:00Z"}},
    "spec": {
        "containers": [{"name": "c", "resources": {"requests": {"cpu": "1e0", "nvidia.com/gpu": 1}}}],
        "affinity": {
            "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": MATCH}]}},
            "podAntiAffinity": {REQUIRED: [{"topologyKey": "zone", "labelSelector": {"matchExpressions": MATCH[1:]}}]},
        },
    },
}
DUMP = json.dumps([{"apiVersion": "v1", "kind": "Node"} | NODE, {"apiVersion": "v1", "kind": "Pod"} | POD])


def damaged(text, rng):
    tokens = TOKENS.findall(text)
    numbers = [at for at, token in enumerate(tokens) if token.isdigit()]
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        at, how = rng.randrange(len(tokens)), rng.random()
        if how < 0.35 and numbers:
            tokens[rng.choice(numbers)] = rng.choice(ODD_NUMBERS)
        elif how < 0.8:
            tokens[at] = rng.choice(("", tokens[at])) + rng.choice(ODD_TEXTS)
        else:
            tokens[at] = "".join(tokens[(start := rng.randrange(len(tokens))) : start + rng.randint(1, 6)])[:6000]
    return "".join(tokens)


def sound(instance):
    assert all(warning.isprintable() for warning in instance.warnings)
    json.dumps(instance.to_document(), allow_nan=False)


def in_field(section, field):
    return lambda text: sound(to_instance({"now": "2031-05-01T09:00:00Z", section: [{"name": "a", field: text}]}))


def saved(text):
    Path("table.csv").write_text(text, encoding="utf-8")
    return "table.csv"


def read_dump(text):
    dumps = Dumps()
    dumps.add(text.encode(), "dump.json")
    sound(dumps.read(Settings()).instance)


def read_selector(text):
    device = {"attributes": {"v": {"version": "1.2.3-rc.1"}}, "capacity": {"memory": {"value": "80Gi"}}}
    try:
        selects(text, view_of("d", device))
    except SelectorError as error:
        raise InputError(str(error)) from None


def read_goal(text):
    assert not any(math.isnan(bound.amount) or bound.amount < 0 for bound in parse_goal(text).bounds)


def read_offers(text):
    json.dumps([offer.node() for offer in read_prices(saved(text))], allow_nan=False)


def read_phrases(text):
    scenario = parse_scenario(text)
    assert all(map(str, scenario.changes))
    sound(apply(CLUSTER, scenario))


def replayable(text):
    sound(trace_instance(read_trace("trace.csv", data=text.encode()), CLUSTER))


PARSERS = {
    "quantities": (in_field("nodes", "memory"), ["1.5Gi", "500m", "12e3", "1 024,5 MB"]),
    "money": (in_field("nodes", "price"), ["$2.48", "1.234,50 €/h"]),
    "durations": (in_field("jobs", "runtime"), ["1h30m", "1.5 hours", "2-01:30:00", "P1DT90M"]),
    "times": (in_field("jobs", "deadline"), ["2031-05-01T18:00:00.5+02:00", "1 May 2031 6:00 pm UTC"]),
    "documents": (lambda text: sound(parse(text.encode())), [YAML, JSON]),
    "policies": (lambda text: parse_policy(text.encode()), ["wait: 2h\nlimits: {spend: $9, sla: {times_least: 1.1}}"]),
    "nodes": (
        lambda text: sound(read_tables(nodes=saved(text))),
        ["Name,Count,Memory (GiB),GPUs,Price $/h\na,2,340,4,14.00\n"],
    ),
    "jobs": (
        lambda text: sound(read_tables(jobs=saved(text))),
        ["Job;GPUs;Runtime (h);Deadline;Spot OK\na;0,5;1,5;3h;no\n"],
    ),
    "prices": (read_offers, ["machine_type,gpu,gpus,vcpus,ram_gb,region,usd_hour\nm,A,1,12,85,eu,3.67\n"]),
    "traces": (
        replayable,
        [
            "name;arrives;runtime;gpus;memory;priority;deadline\na;0;1h;2;16Gi;-1;90\nb;1,5;00:10:00;0,5;;;\n",
            "timestamp,duration,num_gpus,gpu_time,cluster\n2017-10-03 01:02:03,60.5,16,1,a\n",
            "job_id,user,tenant,submit_time,num_chips,num_nodes,duration_s\n1,u,t,5000000,16,2,60\n",
        ],
    ),
    "sacct": (replayable, [SACCT, SACCT_BY_WIDTH]),
    "phrases": (
        read_phrases,
        [
            "add 2 big spot=true labels.zone='b c'; price +20% gpu_type=A",
            "lose 1 'big-*'; demand x1.5; risk 0.1 big",
            "quota lab max=16 guaranteed_types.A=8; policy weights.cost=2 ranking=[waiting]",
        ],
    ),
    "sweeps": (lambda text: grid([text]), ["add {0,2} big; demand x{1..2..0.5}"]),
    "goals": (read_goal, ["least bill with 99% of deadlines met and p95 wait under 30m, bill at most 5% higher"]),
    "kubernetes": (read_dump, [DUMP]),
    "selectors": (
        read_selector,
        [
            "device.capacity['d'].memory.compareTo(quantity('40Gi')) >= 0 && device.driver.matches('^[a-z]+$')",
            'cel.bind(v, device.attributes["d"].v, v.major() == 1 && v.isLessThan(semver("1.10.0"))) // new',
        ],
    ),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_is_read_or_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    read, originals = PARSERS[name]
    for original in originals:
        read(original)
    for seed in seeds(40):
        text = damaged(originals[seed % len(originals)], random.Random(f"{name} {seed}"))
        try:
            read(text)
        except InputError as error:
            assert str(error).replace("\n", "").isprintable(), text
        except Exception as error:
            error.add_note(f"on {text!r}")
            raise
