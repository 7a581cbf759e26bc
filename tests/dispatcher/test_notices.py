import time

import pytest

from dispatcher.cluster.api import Api, ApiError
from dispatcher.cluster.mirror import Mirror
from dispatcher.epoch import Bound, Epoch, Evicted, Wait
from dispatcher.telling import conditions, events, notices
from dispatcher.telling.grounds import proof
from dispatcher.telling.metrics import Metrics
from dispatcher.telling.notices import Notices
from instances.importers.kubernetes.objects import POD, key_of
from instances.importers.kubernetes.reading import Reading
from instances.instance import Instance
from instances.plan import Bounds, Plan, Reason
from tests.dispatcher.epochs_by_hand import solved
from tests.kube.objects import pod

NO_ROOM = Reason(code="no_room", message='The nearest, "a", is short by 3 GPUs.')
DRIFTED = Reason(code="no_room", message='The nearest, "b", is short by 1 GPU.')
QUOTA = Reason(code="over_quota", message="Its queue is full.")


def epoch(**done):
    return Epoch(time.time(), Reading(Instance(), {}, {}), **done)


class Telling:
    def __init__(self, cluster, mirror):
        self.cluster, self.mirror, self.metrics, self.ahead = cluster, mirror, Metrics(), 0
        self.api = Api(cluster.kubeconfig)
        self.notices = None
        self.restart()

    def restart(self):
        if self.notices:
            self.notices.close()
        self.notices = Notices(self.api, self.mirror, "berth", self.metrics, lambda: time.time() + self.ahead)

    def pod(self, name, **fields):
        made = self.cluster.create(pod(name, **fields))
        return self.cluster.until(lambda: self.mirror.get(POD, key_of(made)))

    def tell(self, **done):
        self.notices.tell(epoch(**done))
        assert self.notices.flush(60)

    def bind(self, item):
        binding = {"metadata": {"name": item["metadata"]["name"]}, "target": {"name": "a"}}
        self.cluster.request("POST", f"{self.cluster.path(POD, key_of(item))}/binding", binding)

    def now(self, item):
        return self.cluster.get(POD, key_of(item))

    def events(self, item):
        mine = [
            each for each in self.cluster.list("events") if each["involvedObject"]["uid"] == item["metadata"]["uid"]
        ]
        return [(e["reason"], e["message"]) for e in sorted(mine, key=lambda e: int(e["metadata"]["resourceVersion"]))]


@pytest.fixture
def telling(cluster):
    with Mirror(Api(cluster.kubeconfig), [POD]) as mirror:
        yield (telling := Telling(cluster, mirror))
        telling.notices.close()


def test_a_pod_is_told_once_for_each_cause_even_across_a_restart(telling):
    waiter = telling.pod("x" * 235 + ".y")
    telling.tell(waits=[Wait(waiter, NO_ROOM, wants_node=True)])
    told = telling.now(waiter)
    assert conditions.scheduled_condition(told)["reason"] == "Unschedulable"

    telling.restart()
    telling.tell(waits=[Wait(waiter, DRIFTED, wants_node=True)])
    assert telling.now(waiter) == told

    telling.tell(waits=[Wait(waiter, QUOTA)])
    assert conditions.scheduled_condition(telling.now(waiter))["reason"] == "OverQuota"
    assert [text for _, text in telling.events(waiter)] == [
        f"no_room: {NO_ROOM.message}",
        f"over_quota: {QUOTA.message}",
    ]


def test_a_long_wait_is_told_again_before_its_event_expires(telling):
    waiter = telling.pod("waiter")
    telling.tell(waits=[Wait(waiter, NO_ROOM)])
    since = conditions.scheduled_condition(telling.now(waiter))["lastTransitionTime"]
    telling.ahead = 50 * 60
    telling.tell(waits=[Wait(waiter, DRIFTED)])
    assert telling.events(waiter)[1:] == [("FailedScheduling", f"no_room: {DRIFTED.message}")]
    assert conditions.scheduled_condition(telling.now(waiter))["lastTransitionTime"] == since


