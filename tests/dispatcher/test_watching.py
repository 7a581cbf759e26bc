import itertools
import time

import pytest

from dispatcher.cluster.mirror import Mirror
from dispatcher.learning.runs import Run
from dispatcher.learning.watching import Arrival, Watcher
from instances.importers.kubernetes.objects import NODE, POD, key_of
from instances.importers.kubernetes.settings import Settings
from instances.importers.kubernetes.work.kinds import kind_of
from optimizer.learn.history import Finished
from tests.dispatcher.pasts import ended, running, stamp
from tests.dispatcher.rig import gang
from tests.kube.objects import job, node, pod

START = 1.77e9
SETTINGS = Settings.model_validate({"gpu_types": {"A100": {"speed": 2}}, "queues": {"default": {}}})
UID = "0b5f7c1e-9d0a-4c1b-8a57-3e2f6d4c9b10"


class Scene:
    """A mirror that is fed by hand."""

    def __init__(self):
        self.mirror, self._versions, self._arrived = Mirror(None, kinds=()), itertools.count(1), set()
        self._watcher, self.arrivals = Watcher(self.mirror, SETTINGS, "berth"), []
        self.show(node("box"), node("small", gpu_type="T4"), kind=NODE)

    def show(self, *items, kind=POD, deleted=False):
        for item in items:
            metadata = item["metadata"] | {"resourceVersion": str(next(self._versions))}
            self.mirror.update(kind, item | {"metadata": metadata}, deleted)

    def runs(self, *pods, deleted=False):
        self.show(*pods, deleted=deleted)
        news = list(self._watcher.news(self._arrived))
        self.arrivals += [each for each in news if isinstance(each, Arrival)]
        self._arrived.update(uid for each in self.arrivals for uid in each.uids)
        return [each.finished or each.outcome for each in news if isinstance(each, Run)]


@pytest.fixture
def scene():
    return Scene()


def deleting(item):
    return item | {"metadata": item["metadata"] | {"deletionTimestamp": stamp(START)}}


def test_a_pod_that_succeeds_is_one_run_though_its_node_and_then_it_go(scene):
    train = pod("train-x7k2p", 2, annotations={"berth/user": "ada"})
    assert scene.runs(train) == scene.runs(running(train, START)) == []
    scene.show(node("box"), kind=NODE, deleted=True)
    scene.show(done := ended(train, START, 600), deleting(done))
    assert scene.runs(deleting(done), deleted=True) == [
        Finished("train", "ada", "default", "docker.io/library/trainer", 1, 2, "A100", 600, START + 600, speed=2)
    ]
    assert scene.runs() == []
    assert [each.job.gpus for each in scene.arrivals] == [2]


@pytest.mark.parametrize(
    "last",
    [
        ended(pod("p"), START, 60, "Failed"),
        ended(pod("p"), START, 60, restarts=1),
        ended(pod("p"), START, -60),
        ended(pod("p"), START, 60, conditions=[{"type": "DisruptionTarget", "status": "True"}]),
        deleting(ended(pod("p"), START, 60)),
        pod("p", node="box", phase="Succeeded"),
    ],
    ids=["failed", "restarted", "ends before it starts", "disrupted", "exits when deleted", "has no times"],
)
def test_these_are_no_run_times(scene, last):
    scene.runs(running(pod("p"), START))
    assert scene.runs(last) == ["incomplete"]
    assert scene.runs(last, deleted=True) == []


def test_a_pod_that_vanishes_is_no_run_time_and_other_schedulers_pods_are_no_concern(scene):
    scene.runs(ours := running(pod("p"), START), ended(pod("theirs", scheduler="other"), START, 60))
    assert scene.runs(ours, deleted=True) == ["incomplete"]
    assert len(scene.arrivals) == 1


def test_a_gang_is_one_run_from_its_first_start_to_its_last_end(scene):
    first, second = gang("sweep", 2, gpus=4)
    scene.runs(first, second)
    scene.runs(running(first, START), running(second, START + 5))
    assert scene.runs(ended(first, START, 100)) == scene.runs(ended(first, START, 100), deleted=True) == []
    (run,) = scene.runs(ended(second, START + 5, 195))
    assert (run.name, run.replicas, run.gpus, run.seconds) == ("sweep", 2, 4, 200)
    assert [each.job.replicas for each in scene.arrivals] == [2]


def test_a_gang_that_lost_a_pod_or_is_seen_in_part_is_no_run_time(scene):
    first, second = gang("broken", 2)
    assert scene.runs(ended(first, START, 100, "Failed"), ended(second, START, 200)) == ["incomplete"]
    assert scene.runs(ended(gang("partial", 2)[0], START, 100)) == ["incomplete"]


@pytest.mark.parametrize(("launcher_ends_in", "learned"), [(-100, True), (3600, False)])
def test_workers_may_be_removed_after_their_launcher_succeeds_but_not_before(scene, launcher_ends_in, learned):
    launcher, worker = gang("mpi", 2)
    launcher["metadata"]["labels"]["training.kubeflow.org/job-role"] = "launcher"
    start = time.time() - 600
    scene.runs(running(launcher, start), running(worker, start))
    scene.show(deleting(running(worker, start)))
    (run,) = scene.runs(ended(launcher, start, 600 + launcher_ends_in))
    assert run.seconds == 500 if learned else run == "incomplete"


def test_a_list_that_has_two_runs_of_one_gangs_name_gives_two(scene):
    pods = [ended(each, START + 1000 * (rank // 2), 100 * (1 + rank // 2)) for rank, each in enumerate(gang("g", 4))]
    for each in pods:
        each["metadata"]["annotations"] = {"kueue.x-k8s.io/pod-group-total-count": "2"}
    scene.mirror.replace(POD, {key_of(each): each for each in pods}, 100, time.monotonic())
    assert [(run.replicas, run.seconds) for run in scene.runs()] == [(2, 100), (2, 200)]


def test_an_arrival_has_the_gpu_types_that_it_selects_and_an_odd_pod_spoils_nothing(scene):
    scene.runs(pod("odd", cpu="lots"), pod("any"), pod("choosy", nodeSelector={"nvidia.com/gpu.product": "T4"}))
    assert [each.job.gpu_types for each in scene.arrivals] == [(), ("T4",)]


@pytest.mark.parametrize(
    ("item", "name"),
    [
        (pod("nightly-29381760-x7k2p", owner=job("nightly-29381760", 1)), "nightly"),
        (pod("tune-3-abcde", owner=job("tune-q9zw4", 1)), "tune"),
        (pod(f"eval-{UID}"), "eval"),
        (pod("resnet-50"), "resnet-50"),
        (pod("llm-worker-3", labels={"training.kubeflow.org/job-name": "llm"}), "llm"),
        (pod("bcdfg"), "bcdfg"),
    ],
)
def test_a_name_loses_only_what_was_generated(item, name):
    assert kind_of([item])["name"] == name


@pytest.mark.parametrize("image", ["host:5000/team/net", "host:5000/team/net:v2", "host:5000/team/net:v2@sha256:ab"])
def test_an_image_is_that_of_the_container_with_the_gpus_without_its_version(image):
    item = pod("p")
    item["spec"]["containers"] = [{"name": "proxy", "image": "envoy"}, item["spec"]["containers"][0] | {"image": image}]
    assert kind_of([item])["image"] == "host:5000/team/net"
