"""Who may ask a real service for what."""

import asyncio
import gzip
import json
import logging
import re
import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families

from api.http.errors import Refusal
from api.http.guards import connections
from api.http.guards.limits import LimitedBody
from api.http.settings import Settings
from api.http.watching.logs import JsonLines, TextLines
from tests.api.conftest import EPOCH, serving

WRITE, READ, LATER = (f"{word}-0123456789abcdefghijklmn" for word in ("write", "read", "later"))
TOKENS = f"ops write {WRITE}\nviewer read {READ}  # the wall screen\n"
LIMITS = ("--max-body=20k", "--max-unpacked=50k", "--max-time-limit=2", "--max-work-limit=9", "--body-timeout=0.5")


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def refusal(answer):
    return answer.status_code, answer.json()["code"]


def raw(served, text):
    """Everything that the service says before it closes the connection."""
    with socket.create_connection(("127.0.0.1", served.client.base_url.port), timeout=60) as connection:
        connection.sendall(text.encode())
        return connection.makefile("rb").read().decode()


@pytest.fixture(scope="module")
def token_file(tmp_path_factory):
    (path := tmp_path_factory.mktemp("secrets") / "tokens").write_text(TOKENS)
    return path


@pytest.fixture(scope="module")
def guarded(token_file):
    with serving("--tokens", token_file, *LIMITS, headers=bearer(WRITE)) as served:
        yield served
    assert served.process.returncode == 0


def operations(served):
    paths = served.client.get("/openapi.json").json()["paths"]
    return [(method.upper(), path, each) for path, methods in paths.items() for method, each in methods.items()]


def test_every_route_asks_for_the_token_that_the_document_says(guarded):
    free, readable = set(), set()
    for method, path, operation in operations(guarded):
        nobody = guarded.client.request(method, path, headers={"Authorization": ""})
        assert (nobody.status_code == 401) == bool(operation["security"]), path
        if nobody.status_code != 401:
            free.add(path)
        if method != "GET" and guarded.client.request(method, path, headers=bearer(READ)).status_code != 403:
            readable.add(path)
    assert (free, readable) == ({"/healthz", "/readyz"}, {"/v1/check", "/v1/explain"})


def test_the_pages_are_open_but_their_data_is_not(guarded):
    statuses = {
        path: guarded.client.get(path, headers={"Authorization": ""}).status_code
        for path in ("/ui/epochs", "/ui/data/anything", "/ui/%64ata/anything", "/nowhere")
    }
    assert list(statuses.values()) == [200, 401, 401, 401]


@pytest.mark.parametrize(
    "header", [f"Bearer {WRITE[:-1]}", f"Bearer {WRITE}x", f"Basic {WRITE}", "Bearer", b"Bearer \xe9"]
)
def test_a_wrong_token_is_challenged(guarded, header):
    answer = guarded.client.get("/v1/status", headers={"Authorization": header})
    assert refusal(answer) == (401, "unauthorized")
    assert answer.headers["www-authenticate"].startswith("Bearer")


def test_the_status_names_the_caller(guarded):
    status = guarded.client.get("/v1/status", headers=bearer(READ)).json()
    assert (status["caller"], status["may_write"], status["store"]["ok"]) == ("viewer", False, True)
    assert (status["limits"]["body_bytes"], status["ready"]) == (20_000, True)


def test_tokens_rotate_and_a_faulty_file_changes_nothing(guarded, token_file):
    def status(secret):
        return guarded.client.get("/v1/status", headers=bearer(secret))

    token_file.write_text(f"ops write {WRITE}\nviewer read {LATER}\n")
    guarded.until(lambda: status(LATER).is_success)
    assert status(READ).status_code == 401
    token_file.write_text(f"ops {WRITE} write\n")
    guarded.until(lambda: not status(LATER).json()["tokens"]["current"])
    token_file.write_text("# nobody\n")
    guarded.until(lambda: status(WRITE).status_code == 401)
    token_file.write_text(TOKENS)
    guarded.until(lambda: status(READ).is_success)
    assert "earlier tokens hold" in guarded.log
    assert not re.search("|".join((WRITE, READ, LATER)), guarded.log)


