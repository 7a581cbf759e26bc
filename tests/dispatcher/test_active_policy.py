import logging
import ssl
import subprocess
import threading

import pytest

from dispatcher.active_policy import ActivePolicy
from dispatcher.planning import Planner
from dispatcher.records import read_journal
from dispatcher.remote import Server, ServerError
from instances.errors import InputError
from instances.importers.kubernetes.settings import Settings
from instances.reading import to_instance
from tests.dispatcher.scripted import HANG_UP, in_turn, scripted
from tests.kube.objects import node, pod
from tests.support.policies import EPOCH, HASTY
from tests.support.service import serving

SECRET = "a-token-for-this-test-and-no-other"
ACTIVE = 200, {"active": {"name": "hasty", "version": 3, "policy": HASTY}}


@pytest.mark.parametrize(
    "trouble",
    [HANG_UP, (503, {"detail": "away"}), (200, {}), (200, {"active": ACTIVE[1]["active"] | {"policy": {"new": 1}}})],
)
def test_the_last_known_policy_stays_until_the_server_tells_of_another(trouble, caplog):
    with scripted(in_turn(ACTIVE, trouble, trouble, (200, {"active": None}))) as server:
        policy = ActivePolicy(Server(server.address))
        assert [policy._ask() for _ in range(3)] == [True, False, False]
        assert policy.current.name == "hasty@3"
        assert (policy._ask(), policy.current) == (True, None)
    assert caplog.text.count("Keeping to the policy hasty@3") == 1


def test_a_full_queue_costs_no_plan(caplog):
    caplog.set_level(logging.INFO)
    with scripted(in_turn((429, {"detail": "full"}))) as server:
        assert Planner(server.address, Settings()).plan(to_instance(EPOCH)).placements
    assert "for 1 s" in caplog.text and "is busy" in caplog.text


def test_a_token_comes_from_the_environment_or_from_a_file_that_may_change(tmp_path, monkeypatch):
    monkeypatch.setenv("BERTH_TOKEN", "ambient")
    (file := tmp_path / "token").write_text("first\n")
    sent = []
    with scripted(lambda request: sent.append(request.headers["Authorization"]) or ACTIVE) as server:
        Server(server.address).active_policy(threading.Event())
        remote = Server(server.address, str(file))
        for text in ("second", ""):
            file.write_text(text)
            remote.active_policy(threading.Event())
    assert sent == ["Bearer ambient", "Bearer second", "Bearer second"]


@pytest.mark.parametrize("flag", ["token_file", "ca_file"])
@pytest.mark.parametrize("content", [None, b"", b"two secrets", b"\xff\x00"])
def test_a_bad_file_is_refused_without_quoting_it(flag, content, tmp_path):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match="--server-") as caught:
        Server("https://127.0.0.1:1", **{flag: str(tmp_path / "file")})
    assert "secrets" not in str(caught.value)


def test_a_real_dispatcher_follows_a_real_service_and_outlives_it(cluster, tmp_path):
    (config := tmp_path / "berth.yaml").write_text("policy: {wait: 2h}\ndispatch: {interval: 1h}")
    (token := tmp_path / "token").write_text(SECRET)
    (journal := tmp_path / "journal").mkdir()
    for item in (node("box", 2), pod("large", 4)):
        cluster.create(item)
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=berth -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    asking = {"headers": {"Authorization": f"Bearer {SECRET}"}, "verify": ssl.create_default_context(cafile=cert)}
    with serving(
        "--tls-cert", cert, "--tls-key", key, env={"BERTH_TOKENS": f"east write {SECRET}"}, **asking
    ) as served:
        for remote, words in ((Server(served.url), "certificate"), (Server(served.url, ca_file=str(cert)), "401")):
            with pytest.raises(ServerError, match=words):
                remote.active_policy(threading.Event())
        flags = (
            "--server",
            served.url,
            "--server-token-file",
            token,
            "--server-ca",
            cert,
            "--config",
            config,
            "--data",
            journal,
        )
        dispatcher, client = cluster.dispatch(*flags), served.client

        def epochs():
            return {(each["by"], each["policy"]) for each in client.get("/v1/epochs").json()["epochs"]}

        served.until(lambda: ("east", None) in epochs())
        client.put("/v1/policies/hasty", json={"policy": HASTY})
        client.put("/v1/active-policy", json={"name": "hasty"})
        cluster.until(lambda: ("east", "hasty@1") in epochs())  # though nothing in the cluster has changed
    cluster.create(pod("small"))
    entry = cluster.until(lambda: next((each for each in read_journal(journal) if each.record.bound), None))
    policy = entry.instance().policy
    assert (entry.record.policy, policy.weights.completion, policy.wait) == ("hasty@1", 100, 7200)
    assert "Following the policy hasty@1" in dispatcher.output and "Solving in process" in dispatcher.output
