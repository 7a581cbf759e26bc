import logging
import re
import threading
import time
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

import pytest
from typer.testing import CliRunner

from api.cli import app
from dispatcher.cluster.lease import LEASE, PAUSED
from dispatcher.cycle import Cycle
from dispatcher.pacing import Pace
from dispatcher.records import read_journal
from dispatcher.service import Options, Service
from formulations.checker import check
from instances.errors import InputError
from instances.importers.kubernetes.objects import POD
from instances.importers.kubernetes.settings import Settings
from tests.dispatcher.pasts import PAST, ended, history_file, read_history, seconds_of
from tests.dispatcher.scripted import in_turn, scripted, write_kubeconfig
from tests.kube.objects import node, pod

KEY = "berth/berth"
MERGE = "application/merge-patch+json"
QUICK = Settings.model_validate({"dispatch": {"lease_seconds": 4}})


@pytest.fixture(autouse=True)
def _logs(caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr("gc.freeze", lambda: None)


def once(kubeconfig, **options):
    pages = []
    Service(Options(str(kubeconfig), once=True, **options), Settings(), pages.append).run()
    return "".join(pages)


@contextmanager
def running(cluster, **options):
    service = Service(Options(str(cluster.kubeconfig), **options), QUICK, print)
    thread = threading.Thread(target=service.run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        service.stop()
        thread.join()


def fetch(log, path):
    address = re.search(r"probes are on (http://127\.0\.0\.1:\d+)", log)[1]
    with build_opener(ProxyHandler({})).open(address + path) as answer:
        return answer.read().decode()


def test_a_dry_run_writes_nothing_and_a_real_one_does_what_it_said(cluster):
    for item in (node("box", 2), pod("small"), pod("large", 4)):
        cluster.create(item)
    before = cluster.list(POD)
    page = once(cluster.kubeconfig, dry_run=True)
    assert page.startswith("Would bind 1 pod; 1 waiting.\n\nBind\n  default/small  box\n\nWaiting\n  default/large  ")
    assert (cluster.list(POD), cluster.get(LEASE, KEY)) == (before, None)
    assert once(cluster.kubeconfig).startswith("Bound 1 pod; 1 waiting.")
    assert cluster.node_of("default/small") == "box"
    assert cluster.get(POD, "default/large")["status"]["conditions"][0]["status"] == "False"
    assert not cluster.get(LEASE, KEY)["spec"].get("holderIdentity")


def test_what_has_finished_is_learned_once_and_kept_for_the_next_dispatcher(cluster, tmp_path):
    path = history_file(tmp_path)
    settings = Settings.model_validate({"learning": {"predict": True, "forecast": True, "history": str(path)}})
    cluster.create(node("box", 2))
    for name in ("done", "evicted"):
        cluster.run(cluster.create(pod(name, node="box", restartPolicy="Never")))
    cluster.patch(POD, "default/evicted", {"metadata": {"finalizers": ["test.example/kept"]}})
    cluster.request("DELETE", cluster.path(POD, "default/evicted"))
    for name in ("done", "evicted"):
        status = ended(pod(name), time.time() - 700, 600)["status"]
        cluster.request("PATCH", f"{cluster.path(POD, f'default/{name}')}/status", {"status": status}, MERGE)
    cluster.create(pod("long-x7k2p", labels={"berth/user": "slow"}, restartPolicy="Never"))
    pages = []
    for options in ({"once": True, "data": str(tmp_path / "journal")}, {"once": True}):
        Service(Options(str(cluster.kubeconfig), **options), settings, pages.append).run()
        settings = Settings.model_validate({"learning": {"history": str(path)}})
    cluster.patch(POD, "default/evicted", {"metadata": {"finalizers": None}})
    assert "Planned with predicted run times for 1 job and a forecast" in pages[0]
    (entry,) = read_journal(tmp_path / "journal")
    instance = entry.instance()
    assert check(instance, entry.plan()).valid
    assert instance.expected
    assert 4 * 3600 < seconds_of(instance.jobs_by_name["default/long-x7k2p"].runtime) < 16 * 3600
    assert len(read_history(path).learner) == len(PAST) + 1


def test_sigterm_hands_over_to_a_standby_that_knows_what_was_bound(cluster, caplog):
    for item in (node("box", 2), pod("first")):
        cluster.create(item)
    leader = cluster.dispatch("--metrics", 0)
    cluster.until(lambda: cluster.node_of("default/first"))
    assert fetch(leader.output, "/readyz")
    assert fetch(leader.output, "/healthz")
    with running(cluster):
        cluster.until(lambda: "Standing by" in caplog.text)
        leader.terminate()
        assert leader.wait(30) == 0
        assert "Released the lease" in leader.output
        cluster.create(pod("too-large", 2))
        cluster.create(pod("second"))
        cluster.until(lambda: cluster.node_of("default/second"))
    assert not cluster.node_of("default/too-large")


def test_the_pause_switch(cluster, caplog):
    cluster.create(node("box"))
    with running(cluster):
        cluster.until(lambda: cluster.get(LEASE, KEY))
        cluster.patch(LEASE, KEY, {"metadata": {"annotations": {PAUSED: "true"}}})
        cluster.until(lambda: "Paused" in caplog.text)
        cluster.create(pod("p"))
        for _ in range(2):
            seen = cluster.get(LEASE, KEY)["spec"]
            cluster.until(lambda seen=seen: cluster.get(LEASE, KEY)["spec"] != seen)
        assert not cluster.node_of("default/p")
        with pytest.raises(InputError, match="Paused"):
            once(cluster.kubeconfig)
        cluster.patch(LEASE, KEY, {"metadata": {"annotations": {PAUSED: None}}})
        cluster.until(lambda: cluster.node_of("default/p"))


def test_an_epoch_that_raises_is_counted_and_tried_again(cluster, caplog, monkeypatch):
    faults, run = [RuntimeError("out of luck")], Cycle.run

    def unlucky(cycle, stop):
        if faults:
            raise faults.pop()
        return run(cycle, stop)

    monkeypatch.setattr(Cycle, "run", unlucky)
    for item in (node("box"), pod("p")):
        cluster.create(item)
    with running(cluster, metrics=("127.0.0.1", 0)):
        cluster.until(lambda: cluster.node_of("default/p"))
        assert re.search(r"^berth_\w*fail\w*_total 1\.0", fetch(caplog.text, "/metrics"), re.MULTILINE)
    assert "out of luck" in caplog.text


def test_a_server_that_is_not_there_or_turns_us_away_is_an_error(tmp_path):
    with scripted(lambda _: (401, {"message": "Unauthorized"})) as server:
        kubeconfig = write_kubeconfig(tmp_path, server.address)
        with pytest.raises(InputError, match="does not accept the credentials"):
            once(kubeconfig)
    with scripted(in_turn()) as server:
        kubeconfig = write_kubeconfig(tmp_path, server.address)
    with pytest.raises(InputError, match=f"cannot reach the API server at {server.address}"):
        once(kubeconfig)


@pytest.mark.parametrize(
    "flags",
    [
        "--metrics=x:y",
        "--history=",
        "--metrics=70000",
        "--scheduler-name=a/b",
        "--lease-namespace=A",
        "--shadow=x --once",
    ],
)
def test_bad_flags_are_named(flags, tmp_path):
    result = CliRunner().invoke(app, ["dispatch", f"--kubeconfig={tmp_path / 'none'}", *flags.split()])
    assert isinstance(result.exception, InputError)
    assert str(result.exception).startswith(flags.partition("=")[0])


def test_an_epoch_is_due_on_a_change_an_alarm_or_the_timer():
    changed = threading.Event()
    pace = Pace(changed, threading.Event(), interval=3600)
    pace.done(None, idle=False)
    assert not pace.is_due(0)
    changed.set()
    assert pace.is_due(0)
    pace.done(0.0, idle=False)
    assert (pace.is_due(0), pace.at_leisure) == (True, False)
    timed = Pace(changed, threading.Event(), interval=0)
    timed.done(None, idle=False)
    assert (timed.is_due(0), timed.at_leisure) == (True, True)


def test_changes_that_never_cease_do_not_put_the_epoch_off():
    changed = threading.Event()
    changed.set()
    changed.clear = lambda: None
    assert Pace(changed, threading.Event(), interval=3600).is_due(0)
