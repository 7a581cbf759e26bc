import copy
import itertools
import logging
import threading

import pytest

from deploy.local.client import until
from dispatcher.cluster.api import Api
from dispatcher.cluster.mirror import Mirror
from dispatcher.planning import Planner
from dispatcher.records import read_journal
from dispatcher.shadowing import bursts
from dispatcher.shadowing.shadow import Shadow
from dispatcher.telling.journal import Journal
from dispatcher.telling.metrics import Metrics
from formulations.checker import check
from instances.importers.kubernetes.objects import NODE, POD, key_of
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from tests.kube import objects
from tests.kube.objects import node

OTHER = "default-scheduler"
PRICES = {"nodes": [{"labels": {"kubernetes.io/hostname": "dear"}, "price": 80}]}


def pod(name, gpus=1, **fields):
    return objects.pod(name, gpus, scheduler=OTHER, **fields)


def member(name, size=2):
    labels, total = {"kueue.x-k8s.io/pod-group-name": "gang"}, {"kueue.x-k8s.io/pod-group-total-count": str(size)}
    return pod(name, labels=labels, annotations=total)


def shadow_of(mirror, config, **options):
    settings = Settings.model_validate(config)
    return Shadow(mirror, Reader(settings, OTHER), Planner(None, settings), OTHER, **options)


def follow(shadow, decisions):
    stop = threading.Event()
    (thread := threading.Thread(target=shadow.run, args=(stop,))).start()
    try:
        until(lambda: shadow.decisions.total() >= decisions)
    finally:
        stop.set()
        thread.join()


class Script:
    """Plays the other scheduler, by handing a mirror what a watch would bring."""

    def __init__(self, *items, config=PRICES):
        self.mirror, self._versions = Mirror(None, []), itertools.count(1)
        self.shadow = shadow_of(self.mirror, config)
        self.put(*items)

    def put(self, *items, deleted=False):
        for item in copy.deepcopy(items):
            item["metadata"]["resourceVersion"] = str(next(self._versions))
            self.mirror.update(POD if item["kind"] == "Pod" else NODE, item, deleted)

    def bind(self, name, where):
        item = self.mirror.get(POD, f"default/{name}")
        self.put(item | {"spec": item["spec"] | {"nodeName": where}})

    def turn_away(self, name):
        condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        self.put(self.mirror.get(POD, f"default/{name}") | {"status": {"conditions": [condition]}})

    def results(self, decisions):
        follow(self.shadow, decisions)
        return dict(self.shadow.decisions), dict(self.shadow.verdicts)


@pytest.fixture(autouse=True)
def _logged(caplog, monkeypatch):
    caplog.set_level(logging.INFO, "dispatcher")
    monkeypatch.setattr(bursts, "QUIET", 0)


def test_a_dearer_node_is_valued_by_what_it_costs(caplog):
    script = Script(node("dear"), node("free"), pod("p", 8))
    script.bind("p", "dear")
    assert script.results(1) == ({"different": 1}, {"better": 1})
    assert script.shadow.differences["cost"] == pytest.approx(-80)
    assert "bound default/p to dear; Berth would bind it to free." in caplog.text
    assert "cost -80" in script.shadow.summary()


def test_a_burst_that_strands_a_large_pod_loses_in_waiting():
    script = Script(node("a"), node("b"), pod("one"), pod("two"), pod("large", 8))
    script.bind("one", "a")
    script.bind("two", "b")
    script.turn_away("large")
    assert script.results(3)[1] == {"better": 1}
    assert script.shadow.differences["waiting"] == -8


def test_berth_is_not_credited_with_undecided_pods_evictions_or_room_freed_later():
    leaver = pod("leaver", 8, node="free", priority=-5, owner=objects.job("owner", 1))
    script = Script(node("dear"), node("free"), leaver, pod("p", 4), pod("large", 8), pod("undecided"), pod("next", 4))
    script.bind("p", "dear")
    script.turn_away("large")
    script.put(leaver, deleted=True)
    script.bind("next", "dear")
    script.results(3)
    assert script.shadow.verdicts.total() == 2
    assert script.shadow.differences["waiting"] == -4  # by "large" in place of "p", and no more
    assert script.shadow.differences["disruption"] == 0


