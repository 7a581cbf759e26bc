import json
import pickle
import secrets
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from instances import samples
from instances.policy_files import to_policy
from instances.reading import load
from instances.writing import save
from optimizer import Client, InputError, ServiceError
from tests.api.conftest import EPOCH, ON_THE_THIRD_TWIN, OVER_ITS_LIMIT, TRADE, TWINS, places
from tests.api.test_manual import blocks
from tests.support.service import serving

BUSY = (429, {"Retry-After": "2"}, json.dumps({"code": "busy", "detail": "the queue is full"}))
NO_EPOCHS = (200, {}, json.dumps({"epochs": [], "next": None}))


@contextmanager
def answering(*answers):
    """Gives these answers in turn, and yields its address and those that are left."""
    left = list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = left.pop(0)
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", left
        finally:
            server.shutdown()


@pytest.fixture
def pauses(monkeypatch):
    """The client's sleeps, which take no time but move its clock."""

    class Clock(list):
        sleep = list.append

        def monotonic(self):
            return sum(self)

    monkeypatch.setattr("optimizer.client.connection.time", clock := Clock())
    return clock


def test_importing_it_loads_no_solver_and_no_server():
    code = "import sys; from optimizer import Client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "httpx" in loaded
    assert not {"numba", "numpy", "ortools", "sqlalchemy", "fastapi", "solvers"}.intersection(loaded)


def test_an_instance_in_any_form(client):
    path = samples.path("quickstart")
    instance = load(path)
    forms = (instance, instance.to_document(), path, str(path), path.read_bytes())
    assert {client.solve(form, solver="greedy").instance for form in forms} == {instance.digest}
    plan = client.solve(instance, solver="greedy")
    assert all(client.check(form, plan).valid for form in forms)


def test_typed_results(client, tmp_path):
    assert places(client.solve(TWINS, previous=ON_THE_THIRD_TWIN).to_document()) == {"job": "twin-2"}
    save(tmp_path / "front.yaml.gz", front := client.pareto(TRADE, ("cost", "completion")))
    assert front.complete and client.check(TRADE, tmp_path / "front.yaml.gz").valid
    assert client.check(EPOCH, ON_THE_THIRD_TWIN).faults[0].path == ("placements", 0)
    assert "giant" in client.explain(EPOCH, "giant").to_text()


def test_warnings_are_logged(client, caplog):
    client.solve(EPOCH | {"jobs": [{"name": "odd", "gpus": 1, "gpu_types": ["H999"]}]})
    assert "H999" in caplog.text


def test_refusals_keep_the_services_words(client):
    with pytest.raises(ServiceError, match=r'jobs\[0\] "train": gpus: must be a whole number') as raised:
        client.solve({"jobs": [{"name": "train", "gpus": 1.5}]})
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.status, error.code, error.flaws[0].path) == (422, "bad_input", ("jobs", 0, "gpus"))
    with pytest.raises(ServiceError) as raised:
        client.solve(OVER_ITS_LIMIT)
    assert (raised.value.code, raised.value.plan.unmet_limits[0].name) == ("limit_unmet", "spend")
    with pytest.raises(ServiceError, match="time_limt: unknown parameter"):
        client.solve(EPOCH, time_limt=1)
    with pytest.raises(InputError, match=r"absent\.yaml: cannot be read"):
        client.solve("absent.yaml")


def test_policies(client, label, tmp_path):
    name = f"p{label[3:35]}"
    (file := tmp_path / "policy.yaml").write_text("weights: {completion: 100}")
    hasty = client.put_policy(name, file, note="hasty", expected_version=0)
    client.put_policy(name, to_policy({"weights": {"completion": 0}}))
    with pytest.raises(ServiceError) as raised:
        client.put_policy(name, {}, expected_version=1)
    assert raised.value.code == "conflict"
    assert client.policy(name).policy == {"weights": {"completion": 0}}
    assert client.roll_back(name, 1).policy == hasty.policy == client.policy(name, 1).policy
    assert [each.version for each in client.policy_versions(name)] == [3, 2, 1]
    assert client.activate(name) == client.active_policy() in client.policies()
    assert client.activate(None) is client.active_policy() is None

    run = client.wait(client.start_solve(TRADE, policy=name))
    assert places(client.result(run).to_document()) == {"eager": "fast", "calm": "fast"}
    assert client.epoch(run.entry).policy == f"{name}@3"
    assert client.instance(run.instance).policy.weights.completion == 100


def test_a_full_queue_is_waited_out(pauses):
    with answering(BUSY, BUSY, NO_EPOCHS) as (url, left), Client(url) as client:
        assert list(client.epochs()) == left == []
    assert len(pauses) == 2 and all(2 <= pause <= 2.5 for pause in pauses)


def test_but_only_for_so_long(pauses):
    with answering(*[BUSY] * 9) as (url, left), pytest.raises(ServiceError, match="the queue is full"):
        list(Client(url, retry_for=5.5).epochs())
    assert (len(left), len(pauses)) == (6, 2)


@pytest.mark.parametrize("answer", [(502, {}, "<h1>Bad gateway\x1b[2J"), (200, {}, "hello"), (200, {}, "{}")])
def test_an_answer_that_is_not_berths(answer):
    with answering(answer) as (url, _), pytest.raises(ServiceError, match="not Berth's") as raised:
        list(Client(url).epochs())
    assert (raised.value.code, raised.value.status, str(raised.value).isprintable()) == ("bad_answer", answer[0], True)


def test_a_service_that_does_not_answer():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(ServiceError, match="no answer from 127"):
        Client(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.1).epoch("any")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"url": "localhost:8080"}, "url: "),
        ({"token": "two\nlines"}, "token: "),
        ({"ca_file": "absent.pem"}, "absent.pem: cannot be read"),
        ({"ca_file": __file__}, "no certificate"),
    ],
)
def test_bad_settings(arguments, words):
    with pytest.raises(InputError, match=words):
        Client(**arguments)


def test_a_token_and_a_certificate(tmp_path):
    cert, key, secret = tmp_path / "cert.pem", tmp_path / "key.pem", secrets.token_hex(16)
    subject = ["-subj", "/CN=berth", "-addext", "subjectAltName=IP:127.0.0.1"]
    making = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", cert, *subject]
    subprocess.run(making, check=True, capture_output=True)
    flags, env = ("--tls-cert", cert, "--tls-key", key), {"BERTH_TOKENS": f"ops read {secret}"}
    with serving(*flags, ready=False, env=env, verify=ssl.create_default_context(cafile=cert)) as served:
        assert list(Client(served.url, token=f"{secret}\n", ca_file=cert).runs()) == []
        for arguments, code in (({"ca_file": cert}, "unauthorized"), ({"token": secret}, "no_answer")):
            with pytest.raises(ServiceError) as raised:
                list(Client(served.url, **arguments).runs())
            assert raised.value.code == code


def test_the_manuals_example(service, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "epoch.yaml").write_text(json.dumps(TRADE))
    [example] = [block for block in blocks("docs/python.md", "py") if "berth.example" in block]
    exec(example.replace('"https://berth.example:8080", token=token, ca_file="ca.pem"', repr(service.url)), {})
    assert capsys.readouterr().out.endswith("True\n")
