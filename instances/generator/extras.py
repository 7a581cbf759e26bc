"""Each function adds one part of the model, beyond its core, to a generated document."""

import math
from collections.abc import Callable
from random import Random

from instances.fields import FOREVER, NEVER
from instances.generator.cluster import GPUS, Document
from instances.generator.work import draw

_QUEUE_SHARES = {"research": 0.35, "product": 0.25, "platform": 0.1, "guests": 0.0}
_PROFILE_LOADS = {"vision": 0.9, "language": 1.0, "ranking": 0.4, "notebook": 0.1}  # how busy each keeps a device


def _pending(rng: Random, document: Document, fraction: float) -> list[Document]:
    return [job for job in document["jobs"] if "running" not in job and rng.random() < fraction]


def _running(rng: Random, document: Document, fraction: float) -> list[Document]:
    return [job for job in document["jobs"] if "running" in job and rng.random() < fraction]


def _queues(rng: Random, document: Document) -> None:
    gpus = sum(node["gpus"] for node in document["nodes"])
    document["queues"] = {
        name: {"guaranteed": math.floor(share * gpus), "max": math.ceil((share + 0.3) * gpus), "weight": 1 + 4 * share}
        for name, share in _QUEUE_SHARES.items()
    }
    for job in document["jobs"]:
        job["queue"] = rng.choice(list(_QUEUE_SHARES))


def _ageing(rng: Random, document: Document) -> None:
    document["policy"]["ageing"] = "2h"
    for job in _pending(rng, document, 0.5):
        job["waited"] = round(rng.expovariate(1 / 3600))


def _reservations(rng: Random, document: Document) -> None:
    document["policy"]["reservations"] = True
    for job in _running(rng, document, 0.9):
        job["running"]["remaining"] = 60 + round(rng.expovariate(1 / 7200))


def _elastic(rng: Random, document: Document) -> None:
    for job in _pending(rng, document, 0.15):
        if job["gpus"] >= 1:
            least = job.get("replicas", 1)
            speedup = {least: 1, 2 * least: round(rng.uniform(1.6, 1.9), 2), 4 * least: round(rng.uniform(2.2, 3.4), 2)}
            job["elastic"] = {"min": least, "max": 4 * least, "step": least, "speedup": speedup}
    for job in _running(rng, document, 0.2):
        if job["gpus"] > 1:
            _split_into_replicas(job)
            job["elastic"] = {"min": 1, "max": 2 * job["replicas"]}


def _split_into_replicas(job: Document) -> None:
    """Makes a running job one replica for each of its devices."""
    [held] = job["running"]["replicas"]
    size = len(held["gpus"])
    job |= {"replicas": size, "gpus": 1, "cpu": job["cpu"] / size, "memory": "32Gi"}
    job["running"]["replicas"] = [{"node": held["node"], "gpus": [device]} for device in held["gpus"]]


def _damaged(rng: Random, document: Document) -> None:
    for job in _running(rng, document, 0.08):
        if job["gpus"] > 1:
            _split_into_replicas(job)
            job["running"]["replicas"][-1] = None


def _movable(rng: Random, document: Document) -> None:
    for job in _running(rng, document, 0.3):
        job["movable"] = True
    for node in document["nodes"]:
        if "state" not in node and rng.random() < 0.03:
            node["state"] = "cordoned"


def _optional(rng: Random, document: Document) -> None:
    for job in (*_pending(rng, document, 0.1), *_running(rng, document, 0.05)):
        job["value"] = round(job["gpus"] * job.get("replicas", 1) * rng.uniform(1, 12), 2)
        job.pop("deadline", None)


def _endless(rng: Random, document: Document) -> None:
    for job in _pending(rng, document, 0.05):
        job |= {"runtime": FOREVER, "may_preempt": False}
        job.pop("deadline", None)


def _spread(rng: Random, document: Document) -> None:
    document["policy"]["spread_slowdown"] = [1, 1.05, 1.2, 1.6]
    for job in _pending(rng, document, 0.3):
        if job.get("replicas", 1) > 1 and "within" not in job:
            job["labels"] = {**job.get("labels", {}), "job": job["name"]}
            job["spread"] = [{"labels": {"job": job["name"]}, "in": "zone", "weight": 20}]


def _sharing(rng: Random, document: Document) -> None:
    document["policy"]["sharing_slowdown"] = 1.5
    for name, gpu in GPUS.items():
        document["gpu_types"][name]["max_sharers"] = 3
        table: Document = {
            slowed: {other: round(max(1.02, own + load), 2) for other, load in _PROFILE_LOADS.items()}
            for slowed, own in _PROFILE_LOADS.items()
        }
        if gpu.memory < 32:
            table["language"]["language"] = NEVER
        document.setdefault("slowdowns", {})[name] = table
    for job in document["jobs"]:
        if job["gpus"] < 1:
            job["profile"] = rng.choice(list(_PROFILE_LOADS))


def _transfer(rng: Random, document: Document) -> None:
    document["policy"]["transfer"] = [{"bandwidth": "5G"}, {"bandwidth": "1G"}, {"bandwidth": "400M", "price": 0.01}]
    document["images"] = {"training": {"size": "18G"}, "serving": {"size": "6G"}}
    for node in document["nodes"]:
        if node.get("state") != "launchable" and rng.random() < 0.5:
            node["images"] = [rng.choice(list(document["images"]))]
    for job in _pending(rng, document, 0.8):
        job["image"] = draw(rng, {"training": 3, "serving": 1})


def _energy(rng: Random, document: Document) -> None:
    document["policy"]["weights"] = {"energy": round(rng.uniform(0.1, 0.3), 2)}
    for node in document["nodes"]:
        node["power"] = node["gpus"] * GPUS[node["gpu_type"]].watts


def _limits(rng: Random, document: Document) -> None:
    """Only those that doing nothing meets, so that the instance always has a plan."""
    running = sum("running" in job for job in document["jobs"])
    document["policy"]["limits"] = {name: 1 + rng.randint(0, running // 10) for name in ("evictions", "moves")}
    document["budgets"] = [{"name": "caches", "labels": {"app": "cache"}, "max_disrupted": 1}]


def _roles(rng: Random, document: Document) -> None:
    for job in _pending(rng, document, 0.4):
        if job.get("replicas", 1) > 1 and "elastic" not in job:
            worker = {key: job.pop(key) for key in ("replicas", "cpu", "memory", "gpus", "gpu_memory") if key in job}
            job["roles"] = [{"name": "launcher", "cpu": 2, "memory": "4Gi"}, {"name": "worker", **worker}]


BY_NAME: dict[str, Callable[[Random, Document], None]] = {  # in the order applied; `roles` rewrites jobs, so is last
    "queues": _queues,
    "ageing": _ageing,
    "reservations": _reservations,
    "elastic": _elastic,
    "damaged": _damaged,
    "movable": _movable,
    "optional": _optional,
    "endless": _endless,
    "spread": _spread,
    "sharing": _sharing,
    "transfer": _transfer,
    "energy": _energy,
    "limits": _limits,
    "roles": _roles,
}
