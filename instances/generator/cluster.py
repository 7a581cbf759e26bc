"""Racks of like machines in three zones, some of them spot capacity still to be launched, and the data on them."""

from random import Random
from typing import Any, NamedTuple

Document = dict[str, Any]


class Gpu(NamedTuple):
    memory: int  # GiB
    speed: float  # for a typical model, against the slowest type
    price: float  # per hour, with its part of the machine
    watts: int


class Machine(NamedTuple):
    gpu_type: str
    gpus: int
    cpu: int
    memory: int  # GiB
    frequency: int


GPUS = {
    "H100": Gpu(80, 7.0, 6.9, 900),
    "A100": Gpu(40, 3.8, 3.1, 550),
    "L4": Gpu(24, 1.6, 0.95, 130),
    "T4": Gpu(16, 1.0, 0.55, 120),
}
_MACHINES = (
    Machine("H100", 8, 192, 1536, 2),
    Machine("A100", 8, 96, 680, 4),
    Machine("A100", 4, 48, 340, 2),
    Machine("L4", 4, 48, 192, 3),
    Machine("T4", 4, 32, 192, 2),
    Machine("T4", 2, 16, 104, 1),
)
_ZONE_PRICES = {"east": 1.0, "central": 1.04, "west": 1.12}
_DATASET_SIZES = ("10G", "80G", "400G", "1500G")
_DATASETS = 12
_SPOT_EVERY = 4  # racks
_SPOT_PRICE = 0.35


def cluster(rng: Random, size: int) -> Document:
    rack_size = min(8, max(2, size // 6))
    nodes: list[Document] = []
    for rack, first in enumerate(range(0, size, rack_size)):
        alike = _rack(rng, rack)
        nodes += ({"name": f"node-{index}", **alike} for index in range(first, min(first + rack_size, size)))
    zones = sorted({node["labels"]["zone"] for node in nodes})
    datasets = {
        f"dataset-{index}": {"size": rng.choice(_DATASET_SIZES), "at": {"zone": rng.choice(zones)}}
        for index in range(_DATASETS)
    }
    for node in nodes:
        if "spot" not in node and rng.random() < 0.25:
            node["datasets"] = [rng.choice(list(datasets))]
    return {
        "topology": ["zone", "rack"],
        "gpu_types": {name: {"memory": f"{gpu.memory}Gi", "speed": gpu.speed} for name, gpu in GPUS.items()},
        "datasets": datasets,
        "nodes": nodes,
        "policy": {},
    }


def _rack(rng: Random, index: int) -> Document:
    """What the nodes of one rack have in common."""
    [machine] = rng.choices(_MACHINES, [machine.frequency for machine in _MACHINES])
    zone = list(_ZONE_PRICES)[index % len(_ZONE_PRICES)]
    price = machine.gpus * GPUS[machine.gpu_type].price * _ZONE_PRICES[zone]
    network = "infiniband" if machine.gpus == 8 and rng.random() < 0.7 else "ethernet"
    node = {
        "cpu": machine.cpu,
        "memory": f"{machine.memory}Gi",
        "gpus": machine.gpus,
        "gpu_type": machine.gpu_type,
        "price": round(price, 3),
        "labels": {"zone": zone, "rack": f"rack-{index}", "network": network},
    }
    if index % _SPOT_EVERY < _SPOT_EVERY - 1:
        return node
    return node | {
        "price": round(price * _SPOT_PRICE, 3),
        "spot": True,
        "interruptions_per_hour": rng.choice((0.02, 0.05, 0.15)),
        "state": "launchable",
        "boot_time": "4m",
    }