@pytest.mark.parametrize(
    ("pods", "where", "cause"),
    [
        ([pod("p", 4)], "a", "would hold 2 on GPU"),
        ([pod("p", 9)], "a", 'node "a" has 8 GPUs'),
        ([pod("p")], "nowhere", 'no usable node "nowhere"'),
        ([pod("p", nodeSelector={"zone": "b"})], "a", "does not match its node_selector"),
        ([pod("p", annotations={"berth/queue": "lab"})], "a", 'queue "lab": it would hold 1 GPUs'),
        ([pod("p", annotations={"berth/runtime": "soon"})], "a", "Berth would hold it back as invalid"),
        ([member("p")], "a", "Berth would hold it back"),
    ],
)
def test_a_forbidden_decision_is_reported_and_the_rest_are_still_compared(pods, where, cause, caplog):
    script = Script(node("a"), pod("old", 6, node="a"), pod("fine"), *pods, config={"queues": {"lab": {"max": 0}}})
    script.bind("fine", "a")
    script.bind("p", where)
    assert script.results(2) == ({"forbidden": 1, "same": 1}, {"equal": 1})
    assert cause in next(line for line in caplog.messages if "forbid" in line)


def test_a_gang_left_half_bound_is_forbidden(caplog):
    script = Script(node("a", 1), member("m0"), member("m1"))
    script.bind("m0", "a")
    script.turn_away("m1")
    assert script.results(2) == ({"forbidden": 2}, {})
    assert "1 of 2 pods waiting" in caplog.text


def test_a_gang_bound_across_bursts_is_compared_only_when_it_is_completed():
    script = Script(node("a"), member("m0"), member("m1"), pod("lone"))
    for number, name in enumerate(("m0", "lone", "m1")):
        script.bind(name, "a")
        script.put(node(f"cpu-{number}", 0))
    assert script.results(3) == ({"not_compared": 1, "same": 2}, {"equal": 2})


def test_what_it_cannot_keep_up_with_is_counted_as_skipped(monkeypatch):
    monkeypatch.setattr(bursts, "MAX_BURSTS", 2)
    script = Script(node("a"))
    for number in range(5):
        script.put(short := pod(f"p{number}"))
        script.bind(f"p{number}", "a")
        script.put(short, deleted=True)
    assert script.results(5) == ({"same": 2, "skipped": 3}, {"equal": 2})


def test_it_follows_the_real_scheduler_with_read_only_rights(cluster, tmp_path, caplog):
    for name in ("a", "b"):
        cluster.create(node(name))
    cluster.start_scheduler()
    metrics, journal = Metrics(), Journal(tmp_path)
    with Mirror(Api(cluster.shadow_kubeconfig, dry_run=True)) as mirror:
        shadow, pods = shadow_of(mirror, {}, metrics=metrics, journal=journal), []
        for each in (pod("one", cpu=16), pod("two", cpu=16), pod("large", 8)):
            pods.append(cluster.create(each))
            cluster.until(
                lambda: mirror.get(POD, key_of(pods[-1])) and cluster.get(pods[-1])["status"].get("conditions")
            )
        follow(shadow, 3)
    theirs = {key_of(each): cluster.node_of(each) for each in pods}
    assert theirs["default/one"] != theirs["default/two"]  # it spreads, and so strands the large pod
    assert shadow.verdicts == {"better": 1}
    assert metrics.registry.get_sample_value("berth_shadow_difference", {"objective": "waiting"}) == -8
    assert f"{OTHER} left default/large waiting; Berth would bind it to" in caplog.text
    assert journal.flush(60)
    (entry,) = read_journal(tmp_path)
    assert check(entry.instance(), entry.plan()).valid
    assert {each.pod: each.node for each in entry.record.bound} | {"default/large": None} == theirs