def test_a_cause_that_keeps_changing_does_not_flood(telling):
    waiter = telling.pod("waiter")
    for reason in [NO_ROOM, QUOTA] * 10:
        telling.tell(waits=[Wait(waiter, reason)])
    assert len(telling.events(waiter)) == notices.CHANGES_AT_ONCE


def test_a_late_notice_leaves_a_bound_pod_alone_and_reaches_one_that_only_changed(telling):
    bound, labelled = telling.pod("bound"), telling.pod("labelled")
    stale = Mirror(telling.api, [])
    stale.replace(POD, {key_of(each): each for each in (bound, labelled)}, 0, 0)
    telling.mirror = stale
    telling.restart()
    telling.bind(bound)
    telling.cluster.patch(POD, key_of(labelled), {"metadata": {"labels": {"new": "yes"}}})
    telling.tell(waits=[Wait(bound, NO_ROOM, True), Wait(labelled, NO_ROOM, True)])
    assert conditions.scheduled_condition(telling.now(bound))["status"] == "True"
    assert telling.events(bound) == []
    assert conditions.scheduled_condition(telling.now(labelled))["reason"] == "Unschedulable"


def test_a_nomination_is_written_and_cleared_when_given_up_or_used(telling):
    used, given_up = telling.pod("used"), telling.pod("given-up")
    telling.tell(waits=[Wait(each, NO_ROOM, nominated="a") for each in (used, given_up)])
    assert [conditions.nomination(telling.now(each)) for each in (used, given_up)] == ["a", "a"]
    telling.bind(used)
    telling.cluster.until(lambda: telling.mirror.get(POD, key_of(used))["spec"].get("nodeName"))
    telling.tell(bound=[Bound(used, "a", "used")], waits=[Wait(given_up, NO_ROOM)])
    assert [conditions.nomination(telling.now(each)) for each in (used, given_up)] == [None, None]
    assert conditions.scheduled_condition(telling.now(used))["status"] == "True"
    assert telling.events(used)[-1] == ("Scheduled", "Successfully assigned default/used to a.")
    assert len(telling.events(given_up)) == 1


def test_after_an_outage_only_the_newest_truth_is_written_in_order_of_need(telling, monkeypatch):
    monkeypatch.setattr(notices, "RETRY_AFTER", 0.02)
    monkeypatch.setattr(notices, "MAX_EVENTS", 2)
    telling.restart()
    waiter, holder, victim, *placed = map(telling.pod, ["waiter", "holder", "victim", "p1", "p2", "p3"])
    send, sent, refused = telling.api.send, [], []

    def unavailable(*arguments, **_):
        refused.append(arguments)
        raise ApiError(503, "ServiceUnavailable", "down")

    def recorded(method, path, body, **options):
        sent.append((body["reason"], body["involvedObject"]["name"]) if "reason" in body else path.split("/")[-2])
        return send(method, path, body, **options)

    telling.api.send = unavailable
    bound, evicted = [Bound(each, "a", "") for each in placed], [Evicted(victim, "It gives way.")]
    telling.notices.tell(epoch(bound=bound, evicted=evicted, waits=[Wait(waiter, NO_ROOM)]))
    telling.cluster.until(lambda: len(refused) > 1)
    monkeypatch.setattr(notices, "MAX_EVENTS", 10)
    telling.notices.tell(epoch(waits=[Wait(waiter, QUOTA), Wait(holder, NO_ROOM, nominated="a")]))
    telling.cluster.until(lambda: "holder" in refused[-1][1])
    telling.api.send = recorded
    assert telling.notices.flush(60)
    assert sent == [
        "holder",
        "waiter",
        ("Evicted", "victim"),
        ("FailedScheduling", "holder"),
        ("FailedScheduling", "waiter"),
        ("Scheduled", "p3"),
        ("Scheduled", "p2"),
    ]
    assert telling.events(waiter) == [("FailedScheduling", f"over_quota: {QUOTA.message}")]
    assert telling.metrics.registry.get_sample_value("berth_notices_total", {"kind": "event", "result": "dropped"}) == 1


