import gzip
import json
import random

import pytest

from instances import decoding, samples
from instances.errors import InputError
from instances.generator import generate
from instances.reading import decode, load, parse, parse_plan, to_instance
from tests.instances.helpers import read, refusal

AS_YAML = "nodes:\n  - {name: nœud-東京, cpu: 2}\n"
AS_JSON = '{"nodes": [{"name": "nœud-東京", "cpu": 2}]}'


@pytest.mark.parametrize("text", [AS_YAML, AS_JSON, AS_JSON.replace("2}", "2,}"), f"---\n{AS_YAML}---\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_content_decides_the_format(text, encoding, pack):
    [node] = parse(pack(text.replace("\n", "\r\n").encode(encoding))).nodes
    assert (node.name, node.cpu) == ("nœud-東京", 2)


def test_yaml_words_that_look_like_other_things_stay_text():
    document = decode(b"[no, on, 010, 1:30, 2031-05-01, 1e3, '1', !!str 2, 3, -0.5, true, ~, {4090: x}]")
    assert document == ["no", "on", "010", "1:30", "2031-05-01", "1e3", "1", "2", 3, -0.5, True, None, {"4090": "x"}]


def test_yaml_merges_give_way_to_a_maps_own_keys():
    instance = read("nodes: [&base {name: a, cpu: 4, gpus: 1}, {name: b, <<: *base, gpus: 2}]")
    assert [(node.name, node.cpu, node.gpus) for node in instance.nodes] == [("a", 4, 1), ("b", 4, 2)]


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
REFUSED = {
    "empty": ("", "is empty"),
    "only a comment": ("# nothing\n", "is empty"),
    "a list": ("[]", "the document must be a map, not a list"),
    "duplicate in JSON": ('{"jobs": [],\n"jobs": []}', 'line 2, column 1: duplicate key "jobs"'),
    "duplicate in YAML": ("jobs: []\njobs: []", 'line 2, column 1: duplicate key "jobs"'),
    "cut short": ('{"jobs": [', "not valid JSON: the file ends"),
    "unclosed": ("jobs: [{name: a\nnodes: []", "starts on line 1"),
    "tabs": ("jobs:\n\t- name: a", "line 2: indent with spaces, not tabs"),
    "fence": ("```yaml\njobs: []\n```", "line 1: remove the Markdown fence"),
    "slashes": ('// jobs\n{\n  "jobs": []\n}', "line 1: a comment starts with #"),
    "no-break space": ("version:\xa01\njobs: []", "line 1: has a no-break space"),
    "two documents": ("jobs: []\n---\n[]", "must all be maps; number 2 is a list"),
    "tag": ("jobs: !include jobs.yaml", 'the tag "!include" is not supported'),
    "cycle": ("jobs: &a [*a]", 'the alias "a" has no finished anchor'),
    "list as key": ("[a]: 1", "a key must be text"),
    "alias bomb": (ALIAS_BOMB, "over the limit of 5,000,000 values"),
    "deep YAML": ("a: " + "[" * 100 + "]" * 100, "nested more than 50 deep"),
    "deep JSON": ('{"a":' * 100_000, "recursion limit"),
    "control character": ("jobs: []\nnodes: [\x07]", "line 2: the character U+0007 is not allowed"),
    "Latin-1": (b"jobs:\n- name: caf\xe9", "line 2: byte 0xe9 is not UTF-8 text"),
    "UTF-16 with no mark": ("jobs: []".encode("utf-16-le"), "save the file as UTF-8"),
    "cut gzip": (gzip.compress(b"jobs: []")[:-6], "damaged or incomplete gzip"),
    "gzip twice": (gzip.compress(gzip.compress(b"{}")), "gzipped twice"),
    "too many values": (b"[" + b"0," * 5_000_001, "more than the limit of 5,000,000 values"),
    "a plan": ('{"placements": [], "objectives": {}}', "is a plan, not an instance"),
    "a manifest": ("apiVersion: v1\nkind: Pod", "is a Kubernetes object"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_no_document_is_refused(case):
    data, message = REFUSED[case]
    assert message in refusal(data)


def test_unzipping_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_BYTES", 2**16)
    assert "when unzipped" in refusal(gzip.compress(b" " * 2**20)[:-8])  # reading to the end would find it cut short


def test_a_files_faults_name_it(tmp_path):
    (path := tmp_path / "epoch.yaml").write_text("jobs: [{}]")
    for target, cause in [(path, "jobs[0].name: is missing"), (tmp_path, "cannot be read: Is a directory")]:
        with pytest.raises(InputError) as caught:
            load(target)
        assert str(caught.value) == f"{target}: {cause}"


def test_a_plan_may_have_unknown_fields_but_not_wrong_ones():
    plan = {"objectives": {}, "score": 1, "later": 1, "placements": [{"job": "a", "replicas": [{"node": "n"}]}]}
    assert parse_plan(json.dumps(plan).encode()).placements[0].job == "a"
    plan["placements"][0]["replicas"][0]["gpus"] = [0.5]
    with pytest.raises(InputError, match=r'placements\[0\] "a": replicas\[0\].gpus\[0\]: must be a whole number'):
        parse_plan(json.dumps(plan).encode())


def outcome(reader, given):
    """Anything but a usable instance or a printable refusal fails the test."""
    try:
        instance = reader(given)
    except InputError as error:
        assert all(line.isprintable() for line in str(error).split("\n"))
        return "refused"
    assert all(warning.isprintable() for warning in instance.warnings)
    assert to_instance(instance.to_document()).digest == instance.digest
    return "read"


def test_damaged_bytes_are_read_or_refused():
    rng, original = random.Random(0), samples.path("quickstart").read_bytes()
    outcomes = set()
    for _ in range(300):
        data = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 4)] = rng.choices(b"{}[]:,&*!|>'\"\\-#%@<\n\t 09.e\x1b\xc3\xff", k=2)
        outcomes.add(outcome(parse, bytes(data)))
    assert outcomes == {"read", "refused"}


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def test_any_value_in_any_place_is_read_or_refused():
    odd = [
        None,
        True,
        -1,
        0,
        0.5,
        3,
        10**400,
        1e308,
        float("nan"),
        "",
        "x\x1b",
        "\ud800",
        "gpu",
        [],
        {},
        [None],
        {1: 1},
    ]
    rng = random.Random(0)
    outcomes = set()
    for seed in range(8):
        document = generate(4, load=1.5, seed=seed, additions=["all"]).to_document()
        for holder, key in rng.sample(list(slots(document)), 100):
            before, holder[key] = holder[key], rng.choice(odd)
            outcomes.add(outcome(to_instance, document))
            holder[key] = before
    assert outcomes == {"read", "refused"}
