"""A control plane in use: its objects, the schedulers on it, and a stand-in for the kubelets that it lacks."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import urllib3

from deploy.local.client import Client, RefusedError, until
from deploy.local.control_plane import ControlPlane
from deploy.local.programs import Process
from instances.importers.kubernetes.objects import POD, Object

T = TypeVar("T")
TRANSIENT = (RefusedError, urllib3.exceptions.HTTPError)


class Cluster(Client):
    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(plane.server, plane.authority, plane.token)
        self.plane = plane
        self.kubeconfig = plane.kubeconfig
        self.shadow_kubeconfig = plane.shadow_kubeconfig
        self.admin_kubeconfig = plane.admin_kubeconfig
        self.schedulers: list[Process] = []
        self._reporting = threading.RLock()  # so that `run` can't revive a pod that another thread finishes

    def dispatch(self, *flags: object, kubeconfig: Path | None = None) -> Process:
        """Starts `berth dispatch`, as the chart's service account unless told otherwise."""
        kubeconfig = kubeconfig or self.kubeconfig
        berth = [sys.executable, "-c", "from api.cli import main; main()"]
        command = [*berth, "dispatch", f"--kubeconfig={kubeconfig}", *map(str, flags)]
        environment = os.environ | {"KUBECONFIG": str(kubeconfig), "PYTHONUNBUFFERED": "1"}
        self.schedulers.append(self.plane.processes.start("berth", command, environment))
        return self.schedulers[-1]

    def start_scheduler(self, profile: Object | None = None, **config: object) -> Process:
        self.schedulers.append(self.plane.start_scheduler(profile, **config))
        return self.schedulers[-1]

    def stop_schedulers(self) -> None:
        for process in self.schedulers:
            process.end()

    def until(self, predicate: Callable[[], T], timeout: float = 60) -> T:
        return until(predicate, timeout, lambda: "\n".join(process.output[-3000:] for process in self.schedulers))

    def node_of(self, pod: Object | str) -> str | None:
        found = self.get(POD, pod) if isinstance(pod, str) else self.get(pod)
        return found["spec"].get("nodeName") if found else None

    def run(self, pod: Object | str) -> Object:
        """Reports a bound pod as running and ready."""
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": now}
        running = {"ready": True, "restartCount": 0, "imageID": "", "state": {"running": {"startedAt": now}}}
        with self._reporting:
            found = self.request("GET", self._path_of(pod))
            if found["status"]["phase"] in ("Succeeded", "Failed"):
                return found
            statuses = [{"name": one["name"], "image": one["image"]} | running for one in found["spec"]["containers"]]
            status = {"phase": "Running", "startTime": now, "conditions": [ready], "containerStatuses": statuses}
            return self._report(pod, status)

    def finish(self, pod: Object | str, phase: str = "Succeeded") -> None:
        """Ends a pod's containers. If it was being deleted, as after an eviction, it then goes."""
        ended = self._report(pod, {"phase": phase, "conditions": [{"type": "Ready", "status": "False"}]})
        if ended["metadata"].get("deletionTimestamp"):
            self._remove(ended)

    def kubelets(self, period: float = 0.2) -> contextlib.AbstractContextManager[None]:
        """Meanwhile, bound pods start, deleted ones exit, and those whose node has gone are removed."""
        return repeating(self._tend_pods, lambda: period)

    def _tend_pods(self) -> None:
        bound = [pod for pod in self.list(POD) if pod["spec"].get("nodeName")]
        nodes = {node["metadata"]["name"] for node in self.list("nodes")}
        for pod in bound:
            phase = pod["status"]["phase"]
            with contextlib.suppress(RefusedError):
                if pod["metadata"].get("deletionTimestamp") or pod["spec"]["nodeName"] not in nodes:
                    self._report(pod, {"phase": phase if phase == "Succeeded" else "Failed"})
                    self._remove(pod)
                elif phase == "Pending":
                    self.run(pod)

    def _report(self, pod: Object | str, status: Object) -> Object:
        path = f"{self._path_of(pod)}/status"
        with self._reporting:
            return self.request("PATCH", path, {"status": status}, "application/strategic-merge-patch+json")

    def _path_of(self, pod: Object | str) -> str:
        return self.path(POD, pod) if isinstance(pod, str) else self.path(pod)

    def _remove(self, pod: Object) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        with contextlib.suppress(RefusedError):  # it has gone already
            self.request("DELETE", self.path(pod), options)


@contextlib.contextmanager
def repeating(step: Callable[[], object], pause: Callable[[], float]) -> Iterator[None]:
    """In the background, after each pause. It goes on though the API server refuses a step, or is away."""
    over = threading.Event()

    def work() -> None:
        while not over.wait(pause()):
            with contextlib.suppress(*TRANSIENT):
                step()

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
