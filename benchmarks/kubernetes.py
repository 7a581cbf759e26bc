"""`berth dispatch` beside kube-scheduler, each filling a real control plane."""

import json
import queue
import statistics
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

from kubernetes.utils import parse_quantity

from benchmarks.inputs import AbsentError
from benchmarks.rows import Finding, Run, Section, Target
from benchmarks.service import RefusedError, peak_memory
from deploy.local import objects
from deploy.local.cluster import TRANSIENT, Cluster
from deploy.local.control_plane import ControlPlane
from deploy.local.programs import Process, what_is_missing
from instances.importers.kubernetes.objects import Object

BERTH, DEFAULT = "berth", "default-scheduler"
_QUIET, _PATIENCE, _FIRST_BIND = 3, 30, 120  # seconds without a bind
_TRIES, _PAUSE = 10, 2


class Filling(NamedTuple):
    seconds: float
    pods: int
    gpus: int

    def __str__(self) -> str:
        return f"{self.gpus:,} GPUs to {self.pods:,} pods"


class Trial:
    """An instance's nodes and pods on a cluster, and the binds as they are seen."""

    def __init__(self, cluster: Cluster, instance: Object, scheduler: str) -> None:
        self._cluster, self._scheduler = cluster, scheduler
        self._nodes = {node["name"]: node for node in instance["nodes"]}
        self._jobs = {job["name"]: job for job in instance["jobs"]}
        self._seen: queue.SimpleQueue[tuple[float, Object]] = queue.SimpleQueue()
        self._bound: dict[str, str] = {}
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(cluster.create, map(_node, self._nodes.values())))
            list(pool.map(cluster.create, (_pod(job, scheduler) for job in self._jobs.values())))
        version = cluster.request("GET", "/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
        threading.Thread(target=self._follow, args=[version], daemon=True).start()

    def fill(self) -> Filling:
        untried, launched = set(self._jobs), time.perf_counter()
        self.process: Process = (
            self._cluster.dispatch() if self._scheduler == BERTH else self._cluster.start_scheduler()
        )
        last = launched
        with suppress(queue.Empty):
            while True:
                wait = _FIRST_BIND if not self._bound else _PATIENCE if untried else _QUIET
                when, pod = self._seen.get(timeout=max(0, last + wait - time.perf_counter()))
                name, node = pod["metadata"]["name"], pod["spec"].get("nodeName")
                if node or pod["status"].get("conditions"):
                    untried.discard(name)
                if node and name not in self._bound:
                    self._bound[name], last = node, when
        self._check()
        return Filling(last - launched, len(self._bound), sum(self._jobs[name]["gpus"] for name in self._bound))

    def new_pods(self, tries: int, pause: float) -> list[float]:
        """Seconds until each is bound. Every other one needs the GPU of a pod that is then deleted."""
        self._cluster.create(objects.priority_class("next", 100, preemptionPolicy="Never"))
        singles = [name for name in sorted(self._bound) if self._jobs[name]["gpus"] == 1]
        seconds = []
        for index in range(tries):
            time.sleep(pause)
            name, freed, began = f"new-{index}", singles[index * len(singles) // tries], time.perf_counter()
            if index % 2:
                self._cluster.create(_pod(self._jobs[freed] | {"name": name}, BERTH, priorityClassName="next"))
                self._cluster.delete("pods", freed)
            else:
                self._cluster.create(objects.pod(name, gpus=0, cpu="100m", memory="100Mi"))
            seconds.append(self._when_bound(name) - began)
        return seconds

    def _when_bound(self, name: str) -> float:
        deadline = time.perf_counter() + _PATIENCE
        with suppress(queue.Empty):
            while True:
                when, pod = self._seen.get(timeout=max(0, deadline - time.perf_counter()))
                if pod["metadata"]["name"] == name and pod["spec"].get("nodeName"):
                    return when
        return float("inf")

    def _follow(self, version: str) -> None:
        with suppress(*TRANSIENT):  # the control plane has been stopped
            while True:
                for event in self._cluster.watch("pods", version):
                    version = event["object"]["metadata"]["resourceVersion"]
                    self._seen.put((time.perf_counter(), event["object"]))

    def _check(self) -> None:
        if not self._bound or self.process.poll() is not None:
            raise RefusedError(f"{self._scheduler} failed: {self.process.output[-500:]}")
        used: Counter[tuple[str, str]] = Counter()
        for name, place in self._bound.items():
            job, node = self._jobs[name], self._nodes[place]
            for resource in ("cpu", "memory", "gpus"):
                used[place, resource] += parse_quantity(job[resource])
                if used[place, resource] > parse_quantity(node[resource]):
                    raise RefusedError(f"{self._scheduler} overfilled the {resource} of {place}")
            if node["gpu_type"] not in job.get("gpu_types", [node["gpu_type"]]):
                raise RefusedError(f"{self._scheduler} gave {name} the wrong type of GPU")


def _node(node: Object) -> Object:
    return objects.node(node["name"], node["gpus"], cpu=node["cpu"], memory=node["memory"], gpu_type=node["gpu_type"])


def _pod(job: Object, scheduler: str, **spec: object) -> Object:
    pod = objects.pod(job["name"], job["gpus"], cpu=job["cpu"], memory=job["memory"], scheduler=scheduler)
    if types := job.get("gpu_types"):
        terms = [{"matchExpressions": [{"key": objects.GPU_TYPE, "operator": "In", "values": types}]}]
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        spec["affinity"] = {"nodeAffinity": required}
    return pod | {"spec": pod["spec"] | spec}


@contextmanager
def _trial(instance: Object, scheduler: str) -> Iterator[Trial]:
    with ControlPlane() as plane:
        yield Trial(Cluster(plane), instance, scheduler)


def _findings(instance: Object) -> dict[str, Finding]:
    from optimizer.solving import warm_up

    warm_up()  # leaves the compiled code on disk
    with _trial(instance, DEFAULT) as trial:
        theirs, their_memory = trial.fill(), peak_memory(trial.process.pid)
    with _trial(instance, BERTH) as trial:
        ours, waits, memory = trial.fill(), trial.new_pods(_TRIES, _PAUSE), peak_memory(trial.process.pid)
    total, share = sum(node["gpus"] for node in instance["nodes"]), ours.seconds / theirs.seconds
    kinds = {"no GPU": waits[::2], "a freed GPU": waits[1::2]}
    latency = [f"{kind}: median {statistics.median(of):.2f} s, slowest {max(of):.2f} s" for kind, of in kinds.items()]
    return {
        "kubernetes-fill": Finding(f"{ours}; kube-scheduler {theirs}", ours.gpus == total),
        "kubernetes-time": Finding(f"{share:.2f} of its {theirs.seconds:.1f} s", share <= 1 / 3, ours.seconds),
        "kubernetes-memory": Finding(
            f"{memory / 1e9:.2f} GB; kube-scheduler {their_memory / 1e9:.2f} GB", memory < 1e9
        ),
        "kubernetes-new-pod": Finding("; ".join(latency), max(waits) <= 1, max(waits)),
    }


def _measure(name: str, run: Run) -> Finding:
    """One pair of trials gives all the rows."""
    instance = json.loads(run.inputs.read("openb-whole"))
    if missing := what_is_missing():
        raise AbsentError(missing)
    try:
        run.findings |= _findings(instance)
    except RefusedError as error:
        run.findings |= dict.fromkeys(_GOALS, Finding(str(error), False))
    return run.findings[name]


_GOALS = {
    "kubernetes-fill": "the pods of `openb-whole` fill all 6,212 GPUs",
    "kubernetes-time": "in at most a third of kube-scheduler's time",
    "kubernetes-memory": "in under 1 GB",
    "kubernetes-new-pod": "one new pod on that cluster is bound within 1 s",
}
SECTION = Section(
    "kubernetes", Target.COLUMNS, [Target(name, goal, partial(_measure, name)) for name, goal in _GOALS.items()]
)