def test_limits_on_time_and_work(guarded):
    for query in ("time_limit=2.1", "work_limit=10", "time_limit=1&time%5Flimit=3"):
        answer = guarded.client.post(f"/v1/solve?{query}", json=EPOCH)
        assert refusal(answer) == (422, "bad_input")
        assert "on this service" in answer.json()["detail"]
    assert guarded.client.post("/v1/solve?work_limit=9&solver=greedy", json=EPOCH).is_success


def test_limits_on_size(guarded):
    def padded(size):
        return json.dumps(EPOCH).encode().ljust(size)

    assert guarded.client.post("/v1/solve", content=padded(20_000)).is_success
    for body in (padded(20_001), iter([padded(15_000), b" " * 15_000])):
        assert refusal(guarded.client.post("/v1/solve", content=body)) == (413, "too_large")
    assert guarded.client.post("/v1/solve", content=gzip.compress(padded(50_000))).is_success
    assert "unzipped" in guarded.client.post("/v1/solve", content=gzip.compress(padded(50_001))).json()["detail"]


def test_a_stalled_body_and_a_garbled_request_get_a_failure(guarded):
    head = f"POST /v1/solve HTTP/1.1\r\nHost: berth\r\nAuthorization: Bearer {WRITE}\r\nContent-Length: 9\r\n\r\n"
    for text, status, code in ((head + "{", "408", "too_slow"), ("hello\r\n\r\n", "400", "bad_request")):
        answer = raw(guarded, text)
        assert (answer.split()[1], json.loads(answer.partition("\r\n\r\n")[2])["code"]) == (status, code)


def test_a_body_that_trickles_runs_out_of_time():
    async def trickle():
        await asyncio.sleep(0.01)
        return {"type": "http.request", "body": b" ", "more_body": True}

    async def read():
        receive = LimitedBody(trickle, {}, Settings(body_timeout=0.1))
        for _ in range(100):
            await receive()

    with pytest.raises(Refusal, match="too slowly"):
        asyncio.run(read())


def test_a_connection_whose_headers_never_end_is_closed(monkeypatch):
    from uvicorn import Config
    from uvicorn.server import ServerState

    async def stall():
        config = Config(lambda scope, receive, send: None, log_config=None)
        loop = asyncio.get_running_loop()
        async with await loop.create_server(
            lambda: connections.Connection(config, ServerState(), {}), "127.0.0.1"
        ) as own:
            reader, writer = await asyncio.open_connection(*own.sockets[0].getsockname())
            writer.write(b"GET / HTTP/1.1\r\n")
            said = await asyncio.wait_for(reader.read(), 20)
            writer.close()
            return said

    monkeypatch.setattr(connections, "HEAD_SECONDS", 0.2)
    assert asyncio.run(stall()) == b""


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({}, "bad_input"),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://proxy.example"}, "bad_input"),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, "bad_input"),
        ({"Origin": "http://proxy.example", "X-Forwarded-Host": "proxy.example"}, "bad_input"),
        ({"Host": "[::1]:9"}, "bad_input"),
        ({"Host": "berth.batch.svc.cluster.local:8080"}, "bad_input"),
        ({"Sec-Fetch-Site": "cross-site"}, "cross_site"),
        ({"Sec-Fetch-Site": "same-site"}, "cross_site"),
        ({"Host": "localhost:9", "Origin": "http://localhost:10"}, "cross_site"),
        ({"Origin": "null"}, "cross_site"),
        ({"Host": "other.example", "Origin": "http://other.example"}, "unknown_host"),
        ({"Host": "localhost.other.example"}, "unknown_host"),
        ({"Host": "127.0.0.1.other.example"}, "unknown_host"),
    ],
)
def test_only_the_services_own_pages_reach_a_route(service, headers, code):
    assert service.client.post("/v1/solve", content="", headers=headers).json()["code"] == code


