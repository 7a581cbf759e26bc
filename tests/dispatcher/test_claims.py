import pytest

from dispatcher.acting.claims import ClaimError, Claims
from dispatcher.cluster.api import Api
from dispatcher.cluster.mirror import Mirror
from dispatcher.cycle import Cycle
from dispatcher.planning import Planner
from instances.importers.kubernetes.devices.claims import FINALIZER, claim_keys, consumers, results
from instances.importers.kubernetes.objects import DEVICE_CLAIM, KINDS, NODE, POD, key_of
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from instances.plan import Replica
from tests.kube.devices import DRIVER, allocated, claim, claiming, device_class, device_slice, request, template
from tests.kube.objects import node, pod

ON_A = Replica(node="a", gpus=(0,))


class Berth:
    """The dispatcher's parts, with the chart's rights."""

    def __init__(self, cluster, api, mirror):
        settings = Settings()
        self.cluster, self.api, self.mirror, self.reader = cluster, api, mirror, Reader(settings)
        self.claims = Claims(api, mirror, self.reader)
        self.cycle = Cycle(api, mirror, self.reader, Planner(None, settings), settings)

    def create(self, *items):
        made = [self.cluster.create(item) for item in items]
        for item in made:
            if kind := next((kind for kind in KINDS if kind.name == item["kind"]), None):
                self.cluster.until(lambda kind=kind, item=item: self._shows(kind, item))
        self.reader.read(self.mirror.snapshot(), 0)
        return made

    def _shows(self, kind, item):
        shown = self.mirror.get(kind, key_of(item))
        return shown and int(shown["metadata"]["resourceVersion"]) >= int(item["metadata"]["resourceVersion"])

    def place(self, *pods):
        self.cluster.until(lambda: self.cycle.run() and all(map(self.cluster.node_of, pods)))

    def devices(self, pod):
        found = [self.cluster.get(DEVICE_CLAIM, key) for key in claim_keys(self.cluster.get(pod))]
        return [(result["pool"], result["device"]) for each in found for result in results(each)]


@pytest.fixture
def berth(cluster):
    api = Api(cluster.kubeconfig)
    with Mirror(api) as mirror:
        berth = Berth(cluster, api, mirror)
        config = [{"opaque": {"driver": DRIVER, "parameters": {"of": "class"}}}]
        berth.create(node("a", 0), node("b", 0), device_class(config=config))
        yield berth
    api.close()


def test_a_reservation_is_written_whole_and_taken_back_whole(berth, cluster):
    config = {"requests": ["gpu"], "opaque": {"driver": DRIVER, "parameters": {"of": "claim"}}}
    _, wish, waiting = berth.create(device_slice("a", 3), claim("c", config=[config]), claiming("p", "c"))
    berth.claims.reserve(waiting, Replica(node="a", gpus=(2,)))
    written, expected = cluster.get(wish), allocated(wish, "a", [2], waiting)
    expected["status"]["allocation"]["devices"]["config"] = [
        {"source": "FromClass", "requests": ["gpu"], "opaque": {"driver": DRIVER, "parameters": {"of": "class"}}},
        {"source": "FromClaim", **config},
    ]
    assert (written["status"], written["metadata"]["finalizers"]) == (expected["status"], [FINALIZER])
    berth.claims.release(waiting)
    assert cluster.get(wish)["status"] == {}
    cluster.delete(wish)
    cluster.until(lambda: cluster.get(wish) is None)


def test_pods_reserved_at_once_never_get_one_device(berth):
    berth.create(device_slice("a", 3), *map(claim, "pqrst"))
    pods = berth.create(*(claiming(name, name) for name in "pqrst"))
    outcomes = berth.api.each(lambda each: berth.claims.reserve(each, ON_A), pods)
    assert sorted(type(each).__name__ for each in outcomes) == ["ClaimError"] * 2 + ["NoneType"] * 3
    assert sorted(name for each in pods for _, name in berth.devices(each)) == ["gpu-0", "gpu-1", "gpu-2"]


def test_a_device_taken_just_before_our_write_is_given_up(berth, cluster, monkeypatch):
    *_, waiting = berth.create(device_slice("a", 1), claim("c"), claiming("p", "c"))
    send, rivals = berth.api.send, [allocated(claim("rival"), "a", [0])]

    def overtaken(*arguments):
        if rivals:
            cluster.create(rivals.pop())
        return send(*arguments)

    monkeypatch.setattr(berth.api, "send", overtaken)
    with pytest.raises(ClaimError, match="gpu-0 was taken meanwhile"):
        berth.claims.reserve(waiting, ON_A)
    assert berth.devices(waiting) == []


