import json
import sys

import pytest

from dispatcher.cluster import credentials
from dispatcher.cluster.api import FORBORNE, UNANSWERED, UNREACHABLE, Api, ApiError
from instances.errors import InputError
from instances.importers.kubernetes.objects import BUDGET, DEVICE_CLAIM, NODE, POD, VOLCANO_GROUP
from tests.dispatcher.scripted import HANG_UP, in_turn, scripted, write_kubeconfig
from tests.kube.objects import pod

OVERLOAD = 429, b"Too many requests, please try again later.\n", {"Retry-After": "2"}


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("dispatcher.cluster.api.sleep", taken.append)
    return taken


def failure(call, *arguments):
    with pytest.raises(ApiError) as caught:
        call(*arguments)
    return caught.value


def test_overload_is_waited_out_for_as_long_as_the_server_asks(tmp_path, pauses):
    with scripted(in_turn(OVERLOAD, OVERLOAD, (201, {"done": True}))) as server:
        assert Api(write_kubeconfig(tmp_path, server.address)).send("POST", "/x", {}) == {"done": True}
    assert [int(pause) for pause in pauses] == [2, 2]


def test_a_spent_budget_is_not_overload(tmp_path, pauses):
    spent = {"message": "no", "details": {"causes": [{"reason": "DisruptionBudget"}]}}
    with scripted(in_turn((429, spent))) as server:
        assert failure(Api(write_kubeconfig(tmp_path, server.address)).send, "POST", "/x", {}).is_budget
    assert not pauses


def test_the_fence_is_looked_at_again_after_a_pause(tmp_path, pauses):
    with scripted(in_turn(OVERLOAD)) as server:
        api = Api(write_kubeconfig(tmp_path, server.address))
        api.may_write = lambda: not pauses
        assert failure(api.send, "POST", "/x", {}).reason == FORBORNE
    assert len(server.requests) == 1


def test_an_unanswered_read_is_repeated_and_an_unanswered_write_is_not(tmp_path):
    doubted = []
    with scripted(in_turn(HANG_UP, (200, {}), HANG_UP)) as server:
        api = Api(write_kubeconfig(tmp_path, server.address))
        api.on_doubt = doubted.append
        assert api.get("/x") == {}
        assert failure(api.send, "POST", "/y", {}).reason == UNANSWERED
    assert [method for method, *_ in server.requests] == ["GET", "GET", "POST"]
    error = failure(api.send, "POST", "/z", {})
    assert (error.reason, error.in_doubt, doubted) == (UNREACHABLE, False, ["/y"])
    assert server.address in error.message


def test_a_dry_run_sends_no_write(tmp_path):
    with scripted(in_turn()) as server:
        api = Api(write_kubeconfig(tmp_path, server.address), dry_run=True)
        assert failure(api.send, "POST", "/x", {}, "application/json", False).reason == FORBORNE
    assert not server.requests


def test_a_plugin_is_run_again_when_its_token_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "_CHECK_EVERY", -1)
    issued = tmp_path / "issued"

    def issue(token):
        status = {"token": token, "expirationTimestamp": "2020-01-01T00:00:00Z"}
        issued.write_text(json.dumps({"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "status": status}))

    arguments = ["-S", "-c", f"print(open({str(issued)!r}).read())"]
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": arguments}
    issue("first")
    with scripted(lambda _: (200, {})) as server:
        api = Api(write_kubeconfig(tmp_path, server.address, {"exec": plugin}))
        api.get("/x")
        issue("second")
        api.get("/x")
    assert [token for *_, token in server.requests] == ["Bearer first", "Bearer second"]


@pytest.mark.parametrize("text", ["", "[1]", "users: [{token: hunter2", "current-context: x", "\0\xff", "7"])
def test_a_bad_kubeconfig_is_named_and_not_quoted(tmp_path, text):
    (path := tmp_path / "config").write_text(text)
    with pytest.raises(InputError, match="config: not a usable kubeconfig") as caught:
        Api(path)
    assert "hunter2" not in str(caught.value)


def test_each_keeps_the_order_and_returns_what_was_raised(tmp_path):
    results = Api(write_kubeconfig(tmp_path, "http://unused.invalid")).each(lambda n: 60 // n, range(40))
    assert isinstance(results[0], ZeroDivisionError)
    assert results[1:] == [60 // n for n in range(1, 40)]


def test_paths_and_refusals_of_a_real_server(cluster):
    api = Api(cluster.kubeconfig)
    assert api.namespace == "berth"
    assert api.path(BUDGET, "team/") == "/apis/policy/v1/namespaces/team/poddisruptionbudgets"
    assert (api.discover(DEVICE_CLAIM), api.discover(VOLCANO_GROUP)) == ("v1", None)
    cluster.create(pod("p"))
    binding = "POST", api.path(POD, "default/p", "binding"), {"metadata": {"name": "p"}, "target": {"name": "n"}}
    api.send(*binding)
    assert cluster.node_of("default/p") == "n"
    error = failure(api.send, *binding)
    assert (error.status, error.reason, error.in_doubt) == (409, "Conflict", False)


def test_a_rotated_token_file_is_read_again(cluster, tmp_path):
    (token := tmp_path / "token").write_text("revoked")
    authority = {"certificate-authority": str(cluster.plane.authority)}
    api = Api(write_kubeconfig(tmp_path, cluster.plane.server, {"tokenFile": str(token)}, **authority))
    token.write_text(f"{cluster.plane.token}\n")
    assert api.get(api.path(NODE))["kind"] == "NodeList"


def test_a_server_that_the_kubeconfig_does_not_vouch_for_is_refused(cluster, tmp_path):
    error = failure(Api(write_kubeconfig(tmp_path, cluster.plane.server)).get, "/version")
    assert error.reason == UNREACHABLE
    assert "certificate verify failed" in error.message