def test_other_sites_may_link_to_it_but_not_read_it(service):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document", "Origin": "https://other.example"}
    for path in ("/ui/epochs", "/v1/status", "/nowhere"):
        answer = service.client.get(path, headers=link)
        assert answer.status_code != 403
        assert "frame-ancestors 'none'" in answer.headers["content-security-policy"]
        assert answer.headers["x-content-type-options"] == "nosniff"
        assert "access-control-allow-origin" not in answer.headers
    assert refusal(service.client.get("/v1/status", headers=link | {"Sec-Fetch-Dest": "image"})) == (403, "cross_site")
    assert refusal(service.client.get("/v1/status", headers={"Host": "other.example"})) == (403, "unknown_host")
    assert service.client.get("/healthz", headers={"Host": "other.example"}).is_success


def test_with_tokens_any_name_will_do(guarded):
    assert guarded.client.get("/v1/status", headers={"Host": "berth.example"}).is_success


def test_metrics_count_by_route_and_phase(guarded):
    def sample(name, **labels):
        families = text_string_to_metric_families(guarded.client.get("/metrics").text)
        found = (each for family in families for each in family.samples)
        return sum(each.value for each in found if each.name == name and labels.items() <= each.labels.items())

    watched = [
        ("berth_http_requests_total", {"route": "/v1/epochs/{id}", "status": "200"}),
        ("berth_phase_seconds_count", {"kind": "solve", "phase": "solve"}),
        ("berth_plan_gap_count", {}),
    ]
    before = [sample(name, **labels) for name, labels in watched]
    guarded.client.post("/v1/solve", json=EPOCH)
    epoch = guarded.until(lambda: guarded.client.get("/v1/epochs").json()["epochs"])[0]["id"]
    guarded.client.get(f"/v1/epochs/{epoch}")
    assert [sample(name, **labels) - 1 for name, labels in watched] == before
    assert (sample("berth_store_up"), sample("berth_plan_jobs", fate="waiting")) == (1, 1)
    assert sample("berth_workers", lane="epoch") > 0
    assert epoch not in guarded.client.get("/metrics").text


def test_a_request_is_one_line_of_the_log(guarded):
    answer = guarded.client.get(f"/a%0Ab%1B[2J?token={READ}", headers={"X-Request-Id": "trace-1"})
    guarded.until(lambda: "trace-1" in guarded.log)
    lines = [json.loads(line) for line in guarded.log.splitlines()[1:]]
    (line,) = [each for each in lines if each.get("request") == answer.headers["x-request-id"]]
    assert (line["path"], line["status"], line["caller"]) == ("/a\nb\x1b[2J", 404, "ops")
    assert READ not in guarded.log
    assert re.fullmatch(
        "[0-9a-f]{16}", guarded.client.get("/", headers={"X-Request-Id": "a b"}).headers["x-request-id"]
    )


@pytest.mark.parametrize("form", [JsonLines, TextLines])
def test_users_text_stays_text_in_the_log(form):
    line = form().format(logging.makeLogRecord({"msg": "a\nb\x1b[2J", "levelname": "INFO", "label": "c\r\u202ed"}))
    assert line.isprintable()
    assert "label" in line


def test_the_document_has_one_error_form_and_unique_names(guarded):
    found = [each for *_, each in operations(guarded)]
    names = [each["operationId"] for each in found]
    assert len(set(names)) == len(names)
    assert {"solve_epoch", "find_front", "check_plan", "explain_job", "get_status"} <= set(names)
    errors = [answer for each in found for status, answer in each["responses"].items() if status >= "400"]
    assert {each["content"]["application/json"]["schema"]["$ref"] for each in errors} == {
        "#/components/schemas/Failure"
    }


def test_a_wrong_method_is_told_all_the_right_ones(service):
    assert service.client.post("/v1/active-policy").headers["allow"] == "GET, PUT, DELETE"
