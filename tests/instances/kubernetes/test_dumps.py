import json

import pytest
import yaml

from api.cli import main
from instances.errors import InputError
from instances.importers.kubernetes.dumps import Dumps
from instances.importers.kubernetes.settings import Settings, load_settings
from instances.reading import load
from tests.kube.objects import node, pod

ITEMS = [node("n"), pod("ours"), pod("running", node="n", scheduler="default-scheduler")]
THEIRS = pod("theirs", scheduler="default-scheduler")


def listed(items, kind="List"):
    return {"apiVersion": "v1", "kind": kind, "items": items}


def imported(*texts, **options):
    dumps = Dumps()
    for index, text in enumerate(texts):
        dumps.add(text.encode(), f"dump{index}")
    return dumps.read(Settings(), **options)


def bare(item):
    return {key: value for key, value in item.items() if key not in ("apiVersion", "kind")}


@pytest.mark.parametrize(
    "texts",
    [
        [yaml.safe_dump(listed(ITEMS))],
        [yaml.safe_dump_all([*ITEMS, None])],
        [json.dumps(item) for item in reversed(ITEMS)],
        ["\n".join(json.dumps(item, indent=4) for item in ITEMS)],
        ["\n---\n".join(map(json.dumps, ITEMS))],
        [json.dumps(ITEMS), json.dumps(listed(None))],
        [json.dumps(listed([bare(ITEMS[0])], "NodeList")), json.dumps(listed(list(map(bare, ITEMS[1:])), "PodList"))],
        [json.dumps(node("n", 1)), json.dumps(listed(ITEMS))],
    ],
)
def test_every_form_of_dump_gives_the_same_instance(texts):
    assert imported(*texts).instance.digest == imported(json.dumps(listed(ITEMS))).instance.digest


@pytest.mark.parametrize(
    ("items", "name", "pending"),
    [
        ([*ITEMS, THEIRS], None, ["ours"]),
        ([ITEMS[0], THEIRS], None, ["theirs"]),
        ([*ITEMS, THEIRS], "default-scheduler", ["theirs"]),
        ([*ITEMS, THEIRS], "*", ["ours", "theirs"]),
    ],
)
def test_whose_pods_are_placed(items, name, pending):
    jobs = imported(json.dumps(items), scheduler_name=name).instance.jobs
    assert [job.name.removeprefix("default/") for job in jobs if not job.running] == pending


def test_now_is_the_latest_time_in_the_dumps_unless_it_is_given():
    host = node("n")
    host["status"]["conditions"][0]["lastHeartbeatTime"] = "2026-01-01T00:05:00Z"
    text = json.dumps([host, pod("p")])
    assert imported(text).instance.jobs[0].waited == 300
    assert imported(text, now="2026-01-01T01:00:00Z").instance.jobs[0].waited == 3600


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("NAME STATUS\nn Ready\n", "dump0: is not a Kubernetes object"),
        ("nodes: []", "it has no `kind`"),
        ("", "is empty"),
        ('{"kind": "List", "items": [', "line 1"),
        (json.dumps(listed([node("n"), {"kind": "Pod"}])), "items[1].metadata.name: is missing"),
        (json.dumps(node("n") | {"spec": []}), "spec: must be a map"),
        (json.dumps(pod("p")), "kubectl get nodes"),
    ],
)
def test_a_bad_dump_is_refused_with_the_place(text, words):
    with pytest.raises(InputError) as error:
        imported(text)
    assert words in str(error.value)


def test_the_command_tells_what_it_left_out(tmp_path, capfd, monkeypatch):
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}}
    odd = [pod("bad", annotations={"berth/runtime": "soon"}), node("broken", cpu="many"), service, THEIRS]
    dump, config, output = (tmp_path / name for name in ("dump.json", "config.yaml", "epoch.json"))
    dump.write_text(json.dumps(listed(ITEMS + odd)))
    config.write_text("nodes: [{price: 3}]")
    monkeypatch.setattr(
        "sys.argv", ["berth", "import", "kubernetes", str(dump), f"--config={config}", f"--output={output}"]
    )
    with pytest.raises(SystemExit, match="0"):
        main()
    told = capfd.readouterr().err
    for words in ("Service (1)", "1 pod pending with", '"default/bad" is left out', '"broken" takes nothing new'):
        assert words in told
    assert {each.name: each.price for each in load(output).nodes if each.takes_new_work} == {"n": 3}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("pool: {}", 'pool: unknown field; did you mean "pools"?'),
        ("nodes: [{price: -1}]", "nodes[0].price: must be 0 or more"),
        ("pools: {a: {max: 2, allocatable: {cpu: 1}}}", "pools.a: needs `labels`"),
        ("pools: {a: {max: 2.5, labels: {a: b}, allocatable: {cpu: 1}}}", "pools.a.max: must be a whole number"),
        ("pools: {a: {max: 2, labels: {a: b}, allocatable: {gpus: 1}}}", "nvidia.com/gpu"),
        ("pools: {a: {max: 2, labels: {a: b}, allocatable: {nvidia.com/gpu: 5000}}}", "pools.a"),
        ("topology: [zone, zone]", 'topology[1]: "zone" is listed twice'),
    ],
)
def test_a_bad_config_is_refused_with_the_place(tmp_path, text, words):
    (path := tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError) as error:
        load_settings(path)
    assert str(error.value).startswith(str(path))
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("text", "ageing", "reservations"),
    [
        ("# nothing yet\n", 3600, True),
        ("policy: {wait: 2h}", 3600, True),
        ("policy: {ageing: null, reservations: false}", None, False),
    ],
)
def test_ageing_and_reservations_are_on_unless_turned_off(tmp_path, text, ageing, reservations):
    (path := tmp_path / "config.yaml").write_text(text)
    policy = load_settings(path).policy
    assert (policy.ageing, policy.reservations) == (ageing, reservations)
