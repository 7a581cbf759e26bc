"""The replay study: Philly's busiest fourteen days, with models, prices and deadlines added by seed."""

import csv
import json
import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks.inputs import Inputs

DAY = 86400
FORTNIGHT = 14 * DAY
LOADS = {"light": 0.5, "heavy": 0.9}  # the mean demand, as a share of the capacity
PRICES = {"V100": 2.48, "P100": 1.46, "K80": 0.45}  # a GPU-hour
NODE_GPUS = 8

Speeds = Mapping[str, float]  # one model's on each GPU type, as multiples of its speed on V100
Document = dict[str, Any]


class Submission(NamedTuple):
    time: float
    duration: float
    gpus: int
    tenant: str | None = None


def files(inputs: Inputs) -> tuple[Path, Path]:
    """The trace, and the models' speeds."""
    return inputs.data("philly/philly.csv"), inputs.data("gavel/simulation_throughputs.json")


def read_philly(path: Path) -> list[Submission]:
    """In order of time, counted from the first."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = [(datetime.fromisoformat(row["timestamp"]), row) for row in csv.DictReader(file)]
    rows.sort(key=lambda row: row[0])
    return [
        Submission(
            (time - rows[0][0]).total_seconds(), float(row["duration"]), int(row["num_gpus"]), row.get("cluster")
        )
        for time, row in rows
    ]


def read_models(path: Path) -> list[Speeds]:
    """Gavel's one-GPU models."""
    table = json.loads(path.read_bytes())
    return [
        {gpu: table[gpu.lower()][model]["null"] / on_v100["null"] for gpu in PRICES}
        for model, on_v100 in sorted(table["v100"].items())
        if model.endswith(", 1)")
    ]


def busiest(trace: Sequence[Submission], span: float = FORTNIGHT) -> list[Submission]:
    """The stretch in which the most jobs were submitted."""
    start = busiest_start(trace, span)
    return [each._replace(time=each.time - start) for each in trace if start <= each.time < start + span]


def busiest_start(trace: Sequence[Submission], span: float = FORTNIGHT) -> float:
    times = [each.time for each in trace]
    return times[max(range(len(times)), key=lambda index: bisect_left(times, times[index] + span) - index)]


def gang(gpus: int) -> tuple[int, int]:
    """Its replicas, and the GPUs of each."""
    return math.ceil(gpus / NODE_GPUS), min(gpus, NODE_GPUS)


def study(
    stretch: Sequence[Submission], models: Sequence[Speeds], load: float, seed: int, span: float = FORTNIGHT
) -> Document:
    """The instance. A seed gives the same jobs at every load, and a load the same nodes for every seed."""
    random = Random(seed)
    jobs = [_job(f"job-{number}", each, random.choice(models), random) for number, each in enumerate(stretch)]
    demand = sum(job["replicas"] * job["gpus"] * job["runtime"]["V100"] for job in jobs) / span
    one_of_each = NODE_GPUS * fmean(sum(speeds.values()) for speeds in models)
    cluster = nodes(max(1, round(demand / load / one_of_each)))
    return {"version": 1, "nodes": cluster, "jobs": jobs, "replay": {"release_after": 600}}


def _job(name: str, submission: Submission, speeds: Speeds, random: Random) -> Document:
    arrives, duration, (replicas, gpus) = submission.time, submission.duration, gang(submission.gpus)
    job: Document = {
        "name": name,
        "arrives": arrives,
        "replicas": replicas,
        "gpus": gpus,
        "runtime": {gpu: duration / speed for gpu, speed in speeds.items() if speed},
    }
    if random.random() < 0.35:
        job["deadline"] = arrives + 300 + random.uniform(1.05, 4) * duration
    if random.random() < 0.6:
        job |= {"checkpoint_interval": 1800, "restart_time": 180}
    if random.random() < 0.25:
        job["allow_spot"] = False
    return job


def nodes(of_each_type: int) -> list[Document]:
    nodes, spot = [], round(of_each_type / 3)
    for gpu, price in PRICES.items():
        node = {"gpus": NODE_GPUS, "gpu_type": gpu, "state": "launchable", "boot_time": 240}
        nodes.append(node | {"name": gpu.lower(), "count": of_each_type - spot, "price": NODE_GPUS * price})
        cheap = {"price": 0.35 * NODE_GPUS * price, "spot": True, "interruptions_per_hour": 0.05}
        nodes.append(node | cheap | {"name": f"{gpu.lower()}-spot", "count": spot})
    return [node for node in nodes if node["count"]]
