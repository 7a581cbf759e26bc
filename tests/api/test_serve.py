"""Starting and stopping `berth serve`."""

import json
import ssl
import subprocess
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from api.cli import serve_options
from api.http import create_app
from api.http.guards.tokens import Caller, Tokens
from api.http.server import Server
from api.http.settings import Settings
from tests.api.conftest import serving

SECRET = "0123456789abcdefghijklmnop"


@pytest.fixture
def unbound(monkeypatch):
    """A refusal that failed must not leave a service listening."""
    monkeypatch.setattr(Server, "serve_on", lambda *_: pytest.fail("it started"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--data epoch.json", "it is a file"),
        ("--data here --database postgresql:///berth", "give one"),
        ("--database-file absent", "absent: cannot be read"),
        ("--database mysql://berth:hunter2@localhost/berth", "ostgre"),
        ("--tokens absent", "absent: cannot be read"),
        ("--tokens epoch.json --no-auth", "cannot be given with tokens"),
        ("--tls-key epoch.json", "needs --tls-cert"),
        ("--tls-cert epoch.json", "is not a PEM file"),
        ("--max-body lots", "--max-body: must be a number of bytes"),
        ("--max-unpacked 1G", "at most 128Mi"),
        ("--max-time-limit nan", "--max-time-limit: must be above 0"),
        ("--allow-host https://berth.example", "--allow-host: must be a name"),
    ],
)
def test_a_bad_option_stops_it(berth, unbound, flags, cause):
    ran = berth("serve", "--port=0", *flags.split())
    assert (ran.code, cause in ran.err, "hunter2" in ran.err) == (2, True, False), ran.err


@pytest.mark.parametrize(("flags", "binds"), [((), False), (("--no-auth",), True), (("--tokens", "tokens"), True)])
def test_any_address_but_loopback_needs_tokens_or_a_flag(berth, monkeypatch, flags, binds):
    def refuse(*_, **__):
        raise OSError(0, "this test binds nothing")

    monkeypatch.setattr("socket.create_server", refuse)
    Path("tokens").write_text(f"ops write {SECRET}")
    ran = berth("serve", "--host=0.0.0.0", *flags)
    assert (ran.code, "binds nothing" in ran.err, "needs --tokens" in ran.err) == (2, binds, not binds)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# none yet", "holds no token"),
        (SECRET, "line 1: must be three words"),
        (f"ops {SECRET} write", "the second word"),
        ("ops write hunter2", "fewer than 24"),
        (f"ops write {'hunter2-' * 4}", "repeats itself"),
        (f"ops write {SECRET}é", "only letters"),
        (f"a write {SECRET}\n\nb read {SECRET}", "line 3: repeats the secret"),
    ],
)
def test_bad_tokens_are_refused_without_being_shown(berth, unbound, text, cause):
    Path("tokens").write_text(text, encoding="utf-8")
    ran = berth("serve", "--port=0", "--tokens=tokens")
    assert (ran.code, cause in ran.err, SECRET in ran.err, "hunter2" in ran.err) == (2, True, False, False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_tokens_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "tokens").write_bytes(f"ops\twrite {SECRET}\r\n".encode(encoding))
    assert Tokens(tmp_path / "tokens").caller(SECRET) == Caller("ops", may_write=True)


def test_where_the_store_is(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "xdg"))
    assert serve_options.store(None, None, None) == (tmp_path / "xdg/berth", None)
    monkeypatch.setenv("XDG_DATA_HOME", "relative")
    assert serve_options.store(None, None, None) == (tmp_path / ".local/share/berth", None)
    monkeypatch.setenv("BERTH_DATABASE", "postgresql:///set")
    (tmp_path / "url").write_text("postgresql:///filed\n")
    assert serve_options.store(None, None, None) == (None, "postgresql:///set")
    assert serve_options.store(None, None, tmp_path / "url") == (None, "postgresql:///filed")
    assert serve_options.store(tmp_path, None, None) == (tmp_path, None)


def test_a_fault_is_a_failure_that_leads_to_the_log(caplog):
    app = create_app(Settings(allowed_hosts=("berth.example",)))
    app.get("/fault")(lambda: 1 / 0)
    answer = TestClient(app, "http://berth.example").get("/fault")
    assert (answer.status_code, answer.json()["code"]) == (500, "internal_error")
    assert answer.headers["x-request-id"] in answer.json()["detail"]
    assert "ZeroDivisionError" in caplog.text


def certificate(folder, name):
    pair = folder / f"{name}.crt", folder / f"{name}.key"
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={name}"
    more = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", pair[0], "-keyout", pair[1]]
    subprocess.run([*command.split(), *more], check=True, capture_output=True)
    return pair


def test_a_key_of_another_certificate_is_refused(berth, unbound, tmp_path):
    ran = berth("serve", "--tls-cert", certificate(tmp_path, "a")[0], "--tls-key", certificate(tmp_path, "b")[1])
    assert (ran.code, "is not a certificate whose key is in" in ran.err) == (2, True)


def test_tls_admits_known_clients_and_the_service_stops_in_order(tmp_path):
    own, known, stranger = (certificate(tmp_path, name) for name in ("server", "known", "stranger"))

    def showing(pair):
        context = ssl.create_default_context(cafile=own[0])
        if pair:
            context.load_cert_chain(*pair)
        return context

    flags = ("--tls-cert", own[0], "--tls-key", own[1], "--tls-client-ca", known[0])
    with serving(*flags, ready=False, verify=showing(known)) as served:
        assert served.url.startswith("https://")
        assert served.client.get("/v1/status").json()["caller"] == "local"
        for pair in (None, stranger):
            with pytest.raises(httpx.TransportError):
                httpx.get(f"{served.url}/healthz", verify=showing(pair), trust_env=False)
        served.client.close()
        served.process.terminate()
        assert served.process.wait(60) == 0
        assert json.loads(served.log.splitlines()[-1])["message"] == "Stopped"


@pytest.mark.parametrize("probe", ["/healthz", "/readyz"])
def test_the_probes_answer_head(service, probe):
    assert service.client.head(probe).status_code == 200


def test_check_refuses_an_unknown_parameter(service):
    answer = service.client.post("/v1/check?lerned=true", json={"instance": {}, "plan": {"objectives": {}, "score": 0}})
    assert answer.status_code == 422
    assert "lerned" in answer.text
