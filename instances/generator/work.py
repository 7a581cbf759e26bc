"""Jobs as in published traces: most are small and short, and a few large and long ones take most of the GPU time."""

import math
from collections.abc import Mapping, Sequence
from random import Random
from typing import TypeVar

from instances.generator.cluster import GPUS, Document

Choice = TypeVar("Choice")

_SIZES = {(1, 0.25): 8, (1, 0.5): 12, (1, 1): 44, (1, 2): 12, (1, 4): 10, (1, 8): 5, (2, 4): 4, (2, 8): 3, (4, 8): 2}
_RUNNING_SIZES = {0.5: 1, 1: 5, 2: 3, 4: 3, 8: 1}
_PRIORITIES = {0: 6, 10: 3, 100: 1}
_MEDIAN_SECONDS = 2400  # on the slowest type
_LONGEST_SECONDS = 5 * 86400
_JOBS_PER_SERVICE = 60  # so that a service has two or three members


def draw(rng: Random, frequencies: Mapping[Choice, float]) -> Choice:
    return rng.choices(list(frequencies), list(frequencies.values()))[0]


def gpus_asked(job: Document) -> float:
    return job.get("replicas", 1) * job["gpus"]


def running_jobs(rng: Random, nodes: Sequence[Document], busy: float) -> list[Document]:
    """Nodes are filled unevenly: some are empty, some full, and most have an awkward remainder."""
    jobs: list[Document] = []
    for node in nodes:
        if node.get("state") == "launchable":
            continue
        fill = rng.betavariate(2 * busy, 2 * (1 - busy)) if 0 < busy < 1 else busy
        device, target = 0, round(fill * node["gpus"])
        while device < target:
            gpus = draw(rng, {size: times for size, times in _RUNNING_SIZES.items() if size <= target - device})
            devices = list(range(device, device + math.ceil(gpus)))
            jobs.append(_running_job(rng, f"running-{len(jobs)}", gpus, {"node": node["name"], "gpus": devices}))
            device += len(devices)
    return jobs


def pending_jobs(rng: Random, cluster: Document, gpus: float) -> list[Document]:
    """Jobs that ask for this many GPUs, none of them more than a quarter of it unless it is a single GPU."""
    largest_node = max(node["gpus"] for node in cluster["nodes"])
    types = sorted({node["gpu_type"] for node in cluster["nodes"]})
    wishes = sorted({(key, node["labels"][key]) for node in cluster["nodes"] for key in ("zone", "network")})
    sizes = {size: times for size, times in _SIZES.items() if size[1] <= largest_node}
    sizes = {size: times for size, times in sizes.items() if math.prod(size) <= max(1, gpus / 4)}
    jobs: list[Document] = []
    while gpus > 0:
        replicas, each = draw(rng, sizes)
        job = {"name": f"job-{len(jobs)}", **_demand(rng, replicas, each), "priority": draw(rng, _PRIORITIES)}
        job |= _times(rng, types, gpus_asked(job))
        job |= _wishes(rng, list(cluster["datasets"]), wishes, f"service-{len(jobs) // _JOBS_PER_SERVICE}")
        jobs.append(job)
        gpus -= gpus_asked(job)
    return jobs


def _running_job(rng: Random, name: str, gpus: float, replica: Document) -> Document:
    job = {
        "name": name,
        "gpus": gpus,
        "cpu": 6 * gpus,
        "memory": f"{32 * gpus:g}Gi",
        "priority": draw(rng, _PRIORITIES),
        "preemptible": rng.random() < 0.4,
        "restart_time": "2m",
        "running": {"replicas": [replica], "since_checkpoint": rng.randrange(3600)},
    }
    return job | {"labels": {"app": "cache"}} if rng.random() < 0.1 else job


def _demand(rng: Random, replicas: int, gpus: float) -> Document:
    demand = {"gpus": gpus, "cpu": gpus * rng.choice((4, 6, 8)), "memory": f"{gpus * rng.choice((16, 32, 48)):g}Gi"}
    if replicas > 1:
        demand["replicas"] = replicas
        if within := draw(rng, {"rack": 2, "zone": 1, None: 1}):
            demand["within"] = within
    if rng.random() < 0.15:
        demand["gpu_memory"] = rng.choice(("4Gi", "8Gi") if gpus < 1 else ("12Gi", "20Gi", "32Gi"))
    return demand


def _times(rng: Random, types: Sequence[str], gpus: float) -> Document:
    """Models differ in how much they gain from a faster GPU, which is what makes the choice of type matter."""
    slowest = min(_LONGEST_SECONDS, 60 + rng.lognormvariate(math.log(_MEDIAN_SECONDS * max(1, gpus) ** 0.5), 1.5))
    gain = rng.uniform(0.3, 1.15)
    runtime = {name: math.ceil(slowest / GPUS[name].speed ** gain * rng.uniform(0.9, 1.1)) for name in types}
    times: Document = {"runtime": runtime}
    if rng.random() < 0.3:
        times["deadline"] = 300 + round(min(runtime.values()) * rng.uniform(1.1, 5))
    if rng.random() < 0.6:
        times |= {"checkpoint_interval": rng.choice(("10m", "30m", "1h")), "restart_time": "3m"}
    if rng.random() < 0.25:
        times["allow_spot"] = False
    return times


def _wishes(rng: Random, datasets: Sequence[str], labels: Sequence[tuple[str, str]], service: str) -> Document:
    wishes: Document = {}
    if rng.random() < 0.5:
        wishes["datasets"] = [rng.choice(datasets)]
    if rng.random() < 0.2:
        key, value = rng.choice(labels)
        match = [{"key": key, "operator": "In", "values": [value]}]
        wishes["prefer"] = [{"weight": rng.choice((10, 50)), "match": match}]
    if rng.random() < 0.04:
        wishes["near"] = [{"labels": {"app": "cache"}, "in": "rack", "weight": 20}]
    if rng.random() < 0.04:
        wishes |= {"labels": {"service": service}, "apart": [{"labels": {"service": service}, "in": "node"}]}
    return wishes
