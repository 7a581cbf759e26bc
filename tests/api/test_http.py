import gzip
import json
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import yaml

from instances.generator import generate
from instances.limits import MAX_BYTES
from tests.api.conftest import (
    BERTH,
    BEST_PLACES,
    BEST_SCORE,
    EPOCH,
    ON_THE_THIRD_TWIN,
    OVER_ITS_LIMIT,
    TRADE,
    TRADE_POINTS,
    TWINS,
    places,
    points,
)


@pytest.fixture(scope="module")
def client():
    command = [BERTH, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.fullmatch(r"Serving on (\S+)\n", server.stderr.readline())[1]
            with ThreadPoolExecutor(1) as pool, httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                log = pool.submit(server.stderr.read)
                try:
                    yield client
                finally:
                    server.terminate()
                    server.wait(timeout=60)
            assert not re.search("Traceback|Warning", log.result())
        finally:
            server.kill()


def test_alive_at_once_and_ready_when_warm(client):
    assert client.get("/healthz").status_code == 200
    while (answer := client.get("/readyz")).status_code == 503:
        assert (answer.json()["code"], answer.headers["retry-after"]) == ("not_ready", "1")
        time.sleep(0.1)
    assert answer.json() == {"status": "ready"}


@pytest.mark.parametrize(
    "encode", [json.dumps, yaml.safe_dump, lambda epoch: gzip.compress(json.dumps(epoch).encode())]
)
def test_solve(client, encode):
    plan = client.post("/v1/solve", content=encode(EPOCH)).json()
    assert (places(plan), plan["status"]) == (BEST_PLACES, "optimal")


def test_parameters_reach_the_solver(client):
    settings = {"solver": "greedy", "time_limit": 1, "work_limit": 0.1, "seed": 3, "gap": 0.5, "threads": 1}
    assert client.post("/v1/solve", json=EPOCH, params=settings).json()["solver"]["name"] == "greedy"


def test_the_previous_plan_breaks_ties(client):
    plan = client.post("/v1/solve", json={"instance": TWINS, "previous": ON_THE_THIRD_TWIN}).json()
    assert places(plan) == {"job": "twin-2"}


def test_an_empty_epoch_is_a_plan(client):
    assert client.post("/v1/solve", json={}).json()["placements"] == []


def test_an_unmet_limit_comes_with_the_nearest_plan(client):
    answer = client.post("/v1/solve", json=OVER_ITS_LIMIT)
    assert (answer.status_code, answer.json()["code"]) == (422, "limit_unmet")
    assert answer.json()["plan"]["unmet_limits"] == [{"name": "spend", "limit": 2, "value": 3}]


def test_check(client):
    plan = client.post("/v1/solve", json=EPOCH).json()
    assert client.post("/v1/check", json={"instance": EPOCH, "plan": plan}).json()["valid"]
    verdict = client.post("/v1/check", json={"instance": EPOCH, "plan": plan | {"score": 1}}).json()
    assert (verdict["valid"], verdict["faults"][0]["place"]) == (False, "score")
    assert verdict["score"] == pytest.approx(BEST_SCORE)


def test_pareto_gives_a_front_that_check_takes(client):
    front = client.post("/v1/pareto?objectives=cost,completion&solver=exact&time_limit=60", json=TRADE).json()
    assert (points(front), front["complete"], front["knee"]) == (TRADE_POINTS, True, 1)
    for key in ("front", "plan"):
        assert client.post("/v1/check", json={"instance": TRADE, key: front}).json()["valid"]
    assert client.post("/v1/check", json={"instance": TRADE, "front": front, "plan": front}).status_code == 422
    front["plans"].append(front["plans"][0])
    faults = client.post("/v1/check", json={"instance": TRADE, "front": front}).json()["faults"]
    assert [fault["path"] for fault in faults] == [["plans", 3]]


def test_parameters_reach_the_front_solver(client):
    settings = {"objectives": ["cost", "completion"], "solver": "nsga2", "device": "cpu", "work_limit": 0.1}
    front = client.post("/v1/pareto", json={"instance": TRADE}, params=settings | {"max_plans": 2, "seed": 3}).json()
    assert (points(front), front["solver"]["name"]) == (TRADE_POINTS[::2], "nsga2")


def test_explain_takes_the_job_from_the_query_or_the_body(client):
    assert client.post("/v1/explain?job=giant", json=EPOCH).json()["reason"]["code"] == "replica_too_large"
    plan = client.post("/v1/solve", json=EPOCH).json()
    placed = client.post("/v1/explain", json={"instance": EPOCH, "job": "tune", "plan": plan}).json()
    assert placed["runner_up"]["nodes"] == ["slow"]


BAD_JOB = {"jobs": [{"name": "train", "gpus": 1.5}]}


@pytest.mark.parametrize(
    ("route", "body", "message"),
    [
        ("solve", BAD_JOB, 'jobs[0] "train": gpus: must be a whole number'),
        ("solve", {"instance": BAD_JOB}, 'instance: jobs[0] "train": gpus'),
        ("solve", {"instance": EPOCH, "previos": {}}, 'did you mean "previous"?'),
        ("solve", '{"nodes": [', "line 1"),
        ("solve", "", "body: is empty"),
        ("solve", {"jobs": [{"name": "j", "roles": [{"name": "r", "gpu_types": ["T4"]}]}]}, "belongs on the job"),
        ("solve", '{"nodes": [{"name": "a", "price": NaN}]}', 'nodes[0] "a": price'),
        ("solve?time_limit=-1", EPOCH, "time_limit: must be greater than or equal to 0"),
        ("solve?time_limit=inf", EPOCH, "time_limit"),
        ("solve?timelimit=1", EPOCH, "timelimit: unknown parameter"),
        ("solve?solver=cpsta", EPOCH, "cpsat"),
        ("pareto", EPOCH, "objectives: field required"),
        ("pareto?objectives=cost", EPOCH, "objectives: a front needs 2 to 6"),
        ("pareto?objectives=cost,cost", EPOCH, "named twice"),
        ("pareto?objectives=cost,completon", EPOCH, 'did you mean "completion"?'),
        ("pareto?objectives=cost,sla&solver=cpsat", EPOCH, "solver: unknown solver"),
        ("pareto?objectives=cost,sla&device=tpu", EPOCH, "device: unknown device"),
        ("pareto?objectives=cost,sla&max_plans=0", EPOCH, "max_plans"),
        ("check", {"instance": EPOCH, "front": EPOCH}, "front: is an instance, not a front"),
        ("check", EPOCH, "plan: is missing"),
        ("check", {"instance": EPOCH, "plan": EPOCH}, "plan: is an instance, not a plan"),
        ("explain", EPOCH, "job: is missing"),
        ("explain?job=tuen", EPOCH, 'did you mean "tune"?'),
        ("explain?job=tune", {"instance": EPOCH, "job": "render"}, "job: differs"),
    ],
)
def test_bad_input_is_named(client, route, body, message):
    answer = client.post(f"/v1/{route}", content=body if isinstance(body, str) else json.dumps(body))
    assert (answer.status_code, answer.json()["code"]) == (422, "bad_input")
    assert message in answer.json()["detail"]


def test_every_answer_has_the_warnings(client):
    nodes = [{"name": "a", "gpus": 1, "gpu_type": "A100"}]
    typo = {"nodes": nodes, "jobs": [{"name": "j", "gpus": 1, "gpu_types": ["A10O"]}]}
    plan = client.post("/v1/solve", json=typo).json()
    verdict = client.post("/v1/check", json={"instance": typo, "plan": plan}).json()
    explanation = client.post("/v1/explain?job=j&work_limit=0.1", json=typo).json()
    warning = 'jobs[0] "j": gpu_types: "A10O" is on no node; did you mean "A100"?'
    assert plan["warnings"] == verdict["warnings"] == explanation["warnings"] == [warning]
    assert verdict["valid"]
    assert "warnings" not in client.post("/v1/solve", json={"nodes": nodes}).json()


def test_a_flaw_leads_to_its_field(client):
    flaws = client.post("/v1/solve", json={"instance": BAD_JOB}).json()["flaws"]
    assert [flaw["path"] for flaw in flaws] == [["instance", "jobs", 0, "gpus"]]


def test_a_flaw_in_a_body_of_several_lines_has_its_line(client):
    body = "x-note: ignored\ninstance:\n  jobs:\n    - name: train\n      runtime: 1:30\n"
    assert [flaw["line"] for flaw in client.post("/v1/solve", content=body).json()["flaws"]] == [5]


def test_other_refusals_have_the_same_form(client):
    assert client.get("/v1/solve").json()["code"] == "method_not_allowed"
    assert client.get("/nowhere").json()["code"] == "not_found"
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        connection.sendall(
            f"POST /v1/solve HTTP/1.1\r\nHost: berth\r\nContent-Length: {MAX_BYTES + 1}\r\n\r\n".encode()
        )
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_a_long_solve_blocks_nobody_and_ends_with_its_caller(client):
    """Were it not stopped, the server would not shut down at the end of this module."""
    body = json.dumps(generate(nodes=150, load=2).to_document()).encode()
    head = f"POST /v1/solve?time_limit=3600&threads=1 HTTP/1.1\r\nHost: berth\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        connection.sendall(head.encode() + body)
        assert places(client.post("/v1/solve", json=EPOCH).json()) == BEST_PLACES
        assert client.get("/healthz").status_code == 200


def test_every_reference_in_the_openapi_document_resolves(client):
    answer = client.get("/openapi.json")
    schemas = answer.json()["components"]["schemas"]
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', answer.text))
    assert {"Instance", "SolveAnswer", "ParetoAnswer", "Front", "ExplainAnswer", "CheckAnswer"} <= named <= set(schemas)
    assert {"placements", "warnings"} <= set(schemas["SolveAnswer"]["properties"])


def test_a_port_in_use_is_bad_input(client, berth):
    ran = berth("serve", "--port", client.base_url.port)
    assert ran.code == 2
    assert "cannot listen" in ran.err
