"""A cycle on a real control plane, with a clock to turn and places to meddle."""

import threading
import time
from contextlib import contextmanager

from dispatcher.cluster.api import Api
from dispatcher.cluster.mirror import Mirror
from dispatcher.cycle import Cycle
from dispatcher.planning import Planner
from instances.importers.kubernetes.objects import BUDGET, NODE, POD
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings
from tests.kube.objects import pod


class Rig:
    def __init__(self, cluster, api, mirror, settings):
        self.cluster, self.api, self.mirror, self.settings = cluster, api, mirror, settings
        self.ahead = 0.0
        self.stop = threading.Event()
        self._meddle = None
        self.restart()

    def restart(self):
        self._planner = Planner(None, self.settings)
        clock = lambda: time.time() + self.ahead  # noqa: E731
        self.cycle = Cycle(self.api, self.mirror, Reader(self.settings), self, self.settings, clock)

    def plan(self, instance, **options):
        plan = self._planner.plan(instance, **options)
        if self._meddle:
            self._meddle()
            self.catch_up()
        return plan

    def catch_up(self):
        self.mirror.list_again(POD, NODE, BUDGET)
        assert self.mirror.wait(30)

    def epoch(self, after_planning=None):
        self._meddle = after_planning
        self.catch_up()
        return self.cycle.run(self.stop)

    def intercept(self, handler):
        """`handler(path, send)` stands between the cycle and the server. None takes it away."""
        send = Api.send.__get__(self.api)
        self.api.send = (
            (lambda method, path, *rest: handler(path, lambda: send(method, path, *rest))) if handler else send
        )

    def create(self, *items):
        return [self.cluster.create(item) for item in items]

    def running(self, *pods):
        for created in self.create(*pods):
            self.cluster.run(created)

    def nodes(self):
        return {each["metadata"]["name"]: each["spec"].get("nodeName") for each in self.cluster.list(POD)}

    def terminating(self):
        return {each["metadata"]["name"] for each in self.cluster.list(POD) if "deletionTimestamp" in each["metadata"]}


@contextmanager
def rigged(cluster, dry_run=False, **settings):
    api = Api(cluster.kubeconfig, dry_run=dry_run)
    with Mirror(api) as mirror:
        yield Rig(cluster, api, mirror, Settings.model_validate(settings))
    api.close()


def gang(name, size, gpus=8, **fields):
    labels = {"kueue.x-k8s.io/pod-group-name": name} | fields.pop("labels", {})
    annotations = {"kueue.x-k8s.io/pod-group-total-count": str(size)}
    return [pod(f"{name}-{rank}", gpus, labels=labels, annotations=annotations, **fields) for rank in range(size)]


def rule(kind, key="kubernetes.io/hostname", **labels):
    term = {"labelSelector": {"matchLabels": labels}, "topologyKey": key}
    return {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def codes(epoch):
    return {wait.pod["metadata"]["name"]: wait.reason.code for wait in epoch.waits}


def names(entries):
    return {entry.pod["metadata"]["name"] for entry in entries}