def test_writes_stop_at_the_rate_limit_until_flushed(telling, monkeypatch):
    monkeypatch.setattr(notices, "WRITES_PER_SECOND", 1e-4)
    monkeypatch.setattr(notices, "WRITES_AT_ONCE", 2)
    telling.restart()
    placed = telling.pod("placed")
    telling.notices.tell(epoch(bound=[Bound(placed, "a", "")] * 30))
    assert len(telling.cluster.until(lambda: telling.events(placed)[1:])) == 1
    assert telling.notices.flush(60)
    assert len(telling.events(placed)) == 30


def test_while_an_epoch_runs_only_held_room_is_written_and_a_deposed_leader_drops_the_rest(telling, monkeypatch):
    monkeypatch.setattr(notices, "HUSHED_PAUSE", 1e6)
    waiter, holder = telling.pod("waiter"), telling.pod("holder")
    with telling.notices.hushed():
        telling.notices.tell(epoch(waits=[Wait(waiter, NO_ROOM), Wait(holder, NO_ROOM, nominated="a")]))
        telling.cluster.until(lambda: conditions.nomination(telling.now(holder)))
        assert not telling.notices.flush(0.2)
        telling.notices.forget()
    assert telling.notices.flush(60)
    assert conditions.scheduled_condition(telling.now(waiter)) == {}


def test_missing_rights_are_logged_once_and_not_retried(telling, caplog):
    telling.api = Api(telling.cluster.shadow_kubeconfig)
    telling.restart()
    telling.tell(waits=[Wait(telling.pod(name), NO_ROOM) for name in "ab"])
    assert caplog.text.count("condition could not be written") == 1
    assert "forbidden" in caplog.text


@pytest.mark.parametrize(
    ("later", "same"),
    [
        ("Its gang has 12 pods of 16, and is given up in 59s.", True),
        ("Its gang has 1 pod of 16, and is given up in 1h30m.", True),
        ("Its gang has no PodGroup.", False),
    ],
)
def test_figures_are_no_part_of_a_cause(later, same):
    first = Wait(pod("p"), Reason(code="gang", message="Its gang has 2 pods of 16, and is given up in 4m10s."))
    told = conditions.status_patch({"metadata": {"resourceVersion": "1"}}, first, 0)
    assert conditions.is_told(told, first._replace(reason=Reason(code="gang", message=later)), 1) is same
    assert not conditions.is_told(told, first._replace(wants_node=True), 1)


def test_a_placement_gives_its_grounds():
    big = {"name": "big", "count": 2, "gpus": 8, "gpu_type": "A100", "price": 24, "labels": {"zone": "a", "rack": "1"}}
    train = {"name": "train", "replicas": 2, "gpus": 8, "runtime": "8h", "deadline": "3h", "datasets": ["images"]}
    done = solved(
        {
            "topology": ["zone", "rack"],
            "gpu_types": {"A100": {"speed": 4}},
            "datasets": {"images": {"size": "1G", "at": {"zone": "a"}}},
            "nodes": [big, {"name": "slow", "count": 2, "gpus": 8, "gpu_type": "T4", "price": 8}],
            "jobs": [train],
        }
    )
    assert next(events.placements(done)).message == (
        f"Successfully assigned default/train-0 to {done.bound[0].node}. The node: 8 A100 GPUs, 24 an hour. "
        'It also accepts "T4". It should finish in 2h, 1h before its deadline, at a cost of 96. '
        'Dataset "images" is in the same zone. It is one of a gang of 2, on 2 nodes in the same rack. '
        "The plan is proved optimal."
    )


def test_only_what_is_proved_is_claimed():
    plan = Plan(objectives={"waiting": 10}, score=200)
    assert "no bound proved" in proof(plan)
    claim = proof(plan.model_copy(update={"bounds": Bounds(waiting=8.0009, score=190)}))
    assert "10 waiting, where at least 8 must" in claim
    assert "within 5% of" in claim