def test_a_claim_allocated_just_before_our_write_is_left_as_it_is(berth, cluster, monkeypatch):
    _, wish, waiting = berth.create(device_slice("a", 1), claim("c"), claiming("p", "c"))
    send = berth.api.send

    def overtaken(method, path, *rest):
        if path.endswith("/status"):
            cluster.patch(wish, {"status": allocated(wish, "b", [0])["status"]})
        return send(method, path, *rest)

    monkeypatch.setattr(berth.api, "send", overtaken)
    with pytest.raises(ClaimError, match="modified"):
        berth.claims.reserve(waiting, ON_A)
    assert berth.devices(waiting) == [("b", "gpu-0")]


def test_pods_join_and_leave_an_allocated_claim_at_once(berth, cluster):
    standing = allocated(claim("c"), "a", [0])
    del standing["metadata"]["finalizers"]
    _, _, *pods = berth.create(device_slice("a"), standing, *(claiming(name, "c") for name in "pqrs"))
    with pytest.raises(ClaimError, match="can't be used on b"):
        berth.claims.reserve(pods[0], Replica(node="b"))
    assert berth.api.each(lambda each: berth.claims.reserve(each, Replica(node="a")), pods) == [None] * 4
    assert len(consumers(cluster.get(standing))) == 4
    berth.api.each(berth.claims.release, pods)
    assert (consumers(cluster.get(standing)), berth.devices(pods[0])) == ([], [("a", "gpu-0")])


def test_a_crash_before_the_bind_strands_nothing(berth, cluster):
    *_, waiting = berth.create(device_slice("a", 1), device_slice("b", 1), claim("c"), claiming("p", "c"))
    berth.claims.reserve(waiting, ON_A)
    cluster.patch("nodes", "a", {"spec": {"unschedulable": True}})
    cluster.until(lambda: berth.mirror.get(NODE, "a")["spec"].get("unschedulable"))
    berth.place(waiting)
    berth.claims.release(waiting)  # too late: it is bound
    assert (cluster.node_of(waiting), berth.devices(waiting)) == ("b", [("b", "gpu-0")])


def test_a_gang_from_a_template_gets_devices_that_the_controller_then_frees(berth, cluster):
    gang = {
        "labels": {"kueue.x-k8s.io/pod-group-name": "g"},
        "annotations": {"kueue.x-k8s.io/pod-group-total-count": "2"},
    }
    berth.create(device_slice("a"), device_slice("b"), template("t", request(count=2)))
    pods = berth.create(*(claiming(name, template="t", **gang) for name in "pq"))
    berth.place(*pods)
    for each in pods:
        assert sorted(berth.devices(each)) == [(cluster.node_of(each), name) for name in ("gpu-0", "gpu-1")]
    (later,) = berth.create(claiming("later", template="t"))
    cluster.finish(pods[0])
    berth.place(later)
    assert cluster.node_of(later) == cluster.node_of(pods[0])


def test_berth_and_kube_scheduler_honour_each_others_allocations(berth, cluster):
    def theirs(name, source):
        return berth.create(claiming(name, template=source, scheduler="default-scheduler"))[0]

    def is_unschedulable(each):
        return any(said.get("reason") == "Unschedulable" for said in cluster.get(each)["status"].get("conditions", ()))

    berth.create(device_slice("a", 3), device_slice("b", 1, shared=True, model="L4"))
    whole, share = (f"device.attributes['{DRIVER}'].model == '{model}'" for model in ("H100", "L4"))
    berth.create(template("whole", request(where=whole)), template("share", request(where=share, memory="25Gi")))
    cluster.start_scheduler()
    pods = []
    for source in ("whole", "share"):
        first, second = theirs(f"{source}-1", source), claiming(f"{source}-2", template=source)
        cluster.until(lambda first=first: cluster.node_of(first))
        berth.place(*berth.create(second))
        pods += [first, second]
    cluster.stop_schedulers()  # so that the next is sure to have listed our allocations
    cluster.start_scheduler()
    last = [theirs("whole-3", "whole"), theirs("share-3", "share")]
    cluster.until(lambda: all(map(cluster.node_of, last)))
    held = sorted(found for each in (*pods, *last) for found in berth.devices(each))
    assert held == [("a", "gpu-0"), ("a", "gpu-1"), ("a", "gpu-2"), *[("b", "gpu-0")] * 3]

    spare = [theirs("whole-4", "whole"), theirs("share-4", "share")]
    cluster.until(lambda: all(None not in claim_keys(cluster.get(each)) and is_unschedulable(each) for each in spare))
    berth.create(*(claiming(f"{source}-5", template=source) for source in ("whole", "share")))
    cluster.until(lambda: len((epoch := berth.cycle.run()).waits) == 2 and not epoch.reading.refused)
    assert sum(bool(each["spec"].get("nodeName")) for each in cluster.list(POD)) == 6


def test_a_pod_without_claims_makes_no_request():
    claims = Claims(None, None, None)
    assert (claims.reserve(pod("p"), ON_A), claims.release(pod("p"))) == (None, None)
