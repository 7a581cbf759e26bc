"""Two dispatchers under churn, killed in the middle of gangs, frozen, and cut off by restarts of the API server."""

import json
import os
import signal
import threading
import time

import pytest

from tests.kube.auditor import Auditor, gang_of, half_bound, is_live, node_of, untold, waiting
from tests.kube.churn import ASIDE, TYPES, Churn
from tests.kube.objects import GPU_TYPE, job, node, pod

ROUNDS = int(os.environ.get("BERTH_SOAK_ROUNDS", "1"))
SEED = int(os.environ.get("BERTH_SOAK_SEED", "0"))
LEASE_SECONDS = 4
CONFIG = {"dispatch": {"lease_seconds": LEASE_SECONDS, "time_limit": 0.5, "gang_timeout": 8, "repair_timeout": 8}}
WIDE = 48  # members of the gang in whose middle the leader is killed
FENCED = {"nodeSelector": {GPU_TYPE: ASIDE}, "tolerations": [{"key": ASIDE, "operator": "Exists"}]}


class Soak:
    def __init__(self, cluster, auditor, config):
        self.cluster, self.auditor, self.config = cluster, auditor, config
        self.churn = Churn(cluster, auditor, SEED)
        self.dispatchers = [self._dispatcher(), self._dispatcher()]
        for _ in range(2):
            self.churn.add_node(ASIDE, ASIDE, gpus=WIDE // 2, taints=[{"key": ASIDE, "effect": "NoSchedule"}])
        cluster.create(pod(f"{ASIDE}-too-big", 100))

    def pods(self):
        return self.cluster.list("pods")

    def until(self, predicate):
        def checked():
            assert not self.auditor.faults
            for each in self.dispatchers:
                assert each.poll() is None, each.output
            return predicate()

        return self.cluster.until(checked, 180)

    def leader(self):
        """Known once the other has said that it stands by."""

        def find():
            standing_by = f"Standing by: {self._holder()} "
            others = [each for each in self.dispatchers if standing_by not in each.output]
            return len(others) == 1 and others[0]

        return self.until(find)

    def let_bind(self, count):
        enough = self.auditor.binds + count
        self.until(lambda: self.auditor.binds >= enough)

    def preempt(self):
        """Churn makes for preemptions too, but not for certain."""
        victim = self.cluster.create(pod(f"{ASIDE}-victim", WIDE // 2, priorityClassName="low", **FENCED))
        self.until(lambda: self.cluster.node_of(victim))
        name = f"{ASIDE}-urgent-{self.auditor.binds}"
        urgent = self.cluster.create(job(name, 2, WIDE // 2, priorityClassName="high", **FENCED))
        self.until(lambda: self._bound_of(name) == 2)
        assert self.cluster.get(victim) is None
        self._remove(urgent)

    def kill_mid_gang(self):
        """The kill races the binds, so it is tried until it leaves a gang half bound."""
        assert any(self._kill_at_first_bind(f"{ASIDE}-wide-{self.auditor.binds}") for _ in range(10))

    def freeze_leader(self):
        """It wakes to find that the other leads."""
        frozen, holder = self.leader(), self._holder()
        frozen.send_signal(signal.SIGSTOP)
        self.until(lambda: self._holder() != holder)
        self.let_bind(2)
        frozen.send_signal(signal.SIGCONT)

    def settle(self):
        self.cluster.plane.restart_controllers()
        self._holds(lambda pods: not half_bound(pods) and not untold(pods))
        for kind in TYPES:
            self.churn.add_node(kind, gpus=99, cpu=999, memory="9999Gi")
            self.churn.add_node(kind, gpus=99, cpu=999, memory="9999Gi")
        self.cluster.plane.restart_controllers()
        members = sum(each["spec"]["parallelism"] for each in self.cluster.list("jobs"))
        self._holds(
            lambda pods: (
                [each["metadata"]["name"] for each in waiting(pods)] == [f"{ASIDE}-too-big"]
                and sum(1 for each in pods if gang_of(each) and is_live(each)) == members
                and not half_bound(pods) | untold(pods)
            )
        )

    def _holds(self, check):
        try:
            self.until(lambda: check(self.pods()))
        except TimeoutError as error:
            left = {each["metadata"]["name"]: each["status"].get("conditions") for each in waiting(self.pods())}
            pytest.fail(f"half bound: {half_bound(self.pods())}\nwaiting: {json.dumps(left, indent=1)}\n{error}")

    def _kill_at_first_bind(self, name):
        leader, killed = self.leader(), threading.Event()

        def kill(bound):
            if gang_of(bound) == name:
                leader.kill()
                killed.set()

        self.dispatchers.remove(leader)
        self.auditor.on_bind = kill
        gang = self.cluster.create(job(name, WIDE, cpu="100m", **FENCED))
        self.until(killed.is_set)
        leader.wait()
        time.sleep(LEASE_SECONDS / 4)  # binds that were on their way land, but the lease has not lapsed
        landed = self._bound_of(name) < WIDE
        self.dispatchers.append(self._dispatcher())
        self.until(lambda: self._bound_of(name) == WIDE)
        self._remove(gang)
        return landed

    def _members(self, name):
        return [each for each in self.pods() if gang_of(each) == name]

    def _bound_of(self, name):
        return sum(1 for each in self._members(name) if node_of(each) and is_live(each))

    def _remove(self, gang):
        self.cluster.delete(gang)
        self.until(lambda: not self._members(gang["metadata"]["name"]))

    def _holder(self):
        lease = self.cluster.get("leases", "berth/berth")
        return lease and lease["spec"].get("holderIdentity")

    def _dispatcher(self):
        return self.cluster.dispatch("--config", self.config)


def test_no_node_is_overfilled_no_gang_left_half_bound_and_no_pod_forgotten(cluster, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    with Auditor(cluster) as auditor, cluster.kubelets(period=0.5):
        soak = Soak(cluster, auditor, tmp_path / "config.json")
        with soak.churn.running():
            for index in range(ROUNDS):
                soak.preempt()
                soak.kill_mid_gang()
                cluster.plane.restart_api_server()
                soak.let_bind(8)
                if index % 2:
                    soak.freeze_leader()
        soak.settle()
        auditor.catch_up()
    assert not auditor.faults
    assert not any("Traceback" in each.output for each in cluster.schedulers)
    print(f"{auditor.binds} binds, {len(auditor.evicted)} evictions, {len(cluster.schedulers) - 2} kills")


def test_the_auditor_finds_a_brief_overfilling_that_it_could_not_watch(cluster):
    auditor = Auditor(cluster)
    auditor.nodes["a"] = cluster.create(node("a", gpus=2))
    pods = [cluster.create(pod(name, gpus=1, node="a")) for name in ("first", "second", "third")]
    cluster.delete(pods[0])
    cluster.plane.restart_api_server()
    with auditor:
        auditor.catch_up()
    assert auditor.faults == ["third on a: nvidia.com/gpu is overfilled"]
