import gzip
import json
import re
from datetime import timedelta, timezone
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from instances import samples
from instances.reading import load, parse, to_instance
from tests.api.conftest import BEST_PLACES, EPOCH, TRADE, places

UNKNOWN = "sha256:" + "0" * 64


def saved(service, path):
    """As `curl -OJ` would: it asks for no compression, and takes the name that it is given."""
    with build_opener(ProxyHandler({})).open(service.url + path) as answer:
        assert answer.headers["Content-Encoding"] is None
        file = Path(answer.headers.get_filename())
        file.write_bytes(answer.read())
    return file


def test_pages_hold_each_epoch_once_while_more_are_added(service, client, label):
    def solved():
        return service.client.post("/v1/solve", params={"label": label}, json=EPOCH).headers["Berth-Epoch"]

    def page(**query):
        found = service.client.get("/v1/epochs", params={"label": label, "limit": 2} | query).json()
        return [epoch["id"] for epoch in found["epochs"]], found["next"]

    made = [solved() for _ in range(4)][::-1]
    first, cursor = page()
    solved()
    assert (first, page(before=cursor)) == (made[:2], (made[2:], None))

    since = client.epoch(made[1]).created.astimezone(timezone(timedelta(hours=-7)))
    assert [epoch.id for epoch in client.epochs(label=label, since=since)][1:] == made[:2]
    assert not list(client.epochs(label=label, instance=UNKNOWN))


def test_the_client_turns_the_pages(client, label, monkeypatch):
    monkeypatch.setattr("optimizer.client.calls._PAGE", 2)
    for _ in range(5):
        client.solve(EPOCH, solver="greedy", label=label)
    client.solve(EPOCH, solver="greedy", label=label, keep=False)
    ids = [epoch.id for epoch in client.epochs(label=label)]
    assert ids == sorted(set(ids), reverse=True) and len(ids) == 5
    assert [epoch.id for epoch in client.epochs(label=label, limit=3)] == ids[:3]


@pytest.mark.parametrize(
    "query", ["limit=0", "before=%00", "label=%00", "since=soon", "since=0001-01-01T00:00:00%2B10:00", "limt=3"]
)
def test_a_bad_query_for_a_list(service, query):
    answer = service.client.get(f"/v1/epochs?{query}")
    assert answer.status_code == 422
    assert query.partition("=")[0] in answer.json()["detail"]


def test_the_command_line_checks_what_is_downloaded(service, client, label, berth):
    client.solve(samples.path("quickstart"), solver="greedy", label=label)
    client.pareto(TRADE, "cost,completion", label=label)
    [epoch], [front] = client.epochs(label=label), client.fronts(label=label)
    for instance, result in ((epoch.instance, f"plans/{epoch.plan}"), (front.instance, f"fronts/{front.front}")):
        files = saved(service, f"/v1/instances/{instance}"), saved(service, f"/v1/{result}")
        assert re.fullmatch(r"(plan|front)-[0-9a-f]{12}\.json", files[1].name)
        assert load(files[0]).digest == instance
        assert berth("check", *files).code == 0


@pytest.mark.parametrize(
    ("accepted", "encoding"), [("gzip, deflate, br", "gzip"), ("identity", None), ("br, gzip;q=0", None)]
)
def test_a_download_is_gzipped_only_on_its_way(service, client, label, accepted, encoding):
    file = json.dumps({"jobs": [{"name": label[3:35], "gpus": 1}]}).encode()
    digest = client.upload(gzip.compress(file))
    answer = service.client.get(f"/v1/instances/{digest}", headers={"Accept-Encoding": accepted})
    assert (answer.content, answer.headers.get("Content-Encoding")) == (file, encoding)
    assert answer.headers["Content-Type"] == "application/json"


def test_yaml_is_downloaded_under_a_name_that_says_so(service, client, label, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = f"# mine\njobs:\n- name: j{label[3:35]}\n  gpus: 1\n".encode()
    file = saved(service, f"/v1/instances/{client.upload(text)}")
    assert (file.suffix, load(file)) == (".yaml", parse(text))


def test_an_upload_says_what_it_found(service):
    doubtful = EPOCH | {"jobs": [{"name": "odd", "gpus": 1, "gpu_types": ["H999"]}]}
    found = service.client.post("/v1/instances", json=doubtful).json()
    assert (found["digest"], found["nodes"], found["jobs"]) == (to_instance(doubtful).digest, 2, 1)
    assert "H999" in found["warnings"][0]
    assert service.client.post("/v1/instances", content=b"nodes: [").status_code == 422


def test_a_stored_instance_stands_for_a_body(client):
    digest = client.upload(EPOCH)
    plan = client.solve(digest)
    assert places(plan.to_document()) == BEST_PLACES
    assert client.check(digest, plan).valid
    assert client.explain(digest, "giant", plan=plan).outcome == "waiting"
    assert client.instance(digest) == to_instance(EPOCH)


@pytest.mark.parametrize("path", [f"instances/{UNKNOWN}", f"plans/{UNKNOWN}", f"fronts/{UNKNOWN}", "epochs/none"])
def test_what_is_not_stored(service, path):
    answer = service.client.get(f"/v1/{path}")
    assert (answer.status_code, answer.json()["code"]) == (404, "not_found")
